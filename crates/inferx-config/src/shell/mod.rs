//! Follows a shell script to the commands it runs, without running it.
//!
//! Unless its variables are [`Given`], no condition is decided: every branch counts, and each word
//! remembers the branches that lead to it. What depends on the environment or on a program's output
//! stays unknown.
//!
//! ```
//! use std::sync::Arc;
//! use inferx_config::{files::MemoryFiles, shell::Shell};
//!
//! let text = r#"
//! ARGS=(--tp "$TP")
//! if [ "$DP" = true ]; then ARGS+=(--enable-dp-attention); fi
//! python3 -m sglang.launch_server "${ARGS[@]}" &
//! python3 -m sglang_router.launch_router --policy random
//! "#;
//! let script = Shell::new(Arc::new(MemoryFiles::new())).follow_text("serve.sh", text)?;
//! let words = script.servers()[0].arguments();
//! assert_eq!(words.iter().map(|word| word.text()).collect::<Vec<_>>(), ["--tp", "$TP", "--enable-dp-attention"]);
//! assert!(words[2].condition().is_conditional());
//! # Ok::<(), inferx_config::yaml::Problem>(())
//! ```

mod call;
mod certain;
mod condition;
mod decide;
mod environment;
mod expand;
mod filter;
mod lower;
mod machine;
mod reader;
mod script;
mod server;
mod shared;
mod span;
mod syntax;
#[cfg(test)]
mod tests;
mod value;
mod withheld;
mod word;

pub use condition::Condition;
pub use decide::Given;
pub use environment::Environment;
pub use reader::Shell;
pub use script::{Assignment, Command, Gap, GapKind, Script};
pub use server::{Export, Server};
pub use span::Span;
pub use withheld::{Withheld, exports_all};
pub use word::Word;
