//! Going back to a value that the old engine chose by itself.

use inferx_config::engine::Engine;
use inferx_rehearsal::Rehearsed;
use inferx_report::{pull::StartupChange, text::Bilingual};

use super::{Failure, Fix, fix::Turn};

/// Settings that are named as their flag is, and whose growth takes memory.
const SIZES: [&str; 6] = [
    "chunked_prefill_size",
    "max_prefill_tokens",
    "max_num_batched_tokens",
    "max_cudagraph_capture_size",
    "mem_fraction_static",
    "gpu_memory_utilization",
];

/// The notable changes of a rehearsal, where all commands that have one agree on the old value.
pub(crate) fn rehearsed_changes(rehearsed: &[Rehearsed]) -> Vec<StartupChange> {
    let all = || rehearsed.iter().flat_map(|it| it.changes.iter().flatten()).filter(|it| it.is_notable);
    let mut kept = Vec::<StartupChange>::new();
    for change in all() {
        let is_agreed = all().all(|it| it.setting != change.setting || it.old == change.old);
        if is_agreed && kept.iter().all(|it| it.name != change.setting) {
            kept.push(StartupChange::new(&change.setting, &change.old, &change.new));
        }
    }
    kept
}

/// For memory that ran out: what has grown, or has been turned on.
pub(super) fn sizes<'a>(failure: &'a Failure<'_>) -> impl Iterator<Item = Fix> + 'a {
    let has_grown = |it: &&StartupChange| match (it.old.parse::<f64>(), it.new.parse::<f64>()) {
        (Ok(old), Ok(new)) => old < new && (SIZES.contains(&leaf(it)) || it.name.ends_with(" graph")),
        _ => it.name == "prefill graphs",
    };
    failure.changes.iter().filter(has_grown).filter_map(|change| fix(failure.engine, change))
}

/// Backends first, since a fault of a kernel is the likeliest.
pub(super) fn all(failure: &Failure<'_>) -> Vec<Fix> {
    let mut changes = Vec::from_iter(&failure.changes);
    changes.sort_by_key(|it| (!it.name.ends_with("backend"), it.old.parse::<f64>().is_ok()));
    changes.into_iter().filter_map(|change| fix(failure.engine, change)).collect()
}

fn leaf(change: &StartupChange) -> &str {
    change.name.rsplit('.').next().unwrap_or(&change.name)
}

fn fix(engine: Engine, change: &StartupChange) -> Option<Fix> {
    let StartupChange { name, old, new, .. } = change;
    let (flag, value) = match (engine, &**name, &**old) {
        (_, _, old) if old.contains(" / ") => return None,
        (Engine::Sglang, "all-reduce fusion", "off") => {
            ("enforce-disable-flashinfer-allreduce-fusion".into(), "")
        }
        (Engine::Sglang, "prefill graphs", "off") => ("disable-prefill-cuda-graph".into(), ""),
        (Engine::Sglang, "largest decode graph", old) => ("cuda-graph-max-bs-decode".into(), old),
        (Engine::Sglang, "largest prefill graph", old) => ("cuda-graph-max-bs-prefill".into(), old),
        (Engine::Vllm, "attention backend" | "attention_config.backend", old) => {
            ("attention-backend".into(), old)
        }
        (_, name, old) if !name.contains(' ') => {
            let leaf = leaf(change);
            let is_flag = leaf.ends_with("_backend")
                || ["page_size", "block_size"].contains(&leaf)
                || SIZES.contains(&leaf);
            (is_flag.then(|| leaf.replace("gemm_runner", "gemm").replace('_', "-"))?, old)
        }
        _ => return None,
    };
    let reason = Bilingual::new(
        format!("The old engine chose {old} for {name}, and the new one {new}"),
        format!("旧引擎为 {name} 选择 {old}，而新引擎选择 {new}"),
    );
    Some(Fix::new(vec![format!("--{flag}")], Turn::Default(value.to_owned()), reason))
}
