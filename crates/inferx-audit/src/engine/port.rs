//! Where surfaces come from.

use std::sync::Arc;

use inferx_registry::{PortError, PortErrorKind};

use super::{BrokenImport, Dynamo, Engine, Revision, Surface, Version};

/// The source of the engines, and of Dynamo, at any revision.
///
/// A revision that cannot be had is `NotFound`, and a layout that cannot be read is `Malformed`.
/// An answer is always about the revision that was asked for, never a near one.
pub trait Engines: Send + Sync {
    /// The engine's published versions, oldest first.
    fn releases(&self, engine: Engine) -> Result<Vec<Version>, PortError>;

    /// What the engine accepts at a revision.
    fn surface(&self, engine: Engine, revision: &Revision) -> Result<Arc<Surface>, PortError>;

    /// Dynamo's published versions, oldest first, development builds included.
    fn dynamo_releases(&self) -> Result<Vec<Version>, PortError> {
        Err(no_dynamo())
    }

    /// What Dynamo, at a revision, needs from the engine.
    fn dynamo(&self, _engine: Engine, _dynamo: &Revision) -> Result<Arc<Dynamo>, PortError> {
        Err(no_dynamo())
    }

    /// The imports of Dynamo at `dynamo` that the engine at `revision` cannot serve. None is
    /// evidence that the two work together, not proof.
    fn broken_imports(
        &self,
        _engine: Engine,
        _revision: &Revision,
        _dynamo: &Revision,
    ) -> Result<Vec<BrokenImport>, PortError> {
        Err(no_dynamo())
    }
}

fn no_dynamo() -> PortError {
    PortError::new(PortErrorKind::Unsupported, "engines", "this source does not have Dynamo")
}
