//! Judges what a probe saw.

use std::collections::BTreeMap;

use super::{
    Defect, Finding, ProbeRequest,
    Severity::{self, Error, Warning},
    Supply, Survey, Verdict,
    finding::Fact,
    site::Site,
    weights::Weights,
};

pub(super) fn judge(
    site: &Site<'_>,
    request: &ProbeRequest,
    weights: &Weights,
    survey: &Survey,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    let on_a_node = severity_on_a_node(site, request, survey);
    for checkpoint in &request.checkpoints {
        let path = &checkpoint.path;
        let mut looks = survey.sightings.iter().filter(|seen| seen.path == *path).peekable();
        let mut unknown = looks.peek().is_none();
        let mut alike = BTreeMap::<&[Defect], Vec<String>>::new();
        for seen in looks {
            match &seen.verdict {
                Verdict::Ready => {}
                Verdict::NotReady(defects) if *defects == [Defect::Absent] && weights.is_download(path) => {}
                Verdict::NotReady(defects) => alike.entry(defects).or_default().extend(seen.node.clone()),
                Verdict::Unknown(_) => unknown = true,
            }
        }
        for (defects, nodes) in alike {
            let severity = if nodes.is_empty() { Error } else { on_a_node };
            let fact = Fact::CheckpointNotReady { path: path.clone(), nodes, defects: defects.to_vec() };
            findings.push(fact.on(site.id, severity));
        }
        findings.extend(unknown.then(|| Fact::NodesUnknown { path: path.clone() }.on(site.id, Warning)));
    }
    let too_few = Fact::TooFewNodes { needed: request.nodes_needed };
    findings.extend(match survey.supply {
        Supply::Enough => None,
        Supply::Doubtful => Some(too_few.on(site.id, Warning)),
        Supply::TooFew => Some(too_few.on(site.id, Error)),
    });
    findings
}

/// Without a probe, judges by the `nodes` setting of the cluster.
pub(super) fn judge_declared(site: &Site<'_>, needed: u32) -> Option<Finding> {
    (site.facts.nodes? < needed).then(|| Fact::TooFewNodes { needed }.on(site.id, Error))
}

/// An unready node blocks, unless runs keep off it and enough others are left.
fn severity_on_a_node(site: &Site<'_>, request: &ProbeRequest, survey: &Survey) -> Severity {
    let unready = survey.nodes_where(|verdict| matches!(verdict, Verdict::NotReady(_)));
    let left = survey.nodes_where(|_| true).difference(&unready).count();
    if site.facts.avoids_unready_nodes && left >= request.nodes_needed as usize { Warning } else { Error }
}
