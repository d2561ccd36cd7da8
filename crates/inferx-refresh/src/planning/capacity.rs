//! Whether a family's clusters have room.

use inferx_registry::Timestamp;

use crate::{CapacityRequest, Error, MissingPort, Occasion, Policy, Ports, Room, journal::Subject};

/// The clusters of `subject` that have no room, or did not say.
pub(crate) fn clusters_without_room(
    policy: &Policy,
    ports: &Ports,
    subject: &Subject,
    occasion: Occasion,
    now: Timestamp,
) -> Result<Vec<String>, Error> {
    if !policy.checks_capacity {
        return Ok(Vec::new());
    }
    let capacity = ports.capacity.as_ref().ok_or(Error::MissingPort(MissingPort::Capacity))?;
    let rooms = capacity.room(&CapacityRequest {
        clusters: subject.clusters.clone(),
        now,
        occasion: Some(occasion),
    })?;
    let lacking =
        subject.clusters.iter().enumerate().filter(|(index, _)| rooms.get(*index) != Some(&Room::Available));
    Ok(lacking.map(|(_, cluster)| cluster.clone()).collect())
}
