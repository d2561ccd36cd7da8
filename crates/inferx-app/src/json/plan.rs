//! A plan as JSON. Each part has the keys of the command that prints it alone.

use std::cell::RefCell;

use inferx_refresh::{Cause, KnownRepair, Member, Outcome, Plan, preflight::Finding};
use inferx_registry::{Digest, ImageRef, PortError};
use serde::{Serialize, Serializer, ser::SerializeSeq};

use super::{audit::AuditDocument, baseline, image::ProvenanceDocument};

/// Each plan is printed as it comes, and then dropped.
#[derive(Serialize)]
#[serde(bound = "")]
pub(super) struct Documents<I: Iterator<Item = Plan>> {
    #[serde(serialize_with = "one_by_one")]
    plans: RefCell<I>,
}

impl<I: Iterator<Item = Plan>> Documents<I> {
    pub(super) fn new(plans: I) -> Self {
        Self { plans: plans.into() }
    }
}

fn one_by_one<S: Serializer>(plans: &RefCell<impl Iterator<Item = Plan>>, out: S) -> Result<S::Ok, S::Error> {
    let mut list = out.serialize_seq(None)?;
    plans.borrow_mut().try_for_each(|plan| list.serialize_element(&Document::new(&plan)))?;
    list.end()
}

#[derive(Serialize)]
pub(super) struct Document<'a> {
    family: &'a str,
    families: Vec<&'a str>,
    /// How a refresh would end before any run; null if nothing is known to stop it.
    outcome: Option<Outcome>,
    obstacles: Vec<Obstacle>,
    unanswered: Vec<Unanswered<'a>>,
    waivers: Vec<&'a str>,
    in_flight: bool,
    clusters: &'a [String],
    old_image: &'a ImageRef,
    image: Option<&'a ImageRef>,
    digest: Option<&'a Digest>,
    reason: Option<&'a str>,
    suggested: bool,
    cautions: Vec<String>,
    provenance: Option<ProvenanceDocument<'a>>,
    audit: Option<AuditDocument<'a>>,
    rehearsal: Option<serde_json::Value>,
    known_repairs: Vec<serde_json::Value>,
    preflight: Vec<&'a Finding>,
    files: Vec<&'a str>,
    diff: String,
    notes: &'a [String],
    baseline: Option<baseline::Document<'a>>,
    /// The other families, with what differs from one to the next.
    siblings: Vec<Sibling<'a>>,
    pull_request: Option<PullDocument<'a>>,
}

#[derive(Serialize)]
struct Sibling<'a> {
    family: &'a str,
    old_image: &'a ImageRef,
    audit: Option<AuditDocument<'a>>,
    baseline: Option<baseline::Document<'a>>,
}

#[derive(Serialize)]
struct PullDocument<'a> {
    title: &'a str,
    body: &'a str,
    comments: &'a [String],
}

#[derive(Serialize)]
struct Obstacle {
    cause: &'static str,
    outcome: Outcome,
    message: String,
}

#[derive(Serialize)]
struct Unanswered<'a> {
    service: &'a str,
    message: &'a str,
}

impl<'a> Document<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        let obstacle =
            |it: &Cause| Obstacle { cause: it.id(), outcome: it.outcome(), message: it.sentence().en };
        let unanswered = |it: &'a PortError| Unanswered { service: it.service(), message: it.message() };
        let findings = plan.readiness.iter().flat_map(|readiness| readiness.findings());
        let sibling = |member: &'a Member| Sibling {
            family: &member.family,
            old_image: &member.old_image,
            audit: member.audit.as_ref().map(AuditDocument::new),
            baseline: member.baseline.as_ref().map(baseline::Document::new),
        };
        let (audit, baseline) = plan.own().map(sibling).map_or((None, None), |own| (own.audit, own.baseline));
        Self {
            family: &plan.family,
            families: plan.members.iter().map(|member| member.family.as_str()).collect(),
            siblings: plan.members.iter().filter(|it| it.family != plan.family).map(sibling).collect(),
            outcome: plan.outcome(),
            obstacles: plan.obstacles.iter().map(obstacle).collect(),
            unanswered: plan.unanswered.iter().map(unanswered).collect(),
            waivers: plan.waivers.iter().map(|waiver| waiver.en.as_str()).collect(),
            in_flight: plan.is_in_flight,
            clusters: &plan.clusters,
            old_image: &plan.old_image,
            image: plan.image(),
            digest: plan.provenance.as_ref().map(|provenance| &provenance.digest),
            reason: plan.reason.as_ref().map(|reason| reason.en.as_str()),
            suggested: plan.is_suggested,
            cautions: plan.cautions().into_iter().map(|it| it.en).collect(),
            provenance: plan.provenance.as_ref().map(ProvenanceDocument::new),
            audit,
            rehearsal: (!plan.rehearsed.is_empty()).then(|| super::rehearsal::commands(&plan.rehearsed)),
            known_repairs: plan.known_repairs.iter().map(known_repair).collect(),
            preflight: findings.collect(),
            files: plan.changes.paths().collect(),
            diff: plan.changes.diff(),
            notes: &plan.notes,
            baseline,
            pull_request: plan.description.as_ref().map(|description| PullDocument {
                title: &description.title,
                body: &description.body,
                comments: &description.continuations,
            }),
        }
    }
}

fn known_repair(KnownRepair { family, failure, edits, .. }: &KnownRepair) -> serde_json::Value {
    serde_json::json!({"family": family, "signature": failure.signature, "error": failure.text, "edits": edits})
}
