//! Whether a family's clusters have room.

use inferx_registry::Timestamp;

use crate::{CapacityRequest, Error, MissingPort, Policy, Ports, Room, UpcomingStep, journal::Subject};

/// The clusters of `subject` that have no room, or did not say.
pub(crate) fn clusters_without_room(
    policy: &Policy,
    ports: &Ports,
    subject: &Subject,
    upcoming: UpcomingStep,
    now: Timestamp,
) -> Result<Vec<String>, Error> {
    if !policy.checks_capacity {
        return Ok(Vec::new());
    }
    let capacity = ports.capacity.as_ref().ok_or(Error::MissingPort(MissingPort::Capacity))?;
    let rooms = capacity.room(&CapacityRequest {
        clusters: subject.clusters.clone(),
        now,
        upcoming: Some(upcoming),
    })?;
    let lacking =
        subject.clusters.iter().enumerate().filter(|(index, _)| rooms.get(*index) != Some(&Room::Available));
    Ok(lacking.map(|(_, cluster)| cluster.clone()).collect())
}
