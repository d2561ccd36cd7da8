//! Follows one log line by line, keeping the first error of each rank.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use memchr::memmem::Finder;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::{
    Choices, Class, Diagnosis, Phase, Reading,
    lines::{self, Clock, Line},
    reading::{MAX_DEPRECATIONS, Mean, Rank, Ranked, Tier},
    secrets::Secrets,
    signature::{Catalogue, Cue, Matches, Pattern, Role, fixed},
    startup::Sightings,
};

/// How many lines a traceback is taken to last at most.
const TRACEBACK_LINES: u64 = 300;
/// How many lines after an error a retry, or the head of a chained exception, refers to it.
const NEARBY_LINES: u64 = 6;
/// How many lines after `Exception ignored in` that exception comes at most.
const EXCUSED_LINES: u64 = 30;
const CERTAIN_CAUSE: Rank = Rank { tier: Tier::Cause, doubtful: false };
/// Starts a line of an excerpt that stands for what was left out.
const NOTE: &str = "#inferx:1 ";

/// The first of these in a line is its level.
static LEVEL: LazyLock<Regex> = LazyLock::new(|| {
    fixed(concat!(
        r"(?-i)\b(?:DEBUG|INFO|WARN|WARNING)\b|Warning:|\bwarning:|\[warning\]|\[W[\d\]]|^W\d{4} ",
        r"|\b(?:ERROR|FATAL|CRITICAL)\b|(?:Error|Exception|\berror):",
    ))
});
/// A command that `set -x` echoed, perhaps after the label of `srun` or a process.
static ECHO: LazyLock<Regex> = LazyLock::new(|| fixed(r"^(?: *\d+: |\[[^\]]*\]:? )?\++ "));
/// The process, rank, level, time and source line that loggers put before a message.
static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    fixed(
        r"(?-i)^(?:\s*(?:\([^)]*pid=[^)]*\)|\[[^\]]*\]:?|(?:INFO|WARN|WARNING)\b:?|\d[\d:.,TZ-]+|\S+\.py:\d+:|- ))*\s*",
    )
});
/// What only a server that takes requests, or a worker that is done starting, has in its log.
static SERVING: LazyLock<Regex> = LazyLock::new(|| {
    fixed(concat!(
        r#"(Prefill|Decode) batch|Avg (prompt|generation) throughput|"POST /\S+ HTTP/[\d.]+" 200|Serving Benchmark Result"#,
        r"|Dummy health check server started|Worker for \S+ has been initialized|(Registered|Serving) endpoint|worker is ready",
    ))
});
/// srt-slurm names the log of a worker after its node.
static WORKER_LOG: LazyLock<Regex> = LazyLock::new(|| {
    fixed(r"(?:^|/)([a-z][a-z\d.-]*\d[a-z\d.-]*)_(?:prefill|decode|agg|frontend)_w?\d\w*\.(?:out|log)$")
});
/// How SGLang and vLLM report the accept length.
static ACCEPT_LENGTH: LazyLock<[Finder<'static>; 2]> =
    LazyLock::new(|| ["accept len: ", "acceptance length: "].map(Finder::new));

/// What an excerpt says in place of the lines that it leaves out.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Note {
    Next(Place),
    AcceptLength(Mean),
    Choices(Choices),
    Served(bool),
}

/// What earlier and later lines say about an error's line.
#[derive(Clone, Serialize, Deserialize)]
struct Place {
    line: u64,
    time: Option<Clock>,
    node: Option<String>,
    doubtful: bool,
    /// Whether it was raised where an engine checks its settings.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    in_settings: bool,
    /// Whether it was raised in a program that calls into an engine.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    in_wrapper: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    phase: Option<Phase>,
}

struct Candidate<'a> {
    pattern: &'a Pattern,
    text: String,
    place: Place,
    /// Whether `place.node` is more than the last node that the log announced.
    node_is_certain: bool,
    /// Whether it ended a traceback, which programs also print for exceptions that they handle.
    in_traceback: bool,
}

pub(super) struct Scan<'a> {
    catalogue: &'a Catalogue,
    secrets: &'a Secrets,
    /// The log's name, without secrets.
    name: String,
    pub(super) sightings: Sightings,
    choices: Choices,
    candidates: BTreeMap<Rank, Candidate<'a>>,
    deprecations: Vec<String>,
    /// The messages that `deprecations` came from, so that a repeated one is not redacted again.
    seen: BTreeSet<Vec<u8>>,
    accept_length: Mean,
    time: Option<Clock>,
    own_node: Option<String>,
    announced_node: Option<String>,
    noted: Option<Place>,
    /// Inside the script that GitHub prints before it runs a step.
    in_script: bool,
    has_text: bool,
    stopping: bool,
    /// Whether the latest frame of a traceback is one that checks settings.
    in_settings: bool,
    in_wrapper: bool,
    /// How far the latest server has got.
    phase: Option<Phase>,
    has_served: bool,
    /// An exception that ended a traceback of the engine's and did not count, while the server has got no further.
    last_words: Option<(&'a Pattern, u64, Vec<u8>)>,
    /// Whether the traceback that is being read has a frame of an engine's.
    in_engine: bool,
    is_excerpt: bool,
    last_line: u64,
    traceback_until: u64,
    excused_until: u64,
    chained_until: u64,
}

impl<'a> Scan<'a> {
    pub(super) fn new(catalogue: &'a Catalogue, secrets: &'a Secrets, name: &str) -> Self {
        let own_node = WORKER_LOG.captures(name.as_bytes());
        Self {
            catalogue,
            secrets,
            name: secrets.quote(name.as_bytes(), None),
            sightings: Sightings::default(),
            choices: Choices::default(),
            candidates: BTreeMap::new(),
            deprecations: Vec::new(),
            seen: BTreeSet::new(),
            accept_length: Mean::default(),
            time: None,
            own_node: own_node.map(|captures| String::from_utf8_lossy(&captures[1]).into_owned()),
            announced_node: None,
            noted: None,
            in_script: false,
            has_text: false,
            stopping: false,
            in_settings: false,
            in_wrapper: false,
            phase: None,
            has_served: false,
            last_words: None,
            in_engine: false,
            is_excerpt: false,
            last_line: 0,
            traceback_until: 0,
            excused_until: 0,
            chained_until: 0,
        }
    }

    pub(super) fn line(&mut self, Line { number, text: stamped }: Line<'_>) {
        let text = lines::without_stamp(stamped);
        self.has_text = self.has_text || !text.trim_ascii().is_empty();
        if text.starts_with(b"##[") {
            self.in_script = text.starts_with(b"##[group]Run ");
        }
        if self.in_script || self.take_note(text) {
            return;
        }
        self.time = lines::time_of(stamped).or(self.time);
        if let Some(length) = accept_length(text) {
            self.accept_length.add(Mean { sum: length, count: 1 });
        }
        let line = Line { number, text: text.trim_ascii_end() };
        self.last_line = number;
        if let Some(matches) = self.catalogue.matches(line.text) {
            self.matched_line(line, &matches);
        }
        if self.phase.is_some_and(|it| it < Phase::Serving) && SERVING.is_match(text) && !ECHO.is_match(text)
        {
            self.reach(Phase::Serving);
        }
    }

    /// A server only goes forward, and the next one starts anew.
    fn reach(&mut self, phase: Phase) {
        let is_another = (self.phase, phase) == (Some(Phase::Serving), Phase::Starting);
        if is_another || self.phase < Some(phase) {
            (self.phase, self.last_words) = (Some(phase), None);
            self.has_served |= phase == Phase::Serving;
        }
    }

    /// A log that ends before its server is ready has an error, though no line of it may be one.
    pub(super) fn end(&mut self) {
        let Some(phase) = self.phase.or(self.last_words.as_ref().map(|_| Phase::Starting)) else { return };
        if phase == Phase::Serving || self.is_excerpt || self.has_error() {
            return;
        }
        self.phase = Some(phase);
        let mut text =
            format!("The server never became ready. Its log ends while it was {phase}.").into_bytes();
        let mut number = self.last_line;
        if let Some((pattern, at, words)) = self.last_words.take() {
            if matches!(pattern.role, Role::Cause | Role::Exception) {
                self.stopping = false;
                return self.consider(pattern, Tier::Cause, Line { number: at, text: &words });
            }
            (number, text) = (at, [&text, &b" Its last exception: "[..], &words].concat());
        }
        if let Some(pattern) = self.catalogue.silence() {
            // What it got past does not say why it stopped.
            self.candidates.clear();
            self.consider(pattern, Tier::Silence, Line { number, text: &text });
        }
    }

    fn take_note(&mut self, text: &[u8]) -> bool {
        match text.strip_prefix(NOTE.as_bytes()).and_then(|json| serde_json::from_slice(json).ok()) {
            Some(Note::Next(place)) => self.noted = Some(place),
            Some(Note::AcceptLength(mean)) => self.accept_length.add(mean),
            Some(Note::Choices(choices)) => self.choices.merge(choices),
            Some(Note::Served(has_served)) => self.has_served |= has_served,
            None => return false,
        }
        self.is_excerpt = true;
        true
    }

    fn matched_line(&mut self, line: Line<'_>, matches: &Matches<'a>) {
        if matches.has(Cue::NodeAnnounced) {
            self.announced_node = Cue::NodeAnnounced.node(line.text);
        }
        if ECHO.is_match(line.text) {
            return;
        }
        if matches.has(Cue::Startup) {
            self.sightings.take(&self.name, line.text, self.secrets);
            self.choices.take(line.text, self.secrets);
        }
        if let Some(phase) = matches.phase().filter(|_| !matches.has(Cue::Frame)) {
            self.reach(phase);
        }
        if matches.has(Cue::Traceback) {
            (self.traceback_until, self.in_engine) = (line.number + TRACEBACK_LINES, false);
        }
        self.in_engine |= matches.has(Cue::EngineFrame);
        if matches.has(Cue::Frame) || matches.has(Cue::Traceback) {
            (self.in_settings, self.in_wrapper) =
                (matches.has(Cue::SettingsFrame), matches.has(Cue::WrapperFrame));
        }
        let is_last_raised =
            |cause: &Candidate<'_>| line.number <= cause.place.line.max(self.chained_until) + NEARBY_LINES;
        if matches.has(Cue::Chain) && self.candidates.get(&CERTAIN_CAUSE).is_some_and(is_last_raised) {
            self.chained_until = line.number + TRACEBACK_LINES;
        }
        let is_error = matches.pattern.is_some_and(|pattern| self.apply(pattern, line));
        let is_source = matches.pattern.is_some_and(|pattern| pattern.role == Role::Source);
        let ends_traceback = !is_source && (matches.is_exception || is_interrupt(line.text));
        let may_be_fatal =
            self.in_engine && self.excused_until < line.number && line.number <= self.traceback_until;
        if ends_traceback && may_be_fatal && !is_error && !is_called_a_warning(line.text) {
            self.last_words = matches.pattern.map(|pattern| (pattern, line.number, line.text.to_vec()));
        }
        if matches.is_exception && !is_source {
            (self.traceback_until, self.excused_until) = (0, 0);
            self.chained_until = self.chained_until.min(line.number);
        }
        if matches.has(Cue::Deprecation) && !is_error && !is_source {
            self.deprecation(line.text);
        }
        if matches.has(Cue::NodeFailed) {
            self.note_failed_node(line.text);
        }
    }

    /// Acts on the line's signature, and says whether the line is an error.
    fn apply(&mut self, pattern: &'a Pattern, line: Line<'_>) -> bool {
        let tier = match pattern.role {
            Role::Cause | Role::Exception => Tier::Cause,
            Role::Vague => Tier::Vague,
            Role::Fallout => Tier::Fallout,
            Role::Verdict => Tier::Verdict,
            Role::Silence => Tier::Silence,
            course => {
                self.follow(course, line.number);
                return false;
            }
        };
        let excused = line.number <= self.excused_until.min(self.traceback_until);
        let is_error = pattern.custom || self.noted.is_some() || !excused && !is_warning(line.text);
        if is_error {
            self.consider(pattern, tier, line);
        }
        is_error
    }

    fn follow(&mut self, course: Role, number: u64) {
        match course {
            Role::Excuse => self.excused_until = number + EXCUSED_LINES,
            Role::Shutdown => self.stopping = true,
            Role::Retry => self.doubt_cause_if(|cause| {
                cause.pattern.class == Class::InfrastructureTransient
                    && number <= cause.place.line + NEARBY_LINES
            }),
            Role::Ready => {
                self.stopping = false;
                self.reach(Phase::Serving);
                self.candidates.retain(|rank, _| matches!(rank.tier, Tier::Cause | Tier::Verdict));
                self.doubt_cause_if(|cause| cause.in_traceback);
            }
            _ => {}
        }
    }

    fn doubt_cause_if(&mut self, survived: impl Fn(&Candidate<'a>) -> bool) {
        if self.candidates.get(&CERTAIN_CAUSE).is_some_and(survived)
            && let Some(mut cause) = self.candidates.remove(&CERTAIN_CAUSE)
        {
            cause.place.doubtful = true;
            self.candidates.entry(Rank { doubtful: true, ..CERTAIN_CAUSE }).or_insert(cause);
        }
    }

    fn consider(&mut self, pattern: &'a Pattern, tier: Tier, line: Line<'_>) {
        let noted = self.noted.take();
        let in_traceback = line.number <= self.traceback_until;
        let may_be_noise = match tier {
            Tier::Cause => pattern.role == Role::Exception && in_traceback,
            Tier::Vague | Tier::Fallout => true,
            Tier::Verdict | Tier::Silence => false,
        };
        let doubtful = noted.as_ref().map_or(self.stopping && may_be_noise, |place| place.doubtful);
        let rank = Rank { tier, doubtful };
        let explains = |first: &Candidate<'_>| {
            (first.pattern.role, pattern.role) == (Role::Exception, Role::Cause)
                && line.number <= self.chained_until
        };
        if self.candidates.get(&rank).is_none_or(explains) {
            let node_is_certain = noted.is_some() || self.own_node.is_some();
            let place = noted.unwrap_or_else(|| {
                let node = self.own_node.as_ref().or(self.announced_node.as_ref()).cloned();
                let (in_settings, in_wrapper) =
                    (in_traceback && self.in_settings, in_traceback && self.in_wrapper);
                Place {
                    line: line.number,
                    time: self.time,
                    node,
                    doubtful,
                    in_settings,
                    in_wrapper,
                    phase: self.phase,
                }
            });
            let text = self.secrets.quote(line.text, Some(pattern.regex()));
            self.candidates.insert(rank, Candidate { pattern, text, place, node_is_certain, in_traceback });
        }
    }

    /// The first node that fails, with or after an error, is where that error happened.
    fn note_failed_node(&mut self, text: &[u8]) {
        for candidate in self.candidates.values_mut().filter(|candidate| !candidate.node_is_certain) {
            candidate.place.node = Cue::NodeFailed.node(text);
            candidate.node_is_certain = true;
        }
    }

    fn deprecation(&mut self, text: &[u8]) {
        if self.seen.len() == MAX_DEPRECATIONS {
            return;
        }
        let message = &text[PREFIX.find(text).map_or(0, |prefix| prefix.end())..];
        if !self.seen.contains(message) {
            self.seen.insert(message.to_vec());
            let warning = self.secrets.quote(message, None);
            if !warning.is_empty() && !self.deprecations.contains(&warning) {
                self.deprecations.push(warning);
            }
        }
    }

    pub(super) fn has_error(&self) -> bool {
        self.candidates.keys().any(|rank| !rank.doubtful)
    }

    pub(super) fn finish(mut self) -> Reading {
        let failed = self.has_error();
        let error = self.candidates.pop_first().filter(|_| failed).map(|(rank, first)| {
            let Candidate { pattern, text, place, .. } = first;
            let by_frame = place.class_of(&text).filter(|_| pattern.role == Role::Exception);
            let diagnosis = Diagnosis::new(pattern, &self.name, place.line, text, place.node);
            let diagnosis =
                Diagnosis { class: by_frame.unwrap_or(pattern.class), phase: place.phase, ..diagnosis };
            Ranked { diagnosis, rank, time: place.time }
        });
        Reading {
            error,
            deprecations: self.deprecations,
            accept_length: self.accept_length,
            has_text: self.has_text,
            has_served: self.has_served,
            sightings: self.sightings,
            choices: self.choices,
        }
    }

    /// The lines of an excerpt that stand for the choices, and for how the start-ups ended.
    pub(super) fn startup_notes(&self) -> String {
        let choices = (!self.choices.is_empty()).then(|| Note::Choices(self.choices.clone()));
        let served = (!self.sightings.startups.is_empty()).then_some(Note::Served(self.has_served));
        choices.into_iter().chain(served).map(note).collect()
    }

    pub(super) fn excerpt(self) -> String {
        let warnings = self.deprecations.iter().map(|warning| format!("WARNING {warning}\n"));
        let errors =
            self.candidates.into_values().map(|error| note(Note::Next(error.place)) + &error.text + "\n");
        let accepted = (self.accept_length.count > 0).then(|| note(Note::AcceptLength(self.accept_length)));
        warnings.chain(errors).chain(accepted).collect()
    }
}

fn note(note: Note) -> String {
    format!("{NOTE}{}\n", serde_json::to_string(&note).unwrap_or_default())
}

impl Place {
    /// What an exception's type and the frame that raised it say, whatever its words.
    fn class_of(&self, exception: &str) -> Option<Class> {
        let is_one_of = |names: &[&str]| names.iter().any(|name| exception.contains(name));
        if self.in_settings && is_one_of(&["ValueError", "AssertionError", "NotImplementedError"]) {
            return Some(Class::FlagIncompatible);
        }
        let is_mismatch =
            self.in_wrapper && is_one_of(&["AttributeError", "TypeError"]) && !is_one_of(&["NoneType"]);
        is_mismatch.then_some(Class::DependencyIncompatible)
    }
}

fn is_interrupt(text: &[u8]) -> bool {
    [&b"KeyboardInterrupt"[..], b"SystemExit"].iter().any(|name| memchr::memmem::find(text, name).is_some())
}

/// A program that passes on its child's output may call all of it debugging or information, but no warning.
fn is_called_a_warning(text: &[u8]) -> bool {
    is_warning(text) && LEVEL.find(text).is_some_and(|level| !matches!(level.as_bytes(), b"DEBUG" | b"INFO"))
}

fn is_warning(text: &[u8]) -> bool {
    let is_harmless = |level: &[u8]| {
        !matches!(level, b"ERROR" | b"FATAL" | b"CRITICAL" | b"Error:" | b"Exception:" | b"error:")
    };
    LEVEL.find(text).is_some_and(|level| is_harmless(level.as_bytes()))
}

fn accept_length(text: &[u8]) -> Option<f64> {
    let start = ACCEPT_LENGTH.iter().find_map(|finder| Some(finder.find(text)? + finder.needle().len()))?;
    let number = text[start..].split(|byte| !byte.is_ascii_digit() && *byte != b'.').next()?;
    str::from_utf8(number).ok()?.parse().ok().filter(|length: &f64| length.is_finite())
}
