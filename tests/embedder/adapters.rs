//! Every public adapter is built, and none connects to anything.
//!
//! Each argument has its type written out, since `cargo semver-checks` misses a changed parameter.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use inferx_adapters::{
    dashboard::{HttpDashboard, ReadError, read_results},
    engines::EngineSources,
    fakes::{MemoryForge, MemoryStore},
    files::Folder,
    git::{Checkout, Git, GitStore, Remote},
    github::{Actions, Check, FinalSweep, GitHub, Repository, Workflows},
    hooks::{CheckCommand, Hook, RepairCommand},
    http::Secret,
    local::LocalForge,
    oci::{Credentials, DockerConfig, InvalidDockerConfig, InvalidMirror, OciRegistry},
    replay::{Tape, Taped, TapedRunner},
    slurm::{Allocation, Cluster, Jobs, Slurm, SlurmRunner},
    status::StatusApi,
    upstream::GitHubUpstream,
};
use inferx_refresh::{
    Branch, BranchMove, Capacity, CapacityRule, Checker, Forge, NewCommit, Pull, Repairer, Runner, Store,
    audit::engine::{Engines, Surface},
    baseline::{Dashboard, Results},
    config::files::{Changes, Files},
    diagnose::Diagnoser,
    preflight::Probe,
    registry::{CommitId, PortError, Registry, Upstream},
};

use crate::{hosting::Tree, services::Services, start};

const URL: &str = "http://127.0.0.1:1";
const SECRET: &str = "a-secret-of-some-length";
const MINUTE: Duration = Duration::from_secs(60);

type Answer<T> = Result<T, PortError>;
type SharedFiles = Arc<dyn Files>;

fn secret() -> Secret {
    Secret::new(SECRET)
}

/// Hosts log their adapters.
fn discreet<T: std::fmt::Debug>(adapter: T) -> Arc<T> {
    assert!(!format!("{adapter:?}").contains(SECRET));
    Arc::new(adapter)
}

#[test]
fn the_adapters_of_web_services_are_ports_that_show_no_secret() {
    let temporary = tempfile::tempdir().unwrap();
    let folder: &Path = temporary.path();

    fs::write(folder.join("config.json"), "{}").unwrap();
    let docker: Result<DockerConfig, InvalidDockerConfig> = DockerConfig::read(&folder.join("config.json"));
    let mirrored: Result<OciRegistry, InvalidMirror> = OciRegistry::default().with_mirror("docker.io", URL);
    let registry = mirrored.unwrap().with_credentials("docker.io", Credentials::new("user", secret()));
    let _: Arc<dyn Registry> =
        discreet(registry.with_docker_config(docker.unwrap()).with_cache(folder).with_timeout(MINUTE));

    let _: GitHubUpstream = GitHubUpstream::default();
    let _: Arc<dyn Upstream> = discreet(GitHubUpstream::new(URL).with_token(secret()).with_cache(folder));
    let _: Arc<dyn Dashboard> = discreet(HttpDashboard::new(URL).with_timeout(MINUTE));

    let engines = EngineSources::default().with_folder(folder).with_checkout(folder).with_cache(folder);
    let _: Arc<dyn Engines> = discreet(engines.with_pip(["python3", "-m", "pip"]).with_github(URL));

    let rule: CapacityRule = CapacityRule::default().with_busy_percent(80_u8);
    let _: Arc<dyn Capacity> = discreet(StatusApi::new(URL, secret()).with_rule(rule));
    let _: Arc<dyn Capacity> = discreet(StatusApi::scheduler(URL, secret()));
}

#[test]
fn the_adapters_of_github_are_ports_that_show_no_secret() {
    let temporary = tempfile::tempdir().unwrap();
    let folder: &Path = temporary.path();

    let repository: Repository = Repository::new(URL, "owner/name").unwrap();
    let token: Secret = repository.token(|_: &str| Some(SECRET.to_owned())).unwrap();
    let github = GitHub::new(repository, token, Git::in_state_folder(folder));
    let github = github.with_main_branch("main").with_account("bot").with_cache(folder);
    let github: Arc<GitHub> = discreet(github.with_write_gap(MINUTE));
    let _: Arc<dyn Store> = discreet(GitStore::new(github.git()));
    let _: Arc<dyn Forge> = github.clone();

    let (mut workflows, name) = (Workflows::default(), || String::from("name"));
    (workflows.smoke, workflows.sweep, workflows.manifest_artifact) = (name(), name(), name());
    (workflows.sweep_labels, workflows.other_sweep_labels) = (vec![name()], vec![name()]);
    (workflows.final_sweep, workflows.fail_fast) = (Some(FinalSweep::Label), true);
    workflows.max_download = 1_u64;
    let inputs = &mut workflows.inputs;
    (inputs.commit, inputs.command, inputs.name, inputs.fail_fast) = (name(), name(), name(), name());
    (inputs.background, inputs.changelog_base, inputs.changelog_head) = (name(), name(), name());
    inputs.extra = BTreeMap::from([(name(), name())]);
    let _: Arc<dyn Runner> = discreet(Actions::new(github, workflows));

    let _: fn(&Actions, &str) -> Vec<Check> = Actions::check;
    let _: fn(&Actions, &str) -> Answer<FinalSweep> = Actions::final_sweep;
    discreet(Git::in_state_folder(folder).with_remote(Remote::new(URL).with_token(secret())));
}

#[test]
fn the_adapters_that_run_commands_are_ports() {
    let temporary = tempfile::tempdir().unwrap();
    let git: Arc<Git> = Arc::new(Git::in_state_folder(temporary.path()));
    let (name, mut cluster) = (|| String::from("name"), Cluster::default());

    let mut jobs: Jobs = Jobs::new("/shared/runs", vec![name()]);
    (jobs.work_dir, jobs.gres, jobs.command, jobs.sbatch_args) = (name(), name(), vec![name()], vec![name()]);
    (jobs.allocation, jobs.env) = (Allocation::Launcher, BTreeMap::from([(name(), name())]));
    (jobs.nice, jobs.max_jobs, jobs.time_limit, jobs.exclusive) = (1_u32, 1_usize, Some(MINUTE), true);
    jobs.keep_runs = Some(MINUTE);
    (cluster.prefix, cluster.partitions, cluster.exclude) = (vec![name()], vec![name()], vec![name()]);
    (cluster.account, cluster.qos, cluster.jobs) = (Some(name()), Some(name()), Some(jobs));
    (cluster.probe.parallel, cluster.probe.wait, cluster.probe.total) = (1_usize, MINUTE, MINUTE);
    let slurm = Slurm::default().with_cluster("lab", cluster).with_rule(CapacityRule::default());
    let slurm: Slurm = slurm.with_secret_variable("TOKEN");
    let clusters: Vec<(&str, &Cluster)> = slurm.clusters().collect();
    assert!(matches!(clusters[..], [("lab", _)]));
    let _: fn(&Slurm, &str) -> Answer<String> = Slurm::check;
    let _: Arc<dyn Capacity> = Arc::new(slurm.clone());
    let _: Arc<dyn Probe> = Arc::new(slurm.clone());
    let _: Arc<dyn Runner> = Arc::new(SlurmRunner::new(slurm, git.clone()));

    let hook: Hook = Hook::new("tool", ["--brief"]).with_env("KEY", SECRET).with_timeout(MINUTE);
    let _: Arc<dyn Checker> = discreet(CheckCommand::new(hook.clone(), git));
    let _: Arc<dyn Repairer> = discreet(RepairCommand::new(hook));
}

#[test]
fn the_adapters_of_a_folder_read_and_write_it() {
    let (temporary, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let root: &Path = temporary.path();
    fs::write(root.join("results.json"), "old").unwrap();

    let folder: Folder = Folder::open(root).unwrap();
    let changes: Changes = Changes::new().with_edit("results.json", "old", "[]");
    folder.write(&changes).unwrap();
    let read: Result<Results, ReadError> = read_results(&folder.root().join("results.json"));
    assert!(read.unwrap().is_empty());
    let _: Arc<dyn Files> = Arc::new(folder);

    let git: Arc<Git> = Arc::new(Git::in_state_folder(state.path()));
    let forge: LocalForge = LocalForge::new(root, git.clone());
    let files: Option<Arc<dyn Files>> = git.files(&forge.base().unwrap()).unwrap();
    assert_eq!(files.unwrap().list("").unwrap(), ["results.json"]);
    let pull: PathBuf = forge.pull_folder(1_u64);
    assert!(pull.ends_with("pulls/1"));

    let _: fn(&Git) -> PathBuf = Git::folder;
    let _: fn(Git) -> Git = Git::with_scratch_copy;
    let _: fn(Git, Checkout) -> Git = Git::with_objects_of;
    let _: fn(&Git, &str) -> Answer<Option<CommitId>> = Git::branch;
    let _: fn(&Git, &str) -> Answer<Vec<Branch>> = Git::branches;
    let _: fn(&Git, &BranchMove) -> Answer<()> = Git::move_branch;
    let _: fn(&Git, &NewCommit) -> Answer<CommitId> = Git::commit;
    let _: fn(&Git, &CommitId, &Path) -> Answer<()> = Git::export;
    let _: fn(&Git, &CommitId, &CommitId, &Path) -> Answer<()> = Git::check_out;
    let _: fn(&Path) -> Answer<Option<Checkout>> = Checkout::open;
    let _: fn(&Checkout, &str) -> Answer<Option<CommitId>> = Checkout::commit;
    let _: fn(&Checkout, &str) -> Answer<Option<SharedFiles>> = Checkout::files;
    let _: fn(&EngineSources, &Path) -> Answer<Surface> = EngineSources::surface_at;
}

#[test]
fn a_tape_replays_what_an_outside_port_answered() {
    let folder = tempfile::tempdir().unwrap();
    let tape: Arc<Tape> = Arc::new(Tape::new(folder.path()).with_copy_in(folder.path().join("copy")));
    let (port, image) = (Arc::new(Services) as Arc<dyn Registry>, "lmsysorg/sglang:v0.5.12".parse().unwrap());

    let tags: Vec<String> = Taped::live(port.clone()).tags(&image).unwrap();
    assert_eq!(Taped::record(port, tape.clone()).tags(&image).unwrap(), tags);
    assert_eq!(Taped::<dyn Registry>::replay(tape.clone()).tags(&image).unwrap(), tags);

    let _: Arc<dyn Upstream> = Arc::new(Taped::<dyn Upstream>::replay(tape.clone()));
    let _: Arc<dyn Engines> = Arc::new(Taped::<dyn Engines>::replay(tape.clone()));
    let _: Arc<dyn Dashboard> = Arc::new(Taped::<dyn Dashboard>::replay(tape.clone()));
    let _: Arc<dyn Capacity> = Arc::new(Taped::<dyn Capacity>::replay(tape.clone()));
    let _: Arc<dyn Probe> = Arc::new(Taped::<dyn Probe>::replay(tape.clone()));
    let _: Arc<dyn Runner> =
        Arc::new(TapedRunner::new(Taped::<dyn Runner>::replay(tape), Diagnoser::default()));
}

#[test]
fn the_fakes_host_a_refresh() {
    let forge: Arc<MemoryForge> = Arc::new(MemoryForge::new(Arc::new(Tree) as Arc<dyn Files>).unwrap());
    let store: Arc<dyn Store> = Arc::new(MemoryStore::default());
    let ports = crate::ports_on(forge.clone(), store);
    crate::refresher().sweep(&ports, &start).unwrap();
    forge.edit_pull(1_u64, |pull: &mut Pull| pull.labels.push("mine".to_owned())).unwrap();
    let pulls: Vec<(Pull, Vec<String>)> = forge.pulls();
    assert_eq!(pulls[0].0.labels, ["mine"]);
}
