#![doc = include_str!("../README.md")]

mod apply;
mod bisect;
mod commits;
pub mod diagnose;
mod discard;
mod error;
mod hash;
mod journal;
mod lifecycle;
mod planning;
mod policy;
mod ports;
pub mod preflight;
mod progress;
mod refresher;
mod rehearsal;
mod repair;
mod serving;
mod stored;
mod stream_interval;
mod sweep;
mod tree;
mod upkeep;

pub use apply::{Application, ApplyError};
pub use bisect::{BisectOutcome, BisectSummary, BisectTrial, Bisecting};
pub use error::{Error, MissingPort};
pub use inferx_audit as audit;
pub use inferx_baseline as baseline;
pub use inferx_config as config;
pub use inferx_registry as registry;
pub use inferx_rehearsal;
pub use inferx_report as report;
pub use inferx_report::pull::{Cause, Outcome};
pub use planning::{Member, Plan, Planner, Request, clusters};
pub use policy::Policy;
pub use ports::{
    Append, Branch, BranchMove, Cancellation, Candidate, Capacity, CapacityRequest, CapacityRule,
    CheckRequest, Checked, Checker, Comment, CommentKey, Dispatch, Forge, JournalRevision, LogVisitor,
    Manifest, NewCommit, NewPull, NodeCounts, Patch, Ports, Pull, PullChange, PullDiff, PullState,
    RepairRequest, Repairer, Room, Run, RunOutput, RunState, Runner, SKIP_SWEEP, Stage, Store, StoredJournal,
    SweepProof, UpcomingStep,
};
pub use progress::{BranchSummary, MemberSummary, Progress, PullText, Step, Summary};
pub use refresher::Refresher;
pub use repair::KnownRepair;
pub use sweep::{Clock, Disposition, Line, Pass, Skip};
