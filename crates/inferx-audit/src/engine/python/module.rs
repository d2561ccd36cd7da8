//! One parsed file, and the names that its top level binds.

use std::collections::HashMap;

use ruff_python_ast::{
    Alias, ExceptHandler, Expr, Stmt, StmtClassDef, StmtImportFrom, Suite,
    token::{Token, TokenKind},
};
use ruff_python_parser::{Mode, ParseOptions, parse_unchecked};
use ruff_text_size::Ranged;

use super::last_name;
use crate::engine::{Origin, ReadError};

const MAX_BYTES: usize = 16 << 20;
const MAX_NESTING: usize = 600;

pub(crate) struct Module {
    pub(crate) path: String,
    pub(crate) text: String,
    pub(crate) body: Suite,
    line_ends: Vec<usize>,
}

/// A top-level statement that binds a name, or changes what it holds.
#[derive(Clone, Copy)]
pub(crate) struct Binding<'p> {
    pub(crate) statement: &'p Stmt,
    pub(crate) when: When,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum When {
    Always,
    Sometimes,
    /// Only if an import fails.
    Fallback,
    /// Only for type checkers.
    Never,
}

pub(crate) type Bindings<'p> = HashMap<&'p str, Vec<Binding<'p>>>;

impl Module {
    pub(crate) fn parse(path: &str, text: String) -> Result<Self, ReadError> {
        let unreadable = |cause: String| ReadError::Unreadable(path.to_owned(), cause);
        if text.len() > MAX_BYTES {
            return Err(unreadable(format!("it is larger than {} MiB", MAX_BYTES >> 20)));
        }
        let parsed = parse_unchecked(&text, ParseOptions::from(Mode::Module));
        if nests_too_deep(parsed.tokens()) {
            // Even dropping such a tree could overflow the stack.
            std::mem::forget(parsed);
            return Err(unreadable(format!("it nests deeper than {MAX_NESTING}")));
        }
        let line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        let mut module = Self { path: path.to_owned(), text, body: Suite::new(), line_ends };
        if let Some(error) = parsed.errors().first() {
            return Err(ReadError::Syntax(module.origin(error.location), error.error.to_string()));
        }
        module.body = parsed.try_into_module().map(|parsed| parsed.into_suite()).unwrap_or_default();
        Ok(module)
    }

    pub(crate) fn origin(&self, node: impl Ranged) -> Origin {
        self.origin_at(node.start().to_usize())
    }

    fn origin_at(&self, offset: usize) -> Origin {
        let line = self.line_ends.partition_point(|&end| end < offset) + 1;
        Origin::new(&self.path, line.try_into().unwrap_or(u32::MAX))
    }

    pub(crate) fn text_of(&self, node: impl Ranged) -> &str {
        &self.text[node.range()]
    }

    /// The comment on the lines just above a node, as one line.
    pub(crate) fn comment_above(&self, node: impl Ranged) -> String {
        let earlier = self.text[..node.start().to_usize()].rsplit('\n').skip(1);
        let mut lines: Vec<_> =
            earlier.map_while(|line| line.trim().strip_prefix('#')).map(str::trim).collect();
        lines.reverse();
        lines.join(" ")
    }

    /// The first line that has exactly this text in quotes.
    pub(crate) fn origin_of_string(&self, text: &str) -> Option<Origin> {
        let find =
            |quote| memchr::memmem::find(self.text.as_bytes(), format!("{quote}{text}{quote}").as_bytes());
        find('"').or_else(|| find('\'')).map(|offset| self.origin_at(offset))
    }

    /// Whether this text is on the line, or on the next.
    pub(crate) fn spells_near(&self, text: &str, line: u32) -> bool {
        let end_of = |line: usize| self.line_ends.get(line.wrapping_sub(1)).copied();
        let line = line as usize;
        let (start, end) =
            (end_of(line.saturating_sub(1)).unwrap_or(0), end_of(line + 1).unwrap_or(self.text.len()));
        self.text.get(start..end).is_some_and(|lines| lines.contains(text))
    }

    /// The absolute name of the module in `from MODULE import …`.
    pub(crate) fn imported(&self, import: &StmtImportFrom) -> String {
        let mut parts: Vec<&str> =
            if import.level == 0 { Vec::new() } else { self.path.split('/').collect() };
        parts.truncate(parts.len().saturating_sub(import.level as usize));
        parts.extend(import.module.as_ref().map(|module| module.as_str()));
        parts.join(".")
    }

    /// By name. Imports of `*` are under `*`.
    pub(crate) fn bindings(&self) -> Bindings<'_> {
        let mut bindings = Bindings::new();
        collect(&self.body, When::Always, &mut bindings);
        bindings
    }
}

pub(crate) fn is_type_checking(test: &Expr) -> bool {
    last_name(test) == Some("TYPE_CHECKING")
}

/// The name that one item of an import binds.
pub(super) fn bound_name(alias: &Alias) -> &str {
    let name = alias.asname.as_ref().unwrap_or(&alias.name).as_str();
    name.split('.').next().unwrap_or(name)
}

fn collect<'p>(body: &'p [Stmt], when: When, bindings: &mut Bindings<'p>) {
    for statement in body {
        let mut inner = |body, least: When| collect(body, when.max(least), bindings);
        match statement {
            Stmt::If(branch) => {
                let typing = is_type_checking(&branch.test);
                inner(&branch.body, if typing { When::Never } else { When::Sometimes });
                for clause in &branch.elif_else_clauses {
                    inner(&clause.body, if typing { When::Always } else { When::Sometimes });
                }
            }
            Stmt::Try(attempt) => {
                for body in [&attempt.body, &attempt.orelse, &attempt.finalbody] {
                    inner(body, When::Always);
                }
                for ExceptHandler::ExceptHandler(handler) in &attempt.handlers {
                    inner(&handler.body, When::Fallback);
                }
            }
            Stmt::With(with) => inner(&with.body, When::Always),
            _ => {
                let mut names = touched(statement);
                names.dedup();
                for name in names {
                    bindings.entry(name).or_default().push(Binding { statement, when });
                }
            }
        }
    }
}

fn touched(statement: &Stmt) -> Vec<&str> {
    match statement {
        Stmt::FunctionDef(function) => vec![function.name.as_str()],
        Stmt::ClassDef(class) => vec![class.name.as_str()],
        Stmt::Import(import) => import.names.iter().map(bound_name).collect(),
        Stmt::ImportFrom(import) => import.names.iter().map(bound_name).collect(),
        Stmt::Assign(assign) => assign.targets.iter().flat_map(targets).collect(),
        Stmt::AnnAssign(assign) => targets(&assign.target),
        Stmt::AugAssign(assign) => targets(&assign.target),
        Stmt::TypeAlias(alias) => targets(&alias.name),
        Stmt::For(each) => each.body.iter().flat_map(touched).collect(),
        Stmt::Expr(expression) => {
            let method = expression.value.as_call_expr().and_then(|call| call.func.as_attribute_expr());
            let changes = |name| matches!(name, "add" | "append" | "extend" | "insert" | "remove" | "update");
            method
                .filter(|method| changes(method.attr.as_str()))
                .map_or(Vec::new(), |method| targets(&method.value))
        }
        _ => Vec::new(),
    }
}

fn targets(target: &Expr) -> Vec<&str> {
    match target {
        Expr::Name(name) => vec![name.id.as_str()],
        Expr::Tuple(tuple) => tuple.elts.iter().flat_map(targets).collect(),
        Expr::Subscript(item) => targets(&item.value),
        _ => Vec::new(),
    }
}

/// Bounds the tree's depth from above: indentation, and the tokens of each unfinished item.
fn nests_too_deep(tokens: &[Token]) -> bool {
    use TokenKind as T;
    let (mut indents, mut lambdas, mut depth) = (0_usize, 0, 0);
    let mut brackets = Vec::new();
    tokens.iter().any(|token| {
        match token.kind() {
            T::Indent => indents += 1,
            T::Dedent => indents = indents.saturating_sub(1),
            T::Newline => (lambdas, depth) = (0, 0),
            T::Lpar | T::Lsqb | T::Lbrace => {
                depth += 1;
                brackets.push((depth, lambdas));
            }
            T::Rpar | T::Rsqb | T::Rbrace => (depth, lambdas) = brackets.pop().unwrap_or_default(),
            T::Comma => depth = brackets.last().map_or(0, |(depth, _)| *depth),
            // A comma need not end a lambda. They count for less, since tables hold hundreds side by side.
            T::Lambda => lambdas += 1,
            T::String | T::Name | T::Comment | T::NonLogicalNewline => {}
            T::FStringStart | T::FStringMiddle | T::FStringEnd => {}
            _ => depth += 1,
        }
        indents + depth + lambdas / 4 > MAX_NESTING
    })
}

/// A class, with the module that defines it.
#[derive(Clone, Copy)]
pub(crate) struct Class<'p> {
    pub(crate) module: &'p Module,
    pub(crate) definition: &'p StmtClassDef,
}

impl PartialEq for Class<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.definition, other.definition)
    }
}
