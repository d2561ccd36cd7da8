//! Repairs, where the stand-in benchmark fails by what the committed launch script says.

use std::fs;

use inferx_testkit::wheels;
use serde_json::json;

use crate::{
    lab::Lab,
    refresh::{SBATCH, refresh, team},
};

const MASTER: &str = "repo/configs/nvidia-master.yaml";
const SCRIPTS: &str = "benchmarks/single_node/fixed_seq_len";
const NO_MEMORY: &str = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB";

/// `demo` and `other` have a script each. A job notes its script in `ran`, and lacks memory above 0.85.
fn lab() -> Option<Lab> {
    let lab = team("", SBATCH)?;
    wheels::write_sglang_stand_ins(&lab.sandbox, "repo/wheels", ["0.5.16", "0.5.17"]);
    let edit =
        |path: &str, to: &dyn Fn(String) -> String| lab.sandbox.write(path, to(lab.sandbox.read(path)));
    edit("repo/inferx.toml", &|it| format!("engines.wheels = 'wheels'\n{it}"));
    edit(MASTER, &|it| {
        let other = it.split("\n\n").next().unwrap().replacen("demo:", "other:", 1).replace("fp8", "fp4");
        format!("{it}\n{other}\n")
    });
    let script = lab.sandbox.read(&format!("repo/{SCRIPTS}/demo_fp8_b200.sh"));
    let with = |value| script.replace(" >server.log", &format!(" --mem-fraction-static{value} >server.log"));
    lab.sandbox.write(&format!("repo/{SCRIPTS}/demo_fp8_b200.sh"), with(" 0.92"));
    lab.sandbox.write(
        &format!("repo/{SCRIPTS}/demo_fp4_b200.sh"),
        with("=$PART").replace("python3", "PART=0.9\npython3"),
    );
    let after = format!(
        "tee -a \"$CONTROL/ran\" <{SCRIPTS}/demo_${{PRECISION}}_b200.sh | grep -E '0\\.(9|8[6-9])' >/dev/null || exit 0\n\
         echo '{NO_MEMORY}' >>server.log; exit 1"
    );
    fs::write(lab.control("after"), after).unwrap();
    lab.commit();
    Some(lab)
}

#[test]
fn a_script_that_runs_out_of_memory_is_mended_and_another_family_takes_its_fix() {
    let Some(lab) = lab() else { return };
    let report = refresh(&lab, "demo", 0);
    assert_eq!((&report["outcome"], &report["repairs"]), (&json!("validated"), &json!(2)), "{report}");

    let plan = lab.inferx(&["plan", "other", "--to", crate::refresh::NEW]).exits(0).stdout;
    assert!(plan.contains("--mem-fraction-static 0.92 → 0.82 mended demo"), "{plan}");
    let report = refresh(&lab, "other", 0);
    assert_eq!((&report["outcome"], &report["repairs"]), (&json!("validated"), &json!(1)), "{report}");
    assert!(report["pull_request"]["body"].as_str().unwrap().contains("same failure of demo"), "{report}");
    lab.inferx(&["apply", "other"]).exits(0);
    assert!(lab.sandbox.read(&format!("repo/{SCRIPTS}/demo_fp4_b200.sh")).contains("PART=0.82\n"));
}

#[test]
fn a_repair_that_adds_an_unknown_flag_is_never_run() {
    let Some(lab) = lab() else { return };
    let path = format!("{SCRIPTS}/demo_fp8_b200.sh");
    let diff = inferx_config::files::Changes::new().with_edit(
        &path,
        lab.sandbox.read(&format!("repo/{path}")),
        lab.sandbox.read(&format!("repo/{path}")).replace("0.92", "0.8 --no-such-flag"),
    );
    let asked = lab.control("asked");
    let answer = json!({"patch": diff.diff(), "summary": "a guess"});
    let command = json!(["sh", "-c", "cat >\"$1\"; printf %s \"$2\"", "-", asked, answer.to_string()]);
    let settings = lab.sandbox.read("repo/inferx.toml");
    lab.sandbox.write(
        "repo/inferx.toml",
        settings.replace("[refresh]", &format!("[refresh]\nrepair-command = {command}")),
    );
    lab.commit();
    assert_eq!(refresh(&lab, "demo", 0)["outcome"], "validated");
    let ran = fs::read_to_string(lab.control("ran")).unwrap();
    assert!(asked.exists() && ran.contains("0.82") && !ran.contains("--no-such-flag"), "{ran}");
}
