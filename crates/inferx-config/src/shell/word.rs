//! The words of a command.

use std::ops::Range;

use super::{
    Condition, Span,
    value::{MAX_ALTERNATIVES, Piece, Value},
};

/// One word after expansion.
#[derive(Clone, Debug, Default)]
pub struct Word {
    pub(super) pieces: Value,
    pub(super) condition: Condition,
}

impl Word {
    pub(super) fn of(pieces: Value) -> Self {
        Self { pieces, condition: Condition::default() }
    }

    /// The text. An unknown part reads as it is written, such as `$TP`; of several
    /// [alternatives](Self::alternatives), this is the first.
    pub fn text(&self) -> String {
        fn write(pieces: &[Piece], out: &mut String) {
            for piece in pieces {
                match piece {
                    Piece::Choice(choice) => choice.arms.iter().take(1).for_each(|(_, arm)| write(arm, out)),
                    other => out.push_str(spelling(other)),
                }
            }
        }
        let mut text = String::new();
        write(&self.pieces, &mut text);
        text
    }

    /// The text, if it is fully known and the same on every path.
    pub fn literal(&self) -> Option<String> {
        (!self.pieces.iter().any(is_open)).then(|| self.text())
    }

    /// The text up to the first part that is unknown or varies.
    pub fn known_prefix(&self) -> String {
        self.pieces.iter().take_while(|piece| !is_open(piece)).map(spelling).collect()
    }

    /// Whether the script itself computes a part of this [form](Self::alternatives) in a way that was not
    /// followed. What it takes from its environment is unknown too, but not lost.
    pub fn is_lost(&self) -> bool {
        self.pieces.iter().any(|piece| matches!(piece, Piece::Unknown(_)))
    }

    /// The branches that make this word appear.
    pub fn condition(&self) -> &Condition {
        &self.condition
    }

    /// Where the word's text starts.
    pub fn span(&self) -> Option<&Span> {
        first_span(&self.pieces)
    }

    /// Where a part of [`text`](Self::text) is written, if it is written out in one place.
    pub fn span_of(&self, part: Range<usize>) -> Option<Span> {
        let mut start = 0;
        for piece in self.pieces.iter().take_while(|piece| !matches!(piece, Piece::Choice(_))) {
            let end = start + spelling(piece).len();
            match piece {
                Piece::Text(span) if start <= part.start && part.end <= end => {
                    return Some(span.slice(part.start - start..part.end - start));
                }
                _ => start = end,
            }
        }
        None
    }

    /// The parts of one [form](Self::alternatives): the text of each, where it is written, and whether it is known.
    pub fn parts(&self) -> impl Iterator<Item = (&str, Option<&Span>, bool)> {
        let written = self.pieces.iter().filter(|piece| !matches!(piece, Piece::Site(_)));
        written.map(|piece| (spelling(piece), first_span(std::slice::from_ref(piece)), !is_open(piece)))
    }

    /// Each form that the word takes on some path. Past 64 forms, the rest of it is unknown.
    pub fn alternatives(&self) -> Vec<Self> {
        spell(&self.pieces, vec![Self { pieces: Value::new(), condition: self.condition.clone() }])
    }

    /// The text after the last part that is unknown or varies.
    pub(super) fn known_suffix(&self) -> String {
        let start = self.pieces.iter().rposition(is_open).map_or(0, |at| at + 1);
        self.pieces[start..].iter().map(spelling).collect()
    }

    /// An expansion that yields nothing leaves no word, while `""` does.
    pub(super) fn exists(&self) -> bool {
        fn has_text(piece: &Piece) -> bool {
            match piece {
                Piece::Site(_) => false,
                Piece::Choice(choice) => choice.arms.iter().flat_map(|(_, arm)| arm).any(has_text),
                _ => true,
            }
        }
        self.pieces.iter().any(has_text)
    }

    pub(super) fn under(&self, condition: &Condition) -> Option<Self> {
        let possible = !self.condition.excludes(condition);
        possible.then(|| Self { pieces: self.pieces.clone(), condition: self.condition.and(condition) })
    }
}

fn is_open(piece: &Piece) -> bool {
    matches!(piece, Piece::Unknown(_) | Piece::Inherited(_) | Piece::Choice(_))
}

fn spelling(piece: &Piece) -> &str {
    match piece {
        Piece::Text(span) | Piece::Unknown(span) | Piece::Inherited(span) => span.text(),
        Piece::Space | Piece::Break => " ",
        Piece::Site(_) | Piece::Choice(_) => "",
    }
}

fn first_span(pieces: &[Piece]) -> Option<&Span> {
    let written = pieces.iter().filter_map(|piece| match piece {
        Piece::Text(span) | Piece::Unknown(span) | Piece::Inherited(span) => Some(span),
        Piece::Choice(choice) => choice.arms.iter().find_map(|(_, arm)| first_span(arm)),
        _ => None,
    });
    written.min_by_key(|span| span.text().is_empty())
}

fn spell(pieces: &[Piece], mut forms: Vec<Word>) -> Vec<Word> {
    for piece in pieces {
        let plain = match piece {
            Piece::Choice(choice) if forms.len() * choice.arms.len() <= MAX_ALTERNATIVES => {
                let arm = |(condition, arm): &(_, Value)| {
                    spell(arm, forms.iter().filter_map(|form| form.under(condition)).collect())
                };
                forms = choice.arms.iter().flat_map(arm).collect();
                continue;
            }
            Piece::Choice(_) => first_span(std::slice::from_ref(piece)).cloned().map(Piece::Unknown),
            other => Some(other.clone()),
        };
        forms.iter_mut().for_each(|form| form.pieces.extend(plain.clone()));
    }
    forms
}

/// Words as an array's elements.
pub(super) fn array(words: &[Word]) -> Value {
    let mut value = Value::new();
    for word in words {
        let element = word.pieces.iter().cloned().chain([Piece::Break]);
        if word.condition.is_conditional() {
            value.push(Piece::choice(vec![(word.condition.clone(), element.collect())]));
        } else {
            value.extend(element);
        }
    }
    value
}

/// Cuts a value at its breaks. A choice within one word stays in that word.
pub(super) fn words(value: &[Piece]) -> Vec<Word> {
    let mut done = Vec::new();
    let open = gather(value, &Condition::default(), vec![Word::default()], &mut done);
    done.extend(open.into_iter().filter(Word::exists));
    done
}

fn gather(value: &[Piece], within: &Condition, mut open: Vec<Word>, done: &mut Vec<Word>) -> Vec<Word> {
    let fresh = || Word { pieces: Value::new(), condition: within.clone() };
    for piece in value {
        match piece {
            Piece::Break => {
                done.extend(open.drain(..).filter(Word::exists));
                open.push(fresh());
            }
            Piece::Choice(choice) if choice.breaks => {
                let mut after = Vec::new();
                for (condition, arm) in
                    choice.arms.iter().filter(|(condition, _)| !condition.excludes(within))
                {
                    let entering = open.iter().filter_map(|word| word.under(condition)).collect();
                    after.extend(gather(arm, &within.and(condition), entering, done));
                }
                if after.len() > MAX_ALTERNATIVES {
                    done.extend(after.drain(..).filter(Word::exists));
                }
                open = if after.iter().any(Word::exists) { after } else { vec![fresh()] };
            }
            other => open.iter_mut().for_each(|word| word.pieces.push(other.clone())),
        }
    }
    open
}
