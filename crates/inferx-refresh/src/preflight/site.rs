//! One cluster, as the repository and its operators describe it.

use std::collections::BTreeMap;

use inferx_config::{
    repo::Cluster,
    yaml::{Node, Problem, Source},
};

use super::{ClusterFacts, Subject};

pub(super) struct Site<'a> {
    pub(super) id: &'a str,
    pub(super) subject: Subject<'a>,
    pub(super) declared: Option<&'a Cluster>,
    pub(super) facts: ClusterFacts,
    /// The path and text of each `runners/launch_*.sh` that may start the family there.
    pub(super) launchers: Vec<(String, String)>,
}

impl<'a> Site<'a> {
    /// Where the family can land. A runner label that no cluster claims stands for a cluster itself.
    pub(super) fn all(
        subject: &Subject<'a>,
        facts: &BTreeMap<String, ClusterFacts>,
    ) -> Result<Vec<Self>, Problem> {
        let site = |id, declared| {
            Ok(Self {
                id,
                subject: *subject,
                declared,
                facts: facts.get(id).cloned().unwrap_or_default(),
                launchers: launchers(subject, declared)?,
            })
        };
        let label = subject.family.runner();
        match subject.repository.clusters(subject.family).as_slice() {
            [] => Ok(vec![site(label.strip_prefix("cluster:").unwrap_or(label), None)?]),
            clusters => clusters.iter().map(|&cluster| site(cluster.id(), Some(cluster))).collect(),
        }
    }

    /// A value of the cluster's record in `runners.yaml`.
    pub(super) fn at(&self, route: &[&str]) -> Option<Node<'a>> {
        self.declared?.node()?.at(route)
    }
}

fn launchers(subject: &Subject<'_>, cluster: Option<&Cluster>) -> Result<Vec<(String, String)>, Problem> {
    let labelled = subject.repository.runners().with_label(subject.family.runner()).unwrap_or_default();
    let runners =
        labelled.iter().filter(|name| cluster.is_none_or(|cluster| cluster.runners().contains(name)));
    let mut stems: Vec<&str> = runners.filter_map(|name| name.split('_').next()).collect();
    stems.sort_unstable();
    stems.dedup();
    stems
        .into_iter()
        .filter_map(|stem| subject.read(&format!("runners/launch_{stem}.sh")).transpose())
        .collect()
}

impl Subject<'_> {
    /// A project file's path from the repository's root, and its text, if there is such a file.
    pub(super) fn read(&self, in_project: &str) -> Result<Option<(String, String)>, Problem> {
        let Some(path) = self.repository.path(in_project) else { return Ok(None) };
        Ok(Source::read(&**self.repository.files(), &path)?.map(|source| (path, source.text().to_owned())))
    }
}
