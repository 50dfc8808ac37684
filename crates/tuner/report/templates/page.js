// Sorting, filtering and copying. The page reads well without any of them.
"use strict";

const table = document.getElementById("items");
const items = [...table.tBodies[0].rows].map((row, index) => ({
  row,
  details: document.getElementById(`item-${index + 1}`),
  status: row.cells[1].textContent,
}));
const search = document.getElementById("search");
const statusChoice = document.getElementById("status");

function sortBy(header) {
  const isNumber = header.classList.contains("number");
  const [first, second] = isNumber ? ["descending", "ascending"] : ["ascending", "descending"];
  const order = header.getAttribute("aria-sort") === first ? second : first;
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", order);

  const { compare } = new Intl.Collator(undefined, { numeric: true });
  const sign = order === "ascending" ? 1 : -1;
  const keyed = items.map(({ row }) => {
    const cell = row.cells[header.cellIndex];
    return { row, key: (isNumber ? cell.dataset.value : cell.textContent) ?? "" };
  });
  // Empty cells come last in either order.
  keyed.sort(
    (a, b) => !a.key - !b.key || sign * (isNumber ? a.key - b.key : compare(a.key, b.key)),
  );
  const rows = document.createDocumentFragment();
  for (const { row } of keyed) rows.append(row);
  table.tBodies[0].append(rows);
}

// An item's row, its warnings, and its SQL or command.
function textOf(item) {
  const parts = () => [item.row, ...item.details.querySelectorAll("pre, .caveats")];
  return (item.text ??= parts().map((part) => part.textContent).join("\n").toLowerCase());
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  let shown = 0;
  for (const item of items) {
    const matches =
      ["", item.status].includes(statusChoice.value) &&
      words.every((word) => textOf(item).includes(word));
    item.row.hidden = item.details.hidden = !matches;
    shown += matches;
  }
  document.getElementById("shown").value = `${shown} of ${items.length}`;
}

// A browser would put the controls back without telling the table, so the history holds them.
function remember() {
  history.replaceState({ search: search.value, status: statusChoice.value }, "");
}

function restore() {
  search.value = history.state?.search ?? search.value;
  statusChoice.value = history.state?.status ?? statusChoice.value;
  filter();
}

function reveal(hash) {
  const item = items.find(({ details }) => `#${details.id}` === hash);
  if (!item) return;
  if (item.details.hidden) {
    search.value = statusChoice.value = "";
    filter();
  }
  item.details.open = true;
}

async function copy(button) {
  const code = button.parentElement.querySelector("code");
  let isCopied = true;
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    // Over plain HTTP, a page gets no clipboard but that of its selection.
    getSelection().selectAllChildren(code);
    isCopied = document.execCommand("copy");
  }
  button.dataset.label ??= button.textContent;
  button.textContent = isCopied ? "Copied" : "Selected; copy it by hand";
  setTimeout(() => (button.textContent = button.dataset.label), 2500);
}

for (const header of table.tHead.rows[0].cells) {
  const button = document.createElement("button");
  button.append(...header.childNodes);
  button.addEventListener("click", () => sortBy(header));
  header.append(button);
}
for (const status of new Set(items.map((item) => item.status))) {
  statusChoice.add(new Option(status, status));
}
search.addEventListener("input", filter);
statusChoice.addEventListener("change", filter);
document.addEventListener("click", ({ target }) => {
  if (target.matches("button.copy")) copy(target);
  if (target.matches("a")) {
    remember();
    reveal(target.hash);
  }
});
document.addEventListener("change", remember);
addEventListener("popstate", restore);
addEventListener("hashchange", () => reveal(location.hash));

document.documentElement.classList.add("scripted");
document.querySelector(".filters").hidden = false;
restore();
reveal(location.hash);
