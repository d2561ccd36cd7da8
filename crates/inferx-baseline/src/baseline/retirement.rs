//! Workloads that `MODELS.md` says are no longer measured.

use std::collections::BTreeSet;

use inferx_config::repo::{Family, Repository};
use inferx_registry::PortError;

use super::{BaselinePoint, Standing};
use crate::{Day, Workload};

const PLACES: [&str; 2] = ["docs/MODELS.md", "MODELS.md"];

/// The deprecation of a workload.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Retirement {
    /// The workload's name in `MODELS.md`.
    pub scenario: String,
    /// The day.
    pub date: Day,
    /// The page of the pull request.
    pub pull_request: Option<String>,
}

/// Marks the dropped points of workloads that the family no longer has, and that were deprecated
/// for its model after the baseline. Absence alone retires nothing.
pub(super) fn apply(
    repository: &Repository,
    family: &Family,
    baseline: Day,
    points: &mut [BaselinePoint],
) -> Result<(), PortError> {
    let current = points.iter().filter(|point| point.standing.is_current());
    let active: BTreeSet<_> = current.map(|point| point.key.workload).collect();
    let mut gone = points.iter_mut().filter(|point| !active.contains(&point.key.workload)).peekable();
    if gone.peek().is_none() {
        return Ok(());
    }
    let text = read(repository)?;
    for point in gone {
        let retirement = find(&text, family.model_prefix(), point.key.workload);
        if let Some(retirement) = retirement.filter(|retirement| retirement.date > baseline) {
            point.standing = Standing::Retired(retirement);
        }
    }
    Ok(())
}

fn read(repository: &Repository) -> Result<String, PortError> {
    for path in PLACES.iter().filter_map(|place| repository.path(place)) {
        if let Some(bytes) = repository.files().read(&path)? {
            return Ok(String::from_utf8_lossy(&bytes).into_owned());
        }
    }
    Ok(String::new())
}

fn find(text: &str, model: &str, workload: Workload) -> Option<Retirement> {
    let Workload::Fixed(input, output) = workload else { return None };
    let lengths = format!("{input}/{output}");
    let scenarios = columns(text, ["Scenario", "ISL/OSL", "Status"]);
    let [scenario, _, status] = only(scenarios.filter(|[_, own, _]| own.replace(' ', "") == lengths))?;
    let models = columns(text, ["Prefix", "Active scenarios", "Deprecated scenarios"]);
    let [_, active, deprecated] =
        only(models.filter(|[prefixes, ..]| prefixes.contains(&format!("`{model}`"))))?;
    let remark = after(deprecated, scenario).filter(|_| after(active, scenario).is_none())?;
    // The date is the model's own, or else that of the deprecation for all models.
    let dated = remark.strip_prefix(" (removed ").or_else(|| {
        status.trim_start_matches('*').strip_prefix("Deprecated")?.split_once(" since ").map(|(_, rest)| rest)
    })?;
    let link =
        dated.split(')').next().and_then(|first| first.split_once("](")).map(|(_, url)| url.to_owned());
    Some(Retirement {
        scenario: scenario.to_owned(),
        date: dated.get(..10)?.parse().ok()?,
        pull_request: link,
    })
}

/// What follows `name` in a list of names.
fn after<'a>(list: &'a str, name: &str) -> Option<&'a str> {
    let mut rests = list.match_indices(name).map(|(at, _)| &list[at + name.len()..]);
    rests.find(|rest| {
        !name.is_empty() && !rest.starts_with(|next: char| next.is_alphanumeric() || next == '-')
    })
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

/// These columns of the first Markdown table that has them all.
fn columns<'a, const N: usize>(text: &'a str, titles: [&str; N]) -> impl Iterator<Item = [&'a str; N]> {
    let mut lines = text.lines().map(cells);
    let places = lines.find_map(|header| {
        let header = header?;
        let places = titles.map(|title| header.iter().position(|cell| *cell == title));
        places.iter().all(Option::is_some).then(|| places.map(Option::unwrap_or_default))
    });
    let rows = lines.skip(1).map_while(|row| row);
    rows.filter_map(move |row| Some(places?.map(|place| row.get(place).copied().unwrap_or_default())))
}

fn cells(line: &str) -> Option<Vec<&str>> {
    Some(line.trim().strip_prefix('|')?.split('|').map(str::trim).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODELS: &str = "\
| Scenario | ISL/OSL | Status |
|---|---|---|
| Long | 8192 / 1024 | Active. |
| Short | 1024 / 1024 | **Deprecated for all models** since 2026-07-17 ([#7](https://a.test/pull/7)), to save time. |

| Model | Prefix | Active scenarios | Deprecated scenarios |
|---|---|---|---|
| A | `a`, `a.1` | Long | Short |
| B | `b` | Short | Short, Long (removed 2026-08-04, [#9](https://a.test/pull/9)) |
| C | `c` | | Shorter, Long |
";

    #[test]
    fn only_a_dated_deprecation_of_that_model_retires_a_workload() {
        let (short, long) = (Workload::Fixed(1024, 1024), Workload::Fixed(8192, 1024));
        let found = |model, workload| {
            find(MODELS, model, workload)
                .map(|found| format!("{} {}", found.date, found.pull_request.unwrap()))
        };
        assert_eq!(found("a.1", short).unwrap(), "2026-07-17 https://a.test/pull/7");
        assert_eq!(found("b", long).unwrap(), "2026-08-04 https://a.test/pull/9");
        for (model, workload) in [("a", long), ("b", short), ("c", short), ("c", long), ("d", short)] {
            assert_eq!(found(model, workload), None, "{model} {workload}");
        }
    }
}
