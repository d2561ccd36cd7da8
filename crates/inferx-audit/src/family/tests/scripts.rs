use super::*;

const ACTS: &str = "SGLANG_OPT_DEEPGEMM_MEGA_MOE_USE_FP4_ACTS";
const KIND: &str = "SGLANG_OPT_DEEPGEMM_MEGA_MOE_USE_MXF4_KIND";

#[track_caller]
fn check(tag: &str, before: &str, after: &str) {
    let outcome = Case::script(before).to(tag);
    assert_eq!(outcome.text, after, "{:#?}", outcome.audit.findings);
    assert_eq!(outcome.audit.verdict(), Verdict::Proceed);
}

#[test]
fn leaves_what_the_target_still_accepts() {
    let text = "SGLANG_OLD=1 sglang serve --cuda-graph-max-bs 8 --tp 2";
    let outcome = Case::script(text).to("v0.5.19");
    assert_eq!(outcome.text, text);
    assert_eq!(
        outcome.findings(),
        ["warning deprecated SGLANG_OLD", "warning deprecated --cuda-graph-max-bs"]
    );
    assert_eq!(Case::script(text).to("v0.5.12").audit.findings, []);
}

#[test]
fn follows_a_hint_that_neither_end_has() {
    check(
        "v0.5.21",
        "A=\"--cuda-graph-max=$N\" # --cuda-graph-max-bs\nexport SGLANG_OLD=$X\nsglang serve $A \"--disable-piecewise\"\nrouter --round-robin\n",
        "A=\"--cuda-graph-max-bs-decode=$N\" # --cuda-graph-max-bs\nexport SGLANG_NEW=$X\nsglang serve $A --graph-prefill disabled\nrouter --round-robin\n",
    );
    check("v1.0.1", "sglang serve --backend 'old' --tp 1", "sglang serve --backend new --tp 1");
}

#[test]
fn deletes_without_breaking_a_line_or_a_block() {
    for (before, after) in [
        ("sglang serve --round-robin --tp 1", "sglang serve --tp 1"),
        ("sglang serve \\\n  --round-robin \\\n  --tp 1\n", "sglang serve \\\n  --tp 1\n"),
        ("sglang serve --tp 1 \\\n  --round-robin\nwait\n", "sglang serve --tp 1\nwait\n"),
        (
            "A=(\n  --round-robin # why\n  --tp 1\n)\nsglang serve ${A[@]}",
            "A=(\n  --tp 1\n)\nsglang serve ${A[@]}",
        ),
        ("A='--round-robin'; sglang serve $A", "A=''; sglang serve $A"),
        ("if t; then\n  export SGLANG_NEVER=1\nfi\nsglang serve", "if t; then\n  :\nfi\nsglang serve"),
        ("export SGLANG_NEVER=1; sglang serve", ":; sglang serve"),
        ("export SGLANG_NEVER=\"1\" B=2\nsglang serve", "export B=2\nsglang serve"),
    ] {
        check("v1.0.1", before, after);
    }
}

#[test]
fn joins_and_splits_flags_within_their_branch() {
    check(
        "v1.0.1",
        "A=(--dp 1)\nif t; then\n A=(\n  --dp $TP\n  --enable-dp-attention\n  --disable-cuda-graph\n )\nfi\nsglang serve \"${A[@]}\"",
        "A=(--dp 1)\nif t; then\n A=(\n  --attn-dp-size $TP\n  --disable-decode-cuda-graph\n  --disable-prefill-cuda-graph\n )\nfi\nsglang serve \"${A[@]}\"",
    );
}

#[test]
fn a_variable_becomes_a_flag_on_its_own_branch_or_not_at_all() {
    let exports = format!("  export {ACTS}=1\n  export {KIND}=true\n");
    check(
        "v0.5.19",
        &format!("if t; then\n{exports}  A=(--dp 2)\nfi\nsglang serve --tp 1 ${{A[@]}}"),
        "if t; then\n  A=(--enable-w4a4-mxfp4-megamoe --dp 2)\nfi\nsglang serve --tp 1 ${A[@]}",
    );
    let case = Case::script(&format!("if t; then\n{exports}fi\nsglang serve --tp 1"));
    assert!(matches!(case.to("v0.5.19").obstacle(), Obstacle::Refused(_)));
    assert_eq!(
        Case::script(&format!("{ACTS}=1 sglang serve --tp 1")).to("v0.5.19").audit.verdict(),
        Verdict::Uncertain
    );
}

#[test]
fn keeps_each_value_with_the_flag_of_its_branch() {
    let text = "if t; then A=\"--page-size $X\"; else A='--backend fast'; fi; sglang serve $A --tp 1";
    assert_eq!(Case::script(text).to("v0.5.21").audit.findings, []);
}

#[test]
fn explains_what_it_may_not_edit() {
    let withheld = |case: Case| {
        let outcome = case.to("v0.5.21");
        assert_eq!(outcome.text, case.text);
        assert_ne!(outcome.audit.verdict(), Verdict::Proceed);
        outcome.obstacle().clone()
    };
    let mut shared = Case::script("sglang serve --cuda-graph-max-bs 8");
    shared.master += &SINGLE.replace("one:", "two:");
    assert_eq!(withheld(shared), Obstacle::Shared(vec!["two".into()]));
    let read = Case::script("export SGLANG_OLD=1; sglang serve --tp ${SGLANG_OLD}");
    assert_eq!(withheld(read), Obstacle::ReadByLauncher("SGLANG_OLD".into()));
    let routed = Case::script("A=--round-robin; sglang serve $A; python3 -m sglang_router.launch_router $A");
    assert_eq!(withheld(routed), Obstacle::ReadByLauncher("--round-robin".into()));
    let rival = Case::script("sglang serve --disable-piecewise --graph-prefill full");
    assert_eq!(withheld(rival), Obstacle::Conflict("--graph-prefill".into()));
}

#[test]
fn a_variable_that_is_also_unset_is_not_renamed() {
    for rest in
        ["if t; then unset A SGLANG_OLD; fi\nsglang serve", "sglang serve\nenv -u SGLANG_OLD sglang serve"]
    {
        let script = format!("export SGLANG_OLD=1\n{rest}");
        let outcome = Case::script(&script).to("v0.5.21");
        assert_eq!((outcome.text, outcome.audit.verdict()), (script, Verdict::Uncertain));
    }
}
