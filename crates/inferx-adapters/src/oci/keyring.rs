//! Where each host's credentials come from.

use std::collections::HashMap;

use super::{Credentials, DockerConfig};

#[derive(Debug, Default)]
pub(super) struct Keyring {
    pub(super) given: HashMap<String, Credentials>,
    pub(super) docker: DockerConfig,
}

impl Keyring {
    pub(super) fn find(&self, host: &str) -> Option<Credentials> {
        self.given.get(host).cloned().or_else(|| self.docker.find(host))
    }
}
