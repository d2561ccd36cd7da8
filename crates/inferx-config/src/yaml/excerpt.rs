//! The top-level entries that an edit is in. One family is a small part of its master config, and
//! an edit of each family would otherwise parse all of them every time.

use std::ops::Range;

use super::{Document, Problem, Source, Style};
use crate::files::replaced;

impl Document {
    /// This document and its `edited` text, both cut down to the top-level entries that hold the edit
    /// and the bytes of `keep`. They stay whole where the other entries could read differently too.
    ///
    /// Each keeps its whole text, so places and further edits are those of the file.
    pub(crate) fn excerpts(&self, edited: Source, keep: Option<Range<usize>>) -> Result<[Self; 2], Problem> {
        let (old_length, new_length) = (self.text().len(), edited.text().len());
        let edit = (self.text() != edited.text())
            .then(|| replaced(self.text().as_bytes(), edited.text().as_bytes()));
        let span = edit.into_iter().chain(keep).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        let moved = |range: &Range<usize>| range.start..(range.end + new_length).saturating_sub(old_length);
        let cut = span.and_then(|span| self.entries_around(span)).and_then(|range| {
            let new = Self::within(moved(&range), edited.clone()).ok()?;
            let ends_the_file = new.text()[moved(&range)].contains("\n...");
            (new.is_block_mapping() && !ends_the_file)
                .then_some([Self::within(range, self.source().clone()).ok()?, new])
        });
        cut.map_or_else(|| Ok([Self::of(self.source().clone())?, Self::of(edited)?]), Ok)
    }

    /// From the last top-level key that starts before `span`, up to the first that starts after it.
    fn entries_around(&self, span: Range<usize>) -> Option<Range<usize>> {
        let starts = self.root().entries().map(|entry| entry.key.span().start);
        let starts = starts.filter(|&at| at == 0 || self.text().as_bytes()[at - 1] == b'\n');
        let start = starts.clone().filter(|&at| at < span.start).max()?;
        let end = starts.filter(|&at| at > span.end).min().unwrap_or(self.range.end);
        (self.is_block_mapping() && !self.tree.has_aliases && span.end <= end).then_some(start..end)
    }

    fn is_block_mapping(&self) -> bool {
        self.root().is_mapping() && self.root().style() == Style::Block
    }
}
