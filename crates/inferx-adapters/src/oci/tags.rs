//! Listing a repository's tags, to the last page.

use std::collections::HashSet;

use inferx_registry::PortError;
use serde::Deserialize;
use url::Url;

use super::endpoint::Repository;
use crate::http::{Method, Response};

/// The largest page that all the large registries accept.
const PAGE_SIZE: usize = 1000;
const MAX_PAGES: usize = 2000;
const MAX_TAGS: usize = 500_000;
/// Some registries answer with every tag at once.
const MAX_PAGE_BYTES: u64 = 32 << 20;
const MAX_TAG_BYTES: usize = 128;

#[derive(Deserialize)]
struct Page {
    /// `null` in an emptied repository. An answer without the key is no list at all.
    #[serde(deserialize_with = "Option::deserialize")]
    tags: Option<Vec<String>>,
}

pub(super) fn list(repository: &Repository<'_>) -> Result<Vec<String>, PortError> {
    let (mut tags, mut visited) = (Vec::new(), HashSet::new());
    let mut next = Some(page_after(repository, None));
    while let Some(url) = next {
        if !visited.insert(url.clone()) {
            return Err(repository.malformed("the pages of its tag list go round in a circle"));
        }
        let response = repository.send(Method::GET, &url, |request| request.limit(MAX_PAGE_BYTES));
        let response = response
            .map_err(|error| if visited.len() > 1 { repository.as_missing_part(error) } else { error })?;
        let page = response.json::<Page>()?.tags.unwrap_or_default();
        // A registry may cut the list and give no link. One that ignores `last` repeats the page,
        // and is asked for the whole list.
        let cut_after = page.last().filter(|_| page.len() == PAGE_SIZE);
        let rest = cut_after.and_then(|last| {
            let ways = [page_after(repository, Some(last)), repository.url("tags/list")];
            ways.into_iter().find(|way| !visited.contains(way))
        });
        next = linked_page(&response)?.or(rest);
        tags.extend(page.into_iter().filter(|tag| tag.len() <= MAX_TAG_BYTES));
        if tags.len() > MAX_TAGS || (next.is_some() && visited.len() == MAX_PAGES) {
            return Err(
                repository.malformed(format!("more than {MAX_TAGS} tags or {MAX_PAGES} pages of them"))
            );
        }
    }
    Ok(tags)
}

/// Only a link's query is taken. Behind a proxy its host is wrong, Artifactory drops a part of its
/// path, which may then name another repository, and Nexus adds one.
fn linked_page(response: &Response) -> Result<Option<Url>, PortError> {
    let links = response.headers("link").filter_map(|header| parse_link_header::parse_with_rel(header).ok());
    let next = links.filter_map(|links| response.url().join(&links.get("next")?.raw_uri).ok()).next();
    match next.as_ref().and_then(Url::query) {
        Some(query) => Ok(response.url().join(&format!("?{query}")).ok()),
        None => response.next_page(),
    }
}

fn page_after(repository: &Repository<'_>, last: Option<&str>) -> Url {
    let mut url = repository.url("tags/list");
    url.query_pairs_mut()
        .append_pair("n", &PAGE_SIZE.to_string())
        .extend_pairs(last.map(|last| ("last", last)));
    url
}
