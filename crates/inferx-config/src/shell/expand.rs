//! Expands words: parameters, quotes and the output of the script's own functions.

use std::mem;

use super::{
    Span, Word,
    machine::Machine,
    syntax::{Block, Elements, Modifier, Parameter, Part, Parts},
    value::{self, Piece, Splitter, Value},
    word,
};

/// The variable that holds what has been printed, so that branches merge it like any other.
const OUTPUT: &str = "<output>";

impl Machine<'_> {
    pub(super) fn words(&mut self, words: &[Parts]) -> Vec<Word> {
        let mut value = Value::new();
        for parts in words {
            value.extend(self.expand(parts, true));
            value.push(Piece::Break);
        }
        word::words(&value)
    }

    pub(super) fn scalar(&mut self, parts: &[Part]) -> Value {
        value::join(&self.expand(parts, false))
    }

    fn expand(&mut self, parts: &[Part], split: bool) -> Value {
        let finish = |value: Value| if split { Splitter::Blanks.split(&value) } else { value };
        let mut out = Value::new();
        for part in parts {
            out.extend(match part {
                Part::Literal(span) => finish(vec![Piece::Text(span.clone())]),
                Part::Opaque(span) => {
                    self.calculated(span).unwrap_or_else(|| vec![Piece::Unknown(span.clone())])
                }
                Part::Quoted(parts) if split => self.quoted_word(parts),
                Part::Quoted(parts) => self.expand(parts, false),
                // The grammar takes some arithmetic for a subshell's output.
                Part::Output { span, body } => {
                    finish(self.calculated(span).unwrap_or_else(|| self.output(span, body)))
                }
                Part::Parameter(parameter) => {
                    let mut value = self.lookup(parameter);
                    if let Some(flag) = &parameter.deleted {
                        value = self.delete(flag, value);
                    }
                    if split && self.has_own_separator(&value) {
                        value = vec![Piece::Unknown(parameter.span.clone())];
                    }
                    self.given_or_default(parameter, split)
                        .unwrap_or_else(|| self.modified(parameter, finish(value), split))
                }
            });
        }
        out
    }

    /// A quoted part of a command's word, which makes a word even if it is empty.
    fn quoted_word(&mut self, parts: &[Part]) -> Value {
        let mut value = self.expand(parts, false);
        let Some(Part::Parameter(Parameter { span, .. }) | Part::Output { span, .. }) = parts.first() else {
            return value;
        };
        if parts.iter().any(is_each) {
            return value;
        }
        // What nobody is said to give is not given, so `${NAME:-}` is empty.
        if self.given.is_some() && !self.is_testing {
            value.retain(|piece| !matches!(piece, Piece::Inherited(it) if it.text().ends_with("-}")));
        }
        value::at_least_empty(value, &span.slice(0..0))
    }

    /// Whether the script has set `IFS` so that `value` is cut at something other than blanks.
    fn has_own_separator(&self, value: &[Piece]) -> bool {
        let separators = self.variables.get("IFS").and_then(|it| Word::of(it.to_vec()).literal());
        let is_separator =
            |c: char| c.is_ascii_punctuation() && separators.as_ref().is_some_and(|it| it.contains(c));
        separators.is_some() && Word::of(value.to_vec()).text().contains(is_separator)
    }

    fn lookup(&mut self, Parameter { span, name, elements, modifier, .. }: &Parameter) -> Value {
        if let Some(value) = self.given_value(name, modifier.is_some() || *elements != Elements::First) {
            return value;
        }
        let stored = match (&**name, name.parse::<usize>()) {
            ("@" | "*", _) => self.arguments.as_deref().map(word::array),
            (_, Ok(position)) => self.argument(position),
            _ => self.variables.get(name).map(|value| value.to_vec()),
        };
        let certain = self.environment.filter(|_| stored.is_none()).and_then(|it| it.certain(name));
        if let Some(values) = certain {
            return self.one_of(values.iter().map(|value| vec![Piece::Text(value.clone())]).collect());
        }
        let is_argument = name.starts_with(|c: char| matches!(c, '@' | '*' | '0'..='9'));
        if stored.is_none() && (!is_argument || self.inherits_arguments) {
            return vec![Piece::Inherited(span.clone())];
        }
        let stored = stored.filter(|value| !matches!(value[..], [Piece::Unknown(_)]));
        match (stored.filter(|value| self.afford(value::weight(value), span)), elements) {
            (Some(value), Elements::Joined) => value::join(&value::trim_end(&value)),
            (Some(value), Elements::Each) => value,
            (Some(value), Elements::First) if !value.iter().any(Piece::breaks) => value,
            _ => vec![Piece::Unknown(span.clone())],
        }
    }

    /// `${NAME:-word}` for a variable that the script has not set, if what it may be given is known.
    fn given_or_default(&mut self, parameter: &Parameter, split: bool) -> Option<Value> {
        let Some((Modifier::Default, operand)) = &parameter.modifier else { return None };
        let is_given = !operand.is_empty() && !self.variables.contains_key(&parameter.name);
        let environment = self.environment.filter(|it| is_given && it.certain(&parameter.name).is_none())?;
        let given = environment.values(&parameter.name)?;
        let default = self.expand(operand, split);
        let given = given.into_iter().map(|value| vec![Piece::Text(value)]);
        Some(self.one_of([default].into_iter().chain(given).collect()))
    }

    /// A position is known only while every word up to it is always there.
    fn argument(&self, position: usize) -> Option<Value> {
        let arguments = self.arguments.as_deref()?;
        let fixed = arguments.iter().take(position).all(|word| !word.condition.is_conditional());
        let word = arguments.get(position.checked_sub(1)?);
        fixed.then(|| word.map(|word| word.pieces.clone()).unwrap_or_default())
    }

    fn modified(&mut self, parameter: &Parameter, value: Value, split: bool) -> Value {
        let Some((modifier, operand)) = &parameter.modifier else { return value };
        if operand.is_empty() && matches!(modifier, Modifier::Default) {
            return value;
        }
        // What nobody is said to give is not given.
        let is_outside = matches!(value[..], [Piece::Inherited(_)]) && self.given.is_some();
        let value = if is_outside { Value::new() } else { value };
        let (operand, is_set) = (self.expand(operand, split), value::emptiness(&value) == Some(false));
        let result = match (modifier, value::emptiness(&value)) {
            (Modifier::IfSet, Some(true)) => Value::new(),
            (Modifier::IfSet, None) => self.one_of(vec![operand, Value::new()]),
            (Modifier::IfSet, Some(false)) | (_, Some(true)) => operand,
            (_, Some(false)) => value,
            (_, None) => self.one_of(vec![value, operand]),
        };
        if matches!(modifier, Modifier::AssignDefault) && !is_set {
            let site = Piece::Site(parameter.span.slice(2..2 + parameter.name.len()));
            self.set(&parameter.name, [value::join(&result), vec![site]].concat());
        }
        result
    }

    fn output(&mut self, span: &Span, body: &Block) -> Value {
        let capturing = mem::replace(&mut self.capturing, true);
        let mut printed = self.isolated(|machine| {
            machine.set_printed(Value::new());
            machine.run(body);
            machine.printed()
        });
        self.capturing = capturing;
        printed.pop_if(|piece| matches!(piece, Piece::Space));
        let known = printed.iter().any(|piece| !matches!(piece, Piece::Unknown(_)));
        if known { printed } else { vec![Piece::Unknown(span.clone())] }
    }

    pub(super) fn printed(&self) -> Value {
        self.variables.get(OUTPUT).map(|value| value.to_vec()).unwrap_or_default()
    }

    pub(super) fn set_printed(&mut self, value: Value) {
        self.set(&OUTPUT.into(), value);
    }

    pub(super) fn print(&mut self, span: &Span, value: impl FnOnce() -> Value) {
        if self.capturing {
            let all = [self.printed(), value()].concat();
            let affordable = self.afford(value::weight(&all), span);
            self.set_printed(if affordable { all } else { vec![Piece::Unknown(span.clone())] });
        }
    }
}

/// `"$@"` and `"${NAME[@]}"` give a word for each element, and so perhaps none.
fn is_each(part: &Part) -> bool {
    matches!(part, Part::Parameter(it) if it.elements == Elements::Each)
}
