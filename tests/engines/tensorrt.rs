//! TensorRT-LLM's reader, on the stand-in.

use std::collections::BTreeMap;

use inferx_audit::engine::{Engine, KeyResolution, Surface};
use inferx_testkit::wheels;

fn source() -> BTreeMap<String, String> {
    wheels::tensorrt_llm().into_iter().map(|(path, text)| (path.to_owned(), text.to_owned())).collect()
}

#[test]
fn keys_are_checked_against_the_argument_classes() {
    let surface = Surface::read(Engine::TensorrtLlm, &source()).unwrap();
    let check = |path: &str| match surface.key(&path.split('.').collect::<Vec<_>>()) {
        KeyResolution::Accepted => "accepted",
        KeyResolution::Undeclared { class, .. } => class,
        _ => "unknown",
    };
    for (path, expected) in [
        ("max_batch_size", "accepted"),
        ("disagg_cluster.uri", "accepted"),
        ("build_config", "accepted"),
        ("sampler_type", "accepted"),
        ("kv_cache_config.dtype", "accepted"),
        ("model_kwargs.anything", "accepted"),
        ("moe_config.load_balancer.num_slots", "accepted"),
        ("speculative_config.decoding_type", "accepted"),
        ("speculative_config.num_nextn_predict_layers", "accepted"),
        ("speculative_config.speculative_model_dir", "accepted"),
        ("plugin.anything", "unknown"),
        ("use_cuda_graph", "TorchLlmArgs"),
        ("_session", "TorchLlmArgs"),
        ("kv_cache_config.dtypo", "KvCacheConfig"),
        ("cuda_graph_config.padding", "CudaGraphConfig"),
        ("speculative_config.layers", "Eagle"),
    ] {
        assert_eq!(check(path), expected, "{path}");
    }
}

#[test]
fn the_command_has_clicks_options_and_no_abbreviations() {
    let surface = Surface::read(Engine::TensorrtLlm, &source()).unwrap();
    let flag = |option| surface.resolve(option).flag();
    let takes_value = ["--port", "--tp_size", "--trust_remote_code", "--no-telemetry", "--max_batch"];
    let takes_value = takes_value.map(|option| flag(option).map(|flag| flag.takes_value()));
    assert_eq!(takes_value, [Some(true), Some(true), Some(false), Some(false), None]);
    assert_eq!(["trt", "onnx"].map(|it| flag("--backend").unwrap().accepts(it)), [Some(true), Some(false)]);
    assert!(flag("--cluster_size").unwrap().deprecation.is_some());
    assert_eq!(surface.version.as_ref().unwrap().to_string(), "1.3.0rc14");
    assert_eq!(surface.pins["torch"], ">=2.9,<=2.10");
    assert!(surface.architectures.contains("DeepseekV3ForCausalLM"));
}

#[test]
fn classes_under_another_name_are_an_unrecognised_layout() {
    let renamed = source().into_iter().map(|(path, text)| (path, text.replace("LlmArgs", "Settings")));
    let error = Surface::read(Engine::TensorrtLlm, &renamed.collect::<BTreeMap<_, _>>()).unwrap_err();
    assert!(error.to_string().contains("no `TorchLlmArgs`"), "{error}");
}
