//! `[refresh]`.

use std::time::Duration;

use inferx_refresh::Policy;
use schemars::JsonSchema;
use serde::Deserialize;

/// The budgets and the pace of a refresh, and the site's own commands. A duration is a string such
/// as "90s", "30m" or "24h".
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct RefreshSettings {
    /// How many repairs one refresh may make. Default: 5.
    max_repairs: Option<u32>,
    /// How often a run is repeated on the same head after an infrastructure fault. Default: 2.
    max_retries: Option<u32>,
    /// How many jobs one refresh may spend on running doubtful points again. Default: 6 on Slurm and on this
    /// machine, and 0 on GitHub.
    max_repeats: Option<u32>,
    /// How many refreshes `sweep` keeps in flight. Default: 5.
    max_active: Option<usize>,
    /// The pause between two looks at a live run. Default: "2m" on GitHub, else "10s".
    poll: Option<Pause>,
    /// How long a write may take to be made and to show. Default: "20s" on GitHub, else "1s".
    settle: Option<Pause>,
    /// How long a new run may stay unlisted before it is asked for again. Default: "5m" on GitHub,
    /// else "30s".
    grace: Option<Pause>,
    /// How long one attempt may queue and run. Default: "48h".
    run_timeout: Option<Pause>,
    /// How long a refresh that has begun waits for room before it is deferred. Default: "30m".
    capacity_wait: Option<Pause>,
    /// How long a rerun waits after a rate limit or a GPU's fault. Default: "45m" on GitHub, else "0s".
    retry_wait: Option<Pause>,
    /// How long an outcome stands before the family is tried again. Default: "24h".
    cooldown: Option<Pause>,
    /// How long a model found unready on a cluster blocks its families there, and how long a failure of several
    /// families holds a sweep off their image. Default: "72h".
    memory: Option<Pause>,
    /// Set to false on a cluster that is yours alone, to start runs without a capacity check. Default: true,
    /// and false with `[local]`.
    check_capacity: Option<bool>,
    /// Set to false to refresh a family that has no baseline at all, with no deltas. Default: true, so that the old
    /// image is measured first on Slurm and on this machine, and the refresh stops on GitHub.
    require_baseline: Option<bool>,
    /// A program and its arguments, run in a checkout of each candidate before it is pushed. Any exit
    /// code but 0 ends the refresh. Default: none.
    pub(crate) check_command: Option<CommandLine>,
    /// A program and its arguments, asked for a patch when a run fails and neither the audit nor another family has one.
    /// Default: none.
    pub(crate) repair_command: Option<CommandLine>,
    /// Environment variables that those commands get besides `PATH` and `LANG`. The tokens of inferx
    /// itself are refused. Default: none.
    pub(crate) command_env: Vec<String>,
    /// How long either command may take. Default: "15m".
    pub(crate) command_timeout: Option<Pause>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
pub(crate) struct Pause(pub(crate) Duration);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<String>")]
#[schemars(with = "Vec<String>", inline)]
pub(crate) struct CommandLine {
    pub(crate) program: String,
    pub(crate) arguments: Vec<String>,
}

impl TryFrom<String> for Pause {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let duration = text.parse::<jiff::SignedDuration>().ok().and_then(|it| Duration::try_from(it).ok());
        duration
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a duration such as \"90s\", \"30m\" or \"24h\""))
    }
}

impl TryFrom<Vec<String>> for CommandLine {
    type Error = &'static str;

    fn try_from(words: Vec<String>) -> Result<Self, Self::Error> {
        let (program, arguments) = words.split_first().ok_or("a command needs at least its program")?;
        Ok(Self { program: program.clone(), arguments: arguments.to_vec() })
    }
}

impl RefreshSettings {
    /// `policy` with the runs that are made by default only where they are the team's own to spend.
    pub(crate) fn with_extra_runs(&self, policy: Policy, has_own_runner: bool) -> Policy {
        let repeats = self.max_repeats.unwrap_or(if has_own_runner { 6 } else { 0 });
        policy
            .with_max_repeats(repeats)
            .with_measured_baseline(has_own_runner && self.require_baseline != Some(false))
    }

    /// `policy` with what is set here.
    pub(crate) fn apply(&self, policy: Policy) -> Policy {
        fn set<T>(policy: Policy, value: Option<T>, with: fn(Policy, T) -> Policy) -> Policy {
            value.into_iter().fold(policy, with)
        }
        type Setter = fn(Policy, Duration) -> Policy;
        let pauses: [(Option<Pause>, Setter); 8] = [
            (self.poll, Policy::with_poll),
            (self.settle, Policy::with_settle),
            (self.grace, Policy::with_grace),
            (self.run_timeout, Policy::with_run_timeout),
            (self.capacity_wait, Policy::with_capacity_wait),
            (self.retry_wait, Policy::with_retry_wait),
            (self.cooldown, Policy::with_cooldown),
            (self.memory, Policy::with_memory),
        ];
        let policy =
            pauses.into_iter().fold(policy, |policy, (pause, with)| set(policy, pause.map(|it| it.0), with));
        let policy = set(policy, self.max_repairs, Policy::with_max_repairs);
        let policy = set(policy, self.max_retries, Policy::with_max_retries);
        let policy = set(policy, self.max_active, Policy::with_max_active);
        let policy = set(policy, self.check_capacity, Policy::with_capacity_check);
        set(policy, self.require_baseline, Policy::with_required_baseline)
    }
}
