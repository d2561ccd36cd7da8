//! One JSON object of a client's file, whose values are asked for by path.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value, value::RawValue};

use crate::{
    Rate,
    json::{Loose, Scalar},
};

/// Lists with an item for each request, of which only the length is kept.
const PER_REQUEST: [&str; 2] = ["input_lens", "errors"];
/// A longer list is taken for one of those too.
const MAX_LIST_BYTES: usize = 1 << 20;
/// What can fill gigabytes, and is not read.
const SKIPPED: [&str; 5] = ["requests", "samples", "itls", "ttfts", "generated_texts"];
/// The runs of a file that has several.
const RUNS: &str = "benchmarks";

/// Why a client's file cannot be read.
#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("`{0}`: {1}")]
    Value(String, String),
    #[error("it has no {0}")]
    Lacks(&'static str),
    #[error("{0}")]
    Unsupported(&'static str),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

impl Fault {
    pub(super) fn at(path: &str, cause: impl ToString) -> Self {
        Self::Value(path.trim_start_matches('/').replace('/', "."), cause.to_string())
    }
}

/// Each question takes the JSON pointers under which versions of a client keep a value. The first
/// that is there and not null answers.
pub(super) struct Document<'a> {
    value: Value,
    runs: Option<&'a RawValue>,
}

impl<'a> Document<'a> {
    pub(super) fn parse(raw: &'a RawValue) -> Result<Self, Fault> {
        let mut entries: IndexMap<String, &RawValue> = serde_json::from_str(raw.get())?;
        let runs = entries.shift_remove(RUNS);
        let mut kept = Map::new();
        for (key, value) in entries.into_iter().filter(|(key, _)| !SKIPPED.contains(&key.as_str())) {
            let is_counted = PER_REQUEST.contains(&key.as_str()) || value.get().len() > MAX_LIST_BYTES;
            let value = match is_counted && value.get().starts_with('[') {
                true => serde_json::from_str::<Vec<serde::de::IgnoredAny>>(value.get())?.len().into(),
                false => serde_json::from_str(value.get())?,
            };
            kept.insert(key, value);
        }
        Ok(Self { value: kept.into(), runs })
    }

    pub(super) fn has_runs(&self) -> bool {
        self.runs.is_some()
    }

    pub(super) fn runs(&self) -> Result<Vec<Self>, Fault> {
        let listed: Vec<&RawValue> = serde_json::from_str(self.runs.map_or("[]", RawValue::get))
            .map_err(|_| Fault::at(RUNS, "expected a list"))?;
        listed.into_iter().map(Self::parse).collect()
    }

    /// Whether it has this key, even with a null.
    pub(super) fn has(&self, path: &str) -> bool {
        self.value.pointer(path).is_some()
    }

    pub(super) fn get(&self, path: &str) -> Option<&Value> {
        self.value.pointer(path).filter(|value| !value.is_null())
    }

    /// The entries of the object at `path`, which is empty for the document itself.
    pub(super) fn entries(&self, path: &str) -> impl Iterator<Item = (&String, &Value)> + use<'_> {
        self.value.pointer(path).and_then(Value::as_object).into_iter().flatten()
    }

    /// The entries that the file has after the key `first`.
    pub(super) fn entries_after(&self, first: &str) -> impl Iterator<Item = (&str, &Value)> {
        self.entries("")
            .map(|(key, value)| (key.as_str(), value))
            .skip_while(move |(key, _)| *key != first)
            .skip(1)
    }

    pub(super) fn text(&self, paths: &[&str]) -> Option<String> {
        paths
            .iter()
            .find_map(|path| self.get(path)?.as_str().filter(|text| !text.is_empty()))
            .map(str::to_owned)
    }

    pub(super) fn number<T: Scalar>(&self, paths: &[&str]) -> Result<Option<T>, Fault> {
        let Some((path, value)) = paths.iter().find_map(|path| Some((path, self.get(path)?))) else {
            return Ok(None);
        };
        Ok(Loose::deserialize(value).map_err(|error| Fault::at(path, error))?.0)
    }

    /// `None` for requests that are sent as fast as they can be, which is an infinite rate.
    pub(super) fn rate(&self, paths: &[&str]) -> Result<Option<Rate>, Fault> {
        let finite = self.number::<f64>(paths)?.filter(|&rate| rate != f64::INFINITY);
        let refusal =
            || Fault::at(paths.iter().find(|path| self.has(path)).unwrap_or(&""), "expected a rate above 0");
        finite.map(|rate| Rate::per_second(rate).ok_or_else(refusal)).transpose()
    }
}
