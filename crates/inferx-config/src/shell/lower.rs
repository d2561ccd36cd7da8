//! Turns tree-sitter's tree into [`super::syntax`], so that a shared library is parsed once.

use std::{
    ops::Range,
    sync::{Arc, LazyLock},
};

use regex::{Captures, Regex};
use tree_sitter::{Node, Parser};

use super::{
    Span, filter,
    syntax::{
        Assigned, Assignment, Block, Check, Elements, File, Guard, Modifier, Parameter, Part, Parts,
        Statement, Token,
    },
};
use crate::yaml::Problem;

const MAX_BYTES: usize = 1 << 20;
const MAX_NESTING: usize = 100;

pub(super) fn parse(path: &str, text: &str) -> Result<File, Problem> {
    let refuse = |reason: &str| Problem::in_file(path, reason);
    if text.len() > MAX_BYTES {
        return Err(refuse("it is larger than 1 MiB"));
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).map_err(|error| refuse(&error.to_string()))?;
    // A comment in backticks yields no word, and the grammar takes its end for part of the comment.
    static COMMENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[ \t\n]` *#[^`\n]*`").expect("the pattern is valid"));
    let plain = COMMENT
        .replace_all(text, |it: &Captures<'_>| format!("{}{}", &it[0][..1], " ".repeat(it[0].len() - 1)));
    let tree = parser.parse(&*plain, None).ok_or_else(|| refuse("the parser gave up"))?;
    let lowering = Lowering { file: Span::whole(path, text) };
    let unparsed =
        lowering.survey(tree.root_node()).ok_or_else(|| refuse("it nests more than 100 levels deep"))?;
    Ok(File { body: lowering.block([tree.root_node()]), unparsed })
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

fn field<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

/// The words that follow a redirection are the command's, though the grammar puts them in the redirection.
fn arguments_after(redirect: Node<'_>) -> Vec<Node<'_>> {
    let closes = redirect.children(&mut redirect.walk()).any(|it| matches!(it.kind(), ">&-" | "<&-"));
    let after_file = field(redirect, "destination").into_iter().skip(usize::from(!closes));
    after_file.chain(field(redirect, "argument")).collect()
}

/// The words of the last command of a list or a pipeline.
fn last_command(block: &mut Block) -> Option<&mut Vec<Parts>> {
    block.iter_mut().rev().find_map(|statement| match statement {
        Statement::Call { words, .. } => Some(words),
        Statement::Subshell(inner) | Statement::Redirected(inner) => last_command(inner),
        Statement::Branch(blocks) => last_command(blocks.first_mut()?),
        _ => None,
    })
}

fn maybe(block: Block) -> Statement {
    Statement::Branch(vec![block, Block::new()])
}

fn guarded(guard: Guard, block: Block) -> Block {
    [Statement::Guard(guard)].into_iter().chain(block).collect()
}

struct Lowering {
    file: Span,
}

impl Lowering {
    /// The syntax errors; `None` if the tree is too deep to recurse into.
    fn survey(&self, root: Node<'_>) -> Option<Vec<Span>> {
        let mut errors = Vec::new();
        let mut pending = vec![(root, 0)];
        while let Some((node, depth)) = pending.pop() {
            if depth > MAX_NESTING {
                return None;
            }
            if node.is_error() || node.is_missing() {
                errors.push(self.span(node));
            }
            // A small, sound subtree can hold neither an error nor too many levels.
            if node.has_error() || depth + node.descendant_count() > MAX_NESTING {
                pending.extend(node.children(&mut node.walk()).map(|child| (child, depth + 1)));
            }
        }
        errors.reverse();
        Some(errors)
    }

    /// Inside a string, the grammar counts the blanks before an expansion as part of it.
    fn span(&self, node: Node<'_>) -> Span {
        let span = self.file.at(node.byte_range());
        let text = span.text();
        span.slice(text.len() - text.trim_ascii_start().len()..text.len())
    }

    fn block<'t>(&self, nodes: impl IntoIterator<Item = Node<'t>>) -> Block {
        let mut block = Block::new();
        nodes.into_iter().for_each(|node| self.statement(node, &mut block));
        block
    }

    fn statement(&self, node: Node<'_>, out: &mut Block) {
        match node.kind() {
            "command" => out.push(self.call(node)),
            "variable_assignment" => out.extend(self.assignment(node).map(Statement::Assign)),
            "declaration_command" => self.declaration(node, out),
            "unset_command" => {
                out.extend(children(node).into_iter().map(|name| Statement::Unset(self.span(name))));
            }
            "if_statement" => self.conditional(node, out),
            "case_statement" => out.push(self.case(node)),
            "for_statement" | "while_statement" | "c_style_for_statement" => self.repetition(node, out),
            "list" => {
                let mut sides = children(node).into_iter();
                out.extend(self.block(sides.next()));
                let needs_success = node.children(&mut node.walk()).any(|it| it.kind() == "&&");
                out.push(maybe(guarded(Guard::Status(needs_success), self.block(sides))));
            }
            "pipeline" => {
                let mut stages = children(node);
                let mut deletions = Block::new();
                while let Some(flag) =
                    stages.iter().skip(1).next_back().and_then(|it| filter::deleted_flag(&self.span(*it)))
                {
                    stages.pop();
                    deletions.push(Statement::Delete(flag));
                }
                let last = stages.pop();
                out.push(Statement::Subshell(vec![Statement::Redirected(self.block(stages))]));
                out.push(Statement::Subshell(self.block(last)));
                out.extend(deletions);
            }
            "subshell" | "command_substitution" | "process_substitution" => {
                out.push(Statement::Subshell(self.block(children(node))));
            }
            "redirected_statement" => self.redirection(node, out),
            "function_definition" => {
                out.extend(node.child_by_field_name("name").map(|name| Statement::Function {
                    name: self.span(name).text().into(),
                    body: Arc::new(self.block(field(node, "body"))),
                }))
            }
            "test_command" => {
                let mut tokens = Vec::new();
                children(node).into_iter().for_each(|child| self.tokens(child, &mut 0, &mut tokens));
                out.push(Statement::Check(Check::Test(tokens)));
            }
            "negated_command" => {
                out.extend(self.block(children(node)));
                out.push(Statement::Check(Check::Not));
            }
            "compound_statement" if self.span(node).text().starts_with("((") => {
                out.extend(self.block(children(node)));
                out.push(Statement::Check(Check::Arithmetic(self.span(node))));
            }
            "word" => {}
            _ => children(node).into_iter().for_each(|child| self.statement(child, out)),
        }
    }

    /// A test's words and operators in order, since the grammar groups them otherwise than the shell.
    /// `end` is where the last word ended: the grammar cuts a pattern into pieces.
    fn tokens(&self, node: Node<'_>, end: &mut usize, out: &mut Vec<Token>) {
        if node.kind().ends_with("_expression") {
            return node.children(&mut node.walk()).for_each(|child| self.tokens(child, end, out));
        }
        let span = self.span(node);
        if !node.is_named() || node.kind() == "test_operator" {
            return out.push(Token::Operator(span));
        }
        let parts = if node.kind() == "regex" { vec![Part::Literal(span.clone())] } else { self.word(node) };
        match out.last_mut() {
            Some(Token::Word(last)) if *end == span.range().start => last.extend(parts),
            _ => out.push(Token::Word(parts)),
        }
        *end = span.range().end;
    }

    fn call(&self, node: Node<'_>) -> Statement {
        let (environment, words): (Vec<_>, Vec<_>) = children(node)
            .into_iter()
            .filter(|child| !child.kind().ends_with("_redirect"))
            .partition(|child| child.kind() == "variable_assignment");
        Statement::Call {
            span: self.span(node),
            environment: environment.into_iter().filter_map(|node| self.assignment(node)).collect(),
            words: self.words(words),
        }
    }

    fn assignment(&self, node: Node<'_>) -> Option<Assignment> {
        let target = node.child_by_field_name("name")?;
        let site = self.span(target.child_by_field_name("name").unwrap_or(target));
        let value = match node.child_by_field_name("value") {
            Some(array) if array.kind() == "array" => Assigned::Array(self.words(children(array))),
            Some(value) if target.kind() == "subscript" => Assigned::Element(self.word(value)),
            value => Assigned::Scalar(value.map(|value| self.word(value)).unwrap_or_default()),
        };
        let appends = target.next_sibling().is_some_and(|operator| operator.kind() == "+=");
        Some(Assignment { name: site.text().into(), site, appends, value })
    }

    fn declaration(&self, node: Node<'_>, out: &mut Block) {
        let keyword = node.child(0).map_or("", |keyword| keyword.kind());
        let (options, items): (Vec<_>, Vec<_>) =
            children(node).into_iter().partition(|child| self.span(*child).text().starts_with(['-', '+']));
        let is_set = |sign, letter| {
            options
                .iter()
                .map(|it| self.span(*it))
                .any(|it| it.text().starts_with(sign) && it.text().contains(letter))
        };
        let has = |letter| is_set('-', letter);
        let unexports = keyword == "export" && has('n') || is_set('+', 'x');
        for item in items {
            let (assignment, exports) = (self.assignment(item), keyword == "export" || has('x'));
            if exports && assignment.is_none() && item.kind() != "variable_name" {
                out.push(Statement::ExportWord(self.span(node), self.word(item)));
                continue;
            }
            let name =
                assignment.as_ref().map_or_else(|| self.span(item).text().into(), |it| it.name.clone());
            if matches!(keyword, "local" | "declare" | "typeset") && !has('g') {
                out.push(Statement::Local(Arc::clone(&name)));
            }
            out.extend(assignment.map(if has('n') && !exports {
                Statement::Refer
            } else {
                Statement::Assign
            }));
            if unexports {
                out.push(Statement::Unexport(name));
            } else if exports {
                out.push(Statement::Export(name));
            }
        }
    }

    fn conditional(&self, node: Node<'_>, out: &mut Block) {
        let condition = field(node, "condition");
        let (clauses, body): (Vec<_>, Vec<_>) = children(node)
            .into_iter()
            .filter(|child| !condition.contains(child))
            .partition(|child| matches!(child.kind(), "elif_clause" | "else_clause"));
        out.extend(self.block(condition));
        let mut arms = vec![guarded(Guard::Status(true), self.block(body))];
        for clause in &clauses {
            let then =
                clause.children(&mut clause.walk()).find(|it| it.kind() == "then").map(|it| it.start_byte());
            let (test, body): (Vec<_>, Vec<_>) =
                children(*clause).into_iter().partition(|it| then.is_some_and(|then| it.start_byte() < then));
            let mut arm = self.block(test);
            arm.extend(
                then.map(|_| Statement::Guard(Guard::Status(true))).into_iter().chain(self.block(body)),
            );
            arms.push(arm);
        }
        if clauses.last().is_none_or(|clause| clause.kind() != "else_clause") {
            arms.push(vec![Statement::Check(Check::True)]);
        }
        out.push(Statement::Branch(arms));
    }

    fn case(&self, node: Node<'_>) -> Statement {
        let mut arms = Vec::new();
        let mut exhaustive = false;
        let subject = Arc::new(node.child_by_field_name("value").map(|it| self.word(it)).unwrap_or_default());
        for item in children(node).into_iter().filter(|child| child.kind() == "case_item") {
            let patterns = field(item, "value");
            exhaustive |= patterns.iter().any(|pattern| self.span(*pattern).text() == "*");
            let body = self.block(children(item).into_iter().filter(|child| !patterns.contains(child)));
            arms.push(guarded(Guard::Matches(Arc::clone(&subject), self.words(patterns)), body));
        }
        if !exhaustive {
            arms.push(Block::new());
        }
        Statement::Branch(arms)
    }

    /// A loop counts as one optional pass.
    fn repetition(&self, node: Node<'_>, out: &mut Block) {
        if let Some(variable) = node.child_by_field_name("variable") {
            let words = self.words(field(node, "value"));
            out.push(Statement::Pick { name: self.span(variable), words });
        }
        out.extend(self.block(field(node, "condition")));
        out.push(maybe(self.block(field(node, "body"))));
    }

    fn redirection(&self, node: Node<'_>, out: &mut Block) {
        let mut redirects = field(node, "redirect");
        let heredoc = redirects.iter().copied().find(|redirect| redirect.kind() == "heredoc_redirect");
        redirects.extend(heredoc.into_iter().flat_map(|heredoc| field(heredoc, "redirect")));
        let takes_output = |redirect: &Node<'_>| self.span(*redirect).text().starts_with(['>', '&', '1']);
        let mut body = self.block(field(node, "body"));
        if let Some(words) = last_command(&mut body) {
            let mut later: Vec<_> = redirects.iter().flat_map(|it| arguments_after(*it)).collect();
            later.sort_by_key(Node::start_byte);
            words.extend(self.words(later));
        }
        let output = redirects.into_iter().find(takes_output);
        let input = heredoc.into_iter().flat_map(children).find(|child| child.kind() == "heredoc_body");
        out.extend(if output.is_some() { vec![Statement::Redirected(body)] } else { body });
        out.push(Statement::Streams {
            output: output
                .and_then(|output| output.child_by_field_name("destination"))
                .map(|it| self.word(it)),
            input: input.map(|input| self.file.at(input.byte_range())),
        });
    }

    fn words(&self, nodes: Vec<Node<'_>>) -> Vec<Parts> {
        let mut words = Vec::new();
        for node in nodes {
            // The grammar skips a `\ ` between words, whose blank the shell passes on.
            let start = node.start_byte();
            let before = self.file.text()[..start].trim_end_matches([' ', '\t']);
            let is_escaped = before.len() < start
                && before.strip_suffix('\\').is_some_and(|it| it.ends_with(char::is_whitespace));
            let blank = || Part::Quoted(vec![Part::Literal(self.file.at(before.len()..before.len() + 1))]);
            match (is_escaped, start - before.len()) {
                (false, _) => words.push(self.word(node)),
                (true, 1) => words.push([blank()].into_iter().chain(self.word(node)).collect()),
                (true, _) => words.extend([vec![blank()], self.word(node)]),
            }
        }
        words
    }

    fn word(&self, node: Node<'_>) -> Parts {
        let span = self.span(node);
        let inside = span.range().start + 1..span.range().end.saturating_sub(1).max(span.range().start + 1);
        match node.kind() {
            "word" | "number" | "variable_name" | "regex" | "extglob_pattern" => {
                self.literal(span.range(), |_| true)
            }
            "raw_string" => vec![Part::Quoted(vec![Part::Literal(self.file.at(inside))])],
            "string" if inside.is_empty() => vec![Part::Quoted(vec![Part::Literal(self.file.at(inside))])],
            "string" => vec![Part::Quoted(self.interpolation(inside, children(node)))],
            "concatenation" | "command_name" => self.interpolation(span.range(), children(node)),
            "simple_expansion" | "expansion" => {
                vec![self.parameter(node).map_or(Part::Opaque(span), Part::Parameter)]
            }
            "command_substitution" => vec![Part::Output { span, body: self.block(children(node)) }],
            _ => vec![Part::Opaque(span)],
        }
    }

    /// The parts of `range`: its nodes, and the plain text between them.
    fn interpolation(&self, range: Range<usize>, nodes: Vec<Node<'_>>) -> Parts {
        let escapable = |c| matches!(c, '$' | '`' | '"' | '\\');
        let mut parts = Parts::new();
        let mut start = range.start;
        for node in nodes.into_iter().filter(|node| node.kind() != "string_content") {
            let at = self.span(node).range();
            parts.extend(self.literal(start..at.start.max(start), escapable));
            parts.extend(self.word(node));
            start = at.end;
        }
        parts.extend(self.literal(start..range.end.max(start), escapable));
        parts
    }

    /// Plain text, without its line continuations and the backslashes that escape.
    fn literal(&self, range: Range<usize>, escapable: impl Fn(char) -> bool) -> Parts {
        let span = self.file.at(range);
        let text = span.text();
        let mut parts = Parts::new();
        let mut start = 0;
        for (at, _) in text.match_indices('\\') {
            let Some(next) = text[at + 1..].chars().next().filter(|_| at >= start) else { continue };
            let continues = matches!(next, '\n' | '\r');
            if continues || escapable(next) {
                parts.extend((start < at).then(|| Part::Literal(span.slice(start..at))));
                start = at + 1 + next.len_utf8();
                parts.extend(
                    (!continues).then(|| Part::Quoted(vec![Part::Literal(span.slice(at + 1..start))])),
                );
            }
        }
        parts.extend((start < text.len()).then(|| Part::Literal(span.slice(start..text.len()))));
        parts
    }

    fn parameter(&self, node: Node<'_>) -> Option<Parameter> {
        let mut operands = children(node);
        let variable = (!operands.is_empty()).then(|| operands.remove(0))?;
        let name = self.span(variable.child_by_field_name("name").unwrap_or(variable));
        let index = variable.child_by_field_name("index").map(|index| self.span(index));
        let elements = match index.as_ref().unwrap_or(&name).text() {
            "@" => Elements::Each,
            "*" => Elements::Joined,
            _ if index.is_some() => return None,
            _ => Elements::First,
        };
        let (span, operator) = (self.span(node), node.child_by_field_name("operator"));
        let deleted = filter::deleted_flag(&span);
        let modifier = match operator.map(|operator| operator.kind()) {
            None | Some(":?" | "?") => None,
            Some(":-" | "-") => Some(Modifier::Default),
            Some(":=" | "=") => Some(Modifier::AssignDefault),
            Some(":+" | "+") => Some(Modifier::IfSet),
            Some(_) if deleted.is_some() || filter::only_trims(span.text(), name.text()) => None,
            Some(_) => return None,
        };
        let modifier = modifier.zip(operator).map(|(modifier, operator)| {
            (modifier, self.interpolation(operator.end_byte()..node.end_byte().saturating_sub(1), operands))
        });
        Some(Parameter { span, name: name.text().into(), elements, modifier, deleted })
    }
}
