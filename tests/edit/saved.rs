//! Files as people save them.

use crate::{bump::run, fixture::*};

type Way = fn(&str) -> String;

pub(crate) const WAYS: [(&str, Way); 9] = [
    ("clean", str::to_owned),
    ("byte-order mark", |text| format!("\u{feff}{text}")),
    ("CRLF", |text| text.replace('\n', "\r\n")),
    ("no final newline", |text| text.trim_end().to_owned()),
    ("document markers", |text| format!("---\n{text}...\n")),
    ("non-ASCII comment", |text| format!("# 镜像 — naïve 🚀\n{text}")),
    ("quoted keys", |text| text.replace(" image:", " \"image\":").replace(" container:", " 'container':")),
    ("digit groups", |text| text.replace("8192", "8_192")),
    ("trailing blanks", |text| text.replace('\n', "  \n")),
];

pub(crate) fn saved(tree: &Tree, way: Way) -> Tree {
    [MASTER, PAIR, EVAL, BUNDLE]
        .into_iter()
        .fold(tree.clone(), |saved, path| saved.with(path, &way(&tree.0[path])))
}

#[test]
fn each_gives_the_clean_result_saved_the_same_way() {
    let clean = Tree::new().on_disk();
    run(&clean, &["pair", "bundle", "script", "--write"]).exits(0);
    for (name, way) in WAYS {
        let sandbox = saved(&Tree::new(), way).on_disk();
        sandbox.write("bump.diff", run(&sandbox, &["pair", "bundle", "script"]).exits(0).stdout);
        sandbox.git("repo", &["init", "-q"]);
        sandbox.git("repo", &["apply", "--whitespace=nowarn", "../bump.diff"]);
        assert_eq!(Tree::new().read_back(&sandbox), saved(&Tree::new().read_back(&clean), way), "{name}");
    }
}

#[test]
fn a_recipe_in_flow_style_is_edited_in_place() {
    let json = r#"{"model":{"container":"nvcr.io/acme/engine:1.0"},"name":"é"}"#;
    let tree = Tree::new().with(PAIR, json);
    assert_eq!(tree.after(&tree.bump("pair", NEW).unwrap().changes).0[PAIR], json.replace("1.0", "2.0"));
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    let level = |n: usize| format!("l{n}: &l{n} [{}]\n", vec![format!("*l{}", n - 1); 9].join(", "));
    let bomb = "l0: &l0 x\n".to_owned() + &(1..30).map(level).collect::<String>();
    let utf16: Vec<u8> = "\u{feff}name: pair\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, cause) in [
        (bomb.into_bytes(), "alias"),
        (format!("a: {}{}", "[".repeat(200), "]".repeat(200)).into_bytes(), "64"),
        (vec![b'#'; 17 << 20], "16 MiB"),
        (utf16, "as UTF-8"),
        (b"# caf\xe9\nname: pair\n".to_vec(), "UTF-8"),
        (b"model:\n\tcontainer: x\n".to_vec(), "tab"),
        (Vec::new(), "mapping"),
    ] {
        let sandbox = Tree::new().on_disk();
        sandbox.write(&format!("repo/{PAIR}"), bytes);
        let refused = run(&sandbox, &["pair", "--write"]).exits(2);
        assert!(refused.stderr.contains(cause) && refused.stderr.contains(PAIR), "{cause}: {refused}");
        assert_eq!(sandbox.read(&format!("repo/{MASTER}")), Tree::new().0[MASTER]);
    }
}

#[test]
fn a_script_or_library_that_is_not_utf8_is_an_error_at_its_line() {
    for path in [SCRIPT, LIBRARY] {
        let sandbox = Tree::new().on_disk();
        sandbox.write(
            &format!("repo/{path}"),
            [b"#!/bin/bash\n# caf\xe9\n", Tree::new().0[path].as_bytes()].concat(),
        );
        let checked = sandbox.inferx(&["-C", "repo", "check", "script"]).exits(1);
        assert!(
            checked.stdout.contains("byte 0xe9 is not UTF-8")
                && checked.stdout.contains(&format!("{path}:2")),
            "{checked}"
        );
    }
}
