//! Audits of made-up families against a made-up engine. `tests/audit` has those of the real ones.

mod dynamo;
mod history;
mod nightlies;
mod recipes;
mod scripts;
mod tuner;

use std::sync::Arc;

use inferx_config::{files::MemoryFiles, repo::Repository};

use self::history::History;
use super::*;
use crate::check::{Language, Wording};

const MASTER: &str = "configs/nvidia-master.yaml";
const SCRIPT: &str = "benchmarks/single_node/fixed_seq_len/dsr1_fp8_h200.sh";
const RECIPE: &str = "benchmarks/multi_node/srt-slurm-recipes/one.yaml";
const SINGLE: &str = "
one:
  image: lmsysorg/sglang:v0.5.12
  model: deepseek-ai/DeepSeek-R1
  model-prefix: dsr1
  runner: h200
  precision: fp8
  framework: sglang
  multinode: false
  scenarios:
    fixed-seq-len:
    - {isl: 8192, osl: 1024, search-space: [{tp: 8, conc-list: [4]}]}
";
const MULTI: &str = "
one:
  image: lmsysorg/sglang:v0.5.12
  model: deepseek-ai/DeepSeek-R1
  model-prefix: dsr1
  runner: h200
  precision: fp8
  framework: dynamo-sglang
  multinode: true
  router: {name: dynamo-router, version: 1.2.1}
  scenarios:
    fixed-seq-len:
    - isl: 8192
      osl: 1024
      search-space:
      - conc-list: [4]
        prefill: {num-worker: 1, tp: 8, ep: 1, dp-attn: false, additional-settings: [CONFIG_FILE=recipes/one.yaml]}
        decode: {num-worker: 1, tp: 8, ep: 1, dp-attn: false}
";

struct Case {
    master: String,
    path: &'static str,
    text: String,
    policy: Policy,
    engines: History,
}

struct Outcome {
    audit: Audit,
    /// The launch file and the master config, with the changes made.
    text: String,
    master: String,
}

impl Case {
    fn script(text: &str) -> Self {
        let (policy, engines) = Default::default();
        Self { master: SINGLE.into(), path: SCRIPT, text: text.into(), policy, engines }
    }

    fn recipe(text: &str) -> Self {
        Self { master: MULTI.into(), path: RECIPE, ..Self::script(text) }
    }

    fn with_master(mut self, old: &str, new: &str) -> Self {
        assert!(self.master.contains(old));
        self.master = self.master.replace(old, new);
        self
    }

    fn repository(&self) -> Repository {
        let files = MemoryFiles::new().with(MASTER, &self.master).with(self.path, &self.text);
        let repository = Repository::load(Arc::new(files)).unwrap();
        assert_eq!(repository.problems(), []);
        repository
    }

    /// Audits, and checks that an audit of the result has nothing to add.
    #[track_caller]
    fn to(&self, tag: &str) -> Outcome {
        let audit = |repository: &Repository| {
            let auditor = Auditor::new(repository, &self.engines, &self.policy);
            auditor.audit(repository.family("one").unwrap(), &upgrade(tag)).unwrap()
        };
        let before = self.repository();
        let Audited { audit: found, changes } = audit(&before);
        let after = before.with_changes(&changes).unwrap();
        assert_eq!(audit(&after).changes.diff(), "");
        let read = |path| String::from_utf8(after.files().read(path).unwrap().unwrap().to_vec()).unwrap();
        Outcome { audit: found, text: read(self.path), master: read(MASTER) }
    }

    fn repair(&self, tag: &str, symptom: &Symptom) -> Option<Repair> {
        let repository = self.repository();
        let auditor = Auditor::new(&repository, &self.engines, &self.policy);
        auditor.repair(repository.family("one").unwrap(), &upgrade(tag), symptom).unwrap()
    }
}

fn upgrade(tag: &str) -> Upgrade {
    Upgrade::to(format!("lmsysorg/sglang:{tag}").parse().unwrap())
}

impl Outcome {
    /// Each finding but the changed defaults, as `severity id subject`.
    fn findings(&self) -> Vec<String> {
        let shown = self.audit.findings.iter().filter(|it| !matches!(it.kind, Kind::ChangedDefault { .. }));
        shown.map(|it| format!("{} {} {}", it.severity, it.kind.id(), it.subject)).collect()
    }

    fn obstacle(&self) -> &Obstacle {
        match &self.audit.findings[0].remedy {
            Some(Remedy::Withheld(_, obstacle)) => obstacle,
            other => unreachable!("{other:?}"),
        }
    }
}

#[test]
fn cites_both_sides_and_reports_pins_and_defaults() {
    let audit = Case::script("\nsglang serve --cuda-graph-max-bs 8").to("v0.5.21").audit;
    let [finding, default] = &audit.findings[..] else { unreachable!("{:?}", audit.findings) };
    assert_eq!(finding.location.as_ref().unwrap().line(), 2);
    assert_eq!(finding.citation.as_ref().unwrap().to_string(), "sglang/args.py:1 at 0.5.21");
    assert_eq!(
        finding.remedy.as_ref().unwrap().to_string(),
        "migration: --cuda-graph-max-bs -> --cuda-graph-max-bs-decode (sglang/args.py:1 at 0.5.19)"
    );
    assert_eq!(default.say(Language::Chinese), "--page-size 的默认值由 1 变为 64");
    assert_eq!((audit.pins.len(), audit.pins[0].new.as_deref()), (1, Some("2.13.0")));
}

#[test]
fn only_what_worked_before_blocks() {
    let verdict = |text| Case::script(text).to("v0.5.21").audit.verdict();
    assert_eq!(verdict("SGLANG_FAST=1 sglang serve"), Verdict::Uncertain);
    assert_eq!(verdict("SGLANG_FAST=false sglang serve"), Verdict::Proceed);
    assert_eq!(verdict("SGLANG_NEVER=1 NCCL_DEBUG=1 sglang serve $MODEL $MORE"), Verdict::Proceed);
    assert_eq!(verdict("sglang serve --backend marlin"), Verdict::Incompatible);
    assert_eq!(verdict("sglang serve --log-all"), Verdict::Uncertain);
    assert_eq!(verdict("sglang serve --page-size"), Verdict::Incompatible);
}

#[test]
fn a_target_of_unknown_age_gets_only_successors_that_the_old_image_has_too() {
    const NIGHTLY: &str = "nightly-dev-20260815-abcdef12";
    let case = Case::script("sglang serve --cuda-graph-max-bs 8");
    let guessed = case.to(NIGHTLY);
    assert_eq!((&guessed.text, guessed.obstacle()), (&case.text, &Obstacle::UnplacedTarget));
    assert_eq!(guessed.audit.verdict(), Verdict::Uncertain);
    assert!(case.repair(NIGHTLY, &Symptom::Flags(vec!["--cuda-graph-max-bs".into()])).is_some());

    let safe = case.with_master("v0.5.12", "v0.5.19").to(NIGHTLY);
    assert_eq!(safe.text, "sglang serve --cuda-graph-max-bs-decode 8");
}

#[test]
fn a_variable_is_not_revived_for_an_image_whose_flags_show_that_it_was_dead() {
    let audit = |flags| {
        let variables =
            "SGLANG_OPT_DEEPGEMM_MEGA_MOE_USE_FP4_ACTS=1 SGLANG_OPT_DEEPGEMM_MEGA_MOE_USE_MXF4_KIND=1";
        let case = Case::script(&format!("{variables} sglang serve {flags}"));
        case.with_master("v0.5.12", "nightly-dev-20260815-abcdef12").to("v1.0.1")
    };
    assert_eq!(audit("--graph-prefill full").obstacle(), &Obstacle::UnknownOldSource);
    let later = audit("--newest-switch");
    assert!(!later.text.contains("megamoe") && later.findings().iter().any(|it| it.contains("already-dead")));
}

#[test]
fn a_family_of_which_nothing_was_read_is_not_audited() {
    let outside = Case::recipe("{}").with_master("recipes/one.yaml", "recipes/elsewhere.yaml");
    for case in [outside, Case::script("echo nothing")] {
        let audit = case.to("v0.5.21").audit;
        assert_eq!(audit.new, None);
        assert!(audit.findings.iter().any(|it| it.kind == Kind::NotAudited(Omission::NoLaunchFile)));
    }
}

#[test]
fn what_cannot_be_resolved_is_unknown() {
    let outcome =
        Case::script("source ~/env.sh\nsglang serve --backend $B --tp $TP $MORE --$NAME 1").to("v0.5.21");
    let expected =
        ["source ~/env.sh", "--backend", "$MORE", "--$NAME"].map(|it| format!("warning unknown {it}"));
    assert_eq!(outcome.findings(), expected);
    assert_eq!(Case::script("echo").to("v0.5.21").audit.findings[0].kind, Kind::Unknown(Doubt::NoServer));
}

#[test]
fn policy_regrades_and_adds_rules() {
    let mut case = Case::script("SGLANG_FAST=1 SGLANG_NEVER=1 sglang serve --tp 1\n");
    case.policy = Policy::default()
        .with_accepted("SGLANG_FAST")
        .with_severity("already-dead", Severity::Error)
        .unwrap();
    assert_eq!(
        case.to("v0.5.21").findings(),
        ["error already-dead SGLANG_NEVER", "warning dead-variable SGLANG_FAST"]
    );
    let rules = |to: &str| {
        let rule = format!(
            "{{id: a, engine: sglang, from: [SGLANG_FAST=1], to: [{to}], evidence: 'https://example.com'}}"
        );
        Policy::default()
            .with_rules(Rules::parse("rules.yaml", format!("version: 1\nmigrations: [{rule}]")).unwrap())
    };
    case.policy = rules("--backend=fast");
    assert_eq!(case.to("v0.5.21").text, "SGLANG_NEVER=1 sglang serve --backend fast --tp 1\n");
    case.policy = rules("--not-in-the-target");
    assert_eq!(case.to("v0.5.21").text, case.text);
}

#[test]
fn the_scope_guard_withholds_one_migration_and_spares_the_others() {
    let rule = "{id: a, engine: sglang, from: [--width], unless: [--dp-size], to: [--tp-size=2], evidence: 'https://a.b'}";
    let mut case = Case::script("sglang serve --width --cuda-graph-max-bs 8");
    case.policy =
        Policy::default().with_rules(Rules::parse("", format!("version: 1\nmigrations: [{rule}]")).unwrap());
    let outcome = case.to("v0.5.21");
    assert_eq!(outcome.text, "sglang serve --width --cuda-graph-max-bs-decode 8");
    assert!(matches!(outcome.obstacle(), Obstacle::Refused(reason) if reason.contains("topology")));
    case.text = "sglang serve --width --dp 2".into();
    assert!(matches!(case.to("v0.5.21").audit.findings[0].remedy, Some(Remedy::Advised(_))));
}

#[test]
fn a_missing_source_is_a_finding_but_an_outage_is_an_error() {
    let mut case = Case::script("SGLANG_FAST=1 sglang serve").with_master("v0.5.12", "deepseek-v4-hopper");
    let outcome = case.to("v0.5.21");
    assert_eq!(
        outcome.findings(),
        [
            "warning dead-variable SGLANG_FAST",
            "warning unknown SGLANG_FAST",
            "warning unknown lmsysorg/sglang:deepseek-v4-hopper"
        ]
    );
    assert_eq!(case.to("v0.9.0").findings(), ["warning not-audited one"]);
    assert_eq!(case.to("nightly-dev-20261201-abcdef12").audit.new.unwrap().fidelity, Fidelity::Approximate);
    case.engines.unavailable = Some("0.5.19");
    let repository = case.repository();
    let auditor = Auditor::new(&repository, &case.engines, &case.policy);
    assert!(auditor.audit(&repository.families()[0], &upgrade("v0.5.21")).unwrap_err().is_transient());
}

#[test]
fn leaving_a_preview_needs_the_architecture() {
    let case = Case::script("sglang serve --tp 1").with_master("v0.5.12", "preview");
    assert_eq!(case.to("v0.5.21").audit.verdict(), Verdict::Proceed);
    let mut case = case.with_master("prefix: dsr1", "prefix: dsv4");
    case.path = "benchmarks/single_node/fixed_seq_len/dsv4_fp8_h200.sh";
    assert_eq!(case.to("v0.5.21").findings()[0], "error missing-architecture DeepseekV4ForCausalLM");
}

#[test]
fn repairs_a_flag_that_the_source_said_was_accepted() {
    let case = Case::script("sglang serve --cuda-graph-max-bs 8 --tp 1");
    let rejected = |flag: &str| case.repair("v0.5.19", &Symptom::Flags(vec![flag.into()]));
    assert_eq!(rejected("--cuda-graph-max-bs").unwrap().migrations[0].to, "--cuda-graph-max-bs-decode");
    assert!(rejected("--from-the-launcher").is_none());
}

#[test]
fn faulty_rules_are_refused_with_their_line() {
    let fault = |rule: &str| {
        let text = format!("version: 1\nmigrations:\n- {{id: a, engine: vllm, {rule}}}\n");
        let problem = Rules::parse("rules.yaml", text).unwrap_err();
        assert_eq!(problem.location().line(), 3);
        problem.message().to_owned()
    };
    assert!(fault("from: [--a], to: []").contains("evidence"));
    assert!(fault("from: [--a], to: ['--b=$(id)'], evidence: 'https://a.b'").contains("plain word"));
    assert!(fault("from: [--a], to: ['--b=*'], evidence: 'https://a.b'").contains("`*`"));
}
