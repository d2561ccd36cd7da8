//! Which file a path in a container stands for.

use std::cmp::Reverse;

use inferx_config::yaml::Problem;

use super::{
    reader::{Reader, Scope, last_name},
    text::Text,
};

/// Of a path in a container, only this many of the last names are looked for beside the file.
const MAX_PATH_NAMES: usize = 8;
const MAX_PATH_BYTES: usize = 4096;

/// A file or a folder that is put into a container.
#[derive(Clone, Debug)]
pub(super) struct Mount {
    pub(super) content: Content,
    /// Its path in the container.
    pub(super) inner: String,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    Host(Place),
    /// A text that a manifest holds. `None` if it is not known.
    Text(Option<Text>),
}

/// A path on the host.
#[derive(Clone, Debug)]
pub(super) struct Place {
    /// It is seen from the folder of one of these files, the likeliest first.
    pub(super) from: Vec<String>,
    pub(super) path: String,
    /// Whether its start may be another than it reads, so that its last names are looked for too.
    pub(super) is_loose: bool,
}

/// The file that names a mount, and the scope of the host there.
pub(super) type Host<'a> = (&'a str, &'a Scope);

impl Mount {
    pub(super) fn of_host((file, scope): Host<'_>, path: &str, inner: &str) -> Self {
        // A name alone is that of a volume, and an absolute path is no file of the checkout's. A cluster's
        // shared folder keeps its path, and so says no more than if it were not mounted.
        let is_loose = path.contains('$') || path.starts_with(['.', '~']) || path == inner;
        let place = Place { from: vec![file.to_owned()], path: scope.resolve(path), is_loose };
        Self { content: Content::Host(place), inner: inner.to_owned() }
    }

    /// From `HOST:CONTAINER`, which options may follow.
    pub(super) fn of_pair(host: Host<'_>, pair: &str) -> Option<Self> {
        let mut paths = pair.split(':');
        Some(Self::of_host(host, paths.next()?, paths.next()?))
    }

    /// From the `type=bind,src=HOST,dst=CONTAINER` of `--mount`.
    pub(super) fn of_fields(host: Host<'_>, fields: &str) -> Option<Self> {
        let field = |keys: &[&str]| {
            fields
                .split(',')
                .filter_map(|it| it.split_once('='))
                .find(|(key, _)| keys.contains(key))
                .map(|it| it.1)
        };
        Some(Self::of_host(host, field(&["source", "src"])?, field(&["destination", "dst", "target"])?))
    }

    /// What `path` may be, through this mount.
    fn content_at(&self, path: &str) -> Option<Content> {
        let has_name = |own: &str| last_name(own) == last_name(path);
        match (&self.content, rest_of(path, &self.inner)) {
            (Content::Text(_), rest) => {
                rest.map_or(has_name(&self.inner), str::is_empty).then(|| self.content.clone())
            }
            // `COPY a.sh /app/` puts a file into a folder.
            (Content::Host(place), _) if has_name(&place.path) => Some(self.content.clone()),
            (Content::Host(place), Some(rest)) => {
                Some(Content::Host(Place { path: format!("{}{rest}", place.path), ..place.clone() }))
            }
            (Content::Host(_), None) => has_name(&self.inner).then(|| self.content.clone()),
        }
    }
}

impl Scope {
    /// `path` from the working folder.
    pub(super) fn resolve(&self, path: &str) -> String {
        let own = ["$PWD", "${PWD}", "$(pwd)", "`pwd`", "."].iter().find_map(|it| rest_of(path, it));
        match own {
            _ if self.folder.is_empty() => path.to_owned(),
            Some(rest) => format!("{}{rest}", self.folder),
            None if path.starts_with(['/', '$', '~']) => path.to_owned(),
            None => format!("{}/{path}", self.folder),
        }
    }

    pub(super) fn go_to(&mut self, folder: &str) {
        let folder = self.resolve(folder);
        self.folder = if folder.len() < MAX_PATH_BYTES {
            folder.trim_end_matches('/').to_owned()
        } else {
            String::new()
        };
    }
}

impl Reader {
    /// A file that a command names. The start of its path may be computed, or hold only in the container.
    pub(super) fn find(&mut self, path: &str, scope: &Scope) -> Result<Option<Text>, Problem> {
        if let Some(text) = self.written.get(last_name(path)) {
            return Ok(text.clone());
        }
        let mut places = Vec::new();
        for content in self.contents_at(&scope.resolve(path), scope) {
            match content {
                Content::Host(place) => places.push(place),
                Content::Text(text) if places.is_empty() => return Ok(text),
                Content::Text(_) => {}
            }
        }
        let tails = places.iter().filter(|it| it.is_loose).flat_map(|place| {
            let starts =
                Vec::from_iter(place.path.rmatch_indices('/').take(MAX_PATH_NAMES).map(|(at, _)| at + 1));
            starts.into_iter().rev().map(move |at| (place, &place.path[at..]))
        });
        for (place, path) in places.iter().map(|it| (it, &*it.path)).chain(tails) {
            if let Some(text) = self.written.get(last_name(path)) {
                return Ok(text.clone());
            }
            for file in &place.from {
                if let Some(found) = self.beside(file, path)? {
                    return Ok(Some(Text::whole(&found)));
                }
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
                all.push(Content::Host(Place {
                    from: vec![self.file.clone()],
                    path: path.to_owned(),
                    is_loose: true,
                }));
                all
            }
        }
    }
}

/// What follows `start` in `path`, if that is the same place or lies in it.
pub(super) fn rest_of<'a>(path: &'a str, start: &str) -> Option<&'a str> {
    path.strip_prefix(start.trim_end_matches('/')).filter(|it| it.is_empty() || it.starts_with('/'))
}
