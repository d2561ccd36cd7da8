use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::files::MemoryFiles;

const HEADER: &str = "--- a/f\n+++ b/f\n";

fn patched(text: &str, diff: &str) -> String {
    match apply_patch(&MemoryFiles::new().with("f", text), diff) {
        Ok(changes) => String::from_utf8(changes.get("f").unwrap().after().unwrap().to_vec()).unwrap(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn a_hunk_follows_its_context_only_where_that_is_certain() {
    let middle = format!("{HEADER}@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n");
    let tail = format!("{HEADER}@@ -1 +1,2 @@\n a\n+b\n");
    for (text, diff, wanted) in [
        ("a\nb\nc\na\nb\nc\n", &middle, "a\nB\nc\na\nb\nc\n"),
        ("x\na\nb\nc\n", &middle, "x\na\nB\nc\n"),
        ("x\na\nb\nc\na\nb\nc\n", &middle, "fits in several places"),
        ("a\nb\nC\n", &middle, "matches nowhere"),
        ("a\r\nb\r\nc\r\n", &middle, "in its line ends or trailing blanks"),
        ("x\na\n", &tail, "x\na\nb\n"),
        ("a\nx\n", &tail, "matches nowhere"),
        ("a\n", &format!("{HEADER}@@ -1,0 +2 @@\n+b\n"), "has no context to place it by"),
        (
            "a\nb\n",
            &format!("{HEADER}@@ -1 +1 @@\n-a\n+A\n\\ No newline at end of file\n"),
            "it would join two lines",
        ),
        ("a\n", &format!("{HEADER}@@ -1 +1 @@\n-a\n+A\n\\ Kein Zeilenumbruch\n"), "may be wrong"),
        ("a\n", &format!("{HEADER}@@ -{} +1 @@\n-a\n+A\n", usize::MAX - 1), "A\n"),
    ] {
        let found = patched(text, diff);
        assert!(found.ends_with(wanted), "{text:?} gave {found:?}");
    }
}

#[test]
fn a_mailed_patch_and_a_stripped_blank_line_are_read() {
    let mail =
        format!("Subject: x\n\n- why\n---\n f | 2 +-\n\n{HEADER}@@ -1,2 +1,2 @@ f\n-a\n+b\n\n-- \n2.50\n");
    assert_eq!(patched("a\n\n", &mail), "b\n\n");
}

#[test]
fn what_changes_cannot_hold_is_refused() {
    let hunk = "@@ -1 +1 @@\n-a\n+b\n";
    for (diff, wanted) in [
        ("I could not fix it.\n".to_owned(), "it is no unified diff"),
        (format!("--- a/../f\n+++ b/../f\n{hunk}"), "is no file of the repository"),
        (format!("--- /etc/f\n+++ /etc/f\n{hunk}"), "is no file of the repository"),
        (format!("--- a/.git/config\n+++ b/.git/config\n{hunk}"), "is no file of the repository"),
        (format!("--- a/f\n+++ b/g\n{hunk}"), "renames a file"),
        (format!("--- a/g\n+++ b/g\n{hunk}"), "does not fit g: there is no such file"),
        ("--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+a\n".to_owned(), "the file that it creates exists"),
        (format!("diff --git a/f b/f\nold mode 100644\n{HEADER}{hunk}"), "it changes a"),
        ("diff --git a/l b/l\nnew file mode 120000\n".to_owned(), "creates a link"),
        (format!("{HEADER}{hunk}diff --git a/e b/e\nnew file mode 100644\n"), "a header and no hunks"),
        (format!("{HEADER}{hunk}+c\n"), "outside every hunk"),
        (format!("{HEADER}@@ -1,2 +1,2 @@\n-a\n+b\n"), "does not match hunk"),
        (format!("{HEADER}{hunk} c\n@@ -3 +3 @@\n-c\n+d\n"), "outside every hunk"),
        (format!("{HEADER}@@ -1 +1 @@\n-a\n+b"), "cut short"),
    ] {
        let found = patched("a\n", &diff);
        assert!(found.contains(wanted), "{diff:?} gave {found:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_diff_of_a_change_gives_that_change(
        path in "[a-c é\"]{0,3}x",
        before in prop::option::of("([-+ @a\\\\é]{0,3}\r?\n){0,30}[ab]\n?"),
        after in prop::option::of("([-+ @a\\\\é]{0,3}\r?\n){0,30}[ab]\n?"),
        equal_lines in prop::sample::select(&[0, 3, 2000][..]),
    ) {
        let margin: String = (0..equal_lines).map(|line| format!("{line}\n")).collect();
        let [before, after] = [before, after].map(|text| text.map(|text| format!("{margin}{text}{margin}")));
        let files: MemoryFiles = before.iter().map(|text| (path.as_str(), text)).collect();
        let bytes = |text: Option<String>| text.map(|text| Arc::from(text.as_bytes()));
        let mut changes = Changes::new();
        changes.insert(path, bytes(before), bytes(after));
        prop_assert_eq!(apply_patch(&files, &changes.diff()), Ok(changes));
    }
}
