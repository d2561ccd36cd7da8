//! Picks a family's shell script the way the launchers in `runners/` do.

use std::collections::{BTreeSet, HashMap};

use memchr::memmem;

use crate::{
    repo::{Family, Repository, SearchItem, Workload},
    yaml::Problem,
};

const LLM_D: &str = "llmd-vllm";
/// Each is listed by itself, since it may be a link.
const FOLDERS: [&str; 6] = [
    "",
    "single_node",
    "single_node/fixed_seq_len",
    "single_node/agentic",
    "multi_node",
    "multi_node/agentic",
];

/// A shell script of the repository that a family's jobs run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaunchScript {
    /// From the repository root, with links followed.
    pub path: String,
}

/// The scripts of a repository, and how each of its launchers names them.
#[derive(Debug)]
pub(super) struct Scripts {
    /// From the project root.
    existing: BTreeSet<String>,
    /// By the runner's name up to its `_`.
    launchers: HashMap<String, Naming>,
}

/// The names that a launcher tries.
#[derive(Clone, Copy, Debug)]
struct Naming {
    /// It first tries the name that ends in the framework.
    tries_framework: bool,
    /// It falls back to a name that ends in `_trt` or `_atom` for that framework.
    marks_trt: bool,
    marks_atom: bool,
}

impl Naming {
    /// For a runner whose launcher is not in the repository.
    const USUAL: Self = Self { tries_framework: true, marks_trt: true, marks_atom: true };

    fn of(launcher: &[u8]) -> Self {
        let has = |text: &str| memmem::find(launcher, text.as_bytes()).is_some();
        let marked = ["_${FRAMEWORK}${SPEC_SUFFIX}", "_${FRAMEWORK:-}${SPEC_SUFFIX}"];
        Self {
            tries_framework: marked.into_iter().any(has),
            marks_trt: has("'_trt'"),
            marks_atom: has("'_atom'"),
        }
    }
}

impl Scripts {
    pub(super) fn read(repo: &Repository) -> Result<Self, Problem> {
        let list = |folder: &str| {
            let path = repo.path(folder).unwrap_or_default();
            repo.files().list(&path).map_err(|error| Problem::unread(&path, error))
        };
        let in_project = |path: &String| path[repo.project_root().len()..].trim_start_matches('/').to_owned();
        let mut existing = BTreeSet::new();
        for folder in FOLDERS {
            let paths = list(&format!("benchmarks/{folder}"))?;
            existing.extend(paths.iter().filter(|path| path.ends_with(".sh")).map(in_project));
        }
        let mut launchers = HashMap::new();
        for path in list("runners")? {
            let Some(name) = path.rsplit_once("/launch_").and_then(|(_, name)| name.strip_suffix(".sh"))
            else {
                continue;
            };
            let bytes =
                repo.files().read(&path).map_err(|error| Problem::unread(&path, error))?.unwrap_or_default();
            if memmem::find(&bytes, b"SPEC_SUFFIX").is_some() {
                launchers.insert(name.to_owned(), Naming::of(&bytes));
            }
        }
        Ok(Self { existing, launchers })
    }

    /// Whether the tree holds launch scripts at all. A copy of the configs alone does not.
    pub(super) fn are_present(&self) -> bool {
        self.existing.iter().any(|path| !path.contains("/srt-slurm-recipes/"))
    }

    /// The scripts that the family's runners pick, or else the names that none of them finds.
    pub(super) fn of(&self, repo: &Repository, family: &Family) -> BTreeSet<Result<String, String>> {
        let mut picked = BTreeSet::new();
        for scenario in family.scenarios() {
            for item in scenario.items().iter().filter(|item| runs_script(family, item)) {
                let tried: Vec<_> = self
                    .namings(repo, family)
                    .map(|it| names(family, scenario.workload(), item, it))
                    .collect();
                let found =
                    |names: &Vec<String>| names.iter().find(|name| self.existing.contains(*name)).cloned();
                let scripts: Vec<_> = tried.iter().filter_map(found).collect();
                if scripts.is_empty() {
                    picked.extend(tried.into_iter().flatten().take(1).map(Err));
                }
                picked.extend(scripts.into_iter().map(Ok));
            }
        }
        picked
    }

    fn namings(&self, repo: &Repository, family: &Family) -> impl Iterator<Item = Naming> {
        let runners = repo.runners().with_label(family.runner()).unwrap_or_default();
        let launchers: BTreeSet<_> = runners.iter().filter_map(|runner| runner.split('_').next()).collect();
        let known: Vec<_> =
            launchers.into_iter().filter_map(|name| self.launchers.get(name).copied()).collect();
        let usual = known.is_empty().then_some(Naming::USUAL);
        known.into_iter().chain(usual)
    }
}

/// Whether any point of the family is started by a script.
pub(super) fn is_needed(family: &Family) -> bool {
    family.items().any(|item| runs_script(family, item))
}

/// An llm-d recipe only holds settings for its script.
fn runs_script(family: &Family, item: &SearchItem) -> bool {
    item.recipes(family)
        .all(|recipe| recipe.is_eval() || (recipe.is_setting() && family.framework() == LLM_D))
}

/// From the project root, in the order in which they are tried.
fn names(family: &Family, workload: Workload, item: &SearchItem, naming: Naming) -> Vec<String> {
    let (framework, is_agentic) = (family.framework(), workload == Workload::Agentic);
    let stem = format!("{}_{}_{}", family.model_prefix(), family.precision(), family.hardware());
    if family.is_multinode() {
        let folders: &[_] =
            if is_agentic { &["multi_node/agentic/", "multi_node/"] } else { &["multi_node/", ""] };
        let is_wrapper = matches!(framework, LLM_D | "tilert");
        let endings: &[_] = if is_wrapper { &["-disagg", ""] } else { &[""] };
        let folders = folders.iter().take(if is_wrapper || !is_agentic { 2 } else { 1 });
        let in_folder = |folder| {
            endings
                .iter()
                .map(|end| format!("benchmarks/{folder}{stem}_{framework}{end}.sh"))
                .collect::<Vec<_>>()
        };
        return folders.flat_map(in_folder).collect();
    }
    let mtp = if item.spec_decoding() == "mtp" { "_mtp" } else { "" };
    let marks = (framework == "trt" && naming.marks_trt) || (framework == "atom" && naming.marks_atom);
    let marked = format!("_{framework}");
    let endings = [naming.tries_framework.then_some(marked.as_str()), Some(if marks { &marked } else { "" })];
    // The oldest layouts have no folder for fixed lengths, or for single nodes.
    let folders: &[_] = if is_agentic {
        &["single_node/agentic/"]
    } else {
        &["single_node/fixed_seq_len/", "single_node/", ""]
    };
    let in_folder = |folder| {
        endings
            .iter()
            .flatten()
            .map(|end| format!("benchmarks/{folder}{stem}{end}{mtp}.sh"))
            .collect::<Vec<_>>()
    };
    folders.iter().flat_map(in_folder).collect()
}
