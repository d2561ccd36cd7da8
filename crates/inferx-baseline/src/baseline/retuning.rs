//! Whether a family is still launched as it was when its baseline was measured.

use inferx_config::{
    launch,
    matrix::{self, Row, Value},
    repo::{Family, Repository},
    yaml::Problem,
};
use inferx_registry::PortError;

use super::{Baseline, Caveat};
use crate::{RunId, plan::Plan};

/// A family in its repository.
type Launched<'a> = (&'a Repository, &'a Family);

/// Upstream's benchmark client. It changes every few days, for all families, and starts no server.
const UPSTREAM_CLIENT: &str = "/benchmark_lib.sh";

impl Baseline {
    /// Adds a [`Caveat::Retuned`] if the launch settings differ between `then`, as `run` measured the
    /// family, and `now`. A file that only moved, or whose comments or spacing changed, does not differ.
    /// `command` starts the jobs, and the files that it names count too.
    pub fn compare_launches(
        &mut self,
        run: &RunId,
        then: Launched<'_>,
        now: Launched<'_>,
        command: &[String],
    ) -> Result<(), PortError> {
        self.caveats.extend(retuning(run, then, now, Some(command))?);
        Ok(())
    }

    /// The files whose launch settings have changed since it was measured.
    pub fn retuned(&self) -> Vec<String> {
        let files = self.caveats.iter().flat_map(|caveat| match caveat {
            Caveat::Retuned(_, files) => files.as_slice(),
            _ => &[],
        });
        files.cloned().collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }
}

/// `command` is `None` for a run that upstream made.
pub(super) fn retuning(
    run: &RunId,
    then: Launched<'_>,
    now: Launched<'_>,
    command: Option<&[String]>,
) -> Result<Option<Caveat>, PortError> {
    let (old, new) = (launch_files(then, command)?, launch_files(now, command)?);
    let unmatched = |files: &[(String, Vec<u8>)], others: &[(String, Vec<u8>)]| -> Vec<String> {
        let lone = files.iter().filter(|(_, code)| others.iter().all(|(_, other)| other != code));
        lone.map(|(path, _)| path.clone()).collect()
    };
    // Files that were only added or only removed belong to points that have no partner.
    let mut files = if unmatched(&old, &new).is_empty() { Vec::new() } else { unmatched(&new, &old) };
    if has_entry_changed(then, now)? {
        files.push(now.1.file().to_owned());
    }
    Ok((!files.is_empty()).then(|| Caveat::Retuned(run.clone(), files)))
}

/// Each file's path, and its lines without comments, empty lines and trailing spaces.
fn launch_files(
    (repository, family): Launched<'_>,
    command: Option<&[String]>,
) -> Result<Vec<(String, Vec<u8>)>, PortError> {
    let code = |path: String| {
        let bytes = repository.files().read(&path)?.unwrap_or_default();
        let lines = bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let lines: Vec<_> = lines.filter(|line| line.first().is_some_and(|&first| first != b'#')).collect();
        Ok((path, lines.join(&b'\n')))
    };
    let is_left_out = |path: &str| command.is_none() && path.ends_with(UPSTREAM_CLIENT);
    launch::inputs(repository, family, command.unwrap_or_default(), is_left_out)?
        .into_iter()
        .map(code)
        .collect()
}

/// Whether the master entry now gives some point another model or other variables.
fn has_entry_changed(then: Launched<'_>, now: Launched<'_>) -> Result<bool, PortError> {
    let rows = |(repository, family)| Problem::unless_broken(matrix::rows(repository, family));
    let (old, new) = (rows(then)?.unwrap_or_default(), rows(now)?.unwrap_or_default());
    let (old_plan, new_plan) = (Plan::new(&old), Plan::new(&new));
    Ok(old_plan.points.iter().any(|point| {
        let counterparts = new_plan.counterparts(&point.key, &point.hash);
        let differs =
            |&place: &usize| settings(&old[point.jobs[0]]) != settings(&new[new_plan.points[place].jobs[0]]);
        !counterparts.is_empty() && counterparts.iter().all(differs)
    }))
}

/// A recipe's path is left out, since recipes are compared by what they hold.
fn settings(row: &Row) -> (Option<&str>, [Vec<&str>; 2]) {
    let variables = |role| {
        let all = row.get(role).and_then(|role| role.get("additional-settings")).map(Value::items);
        all.into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .filter(|it| !it.contains("CONFIG_FILE="))
            .collect()
    };
    (row.text("model"), ["prefill", "decode"].map(variables))
}
