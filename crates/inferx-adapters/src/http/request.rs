//! Building a request, and sending it through redirects and retries.

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
    thread,
    time::{Duration, Instant},
};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::MultiGzDecoder;
use inferx_registry::{PortError, PortErrorKind};
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use serde::Serialize;
use url::Url;

use super::{
    Client, Method, Response, Secret,
    transport::{pool, root_cause, shown},
};

const MAX_REDIRECTS: usize = 10;
const MAX_ERROR_BYTES: u64 = 64 << 10;
/// The longest `Retry-After` to sit out; a longer one is left to the caller.
const MAX_PAUSE: Duration = Duration::from_secs(30);

/// A request being built. Mistakes in it are reported when it is sent.
#[must_use]
pub(crate) struct Request {
    client: Client,
    hop: Result<Hop, String>,
    limit: u64,
    repeatable: bool,
}

/// What goes on the wire.
#[derive(Clone)]
struct Hop {
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Option<Vec<u8>>,
}

impl Client {
    pub(crate) fn get(&self, url: impl AsRef<str>) -> Request {
        self.request(Method::GET, url)
    }

    pub(crate) fn request(&self, method: Method, url: impl AsRef<str>) -> Request {
        let repeatable = matches!(method, Method::GET | Method::HEAD);
        let hop = match Url::parse(url.as_ref()) {
            Ok(url) if is_web(&url) => Ok(Hop { method, url, headers: HeaderMap::new(), body: None }),
            Ok(_) => Err("the URL must start with https:// or http://".to_owned()),
            Err(error) => Err(format!("the URL is not valid: {error}")),
        };
        Request { client: self.clone(), hop, limit: 32 << 20, repeatable }
    }
}

impl Request {
    fn edit(self, change: impl FnOnce(&mut Hop) -> Result<(), String>) -> Self {
        Self { hop: self.hop.and_then(|mut hop| change(&mut hop).map(|()| hop)), ..self }
    }

    /// Appends a pair to the query, encoded.
    pub(crate) fn query(self, name: &str, value: &str) -> Self {
        self.edit(|hop| {
            hop.url.query_pairs_mut().append_pair(name, value);
            Ok(())
        })
    }

    pub(crate) fn header(self, name: &str, value: &str) -> Self {
        self.edit(|hop| {
            let invalid = || format!("the {name} header holds a character that HTTP cannot carry");
            let name = HeaderName::try_from(name).map_err(|_| invalid())?;
            hop.headers.insert(name, HeaderValue::try_from(value).map_err(|_| invalid())?);
            Ok(())
        })
    }

    pub(crate) fn bearer(self, token: &Secret) -> Self {
        self.header("Authorization", &format!("Bearer {}", token.expose()))
    }

    pub(crate) fn basic(self, user: &str, password: &Secret) -> Self {
        let pair = BASE64_STANDARD.encode(format!("{user}:{}", password.expose()));
        self.header("Authorization", &format!("Basic {pair}"))
    }

    pub(crate) fn body(self, content_type: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.header("Content-Type", content_type).edit(|hop| {
            hop.body = Some(bytes.into());
            Ok(())
        })
    }

    pub(crate) fn json(self, body: &impl Serialize) -> Self {
        match serde_json::to_vec(body) {
            Ok(bytes) => self.body("application/json", bytes),
            Err(error) => self.edit(|_| Err(error.to_string())),
        }
    }

    /// The most bytes that the body may have, once unzipped. Default: 32 MiB.
    pub(crate) fn limit(self, limit: u64) -> Self {
        Self { limit, ..self }
    }

    pub(crate) fn timeout(self, timeout: Duration) -> Self {
        Self { client: self.client.with_timeout(timeout), ..self }
    }

    /// Says that sending this write twice does no harm. Other writes are repeated only after a 429.
    pub(crate) fn repeatable(self) -> Self {
        Self { repeatable: true, ..self }
    }

    /// The answer, whatever its status: see [`Response::success`].
    pub(crate) fn send(self) -> Result<Response, PortError> {
        self.retry(|hop| self.attempt(hop, None))
    }

    /// Like [`send`](Self::send), but a successful body replaces the contents of `file`, which is
    /// left at its start.
    pub(crate) fn download(self, file: &mut File) -> Result<Response, PortError> {
        let unwritable = |error| self.unwritable(&error);
        let response = self.retry(|hop| {
            file.set_len(0).and_then(|()| file.rewind()).map_err(unwritable)?;
            self.attempt(hop, Some(file))
        })?;
        file.rewind().map_err(unwritable)?;
        Ok(response)
    }

    fn retry(
        &self,
        mut attempt: impl FnMut(&Hop) -> Result<Response, PortError>,
    ) -> Result<Response, PortError> {
        let hop =
            self.hop.as_ref().map_err(|mistake| self.client.error(PortErrorKind::Unsupported, mistake))?;
        for tries in 0..self.client.retries {
            let answer = attempt(hop);
            let failure = match &answer {
                Ok(response) if response.status() < 400 => return answer,
                Ok(response) => &response.error(),
                Err(error) => error,
            };
            let backoff = self.client.backoff.saturating_mul(2u32.saturating_pow(tries));
            let pause = failure.retry_after().unwrap_or(backoff.min(MAX_PAUSE));
            let harmless = self.repeatable || failure.kind() == PortErrorKind::RateLimited;
            if !failure.is_transient() || !harmless || pause > MAX_PAUSE {
                return answer;
            }
            log::debug!("{failure}; trying again in {pause:?}");
            thread::sleep(pause);
        }
        attempt(hop)
    }

    fn attempt(&self, first: &Hop, file: Option<&mut File>) -> Result<Response, PortError> {
        let deadline = Instant::now() + self.client.timeout.min(Duration::from_secs(86_400));
        let mut hop = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            let incoming = self.exchange(&hop, deadline)?;
            let status = incoming.status().as_u16();
            match incoming.headers().get(header::LOCATION) {
                Some(location) if matches!(status, 301..=303 | 307 | 308) => {
                    let refused = |why| self.failure(PortErrorKind::Malformed, first, why);
                    hop = hop.redirected(status, location).map_err(refused)?;
                }
                _ => return self.receive(first, hop.url, incoming, file),
            }
        }
        Err(self.failure(PortErrorKind::Malformed, first, "too many redirects"))
    }

    fn exchange(&self, hop: &Hop, deadline: Instant) -> Result<reqwest::blocking::Response, PortError> {
        let no_answer = |cause: &str| self.failure(PortErrorKind::Unavailable, hop, cause);
        let mut outgoing = pool(&hop.url)
            .map_err(|cause| no_answer(cause))?
            .request(hop.method.clone(), hop.url.clone())
            .timeout(deadline.saturating_duration_since(Instant::now()));
        // A range counts the bytes as they are sent, and a HEAD would report the zipped length.
        if hop.method != Method::HEAD && !hop.headers.contains_key(header::RANGE) {
            outgoing = outgoing.header(header::ACCEPT_ENCODING, "gzip");
        }
        if let Some(body) = &hop.body {
            outgoing = outgoing.body(body.clone());
        } else if hop.method == Method::POST {
            // Without it, a proxy in between may answer 411.
            outgoing = outgoing.header(header::CONTENT_LENGTH, "0");
        }
        let sent = outgoing.headers(hop.headers.clone()).send();
        let incoming = sent.map_err(|error| no_answer(&root_cause(&error.without_url())))?;
        log::debug!("{}: {}: {}", self.client.service, hop.label(), incoming.status());
        Ok(incoming)
    }

    fn receive(
        &self,
        asked: &Hop,
        url: Url,
        incoming: reqwest::blocking::Response,
        file: Option<&mut File>,
    ) -> Result<Response, PortError> {
        let (status, headers) = (incoming.status(), incoming.headers().clone());
        let has_body = asked.method != Method::HEAD && !matches!(status.as_u16(), 204 | 304);
        let zipped = has_body && headers.get(header::CONTENT_ENCODING).is_some_and(|name| name == "gzip");
        let announced = incoming.content_length().filter(|_| has_body);
        let reader: Box<dyn Read> =
            if zipped { Box::new(MultiGzDecoder::new(incoming)) } else { Box::new(incoming) };
        let mut body = Vec::new();
        if !status.is_success() {
            // The status is the answer. The body only explains it, so part of one will do.
            let _ = reader.take(MAX_ERROR_BYTES).read_to_end(&mut body);
        } else if announced.is_some_and(|length| length > self.limit) {
            return Err(self.too_large(asked));
        } else if let Some(file) = file {
            self.copy(asked, reader, file)?;
        } else {
            self.copy(asked, reader, &mut body)?;
        }
        Ok(Response {
            service: self.client.service.clone(),
            asked: asked.label(),
            url,
            status,
            headers,
            body,
        })
    }

    /// Unlike `io::copy`, this tells a cut connection from a full disk.
    fn copy(&self, asked: &Hop, mut from: impl Read, to: &mut impl Write) -> Result<(), PortError> {
        let (mut buffer, mut room) = ([0; 16 << 10], self.limit);
        loop {
            let count = from.read(&mut buffer).map_err(|error| {
                let cause = format!("the answer was cut short: {}", root_cause(&error));
                self.failure(PortErrorKind::Unavailable, asked, &cause)
            })?;
            if count == 0 {
                return Ok(());
            }
            room = room.checked_sub(count as u64).ok_or_else(|| self.too_large(asked))?;
            to.write_all(&buffer[..count]).map_err(|error| self.unwritable(&error))?;
        }
    }

    fn too_large(&self, asked: &Hop) -> PortError {
        self.failure(
            PortErrorKind::Malformed,
            asked,
            &format!("the answer is larger than {} bytes", self.limit),
        )
    }

    fn unwritable(&self, error: &io::Error) -> PortError {
        self.client.error(PortErrorKind::Unavailable, format!("cannot save the download: {error}"))
    }

    fn failure(&self, kind: PortErrorKind, hop: &Hop, cause: &str) -> PortError {
        self.client.error(kind, format!("{}: {cause}", hop.label()))
    }
}

impl Hop {
    fn label(&self) -> String {
        format!("{} {}", self.method, shown(&self.url))
    }

    fn redirected(mut self, status: u16, location: &HeaderValue) -> Result<Self, &'static str> {
        let target = location.to_str().ok().and_then(|location| self.url.join(location).ok());
        let target = target.filter(is_web).ok_or("redirected to something that is not a web address")?;
        if self.url.scheme() == "https" && target.scheme() != "https" {
            return Err("redirected from HTTPS to plain HTTP");
        }
        if status == 303 && self.method != Method::HEAD {
            (self.method, self.body) = (Method::GET, None);
        }
        if target.origin() != self.url.origin() {
            if self.body.is_some() {
                return Err("redirected to another host, which is not sent the request's body");
            }
            self.headers.remove(header::AUTHORIZATION);
        }
        Ok(Self { url: target, ..self })
    }
}

fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}
