//! The words in JSON that programs branch on, most of which no one repository makes a command print.

use inferx_audit::family::{Policy, Severity};
use inferx_baseline::Reason;
use inferx_config::check::Rule;
use inferx_refresh::preflight;
use inferx_registry::Status;

use crate::frozen;

fn rules_of(command: &str) -> Vec<String> {
    serde_json::from_value(frozen::json("words.json")[command].take()).unwrap()
}

#[test]
fn check_keeps_its_rules() {
    for id in rules_of("check") {
        assert!(Rule::IDS.contains(&id.as_str()), "{id}");
    }
}

/// They are the keys of `[audit.severity]` too.
#[test]
fn audit_keeps_its_rules() {
    for id in rules_of("audit") {
        assert!(Policy::default().with_severity(&id, Severity::Note).is_ok(), "{id}");
    }
}

#[test]
fn preflight_keeps_its_rules() {
    for id in rules_of("preflight") {
        assert!(preflight::RULES.contains(&id.as_str()), "{id}");
    }
}

#[test]
fn images_keep_their_statuses() {
    let statuses = [
        (Status::Current, "current"),
        (Status::Behind, "behind"),
        (Status::Gone, "gone"),
        (Status::Held, "held"),
        (Status::NeedsDecision, "needs-decision"),
        (Status::Unknown, "unknown"),
    ];
    for (status, word) in statuses {
        assert_eq!(status.as_str(), word);
    }
}

#[test]
fn refused_baselines_keep_their_codes() {
    let codes = [
        (Reason::ProvenanceUnverified, "baseline-provenance-unverified"),
        (Reason::PointMismatch, "baseline-point-mismatch"),
        (Reason::EvalUnverified, "baseline-eval-unverified"),
        (Reason::ApiUnavailable, "baseline-api-unavailable"),
        (Reason::Unpublished, "baseline-other"),
        (Reason::Other, "baseline-other"),
    ];
    for (reason, code) in codes {
        assert_eq!(reason.code(), code);
    }
}
