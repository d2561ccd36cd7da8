//! Finds the commands that keep an engine from running as its image ships it.

use std::sync::LazyLock;

use regex::Regex;

use super::Variant;
use crate::{
    pattern,
    shell::{Command, Script, Word},
    yaml::{Location, Node},
};

/// The engines, and the kernel libraries that are built to match them.
const ENGINE: &str =
    "sglang|sgl[-_]kernel|vllm|tensorrt[-_]llm|atom|aiter|flashinfer|triton|deep[-_]?(ep|gemm)";

static INSTALLED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(site|dist)-packages|/(sgl|vllm)-workspace\b"));
static ENGINE_PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"(?i)(^|/)({ENGINE})([-_](python|kernel|cubin))?($|[\[=<>~@ ]|\.git|-\d.*\.whl$)"))
});
static FINDS_ENGINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r#"(?s)find_spec\(\W*({ENGINE})|(import|from) +({ENGINE})\b.*__(file|path)__"#))
});
static WRITES: LazyLock<Regex> = LazyLock::new(|| pattern(r"\.write(_text|_bytes|lines)?\(|shutil\.copy"));
static PATCH_PROGRAM: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(^|[/_-])patch(es)?([_-][^/]*)?\.py$"));
/// The eval clients are patched by the harness, in every job. They are no part of the serving stack.
static EVAL_CLIENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"swebench|lm[-_]eval|/evals/"));

/// A step of a launch that changes the engine inside its container.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EnginePatch {
    /// The command, or the recipe's key.
    pub location: Location,
    /// What it does, as a predicate: "applies a patch".
    pub what: &'static str,
    /// Whether it is in a branch, and so may not run for this family or this image.
    pub conditional: bool,
    pub(crate) command: String,
}

/// The mounts of a recipe that cover installed sources.
pub(super) fn mounts(variant: &Variant<'_>) -> Vec<EnginePatch> {
    let listed = variant.get(&["extra_mount"]).into_iter().flat_map(|mounts| mounts.value().items());
    let mapped = variant.entries(&["container_mounts"]).into_iter().map(|mount| mount.value());
    let patch = |mount: Node<'_>| {
        let command = mount
            .text()
            .filter(|text| text.split(':').nth(1).map_or(is_installed(text), is_installed))?
            .to_owned();
        let what = "mounts files over installed sources";
        Some(EnginePatch { location: mount.location(), what, conditional: false, command })
    };
    listed.chain(mapped).filter_map(patch).collect()
}

/// Whether a path lies among the packages of an image.
fn is_installed(path: &str) -> bool {
    INSTALLED.is_match(path)
}

/// The patches of a script and of all that it brings in, each once.
pub(crate) fn patches_in(script: &Script) -> Vec<EnginePatch> {
    let mut patches: Vec<EnginePatch> = Vec::new();
    for command in script.commands() {
        let Some(what) = effect(command) else { continue };
        let span = &command.span;
        let location = Location::new(span.file(), span.line(), span.range());
        if patches.iter().all(|known| known.location != location) {
            patches.push(EnginePatch {
                location,
                what,
                conditional: command.conditional,
                command: span.text().into(),
            });
        }
    }
    patches
}

fn effect(command: &Command) -> Option<&'static str> {
    let texts: Vec<_> = command.words.iter().map(Word::text).collect();
    let is_wrapper =
        |word: &&str| matches!(*word, "sudo" | "env" | "command" | "exec" | "time") || word.contains('=');
    let words: Vec<_> = texts.iter().map(String::as_str).skip_while(is_wrapper).collect();
    let (program, arguments) = words.split_first()?;
    let has = |wanted: &[&str]| arguments.iter().any(|word| wanted.contains(word));
    let is_engine_file = |path: &str| is_installed(path) || FINDS_ENGINE.is_match(path);
    let in_place = |word: &&str| {
        word.starts_with("--in-place") || ["-i", "-pi", "-Ei"].iter().any(|it| word.starts_with(it))
    };
    if words.iter().any(|word| EVAL_CLIENT.is_match(word)) {
        return None;
    }
    if command.output.as_ref().is_some_and(|file| is_engine_file(&file.text())) {
        return Some("overwrites installed sources");
    }
    match program.rsplit('/').next().unwrap_or(program) {
        "patch" if !has(&["--dry-run"]) => Some("applies a patch"),
        "git" if has(&["apply", "am", "cherry-pick"]) && !has(&["--check"]) => Some("applies a patch"),
        "sed" | "perl" if arguments.iter().any(in_place) => {
            let is_source = |path: &&str| {
                is_engine_file(path) || [".py", ".cu", ".cuh"].iter().any(|it| path.ends_with(it))
            };
            arguments.iter().any(is_source).then_some("edits installed sources in place")
        }
        "cp" | "mv" | "install" | "ln" | "rsync" | "tee" => arguments
            .last()
            .is_some_and(|target| is_engine_file(target))
            .then_some("overwrites installed sources"),
        "echo" | "printf" => None,
        _ if installs_engine(&words) => Some("installs another build of the engine or its kernels"),
        _ if arguments.first().is_some_and(|file| PATCH_PROGRAM.is_match(file)) && is_python(program) => {
            Some("runs a program that patches the engine")
        }
        _ if is_python(program) && rewrites_engine(command, arguments) => {
            Some("rewrites installed sources from Python")
        }
        _ => None,
    }
}

fn is_python(program: &str) -> bool {
    program.to_ascii_lowercase().contains("python") || program.contains("$PY")
}

fn installs_engine(words: &[&str]) -> bool {
    let installs = |pair: &[&str]| pair[1] == "install" && pair[0].trim_end_matches('3').ends_with("pip");
    let Some(at) = words.windows(2).position(installs) else { return false };
    let arguments = &words[at + 1..];
    let is_package = |pair: &[&str]| !pair[0].ends_with("index-url") && ENGINE_PACKAGE.is_match(pair[1]);
    arguments.windows(2).any(is_package)
}

fn rewrites_engine(command: &Command, arguments: &[&str]) -> bool {
    let code = format!("{} {}", arguments.join(" "), command.input.as_ref().map_or("", |input| input.text()));
    WRITES.is_match(&code) && (is_installed(&code) || FINDS_ENGINE.is_match(&code))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{files::MemoryFiles, shell::Shell};

    fn patches(text: &str) -> usize {
        patches_in(&Shell::new(Arc::new(MemoryFiles::new())).follow_text("s.sh", text).unwrap()).len()
    }

    #[test]
    fn each_way_to_change_the_engine_is_found() {
        for text in [
            "cd /opt && git apply -p1 fix.diff",
            "patch -p1 < fix.diff",
            "F=/sgl-workspace/sglang/a.py\nsed -i s/a/b/ \"$F\"",
            "sed -i s/a/b/ \"$root/executor.py\"",
            "sudo cp mine.py /usr/lib/python3/dist-packages/vllm/",
            "cat > /opt/site-packages/sitecustomize.py <<E\nx\nE\n",
            "python3 -m pip install -U 'sglang[all]==0.5.1'",
            "uv pip install git+https://example.com/me/vllm.git@fix",
            "pip3 install /w/vllm-0.1-py3-none-any.whl",
            "python3 \"$(dirname \"$0\")/patch_scheduler.py\"",
            "python3 - <<E\nimport vllm\nopen(vllm.__file__, 'w').write('')\nE\n",
        ] {
            assert_eq!(patches(text), 1, "{text}");
        }
    }

    #[test]
    fn setup_that_leaves_the_engine_alone_is_not() {
        for text in [
            "# patch -p1 < fix.diff\necho pip install vllm",
            "git apply --check fix.diff",
            "pip install -q datasets sglang-router vllm-router",
            "sed -i s/a/b/ config.yaml; sed -n 1p /sgl-workspace/a.py",
            "cp /opt/site-packages/vllm/a.py /tmp/",
            "export LD_LIBRARY_PATH=/opt/site-packages/nvidia",
            "python3 patch_swebench_agent.py; python3 dispatch.py",
            "python3 - <<E\nopen('config.json', 'w').write('{}')\nE\n",
        ] {
            assert_eq!(patches(text), 0, "{text}");
        }
    }
}
