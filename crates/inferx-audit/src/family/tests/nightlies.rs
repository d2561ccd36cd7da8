//! An old nightly whose source cannot be had.

use inferx_registry::{Ancestry, CommitId, CommitRange, GitTag, PortError, Upstream};

use super::*;

/// A stand-in for one line of commits, in which a commit is named by its number.
struct Line;

impl Upstream for Line {
    fn tag_commit(&self, tag: &GitTag) -> Result<CommitId, PortError> {
        let tags = [("v0.5.12", 2000), ("v0.5.19", 3000), ("v0.5.21", 4000), ("v1.0.1", 8000)];
        let (_, number) = tags.iter().find(|(name, _)| *name == tag.name).unwrap();
        Ok(format!("abcd{number:04}").parse().unwrap())
    }

    fn compare(&self, range: &CommitRange) -> Result<Ancestry, PortError> {
        let [base, head] = [&range.base, &range.head].map(|it| it.as_str()[4..].parse::<u64>().unwrap());
        Ok(Ancestry::new(head.saturating_sub(base), base.saturating_sub(head)))
    }
}

fn audit(script: &str, commit: u32) -> Audit {
    let case = Case::script(script).with_master("v0.5.12", &format!("nightly-dev-20260815-abcd{commit:04}"));
    let repository = case.repository();
    let auditor = Auditor::new(&repository, &case.engines, &case.policy).with_upstream(&Line);
    auditor.audit(&repository.families()[0], &upgrade("v1.0.1")).unwrap().audit
}

#[test]
fn is_read_at_the_releases_on_both_sides() {
    let placed = audit("SGLANG_NEVER_READ=1 sglang serve", 2500);
    let old = placed.old.as_ref().unwrap();
    assert_eq!((&*old.revision.to_string(), old.fidelity), ("0.5.12", Fidelity::Approximate));
    assert_eq!((placed.verdict(), placed.pins.len()), (Verdict::Proceed, 1));
    assert_eq!(audit("SGLANG_FAST=1 sglang serve", 2500).verdict(), Verdict::Uncertain);
}

#[test]
fn one_side_does_not_show_which_variables_it_read() {
    for commit in [1500, 4500] {
        assert!(audit("sglang serve", commit).old.is_some());
        assert_eq!(audit("SGLANG_NEVER_READ=1 sglang serve", commit).verdict(), Verdict::Incomplete);
    }
}

#[test]
fn neither_a_far_release_nor_the_target_stands_in() {
    for commit in [100, 6000, 7500, 8500] {
        assert_eq!(audit("sglang serve", commit).old, None, "{commit}");
    }
}
