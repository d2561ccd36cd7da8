//! The few conditions that are decided though no values are given: those on variables whose value is certain.

use super::{
    decide::combine,
    machine::Machine,
    syntax::{Block, Check, Guard, Part, Statement, Token},
};

/// A longer chain of tests stays open.
const MAX_TESTS: usize = 8;

impl Machine<'_> {
    /// Whether the statements before a branch keep its first arm from running.
    pub(super) fn rules_out(&mut self, before: &[Statement], arms: &[Block]) -> bool {
        let Some([Statement::Guard(Guard::Status(wanted)), ..]) = arms.first().map(Vec::as_slice) else {
            return false;
        };
        self.given.is_none() && self.certain_status(before, MAX_TESTS) == Some(!wanted)
    }

    /// Whether the last of these statements succeeds.
    fn certain_status(&mut self, block: &[Statement], tests: usize) -> Option<bool> {
        let ((last, before), tests) = (block.split_last()?, tests.checked_sub(1)?);
        match last {
            Statement::Check(Check::Not) => self.certain_status(before, tests).map(|it| !it),
            Statement::Check(Check::Test(tokens)) => {
                let [Token::Word(left), _, Token::Word(right)] = &tokens[..] else { return None };
                let environment = self.environment?;
                let is_certain = |it: &Part| matches!(it, Part::Parameter(it) if matches!(environment.certain(&it.name), Some([_])));
                let compares = all(left, &is_certain) && all(right, &|it| matches!(it, Part::Literal(_)));
                compares.then(|| self.test(&mut tokens.iter().peekable(), true))?
            }
            // `a && b`, or `a || b`.
            Statement::Branch(arms) => match &Vec::from_iter(arms.iter().map(Vec::as_slice))[..] {
                [[Statement::Guard(Guard::Status(needed)), right @ ..], []] => {
                    combine(self.certain_status(before, tests), self.certain_status(right, tests), !needed)
                }
                _ => None,
            },
            _ => None,
        }
    }
}

fn all(parts: &[Part], is: &dyn Fn(&Part) -> bool) -> bool {
    parts.iter().all(|part| if let Part::Quoted(inner) = part { inner.iter().all(is) } else { is(part) })
}
