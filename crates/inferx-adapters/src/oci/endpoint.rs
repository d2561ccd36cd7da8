//! One registry or mirror, and requests to a repository on it.

use inferx_registry::{ImageRef, PortError, PortErrorKind};
use url::{Position, Url};

use super::{
    auth::{Access, Pass, Session},
    canonical_host,
    keyring::Keyring,
};
use crate::http::{Client, Method, Request, Response, is_loopback};

/// Text that is not the address of a mirror. It is not quoted, as it may hold a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a mirror is written as https://HOST[:PORT][/PREFIX] or http://..., with no user, query or fragment")]
#[non_exhaustive]
pub struct InvalidMirror;

#[derive(Clone, Debug)]
pub(super) struct Address(Url);

#[derive(Debug)]
pub(super) struct Endpoint {
    address: Address,
    client: Client,
    session: Session,
}

/// A repository on an endpoint.
pub(super) struct Repository<'a> {
    endpoint: &'a Endpoint,
    keyring: &'a Keyring,
    name: String,
}

impl Address {
    pub(super) fn parse(text: &str) -> Result<Self, InvalidMirror> {
        let mut url = Url::parse(text).map_err(|_| InvalidMirror)?;
        let is_plain = url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
            && url.fragment().is_none();
        if !is_plain || !matches!(url.scheme(), "http" | "https") {
            return Err(InvalidMirror);
        }
        if url.host_str() == Some("docker.io") {
            url.set_host(Some("registry-1.docker.io")).map_err(|_| InvalidMirror)?;
        }
        Ok(Self(url))
    }

    pub(super) fn of_host(host: &str) -> Result<Self, PortError> {
        let with = |scheme| Self::parse(&format!("{scheme}://{host}"));
        let address =
            with("https").and_then(|secure| if is_loopback(&secure.0) { with("http") } else { Ok(secure) });
        address.map_err(|_| {
            PortError::new(
                PortErrorKind::Unsupported,
                format!("registry {host}"),
                "not a host name or an address",
            )
        })
    }

    /// What comes before each repository's name. A mirror may be written with the API's `/v2`.
    fn prefix(&self) -> impl Iterator<Item = &str> {
        let mut segments = self.0.path().split('/').filter(|segment| !segment.is_empty()).peekable();
        segments.next_if_eq(&"v2");
        segments
    }
}

impl Endpoint {
    pub(super) fn new(address: Address, client: Client) -> Self {
        Self { address, client, session: Session::default() }
    }

    pub(super) fn repository<'a>(&'a self, image: &ImageRef, keyring: &'a Keyring) -> Repository<'a> {
        let segments: Vec<_> = self.address.prefix().chain([image.repository()]).collect();
        Repository { endpoint: self, keyring, name: segments.join("/") }
    }
}

impl Repository<'_> {
    /// The address of something in the repository, such as `tags/list`.
    pub(super) fn url(&self, path: &str) -> Url {
        let mut url = self.endpoint.address.0.clone();
        url.set_path(&format!("/v2/{}/{path}", self.name));
        url
    }

    pub(super) fn malformed(&self, problem: impl AsRef<str>) -> PortError {
        self.endpoint.client.error(PortErrorKind::Malformed, format!("{}: {}", self.name, problem.as_ref()))
    }

    /// For something that an earlier answer as_missing_part. Its absence does not mean that the image is deleted.
    pub(super) fn as_missing_part(&self, error: PortError) -> PortError {
        match error.kind() {
            PortErrorKind::NotFound => self.malformed(format!("a part is missing: {}", error.message())),
            _ => error,
        }
    }

    /// A successful answer, signing in when the registry asks for that.
    pub(super) fn send(
        &self,
        method: Method,
        url: &Url,
        prepare: impl Fn(Request) -> Request,
    ) -> Result<Response, PortError> {
        let mut response = self.exchange(&method, url, &prepare)?;
        // Only a body shows that it is the registry which says 404.
        if method == Method::HEAD && matches!(response.status(), 404 | 410) {
            response = self.exchange(&Method::GET, url, &prepare)?;
        }
        response.of_api("errors")?.success()
    }

    fn exchange(
        &self,
        method: &Method,
        url: &Url,
        prepare: &dyn Fn(Request) -> Request,
    ) -> Result<Response, PortError> {
        let Endpoint { address: Address(home), client, session } = self.endpoint;
        let request = || prepare(client.request(method.clone(), url));
        // Only the registry itself is shown a token, or may ask for credentials.
        if url.origin() != home.origin() {
            return request().send();
        }
        let host = canonical_host(&home[Position::BeforeHost..Position::AfterPort]);
        let access = Access { client, home, host: &host, repository: &self.name, keyring: self.keyring };
        let login = session.login();
        let answer = signed(session, &access, &request);
        let is_forbidden = answer.as_ref().is_err_and(|error| error.kind() == PortErrorKind::Forbidden);
        if is_forbidden && login.is_some_and(|login| session.sign_in_again(&access, &login)) {
            return signed(session, &access, &request);
        }
        answer
    }
}

fn signed(
    session: &Session,
    access: &Access<'_>,
    request: &dyn Fn() -> Request,
) -> Result<Response, PortError> {
    let is_own = |response: &Response| response.url().origin() == access.home.origin();
    let is_challenge = |response: &&Response| response.status() == 401 && is_own(response);
    let pass = session.pass(access)?;
    let mut response = pass.sign(request()).send()?;
    // To an expired token ECR Public answers 400 with no challenge, and NGC names a token service
    // that turns anonymous callers away. A request without a token gets the true challenge.
    let may_have_expired = matches!((&pass, response.status()), (Pass::Token(_), 400 | 401 | 403));
    let unsigned = (may_have_expired && is_own(&response)).then(|| request().send()).transpose()?;
    let challenge = unsigned.iter().chain([&response]).find(is_challenge);
    if let Some(challenge) = challenge
        && let Some(renewed) = session.renew(access, challenge, &pass)?
    {
        response = renewed.sign(request()).send()?;
    }
    match response.status() {
        401 | 403 | 429 if is_own(&response) => Err(session.refusal(access, &response)),
        status @ (401 | 403) => {
            let host = response.url().origin().ascii_serialization();
            Err(response.failure(PortErrorKind::Forbidden, format!("{status} after a redirect to {host}")))
        }
        _ => Ok(response),
    }
}
