//! Container registries, over the OCI distribution API: Docker Hub, NGC, GHCR, Quay and your own.
//!
//! ```no_run
//! use inferx_adapters::oci::OciRegistry;
//! use inferx_registry::Registry;
//!
//! let registry = OciRegistry::default().with_cache("/var/cache/inferx");
//! println!("{}", registry.digest(&"lmsysorg/sglang:v0.5.19-cu130".parse()?)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod auth;
mod credentials;
mod docker_config;
mod endpoint;
mod keyring;
mod manifest;
mod tags;

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

pub use credentials::Credentials;
pub use docker_config::{DockerConfig, InvalidDockerConfig};
pub use endpoint::InvalidMirror;
use endpoint::{Address, Endpoint, Repository};
use inferx_registry::{Digest, ImageRef, Inspection, PortError, PortErrorKind, Registry};
use keyring::Keyring;

use crate::{cache::Cache, http::Client};

/// The two pauses add up to more than a second, which outlasts a limit on requests a second.
const BACKOFF: Duration = Duration::from_millis(400);

/// A [`Registry`] for any host. It speaks HTTPS, but plain HTTP to a host on loopback.
///
/// A request that meets a 429, a 5xx or a cut connection is repeated twice, after the pause that
/// `Retry-After` asks for if that is at most 30 s. Credentials go only to the host that they are
/// for and to the token service that it names, never after a redirect.
#[derive(Debug)]
pub struct OciRegistry {
    mirrors: HashMap<String, Vec<Address>>,
    keyring: Keyring,
    cache: Cache,
    timeout: Duration,
    endpoints: Mutex<HashMap<String, Arc<[Endpoint]>>>,
}

impl Default for OciRegistry {
    fn default() -> Self {
        Self {
            mirrors: HashMap::new(),
            keyring: Keyring::default(),
            cache: Cache::default(),
            timeout: Duration::from_secs(30),
            endpoints: Mutex::default(),
        }
    }
}

impl OciRegistry {
    /// Asks `url` in place of `host`. Its path, if any, is put before each repository's name.
    ///
    /// Several mirrors are tried in order, and an image is deleted only if each says so. To fall
    /// back on the registry itself, add it last.
    pub fn with_mirror(mut self, host: &str, url: &str) -> Result<Self, InvalidMirror> {
        self.mirrors.entry(canonical_host(host)).or_default().push(Address::parse(url)?);
        Ok(self)
    }

    /// Signs in to a registry or mirror, named as `host[:port]`. A mirror never gets those of the
    /// registry that it stands for.
    #[must_use]
    pub fn with_credentials(mut self, host: &str, credentials: Credentials) -> Self {
        self.keyring.given.insert(canonical_host(host), credentials);
        self
    }

    /// Takes the credentials of other hosts from Docker's settings.
    #[must_use]
    pub fn with_docker_config(mut self, config: DockerConfig) -> Self {
        self.keyring.docker = config;
        self
    }

    /// Keeps manifests and image configs, which never change, under `folder`.
    #[must_use]
    pub fn with_cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Cache::new(folder.into().join("oci")), ..self }
    }

    /// Sets the time for one request. Default: 30 s.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    fn endpoints(&self, host: &str) -> Result<Arc<[Endpoint]>, PortError> {
        let mut known = self.endpoints.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(endpoints) = known.get(host) {
            return Ok(endpoints.clone());
        }
        let addresses = match self.mirrors.get(host) {
            Some(mirrors) => mirrors.clone(),
            None => vec![Address::of_host(host)?],
        };
        let client = Client::new(format!("registry {host}")).with_timeout(self.timeout).with_backoff(BACKOFF);
        let endpoints = addresses.into_iter().map(|address| Endpoint::new(address, client.clone()));
        Ok(known.entry(host.to_owned()).or_insert(endpoints.collect()).clone())
    }

    /// The first answer of the image's endpoints.
    fn ask<T>(
        &self,
        image: &ImageRef,
        question: impl Fn(&Repository<'_>) -> Result<T, PortError>,
    ) -> Result<T, PortError> {
        let mut errors = Vec::new();
        for endpoint in self.endpoints(image.host())?.iter() {
            match question(&endpoint.repository(image, &self.keyring)) {
                Ok(answer) => return Ok(answer),
                Err(error) => errors.push(error),
            }
        }
        Err(deciding(errors)
            .unwrap_or_else(|| PortError::new(PortErrorKind::Unsupported, image.host(), "no address")))
    }
}

impl Registry for OciRegistry {
    fn tags(&self, image: &ImageRef) -> Result<Vec<String>, PortError> {
        // A caching mirror lists only the tags that it has pulled, so every list counts.
        let (mut tags, mut errors) = (BTreeSet::new(), Vec::new());
        for endpoint in self.endpoints(image.host())?.iter() {
            match tags::list(&endpoint.repository(image, &self.keyring)) {
                Ok(listed) => tags.extend(listed),
                Err(error) => errors.push(error),
            }
        }
        deciding(errors).filter(|_| tags.is_empty()).map_or_else(|| Ok(Vec::from_iter(tags)), Err)
    }

    fn digest(&self, image: &ImageRef) -> Result<Digest, PortError> {
        self.ask(image, |repository| manifest::digest(repository, image, &self.cache))
    }

    fn inspect(&self, image: &ImageRef) -> Result<Inspection, PortError> {
        self.ask(image, |repository| manifest::inspect(repository, image, &self.cache))
    }
}

/// The first error other than "not found", since an image is gone only if every endpoint says so.
fn deciding(errors: Vec<PortError>) -> Option<PortError> {
    errors.into_iter().min_by_key(|error| error.kind() == PortErrorKind::NotFound)
}

/// A host as [`ImageRef::host`] gives it, from that or from a URL such as `https://index.docker.io/v1/`.
fn canonical_host(text: &str) -> String {
    let host = text.rsplit("://").next().and_then(|rest| rest.split('/').next()).unwrap_or(text);
    format!("{host}#image")
        .parse::<ImageRef>()
        .map_or_else(|_| host.to_owned(), |image| image.host().to_owned())
}
