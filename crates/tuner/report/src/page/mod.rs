//! What a report says, whatever the kind of run. HTML and Markdown are two ways to print it.
//!
//! Every string here is plain text. Only the printers know markup, and they escape all of it.

mod axis;
mod chart;
mod html;
mod markdown;
mod plans;
mod race;

use planwright_base::secrets::without_passwords;
use planwright_model::backend::Environment;
use serde::Serialize;

use crate::diff::DiffLine;
use crate::text::remove_empty_columns;

pub(crate) use self::axis::Unit;
pub(crate) use self::chart::{Chart, Line, Point};
pub(crate) use self::plans::{Tree, trees, unrelated_trees};
pub(crate) use self::race::{pairs_table, runs_chart, verdict_tone};

/// The opening chart has room for this many lines. The table has the rest.
pub(crate) const CHARTED: usize = 15;
/// The opening has room for this many steps. The others are folded away, or come later.
const OPEN_STEPS: usize = 5;

#[derive(Default, Serialize)]
pub struct Page {
    pub(crate) command: &'static str,
    /// What was measured.
    pub(crate) subject: String,
    pub(crate) started: String,
    pub(crate) headline: String,
    pub(crate) tone: Tone,
    pub(crate) lede: String,
    pub(crate) figures: Vec<Figure>,
    /// What to do, the most rewarding first.
    pub(crate) steps: Vec<NextStep>,
    /// What the reader must know before trusting the figures.
    pub(crate) caveats: Vec<String>,
    pub(crate) overview: Vec<Section>,
    /// What concerns all items, and comes before them.
    pub(crate) findings: Vec<Section>,
    /// What the items are, such as "Statements".
    pub(crate) noun: &'static str,
    /// Those after each item's name and status.
    pub(crate) columns: Vec<Column>,
    pub(crate) items: Vec<Item>,
    pub(crate) closing: Vec<Section>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Tone {
    #[default]
    Plain,
    Good,
    Doubtful,
    Bad,
}

#[derive(Serialize)]
pub(crate) struct Figure {
    pub label: &'static str,
    pub value: String,
    pub note: String,
}

impl Figure {
    pub fn new(label: &'static str, value: impl Into<String>, note: impl Into<String>) -> Figure {
        Figure { label, value: value.into(), note: note.into() }
    }
}

#[derive(Default, Serialize)]
pub(crate) struct NextStep {
    pub title: String,
    /// Empty if that is not known yet.
    pub saving: String,
    /// The items that gain.
    pub gains: Vec<Link>,
    pub blocks: Vec<Block>,
}

#[derive(Serialize)]
pub(crate) struct Link {
    /// The index of the item.
    pub item: usize,
    pub name: String,
    pub text: String,
}

#[derive(Serialize)]
pub(crate) struct Column {
    pub title: &'static str,
    pub is_number: bool,
    /// A phone has no room for it.
    pub is_minor: bool,
}

impl Column {
    pub fn number(title: &'static str) -> Column {
        Column { title, is_number: true, is_minor: true }
    }

    pub fn words(title: &'static str) -> Column {
        Column { title, is_number: false, is_minor: true }
    }

    pub fn major(self) -> Column {
        Column { is_minor: false, ..self }
    }
}

#[derive(Default, Serialize)]
pub(crate) struct Cell {
    pub text: String,
    /// What a number is sorted by.
    pub value: Option<f64>,
}

impl Cell {
    pub fn number(value: Option<f64>, show: impl FnOnce(f64) -> String) -> Cell {
        Cell { text: value.map(show).unwrap_or_default(), value }
    }

    pub fn words(text: impl Into<String>) -> Cell {
        Cell { text: text.into(), value: None }
    }
}

/// A statement or a variant: a row of the table, and all that is known of it.
#[derive(Serialize)]
pub(crate) struct Item {
    pub name: String,
    pub status: String,
    pub tone: Tone,
    /// One for each column.
    pub cells: Vec<Cell>,
    pub gist: String,
    pub warnings: Vec<String>,
    pub sections: Vec<Section>,
}

#[derive(Serialize)]
pub(crate) struct Section {
    pub title: String,
    pub blocks: Vec<Block>,
}

impl Section {
    /// `None` if there is nothing to say.
    pub fn of(
        title: impl Into<String>,
        blocks: impl IntoIterator<Item = Block>,
    ) -> Option<Section> {
        let blocks = Vec::from_iter(blocks);
        (!blocks.is_empty()).then(|| Section { title: title.into(), blocks })
    }
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Block {
    Text {
        text: String,
    },
    /// A short remark with a label, such as "Cost".
    Note {
        label: &'static str,
        text: String,
        tone: Tone,
    },
    List {
        lines: Vec<String>,
    },
    /// `button` labels the one that copies it.
    Code {
        text: String,
        button: Option<&'static str>,
    },
    Diff {
        lines: Vec<DiffLine>,
    },
    /// The first row is the header. It is folded away under `fold`, if there is one.
    Table {
        rows: Vec<Vec<String>>,
        fold: Option<String>,
    },
    Facts {
        facts: Vec<(&'static str, String)>,
    },
    Chart {
        chart: Chart,
    },
    Plans {
        trees: Vec<Tree>,
    },
}

impl Block {
    pub fn text(text: impl Into<String>) -> Block {
        Block::Text { text: text.into() }
    }

    pub fn note(label: &'static str, text: impl Into<String>) -> Block {
        Block::Note { label, text: text.into(), tone: Tone::Plain }
    }

    pub fn warning(label: &'static str, text: impl Into<String>) -> Block {
        Block::Note { label, text: text.into(), tone: Tone::Doubtful }
    }

    pub fn list(lines: impl IntoIterator<Item = String>) -> Option<Block> {
        let lines = Vec::from_iter(lines);
        (!lines.is_empty()).then_some(Block::List { lines })
    }

    /// A report is passed around, so it blanks what a run had to keep.
    pub fn code(text: &str) -> Block {
        Block::Code { text: without_passwords(text), button: None }
    }

    /// Text with a blank in it would not run as it stands, so it gets no button.
    pub fn to_copy(text: &str, button: &'static str) -> Block {
        let shown = without_passwords(text);
        Block::Code { button: (shown == text).then_some(button), text: shown }
    }

    /// A column with nothing but its header is left out.
    pub fn table(mut rows: Vec<Vec<String>>) -> Block {
        remove_empty_columns(&mut rows);
        Block::Table { rows, fold: None }
    }

    pub fn facts(facts: impl IntoIterator<Item = (&'static str, String)>) -> Block {
        Block::Facts { facts: facts.into_iter().filter(|fact| !fact.1.is_empty()).collect() }
    }

    pub fn environment(environment: &Environment) -> Block {
        Block::facts([
            ("Database", environment.database.clone()),
            ("Version", format!("{} {}", environment.backend, environment.version)),
            ("Role", environment.role.clone()),
            ("Settings", settings(environment)),
        ])
    }
}

pub(crate) fn settings(environment: &Environment) -> String {
    let settings = environment.settings.iter().map(|(name, value)| format!("{name} = {value}"));
    Vec::from_iter(settings).join(", ")
}

impl Page {
    /// Leaves out each column that is empty throughout.
    pub(crate) fn trimmed(mut self) -> Page {
        for column in (0..self.columns.len()).rev() {
            if self.items.iter().all(|item| item.cells[column].text.is_empty()) {
                self.columns.remove(column);
                self.items.iter_mut().for_each(|item| drop(item.cells.remove(column)));
            }
        }
        self
    }
}
