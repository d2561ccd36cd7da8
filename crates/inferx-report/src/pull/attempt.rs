//! The comment on one attempt of one run.

use inferx_audit::family::{Migration, SettingEdit};
use inferx_baseline::{Comparison, RunId};
use inferx_registry::{CommitId, ImageRef, Timestamp};

use super::{
    Cause, Fault, Languages, Serving, StartupChange,
    layout::{Layout, MAX_BLOCK_BYTES, lines},
    voice::{Voice, say, sentences_of, stopped},
};
use crate::{
    figures::{ComparisonFigures, headline},
    text::{self, Bilingual},
};

const VOICE: Voice = Voice::Markdown;

/// One attempt of one run, as its comment tells it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Attempt<'a> {
    /// Why it was started.
    pub purpose: Purpose,
    /// Where it stands.
    pub status: Status,
    /// Its run.
    pub run: RunLink,
    /// Its number within the run, from 1.
    pub number: u32,
    /// When it was asked for.
    pub at: Timestamp,
    /// The image that it runs.
    pub image: &'a ImageRef,
    /// The commit that it measures.
    pub head: &'a CommitId,
    /// What differs from the attempt before it, or from the main branch.
    pub change: Option<&'a Change>,
    /// Its results against the baseline, once it has ended.
    pub comparison: Option<&'a Comparison>,
    /// Each family's part of those, by name, if the run is of several.
    pub parts: Vec<(&'a str, Comparison)>,
    /// What its logs showed.
    pub observations: Option<&'a Observations>,
    /// Whether its AgentX jobs took the short profile.
    pub is_short: bool,
    /// The engine's settings that a rehearsal saw change, as plain text. They are told beside a regression.
    pub setting_changes: &'a [String],
    /// What follows, once that is known.
    pub sequel: Option<Sequel<'a>>,
}

/// Why an attempt was started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Purpose {
    /// The run of the old image, for a family that has no baseline.
    Baseline,
    /// Doubtful points again.
    Repeat,
    /// Doubtful points again, on the old image.
    Recheck,
    /// The first smoke run.
    Initial,
    /// The smoke run of a repair: its number, and how many are allowed.
    Repair(u32, u32),
    /// The smoke run again: the retry's number, and how many are allowed.
    Retry(u32, u32),
    /// The smoke run or the full sweep again, after it was preempted.
    Resumed,
    /// The full sweep.
    Final,
    /// The full sweep again: the retry's number, and how many are allowed.
    FinalRetry(u32, u32),
}

/// Where an attempt stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It has not ended.
    Running,
    /// It ended well.
    Passed,
    /// A job failed.
    Failed,
    /// It was stopped, or had nothing to do.
    Cancelled,
}

/// What follows an attempt.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Sequel<'a> {
    /// The smoke run of the new image.
    Smoke,
    /// Another run of the doubtful points.
    Repeat,
    /// The full sweep.
    FullSweep,
    /// The full sweep of somebody's own branch, as it is.
    BranchSweep,
    /// The same head again, after this fault.
    Retry(Option<Fault>),
    /// A repair of this fault.
    Repair(Option<Fault>),
    /// The end of the refresh.
    End(&'a Cause),
}

/// An edit of the candidate.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// The new image, with these migrations.
    Image(Vec<Migration>),
    /// These migrations, for what a run rejected.
    Migrations(Vec<Migration>),
    /// A repairer's patch, with its own summary.
    Patch(String),
    /// These edits of settings, for this reason.
    Settings(Vec<SettingEdit>, Bilingual),
}

/// What the logs of a passing run showed.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Observations {
    /// The mean number of speculative tokens accepted in a step.
    pub accept_length: Option<f64>,
    /// The deprecation warnings that no earlier run of this refresh has shown.
    pub deprecations: Vec<String>,
    /// Whether the target served it; `None` if nobody looked.
    pub serving: Option<Serving>,
    /// What its servers chose differently from the baseline's.
    pub startup_changes: Vec<StartupChange>,
}

/// A run's name, and its web address if it has one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunLink {
    /// Its name.
    pub id: RunId,
    /// Its address, without the attempt.
    pub url: Option<String>,
}

impl<'a> Attempt<'a> {
    /// A first attempt that is running. Set the rest by field.
    pub fn new(
        purpose: Purpose,
        run: RunLink,
        at: Timestamp,
        image: &'a ImageRef,
        head: &'a CommitId,
    ) -> Self {
        let (change, comparison, observations, sequel) = (None, None, None, None);
        let (status, parts) = (Status::Running, Vec::new());
        Self {
            purpose,
            status,
            run,
            number: 1,
            at,
            image,
            head,
            change,
            comparison,
            parts,
            observations,
            is_short: false,
            setting_changes: &[],
            sequel,
        }
    }

    /// Its comment, followed by continuations if its tables are too long for one.
    pub fn comments(&self, languages: Languages) -> Vec<String> {
        let figures = self.comparison.map(ComparisonFigures::new).map(|figures| match self.purpose {
            Purpose::Final | Purpose::FinalRetry(..) => figures.with_wide_tables(),
            _ => figures,
        });
        let subject = format!("{} · {}", VOICE.name(self.image), VOICE.name(short(self.head)));
        let subject = [Bilingual::same(subject)].into_iter().chain(figures.as_ref().map(|it| it.settings()));
        let change = self.change.map(|it| say!("**Change:** {it}", "**变更：** {it}", it = it.told(VOICE)));
        let heading = [self.heading(), Bilingual::join(subject, " · ", " · ")].into_iter().chain(change);
        let next = self.sequel.as_ref().map(|it| say!("**Next:** {it}", "**下一步：** {it}", it = it.told()));
        let parts = self.parts.iter().filter(|(_, part)| part.has_results()).map(|(family, part)| {
            let (family, verdict) = (VOICE.name(family), VOICE.prose(&headline(part, &part.verdict())));
            say!("{family}: {it}", "{family}：{it}", it = verdict)
        });
        let short = self.is_short.then(|| {
            say!(
                "**Note:** AgentX jobs take the short profile here, so their speed is not compared with the baseline.",
                "**说明：** AgentX 任务在此使用短时 profile，因此其速度不与基线比较。"
            )
        });
        // These runs are judged with another.
        let is_judged = !matches!(self.purpose, Purpose::Baseline | Purpose::Repeat | Purpose::Recheck);
        let why = self.observations.and_then(|it| StartupChange::paragraph(&it.startup_changes));
        let has_regressions = is_judged && self.comparison.is_some_and(|it| it.verdict().has_regressions());
        let suspects = super::evidence::setting_changes(self.setting_changes).filter(|_| has_regressions);
        let verdict =
            figures.iter().filter(|_| is_judged).flat_map(|it| it.verdict()).chain(why).chain(suspects);
        let layout = Layout {
            lead: vec![lines(heading), lines(verdict), lines(parts.filter(|_| is_judged))],
            blocks: figures.iter().flat_map(|it| it.blocks(MAX_BLOCK_BYTES)).collect(),
            close: self.observations.iter().flat_map(|it| it.told()).chain(short).chain(next).collect(),
            evidence: Vec::new(),
        };
        let (first, rest) = layout.render(languages);
        [first].into_iter().chain(rest).collect()
    }

    fn heading(&self) -> Bilingual {
        let label = format!("Run {} / attempt {}", self.run.id, self.number);
        let run = match &self.run.url {
            Some(url) => text::link(&label, &format!("{url}/attempts/{}", self.number)),
            None => text::markdown(&label),
        };
        let at = self.at.minute();
        say!(
            "**{purpose} · {status}** · {run} · {at}",
            "**{purpose} · {status}** · {run} · {at}",
            purpose = self.purpose.told(),
            status = self.status.told()
        )
    }
}

fn short(commit: &CommitId) -> &str {
    commit.as_str().get(..12).unwrap_or(commit.as_str())
}

impl Purpose {
    fn told(self) -> Bilingual {
        match self {
            Self::Baseline => say!("Baseline on the old image", "旧镜像基线"),
            Self::Repeat => say!("Doubtful points again", "重测存疑的点"),
            Self::Recheck => say!("Doubtful points on the old image", "在旧镜像上重测存疑的点"),
            Self::Initial => say!("Initial attempt", "初次尝试"),
            Self::Repair(number, of) => say!("Repair {number}/{of}", "修复 {number}/{of}"),
            Self::Retry(number, of) => {
                say!("Infrastructure retry {number}/{of}", "基础设施重试 {number}/{of}")
            }
            Self::FinalRetry(number, of) => say!(
                "Final full sweep, infrastructure retry {number}/{of}",
                "最终完整 sweep，基础设施重试 {number}/{of}"
            ),
            Self::Resumed => say!("Rerun after preemption", "抢占后重新运行"),
            Self::Final => say!("Final full sweep", "最终完整 sweep"),
        }
    }
}

impl Status {
    fn told(self) -> Bilingual {
        match self {
            Self::Running => say!("Running", "运行中"),
            Self::Passed => say!("Passed", "已通过"),
            Self::Failed => say!("Failed", "失败"),
            Self::Cancelled => say!("Cancelled", "已取消"),
        }
    }
}

impl Sequel<'_> {
    fn told(&self) -> Bilingual {
        let after =
            |fault: &Option<Fault>, step| sentences_of(fault.iter().map(|it| it.told(VOICE)).chain([step]));
        match self {
            Self::Smoke => say!("Run the smoke test on the new image.", "在新镜像上运行冒烟测试。"),
            Self::Repeat => say!(
                "Run the doubtful points again. A point then has the values that most of its runs show.",
                "重测存疑的点。之后每个点取其多数运行所显示的数值。"
            ),
            Self::FullSweep => say!(
                "Bring the changelog entry up to date, recheck capacity and run the full sweep.",
                "更新 changelog 条目，重新检查容量，然后运行完整 sweep。"
            ),
            Self::BranchSweep => {
                say!("Recheck capacity and run the full sweep.", "重新检查容量，然后运行完整 sweep。")
            }
            Self::Retry(fault) => after(fault, say!("Run the same head again.", "在同一 head 上重新运行。")),
            Self::Repair(fault) => {
                after(fault, say!("Repair it, and run the smoke test again.", "修复后重新运行冒烟测试。"))
            }
            Self::End(cause) => say!(
                "Finish as {outcome}. {why}",
                "以 {outcome} 结束。{why}",
                outcome = Bilingual::same(cause.outcome().as_str()),
                why = cause.told(VOICE)
            ),
        }
    }
}

impl Change {
    /// What it changes, as one line of plain text.
    pub fn sentence(&self) -> Bilingual {
        self.told(Voice::Plain)
    }

    pub(super) fn told(&self, voice: Voice) -> Bilingual {
        let listed = |migrations: &[Migration]| {
            let each = migrations.iter().map(|migration| super::evidence::migration(migration, voice));
            Bilingual::join(each, "; ", "；")
        };
        match self {
            Self::Image(migrations) if migrations.is_empty() => say!("The image alone.", "仅更新镜像。"),
            Self::Image(migrations) => say!("The image; {it}.", "更新镜像；{it}。", it = listed(migrations)),
            Self::Migrations(migrations) => stopped(&listed(migrations)),
            Self::Settings(edits, reason) => {
                sentences_of([stopped(&voice.names(edits)), voice.prose(&stopped(reason))])
            }
            Self::Patch(summary) => say!(
                "A patch from the repairer: {it}",
                "来自修复程序的补丁：{it}",
                it = voice.prose(&stopped(&Bilingual::same(summary)))
            ),
        }
    }
}

impl Observations {
    /// What a run's logs showed.
    pub fn new(accept_length: Option<f64>, deprecations: Vec<String>) -> Self {
        Self { accept_length, deprecations, serving: None, startup_changes: Vec::new() }
    }

    fn told(&self) -> Vec<Bilingual> {
        let accepted = self.accept_length.filter(|length| length.is_finite()).map(|length| {
            say!(
                "**Speculative accept length:** {length:.2} (mean)",
                "**投机接受长度：** {length:.2}（均值）"
            )
        });
        let warnings: Vec<_> = self.deprecations.iter().take(8).collect();
        let warnings = (!warnings.is_empty()).then(|| {
            say!("**Deprecation warnings:** {it}", "**弃用警告：** {it}", it = VOICE.names(&warnings))
        });
        self.serving.iter().map(Serving::told).chain(accepted).chain(warnings).collect()
    }
}

impl RunLink {
    /// A run, with its address if it has one.
    pub fn new(id: RunId, url: Option<String>) -> Self {
        Self { id, url }
    }

    pub(super) fn markdown(&self) -> String {
        let id = self.id.as_str();
        self.url.as_ref().map_or_else(|| text::markdown(id), |url| text::link(id, url))
    }
}
