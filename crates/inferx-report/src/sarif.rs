//! Findings as a SARIF 2.1.0 log, which code scanning shows on a pull request's lines.

use indexmap::IndexSet;
use inferx_config::{Finding, Severity};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::text::terminal;

const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// A log of one run. `is_complete` is false if something could not be checked, so that a log without
/// errors does not pass for a clean one.
pub fn log(findings: &[Finding], is_complete: bool) -> Value {
    // Code scanning refuses a whole log for one result without a place, such as a changed default.
    let findings =
        Vec::from_iter(findings.iter().filter(|it| it.location.is_some() || it.severity > Severity::Note));
    let rules: IndexSet<_> = findings.iter().map(|finding| finding.rule).collect();
    let driver = json!({
        "name": "inferx",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Value::from_iter(rules.iter().map(|id| json!({"id": id}))),
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": driver},
            "invocations": [{"executionSuccessful": is_complete}],
            "results": Value::from_iter(findings.into_iter().map(result)),
        }],
    })
}

fn result(finding: &Finding) -> Value {
    let level = match finding.severity {
        _ if finding.blocks() => "error",
        Severity::Warning => "warning",
        _ => "note",
    };
    let family = finding.family.as_ref().map(|family| format!("{family}: ")).unwrap_or_default();
    let lines = [family + &finding.message].into_iter().chain(finding.notes.iter().cloned());
    let places = finding.location.iter().map(|at| {
        let scheme = if at.file().starts_with('/') { "file://" } else { "" };
        let uri = format!("{scheme}{}", utf8_percent_encode(at.file(), IN_A_PATH));
        json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": at.line().max(1)}}})
    });
    json!({
        "ruleId": finding.rule,
        "level": level,
        "message": {"text": Vec::from_iter(lines.map(|line| plain(&line))).join("\n")},
        "locations": Value::from_iter(places),
    })
}

/// In a message, square brackets would make a link and curly ones a placeholder.
fn plain(text: &str) -> String {
    let escapes = [('\\', r"\\"), ('[', r"\["), (']', r"\]"), ('{', "{{"), ('}', "}}")];
    escapes.iter().fold(terminal(text).into_owned(), |text, (special, escape)| text.replace(*special, escape))
}
