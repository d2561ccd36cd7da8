//! Edits YAML by replacing bytes, and proves the result by reading it back.

mod layout;
mod spelling;
mod splice;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value};

pub(super) use self::spelling::{can_be_plain, double_quoted};
use self::splice::{Splice, holder, put, spliced};
use super::difference::{self, to_value};
use crate::{
    files::Changes,
    yaml::{Document, Entry, Node, Problem, Route, Scalar, Source, Step, Style},
};

/// Collects edits to one document. Every route is one of the document as it was read.
///
/// Bytes that an alias repeats are edited once, where the anchor is. That takes the same edit
/// through every route that leads to them: [`Self::finish`] refuses one that would reach further
/// than was asked.
///
/// ```
/// use inferx_config::{edit::YamlEditor, yaml::{Document, Route, Scalar}};
///
/// let document = Document::parse("recipe.yaml", "args: {max-bs: 8, old: true} # tuned\nimage: 'a:1'\n")?;
/// let mut editor = YamlEditor::new(&document);
/// editor.rename(&Route::of(&["args", "max-bs"]), "max-bs-decode")?;
/// editor.delete(&Route::of(&["args", "old"]))?;
/// editor.set(&Route::of(&["image"]), Scalar::Str("a:2"))?;
/// assert_eq!(editor.text()?, "args: {max-bs-decode: 8} # tuned\nimage: 'a:2'\n");
/// # Ok::<(), inferx_config::yaml::Problem>(())
/// ```
#[derive(Debug)]
pub struct YamlEditor<'a> {
    document: &'a Document,
    edits: Vec<(Route, Edit<'a>)>,
}

#[derive(Debug)]
enum Edit<'a> {
    Set {
        node: Node<'a>,
        value: Value,
    },
    Rename {
        entry: Entry<'a>,
        name: String,
    },
    Delete {
        entry: Entry<'a>,
    },
    /// `keys` lead from `mapping` to the new value. All but the last are new mappings.
    Insert {
        mapping: Node<'a>,
        after: Option<Entry<'a>>,
        keys: Vec<String>,
        value: Value,
    },
}

impl<'a> YamlEditor<'a> {
    /// An editor with no edits yet.
    pub fn new(document: &'a Document) -> Self {
        Self { document, edits: Vec::new() }
    }

    /// Replaces a scalar. A string keeps the quotes of the one before it, and gains them if it must.
    ///
    /// A value that a `<<` brings in is overridden, unless it is also set where it is written.
    pub fn set(&mut self, route: &Route, value: Scalar<'_>) -> Result<(), Problem> {
        let node = route.find(self.document.root()).ok_or_else(|| self.missing(route))?;
        if node.text().is_none() {
            return Err(node.problem(format!("`{route}` is a list or a mapping, not a single value")));
        }
        self.edits.push((route.clone(), Edit::Set { node, value: spelling::value(value) }));
        Ok(())
    }

    /// Gives a key another name.
    pub fn rename(&mut self, route: &Route, name: &str) -> Result<(), Problem> {
        self.edits.push((route.clone(), Edit::Rename { entry: self.entry(route)?, name: name.to_owned() }));
        Ok(())
    }

    /// Removes a key, its value, and the comment at the end of its line. Comments above it stay.
    pub fn delete(&mut self, route: &Route) -> Result<(), Problem> {
        self.edits.push((route.clone(), Edit::Delete { entry: self.entry(route)? }));
        Ok(())
    }

    /// Adds a key at the end of a mapping, which is created if it is not there.
    pub fn insert(&mut self, mapping: &Route, name: &str, value: Scalar<'_>) -> Result<(), Problem> {
        let (mut route, mut keys) = (mapping.clone(), vec![name.to_owned()]);
        let mapping = loop {
            match route.find(self.document.root()) {
                Some(node) if node.is_mapping() => break node.target(),
                Some(node) => return Err(node.problem(format!("`{route}` is not a mapping"))),
                None => keys.insert(0, route.last_key().ok_or_else(|| self.missing(&route))?.to_owned()),
            }
            route = route.parent();
        };
        self.edits.push((route, Edit::Insert { mapping, after: None, keys, value: spelling::value(value) }));
        Ok(())
    }

    /// Adds a key right after another, in the mapping where that one is written.
    pub fn insert_after(&mut self, sibling: &Route, name: &str, value: Scalar<'_>) -> Result<(), Problem> {
        let after = self.entry(sibling)?;
        let (keys, value) = (vec![name.to_owned()], spelling::value(value));
        self.edits.push((
            sibling.parent(),
            Edit::Insert { mapping: holder(after), after: Some(after), keys, value },
        ));
        Ok(())
    }

    /// The edit of the file, checked as [`Self::text`] checks it.
    pub fn finish(&self) -> Result<Changes, Problem> {
        Ok(Changes::new().with_edit(self.document.path(), self.document.text(), self.text()?))
    }

    /// The new text, provided that it reads as the old one with these edits and no others.
    pub fn text(&self) -> Result<String, Problem> {
        let text = spliced(self.document.text(), self.splices());
        let unreadable = |problem: Problem| {
            let first = self.edits.first().map(|(route, _)| route.clone()).unwrap_or_default();
            self.problem(&first, format!("the edit would leave the file unreadable: {}", problem.message()))
        };
        let edited = Source::new(self.document.path(), &text).map_err(unreadable)?;
        let compared = match self.reach() {
            Some(starts) => self.document.excerpts(edited, &starts),
            None => self.document.whole_with(edited),
        };
        let [before, after] = compared.map_err(unreadable)?;
        let (expected, found) = (self.expected(to_value(before.root()))?, to_value(after.root()));
        let Some(route) = difference::routes(&expected, &found).into_iter().next() else { return Ok(text) };
        let is_shared = self.nearest(&route).is_shared() || self.nearest(&route).target().is_shared();
        let cause = if is_shared { "through an anchor" } else { "because of how the file is laid out" };
        Err(self.problem(&route, format!("the edit would also change `{route}`, {cause}")))
    }

    fn entry(&self, route: &Route) -> Result<Entry<'a>, Problem> {
        let entry = || route.parent().find(self.document.root())?.entry(route.last_key()?);
        entry().ok_or_else(|| self.missing(route))
    }

    /// The value at `route`, or else the last one on the way there.
    fn nearest(&self, route: &Route) -> Node<'a> {
        route.find(self.document.root()).unwrap_or_else(|| self.nearest(&route.parent()))
    }

    fn problem(&self, route: &Route, message: String) -> Problem {
        self.nearest(route).problem(message)
    }

    fn missing(&self, route: &Route) -> Problem {
        self.problem(route, format!("there is no `{route}`"))
    }

    /// Where the top-level values start that the edits are in. `None` if the top level itself is edited.
    fn reach(&self) -> Option<Vec<usize>> {
        let top = |(route, _): &(Route, Edit<'a>)| match route.steps() {
            [Step::Key(key), _, ..] => Some(self.document.root().get(key)?.span().start),
            _ => None,
        };
        self.edits.iter().map(top).collect()
    }

    /// What `tree` should become: each edit at its own route, and nowhere else.
    fn expected(&self, mut tree: Value) -> Result<Value, Problem> {
        let mut edits: Vec<_> = self.edits.iter().collect();
        // Deeper routes go first, while the keys on their way still have the old names.
        edits.sort_by_key(|(route, edit)| (std::cmp::Reverse(route.steps().len()), edit.turn()));
        for (route, edit) in edits {
            edit.apply(route, &mut tree)
                .map_err(|name| self.problem(route, format!("`{name}` is already set")))?;
        }
        Ok(tree)
    }

    fn splices(&self) -> Vec<Splice> {
        let (mut splices, mut layout) = (Vec::new(), layout::Layout::new(self.document));
        for (route, edit) in &self.edits {
            match edit {
                Edit::Set { node, value } if let Some(heir) = self.lone_heir(route, *node) => {
                    layout.add(heir, None, &[route.last_key().unwrap_or_default().to_owned()], value);
                }
                Edit::Set { node, value } if self.follows_anchor(*node, value) => {}
                Edit::Set { node, value } => splices.push(spelling::replace(*node, value)),
                Edit::Rename { entry, name } => {
                    let name = Value::from(name.as_str());
                    splices.extend(self.spellings(*entry).map(|entry| spelling::replace(entry.key, &name)));
                }
                Edit::Delete { entry } => self.spellings(*entry).for_each(|entry| layout.remove(entry)),
                Edit::Insert { mapping, after, keys, value } => layout.add(*mapping, *after, keys, value),
            }
        }
        splices.extend(layout.splices());
        splices
    }

    /// The mapping at the end of `route`, if it has `node` from a `<<` whose own value is not edited.
    fn lone_heir(&self, route: &Route, node: Node<'a>) -> Option<Node<'a>> {
        let heir = |route: &Route| {
            let mapping = route.parent().find(self.document.root())?.target();
            (node.parent()?.span() != mapping.span()).then_some(mapping)
        };
        let sets_source = |(route, edit): &(Route, Edit<'a>)| {
            matches!(edit, Edit::Set { node: other, .. } if other.span() == node.span())
                && heir(route).is_none()
        };
        heir(route).filter(|_| !self.edits.iter().any(sets_source))
    }

    /// Whether `node` is an alias whose anchor is given the same value, so that it can stay.
    fn follows_anchor(&self, node: Node<'a>, wanted: &Value) -> bool {
        let sets_anchor = |(_, edit): &(Route, Edit<'a>)| matches!(edit, Edit::Set { node: other, value } if other.span() == node.target().span() && value == wanted);
        node.style() == Style::Alias && self.edits.iter().any(sets_anchor)
    }

    /// An entry and the duplicates that it hides, which would count again if it alone went.
    fn spellings(&self, entry: Entry<'a>) -> impl Iterator<Item = Entry<'a>> {
        let lost = self.document.duplicates().map(|duplicate| duplicate.lost);
        lost.filter(move |lost| lost.name() == entry.name() && holder(*lost).span() == holder(entry).span())
            .chain([entry])
    }
}

impl Edit<'_> {
    /// Among the keys of one mapping, a name is given up before it is taken.
    fn turn(&self) -> u8 {
        match self {
            Self::Set { .. } => 0,
            Self::Delete { .. } => 1,
            Self::Rename { .. } => 2,
            Self::Insert { .. } => 3,
        }
    }

    /// Fails with the name of a key that is taken.
    fn apply(&self, route: &Route, tree: &mut Value) -> Result<(), String> {
        match self {
            Self::Set { value, .. } => walk(tree, route).into_iter().for_each(|old| *old = value.clone()),
            Self::Delete { entry } => {
                drop(keys_at(tree, &route.parent()).map(|map| map.remove(entry.name())))
            }
            Self::Rename { entry, name } => {
                let Some(map) = keys_at(tree, &route.parent()) else { return Ok(()) };
                if map.remove(entry.name()).and_then(|value| map.insert(name.clone(), value)).is_some() {
                    return Err(name.clone());
                }
            }
            Self::Insert { keys, value, .. } => {
                if keys_at(tree, route).and_then(|map| put(map, keys, value)).is_some_and(|old| old != *value)
                {
                    return Err(keys.join("."));
                }
            }
        }
        Ok(())
    }
}

fn walk<'v>(tree: &'v mut Value, route: &Route) -> Option<&'v mut Value> {
    route.steps().iter().try_fold(tree, |value, step| match step {
        Step::Key(key) => value.get_mut(&**key),
        Step::Index(index) => value.get_mut(index),
    })
}

fn keys_at<'v>(tree: &'v mut Value, route: &Route) -> Option<&'v mut Map<String, Value>> {
    walk(tree, route)?.as_object_mut()
}
