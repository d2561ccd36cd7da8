//! Audits anyone's deployment files: shell and sbatch scripts, compose files, Dockerfiles and Kubernetes
//! manifests. It needs no repository.
//!
//! [`Reading`] finds the commands that start an engine. [`FileAuditor`] has them [checked](crate::check), and
//! makes the edits.
//!
//! ```
//! use std::sync::Arc;
//! use inferx_audit::deploy::Reading;
//! use inferx_config::files::MemoryFiles;
//!
//! let script = "docker run -e VLLM_USE_V1=1 vllm/vllm-openai:v0.10.2 \\\n  --model demo\n";
//! let reading = Reading::of(Arc::new(MemoryFiles::new().with("run.sh", script)), &["run.sh".to_owned()]);
//! let command = &reading.commands()[0];
//! assert_eq!(command.image.as_ref().and_then(|it| it.tag()), Some("v0.10.2"));
//! assert_eq!(command.arguments.iter().map(|it| it.text()).collect::<Vec<_>>(), ["--model", "demo"]);
//! assert_eq!(command.arguments[0].location().unwrap().to_string(), "run.sh:2");
//! assert_eq!(command.environment[0].value(), Some("1"));
//! ```

mod auditor;
mod command;
mod compose;
mod compose_line;
mod dockerfile;
mod edit;
mod env_file;
mod expand;
mod image;
mod invocation;
mod kubernetes;
mod mount;
mod options;
mod program;
mod project;
mod reader;
mod reading;
mod runner;
mod script;
mod survey;
mod text;
mod yaml;

#[doc(hidden)]
pub use crate::secrets::masked;
pub use auditor::{FileAuditor, Request};
pub use command::{Command, Variable, Word};
pub use reading::Reading;
pub use survey::FileSurvey;
