//! The few functions and methods of Python itself that declarations lean on.

use std::cell::RefCell;

use super::{Arguments, Value, value::Table};

const BUILTINS: &str = "bool bytes dict float frozenset getattr hasattr int isinstance list object print set \
                        setattr sorted str tuple type";

pub(super) fn is_builtin(name: &str) -> bool {
    BUILTINS.split(' ').any(|builtin| builtin == name)
}

pub(super) fn named<'p>(name: &str) -> Value<'p> {
    if is_builtin(name) { Value::Foreign(name.into()) } else { Value::Unknown }
}

pub(super) fn function<'p>(path: &str, arguments: &Arguments<'p>) -> Option<Value<'p>> {
    Some(match (path, &arguments.positional[..]) {
        ("list" | "tuple" | "set" | "frozenset" | "sorted", given) => {
            Value::list(given.iter().flat_map(Value::items))
        }
        ("dict", given) => {
            let mut table = Table::default();
            given.iter().chain([&Value::dict(arguments.named.clone())]).for_each(|other| table.update(other));
            Value::dict(table)
        }
        ("str", [value]) => Value::text(&value.literal()?),
        ("typing.get_args" | "typing_extensions.get_args", [Value::Generic(_, parameters)]) => {
            Value::list(parameters.iter().cloned())
        }
        ("typing.cast", [_, value]) | ("copy.copy" | "copy.deepcopy" | "types.MappingProxyType", [value]) => {
            value.clone()
        }
        // As at start-up, when nothing optional has been imported.
        ("sys.modules.get", [_]) => Value::None,
        _ => return None,
    })
}

/// A removal counts only if it `is_certain` to happen.
pub(super) fn method<'p>(
    owner: &Value<'p>,
    name: &str,
    arguments: &Arguments<'p>,
    is_certain: bool,
) -> Option<Value<'p>> {
    let given = &arguments.positional[..];
    match owner {
        Value::Str(text) => text_method(text, name, given),
        Value::List(items) => list_method(items, name, given, is_certain),
        Value::Dict(table) => dict_method(owner, table, name, arguments),
        _ => None,
    }
}

fn text_method<'p>(text: &str, name: &str, given: &[Value<'p>]) -> Option<Value<'p>> {
    const MAX_GROWTH: usize = 1 << 20;
    let small = |count: usize, part: &str| count.saturating_mul(part.len()) < MAX_GROWTH;
    Some(match (name, given) {
        ("lower", []) => Value::text(&text.to_lowercase()),
        ("upper", []) => Value::text(&text.to_uppercase()),
        ("strip", []) => Value::text(text.trim()),
        ("lstrip", [Value::Str(set)]) => Value::text(text.trim_start_matches(|c| set.contains(c))),
        ("removeprefix", [Value::Str(prefix)]) => Value::text(text.strip_prefix(&**prefix).unwrap_or(text)),
        ("replace", [Value::Str(old), Value::Str(new)]) if small(text.len(), new) => {
            Value::text(&text.replace(&**old, new))
        }
        ("startswith", [Value::Str(prefix)]) => Value::Bool(text.starts_with(&**prefix)),
        ("endswith", [Value::Str(suffix)]) => Value::Bool(text.ends_with(&**suffix)),
        ("join", [items]) if small(items.weight(), text) => Value::text(&items.literals()?.join(text)),
        _ => return None,
    })
}

fn list_method<'p>(
    items: &RefCell<Vec<Value<'p>>>,
    name: &str,
    given: &[Value<'p>],
    is_certain: bool,
) -> Option<Value<'p>> {
    let more: Vec<_> = given.iter().flat_map(Value::items).collect();
    let mut items = items.borrow_mut();
    match (name, given) {
        ("append" | "add", [item]) | ("insert", [_, item]) => items.push(item.clone()),
        ("extend" | "update", _) => items.extend(more),
        ("remove" | "discard", [gone]) if is_certain => items.retain(|item| item.equals(gone) != Some(true)),
        ("copy" | "union", _) => return Some(Value::list(items.iter().cloned().chain(more))),
        _ => return None,
    }
    Some(Value::None)
}

fn dict_method<'p>(
    owner: &Value<'p>,
    table: &RefCell<Table<'p>>,
    name: &str,
    arguments: &Arguments<'p>,
) -> Option<Value<'p>> {
    let given = &arguments.positional[..];
    let is_closed = !table.borrow().open;
    let fallback = || is_closed.then(|| given.get(1).cloned().unwrap_or(Value::None));
    let pairs = || owner.pairs().into_iter();
    match (name, given) {
        ("keys", []) => Some(Value::list(owner.items())),
        ("values", []) => Some(Value::list(pairs().map(|(_, value)| value))),
        ("items", []) => Some(Value::list(pairs().map(|(key, value)| Value::list([key, value])))),
        ("copy", []) => Some(Value::dict(table.borrow().clone())),
        ("get", [Value::Str(key), ..]) => table.borrow().get(key).cloned().or_else(fallback),
        ("pop", [Value::Str(key), ..]) => table.borrow_mut().entries.shift_remove(&**key).or_else(fallback),
        ("setdefault", [Value::Str(key), value]) => {
            Some(table.borrow_mut().entries.entry(key.to_string()).or_insert_with(|| value.clone()).clone())
        }
        ("update", _) => {
            let mut updated = table.borrow().clone();
            given
                .iter()
                .chain([&Value::dict(arguments.named.clone())])
                .for_each(|other| updated.update(other));
            table.replace(updated);
            Some(Value::None)
        }
        _ => None,
    }
}
