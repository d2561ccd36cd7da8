//! Why a refresh ended.

use inferx_registry::{ImageRef, Timestamp};

use super::{Outcome, voice::Voice};
use crate::text::Bilingual;

/// Why a refresh ended. Each cause has one [`Outcome`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The full sweep passed, and has every result.
    Verified,
    /// The family has this image, and no newer one is wanted.
    UpToDate(ImageRef),
    /// The family is no longer in a master file.
    Retired,
    /// The image policy gives no successor, for this reason.
    NoSuccessor(Bilingual),
    /// The image that was asked for is held, or is not what its tag says, for these reasons.
    ImageInDoubt(Vec<Bilingual>),
    /// Somebody else is at work on the family.
    Contested(Rival),
    /// The main branch changed the family while it was being refreshed.
    Superseded,
    /// The family is of a kind that cannot be refreshed, for this reason.
    Unsupported(String),
    /// These families have joined or left a curve of the refresh since it began.
    Regrouped(Vec<String>),
    /// This family has to move too, and cannot be read, for this reason.
    BrokenSibling(String, String),
    /// The edit cannot be made within the family's scope.
    EditRefused(String),
    /// The family's launch path patches the engine, in these places.
    PatchesEngine(Vec<String>),
    /// It patches the engine in these places, each in a branch that it may or may not take.
    MayPatchEngine(Vec<String>),
    /// The new engine rejects these settings, and no migration is proven.
    SettingsRejected(Vec<Bilingual>),
    /// These settings may not do in the new engine what they did in the old.
    SettingsInDoubt(Vec<Bilingual>),
    /// A run at this time showed that the family cannot use the image.
    KnownIncompatible(Timestamp),
    /// The preflight check proved these faults.
    Unready(Vec<Bilingual>),
    /// Another family found the same model unready on the same cluster.
    KnownUnready(Precedent),
    /// The baseline is unusable.
    NoBaseline(BaselineFault),
    /// These clusters have no room, or did not say.
    NoRoom(Vec<String>),
    /// The repository's own checks failed on the candidate, with this message.
    CheckFailed(String),
    /// The forge or the runner refused a step, with this message.
    Refused(String),
    /// A run failed, with this first error if one was found, and was not tried again.
    RunFailed(Option<Fault>, Stop),
    /// A run passed, but lacks these things.
    Unverified(Vec<Bilingual>),
    /// The results have collapsed, with these figures.
    Collapsed(Vec<Bilingual>),
    /// The results break these limits of the regression guard.
    Regressed(Vec<Bilingual>),
    /// A run was asked for several times and never appeared.
    RunLost,
    /// A run never got a machine.
    NeverStarted,
    /// A run did not end in time.
    TimedOut,
    /// Somebody closed the pull request or deleted the branch.
    Withdrawn,
    /// The engine would reject these settings of somebody's own branch, and a migration is proven.
    NeedsRepair(Vec<Bilingual>),
    /// The branch that was being measured has moved, or is gone.
    BranchMoved,
    /// An operator stopped the refresh.
    Aborted,
    /// The candidate is a maintainer's now.
    TakenOver(Takeover),
}

/// Other work on the same family.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rival {
    /// This branch claims the family, or is a candidate for it.
    Branch(String),
    /// This open pull request changes the family.
    Pull(u64),
    /// Another refresh holds this family, which has to move too.
    Refresh(String),
}

/// The sign that a maintainer has taken over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Takeover {
    /// The pull request was merged.
    Merged,
    /// It has the handoff label.
    Labelled,
    /// Somebody else opened a pull request from the branch.
    OtherPull,
    /// Somebody else moved the branch.
    OtherCommit,
}

/// Why a failed run is not followed by another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// The run had no jobs.
    Skipped,
    /// It has been rerun as often as the policy allows.
    RetriesSpent,
    /// Nothing in the family's scope could change the result.
    WouldRecur,
    /// An earlier run failed in the same way.
    Repeated,
    /// It has been repaired as often as the policy allows.
    RepairsSpent,
    /// No repair is known, or the one offered was out of scope.
    NoRepair,
    /// A repair is known, and the branch is not this tool's to write to.
    RepairShown,
}

/// The first real error of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// What is at fault.
    pub culprit: Culprit,
    /// The line of the log.
    pub text: String,
    /// The log and the line's number, as `server.log:12`.
    pub place: String,
    /// The node that failed.
    pub node: Option<String>,
    /// The file or folder that the error is about.
    pub path: Option<String>,
    /// Why each repair that was offered for it was not run.
    pub refused_repairs: Vec<Bilingual>,
}

/// What a failed run points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Culprit {
    /// Weights, a tokenizer or a mount.
    Staging,
    /// The network, the scheduler or a node.
    Infrastructure,
    /// Pulling or importing the image.
    Pull,
    /// What is in the image: its flags, modules or code.
    Image,
    /// Memory.
    Memory,
    /// A job's time limit.
    TimeLimit,
    /// Nothing that is known.
    Unknown,
}

/// An earlier refresh whose finding still stands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Precedent {
    /// Its family.
    pub family: String,
    /// The model that was unready.
    pub model: String,
    /// Where.
    pub clusters: Vec<String>,
    /// When the finding expires.
    pub until: Timestamp,
}

/// Why a baseline cannot be used.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BaselineFault {
    /// The reason code, such as `baseline-point-mismatch`.
    pub code: String,
    /// What was found.
    pub detail: String,
}

impl Cause {
    /// Its name for scripts, such as `no-room`, which no release changes.
    pub fn id(&self) -> &'static str {
        match self {
            Self::Verified => "verified",
            Self::UpToDate(_) => "up-to-date",
            Self::Retired => "retired",
            Self::NoSuccessor(_) => "no-successor",
            Self::ImageInDoubt(_) => "image-in-doubt",
            Self::Contested(_) => "contested",
            Self::Superseded => "superseded",
            Self::Unsupported(_) => "unsupported",
            Self::Regrouped(_) => "regrouped",
            Self::BrokenSibling(..) => "broken-sibling",
            Self::EditRefused(_) => "edit-refused",
            Self::PatchesEngine(_) => "patches-engine",
            Self::MayPatchEngine(_) => "may-patch-engine",
            Self::SettingsRejected(_) => "settings-rejected",
            Self::SettingsInDoubt(_) => "settings-in-doubt",
            Self::KnownIncompatible(_) => "known-incompatible",
            Self::Unready(_) => "unready",
            Self::KnownUnready(_) => "known-unready",
            Self::NoBaseline(_) => "no-baseline",
            Self::NoRoom(_) => "no-room",
            Self::CheckFailed(_) => "check-failed",
            Self::Refused(_) => "refused",
            Self::RunFailed(..) => "run-failed",
            Self::Unverified(_) => "unverified",
            Self::Collapsed(_) => "collapsed",
            Self::Regressed(_) => "regressed",
            Self::RunLost => "run-lost",
            Self::NeverStarted => "never-started",
            Self::TimedOut => "timed-out",
            Self::Withdrawn => "withdrawn",
            Self::NeedsRepair(_) => "needs-repair",
            Self::BranchMoved => "branch-moved",
            Self::Aborted => "aborted",
            Self::TakenOver(_) => "taken-over",
        }
    }

    /// The outcome that it leads to.
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Verified => Outcome::Validated,
            Self::UpToDate(_) => Outcome::AlreadyUpdated,
            Self::Retired => Outcome::Retired,
            Self::Contested(_) | Self::Superseded | Self::Regrouped(_) => Outcome::Duplicate,
            Self::NoSuccessor(_)
            | Self::ImageInDoubt(_)
            | Self::Unsupported(_)
            | Self::BrokenSibling(..)
            | Self::EditRefused(_)
            | Self::MayPatchEngine(_)
            | Self::BranchMoved
            | Self::SettingsInDoubt(_) => Outcome::Uncertain,
            Self::PatchesEngine(_)
            | Self::SettingsRejected(_)
            | Self::NeedsRepair(_)
            | Self::KnownIncompatible(_) => Outcome::Incompatible,
            Self::Unready(_) | Self::KnownUnready(_) => Outcome::ReadinessBlocked,
            Self::NoRoom(_) | Self::NeverStarted => Outcome::CapacityDeferred,
            Self::RunFailed(Some(fault), stop) => match (fault.culprit, stop) {
                (Culprit::Staging, _) => Outcome::ReadinessBlocked,
                (Culprit::Image, Stop::NoRepair | Stop::RepairShown | Stop::Repeated) => {
                    Outcome::Incompatible
                }
                _ => Outcome::Failed,
            },
            Self::RunFailed(None, _)
            | Self::NoBaseline(_)
            | Self::CheckFailed(_)
            | Self::Unverified(_)
            | Self::Collapsed(_)
            | Self::Regressed(_)
            | Self::TimedOut => Outcome::Failed,
            Self::Refused(_) | Self::RunLost | Self::Withdrawn | Self::Aborted => Outcome::UnexpectedError,
            Self::TakenOver(_) => Outcome::Handoff,
        }
    }

    /// The reason code, which only an unusable baseline has.
    pub fn code(&self) -> Option<&str> {
        match self {
            Self::NoBaseline(fault) => Some(&fault.code),
            _ => None,
        }
    }

    /// What happened and what to do about it, as one line of plain text.
    pub fn sentence(&self) -> Bilingual {
        self.told(Voice::Plain)
    }
}

impl Fault {
    /// An error at a place in a log, with no node or path. Set those by field.
    pub fn new(culprit: Culprit, text: impl Into<String>, place: impl Into<String>) -> Self {
        Self {
            culprit,
            text: text.into(),
            place: place.into(),
            node: None,
            path: None,
            refused_repairs: Vec::new(),
        }
    }
}

impl Precedent {
    /// The finding of `family` that `model` is unready on `clusters`.
    pub fn new(
        family: impl Into<String>,
        model: impl Into<String>,
        clusters: Vec<String>,
        until: Timestamp,
    ) -> Self {
        Self { family: family.into(), model: model.into(), clusters, until }
    }
}

impl BaselineFault {
    /// A reason code and what was found.
    pub fn new(code: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { code: code.into(), detail: detail.into() }
    }
}
