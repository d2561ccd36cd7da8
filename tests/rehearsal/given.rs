//! A script that is followed with its variables gives the words that bash gives.

use std::sync::Arc;

use inferx_config::{
    files::MemoryFiles,
    shell::{Given, Shell},
};
use inferx_testkit::Sandbox;

const GIVEN: [(&str, &str); 4] = [("TP", "8"), ("CONC", "48"), ("DP", "true"), ("MODE", "dram-fast")];

/// Words that are open have a `?` before them.
fn follow(given: Given, code: &str) -> String {
    let mut shell = Shell::new(Arc::new(MemoryFiles::new()));
    shell.give(given);
    let script = shell.follow_text("a.sh", code).unwrap();
    let words = script.servers().iter().flat_map(|it| it.arguments());
    let is_open = |it: &inferx_config::shell::Word| it.literal().is_none() || it.condition().is_conditional();
    Vec::from_iter(words.map(|it| format!("{}{}", if is_open(it) { "?" } else { "" }, it.text()))).join(" ")
}

fn variables() -> [(String, String); 4] {
    GIVEN.map(|(name, value)| (name.to_owned(), value.to_owned()))
}

#[test]
fn conditions_and_arithmetic_are_decided_as_bash_decides_them() {
    let mut sandbox = Sandbox::new();
    GIVEN.iter().for_each(|(name, value)| sandbox.set_env(name, value));
    for code in [
        r#"if [[ $TP -eq 4 ]]; then A=a; elif [ "$CONC" -ge 16 ] && [ "$DP" = "true" ]; then A=b; else A=c; fi"#,
        r#"if [ "$DP" != true ]; then A=--dp; fi"#,
        r#"A=$((2 * CONC)); [ "$A" -gt 64 ] && A=64"#,
        r#"[ "$TP" -lt 4 ] && A=small || A=large"#,
        r#"A="$(( (CONC + ${TP}) / 3 % 7 - -$TP )) $((CONC > 64 ? 64 : CONC)) $((TP <= 8 && CONC != 1))""#,
        r#"A=$( [[ $CONC -gt 4 ]] && echo 30 || echo 10 )"#,
        r#"case "$MODE" in none|"") A=0;; dram*) A=1;; *) A=2;; esac"#,
        r#"if [[ " $MODE " == *"fast "* && ! "$TP" =~ ^[0-3]$ ]]; then A=yes; else A=no; fi"#,
        r#"if [[ -z "${UNSET:-}" || -n $OTHER ]]; then A=${UNSET:-none}; fi"#,
        r#"on() { [[ "$MODE" != "$1" ]]; }; if ! on dram-fast; then A=off; fi; on x && A+=-on"#,
        r#"is() { case $MODE in none) return 1;; esac; return 0; }; if is; then A=1; else A=2; fi"#,
        r#"if (( CONC >= 64 )); then A=high; elif [ "$TP" = 8 -a 1 = 1 ] || true; then A=low; fi"#,
        r#"if [[ ( $TP == 4 || $TP == 8 ) && $DP ]]; then A=both; fi; TP+=0; A="$A $TP""#,
    ] {
        let code = format!("{code}\nvllm serve m $A\n");
        let bash = sandbox
            .command("bash")
            .args(["-c", &format!("vllm() {{ shift; echo -n \"$*\"; }}\n{code}")])
            .output();
        assert_eq!(follow(Given::all(variables()), &code).as_bytes(), bash.unwrap().stdout, "{code}");
    }
}

#[test]
fn what_rests_on_the_machine_or_on_a_variable_that_is_not_given_stays_open() {
    for (code, words) in [
        ("A=1; if [ -d /mnt ]; then A=2; fi", "?2 ?1"),
        ("A=1; if grep -q a b; then A=2; fi", "?2 ?1"),
        ("A=1; if [ \"$OTHER\" = x ]; then A=2; fi", "?2 ?1"),
        ("A=$((OTHER * 2))", "?$((OTHER * 2))"),
        ("A=$((TP / 0))", "?$((TP / 0))"),
        ("A=$OTHER", "?$OTHER"),
        ("A=1; let A=2", "?$A"),
        ("A=(1 2); A[0]=3", "?$A"),
        ("A=(1 2); unset 'A[0]'", "?$A"),
        ("A=${OTHER:-4}", "4"),
    ] {
        assert_eq!(follow(Given::some(variables()), &format!("{code}\nvllm serve $A\n")), words, "{code}");
    }
}

#[test]
fn a_variable_that_the_servers_wrapper_drops_is_marked() {
    let code = "export A=1 B=2\nenv -u A C=3 vllm serve m\nsrun --export=B,C=3 vllm serve m\n";
    let script = Shell::new(Arc::new(MemoryFiles::new())).follow_text("a.sh", code).unwrap();
    assert_eq!(script.servers().len(), 2);
    for server in script.servers() {
        let withheld = server.exports().iter().filter(|it| it.is_withheld);
        assert_eq!(Vec::from_iter(withheld.map(|it| it.name.text())), ["A"]);
    }
}

#[test]
fn srun_with_all_keeps_a_value_that_is_already_set() {
    let code = "export A=1\nsrun --export=ALL,A=2 vllm serve m\nsrun --export=A=2 vllm serve m\n";
    let script = Shell::new(Arc::new(MemoryFiles::new())).follow_text("a.sh", code).unwrap();
    let last = script.servers().iter().map(|it| it.exports().last().unwrap().value.as_deref());
    assert_eq!(Vec::from_iter(last), [Some("1"), Some("2")]);
}
