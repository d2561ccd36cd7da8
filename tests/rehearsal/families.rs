//! The commands of a family.

use std::sync::Arc;

use inferx_config::{files::MemoryFiles, repo::Repository};
use inferx_rehearsal::Case;

use crate::NEW;

fn cases(master: &str, path: &str, text: &str) -> Vec<Case> {
    let files = MemoryFiles::new().with("configs/nvidia-master.yaml", master.replace("VERSION", "0.5.12"));
    let repository = Repository::load(Arc::new(files.with(path, text))).unwrap();
    Case::of_family(repository.family("one").unwrap(), &repository, &repository, &NEW.parse().unwrap())
        .unwrap()
}

fn words(cases: &[Case]) -> Vec<String> {
    cases.iter().map(|it| Vec::from_iter(it.command.arguments.iter().map(|it| &*it.text)).join(" ")).collect()
}

#[test]
fn a_script_gives_one_command_for_each_distinct_row() {
    let master = include_str!("../audit/single-node.yaml").replace("[4]", "[4, 8, 64, 128]");
    let script = "N=$((2 * CONC)); [ $N -gt 16 ] && N=16\npython3 -m sglang.launch_server --tp $TP --max-running-requests $N\n";
    let path = "benchmarks/single_node/fixed_seq_len/dsr1_fp8_h200.sh";
    let expected = ["--tp 8 --max-running-requests 8", "--tp 8 --max-running-requests 16"];
    assert_eq!(words(&cases(&master, path, script)), expected);
    assert!(cases(&master, path, "./elsewhere\n")[0].command.obstacle.is_some());
}

#[test]
fn a_hybrid_load_balancer_gets_its_ranks() {
    let recipe = "schema: 2\nengine: vllm\nroles:\n  decode: {args: {data-parallel-size: 16, data-parallel-hybrid-lb: true}}\n";
    let master = include_str!("../audit/multi-node.yaml").replace("dynamo-sglang", "dynamo-vllm");
    let words = words(&cases(&master, "benchmarks/multi_node/srt-slurm-recipes/one.yaml", recipe)).concat();
    assert!(words.contains("--data-parallel-size-local 8 --data-parallel-start-rank 0"), "{words}");
}

#[test]
fn a_recipe_gives_one_for_each_role_with_what_the_launcher_adds() {
    let recipe = "schema: 2\nengine: sglang\nroles:\n  prefill: {args: {tp_size: 16, a: true, b: false}}\n  decode: {args: {c: [1, 2]}}\n";
    let cases = cases(
        include_str!("../audit/multi-node.yaml"),
        "benchmarks/multi_node/srt-slurm-recipes/one.yaml",
        recipe,
    );
    let expected = [
        "--tp-size 16 --a --nnodes 2 --node-rank 0 --dist-init-addr 127.0.0.1:29500 --disaggregation-mode prefill",
        "--c 1 2 --disaggregation-mode decode",
    ];
    assert_eq!(words(&cases), expected);
}
