//! The values that a field of a config class takes: by its type, its `Field(…)` and its validators.

use ruff_python_ast::{Expr, StmtFunctionDef};

use crate::engine::{
    Domain, Type,
    python::{Class, Evaluator, Field, Value, each_expression, last_name, string},
};

/// A validator that calls nothing else changes only how a value is spelled.
const PLAIN_CALLS: &[&str] =
    &["ValueError", "handler", "isinstance", "join", "keys", "lower", "replace", "strip", "upper"];
pub(super) const SIZE_CONVERTER: &str = "human_readable_int";
const BOUNDS: [(&str, &str); 4] = [("gt", ">"), ("ge", ">="), ("lt", "<"), ("le", "<=")];

/// What these types take. One that is not understood may take anything.
pub(super) fn of_types<'p>(python: &mut Evaluator<'p>, types: &[Value<'p>]) -> Domain {
    let (mut domain, mut is_understood) = (Domain::default(), true);
    for kind in types {
        match (kind, kind.name().unwrap_or_default()) {
            (Value::None, _) => domain.types.push(Type::Null),
            (Value::Generic(_, words), "Literal") => {
                is_understood &= words.iter().all(|word| word.literal().is_some());
                domain.names.extend(words.iter().filter_map(Value::literal));
            }
            (Value::Class(class), _) if is_enumeration(python, *class) => {
                domain.names.extend(members(python, *class));
                (domain.is_loose, domain.origin) = (true, Some(class.origin()));
                is_understood &= class.methods().all(|method| method.name.as_str() != "_missing_");
            }
            // A class with a parser of its own takes more than its fields.
            (Value::Class(class), _) if class.methods().any(|it| it.name.as_str() == "from_cli") => {
                is_understood = false
            }
            (Value::Class(class), _) if !python.fields(*class).is_empty() => domain.types.push(Type::Object),
            (_, "bool") => domain.types.push(Type::Bool),
            (_, "int" | "PositiveInt" | "NonNegativeInt") => domain.types.push(Type::Integer),
            (_, "float" | "PositiveFloat" | "NonNegativeFloat") => domain.types.push(Type::Number),
            (_, "str") => domain.types.push(Type::Text),
            (_, "list" | "List" | "tuple" | "Tuple" | "set" | "Set") => domain.types.push(Type::List),
            (_, "dict" | "Dict") => domain.types.push(Type::Object),
            _ => is_understood = false,
        }
    }
    // `Literal[…] | str` is how an engine lists its own names, and leaves room for a plugin's.
    if !domain.names.is_empty() && (!is_understood || domain.types.contains(&Type::Text)) {
        domain.is_open = true;
        domain.types.retain(|kind| *kind != Type::Text);
    } else if !is_understood || domain.types == [Type::Null] && domain.names.is_empty() {
        domain.types.clear();
    }
    domain.types.dedup();
    domain
}

/// What pydantic lets into a field of `owner`.
pub(super) fn of_field<'p>(python: &mut Evaluator<'p>, owner: Class<'p>, field: &Field<'p>) -> Domain {
    let types = python.types(field);
    let mut domain = of_types(python, &types);
    if domain.names.is_empty() && types.iter().any(|kind| kind.name() == Some("str")) {
        let hinted = python.hinted_types(field);
        domain = Some(of_types(python, &hinted)).filter(|it| it.is_open).unwrap_or(domain);
    }
    let methods = python.lineage(owner).into_iter().flat_map(Class::methods);
    let mut is_plain = !field.annotation_text().contains("Validat");
    for validator in methods.filter(|method| converts(method, field.name)) {
        domain.is_loose = true;
        each_expression(&validator.body, |expression| match expression {
            Expr::Call(call) => {
                let name = last_name(&call.func).unwrap_or_default();
                is_plain &= PLAIN_CALLS.contains(&name) && (name != "isinstance" || !domain.names.is_empty());
            }
            Expr::Compare(test) if !domain.names.is_empty() => {
                let words = test.comparators.iter().filter_map(string);
                // A word in capitals is a member that the validator refuses by name.
                domain.names.extend(words.filter(|it| it.contains(char::is_lowercase)).map(str::to_owned));
            }
            _ => {}
        });
    }
    if !is_plain {
        domain.is_open = !domain.names.is_empty();
        domain.types.retain(|kind| *kind == Type::Null && domain.is_open);
    } else if let Some(call) = field.value().and_then(Expr::as_call_expr) {
        for (keyword, operator) in BOUNDS {
            let limit = call.arguments.find_keyword(keyword);
            let limit = limit.and_then(|it| python.value_of(field.class.module, &it.value).literal());
            domain.bounds.extend(limit.map(|limit| (operator.to_owned(), limit)));
        }
    }
    if domain.types.contains(&Type::Text)
        && domain.types.iter().all(|it| matches!(it, Type::Text | Type::Null))
    {
        domain.types.clear();
    }
    if domain != Domain::default() {
        domain.origin.get_or_insert_with(|| field.origin());
    }
    domain
}

/// The pattern of the integers with a suffix that `converter` takes, if it is an engine's `human_readable_int`.
pub(super) fn suffixed(converter: &Value<'_>) -> Option<String> {
    let Value::Function(function) = converter else { return None };
    let mut patterns = Vec::new();
    each_expression(&function.definition.body, |expression| {
        let call = expression.as_call_expr().filter(|call| last_name(&call.func) == Some("fullmatch"));
        patterns.extend(call.map(|call| call.arguments.args.first().and_then(string)));
    });
    let [Some(pattern)] = patterns[..] else { return None };
    (function.definition.name.as_str() == SIZE_CONVERTER).then(|| pattern.to_owned())
}

/// Whether the method sees the field's value before pydantic does.
fn converts(method: &StmtFunctionDef, field: &str) -> bool {
    let names_field = |it: &Expr| string(it).is_some_and(|name| name == field || name == "*");
    method.decorator_list.iter().filter_map(|mark| mark.expression.as_call_expr()).any(|call| {
        let mode = call.arguments.find_keyword("mode").and_then(|it| string(&it.value));
        match last_name(&call.func).filter(|_| matches!(mode, Some("before" | "wrap" | "plain"))) {
            Some("field_validator") => call.arguments.args.iter().any(names_field),
            Some("model_validator") => {
                let mut is_named = false;
                each_expression(&method.body, |it| is_named |= names_field(it));
                is_named
            }
            _ => false,
        }
    })
}

pub(super) fn is_enumeration<'p>(python: &mut Evaluator<'p>, class: Class<'p>) -> bool {
    let lineage = python.lineage(class).into_iter();
    lineage
        .flat_map(|class| python.bases(class))
        .any(|base| base.name().is_some_and(|name| name.ends_with("Enum")))
}

/// An enumeration's names, then those of its values that a person would write.
fn members<'p>(python: &mut Evaluator<'p>, class: Class<'p>) -> Vec<String> {
    let members = || class.assignments().filter(|(name, _)| !name.starts_with('_'));
    let values = members().filter_map(|(_, value)| python.value_of(class.module, value).literal());
    let values = values.filter(|it| !it.is_empty() && it != "None" && !it.contains('.'));
    members().map(|(name, _)| name.to_owned()).chain(values).collect()
}
