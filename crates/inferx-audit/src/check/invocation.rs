//! What is checked: the commands that start an engine, with the places where their parts are written.

use std::sync::Arc;

use inferx_config::{shell::Condition, yaml::Location};
use inferx_registry::ImageRef;

use super::{Finding, Item, surroundings::Surroundings};
use crate::engine::{Engine, Revision};

/// The commands that run on one image, such as those of a family.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Deployment {
    /// What findings call it.
    pub name: String,
    /// The engine that its commands start.
    pub engine: Engine,
    /// The image that it has now.
    pub image: Option<ImageRef>,
    /// Other images that its recipes run now.
    pub(crate) drifted: Vec<ImageRef>,
    /// Where that image is written.
    pub location: Location,
    /// Its model's name on the Hugging Face Hub, and the short name under which rules know it.
    pub model: Option<(String, String)>,
    /// Its GPU, such as `b200`. Without it, every changed default for some GPU is shown.
    pub hardware: Option<String>,
    /// Its commands.
    pub invocations: Vec<Invocation>,
    /// What could not be made out in its files.
    pub doubts: Vec<Finding>,
}

/// One command that starts an engine.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Invocation {
    /// Tells it from the deployment's other commands, before and after an edit.
    pub id: String,
    /// What it starts.
    pub process: Process,
    /// The words after the program.
    pub command: Vec<Word>,
    /// Its environment, and any flags that are written as keys and values instead of words.
    pub settings: Vec<Setting>,
    /// The keys of its configuration file.
    pub keys: Vec<Key>,
    /// The Dynamo that is installed for it, and where that is written.
    pub dynamo: Option<(Revision, Location)>,
    /// Whether nobody launches it. It then gives no findings, but is migrated along with its file.
    pub is_idle: bool,
    /// Whether its config file has been read.
    pub(crate) has_config: bool,
    pub(crate) surroundings: Arc<Surroundings>,
    /// The flags that its launcher adds, each with the key that stops that and the place for this key.
    pub(crate) added: Vec<(String, Option<String>, Location)>,
    /// Where it says that no Dynamo is installed for it, so that the image must hold one.
    pub(crate) expects_dynamo: Option<Location>,
}

/// What an [`Invocation`] starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Process {
    /// The engine's own server.
    #[default]
    Server,
    /// Dynamo's worker, which takes its own flags and passes on the rest.
    DynamoWorker,
    /// Dynamo's frontend, which imports the engine but runs no model.
    Frontend,
}

/// One word of a command.
#[derive(Clone, Debug)]
pub struct Word {
    pub(crate) text: String,
    /// If the rest of the text is shell code, the part before that.
    pub(crate) known_prefix: Option<String>,
    /// Whether the script itself computes that rest.
    pub(crate) is_lost: bool,
    pub(crate) location: Location,
    /// Where the text after its first `=` is written, if that is in one piece.
    pub(crate) attached: Option<Location>,
    pub(crate) condition: Condition,
    pub(crate) has_other_reader: bool,
}

/// One flag or variable, where it is set.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Setting {
    /// Its name and values.
    pub item: Item,
    /// Where its name is written.
    pub location: Location,
    /// The branches of a script on which it is set.
    pub(crate) condition: Condition,
    /// Whether a launcher, a router or the script itself reads this name too.
    pub(crate) has_other_reader: bool,
    pub(crate) form: Form,
}

/// How a [`Setting`] is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Word,
    /// As a key of a config file.
    Key,
    /// As a key of a config file that is `false`.
    SwitchedOff,
}

/// A key of the engine's configuration, or of a flag's JSON value.
#[derive(Clone, Debug)]
pub struct Key {
    pub(super) flag: Option<String>,
    pub(super) path: Vec<String>,
    /// `None` if it is not known.
    pub(super) value: Option<serde_json::Value>,
    pub(super) location: Location,
}

impl Deployment {
    /// A deployment whose image and model are not known. Set those by field.
    pub fn new(name: &str, engine: Engine, location: Location, invocations: Vec<Invocation>) -> Self {
        Self {
            name: name.to_owned(),
            engine,
            image: None,
            drifted: Vec::new(),
            location,
            model: None,
            hardware: None,
            invocations,
            doubts: Vec::new(),
        }
    }
}

impl Invocation {
    /// A server with these arguments and this environment.
    pub fn new(id: impl Into<String>, command: Vec<Word>, environment: Vec<Setting>) -> Self {
        Self { id: id.into(), command, settings: environment, ..Self::default() }
    }

    /// Takes out the computed words, such as `$FLAGS`, whose flags are read from where they are written.
    pub(crate) fn drop_words(&mut self, is_read: impl Fn(&str) -> bool) {
        self.command.retain(|word| word.known_prefix.is_none() || !is_read(&word.text));
    }
}

impl Word {
    /// A word that is written out. For `--flag=value`, `location` is that of the name.
    pub fn new(text: impl Into<String>, location: Location) -> Self {
        let (text, condition) = (text.into(), Condition::default());
        Self {
            text,
            known_prefix: None,
            is_lost: false,
            location,
            attached: None,
            condition,
            has_other_reader: false,
        }
    }

    /// A word whose value is not known, such as `$FLAGS`. Where it may hold flags, the audit is incomplete.
    pub fn unknown(text: impl Into<String>, location: Location) -> Self {
        Self { known_prefix: Some(String::new()), is_lost: true, ..Self::new(text, location) }
    }
}

impl Setting {
    /// A setting whose name is written at `location`.
    pub fn new(item: Item, location: Location) -> Self {
        Self { item, location, condition: Condition::default(), has_other_reader: false, form: Form::Word }
    }

    /// Whether it is a key of a config file, which has no dashes before its name.
    pub fn is_key(&self) -> bool {
        self.form != Form::Word
    }
}

impl Key {
    /// A key of a configuration file, with the keys that lead to it.
    pub fn new(path: Vec<String>, location: Location) -> Self {
        Self { flag: None, path, value: None, location }
    }

    /// Gives it its value, so that this is checked too.
    #[must_use]
    pub fn with_value(self, value: serde_json::Value) -> Self {
        Self { value: Some(value), ..self }
    }
}
