//! One thing that an audit found, and what can be done about it.

pub use inferx_config::Severity;
use inferx_config::yaml::Location;
use inferx_registry::PortError;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::engine::{Engine, Origin, Revision};

const MAX_QUOTED_CHARS: usize = 200;

/// One thing that an audit found. `Display` words it in English, as plain text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What was found.
    pub kind: Kind,
    /// How much it matters. An error that is [migrated](Remedy::Migrated) no longer blocks.
    pub severity: Severity,
    /// What it is about: a flag, a variable, a key, a Dynamo pin or a piece of script.
    pub subject: String,
    /// Where the family sets it.
    pub location: Option<Location>,
    /// The engine's source that shows it.
    pub citation: Option<Citation>,
    /// What was, or can be, done about it.
    pub remedy: Option<Remedy>,
}

/// A line of the engine's source at one revision.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Citation {
    /// The revision.
    pub revision: Revision,
    /// The line.
    pub origin: Origin,
}

impl Citation {
    /// The line's address on GitHub.
    pub fn url(&self) -> Option<String> {
        let (package, rest) = self.origin.file.split_once('/')?;
        let engine = Engine::ALL.iter().map(|it| it.profile()).find(|it| it.module == package);
        let (repository, folder) = match engine {
            Some(profile) => (profile.repository, profile.package_folder),
            None => (package == "dynamo").then_some(("ai-dynamo/dynamo", "components/src/dynamo"))?,
        };
        let revision = match &self.revision {
            Revision::Release(version) => format!("v{}", version.public()),
            Revision::Commit(commit) => commit.to_string(),
        };
        // A wheel's requirements are kept beside its package.
        let path = match rest.strip_prefix("../") {
            Some(file) => {
                folder.rsplit_once('/').map_or(file.to_owned(), |(above, _)| format!("{above}/{file}"))
            }
            None => format!("{folder}/{rest}"),
        };
        Some(format!("https://github.com/{repository}/blob/{revision}/{path}#L{}", self.origin.line))
    }
}

/// What an audit can find.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// The target has no such flag.
    Removed,
    /// The spelling abbreviates all these options.
    Ambiguous(Vec<String>),
    /// The target knows the name only to stop with this message.
    Rejected(String),
    /// The flag no longer takes this value.
    LostChoice(String),
    /// The engine's registry had this name, and no longer has it.
    LostName(String),
    /// This value has the wrong type, or is out of range.
    WrongValue(String),
    /// The value parses, and the engine then does something else.
    #[non_exhaustive]
    FallsBack {
        /// The value.
        value: String,
        /// What the engine uses in its place, if it says.
        instead: Option<String>,
    },
    /// The flag belongs to the engine's own server, and is given to Dynamo's worker.
    ServerOnly,
    /// The launcher adds the flag, and the target lacks it.
    LauncherFlag,
    /// The target has no such Python module.
    MissingModule,
    /// The command uses this package, which only the old image's engine requires.
    DroppedDependency,
    /// The flag is given a value that it does not take, or lacks one that it needs.
    WrongArity,
    /// The word is neither the model nor a flag's value.
    StrayWord,
    /// These flags follow the server's command as a command of their own, and so do not reach it.
    CutOff,
    /// The spelling now abbreviates this other flag.
    ChangedMeaning(String),
    /// This argument class has no such key.
    UndeclaredKey(String),
    /// The variable had an effect, or may have had, and has none in the target.
    DeadVariable,
    /// The variable has no effect in the target, and had none before.
    AlreadyDead,
    /// It is accepted, but on its way out.
    Deprecated,
    /// The family leaves it unset, and its default changes.
    #[non_exhaustive]
    ChangedDefault {
        /// The default before.
        old: String,
        /// The default in the target.
        new: String,
    },
    /// It could not be checked.
    Unknown(Doubt),
    /// The pinned Dynamo imports these, which the target lacks.
    DynamoImports(Vec<String>),
    /// The pinned Dynamo reads these attributes of the engine's arguments, which the target lacks.
    DynamoArguments(Vec<String>),
    /// The pinned Dynamo is older than this known minimum for the target.
    DynamoTooOld(String),
    /// The pinned Dynamo asks for this other version of the engine.
    DynamoWantsEngine(String),
    /// Dynamo's start-up imports resolve. That is evidence that it works, not proof.
    DynamoResolves,
    /// The pinned daily build of Dynamo could not be had. These releases on both sides of it were read, and agree.
    DynamoBetween([String; 2]),
    /// The target does not register the model's architecture.
    MissingArchitecture,
    /// The family's image cannot be changed, for this reason.
    ImageStuck(String),
    /// Nothing was checked, for this reason.
    NotAudited(Omission),
}

/// Why a family was not audited.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Omission {
    /// There is no reader for its engine.
    NoReader,
    /// It starts a video server, whose flags another parser reads than the engine's own.
    VideoServer,
    /// The family cannot run on the target, for this reason.
    Misfit(String),
    /// The target's source could not be had, for this reason.
    NoSource(String),
    /// A source that the audit needs gave no answer.
    Unreachable(PortError),
    /// Its entry in the master config cannot be read, for this reason.
    Malformed(String),
    /// Nothing in the repository that could be read starts its engine.
    NoLaunchFile,
    /// The file that was asked for starts no engine.
    NoCommand,
    /// The file starts only an engine on this image, which is not the one that is to move.
    OtherImage(String),
}

/// Why something could not be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Doubt {
    /// The script takes it from its environment, or it is a computed value of a known flag.
    Computed,
    /// The script computes a word that may hold flags, in a way that was not followed.
    Lost,
    /// The script runs code that a program prints.
    Generated,
    /// The file cannot be read or followed there.
    Unreadable,
    /// A launch file is missing or broken. The subject is a sentence that says how.
    Broken,
    /// The shell's syntax is broken there, or is not understood.
    Syntax,
    /// A command starts with a flag, which was meant for some other command.
    LoneFlag,
    /// The recipe or script is not in the repository.
    Outside,
    /// It is given from outside the files that were read, such as a Secret or a file in the image.
    Elsewhere,
    /// It is a template, which has not been rendered.
    Template,
    /// It is a flag that a broken line has cut off from its command.
    CutOff,
    /// Its value should be JSON, and is not.
    NotJson,
    /// It is a reference to a variable in a command that no shell reads.
    Unexpanded,
    /// It is a program that is given as an argument to the image's own entry point.
    AfterEntrypoint,
    /// It is another program that takes the engine's flags.
    OtherProgram,
    /// The engine lacks the flag, and the files do not say which Dynamo is given it.
    UnknownDynamo,
    /// No command that starts the engine was found.
    NoServer,
    /// The engine does not declare it, but a plugin or a free-form class may take it.
    Undeclared,
    /// The engine builds the flag's list of values when it runs.
    Choices,
    /// The engine's own registry lacks the name, and a plugin may add it.
    Registry,
    /// The recipe installs no Dynamo, and the target is not known to hold one.
    NoDynamo,
    /// It names a file of further settings, which was not read.
    ConfigFile,
    /// Dynamo runs in a process beside the engine, whose flags and imports were not read.
    Sidecar,
    /// The engine lacks the flag, and the Dynamo that may take it could not be read.
    MaybeDynamo,
    /// The source of the pinned Dynamo, or its place in Dynamo's history, could not be had.
    DynamoSource,
    /// The source of the current image could not be had, so there is nothing to compare with.
    OldSource,
    /// The current image is a vendor's, and does not say which build of the engine it holds.
    VendorsImage,
    /// The target does not read the variable, and without the current image's source it may have mattered.
    Uncompared,
    /// The target does not read the variable, the family has that image already, and no earlier one is known.
    NoEarlierImage,
    /// The target names no release and its commit could not be had, so the newest release was read.
    UnplacedTarget,
    /// The model's architecture, or the target's list of them, is not known.
    Architecture,
}

/// What was, or can be, done about a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy {
    /// The audit's changes hold this migration.
    Migrated(Migration),
    /// This migration is proven, but may not be made here.
    Withheld(Migration, Obstacle),
    /// The setting can stay: losing it changes nothing.
    Harmless(Proof),
    /// The source hints at this successor. Nothing proves that it behaves the same.
    Suggested(String),
    /// The source names no successor. A person can do this.
    Advised(Advice),
}

/// What a person can do about a finding that has no successor.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Advice {
    /// Do without it.
    Delete,
    /// Join its line to the one before.
    Continue,
    /// Delete the word, or make it part of a value.
    Attach,
    /// Write one of these.
    OneOf(Vec<String>),
    /// Write a value of this type and range.
    Value(String),
    /// Write this value, which the engine falls back to, or choose another.
    Accept(String),
    /// Install this requirement.
    Install(String),
    /// Turn this key of the recipe on.
    Switch(String),
    /// Find out whether what the variable turned off is still off.
    WasOff,
    /// Move the key from the config file to the command line.
    CommandLine,
    /// Pin another Dynamo.
    OtherDynamo,
    /// Use another launcher.
    OtherLauncher,
    /// Use another image.
    OtherImage,
}

/// An edit that keeps behaviour.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Migration {
    /// What goes, as a command line would spell it.
    pub from: String,
    /// What comes in its place. Empty for a deletion.
    pub to: String,
    /// Why behaviour is kept.
    pub proof: Proof,
}

/// Why a migration keeps behaviour.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Proof {
    /// The engine's own source says so, here.
    Source(Citation),
    /// A rule says so.
    #[non_exhaustive]
    Rule {
        /// The rule's id.
        id: String,
        /// The link to its evidence.
        evidence: String,
    },
    /// Of the Dynamo releases that could be read, it is the earliest that finds what it needs to start.
    Imports,
}

/// Why a proven migration is not made.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// These other families use the file too.
    Shared(Vec<String>),
    /// It is written in a helper script, which any family may use.
    Helper,
    /// The launcher or the script reads this name too.
    ReadByLauncher(String),
    /// The launcher picks a recipe's variant by this name, and does not know its successor.
    PicksVariant(String),
    /// It is a reasoning or tool-call parser, which decides what the model is seen to answer.
    Parser,
    /// This successor is already set, to something else.
    Conflict(String),
    /// The target names no release, so it may be older than the successor, which the old image lacks.
    UnplacedTarget,
    /// The old image's source is unknown, so the variable may have had no effect to keep.
    UnknownOldSource,
    /// The edit cannot be made, or did not pass its checks, for this reason.
    Refused(String),
}

impl Finding {
    /// A finding with its kind's usual severity, and no place, citation or remedy.
    pub fn new(kind: Kind, subject: impl Into<String>) -> Self {
        let severity = kind.severity();
        Self { kind, severity, subject: subject.into(), location: None, citation: None, remedy: None }
    }

    /// That something at `location` could not be checked. Of `text`, the start of its first line is kept.
    pub fn unknown(doubt: Doubt, text: &str, location: &Location) -> Self {
        let subject = text.lines().next().unwrap_or_default().chars().take(MAX_QUOTED_CHARS);
        Self::new(Kind::Unknown(doubt), String::from_iter(subject)).at(location)
    }

    /// The migration that the audit's changes hold for it.
    pub fn migration(&self) -> Option<&Migration> {
        match &self.remedy {
            Some(Remedy::Migrated(migration)) => Some(migration),
            _ => None,
        }
    }

    /// The finding as it is shown, like those of the config checks and of preflight.
    pub fn report(&self, family: &str) -> inferx_config::Finding {
        let mut shown = inferx_config::Finding::new(self.kind.id(), self.severity, self.to_string());
        let (remedy, is_migrated) = (self.remedy.as_ref().map(Remedy::to_string), self.migration().is_some());
        let source = |it: &Citation| json!({"revision": it.revision.to_string(), "file": it.origin.file, "line": it.origin.line, "url": it.url()});
        let migration = match &self.remedy {
            Some(Remedy::Migrated(it) | Remedy::Withheld(it, _)) => {
                json!({"from": it.from, "to": it.to, "proof": it.proof.to_string(), "in_diff": is_migrated})
            }
            _ => Value::Null,
        };
        let details = [
            ("subject", json!(self.subject)),
            ("source", json!(self.citation.as_ref().map(source))),
            ("migration", migration),
            ("remedy", json!(remedy)),
            ("blocks", json!(self.blocks())),
        ];
        shown.details.extend(details.map(|(key, value)| (key.to_owned(), value)));
        let link = self.citation.as_ref().filter(|_| self.blocks()).and_then(Citation::url);
        shown.notes.extend(self.citation.iter().map(|it| format!("source: {it}")).chain(remedy).chain(link));
        (shown.family, shown.location, shown.is_migrated) =
            (Some(family.into()), self.location.clone(), is_migrated);
        shown
    }

    /// Whether it is an error that is not migrated.
    pub fn blocks(&self) -> bool {
        self.severity == Severity::Error && self.migration().is_none()
    }

    /// Whether it names a file, a command or a source that the audit could not read.
    pub fn is_unread(&self) -> bool {
        use Doubt::*;
        match self.kind {
            Kind::Unknown(
                Computed | Undeclared | Choices | Registry | MaybeDynamo | OldSource | Architecture,
            ) => false,
            Kind::Unknown(_) => self.severity > Severity::Note,
            Kind::NotAudited(_) => true,
            _ => false,
        }
    }

    pub(crate) fn at(self, location: &Location) -> Self {
        Self { location: Some(location.clone()), ..self }
    }

    pub(super) fn citing(self, citation: Option<Citation>) -> Self {
        Self { citation, ..self }
    }

    pub(super) fn with_remedy(self, remedy: Option<Remedy>) -> Self {
        Self { remedy, ..self }
    }

    pub(super) fn at_most(self, severity: Severity) -> Self {
        Self { severity: self.severity.min(severity), ..self }
    }
}

/// Gives each kind its id and its usual severity.
macro_rules! kinds {
    ($($kind:ident $id:literal $severity:ident,)*) => {
        impl Kind {
            /// Every [id](Self::id).
            pub(super) const IDS: &[&str] = &[$($id),*];

            /// The stable name that output and policy use.
            pub fn id(&self) -> &'static str {
                match self { $(Self::$kind { .. } => $id),* }
            }

            fn severity(&self) -> Severity {
                match self {
                    Self::NotAudited(Omission::Misfit(_)) => Severity::Error,
                    $(Self::$kind { .. } => Severity::$severity),*
                }
            }
        }
    };
}

kinds! {
    Removed "removed-flag" Error,
    Ambiguous "ambiguous-flag" Error,
    Rejected "rejected" Error,
    LostChoice "lost-choice" Error,
    LostName "lost-name" Error,
    WrongValue "wrong-value" Error,
    FallsBack "falls-back" Error,
    ServerOnly "server-only-flag" Error,
    LauncherFlag "launcher-flag" Error,
    MissingModule "missing-module" Error,
    DroppedDependency "dropped-dependency" Error,
    WrongArity "wrong-arity" Error,
    StrayWord "stray-word" Error,
    CutOff "cut-off-flags" Error,
    ChangedMeaning "changed-meaning" Error,
    UndeclaredKey "undeclared-key" Error,
    DeadVariable "dead-variable" Error,
    AlreadyDead "already-dead" Warning,
    Deprecated "deprecated" Warning,
    ChangedDefault "changed-default" Note,
    Unknown "unknown" Warning,
    DynamoImports "dynamo-imports" Error,
    DynamoArguments "dynamo-arguments" Error,
    DynamoTooOld "dynamo-too-old" Error,
    DynamoWantsEngine "dynamo-engine-pin" Warning,
    DynamoResolves "dynamo-resolves" Note,
    DynamoBetween "dynamo-approximate" Warning,
    MissingArchitecture "missing-architecture" Error,
    ImageStuck "image-stuck" Error,
    NotAudited "not-audited" Warning,
}

impl Kind {
    /// Whether the server would not start.
    pub fn stops_launch(&self) -> bool {
        self.severity() == Severity::Error
            && !matches!(
                self,
                Self::DeadVariable
                    | Self::CutOff
                    | Self::ChangedMeaning(_)
                    | Self::FallsBack { .. }
                    | Self::DroppedDependency
                    | Self::ImageStuck(_)
            )
    }
}

impl From<PortError> for Omission {
    fn from(error: PortError) -> Self {
        Self::Unreachable(error)
    }
}
