//! A first baseline, repeats and a bisection, on Slurm and on one machine, with a stand-in benchmark.

use std::fs;

use inferx_testkit::registry::Image;
use serde_json::{Value, json};

use crate::{
    lab::Lab,
    refresh::{NEW, SBATCH},
};

/// Gives each result the percentage of its usual throughput that the function `speed` prints.
const SCALE: &str = r#"[[ $EVAL_ONLY == true ]] || printf '{"max_concurrency": %d, "total_token_throughput": %d,
  "output_throughput": %d, "mean_ttft_ms": 200, "num_prompts": 10, "completed": 10}' \
  "$CONC" $((CONC * 9 * (percent = $(speed)))) $((CONC * percent)) >"$RESULT_FILENAME.json""#;

/// A team with no baseline and default settings, whose jobs run on Slurm or, with `local` settings, here.
pub fn team(local: Option<&str>) -> Option<Lab> {
    let lab = Lab::start()?;
    let (folder, control) = (json!(lab.work_dir()), json!(lab.control("")));
    let jobs = format!("work-dir = {folder}\nenv.CONTROL = {control}\n{SBATCH}");
    let pace = "[refresh]\npoll = '1s'\ngrace = '3s'";
    match local {
        Some(more) => lab.write_settings(&format!("[local]\n{jobs}\n{more}\n{pace}")),
        None => lab.configure("", &format!("{jobs}\n{pace}")),
    }
    Some(lab)
}

fn set_speed(lab: &Lab, body: &str) {
    fs::write(lab.control("after"), format!("speed() {{ {body}; }}\n{SCALE}\n")).unwrap();
}

fn refresh(lab: &Lab, image: &str) -> Value {
    lab.inferx(&["refresh", "demo", "--to", image, "--format=json"]).exits(0).json()
}

fn measures_clears_and_confirms(local: Option<&str>) {
    let Some(lab) = team(local) else { return };
    let once = r#"[[ $IMAGE == *0.5.17* && $CONC == 16 ]] && mkdir "$CONTROL/fluke" 2>/dev/null && echo 50 && return"#;
    set_speed(&lab, &format!("{once}; [[ $IMAGE == *0.5.18* ]] && echo 80 || echo 100"));
    let first = refresh(&lab, NEW);
    assert_eq!(
        (&first["outcome"], &first["verdict"]["trend"]),
        (&json!("validated"), &json!("same")),
        "{first:#}"
    );
    let starts = |image: &str, at: u32| {
        let is_it = |it: &&String| {
            it.contains(image) && it.contains(&format!("\nCONC={at}\n")) && it.contains("EVAL_ONLY=false")
        };
        lab.starts().iter().filter(is_it).count()
    };
    assert_eq!(
        [starts("v0.5.16", 4), starts("v0.5.16", 16), starts("v0.5.17", 4), starts("v0.5.17", 16)],
        [1, 1, 2, 3]
    );

    let page = lab.inferx(&["refresh", "demo", "--to", NEW, "--format=html"]).exits(0).stdout;
    let links: Vec<_> =
        page.split("href=\"file://$SANDBOX/").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(links.len() == 2 && links.iter().all(|path| lab.sandbox.path(path).is_file()), "{page}");
    assert!(
        page.contains("About the same overall")
            && lab.sandbox.read(links[0]).contains("**Verdict (validated):**")
    );

    lab.inferx(&["apply", "demo"]).exits(0);
    let verdict = &refresh(&lab, "lmsysorg/sglang:v0.5.18-cu130")["verdict"];
    assert_eq!(
        (&verdict["trend"], &verdict["regressions"][0]["confidence"]),
        (&json!("worse"), &json!("confirmed"))
    );
    assert_eq!(
        verdict["means"][0]["percent"].as_f64().unwrap().round(),
        -20.0,
        "the fluke is no part of the baseline"
    );

    let runs = first["runs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|run| run["id"].as_str().unwrap().split('.').next().unwrap());
    let runs: Vec<_> = runs.map(|token| lab.work_dir().join(token).display().to_string()).collect();
    let compared =
        lab.inferx(&["compare", "--baseline", &runs[0], "--results", &runs[2], "--format=json"]).json();
    assert_eq!(
        compared["points"][1]["metrics"]["output_tput_per_gpu"],
        json!({"old": 400.0, "new": 200.0, "percent": -50.0})
    );
}

fn bisects(local: Option<&str>) {
    let Some(lab) = team(local) else { return };
    for tag in (19..=22).map(|patch| format!("v0.5.{patch}-cu130")) {
        let labels = vec![("tag".to_owned(), tag.clone())];
        lab.registry.push(
            "lmsysorg/sglang",
            &tag,
            &Image { architectures: vec!["amd64"], labels, ..Image::default() },
        );
    }
    let master = lab.sandbox.read("repo/configs/nvidia-master.yaml");
    lab.sandbox.write("repo/configs/nvidia-master.yaml", master.replace("[4, 16]", "[4, 8, 16, 32]"));
    let noise = r#"$(($(cksum <<<"${IMAGE%@*} $CONC" | cut -d' ' -f1) % 7 - 3))"#;
    set_speed(
        &lab,
        &format!("[[ $IMAGE == *v0.5.2[12]* ]] && echo $((80 + {noise})) || echo $((100 + {noise}))"),
    );
    let script = fs::read_to_string(lab.control("after")).unwrap();
    fs::write(
        lab.control("after"),
        format!("[[ $IMAGE != *v0.5.19* ]] || {{ echo 'ImportError: no' >>server.log; exit 1; }}\n{script}"),
    )
    .unwrap();

    let arguments = ["bisect", "demo", "--to", "lmsysorg/sglang:v0.5.22-cu130", "--format=json"];
    assert_eq!(lab.inferx(&[&arguments[..], &["--dry-run"]].concat()).exits(0).json()["max_jobs"], 19);
    assert!(
        lab.inferx(&[&arguments[..], &["--no-wait"]].concat()).exits(4).stderr.contains("at most 19 jobs")
    );
    let search = lab.inferx(&arguments).exits(0).json();
    let found = [&search["last_good"], &search["first_bad"]];
    assert_eq!(
        found,
        [&json!("lmsysorg/sglang:v0.5.20-cu130"), &json!("lmsysorg/sglang:v0.5.21-cu130")],
        "{search:#}"
    );
    assert!(search["trials"].to_string().contains("ImportError") && lab.starts().len() <= 20, "{search:#}");
    assert_eq!(search["jobs"], lab.starts().len());
}

#[test]
fn slurm_measures_a_first_baseline_clears_a_fluke_and_confirms_a_slowdown() {
    measures_clears_and_confirms(None);
}

#[test]
fn one_machine_measures_a_first_baseline_clears_a_fluke_and_confirms_a_slowdown() {
    measures_clears_and_confirms(Some(""));
}

#[test]
fn slurm_finds_the_planted_release() {
    bisects(None);
}

#[test]
fn one_machine_finds_the_planted_release() {
    bisects(Some(""));
}

#[test]
fn an_own_baseline_is_shown_keeps_its_eval_when_points_move_and_knows_its_gpus() {
    let Some(lab) = team(None) else { return };
    refresh(&lab, NEW);
    lab.inferx(&["apply", "demo"]).exits(0);
    let baseline = || lab.inferx(&["baseline", "demo", "--format=json"]).exits(0).json();
    assert_eq!(baseline()["source"], "refresh");

    let change = |path: &str, old: &str, new: &str| {
        let text = lab.sandbox.read(path);
        assert!(text.contains(old), "{text}");
        lab.sandbox.write(path, text.replacen(old, new, 1));
    };
    change("repo/configs/nvidia-master.yaml", "[4, 16]", "[4, 32]");
    change("repo/inferx.toml", "work-dir", "gres = 'gpu:0{gpus}'\nwork-dir");
    fs::write(lab.control("after"), "[[ $EVAL_ONLY != true ]] || sed -i s/0.96/0.1/ results_1.json").unwrap();
    let arguments = ["refresh", "demo", "--to", "lmsysorg/sglang:v0.5.18-cu130", "--format=json"];
    let second = lab.inferx(&arguments).exits(1).json();
    assert!(second["reason"].as_str().unwrap().contains("fell from 96.0% to 10.0%"), "{second:#}");
    assert_eq!(second["verdict"]["retuned"], json!(["the runner's settings"]));
}
