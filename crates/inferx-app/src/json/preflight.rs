//! A finding of the preflight check.

use inferx_refresh::preflight::{Finding, Severity};
use serde::Serialize;

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct FindingDocument<'a> {
    pub rule: &'static str,
    pub severity: Severity,
    pub family: &'a str,
    pub cluster: &'a str,
    pub nodes: &'a [String],
    pub message: String,
}

impl<'a> FindingDocument<'a> {
    pub fn new(family: &'a str, finding: &'a Finding) -> Self {
        Self {
            rule: finding.rule(),
            severity: finding.severity(),
            family,
            cluster: finding.cluster(),
            nodes: finding.nodes(),
            message: finding.sentence().en,
        }
    }
}
