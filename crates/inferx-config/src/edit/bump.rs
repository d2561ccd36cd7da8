//! Moves families to another image.

use std::fmt;

use indexmap::{IndexMap, IndexSet};
use inferx_registry::{ImageRef, PortError};

use super::{Group, Misfit, OutOfScope, YamlEditor, copies, misfit, pinned};
use crate::{
    files::{Change, Changes},
    launch::{Container, IMAGE_KEYS, Index, Launch, Launches, OWN_IMAGE_KEYS, Recipe, Setting, Variant},
    repo::{Family, Repository},
    shell::Shell,
    yaml::{Document, Location, Node, Problem, Route, Scalar, Source},
};

/// An image edit that has passed the scope guard.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bump {
    /// Empty if every file has the image already.
    pub changes: Changes,
    /// What a reviewer should know about it.
    pub notes: Vec<Note>,
}

/// A remark on a [`Bump`]. It prints as `file:line: message`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// What it is about.
    pub kind: NoteKind,
    /// Where.
    pub location: Location,
    /// One sentence.
    pub message: String,
}

/// What a [`Note`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoteKind {
    /// A recipe had another image than its family, and now has the new one.
    Drifted,
    /// A recipe is outside the repository, and was not edited.
    Outside,
    /// A value that starts no server, such as the benchmark client's image, still names the old image.
    LeftBehind,
    /// The image holds no engine, so the engine stays as it is.
    NoEngine,
}

/// Why there is no edit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The image has neither a tag nor a digest, as when a tag was given in place of an image.
    #[error("{0} has no tag and no digest")]
    Untagged(String),
    /// The image is for another engine, or for other GPUs.
    #[error(transparent)]
    Misfit(Misfit),
    /// A recipe that would change is also launched by families that were not named.
    #[error("{path} is shared with {}, whose image would change too", .families.join(", "))]
    #[non_exhaustive]
    Shared {
        /// The first such recipe.
        path: String,
        /// The families that share any of them.
        families: Vec<String>,
    },
    /// A recipe is missing or malformed, or its path leaves the repository.
    #[error(transparent)]
    Unreadable(Problem),
    /// The bytes cannot be replaced alone, as when an anchor repeats them elsewhere.
    #[error(transparent)]
    Entangled(Problem),
    /// A server would stay on the old image, on a squash file, or on an engine that a script picks.
    #[error(transparent)]
    LeftBehind(Problem),
    /// The result does not pass the scope guard.
    #[error(transparent)]
    OutOfScope(#[from] OutOfScope),
}

/// Sets the image of `families` in their master entries, and in their recipes where those repeat it.
///
/// Each place keeps its quotes and its `#` or `/` spelling. Container aliases stay. Sharing a recipe
/// with another family is a refusal only if that recipe has to change.
pub fn bump(repo: &Repository, families: &[&Family], image: &ImageRef) -> Result<Bump, Refusal> {
    Group::new(repo, families.iter().copied()).bump(&Changes::new(), image)
}

impl Group<'_> {
    /// [`bump`] on top of a `migration`, which leaves the images as they are. The result holds both.
    pub fn bump(&self, migration: &Changes, image: &ImageRef) -> Result<Bump, Refusal> {
        if image.tag().is_none() && image.digest().is_none() {
            return Err(Refusal::Untagged(image.to_string()));
        }
        if let Some(misfit) = self.families.iter().find_map(|family| misfit(family, image)) {
            return Err(Refusal::Misfit(misfit));
        }
        let (index, names) =
            (Index::of(self.repo).map_err(|it| Refusal::Unreadable(Problem::unread(".", it)))?, self.names());
        let masters = self.masters_after(migration).map_err(Refusal::Unreadable)?;
        let migrated = self.repo.with_files(migration.over(self.repo.files().clone()));
        let launches = Launches::of_families(&migrated, self.families.iter().copied());
        let mut edit = Edit { image, editors: IndexMap::new(), notes: Vec::new() };
        let (mut shared, shell) = (IndexMap::new(), Shell::new(migrated.files().clone()));
        for family in &self.families {
            let launch = launches.recipes_of(family);
            if let Some(problem) = launch.problems().iter().min_by_key(|it| it.outage().is_none()) {
                return Err(Refusal::Unreadable(problem.clone()));
            }
            pinned::check(family, &launches.of(family), &**migrated.files(), &shell, image)?;
            if let Some(problem) = launch.base_image(family) {
                edit.note(NoteKind::NoEngine, problem.location().clone(), problem.message().to_owned());
            }
            let dynamo = new_dynamo(family, &launch, image);
            let master = masters.get(family.file()).unwrap_or(family.node().document());
            edit.master(family, master, dynamo.as_deref())?;
            for recipe in launch.recipes() {
                for path in edit.recipe(family, recipe, dynamo.as_deref())? {
                    index
                        .shared_with(path, &names)
                        .into_iter()
                        .for_each(|name| _ = shared.entry(name).or_insert(path));
                }
            }
            for outside in launch.outside() {
                edit.note(
                    NoteKind::Outside,
                    outside.location.clone(),
                    format!("{outside}, and was not edited"),
                );
            }
        }
        if let Some((_, &path)) = shared.first() {
            let families = shared.into_keys().map(str::to_owned).collect();
            return Err(Refusal::Shared { path: path.to_owned(), families });
        }
        let finished = edit.editors.values().map(YamlEditor::finish).collect::<Result<Vec<_>, _>>();
        let changes =
            finished.map_err(Refusal::Entangled)?.into_iter().fold(migration.clone(), Changes::then);
        self.guard(&changes)?;
        Ok(Bump { changes, notes: edit.notes })
    }

    /// The group's entries in each master config that `changes` edit.
    fn masters_after(&self, changes: &Changes) -> Result<IndexMap<&str, Document>, Problem> {
        let mut masters = IndexMap::new();
        for master in self.repo.masters() {
            let Some(bytes) = changes.get(master.path()).and_then(Change::after) else { continue };
            let own = self.families.iter().filter(|it| it.file() == master.path());
            let own = Vec::from_iter(own.map(|it| it.node().span().start));
            let [_, after] = master.excerpts(Source::new(master.path(), bytes)?, &own)?;
            masters.insert(master.path(), after);
        }
        Ok(masters)
    }
}

/// The Dynamo that comes with a new image, for a family that installs none of its own.
fn new_dynamo(family: &Family, launch: &Launch<'_>, image: &ImageRef) -> Option<String> {
    let installs = launch.variants().any(|variant| variant.dynamo().is_some_and(|pin| pin.installed));
    let old = family.image().ok().filter(|old| old != image)?;
    // A recipe elsewhere may install one too. Only a version that was the old image's shows that it does not.
    let was_bundled = |(_, it): &(Route, Node<'_>)| {
        it.text().map(|text| text.trim_start_matches('v')) == copies::bundled_dynamo(&old).as_deref()
    };
    let is_known = launch.outside().is_empty() || family.dynamo_versions().iter().all(was_bundled);
    copies::bundled_dynamo(image).filter(|_| !installs && is_known)
}

/// `version`, with a `v` if the value that it replaces has one.
fn spelled_like(version: &str, old: Node<'_>) -> String {
    if old.text().is_some_and(|it| it.starts_with('v')) { format!("v{version}") } else { version.to_owned() }
}

struct Edit<'a> {
    image: &'a ImageRef,
    editors: IndexMap<&'a str, YamlEditor<'a>>,
    notes: Vec<Note>,
}

impl<'a> Edit<'a> {
    fn master(&mut self, family: &Family, master: &'a Document, dynamo: Option<&str>) -> Result<(), Refusal> {
        let old = family.image().ok();
        if old.as_ref() == Some(self.image) {
            return Ok(());
        }
        let new = old.as_ref().map_or_else(|| self.image.clone(), |old| self.image.spelled_like(old));
        for entry in family.node().entries().filter(|entry| entry.name() != "image") {
            old.iter().try_for_each(|old| self.find_copies(entry.name(), entry.value, old))?;
        }
        for (route, recorded) in family.dynamo_versions() {
            dynamo
                .iter()
                .try_for_each(|version| self.set(master, &route, &spelled_like(version, recorded)))?;
        }
        self.set(master, &Route::of(&[family.name(), "image"]), &new.to_string())
    }

    /// Gives the files that change: the recipe, or those that it extends.
    fn recipe(
        &mut self,
        family: &Family,
        recipe: &Recipe<'a>,
        dynamo: Option<&str>,
    ) -> Result<IndexSet<&'a str>, Refusal> {
        let (master, mut edits) = (family.image().ok().filter(|it| it != self.image), Vec::new());
        for variant in recipe.variants() {
            for (setting, container) in variant.images() {
                let (key, value) = (setting.route().to_string(), setting.value());
                match container {
                    Container::Image(old)
                        if old != *self.image && !master.iter().any(|it| copies::is_copy(it, &old)) =>
                    {
                        let message =
                            format!("`{key}` had drifted to {old} from the family's {}", family.image_text());
                        self.note(NoteKind::Drifted, value.location(), message);
                        edits.push((setting, old));
                    }
                    Container::Other => {
                        let message =
                            format!("`{key}` is no image reference, and would run in place of the new image");
                        return Err(Refusal::LeftBehind(value.problem(message)));
                    }
                    _ => {}
                }
            }
        }
        if let Some(old) = &master {
            // A variant that nobody selects follows the family too, if it did so before.
            for variant in Recipe::every_variant(recipe.documents()) {
                let settings = IMAGE_KEYS.iter().chain(&OWN_IMAGE_KEYS).filter_map(|keys| variant.get(keys));
                let copy = |it: Setting<'a>| {
                    Some((it.text()?.parse().ok().filter(|it| copies::is_copy(it, old))?, it))
                };
                edits.extend(settings.filter_map(copy).map(|(spelled, setting)| (setting, spelled)));
            }
            recipe
                .variants()
                .iter()
                .try_for_each(|variant| self.find_other_copies(variant, &mut Vec::new(), old))?;
        }
        for (setting, old) in &edits {
            self.set(setting.value().document(), &setting.value_route(), &self.spelling(setting, old))?;
        }
        let mut edited: Vec<_> = edits.into_iter().map(|(setting, _)| setting).collect();
        for variant in recipe.variants() {
            if let Some((version, it)) = dynamo.zip(variant.get(&["identity", "frameworks", "dynamo"])) {
                self.set(it.value().document(), &it.value_route(), &spelled_like(version, it.value()))?;
                edited.push(it);
            }
        }
        Ok(edited.iter().map(|setting| setting.value().document().path()).collect())
    }

    /// `identity.container.image` is compared with what the registry says, and so never gains a `#`.
    fn spelling(&self, setting: &Setting<'_>, old: &ImageRef) -> String {
        let text = self.image.spelled_like(old).to_string();
        if setting.name() == "image" && !old.to_string().contains('#') {
            text.replacen('#', "/", 1)
        } else {
            text
        }
    }

    fn set(&mut self, document: &'a Document, route: &Route, text: &str) -> Result<(), Refusal> {
        let editor = self.editors.entry(document.path()).or_insert_with(|| YamlEditor::new(document));
        editor.set(route, Scalar::Str(text)).map_err(Refusal::Entangled)
    }

    /// [`Self::find_copies`] below `keys` in a variant, but for the keys that a bump edits.
    fn find_other_copies(
        &mut self,
        variant: &Variant<'a>,
        keys: &mut Vec<&'a str>,
        old: &ImageRef,
    ) -> Result<(), Refusal> {
        for setting in variant.entries(keys) {
            keys.push(setting.name());
            if setting.value().is_mapping() {
                self.find_other_copies(variant, keys, old)?;
            } else if !IMAGE_KEYS.iter().chain(&OWN_IMAGE_KEYS).any(|edited| edited == keys) {
                self.find_copies(&keys.join("."), setting.value(), old)?;
            }
            keys.pop();
        }
        Ok(())
    }

    /// Looks for `old` below the key `name`. The benchmark client may keep it, and a server may not.
    fn find_copies(&mut self, name: &str, node: Node<'_>, old: &ImageRef) -> Result<(), Refusal> {
        let text = node.as_str().unwrap_or_default();
        let is_variable = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let name = text.split_once('=').map(|(name, _)| name).filter(is_variable).unwrap_or(name);
        // Pinning a tag to its digest leaves the bare tag as right as it was.
        if copies::mentions(text, old) && !copies::mentions(text, self.image) {
            if !copies::is_client(name) && !matches!(name, "name" | "description") {
                let message = format!("`{name}` would keep {old}: change it and the image together, by hand");
                return Err(Refusal::LeftBehind(node.problem(message)));
            }
            self.note(NoteKind::LeftBehind, node.location(), format!("this still names {old}"));
        }
        node.items().try_for_each(|item| self.find_copies(name, item, old))?;
        node.entries().try_for_each(|entry| self.find_copies(entry.name(), entry.value, old))
    }

    fn note(&mut self, kind: NoteKind, location: Location, message: String) {
        if !self.notes.iter().any(|known| known.location == location) {
            self.notes.push(Note { kind, location, message });
        }
    }
}

impl Refusal {
    /// The failed read behind it, if another try may work. Nothing is known about the edit then.
    pub fn outage(&self) -> Option<&PortError> {
        match self {
            Self::Unreadable(problem) => problem.outage(),
            Self::OutOfScope(refusal) => refusal.outage(),
            _ => None,
        }
    }
}

impl Note {
    /// Whether some of the family may still run on the old image.
    pub fn is_warning(&self) -> bool {
        self.kind != NoteKind::Drifted
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.location, self.message)
    }
}
