//! An audit as JSON. Scripts depend on these keys.

use inferx_audit::{
    engine::Engine,
    family::{Audit, Basis, Fidelity, Finding, Migration, PinChange, Remedy, Survey, Verdict},
};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Document<'a> {
    findings: Vec<FindingDocument<'a>>,
    families: Vec<FamilyDocument<'a>>,
    files: Vec<&'a str>,
    diff: String,
    written: bool,
}

/// One family's audit, with its findings.
#[derive(Serialize)]
pub(super) struct AuditDocument<'a> {
    #[serde(flatten)]
    family: FamilyDocument<'a>,
    findings: Vec<FindingDocument<'a>>,
}

#[derive(Serialize)]
struct FindingDocument<'a> {
    rule: &'static str,
    severity: String,
    family: &'a str,
    file: Option<&'a str>,
    line: Option<usize>,
    subject: &'a str,
    message: String,
    source: Option<SourceDocument<'a>>,
    migration: Option<MigrationDocument<'a>>,
    remedy: Option<String>,
    blocks: bool,
}

#[derive(Serialize)]
struct SourceDocument<'a> {
    revision: String,
    file: &'a str,
    line: u32,
}

#[derive(Serialize)]
struct MigrationDocument<'a> {
    from: &'a str,
    to: &'a str,
    proof: String,
    in_diff: bool,
}

#[derive(Serialize)]
struct FamilyDocument<'a> {
    family: &'a str,
    engine: Option<&'static str>,
    verdict: String,
    old: Option<BasisDocument>,
    new: Option<BasisDocument>,
    pins: Vec<PinDocument<'a>>,
}

#[derive(Serialize)]
struct BasisDocument {
    revision: String,
    approximate: bool,
}

#[derive(Serialize)]
struct PinDocument<'a> {
    package: &'a str,
    old: Option<&'a str>,
    new: Option<&'a str>,
}

impl<'a> Document<'a> {
    pub(super) fn new(survey: &'a Survey, write: bool) -> Self {
        Self {
            findings: survey.audits.iter().flat_map(findings).collect(),
            families: survey.audits.iter().map(FamilyDocument::new).collect(),
            files: survey.changes.paths().collect(),
            diff: survey.changes.diff() + &survey.unfinished.diff(),
            written: write && !survey.changes.is_empty(),
        }
    }
}

impl<'a> AuditDocument<'a> {
    pub(super) fn new(audit: &'a Audit) -> Self {
        Self { family: FamilyDocument::new(audit), findings: findings(audit).collect() }
    }
}

fn findings(audit: &Audit) -> impl Iterator<Item = FindingDocument<'_>> {
    audit.findings.iter().map(|finding| FindingDocument::new(&audit.family, finding))
}

impl<'a> FindingDocument<'a> {
    fn new(family: &'a str, finding: &'a Finding) -> Self {
        let migration = |it: &'a Migration, in_diff| MigrationDocument {
            from: &it.from,
            to: &it.to,
            proof: it.proof.to_string(),
            in_diff,
        };
        Self {
            rule: finding.kind.id(),
            severity: finding.severity.to_string(),
            family,
            file: finding.location.as_ref().map(|it| it.file()),
            line: finding.location.as_ref().map(|it| it.line()),
            subject: &finding.subject,
            message: finding.to_string(),
            source: finding.citation.as_ref().map(|it| SourceDocument {
                revision: it.revision.to_string(),
                file: &it.origin.file,
                line: it.origin.line,
            }),
            migration: match &finding.remedy {
                Some(Remedy::Migrated(it)) => Some(migration(it, true)),
                Some(Remedy::Withheld(it, _)) => Some(migration(it, false)),
                _ => None,
            },
            remedy: finding.remedy.as_ref().map(Remedy::to_string),
            blocks: finding.blocks(),
        }
    }
}

impl<'a> FamilyDocument<'a> {
    fn new(audit: &'a Audit) -> Self {
        let basis = |it: &Basis| BasisDocument {
            revision: it.revision.to_string(),
            approximate: it.fidelity == Fidelity::Approximate,
        };
        let pin = |it: &'a PinChange| PinDocument {
            package: &it.package,
            old: it.old.as_deref(),
            new: it.new.as_deref(),
        };
        Self {
            family: &audit.family,
            engine: audit.engine.map(Engine::package),
            verdict: audit.new.as_ref().map_or(Verdict::NotAudited, |_| audit.verdict()).to_string(),
            old: audit.old.as_ref().map(basis),
            new: audit.new.as_ref().map(basis),
            pins: audit.pins.iter().map(pin).collect(),
        }
    }
}
