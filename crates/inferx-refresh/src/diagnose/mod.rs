//! Finds the first real error in the logs of a run, and what a passing run has to say.
//!
//! Logs are streamed, so their size does not matter. What a line means is data: the built-in
//! signatures, after any that the caller adds.
//!
//! ```
//! use inferx_refresh::diagnose::{Class, Diagnoser};
//!
//! let log = "\
//! + python3 -m sglang.launch_server --cuda-graph-max-bs 256
//! sglang serve: error: unrecognized arguments: --cuda-graph-max-bs 256
//! srun: error: gpu-07: task 0: Exited with exit code 2
//! ";
//! let reading = Diagnoser::default().read("job.log", log.as_bytes())?;
//! let error = reading.error().expect("the run failed");
//! assert_eq!((error.class, error.line), (Class::FlagIncompatible, 2));
//! assert_eq!(error.flags, ["--cuda-graph-max-bs"]);
//! assert_eq!(error.node.as_deref(), Some("gpu-07"));
//! # Ok::<(), std::io::Error>(())
//! ```

mod choices;
mod class;
mod diagnosis;
mod lines;
mod phase;
mod reading;
mod scan;
mod secrets;
mod signature;
mod startup;
#[cfg(test)]
mod tests;

use std::{
    io::{self, Read},
    sync::Arc,
};

pub use choices::Choices;
pub use class::{Class, UnknownClass};
pub use diagnosis::Diagnosis;
pub use phase::Phase;
pub use reading::Reading;
pub use secrets::Secrets;
pub use signature::{InvalidSignature, Signature};
pub(crate) use startup::Sightings;
pub use startup::Startup;

use self::{scan::Scan, signature::Catalogue};

/// Reads logs. Cheap to create and to clone.
#[derive(Clone, Debug, Default)]
pub struct Diagnoser {
    /// `None` stands for the built-in one, which is compiled only when a log is read.
    custom: Option<Arc<Catalogue>>,
    secrets: Secrets,
}

impl Diagnoser {
    /// Sets the signatures that are tried, in order, before the built-in ones.
    pub fn with_signatures(mut self, signatures: Vec<Signature>) -> Result<Self, InvalidSignature> {
        if !signatures.is_empty() {
            self.custom = Some(Arc::new(Catalogue::extended(signatures)?));
        }
        Ok(self)
    }

    /// Adds a value that is never quoted. Tokens of well-known shapes are hidden in any case.
    #[must_use]
    pub fn with_secret(mut self, secret: impl Into<String>) -> Self {
        self.secrets = self.secrets.with_value(&secret.into());
        self
    }

    /// Adds values that are never quoted.
    #[must_use]
    pub fn with_secrets(mut self, secrets: Secrets) -> Self {
        self.secrets = self.secrets.and(secrets);
        self
    }

    fn catalogue(&self) -> &Catalogue {
        self.custom.as_deref().unwrap_or_else(|| Catalogue::built_in())
    }

    /// Outside text that is no log, without secrets.
    pub(crate) fn redact(&self, text: &str) -> String {
        self.secrets.hide(text)
    }

    /// Reads one log to its end. `name` is how the diagnosis refers to it.
    ///
    /// It may be gzipped. Other binary data is an error of kind `InvalidData`, not a healthy log.
    pub fn read(&self, name: &str, log: impl Read) -> io::Result<Reading> {
        self.scan(name, log).map(Scan::finish)
    }

    /// Reduces a log to a few redacted lines from which [`read`](Self::read) gives the same reading.
    pub fn excerpt(&self, name: &str, log: impl Read) -> io::Result<String> {
        self.scan(name, log).map(Scan::excerpt)
    }

    /// An [`excerpt`](Self::excerpt) that also keeps the [`Choices`], and each [`Startup`] without the values of its settings.
    pub fn excerpt_with_startups(&self, name: &str, log: impl Read) -> io::Result<String> {
        self.scan(name, log).map(|scan| scan.startup_notes() + &scan.sightings.lines() + &scan.excerpt())
    }

    fn scan(&self, name: &str, log: impl Read) -> io::Result<Scan<'_>> {
        let mut scan = Scan::new(self.catalogue(), &self.secrets, name);
        let sample = lines::for_each(log, &mut |line| scan.line(line))?;
        // A crashing process may spill binary data after its error.
        if sample.is_binary() && !(sample.starts_as_text && scan.has_error()) {
            let cause = "it is compressed or otherwise binary: unpack it, or save it as UTF-8";
            return Err(io::Error::new(io::ErrorKind::InvalidData, cause));
        }
        scan.end();
        Ok(scan)
    }
}
