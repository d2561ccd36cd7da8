//! A cluster's nodes, as `sinfo` lists them.

use std::collections::{BTreeMap, HashSet};

use inferx_refresh::{NodeCounts, preflight::Supply};

/// One line a node and partition, then the excluded nodes. With no width given, no field is cut.
/// Without `--local`, a federation may list its other clusters' nodes too.
pub(super) const LIST_NODES: &str = r#"sinfo --local --noheader --Node ${1:+"--partition=$1"} --format='%N|%T|%a|%m|%G|%R' || exit
[[ -z $2 ]] || scontrol show hostnames "$2" | sed 's/^/!/'"#;

/// Each node once, by name. Where Slurm knows of GPUs, nodes without any are left out.
pub(super) struct Nodes(BTreeMap<String, Node>);

pub(super) struct Node {
    load: Load,
    service: Service,
    has_gpus: bool,
    pub(super) memory_mib: u64,
    /// Those of its partitions that take jobs.
    pub(super) partitions: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Load {
    Free,
    /// Some of its CPUs are taken.
    Mixed,
    Full,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Service {
    Up,
    /// Powered down to save energy; a job would wake it.
    Asleep,
    /// Empty, but kept for a job by the backfill scheduler or by the exclusive use of its block.
    Promised,
    /// Expected back: not responding, reserved, rebooting, or in a state that is new to us.
    Away,
    /// Down, drained or excluded: no job will land on it.
    Out,
}

impl Nodes {
    /// `None` if a line cannot be read.
    pub(super) fn parse(listing: &str) -> Option<Self> {
        let excluded: HashSet<&str> = listing.lines().filter_map(|line| line.strip_prefix('!')).collect();
        let mut nodes = BTreeMap::new();
        for line in listing.lines().filter(|line| !line.is_empty() && !line.starts_with('!')) {
            let mut fields = line.splitn(6, '|').map(str::trim);
            let mut field = || fields.next();
            let (name, state, availability) = (field()?, field()?, field()?);
            let (memory, resources, partition) = (field()?, field()?, field()?);
            let has_gpus = gpu_count(resources) > 0;
            let (load, service) = read_state(state);
            let service = if excluded.contains(name) { Service::Out } else { service };
            let memory_mib = memory.trim_end_matches('+').parse().ok()?;
            let node = Node { load, service, has_gpus, memory_mib, partitions: Vec::new() };
            let node = nodes.entry(name.to_owned()).or_insert(node);
            if availability == "up" {
                node.partitions.push(partition.to_owned());
            }
        }
        if nodes.values().any(|node| node.has_gpus) {
            nodes.retain(|_, node| node.has_gpus);
        }
        for node in nodes.values_mut().filter(|node| node.partitions.is_empty()) {
            node.service = Service::Out;
        }
        Some(Self(nodes))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A node that runs a job is busy even while it drains, as in Slurm's own summary.
    pub(super) fn counts(&self) -> NodeCounts {
        let (mut busy, mut idle, mut unusable) = (0, 0, 0);
        for node in self.0.values() {
            match (node.load, node.service) {
                (Load::Mixed | Load::Full, _) => busy += 1,
                (Load::Free, Service::Up | Service::Asleep) => idle += 1,
                (Load::Free, Service::Promised | Service::Away | Service::Out) => unusable += 1,
            }
        }
        NodeCounts::new(busy, idle, unusable)
    }

    /// A job stays within one partition, so the largest one decides.
    pub(super) fn supply(&self, needed: u32) -> Supply {
        let suffices = |counted: fn(Service) -> bool| {
            let mut sizes = BTreeMap::<&str, u32>::new();
            let nodes = self.0.values().filter(|node| counted(node.service));
            for partition in nodes.flat_map(|node| &node.partitions) {
                *sizes.entry(partition).or_default() += 1;
            }
            sizes.into_values().any(|size| size >= needed)
        };
        if suffices(|service| matches!(service, Service::Up | Service::Asleep | Service::Promised)) {
            Supply::Enough
        } else if suffices(|service| service != Service::Out) {
            Supply::Doubtful
        } else {
            Supply::TooFew
        }
    }

    /// The nodes on which a job may land, now or later.
    pub(super) fn eligible(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.0
            .iter()
            .filter(|(_, node)| node.service != Service::Out)
            .map(|(name, node)| (name.as_str(), node))
    }
}

impl Node {
    /// Whether a probe could start on it now, without waking it.
    pub(super) fn can_be_asked(&self) -> bool {
        self.service == Service::Up && self.load != Load::Full
    }

    pub(super) fn is_free(&self) -> bool {
        self.load == Load::Free
    }
}

/// The GPUs in a list of resources, of which each is `NAME[:TYPE][:COUNT][(SOCKETS)]`.
pub(super) fn gpu_count(resources: &str) -> u64 {
    let count = |resource: &str| {
        let mut parts = resource.split('(').next()?.split(':');
        (parts.next()? == "gpu").then(|| parts.next_back().and_then(|count| count.parse().ok()).unwrap_or(1))
    };
    resources.split(',').filter_map(count).fold(0, u64::saturating_add)
}

/// Reads the long form of a state, with the marks that `sinfo` appends to it.
fn read_state(state: &str) -> (Load, Service) {
    let state = state.to_ascii_lowercase();
    let (name, marks) =
        state.split_at(state.find(|c: char| !c.is_ascii_lowercase() && c != '_').unwrap_or(state.len()));
    let load = match name {
        "allocated" | "completing" | "draining" | "failing" => Load::Full,
        "mixed" => Load::Mixed,
        _ => Load::Free,
    };
    let service = match name {
        "down" | "drain" | "drained" | "draining" | "fail" | "failing" | "future" | "inval" => Service::Out,
        _ if marks.contains(['*', '$', '@', '^']) => Service::Away,
        "planned" | "blocked" => Service::Promised,
        "idle" if marks.contains('-') => Service::Promised,
        "power_down" | "powered_down" | "powering_down" | "powering_up" | "power_up" => Service::Asleep,
        "idle" | "mixed" | "allocated" | "completing" if marks.contains(['~', '#', '%', '!']) => {
            Service::Asleep
        }
        "idle" | "mixed" | "allocated" | "completing" => Service::Up,
        _ => Service::Away,
    };
    (load, service)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_states(states: &[&str]) -> Nodes {
        let line = |(n, state)| format!("n{n}|{state}|up|1000|(null)|gpu\n");
        Nodes::parse(&states.iter().enumerate().map(line).collect::<String>()).unwrap()
    }

    #[test]
    fn every_documented_state_is_counted_once() {
        let busy =
            ["allocated", "allocated+", "mixed", "mixed-", "completing", "draining", "failing", "allocated*"];
        let idle = ["idle", "idle~", "idle#", "IDLE", "powered_down"];
        let other = [
            "down",
            "down*",
            "drained",
            "drained*",
            "idle*",
            "idle$",
            "maint",
            "reserved",
            "planned",
            "inval",
            "fail",
            "future",
            "unknown",
            "reboot_issued",
            "blocked",
            "perfctrs",
            "something_new",
        ];
        assert!(in_states(&busy).counts() == NodeCounts::new(8, 0, 0));
        assert!(in_states(&idle).counts() == NodeCounts::new(0, 5, 0));
        assert!(in_states(&other).counts() == NodeCounts::new(0, 0, 17));
    }

    #[test]
    fn partitions_neither_double_a_node_nor_add_up() {
        let listing = "a|idle|up|1||x\na|idle|up|1||y\nb|mixed|up|1||x\nc|idle|up|1||y\nd|idle|down|1||z\ne|idle|up|1||x\n!e\n";
        let nodes = Nodes::parse(listing).unwrap();
        assert!(nodes.counts() == NodeCounts::new(1, 2, 2));
        assert_eq!((nodes.supply(2), nodes.supply(3)), (Supply::Enough, Supply::TooFew));
        assert_eq!(nodes.eligible().map(|(name, _)| name).collect::<Vec<_>>(), ["a", "b", "c"]);
    }

    #[test]
    fn a_silent_node_proves_no_shortage() {
        let nodes = in_states(&["allocated", "idle*", "drained"]);
        assert_eq!(
            [1, 2, 3].map(|needed| nodes.supply(needed)),
            [Supply::Enough, Supply::Doubtful, Supply::TooFew]
        );
    }

    #[test]
    fn idle_nodes_without_gpus_are_no_room() {
        let nodes =
            Nodes::parse("a|allocated|up|1|nic:2,gpu:b200:8(S:0-1)|x\nb|idle|up|1|(null)|x\n").unwrap();
        assert!(nodes.counts() == NodeCounts::new(1, 0, 0));
    }

    #[test]
    fn every_spelling_of_gpus_is_read() {
        let has = |gres| Nodes::parse(&format!("a|idle|up|1|{gres}|x")).unwrap().0["a"].has_gpus;
        assert!(["gpu", "gpu:8", "gpu:8(S:0,2)", "shard:8,gpu:1g.10gb:7(S:0)"].into_iter().all(has));
        assert!(!["(null)", "gpu:0", "gpu:b200:0", "gpumem:80G", "nic:2(S:0,1)"].into_iter().any(has));
    }

    #[test]
    fn a_node_that_is_kept_for_a_job_is_in_service() {
        assert_eq!(in_states(&["planned", "blocked", "mixed-"]).supply(3), Supply::Enough);
    }

    #[test]
    fn half_a_line_is_no_listing() {
        assert!(Nodes::parse("a|idle|up|1||x\nb|idl").is_none());
    }
}
