//! What a row asks of `sbatch`.

use inferx_config::{
    matrix::{self, Row, environment::worker_gpus},
    repo::{Cluster, Repository},
    yaml::Problem,
};
use inferx_refresh::preflight::Supply;
use inferx_registry::PortError;

use super::site::Site;
use crate::slurm::{Allocation, nodes::gpu_count};

/// One line for each node of the given partitions, or of the default one.
const SHOW_NODES: &str = r#"partitions=${1:-$(sinfo --local --noheader --format=%P | sed -n 's/\*$//p')}
nodes=$(sinfo --local --noheader --partition="$partitions" --format=%N | paste -sd,) || exit
[[ -z $nodes ]] || scontrol --oneliner show node "$nodes""#;
/// Prints why the request is refused. Limits and reservations that lift with time are no refusal.
const TEST_ONLY: &str = r#"said=$(sbatch "$@" --test-only --output=/dev/null --wrap=true 2>&1 </dev/null) && exit
case $said in
  *SubmitJob* | *'Required node not available'* | *'nodes are busy'*) ;;
  *'Unable to contact'* | *'timed out'* | *'temporarily'*) echo "$said" >&2 && exit 1 ;;
  *) echo "${said:-it gave no reason}" ;;
esac"#;

/// The nodes of one job, and its GPUs on each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Size {
    nodes: u32,
    gpus: u32,
}

/// What jobs can use of one node.
struct Hardware {
    gpus: u64,
    cpus: u64,
    memory_mib: u64,
}

/// Builds the `sbatch` options of one cluster's jobs.
pub(super) struct Requests<'a> {
    site: Site<'a>,
    repository: &'a Repository,
    /// Empty unless jobs share nodes.
    hardware: Vec<Hardware>,
}

impl<'a> Requests<'a> {
    /// `None` where the runner submits nothing.
    pub(super) fn new(site: Site<'a>, repository: &'a Repository) -> Result<Option<Self>, PortError> {
        if site.jobs.allocation != Allocation::Sbatch {
            return Ok(None);
        }
        let mut requests = Self { site, repository, hardware: Vec::new() };
        if !site.jobs.exclusive {
            let listing =
                site.login.script(SHOW_NODES).arg(site.login.cluster.partitions.join(",")).text()?;
            let all = |declared| listing.lines().filter_map(|line| Hardware::parse(line, declared)).collect();
            requests.hardware = all(None);
            if requests.hardware.is_empty() {
                requests.hardware = all(requests.declared_gpus());
            }
        }
        Ok(Some(requests))
    }

    pub(super) fn size(&self, row: &Row) -> Result<Size, PortError> {
        let unknown = "a multi-node row's node count is not known: give gpus-per-node in runners.yaml";
        let nodes = Problem::unless_broken(matrix::node_count(self.repository, row))?
            .flatten()
            .ok_or_else(|| self.site.rejected(unknown))?;
        let role = |name| worker_gpus(|key| row.get(name)?.get(key));
        let gpus = match self.declared_gpus() {
            _ if !row.is_multinode() => worker_gpus(|key| row.get(key)),
            Some(whole_node) => whole_node,
            None => role("prefill").saturating_add(role("decode")).div_ceil(nodes.max(1)),
        };
        Ok(Size { nodes, gpus })
    }

    /// The site's own `sbatch-args` come last, and so win.
    pub(super) fn options(&self, size: Size, avoided: &[String]) -> Vec<String> {
        let (cluster, jobs) = (self.site.login.cluster, self.site.jobs);
        let minutes = jobs.time_limit.map(|limit| limit.as_secs().div_ceil(60).to_string());
        let given = [
            ("nodes", size.nodes.to_string()),
            ("nice", jobs.nice.to_string()),
            ("partition", cluster.partitions.join(",")),
            ("exclude", self.site.excluded(avoided)),
            ("gres", jobs.gres.replace("{gpus}", &size.gpus.to_string())),
            ("time", minutes.unwrap_or_default()),
            ("mincpus", self.share(size, |node| node.cpus, &["--mincpus", "--cpus-per-", "-c"])),
            ("mem", self.share(size, |node| node.memory_mib, &["--mem=", "--mem-per-"])),
        ];
        let given = given.into_iter().filter(|(_, value)| !value.is_empty());
        let mut options: Vec<_> = given.map(|(option, value)| format!("--{option}={value}")).collect();
        options.extend(jobs.exclusive.then(|| "--exclusive".to_owned()));
        options.extend(cluster.account_options().chain(jobs.sbatch_args.iter().cloned()));
        options
    }

    /// Fails with Slurm's own reason if it would refuse such a job. With too few nodes in service
    /// it refuses every job in the same words; the capacity check and the preflight report that.
    pub(super) fn test(&self, size: Size) -> Result<(), PortError> {
        let (login, options) = (&self.site.login, self.options(size, &[]));
        let refusal = login.script(TEST_ONLY).args(&options).text()?;
        let is_about_nodes = refusal.to_lowercase().contains("node");
        if refusal.is_empty() || is_about_nodes && login.nodes()?.supply(size.nodes) != Supply::Enough {
            return Ok(());
        }
        let reason = refusal.split_whitespace().collect::<Vec<_>>().join(" ");
        Err(self.site.rejected(format!("`sbatch {}` is refused: {reason}", options.join(" "))))
    }

    /// The part of a resource that goes with the job's GPUs, on the node where that is least.
    /// Empty if it is not known, or if `sbatch-args` has one of these options.
    fn share(&self, size: Size, resource: fn(&Hardware) -> u64, options: &[&str]) -> String {
        let is_given = |arg: &String| options.iter().any(|option| format!("{arg}=").starts_with(option));
        let gpus = u64::from(size.gpus);
        let fitting = self.hardware.iter().filter(|node| node.gpus >= gpus);
        let least = fitting.map(|node| resource(node).saturating_mul(gpus) / node.gpus).min();
        let wanted = least.filter(|&share| share > 0 && !self.site.jobs.sbatch_args.iter().any(is_given));
        wanted.map(|share| share.to_string()).unwrap_or_default()
    }

    fn declared_gpus(&self) -> Option<u32> {
        self.repository.runners().cluster(self.site.login.id).and_then(Cluster::gpus_per_node)
    }
}

impl Hardware {
    /// `None` for a node without GPUs. `declared` stands in where Slurm does not manage them.
    fn parse(line: &str, declared: Option<u32>) -> Option<Self> {
        let field = |name| line.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        let number = |name| field(name)?.parse::<u64>().ok();
        Some(Self {
            gpus: declared.map(u64::from).or(field("Gres").map(gpu_count)).filter(|&gpus| gpus > 0)?,
            cpus: number("CPUEfctv").or(number("CPUTot"))?,
            memory_mib: number("RealMemory")?.saturating_sub(number("MemSpecLimit").unwrap_or(0)),
        })
    }
}
