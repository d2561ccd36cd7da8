//! Answering a registry's challenge: with a password, or with a token from the service it names.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use inferx_registry::{PortError, PortErrorKind};
use serde::Deserialize;
use url::{Url, form_urlencoded};

use super::{credentials::Kind, keyring::Keyring};
use crate::http::{Client, Method, Request, Response, Secret};

const MAX_TOKEN_BYTES: u64 = 1 << 20;

/// Who asks for which repository, and where.
pub(super) struct Access<'a> {
    pub(super) client: &'a Client,
    pub(super) home: &'a Url,
    pub(super) host: &'a str,
    pub(super) repository: &'a str,
    pub(super) keyring: &'a Keyring,
}

/// What is known of signing in to one endpoint.
#[derive(Debug, Default)]
pub(super) struct Session {
    /// Looked up when first asked for, since that may run a helper.
    credentials: Mutex<Option<Option<Kind>>>,
    /// The last challenge, which saves the next repository a refused request.
    challenge: Mutex<Option<Challenge>>,
    /// By repository. Each is locked while it is fetched, so that threads share one token.
    passes: Mutex<HashMap<String, Arc<Mutex<Pass>>>>,
}

#[derive(Clone, Debug)]
enum Challenge {
    Basic,
    Bearer { realm: Url, service: Option<String> },
}

/// What a request is signed with.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Pass {
    #[default]
    None,
    Password(String, Secret),
    Token(Secret),
}

impl Access<'_> {
    fn login(&self) -> Option<Kind> {
        self.keyring.find(self.host).map(|credentials| credentials.0)
    }
}

impl Pass {
    pub(super) fn sign(&self, request: Request) -> Request {
        match self {
            Self::None => request,
            Self::Password(user, password) => request.basic(user, password),
            Self::Token(token) => request.bearer(token),
        }
    }
}

impl Session {
    /// What to sign the next request with, going by the challenges so far.
    pub(super) fn pass(&self, access: &Access<'_>) -> Result<Pass, PortError> {
        let slot = self.slot(access);
        let mut pass = lock(&slot);
        let challenge = lock(&self.challenge).clone();
        if let (Pass::None, Some(challenge)) = (&*pass, challenge) {
            *pass = self.answer(access, &challenge, None)?;
        }
        Ok(pass.clone())
    }

    /// A pass in place of one that was `refused`, perhaps for its age; `None` if there is no other.
    pub(super) fn renew(
        &self,
        access: &Access<'_>,
        response: &Response,
        refused: &Pass,
    ) -> Result<Option<Pass>, PortError> {
        let Some((challenge, scope)) = read_challenge(access, response)? else { return Ok(None) };
        *lock(&self.challenge) = Some(challenge.clone());
        let slot = self.slot(access);
        let mut pass = lock(&slot);
        if *pass == *refused {
            *pass = self.answer(access, &challenge, scope)?;
        }
        Ok(Some(pass.clone()).filter(|pass| pass != refused))
    }

    /// The credentials in use, if any have been asked for and found.
    pub(super) fn login(&self) -> Option<Kind> {
        lock(&self.credentials).clone().flatten()
    }

    /// Takes other credentials than the `refused` ones, if there are any now. A helper's may last
    /// an hour, and a refresh takes longer.
    pub(super) fn sign_in_again(&self, access: &Access<'_>, refused: &Kind) -> bool {
        let Some(fresh) = access.login().filter(|fresh| fresh != refused) else { return false };
        *lock(&self.credentials) = Some(Some(fresh));
        lock(&self.passes).clear();
        true
    }

    /// A 401, 403 or 429 as an error that says whether credentials were tried. Docker Hub and
    /// others answer for a repository that is not there as they do for a private one.
    pub(super) fn refusal(&self, access: &Access<'_>, response: &Response) -> PortError {
        let (status, host) = (response.status(), access.host);
        let anonymous = format!("no credentials for {host} were given");
        let (kind, cause) = match (status, self.login()) {
            (429, Some(_)) => return response.error(),
            (429, None) => (PortErrorKind::RateLimited, format!("too many requests, and {anonymous}")),
            (_, Some(_)) => {
                (PortErrorKind::Forbidden, format!("the credentials for {host} do not give access"))
            }
            (_, None) => {
                (PortErrorKind::Forbidden, format!("it may be private or not exist, and {anonymous}"))
            }
        };
        response.failure(kind, format!("{status}: {cause}"))
    }

    fn slot(&self, access: &Access<'_>) -> Arc<Mutex<Pass>> {
        lock(&self.passes).entry(access.repository.to_owned()).or_default().clone()
    }

    fn answer(
        &self,
        access: &Access<'_>,
        challenge: &Challenge,
        scope: Option<String>,
    ) -> Result<Pass, PortError> {
        let credentials = lock(&self.credentials).get_or_insert_with(|| access.login()).clone();
        let credentials = credentials.as_ref();
        let Challenge::Bearer { realm, service } = challenge else {
            return Ok(match credentials {
                Some(Kind::Password(user, password)) => Pass::Password(user.clone(), password.clone()),
                _ => Pass::None,
            });
        };
        let scope = scope.unwrap_or_else(|| format!("repository:{}:pull", access.repository));
        let fields = service.iter().map(|service| ("service", service.as_str())).chain([("scope", &*scope)]);
        let response =
            token_request(access.client, realm, fields, credentials).limit(MAX_TOKEN_BYTES).send()?;
        match response.status() {
            200..300 => read_token(&response).map(Pass::Token),
            400 | 401 | 403 => Err(self.refusal(access, &response)),
            // That says nothing of the image, so it must not read as "deleted".
            404 | 410 => Err(response.failure(PortErrorKind::Malformed, "the token service is not there")),
            _ => Err(response.error()),
        }
    }
}

fn token_request<'a>(
    client: &Client,
    realm: &Url,
    fields: impl Iterator<Item = (&'a str, &'a str)>,
    credentials: Option<&Kind>,
) -> Request {
    if let Some(Kind::IdentityToken(token)) = credentials {
        let grant =
            [("grant_type", "refresh_token"), ("client_id", "inferx"), ("refresh_token", token.expose())];
        let form =
            form_urlencoded::Serializer::new(String::new()).extend_pairs(grant).extend_pairs(fields).finish();
        return client
            .request(Method::POST, realm)
            .body("application/x-www-form-urlencoded", form)
            .repeatable();
    }
    let request = fields.fold(client.get(realm), |request, (name, value)| request.query(name, value));
    match credentials {
        Some(Kind::Password(user, password)) => request.basic(user, password),
        _ => request,
    }
}

fn read_token(response: &Response) -> Result<Secret, PortError> {
    #[derive(Deserialize)]
    struct Grant {
        token: Option<String>,
        access_token: Option<String>,
    }
    // The parser's own message could quote the token.
    let grant = serde_json::from_slice::<Grant>(response.body()).ok();
    let mut tokens = grant.into_iter().flat_map(|grant| [grant.token, grant.access_token]).flatten();
    let token = tokens.find(|token| !token.is_empty());
    token
        .map(Secret::new)
        .ok_or_else(|| response.failure(PortErrorKind::Malformed, "the answer holds no token"))
}

/// The best challenge of a 401, with the scope that it asks for.
fn read_challenge(
    access: &Access<'_>,
    response: &Response,
) -> Result<Option<(Challenge, Option<String>)>, PortError> {
    let offered: Vec<_> =
        response.headers("www-authenticate").flat_map(http_auth::ChallengeParser::new).flatten().collect();
    let find = |scheme: &str| offered.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case(scheme));
    let Some(bearer) = find("bearer") else { return Ok(find("basic").map(|_| (Challenge::Basic, None))) };
    let parameter = |name: &str| {
        let found = bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.to_unescaped()).filter(|value| !value.is_empty())
    };
    let malformed = |why| response.failure(PortErrorKind::Malformed, why);
    let realm = parameter("realm").and_then(|realm| access.home.join(&realm).ok());
    let realm = realm.ok_or_else(|| malformed("the challenge names no token service"))?;
    if realm.scheme() != "https" && realm.scheme() != access.home.scheme() {
        return Err(malformed("the token service is not on HTTPS"));
    }
    // NGC has been seen to offer `pull,push`.
    let scope = parameter("scope").map(|scope| scope.replace(":pull,push", ":pull"));
    Ok(Some((Challenge::Bearer { realm, service: parameter("service") }, scope)))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
