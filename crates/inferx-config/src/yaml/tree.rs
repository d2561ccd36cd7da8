//! The nodes of a parsed file, in one flat list.

use std::{collections::HashMap, ops::Range};

/// How deep collections may nest, through aliases too.
pub(super) const MAX_DEPTH: usize = 64;
/// How many bytes aliases may add to a file, were they written out.
pub(super) const MAX_ALIASED_BYTES: usize = 16 << 20;

/// How a value is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    /// A scalar without quotes.
    Plain,
    /// `'text'`
    SingleQuoted,
    /// `"text"`
    DoubleQuoted,
    /// A collection laid out by indentation, or a scalar after `|` or `>`.
    Block,
    /// `[..]` or `{..}`
    Flow,
    /// `*name`
    Alias,
}

/// An index into [`Tree::slots`].
pub(super) type Id = u32;
/// A key and its value.
pub(super) type Pair = [Id; 2];
pub(super) const ROOT: Id = 0;
/// Up to this many keys, a mapping is searched from its start.
const FEW_KEYS: usize = 16;

/// A range that fits 32 bits, as every range in a file of the allowed size does.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Extent {
    pub(super) start: u32,
    pub(super) end: u32,
}

impl Extent {
    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl From<Range<usize>> for Extent {
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A scalar whose text decides its type.
    Typed,
    /// A scalar that quotes or a tag make a string.
    Str,
    Sequence,
    Mapping,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub(super) span: Extent,
    /// A scalar's range in the source or in [`Tree::decoded`]; a collection's in [`Tree::children`].
    pub(super) content: Extent,
    pub(super) parent: Id,
    /// The node itself, or what an alias stands for.
    pub(super) target: Id,
    pub(super) kind: Kind,
    pub(super) style: Style,
    pub(super) is_decoded: bool,
    pub(super) has_aliases: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Tree {
    pub(super) slots: Vec<Slot>,
    /// Items, or keys and values in turn, with merges and duplicates already settled.
    pub(super) children: Vec<Id>,
    /// The scalars that differ from their source, through escapes or folding.
    pub(super) decoded: String,
    pub(super) has_aliases: bool,
    pub(super) duplicates: Vec<[Pair; 2]>,
    /// The entries of each larger mapping, sorted by key.
    sorted: HashMap<Id, Vec<Pair>>,
}

impl Tree {
    pub(super) fn slot(&self, id: Id) -> &Slot {
        &self.slots[id as usize]
    }

    pub(super) fn text<'a>(&'a self, source: &'a str, id: Id) -> Option<&'a str> {
        let slot = self.slot(id);
        let holder = if slot.is_decoded { &self.decoded } else { source };
        matches!(slot.kind, Kind::Typed | Kind::Str).then(|| &holder[slot.content.range()])
    }

    /// The children of `id` if it is of this kind, else none.
    pub(super) fn children(&self, id: Id, kind: Kind) -> &[Id] {
        let slot = self.slot(id);
        if slot.kind == kind { &self.children[slot.content.range()] } else { &[] }
    }

    pub(super) fn pairs(&self, id: Id) -> &[Pair] {
        self.children(id, Kind::Mapping).as_chunks().0
    }

    /// Prepares [`Self::find`] for a mapping that has all its entries.
    pub(super) fn sort_keys(&mut self, source: &str, id: Id) {
        if self.pairs(id).len() > FEW_KEYS {
            let mut pairs = self.pairs(id).to_vec();
            pairs.sort_by_key(|&[key, _]| self.text(source, key));
            self.sorted.insert(id, pairs);
        }
    }

    pub(super) fn find(&self, source: &str, id: Id, name: &str) -> Option<Pair> {
        if self.pairs(id).len() <= FEW_KEYS {
            return self.pairs(id).iter().copied().find(|&[key, _]| self.text(source, key) == Some(name));
        }
        let pairs = self.sorted.get(&self.slot(id).target)?;
        pairs.binary_search_by_key(&Some(name), |&[key, _]| self.text(source, key)).ok().map(|at| pairs[at])
    }
}
