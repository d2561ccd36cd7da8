//! A repository's master configs and runners, in any of upstream's layouts.
//!
//! ```
//! use std::sync::Arc;
//! use inferx_config::{files::MemoryFiles, repo::Repository};
//!
//! let master = "
//! tiny-fp8-h200-vllm:
//!   {image: 'vllm/vllm-openai:v0.21.0', model: acme/tiny, model-prefix: tiny, precision: fp8,
//!    framework: vllm, runner: h200, multinode: false,
//!    scenarios: {fixed-seq-len: [{isl: 1024, osl: 1024, search-space: [{tp: 1, conc-list: [4]}]}]}}
//! unfinished: {model: acme/tiny}
//! ";
//! let repository = Repository::load(Arc::new(MemoryFiles::new().with("configs/nvidia-master.yaml", master)))?;
//! assert_eq!(repository.family("tiny-fp8-h200-vllm")?.image()?.tag(), Some("v0.21.0"));
//! assert_eq!(repository.problems().len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod dialect;
mod error;
mod family;
mod keys;
mod layout;
mod read;
mod recipe_ref;
mod repository;
mod rules;
mod runners;
mod scenario;
mod table;

pub(crate) use dialect::{Dialect, Feature};
pub use error::{FamilyError, LoadError};
pub use family::Family;
pub(crate) use keys::unknown_keys;
pub use layout::Layout;
pub use recipe_ref::RecipeRef;
pub(crate) use recipe_ref::setting_path;
pub(crate) use repository::LaunchedFiles;
pub use repository::Repository;
pub(crate) use rules::faults;
pub(crate) use runners::Shape;
pub use runners::{Cluster, Runners, StagedModel};
pub(crate) use scenario::{Concurrencies, Topology, Worker};
pub use scenario::{Scenario, SearchItem, Workload};
