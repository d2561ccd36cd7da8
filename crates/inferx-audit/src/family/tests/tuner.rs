use super::*;

const FRACTION: &str = "--mem-fraction-static";

/// The launch file with `name` set to `value`, and the edits that a reader then finds.
#[track_caller]
fn set(case: &Case, name: &str, role: Option<&str>, value: Option<&str>) -> (String, String) {
    let before = case.repository();
    let family = before.family("one").unwrap();
    let tuner = Tuner::new(&before, &case.policy);
    let changes = tuner.set(family, (&[name.to_owned()], role), &|_| value.map(str::to_owned)).unwrap();
    let after = before.with_changes(&changes).unwrap();
    let settings = Tuner::new(&after, &case.policy).settings(&[after.family("one").unwrap()]).unwrap();
    let edits = settings.edits_since(&tuner.settings(&[family]).unwrap());
    let text = String::from_utf8(after.files().read(case.path).unwrap().unwrap().to_vec()).unwrap();
    (text, Vec::from_iter(edits.iter().map(SettingEdit::to_string)).join(", "))
}

#[test]
fn a_value_is_changed_where_it_is_written() {
    for script in [
        "sglang serve --mem-fraction-static 0.92 --tp 8",
        "sglang serve --mem-fraction-static=0.92",
        "sglang serve \\\r\n  --mem-fraction-static \"0.92\" \\\r\n  --tp 8\r\n",
        "F=0.92\nsglang serve --mem-fraction-static $F",
        "F=0.92\nsglang serve --mem-fraction-static=\"${F}\"",
        "ARGS=(--tp 8 --mem-fraction-static 0.92)\nsglang serve \"${ARGS[@]}\"",
        "ARGS='--mem-fraction-static 0.92'\nsglang serve $ARGS",
    ] {
        let expected = (script.replace("0.92", "0.87"), format!("{FRACTION} 0.92 → 0.87"));
        assert_eq!(set(&Case::script(script), FRACTION, None, Some("0.87")), expected);
    }
}

#[test]
fn a_computed_value_is_left_alone() {
    for value in ["$(pick)", "0.$((TP * 10))"] {
        let script = format!("sglang serve --mem-fraction-static {value}");
        assert_eq!(set(&Case::script(&script), FRACTION, None, Some("0.87")), (script, String::new()));
    }
}

#[test]
fn what_is_added_reaches_the_server_on_every_branch() {
    let script = "#!/bin/bash\nif t; then A='--page-size 1'; fi\nsglang serve --tp 8 $A >log &\n";
    let case = Case::script(script);
    assert_eq!(
        set(&case, "--backend", None, Some("fast")),
        (script.replace("--tp 8", "--tp 8 --backend fast"), "+ --backend fast".into())
    );
    assert_eq!(
        set(&case, "SGLANG_FAST", None, Some("0")),
        (script.replace("if t", "export SGLANG_FAST=0\nif t"), "+ SGLANG_FAST=0".into())
    );
    for name in ["--backend", "SGLANG_FAST"] {
        assert!(!set(&case, name, None, Some("a; touch b")).0.contains(" a; touch"));
    }
}

#[test]
fn a_recipe_is_changed_in_the_role_that_failed() {
    let recipe = "
backend:
  type: sglang
  sglang_config:
    prefill: {mem_fraction_static: 0.9}
    decode:
      mem-fraction-static: 0.92  # tuned
      page-size: 1
";
    let case = Case::recipe(recipe);
    assert_eq!(set(&case, FRACTION, Some("decode"), Some("0.87")).0, recipe.replace("0.92", "0.87"));
    assert_eq!(set(&case, FRACTION, None, Some("0.8")).0.matches(": 0.8").count(), 2);
    let without = (recipe.replace("      page-size: 1\n", ""), "− --page-size 1".into());
    assert_eq!(set(&case, "--page-size", None, None), without);
    assert_eq!(set(&case, "SGLANG_FAST", Some("decode"), Some("0")).1, "+ SGLANG_FAST=0");
}

#[test]
fn a_key_of_a_file_that_the_script_writes_is_changed() {
    let script = "cat >c.yml <<END\nkv_cache_config:\n  free_gpu_memory_fraction: 0.90\nEND\ntrtllm-serve m --config c.yml\n";
    let case = Case::script(script).with_master("framework: sglang", "framework: trt");
    let case = Case { path: "benchmarks/single_node/fixed_seq_len/dsr1_fp8_h200_trt.sh", ..case };
    let (text, _) = set(&case, "kv_cache_config.free_gpu_memory_fraction", None, Some("0.85"));
    assert_eq!(text, script.replace("0.90", "0.85"));
}
