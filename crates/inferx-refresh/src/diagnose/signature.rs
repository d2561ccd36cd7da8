//! Signatures, and the catalogue that matches a line against all of them in one pass.

use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};
use serde::Deserialize;

use super::{Class, Phase, startup};

/// What a matching line does to the reading of a log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Role {
    /// An error of a known kind.
    #[default]
    Cause,
    /// An error of no known kind, which an exception chained to it may explain.
    Exception,
    /// Calls itself an error. Counts only when there is no cause.
    Vague,
    /// What other processes say when one has died.
    Fallout,
    /// Says that the run failed, and not why.
    Verdict,
    /// Says that a log ends before its server was ready. The reader writes that line itself.
    Silence,
    /// Means nothing.
    Harmless,
    /// Program text, quoted by a traceback or a warning.
    Source,
    /// The traceback that follows means nothing.
    Excuse,
    /// What just failed is tried again.
    Retry,
    /// The server came up, so it survived what went before.
    Ready,
    /// The run is being stopped, so what follows may be noise.
    Shutdown,
}

/// A kind of log line and what it means.
///
/// A pattern is a regular expression over one line. It ignores ASCII case, and the named groups
/// `node`, `path`, `flags`, `module` and `name` fill those fields of the diagnosis.
///
/// ```
/// use inferx_refresh::diagnose::{Class, Diagnoser, Signature};
///
/// let evicted = Signature::new("lustre", Class::InfrastructureTransient, r"evicted by (?<node>\S+)")?;
/// let diagnoser = Diagnoser::default().with_signatures(vec![evicted])?;
/// let reading = diagnoser.read("job.log", &b"Lustre: client evicted by oss-3"[..])?;
/// assert_eq!(reading.error().and_then(|error| error.node.as_deref()), Some("oss-3"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Signature(Pattern);

/// A signature whose pattern cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("signature `{id}`: {cause}")]
pub struct InvalidSignature {
    id: String,
    cause: String,
}

impl Signature {
    /// Lines that match are errors of `class`, even where they call themselves warnings.
    pub fn new(id: &str, class: Class, pattern: &str) -> Result<Self, InvalidSignature> {
        Self::checked(id, Role::Cause, class, pattern)
    }

    /// Lines that match are never errors.
    pub fn harmless(id: &str, pattern: &str) -> Result<Self, InvalidSignature> {
        Self::checked(id, Role::Harmless, Class::Unknown, pattern)
    }

    fn checked(id: &str, role: Role, class: Class, source: &str) -> Result<Self, InvalidSignature> {
        let invalid = |cause: String| InvalidSignature { id: id.to_owned(), cause };
        let regex = compile(source).map_err(|error| invalid(error.to_string()))?;
        if regex.is_match(b"") {
            return Err(invalid("its pattern matches an empty line".to_owned()));
        }
        let (id, source) = (id.to_owned(), source.to_owned());
        Ok(Self(Pattern { id, role, class, source, custom: true, regex: regex.into() }))
    }
}

/// One pattern of a signature.
#[derive(Clone, Debug)]
pub(super) struct Pattern {
    pub(super) id: String,
    pub(super) role: Role,
    pub(super) class: Class,
    pub(super) custom: bool,
    source: String,
    regex: OnceLock<Regex>,
}

impl Pattern {
    /// Compiled alone only once it has matched, since few ever do.
    pub(super) fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| fixed(&self.source))
    }
}

/// A signature in `signatures.yaml`.
#[derive(Deserialize)]
pub(super) struct Entry {
    pub(super) id: String,
    #[serde(default)]
    role: Role,
    #[serde(default)]
    class: Class,
    patterns: Vec<String>,
    #[cfg(test)]
    pub(super) example: String,
}

pub(super) fn entries() -> Vec<Entry> {
    serde_yaml::from_str(include_str!("signatures.yaml")).expect("the built-in signatures are valid")
}

/// Lines that say something about the log's structure, whatever their signature.
#[derive(Clone, Copy)]
pub(super) enum Cue {
    Traceback,
    Chain,
    Deprecation,
    NodeAnnounced,
    NodeFailed,
    /// A frame of a traceback.
    Frame,
    /// One in the code with which an engine checks its settings.
    SettingsFrame,
    /// One in an engine.
    EngineFrame,
    /// One in a program that calls into an engine, and is released apart from it.
    WrapperFrame,
    /// A server may say what it is or what it has chosen.
    Startup,
    Starting,
    LoadingWeights,
    SizingCache,
    CapturingGraphs,
    WarmingUp,
}

/// In the order of [`Cue`]. Any group that takes part in a match of a node's cue is the node.
const CUES: [&str; 15] = [
    r"Traceback \(most recent call last\)",
    r"During handling of the above exception|The above exception was the direct cause",
    r"deprecat(ed|ion)|will be removed",
    concat!(
        r"salloc: Nodes ([\w.-]+) are ready|\b(?:SLURMD_NODENAME|SLURM_(?:JOB_)?NODELIST)=([\w.-]+)$",
        r"|(?:^|\] |JOB \d+ )(?:running on(?: node| host)?:?|node:|hostname:) ([a-z][\w.-]*)$",
        r"|==> (?:\S*/)?([\w.-]+?)_(?:prefill|decode|agg|frontend)\w*\.(?:out|log) <==",
    ),
    concat!(
        r"srun: error: ([\w.-]+): tasks? [\d,-]+: (?:Exited|Out Of|Segm|Abort|Bus)|slurmstepd-([\w.-]+): error",
        r"| ON ([\w.-]+) CANCELLED AT \S+ DUE TO|(?:failure on(?: node)?|(?:failed|error|missing) on (?:node|host)) ([\w.-]*\w)",
    ),
    r#"File "[^"]*", line \d"#,
    concat!(
        r#"File "[^"]*(?:/(?:server_args\w*|arg_utils|cli_args|llm_args|model_config|selector)\.py"#,
        r#"|/(?:arg_groups|vllm/config|vllm/platforms)[/.][^"]*|/dynamo/\w+/(?:backend_)?args\.py)", line \d"#,
    ),
    r#"File "[^"]*/(?:sglang|vllm|tensorrt_llm|atom)/[^"]*", line \d"#,
    r#"File "[^"]*-packages/(?:dynamo|lmcache|ray)/[^"]*", line \d"#,
    startup::CUE,
    r"(?-i)\sserver_args=[S{]|^server_args=[S{]|non-default args: \{|LLM engine \(v\d|Init torch distributed begin",
    r"(?-i)Load weight begin|Starting to load model|[Ll]oading (?:\w+ )?(?:checkpoint )?shards|Loading (?:model )?weights(?:\.\.\.|:| from)",
    r"(?-i)Load weight end|(?:Model loading|Loading (?:model )?weights) took|Available KV cache memory|KV [Cc]ache (?:is allocated|size: )|Memory pool end",
    r"(?-i)Capture [\w ]*graph (?:begin|bs|failed)|Capturing (?:CUDA graph|cudagraphs|batches|num tokens|the model)|Creating CUDA graph",
    r"(?-i)Capture [\w ]*graph end|Graph capturing finished|init engine \(profile|max_total_num_tokens=\d+, chunked",
];

impl Cue {
    pub(super) fn node(self, line: &[u8]) -> Option<String> {
        static REGEXES: [OnceLock<Regex>; CUES.len()] = [const { OnceLock::new() }; CUES.len()];
        let captures = REGEXES[self as usize].get_or_init(|| fixed(CUES[self as usize])).captures(line)?;
        let node = captures.iter().skip(1).flatten().next()?.as_bytes();
        (node.len() <= 253).then(|| String::from_utf8_lossy(node).into_owned())
    }
}

/// All that matched one line.
pub(super) struct Matches<'a> {
    pub(super) pattern: Option<&'a Pattern>,
    /// Whether the line ends a traceback, whatever else it is.
    pub(super) is_exception: bool,
    cues: [bool; CUES.len()],
}

impl Matches<'_> {
    pub(super) fn has(&self, cue: Cue) -> bool {
        self.cues[cue as usize]
    }

    /// The phase that the line shows a server to have reached, short of serving.
    pub(super) fn phase(&self) -> Option<Phase> {
        let all = [
            (Cue::WarmingUp, Phase::WarmingUp),
            (Cue::CapturingGraphs, Phase::CapturingGraphs),
            (Cue::SizingCache, Phase::SizingCache),
            (Cue::LoadingWeights, Phase::LoadingWeights),
            (Cue::Starting, Phase::Starting),
        ];
        all.into_iter().find(|(cue, _)| self.has(*cue)).map(|(_, phase)| phase)
    }
}

#[derive(Debug)]
pub(super) struct Catalogue {
    patterns: Vec<Pattern>,
    /// The cues, then the patterns.
    set: RegexSet,
}

/// Room for the automaton's states. With less, varied logs make it start over and over.
const AUTOMATON_BYTES: usize = 16 << 20;

impl Catalogue {
    pub(super) fn built_in() -> &'static Self {
        static BUILT_IN: LazyLock<Catalogue> =
            LazyLock::new(|| Catalogue::extended(Vec::new()).expect("the built-in patterns compile"));
        &BUILT_IN
    }

    pub(super) fn extended(custom: Vec<Signature>) -> Result<Self, InvalidSignature> {
        let built_in = entries().into_iter().flat_map(|Entry { id, role, class, patterns, .. }| {
            let pattern = move |source| Pattern {
                id: id.clone(),
                role,
                class,
                source,
                custom: false,
                regex: OnceLock::new(),
            };
            patterns.into_iter().map(pattern)
        });
        let patterns: Vec<_> = custom.into_iter().map(|signature| signature.0).chain(built_in).collect();
        let sources = CUES.into_iter().chain(patterns.iter().map(|pattern| pattern.source.as_str()));
        let set = RegexSetBuilder::new(sources)
            .unicode(false)
            .case_insensitive(true)
            .dfa_size_limit(AUTOMATON_BYTES)
            .build()
            .map_err(|error| InvalidSignature { id: "*".to_owned(), cause: error.to_string() })?;
        Ok(Self { patterns, set })
    }

    /// The pattern of a log that ends too soon.
    pub(super) fn silence(&self) -> Option<&Pattern> {
        self.patterns.iter().find(|pattern| pattern.role == Role::Silence)
    }

    pub(super) fn matches(&self, line: &[u8]) -> Option<Matches<'_>> {
        if !self.set.is_match(line) {
            return None;
        }
        let mut matches = Matches { pattern: None, is_exception: false, cues: [false; CUES.len()] };
        for index in self.set.matches(line) {
            match index.checked_sub(CUES.len()).map(|index| &self.patterns[index]) {
                None => matches.cues[index] = true,
                Some(pattern) => {
                    matches.pattern.get_or_insert(pattern);
                    matches.is_exception |= pattern.role == Role::Exception;
                }
            }
        }
        Some(matches)
    }
}

fn compile(source: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(source).unicode(false).case_insensitive(true).build()
}

/// Compiles a pattern of this crate's own.
pub(super) fn fixed(source: &str) -> Regex {
    compile(source).expect("a built-in pattern compiles")
}
