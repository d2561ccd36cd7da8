use inferx_config::edit::{ViolationKind::Changelog, changelog};
use proptest::prelude::*;

use crate::fixture::*;

const ENTRY: &str = "- config-keys:\n    - pair\n  description:\n    - \"Update.\"\n  pr-link: XXX\n";

fn appended(tree: &Tree) -> Tree {
    tree.after(&changelog::append(&tree.repo(), "pair", &["Update."], None).unwrap())
}

#[test]
fn an_entry_follows_one_empty_line_however_the_file_ends() {
    let old = &Tree::new().0[CHANGELOG];
    for (before, added) in [
        (old.clone(), format!("\n{ENTRY}")),
        (format!("{old}\n"), ENTRY.to_owned()),
        (old.trim_end().to_owned(), format!("\n\n{ENTRY}")),
        (old.replace('\n', "\r\n"), format!("\n{ENTRY}").replace('\n', "\r\n")),
        (format!("\u{feff}---\n# 记录\n{old}"), format!("\n{ENTRY}")),
        (String::new(), ENTRY.to_owned()),
    ] {
        let tree = Tree::new().with(CHANGELOG, &before);
        assert_eq!(appended(&tree).0[CHANGELOG], before + &added);
        assert_eq!(tree.violations(&appended(&tree), &["pair"]), []);
    }
}

#[test]
fn a_changelog_of_any_style_takes_one_entry_after_another() {
    let old = &Tree::new().0[CHANGELOG];
    let flow = "[{config-keys: [retired], description: [x], pr-link: XXX},] # all\n";
    let json = "[\r\n  {\"config-keys\": [\"a\"], \"description\": [\"x\"], \"pr-link\": \"XXX\"}\r\n]";
    let indented: String = old.lines().map(|line| format!("  {line}\n")).collect();
    let empty = [
        "[]",
        "[]\n",
        "[ ]\r\n",
        "# log\n[] # none\n",
        "--- []\n",
        "---\n",
        "null\n",
        "\n",
        "\u{feff}",
        "\u{feff}[]",
        "# log",
    ];
    let filled = [flow, json, &indented, &format!("{old}...\n")];
    for (before, count) in empty.map(|it| (it, 2)).into_iter().chain(filled.map(|it| (it, 3))) {
        let tree = Tree::new().with(CHANGELOG, before);
        let (once, twice) = (appended(&tree), appended(&appended(&tree)));
        assert_eq!(
            [tree.violations(&once, &["pair"]), once.violations(&twice, &["pair"])],
            [[], []],
            "{before:?}"
        );
        assert_eq!(tree.violations(&once, &["script"])[0].0, Changelog);
        let after = &twice.0[CHANGELOG];
        let read: Vec<serde_yaml::Value> =
            serde_yaml::from_str(after.trim_start_matches('\u{feff}')).unwrap();
        assert_eq!(
            (read.len(), read[count - 1]["config-keys"][0].as_str()),
            (count, Some("pair")),
            "{after}"
        );
        assert_eq!(after.matches('#').count(), before.matches('#').count(), "{after}");
    }
    assert_eq!(appended(&Tree::new().with(CHANGELOG, "[]\n")).0[CHANGELOG], ENTRY);
    for text in ["", "[]\n", "# log\n"] {
        assert_eq!(changelog::faults(&Tree::new().with(CHANGELOG, text).repo()), []);
    }
}

#[test]
fn on_a_moved_main_the_entry_follows_the_newer_ones() {
    let main = Tree::new();
    let moved = main.after(
        &changelog::append(&main.repo(), "script", &["Theirs."], Some("https://example.com/pull/2")).unwrap(),
    );
    assert_eq!(appended(&moved).0[CHANGELOG], format!("{}\n{ENTRY}", moved.0[CHANGELOG]));
    assert_eq!(moved.violations(&appended(&main), &["pair"])[0].0, Changelog);
}

#[test]
fn what_would_not_be_a_valid_entry_is_refused() {
    let refusal = |tree: Tree, family, text, link| {
        changelog::append(&tree.repo(), family, &[text], link).unwrap_err().to_string()
    };
    assert!(refusal(Tree::new(), "pear", "x", None).contains("pear"));
    assert!(refusal(Tree::new(), "pair", " ", None).contains("description is empty"));
    assert!(refusal(Tree::new(), "pair", "x", Some("a\nb")).contains("`pr-link` is an address"));
    assert!(refusal(Tree::new().with(CHANGELOG, "a: 1\n"), "pair", "x", None).starts_with(CHANGELOG));
}

#[test]
fn the_guard_takes_only_plain_entries_for_the_named_families() {
    let tail = |text: &str| format!("XXX\n{text}");
    let entry = |old, new| tail(&format!("\n{}", ENTRY.replace(old, new)));
    check_guard(
        "pair",
        CHANGELOG,
        &[
            ("XXX\n", &tail(&format!("\n{ENTRY}\n{ENTRY}")), None),
            ("XXX\n", &tail(&format!("\n{ENTRY}{ENTRY}")), Some(Changelog)),
            ("XXX\n", &tail(&format!("\n{ENTRY}\n")), Some(Changelog)),
            ("XXX\n", &tail(ENTRY), Some(Changelog)),
            ("XXX\n", &tail("  no-evals: true\n"), Some(Changelog)),
            ("XXX\n", &entry("- pair", "- '*'"), Some(Changelog)),
            ("XXX\n", &entry("  pr-link", "  evals-only: true\n  pr-link"), Some(Changelog)),
            ("XXX\n", &entry("  pr-link: XXX\n", ""), Some(Changelog)),
            ("Add it.", "Add it!", Some(Changelog)),
        ],
    );
}

#[test]
fn each_fault_that_the_validator_rejects_is_found_at_its_line() {
    assert_eq!(changelog::faults(&Tree::new().repo()), []);
    for (old, new, wanted) in [
        ("XXX\n", "XXX", "5: the changelog has to end in a line break"),
        ("XXX\n", "XXX\r\n", "5: the changelog may not hold a carriage return"),
        ("Add it", "Add\tit", "4: the changelog may not hold a tab"),
        ("XXX\n", "XXX\n  pr-link: XXX\n", "6: `pr-link` is set twice"),
        ("XXX\n", "XXX\n  note: x\n", "6: `note` is no key"),
        ("XXX\n", "XXX\n  scenario-type: [agentic]\n", "6: `scenario-type` has to be"),
        ("XXX", "12", "5: `pr-link` has to be a string"),
        ("\"Add it.\"", "Add: it", "3: `description` has to be a list"),
        ("  pr-link: XXX\n", "", "1: the entry has no `pr-link`"),
        ("- config-keys:", "-\n  config-keys:", "2: an entry starts with `- config-keys:`"),
    ] {
        let faults = changelog::faults(&Tree::new().edited(CHANGELOG, old, new).repo());
        assert!(
            matches!(&faults[..], [only] if only.to_string().starts_with(&format!("{CHANGELOG}:{wanted}"))),
            "{faults:?}"
        );
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn any_description_stays_one_string(text in "x[\\PC\"\\\\\t\r\n\u{85}\u{2028}]{0,40}") {
        let after = Tree::new().after(&changelog::append(&Tree::new().repo(), "pair", &[&text], None).unwrap());
        prop_assert_eq!(changelog::faults(&after.repo()), []);
        let read: serde_yaml::Value = serde_yaml::from_str(&after.0[CHANGELOG]).unwrap();
        prop_assert_eq!(read[1]["description"][0].as_str(), Some(text.as_str()));
    }
}
