//! What a variable or a word may hold, and how that is split into words.

use std::sync::Arc;

use super::{Condition, Span};

/// More partial words than this at once are not told apart.
pub(super) const MAX_ALTERNATIVES: usize = 64;
/// What a choice adds to a value's weight, so that a limit on weight bounds nesting too.
const CHOICE_WEIGHT: usize = 32;
/// This much text weighs as one more piece, so that a limit on weight bounds length too.
const BYTES_PER_WEIGHT: usize = 16;

pub(super) type Value = Vec<Piece>;

#[derive(Clone, Debug)]
pub(super) enum Piece {
    Text(Span),
    /// What the script computes there, and was not followed.
    Unknown(Span),
    /// What the script is given: a variable that it never sets, or its own arguments.
    Inherited(Span),
    /// The blank that joins an array's elements.
    Space,
    /// The end of a word, or of an array's element.
    Break,
    /// No text: it marks the name of the assignment that made the value.
    Site(Span),
    Choice(Arc<Choice>),
}

#[derive(Debug)]
pub(super) struct Choice {
    pub(super) arms: Vec<(Condition, Value)>,
    weight: usize,
    pub(super) breaks: bool,
}

impl Piece {
    pub(super) fn choice(arms: Vec<(Condition, Value)>) -> Self {
        let weight = CHOICE_WEIGHT + arms.iter().map(|(_, value)| 1 + weight(value)).sum::<usize>();
        let breaks = arms.iter().any(|(_, value)| value.iter().any(Self::breaks));
        Self::Choice(Arc::new(Choice { arms, weight, breaks }))
    }

    pub(super) fn breaks(&self) -> bool {
        matches!(self, Self::Break) || matches!(self, Self::Choice(choice) if choice.breaks)
    }

    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b))
            | (Self::Unknown(a), Self::Unknown(b))
            | (Self::Inherited(a), Self::Inherited(b))
            | (Self::Site(a), Self::Site(b)) => a == b,
            (Self::Choice(a), Self::Choice(b)) => Arc::ptr_eq(a, b),
            (Self::Space, Self::Space) | (Self::Break, Self::Break) => true,
            _ => false,
        }
    }

    pub(super) fn map_arms(choice: &Choice, mut map: impl FnMut(&[Self]) -> Value) -> Self {
        Self::choice(choice.arms.iter().map(|(condition, value)| (condition.clone(), map(value))).collect())
    }
}

pub(super) fn weight(value: &[Piece]) -> usize {
    let of_piece = |piece: &Piece| match piece {
        Piece::Choice(choice) => choice.weight,
        Piece::Text(span) | Piece::Unknown(span) | Piece::Inherited(span) => {
            1 + span.range().len() / BYTES_PER_WEIGHT
        }
        _ => 1,
    };
    value.iter().map(of_piece).sum()
}

/// Whether the value is empty, if that is the same on every path.
pub(super) fn emptiness(value: &[Piece]) -> Option<bool> {
    let mut answer = Some(true);
    for piece in value {
        let empty = match piece {
            Piece::Text(span) => Some(span.text().is_empty()),
            Piece::Space | Piece::Break => Some(false),
            Piece::Site(_) => Some(true),
            Piece::Unknown(_) | Piece::Inherited(_) => None,
            Piece::Choice(choice) => {
                let arms = choice.arms.iter().map(|(_, value)| emptiness(value));
                arms.reduce(|a, b| a.filter(|_| a == b)).flatten()
            }
        };
        match empty {
            Some(false) => return Some(false),
            Some(true) => {}
            None => answer = None,
        }
    }
    answer
}

/// With the `empty` text wherever the value has nothing, so that it still makes a word.
pub(super) fn at_least_empty(mut value: Value, empty: &Span) -> Value {
    if value.iter().all(|piece| matches!(piece, Piece::Site(_) | Piece::Choice(_))) {
        let last = value.iter().enumerate().rev().find_map(|(at, piece)| match piece {
            Piece::Choice(choice) => {
                Some((at, Piece::map_arms(choice, |arm| at_least_empty(arm.to_vec(), empty))))
            }
            _ => None,
        });
        match last {
            Some((at, choice)) => value[at] = choice,
            None => value.push(Piece::Text(empty.clone())),
        }
    }
    value
}

/// One value for the ends of several branches. What they all start with stays unconditional.
pub(super) fn merge(mut arms: Vec<(Condition, Value)>) -> Value {
    let Some((_, first)) = arms.first() else { return Value::new() };
    let common = |(_, value): &(_, Value)| value.iter().zip(first).take_while(|(a, b)| a.is(b)).count();
    let mut merged = first[..arms.iter().map(common).min().unwrap_or(0)].to_vec();
    arms.iter_mut().for_each(|(_, value)| drop(value.drain(..merged.len())));
    if arms.iter().any(|(_, value)| !value.is_empty()) {
        merged.push(Piece::choice(arms));
    }
    merged
}

/// An array as one string.
pub(super) fn join(value: &[Piece]) -> Value {
    let joined = |piece: &Piece| match piece {
        Piece::Break => Piece::Space,
        Piece::Choice(choice) if choice.breaks => Piece::map_arms(choice, join),
        other => other.clone(),
    };
    value.iter().map(joined).collect()
}

/// An array without the break after its last element.
pub(super) fn trim_end(value: &[Piece]) -> Value {
    let mut value = value.to_vec();
    match value.iter().enumerate().rfind(|(_, piece)| !matches!(piece, Piece::Site(_))) {
        Some((at, Piece::Break)) => drop(value.remove(at)),
        Some((at, Piece::Choice(choice))) if choice.breaks => value[at] = Piece::map_arms(choice, trim_end),
        _ => {}
    }
    value
}

/// Where a variable last got this value, on some path.
pub(super) fn site(value: &[Piece]) -> Option<&Span> {
    value.iter().rev().find_map(|piece| match piece {
        Piece::Site(site) | Piece::Unknown(site) => Some(site),
        Piece::Choice(choice) => choice.arms.iter().find_map(|(_, arm)| site(arm)),
        _ => None,
    })
}

/// How text is cut into words.
#[derive(Clone, Copy)]
pub(super) enum Splitter {
    /// At blanks, as the result of an unquoted expansion is.
    Blanks,
    /// As `eval` reads it: quotes count, and this one is open.
    Code(Option<char>),
}

impl Splitter {
    pub(super) fn split(&mut self, value: &[Piece]) -> Value {
        let mut out = Value::with_capacity(value.len());
        for piece in value {
            match piece {
                Piece::Text(span) => self.cut(span, &mut out),
                Piece::Space if !matches!(self, Self::Code(Some(_))) => out.push(Piece::Break),
                Piece::Choice(choice) => {
                    let before = *self;
                    out.push(Piece::map_arms(choice, |arm| {
                        *self = before;
                        self.split(arm)
                    }));
                }
                other => out.push(other.clone()),
            }
        }
        out
    }

    fn cut(&mut self, span: &Span, out: &mut Value) {
        let text = span.text();
        let mut start = 0;
        for (at, c) in text.char_indices() {
            let ends_word = match (*self, c) {
                (Self::Code(None), '"' | '\'') => {
                    *self = Self::Code(Some(c));
                    out.extend(text[at + 1..].starts_with(c).then(|| Piece::Text(span.slice(at..at))));
                    false
                }
                (Self::Code(Some(open)), _) if c == open => {
                    *self = Self::Code(None);
                    false
                }
                (Self::Code(None), '\\') => false,
                (Self::Blanks | Self::Code(None), _) if c.is_ascii_whitespace() => true,
                _ => continue,
            };
            out.extend((start < at).then(|| Piece::Text(span.slice(start..at))));
            out.extend(ends_word.then_some(Piece::Break));
            start = at + 1;
        }
        out.extend((start < text.len()).then(|| Piece::Text(span.slice(start..text.len()))));
    }
}
