//! Which of the generator's later behaviours a repository has.
//!
//! They came one by one, between the changes of layout. A repository that holds its generator shows
//! them by the names in its source; without one, the configs give the era.

use std::sync::Arc;

use inferx_registry::PortError;
use memchr::memmem;

use super::{Family, Layout, Topology};
use crate::files::Files;

/// Where generators have lived, from the project root, the newest first.
const SOURCES: [&[&str]; 2] = [
    &["infx/matrix/validation.py", "infx/matrix/generate.py", "infx/matrix/fingerprint.py"],
    &["utils/matrix_logic/validation.py", "utils/matrix_logic/generate_sweep_configs.py"],
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Era {
    DotGithub,
    Scripts,
    Recipes,
    Fragments,
    GpusPerWorker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Feature {
    /// `max-model-len` leaves 200 tokens of room, and not yet 256.
    NarrowContext,
    /// The lengths 1024 and 8192 have a short name too.
    LongOutputName,
    /// Rows spell out `pp`.
    PipelineSize,
    /// Rows spell out `dcp-size` and `pcp-size`.
    ContextSizes,
    /// Disaggregation names its transfer engine, and AgentX its cluster and offloading.
    ComponentRules,
    /// AgentX rows have `total-cpu-dram-gb`.
    DramBudget,
    /// Multi-node rows work it out, and do not leave it at 0.
    MultiNodeDram,
    /// Disaggregated ones also have `decode-cpu-dram-gb`.
    DecodeDramBudget,
    /// Multi-node rows have `node-count`.
    NodeCount,
    /// It counts the nodes of a recipe's services and dedicated roles.
    ServiceNodes,
    /// It reads `zip_override_*` variants too.
    ZipNodes,
    /// Evals name their framework and suite, and two AgentX models have suites of their own.
    EvalSuites,
    /// Every AgentX family runs GSM8K, and evals that the dashboard cannot tell apart run once.
    AgenticEvals,
    /// AgentX runs GSM8K once for each set of variables that its recipes give the engine.
    EvalPerEnvironment,
    /// A fingerprint covers the recipe as well as the row.
    RecipeFingerprints,
    /// `--model-prefix dsv4` no longer selects `dsv41-*`.
    WholeModelPrefix,
}

/// Each feature, the text that a generator with it has, and the eras that are taken to have it.
const FEATURES: [(Feature, &str, &[Era]); 16] = [
    (Feature::NarrowContext, "osl + 200", &[]),
    (Feature::LongOutputName, "\"1k8k\"", &[]),
    (Feature::PipelineSize, "Fields.PP.", since(Era::DotGithub)),
    (Feature::ContextSizes, "dcp-size", since(Era::DotGithub)),
    (Feature::ComponentRules, "kv-p2p-transfer", since(Era::Scripts)),
    (Feature::DramBudget, "agentic_dram_offload_gb", before(Era::GpusPerWorker)),
    (Feature::MultiNodeDram, "worker_gpus_per_node", since(Era::DotGithub)),
    (Feature::DecodeDramBudget, "Fields.DECODE_CPU_DRAM_GB", &[]),
    (Feature::NodeCount, "node-count", since(Era::Recipes)),
    (Feature::ServiceNodes, "colocate_with_frontend", since(Era::Fragments)),
    (Feature::ZipNodes, "\"zip_override_\"", since(Era::GpusPerWorker)),
    (Feature::EvalSuites, "eval-framework", since(Era::Recipes)),
    (Feature::AgenticEvals, "app_eval_identity", since(Era::Fragments)),
    (Feature::EvalPerEnvironment, "engine_environment", &[]),
    (Feature::RecipeFingerprints, "concrete_recipes", since(Era::Fragments)),
    (Feature::WholeModelPrefix, "f\"{p}-\"", since(Era::GpusPerWorker)),
];

const ERAS: &[Era] = &[Era::DotGithub, Era::Scripts, Era::Recipes, Era::Fragments, Era::GpusPerWorker];

const fn since(era: Era) -> &'static [Era] {
    ERAS.split_at(era as usize).1
}

const fn before(era: Era) -> &'static [Era] {
    ERAS.split_at(era as usize).0
}

/// The source of a repository's own generator.
#[derive(Clone, Debug)]
pub(super) struct Generator(Vec<Arc<[u8]>>);

impl Generator {
    /// `None` if the project has none.
    pub(super) fn read(files: &dyn Files, project_root: &str) -> Result<Option<Self>, PortError> {
        let read = |path: &&str| files.read(format!("{project_root}/{path}").trim_start_matches('/'));
        for paths in SOURCES {
            let found: Vec<_> =
                paths.iter().filter_map(|path| read(path).transpose()).collect::<Result<_, _>>()?;
            if found.len() > 1 {
                return Ok(Some(Self(found)));
            }
        }
        Ok(None)
    }

    /// Whether a generator is read from this path, which is from the repository's root.
    pub(super) fn is_at(path: &str) -> bool {
        SOURCES.iter().copied().flatten().any(|source| path.ends_with(source))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Dialect {
    features: Vec<Feature>,
    source: Option<Vec<u8>>,
}

impl Dialect {
    pub(super) fn of(generator: Option<Generator>, layout: Layout, families: &[Family]) -> Self {
        let source = generator.map(|it| it.0.concat());
        let era = era(layout, families);
        let has = |(_, marker, eras): &&(Feature, &str, &[Era])| match &source {
            Some(source) => memmem::find(source, marker.as_bytes()).is_some(),
            None => eras.contains(&era),
        };
        Self { features: FEATURES.iter().filter(has).map(|&(feature, ..)| feature).collect(), source }
    }

    pub(crate) fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// Whether the repository's own generator has a name for this key; `None` if it has no generator.
    pub(crate) fn knows(&self, key: &str) -> Option<bool> {
        let source = self.source.as_ref()?;
        let spellings = [format!("'{key}'"), format!("\"{key}\""), format!("    {key}: ")];
        Some(spellings.iter().any(|spelling| memmem::find(source, spelling.as_bytes()).is_some()))
    }
}

fn era(layout: Layout, families: &[Family]) -> Era {
    let mut topologies = families.iter().flat_map(Family::items).map(|item| &item.topology);
    match layout {
        Layout::Fragments if topologies.any(|topology| topology.first().gpus.is_some()) => Era::GpusPerWorker,
        Layout::Fragments => Era::Fragments,
        Layout::Recipes => Era::Recipes,
        Layout::Scripts if topologies.any(|topology| matches!(topology, Topology::Aggregated(_))) => {
            Era::Recipes
        }
        Layout::Scripts => Era::Scripts,
        Layout::DotGithub => Era::DotGithub,
    }
}
