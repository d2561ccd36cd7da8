//! Lets the real engine judge a candidate before any GPU does.

use inferx_audit::check::Checker;
use inferx_config::{
    files::Changes,
    repo::{Family, Repository},
};
use inferx_registry::{ImageRef, PortError};
use inferx_rehearsal::{Case, Rehearsed, Rehearser, Summary};
use inferx_report::text::Bilingual;

use crate::{Policy, Ports};

/// The commands of `families` on `image`, once `changes` are made to `base`. They may be a repair's too.
/// There are none without a stage.
pub(crate) fn rehearse(
    (policy, ports): (&Policy, &Ports),
    base: &Repository,
    families: &[&Family],
    changes: &Changes,
    image: &ImageRef,
) -> Result<Vec<Rehearsed>, PortError> {
    let Some(stage) = ports.stage.as_deref() else { return Ok(Vec::new()) };
    // Changes that break the configs never pass the scope guard.
    let Ok(candidate) = base.with_changes(changes) else { return Ok(Vec::new()) };
    let mut cases = Vec::new();
    for family in families {
        cases.extend(Case::of_family(family, base, &candidate, image)?);
    }
    let checker = Checker::new(&*ports.engines, &policy.audit).with_upstream(&*ports.upstream);
    Ok(Rehearser::new(stage, &policy.catalog).with_checker(&checker).rehearse(cases))
}

/// What stops the candidate. An unknown verdict does not.
pub(crate) fn rejections(rehearsed: &[Rehearsed]) -> Vec<Bilingual> {
    let told = |it: String| Bilingual::new(format!("In a rehearsal: {it}"), format!("预演结果：{it}"));
    Summary::of(rehearsed).rejections().into_iter().map(told).collect()
}

/// The settings that the new release resolves otherwise, and that bear on speed or accuracy.
pub(crate) fn changes(rehearsed: &[Rehearsed]) -> Vec<String> {
    Summary::of(rehearsed).changes(true)
}

/// What a reviewer should know of how far the rehearsal went.
pub(crate) fn notes(rehearsed: &[Rehearsed]) -> Vec<Bilingual> {
    const SHOWN: usize = 3;
    if rehearsed.is_empty() {
        return vec![Bilingual::new("Nothing was rehearsed.", "未进行任何预演。")];
    }
    let summary = Summary::of(rehearsed);
    let [accepted, rejected, unknown] = summary.counts();
    let counts = Bilingual::new(
        format!(
            "Commands rehearsed without a GPU: {accepted} accepted, {rejected} rejected, {unknown} unknown."
        ),
        format!("无 GPU 预演的命令：{accepted} 条通过，{rejected} 条被拒绝，{unknown} 条未知。"),
    );
    let headed = |lines: Vec<String>, en: &'static str, zh: &'static str| {
        lines
            .into_iter()
            .take(SHOWN)
            .map(move |it| Bilingual::new(format!("{en}: {it}"), format!("{zh}：{it}")))
    };
    let unknowns = headed(summary.unknowns(), "Not rehearsed", "未预演");
    [counts]
        .into_iter()
        .chain(unknowns)
        .chain(headed(summary.not_compared(), "Settings not compared", "未比较设置"))
        .collect()
}
