use std::sync::Arc;

use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::files::MemoryFiles;

const LIBRARY: &str =
    "export FROM_LIBRARY=1\nlaunch() { local log=$1; shift; \"$@\" > \"$log\" & }\nsource lib.sh\n";

fn try_follow(text: &str) -> Result<Script, crate::yaml::Problem> {
    Shell::new(Arc::new(MemoryFiles::new().with("bench/lib.sh", LIBRARY)))
        .follow_text("bench/one/run.sh", text)
}

fn follow(text: &str) -> Script {
    try_follow(text).unwrap()
}

/// Each server's arguments, with `?` after those that depend on a branch.
#[track_caller]
fn check(text: &str, expected: &[&str]) {
    let shown = |word: &Word| word.text() + if word.condition().is_conditional() { "?" } else { "" };
    let line = |server: &Server| server.arguments().iter().map(shown).collect::<Vec<_>>().join("|");
    assert_eq!(follow(text).servers().iter().map(line).collect::<Vec<_>>(), expected, "{text}");
}

#[test]
fn follows_variables_and_quotes() {
    check("A='--x 1'; vllm serve m $A \"$A\" --y=$TP \\\n--z", &["m|--x|1|--x 1|--y=$TP|--z"]);
    check("A=--x; A=\"$A \\\n --y\"; A+=' --z'; vllm serve $A a\\ b", &["--x|--y|--z|a b"]);
    check(r"vllm serve m \ --x \  --y a\\ b", &[r"m| --x| |--y|a\|b"]);
    check("A=; vllm serve $A ${A:---x 1} ${A:+--y} ${B:-2}", &["--x|1|${B:-2}?|2?"]);
}

#[test]
fn a_quoted_empty_word_is_a_word() {
    check(r#"A=; vllm serve m --a "" --b "$A" --c '' $A --d "$A$A" --e"#, &["m|--a||--b||--c||--d||--e"]);
    check(r#"A=(); f() { vllm serve m "${A[@]}" "$@" --a; }; f"#, &["m|--a"]);
    check(r#"f() { vllm serve "$2" --a; }; f "" m"#, &["m|--a"]);
    check(r#"A=; t && A=--x; vllm serve m "$A" $A"#, &["m|--x?|?|--x?"]);
    check(r#"eval 'vllm serve m --a "" --b'"#, &["m|--a||--b"]);
}

#[test]
fn keeps_the_words_that_follow_a_redirection() {
    check("vllm serve m > log --a 1 2>&1 --b < in --c &", &["m|--a|1|--b|--c"]);
    check("cd x; yes | vllm serve m 2>&- --a", &["m|--a"]);
    check("vllm serve m <<END --a\ntext\nEND\n", &["m|--a"]);
}

#[test]
fn keeps_every_branch() {
    check(
        "A=(--a); if t; then A+=(--b 1); else A+=(--c); fi; sglang serve \"${A[@]}\" --d",
        &["--a|--b?|1?|--c?|--d"],
    );
    check("case $X in a) V=1;; b) V=2;; *) exit 1;; esac; sglang serve --v $V", &["--v|1?|2?"]);
    check("t && unset A; sglang serve --a $A", &["--a|$A"]);
    check("A=(); t && A=(--a); sglang serve ${A[@]+\"${A[@]}\"}", &["--a?"]);
    check("f() { if t; then A=--a; return; fi; A=--b; }; A=; f; sglang serve $A", &["--b?|--a?"]);
    check("if t; then C=(vllm serve a); else C=(vllm serve b); fi; \"${C[@]}\" --x", &["a?|--x", "b?|--x"]);
}

#[test]
fn follows_functions_sourced_files_and_code_in_strings() {
    check("source \"$(dirname \"$0\")/../lib.sh\"; launch log vllm serve m --x", &["m|--x"]);
    check("f() { local a=--x; echo \"$a $1\"; }; a=--y; vllm serve $(f 3) $a", &["--x|3|--y"]);
    check(
        "C=\"vllm serve --j '{\\\"a\\\": 1}'\"; setsid bash -c \"$C > log\"; eval \"$C\"",
        &["--j|{\"a\": 1}"; 2],
    );
    check("(A=--x); A2=$(date); mpirun -n 1 trtllm-serve $A $A2", &["$A|$(date)"]);
}

#[test]
fn leaves_routers_clients_and_mentions_alone() {
    check(
        "python3 -m sglang_router.launch_router --a; echo vllm serve; pkill -f 'vllm serve'; vllm bench serve",
        &[],
    );
    check("unused() { vllm serve --x; }", &[]);
}

#[test]
fn lists_the_servers_environment() {
    let script = follow(
        "source /mount/bench/lib.sh\nexport A=1 GONE=1; B=2; unset GONE\nif t; then export C=$X; fi\nD=4 env E=5 vllm serve\nexport LATE=1",
    );
    let shown = |it: &Export| format!("{}={:?} {}", it.name.text(), it.value, it.condition.is_conditional());
    let exports: Vec<_> = script.servers()[0].exports().iter().map(shown).collect();
    let expected = [
        "A=Some(\"1\") false",
        "C=None true",
        "D=Some(\"4\") false",
        "FROM_LIBRARY=Some(\"1\") false",
        "E=Some(\"5\") false",
    ];
    assert_eq!(exports, expected);
    assert_eq!(script.files(), ["bench/one/run.sh", "bench/lib.sh"]);
}

#[test]
fn a_word_points_at_where_it_is_written() {
    let script = follow("A=\"--first 1 --second=$N\"\n\nvllm serve $A");
    let span = script.servers()[0].arguments()[2].span_of(0..8).unwrap();
    assert_eq!((span.line(), span.range(), span.text()), (1, 13..21, "--second"));
}

#[test]
fn reads_arrays_and_here_documents() {
    let script = follow(
        "if t; then\n M=(\n a # first\n 'b c'\n )\nfi\nF=x.yml\ncat > $F <<EOF\nk: 1\nEOF\ncat << EOF >> $F\nl: 2\nEOF\n",
    );
    assert_eq!(script.array("M").unwrap().iter().map(Word::text).collect::<Vec<_>>(), ["a", "b c"]);
    let streams = |it: &Command| Some((it.output.as_ref()?.text(), it.input.as_ref()?.text().to_owned()));
    let written: Vec<_> =
        script.commands().iter().filter_map(streams).map(|(file, text)| file + " " + &text).collect();
    assert_eq!(written, ["x.yml k: 1\n", "x.yml l: 2\n"]);
}

#[test]
fn says_what_it_could_not_follow() {
    let kinds = |text: &str| follow(text).gaps().iter().map(|gap| gap.kind).collect::<Vec<_>>();
    assert_eq!(
        kinds("source ~/.venv/activate; eval \"$(make-flags)\""),
        [GapKind::Outside, GapKind::Generated]
    );
    assert!(kinds("if t; then vllm serve (").contains(&GapKind::Syntax));
    let doubled = follow(&format!("A=x\n{}vllm serve $A", "A=\"$A$A\"\n".repeat(64)));
    assert_eq!(doubled.servers()[0].arguments()[0].literal(), None);
    let calls: String = (1..40).map(|n| format!("f{n}() {{ f{0}; f{0}; }}\n", n - 1)).collect();
    assert_eq!(kinds(&format!("{calls}f39")), [GapKind::Limit]);
    let nested = try_follow(&format!("{}x{}", "$(".repeat(500), ")".repeat(500)));
    assert_eq!(nested.unwrap_err().to_string(), "bench/one/run.sh:1: it nests more than 100 levels deep");
}

#[test]
fn only_a_test_of_a_certain_variable_rules_a_branch_out() {
    let environment = Environment::default().with_certain("MODEL", ["a-1"]).with_certain("LINK", ["x", "y"]);
    for (test, is_kept) in [
        ("[[ $MODEL == a-* ]]", true),
        ("[[ \"$MODEL\" == b ]]", false),
        ("! [[ $MODEL == a-1 ]]", false),
        ("[[ $MODEL == b ]] && ready", false),
        ("[[ $MODEL == b ]] || ready", true),
        ("[[ $OTHER == b ]]", true),
        ("[[ $MODEL == $OTHER ]]", true),
        ("[[ $LINK == y ]]", true),
        ("[[ $LINK == x ]]", true),
        ("t && MODEL=b; [[ $MODEL == b ]]", true),
        ("t && MODEL=b; [[ $MODEL == a-1 ]]", true),
        ("MODEL=$(pick); [[ $MODEL == b ]]", true),
    ] {
        let text = format!("if {test}; then A=--x; fi\nvllm serve m $A");
        let shell = Shell::new(Arc::new(MemoryFiles::new()));
        let script = shell.follow_in(Some(&environment), "run.sh", &text).unwrap();
        assert_eq!(script.servers()[0].arguments().iter().any(|it| it.text() == "--x"), is_kept, "{test}");
    }
}

#[test]
fn a_long_text_that_is_doubled_becomes_unknown() {
    let script = follow(&format!("A={}\n{}vllm serve $A", "x".repeat(50_000), "A=$A$A\n".repeat(10)));
    assert_eq!(script.servers()[0].arguments()[0].literal(), None);
}

#[test]
fn thousands_of_optional_unsets_are_past_the_limit() {
    let script = follow(&format!("A=x\n{}vllm serve $A", "t&&unset A\n".repeat(70_000)));
    assert_eq!(script.gaps().iter().map(|gap| gap.kind).collect::<Vec<_>>(), [GapKind::Limit]);
}

#[test]
fn a_path_of_very_many_names_is_not_looked_for() {
    let gaps = |folders| follow(&format!("source {}bench/lib.sh", "a/".repeat(folders))).gaps().len();
    assert_eq!([gaps(30), gaps(31), gaps(5000)], [0, 1, 1]);
}

#[test]
fn one_command_that_names_thousands_of_servers_is_past_the_limit() {
    let script = follow(&"vllm serve ".repeat(5000));
    assert_eq!(script.gaps().iter().map(|gap| gap.kind).collect::<Vec<_>>(), [GapKind::Limit]);
    assert!(script.servers().len() < 20);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_followed_without_a_panic(
        tokens in prop::collection::vec(prop::sample::select(vec![
            "vllm serve ", "A=", "$A", "${A:-", "}", "\"", "'", "\\", "é", "(", ")", "$(", " ", "\n", "if t; then ",
            "fi", "eval ", "f() {", "f", "<<E", "E", ">", "export ", "[@]", "${", "`", ";",
        ]), 0..24)
    ) {
        let script = follow(&tokens.concat());
        let words = script.servers().iter().flat_map(Server::arguments);
        prop_assert!(words.filter_map(Word::span).all(|span| span.line() >= 1));
    }
}
