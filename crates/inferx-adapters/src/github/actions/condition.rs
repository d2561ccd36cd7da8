//! Decides a workflow's `if:` from the little that is known before it runs.

use std::mem::discriminant;

use github_actions_expressions::{
    Evaluation::{self, Array, Boolean},
    Expr, SpannedExpr,
    call::{Call, Function},
    op::{BinExpr, BinOp},
};

/// The parser limits brackets, but a chain of operators is as deep as it is long.
const MAX_OPERATOR_CHARS: usize = 1000;

/// The value of a name such as `github.actor`, in lower case, if it is known.
type Known<'a> = &'a dyn Fn(&str) -> Option<Evaluation>;

/// Whether a condition holds: `None` if that depends on something unknown, or it cannot be read.
pub(super) fn holds(condition: &str, known: Known<'_>) -> Option<bool> {
    let condition = condition.trim();
    let bare = condition.strip_prefix("${{").and_then(|rest| rest.strip_suffix("}}")).unwrap_or(condition);
    let bare =
        Some(bare).filter(|bare| bare.matches(['&', '|', '=', '<', '>']).count() <= MAX_OPERATOR_CHARS)?;
    Some(evaluate(&Expr::parse(bare).ok()?, known)?.as_boolean())
}

fn evaluate(expression: &SpannedExpr<'_>, known: Known<'_>) -> Option<Evaluation> {
    let value = |part: &SpannedExpr<'_>| evaluate(part, known);
    match &expression.inner {
        Expr::Context(name) => known(&name.as_pattern()?.to_lowercase()),
        Expr::UnExpr { expr, .. } => Some(Boolean(!value(expr)?.as_boolean())),
        Expr::BinExpr(BinExpr { lhs, op: op @ (BinOp::And | BinOp::Or), rhs }) => {
            let decides = |side: &Evaluation| side.as_boolean() == matches!(op, BinOp::Or);
            match value(lhs) {
                Some(left) if decides(&left) => Some(left),
                Some(_) => value(rhs),
                None => value(rhs).filter(decides).map(|right| Boolean(right.as_boolean())),
            }
        }
        Expr::BinExpr(BinExpr { lhs, op: op @ (BinOp::Eq | BinOp::Neq), rhs }) => {
            // A boolean may stand for any value that has its truth, so it is never converted.
            let (left, right) = (value(lhs)?, value(rhs)?);
            let is_equal =
                (discriminant(&left) == discriminant(&right)).then(|| left.sema() == right.sema())?;
            Some(Boolean(is_equal == matches!(op, BinOp::Eq)))
        }
        Expr::Call(Call { func, args }) => {
            let text = |value: &Evaluation| value.sema().to_string().to_lowercase();
            Some(Boolean(match (func, &args.iter().map(value).collect::<Option<Vec<_>>>()?[..]) {
                (Function::Always, []) => true,
                (Function::Contains, [Array(items), item]) => items.iter().any(|it| it.sema() == item.sema()),
                (Function::Contains, [whole, part]) => text(whole).contains(&text(part)),
                (Function::StartsWith, [whole, part]) => text(whole).starts_with(&text(part)),
                (Function::EndsWith, [whole, part]) => text(whole).ends_with(&text(part)),
                _ => return expression.consteval(),
            }))
        }
        _ => expression.consteval(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(condition: &str) -> Option<bool> {
        holds(condition, &|name| match name {
            "draft" => Some(Boolean(true)),
            "login" => Some(Evaluation::String("Some-Bot".into())),
            "labels.*.name" => Some(Array(vec![Evaluation::String("full".into())])),
            _ => None,
        })
    }

    #[test]
    fn what_is_known_decides_where_it_can() {
        for (condition, expected) in [
            ("${{ always() && !draft }}", Some(false)),
            ("needs.a.result == 'success' && !draft", Some(false)),
            ("needs.a.result == 'success' && draft", None),
            ("vars.X || draft", Some(true)),
            ("!draft || login == 'some-bot' && startsWith(login, 'some-')", Some(true)),
            ("(vars.X || login) != 'it''s'", None),
            ("(login || vars.X) != 'it''s'", Some(true)),
            ("contains(labels.*.name, 'ful')", Some(false)),
            (r#"contains(fromJSON('["a", "some-bot"]'), login)"#, Some(true)),
            ("toJson(fromJson(needs.a.outputs.b).c['1k1k']) != 'null' && draft == false", Some(false)),
        ] {
            assert_eq!(check(condition), expected, "{condition}");
        }
    }

    #[test]
    fn what_cannot_be_read_is_unknown() {
        for condition in [
            "",
            "draft &&",
            "(draft",
            "draft)",
            "'",
            "f(",
            "é ¬",
            &"(!".repeat(100_000),
            &("a||".repeat(100_000) + "draft"),
        ] {
            assert_eq!(check(condition), None, "{condition}");
        }
    }
}
