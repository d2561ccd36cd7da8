//! What sets the variables of a family's scripts before they start.

use std::collections::BTreeSet;

use inferx_config::{
    repo::{Family, Repository},
    shell::Environment,
    yaml::Problem,
};

/// The launchers and the workflows. `None` for a tree that lacks either, since what they set is then unknown.
pub(super) fn of_repository(repository: &Repository) -> Result<Option<Environment>, Problem> {
    let mut environment = Environment::default();
    for folder in [repository.path("runners").unwrap_or_default(), ".github/workflows".to_owned()] {
        let is_run = |name: &str| [".sh", ".py", ".yml", ".yaml"].iter().any(|end| name.ends_with(end));
        let (grown, count) = with_files(environment, repository, &folder, is_run)?;
        if count == 0 {
            return Ok(None);
        }
        environment = grown;
    }
    Ok(Some(environment))
}

/// With the family's additional settings, and with its `kv-p2p-transfer`, which scripts give to the engine.
pub(super) fn with_settings(environment: Environment, family: &Family) -> Environment {
    let settings = family.items().flat_map(|item| item.settings()).filter_map(|it| it.as_str());
    // A setting's value runs to its end, blanks included.
    let quoted = |line: &str| line.split_once('=').map(|(name, value)| format!("{name}=\"{value}\"\n"));
    let text: String = settings.collect::<BTreeSet<_>>().into_iter().filter_map(quoted).collect();
    let transfers = family.items().map(|item| {
        [item.node(), family.node()].iter().find_map(|node| node.get("kv-p2p-transfer"))?.as_str()
    });
    let transfers = transfers.collect::<Option<BTreeSet<_>>>().unwrap_or_default();
    environment.with_own(family.file(), &text).with_certain("KV_P2P_TRANSFER", transfers)
}

/// With what the helpers go by to pick a model and a workload, unless the family's own script sets that.
pub(super) fn for_helpers(environment: Environment, family: &Family, own: &str) -> Environment {
    let is_kept = |name: &str| {
        own.matches(&format!("{name}=")).count() == own.matches(&format!("{name}=${name}")).count()
    };
    let known = [
        ("MODEL_NAME", family.model().rsplit('/').next()),
        ("IS_AGENTIC", (!family.is_agentic()).then_some("0")),
    ];
    let kept = known.into_iter().filter(|(name, _)| is_kept(name));
    kept.fold(environment, |environment, (name, value)| environment.with_certain(name, value))
}

/// With the scripts in a helper's folder that submit its job.
pub(super) fn with_submitters(
    environment: Environment,
    repository: &Repository,
    folder: &str,
) -> Result<Environment, Problem> {
    let submits =
        |name: &str| name.starts_with("submit") || name.ends_with(".slurm") || name.ends_with(".sbatch");
    Ok(with_files(environment, repository, folder, submits)?.0)
}

/// With the files below `folder` whose names are wanted, and how many those are.
fn with_files(
    mut environment: Environment,
    repository: &Repository,
    folder: &str,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<(Environment, usize), Problem> {
    let mut paths = repository.files().list(folder).map_err(|error| Problem::unread(folder, error))?;
    paths.retain(|path| path.rsplit('/').next().is_some_and(&is_wanted));
    for path in &paths {
        let bytes = repository.files().read(path).map_err(|error| Problem::unread(path, error))?;
        environment = environment.with_shared(path, &String::from_utf8_lossy(&bytes.unwrap_or_default()));
    }
    Ok((environment, paths.len()))
}
