//! The YAML documents of a file, whose scalars are read as [`Text`].

use std::{ops::Range, sync::Arc};

use inferx_config::yaml::{Document, Entry, Location, Node, Source};

use super::{command::Argument, expand::split, reader::Reader, text::Text};

/// One document, and where it starts in its file.
pub(super) struct Yaml {
    pub(super) file: Arc<Source>,
    start: usize,
    pub(super) document: Document,
}

/// What a compose file says of the value that a lower file gives the same key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tag {
    /// `!reset`: the key has no value.
    Reset,
    /// `!override`: it has only the new one.
    Override,
}

impl Yaml {
    /// Each document of a file, or where and why it does not parse.
    pub(super) fn all(file: &Arc<Source>) -> Vec<Result<Self, (Location, String)>> {
        let (text, mut starts, mut at) = (file.text(), vec![0], 0);
        for line in text.split_inclusive(['\n', '\r']) {
            let rest = line.strip_prefix("---").filter(|_| at > 0);
            starts.extend(
                rest.is_some_and(|it| it.chars().next().is_none_or(char::is_whitespace)).then_some(at),
            );
            at += line.len();
        }
        let ends = starts.iter().copied().skip(1).chain([text.len()]);
        let parse = |(&start, end): (&usize, usize)| {
            // Blanks take the place of a `Tag`, so that every span holds.
            let own = text[start..end].replace(": !reset", ":       ").replace(": !override", ":          ");
            match Document::parse(file.path(), own) {
                Ok(document) => Ok(Self { file: Arc::clone(file), start, document }),
                Err(it) => Err((file.locate(shifted(it.location().span(), start)), it.message().to_owned())),
            }
        };
        let is_directive = |(start, end): &(&usize, usize)| text[**start..*end].starts_with('%');
        starts.iter().zip(ends).filter(|it| !is_directive(it)).map(parse).collect()
    }

    pub(super) fn root(&self) -> Node<'_> {
        self.document.root()
    }

    /// `None` for null and for a collection.
    pub(super) fn text(&self, node: Node<'_>) -> Option<Text> {
        let value = node.text().filter(|_| !node.is_null())?;
        Some(Text::decoded(&self.file, shifted(node.target().span(), self.start), value))
    }

    pub(super) fn tag(&self, entry: &Entry<'_>) -> Option<Tag> {
        match self.file.text().get(self.start + entry.key.span().end..)?.strip_prefix(": !")? {
            it if it.starts_with("reset") => Some(Tag::Reset),
            it => it.starts_with("override").then_some(Tag::Override),
        }
    }

    /// One word of a command in this document. A `$$NAME` in it was kept for a shell.
    pub(super) fn argument(&self, word: Text) -> Argument {
        Argument::new(word).without_shell(|reference| {
            let at = reference.location().filter(|it| it.file() == self.file.path());
            at.and_then(|it| self.file.text().get(..it.span().start)).is_some_and(|it| it.ends_with('$'))
        })
    }

    pub(super) fn locate(&self, node: Node<'_>) -> Location {
        self.between(node, node)
    }

    /// From the start of one node to the end of another.
    pub(super) fn between(&self, first: Node<'_>, last: Node<'_>) -> Location {
        let span = shifted(first.span().start..last.span().end.max(first.span().end), self.start);
        let length = self.file.text().get(span.clone()).map_or(0, |it| it.trim_end().len());
        self.file.locate(span.start..span.start + length)
    }
}

fn shifted(span: Range<usize>, by: usize) -> Range<usize> {
    span.start + by..span.end + by
}

impl Reader {
    /// A command that is written as a list, or as one string.
    pub(super) fn words(
        &mut self,
        yaml: &Yaml,
        node: Node<'_>,
        expand: &dyn Fn(&Text) -> Text,
    ) -> Vec<Argument> {
        if let Some(line) = yaml.text(node) {
            return split(&expand(&line)).into_iter().map(|(word, _)| yaml.argument(word)).collect();
        }
        let mut words = Vec::new();
        if self.refuses_words(node.items().count(), &yaml.locate(node)) {
            return words;
        }
        for item in node.items() {
            // A template that is not quoted, such as `{name}`, parses as a mapping.
            let text = yaml.text(item).unwrap_or_else(|| if item.is_null() { "" } else { "{{ … }}" }.into());
            self.list_item(yaml.locate(item), &text);
            words.push(yaml.argument(expand(&text)));
        }
        words
    }

    pub(super) fn list_item(&mut self, location: Location, text: &str) {
        let is_code =
            text.split('=').next().is_some_and(|it| it.contains(char::is_whitespace)) || text.contains('\n');
        self.found.items.push((location, !is_code));
    }
}
