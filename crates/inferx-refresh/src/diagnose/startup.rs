//! What a server says of itself as it starts, and which images a job pulled.
//!
//! Only the lines that an engine prints for itself count. A version that a log merely mentions does not.

use std::{collections::BTreeMap, sync::LazyLock};

use inferx_audit::engine::{Engine, Version};
use inferx_registry::{Digest, ImageRef};
use regex::bytes::Regex;

use super::{Secrets, signature::fixed};

/// The most start-ups or pulls that are kept of one log.
const MAX_KEPT: usize = 64;

/// Every line that is of interest here, or to [`Choices`](super::Choices), has one of these.
pub(super) const CUE: &str = concat!(
    r"(?-i)server_args=|non-default args: | version:? v?\d|LLM engine \(v|igest: sha256:|Status: ",
    r"|Using \S+ [\w -]*backend|KV cache size: |max_total_num_tokens=|graph bs \[",
);
static BANNERS: LazyLock<[(Engine, Regex); 2]> = LazyLock::new(|| {
    // The third of vLLM's is a row of its logo, which is drawn with blocks.
    let vllm =
        r"vLLM (?:API )?server version |Initializing an? (?:V\d )?LLM engine \(v|\xE2\x96\x88 +version ";
    let banner = |start: &str| fixed(&format!(r"(?-iu)(?:{start})(\d[\w.+]*)"));
    [
        (Engine::Vllm, banner(vllm)),
        (Engine::TensorrtLlm, banner(r"\[TensorRT-LLM\] TensorRT[ -]LLM version: ")),
    ]
});
static SETTINGS: LazyLock<[(Engine, Regex); 2]> = LazyLock::new(|| {
    [
        (Engine::Sglang, fixed(r"(?-i)(?:^|\s)server_args=(?:ServerArgs\(|\{)")),
        (Engine::Vllm, fixed(r"(?-i)non-default args: \{")),
    ]
});
static DIGEST: LazyLock<Regex> = LazyLock::new(|| fixed(r"(?-i)(?:^|\s)[Dd]igest: (sha256:[0-9a-f]{64})"));
static PULLED: LazyLock<Regex> =
    LazyLock::new(|| fixed(r"Status: (?:Downloaded newer image|Image is up to date) for (\S+)"));

/// One line in which a server gives its version or its settings.
///
/// ```
/// use inferx_refresh::diagnose::Diagnoser;
///
/// let log = "[10:00:00] server_args=ServerArgs(tp_size=8, attention_backend='fa3')\n";
/// let reading = Diagnoser::default().read("server.log", log.as_bytes())?;
/// assert_eq!(reading.startups()[0].settings["attention_backend"], "'fa3'");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Startup {
    /// The log's name.
    pub file: String,
    /// The engine whose line it is.
    pub engine: Engine,
    /// The version in its banner. SGLang prints none.
    pub version: Option<Version>,
    /// Each setting by its attribute's name, with its value as Python prints it, without secrets.
    pub settings: BTreeMap<String, String>,
    /// Whether those are all the settings that it has. vLLM lists only those that were changed.
    pub lists_every_setting: bool,
}

/// A digest that a container runtime reported.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pull {
    pub(crate) file: String,
    pub(crate) digest: Digest,
    /// What was asked for, if the log says.
    pub(crate) image: Option<ImageRef>,
}

/// The start-ups and pulls of one or more logs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sightings {
    pub(crate) startups: Vec<Startup>,
    pub(crate) pulls: Vec<Pull>,
}

impl Sightings {
    pub(super) fn take(&mut self, file: &str, line: &[u8], secrets: &Secrets) {
        if let Some(startup) = Startup::read(file, line, secrets) {
            // Workers that differ only in their values must not crowd out one of another version.
            let is_alike = |it: &Startup| {
                it.version == startup.version && it.settings.keys().eq(startup.settings.keys())
            };
            let room = if self.startups.iter().any(is_alike) { MAX_KEPT / 4 } else { MAX_KEPT };
            if self.startups.len() < room && !self.startups.contains(&startup) {
                self.startups.push(startup);
            }
        } else if let Some(digest) = captured(&DIGEST, line).filter(|_| self.pulls.len() < MAX_KEPT) {
            self.pulls.push(Pull { file: file.to_owned(), digest, image: None });
        } else if let Some(pull) = self.pulls.last_mut().filter(|pull| pull.image.is_none()) {
            pull.image = captured(&PULLED, line);
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.startups.extend(other.startups);
        self.pulls.extend(other.pulls);
    }

    /// Lines that are read as these again, but for the values of the settings.
    pub(super) fn lines(&self) -> String {
        let startups = self.startups.iter().map(|it| {
            let names: String = it.settings.keys().map(|name| format!("'{name}': None, ")).collect();
            match (it.engine, &it.version) {
                (Engine::Vllm, Some(version)) => format!("vLLM server version {version}\n"),
                (_, Some(version)) => format!("[TensorRT-LLM] TensorRT LLM version: {version}\n"),
                (Engine::Vllm, None) => format!("non-default args: {{{names}}}\n"),
                _ => format!("server_args={{{names}{}\n", if it.lists_every_setting { "}" } else { "" }),
            }
        });
        let pulls = self.pulls.iter().map(|it| {
            let status = it.image.as_ref().map(|image| format!("Status: Image is up to date for {image}\n"));
            format!("Digest: {}\n{}", it.digest, status.unwrap_or_default())
        });
        startups.chain(pulls).collect()
    }
}

impl Startup {
    fn read(file: &str, line: &[u8], secrets: &Secrets) -> Option<Self> {
        let blank = |engine| Self {
            file: file.to_owned(),
            engine,
            version: None,
            settings: BTreeMap::new(),
            lists_every_setting: false,
        };
        let listed = SETTINGS.iter().find_map(|(engine, start)| Some((*engine, start.find(line)?.end())));
        let Some((engine, start)) = listed else {
            let (engine, version) =
                BANNERS.iter().find_map(|(it, banner)| Some((*it, captured(banner, line)?)))?;
            return Some(Self { version: Some(version), ..blank(engine) });
        };
        let text = String::from_utf8_lossy(&line[start..]);
        let (items, is_closed) = items(&text);
        let setting = |item: &str| {
            let (name, value) = item.split_once([':', '='])?;
            let (name, value) = (name.trim().trim_matches(['\'', '"']), value.trim());
            let is_secret = value.ends_with(['\'', '"', ']']) && inferx_config::is_secret_name(name);
            let value = if is_secret { "[redacted]".to_owned() } else { secrets.hide(value) };
            name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_').then(|| (name.to_owned(), value))
        };
        let settings = items.into_iter().filter_map(setting).collect();
        Some(Self { settings, lists_every_setting: is_closed && engine == Engine::Sglang, ..blank(engine) })
    }
}

fn captured<T: std::str::FromStr>(pattern: &Regex, line: &[u8]) -> Option<T> {
    str::from_utf8(pattern.captures(line)?.get(1)?.as_bytes()).ok()?.trim_end_matches('.').parse().ok()
}

/// The items of a Python call or dictionary, from after its opening bracket, and whether its end was reached.
pub(super) fn items(text: &str) -> (Vec<&str>, bool) {
    let (mut items, mut start, mut depth, mut quote) = (Vec::new(), 0, 0_usize, None);
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match (quote, c) {
            (Some(_), '\\') => drop(chars.next()),
            (Some(open), _) => quote = Some(open).filter(|_| c != open),
            (None, '\'' | '"') => quote = Some(c),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') if depth > 0 => depth -= 1,
            (None, ',' | ')' | '}') if depth == 0 => {
                items.push(&text[start..at]);
                if c != ',' {
                    return (items, true);
                }
                start = at + 1;
            }
            _ => {}
        }
    }
    (items, false)
}
