//! Where two documents differ in meaning.

use serde::Serialize;
use serde_json::Value;

use crate::yaml::Route;

/// A node or a variant as a tree of its own, with aliases and merges written out.
pub(super) fn to_value(tree: impl Serialize) -> Value {
    // Only a key that is no string could fail, and theirs all are.
    serde_json::to_value(tree).unwrap_or_default()
}

/// The routes to the values that were changed, added or removed.
pub(super) fn routes(before: &Value, after: &Value) -> Vec<Route> {
    let mut found = Vec::new();
    collect(Some(before), Some(after), &Route::default(), &mut found);
    found
}

fn collect(before: Option<&Value>, after: Option<&Value>, route: &Route, found: &mut Vec<Route>) {
    let mut descend = |old, new, route: &dyn Fn() -> Route| {
        if old != new {
            collect(old, new, &route(), found);
        }
    };
    match (before, after) {
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                descend(old.get(key), new.get(key), &|| route.key(key));
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                descend(Some(old), Some(new), &|| route.index(index));
            }
        }
        _ if before != after => found.push(route.clone()),
        _ => {}
    }
}
