//! What a server chose as it started, of all that can change its speed or accuracy.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use inferx_report::pull::StartupChange;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::{Secrets, signature::fixed, startup::items};

const MAX_NAMES: usize = 200;
/// Jobs differ in their settings, so a run has several values of one name.
const MAX_VALUES: usize = 8;
const MAX_VALUE_CHARS: usize = 80;
const MAX_DEPTH: usize = 3;
/// The KV cache takes what memory is free, which varies by so much from start to start.
const KV_CACHE_JITTER: f64 = 0.03;

static NOTABLE: LazyLock<Regex> = LazyLock::new(|| {
    fixed(concat!(
        r"(^|[._])(backend|dtype|quantization|fusion|(page|block|tp|ep|dp|pp|parallel)_size|max_bs|cudagraph_mode",
        r"|capture_size|mem_fraction_static|memory_utilization|chunked_prefill(_size)?|max_prefill_tokens",
        r"|max_running_requests|max_num_(batched_tokens|seqs)|radix_cache|prefix_caching|overlap(_schedule)?",
        r"|async_scheduling|schedule_(policy|conservativeness)|custom_all_reduce|cuda_graph|enforce_eager",
        r"|torch_compile|stream_interval|speculative_(algorithm|num_steps|num_draft_tokens))$",
    ))
});
static SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
    fixed(
        r"(?-i)(?:^|\s)server_args=(?:ServerArgs\(|\{)|non-default args: \{|\) with config: |max_total_num_tokens=\d+, ",
    )
});
static BACKEND: LazyLock<Regex> = LazyLock::new(|| {
    fixed(
        r"(?-i)\bUsing '?(?:\w+Enum\.)?([A-Z][A-Z\d_]+)'? (?:([\w -]{1,40}?) )??backend\b(?: for ([\w -]{1,40}))?",
    )
});
static KV_CACHE: LazyLock<Regex> =
    LazyLock::new(|| fixed(r"(?-i)(?:GPU KV cache size: |max_total_num_tokens=)([\d,]*\d)"));
static GRAPHS: LazyLock<Regex> = LazyLock::new(|| fixed(r"Capture cuda graph bs (\[[\d, ]+\])"));

/// Resolved settings, chosen backends, and the sizes of the KV cache and the graphs, of one or more logs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choices(BTreeMap<String, BTreeSet<String>>);

impl Choices {
    /// What these logs show that `earlier` ones never did: backends and the KV cache first.
    ///
    /// A name that only one side logs is no change, since releases add and rename them.
    pub fn changes_since(&self, earlier: &Self) -> Vec<StartupChange> {
        let change = |(name, new): (&String, &BTreeSet<String>)| {
            let old = earlier.0.get(name)?;
            let is_known = |value: &String| old.iter().any(|known| is_same(name, known, value));
            let joined =
                |values: &BTreeSet<String>| Vec::from_iter(values.iter().map(String::as_str)).join(" / ");
            (!new.iter().all(is_known)).then(|| StartupChange::new(name, joined(old), joined(new)))
        };
        let mut changes: Vec<_> = self.0.iter().filter_map(change).collect();
        changes.sort_by_key(|it| (!it.name.ends_with("backend"), it.name != StartupChange::KV_CACHE));
        changes
    }

    /// The value of a setting, if all servers logged the same. `name` is the last part of the engine's name for it.
    pub(crate) fn value(&self, name: &str) -> Option<&str> {
        let mut values =
            self.0.iter().filter(|(it, _)| it.rsplit('.').next() == Some(name)).flat_map(|it| it.1);
        values.next().filter(|first| values.all(|it| it == *first)).map(String::as_str)
    }

    /// Whether the logs showed none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn take(&mut self, line: &[u8], secrets: &Secrets) {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        if let Some(found) = BACKEND.captures(line) {
            // Earlier releases of vLLM do not say which kind.
            let kind =
                found.get(2).or(found.get(3)).map_or("attention".to_owned(), |kind| text(kind.as_bytes()));
            self.add(format!("{} backend", secrets.hide(kind.trim())), &secrets.hide(&text(&found[1])));
        }
        if let Some(found) = KV_CACHE.captures(line) {
            self.add(StartupChange::KV_CACHE.to_owned(), &text(&found[1]));
        }
        if let Some(found) = GRAPHS.captures(line) {
            let sizes = text(&found[1]);
            let sizes: Vec<u64> =
                sizes.split(['[', ',', ']']).filter_map(|it| it.trim().parse().ok()).collect();
            let largest = sizes.iter().max().unwrap_or(&0);
            self.add(StartupChange::GRAPHS.to_owned(), &format!("{} ≤ {largest}", sizes.len()));
        }
        if let Some(start) = SETTINGS.find(line) {
            self.take_settings("", &(text(&line[start.end()..]) + ")"), secrets);
        }
    }

    fn take_settings(&mut self, prefix: &str, text: &str, secrets: &Secrets) {
        for (name, value) in items(text).0.into_iter().filter_map(|item| item.split_once([':', '='])) {
            let (name, value) = (name.trim().trim_matches(['\'', '"']), value.trim());
            if name.len() > MAX_VALUE_CHARS || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                continue;
            }
            let name = format!("{prefix}{name}");
            match value.strip_prefix('{') {
                Some(inner) if name.matches('.').count() < MAX_DEPTH => {
                    self.take_settings(&format!("{name}."), inner, secrets)
                }
                // What has no value yet is decided later, perhaps as before.
                None if value != "None" && NOTABLE.is_match(name.as_bytes()) => {
                    self.add(name, &secrets.hide(value.trim_matches(['\'', '"'])))
                }
                _ => {}
            }
        }
    }

    fn add(&mut self, name: String, value: &str) {
        if self.0.len() < MAX_NAMES || self.0.contains_key(&name) {
            let values = self.0.entry(name).or_default();
            values.extend(
                (values.len() < MAX_VALUES).then(|| value.chars().take(MAX_VALUE_CHARS).collect::<String>()),
            );
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        for (name, values) in other.0 {
            values.iter().for_each(|value| self.add(name.clone(), value));
        }
    }
}

fn is_same(name: &str, old: &str, new: &str) -> bool {
    let tokens =
        |text: &str| text.replace(',', "").parse::<f64>().ok().filter(|_| name == StartupChange::KV_CACHE);
    old == new
        || tokens(old).zip(tokens(new)).is_some_and(|(old, new)| (new / old - 1.0).abs() <= KV_CACHE_JITTER)
}
