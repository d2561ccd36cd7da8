//! Brings an event of an earlier version of the format to the present one, as JSON.

use serde_json::{Value, json};

/// The step from each version to the next, starting with version 1.
pub(super) const STEPS: [fn(&mut Value); 1] = [from_version_1];

/// What is not as version 1 had it is left alone, for the reader to refuse.
fn from_version_1(event: &mut Value) {
    let Some((name, Value::Object(fields))) = event.as_object_mut().and_then(|it| it.iter_mut().next())
    else {
        return;
    };
    let (key, value) = match name.as_str() {
        "claimed" => ("waivers", json!([])),
        "dispatching" => {
            let purpose =
                fields.remove("stage").map(|stage| if stage == "full" { json!("final") } else { stage });
            ("spec", json!({"purpose": purpose, "jobs": fields.remove("jobs")}))
        }
        "run-ended" => ("changelog-moved", json!(fields.remove("outrun"))),
        _ => return,
    };
    fields.insert(key.to_owned(), value);
}
