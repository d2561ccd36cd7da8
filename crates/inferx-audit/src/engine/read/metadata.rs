//! A distribution's version and requirements: from a wheel's `METADATA`, or from a checkout.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use regex::Regex;
use serde::Deserialize;

use crate::{
    engine::{ReadError, Source, Version, source::REQUIREMENTS},
    pattern,
};

#[derive(Default)]
pub(super) struct Metadata {
    pub(super) version: Option<Version>,
    requirements: Vec<Requirement>,
}

struct Requirement {
    name: String,
    constraint: String,
    is_optional: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pyproject {
    project: Project,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Project {
    version: Option<String>,
    dependencies: Vec<String>,
    optional_dependencies: BTreeMap<String, Vec<String>>,
}

impl Metadata {
    /// `root` is the folder of the source that holds the package.
    pub(super) fn read(source: &dyn Source, distribution: &str, root: &str) -> Result<Self, ReadError> {
        let paths = source.paths();
        let is_own = |path: &&String| {
            let folder = path.strip_suffix(".dist-info/METADATA").and_then(|folder| folder.rsplit_once('-'));
            folder.is_some_and(|(name, _)| normalized(name) == distribution)
        };
        if let Some(path) = paths.iter().find(is_own) {
            return Ok(Self::of_wheel(&source.read(path)?));
        }
        let is_present = |path: &&str| paths.iter().any(|known| known == path);
        let text = |path: &str| source.read(path).map(|text| text.trim_start_matches('\u{feff}').to_owned());
        let mut metadata = Self::default();
        if let Some(path) = [&format!("{root}pyproject.toml"), "pyproject.toml"].into_iter().find(is_present)
        {
            let unreadable =
                |error: toml::de::Error| ReadError::Unreadable(path.into(), error.message().into());
            metadata = Self::of_project(toml::from_str(&text(path)?).map_err(unreadable)?);
        }
        for path in REQUIREMENTS.into_iter().filter(is_present) {
            let parse = |line: &str| Requirement::parse(line, false);
            metadata.requirements.extend(text(path)?.split(['\n', '\r']).filter_map(parse));
        }
        Ok(metadata)
    }

    fn of_wheel(text: &str) -> Self {
        let headers = || text.lines().take_while(|line| !line.is_empty());
        let version = headers().find_map(|line| line.strip_prefix("Version:")?.trim().parse().ok());
        let lines = headers().filter_map(|line| line.strip_prefix("Requires-Dist:"));
        let requirements = lines.filter_map(|line| Requirement::parse(line, line.contains("extra ==")));
        Self { version, requirements: requirements.collect() }
    }

    fn of_project(Pyproject { project }: Pyproject) -> Self {
        let needed = project.dependencies.iter().map(|line| (line, false));
        let optional = project.optional_dependencies.values().flatten().map(|line| (line, true));
        let requirements =
            needed.chain(optional).filter_map(|(line, is_optional)| Requirement::parse(line, is_optional));
        Self {
            version: project.version.and_then(|text| text.parse().ok()),
            requirements: requirements.collect(),
        }
    }

    /// The constraint on each dependency that is always installed. Those for several platforms are joined.
    pub(super) fn pins(&self) -> BTreeMap<String, String> {
        let mut pins: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for requirement in self.requirements.iter().filter(|it| !it.is_optional && !it.constraint.is_empty())
        {
            let constraints = pins.entry(requirement.name.clone()).or_default();
            if !constraints.contains(&&*requirement.constraint) {
                constraints.push(&requirement.constraint);
            }
        }
        pins.into_iter().map(|(name, constraints)| (name, constraints.join(" or "))).collect()
    }

    pub(super) fn required(&self) -> BTreeSet<String> {
        self.requirements.iter().filter(|it| !it.is_optional).map(|it| it.name.clone()).collect()
    }

    /// The constraint on one dependency, optional or not.
    pub(super) fn pin(&self, name: &str) -> Option<String> {
        self.requirements
            .iter()
            .find(|requirement| requirement.name == name && !requirement.constraint.is_empty())
            .map(|found| found.constraint.clone())
    }
}

impl Requirement {
    /// `None` for a line that names no package.
    fn parse(line: &str, is_optional: bool) -> Option<Self> {
        static LINE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"^ *([A-Za-z0-9][A-Za-z0-9._-]*) *(?:\[[^\]]*\])? *\(?([<>=!~][^;#)]*|)")
        });
        let (_, [name, constraint]) = LINE.captures(line)?.extract();
        // Sorted, so that a wheel and its checkout spell a range alike.
        let mut clauses: Vec<String> =
            constraint.split(',').map(|clause| clause.split_whitespace().collect()).collect();
        clauses.sort_by(|left, right| right.cmp(left));
        Some(Self { name: normalized(name), constraint: clauses.join(","), is_optional })
    }
}

fn normalized(name: &str) -> String {
    name.to_ascii_lowercase().replace(['_', '.'], "-")
}
