//! The connection pools.

use std::{error::Error, sync::OnceLock, time::Duration};

use reqwest::{blocking::Client, redirect::Policy};
use url::{Host, Url};

use crate::signals::HeldSignals;

/// The pool for a URL. Plain HTTP has its own, as loading the system's certificates is slow.
pub(super) fn pool(url: &Url) -> Result<&'static Client, &'static String> {
    static POOLS: [[OnceLock<Result<Client, String>>; 2]; 2] = [const { [const { OnceLock::new() }; 2] }; 2];
    let (secure, local) = (url.scheme() == "https", is_loopback(url));
    POOLS[usize::from(secure)][usize::from(local)].get_or_init(|| build(secure, local)).as_ref()
}

fn build(secure: bool, local: bool) -> Result<Client, String> {
    // This fails when the embedding program has chosen a provider, which then serves us too.
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but is a far smaller C build than aws-lc"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder()
        .user_agent(concat!("inferx/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .connect_timeout(Duration::from_secs(10))
        .pool_idle_timeout(Duration::from_secs(15));
    let builder = if secure { builder } else { builder.tls_certs_only([]) };
    let builder = if local { builder.no_proxy() } else { builder };
    // The client's thread must not take a signal that a write of files is holding back.
    let _held = HeldSignals::new();
    builder.build().map_err(|error| root_cause(&error))
}

/// Whether a URL names this machine.
pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The innermost cause. The outer ones say little, and quote the URL with its query.
pub(super) fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// A URL without its user and query, either of which may be a secret.
pub(super) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}
