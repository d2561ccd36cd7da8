//! Decides a script's conditions and does its arithmetic, when the values of its variables are given.
//!
//! A condition that rests on anything else, such as a file or a program, stays open, and all its arms count.

use std::{collections::BTreeMap, iter::Peekable, slice, sync::LazyLock};

use regex::Regex;

use super::{
    Span, Word,
    machine::{Flow, Machine},
    syntax::{Block, Check, Guard, Name, Part, Parts, Statement, Token},
    value::{Piece, Value},
};

/// Longer expressions are not decided, which also bounds their nesting.
const MAX_TOKENS: usize = 200;
/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 6] =
    [&["||"], &["&&"], &["==", "!="], &["<", "<=", ">", ">="], &["+", "-"], &["*", "/", "%"]];

/// The variables with which a script is started.
#[derive(Clone, Debug, Default)]
pub struct Given {
    values: BTreeMap<String, String>,
    is_all: bool,
}

impl Given {
    /// These and no others, so that a test of another one finds it empty.
    pub fn all(values: impl IntoIterator<Item = (String, String)>) -> Self {
        Self { is_all: true, ..Self::some(values) }
    }

    /// These and perhaps others. Where the script has a default for another one, that counts.
    pub fn some(values: impl IntoIterator<Item = (String, String)>) -> Self {
        Self { values: values.into_iter().collect(), is_all: false }
    }
}

type Tokens<'t, T> = Peekable<slice::Iter<'t, T>>;

/// Text that is written in no file.
fn computed(text: &str) -> Value {
    vec![Piece::Text(Span::whole("", text))]
}

/// `a && b` if `decisive` is false, and `a || b` if it is true.
pub(super) fn combine(a: Option<bool>, b: Option<bool>, decisive: bool) -> Option<bool> {
    if a == Some(decisive) || b == Some(decisive) { Some(decisive) } else { a.and(b) }
}

impl Machine<'_> {
    /// The value of a variable that the script has not set, if that is known. `is_probed` says that the script
    /// reckons with its being empty.
    pub(super) fn given_value(&self, name: &str, is_probed: bool) -> Option<Value> {
        let given = self.given.filter(|_| !self.variables.contains_key(name))?;
        let is_variable = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        let is_empty =
            given.is_all && is_variable && (is_probed || self.is_testing || self.skipped.contains(name));
        given.values.get(name).map(|it| computed(it)).or(is_empty.then(Value::new))
    }

    /// Runs the first arm whose guard holds. If that is not known, each that may be the one counts.
    pub(super) fn choose(&mut self, arms: &[Block]) -> Flow {
        let (mut open, mut is_decided) = (Vec::new(), false);
        for arm in arms {
            let guard = arm.iter().enumerate().find_map(|(at, statement)| match statement {
                Statement::Guard(guard) => Some((at, guard)),
                _ => None,
            });
            let holds = match guard {
                _ if is_decided => Some(false),
                Some((at, guard)) => {
                    self.run(&arm[..at]);
                    self.holds(guard)
                }
                None => None,
            };
            is_decided |= holds == Some(true);
            match holds {
                Some(false) => self.skip(arm),
                _ => open.push(&arm[guard.map_or(0, |(at, _)| at + 1)..]),
            }
        }
        if let [only] = open[..] {
            return self.run(only);
        }
        let flow = self.branch(&open);
        self.status = None;
        flow
    }

    /// Notes the variables that only a branch which is not taken would have set.
    fn skip(&mut self, block: &[Statement]) {
        for statement in block {
            match statement {
                Statement::Assign(assignment) => _ = self.skipped.insert(Name::clone(&assignment.name)),
                Statement::Branch(arms) => arms.iter().for_each(|arm| self.skip(arm)),
                _ => {}
            }
        }
    }

    fn holds(&mut self, guard: &Guard) -> Option<bool> {
        match guard {
            Guard::Status(wanted) => self.status.map(|status| status == *wanted),
            Guard::Matches(subject, patterns) => {
                let subject = self.operand(subject)?;
                let each = patterns.iter().map(|it| self.matches(&subject, it));
                each.reduce(|any, it| combine(any, it, true)).unwrap_or(Some(false))
            }
        }
    }

    pub(super) fn check(&mut self, check: &Check) {
        self.status = match check {
            Check::True => Some(true),
            Check::Not => self.status.map(|status| !status),
            Check::Test(tokens) if tokens.len() <= MAX_TOKENS => {
                let tokens = &mut tokens.iter().peekable();
                self.test(tokens, true).filter(|_| tokens.peek().is_none())
            }
            Check::Test(_) => None,
            Check::Arithmetic(span) => {
                let number = self.arithmetic(span.text());
                // It may be an assignment, which is not followed.
                let name =
                    span.text().split(|c: char| !c.is_alphanumeric() && c != '_').find(|it| !it.is_empty());
                let assigns =
                    ["++", "--", "+=", "-=", "*=", "/=", " = "].iter().any(|it| span.text().contains(it));
                name.filter(|_| assigns).into_iter().for_each(|name| self.lose(name, span));
                number.map(|it| it != 0)
            }
        };
    }

    /// Alternatives if `is_any`, and else conjuncts.
    pub(super) fn test(&mut self, tokens: &mut Tokens<'_, Token>, is_any: bool) -> Option<bool> {
        let (joints, mut answer) = (if is_any { ["||", "-o"] } else { ["&&", "-a"] }, Some(!is_any));
        loop {
            let next = if is_any { self.test(tokens, false) } else { self.primary(tokens) };
            answer = combine(answer, next, is_any);
            if tokens.next_if(|it| joints.contains(&it.operator())).is_none() {
                return answer;
            }
        }
    }

    fn primary(&mut self, tokens: &mut Tokens<'_, Token>) -> Option<bool> {
        let first = tokens.next()?;
        match first.operator() {
            "!" => return self.primary(tokens).map(|it| !it),
            "(" => {
                let inner = self.test(tokens, true);
                return tokens.next().and(inner);
            }
            "" => {}
            unary => {
                let is_empty = self.operand(tokens.next()?.word()?)?.is_empty();
                return matches!(unary, "-z" | "-n").then_some(is_empty == (unary == "-z"));
            }
        }
        let left = self.operand(first.word()?);
        let Some(operator) = tokens.next_if(|it| !["&&", "||", "-a", "-o", ")"].contains(&it.operator()))
        else {
            return left.map(|it| !it.is_empty());
        };
        let (right, left) = (tokens.next()?.word()?, left?);
        match operator.operator() {
            "=" | "==" => self.matches(&left, right),
            "!=" => self.matches(&left, right).map(|it| !it),
            "=~" => match &right[..] {
                [Part::Literal(regex)] => Some(Regex::new(regex.text()).ok()?.is_match(&left)),
                _ => None,
            },
            operator => {
                let order = left.trim().parse::<i64>().ok()?.cmp(&self.operand(right)?.trim().parse().ok()?);
                let all = [
                    order.is_eq(),
                    order.is_ne(),
                    order.is_lt(),
                    order.is_le(),
                    order.is_gt(),
                    order.is_ge(),
                ];
                Some(all[["-eq", "-ne", "-lt", "-le", "-gt", "-ge"].iter().position(|it| *it == operator)?])
            }
        }
    }

    fn operand(&mut self, parts: &[Part]) -> Option<String> {
        let was_testing = std::mem::replace(&mut self.is_testing, true);
        let value = self.scalar(parts);
        self.is_testing = was_testing;
        Word::of(value).literal()
    }

    /// Of the special characters of a pattern, `*` and `?` are known.
    fn matches(&mut self, text: &str, pattern: &Parts) -> Option<bool> {
        let mut regex = String::from(r"(?s)\A");
        for part in pattern {
            let own = self.operand(slice::from_ref(part))?;
            regex += &match part {
                Part::Quoted(_) => regex::escape(&own),
                _ if own.contains(['[', '(', '"', '\'', '$']) => return None,
                _ => regex::escape(&own).replace(r"\*", ".*").replace(r"\?", "."),
            };
        }
        if !regex.contains('.') {
            return Some(regex[6..] == regex::escape(text));
        }
        Some(Regex::new(&(regex + r"\z")).ok()?.is_match(text))
    }

    /// The value of `$((…))`.
    pub(super) fn calculated(&mut self, span: &Span) -> Option<Value> {
        let code = span.text().strip_prefix('$').filter(|it| self.given.is_some() && it.starts_with("(("))?;
        Some(computed(&self.arithmetic(code)?.to_string()))
    }

    fn arithmetic(&self, code: &str) -> Option<i64> {
        static TOKEN: LazyLock<Regex> =
            LazyLock::new(|| crate::pattern(r"\$\{\w+(?::-\d+)?\}|\$?\w+|[<>=!]=|&&|\|\||\+\+|--|[^\s\\]"));
        let tokens = Vec::from_iter(TOKEN.find_iter(code).map(|it| it.as_str()).take(MAX_TOKENS));
        let tokens = &mut tokens.iter().peekable();
        self.ternary(tokens).filter(|_| tokens.peek().is_none())
    }

    fn ternary(&self, tokens: &mut Tokens<'_, &str>) -> Option<i64> {
        let condition = self.binary(tokens, 0)?;
        if tokens.next_if(|it| **it == "?").is_none() {
            return Some(condition);
        }
        let then = self.ternary(tokens)?;
        let otherwise = tokens.next_if(|it| **it == ":").and_then(|_| self.ternary(tokens))?;
        Some(if condition == 0 { otherwise } else { then })
    }

    fn binary(&self, tokens: &mut Tokens<'_, &str>, level: usize) -> Option<i64> {
        let Some(operators) = OPERATORS.get(level) else { return self.number(tokens) };
        let mut a = self.binary(tokens, level + 1)?;
        while let Some(&operator) = tokens.next_if(|it| operators.contains(it)) {
            let b = self.binary(tokens, level + 1)?;
            a = match operator {
                "+" => a.checked_add(b)?,
                "-" => a.checked_sub(b)?,
                "*" => a.checked_mul(b)?,
                "/" => a.checked_div(b)?,
                "%" => a.checked_rem(b)?,
                "||" => i64::from(a != 0 || b != 0),
                "&&" => i64::from(a != 0 && b != 0),
                "!=" => i64::from(a != b),
                _ => i64::from(
                    operator.contains(['<', '=', '>'][(a.cmp(&b) as i8 + 1).unsigned_abs() as usize]),
                ),
            };
        }
        Some(a)
    }

    fn number(&self, tokens: &mut Tokens<'_, &str>) -> Option<i64> {
        // A leading zero means octal.
        let decimal = |text: &str| text.parse::<i64>().ok().filter(|it| *it == 0 || !text.starts_with('0'));
        match *tokens.next()? {
            "(" => self.ternary(tokens).filter(|_| tokens.next() == Some(&")")),
            "-" => self.number(tokens)?.checked_neg(),
            "!" => Some(i64::from(self.number(tokens)? == 0)),
            digits if digits.starts_with(|c: char| c.is_ascii_digit()) => decimal(digits),
            variable => {
                let variable = variable.trim_matches(['$', '{', '}']);
                let (name, default) = variable.split_once(":-").unwrap_or((variable, ""));
                let own = || self.variables.get(name).map(|it| it.to_vec());
                let text = self
                    .given_value(name, false)
                    .or_else(own)
                    .map_or(Some(String::new()), |it| Word::of(it).literal())?;
                decimal(if text.is_empty() { default } else { text.trim() })
            }
        }
    }
}
