//! A parsed file, and handles to its values.

use std::{fmt, iter, ops::Range, sync::Arc};

use serde::{Serialize, Serializer};

use super::{
    Location, Problem, Scalar, Source, parse,
    tree::{Id, Kind, Pair, ROOT, Slot, Style, Tree},
};
use crate::files::Files;

/// One YAML file, parsed.
#[derive(Clone)]
pub struct Document {
    source: Source,
    /// The top-level entries that were parsed, if this is an excerpt.
    pub(super) pieces: Vec<Range<usize>>,
    pub(super) tree: Tree,
}

/// A key that one mapping holds twice. The later one wins.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Duplicate<'a> {
    /// The entry that has no effect.
    pub(crate) lost: Entry<'a>,
    /// The entry that replaces it.
    pub(crate) kept: Entry<'a>,
}

impl Document {
    /// Parses a file of one document. `path` is only for messages and locations.
    pub fn parse(path: &str, bytes: impl AsRef<[u8]>) -> Result<Self, Problem> {
        Self::of(Source::new(path, bytes)?)
    }

    /// Reads and parses a file; `None` if there is none.
    pub fn read(files: &dyn Files, path: &str) -> Result<Option<Self>, Problem> {
        Source::read(files, path)?.map(Self::of).transpose()
    }

    pub(crate) fn of(source: Source) -> Result<Self, Problem> {
        Ok(Self { tree: parse::tree(&source)?, source, pieces: Vec::new() })
    }

    pub(super) fn within(pieces: Vec<Range<usize>>, source: Source) -> Result<Self, Problem> {
        Ok(Self { tree: parse::entries(&source, &pieces)?, source, pieces })
    }

    /// The file that was parsed.
    #[doc(hidden)]
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// Its path.
    pub fn path(&self) -> &str {
        self.source.path()
    }

    /// Its whole text, which spans index.
    pub fn text(&self) -> &str {
        self.source.text()
    }

    /// The top value; null in an empty file.
    pub fn root(&self) -> Node<'_> {
        Node::new(self, ROOT)
    }

    /// The first key that is written twice in one mapping. Its later value is the one that is read.
    pub fn repeated_key(&self) -> Option<Node<'_>> {
        self.duplicates().next().map(|it| it.kept.key)
    }

    /// Every key that is written twice in one mapping.
    pub(crate) fn duplicates(&self) -> impl Iterator<Item = Duplicate<'_>> {
        let entry = |pair| Entry::new(self, pair);
        self.tree
            .duplicates
            .iter()
            .map(move |&[lost, kept]| Duplicate { lost: entry(lost), kept: entry(kept) })
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Document").field("path", &self.path()).finish_non_exhaustive()
    }
}

/// A value in a document. An alias reads as the value that it stands for, but keeps its own span.
///
/// Nodes are equal when their values are, however they are written and in whatever order their keys are.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Document,
    id: Id,
}

/// A key of a mapping, and its value.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Entry<'a> {
    /// Always a scalar.
    pub key: Node<'a>,
    /// Null, with an empty span, where nothing follows the colon.
    pub value: Node<'a>,
}

impl<'a> Entry<'a> {
    pub(super) fn new(document: &'a Document, [key, value]: Pair) -> Self {
        Self { key: Node::new(document, key), value: Node::new(document, value) }
    }

    /// The key's text.
    pub fn name(&self) -> &'a str {
        self.key.text().unwrap_or_default()
    }
}

impl<'a> Node<'a> {
    pub(super) fn new(document: &'a Document, id: Id) -> Self {
        Self { document, id }
    }

    fn slot(self) -> &'a Slot {
        self.document.tree.slot(self.id)
    }

    /// The document that holds it.
    pub fn document(self) -> &'a Document {
        self.document
    }

    /// Its bytes: with quotes and brackets, without anchor, tag and trailing comment.
    pub fn span(self) -> Range<usize> {
        self.slot().span.range()
    }

    /// Its file, line and span.
    pub fn location(self) -> Location {
        self.document.source().locate(self.span())
    }

    /// A problem with this value.
    pub fn problem(self, message: impl Into<String>) -> Problem {
        self.document.source().problem(self.span(), message)
    }

    /// How it is written.
    pub(crate) fn style(self) -> Style {
        self.slot().style
    }

    /// The anchored value if this is an alias, else itself.
    #[doc(hidden)]
    pub fn target(self) -> Self {
        Self::new(self.document, self.slot().target)
    }

    /// The collection in which it is written. For a merged entry that is the mapping it came from.
    #[doc(hidden)]
    pub fn parent(self) -> Option<Self> {
        (self.id != ROOT).then(|| Self::new(self.document, self.slot().parent))
    }

    /// Whether an alias repeats these bytes, so that editing them changes another place too.
    pub(crate) fn is_shared(self) -> bool {
        iter::successors(Some(self), |node| node.parent()).any(|node| node.slot().has_aliases)
    }

    /// A scalar's text, whatever its type, with quotes and escapes undone.
    pub fn text(self) -> Option<&'a str> {
        self.document.tree.text(self.document.text(), self.id)
    }

    /// A scalar's value.
    pub fn scalar(self) -> Option<Scalar<'a>> {
        let text = self.text()?;
        Some(if self.slot().kind == Kind::Typed { Scalar::of_plain(text) } else { Scalar::Str(text) })
    }

    /// Whether it is null.
    pub fn is_null(self) -> bool {
        self.scalar() == Some(Scalar::Null)
    }

    /// The value, if it is a string.
    pub fn as_str(self) -> Option<&'a str> {
        if let Scalar::Str(text) = self.scalar()? { Some(text) } else { None }
    }

    /// The value, if it is an integer.
    pub fn as_int(self) -> Option<i64> {
        if let Scalar::Int(value) = self.scalar()? { Some(value) } else { None }
    }

    /// The value, if it is a boolean.
    pub fn as_bool(self) -> Option<bool> {
        if let Scalar::Bool(value) = self.scalar()? { Some(value) } else { None }
    }

    /// Whether it is a sequence.
    pub fn is_sequence(self) -> bool {
        self.slot().kind == Kind::Sequence
    }

    /// Whether it is a mapping.
    pub fn is_mapping(self) -> bool {
        self.slot().kind == Kind::Mapping
    }

    /// A sequence's items; none for anything else.
    pub fn items(self) -> impl ExactSizeIterator<Item = Self> + DoubleEndedIterator + Clone {
        let ids = self.document.tree.children(self.id, Kind::Sequence);
        ids.iter().map(move |&id| Self::new(self.document, id))
    }

    /// A sequence's item at this position.
    pub fn item(self, index: usize) -> Option<Self> {
        let id = self.document.tree.children(self.id, Kind::Sequence).get(index)?;
        Some(Self::new(self.document, *id))
    }

    /// A mapping's entries, with `<<` merged and each key once; none for anything else.
    pub fn entries(self) -> impl ExactSizeIterator<Item = Entry<'a>> + DoubleEndedIterator + Clone {
        self.document.tree.pairs(self.id).iter().map(move |&pair| Entry::new(self.document, pair))
    }

    /// The entry of a mapping with this key.
    pub fn entry(self, key: &str) -> Option<Entry<'a>> {
        let pair = self.document.tree.find(self.document.text(), self.id, key)?;
        Some(Entry::new(self.document, pair))
    }

    /// The value of a mapping at this key.
    pub fn get(self, key: &str) -> Option<Self> {
        self.entry(key).map(|entry| entry.value)
    }

    /// The value at the end of a route of keys.
    pub fn at(self, route: &[&str]) -> Option<Self> {
        route.iter().try_fold(self, |node, key| node.get(key))
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self.scalar(), other.scalar()) {
            (Some(Scalar::Float(a)), Some(Scalar::Float(b))) => a == b || (a.is_nan() && b.is_nan()),
            (None, None) if self.is_mapping() && other.is_mapping() => {
                // Keys mostly keep their order, so the search is seldom needed.
                let same = |(ours, theirs): (Entry<'_>, Entry<'_>)| match ours.name() == theirs.name() {
                    true => ours.value == theirs.value,
                    false => other.get(ours.name()) == Some(ours.value),
                };
                self.entries().len() == other.entries().len() && self.entries().zip(other.entries()).all(same)
            }
            (None, None) => self.is_sequence() && other.is_sequence() && self.items().eq(other.items()),
            (ours, theirs) => ours == theirs,
        }
    }
}

impl Serialize for Node<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.scalar() {
            Some(Scalar::Null) => serializer.serialize_unit(),
            Some(Scalar::Bool(value)) => serializer.serialize_bool(value),
            Some(Scalar::Int(value)) => serializer.serialize_i64(value),
            Some(Scalar::Float(value)) => serializer.serialize_f64(value),
            Some(Scalar::Str(text)) => serializer.serialize_str(text),
            None if self.is_sequence() => serializer.collect_seq(self.items()),
            None => serializer.collect_map(self.entries().map(|entry| (entry.name(), entry.value))),
        }
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scalar() {
            Some(scalar) => scalar.fmt(f),
            None if self.is_sequence() => f.debug_list().entries(self.items()).finish(),
            None => f.debug_map().entries(self.entries().map(|entry| (entry.name(), entry.value))).finish(),
        }
    }
}

/// A node that keeps its document alive, so that it can be stored.
#[derive(Clone)]
pub(crate) struct Held {
    document: Arc<Document>,
    id: Id,
}

impl Held {
    /// `node` must be of `document`.
    pub(crate) fn new(document: &Arc<Document>, node: Node<'_>) -> Self {
        debug_assert!(std::ptr::eq(node.document, &**document));
        Self { document: document.clone(), id: node.id }
    }

    pub(crate) fn node(&self) -> Node<'_> {
        Node::new(&self.document, self.id)
    }
}

impl fmt::Debug for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.node().location())
    }
}
