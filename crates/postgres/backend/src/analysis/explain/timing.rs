//! Takes each node's own time out of EXPLAIN's times, which include the nodes below.

use std::collections::HashMap;
use std::ptr;

use serde_json::Value;

use super::{builds_bitmap, children, node_type};

/// Empty if the run was not timed.
#[derive(Default)]
pub(super) struct OwnTimes(HashMap<*const Value, f64>);

impl OwnTimes {
    pub fn of(root: &Value) -> OwnTimes {
        let mut times = OwnTimes::default();
        if root["Actual Total Time"].is_number() {
            times.add(root, 1.0);
        }
        times
    }

    pub fn get(&self, node: &Value) -> Option<f64> {
        self.0.get(&ptr::from_ref(node)).copied()
    }

    /// `processes` run the node side by side, and each counts as a loop. Gives its whole time.
    fn add(&mut self, node: &Value, processes: f64) -> f64 {
        let total = node["Actual Total Time"].as_f64().unwrap_or(0.0) * loops(node) / processes;
        let (mut own, mut init_plans) = (total, Vec::new());
        for child in children(node).iter().filter(|it| !builds_bitmap(it)) {
            if child["Parent Relationship"] == "InitPlan" {
                init_plans.push((child, self.add(child, processes)));
            } else if node_type(node).starts_with("Gather") {
                own -= self.add(child, (loops(child) / loops(node).max(1.0)).max(1.0));
            } else {
                own -= self.add(child, processes);
            }
        }
        self.0.insert(ptr::from_ref(node), own.max(0.0));
        for (init_plan, ms) in init_plans {
            self.take_from_readers(node, init_plan, ms);
        }
        total
    }

    /// An InitPlan's time is in that of the nodes that read its result, wherever it is attached.
    fn take_from_readers(&mut self, parent: &Value, init_plan: &Value, mut ms: f64) {
        let name = init_plan["Subplan Name"].as_str().unwrap_or_default();
        let cte = name.strip_prefix("CTE ");
        let (mut readers, mut pending) = (Vec::new(), vec![parent]);
        while let Some(node) = pending.pop() {
            pending.extend(children(node).iter().filter(|it| !ptr::eq(*it, init_plan)));
            if cte.is_none_or(|cte| node["CTE Name"] == cte) {
                readers.extend(self.get(node).map(|own| (ptr::from_ref(node), own)));
            }
        }
        // EXPLAIN does not say which node asked first, so take the one whose time fits best.
        let misfit = |own: f64| (own < ms, (own - ms).abs());
        readers.sort_by(|a, b| {
            let (a, b) = (misfit(a.1), misfit(b.1));
            a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))
        });
        for (reader, own) in readers {
            self.0.insert(reader, (own - ms).max(0.0));
            ms = (ms - own).max(0.0);
        }
    }
}

fn loops(node: &Value) -> f64 {
    node["Actual Loops"].as_f64().unwrap_or(0.0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn node(kind: &str, ms: f64, loops: u32, plans: Vec<Value>) -> Value {
        json!({"Node Type": kind, "Actual Total Time": ms, "Actual Loops": loops, "Plans": plans})
    }

    fn own_times(root: &Value) -> Vec<f64> {
        let (times, mut found, mut pending) = (OwnTimes::of(root), Vec::new(), vec![root]);
        while let Some(node) = pending.pop() {
            pending.extend(children(node).iter().rev());
            found.extend(times.get(node));
        }
        found
    }

    #[test]
    fn loops_add_up_and_workers_do_not() {
        let inputs = vec![node("Seq Scan", 10.0, 3, vec![]), node("Index Scan", 0.5, 300, vec![])];
        let gather = node("Gather", 70.0, 1, vec![node("Nested Loop", 65.0, 3, inputs)]);
        assert_eq!(own_times(&gather), [5.0, 5.0, 10.0, 50.0]);
    }

    #[test]
    fn an_init_plans_time_counts_once() {
        for (name, reader) in [("CTE c", "CTE Scan"), ("InitPlan 1", "Seq Scan")] {
            let mut init_plan = node("Seq Scan", 80.0, 1, vec![]);
            init_plan["Parent Relationship"] = "InitPlan".into();
            init_plan["Subplan Name"] = name.into();
            let mut reader = node(reader, 90.0, 1, vec![]);
            reader["CTE Name"] = "c".into();
            assert_eq!(
                own_times(&node("Sort", 95.0, 1, vec![init_plan, reader])),
                [5.0, 80.0, 10.0]
            );
        }
    }
}
