//! `docs/configuration.md` lists every setting as the schema describes it.

use std::{env, fs};

use inferx_testkit::{Sandbox, workspace};
use serde_json::Value;

const MARKER: &str =
    "<!-- The rest is made from `inferx schema` by `INFERX_RECORD=1 scripts/test fleet manual`. -->\n";

/// The definition behind a reference, or behind an optional one.
fn resolve<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    let schema = schema["anyOf"].get(0).filter(|_| schema["anyOf"][1]["type"] == "null").unwrap_or(schema);
    schema["$ref"].as_str().map_or(schema, |name| resolve(root, root.pointer(&name[1..]).unwrap()))
}

fn words(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ").replace('|', "\\|")
}

/// The table that a setting is, or has many of, with its heading.
fn table_of<'a>(root: &'a Value, path: &str, schema: &'a Value) -> Option<(String, String, &'a Value)> {
    let schema = resolve(root, schema);
    let forms = [
        (path.to_owned(), format!("[{path}]"), schema),
        (path.to_owned(), format!("[[{path}]]"), resolve(root, &schema["items"])),
        (format!("{path}.NAME"), format!("[{path}.NAME]"), resolve(root, &schema["additionalProperties"])),
    ];
    forms.into_iter().find(|(.., table)| table["properties"].is_object())
}

fn choices(root: &Value, schema: &Value) -> String {
    let schema = resolve(root, schema);
    let listed = [schema, resolve(root, &schema["items"])].into_iter().find_map(|it| it["oneOf"].as_array());
    listed
        .into_iter()
        .flatten()
        .map(|it| format!(" `{}`: {}", it["const"].as_str().unwrap(), words(it)))
        .collect()
}

fn section(root: &Value, path: &str, schema: &Value) -> String {
    let Some((path, heading, table)) = table_of(root, path, schema) else { return String::new() };
    let about = [schema, resolve(root, schema), table].into_iter().map(words).find(|it| !it.is_empty());
    let mut text = format!("\n## `{heading}`\n\n{}\n", about.unwrap_or_default());
    // It has the keys of `[slurm]`.
    if path == "clusters.NAME.slurm" {
        return text;
    }
    let keys = table["properties"].as_object().unwrap();
    let plain = keys.iter().filter(|(_, schema)| table_of(root, "", schema).is_none());
    let rows: String =
        plain.map(|(key, it)| format!("| `{key}` | {}{} |\n", words(it), choices(root, it))).collect();
    if !rows.is_empty() {
        text += &format!("\n| Key | Meaning |\n| --- | --- |\n{rows}");
    }
    text + &keys
        .iter()
        .map(|(key, schema)| section(root, &format!("{path}.{key}"), schema))
        .collect::<String>()
}

#[test]
fn the_manual_has_every_setting() {
    let root = Sandbox::new().inferx(&["schema"]).exits(0).json();
    let tables = root["properties"].as_object().unwrap().iter();
    let listed: String = tables.map(|(name, schema)| section(&root, name, schema)).collect();
    assert!(listed.contains("`max-repairs`") && !listed.contains("|  |"), "a setting has no description");
    for row in listed.lines().filter(|line| line.starts_with("| `")) {
        assert!(
            ["Default", "default", "Required."].iter().any(|word| row.contains(word)),
            "no default: {row}"
        );
    }

    let path = workspace().join("docs/configuration.md");
    let page = fs::read_to_string(&path).unwrap();
    let expected = format!("{}{MARKER}{listed}", page.split(MARKER).next().unwrap());
    if env::var_os("INFERX_RECORD").is_some() {
        fs::write(&path, &expected).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == expected, "run `INFERX_RECORD=1 scripts/test fleet manual`");
}
