//! Container registries, and the history of the engines' source.

use std::{path::PathBuf, sync::Arc, time::Duration};

use inferx_adapters::{
    http::Secret,
    oci::{Credentials, DockerConfig, OciRegistry},
    upstream::GitHubUpstream,
};
use inferx_registry::{Registry, Upstream};

use crate::{
    context::Context,
    exit::{Failure, Result},
    settings::{FILE_NAME, replay::Service},
};

pub fn registry(context: &Context) -> Result<Arc<dyn Registry>> {
    let connect = || Ok(Arc::new(oci(context)?) as Arc<dyn Registry>);
    Ok(Arc::new(context.taped(Service::Registry, connect)?))
}

pub fn upstream(context: &Context) -> Result<Arc<dyn Upstream>> {
    let connect = || Ok(Arc::new(github(context)?) as Arc<dyn Upstream>);
    Ok(Arc::new(context.taped(Service::Upstream, connect)?))
}

fn oci(context: &Context) -> Result<OciRegistry> {
    let settings = &context.settings()?.registry;
    let mut registry = OciRegistry::default().with_docker_config(docker_config(context)?);
    for (host, url) in
        settings.mirrors.iter().flat_map(|(host, urls)| urls.iter().map(move |url| (host, url)))
    {
        let invalid =
            |error| Failure::bad_input(format_args!("{FILE_NAME}: [registry.mirrors] {host}: {error}"));
        registry = registry.with_mirror(host, url).map_err(invalid)?;
    }
    for (host, login) in &settings.credentials {
        let Some(password) = context.env(&login.password_env) else {
            context.note(format_args!("warning: the `password-env` variable for {host} is not set"));
            continue;
        };
        registry = registry.with_credentials(host, Credentials::new(&login.username, Secret::new(password)));
    }
    if let Some(seconds) = settings.timeout_seconds {
        registry = registry.with_timeout(Duration::from_secs(seconds.get().into()));
    }
    Ok(context.cache_dir().into_iter().fold(registry, OciRegistry::with_cache))
}

fn docker_config(context: &Context) -> Result<DockerConfig> {
    let path = |name| context.env(name).map(PathBuf::from);
    let folder = path("DOCKER_CONFIG").or_else(|| Some(path("HOME")?.join(".docker")));
    match path("REGISTRY_AUTH_FILE").or_else(|| Some(folder?.join("config.json"))) {
        Some(file) => DockerConfig::read(&file).map_err(Failure::bad_input),
        None => Ok(DockerConfig::default()),
    }
}

fn github(context: &Context) -> Result<GitHubUpstream> {
    let settings = &context.settings()?.images.upstream;
    let token = match (&settings.token_env, &settings.api_url) {
        (Some(name), _) => context.env(name),
        (None, None) => github_com_token(context)?,
        (None, Some(_)) => None,
    };
    let upstream = settings.api_url.as_ref().map_or_else(GitHubUpstream::default, GitHubUpstream::new);
    let upstream = token.map(Secret::new).into_iter().fold(upstream, GitHubUpstream::with_token);
    Ok(context.cache_dir().into_iter().fold(upstream, GitHubUpstream::with_cache))
}

/// The usual variables, unless they belong to an Enterprise Server.
fn github_com_token(context: &Context) -> Result<Option<String>> {
    let configured = context.settings()?.github.as_ref().and_then(|github| github.url.clone());
    let server = configured.or_else(|| context.env("GITHUB_SERVER_URL"));
    if server.is_some_and(|server| server.trim_end_matches('/') != "https://github.com") {
        return Ok(None);
    }
    Ok(context.env("GH_TOKEN").or_else(|| context.env("GITHUB_TOKEN")))
}
