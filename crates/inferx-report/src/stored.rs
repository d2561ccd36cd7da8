//! The shapes in which a journal holds this crate's types. Read `docs/formats.md` before changing one.

use inferx_audit::family::{Migration, SettingEdit};
use inferx_baseline::RunId;
use inferx_registry::{ImageRef, Timestamp, stored_as};
use serde::{Deserialize, Serialize};

use crate::{
    pull::{
        BaselineFault, Cause, Change, Culprit, Description, Fault, Observations, Precedent, Rival, RunLink,
        Serving, Sighting, Sign, StartupChange, Stop, Takeover,
    },
    text::Bilingual,
};

#[derive(Serialize, Deserialize)]
#[serde(remote = "Cause", rename_all = "kebab-case", rename_all_fields = "kebab-case")]
enum StoredCause {
    Verified,
    UpToDate(ImageRef),
    Retired,
    NoSuccessor(Bilingual),
    ImageInDoubt(Vec<Bilingual>),
    Contested(Rival),
    Superseded,
    Unsupported(String),
    Regrouped(Vec<String>),
    BrokenSibling(String, String),
    EditRefused(String),
    PatchesEngine(Vec<String>),
    MayPatchEngine(Vec<String>),
    SettingsRejected(Vec<Bilingual>),
    SettingsInDoubt(Vec<Bilingual>),
    KnownIncompatible(Timestamp),
    Unready(Vec<Bilingual>),
    KnownUnready(Precedent),
    NoBaseline(BaselineFault),
    NoRoom(Vec<String>),
    CheckFailed(String),
    Refused(String),
    RunFailed(Option<Fault>, Stop),
    Unverified(Vec<Bilingual>),
    Collapsed(Vec<Bilingual>),
    Regressed(Vec<Bilingual>),
    RunLost,
    NeverStarted,
    TimedOut,
    Withdrawn,
    NeedsRepair(Vec<Bilingual>),
    BranchMoved,
    Aborted,
    TakenOver(Takeover),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Rival", rename_all = "kebab-case")]
enum StoredRival {
    Branch(String),
    Pull(u64),
    Refresh(String),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Takeover", rename_all = "kebab-case")]
enum StoredTakeover {
    Merged,
    Labelled,
    OtherPull,
    OtherCommit,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Stop", rename_all = "kebab-case")]
enum StoredStop {
    Skipped,
    RetriesSpent,
    WouldRecur,
    Repeated,
    RepairsSpent,
    NoRepair,
    RepairShown,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Fault")]
struct StoredFault {
    culprit: Culprit,
    text: String,
    place: String,
    node: Option<String>,
    path: Option<String>,
    #[serde(default, rename = "refused-repairs", skip_serializing_if = "Vec::is_empty")]
    refused_repairs: Vec<Bilingual>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Culprit", rename_all = "kebab-case")]
enum StoredCulprit {
    Staging,
    Infrastructure,
    Pull,
    Image,
    Memory,
    TimeLimit,
    Unknown,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Precedent")]
struct StoredPrecedent {
    family: String,
    model: String,
    clusters: Vec<String>,
    until: Timestamp,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "BaselineFault")]
struct StoredBaselineFault {
    code: String,
    detail: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Change", rename_all = "kebab-case")]
enum StoredChange {
    Image(Vec<Migration>),
    Migrations(Vec<Migration>),
    Patch(String),
    Settings(Vec<SettingEdit>, Bilingual),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Observations", rename_all = "kebab-case")]
struct StoredObservations {
    accept_length: Option<f64>,
    deprecations: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    serving: Option<Serving>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    startup_changes: Vec<StartupChange>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "StartupChange")]
struct StoredStartupChange {
    name: String,
    old: String,
    new: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Serving", rename_all = "kebab-case")]
enum StoredServing {
    Unproven,
    Proven(Sighting),
    Contradicted(Sighting),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Sighting")]
struct StoredSighting {
    file: String,
    sign: Sign,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Sign", rename_all = "kebab-case")]
enum StoredSign {
    Digest(String),
    Version(String),
    Settings(String),
    OtherSettings(String),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "RunLink")]
struct StoredRunLink {
    id: RunId,
    url: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Description")]
struct StoredDescription {
    title: String,
    body: String,
    continuations: Vec<String>,
    subject: String,
    summary: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Bilingual")]
struct StoredBilingual {
    en: String,
    zh: String,
}

stored_as! {
    Cause => StoredCause,
    Rival => StoredRival,
    Takeover => StoredTakeover,
    Stop => StoredStop,
    Fault => StoredFault,
    Culprit => StoredCulprit,
    Precedent => StoredPrecedent,
    BaselineFault => StoredBaselineFault,
    Change => StoredChange,
    StartupChange => StoredStartupChange,
    Observations => StoredObservations,
    Serving => StoredServing,
    Sighting => StoredSighting,
    Sign => StoredSign,
    RunLink => StoredRunLink,
    Description => StoredDescription,
    Bilingual => StoredBilingual,
}
