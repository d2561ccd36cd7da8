//! What is asked for, and what a refresh would do about it.

use std::collections::BTreeMap;

use inferx_audit::family::{Audit, Upgrade};
use inferx_baseline::Baseline;
use inferx_config::{files::Changes, repo::Family};
use inferx_registry::{CommitId, Contents, ImageRef, PortError, Provenance, Reason, Timestamp};
use inferx_rehearsal::Rehearsed;
use inferx_report::{
    provenance,
    pull::{Cause, Description, Outcome, finding_sentence},
    text::Bilingual,
};

use crate::{
    BranchMove, KnownRepair,
    journal::{Subject, journal_name},
    preflight::Readiness,
};

/// Which family to refresh, and how. The families that have to move with it are taken along.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub(crate) family: String,
    pub(crate) target: Option<ImageRef>,
    pub(crate) branch: Option<String>,
    pub(crate) again: bool,
    pub(crate) allows_held: bool,
    pub(crate) allows_mismatch: bool,
}

impl Request {
    /// The family to refresh.
    pub fn family(&self) -> &str {
        &self.family
    }

    /// Refreshes `family` to the successor that the image policy chooses.
    pub fn new(family: impl Into<String>) -> Self {
        Self {
            family: family.into(),
            target: None,
            branch: None,
            again: false,
            allows_held: false,
            allows_mismatch: false,
        }
    }

    /// Takes this image in place of the successor. It must still pass the policy's holds and limits, and
    /// have labels that agree with its tag.
    #[must_use]
    pub fn with_target(self, target: ImageRef) -> Self {
        Self { target: Some(target), ..self }
    }

    /// Measures the family on this branch as it is, in place of a refresh, and never writes to the branch. A target
    /// and a [`Planner`](crate::Planner) do not go with it.
    #[must_use]
    pub fn with_branch(self, branch: impl Into<String>) -> Self {
        Self { branch: Some(branch.into()), ..self }
    }

    /// What the [`Refresher`](crate::Refresher) knows it by afterwards: the family, or `FAMILY@BRANCH`.
    pub fn name(&self) -> String {
        journal_name(&self.family, self.branch.as_deref())
    }

    /// Sets whether to begin although an earlier outcome still stands, and to forget what
    /// earlier refreshes found. A refresh that is in flight is resumed in any case.
    #[must_use]
    pub fn with_again(self, again: bool) -> Self {
        Self { again, ..self }
    }

    /// Sets whether to take the target although the image policy forbids it. The report says so.
    #[must_use]
    pub fn with_allow_held(self, allows_held: bool) -> Self {
        Self { allows_held, ..self }
    }

    /// Sets whether to take the target although its labels contradict its tag. The report says so.
    #[must_use]
    pub fn with_allow_mismatch(self, allows_mismatch: bool) -> Self {
        Self { allows_mismatch, ..self }
    }

    /// Whether `image` is what is asked for.
    pub(crate) fn is_met_by(&self, image: &ImageRef) -> bool {
        self.target.as_ref().is_none_or(|target| match (target.digest(), image.digest()) {
            (Some(wanted), Some(found)) => wanted == found,
            _ => target.without_digest() == image.without_digest(),
        })
    }
}

/// What a refresh would do, and on what evidence.
///
/// Planning goes as far as it can. A part is `None` if an obstacle or an unanswered question
/// came before it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The family that was asked for.
    pub family: String,
    /// It and the families that move with it, by name.
    pub members: Vec<Member>,
    /// The clusters that they can land on.
    pub clusters: Vec<String>,
    /// The image that the family has.
    pub old_image: ImageRef,
    /// Why the new image was chosen, or the old one stays; `None` if one was asked for.
    pub reason: Option<Bilingual>,
    /// The new image, its digest and its source.
    pub provenance: Option<Provenance>,
    /// Whether that image is a suggestion which the policy follows, and not a proven successor.
    pub is_suggested: bool,
    /// What blocks the next release, if later ones were passed over because they reject the launch settings.
    pub passed_over: Option<Bilingual>,
    /// The checks that the image failed and the request waived.
    pub waivers: Vec<Bilingual>,
    /// The image edit and the proven migrations.
    pub changes: Changes,
    /// What the edit has to say, such as that a recipe had drifted.
    pub notes: Vec<String>,
    /// Whether the old image would be measured first, for the members that have no baseline.
    pub measures_baseline: bool,
    /// Whether the clusters can start it.
    pub readiness: Option<Readiness>,
    /// What the real engine made of each command. Empty if nothing was rehearsed.
    pub rehearsed: Vec<Rehearsed>,
    /// What mended other families on this image and GPU. Each is tried if a run fails as theirs did.
    pub known_repairs: Vec<KnownRepair>,
    /// The pull request's title and body.
    pub description: Option<Description>,
    /// What would end the refresh before any run, in the order in which it checks.
    pub obstacles: Vec<Cause>,
    /// The questions that a service did not answer. A refresh does not begin while there is one.
    pub unanswered: Vec<PortError>,
    /// When the earlier refresh ended whose outcome still stands, and is the first obstacle.
    pub repeats: Option<Timestamp>,
    /// Whether a refresh is in flight. That one would be resumed, and none would begin.
    pub is_in_flight: bool,
    /// Whether the first obstacle came before any unanswered question.
    pub(super) is_decided: bool,
    /// The deletion of a branch that an earlier refresh left.
    pub(super) leftover: Option<BranchMove>,
    /// Families outside it that launch a file which has to change.
    pub(super) sharers: Vec<String>,
    pub(crate) migration: Changes,
}

/// One family of a [`Plan`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Member {
    /// Its name.
    pub family: String,
    /// The image that it has.
    pub old_image: ImageRef,
    /// Its launch settings against the new engine.
    pub audit: Option<Audit>,
    /// The results to compare with.
    pub baseline: Option<Baseline>,
    pub(crate) old_commit: Option<CommitId>,
    /// `None` if the registry no longer has the image.
    pub(super) old: Option<Provenance>,
}

impl Plan {
    pub(super) fn new(family: &str, lead: &str, subject: &Subject) -> Self {
        let member = |family: &str| Member {
            family: family.to_owned(),
            old_image: subject.old_image_of(family).clone(),
            audit: None,
            baseline: None,
            old_commit: None,
            old: None,
        };
        Self {
            family: family.to_owned(),
            members: subject.families(lead).into_iter().map(member).collect(),
            clusters: subject.clusters.clone(),
            old_image: subject.old_image_of(family).clone(),
            waivers: Vec::new(),
            repeats: None,
            is_in_flight: false,
            is_decided: false,
            leftover: None,
            reason: None,
            provenance: None,
            is_suggested: false,
            passed_over: None,
            changes: Changes::new(),
            notes: Vec::new(),
            measures_baseline: false,
            readiness: None,
            rehearsed: Vec::new(),
            known_repairs: Vec::new(),
            description: None,
            obstacles: Vec::new(),
            unanswered: Vec::new(),
            sharers: Vec::new(),
            migration: Changes::new(),
        }
    }

    /// The member that was asked for.
    pub fn own(&self) -> Option<&Member> {
        self.members.iter().find(|member| member.family == self.family)
    }

    /// The audit of each member that has one.
    pub fn audits(&self) -> impl Iterator<Item = &Audit> {
        self.members.iter().filter_map(|member| member.audit.as_ref())
    }

    /// The new image, as it is written to the files.
    pub fn image(&self) -> Option<&ImageRef> {
        self.provenance.as_ref().map(|provenance| &provenance.image)
    }

    /// How a refresh would end before any run; `None` if it would run, or if that is not known.
    pub fn outcome(&self) -> Option<Outcome> {
        self.obstacles.first().filter(|_| self.is_decided).map(Cause::outcome)
    }

    /// What the audit could not read. A refresh goes on, and says so first.
    pub fn not_audited(&self) -> Vec<Bilingual> {
        let mut unread: Vec<_> = self.audits().flat_map(Audit::unread).map(finding_sentence).collect();
        unread.dedup();
        unread
    }

    /// What a reviewer should know of the new image before all else: that it was a suggestion, that it is not the
    /// newest, and that it has another version of CUDA or ROCm.
    pub fn cautions(&self) -> Vec<Bilingual> {
        let suggested =
            self.reason.iter().filter(|_| self.is_suggested).map(|Bilingual { en, zh, .. }| {
                Bilingual::new(
                    format!("No person chose this image, and it is no proven successor: {en}"),
                    format!("该镜像未经人工选择，也不是已证实的后继：{zh}"),
                )
            });
        let mut cautions: Vec<_> = suggested.chain(self.passed_over.clone()).collect();
        let new = self.provenance.as_ref().and_then(|it| it.toolkit.as_ref());
        for old in self.members.iter().filter_map(|member| member.old.as_ref()?.toolkit.as_ref()) {
            let change =
                new.and_then(|new| Reason::toolkit_change(old, new)).map(|it| provenance::clauses(&[it]));
            let is_new = |change: &Bilingual| !cautions.iter().any(|it| it.en.contains(&change.en));
            let change = change.filter(is_new);
            cautions.extend(change);
        }
        cautions.extend(self.measures_baseline.then(|| {
            Bilingual::new(
                "There is no baseline, so the old image is measured first. The runs' comments have its values and the deltas.",
                "由于没有基线，将先测量旧镜像；其数值和对比见各次运行的评论。",
            )
        }));
        cautions
    }

    /// Each member's move to `new`.
    pub(super) fn upgrades<'f>(
        &self,
        families: &[&'f Family],
        new: &Provenance,
    ) -> Vec<(&'f Family, Upgrade)> {
        let upgrade = Upgrade::to(new.image.clone())
            .with_new_commit(new.source_commit().cloned())
            .with_contents(self.contents(new));
        let own = |member: &Member| upgrade.clone().with_old_commit(member.old_commit.clone());
        families.iter().copied().zip(self.members.iter().map(own)).collect()
    }

    /// What the old images and `new` say of their engines.
    pub(super) fn contents(&self, new: &Provenance) -> BTreeMap<ImageRef, Contents> {
        let olds = self.members.iter().filter_map(|it| Some((&it.old_image, it.old.as_ref()?)));
        let stated = olds.chain([(&new.image, new)]).filter(|(_, it)| !it.contents.is_empty());
        stated.map(|(image, it)| (image.clone(), it.contents.clone())).collect()
    }

    /// Whether nothing stands in the way, and nothing is unanswered.
    pub fn is_clear(&self) -> bool {
        self.obstacles.is_empty() && self.unanswered.is_empty()
    }

    /// A statement about one member, with its name if there are several.
    pub(super) fn about(&self, family: &str, statement: Bilingual) -> Bilingual {
        match self.members.len() {
            1 => statement,
            _ => Bilingual::new(format!("{family}: {}", statement.en), format!("{family}：{}", statement.zh)),
        }
    }

    /// The answer, or `None` after noting that there was none.
    pub(super) fn answered<T>(&mut self, answer: Result<T, PortError>) -> Option<T> {
        answer.map_err(|error| self.unanswered.push(error)).ok()
    }
}
