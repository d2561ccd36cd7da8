//! What identifies a family's state on the main branch.

use inferx_config::{
    launch::Launches,
    repo::{Family, Repository},
};

use crate::{Error, hash::short_hash, journal::Subject};

impl Subject {
    pub(crate) fn of(
        repository: &Repository,
        launches: &Launches<'_>,
        family: &Family,
    ) -> Result<Self, Error> {
        let entry =
            serde_json::to_vec(&family.node()).map_err(|error| family.node().problem(error.to_string()))?;
        let mut config = short_hash(&[&entry]);
        for path in launches.of(family).files()? {
            config = short_hash(&[&config, &path, &repository.files().read(&path)?.unwrap_or_default()]);
        }
        let (model, clusters) = (family.model().to_owned(), clusters(repository, family));
        Ok(Self { config, model, clusters, old_image: family.image()? })
    }
}

/// The clusters that the family can land on. A runner label that the repository does not map to
/// any stands for itself, so that the capacity check is asked about it and not skipped.
pub fn clusters(repository: &Repository, family: &Family) -> Vec<String> {
    let known: Vec<_> = repository.clusters(family).iter().map(|cluster| cluster.id().to_owned()).collect();
    let label = family.runner();
    if known.is_empty() { vec![label.strip_prefix("cluster:").unwrap_or(label).to_owned()] } else { known }
}

/// `configs/nvidia-master.yaml`, in every layout that has a project folder.
pub(crate) fn master<'a>(repository: &'a Repository, family: &'a Family) -> &'a str {
    let path = repository.master_path(family);
    path.strip_prefix(repository.project_root()).unwrap_or(path).trim_start_matches('/')
}
