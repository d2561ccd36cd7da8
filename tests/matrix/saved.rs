//! Files as people save them.

use inferx_config::matrix::Evals;
use inferx_testkit::Sandbox;

use crate::{FAMILIES, MASTER, RUNNERS, edited, generate, load};

type Saving<'a> = &'a dyn Fn(&str) -> String;

#[test]
fn every_way_of_saving_gives_the_same_rows() {
    let clean = generate(&edited("", ""), Evals::Marked, false);
    let as_json = |text: &str| {
        serde_json::to_string(&serde_yaml::from_str::<serde_json::Value>(text).unwrap()).unwrap()
    };
    let ways: [(&str, Saving<'_>); 8] = [
        ("a byte-order mark", &|text| format!("\u{feff}{text}")),
        ("CRLF", &|text| text.replace('\n', "\r\n")),
        ("no final newline", &|text| text.trim_end().to_owned()),
        ("document markers", &|text| format!("%YAML 1.1\n---\n{text}...\n")),
        ("comments", &|text| format!("# 配置 é\n{}", text.replace(":\n", ": # 😀\n"))),
        ("flow style", &as_json),
        ("quoted numbers", &|text| text.replace("tp: 4", "tp: '4'").replace("8192", "\"8192\"")),
        ("other spellings", &|text| {
            text.replace("false", "no").replace("true", "On").replace("1024", "1_024")
        }),
    ];
    for (name, save) in ways {
        let repository = load(&[(MASTER, &save(FAMILIES)), ("configs/runners.yaml", &save(RUNNERS))]);
        assert_eq!(generate(&repository, Evals::Marked, false), clean, "{name}");
    }
}

#[test]
fn a_merged_entry_is_read_whole() {
    let master =
        FAMILIES.replacen("sglang:\n", "sglang: &first\n", 1) + "second: {<<: *first, precision: fp4}\n";
    let rows = generate(&load(&[(MASTER, &master), ("configs/runners.yaml", RUNNERS)]), Evals::None, false);
    assert_eq!((rows.len(), &rows[10]["precision"], &rows[10]["tp"]), (17, &"fp4".into(), &4.into()));
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    let utf16: Vec<_> = format!("\u{feff}{FAMILIES}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, expected) in [
        (utf16, "save the file as UTF-8"),
        ([b"# caf\xe9\n", FAMILIES.as_bytes()].concat(), "byte 0xe9 is not UTF-8"),
        (format!("```yaml\n{FAMILIES}```\n").into_bytes(), "a Markdown code fence"),
        (FAMILIES.replacen("model: ", "model:\u{a0}", 1).into_bytes(), "no-break spaces"),
        (FAMILIES.replacen("  model:", "\tmodel:", 1).into_bytes(), "tab"),
        (Vec::new(), "a master config must be a mapping of families, not nothing"),
        (format!("<<<<<<< HEAD\n{FAMILIES}=======\n>>>>>>> main\n").into_bytes(), "merge conflict markers"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(MASTER, bytes);
        let output = sandbox.inferx(&["matrix", "full-sweep"]).exits(2);
        assert!(output.stderr.contains(expected), "{output}");
    }
}
