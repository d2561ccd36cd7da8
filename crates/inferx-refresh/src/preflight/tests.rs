use std::sync::Arc;

use inferx_config::{files::MemoryFiles, repo::Repository};
use inferx_registry::{Architecture, PortError, PortErrorKind};

use super::*;

const SINGLE: &str = "multinode: false
  scenarios: {fixed-seq-len: [{isl: 1024, osl: 1024, search-space: [{tp: 8, conc-list: [4, 8]}]}]}";
const LABELS: &str = "labels: {b200: [b200-lab_0], 'cluster:b200-lab': [b200-lab_0]}\n";
const HARDWARE: &str = "hardware: {'cluster:b200-lab': {gpus-per-node: 8}}";
const LAUNCHER: &str = "runners/launch_b200-lab.sh";
const PATH: &str = "/scratch/Demo-v2";

fn multi_node(setting: &str) -> String {
    let worker = "num-worker: 1, tp: 8, ep: 1, dp-attn: false";
    format!(
        "multinode: true
  scenarios: {{fixed-seq-len: [{{isl: 1024, osl: 1024, search-space: [{{conc-list: [4],
    prefill: {{{worker}, additional-settings: ['{setting}']}}, decode: {{{worker}}}}}]}}]}}"
    )
}

fn clusters(entries: &str, single_node_models: &str) -> String {
    format!(
        "clusters:
  b200-lab:
    gpus-per-node: 8
    models: {{entries: {{{entries}}}}}
    slurm:
      volumes: {{scratch: {{path: /scratch, visibility: node-local}}, hf-hub-cache: {{path: /hub}}}}
      srt-slurm: {{single-node-models: {single_node_models}}}"
    )
}

struct Case {
    files: MemoryFiles,
    facts: ClusterFacts,
    image: &'static str,
}

impl Case {
    fn new(shape: &str, runners: &str) -> Self {
        let master = format!(
            "demo:\n  image: nvcr.io#acme/serve:v1\n  model: acme/Demo\n  model-prefix: demo\n  precision: fp8\n  \
             framework: sglang\n  runner: b200\n  {shape}\n"
        );
        let files = MemoryFiles::new().with("configs/nvidia-master.yaml", master);
        let files = files.with("configs/runners.yaml", format!("{LABELS}{runners}"));
        Self { files, facts: ClusterFacts::default(), image: "nvcr.io#acme/serve:v2" }
    }

    fn staged() -> Self {
        Self::new(SINGLE, &clusters("Demo: {root: scratch, dir: Demo-v2}", "staged"))
    }

    fn with(self, path: &str, text: &str) -> Self {
        Self { files: self.files.with(path, text), ..self }
    }

    fn check(&self, probe: Option<&dyn Probe>) -> Readiness {
        let repository = Repository::load(Arc::new(self.files.clone())).unwrap();
        let image = self.image.parse().unwrap();
        let subject = Subject::new(&repository, repository.family("demo").unwrap(), &image);
        let preflight = Preflight::default().with_cluster("b200-lab", self.facts.clone());
        preflight.check(&subject.with_architectures(&[Architecture::Amd64]), probe).unwrap()
    }

    /// The findings without a probe, but for the one that says so.
    fn offline(&self) -> Vec<String> {
        let mut found = rules(&self.check(None));
        assert_eq!(found.pop().unwrap(), "warning not-probed");
        found
    }
}

fn rules(readiness: &Readiness) -> Vec<String> {
    readiness.findings().iter().map(|found| format!("{} {}", found.severity, found.rule)).collect()
}

/// Nodes `n0`, `n1`… with these verdicts on whatever is asked.
struct Nodes(Vec<Verdict>);

impl Probe for Nodes {
    fn survey(&self, request: &ProbeRequest) -> Result<Option<Survey>, PortError> {
        let mut sightings = Vec::new();
        for Checkpoint { path, storage } in &request.checkpoints {
            let node = |number| (*storage == Storage::NodeLocal).then(|| format!("n{number}"));
            let verdicts = self.0.iter().cloned().enumerate();
            sightings.extend(verdicts.map(|(number, verdict)| Sighting::new(path, node(number), verdict)));
        }
        let enough = self.0.len() >= request.nodes_needed as usize;
        Ok(Some(Survey::new(if enough { Supply::Enough } else { Supply::TooFew }, sightings)))
    }
}

fn absent() -> Verdict {
    Verdict::NotReady(vec![Defect::Absent])
}

fn unknown() -> Verdict {
    Verdict::Unknown("busy".to_owned())
}

#[test]
fn unready_nodes_block_and_are_named_with_what_they_lack() {
    let shard = Verdict::NotReady(vec![Defect::MissingShard("2.safetensors".to_owned()), Defect::NoConfig]);
    let readiness = Case::staged().check(Some(&Nodes(vec![Verdict::Ready, absent(), shard, absent()])));
    assert!(readiness.is_blocked() && !readiness.all_nodes_ready());
    assert_eq!(readiness.unready_nodes(), ["n1", "n2", "n3"]);
    let sentences: Vec<_> = readiness.findings().iter().map(|found| &found.message).collect();
    assert!(
        sentences[0]
            .starts_with(&format!("{PATH} is not ready on n1, n3 of b200-lab: the folder is missing"))
    );
    assert!(sentences[1].contains("on n2 of b200-lab: no config.json; missing shard 2.safetensors."));

    let stored = serde_json::to_string(readiness.findings()).unwrap();
    assert!(!stored.contains("n0"), "ready nodes would tell the cluster's size: {stored}");
}

#[test]
fn only_a_verdict_from_every_node_is_ready() {
    let readiness = Case::staged().check(Some(&Nodes(vec![Verdict::Ready; 2])));
    assert!(readiness.all_nodes_ready() && readiness.findings().is_empty());
    let readiness = Case::staged().check(Some(&Nodes(vec![Verdict::Ready, unknown()])));
    assert_eq!(rules(&readiness), ["warning nodes-unknown"]);
    assert!(!readiness.all_nodes_ready() && readiness.unready_nodes().is_empty());
    assert!(!Case::staged().check(None).all_nodes_ready());
}

#[test]
fn a_failing_probe_warns() {
    struct Down;
    impl Probe for Down {
        fn survey(&self, _: &ProbeRequest) -> Result<Option<Survey>, PortError> {
            Err(PortError::new(PortErrorKind::Unavailable, "Slurm", "no controller"))
        }
    }
    let readiness = Case::staged().check(Some(&Down));
    assert!(!readiness.is_blocked() && !readiness.all_nodes_ready());
    assert_eq!(readiness.findings()[0].message, "The nodes of b200-lab were not probed: no controller");
}

#[test]
fn avoided_nodes_block_only_when_too_few_are_left() {
    let mut case = Case::new(&multi_node("MODEL_PATH=/own/copy"), HARDWARE);
    case.facts.avoids_unready_nodes = true;
    let two_left = case.check(Some(&Nodes(vec![absent(), Verdict::Ready, unknown()])));
    assert!(!two_left.is_blocked());
    assert!(two_left.findings()[0].message.starts_with("/own/copy is not ready on n0"));
    assert!(case.check(Some(&Nodes(vec![absent(), Verdict::Ready, absent()]))).is_blocked());
}

#[test]
fn the_largest_point_must_fit() {
    let mut case = Case::new(&multi_node("MODEL_PATH=/own/copy"), HARDWARE);
    assert_eq!(rules(&case.check(Some(&Nodes(vec![Verdict::Ready])))), ["error too-few-nodes"]);
    case.facts.nodes = Some(1);
    assert_eq!(case.offline(), ["error too-few-nodes"]);
    case.facts.nodes = Some(2);
    assert_eq!(case.offline(), [""; 0]);
}

#[test]
fn a_trimmed_survey_gives_the_same_findings() {
    struct Trimmed(Nodes);
    impl Probe for Trimmed {
        fn survey(&self, request: &ProbeRequest) -> Result<Option<Survey>, PortError> {
            Ok(self.0.survey(request)?.map(|survey| survey.without_figures(request)))
        }
    }
    let verdicts = [vec![Verdict::Ready; 9], vec![unknown(); 5], vec![absent(); 2]].concat();
    let mut case = Case::staged();
    case.facts.avoids_unready_nodes = true;
    let trimmed = case.check(Some(&Trimmed(Nodes(verdicts.clone()))));
    assert_eq!(trimmed.findings(), case.check(Some(&Nodes(verdicts))).findings());
    assert_eq!(trimmed.sightings().count(), 4);
}

#[test]
fn staged_models_of_a_launcher_are_read() {
    let launcher =
        |list| Case::new(SINGLE, HARDWARE).with(LAUNCHER, &format!("STAGED_MODELS=(\n{list}\n)\n"));
    assert_eq!(launcher("Demo-v2 # Demo").offline(), ["warning download-race"]);
    assert_eq!(launcher("$(ls /scratch)").offline(), ["warning model-undeclared"]);
    let mut listed = launcher("Other \"Demo\"");
    assert_eq!(listed.offline(), ["warning model-path-unknown"]);
    listed.facts.model_dir = Some("/scratch/".to_owned());
    let readiness = listed.check(Some(&Nodes(vec![Verdict::Ready])));
    assert_eq!(readiness.sightings().next().unwrap().1.path, "/scratch/Demo");
}

#[test]
fn the_folders_of_a_launcher_are_read_where_they_are_plain() {
    let probed = |staged: &str, fast: &str, special: &str| {
        let launcher = format!(
            r#"FAST={fast}
            STAGED_MODELS=({staged})
            NAME="${{MODEL##*/}}"
            if [[ $MODEL_PREFIX == {special} ]]; then
                MODEL_PATH=/special
            elif [[ " ${{STAGED_MODELS[*]}} " == *" $NAME "* ]]; then
                export MODEL_PATH="${{FAST%/}}/$NAME"
            else
                export MODEL_PATH="/downloads/$NAME"
            fi"#
        );
        let case = Case::new(SINGLE, HARDWARE).with(LAUNCHER, &launcher);
        let readiness = case.check(Some(&Nodes(vec![Verdict::Ready])));
        readiness.sightings().map(|(_, seen)| seen.path.clone()).collect::<String>()
    };
    assert_eq!(probed("Demo", "/fast/", "other"), "/fast/Demo");
    assert_eq!(probed("Other", "/fast/", "other"), "/downloads/Demo");
    assert_eq!(probed("Demo", "$SCRATCH/models", "other"), "");
    assert_eq!(probed("Demo", "/fast/", "demo"), "");
}

#[test]
fn a_download_folder_blocks_only_when_it_holds_half_a_model() {
    let mut case = Case::new(SINGLE, HARDWARE);
    case.facts.download_dir = Some("/data".to_owned());
    let seeing = |verdict| rules(&case.check(Some(&Nodes(vec![verdict]))));
    assert_eq!(seeing(absent()), ["warning download-race"]);
    assert_eq!(seeing(Verdict::Ready), [""; 0]);
    assert_eq!(seeing(Verdict::NotReady(vec![Defect::NoTokenizer]))[0], "error checkpoint-not-ready");
    case.facts.downloads = Some(false);
    assert_eq!(case.offline(), ["error model-not-staged"]);
}

#[test]
fn later_layouts_use_the_hub_unless_a_recipe_needs_a_staged_model() {
    let from_hub = Case::new(SINGLE, &clusters("Demo: {root: scratch, dir: Demo}", "hub")).check(None);
    assert!(from_hub.findings()[0].message.contains("download it into /hub"));

    let recipe = |path| {
        Case::new(&multi_node("CONFIG_FILE=recipes/a.yaml"), &clusters("", "staged"))
            .with("benchmarks/multi_node/srt-slurm-recipes/a.yaml", &format!("model: {{path: '{path}'}}"))
    };
    assert_eq!(recipe("hf:acme/Demo").offline(), ["warning download-race"]);
    assert_eq!(recipe("demo").offline(), ["error model-not-staged"]);
    let excepted = recipe("demo").with("infx/launch/drivers/srt/models.py", "OVERRIDES = {\"b200-lab\": ()}");
    assert_eq!(excepted.offline(), ["warning model-undeclared"]);
}

#[test]
fn the_image_must_suit_the_cluster() {
    let mut case = Case::staged().with(LAUNCHER, "enroot import docker://$IMAGE");
    case.image =
        "nvcr.io/acme/serve:v2@sha256:0000000000000000000000000000000000000000000000000000000000000000";
    assert_eq!(case.offline(), ["warning image-digest", "warning image-separator"]);
    (case.facts.takes_digest, case.facts.takes_slash) = (Some(true), Some(true));
    assert_eq!(case.offline(), [""; 0]);
    (case.facts.takes_digest, case.facts.takes_slash) = (Some(false), Some(false));
    case.facts.architecture = Some(Architecture::Arm64);
    assert_eq!(case.offline(), ["error architecture-missing", "error image-digest", "error image-separator"]);
}
