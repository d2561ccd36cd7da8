//! Other work on a family: the existing bot's claims, and open pull requests.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, PoisonError},
};

use inferx_config::{
    launch::Launches,
    repo::{Family, Repository},
};
use inferx_registry::CommitId;
use inferx_report::pull::Rival;

use super::subject::master;
use crate::{Error, Policy, Ports, Pull, hash::upstream_hash};

/// Klaud Cold's claims. They are read and never written: it stops on one that it cannot parse.
const CLAIM_PREFIX: &str = "klaud/claim-";
const CANDIDATE_PREFIXES: [&str; 2] = ["klaud/auto-", "klaude/auto-"];

/// Remembers what each open pull request changes, for as long as its head stays.
#[derive(Debug, Default)]
pub(crate) struct Rivals(Mutex<HashMap<(u64, CommitId), Arc<Touched>>>);

/// The branches and open pull requests that could be about some family.
#[derive(Debug)]
pub(crate) struct OtherWork {
    own_prefix: String,
    branches: BTreeSet<String>,
    pulls: Vec<(Pull, Arc<Touched>)>,
}

#[derive(Debug)]
struct Touched {
    paths: BTreeSet<String>,
    families: BTreeSet<String>,
}

impl Rivals {
    pub(crate) fn look(&self, ports: &Ports, policy: &Policy, main: &Repository) -> Result<OtherWork, Error> {
        let (forge, mut branches) = (&ports.forge, BTreeSet::new());
        for prefix in ["klaud", &policy.branch_prefix] {
            branches.extend(forge.branches(prefix)?.into_iter().map(|branch| branch.name));
        }
        let known = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let mut pulls = Vec::new();
        for pull in forge.open_pulls()? {
            let touched = match known.get(&(pull.number, pull.head.clone())) {
                Some(touched) => touched.clone(),
                None => Touched::by(ports, &pull, main)?.into(),
            };
            pulls.push((pull, touched));
        }
        let open = pulls.iter().map(|(pull, touched)| ((pull.number, pull.head.clone()), touched.clone()));
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = open.collect();
        Ok(OtherWork { own_prefix: policy.branch_prefix.clone(), branches, pulls })
    }
}

impl OtherWork {
    pub(crate) fn without_branch(mut self, own: &str) -> Self {
        self.branches.remove(own);
        self.pulls.retain(|(pull, _)| pull.branch != own);
        self
    }

    /// Sharing a model or an image is no overlap; changing the entry or a launch file is.
    pub(crate) fn against(
        &self,
        repository: &Repository,
        launches: &Launches<'_>,
        family: &Family,
    ) -> Result<Option<Rival>, Error> {
        let (family_id, candidate_id) = ids(repository, family);
        let prefixes = || CANDIDATE_PREFIXES.into_iter().chain([self.own_prefix.as_str()]);
        let files = if self.pulls.is_empty() { Vec::new() } else { launches.of(family).files()? };
        let overlaps = |(pull, touched): &&(Pull, Arc<Touched>)| {
            prefixes().any(|prefix| pull.branch.starts_with(&format!("{prefix}{family_id}-")))
                || touched.families.contains(family.name())
                || files.iter().any(|path| touched.paths.contains(path))
        };
        let candidates = prefixes().map(|prefix| format!("{prefix}{candidate_id}"));
        let mut claims = [format!("{CLAIM_PREFIX}{family_id}")].into_iter().chain(candidates);
        let pull = self.pulls.iter().find(overlaps).map(|(pull, _)| Rival::Pull(pull.number));
        Ok(pull.or_else(|| claims.find(|name| self.branches.contains(name)).map(Rival::Branch)))
    }
}

/// Upstream's names for a family, and for a refresh away from its present image.
pub(crate) fn ids(repository: &Repository, family: &Family) -> (String, String) {
    let family_id = upstream_hash(&format!("{}:{}", master(repository, family), family.name()));
    let image = match family.image_text().split_once('#') {
        Some((host, rest)) if host.contains(['.', ':']) && !rest.is_empty() => format!("{host}/{rest}"),
        _ => family.image_text().to_owned(),
    };
    let candidate_id = format!("{family_id}-{}", upstream_hash(&image));
    (family_id, candidate_id)
}

impl Touched {
    fn by(ports: &Ports, pull: &Pull, main: &Repository) -> Result<Self, Error> {
        let diff = ports.forge.pull_diff(pull)?;
        let paths: BTreeSet<_> = diff.paths.into_iter().collect();
        let mut families = BTreeSet::new();
        if paths
            .iter()
            .any(|path| path.ends_with("-master.yaml") || main.masters().any(|it| it.path() == path))
        {
            let (before, after) = (readable(ports, &diff.merge_base)?, readable(ports, &pull.head)?);
            for (one, other) in [(&before, &after), (&after, &before)] {
                let kept = |family: &Family| {
                    let counterpart = other.as_ref().and_then(|other| other.family(family.name()).ok());
                    counterpart.is_some_and(|counterpart| counterpart.node() == family.node())
                };
                let edited =
                    one.iter().flat_map(Repository::families).filter(|family| paths.contains(family.file()));
                families.extend(edited.filter(|family| !kept(family)).map(|family| family.name().to_owned()));
            }
        }
        Ok(Self { paths, families })
    }
}

/// `None` if the configs at this commit are broken. Every family in a changed file then counts
/// as changed, since nothing shows that it is not.
fn readable(ports: &Ports, commit: &CommitId) -> Result<Option<Repository>, Error> {
    match ports.repository_at(commit) {
        Err(Error::Config(_) | Error::NoRepository(_)) => Ok(None),
        repository => repository.map(Some),
    }
}
