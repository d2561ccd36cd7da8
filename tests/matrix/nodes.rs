//! `node-count`.

use inferx_config::matrix::{self, Request};

use crate::{FAMILIES, MASTER, RUNNERS, fragment_family, load};

const SPLIT: &str = "prefill: {num-worker: 3, tp: 4, ep: 1, dp-attn: false}, \
                     decode: {num-worker: 1, tp: 16, ep: 1, dp-attn: false}";
const ROLES: &str = "schema: 2\nroles: {prefill: {nodes: 5}, decode: {nodes: colocate}}\n";

fn count(item: &str, selector: &str, recipe: &str) -> Result<u32, String> {
    let item = format!("{{conc-list: [1], srt-recipe: 'a.yaml{selector}', {item}}}");
    let scenarios = format!("{{fixed-seq-len: [{{isl: 1024, osl: 1024, search-space: [{item}]}}]}}");
    let master = fragment_family("tiny", "multinode: true", &scenarios);
    let path = "benchmarks/multi_node/srt-slurm-recipes/m/a.yaml";
    let repository = load(&[(MASTER, &master), ("configs/runners.yaml", RUNNERS), (path, recipe)]);
    let matrix = matrix::generate(&repository, &Request::default()).map_err(|error| error.to_string())?;
    Ok(matrix.rows[0].node_count().unwrap())
}

#[test]
fn the_first_rule_that_applies_counts() {
    assert_eq!(count("num-nodes: 7, worker: {tp: 8, ep: 1, dp-attn: false}", "", ROLES), Ok(7));
    assert_eq!(count(SPLIT, "", ROLES), Ok(5));
    assert_eq!(
        count(&SPLIT.replacen("ep: 1", "ep: 1, additional-settings: [PREFILL_NODES=6]", 1), "", "{}"),
        Ok(8)
    );
    assert_eq!(count(SPLIT, "", "{}"), Ok(4));
}

#[test]
fn a_variant_overrides_its_base() {
    let bundle = "schema: 2\nbase: {roles: {agg: {nodes: 1}}}\noverride_big: {roles: {agg: {nodes: 9}}}";
    assert_eq!((count(SPLIT, ":base", bundle), count(SPLIT, ":override_big", bundle)), (Ok(1), Ok(9)));
    assert_eq!(count(SPLIT, "", bundle), Ok(4));
}

#[test]
fn a_fragment_that_is_not_there_is_an_error_and_no_guess() {
    assert!(count(SPLIT, "x", ROLES).unwrap_err().contains("there is no recipe benchmarks/"));
    assert!(count(SPLIT, ":override_big", "base: {}").unwrap_err().ends_with("no variant `override_big`"));
}

#[test]
fn services_add_their_pools_and_dedicated_roles_share_a_node() {
    let extra = "services: [{type: etcd, placement: {node: dedicated}}, {nodes: 2}, {nodes: 50, enabled: false}]\n\
                 frontend: {placement: {node: dedicated}}\n";
    assert_eq!(count(SPLIT, "", &format!("{ROLES}{extra}")), Ok(8));
    assert_eq!(
        count(SPLIT, "", &format!("{ROLES}{extra}benchmark: {{colocate_with_frontend: false}}")),
        Ok(9)
    );
}

#[test]
fn a_worker_with_its_own_gpu_count_is_not_split_across_nodes() {
    assert_eq!(
        count("worker: {num-worker: 5, gpus-per-worker: 3, tp: 1, ep: 1, dp-attn: false}", "", "{}"),
        Ok(3)
    );
}

#[test]
fn unknown_hardware_is_an_error_and_no_guess() {
    let error = count(&SPLIT.replace("ep: 1", "ep: 1, hardware: x1"), "", "{}").unwrap_err();
    assert!(error.ends_with("runners.yaml gives no one `gpus-per-node` for `x1`"), "{error}");
}

#[test]
fn a_row_without_the_field_is_counted_from_its_schema_1_recipe() {
    let recipe = (
        "benchmarks/multi_node/srt-slurm-recipes/tiny.yaml",
        "resources: {prefill_nodes: 3, decode_nodes: 2}",
    );
    let repository = load(&[(MASTER, FAMILIES), recipe]);
    let rows = matrix::rows(&repository, repository.family("tiny-fp8-h200-dynamo-sglang").unwrap()).unwrap();
    assert_eq!((rows[0].node_count(), matrix::node_count(&repository, &rows[0])), (None, Ok(Some(5))));
    assert_eq!(matrix::node_count(&load(&[(MASTER, FAMILIES)]), &rows[0]), Ok(None));
}
