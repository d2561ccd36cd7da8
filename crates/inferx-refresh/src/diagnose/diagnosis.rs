//! One error, and the facts that its line holds.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{
    Class, Phase,
    signature::{Pattern, fixed},
};

/// The first real error of a run. All of its text is redacted and free of control characters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Diagnosis {
    /// The kind of failure.
    pub class: Class,
    /// The id of the signature that matched.
    pub signature: String,
    /// The log's name.
    pub file: String,
    /// The line's number, from 1.
    pub line: u64,
    /// The line, cut to 600 characters around the error.
    pub text: String,
    /// Equal for the same failure in another run, whatever its time, rank, node and sizes.
    pub identity: String,
    /// How far the server had got, if its log shows that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub phase: Option<Phase>,
    /// The node that failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// The file or folder that the error is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The flags that were rejected, with their dashes and without their values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<String>,
    /// The Python module that is missing, or that lacks [`name`](Self::name).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    /// What `module` lacks; without a module, the setting or variable that was rejected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

static PATH: LazyLock<Regex> = LazyLock::new(|| fixed(r#"(?:^|[\s'"`(=])(/[^\s'"`,;:()]*[^\s'"`,;:().])"#));
static FLAG: LazyLock<Regex> = LazyLock::new(|| fixed(r"(?:^|[\s/'])(--?[a-z][\w.-]*)"));
static EXCEPTION: LazyLock<Regex> = LazyLock::new(|| fixed(r"(?-i)\w+(Error|Exception)\b"));

impl Diagnosis {
    pub(super) fn new(pattern: &Pattern, file: &str, line: u64, text: String, node: Option<String>) -> Self {
        let captures = pattern.regex().captures(text.as_bytes());
        let group = |name| Some(string(captures.as_ref()?.name(name)?.as_bytes()));
        let start = captures.as_ref().map_or(0, |captures| captures.get_match().start());
        let start = EXCEPTION.find(text.as_bytes()).map_or(start, |exception| exception.start().min(start));
        let message = string(&text.as_bytes()[start..]);
        let path = || first_groups(&PATH, &message).next().or_else(|| first_groups(&PATH, &text).last());
        Self {
            class: pattern.class,
            signature: pattern.id.clone(),
            file: file.to_owned(),
            line,
            identity: identity(&pattern.id, &message),
            phase: None,
            node: group("node").or(node),
            path: group("path").or_else(path),
            flags: first_groups(&FLAG, &group("flags").unwrap_or_default()).collect(),
            module: group("module"),
            name: group("name"),
            text,
        }
        .identified_by_subject()
    }

    /// A rejected flag is the same failure whatever its value, and `fp8_x` is not `fp4_x`.
    fn identified_by_subject(mut self) -> Self {
        let subject: Vec<_> = self.flags.iter().chain(&self.module).chain(&self.name).cloned().collect();
        if !subject.is_empty() {
            self.identity = short_hash(&self.signature, &subject.join(" "));
        }
        self
    }

    /// Whether `other` is the same failure, in this run or another.
    pub(crate) fn is_same_failure(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}

fn string(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn first_groups<'a>(regex: &'a Regex, text: &'a str) -> impl Iterator<Item = String> + 'a {
    regex.captures_iter(text.as_bytes()).map(|captures| string(&captures[1]))
}

/// Leaves out what differs from run to run: words with a digit (times, ranks, sizes, ids) and units.
fn identity(signature: &str, message: &str) -> String {
    let varies = |word: &&str| word.contains(|c: char| c.is_ascii_digit()) || word.ends_with("iB");
    let words = message.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
    let stable: Vec<_> = words.filter(|word| !word.is_empty() && !varies(word)).take(12).collect();
    short_hash(signature, &stable.join(" "))
}

fn short_hash(signature: &str, text: &str) -> String {
    hex::encode(&Sha256::digest(format!("{signature}\n{text}"))[..6])
}
