//! The port through which a repository is read, and changes to what it holds.
//!
//! ```
//! use std::sync::Arc;
//! use inferx_config::files::{Changes, MemoryFiles};
//!
//! let files = Arc::new(MemoryFiles::new().with("a.yaml", "image: old\n"));
//! let changes = Changes::new().with_edit("a.yaml", "image: old\n", "image: new\n");
//! assert!(changes.diff().ends_with("-image: old\n+image: new\n"));
//! assert_eq!(*changes.over(files).read("a.yaml")?.unwrap(), *b"image: new\n");
//! # Ok::<(), inferx_registry::PortError>(())
//! ```

mod changes;
mod diff;
mod memory;
mod port;

pub use changes::{Change, Changes};
pub use memory::MemoryFiles;
pub use port::{Files, normalize};
