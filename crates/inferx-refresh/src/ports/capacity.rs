//! Whether clusters have room. Figures stay behind this port: only verdicts cross it.

use std::fmt;

use inferx_registry::{PortError, Timestamp};
use serde::{Deserialize, Serialize};

use super::Stage;

/// Tells whether clusters have room for background work.
pub trait Capacity: Send + Sync {
    /// One verdict for each cluster of the request, in its order.
    fn room(&self, request: &CapacityRequest) -> Result<Vec<Room>, PortError>;
}

/// The request of [`Capacity::room`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CapacityRequest {
    /// Cluster ids, without `cluster:`.
    pub clusters: Vec<String>,
    /// The time, against which a report's age is judged.
    pub now: Timestamp,
    /// What the room is for; `None` if somebody only wants to know.
    pub upcoming: Option<UpcomingStep>,
}

/// The step of a refresh for which capacity is checked.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UpcomingStep {
    /// The family's name.
    pub family: String,
    /// The run that is about to start; `None` if the refresh is about to begin.
    pub stage: Option<Stage>,
}

/// The verdict on one cluster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Room {
    /// It has room.
    Available,
    /// It is too busy.
    Busy,
    /// Nothing reliable is known, for this reason, which holds no figure. Never counts as room.
    Unknown(String),
}

/// A cluster's nodes by state, each counted once. It cannot be printed or stored.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct NodeCounts {
    busy: u64,
    idle: u64,
    unusable: u64,
}

/// A cluster has room when a node is idle and its busy share is below a limit, by default 80%.
///
/// ```
/// use inferx_refresh::{CapacityRule, NodeCounts, Room};
///
/// let rule = CapacityRule::default();
/// assert_eq!(rule.judge(NodeCounts::new(7, 3, 0)), Room::Available);
/// assert_eq!(rule.judge(NodeCounts::new(8, 2, 0)), Room::Busy); // exactly 80% is refused
/// assert_eq!(rule.judge(NodeCounts::new(1, 0, 9)), Room::Busy); // nothing is idle
/// assert_eq!(rule.with_busy_percent(20).judge(NodeCounts::new(2, 8, 0)), Room::Busy);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CapacityRule {
    busy_percent: u8,
}

impl CapacityRequest {
    /// Asks about `clusters` for no step in particular.
    pub fn new(clusters: Vec<String>, now: Timestamp) -> Self {
        Self { clusters, now, upcoming: None }
    }
}

impl UpcomingStep {
    /// The start of a run of `family`, or of its refresh.
    pub fn new(family: impl Into<String>, stage: Option<Stage>) -> Self {
        Self { family: family.into(), stage }
    }
}

impl NodeCounts {
    /// Nodes that are allocated in whole or in part, idle, and down, drained or otherwise unusable.
    pub fn new(busy: u64, idle: u64, unusable: u64) -> Self {
        Self { busy, idle, unusable }
    }
}

impl fmt::Debug for NodeCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NodeCounts").finish_non_exhaustive()
    }
}

impl Default for CapacityRule {
    fn default() -> Self {
        Self { busy_percent: 80 }
    }
}

impl CapacityRule {
    /// Sets the busy share, in percent, at which a cluster is refused.
    #[must_use]
    pub fn with_busy_percent(self, busy_percent: u8) -> Self {
        Self { busy_percent }
    }

    /// The verdict on a cluster with these nodes.
    pub fn judge(self, nodes: NodeCounts) -> Room {
        let busy = u128::from(nodes.busy);
        let total = busy + u128::from(nodes.idle) + u128::from(nodes.unusable);
        if total == 0 {
            Room::Unknown("it lists no nodes".to_owned())
        } else if nodes.idle > 0 && busy * 100 < total * u128::from(self.busy_percent) {
            Room::Available
        } else {
            Room::Busy
        }
    }
}
