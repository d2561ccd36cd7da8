//! What an exception proves, and which line it is about.

use std::sync::LazyLock;

use inferx_audit::deploy::masked;
use inferx_config::yaml::Location;
use regex::Regex;

use crate::{Command, Phase, Raised, pattern, request::Request};

/// What the engine makes of a command.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It parses the command, resolves its settings and passes its checks. Its workers may still fail.
    Accepted,
    /// It refuses to start.
    Rejected(Rejection),
    /// That could not be found out, for this reason.
    Unknown(String),
}

/// An engine's refusal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rejection {
    /// In the engine's own words.
    pub message: String,
    /// The setting that the message is about, or else the command.
    pub location: Location,
    /// The line of the engine's source that refuses it, as `FILE:LINE`.
    pub origin: Option<String>,
}

impl Verdict {
    /// `accepted`, `rejected` or `unknown`.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Rejected(_) => "rejected",
            Self::Unknown(_) => "unknown",
        }
    }

    pub(crate) fn without_secrets(self) -> Self {
        match self {
            Self::Accepted => self,
            Self::Rejected(it) => Self::Rejected(Rejection { message: without_secrets(&it.message), ..it }),
            Self::Unknown(why) => Self::Unknown(without_secrets(&why)),
        }
    }
}

/// A mistyped flag no longer says that its value is a secret, so no long word that a parser was left with is shown.
pub(crate) fn without_secrets(message: &str) -> String {
    const LEFT: &str = "unrecognized arguments:";
    static VALUE: LazyLock<Regex> = LazyLock::new(|| pattern(r"([ =])[^\s-]\S{5,}"));
    let (said, left) = message.split_at(message.find(LEFT).map_or(message.len(), |at| at + LEFT.len()));
    masked(said) + &VALUE.replace_all(left, "$1…")
}

/// Exceptions that speak of the machine, wherever in the chain of causes they are.
const OF_THE_MACHINE: [&str; 6] =
    ["ImportError", "OSError", "RecursionError", "SubprocessError", "AttributeError", "SystemExit"];

/// Words about what the image, the node or the model's repository has, and a rehearsal lacks.
static LACKS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) <stub> | install | trust.remote.code | \bimport | to\ be\ inspected | infer\ device | nvidia-smi
        | rocm-?(smi|info) | \bnvml | infiniband | \bib\ device | \bnuma | /dev/shm | \bray\b | no\ such\ file
        | available\ gpus | (host|cpu|system|available)\ memory | does\ not\ exist | (tokenizer|processor)\ (file|class)
        | local\ directory | safetensors | checkpoint\ (file|index) | \bupgrade\b | (package|library|build|built)\b",
    )
});

/// The rejection, or why the exception is none.
pub(crate) fn judge(raised: &Raised, command: &Command, request: &Request) -> Result<Rejection, String> {
    let Raised { phase, message, types, is_deliberate, origin } = raised;
    let has = |name: &str| types.iter().any(|it| it == name);
    let doubted = |why: &str| Err(format!("{why}, so this may be no real refusal: {message}"));
    // A list of what the engine does take is no complaint about the machine.
    let complaint =
        ["choose from", "chose from", "Valid options", "Expected one of", "Available", "Built-in"]
            .iter()
            .fold(&**message, |text, list| text.split(list).next().unwrap_or(text));
    let without_flags = Vec::from_iter(complaint.split(' ').filter(|it| !it.starts_with("--"))).join(" ");
    let names_file = |it: &String| is_path(it) && message.contains(it.rsplit('=').next().unwrap_or(it));
    if has("MemoryError") {
        return Err("it ran out of memory".to_owned());
    }
    if !is_deliberate
        || *phase == Phase::Import
        || OF_THE_MACHINE.into_iter().any(has)
        || LACKS.is_match(&without_flags)
        || request.job.argv.iter().any(names_file)
    {
        return Err(format!("the engine failed on something that a rehearsal lacks: {message}"));
    }
    let is_about_name =
        ["unrecognized arguments", "ambiguous option", "was removed"].iter().any(|it| message.contains(it));
    let may_be_guess = || {
        let spelled = message.replace('_', "-");
        !message.starts_with("argument ") || request.guessed.iter().any(|flag| spelled.contains(flag))
    };
    if let Some(gap) = request.gap.as_ref().filter(|_| !is_about_name && may_be_guess()) {
        return Err(gap.clone());
    }
    if let Some(patch) = &command.patch {
        return doubted(&format!("{patch} changes the engine"));
    }
    if let Some(doubt) = request.doubt.as_ref().filter(|_| !is_about_name) {
        return doubted(doubt);
    }
    let Some(location) = culprit(message, command).unwrap_or(Some(&command.location)) else {
        return doubted("the launcher's own flags are a guess");
    };
    Ok(Rejection { message: message.clone(), location: location.clone(), origin: origin.clone() })
}

fn is_path(word: &str) -> bool {
    let value = word.rsplit('=').next().unwrap_or(word);
    let is_file =
        [".json", ".yaml", ".yml", ".toml", ".py", ".pt", ".jinja"].iter().any(|it| value.ends_with(it));
    is_file || value.len() > 1 && ["/", "./", "../", "~/"].iter().any(|it| value.starts_with(it))
}

/// Where the setting is written that the message names first.
fn culprit<'a>(message: &str, command: &'a Command) -> Option<Option<&'a Location>> {
    let (text, mut found) = (spelled(message), Vec::new());
    let mut look_for = |name: &str, location: &'a Option<Location>| {
        let name = spelled(name);
        let is_word = name.trim().len() > 1 && name.contains(char::is_alphabetic);
        let is_common = [" model ", " auto ", " true ", " false ", " none "].contains(&&*name);
        let at = text.find(&name).filter(|_| is_word && !is_common);
        found.extend(at.map(|at| (at, std::cmp::Reverse(name.len()), location.as_ref())));
    };
    for argument in &command.arguments {
        let parts = argument.text.split(['=', '"']).filter(|it| !it.contains('/'));
        parts.for_each(|part| look_for(part, &argument.location));
        let flag = argument.flag().unwrap_or_default();
        let bare = ["--enable-", "--disable-", "--no-"].iter().filter_map(|it| flag.strip_prefix(it));
        bare.for_each(|bare| look_for(bare, &argument.location));
    }
    command.environment.iter().for_each(|it| look_for(&it.name, &it.location));
    found.into_iter().min_by_key(|&(at, length, _)| (at, length)).map(|(.., location)| location)
}

/// Lower-case words, each between blanks, with one spelling for each kind of parallelism.
fn spelled(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let text = format!(" {} ", Vec::from_iter(words).join(" ").to_lowercase());
    ["tensor", "pipeline", "data", "expert"].iter().fold(text, |text, kind| {
        let short = format!(" {}p ", &kind[..1]);
        text.replace(&format!(" {kind} parallel "), &short).replace(&format!("{short}size "), &short)
    })
}
