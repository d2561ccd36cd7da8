//! A complete answer, and what its status means to a port.

use std::{
    fmt,
    time::{Duration, SystemTime},
};

use inferx_registry::{PortError, PortErrorKind, Timestamp};
use reqwest::{StatusCode, header::HeaderMap};
use serde::Deserialize;
use url::Url;

/// An answer with its whole body, unzipped.
pub(crate) struct Response {
    pub(super) service: String,
    /// The method and URL of the request, fit to be shown.
    pub(super) asked: String,
    pub(super) url: Url,
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    pub(super) body: Vec<u8>,
}

impl Response {
    pub(crate) fn status(&self) -> u16 {
        self.status.as_u16()
    }

    /// Where the answer came from, after redirects.
    pub(crate) fn url(&self) -> &Url {
        &self.url
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers(name).next()
    }

    pub(crate) fn headers<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok())
    }

    pub(crate) fn body(&self) -> &[u8] {
        &self.body
    }

    pub(crate) fn into_body(self) -> Vec<u8> {
        self.body
    }

    /// The body as JSON. The error may quote a value from it.
    pub(crate) fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, PortError> {
        serde_json::from_slice(&self.body).map_err(|error| {
            self.failure(PortErrorKind::Malformed, format_args!("unexpected answer: {error}"))
        })
    }

    /// The `Link` to the next page. One that cannot be read or leaves the host is an error, since
    /// the list would be incomplete or the credentials would follow.
    pub(crate) fn next_page(&self) -> Result<Option<Url>, PortError> {
        let malformed = |why| self.failure(PortErrorKind::Malformed, why);
        let unreadable = || malformed("the Link header cannot be read");
        for header in self.headers("link") {
            let links = parse_link_header::parse_with_rel(header).map_err(|_| unreadable())?;
            if let Some(link) = links.get("next") {
                let next = self.url.join(&link.raw_uri).map_err(|_| unreadable())?;
                let stays = next.origin() == self.url.origin();
                return if stays {
                    Ok(Some(next))
                } else {
                    Err(malformed("the next page is on another host"))
                };
            }
        }
        Ok(None)
    }

    /// The pause that `Retry-After` asks for, in seconds or as a date.
    pub(crate) fn retry_after(&self) -> Option<Duration> {
        let text = self.header("retry-after")?.trim();
        text.parse().map(Duration::from_secs).ok().or_else(|| {
            let until = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
            let until = Duration::from_secs(u64::try_from(until.as_second()).ok()?);
            Some(until.saturating_sub(SystemTime::UNIX_EPOCH.elapsed().ok()?))
        })
    }

    /// The time by the server's own clock, or by this machine's where it gives none.
    pub(crate) fn date(&self) -> Timestamp {
        let parser = jiff::fmt::rfc2822::DateTimeParser::new();
        match self.header("date").and_then(|date| parser.parse_timestamp(date).ok()) {
            Some(stated) => Timestamp::from_unix(stated.as_second()),
            None => Timestamp::from_unix(0) + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
        }
    }

    /// Like [`success`](Self::success), for a route that always has an answer. A status that would
    /// read as a verdict on the question comes from something else at that address.
    pub(crate) fn of_fixed_route(self) -> Result<Self, PortError> {
        match self.error_kind() {
            PortErrorKind::NotFound | PortErrorKind::Conflict | PortErrorKind::Rejected => {
                let cause = format!("{}; is this the service's address?", self.status);
                Err(self.failure(PortErrorKind::Malformed, cause))
            }
            _ => self.success(),
        }
    }

    /// Itself if the status is 2xx, else its [`error`](Self::error).
    pub(crate) fn success(self) -> Result<Self, PortError> {
        if self.status.is_success() { Ok(self) } else { Err(self.error()) }
    }

    /// The status as an error. It does not quote the body.
    pub(crate) fn error(&self) -> PortError {
        if self.is_from_a_proxy() { self.foreign() } else { self.failure(self.error_kind(), self.status) }
    }

    /// For an API that explains itself in JSON, under `key`. Its 404 without that comes from
    /// something else, and says nothing about what was asked for.
    pub(crate) fn of_api(self, key: &str) -> Result<Self, PortError> {
        let is_explained = || self.json::<serde_json::Value>().is_ok_and(|body| body.get(key).is_some());
        if matches!(self.status(), 404 | 410) && !is_explained() { Err(self.foreign()) } else { Ok(self) }
    }

    /// No service that inferx asks gives its verdict as a web page.
    fn is_from_a_proxy(&self) -> bool {
        let start = self.body.trim_ascii_start().get(..5).unwrap_or_default().to_ascii_lowercase();
        let is_page = self.header("content-type").is_some_and(|it| it.to_lowercase().contains("html"))
            || matches!(&start[..], b"<html" | b"<!doc");
        is_page && self.status.is_client_error() && !matches!(self.status(), 401 | 403 | 407 | 429)
    }

    fn foreign(&self) -> PortError {
        let cause = format!("{}, but not from the service itself; is a proxy in the way?", self.status);
        self.failure(PortErrorKind::Unavailable, cause)
    }

    pub(crate) fn error_kind(&self) -> PortErrorKind {
        match self.status() {
            _ if self.is_from_a_proxy() => PortErrorKind::Unavailable,
            404 | 410 => PortErrorKind::NotFound,
            401 | 403 | 407 => PortErrorKind::Forbidden,
            409 | 412 => PortErrorKind::Conflict,
            429 => PortErrorKind::RateLimited,
            408 | 500.. => PortErrorKind::Unavailable,
            400..500 => PortErrorKind::Rejected,
            _ => PortErrorKind::Malformed,
        }
    }

    /// An error that names the request and carries the pause, if the answer asks for one.
    pub(crate) fn failure(&self, kind: PortErrorKind, cause: impl fmt::Display) -> PortError {
        let error = PortError::new(kind, &self.service, format!("{}: {cause}", self.asked));
        self.retry_after().into_iter().fold(error, PortError::with_retry_after)
    }
}

/// Leaves out the headers and the body, which may hold secrets.
impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.asked, self.status)
    }
}
