//! Requests to the API: paged, conditional, and within its rate limits.

use std::{
    fs::File,
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

use inferx_registry::{PortError, PortErrorKind};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use super::{
    Repository, SERVICE,
    cache::{Cache, Page},
    error, refusal,
    wire::Listing,
};
use crate::http::{self, Method, RateLimit, Request, Response, Secret};

/// Later versions change the shape of answers.
const API_VERSION: &str = "2022-11-28";
const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 1000;
const RETRIES: u32 = 2;
const BACKOFF: Duration = Duration::from_millis(250);
/// A longer pause is left to the caller.
const MAX_SLEEP: Duration = Duration::from_secs(10);
const DOWNLOAD_TIME: Duration = Duration::from_secs(15 * 60);
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[derive(Debug)]
pub(super) struct Client {
    http: http::Client,
    pub(super) repository: Repository,
    token: Secret,
    pub(super) cache: Cache,
    pub(super) write_gap: Duration,
    last_write: Mutex<Option<Instant>>,
    limit: RateLimit,
}

/// Whether a request may be sent again when nothing is known of its first sending.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Repeat {
    Harmless,
    Never,
}

/// Text as one segment of a path, or one value of a query.
pub(super) fn escaped(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

impl Client {
    pub(super) fn new(repository: Repository, token: Secret) -> Self {
        Self {
            http: http::Client::new(SERVICE).with_retries(0),
            repository,
            token,
            cache: Cache::new(None),
            write_gap: Duration::from_secs(1),
            last_write: Mutex::default(),
            limit: RateLimit::default(),
        }
    }

    /// The address of a path below the repository's own.
    pub(super) fn url(&self, path: &str) -> String {
        format!("{}/repos/{}{path}", self.repository.rest_url(), self.repository)
    }

    pub(super) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, PortError> {
        let url = self.url(path);
        self.page(&url, |_| true).map(|(value, _)| value)
    }

    /// An unconditional read of a whole address, for its headers.
    pub(super) fn inspect(&self, url: &str) -> Result<Response, PortError> {
        self.send(Repeat::Harmless, || self.request(Method::GET, url).send())
    }

    /// Every item of a list, or an error.
    pub(super) fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>, PortError> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let mut url = self.url(&format!("{path}{separator}per_page={PAGE_SIZE}"));
        let mut items = Vec::new();
        for _ in 0..MAX_PAGES {
            // The ETag of a full last page stays the same when a page is added, so it is not used.
            let (listing, next) = self.page(&url, |listing: &Listing<T>| listing.items.len() < PAGE_SIZE)?;
            items.extend(listing.items);
            match (next, listing.total) {
                (Some(next), _) => url = next,
                (None, Some(total)) if total > items.len() => {
                    let message = format!("{path} lists only {} of its {total} items", items.len());
                    return Err(error(PortErrorKind::Unavailable, message));
                }
                (None, _) => return Ok(items),
            }
        }
        Err(error(PortErrorKind::Malformed, format_args!("{path} has more than {MAX_PAGES} pages")))
    }

    fn page<T: DeserializeOwned>(
        &self,
        url: &str,
        may_be_last: impl Fn(&T) -> bool,
    ) -> Result<(T, Option<String>), PortError> {
        let kept = self.cache.get(url).and_then(|page| Some((serde_json::from_str(&page.body).ok()?, page)));
        let kept = kept.filter(|(value, page)| page.next.is_some() || may_be_last(value));
        let etag = kept.as_ref().map(|(_, page)| page.etag.as_str());
        let response = self.send(Repeat::Harmless, || {
            let request = self.request(Method::GET, url);
            etag.iter().fold(request, |request, etag| request.header("If-None-Match", etag)).send()
        })?;
        // Under its old name, a repository's own pull requests and runs would pass for a fork's.
        if Url::parse(url).is_ok_and(|asked| asked.path() != response.url().path()) {
            let message = format!("{} has moved: give its new name as the repository", self.repository);
            return Err(error(PortErrorKind::Unsupported, message));
        }
        if let (304, Some((value, page))) = (response.status(), kept) {
            return Ok((value, page.next.clone()));
        }
        let (value, next) = (response.json()?, response.next_page()?.map(String::from));
        if let Some(etag) = response.header("etag") {
            let body = String::from_utf8_lossy(response.body()).into_owned();
            self.cache.put(url, Arc::new(Page { etag: etag.to_owned(), next: next.clone(), body }));
        }
        Ok((value, next))
    }

    pub(super) fn write(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
        repeat: Repeat,
    ) -> Result<Response, PortError> {
        let url = self.url(path);
        self.send(repeat, || {
            self.space_writes();
            body.iter().fold(self.request(method.clone(), &url), Request::json).send()
        })
    }

    /// The `data` of a query or mutation that may be repeated.
    pub(super) fn graphql(&self, query: &str, variables: Value) -> Result<Value, PortError> {
        let (url, body) = (self.repository.graphql_url(), json!({ "query": query, "variables": variables }));
        let response = self.send(Repeat::Harmless, || {
            self.space_writes();
            let response = self.request(Method::POST, &url).json(&body).send()?;
            let answer = response.json().ok().filter(|_| response.status() == 200);
            answer
                .and_then(|answer| refusal::of_graphql(&response, &answer, &self.token))
                .map_or(Ok(response), Err)
        })?;
        Ok(response.json::<Value>()?.get_mut("data").map(Value::take).unwrap_or_default())
    }

    /// Follows the redirect to a file of at most `limit` bytes. The token stays with the API.
    pub(super) fn download(&self, path: &str, limit: u64) -> Result<File, PortError> {
        let mut file = tempfile::tempfile().map_err(|cause| {
            error(PortErrorKind::Unavailable, format_args!("cannot make a temporary file: {cause}"))
        })?;
        let url = self.url(path);
        self.send(Repeat::Harmless, || {
            self.request(Method::GET, &url).timeout(DOWNLOAD_TIME).limit(limit).download(&mut file)
        })?;
        Ok(file)
    }

    fn request(&self, method: Method, url: &str) -> Request {
        self.http
            .request(method, url)
            .bearer(&self.token)
            .header("Accept", "application/vnd.github+json")
            .header("X-GitHub-Api-Version", API_VERSION)
    }

    fn send(
        &self,
        repeat: Repeat,
        mut attempt: impl FnMut() -> Result<Response, PortError>,
    ) -> Result<Response, PortError> {
        let mut tries = 0;
        loop {
            self.await_limit()?;
            let failure = match attempt() {
                Ok(response) if matches!(response.status(), 200..300 | 304) => return Ok(response),
                // The storage that a download is redirected to has its own way to say 404.
                Ok(response) if !response.url().as_str().starts_with(&self.repository.rest_url()) => {
                    refusal::of_status(&response, &self.token)
                }
                Ok(response) => {
                    response.of_api("message").map_or_else(|it| it, |it| refusal::of_status(&it, &self.token))
                }
                Err(failure) => failure,
            };
            match self.limit.note(&failure) {
                _ if tries == RETRIES => return Err(failure),
                // A limited request was not carried out, so even a write can be sent again.
                Some(pause) if pause <= MAX_SLEEP => {}
                None if failure.is_transient() && repeat == Repeat::Harmless => {
                    thread::sleep(BACKOFF * (1 << tries))
                }
                _ => return Err(failure),
            }
            log::debug!("{failure}; trying again");
            tries += 1;
        }
    }

    fn await_limit(&self) -> Result<(), PortError> {
        let left = self.limit.left();
        if left > MAX_SLEEP {
            let message = format!("the rate limit lasts another {} s", left.as_secs());
            return Err(error(PortErrorKind::RateLimited, message).with_retry_after(left));
        }
        thread::sleep(left);
        Ok(())
    }

    fn space_writes(&self) {
        let mut last = self.last_write.lock().unwrap_or_else(PoisonError::into_inner);
        thread::sleep(last.map_or(Duration::ZERO, |last| self.write_gap.saturating_sub(last.elapsed())));
        *last = Some(Instant::now());
    }
}
