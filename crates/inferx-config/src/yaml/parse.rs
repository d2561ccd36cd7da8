//! Builds the tree from the parser's events, within the limits.

use std::{collections::HashMap, ops::Range};

use granit_parser::{Event, Parser, ScalarKind, ScalarStyle, ScanError, StructureStyle, Tag};
use indexmap::IndexMap;

use super::{
    Problem, Source,
    tree::{Extent, Id, Kind, MAX_ALIASED_BYTES, MAX_DEPTH, Pair, ROOT, Slot, Style, Tree},
};

/// The parser's id for a node without an anchor.
const NO_ANCHOR: usize = 0;

pub(super) fn tree(source: &Source) -> Result<Tree, Problem> {
    let mut builder = Builder::new(source);
    for event in events(source, 0..source.text().len()) {
        let (event, span) = event?;
        builder.accept(event, span)?;
    }
    if builder.tree.slots.is_empty() {
        builder.push(Kind::Typed, Style::Plain, 0..0);
    }
    Ok(builder.tree)
}

/// One mapping with the entries of all the pieces, each of which must be a block mapping.
pub(super) fn entries(source: &Source, pieces: &[Range<usize>]) -> Result<Tree, Problem> {
    let mut builder = Builder::new(source);
    let start = pieces.first().map_or(0, |piece| piece.start);
    builder.start(Kind::Mapping, StructureStyle::Block, NO_ANCHOR, start..start)?;
    for piece in pieces {
        let mut has_started = false;
        for event in events(source, piece.clone()) {
            match (event?, builder.open.len()) {
                ((Event::MappingStart { style: StructureStyle::Block, .. }, _), _) if !has_started => {
                    has_started = true;
                }
                ((Event::StreamStart { .. } | Event::DocumentStart { .. }, _), _) if !has_started => {}
                ((_, span), _) if !has_started => {
                    return Err(source.problem(span, "this is no block mapping"));
                }
                ((Event::MappingEnd { .. }, _), 1) => {}
                ((event, span), _) => builder.accept(event, span)?,
            }
        }
    }
    builder.end(start..start)?;
    Ok(builder.tree)
}

/// The events of a range of the file, with their places in the whole of it.
fn events(
    source: &Source,
    range: Range<usize>,
) -> impl Iterator<Item = Result<(Event<'_>, Range<usize>), Problem>> {
    let options = granit_parser::options! { emit_comments: false, block_scalar_eof_without_line_feed: true };
    Parser::new_from_str_with_options(&source.text()[range.clone()], options).map(move |event| {
        let (event, span) = event.map_err(|error| syntax_problem(source, &error))?;
        let span = span.byte_range().unwrap_or_default();
        Ok((event, range.start + span.start..range.start + span.end))
    })
}

fn syntax_problem(source: &Source, error: &ScanError) -> Problem {
    let text = source.text();
    // An error at the very end is shown on the last line that has something on it.
    let at =
        text.floor_char_boundary(error.marker().byte_offset().unwrap_or_default().min(text.trim_end().len()));
    // The parser looks ahead through brackets, and so can meet its own limit before ours is met.
    if error.info().to_string().contains("recursion limit") {
        return too_deep(source, at..at);
    }
    let hint = likely_cause(text).map(|cause| format!(" (the file has {cause})")).unwrap_or_default();
    source.problem(at..at, format!("invalid YAML: {}{hint}", error.info()))
}

fn too_deep(source: &Source, span: Range<usize>) -> Problem {
    source.problem(span, format!("nesting is past the limit of {} levels", MAX_DEPTH))
}

/// What merging or pasting leaves in a file, and the parser's message does not name.
fn likely_cause(text: &str) -> Option<&'static str> {
    text.lines().find_map(|line| match line.trim_start_matches(' ') {
        _ if line.starts_with("<<<<<<< ") => Some("merge conflict markers"),
        _ if line.starts_with("```") => Some("a Markdown code fence"),
        rest if rest.starts_with('\u{a0}') || rest.contains(":\u{a0}") => Some("no-break spaces"),
        _ => None,
    })
}

/// How large a value would be with its aliases written out.
#[derive(Clone, Copy, Default)]
struct Size {
    bytes: usize,
    depth: usize,
}

/// A collection whose end has not come yet.
struct Open {
    id: Id,
    anchor: usize,
    first_child: usize,
    size: Size,
}

struct Builder<'a> {
    source: &'a Source,
    tree: Tree,
    open: Vec<Open>,
    /// The children of all open collections, outermost first.
    pending: Vec<Id>,
    anchors: HashMap<usize, (Id, Size)>,
    aliased_bytes: usize,
}

impl<'a> Builder<'a> {
    fn new(source: &'a Source) -> Self {
        let (open, pending, anchors) = Default::default();
        Self { source, tree: Tree::default(), open, pending, anchors, aliased_bytes: 0 }
    }

    fn accept(&mut self, event: Event<'_>, span: Range<usize>) -> Result<(), Problem> {
        if let Some(tag) = event.tag().filter(|tag| !tag.is_yaml_core_schema()) {
            return Err(self.source.problem(span, format!("the tag {} is not supported", tag.original())));
        }
        match event {
            Event::DocumentStart { .. } if !self.tree.slots.is_empty() => {
                Err(self.source.problem(span, "a second YAML document starts here; a file may hold only one"))
            }
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let id = self.scalar(&value, style, tag.as_deref(), span);
                self.finish(id, anchor_id, Size { bytes: value.len() + 2, depth: 0 });
                Ok(())
            }
            Event::SequenceStart { style, anchor_id, .. } => {
                self.start(Kind::Sequence, style, anchor_id, span)
            }
            Event::MappingStart { style, anchor_id, .. } => self.start(Kind::Mapping, style, anchor_id, span),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(span),
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, span),
            _ => Ok(()),
        }
    }

    fn push(&mut self, kind: Kind, style: Style, span: Range<usize>) -> &mut Slot {
        let target = self.tree.slots.len() as Id;
        self.tree.slots.push_mut(Slot {
            span: span.into(),
            content: Extent::default(),
            parent: self.open.last().map_or(ROOT, |open| open.id),
            target,
            kind,
            style,
            is_decoded: false,
            has_aliases: false,
        })
    }

    fn scalar(&mut self, value: &str, style: ScalarStyle, tag: Option<&Tag>, span: Range<usize>) -> Id {
        let span = if style.is_omitted() { self.omitted(span.start) } else { span };
        let value = if style.is_omitted() { "" } else { value };
        let (style, quote) = match style.kind() {
            ScalarKind::SingleQuoted => (Style::SingleQuoted, 1),
            ScalarKind::DoubleQuoted => (Style::DoubleQuoted, 1),
            ScalarKind::Literal | ScalarKind::Folded => (Style::Block, 0),
            _ => (Style::Plain, 0),
        };
        let is_str = tag.map_or(style != Style::Plain, |tag| tag.is_yaml_core_schema_tag("str"));
        let mut content = span.start + quote..span.end.saturating_sub(quote);
        let is_decoded = self.source.text().get(content.clone()) != Some(value);
        if is_decoded {
            content = self.tree.decoded.len()..self.tree.decoded.len() + value.len();
            self.tree.decoded.push_str(value);
        }
        let slot = self.push(if is_str { Kind::Str } else { Kind::Typed }, style, span);
        (slot.content, slot.is_decoded) = (content.into(), is_decoded);
        slot.target
    }

    /// Where the key ends whose value comes next.
    fn key_end(&self) -> Option<usize> {
        let open = self.open.last().filter(|open| self.tree.slot(open.id).kind == Kind::Mapping)?;
        let [key] = self.pending[open.first_child..].as_chunks::<2>().1 else { return None };
        Some(self.tree.slot(*key).span.range().end)
    }

    /// A value that is left out lies just after its colon.
    fn omitted(&self, reported: usize) -> Range<usize> {
        let text = self.source.text();
        let after_colon =
            |end| text[end..].trim_start().strip_prefix(':').map(|rest| text.len() - rest.len());
        let at = self.key_end().and_then(after_colon).unwrap_or(reported);
        at..at
    }

    /// The parser starts a sequence that is level with its key after the first dash.
    fn first_dash(&self, reported: usize) -> Option<usize> {
        let (text, key_end) = (self.source.text(), self.key_end()?);
        let mut dashes = text.get(key_end..reported)?.match_indices('-').map(|(at, _)| key_end + at);
        dashes.find(|&at| text[..at].trim_end_matches(' ').ends_with(['\n', '\r']))
    }

    fn alias(&mut self, anchor: usize, span: Range<usize>) -> Result<(), Problem> {
        let Some(&(target, size)) = self.anchors.get(&anchor) else {
            return Err(self.source.problem(span, "this alias is inside the value that it stands for"));
        };
        self.aliased_bytes += size.bytes;
        if self.aliased_bytes > MAX_ALIASED_BYTES {
            let limit = MAX_ALIASED_BYTES >> 20;
            return Err(self.source.problem(span, format!("aliases expand past the limit of {limit} MiB")));
        }
        self.check_depth(size.depth, &span)?;
        let (id, anchored) = (self.tree.slots.len() as Id, *self.tree.slot(target));
        self.tree.slots[target as usize].has_aliases = true;
        self.tree.has_aliases = true;
        let slot = self.push(anchored.kind, Style::Alias, span);
        (slot.content, slot.is_decoded, slot.target) = (anchored.content, anchored.is_decoded, target);
        self.finish(id, NO_ANCHOR, size);
        Ok(())
    }

    fn check_depth(&self, more: usize, span: &Range<usize>) -> Result<(), Problem> {
        if self.open.len() + more > MAX_DEPTH {
            return Err(too_deep(self.source, span.clone()));
        }
        Ok(())
    }

    fn start(
        &mut self,
        kind: Kind,
        style: StructureStyle,
        anchor: usize,
        span: Range<usize>,
    ) -> Result<(), Problem> {
        self.check_depth(1, &span)?;
        let style = if style == StructureStyle::Flow { Style::Flow } else { Style::Block };
        let is_dashed = (kind, style) == (Kind::Sequence, Style::Block);
        let start = is_dashed.then(|| self.first_dash(span.start)).flatten().unwrap_or(span.start);
        let id = self.push(kind, style, start..span.end).target;
        self.open.push(Open {
            id,
            anchor,
            first_child: self.pending.len(),
            size: Size { bytes: 2, depth: 1 },
        });
        Ok(())
    }

    fn end(&mut self, closer: Range<usize>) -> Result<(), Problem> {
        let Some(Open { id, anchor, first_child, size }) = self.open.pop() else { return Ok(()) };
        let Slot { kind, style, span, .. } = *self.tree.slot(id);
        let last_child = self.pending[first_child..].last().map(|&child| self.tree.slot(child).span.end);
        let is_closed = style == Style::Flow && !closer.is_empty();
        let end = last_child.filter(|_| !is_closed).unwrap_or(closer.end as u32);
        if kind == Kind::Mapping {
            let written = self.pending.split_off(first_child);
            let settled = self.settle(written.as_chunks().0)?;
            self.pending.extend(settled.as_flattened());
        }
        let start = self.tree.children.len();
        self.tree.children.extend(self.pending.drain(first_child..));
        let slot = &mut self.tree.slots[id as usize];
        (slot.content, slot.span.end) = ((start..self.tree.children.len()).into(), end.max(span.start));
        self.tree.sort_keys(self.source.text(), id);
        self.finish(id, anchor, size);
        Ok(())
    }

    fn finish(&mut self, id: Id, anchor: usize, size: Size) {
        if anchor != NO_ANCHOR {
            self.anchors.insert(anchor, (id, size));
        }
        if let Some(parent) = self.open.last_mut() {
            parent.size =
                Size { bytes: parent.size.bytes + size.bytes, depth: parent.size.depth.max(size.depth + 1) };
        }
        self.pending.push(id);
    }

    /// The entries that count: merged ones first, and each key in its first place with its last value.
    fn settle(&mut self, written: &[Pair]) -> Result<Vec<Pair>, Problem> {
        let (tree, text) = (&self.tree, self.source.text());
        let problem = |id, message| self.source.problem(tree.slot(id).span.range(), message);
        let (mut merged, mut own, mut duplicates) = (IndexMap::new(), IndexMap::new(), Vec::new());
        for &pair @ [key, value] in written {
            let name = tree.text(text, key).ok_or_else(|| problem(key, "a key must be a scalar"))?;
            if name != "<<" || tree.slot(key).kind == Kind::Str {
                duplicates.extend(own.insert(name, pair).map(|lost| [lost, pair]));
                continue;
            }
            let is_list = tree.slot(value).kind == Kind::Sequence;
            for &mapping in
                if is_list { tree.children(value, Kind::Sequence) } else { &pair[1..] }.iter().rev()
            {
                if tree.slot(mapping).kind != Kind::Mapping {
                    return Err(problem(mapping, "`<<` takes a mapping or a list of mappings"));
                }
                merged.extend(
                    tree.pairs(mapping).iter().filter_map(|&pair| Some((tree.text(text, pair[0])?, pair))),
                );
            }
        }
        merged.extend(own);
        let settled = merged.into_values().collect();
        self.tree.duplicates.extend(duplicates);
        Ok(settled)
    }
}
