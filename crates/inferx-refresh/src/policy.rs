//! What a refresher may do, and how long it waits.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use inferx_baseline::{Guard, Results, Thresholds};
use inferx_config::repo::Layout;
use inferx_registry::{Catalog, ImagePolicies};
use inferx_report::pull::{Languages, Outcome};

use crate::{
    diagnose::Diagnoser,
    hash::short_hash,
    journal::{Budget, Claim},
    preflight::Preflight,
};

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(60 * 60);

/// The rules of a refresh. The budgets are copied to the journal when a refresh begins, so a
/// changed policy never resets them.
///
/// ```
/// use std::time::Duration;
/// use inferx_refresh::Policy;
///
/// let policy = Policy::default().with_max_repairs(3).with_cooldown(Duration::from_secs(6 * 3600));
/// ```
#[derive(Clone, Debug)]
pub struct Policy {
    pub(crate) budget: Budget,
    pub(crate) pace: Pace,
    pub(crate) max_active: usize,
    pub(crate) checks_capacity: bool,
    pub(crate) needs_baseline: bool,
    pub(crate) measures_baseline: bool,
    pub(crate) tends_pulls: bool,
    pub(crate) baselines: BTreeMap<String, (String, Arc<Results>)>,
    job_settings: BTreeMap<String, Vec<String>>,
    pub(crate) branch_prefix: String,
    pub(crate) title_prefix: String,
    pub(crate) origin: String,
    pub(crate) handoff_label: String,
    pub(crate) reuse_command: Option<String>,
    pub(crate) languages: Languages,
    pub(crate) thresholds: Thresholds,
    guard: Blocking,
    pub(crate) images: ImagePolicies,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) audit: inferx_audit::family::Policy,
    pub(crate) preflight: Preflight,
    pub(crate) diagnoser: Diagnoser,
}

/// Which regressions keep a refresh from being validated.
#[derive(Clone, Debug)]
enum Blocking {
    AsUpstream,
    Past(Guard),
    Never,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    pub(crate) poll: Duration,
    pub(crate) settle: Duration,
    pub(crate) grace: Duration,
    pub(crate) run_timeout: Duration,
    pub(crate) capacity_wait: Duration,
    pub(crate) retry_wait: Duration,
    pub(crate) cooldown: Duration,
    pub(crate) memory: Duration,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            budget: Budget { repairs: 5, retries: 2, repeats: 0 },
            pace: Pace {
                poll: 2 * MINUTE,
                settle: Duration::from_secs(20),
                grace: 5 * MINUTE,
                run_timeout: 48 * HOUR,
                capacity_wait: 30 * MINUTE,
                retry_wait: 45 * MINUTE,
                cooldown: 24 * HOUR,
                memory: 72 * HOUR,
            },
            max_active: 5,
            checks_capacity: true,
            needs_baseline: true,
            measures_baseline: false,
            tends_pulls: true,
            baselines: BTreeMap::new(),
            job_settings: BTreeMap::new(),
            branch_prefix: Self::BRANCH_PREFIX.to_owned(),
            title_prefix: String::new(),
            origin: String::new(),
            handoff_label: "inferx-handoff".to_owned(),
            reuse_command: None,
            languages: Languages::default(),
            thresholds: Thresholds::default(),
            guard: Blocking::AsUpstream,
            images: ImagePolicies::default(),
            catalog: Arc::default(),
            audit: inferx_audit::family::Policy::default(),
            preflight: Preflight::default(),
            diagnoser: Diagnoser::default(),
        }
    }
}

/// Declares setters that replace one field each.
macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($value:ident: $type:ty) => $($field:ident).+;)*) => {
        $(
            $(#[$doc])*
            #[must_use]
            pub fn $name(mut self, $value: $type) -> Self {
                self.$($field).+ = $value.into();
                self
            }
        )*
    };
}

impl Policy {
    /// What candidate branches start with, unless [another prefix](Self::with_branch_prefix) is set.
    pub const BRANCH_PREFIX: &str = "inferx/auto-";

    setters! {
        /// Sets how many repairs one refresh may make. Default: 5.
        with_max_repairs(repairs: u32) => budget.repairs;
        /// Sets how often a run is repeated on the same head after a passing fault. Default: 2.
        with_max_retries(retries: u32) => budget.retries;
        /// Sets how many jobs one refresh may spend on running doubtful points again. Default: none.
        with_max_repeats(jobs: u32) => budget.repeats;
        /// Sets whether the old image is measured first, for a family that has no baseline. Default: it is not.
        with_measured_baseline(measures: bool) => measures_baseline;
        /// Sets how many refreshes a sweep keeps in flight. Default: 5.
        with_max_active(refreshes: usize) => max_active;
        /// Sets the pause between two looks at a live run or a busy cluster. Default: 2 minutes.
        with_poll(pause: Duration) => pace.poll;
        /// Sets how long a write may take to be made and to show. Default: 20 seconds.
        with_settle(pause: Duration) => pace.settle;
        /// Sets how long a new run may stay unlisted before it is asked for again. Default: 5 minutes.
        with_grace(grace: Duration) => pace.grace;
        /// Sets how long one attempt may queue and run. Default: 48 hours.
        with_run_timeout(timeout: Duration) => pace.run_timeout;
        /// Sets how long a refresh that has begun waits for room. Default: 30 minutes.
        with_capacity_wait(wait: Duration) => pace.capacity_wait;
        /// Sets how long a rerun waits after a rate limit or a GPU's fault. Default: 45 minutes.
        with_retry_wait(wait: Duration) => pace.retry_wait;
        /// Sets whether ready pull requests are [looked after](crate::Refresher::tend). Default: they are.
        with_tending(tends: bool) => tends_pulls;
        /// Sets how long an outcome stands before the family is tried again. Default: 24 hours.
        /// A lack of capacity stands for an hour at most.
        with_cooldown(cooldown: Duration) => pace.cooldown;
        /// Sets how long a model found unready on a cluster blocks its families there. Default: 72 hours.
        with_memory(memory: Duration) => pace.memory;
        /// Sets whether capacity is checked at all. Default: it is.
        with_capacity_check(check: bool) => checks_capacity;
        /// Sets whether a family that has no baseline at all is refused. Default: it is.
        with_required_baseline(required: bool) => needs_baseline;
        /// Sets what candidate branches start with. Default: `inferx/auto-`.
        with_branch_prefix(prefix: impl Into<String>) => branch_prefix;
        /// Sets what titles start with. Default: nothing.
        with_title_prefix(prefix: impl Into<String>) => title_prefix;
        /// Sets what tells this driver from that of another copy of the repository, such as its path. Its hash goes
        /// into the names of runs, so that two copies which begin in one second on one runner share none.
        with_origin(origin: impl Into<String>) => origin;
        /// Sets the label by which a maintainer takes a pull request over. Default: `inferx-handoff`.
        with_handoff_label(label: impl Into<String>) => handoff_label;
        /// Sets the command, such as `/use`, that is posted once with the verified run. Default: none.
        with_reuse_command(command: Option<String>) => reuse_command;
        /// Sets the languages of pull requests. Default: English and Chinese.
        with_languages(languages: Languages) => languages;
        /// Sets what is reported as a regression.
        with_thresholds(thresholds: Thresholds) => thresholds;
        /// Sets how images are chosen and pinned.
        with_images(images: ImagePolicies) => images;
        /// Sets how tags are read.
        with_catalog(catalog: Catalog) => catalog;
        /// Sets the audit's rules and severities.
        with_audit(audit: inferx_audit::family::Policy) => audit;
        /// Sets what is known about the clusters.
        with_preflight(preflight: Preflight) => preflight;
        /// Sets what reads the logs.
        with_diagnoser(diagnoser: Diagnoser) => diagnoser;
    }

    /// Sets the regressions that block, or that none does. By default it is as with upstream's own
    /// bot: [`Guard::default`] without its limit on latency from [`Layout::Fragments`] on, and none before.
    #[must_use]
    pub fn with_guard(self, guard: Option<Guard>) -> Self {
        Self { guard: guard.map_or(Blocking::Never, Blocking::Past), ..self }
    }

    /// Gives `family` a baseline of your own in place of the published one. Reports call it `name`.
    #[must_use]
    pub fn with_baseline(
        mut self,
        family: impl Into<String>,
        name: impl Into<String>,
        results: Results,
    ) -> Self {
        self.baselines.insert(family.into(), (name.into(), results.into()));
        self
    }

    /// Tells how the runner starts jobs on `cluster`: its command, variables and options. When these or
    /// the files that they name change, earlier results no longer stand for the family.
    #[must_use]
    pub fn with_job_settings(mut self, cluster: impl Into<String>, words: Vec<String>) -> Self {
        self.job_settings.insert(cluster.into(), words);
        self
    }

    pub(crate) fn job_settings(&self, clusters: &[String]) -> Vec<String> {
        clusters.iter().filter_map(|cluster| self.job_settings.get(cluster)).flatten().cloned().collect()
    }

    pub(crate) fn job_settings_hash(&self, clusters: &[String]) -> String {
        short_hash(&[&self.job_settings(clusters).join("\0")])
    }

    /// What to call the job settings, if they are no longer those of `claim`.
    pub(crate) fn changed_job_settings(&self, claim: &Claim) -> Option<String> {
        let has_changed = *claim.job_settings.as_ref()? != self.job_settings_hash(&claim.subject.clusters);
        has_changed.then(|| "the runner's settings".to_owned())
    }

    pub(crate) fn guard(&self, layout: Layout) -> Option<Guard> {
        match &self.guard {
            Blocking::AsUpstream => (layout >= Layout::Fragments).then(|| {
                let mut guard = Guard::default();
                guard.latency = f64::INFINITY;
                guard
            }),
            Blocking::Past(guard) => Some(guard.clone()),
            Blocking::Never => None,
        }
    }

    pub(crate) fn cooldown(&self, outcome: Outcome) -> Duration {
        let cooldown = self.pace.cooldown;
        if outcome == Outcome::CapacityDeferred { cooldown.min(HOUR) } else { cooldown }
    }
}
