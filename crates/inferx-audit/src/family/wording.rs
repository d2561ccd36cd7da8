//! Findings in English, as plain text.

use std::fmt::{self, Display, Formatter};

use super::{
    Basis, Citation, Doubt, Fidelity, Finding, Kind, Migration, Obstacle, Omission, Proof, Remedy, Severity,
    Verdict,
};

impl Display for Finding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let subject = &self.subject;
        match &self.kind {
            Kind::Removed => write!(f, "the target has no flag {subject}"),
            Kind::Ambiguous(options) => {
                write!(f, "{subject} is ambiguous: it could be {}", options.join(" or "))
            }
            Kind::Rejected(message) => write!(f, "the target refuses {subject}: {message}"),
            Kind::LostChoice(value) => write!(f, "{subject} {value} is not a choice in the target"),
            Kind::WrongArity => write!(f, "{subject} takes another number of values in the target"),
            Kind::ChangedMeaning(option) => {
                write!(f, "{subject} now abbreviates {option}, which is another flag")
            }
            Kind::UndeclaredKey(class) => write!(f, "{class} has no key {subject}"),
            Kind::DeadVariable => write!(f, "the target no longer reads {subject}"),
            Kind::AlreadyDead => write!(f, "{subject} has no effect on the engine, and had none before"),
            Kind::Deprecated => write!(f, "{subject} is deprecated, but still accepted"),
            Kind::ChangedDefault { old, new } => {
                write!(f, "the default of {subject} changes from {old} to {new}")
            }
            Kind::Unknown(doubt) => write!(f, "cannot check {subject}: {doubt}"),
            Kind::DynamoImports(names) => {
                write!(f, "Dynamo {subject} imports {}, which the target lacks", names.join(", "))
            }
            Kind::DynamoArguments(names) => {
                write!(f, "Dynamo {subject} reads the argument {}, which the target lacks", names.join(", "))
            }
            Kind::ImageStuck(reason) => write!(f, "the image of {subject} cannot be changed: {reason}"),
            Kind::DynamoTooOld(minimum) => {
                write!(f, "Dynamo {subject} is older than {minimum}, the minimum for the target")
            }
            Kind::DynamoWantsEngine(pin) => write!(f, "Dynamo {subject} asks for engine version {pin}"),
            Kind::DynamoResolves => {
                write!(f, "the start-up imports of Dynamo {subject} resolve, which is evidence but not proof")
            }
            Kind::MissingArchitecture => write!(f, "the target does not register the architecture {subject}"),
            Kind::NotAudited(reason) => write!(f, "{subject} was not audited: {reason}"),
        }
    }
}

impl Display for Doubt {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Computed => "it is known only when the script runs",
            Self::Generated => "it runs code that is made when the script runs",
            Self::Unreadable => "it cannot be read",
            Self::Outside => "it is not in the repository",
            Self::NoServer => "no command that starts the engine was found",
            Self::Undeclared => "the engine does not declare it, but may take it",
            Self::Choices => "the engine builds its list of values when it runs",
            Self::ConfigFile => "the settings in that file were not read",
            Self::MaybeDynamo => {
                "the engine lacks it, and the pinned Dynamo, which may take it, could not be read"
            }
            Self::DynamoSource => "that revision of Dynamo could not be read or placed in its history",
            Self::OldSource => "the current image's source could not be had, so nothing is compared with it",
            Self::Uncompared => {
                "the target does not read it, and the current image's source could not be had"
            }
            Self::NoEarlierImage => {
                "the target does not read it, and the family's earlier image is not known"
            }
            Self::UnplacedTarget => "the target's source could not be had, so the newest release was read",
            Self::Architecture => "no rule under `models` names its architecture, or the target lists none",
        })
    }
}

impl Display for Omission {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoReader => f.write_str("there is no reader for its engine"),
            Self::OtherEngine(engine) => write!(f, "the target is an image of another engine, {engine}"),
            Self::NoSource(reason) => write!(f, "the target's source could not be had: {reason}"),
            Self::Misfit(reason) | Self::Unreachable(reason) | Self::Malformed(reason) => f.write_str(reason),
            Self::NoLaunchFile => f.write_str("no file that starts its engine could be read"),
        }
    }
}

impl Display for Remedy {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Migrated(migration) => write!(f, "migration: {migration} ({})", migration.proof),
            Self::Withheld(migration, obstacle) => {
                write!(f, "not edited, as {obstacle}. By hand: {migration}")
            }
            Self::Harmless(proof) => write!(f, "harmless: the target behaves as this value asks ({proof})"),
            Self::Suggested(successor) => write!(f, "unproven: try {successor}"),
        }
    }
}

impl Display for Migration {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.to.is_empty() {
            write!(f, "delete {}", self.from)
        } else {
            write!(f, "{} -> {}", self.from, self.to)
        }
    }
}

impl Display for Proof {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Source(citation) => citation.fmt(f),
            Self::Rule { id, evidence } => write!(f, "rule {id}, {evidence}"),
            Self::Imports => {
                f.write_str("the earliest release that finds the imports and arguments it needs to start")
            }
        }
    }
}

impl Display for Obstacle {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shared(families) => write!(f, "the file is shared with {}", families.join(", ")),
            Self::Helper => f.write_str("it is in a helper script that other families may use"),
            Self::ReadByLauncher(name) => write!(f, "the launcher reads {name} too"),
            Self::Conflict(name) => write!(f, "{name} is already set to something else"),
            Self::UnplacedTarget => {
                f.write_str("the target names no release, and may be older than this change")
            }
            Self::UnknownOldSource => f.write_str("it is not known whether the current image reads it"),
            Self::Refused(reason) => f.write_str(reason),
        }
    }
}

impl Display for Citation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.origin, self.revision)
    }
}

impl Display for Basis {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let revision = &self.revision;
        match self.fidelity {
            Fidelity::Exact => write!(f, "commit {revision}"),
            Fidelity::Release => write!(f, "{revision}"),
            Fidelity::Approximate => write!(f, "{revision} (which only approximates the image)"),
        }
    }
}

impl Display for Severity {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

impl Display for Verdict {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Proceed => "proceed",
            Self::Incomplete => "incomplete",
            Self::NotAudited => "not-audited",
            Self::Uncertain => "uncertain",
            Self::Incompatible => "incompatible",
        })
    }
}
