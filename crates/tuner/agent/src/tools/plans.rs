//! A statement and its plans in few words.

use itertools::Itertools;
use planwright_plan::action::{JoinMethod, ScanMethod};
use planwright_plan::graph::JoinGraph;
use planwright_plan::tree::{Kind, Node, Step};
use planwright_proof::TuneError;
use planwright_search::driven::{DrivenEpisode, PlanId};
use planwright_store::TrialResult;

use super::Disclosure;

const MAX_LINES: usize = 80;

/// All that a valid action needs: the SQL, the aliases and the default plan.
pub(crate) fn opening(
    episode: &mut DrivenEpisode,
    disclosure: &Disclosure,
) -> Result<String, TuneError> {
    let sql = &episode.statement().sql;
    let mut text = disclosure.sql(sql);
    if let Some(sample) = disclosure.sample(sql, episode.sample()) {
        text += &format!("\nParameters: {}", serde_json::json!(sample));
    }
    let graph = episode.graph();
    let blocks = (0..graph.relations.len()).map(|id| graph.block_of(id)).unique();
    let aliases = blocks.map(|block| graph.names(&block).join(", ")).join("; ");
    Ok(format!("{text}\nAliases: {aliases}\nDefault: {}", plan(episode, PlanId::DEFAULT)?))
}

/// Its time, then a node a line. Conditions are left out, so it holds no user's value.
pub(super) fn plan(episode: &mut DrivenEpisode, id: PlanId) -> Result<String, TuneError> {
    episode.count_rows(id)?;
    let root = &episode.plan(id).root;
    let legend = if root.observed.is_some() { "estimated/actual" } else { "estimated" };
    let mut lines = vec![format!("{}. Rows {legend}:", time(episode.result(id)))];
    let mut pending = vec![(0, root)];
    while let Some((depth, node)) = pending.pop() {
        if lines.len() > MAX_LINES {
            lines.push("(the rest is left out)".to_owned());
            break;
        }
        let is_shown = node.properties.step != Step::Hash && node.label != "Project";
        if is_shown {
            lines.push(format!(
                "{}{} {}",
                " ".repeat(depth),
                name(node, episode.graph()),
                rows(node)
            ));
        }
        let below = node.inputs.iter().chain(&node.subplans).rev();
        pending.extend(below.map(|input| (depth + usize::from(is_shown), input)));
    }
    Ok(lines.join("\n"))
}

pub(super) fn time(result: &TrialResult) -> String {
    let rounded = |ms: f64| format!("{ms:.0$} ms", usize::from(ms < 10.0));
    match result {
        TrialResult::Ms(ms) => rounded(*ms),
        TrialResult::CutOffAtMs(ms) => format!("cut off at {}", rounded(*ms)),
        TrialResult::Error(_) => "failed".to_owned(),
    }
}

/// Methods are spelt as an action spells them.
fn name(node: &Node, graph: &JoinGraph) -> String {
    let alias = node.relation.and_then(|id| graph.relations.get(id)).map(|it| it.name.as_str());
    let label = node.label.split(';').next().unwrap_or_default();
    let (what, indexes) = match &node.kind {
        Kind::Join(JoinMethod::Hash) => ("hash join".to_owned(), &[][..]),
        Kind::Join(JoinMethod::Merge) => ("merge join".to_owned(), &[][..]),
        Kind::Join(JoinMethod::NestLoop) => ("nestloop join".to_owned(), &[][..]),
        Kind::Scan { method, indexes } => {
            let method = match method {
                ScanMethod::Seq => "seq",
                ScanMethod::Index => "index",
                ScanMethod::IndexOnly => "index_only",
                ScanMethod::Bitmap => "bitmap",
            };
            (method.to_owned(), &indexes[..])
        }
        _ => (label.split(" on ").next().unwrap_or_default().to_lowercase(), &[][..]),
    };
    [what.as_str()].into_iter().chain(alias).chain(indexes.iter().map(String::as_str)).join(" ")
}

fn rows(node: &Node) -> String {
    let estimated = node.estimated_rows;
    match node.observed {
        Some(seen) if seen.loops > 1.0 => {
            format!("{estimated:.0}/{:.0} x{:.0}", seen.rows, seen.loops)
        }
        Some(seen) => format!("{estimated:.0}/{:.0}", seen.rows),
        None => format!("{estimated:.0}"),
    }
}
