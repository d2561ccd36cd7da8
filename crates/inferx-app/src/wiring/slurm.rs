//! The Slurm ports, from `runners.yaml` and the settings over it.

use std::{
    collections::BTreeSet,
    fs,
    path::{self, Path},
    sync::Arc,
};

use inferx_adapters::{
    git::Git,
    slurm::{Allocation, Cluster, Jobs, Slurm, SlurmRunner},
};
use inferx_config::{repo::Repository, yaml::Node};
use inferx_refresh::{Policy, Runner, preflight::Probe};
use inferx_registry::PortError;

use crate::{
    context::Context,
    exit::{Failure, Result},
    settings::{FILE_NAME, Settings, replay::Service},
    wiring,
};

/// `None` without Slurm access or a recording of it.
pub fn probe(context: &Context) -> Result<Option<Arc<dyn Probe>>> {
    let slurm = open(context, &[])?;
    let is_recorded = context.recording(Service::Probe)?.is_some_and(|folder| folder.join("probe").exists());
    if slurm.is_none() && !is_recorded {
        return Ok(None);
    }
    let live = || Ok(Arc::new(slurm.unwrap_or_default()) as Arc<dyn Probe>);
    Ok(Some(Arc::new(context.taped(Service::Probe, live)?)))
}

/// The live runner of a team's own: this machine, or Slurm if any cluster has a `work-dir`.
pub(crate) fn runner(context: &Context, git: Arc<Git>) -> Result<Option<Arc<dyn Runner>>> {
    Ok(with_jobs(context)?.map(|slurm| Arc::new(SlurmRunner::new(slurm, git)) as Arc<dyn Runner>))
}

/// The clusters, if jobs run on any. With `[local]`, each of the repository's is this machine.
fn with_jobs(context: &Context) -> Result<Option<Slurm>> {
    let slurm =
        open(context, &[])?.filter(|slurm| slurm.clusters().any(|(_, cluster)| cluster.jobs.is_some()));
    let settings = context.settings()?;
    let Some(local) = &settings.local else { return Ok(slurm) };
    let unusable = |why: &str| Failure::bad_input(format_args!("{FILE_NAME}: [local]: {why}"));
    if slurm.is_some() {
        return Err(unusable("Slurm has a work-dir too, and only one of them can run the jobs"));
    }
    let state = context.env("XDG_STATE_HOME").or_else(|| Some(context.env("HOME")? + "/.local/state"));
    let folder = local.work_dir.as_ref().map(|folder| settings.resolve(folder));
    let folder = folder.or(state.map(|state| Path::new(&state).join("inferx/runs")));
    let folder =
        path::absolute(folder.ok_or_else(|| unusable("set work-dir"))?).map_err(Failure::bad_input)?;
    let mut machine = Cluster::default();
    machine.jobs = Some(local.jobs(folder.to_string_lossy().into_owned()));
    let ids = reachable(settings, Some(&wiring::repo::load_clusters(context)?), &[]);
    let all = ids.into_iter().fold(Slurm::default(), |all, id| all.with_cluster(id, machine.clone()));
    Ok(Some(wiring::hooks::credential_variables(settings).fold(all, Slurm::with_secret_variable)))
}

/// Tells the policy whether runs are the team's own to spend, and those settings of its jobs that can change a measurement.
pub(super) fn with_job_settings(context: &Context, mut policy: Policy) -> Result<Policy> {
    let own = with_jobs(context)?;
    // A replay can make only the runs that were recorded.
    let has_extra_runs = context.recording(Service::Runner)?.map_or(own.is_some(), |folder| {
        let files = fs::read_dir(folder.join("runner")).into_iter().flatten().flatten();
        files
            .filter_map(|file| fs::read_to_string(file.path()).ok())
            .any(|text| text.contains(", the extra run of "))
    });
    policy = context.settings()?.refresh.with_extra_runs(policy, has_extra_runs);
    for (id, cluster) in own.unwrap_or_default().clusters() {
        let Some(jobs) = &cluster.jobs else { continue };
        let mut words = [&jobs.command[..], &jobs.sbatch_args, &jobs.container].concat();
        words.extend(jobs.env.iter().map(|(name, value)| format!("{name}={value}")));
        let partitions =
            Vec::from_iter(BTreeSet::from_iter(cluster.partitions.iter().map(String::as_str))).join(",");
        words.push(format!("exclusive={} gres={} partitions={partitions}", jobs.exclusive, jobs.gres));
        policy = policy.with_job_settings(id, words);
    }
    Ok(policy)
}

/// For each cluster that is set up differently, its id and Slurm's version or what is wrong.
pub(crate) fn doctor(context: &Context) -> Result<Vec<(String, std::result::Result<String, PortError>)>> {
    let slurm = with_jobs(context)?.or(open(context, &[])?).unwrap_or_default();
    let repository = wiring::repo::load(context)?;
    let mut answers: Vec<(&str, &Cluster, _)> = Vec::new();
    for (id, cluster) in slurm.clusters() {
        if answers.iter().all(|(_, other, _)| *other != cluster) {
            answers.push((id, cluster, slurm.check(id)));
        }
        // Clusters that are set up alike still have different families.
        if let Some(answer @ (_, _, Ok(_))) = answers.iter_mut().find(|(_, other, _)| *other == cluster)
            && let Err(error) = slurm.check_jobs(id, &repository)
        {
            *answer = (id, cluster, Err(error));
        }
    }
    Ok(answers.into_iter().map(|(id, _, answer)| (id.to_owned(), answer)).collect())
}

pub(super) fn is_set_up(settings: &Settings) -> bool {
    settings.slurm.is_some() || settings.clusters.0.values().any(|cluster| cluster.slurm.is_some())
}

/// `asked` names clusters that a `[slurm]` table for all is to cover, though no repository lists them.
pub(super) fn open(context: &Context, asked: &[String]) -> Result<Option<Slurm>> {
    let settings = context.settings()?;
    let mut slurm = Slurm::default().with_rule(settings.capacity.rule()?);
    if is_set_up(settings) {
        let repository = context.root().is_ok().then(|| wiring::repo::load_clusters(context)).transpose()?;
        for id in &reachable(settings, repository.as_ref(), asked) {
            let declared =
                repository.as_ref().and_then(|repository| repository.runners().cluster(id)?.node());
            slurm =
                slurm.with_cluster(id, cluster(settings, id, declared.and_then(|node| node.get("slurm")))?);
        }
    }
    for (id, _) in settings.clusters.0.iter().filter(|(_, cluster)| cluster.avoid_unready_nodes) {
        if !slurm.clusters().any(|(other, cluster)| other == id && cluster.jobs.is_some()) {
            return Err(Failure::bad_input(format_args!(
                "{FILE_NAME}: [clusters.{id}]: avoid-unready-nodes needs the Slurm runner there: set work-dir"
            )));
        }
    }
    let secrets = wiring::hooks::credential_variables(settings);
    Ok(is_set_up(settings).then(|| secrets.fold(slurm, Slurm::with_secret_variable)))
}

fn reachable(settings: &Settings, repository: Option<&Repository>, asked: &[String]) -> BTreeSet<String> {
    let described = || settings.clusters.0.iter();
    let own: BTreeSet<_> =
        described().filter(|(_, cluster)| cluster.slurm.is_some()).map(|(id, _)| id.clone()).collect();
    if !own.is_empty() {
        return own;
    }
    let mut all: BTreeSet<_> = described().map(|(id, _)| id.clone()).collect();
    let Some(repository) = repository else { return all.into_iter().chain(asked.iter().cloned()).collect() };
    all.extend(repository.runners().clusters().iter().map(|cluster| cluster.id().to_owned()));
    all.extend(repository.families().iter().flat_map(|family| inferx_refresh::clusters(repository, family)));
    all
}

/// `declared` is the cluster's `slurm` block in `runners.yaml`.
fn cluster(settings: &Settings, id: &str, declared: Option<Node<'_>>) -> Result<Cluster> {
    let text = |key| declared?.get(key)?.as_str().map(str::to_owned);
    let list = |key| {
        let items = declared?.get(key)?.items();
        Some(items.filter_map(Node::text).map(str::to_owned).collect::<Vec<_>>())
    };
    let mut cluster = Cluster::default();
    cluster.partitions = list("partitions").or(text("partition").map(|one| vec![one])).unwrap_or_default();
    cluster.account = text("account");
    cluster.exclude = list("exclude").unwrap_or_default();
    let mut jobs = Jobs::new("", Vec::new());
    jobs.gres = text("gres").unwrap_or(jobs.gres);
    jobs.exclusive = declared.and_then(|block| block.get("exclusive")?.as_bool()).unwrap_or(jobs.exclusive);

    let own = settings.clusters.0.get(id).and_then(|cluster| cluster.slurm.as_ref());
    for table in settings.slurm.iter().chain(own) {
        table.apply_to_cluster(&mut cluster);
        table.apply_to_jobs(&mut jobs);
    }
    if !jobs.work_dir.is_empty() {
        cluster.jobs = Some(jobs);
    } else if !jobs.command.is_empty() || jobs.allocation != Allocation::default() {
        return Err(Failure::bad_input(format_args!(
            "{FILE_NAME}: [slurm]: running jobs on {id} needs work-dir"
        )));
    }
    Ok(cluster)
}
