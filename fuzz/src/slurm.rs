//! What `sinfo`, a probe, `squeue` with a run's folder, and `sacct` print.
//!
//! The adapter's public API starts a shell for each call, so its parsers are compiled in by path.

#![allow(dead_code, reason = "the adapter uses more of these modules")]

#[path = "../../crates/inferx-adapters/src/slurm/nodes.rs"]
mod nodes;
#[path = "../../crates/inferx-adapters/src/slurm/runner/snapshot.rs"]
mod snapshot;
#[path = "../../crates/inferx-adapters/src/slurm/probe/verdict.rs"]
mod verdict;

use inferx_refresh::{
    CapacityRule, Room, RunState,
    preflight::{Supply, Verdict},
};
use nodes::Nodes;
use snapshot::Snapshot;

const TOKEN: &str = "inferx-a-1";

pub fn run(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (listing, accounting) = text.split_once('\0').unwrap_or((&text, ""));
    judge_nodes(listing);
    judge_probe(listing);
    // More rows are only slower.
    if let Some(mut snapshot) = Snapshot::parse(listing, TOKEN).filter(|run| run.rows().nth(256).is_none()) {
        judge_run(&snapshot, listing);
        for id in snapshot.forgotten_jobs() {
            assert!(id.parse::<u64>().is_ok(), "sacct is asked for {id:?}");
        }
        snapshot.add_accounting(accounting, TOKEN);
        judge_run(&snapshot, listing);
    }
}

fn judge_nodes(listing: &str) {
    let Some(nodes) = Nodes::parse(listing) else { return };
    if CapacityRule::default().judge(nodes.counts()) == Room::Available {
        let listing = listing.to_ascii_lowercase();
        assert!(listing.contains("idle") || listing.contains("power"), "room without a free node");
        assert_eq!(nodes.supply(1), Supply::Enough, "room on a node that is out of service");
    }
    assert_eq!(nodes.eligible().next().is_none(), nodes.supply(1) == Supply::TooFew);
}

fn judge_probe(output: &str) {
    for number in 0..2 {
        if !matches!(verdict::read_verdict(output, number), Verdict::Unknown(_)) {
            assert!(output.contains(&format!("inferx {number} done")), "a verdict from a cut answer");
        }
    }
}

fn judge_run(snapshot: &Snapshot, listing: &str) {
    let rows: Vec<_> = snapshot.rows().collect();
    let passed = rows.iter().filter(|(_, state)| *state == RunState::Passed).count();
    let exits = listing.lines().filter(|line| line.starts_with("exit|") && line.ends_with("|0")).count();
    assert!(passed <= exits, "a row passed without an exit code of 0");
    let state = snapshot.state();
    assert!(state != RunState::Passed || passed == rows.len(), "the run passed without all its rows");

    let due = snapshot.due(2);
    assert!(due.len() <= 2 && (due.is_empty() || !state.has_ended()), "{due:?} are due in {state:?}");
    for key in snapshot.failures() {
        assert!(snapshot.must_stop() && !due.contains(&key.row));
        snapshot.how_it_ended(key);
    }
}
