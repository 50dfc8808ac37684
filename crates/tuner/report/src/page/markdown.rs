//! A page as Markdown, for a terminal or a pull request.

use super::{Block, Item, NextStep, OPEN_STEPS, Page, Section, Tree};
use crate::markdown::{line, table, text, verbatim};

impl Page {
    pub fn as_markdown(&self) -> String {
        let figures = self.figures.iter().map(|it| {
            format!("- **{}: {}**, {}\n", text(it.label), text(&it.value), text(&it.note))
        });
        let mut blocks = vec![format!("# {}\n", text(&self.headline)), paragraph(&self.lede)];
        blocks.push(figures.collect());
        let steps = |title: &str, skip: usize, take: usize| {
            let steps = self.steps.iter().zip(1..).skip(skip).take(take);
            let heading = (self.steps.len() > skip).then(|| format!("## {title}\n"));
            heading.into_iter().chain(steps.flat_map(|(it, number)| step(it, number)))
        };
        blocks.extend(steps("What to do now", 0, OPEN_STEPS));
        if !self.caveats.is_empty() {
            blocks.extend(["## Before you rely on it\n".to_owned(), list(&self.caveats)]);
        }
        blocks.extend(steps("Further steps", OPEN_STEPS, usize::MAX));
        blocks.extend(self.findings.iter().flat_map(|it| section("##", it)));
        blocks.extend([format!("## {}\n", self.noun), self.table()]);
        // The opening chart is left out, since the table has its figures.
        blocks.extend(self.items.iter().flat_map(item));
        blocks.extend(self.closing.iter().flat_map(|it| section("##", it)));
        let Page { command, subject, started, .. } = self;
        blocks.push(paragraph(&format!("From planwright {command} on {subject}, {started}.")));
        blocks.retain(|block| !block.trim().is_empty());
        blocks.join("\n")
    }

    fn table(&self) -> String {
        let titles = ["Name", "Status"].into_iter().chain(self.columns.iter().map(|it| it.title));
        let rows = self.items.iter().map(|item| {
            let cells = item.cells.iter().map(|cell| &cell.text);
            [&item.name, &item.status].into_iter().chain(cells).cloned().collect()
        });
        table(&Vec::from_iter([titles.map(String::from).collect()].into_iter().chain(rows)))
    }
}

fn paragraph(words: &str) -> String {
    line(words) + "\n"
}

fn list(lines: &[String]) -> String {
    lines.iter().map(|it| format!("- {}\n", line(it))).collect()
}

fn step(step: &NextStep, number: usize) -> Vec<String> {
    let saving =
        if step.saving.is_empty() { String::new() } else { format!(", saves {}", step.saving) };
    let title = text(&format!("{number}. {}{saving}", step.title));
    let gains = step.gains.iter().map(|it| format!("{}: {}", it.name, it.text));
    let gains = paragraph(&Vec::from_iter(gains).join("; "));
    [format!("**{title}**\n"), gains].into_iter().chain(step.blocks.iter().map(block)).collect()
}

fn item(item: &Item) -> Vec<String> {
    let heading = format!("### {}: {}\n", text(&item.name), text(&item.status));
    let sections = item.sections.iter().flat_map(|it| section("####", it));
    [heading, paragraph(&item.gist), list(&item.warnings)].into_iter().chain(sections).collect()
}

fn section(level: &str, section: &Section) -> Vec<String> {
    let heading = format!("{level} {}\n", text(&section.title));
    let mut parts = vec![heading];
    for part in section.blocks.iter().map(block) {
        // Indented lines would go on with the list's last item, where they are no longer code.
        let follows_list = parts.last().is_some_and(|last| last.starts_with("- "));
        parts.extend((follows_list && part.starts_with("    ")).then(|| "<!-- -->\n".to_owned()));
        parts.push(part);
    }
    parts
}

fn block(block: &Block) -> String {
    match block {
        Block::Text { text } => paragraph(text),
        Block::Note { label, text, .. } => paragraph(&format!("{label}: {text}")),
        Block::List { lines } => list(lines),
        Block::Code { text, .. } => verbatim(text),
        Block::Diff { lines } => {
            verbatim(&String::from_iter(lines.iter().map(|it| format!("{it}\n"))))
        }
        Block::Table { rows, .. } => table(rows),
        Block::Facts { facts } => {
            list(&Vec::from_iter(facts.iter().map(|(name, fact)| format!("{name}: {fact}"))))
        }
        Block::Chart { chart } => list(&Vec::from_iter(chart.lines.iter().map(|it| {
            let note = if it.note.is_empty() { String::new() } else { format!(" ({})", it.note) };
            format!("{}: {}{note}", it.label, it.text)
        }))),
        Block::Plans { trees } => Vec::from_iter(trees.iter().map(tree)).join("\n"),
    }
}

fn tree(tree: &Tree) -> String {
    let steps = tree.steps.iter().map(|step| {
        let changed = step.is_changed.then_some("changed");
        let (share, spills) =
            (step.share.as_ref().map(|it| &*it.text), step.spills.then_some("spills to disk"));
        let marks =
            [share, step.discarded.as_deref(), spills, changed, step.misestimate.as_deref()];
        let marks = marks.into_iter().flatten();
        let marks: String = marks.map(|mark| format!(" [{mark}]")).collect();
        let indent = "  ".repeat(step.depth);
        let detail = step.detail.lines().map(|it| format!("{indent}  · {it}\n"));
        format!("{indent}{} ({}){marks}\n{}", step.title, step.rows, String::from_iter(detail))
    });
    let title = paragraph(&format!("{}. {}", tree.title, tree.note));
    format!("{title}\n{}", verbatim(&String::from_iter(steps)))
}
