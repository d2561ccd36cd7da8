use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

fn parse(text: &str) -> Document {
    Document::parse("a.yaml", text).unwrap()
}

fn value(text: &str) -> Value {
    serde_json::to_value(parse(text).root()).unwrap()
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    Document::parse("a.yaml", bytes).unwrap_err().to_string()
}

#[test]
fn scalars_follow_yaml_1_1() {
    assert_eq!(value("[2_063_837, 017, 0x1f, 0b11, -3, 4:00:00]"), json!([2_063_837, 15, 31, 3, -3, 14_400]));
    assert_eq!(value("[0.90, 1., .5, 1.0e+3, 1:30.5]"), json!([0.9, 1.0, 0.5, 1000.0, 90.5]));
    assert_eq!(value("[yes, Off, ~, 'no', !!str 1]"), json!([true, false, null, "no", "1"]));
    for text in ["None", "y", "1e3", "1.0e3", "08", "0.5.19", "0o7", "1:60", "mlx5_0:1", "nvcr.io#a/b", "-.5"]
    {
        assert_eq!(value(&format!("[{text}]")), json!([text]));
    }
    assert_eq!(
        value("a: \"x\\ty\"\nb: |\n  one\n  two\nc: ''"),
        json!({"a": "x\ty", "b": "one\ntwo\n", "c": ""})
    );
    assert_eq!(value("# only a comment"), Value::Null);
}

#[test]
fn spans_are_bytes_whatever_comes_before() {
    let text = "\u{feff}---\r\n# 镜像 é\r\na: &x 'é''s'   # c\r\nb: {c: [1, \"2\" ] , d: two words }  # c\r\n\
                e:\r\n- f: *x  # c\r\n  g:   # c\r\n\r\n# c\r\nh:\r\n  - 1\r\n  - 2 ";
    let document = parse(text);
    let written = |route: &[&str]| &text[document.root().at(route).unwrap().span()];
    assert_eq!(written(&["a"]), "'é''s'");
    assert_eq!(written(&["b"]), "{c: [1, \"2\" ] , d: two words }");
    assert_eq!(written(&["b", "c"]), "[1, \"2\" ]");
    assert_eq!(written(&["b", "d"]), "two words");
    assert_eq!(written(&["e"]), "- f: *x  # c\r\n  g:");
    assert_eq!(written(&["h"]), "- 1\r\n  - 2");
    assert_eq!(document.root().get("h").unwrap().location().to_string(), "a.yaml:11");
}

#[test]
fn merges_aliases_and_duplicates_are_known() {
    let document = parse("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b], x: 4}\nd: *a\n");
    let node = |route: &[&str]| document.root().at(route).unwrap();
    assert_eq!(serde_json::to_string(&node(&["c"])).unwrap(), r#"{"y":1,"z":2,"x":4}"#);
    assert!(node(&["c", "y"]).is_shared() && node(&["a", "x"]).is_shared());
    assert!(!node(&["c", "x"]).is_shared() && !node(&["d"]).is_shared());
    assert_eq!((node(&["d"]).style(), node(&["d"]).target().span()), (Style::Alias, node(&["a"]).span()));
    let twice: Vec<_> =
        document.duplicates().map(|d| (d.lost.value.as_int(), d.kept.value.as_int())).collect();
    assert_eq!(twice, [(Some(3), Some(4))]);
}

#[test]
fn equality_is_by_value() {
    assert_eq!(parse("{a: 1_0, b: [x]}").root(), parse("b:\n- 'x'\na: 10").root());
    for other in ["{a: '10', b: [x]}", "{a: 10}", "{a: 10, c: [x]}", "{a: 10, b: {}}"] {
        assert_ne!(parse("{a: 10, b: [x]}").root(), parse(other).root());
    }
}

#[test]
fn what_is_past_a_limit_is_refused() {
    let level = |n: usize| format!("l{n}: &l{n} [{}]\n", format!("*l{},", n - 1).repeat(9));
    assert!(
        refusal(format!("l0: &l0 x\n{}", (1..30).map(level).collect::<String>())).contains("aliases expand")
    );
    assert!(refusal("[".repeat(100_000)).contains("limit"));
    assert!(refusal("- ".repeat(100_000)).contains("limit of 64 levels"));
    let chain: String = (1..99).map(|n| format!("l{n}: &l{n} [*l{}]\n", n - 1)).collect();
    assert!(refusal(format!("l0: &l0 x\n{chain}")).contains("limit of 64 levels"));
    assert!(refusal(vec![b' '; Source::MAX_BYTES + 1]).contains("16 MiB"));
}

#[test]
fn a_refusal_names_cause_and_place() {
    assert_eq!(refusal("a: &a [*a]"), "a.yaml:1: this alias is inside the value that it stands for");
    assert!(refusal("a: 1\n---\nb: 2").starts_with("a.yaml:2: a second YAML document"));
    assert!(refusal(b"a: 1\nb: caf\xe9").starts_with("a.yaml:2: byte 0xe9 is not UTF-8"));
    assert!(refusal(b"\xff\xfea\0").contains("save the file as UTF-8"));
    assert!(refusal("a: !ref b").contains("!ref"));
    assert!(refusal("{[a]: b}").contains("a key must be a scalar"));
    assert!(refusal("<<: 1").contains("takes a mapping"));
    let rendered = Document::parse("a.yaml", "a: 1\r\nb: c: d\r\n").unwrap_err().render();
    assert!(rendered.contains("--> a.yaml:2:5") && rendered.contains("2 | b: c: d"), "{rendered}");
}

#[test]
fn an_excerpt_leaves_out_the_entries_between_two_edits() {
    let names = |it: &Document| Vec::from_iter(it.root().entries().map(|it| it.name().to_owned()));
    let edited = |text: &str| Source::new("a.yaml", text).unwrap();
    let whole = parse("a: 1\nb: 2\nc: 3\nd: 4\ne: 5\n");
    let [old, new] = whole.excerpts(edited("a: 10\nb: 2\nc: 3\nd: 4\ne: 50\n"), &[13]).unwrap();
    assert_eq!([names(&old), names(&new)], [["a", "c", "e"]; 2]);
    assert_eq!(new.root().get("e").unwrap().location().line(), 5);

    // An entry that the excerpt left out is still compared, once it is edited.
    let [old, new] = new.excerpts(edited("a: 10\nb: 20\nc: 3\nd: 4\ne: 50\n"), &[]).unwrap();
    assert_eq!([json!(old.root()), json!(new.root())], [json!({"b": 2}), json!({"b": 20})]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_excerpt_reads_as_its_entries_do_in_the_whole_file(
        edits in proptest::collection::vec(
            (0..56usize, 0..4usize, r#"(x|: |- |\n|\n  |\nh:|\[|\]|'|#|\||&a |\*a|\.\.\.|---){0,3}"#),
            1..3,
        ),
    ) {
        let before = parse("# all\na: 1\nb:\n  c: [2, 'd']\n  e: |\n    f\n\n# g\nh: {i: 3}\nj:\n- 4\nk: l\n");
        let mut text = before.text().to_owned();
        for (at, length, put) in edits {
            text.replace_range(at..at + length, &put);
        }
        let excerpts = before.excerpts(Source::new("a.yaml", &text).unwrap(), &[]);
        let whole = Document::parse("a.yaml", &text);
        prop_assert_eq!(excerpts.is_ok(), whole.is_ok(), "{}", text);
        let (Ok([old, new]), Ok(whole)) = (excerpts, whole) else { return Ok(()) };
        let Value::Object(mut joined) = value(before.text()) else { panic!("not a mapping") };
        joined.retain(|name, _| old.root().get(name).is_none());
        joined.extend(new.root().entries().map(|it| (it.name().to_owned(), json!(it.value))));
        prop_assert!(!whole.root().is_mapping() || json!(whole.root()) == Value::Object(joined), "{}", text);
    }

    #[test]
    fn any_text_gives_spans_inside_it_or_a_problem(
        text in r#"(a|é|: |:|- |\? |\n|\r\n| |\[|\]|\{|\}|,|&a |\*a|<<|'|"|#|\||>|---|\u{feff}){0,14}"#
    ) {
        fn spans_fit(node: Node<'_>) -> bool {
            node.document().text().get(node.span()).is_some()
                && node.items().all(spans_fit)
                && node.entries().all(|entry| spans_fit(entry.key) && spans_fit(entry.value))
        }
        match Document::parse("a.yaml", &text) {
            Ok(document) => prop_assert!(spans_fit(document.root())),
            Err(problem) => prop_assert!(problem.render().contains("a.yaml")),
        }
    }
}
