//! Which file a path in a container stands for.

use std::cmp::Reverse;

use inferx_config::yaml::Problem;

use super::{
    reader::{Reader, Scope, last_name},
    text::Text,
};

/// Of a path in a container, only this many of the last names are looked for beside the file.
const MAX_PATH_NAMES: usize = 8;

/// A file or a folder that is put into a container.
#[derive(Clone, Debug)]
pub(super) struct Mount {
    pub(super) content: Content,
    /// Its path in the container.
    pub(super) inner: String,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    /// What lies at `path`, seen from the folder of `file`.
    Host { file: String, path: String },
    /// A text that a manifest holds. `None` if it is not known.
    Text(Option<Text>),
}

impl Mount {
    pub(super) fn of_host(file: &str, path: &str, inner: &str) -> Self {
        Self {
            content: Content::Host { file: file.to_owned(), path: path.to_owned() },
            inner: inner.to_owned(),
        }
    }

    /// From `HOST:CONTAINER`, which options may follow.
    pub(super) fn of_pair(file: &str, pair: &str) -> Option<Self> {
        let mut paths = pair.split(':');
        Some(Self::of_host(file, paths.next()?, paths.next()?))
    }

    /// From the `type=bind,src=HOST,dst=CONTAINER` of `--mount`.
    pub(super) fn of_fields(file: &str, fields: &str) -> Option<Self> {
        let field = |keys: &[&str]| {
            fields
                .split(',')
                .filter_map(|it| it.split_once('='))
                .find(|(key, _)| keys.contains(key))
                .map(|it| it.1)
        };
        Some(Self::of_host(file, field(&["source", "src"])?, field(&["destination", "dst", "target"])?))
    }

    /// What `path` may be, through this mount.
    fn content_at(&self, path: &str) -> Option<Content> {
        let has_name = |own: &str| last_name(own) == last_name(path);
        match (&self.content, rest_of(path, &self.inner)) {
            (Content::Text(_), rest) => {
                rest.map_or(has_name(&self.inner), str::is_empty).then(|| self.content.clone())
            }
            // `COPY a.sh /app/` puts a file into a folder.
            (Content::Host { path: host, .. }, _) if has_name(host) => Some(self.content.clone()),
            (Content::Host { file, path: host }, Some(rest)) => {
                Some(Content::Host { file: file.clone(), path: format!("{host}{rest}") })
            }
            (Content::Host { .. }, None) => has_name(&self.inner).then(|| self.content.clone()),
        }
    }
}

impl Reader {
    /// A file that a command names. The start of its path may be computed, or hold only in the container.
    pub(super) fn find(&mut self, path: &str, scope: &Scope) -> Result<Option<Text>, Problem> {
        if let Some(text) = self.written.get(last_name(path)) {
            return Ok(text.clone());
        }
        let mut places = Vec::new();
        for content in self.contents_at(path, scope) {
            match content {
                Content::Host { file, path } => places.push((file, path)),
                Content::Text(text) if places.is_empty() => return Ok(text),
                Content::Text(_) => {}
            }
        }
        let tails = places.iter().flat_map(|(file, path)| {
            let starts = Vec::from_iter(path.rmatch_indices('/').take(MAX_PATH_NAMES).map(|(at, _)| at + 1));
            starts.into_iter().rev().map(move |at| (file, &path[at..]))
        });
        for (file, path) in places.iter().map(|(file, path)| (file, &**path)).chain(tails) {
            if let Some(text) = self.written.get(last_name(path)) {
                return Ok(text.clone());
            }
            if let Some(found) = self.beside(file, path)? {
                return Ok(Some(Text::whole(&found)));
            }
        }
        Ok(None)
    }

    /// As [`Self::find`], for a file without which the command is not read in full.
    pub(super) fn find_needed(&mut self, path: &str, scope: &Scope) -> Option<Text> {
        self.find(path, scope).unwrap_or_else(|it| self.unopened(&it))
    }

    /// What `path` may be, likeliest first. Where a mount holds it, no file of the same name can stand in.
    fn contents_at(&self, path: &str, scope: &Scope) -> Vec<Content> {
        let mut holders =
            Vec::from_iter(scope.mounts.iter().rev().filter(|it| rest_of(path, &it.inner).is_some()));
        holders.sort_by_key(|it| Reverse(it.inner.trim_end_matches('/').len()));
        match holders.first() {
            Some(it) if rest_of(path, &it.inner) == Some("") => Vec::from_iter(it.content_at(path)),
            Some(_) => holders.iter().filter_map(|it| it.content_at(path)).collect(),
            None => {
                let mut all = Vec::from_iter(scope.mounts.iter().rev().filter_map(|it| it.content_at(path)));
                if all.iter().filter(|it| matches!(it, Content::Text(_))).count() > 1 {
                    return Vec::new();
                }
                all.push(Content::Host { file: self.file.clone(), path: path.to_owned() });
                all
            }
        }
    }
}

/// What follows `start` in `path`, if that is the same place or lies in it.
pub(super) fn rest_of<'a>(path: &'a str, start: &str) -> Option<&'a str> {
    path.strip_prefix(start.trim_end_matches('/')).filter(|it| it.is_empty() || it.starts_with('/'))
}
