//! A command that starts an engine, with its words and its environment.

use std::sync::LazyLock;

use inferx_config::{
    shell::{Condition, Withheld},
    yaml::Location,
};
use inferx_registry::ImageRef;
use regex::Regex;

use super::{expand::is_name, text::Text};
use crate::{
    check::{Finding, Process},
    engine::Engine,
    pattern,
};

pub(super) const MAX_VARIABLES: usize = 2000;

/// One command that starts an engine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Command {
    /// The file that was asked for. Parts of the command may be written in others.
    pub file: String,
    /// Where the command is written, or else its container.
    pub location: Location,
    /// The engine that it starts.
    pub engine: Engine,
    /// Whether it is the engine's own server or Dynamo's worker.
    pub process: Process,
    /// The image that it runs in, if the files name it in full.
    pub image: Option<ImageRef>,
    /// The words after the program. In a script, those of every branch.
    pub arguments: Vec<Word>,
    /// The variables that the files give it. In a script, one for each value.
    pub environment: Vec<Variable>,
    /// What may add to its words or its environment, and could not be read.
    pub doubts: Vec<Finding>,
    /// Whether only some branches of a script start it.
    pub is_conditional: bool,
    /// Its place among the reading's containers.
    pub(super) container: usize,
    /// Where the texts of its config files are, if all were found.
    pub(super) configs: Vec<Location>,
    /// The releases that are installed over its image's own, such as `vllm==0.10.2`.
    pub(super) installs: Vec<Text>,
}

/// One word of a command, or one value of a variable.
#[derive(Clone, Debug)]
pub struct Word {
    pub(super) text: Text,
    /// Where the first part that is not known starts.
    pub(super) unknown: Option<usize>,
    /// Whether a script computes that part.
    pub(super) is_lost: bool,
    /// A reference in it that only a shell would expand, if none has read it.
    pub(super) unexpanded: Option<Text>,
    pub(super) condition: Condition,
}

/// One variable of a command's environment.
#[derive(Clone, Debug)]
pub struct Variable {
    pub(super) name: Text,
    /// `None` if it comes from outside.
    pub(super) value: Option<Word>,
    /// What goes if it is deleted. `None` where a script assigns it.
    pub(super) entry: Option<Entry>,
    pub(super) condition: Condition,
    /// Whether a program on the way, such as `env -i` or `sudo`, may not pass it on.
    pub(super) is_withheld: bool,
}

/// The bytes that set a variable.
#[derive(Clone, Debug)]
pub(super) enum Entry {
    /// An item of a list, an entry of a mapping, or a line.
    Item(Location),
    /// Some words of a command.
    Words(Location),
    /// A piece of a list such as `A=1,B=2`, with one of its commas. `None` if it cannot be taken out.
    Piece(Option<Location>),
    /// Only its name, which passes on the host's value. An edit of the name would cut that off.
    Passed,
}

/// The forms that one word takes on the branches of a script. There is at least one.
#[derive(Clone, Debug)]
pub(super) struct Argument(pub(super) Vec<Word>);

impl Word {
    /// A reference or a template that is left in the text is not known.
    pub(super) fn new(text: Text) -> Self {
        static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$[A-Za-z_{(]|\{[{%]"));
        let unknown = PLACEHOLDER.find(&text).map(|it| it.start());
        Self { text, unknown, is_lost: false, unexpanded: None, condition: Condition::default() }
    }

    /// Its text. A part that is not known reads as it is written, such as `$TP`.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the files say all of its text.
    pub fn is_known(&self) -> bool {
        self.unknown.is_none()
    }

    /// The branches of a script on which the command has it.
    pub fn condition(&self) -> &Condition {
        &self.condition
    }

    /// Where it is written, up to any `=`.
    pub fn location(&self) -> Option<Location> {
        let name = self.known().split('=').next().unwrap_or_default();
        self.text.part(name).location().or_else(|| self.text.location())
    }

    pub(super) fn known(&self) -> &str {
        &self.text[..self.unknown.unwrap_or(self.text.len())]
    }

    /// Whether it is not known only because a caller may add to it or override it, as with `$@` and `${A:-1}`.
    pub(super) fn has_default(&self) -> bool {
        static OPTIONAL: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^\$(?:[@*]|\{[@*]|\{\w+(?:\[[@*]\])?:?[-=+])"));
        OPTIONAL.is_match(&self.text[self.known().len()..])
    }

    /// `inner` is a part of its text.
    pub(super) fn part(&self, inner: &str) -> Self {
        Self { condition: self.condition.clone(), ..Self::new(self.text.part(inner)) }
    }
}

impl Variable {
    pub(super) fn new(name: Text, value: Option<Text>, entry: Option<Entry>) -> Self {
        Self { name, value: value.map(Word::new), entry, condition: Condition::default(), is_withheld: false }
    }

    /// From `NAME=value`, or from a name whose value comes from outside.
    pub(super) fn assigned(word: &Word, entry: Option<Entry>) -> Option<Self> {
        let (name, value) =
            word.text.split_once('=').map_or((&*word.text, None), |(name, it)| (name, Some(it)));
        let (value, condition) = (value.map(|it| word.part(it)), word.condition.clone());
        is_name(name).then(|| Self {
            name: word.text.part(name),
            value,
            entry,
            condition,
            is_withheld: false,
        })
    }

    /// Those that a list such as `ALL,A=1,B=2` gives a value.
    pub(super) fn listed(list: &Word) -> Vec<Self> {
        let (mut all, mut start) = (Vec::new(), 0_usize);
        for piece in list.text.split(',') {
            let end = start + piece.len();
            let with_comma = list.text.slice(start.checked_sub(1).map_or(0..end + 1, |comma| comma..end));
            let place = with_comma.location().filter(|it| it.span().len() == with_comma.len());
            all.extend(
                Self::assigned(&list.part(piece), Some(Entry::Piece(place))).filter(|it| it.value.is_some()),
            );
            start = end + 1;
        }
        all
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its value, if the files say all of it.
    pub fn value(&self) -> Option<&str> {
        self.value.as_ref().filter(|it| it.is_known()).map(Word::text)
    }

    /// The branches of a script on which it has that value.
    pub fn condition(&self) -> &Condition {
        &self.condition
    }

    /// Whether it surely reaches the command: on every branch, and past programs such as `env -i` and `sudo`.
    pub fn is_certain(&self) -> bool {
        !self.condition.is_conditional() && !self.is_withheld
    }

    /// Where its name is written.
    pub fn location(&self) -> Option<Location> {
        self.name.location()
    }
}

/// The variables of one environment. A later one takes the place of an earlier one.
#[derive(Clone, Debug, Default)]
pub(super) struct Environment(pub(super) Vec<Variable>);

impl Environment {
    /// Whether it is past the limit, and so takes no more.
    pub(super) fn is_overfull(&self) -> bool {
        self.0.len() > MAX_VARIABLES
    }

    pub(super) fn set(&mut self, new: Variable) {
        if self.is_overfull() {
            return;
        }
        self.0.retain(|old| *old.name != *new.name || !old.condition.implies(&new.condition));
        self.0.push(new);
    }

    pub(super) fn extend(&mut self, all: impl IntoIterator<Item = Variable>) {
        all.into_iter().for_each(|it| self.set(it));
    }

    /// Marks the variables that a program may not pass on.
    pub(super) fn withhold(&mut self, withheld: &Withheld<'_>) {
        self.0.iter_mut().for_each(|it| it.is_withheld |= withheld.contains(&it.name));
    }

    pub(super) fn get(&self, name: &str) -> Option<Text> {
        Some(self.0.iter().rfind(|it| &*it.name == name)?.value.as_ref()?.text.clone())
    }
}

impl Argument {
    pub(super) fn new(text: Text) -> Self {
        Self(vec![Word::new(text)])
    }

    /// Notes that a program is given it as it is, with any `$NAME` in it for which `is_kept` holds.
    pub(super) fn without_shell(mut self, is_kept: impl Fn(&Text) -> bool) -> Self {
        static REFERENCE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?:^|[=/:,\s])(\$[A-Za-z_]\w*)|(\$\{\w+[^}]*\}|\$\([^)]*\))"));
        for word in &mut self.0 {
            let all = REFERENCE.captures_iter(&word.text).filter_map(|it| it.get(1).or(it.get(2)));
            let kept = all.map(|it| word.text.slice(it.range())).find(&is_kept);
            word.unexpanded = word.unexpanded.take().or(kept);
        }
        self
    }

    /// The form that it has when nothing is given from outside.
    pub(super) fn usual(&self) -> &Word {
        self.0.iter().rfind(|it| it.is_known()).unwrap_or(&self.0[0])
    }

    pub(super) fn text(&self) -> &str {
        self.usual().text()
    }

    /// As a program's name, without its folder.
    pub(super) fn program(&self) -> &str {
        self.text().rsplit('/').next().unwrap_or_default()
    }

    /// What follows `prefix` in the forms that have it.
    pub(super) fn after(&self, prefix: &str) -> Option<Self> {
        let rests =
            Vec::from_iter(self.0.iter().filter_map(|it| Some(it.part(it.text.strip_prefix(prefix)?))));
        (!rests.is_empty()).then_some(Self(rests))
    }
}
