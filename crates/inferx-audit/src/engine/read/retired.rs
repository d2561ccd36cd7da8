//! Values that parse, and that the engine then replaces, ignores or refuses as gone.
//!
//! Only a test of one setting at the top of a function counts. What depends on the model, the GPU or
//! a second setting is left to a rehearsal.

use std::{iter, sync::LazyLock};

use regex::Regex;
use ruff_python_ast::{CmpOp, Expr, Stmt, StmtFunctionDef};

use super::mentions::message;
use crate::{
    engine::{
        Fate, RetiredValue, prose,
        python::{Evaluator, Module, Value, each_expression, each_statement, last_name, string},
    },
    pattern,
};

/// Each with the attribute that holds it.
pub(super) fn read<'p>(python: &mut Evaluator<'p>, module: &'p Module) -> Vec<(&'p str, RetiredValue)> {
    let (mut functions, mut found) = (Vec::new(), Vec::new());
    each_statement(&module.body, |statement| functions.extend(statement.as_function_def_stmt()));
    for function in functions {
        for branch in function.body.iter().filter_map(Stmt::as_if_stmt) {
            let later = branch.elif_else_clauses.iter();
            let later = later.filter_map(|clause| Some((clause.test.as_ref()?, &clause.body[..])));
            for (test, body) in iter::once((&*branch.test, &branch.body[..])).chain(later) {
                found.extend(in_branch(python, module, function, test, body).unwrap_or_default());
            }
        }
    }
    found
}

fn in_branch<'p>(
    python: &mut Evaluator<'p>,
    module: &'p Module,
    function: &'p StmtFunctionDef,
    test: &'p Expr,
    body: &'p [Stmt],
) -> Option<Vec<(&'p str, RetiredValue)>> {
    let fate = fate(body)?;
    let retired =
        |value, instead| RetiredValue { value, fate: fate.clone(), instead, origin: module.origin(test) };
    let Expr::Compare(comparison) = test else {
        let is_idle = fate == Fate::Ignored && body.len() == 1;
        return Some(vec![(attribute(function, test).filter(|_| is_idle)?, retired(None, None))]);
    };
    let ([CmpOp::Eq | CmpOp::In], [right]) = (&*comparison.ops, &*comparison.comparators) else {
        return None;
    };
    let name = attribute(function, &comparison.left)?;
    let values = python.value_of(module, local(function, right));
    let pairs = match &values {
        Value::Dict(_) => values.pairs(),
        Value::Str(_) => vec![(values.clone(), Value::Unknown)],
        _ => values.items().into_iter().map(|value| (value, Value::Unknown)).collect(),
    };
    let one = |(value, mapped): (Value<'_>, Value<'_>)| {
        let instead = mapped.as_str().or_else(|| stored(body, name)).map(str::to_owned);
        Some((name, retired(Some(value.as_str()?.to_owned()), instead)))
    };
    Some(pairs.into_iter().filter_map(one).collect())
}

/// What a branch's warning or error says has become of the value.
fn fate(body: &[Stmt]) -> Option<Fate> {
    static GONE: LazyLock<Regex> = LazyLock::new(|| {
        pattern("(?i-u)(?:been|was|is|are) removed|no longer|no effect|ignored|fall(?:s|ing)? back")
    });
    body.iter().find_map(|statement| {
        let call = statement.as_expr_stmt().and_then(|it| it.value.as_call_expr());
        let warns = call.and_then(|call| last_name(&call.func)).is_some_and(|name| name.starts_with("warn"));
        let text = (warns || statement.is_raise_stmt()).then(|| message(statement))?;
        // "Has no effect without --x" speaks of a second setting.
        let is_lasting =
            ["deprecat", "removed", "no longer"].iter().any(|it| text.to_lowercase().contains(it));
        match warns {
            _ if !is_lasting || !prose::retires(&text) => None,
            true if GONE.is_match(&text) => Some(Fate::Ignored),
            true => Some(Fate::Renamed),
            false => Some(Fate::Refused(text)),
        }
    })
}

/// The setting in `config.NAME`, in a variable that is given that, or in a validator of that one field.
fn attribute<'p>(function: &'p StmtFunctionDef, expression: &'p Expr) -> Option<&'p str> {
    match local(function, expression) {
        Expr::Attribute(read) if read.value.is_name_expr() => Some(read.attr.as_str()),
        Expr::Name(_) => {
            let mut marks = function.decorator_list.iter().filter_map(|it| it.expression.as_call_expr());
            let validator = marks.find(|call| last_name(&call.func) == Some("field_validator"))?;
            if let [field] = &*validator.arguments.args { string(field) } else { None }
        }
        _ => None,
    }
}

/// What the function first assigns to a name; any other expression stands for itself.
fn local<'p>(function: &'p StmtFunctionDef, expression: &'p Expr) -> &'p Expr {
    let name = expression.as_name_expr().map(|it| it.id.as_str());
    let mut assignments = function.body.iter().filter_map(Stmt::as_assign_stmt);
    let is_target = |it: &Expr| it.is_name_expr() && last_name(it) == name;
    assignments.find(|it| it.targets.iter().any(is_target)).map_or(expression, |it| &*it.value)
}

/// The word that a branch returns, assigns to the attribute or passes under its name.
fn stored<'p>(body: &'p [Stmt], attribute: &str) -> Option<&'p str> {
    let mut passed = None;
    each_expression(body, |expression| {
        let keyword = expression.as_call_expr().and_then(|call| call.arguments.find_keyword(attribute));
        passed = passed.or(keyword.and_then(|it| string(&it.value)));
    });
    let direct = body.iter().find_map(|statement| match statement {
        Stmt::Return(exit) => string(exit.value.as_ref()?),
        Stmt::Assign(it) if last_name(it.targets.first()?) == Some(attribute) => string(&it.value),
        _ => None,
    });
    direct.or(passed)
}
