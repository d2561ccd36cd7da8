//! YAML as upstream's PyYAML reads it (version 1.1), with the bytes that each value came from.
//!
//! ```
//! use inferx_config::yaml::Document;
//!
//! let document = Document::parse("runners.yaml", "node: {dram: 2_063_837, spare: no} # é\n")?;
//! let dram = document.root().at(&["node", "dram"]).unwrap();
//! assert_eq!(dram.as_int(), Some(2_063_837));
//! assert_eq!(&document.text()[dram.span()], "2_063_837");
//! assert_eq!(document.root().at(&["node", "spare"]).unwrap().as_bool(), Some(false));
//! # Ok::<(), inferx_config::yaml::Problem>(())
//! ```

mod document;
mod excerpt;
mod location;
mod parse;
mod route;
mod scalar;
#[cfg(test)]
mod tests;
mod tree;

pub use document::{Document, Entry, Node};
pub(crate) use document::{Duplicate, Held};
#[doc(hidden)]
pub use location::Source;
pub use location::{Location, Problem};
#[doc(hidden)]
pub use route::Route;
pub(crate) use route::Step;
pub use scalar::Scalar;
pub(crate) use tree::Style;
