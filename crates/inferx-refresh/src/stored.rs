//! The shapes in which journals and recordings hold this crate's public types. Read
//! `docs/formats.md` before changing one.

use inferx_baseline::{Results, RunId};
use inferx_config::matrix::Row;
use inferx_registry::{CommitId, stored_as};
use serde::{Deserialize, Serialize};

use crate::{Manifest, Run, RunOutput, RunState, SweepProof};

#[derive(Serialize, Deserialize)]
#[serde(remote = "SweepProof", rename_all = "kebab-case")]
enum StoredSweepProof {
    Manifest,
    RegeneratedMatrix,
    GivenJobs,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Run", rename_all = "kebab-case")]
struct StoredRun {
    id: RunId,
    attempt: u32,
    state: RunState,
    token: Option<String>,
    url: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "RunState", rename_all = "kebab-case")]
enum StoredRunState {
    Queued,
    Running,
    Passed,
    Failed,
    Cancelled,
    Skipped,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "RunOutput", rename_all = "kebab-case")]
struct StoredRunOutput {
    results: Results,
    #[serde(default)]
    jobs: Vec<Option<RunState>>,
    #[serde(default)]
    manifest: Option<Manifest>,
    #[serde(default)]
    faults: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Manifest", rename_all = "kebab-case")]
struct StoredManifest {
    head: CommitId,
    run: RunId,
    attempt: u32,
    full_sweep: bool,
    selections: Vec<Vec<String>>,
    append_only: bool,
    jobs: Vec<Row>,
}

stored_as! {
    SweepProof => StoredSweepProof,
    Run => StoredRun,
    RunState => StoredRunState,
    RunOutput => StoredRunOutput,
    Manifest => StoredManifest,
}
