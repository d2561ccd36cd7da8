//! The image of a plan: a real registry, and SGLang's real wheels.

use inferx_testkit::{
    Sandbox, Server,
    registry::{Auth, DockerRegistry, History, Image},
    wheels,
};
use serde_json::{Value, json};

const SCRIPTS: &str = "benchmarks/single_node/fixed_seq_len";
/// SGLang 1.0 refuses this variable, and no edit is proven to replace it.
const REFUSED: &str = "export SGLANG_PREFILL_DELAYER_MAX_DELAY_PASSES=30\n";
const FOLLOW: &str = "[[images.policy]]\nfollow-suggestions = true\n";

struct Site {
    sandbox: Sandbox,
    registry: DockerRegistry,
    services: String,
    _history: Server,
}

impl Site {
    /// The family `one`, on `image`, and these tags of `lmsysorg/sglang`.
    fn new(image: &str, tags: &[&str], exports: &str) -> Option<Self> {
        let releases = ["0.5.8", "0.5.16", "0.5.19", "0.5.21", "1.0.1"].map(|it| format!("sglang=={it}"));
        let wheels = wheels::folder(&releases.each_ref().map(String::as_str))?;
        let (mut sandbox, registry) = (Sandbox::new(), DockerRegistry::start(Auth::Anonymous)?);
        sandbox.set_env("INFERX_CACHE_DIR", wheels::cache().to_str().unwrap());
        for tag in tags {
            let cuda = if tag.contains("cu129") { "CUDA_VERSION=12.9.1" } else { "CUDA_VERSION=13.0.1" };
            let labels = vec![("tag".to_owned(), (*tag).to_owned())];
            registry.push(
                "lmsysorg/sglang",
                tag,
                &Image { env: vec![cuda.into()], labels, ..Image::default() },
            );
        }
        let history = History::default().serve();
        let services = format!(
            "engines = {{ wheels = {}, download = false }}\ndashboard.enabled = false\n\
             refresh.require-baseline = false\n{}{}",
            json!(wheels),
            registry.as_mirror(),
            History::settings(&history)
        );
        sandbox.write("configs/nvidia-master.yaml", family("one", image, "fp8"));
        sandbox.write("configs/runners.yaml", "h200:\n- h200-a_0\n");
        sandbox.write("perf-changelog.yaml", "");
        sandbox.write(&format!("{SCRIPTS}/dsv4_fp8_h200.sh"), format!("{exports}sglang serve --tp 8\n"));
        Some(Self { sandbox, registry, services, _history: history })
    }

    fn run(&self, settings: &str, args: &[&str]) -> Value {
        self.sandbox
            .write("inferx.toml", format!("{}[[images.policy]]\npin = false\n{settings}", self.services));
        self.sandbox.inferx(&[args, &["--format", "json"]].concat()).json()
    }

    fn plan(&self, settings: &str, more: &[&str]) -> Value {
        self.run(settings, &[&["plan", "one"], more].concat())
    }
}

fn family(name: &str, image: &str, precision: &str) -> String {
    format!(
        "{name}:\n  image: {image}\n  model: deepseek-ai/DeepSeek-V4-Pro\n  model-prefix: dsv4\n  runner: h200\n  \
         precision: {precision}\n  framework: sglang\n  multinode: false\n  scenarios:\n    fixed-seq-len:\n    \
         - {{isl: 8192, osl: 1024, search-space: [{{tp: 8, conc-list: [4]}}]}}\n"
    )
}

#[track_caller]
fn says(value: &Value, words: &[&str]) {
    for word in words {
        assert!(value.to_string().contains(word), "{word}: {value:#}");
    }
}

#[test]
fn a_rejected_release_gives_way_to_the_newest_that_accepts_the_family() {
    let tags = ["v0.5.16", "v0.5.19", "v0.5.21", "v0.9.9", "v1.0.1"];
    let Some(site) = Site::new("lmsysorg/sglang:v0.5.16", &tags, REFUSED) else { return };
    // There is no source of 0.9.9, so it has accepted nothing.
    let plan = site.plan("", &[]);
    assert_eq!(
        (&plan["image"], &plan["obstacles"]),
        (&json!("lmsysorg/sglang:v0.5.21"), &json!([])),
        "{plan:#}"
    );
    says(&plan["diff"], &["+  image: lmsysorg/sglang:v0.5.21"]);
    says(&plan["pull_request"]["body"], &["What blocks v1.0.1", "阻碍 v1.0.1", "MAX"]);

    let ignoring = site.plan("ignore = ['v0.5.21']\n", &[]);
    assert_eq!(ignoring["image"], "lmsysorg/sglang:v0.5.19");
    let named = site.plan("", &["--to", "lmsysorg/sglang:v1.0.1"]);
    assert_eq!(
        (&named["image"], &named["outcome"]),
        (&json!("lmsysorg/sglang:v1.0.1"), &json!("incompatible"))
    );
    // Nothing lies between, and it never goes back.
    site.sandbox.write("configs/nvidia-master.yaml", family("one", "lmsysorg/sglang:v0.5.21", "fp8"));
    let stuck = site.plan("", &[]);
    assert_eq!(
        (&stuck["image"], &stuck["outcome"]),
        (&json!("lmsysorg/sglang:v1.0.1"), &json!("incompatible"))
    );
}

#[test]
fn an_earlier_release_may_be_in_the_project_s_other_repository() {
    let (old, earlier) = ("lmsysorg/sglang:v0.5.16-rocm720-mi35x", "v0.5.21-rocm720-mi35x-20260901");
    let Some(site) = Site::new(old, &["v0.5.16-rocm720-mi35x", "v1.0.1-rocm720-mi35x"], "") else { return };
    site.registry.push("lmsysorg/sglang-rocm", earlier, &Image::default());
    site.sandbox.write("configs/nvidia-master.yaml", family("one", old, "fp8").replace("h200", "mi355x"));
    site.sandbox.write("configs/runners.yaml", "mi355x:\n- mi355x-a_0\n");
    site.sandbox.write(&format!("{SCRIPTS}/dsv4_fp8_mi355x.sh"), format!("{REFUSED}sglang serve --tp 8\n"));
    assert_eq!(site.plan("", &[])["outcome"], "incompatible");
    let plan = site.plan(FOLLOW, &[]);
    assert_eq!(plan["image"], format!("lmsysorg/sglang-rocm:{earlier}"), "{plan:#}");
}

#[test]
fn audit_writes_no_image_that_is_absent_and_moves_a_held_or_later_family_only_by_name() {
    let Some(site) = Site::new("lmsysorg/sglang:v0.5.16", &["v0.5.16", "v0.5.19", "v0.5.21"], "") else {
        return;
    };
    let master =
        family("one", "lmsysorg/sglang:v0.5.16", "fp8") + &family("two", "lmsysorg/sglang:v0.5.21", "fp8");
    site.sandbox.write("configs/nvidia-master.yaml", &master);
    site.run(
        "families = ['one']\nhold = 'wait'\n",
        &["audit", "--all", "--to", "lmsysorg/sglang:v0.5.19", "--write"],
    );
    let write = |tag: &str| {
        site.sandbox.inferx(&["audit", "one", "--write", "--to", &format!("lmsysorg/sglang:{tag}")])
    };
    assert!(write("v0.5.19-typo").exits(1).stderr.contains("does not exist"));
    site.sandbox.write("configs/runners.yaml", "labels:\n  h200: [h200-a_0]\n  cluster:h200-a: [h200-a_0]\n");
    site.registry.push(
        "lmsysorg/sglang",
        "v0.5.19-arm",
        &Image { architectures: vec!["arm64"], ..Image::default() },
    );
    assert!(write("v0.5.19-arm").exits(1).stdout.contains("has no amd64 build"));
    assert_eq!(site.sandbox.read("configs/nvidia-master.yaml"), master);
    write("v0.5.19").exits(0);
    assert_eq!(site.sandbox.read("configs/nvidia-master.yaml"), master.replace("0.5.16", "0.5.19"));
}

#[test]
fn a_group_takes_the_newest_release_that_accepts_all_of_it() {
    let tags = ["v0.5.16", "v0.5.19", "v0.5.21", "v1.0.1"];
    let Some(site) = Site::new("lmsysorg/sglang:v0.5.16", &tags, "") else { return };
    let script = "sglang serve --tp 8 --cuda-graph-max-bs 8\n";
    site.sandbox.write(&format!("{SCRIPTS}/dsv4_fp8_h200.sh"), format!("{REFUSED}{script}"));
    let two = family("two", "lmsysorg/sglang:v0.5.19", "fp8").replace("tp: 8", "tp: 4");
    site.sandbox.write("configs/nvidia-master.yaml", family("one", "lmsysorg/sglang:v0.5.16", "fp8") + &two);
    let plan = site.plan("", &[]);
    assert_eq!(
        (&plan["image"], &plan["obstacles"]),
        (&json!("lmsysorg/sglang:v0.5.21"), &json!([])),
        "{plan:#}"
    );
    assert_eq!(plan["diff"].as_str().unwrap().matches("+  image: lmsysorg/sglang:v0.5.21").count(), 2);
}

#[test]
fn a_group_stops_at_a_sibling_whose_image_has_another_purpose() {
    let tags = ["v0.5.16", "v0.5.21", "v0.5.16-kimi", "v0.5.21-kimi", "v0.5.16-xeon"];
    let Some(site) = Site::new("lmsysorg/sglang:v0.5.16", &tags, "") else { return };
    // The flag's new name makes an edit of the script that both share.
    let script = "sglang serve --tp 8 --cuda-graph-max-bs 8\n";
    site.sandbox.write(&format!("{SCRIPTS}/dsv4_fp8_h200.sh"), script);
    for tag in &tags[2..] {
        let two = family("two", &format!("lmsysorg/sglang:{tag}"), "fp8").replace("tp: 8", "tp: 4");
        site.sandbox
            .write("configs/nvidia-master.yaml", family("one", "lmsysorg/sglang:v0.5.16", "fp8") + &two);
        let plan = site.plan("", &[]);
        assert_eq!(plan["image"], Value::Null, "{plan:#}");
        says(&plan["obstacles"], &["the families move together", "two"]);
    }
}

#[test]
fn a_suggestion_is_followed_only_on_request_and_the_pull_request_says_so() {
    let Some(site) = Site::new("lmsysorg/sglang:deepseek-v4", &["deepseek-v4", "v0.5.8", "v0.5.21"], "")
    else {
        return;
    };
    let asked = site.plan("", &[]);
    assert_eq!((&asked["image"], &asked["outcome"]), (&Value::Null, &json!("uncertain")));
    says(&asked["obstacles"], &["v0.5.21 supports its model (DeepseekV4ForCausalLM)"]);

    let followed = site.plan(FOLLOW, &[]);
    assert_eq!(
        (&followed["image"], &followed["suggested"]),
        (&json!("lmsysorg/sglang:v0.5.21"), &json!(true))
    );
    let body = followed["pull_request"]["body"].as_str().unwrap();
    says(
        &json!(body.split("<details>").next()),
        &["is a suggestion", "a preview build", "supports its model"],
    );
    says(&json!(body), &["只是建议", "支持其模型"]);

    let early = site.plan(&format!("{FOLLOW}allowed = '<0.5.9'\n"), &[]);
    assert_eq!(early["outcome"], "incompatible");
    says(&early["reason"], &["v0.5.8 does not support its model"]);
}

#[test]
fn a_new_toolkit_is_shown_and_a_driver_that_is_too_old_stops_the_run() {
    let Some(site) = Site::new("lmsysorg/sglang:v0.5.19-cu129", &["v0.5.19-cu129", "v0.5.21"], "") else {
        return;
    };
    let with = |driver: &str| site.plan(&format!("{FOLLOW}[clusters.h200]\n{driver}\n"), &[]);
    for driver in ["", "driver = '580.65.06'"] {
        let plan = with(driver);
        assert_eq!(plan["obstacles"], json!([]));
        says(
            &plan["pull_request"]["body"],
            &["CUDA 12.9.1 becomes CUDA 13.0.1, which needs NVIDIA driver 580"],
        );
    }
    let stopped = with("driver = '570.133.20'");
    assert_eq!(stopped["outcome"], "readiness-blocked");
    says(&stopped["preflight"], &["driver-too-old", "570.133.20"]);

    let env = ["CUDA_VERSION=13.0.1", "NVIDIA_REQUIRE_CUDA=cuda>=13.0 brand=tesla,driver>=570,driver<571"];
    site.registry.push(
        "lmsysorg/sglang",
        "v0.5.21",
        &Image { env: env.map(Into::into).into(), ..Image::default() },
    );
    let forward = with("driver = '570.133.20'");
    assert_eq!(forward["obstacles"], json!([]));
    says(&forward["preflight"], &["driver-in-doubt"]);
}

#[test]
fn a_vendor_s_image_is_audited_as_the_engine_in_it_and_never_as_its_tag() {
    let Some(site) = Site::new("acme/serve:0.5.8", &[], REFUSED) else { return };
    let holding =
        |version: &str| Image { env: vec![format!("SGLANG_VERSION={version}")], ..Image::default() };
    site.registry.push("acme/serve", "0.5.8", &holding("0.5.19"));
    site.registry.push("acme/serve", "1.0.1", &holding("0.5.21+nv"));
    let audits = |to: &str| {
        let alone = site.run("", &["audit", "one", "--to", to])["families"][0].clone();
        [alone, site.plan("", &["--to", to])["audit"].clone()]
    };
    for audit in audits("acme/serve:1.0.1") {
        assert_eq!(audit["verdict"], "proceed", "{audit:#}");
        says(&audit["old"], &["0.5.19"]);
        says(&audit["new"], &["0.5.21"]);
    }
    site.registry.push("acme/serve", "0.5.21", &Image::default());
    for audit in audits("acme/serve:0.5.21") {
        assert_eq!(audit["verdict"], "not-audited", "{audit:#}");
    }
    site.registry.push("acme/serve", "0.5.8", &Image::default());
    for audit in audits("acme/serve:1.0.1") {
        assert_eq!((&audit["verdict"], &audit["old"]), (&json!("incomplete"), &Value::Null), "{audit:#}");
    }
}
