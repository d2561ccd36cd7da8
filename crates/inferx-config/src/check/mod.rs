//! Offline lints of a repository's configs, recipes and changelog.
//!
//! ```
//! use std::sync::Arc;
//! use inferx_config::{check::{Rule, check}, files::MemoryFiles, repo::Repository};
//! use inferx_registry::Catalog;
//!
//! let master = "
//! tiny-fp8-h200-vllm:
//!   {image: 'vllm/vllm-openai:latest', model: acme/tiny, model-prefix: tiny, precision: fp8,
//!    framework: vllm, runner: h200, multinode: false,
//!    scenarios: {fixed-seq-len: [{isl: 1024, osl: 1024, search-space: [{tp: 1, conc-list: [4]}]}]}}
//! ";
//! let repository = Repository::load(Arc::new(MemoryFiles::new().with("configs/nvidia-master.yaml", master)))?;
//! let findings = check(&repository, &Catalog::default(), &["tiny-fp8-h200-vllm"])?;
//! assert!(findings.iter().any(|finding| finding.rule == Rule::MutableTag.id()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod entry;
mod image;
mod launch;
mod report;
mod run;
mod variants;
mod versions;

pub use report::Rule;
pub use run::check;

pub use crate::{Finding, Severity};
