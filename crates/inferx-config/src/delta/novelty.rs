//! Tells the findings that a change brought in from those that were there before, wherever they have moved.

use std::{collections::HashMap, sync::LazyLock};

use regex::Regex;

use super::Delta;
use crate::{Finding, repo::Repository};

/// What a message says of places and of how many there are.
static PLACES: LazyLock<Regex> =
    LazyLock::new(|| crate::pattern(r"[\w./-]+\.(?:ya?ml|sh):\d+|line \d+| \(one of \d+ such \w+\)"));

impl Delta<'_> {
    /// Takes out of `after` a finding for each one of `before` that says the same, and gives those.
    ///
    /// Of several that say the same, the ones whose surrounding lines are as they were count as the old ones.
    pub fn take_old(&self, mut before: Vec<Finding>, after: &mut Vec<Finding>) -> Vec<Finding> {
        let (Some(base), mut old) = (self.base, Vec::new()) else { return Vec::new() };
        for radius in [Some(8), Some(2), Some(0), None] {
            let mut unmatched = HashMap::<_, Vec<_>>::new();
            before.drain(..).for_each(|it| unmatched.entry(gist(base, &it, radius)).or_default().push(it));
            let was_there = |it: &mut Finding| {
                unmatched.get_mut(&gist(self.head, it, radius)).and_then(Vec::pop).is_some()
            };
            old.extend(after.extract_if(.., was_there));
            before.extend(unmatched.into_values().flatten());
        }
        old
    }
}

/// What a finding says and, with a `radius`, its line with that many on each side.
fn gist(repo: &Repository, finding: &Finding, radius: Option<usize>) -> (String, Vec<u8>) {
    let lines = radius.zip(finding.location.as_ref()).and_then(|(radius, at)| {
        let text = repo.files().read(at.file()).ok()??;
        let (above, below) = text.split_at_checked(at.span().start)?;
        let is_break = |byte: &u8| *byte == b'\n';
        let lines = above.rsplit(is_break).take(radius + 1).chain(below.split(is_break).take(radius + 1));
        Some(lines.flat_map(<[u8]>::trim_ascii).copied().collect())
    });
    let said = format!("{} {} {}", finding.severity, finding.rule, PLACES.replace_all(&finding.message, ""));
    (said, lines.unwrap_or_default())
}
