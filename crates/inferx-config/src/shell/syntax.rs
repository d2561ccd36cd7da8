//! The part of a script's syntax that decides which words reach which command.

use std::sync::Arc;

use super::Span;

pub(super) type Name = Arc<str>;
pub(super) type Block = Vec<Statement>;
/// One word as written.
pub(super) type Parts = Vec<Part>;

#[derive(Debug)]
pub(super) struct File {
    pub(super) body: Block,
    pub(super) unparsed: Vec<Span>,
}

#[derive(Debug)]
pub(super) enum Statement {
    Assign(Assignment),
    Local(Name),
    Export(Name),
    /// `export -n`, or `declare +x`.
    Unexport(Name),
    /// `export` of a word that has to be expanded first.
    ExportWord(Span, Parts),
    /// `local -n`: one variable stands for another.
    Refer(Assignment),
    Unset(Span),
    Call {
        span: Span,
        environment: Vec<Assignment>,
        words: Vec<Parts>,
    },
    /// Exactly one of the blocks runs.
    Branch(Vec<Block>),
    /// What must hold for the rest of its block to be the one that runs.
    Guard(Guard),
    /// It only sets the status.
    Check(Check),
    /// What is assigned inside is lost outside.
    Subshell(Block),
    /// Its output goes elsewhere, so a command substitution does not see it.
    Redirected(Block),
    Function {
        name: Name,
        body: Arc<Block>,
    },
    /// The variable of a `for` loop takes one of the words.
    Pick {
        name: Span,
        words: Vec<Parts>,
    },
    /// A flag is deleted from what has been printed.
    Delete(Span),
    /// The command before it writes to a file, reads a here-document, or both.
    Streams {
        output: Option<Parts>,
        input: Option<Span>,
    },
}

#[derive(Debug)]
pub(super) struct Assignment {
    pub(super) name: Name,
    pub(super) site: Span,
    pub(super) appends: bool,
    pub(super) value: Assigned,
}

#[derive(Debug)]
pub(super) enum Assigned {
    Scalar(Parts),
    Array(Vec<Parts>),
    Element(Parts),
}

#[derive(Debug)]
pub(super) enum Part {
    Literal(Span),
    Quoted(Parts),
    Parameter(Parameter),
    Output {
        span: Span,
        body: Block,
    },
    /// Arithmetic, pattern replacement and the like.
    Opaque(Span),
}

#[derive(Debug)]
pub(super) struct Parameter {
    pub(super) span: Span,
    pub(super) name: Name,
    pub(super) elements: Elements,
    pub(super) modifier: Option<(Modifier, Parts)>,
    /// The flag in `${NAME//--flag/}`.
    pub(super) deleted: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Elements {
    First,
    /// `[@]`
    Each,
    /// `[*]`
    Joined,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Modifier {
    /// `:-`
    Default,
    /// `:=`
    AssignDefault,
    /// `:+`
    IfSet,
}

#[derive(Debug)]
pub(super) enum Guard {
    /// The statement before it has succeeded, or has failed.
    Status(bool),
    /// The word of a `case` fits one of the patterns.
    Matches(Arc<Parts>, Vec<Parts>),
}

#[derive(Debug)]
pub(super) enum Check {
    True,
    /// `!`, after what it negates.
    Not,
    /// What stands between `[` and `]`.
    Test(Vec<Token>),
    /// `((…))`
    Arithmetic(Span),
}

#[derive(Debug)]
pub(super) enum Token {
    Operator(Span),
    Word(Parts),
}

impl Token {
    /// Empty for a word.
    pub(super) fn operator(&self) -> &str {
        if let Self::Operator(span) = self { span.text() } else { "" }
    }

    pub(super) fn word(&self) -> Option<&Parts> {
        if let Self::Word(parts) = self { Some(parts) } else { None }
    }
}
