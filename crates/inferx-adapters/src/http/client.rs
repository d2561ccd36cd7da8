//! The settings of one service's requests.

use std::time::Duration;

use inferx_registry::{PortError, PortErrorKind};

/// How requests to one service are sent. Making or cloning one costs nothing: connections and
/// TLS are set up on first use, and shared.
#[derive(Clone, Debug)]
pub(crate) struct Client {
    pub(super) service: String,
    pub(super) timeout: Duration,
    pub(super) retries: u32,
    pub(super) backoff: Duration,
}

impl Client {
    /// Errors name `service`.
    pub(crate) fn new(service: impl Into<String>) -> Self {
        Self {
            service: service.into(),
            timeout: Duration::from_secs(30),
            retries: 2,
            backoff: Duration::from_millis(200),
        }
    }

    /// The time for one attempt, body included. Default: 30 s.
    pub(crate) fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// How often a request is repeated after a passing failure. Default: twice.
    pub(crate) fn with_retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    /// The pause before the first retry, which then doubles. Default: 200 ms.
    pub(crate) fn with_backoff(self, backoff: Duration) -> Self {
        Self { backoff, ..self }
    }

    pub(crate) fn error(&self, kind: PortErrorKind, message: impl Into<String>) -> PortError {
        PortError::new(kind, &self.service, message)
    }
}
