//! The top-level entries that an edit is in. One family is a small part of its master config, and
//! an edit of each family would otherwise parse all of them every time.

use std::ops::Range;

use super::{Document, Problem, Source, Style};

impl Document {
    /// This document and its `edited` text, both cut down to the top-level entries that are edited or hold
    /// one of the offsets of `keep`. They stay whole where the other entries could read differently too.
    ///
    /// Each keeps its whole text, so places and further edits are those of the file.
    pub(crate) fn excerpts(&self, edited: Source, keep: &[usize]) -> Result<[Self; 2], Problem> {
        let cut = self.pieces(edited.text(), keep).and_then(|(old, new)| {
            let new = Self::within(new, edited.clone()).ok()?;
            Some([Self::within(old, self.source().clone()).ok()?, new])
        });
        cut.map_or_else(|| self.whole_with(edited), Ok)
    }

    /// This document and its `edited` text, with all their entries.
    pub(crate) fn whole_with(&self, edited: Source) -> Result<[Self; 2], Problem> {
        Ok([Self::of(self.source().clone())?, Self::of(edited)?])
    }

    /// Cuts both texts before the same keys, and gives the pieces that differ or are to be kept.
    fn pieces(&self, edited: &str, keep: &[usize]) -> Option<(Pieces, Pieces)> {
        let (text, cuts) = (self.text(), self.cuts()?);
        let first = *cuts.first()?;
        if !edited.starts_with(&text[..first]) || keep.iter().any(|&at| at < first) {
            return None;
        }
        let (mut pieces, mut start) = ((Vec::new(), Vec::new()), first);
        for (index, &from) in cuts.iter().enumerate() {
            let old = from..cuts.get(index + 1).copied().unwrap_or(text.len());
            let new = start..start + piece_length(&edited[start..], &text[old.start..], old.len())?;
            start = new.end;
            if text[old.clone()] != edited[new.clone()] || keep.iter().any(|at| old.contains(at)) {
                // Without its key, its start may belong to the entry before it. And `...` ends the document.
                let piece = &edited[new.clone()];
                if !piece.starts_with(key(&text[old.clone()])) || piece.contains("\n...") {
                    return None;
                }
                pieces.0.push(old);
                pieces.1.push(new);
            }
        }
        (!pieces.0.is_empty()).then_some(pieces)
    }

    /// Where top-level keys start their lines, in order. `None` if the entries cannot be read apart.
    fn cuts(&self) -> Option<Vec<usize>> {
        let keys = self.root().entries().map(|entry| entry.key.span().start);
        // In an excerpt, a key that was not parsed follows each piece.
        let ends = self.pieces.iter().map(|piece| piece.end).filter(|&at| at < self.text().len());
        let starts_line = |&at: &usize| at == 0 || self.text().as_bytes()[at - 1] == b'\n';
        let mut cuts = Vec::from_iter(keys.chain(ends).filter(starts_line));
        cuts.sort_unstable();
        cuts.dedup();
        let is_block_mapping = self.root().is_mapping() && self.root().style() == Style::Block;
        (is_block_mapping && !self.tree.has_aliases).then_some(cuts)
    }
}

type Pieces = Vec<Range<usize>>;

/// How much of `edited` stands for the first `length` bytes of `old`: all up to the key that follows them.
fn piece_length(edited: &str, old: &str, length: usize) -> Option<usize> {
    let next = key(&old[length..]);
    if next.is_empty() {
        return Some(edited.len());
    }
    if edited.starts_with(&old[..length + next.len()]) {
        return Some(length);
    }
    Some(edited.find(&format!("\n{next}"))? + 1)
}

/// The key with which a piece starts, up to the first colon and with it.
fn key(piece: &str) -> &str {
    piece.split_inclusive(':').next().unwrap_or_default()
}
