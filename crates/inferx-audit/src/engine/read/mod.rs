//! The readers: from an engine's source to its [`Surface`].

mod argparse;
mod atom;
mod classes;
mod domains;
mod dynamo;
mod dynamo_arguments;
mod mentions;
mod metadata;
mod registries;
mod retired;
mod sglang;
mod tensorrt;
#[cfg(test)]
mod tests;
mod variables;
mod vllm;

use metadata::Metadata;

use super::{Engine, ReadError, Source, Surface, modules::Modules, python::Package};

impl Surface {
    /// Names the readers of this release. What others have stored may differ, so a cache is keyed by it.
    #[doc(hidden)]
    pub const READER: &str = concat!(env!("CARGO_PKG_VERSION"), "-8");

    /// Reads whichever engine is in `source`.
    pub fn read_any(source: &dyn Source) -> Result<Self, ReadError> {
        let found =
            Engine::ALL.iter().filter(|engine| Package::open(source, engine.profile().module).is_ok());
        let known = || Vec::from_iter(Engine::ALL.iter().map(Engine::to_string)).join(", ");
        Err(ReadError::Layout(match found.collect::<Vec<_>>()[..] {
            [engine] => return Self::read(*engine, source),
            [] => format!("it holds no package of an engine ({})", known()),
            [one, other, ..] => format!("it holds both {one} and {other}: name the python of one"),
        }))
    }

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
        let package = Package::open(source, engine.profile().module)?;
        let metadata = Metadata::read(source, engine.package(), package.root())?;
        let surface = match engine {
            Engine::Sglang => sglang::surface(&package)?,
            Engine::Vllm => vllm::surface(&package)?,
            Engine::TensorrtLlm => tensorrt::surface(&package)?,
            Engine::Atom => atom::surface(&package)?,
            other => return Err(ReadError::Layout(format!("there is no reader for {other}"))),
        };
        Ok(Surface {
            pins: metadata.pins(),
            requirements: metadata.required(),
            modules: Modules::of(package.all_paths()),
            version: metadata.version.or(surface.version),
            ..surface
        })
    }
}
