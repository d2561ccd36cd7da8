//! What a journal records. These types are its format: see `docs/formats.md` before changing one.

use std::collections::BTreeMap;

use inferx_audit::family::SettingEdit;
use inferx_baseline::{Baseline, Comparison, Results, RunId};
use inferx_config::matrix::Row;
use inferx_registry::{CommitId, Contents, Digest, ImageRef};
use inferx_report::{
    figures,
    pull::{Cause, Change, Culprit, Description, Fault, Observations, RunLink, StartupChange},
    text::Bilingual,
};
use serde::{Deserialize, Serialize};

use super::{BisectEvent, RunSpec};
use crate::{
    Run, SweepProof,
    diagnose::{Choices, Class, Diagnosis},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", rename_all_fields = "kebab-case", deny_unknown_fields)]
pub(crate) enum Event {
    /// A refresh ended before it claimed the family, having written nothing else.
    Declined(Box<Declined>),
    /// A refresh begins. Until `Released`, no other can.
    Claimed(Box<Claim>),
    /// The family is held by a refresh in another family's journal, until that is released.
    Joined(Joined),
    /// The journal of each other family of the claim has its `Joined`.
    Gathered,
    /// A step of the search for the first bad image, which is no part of any refresh.
    Bisecting(BisectEvent),
    /// A write that is safe to repeat is about to be made.
    Intended(Intent),
    Pushed(CommitId),
    PullOpened {
        number: u64,
        url: Option<String>,
    },
    Posted {
        key: String,
        hash: String,
    },
    /// A push no longer starts a full sweep.
    StoodDown,
    /// The capacity check did not pass, and the refresh waits for room.
    Waiting,
    /// A run is about to be started.
    Dispatching {
        token: String,
        spec: RunSpec,
    },
    /// The latest run's next attempt is about to be started.
    Rerunning,
    /// The latest dispatch or rerun is about to be sent again, since its run never appeared.
    Resending,
    RunFound(Run),
    RunEnded(Box<Ended>),
    Cancelling {
        run: RunId,
        attempt: u32,
    },
    Repaired(Edit),
    /// The diff of a repair of somebody's own branch, which is only shown.
    Suggested(String),
    Concluded(Cause),
    /// The pull request and the branch are as the outcome leaves them.
    Closed,
    /// Every run that the refresh owned, all of them ended.
    Settled(Vec<RunLink>),
    Released,
    /// The branch of the last refresh, whose pull request is ready, is about to be moved to this merge.
    Merging(Head),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Intent {
    Push(Head),
    OpenPull,
    Post(String),
    StandDown,
}

/// Points to the claim that took this family along.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Joined {
    pub(crate) claim: String,
    /// The family whose journal has the claim.
    pub(crate) lead: String,
    /// All families of the claim, by which its branch is found if that journal is lost.
    pub(crate) families: Vec<String>,
}

/// What a refresh is about: one family, or several that move together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Subject {
    /// A hash of the families' entries and launch files on the main branch.
    pub(crate) config: String,
    /// Several are joined by commas.
    pub(crate) model: String,
    pub(crate) clusters: Vec<String>,
    /// That of the lead, which is the first family by name, and whose journal this is.
    pub(crate) old_image: ImageRef,
    /// The other families, each with its old image.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) siblings: BTreeMap<String, ImageRef>,
    /// What is measured in place of a candidate. The journal is then named `FAMILY@BRANCH`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) branch: Option<OwnBranch>,
}

/// A family on somebody's own branch. The claim's base is that branch's head, and its migration is only shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OwnBranch {
    pub(crate) family: String,
    pub(crate) name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Declined {
    pub(crate) subject: Subject,
    pub(crate) image: Option<ImageRef>,
    pub(crate) cause: Cause,
    /// The nodes on which a probe found the model unready.
    pub(crate) unready_nodes: Vec<String>,
}

/// All that was decided before the first write, and cannot be observed later.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Claim {
    pub(crate) id: String,
    pub(crate) subject: Subject,
    pub(crate) master: String,
    pub(crate) base: CommitId,
    pub(crate) branch: String,
    /// As it is written to the files, with or without its digest.
    pub(crate) image: ImageRef,
    pub(crate) digest: Digest,
    /// The engine commits of the old and the new image, where they are known.
    pub(crate) old_commit: Option<CommitId>,
    pub(crate) new_commit: Option<CommitId>,
    /// The same of the siblings' old images.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) sibling_commits: BTreeMap<String, CommitId>,
    /// The engines that the old images and the new one say they hold.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) contents: BTreeMap<ImageRef, Contents>,
    /// The checks that the image failed and an operator waived.
    pub(crate) waivers: Vec<Bilingual>,
    /// What the audit could not read. Version 1 does not tell.
    #[serde(default)]
    pub(crate) not_audited: Vec<Bilingual>,
    /// The notable settings that a rehearsal saw change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) setting_changes: Vec<String>,
    /// The same, where all its commands agree on the old value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) changed_defaults: Vec<StartupChange>,
    /// The audit's migrations. The image edit is made again on each base.
    pub(crate) migration: Edit,
    /// Read these two through `baselines` and `baseline`.
    #[serde(rename = "baseline")]
    pub(crate) lead_baseline: Baseline,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) sibling_baselines: Vec<Baseline>,
    /// Whether the families whose baseline is empty have yet to be measured on their old image.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) measures_baseline: bool,
    pub(crate) description: Description,
    pub(crate) proof: SweepProof,
    pub(crate) budget: Budget,
    pub(crate) avoid_nodes: Vec<String>,
    /// A hash of how the runner starts jobs. Version 1 has none.
    pub(crate) job_settings: Option<String>,
    /// An earlier refresh's smoke run of the same candidate, which passed.
    pub(crate) smoke: Option<RunId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Budget {
    pub(crate) repairs: u32,
    pub(crate) retries: u32,
    /// Jobs for doubtful points.
    #[serde(default)]
    pub(crate) repeats: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Edit {
    pub(crate) diff: String,
    pub(crate) change: Change,
    /// What a repair does to the settings, unless it is a migration.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) settings: Vec<SettingEdit>,
}

/// A commit of the candidate, and what it is made of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Head {
    pub(crate) commit: CommitId,
    pub(crate) base: CommitId,
    /// How many repairs it holds.
    pub(crate) repairs: u32,
    /// Whether it has the changelog entry.
    pub(crate) changelog: bool,
}

/// What was learned from an attempt that has ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Ended {
    pub(crate) run: Run,
    pub(crate) comparison: Comparison,
    pub(crate) diagnosis: Option<Diagnosis>,
    pub(crate) observations: Observations,
    /// What keeps a run that passed from proving what it should.
    pub(crate) gaps: Vec<Bilingual>,
    /// The limits of the regression guard that a full sweep breaks.
    pub(crate) breaches: Vec<Bilingual>,
    /// Whether the main branch's changelog has moved past a failed full sweep's, which fails it.
    pub(crate) changelog_moved: bool,
    /// What a full sweep that passed measured, which a later refresh may take as its baseline.
    pub(crate) results: Option<Results>,
    /// The baselines that a run of the old image measured.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) baselines: Vec<Baseline>,
    /// The jobs to run again before the results are judged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) doubtful: Vec<Row>,
    /// The jobs to run on the old image after those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) rechecks: Vec<Row>,
    #[serde(default, skip_serializing_if = "Choices::is_empty")]
    pub(crate) choices: Choices,
}

impl Ended {
    /// Whether some point is to be run again, on either image.
    pub(crate) fn has_doubts(&self) -> bool {
        !self.doubtful.is_empty() || !self.rechecks.is_empty()
    }

    /// The figures that show the results to be broken.
    pub(crate) fn collapses(&self) -> Vec<Bilingual> {
        self.comparison.collapses().iter().map(figures::breach).collect()
    }

    pub(crate) fn class(&self) -> Option<Class> {
        self.diagnosis.as_ref().map(|diagnosis| diagnosis.class)
    }

    /// Whether it made way for other work, which says nothing about the candidate or the cluster.
    pub(crate) fn was_preempted(&self) -> bool {
        self.run.state == crate::RunState::Cancelled || self.passing_fault_says(&["preempt"])
    }

    /// Whether a rerun at once would meet the same limit, or the same broken node.
    pub(crate) fn needs_a_pause(&self) -> bool {
        self.passing_fault_says(&["toomanyrequests", "too many requests", "rate limit", ": 429"])
            || self.diagnosis.as_ref().is_some_and(|it| it.signature == "hardware")
    }

    fn passing_fault_says(&self, words: &[&str]) -> bool {
        let fault = self.diagnosis.as_ref().filter(|it| it.class == Class::InfrastructureTransient);
        fault.is_some_and(|it| words.iter().any(|word| it.text.to_lowercase().contains(word)))
    }

    pub(crate) fn fault(&self) -> Option<Fault> {
        let diagnosis = self.diagnosis.as_ref()?;
        let culprit = match diagnosis.class {
            Class::Readiness => Culprit::Staging,
            Class::InfrastructureTransient => Culprit::Infrastructure,
            Class::ImageUnavailable => Culprit::Pull,
            Class::FlagIncompatible | Class::DependencyIncompatible | Class::EngineBug => Culprit::Image,
            Class::OutOfMemory => Culprit::Memory,
            Class::Unknown if diagnosis.signature == "time-limit" => Culprit::TimeLimit,
            Class::Unknown => Culprit::Unknown,
        };
        let mut fault =
            Fault::new(culprit, &diagnosis.text, format!("{}:{}", diagnosis.file, diagnosis.line));
        fault.node.clone_from(&diagnosis.node);
        fault.path.clone_from(&diagnosis.path);
        Some(fault)
    }
}
