//! The projects whose source is read.

use inferx_audit::engine::{Engine, Profile, Revision};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Project {
    pub(super) package: &'static str,
    pub(super) repository: &'static str,
    /// Where its repository keeps the Python package.
    pub(super) package_folder: &'static str,
    pub(super) has_wheels: bool,
}

pub(super) const DYNAMO: Project = Project {
    package: "ai-dynamo",
    repository: "ai-dynamo/dynamo",
    package_folder: "components/src/dynamo",
    has_wheels: true,
};

impl From<Engine> for Project {
    fn from(engine: Engine) -> Self {
        let Profile { package, repository, package_folder, has_wheels, .. } = *engine.profile();
        Self { package, repository, package_folder, has_wheels }
    }
}

/// What git calls a revision. Each of the projects tags a release with `v` and its version.
pub(super) fn git_name(revision: &Revision) -> String {
    match revision {
        Revision::Release(version) => format!("v{version}"),
        _ => revision.to_string(),
    }
}
