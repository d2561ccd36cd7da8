//! Chooses the rows that run accuracy evals.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap, HashSet},
};

use super::{
    Recipes, Row, Value,
    identity::{EVAL_MARKS, groups},
};
use crate::{
    repo::{Feature, Repository},
    yaml::Problem,
};

/// Below this concurrency an eval takes too long.
const LEAST_CONCURRENCY: u32 = 16;
const DEPLOYMENT: &[&str] = &["model", "runner", "framework", "precision"];
const SERVER: &[&str] = &["model", "runner", "framework", "precision", "spec-decoding", "dp-attn"];

#[derive(Clone, Copy, PartialEq, Eq)]
struct Suite {
    framework: &'static str,
    name: &'static str,
}

const GSM8K: Suite = Suite { framework: "lm-eval", name: "" };

#[derive(Clone, Copy)]
pub(super) struct Selector<'a>(pub(super) &'a Repository);

impl Selector<'_> {
    /// The default selection. Older generators add AgentX only `for_eval_jobs`.
    pub(super) fn mark(self, mut rows: Vec<Row>, for_eval_jobs: bool) -> Result<Vec<Row>, Problem> {
        let mut picks = single_node_picks(&rows);
        picks.extend(top_of_each_shape(&rows, has_eval_lengths));
        picks.extend(self.agentic_picks(&rows, for_eval_jobs)?);
        for row in &mut rows {
            match self.vendor_suite(row) {
                Some(suite) => self.run(row, suite),
                None => row.0.set("run-eval", false),
            }
        }
        for index in picks {
            if self.vendor_suite(&rows[index]).is_some() {
                let mut beside = rows[index].clone().into_eval_only();
                self.run(&mut beside, GSM8K);
                rows.push(beside);
            } else {
                self.run(&mut rows[index], GSM8K);
            }
        }
        self.drop_collisions(&mut rows);
        rows.retain(|row| row.runs_eval() || !row.is_eval_only());
        Ok(rows)
    }

    /// An eval at every point. The multi-node rows of one shape become one job.
    pub(super) fn mark_all(self, rows: Vec<Row>) -> Vec<Row> {
        let (mut marked, mut jobs) = (Vec::<Row>::new(), HashMap::new());
        for mut row in rows {
            if let Some(suite) = self.vendor_suite(&row) {
                self.run(marked.push_mut(row.clone()), suite);
                if !self.has(Feature::AgenticEvals) {
                    continue;
                }
            }
            if !row.is_agentic() && !has_eval_lengths(&row) {
                marked.push(row);
            } else if !row.is_multinode() {
                self.run(&mut row, GSM8K);
                marked.push(row);
            } else {
                let concurrencies = row.concurrencies();
                let index = *jobs.entry(row.shape()).or_insert(marked.len());
                let job = if index == marked.len() { marked.push_mut(row) } else { &mut marked[index] };
                self.join(job, &concurrencies);
            }
        }
        self.drop_collisions(&mut marked);
        marked
    }

    fn has(self, feature: Feature) -> bool {
        self.0.dialect().has(feature)
    }

    /// Adds concurrencies to a multi-node eval job. AgentX evaluates only the highest.
    fn join(self, job: &mut Row, more: &[u32]) {
        let all: BTreeSet<_> = job.concurrencies().into_iter().chain(more.iter().copied()).collect();
        job.0.set("conc", Vec::from_iter(all).as_slice());
        self.run(job, GSM8K);
        if !job.is_agentic() {
            job.0.remove("eval-conc");
            job.0.set("eval-all-concs", true);
        }
    }

    fn run(self, row: &mut Row, suite: Suite) {
        row.0.set("run-eval", true);
        if self.has(Feature::EvalSuites) {
            row.0.set("eval-framework", suite.framework);
            row.0.set("eval-suite", suite.name);
        }
        if row.is_multinode() {
            row.0.set("eval-conc", row.highest());
        }
    }

    fn vendor_suite(self, row: &Row) -> Option<Suite> {
        let suite = match row.text("model-prefix")? {
            "kimik3" => Suite { framework: "kimi-vendor", name: "kimi_tool_call_schema_full" },
            "minimaxm3" => Suite { framework: "minimax-vendor", name: "minimax_m3_full" },
            _ => return None,
        };
        (row.is_agentic() && self.has(Feature::EvalSuites)).then_some(suite)
    }

    fn agentic_picks(self, rows: &[Row], for_eval_jobs: bool) -> Result<Vec<usize>, Problem> {
        let is_default = self.has(Feature::AgenticEvals);
        let wanted = |row: &Row| {
            row.is_agentic() && (is_default || (for_eval_jobs && self.vendor_suite(row).is_none()))
        };
        let mut recipes = self.has(Feature::EvalPerEnvironment).then(|| Recipes::new(self.0));
        let mut unread = None;
        let mut identify = |row: &Row, keys: &[&str]| {
            let environment = recipes
                .as_mut()
                .and_then(|it| it.engine_environment(row).map_err(|it| unread = Some(it)).ok());
            row.only(keys) + &environment.unwrap_or_default()
        };
        let keys = if is_default { &[SERVER, &["image"]].concat() } else { DEPLOYMENT };
        let servers = groups(rows, |row| wanted(row) && !row.is_multinode(), |row| identify(row, keys));
        let mut picks: Vec<_> = servers.iter().filter_map(|group| top(rows, group)).collect();
        picks.extend(top_of_each_shape(rows, wanted));
        if is_default {
            // A deployment whose concurrencies are all too low still gets one eval.
            let deployments =
                groups(rows, |row| wanted(row) && row.is_multinode(), |row| identify(row, DEPLOYMENT));
            let tops = deployments.iter().filter_map(|group| top(rows, group));
            picks.extend(tops.filter(|&index| !is_eligible(&rows[index])));
        }
        unread.map_or(Ok(picks), Err)
    }

    /// The dashboard keeps one result of the evals that it cannot tell apart, so only one is run:
    /// the first without offloading, else the first.
    fn drop_collisions(self, rows: &mut [Row]) {
        if !self.has(Feature::AgenticEvals) {
            return;
        }
        let mut evals: Vec<_> = rows.iter_mut().filter(|row| row.runs_eval()).collect();
        evals.sort_by_key(|row| row.text("kv-offloading").is_some_and(|mode| mode != "none"));
        let mut taken = HashSet::new();
        for row in evals {
            let (identity, wanted) = (dashboard_identity(row), row.eval_concurrencies());
            let free: Vec<_> =
                wanted.iter().copied().filter(|&at| taken.insert((identity.clone(), at))).collect();
            if free.is_empty() {
                row.0.set("run-eval", false);
                EVAL_MARKS.iter().filter(|&&key| key != "eval-only").for_each(|key| row.0.remove(key));
            } else if free != wanted {
                row.0.set("conc", free.as_slice());
            }
        }
    }
}

fn dashboard_identity(row: &Row) -> String {
    let others = ["model-prefix", "disagg", "tp", "ep", "isl", "osl", "eval-framework", "eval-suite"];
    let mut identity = row.only(SERVER) + &row.only(&others);
    for worker in ["prefill", "decode"].into_iter().filter_map(|role| row.get(role)) {
        let sizes =
            ["num-worker", "tp", "ep", "dp-attn"].map(|key| worker.get(key).cloned().unwrap_or(Value::Null));
        identity += &Value::List(sizes.into()).to_string();
    }
    identity
}

fn has_eval_lengths(row: &Row) -> bool {
    (row.number("isl"), row.number("osl")) == (Some(8192), Some(1024))
}

fn is_eligible(row: &Row) -> bool {
    row.highest() >= LEAST_CONCURRENCY
}

/// Of each server's eligible concurrencies the median and the highest, at every parallelism.
fn single_node_picks(rows: &[Row]) -> Vec<usize> {
    let wanted = |row: &Row| !row.is_multinode() && has_eval_lengths(row) && is_eligible(row);
    let mut picks = Vec::new();
    for group in groups(rows, wanted, |row| row.only(SERVER)) {
        let levels =
            Vec::from_iter(group.iter().map(|&index| rows[index].highest()).collect::<BTreeSet<_>>());
        let chosen = [levels[levels.len() / 2], levels[levels.len() - 1]];
        picks.extend(group.into_iter().filter(|&index| chosen.contains(&rows[index].highest())));
    }
    picks
}

fn top_of_each_shape(rows: &[Row], wanted: impl Fn(&Row) -> bool) -> Vec<usize> {
    let shapes = groups(rows, |row| row.is_multinode() && wanted(row) && is_eligible(row), Row::shape);
    shapes.iter().filter_map(|group| top(rows, group)).collect()
}

/// The first row with the highest concurrency.
fn top(rows: &[Row], group: &[usize]) -> Option<usize> {
    group.iter().copied().min_by_key(|&index| Reverse(rows[index].highest()))
}
