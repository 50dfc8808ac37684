"""Opens reports in Chromium as a reader would: browser.py CHECK FILE [CHECK FILE]..."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, expect, sync_playwright

MARKUP = "<script>alert(1)</script>"
NAMES = "#items tbody tr:not([hidden]) th"
FLAGS = ["--disable-gpu", "--disable-quic"]


@contextmanager
def opened(browser: Browser, url: str, scripts: bool = True) -> Iterator[Page]:
    """Fails if the page asks for anything, opens a dialog, or has an error or a blocked part."""
    with browser.new_context(java_script_enabled=scripts) as context:
        page = context.new_page()
        requests: list[str] = []
        mishaps: list[str] = []
        context.on("request", lambda request: requests.append(request.url))
        page.on("dialog", lambda dialog: (mishaps.append(dialog.message), dialog.dismiss())[1])
        page.on("pageerror", lambda error: mishaps.append(error.message))
        page.on("console", lambda message: mishaps.append(message.text))
        page.goto(url)
        yield page
        assert (requests, mishaps) == ([url], []), (requests, mishaps)


def fits_a_phone(page: Page) -> None:
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("#list .scroll").evaluate("it => it.scrollWidth <= it.clientWidth")


def brightness(page: Page, css_property: str) -> int:
    colour: str = page.evaluate("it => getComputedStyle(document.body)[it]", css_property)
    return sum(map(int, colour.removeprefix("rgb(").removesuffix(")").split(","))) // 3


def any_page(browser: Browser, url: str) -> None:
    with opened(browser, url) as page:
        expect(page.locator(NAMES).filter(has_text=MARKUP).first).to_be_visible()
        expect(page.locator(".item pre").filter(has_text=MARKUP).first).to_be_visible()
        expect(page.locator("script")).to_have_count(1)
        expect(page.locator("main > section > .chart circle").first).to_be_visible()
        assert brightness(page, "color") < 60 and brightness(page, "backgroundColor") > 200
        page.emulate_media(color_scheme="dark")
        assert brightness(page, "color") > 200 and brightness(page, "backgroundColor") < 60
        fits_a_phone(page)


def pasted(page: Page) -> str:
    page.fill("#search", "")
    page.press("#search", "ControlOrMeta+v")
    text = page.input_value("#search")
    page.fill("#search", "")
    return text


def tuning(browser: Browser, url: str) -> None:
    any_page(browser, url)
    with opened(browser, url) as page:
        winner = page.locator("#item-1")
        for part in [".step b", ".step code", ".gist", ".line small"]:
            expect(winner.locator(part).filter(has_text=MARKUP).first).to_be_visible()
        expect(page.locator("#item-3 .gist")).to_contain_text(f'"no {MARKUP}" does not exist')
        before, after = winner.locator(".tree").all()
        expect(before.locator(".changed").first).to_contain_text("Nested Loop")
        expect(before.locator(".estimate").first).to_contain_text("too low")
        expect(after.locator(".changed").first).to_be_visible()
        left, right = before.bounding_box(), after.bounding_box()
        assert left and right and left["y"] == right["y"] and left["x"] < right["x"]
        pairs = winner.locator(".fold tbody tr").count()
        assert pairs >= 8 and winner.locator("circle.run").count() == 2 * pairs

        hint, sql = winner.locator("pre").all_inner_texts()[:2]
        assert hint.startswith("/*+ ") and sql.startswith(hint)
        winner.get_by_role("button", name="Copy hint").press("Enter")
        expect(winner.locator(".copy").first).to_have_text("Copied")
        assert pasted(page) == hint
        page.evaluate("Object.defineProperty(navigator, 'clipboard', {}), null")
        winner.get_by_role("button", name="Copy SQL").click()
        assert pasted(page).split() == sql.split()

        page.select_option("#status", "failed")
        expect(page.locator(NAMES)).to_have_text(["broken"])
        expect(winner).to_be_hidden()
        page.locator("main > section > .chart a").first.click()
        expect(winner).to_be_in_viewport()
    with opened(browser, url, scripts=False) as page:
        expect(page.locator("#item-1 pre").first).to_have_text(hint)
        expect(page.locator("button:visible, input:visible")).to_have_count(0)


def rewrite(browser: Browser, url: str) -> None:
    with opened(browser, url) as page:
        item = page.locator("#item-1")
        removed = item.locator(".diff del").filter(has_text="NOT IN")
        added = item.locator(".diff ins").filter(has_text="NOT EXISTS")
        expect(item.locator(".diff")).to_contain_text(MARKUP)
        above, below = removed.bounding_box(), added.bounding_box()
        assert above and below and above["y"] + above["height"] <= below["y"]
        for fact in ["public.labels.parcel is NOT NULL", "OuterRef"]:
            expect(item.locator(".facts dd").filter(has_text=fact)).to_be_visible()
        expect(item.locator(".tree h5").filter(has_text="Rewritten")).to_be_visible()
        expect(page.locator("#steps pre").first).to_contain_text("export --as patch --only ")
        item.get_by_role("button", name="Copy SQL").click()
        assert "NOT EXISTS" in pasted(page)
        expect(page.locator("script")).to_have_count(1)
        fits_a_phone(page)


def changes(browser: Browser, url: str) -> None:
    with opened(browser, url) as page:
        advice = page.locator("main > section", has_text="Recommended changes").first
        expect(advice.locator(".facts dd").filter(has_text=MARKUP)).to_be_visible()
        advice.get_by_role("button", name="Copy change").click()
        assert pasted(page).endswith(f'USING btree (id) WHERE "{MARKUP}";')
        expect(page.locator("#item-1 table").first.locator("td:first-child")).to_have_text(
            ["hint", "rewrite", "statistics", "rewrite + index (recommended)"]
        )
        expect(page.locator("script")).to_have_count(1)
        fits_a_phone(page)


def demo(browser: Browser, url: str) -> None:
    """The PostgreSQL demo, on a phone."""
    with opened(browser, url) as page:
        page.set_viewport_size({"width": 390, "height": 740})
        first = page.locator("#steps li").first
        for part in ["h3", ".saving", ".copy", ".note:has-text('Cost:')"]:
            expect(first.locator(part).first).to_be_in_viewport(ratio=1)
        code = first.locator("pre").first.inner_text()
        first.locator(".copy").first.click()
        assert "".join(pasted(page).split()) == "".join(code.split())

        header = page.locator("#items thead th", has_text="Saved")
        page.locator("#list").evaluate("it => it.scrollIntoView()")
        header.get_by_role("button").click()
        cells = page.locator(f"#items td:nth-child({header.evaluate('it => it.cellIndex') + 1})")
        saved = cells.evaluate_all("all => all.map(it => +(it.dataset.value ?? 0))")
        assert saved == sorted(saved, reverse=True) and saved[0] > saved[1] > 0, saved
        expect(cells.first).to_be_in_viewport(ratio=1)
        expect(page.locator(NAMES).first).to_have_text(first.locator(".gain a").first.inner_text())

        page.locator("#items a", has_text="latest-loans").click()
        item = page.locator(".item", has=page.locator("h3", has_text="latest-loans"))
        why = item.locator("section", has_text="Why it was slow").locator("p").first
        expect(why).to_be_in_viewport()
        expect(why).to_contain_text(re.compile(r"the scan of loans, which discards \d{3},\d{3} "))
        scan = item.locator(".tree").first.locator(".step", has_text="loans_by_time")
        expect(scan.locator(".waste")).to_have_text(re.compile(r"\d{3},\d{3} rows discarded"))
        expect(scan.locator(".share")).to_have_text(re.compile(r"\d+% of the"))
        expect(item).to_contain_text("export --as hint-table will refuse")
        fits_a_phone(page)


def going_back(browser: Browser, url: str) -> None:
    """The run has the statements of `tuning`."""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(url)
        page.select_option("#status", "failed")
        page.fill("#search", "select")
        page.locator("#steps .gain a").first.click()
        expect(page.locator(NAMES)).to_have_count(3)
        for leave in [lambda: None, lambda: page.goto("about:blank")]:
            leave()
            page.go_back()
            expect(page.locator(NAMES)).to_have_text(["broken"])
            expect(page.locator("#status")).to_have_value("failed")
            expect(page.locator("#search")).to_have_value("select")


def thousand(browser: Browser, url: str) -> None:
    """Statement qN is called N times, and its SQL ends in the word tagN."""
    with opened(browser, url) as page:
        names = page.locator(NAMES)
        expect(names).to_have_count(1000)
        calls = page.locator("#items thead button", has_text="Calls")
        for order in [range(1000, 0, -1), range(1, 1001)]:
            calls.press("Enter")
            assert names.all_text_contents() == [f"q{n}" for n in order]
        page.fill("#search", "TAG77")
        expect(page.locator("#shown")).to_have_text("11 of 1000")
        expect(page.locator("#item-777 .plans")).to_be_hidden()
        page.locator("#items a", has_text="q777").click()
        expect(page.locator("#item-777 .plans")).to_be_visible()
        fits_a_phone(page)


def main() -> None:
    checks: dict[str, Callable[[Browser, str], None]] = {
        check.__name__: check
        for check in (any_page, tuning, rewrite, changes, demo, going_back, thousand)
    }
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if chromium is None:
        sys.exit("there is no chromium; run scripts/setup --tests, or name one in CHROMIUM")
    expect.set_options(timeout=30_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=FLAGS) as browser,
    ):
        for check, file in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
            checks[check](browser, Path(file).resolve().as_uri())


if __name__ == "__main__":
    main()
