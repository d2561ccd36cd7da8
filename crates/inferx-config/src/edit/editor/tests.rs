use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

fn route(dotted: &str) -> Route {
    let step =
        |route: Route, key: &str| key.parse().map_or_else(|_| route.key(key), |index| route.index(index));
    dotted.split('.').filter(|key| !key.is_empty()).fold(Route::default(), step)
}

/// Edits written as `set a.b=1; rename a.c=d; delete e; insert f.g=h; after f.g=i`.
fn edited(text: &str, script: &str) -> Result<String, String> {
    let document = Document::parse("f.yaml", text).unwrap();
    let mut editor = YamlEditor::new(&document);
    for command in script.split("; ") {
        let (verb, rest) = command.split_once(' ').unwrap();
        let (at, value) = rest.split_once('=').map_or((route(rest), ""), |(at, value)| (route(at), value));
        let scalar = value.strip_prefix('~').map_or(Scalar::of_plain(value), Scalar::Str);
        match verb {
            "set" => editor.set(&at, scalar),
            "rename" => editor.rename(&at, value),
            "delete" => editor.delete(&at),
            "insert" => editor.insert(&at.parent(), at.last_key().unwrap(), scalar),
            _ => editor.insert_after(&at, value, Scalar::Bool(true)),
        }
        .map_err(|problem| problem.to_string())?;
    }
    editor.text().map_err(|problem| problem.to_string())
}

#[track_caller]
fn check(cases: &[(&str, &str, &str)]) {
    let outcome = |&(text, script, wanted): &(&str, &str, &str)| {
        let found = edited(text, script).unwrap_or_else(|refusal| refusal);
        (found != wanted).then(|| format!("{text:?} with `{script}`\n  gave {found:?}\n  not  {wanted:?}\n"))
    };
    let wrong: String = cases.iter().filter_map(outcome).collect();
    assert!(wrong.is_empty(), "\n{wrong}");
}

#[test]
fn a_value_keeps_its_style_and_its_type() {
    check(&[
        ("a: 'x' # é\n", "set a=it's", "a: 'it''s' # é\n"),
        ("a: \"x\"\n", "set a=a\\b\t", "a: \"a\\\\b\\u0009\"\n"),
        ("a: x\nb: '1'\n", "set a=~no", "a: 'no'\nb: '1'\n"),
        ("a: x\n", "set a=~2026-01-02", "a: \"2026-01-02\"\n"),
        ("a: {b: x}\n", "set a.b=c,d", "a: {b: \"c,d\"}\n"),
        ("a: {b: x}\n", "set a.b=nvcr.io#n/i:1@sha256:0", "a: {b: nvcr.io#n/i:1@sha256:0}\n"),
        ("a: '1'\n", "set a=1.0e-7", "a: 1.0e-7\n"),
        ("a: 1_000\n", "set a=1000", "a: 1_000\n"),
        ("a: [1, 2]\n", "set a.1=3", "a: [1, 3]\n"),
        ("a: # none\n", "set a=x", "a: x # none\n"),
        ("a: !!str &k x\n", "set a=y", "a: !!str &k y\n"),
        ("a: >-\n  x\n\nb: 1\n", "set a=y", "a: y\n\nb: 1\n"),
        ("a: >-  # c\r\n  x # d\r\nb: 1\r\n", "set a=y", "a: y  # c\r\nb: 1\r\n"),
        ("a: [1]\n", "set a=y", "f.yaml:1: `a` is a list or a mapping, not a single value"),
        ("a: 1\nb: {}\n", "set b.c=y", "f.yaml:2: there is no `b.c`"),
    ]);
}

#[test]
fn block_entries_come_and_go_with_their_lines() {
    check(&[
        ("m:\n  # why\n  a: 1 # gone\n  b: 2\n", "delete m.a", "m:\n  # why\n  b: 2\n"),
        ("m:\r\n  a: 1\r\n  b: 2", "delete m.b; insert m.c=3", "m:\r\n  a: 1\r\n  c: 3"),
        ("\u{feff}a: 1\nb: 2\nc: 3\n", "delete a; delete b", "\u{feff}c: 3\n"),
        ("a: 1\nb: 2\n", "delete a; after a=c", "c: true\nb: 2\n"),
        (
            "m:\n  a:\n  - 1\n  b: |\n    x\n\nn: 1\n",
            "delete m.a; insert m.c=3",
            "m:\n  b: |\n    x\n  c: 3\n\nn: 1\n",
        ),
        ("m:\n  a: 1\nn: 1\n", "delete m.a", "m: {}\nn: 1\n"),
        ("m: # c\n  a: 1\n", "delete m.a", "m: # c\n  {}\n"),
        ("m:\n  a: 1\n", "delete m.a; insert m.b=2", "m:\n  b: 2\n"),
        ("- a: 1\n  b: 2\n", "delete 0.a; insert 0.c=3", "- b: 2\n  c: 3\n"),
        ("m:\n  a: 1 # c\n  b: 2\n", "after m.a=x", "m:\n  a: 1 # c\n  x: true\n  b: 2\n"),
        ("m:\n  a: 1\n", "insert m.n.x=1; insert m.n.z=2", "m:\n  a: 1\n  n:\n    x: 1\n    z: 2\n"),
        ("m:\n  n:\n    a: 1\n", "insert m.b=1; insert m.n.c=2", "m:\n  n:\n    a: 1\n    c: 2\n  b: 1\n"),
        ("a: 1\nb: 2\na: 3\n", "delete a", "b: 2\n"),
        ("a: 1\n'a': 3\n", "rename a=c", "c: 1\n'c': 3\n"),
        ("a: 1\n", "insert a=1", "a: 1\n"),
        ("a: 1\n", "insert a=2", "f.yaml:1: `a` is already set"),
        ("a: 1\nb: 2\n", "rename a=b", "f.yaml:1: `b` is already set"),
    ]);
}

#[test]
fn flow_entries_come_and_go_with_their_commas() {
    check(&[
        ("{ a: 1, b: 2, c: 3 }", "delete b", "{ a: 1, c: 3 }"),
        ("{ a: 1, b: 2, c: 3 }", "delete b; delete c; insert d=4", "{ a: 1, d: 4 }"),
        ("{a: 1, b: 2}", "delete a; delete b", "{}"),
        ("{a: 1, b: 2}", "delete a; after a=c", "{c: true, b: 2}"),
        ("{a: 1,}", "insert b=2", "{a: 1, b: 2,}"),
        ("m: {}", "insert m.a.b=~1", "m: {a: {b: \"1\"}}"),
        ("{\n  a: 1,\n  b: 2\n}", "delete b", "{\n  a: 1\n}"),
        ("{\n  a: 1, # x,\n  b: 2\n}", "delete b", "{\n  a: 1, # x,\n  \n}"),
    ]);
}

#[test]
fn an_edit_passes_through_an_anchor_only_where_it_is_asked_to() {
    let (alias, merge) = ("p: &e\n  a: 1\n  b: 2\nd: *e\n", "p: &e\n  a: 1\nd:\n  <<: *e\n  b: 2\n");
    check(&[
        (alias, "rename p.a=c; rename d.a=c", "p: &e\n  c: 1\n  b: 2\nd: *e\n"),
        (alias, "insert p.c=3; insert d.c=3; delete p.a; delete d.a", "p: &e\n  b: 2\n  c: 3\nd: *e\n"),
        (alias, "set p.a=5", "f.yaml:2: the edit would also change `d.a`, through an anchor"),
        (merge, "delete d.a", "f.yaml:2: the edit would also change `p.a`, through an anchor"),
        (merge, "delete p.a; delete d.a", "p: &e {}\nd:\n  <<: *e\n  b: 2\n"),
        (merge, "set d.a=3", "p: &e\n  a: 1\nd:\n  <<: *e\n  b: 2\n  a: 3\n"),
        (merge, "set d.a=3; set p.a=3", "p: &e\n  a: 3\nd:\n  <<: *e\n  b: 2\n"),
        (merge, "delete d.b", "p: &e\n  a: 1\nd:\n  <<: *e\n"),
        (merge, "insert d.c=3", "p: &e\n  a: 1\nd:\n  <<: *e\n  b: 2\n  c: 3\n"),
        ("a: &i x\nb: *i\n", "set a=y; set b=y", "a: &i y\nb: *i\n"),
        ("a: &i x\nb: *i\n", "set b=y", "a: &i x\nb: y\n"),
    ]);
}

/// A mapping `m` of the keys `k0`, `k1`.., saved in one of many ways.
fn saved_mapping() -> impl Strategy<Value = (String, usize)> {
    let value = ("v[a-z0-9./#@-]{0,6}", prop::sample::select(&["", "'", "\""][..]), any::<bool>());
    (prop::collection::vec(value, 1..6), any::<[bool; 5]>()).prop_map(
        |(values, [flow, crlf, bom, start, open])| {
            let entries = values.iter().enumerate().map(|(index, (value, quote, comment))| {
                let comment = if *comment && !flow { " # 注释 é" } else { "" };
                format!("k{index}: {quote}{value}{quote}{comment}")
            });
            let entries: Vec<_> = entries.collect();
            let body = if flow {
                format!(" {{ {} }}", entries.join(", "))
            } else {
                format!("\n  {}", entries.join("\n  "))
            };
            let part = |wanted: bool, text| if wanted { text } else { "" };
            let text = format!(
                "{}{}# 注释\nm:{body}{}",
                part(bom, "\u{feff}"),
                part(start, "---\n"),
                part(!open, "\n")
            );
            (if crlf { text.replace('\n', "\r\n") } else { text }, values.len())
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_edit_and_its_inverse_give_the_original_bytes(
        (text, keys) in saved_mapping(), key in 0..30usize, new in "w[a-z0-9:/]{0,8}[a-z]",
    ) {
        let key = format!("m.k{}", key % keys);
        let document = Document::parse("f.yaml", &text).unwrap();
        let old = route(&key).find(document.root()).unwrap().text().unwrap();
        for (there, back) in [
            (format!("set {key}={new}"), format!("set {key}={old}")),
            (format!("rename {key}={new}"), format!("rename m.{new}={}", &key[2..])),
            (format!("insert m.{new}=1"), format!("delete m.{new}")),
            (format!("after {key}={new}"), format!("delete m.{new}")),
        ] {
            let changed = edited(&text, &there).unwrap();
            prop_assert_ne!(&changed, &text);
            prop_assert_eq!(&edited(&changed, &back).unwrap(), &text, "{}", there);
        }
    }

    #[test]
    fn bytes_outside_the_edited_span_never_change((text, keys) in saved_mapping(), key in 0..30usize, new in any::<String>()) {
        let (document, at) = (Document::parse("f.yaml", &text).unwrap(), route(&format!("m.k{}", key % keys)));
        let span = at.find(document.root()).unwrap().span();
        let mut editor = YamlEditor::new(&document);
        editor.set(&at, Scalar::Str(&new)).unwrap();
        let changed = editor.text().unwrap();
        prop_assert!(changed.starts_with(&text[..span.start]) && changed.ends_with(&text[span.end..]));
        // A second parser reads the same string.
        let read: serde_yaml::Value = serde_yaml::from_str(changed.trim_start_matches('\u{feff}')).unwrap();
        prop_assert_eq!(read["m"][at.last_key().unwrap()].as_str(), Some(new.as_str()));
    }

    #[test]
    fn any_mix_of_edits_to_one_mapping_can_be_made((text, keys) in saved_mapping(), verbs in any::<[(u8, bool); 6]>(), add: bool) {
        let commands = verbs.iter().take(keys).enumerate().flat_map(|(key, (verb, follow))| {
            let own = [format!("delete m.k{key}"), format!("rename m.k{key}=r{key}"), format!("set m.k{key}=1")];
            [Some(own[usize::from(verb % 3)].clone()), follow.then(|| format!("after m.k{key}=n{key}"))]
        });
        let script: Vec<_> = commands.chain([add.then(|| "insert m.z=1".to_owned())]).flatten().collect();
        let changed = edited(&text, &script.join("; "));
        prop_assert!(changed.is_ok(), "{:?}: {:?}", script, changed);
    }
}
