//! Python, as each file that declares an engine's options. The reader must end, with a surface or an error.

use std::collections::BTreeMap;

use inferx_audit::engine::{Engine, Surface};

const FILES: [(Engine, &[&str]); 4] = [
    (Engine::Sglang, &["sglang/srt/server_args.py", "sglang/srt/environ.py"]),
    (Engine::Vllm, &["vllm/engine/arg_utils.py", "vllm/entrypoints/openai/cli_args.py", "vllm/envs.py"]),
    (Engine::TensorrtLlm, &["tensorrt_llm/llmapi/llm_args.py", "tensorrt_llm/commands/serve.py"]),
    (Engine::Atom, &["atom/entrypoints/openai_server.py", "atom/model_engine/arg_utils.py"]),
];

pub fn run(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    for (engine, paths) in FILES {
        let source = BTreeMap::from_iter(paths.iter().map(|path| ((*path).to_owned(), text.to_owned())));
        let _ = Surface::read(engine, &source);
    }
}
