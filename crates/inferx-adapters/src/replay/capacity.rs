//! Capacity verdicts, filed under their step: a cluster may have room for one step and none
//! for the next.

use inferx_refresh::{Capacity, CapacityRequest, Room};
use inferx_registry::PortError;

use super::{Taped, runner::stage_words};

impl Capacity for Taped<dyn Capacity> {
    fn room(&self, request: &CapacityRequest) -> Result<Vec<Room>, PortError> {
        let upcoming = request.upcoming.as_ref().map_or_else(
            || "check".to_owned(),
            |it| format!("{} of {}", it.stage.map_or("refresh", stage_words), it.family),
        );
        let question = format!("{upcoming} on {}", request.clusters.join(" "));
        self.answer("capacity", &question, |capacity| capacity.room(request))
    }
}
