//! A surface as text and as JSON.

use inferx_audit::engine::{Arity, Choices, DeprecationKind, Flag, Reading, Retirement, Surface, Variable};
use inferx_report::text::{Table, terminal, wrap};
use serde_json::{Value, json};

use crate::output;

pub(super) fn document(surface: &Surface) -> Value {
    json!({
        "engine": surface.engine.package(),
        "version": surface.version,
        "flags": Value::from_iter(sorted(surface).into_iter().map(flag_row)),
        "env": Value::from_iter(surface.variables.iter().map(variable_row)),
        "pins": surface.pins,
        "architectures": surface.architectures,
    })
}

fn flag_row(flag: &Flag) -> Value {
    json!({
        "options": flag.options,
        "takes_value": flag.takes_value(),
        "choices": if let Choices::Only(values) = &flag.choices { Some(values) } else { None },
        "deprecated": flag.deprecation.is_some() || flag.rejection.is_some(),
        "replacement": flag.replacement(),
        "rejected": flag.rejection.is_some(),
        "choices_unknown": flag.choices == Choices::Unknown,
        "removed_choices": flag.removed_choices,
        "nargs": nargs(flag.arity),
        "default": flag.default,
        "message": flag.rejection,
        "file": flag.origin.file,
        "line": flag.origin.line,
    })
}

fn variable_row(variable: &Variable) -> Value {
    json!({
        "name": variable.name,
        "deprecated": variable.retirement.is_some(),
        "replacement": variable.replacement(),
        "rejected": matches!(variable.retirement, Some(Retirement::Rejected(_))),
        "has_effect": variable.has_effect(),
        "default": variable.default,
        "message": match &variable.retirement {
            Some(Retirement::Warned(text) | Retirement::Rejected(text)) => Some(text),
            _ => None,
        },
        "file": variable.origin.file,
        "line": variable.origin.line,
    })
}

fn sorted(surface: &Surface) -> Vec<&Flag> {
    let mut flags: Vec<_> = surface.flags.iter().collect();
    flags.sort_by_key(|flag| flag.name());
    flags
}

fn nargs(arity: Arity) -> String {
    match arity {
        Arity::Zero => "0".to_owned(),
        Arity::One => "1".to_owned(),
        Arity::Exactly(count) => count.to_string(),
        Arity::Optional => "?".to_owned(),
        Arity::OneOrMore => "+".to_owned(),
        _ => "*".to_owned(),
    }
}

/// One line for each flag and variable, for `grep`; then the pins.
pub(super) fn text(surface: &Surface, is_release: bool) -> String {
    let version = surface.version.as_ref().map_or(String::new(), |version| format!(" {version}"));
    let (flags, variables, architectures) =
        (surface.flags.len(), surface.variables.len(), surface.architectures.len());
    let mut summary = format!(
        "{}{version}: {flags} flags, {variables} variables, {architectures} model architectures.",
        surface.engine
    );
    if is_release {
        summary += " This is the release, which only approximates a nightly, development or vendor image.";
    }
    let mut pins = Table::new(["Dependency", "Version"]);
    surface.pins.iter().for_each(|(name, constraint)| pins.push([name.as_str(), constraint]));
    let sections = [
        wrap(&summary, output::width()),
        list("Flags", sorted(surface).into_iter().map(flag_line)),
        list("Variables", surface.variables.iter().map(variable_line)),
        if pins.is_empty() { String::new() } else { pins.terminal(output::width(), output::colour()) },
    ];
    let sections: Vec<_> =
        sections.iter().map(|section| section.trim_end()).filter(|section| !section.is_empty()).collect();
    sections.join("\n\n") + "\n"
}

fn list(title: &str, lines: impl Iterator<Item = String>) -> String {
    let lines: Vec<_> = lines.map(|line| format!("\n  {}", terminal(&line))).collect();
    if lines.is_empty() { String::new() } else { format!("{title}{}", lines.concat()) }
}

fn flag_line(flag: &Flag) -> String {
    let value = match &flag.choices {
        Choices::Only(values) => format!("{{{}}}", values.join(",")),
        Choices::Unknown => "{unknown choices}".to_owned(),
        _ => "VALUE".to_owned(),
    };
    let values = match flag.arity {
        Arity::Zero => String::new(),
        Arity::One => format!(" {value}"),
        Arity::Optional => format!(" [{value}]"),
        Arity::ZeroOrMore => format!(" [{value}...]"),
        _ => format!(" {value}..."),
    };
    let state = match (&flag.rejection, &flag.deprecation) {
        (Some(message), _) => Some(format!("rejected: {message}")),
        (_, Some(deprecation)) if deprecation.kind == DeprecationKind::Ignored => {
            Some("deprecated and ignored".to_owned())
        }
        (_, Some(_)) => Some(deprecated("deprecated", flag.replacement())),
        _ => default(flag.default.as_deref().filter(|value| flag.takes_value() || *value != "False")),
    };
    noted(format!("{}{values}", flag.options.join(", ")), state)
}

fn variable_line(variable: &Variable) -> String {
    let state = match &variable.retirement {
        Some(Retirement::Rejected(message)) => Some(format!("rejected: {message}")),
        Some(_) if variable.has_effect() => Some(deprecated("deprecated", variable.replacement())),
        Some(_) => Some(deprecated("deprecated and ignored", variable.replacement())),
        None if variable.reading == Reading::Unused => Some("declared, but never read".to_owned()),
        None => default(variable.default.as_deref()),
    };
    noted(variable.name.clone(), state)
}

fn deprecated(state: &str, replacement: Option<String>) -> String {
    replacement.map_or(state.to_owned(), |replacement| format!("{state}: use {replacement}"))
}

fn default(value: Option<&str>) -> Option<String> {
    value.filter(|value| !matches!(*value, "" | "None")).map(|value| format!("default {value}"))
}

fn noted(subject: String, note: Option<String>) -> String {
    note.map_or(subject.clone(), |note| format!("{subject}  ({note})"))
}
