//! The checks of `inferx doctor`: one harmless question to each service.

use std::{collections::BTreeMap, path::Path, thread};

use inferx_adapters::github::Verdict;
use inferx_audit::engine::Engine;
use inferx_config::repo::Repository;
use inferx_refresh::{CapacityRequest, Room};
use inferx_registry::{GitTag, ImageRef, PortErrorKind, TagKind};
use serde::Serialize;

use crate::{
    context::Context,
    exit::{Exit, Failure, Result},
    settings::replay::Service,
    wiring::{self, forge::Access},
};

/// The answer about one part of the setup.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// What was looked at.
    pub subject: String,
    /// Whether it works.
    pub status: Status,
    /// What was found, for people.
    pub detail: String,
}

/// Whether a part of the setup works.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// It works.
    Ok,
    /// It is not set up, and is not needed for everything.
    Off,
    /// It works in part.
    Warning,
    /// It does not work.
    Failed,
    /// The service gave no answer.
    NoAnswer,
}

/// Asks about one part of the setup.
type Question<'a> = &'a (dyn Fn() -> Result<Vec<Check>> + Sync);

/// Tells which services and permissions work and whether the state is whole, and changes nothing.
pub fn examine(context: &Context, state_dir: Option<&Path>) -> Result<Vec<Check>> {
    context.settings()?;
    let repository = &wiring::repo::load(context)?;
    let questions: [(&str, Question<'_>); 9] = [
        ("Configs", &|| Ok(vec![configs(repository)])),
        ("Settings", &|| settings(context, repository)),
        ("Forge", &|| forge(context, state_dir)),
        ("Registries", &|| registries(context, repository)),
        ("Engine history", &|| history(context, repository)),
        ("Engine source", &|| engines(context)),
        ("Dashboard", &|| dashboard(context)),
        ("Capacity", &|| capacity(context, repository)),
        ("Slurm", &|| slurm(context)),
    ];
    let checks: Vec<_> = thread::scope(|scope| {
        let asked = questions.map(|(subject, ask)| {
            scope.spawn(move || ask().unwrap_or_else(|it| vec![Check::of(subject, Err(it))]))
        });
        asked
            .into_iter()
            .flat_map(|asked| asked.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    Ok(checks)
}

fn forge(context: &Context, state_dir: Option<&Path>) -> Result<Vec<Check>> {
    let hosting = wiring::forge::open(context, state_dir, Access::Read)?;
    let kind = if hosting.github.is_some() { "GitHub" } else { "local, in the state folder" };
    let base = hosting.forge.base().map(|_| kind.to_owned());
    let journals = hosting.store.list().map(|journals| format!("{} found", journals.len()));
    let mut checks = vec![
        Check::of("Forge", base.map_err(Into::into)),
        Check::of("Journals", journals.map_err(Into::into)),
    ];
    if checks.iter().all(|check| check.status == Status::Ok) {
        let damage = wiring::refresher::damage(context, &hosting)?.into_iter();
        checks.extend(damage.map(|error| Check::new("State", Status::Failed, Failure::from(error))));
    }
    let runner =
        match (context.recording(Service::Runner)?, wiring::slurm::runner(context, hosting.git.clone())?) {
            (Some(_), _) => Some("a recording"),
            (None, Some(_)) if context.settings()?.local.is_some() => Some("this machine"),
            (None, Some(_)) => Some("Slurm"),
            (None, None) => hosting.github.as_ref().map(|_| "GitHub Actions"),
        };
    checks.push(runner.map_or_else(
        || {
            Check::new(
                "Runner",
                Status::Off,
                "refresh and sweep need [github], [local], or [slurm] with a work-dir",
            )
        },
        |runner| Check::new("Runner", Status::Ok, runner),
    ));
    let prefix = wiring::refresher::branch_prefix(context)?;
    for check in hosting.github.iter().flat_map(|github| github.runner.check(prefix)) {
        let status = match check.verdict {
            Verdict::Passed => Status::Ok,
            Verdict::Failed => Status::Failed,
            _ => Status::Warning,
        };
        checks.push(Check::new(format!("GitHub: {}", check.subject), status, check.detail));
    }
    Ok(checks)
}

impl Check {
    fn new(subject: impl Into<String>, status: Status, detail: impl ToString) -> Self {
        Self { subject: subject.into(), status, detail: detail.to_string() }
    }

    fn of(subject: impl Into<String>, answer: Result<String>) -> Self {
        match answer {
            Ok(detail) => Self::new(subject, Status::Ok, detail),
            Err(failure) if failure.exit() == Exit::NoAnswer => Self::new(subject, Status::NoAnswer, failure),
            Err(failure) => Self::new(subject, Status::Failed, failure),
        }
    }
}

fn settings(context: &Context, repository: &Repository) -> Result<Vec<Check>> {
    wiring::refresher::try_settings(context, repository)?;
    let strays = context.settings()?.strays(repository);
    Ok(strays.into_iter().map(|stray| Check::new("Settings", Status::Warning, stray)).collect())
}

fn configs(repository: &Repository) -> Check {
    let count = repository.families().len();
    let found = format!(
        "{count} {}, started by {}",
        if count == 1 { "family" } else { "families" },
        repository.layout()
    );
    match repository.problems().len() {
        0 => Check::new("Configs", Status::Ok, found),
        broken => Check::new(
            "Configs",
            Status::Failed,
            format!("{found}; {broken} cannot be read: run `inferx check`"),
        ),
    }
}

fn images(repository: &Repository) -> impl Iterator<Item = ImageRef> {
    repository.families().iter().filter_map(|family| family.image().ok())
}

/// Lists one repository's tags on each host.
fn registries(context: &Context, repository: &Repository) -> Result<Vec<Check>> {
    let registry = wiring::registry::registry(context)?;
    let mut by_host = BTreeMap::new();
    for image in images(repository) {
        by_host.entry(image.host().to_owned()).or_insert(image);
    }
    let check = |(host, image): (String, ImageRef)| {
        let subject = format!("Registry {host}");
        match registry.tags(&image) {
            Ok(_) => {
                Check::new(subject, Status::Ok, format!("the tags of {} can be listed", image.repository()))
            }
            Err(error) if error.kind() == PortErrorKind::NotFound => {
                Check::new(subject, Status::Warning, error)
            }
            Err(error) => Check::of(subject, Err(error.into())),
        }
    };
    Ok(by_host.into_iter().map(check).collect())
}

/// Peels the git tag of some release that is in use.
fn history(context: &Context, repository: &Repository) -> Result<Vec<Check>> {
    let catalog = context.settings()?.images.catalog()?;
    let git_tag = |image: ImageRef| {
        let tag = catalog.read(&image).filter(|tag| tag.kind() == TagKind::Release)?;
        Some(GitTag::new(catalog.project(&image)?.source(), format!("v{}", tag.version()?)))
    };
    let Some(tag) = images(repository).find_map(git_tag) else { return Ok(Vec::new()) };
    let subject = "Engine history";
    Ok(vec![match wiring::registry::upstream(context)?.tag_commit(&tag) {
        Ok(_) => Check::new(subject, Status::Ok, format!("the tags of {} can be read", tag.repository)),
        Err(error) if error.kind() == PortErrorKind::NotFound => Check::new(subject, Status::Warning, error),
        Err(error) => Check::of(subject, Err(error.into())),
    }])
}

fn engines(context: &Context) -> Result<Vec<Check>> {
    let releases = wiring::engines::open(context, None)?.releases(Engine::Sglang)?;
    Ok(vec![match releases.iter().max() {
        Some(newest) => Check::new("Engine source", Status::Ok, format!("SGLang up to {newest}")),
        None => Check::new(
            "Engine source",
            Status::Warning,
            "no release of SGLang is at hand, so it is not audited",
        ),
    }])
}

fn dashboard(context: &Context) -> Result<Vec<Check>> {
    Ok(vec![match wiring::dashboard::dashboard(context)? {
        Some(dashboard) => Check::new(
            "Dashboard",
            Status::Ok,
            format!("{} curves are published", dashboard.latest_images()?.len()),
        ),
        None => {
            Check::new("Dashboard", Status::Off, "baselines come from results files and validated refreshes")
        }
    }])
}

/// Says whether each cluster is known, and not how busy it is.
fn capacity(context: &Context, repository: &Repository) -> Result<Vec<Check>> {
    let Some(capacity) = wiring::capacity::open(context)? else {
        if context.settings()?.local.is_some() {
            return Ok(vec![Check::new("Capacity", Status::Off, "the jobs of this machine take turns")]);
        }
        let needed = "refresh and sweep need [capacity] or [slurm], or `check-capacity = false` in [refresh]";
        return Ok(vec![Check::new("Capacity", Status::Off, needed)]);
    };
    let check = |cluster: &str| -> Result<Check> {
        let subject = format!("Capacity of {cluster}");
        Ok(match capacity.room(&CapacityRequest::new(vec![cluster.to_owned()], context.now()))?.pop() {
            Some(Room::Available | Room::Busy) => Check::new(subject, Status::Ok, "it is reported"),
            Some(Room::Unknown(why)) => Check::new(subject, Status::Warning, why),
            _ => Check::new(subject, Status::Warning, "it is not reported"),
        })
    };
    repository.runners().clusters().iter().map(|cluster| check(cluster.id())).collect()
}

fn slurm(context: &Context) -> Result<Vec<Check>> {
    let checks = wiring::slurm::doctor(context)?.into_iter();
    let is_local = context.settings()?.local.is_some();
    let subject = |id| if is_local { "This machine".to_owned() } else { format!("Slurm on {id}") };
    let checks: Vec<_> =
        checks.map(|(id, answer)| Check::of(subject(id), answer.map_err(Failure::from))).collect();
    Ok(if checks.is_empty() {
        vec![Check::new("Slurm", Status::Off, "nodes are not probed")]
    } else {
        checks
    })
}
