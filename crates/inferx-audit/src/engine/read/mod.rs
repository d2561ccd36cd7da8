//! The readers: from an engine's source to its [`Surface`].

mod argparse;
mod classes;
mod dynamo;
mod dynamo_arguments;
mod mentions;
mod metadata;
mod sglang;
mod tensorrt;
#[cfg(test)]
mod tests;
mod variables;
mod vllm;

use metadata::Metadata;

use super::{Engine, Flag, ReadError, Source, Surface, keys::Classes, python::Package};

impl Engine {
    /// The engine whose package is in `source`.
    pub fn of_source(source: &dyn Source) -> Result<Self, ReadError> {
        let found = Self::ALL.iter().copied().filter(|engine| Package::open(source, engine.module()).is_ok());
        match found.collect::<Vec<_>>()[..] {
            [engine] => Ok(engine),
            [] => Err(ReadError::Layout("it holds no package of SGLang, vLLM or TensorRT-LLM".to_owned())),
            [one, other, ..] => {
                Err(ReadError::Layout(format!("it holds both {one} and {other}: name the folder of one")))
            }
        }
    }
}

impl Surface {
    /// Names the readers of this release. What others have stored may differ, so a cache is keyed by it.
    #[doc(hidden)]
    pub const READER: &str = concat!(env!("CARGO_PKG_VERSION"), "-5");

    /// Reads what an engine accepts from its source, without running any of it.
    ///
    /// ```
    /// use std::collections::BTreeMap;
    ///
    /// use inferx_audit::engine::{Engine, Surface};
    ///
    /// let arguments = r#"
    /// class ServerArgs:
    ///     @staticmethod
    ///     def add_cli_args(parser):
    ///         parser.add_argument("--model-path")
    ///         for phase in ("decode", "prefill"):
    ///             parser.add_argument(f"--max-bs-{phase}", type=int)
    /// "#;
    /// let source = BTreeMap::from([
    ///     ("sglang/srt/server_args.py".to_owned(), arguments.to_owned()),
    ///     ("sglang/srt/environ.py".to_owned(), "class Envs:\n  SGLANG_A = EnvBool(False)".to_owned()),
    /// ]);
    /// let surface = Surface::read(Engine::Sglang, &source)?;
    /// assert!(surface.resolve("--max-bs-d").flag().is_some());
    /// assert!(surface.resolve("--max-bs").flag().is_none());
    /// # Ok::<(), inferx_audit::engine::ReadError>(())
    /// ```
    pub fn read(engine: Engine, source: &dyn Source) -> Result<Self, ReadError> {
        let package = Package::open(source, engine.module())?;
        let metadata = Metadata::read(source, engine.package(), package.root())?;
        let surface = match engine {
            Engine::Sglang => {
                let flags = including("--model-path", sglang::flags(&package)?)?;
                with_variables(engine, &package, flags, Classes::new())?
                    .with_architectures(sglang::architectures(&package)?)
            }
            Engine::TensorrtLlm => tensorrt::surface(&package)?,
            Engine::Vllm => {
                let (flags, classes) = vllm::flags(&package)?;
                with_variables(engine, &package, including("--model", flags)?, classes)?
                    .with_architectures(vllm::architectures(&package)?)
            }
        };
        let version = metadata.version.clone().or(surface.version().cloned());
        Ok(surface.with_pins(metadata.pins()).with_version(version))
    }
}

/// A list without the flag that no server can do without is only part of the real one.
fn including(option: &str, flags: Vec<Flag>) -> Result<Vec<Flag>, ReadError> {
    if flags.iter().flat_map(|flag| &flag.options).any(|known| known == option) {
        return Ok(flags);
    }
    Err(ReadError::Layout(format!("{option} is not among the {} flags that were found", flags.len())))
}

fn with_variables(
    engine: Engine,
    package: &Package<'_>,
    flags: Vec<Flag>,
    classes: Classes,
) -> Result<Surface, ReadError> {
    let (variables, legacy_prefix) = variables::read(engine, package)?;
    let mut surface = Surface::new(engine, flags, variables);
    (surface.legacy_prefix, surface.classes) = (legacy_prefix, classes);
    Ok(surface)
}
