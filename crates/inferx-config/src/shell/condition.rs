//! The branches that lead to a word or a command.

/// The branches that must be taken for something to happen.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Condition(Vec<Turn>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    branch: usize,
    arm: usize,
}

impl Condition {
    pub(super) fn arm(branch: usize, arm: usize) -> Self {
        Self(vec![Turn { branch, arm }])
    }

    pub(super) fn and(&self, other: &Self) -> Self {
        let mut turns = [self.0.as_slice(), &other.0].concat();
        turns.sort_unstable();
        turns.dedup();
        Self(turns)
    }

    /// Whether any branch is needed.
    pub fn is_conditional(&self) -> bool {
        !self.0.is_empty()
    }

    /// Whether the two need different arms of one branch, and so never hold together.
    pub fn excludes(&self, other: &Self) -> bool {
        self.0.iter().any(|a| other.0.iter().any(|b| a.branch == b.branch && a.arm != b.arm))
    }

    /// Whether `other` holds whenever this does.
    pub fn implies(&self, other: &Self) -> bool {
        other.0.iter().all(|turn| self.0.contains(turn))
    }
}
