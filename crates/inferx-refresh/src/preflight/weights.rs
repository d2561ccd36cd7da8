//! Where a family's jobs will look for their weights on one cluster.

use inferx_config::{
    launch::Launches,
    repo::{Cluster, SearchItem},
    shell::Shell,
    yaml::{Node, Problem},
};

use super::{
    Checkpoint, Finding,
    Severity::{Error, Warning},
    Storage, Survey, Verdict,
    finding::Fact,
    launcher::Listing,
    site::Site,
};

/// Upstream's table of exceptions to `runners.yaml`, which exists only as code.
const OVERRIDES: &str = "infx/launch/drivers/srt/models.py";

/// The distinct sources of the family's search-space items.
pub(super) struct Weights(Vec<Source>);

#[derive(Clone, Debug, PartialEq)]
enum Source {
    Staged(Checkpoint),
    StagedSomewhere,
    /// Jobs download it into this folder, and take whatever they find there for the whole.
    Downloaded(Checkpoint),
    /// Jobs fetch it from the Hub, by way of this shared folder.
    Hub(Option<String>),
    Missing,
    Undeclared,
}

impl Weights {
    pub(super) fn locate(site: &Site<'_>) -> Result<Self, Problem> {
        let usual = match (by_facts(site), site.declared.filter(|cluster| cluster.node().is_some())) {
            (Some(source), _) => source,
            (None, Some(cluster)) => by_runners_file(site, cluster)?,
            (None, None) => by_launcher(site)?,
        };
        let mut sources = Vec::new();
        for item in site.subject.family.items() {
            let source = by_setting(site, item).unwrap_or_else(|| usual.clone());
            if !sources.contains(&source) {
                sources.push(source);
            }
        }
        Ok(Self(sources))
    }

    pub(super) fn checkpoints(&self) -> Vec<Checkpoint> {
        self.0.iter().filter_map(Source::checkpoint).cloned().collect()
    }

    /// Whether jobs would create this folder, so that its absence is no fault.
    pub(super) fn is_download(&self, path: &str) -> bool {
        self.0.iter().any(|source| matches!(source, Source::Downloaded(target) if target.path == path))
    }

    pub(super) fn all_seen_ready(&self, survey: &Survey) -> bool {
        self.0.iter().all(|source| source.seen_ready(survey))
    }

    /// A download that was seen to be complete races with nothing.
    pub(super) fn findings(&self, site: &Site<'_>, survey: Option<&Survey>) -> Vec<Finding> {
        let open = self.0.iter().filter(|source| !survey.is_some_and(|survey| source.seen_ready(survey)));
        let finding = |source: &Source| {
            let model = site.subject.family.model().to_owned();
            let (fact, severity) = match source {
                Source::Staged(_) => return None,
                Source::StagedSomewhere => (Fact::ModelPathUnknown { model }, Warning),
                Source::Downloaded(target) => {
                    (Fact::DownloadRace { model, folder: Some(target.path.clone()) }, Warning)
                }
                Source::Hub(folder) => (Fact::DownloadRace { model, folder: folder.clone() }, Warning),
                Source::Missing => (Fact::ModelNotStaged { model }, Error),
                Source::Undeclared => (Fact::ModelUndeclared { model }, Warning),
            };
            Some(fact.on(site.id, severity))
        };
        open.filter_map(finding).collect()
    }
}

impl Source {
    fn checkpoint(&self) -> Option<&Checkpoint> {
        match self {
            Self::Staged(checkpoint) | Self::Downloaded(checkpoint) => Some(checkpoint),
            _ => None,
        }
    }

    fn seen_ready(&self, survey: &Survey) -> bool {
        let Some(checkpoint) = self.checkpoint() else { return false };
        let mut looks = survey.sightings.iter().filter(|seen| seen.path == checkpoint.path).peekable();
        looks.peek().is_some() && looks.all(|seen| seen.verdict == Verdict::Ready)
    }
}

/// A `MODEL_PATH=` among an item's additional settings wins over everything.
fn by_setting(site: &Site<'_>, item: &SearchItem) -> Option<Source> {
    let path = item.settings().filter_map(|setting| setting.text()?.strip_prefix("MODEL_PATH=")).last()?;
    Some(if path.contains('$') { Source::StagedSomewhere } else { staged_at(site, path.to_owned()) })
}

fn by_facts(site: &Site<'_>) -> Option<Source> {
    let names = [site.subject.family.model(), basename(site)];
    if let Some(path) = names.iter().find_map(|&name| site.facts.model_paths.get(name)) {
        return Some(staged_at(site, path.clone()));
    }
    site.facts
        .staged_models
        .iter()
        .any(|name| names.contains(&name.as_str()))
        .then(|| staged_in(site, site.facts.model_dir.as_ref()))
}

fn by_runners_file(site: &Site<'_>, cluster: &Cluster) -> Result<Source, Problem> {
    let family = site.subject.family;
    let volume = |name| site.at(&["slurm", "volumes", name, "path"])?.text().map(str::to_owned);
    Ok(match cluster.staged_model(family.model()) {
        Some(staged) if family.is_multinode() || cluster.stages_single_node_models() => {
            let storage = if staged.is_node_local { Storage::NodeLocal } else { Storage::Shared };
            checkpoint(staged.path, site.facts.storage.unwrap_or(storage))
        }
        Some(_) => not_staged(site, Source::Hub(volume("hf-hub-cache"))),
        None if family.is_multinode() && names_an_alias(site)? => {
            let overrides = site.subject.read(OVERRIDES)?;
            let may_be_overridden =
                overrides.is_some_and(|(_, text)| text.contains(&format!("\"{}\"", site.id)));
            if may_be_overridden { Source::Undeclared } else { Source::Missing }
        }
        None => {
            let downloads = site.at(&["models", "download-root"]).and_then(Node::text);
            not_staged(site, Source::Hub(volume(downloads.unwrap_or("hf-hub-cache"))))
        }
    })
}

/// Launchers keep `STAGED_MODELS` for single-node jobs, and choose other paths in code.
fn by_launcher(site: &Site<'_>) -> Result<Source, Problem> {
    let shell = Shell::new(site.subject.repository.files().clone());
    let (family, facts) = (site.subject.family, &site.facts);
    let mut listings = Vec::new();
    for (path, text) in site.launchers.iter().filter(|(_, text)| text.contains("STAGED_MODELS")) {
        listings.extend(Listing::read(
            &shell.follow_text(path, text)?,
            text,
            basename(site),
            family.model_prefix(),
        ));
    }
    Ok(match listings.into_iter().min_by_key(|listing| listing.is_staged) {
        Some(Listing { is_staged: true, .. }) if family.is_multinode() => Source::StagedSomewhere,
        Some(Listing { is_staged: true, folder }) => {
            staged_in(site, facts.model_dir.as_ref().or(folder.as_ref()))
        }
        Some(Listing { folder, .. }) if !family.is_multinode() => {
            not_staged(site, folder.map_or(Source::Hub(None), |folder| downloaded_to(site, &folder)))
        }
        _ if facts.staged_models.is_empty() && facts.model_paths.is_empty() => {
            not_staged(site, Source::Undeclared)
        }
        _ => not_staged(site, Source::Hub(None)),
    })
}

/// Whether a recipe's `model.path` is neither a Hub id nor a folder, and so needs a staged model.
fn names_an_alias(site: &Site<'_>) -> Result<bool, Problem> {
    let launches = Launches::of_families(site.subject.repository, [site.subject.family]);
    let launch = launches.of(site.subject.family);
    let mut paths = launch.variants().filter_map(|variant| variant.get(&["model", "path"])?.text());
    let is_alias = paths.any(|path| !path.starts_with("hf:") && !path.starts_with('/'));
    launch.problems().iter().find(|it| it.outage().is_some()).cloned().map_or(Ok(is_alias), Err)
}

fn not_staged(site: &Site<'_>, otherwise: Source) -> Source {
    match &site.facts.download_dir {
        _ if site.facts.downloads == Some(false) => Source::Missing,
        Some(folder) => downloaded_to(site, folder),
        None => otherwise,
    }
}

fn downloaded_to(site: &Site<'_>, folder: &str) -> Source {
    Source::Downloaded(Checkpoint::new(under(folder, site), Storage::Shared))
}

fn staged_in(site: &Site<'_>, folder: Option<&String>) -> Source {
    folder.map_or(Source::StagedSomewhere, |folder| staged_at(site, under(folder, site)))
}

/// Asking every node is right for either kind of storage, so it is the default.
fn staged_at(site: &Site<'_>, path: String) -> Source {
    checkpoint(path, site.facts.storage.unwrap_or(Storage::NodeLocal))
}

/// A relative path names nothing that a probe could look at.
fn checkpoint(path: String, storage: Storage) -> Source {
    if path.starts_with('/') || path.starts_with("~/") {
        Source::Staged(Checkpoint::new(path, storage))
    } else {
        Source::StagedSomewhere
    }
}

fn under(folder: &str, site: &Site<'_>) -> String {
    format!("{}/{}", folder.trim_end_matches('/'), basename(site))
}

fn basename<'a>(site: &Site<'a>) -> &'a str {
    let model = site.subject.family.model();
    model.rsplit_once('/').map_or(model, |(_, name)| name)
}
