//! Hashes a statement's tree without what only its spelling decides.

use planwright_base::short_hash;

use crate::analysis::tree::Tree;

/// Places in the text, names given by aliases, and how a call, a cast or a join was written.
/// Columns are referred to by number, so no name matters. A `USING` is also in its join's `quals`.
const SPELLING: [&str; 27] = [
    "stmt_location",
    "stmt_len",
    "rexpr_list_start",
    "rexpr_list_end",
    "alias",
    "eref",
    "resname",
    "name",
    "refname",
    "aliascolnames",
    "ctecolnames",
    "funcformat",
    "relabelformat",
    "coerceformat",
    "row_format",
    "colnames",
    "operName",
    "lateral",
    "usingClause",
    "joinmergedcols",
    "joinleftcols",
    "joinrightcols",
    "selectedCols",
    "resorigtbl",
    "resorigcol",
    "queryId",
    "copiedOrder",
];

pub fn hash(query: &Tree) -> String {
    let mut words = Vec::new();
    flatten(query, &mut words);
    short_hash(words)
}

fn flatten<'a>(tree: &'a Tree, words: &mut Vec<&'a str>) {
    words.extend(["(", tree.tag(), tree.text()]);
    if tree.is("BOOLEXPR") {
        words.push(tree["boolop"].text());
        operands(tree, words);
    } else {
        tree.items().iter().for_each(|item| flatten(item, words));
        for (name, value) in tree.fields() {
            // A join's own columns matter only if they merge those of a FULL JOIN ... USING.
            let is_unused = name == "joinaliasvars" && tree["jointype"].text() != FULL_JOIN;
            if !is_unused && !SPELLING.contains(&name.as_str()) {
                flatten(value, words);
            }
        }
    }
    words.push(")");
}

const FULL_JOIN: &str = "2";

/// `a AND (b AND c)` is `a AND b AND c`.
fn operands<'a>(tree: &'a Tree, words: &mut Vec<&'a str>) {
    for operand in tree["args"].items() {
        let is_same = operand.is("BOOLEXPR") && operand["boolop"] == tree["boolop"];
        match is_same && tree["boolop"].text() != "not" {
            true => operands(operand, words),
            false => flatten(operand, words),
        }
    }
}
