//! Moves families to another image.

use std::fmt;

use indexmap::IndexMap;
use inferx_registry::ImageRef;

use super::{Misfit, OutOfScope, YamlEditor, guard::guard_with, misfit};
use crate::{
    files::Changes,
    launch::{Container, Launches, Recipe, Setting},
    repo::{Family, Repository},
    yaml::{Document, Location, Node, Problem, Route, Scalar},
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
    /// A value that was not edited names the old image, or a squash file.
    LeftBehind,
}

/// Why there is no edit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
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
    /// The result does not pass the scope guard.
    #[error(transparent)]
    OutOfScope(#[from] OutOfScope),
}

/// Sets the image of `families` in their master entries, and in their recipes where those repeat it.
///
/// Each place keeps its quotes and its `#` or `/` spelling. Container aliases stay. Sharing a recipe
/// with another family is a refusal only if that recipe has to change.
pub fn bump(repo: &Repository, families: &[&Family], image: &ImageRef) -> Result<Bump, Refusal> {
    if let Some(misfit) = families.iter().find_map(|family| misfit(family, image)) {
        return Err(Refusal::Misfit(misfit));
    }
    let launches = Launches::new(repo);
    let names: Vec<_> = families.iter().map(|family| family.name()).collect();
    let mut edit = Edit { image, editors: IndexMap::new(), notes: Vec::new() };
    let mut shared = Vec::new();
    for family in families {
        let launch = launches.recipes_of(family);
        if let Some(problem) = launch.problems().first() {
            return Err(Refusal::Unreadable(problem.clone()));
        }
        edit.master(family).map_err(Refusal::Entangled)?;
        for recipe in launch.recipes() {
            if edit.recipe(family, recipe).map_err(Refusal::Entangled)? {
                let others = launches.shared_with(recipe.path(), family);
                shared.extend(
                    others.into_iter().filter(|it| !names.contains(it)).map(|it| (it, recipe.path())),
                );
            }
        }
        for outside in launch.outside() {
            edit.note(NoteKind::Outside, outside.location.clone(), format!("{outside}, and was not edited"));
        }
    }
    if let Some((_, path)) = shared.first() {
        let families =
            IndexMap::<_, _>::from_iter(shared.iter().copied()).into_keys().map(str::to_owned).collect();
        return Err(Refusal::Shared { path: (*path).to_owned(), families });
    }
    let finished = edit.editors.values().map(YamlEditor::finish).collect::<Result<Vec<_>, _>>();
    let changes = finished.map_err(Refusal::Entangled)?.into_iter().fold(Changes::new(), Changes::then);
    guard_with(repo, &launches, &changes, &names)?;
    Ok(Bump { changes, notes: edit.notes })
}

struct Edit<'a> {
    image: &'a ImageRef,
    editors: IndexMap<&'a str, YamlEditor<'a>>,
    notes: Vec<Note>,
}

impl<'a> Edit<'a> {
    fn master(&mut self, family: &'a Family) -> Result<(), Problem> {
        let old = family.image().ok();
        if old.as_ref() == Some(self.image) {
            return Ok(());
        }
        let new = old.as_ref().map_or_else(|| self.image.clone(), |old| self.image.spelled_like(old));
        self.note_left_behind(family.node(), old.as_ref(), &[family.image_node()]);
        self.set(family.node().document(), &Route::of(&[family.name(), "image"]), &new.to_string())
    }

    /// Whether the recipe changes.
    fn recipe(&mut self, family: &Family, recipe: &Recipe<'a>) -> Result<bool, Problem> {
        let (master, mut edited) = (family.image().ok(), Vec::new());
        let selected = recipe.variants().iter().flat_map(|variant| variant.images());
        // A variant that nobody selects follows the family if it did so before.
        let whole = Recipe::whole(recipe.document());
        let in_step =
            |(_, it): &(_, Container)| matches!(it, Container::Image(it) if Some(it) == master.as_ref());
        for (setting, container) in
            selected.chain(whole.variants().iter().flat_map(|it| it.images()).filter(in_step))
        {
            let (key, place) = (setting.route().to_string(), setting.value().location());
            match container {
                Container::Image(old) if old != *self.image => {
                    if Some(&old) != master.as_ref() {
                        let message =
                            format!("`{key}` had drifted to {old} from the family's {}", family.image_text());
                        self.note(NoteKind::Drifted, place, message);
                    }
                    self.set(recipe.document(), &setting.value_route(), &self.spelling(&setting, &old))?;
                    edited.push(setting.value());
                }
                Container::Other => {
                    self.note(
                        NoteKind::LeftBehind,
                        place,
                        format!("`{key}` is no image reference, and was not edited"),
                    );
                }
                _ => {}
            }
        }
        self.note_left_behind(
            recipe.document().root(),
            master.as_ref().filter(|it| *it != self.image),
            &edited,
        );
        Ok(!edited.is_empty())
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

    fn set(&mut self, document: &'a Document, route: &Route, text: &str) -> Result<(), Problem> {
        let editor = self.editors.entry(document.path()).or_insert_with(|| YamlEditor::new(document));
        editor.set(route, Scalar::Str(text))
    }

    /// Such as a `CLIENT_IMAGE=` setting or a frontend's container, which may be meant to stay.
    fn note_left_behind(&mut self, node: Node<'_>, old: Option<&ImageRef>, edited: &[Node<'_>]) {
        let Some(image) = old else { return };
        let named = node
            .as_str()
            .and_then(|text| text.rsplit('=').next())
            .filter(|text| text.contains(image.selector()));
        let is_edited = || edited.iter().any(|done| done.target().span() == node.target().span());
        if named.is_some_and(|text| text.parse::<ImageRef>().is_ok_and(|it| it == *image)) && !is_edited() {
            self.note(NoteKind::LeftBehind, node.location(), format!("this still names {image}"));
        }
        for inner in node.entries().map(|entry| entry.value).chain(node.items()) {
            self.note_left_behind(inner, old, edited);
        }
    }

    fn note(&mut self, kind: NoteKind, location: Location, message: String) {
        if !self.notes.iter().any(|known| known.location == location) {
            self.notes.push(Note { kind, location, message });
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
