//! Times each edit on a repository of 208 families, which is InferenceX's size, and of ten times that.
//!
//! `cargo bench --bench edit`

use std::sync::Arc;

use divan::Bencher;
use inferx_config::{
    edit::{self, changelog},
    files::{Changes, MemoryFiles},
    launch::{Index, Launches},
    repo::Repository,
};

#[global_allocator]
static ALLOCATOR: divan::AllocProfiler = divan::AllocProfiler::system();

const FAMILIES: [usize; 2] = [208, 2080];
const RECIPES_EACH: usize = 3;
const CHANGELOG_ENTRIES_EACH: usize = 4;

const MASTER: &str = include_str!("../tests/edit/fixture/master.yaml");
const RECIPE: &str = include_str!("../tests/edit/fixture/pair.yaml");
const SCRIPT: &str = include_str!("../tests/edit/fixture/serve.sh");
const SCRIPT_PATH: &str = "benchmarks/single_node/fixed_seq_len/m_fp8_h200_mtp.sh";

fn main() {
    divan::main();
}

/// The families `f0`, `f1`.. with recipes of their own, and the family `script`.
fn repository(families: usize) -> Repository {
    let entries: Vec<_> = MASTER.split("\n\n").collect();
    let (head, item) = entries[0].split_at(entries[0].find("      - conc-list").expect("an item"));
    let mut files = MemoryFiles::new().with(SCRIPT_PATH, SCRIPT);
    let (mut master, mut log) = (entries[2].to_owned(), String::new());
    for family in (0..families - 1).map(|index| format!("f{index}")) {
        master += &head.replacen("pair", &family, 1);
        for recipe in (0..RECIPES_EACH).map(|index| format!("{family}/{index}.yaml")) {
            master += &(item.replace("m/pair.yaml", &recipe).replace("m/eval.yaml", &recipe) + "\n");
            files = files.with(format!("benchmarks/multi_node/srt-slurm-recipes/{recipe}"), RECIPE);
        }
        let text = "Update the image. ".repeat(20);
        let entry =
            format!("\n- config-keys:\n    - {family}\n  description:\n    - {text}\n  pr-link: XXX\n");
        log += &entry.repeat(CHANGELOG_ENTRIES_EACH);
    }
    let files = files.with("configs/nvidia-master.yaml", master).with("perf-changelog.yaml", log);
    Repository::load(Arc::new(files)).expect("a repository")
}

/// With the guard, which every bump passes.
fn bumped(repo: &Repository, families: usize) -> Changes {
    let named: Vec<_> = repo.families().iter().rev().take(families).collect();
    edit::bump(repo, &named, &"nvcr.io/acme/engine:2.0".parse().expect("an image")).expect("an edit").changes
}

#[divan::bench(args = FAMILIES, sample_count = 10)]
fn build_the_index(bencher: Bencher, families: usize) {
    bencher.with_inputs(|| repository(families)).bench_refs(|repo| drop(Index::of(repo).expect("an index")));
}

#[divan::bench(args = FAMILIES, sample_count = 10)]
fn bump_one_family(bencher: Bencher, families: usize) {
    let repo = repository(families);
    bencher.bench(|| bumped(&repo, 1));
}

#[divan::bench(args = FAMILIES, sample_count = 3)]
fn bump_every_family(bencher: Bencher, families: usize) {
    let repo = repository(families);
    bencher.bench(|| bumped(&repo, families));
}

#[divan::bench(args = FAMILIES, sample_count = 10)]
fn guard_a_script_edit(bencher: Bencher, families: usize) {
    let repo = repository(families);
    let changes = Changes::new().with_edit(SCRIPT_PATH, SCRIPT, SCRIPT.replace("max-bs", "max-bs-decode"));
    bencher.bench(|| edit::guard_changes(&repo, &changes, &["script"]).expect("in scope"));
}

#[divan::bench(args = FAMILIES, sample_count = 10)]
fn resolve_every_launch(bencher: Bencher, families: usize) {
    let repo = repository(families);
    bencher.bench(|| {
        let launches = Launches::new(&repo);
        repo.families().iter().map(|family| launches.of(family).variants().count()).sum::<usize>()
    });
}

#[divan::bench(args = FAMILIES, sample_count = 10)]
fn append_to_the_changelog(bencher: Bencher, families: usize) {
    let repo = repository(families);
    bencher.bench(|| changelog::append(&repo, "f0", &["Update the image."], None).expect("an entry"));
}

#[divan::bench(args = FAMILIES, sample_count = 10)]
fn apply_a_patch(bencher: Bencher, families: usize) {
    let repo = repository(families);
    let diff = bumped(&repo, 1).diff();
    bencher.bench(|| edit::apply_patch(&**repo.files(), &diff).expect("it fits"));
}
