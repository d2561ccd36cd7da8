//! Follows a command line through `srun`, `docker run`, `apptainer` and `sh -c` to an engine's server.

use std::{collections::HashSet, sync::LazyLock};

use inferx_config::engine::Names;
use inferx_config::shell::Withheld;
use regex::Regex;

use super::{
    command::{Argument, Command, MAX_VARIABLES, Variable, Word},
    mount::Mount,
    reader::{MAX_DEPTH, Reader, SHELLS, Scope, last_name},
    runner::Runner,
    text::Text,
};
use crate::{
    check::{Doubt, Finding, Process},
    engine::Engine,
    pattern,
};

const MAX_CONTAINERS: usize = 100_000;

/// After one of these, any word may be the program.
const WRAPPERS: &str = "exec env nohup sudo time timeout setsid numactl taskset stdbuf tini dumb-init mpirun";
/// These hand a string to a shell.
const RELAYS: &str = "ssh pdsh tmux screen su runuser flock script";
/// A script in vLLM's image, which starts only Ray.
const RAY_SCRIPT: &str = "multi-node-serving.sh";

impl Reader {
    /// Starts a container's command. Without an `entrypoint`, it is the image's own.
    pub(super) fn start(
        &mut self,
        entrypoint: Option<Vec<Argument>>,
        arguments: &[Argument],
        mut scope: Scope,
    ) {
        let image = self.found.containers[scope.container].image.as_ref();
        let program = arguments.first().and_then(|it| {
            let text = &it.usual().text;
            Some(text.part(text.split_whitespace().next()?))
        });
        let first = program.as_deref().map_or("", last_name);
        let has_flags = arguments.iter().take(2).any(|it| it.text().starts_with("--"));
        let is_vllm = image.is_some_and(|it| match &it.repository {
            Some(own) if last_name(own.repository()).contains("vllm-openai") => true,
            Some(own) => has_flags && self.vllm_image.as_ref().is_some_and(|it| it.name() == own.name()),
            None => has_flags && (self.vllm_image.is_some() || it.text.to_lowercase().contains("vllm")),
        });
        let is_program = SHELLS.contains(&first) || first.starts_with("python") || first == "vllm";
        let repository = image.and_then(|it| it.repository.as_ref());
        let starts_itself = repository.is_some_and(|it| last_name(it.repository()).contains("vllm-openai"));
        let is_misplaced = starts_itself && entrypoint.is_none() && (is_program || first == "serve");
        let doubt = program
            .as_ref()
            .filter(|_| is_misplaced)
            .map(|it| self.doubt(Doubt::AfterEntrypoint, it, &scope));
        scope.doubts.extend(doubt);
        let own = ["vllm", "serve"].into_iter().filter(|_| is_vllm && !is_program);
        let mut words = entrypoint.unwrap_or_else(|| own.map(|it| Argument::new(it.into())).collect());
        words.extend_from_slice(arguments);
        static SHELL_WORD: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^(?:\w+=|(?:exec|export|source|cd)$)"));
        if let [first, _, ..] = &words[..]
            && let Some(found) = SHELL_WORD.find(first.text())
        {
            let why = format!("no shell reads the command, so `{}` is taken for its program", found.as_str());
            scope.doubts.push(Finding::unknown(
                Doubt::Broken,
                &why,
                &self.locate(&first.usual().text, &scope),
            ));
        }
        match &words[..] {
            // Some operators and entrypoints hand a lone argument to a shell.
            [code] if code.text().contains(' ') => self.follow(&code.usual().text, Some(&[]), scope),
            words => self.run(words, None, scope),
        }
    }

    /// One command line, with the here-document that it reads.
    pub(super) fn run(&mut self, words: &[Argument], input: Option<&Text>, mut scope: Scope) {
        if self.found.containers.len() > MAX_CONTAINERS || scope.depth > MAX_DEPTH {
            let at = self.locate(&Text::default(), &scope);
            return self.problem(
                Doubt::Broken,
                "it starts too many containers, or too deep in each other",
                &at,
            );
        }
        let is_among = |list: &str, name: &str| list.split(' ').any(|it| it == name);
        let (mut is_program, mut relays) = (true, false);
        for (at, word) in words.iter().enumerate() {
            let (rest, name) = (&words[at + 1..], word.program());
            let runner = Runner::of(&words[at..])
                .filter(|(it, _)| is_program || !matches!(it, Runner::Step | Runner::Job));
            let before = match at.checked_sub(1).map_or("", |it| words[it].program()) {
                "vllm.entrypoints.cli.main" => "vllm",
                "sglang.cli.main" => "sglang",
                other => other,
            };
            let engine = server(before, name);
            let has_code = rest.iter().take(3).any(|it| matches!(it.text(), "-c" | "-lc" | "-ec"));
            let is_shell = SHELLS.contains(&name) && (is_program || has_code);
            if let Some([own, others]) =
                (runner.is_some() || engine.is_some() || is_shell).then(|| branches(words, word)).flatten()
            {
                scope.depth += 1;
                self.run(&own, input, scope.clone());
                return self.run(&others, input, scope);
            }
            let is_script = [".sh", ".sbatch", ".slurm"].iter().any(|it| name.ends_with(it))
                && !word.text().contains(['=', ' ']);
            match (runner, engine) {
                (Some((runner, rest)), _) => return self.contain(runner, rest, input, scope),
                (_, Some(engine)) => {
                    self.note_line(words, &scope);
                    return self.serve(engine, &words[at..], scope);
                }
                _ if is_shell => return self.shell(rest, input, scope),
                _ if is_program && is_script => return self.script(word, rest, scope),
                _ => {}
            }
            let relayed = word.after("--wrap=").or_else(|| relays.then(|| word.clone()));
            if let Some(code) = relayed.filter(|it| it.text().contains(' ')) {
                self.code(&code, &[], &scope);
            }
            if name.ends_with("launch_router") {
                self.found.read_by_others.extend(rest.iter().flat_map(|it| &it.0).filter_map(Word::location));
            }
            if takes_engine_flags(before, name, rest.first().map_or("", Argument::text)) {
                self.unread(Doubt::OtherProgram, &word.usual().text, &scope);
            } else if may_serve(name) || at == 0 && word.usual().known().is_empty() {
                self.unread(Doubt::NoServer, &word.usual().text, &scope);
            }
            if is_program {
                if matches!(name, "env" | "exec" | "sudo") {
                    scope.environment.withhold(&Withheld::by(name, rest.iter().map(Argument::text)));
                }
                let assigned = word.0.iter().filter_map(|it| Variable::assigned(it, None));
                scope.environment.extend(assigned.filter(|it| it.value.is_some()));
            }
            relays |= is_program && is_among(RELAYS, name) || name == "--wrap";
            is_program &= at > 0 || is_among(WRAPPERS, name) || !word.usual().is_known();
        }
        self.note_line(words, &scope);
        if let Some(code) = input.filter(|_| relays) {
            self.follow(code, Some(&[]), scope);
        }
    }

    fn note_line(&mut self, words: &[Argument], scope: &Scope) {
        // A module that is mounted into a package does not have to be in the image.
        let mounted = scope.mounts.iter().filter_map(|it| it.inner.split_once("-packages/"));
        let mounted = Vec::from_iter(mounted.map(|(_, it)| it.trim_end_matches(".py").replace('/', ".")));
        let is_shown =
            |it: &Word| it.is_known() && !mounted.iter().any(|module| it.text().starts_with(module));
        let known =
            |it: &Word| (if is_shown(it) { it.text() } else { "" }.to_owned(), self.locate(&it.text, scope));
        let line = words.iter().map(Argument::usual).map(known).collect();
        self.found.containers[scope.container].lines.push(line);
    }

    /// `words` start with the last one of the program.
    fn serve(&mut self, engine: Engine, words: &[Argument], scope: Scope) {
        static OPTIONS: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?i)^\$\{?(?:[@*]|\w*(?:arg|opt|flag|param))"));
        let program = words[0].usual();
        let possible = |it: &&Word| !it.condition.excludes(&program.condition);
        let arguments = Vec::from_iter(words[1..].iter().flat_map(|it| &it.0).filter(possible).cloned());
        let at = self.locate(&program.text, &scope);
        if self.refuses_words(arguments.len(), &at) {
            return;
        }
        // `--omni` starts vLLM-Omni, which has flags of its own.
        if let Some(word) = arguments.iter().find(|it| matches!(it.text(), "--omni" | "--help" | "-h")) {
            let doubt = if word.text() == "--omni" { Doubt::OtherProgram } else { Doubt::NoServer };
            return self.unread(doubt, &word.text, &scope);
        }
        let parts = Vec::from_iter(arguments.iter().flat_map(|it| it.text().splitn(2, '=')));
        let named = parts.windows(2).filter(|it| engine.profile().config_flags.contains(&it[0]));
        let configs: Option<Vec<_>> = named.map(|it| self.find_needed(it[1], &scope)?.location()).collect();
        // The checker takes a first word for the model, which it may not be.
        let first = arguments
            .first()
            .filter(|it| it.unknown == Some(0) && (!it.has_default() || arguments.len() == 1));
        let hides_flags = first.filter(|it| program.text().contains('.') || OPTIONS.is_match(it.text()));
        let doubt =
            hides_flags.filter(|it| !it.is_lost).map(|it| self.doubt(Doubt::Elsewhere, &it.text, &scope));
        let unexpanded = arguments.iter().filter_map(|it| it.unexpanded.as_ref());
        let unexpanded = Vec::from_iter(unexpanded.map(|it| self.doubt(Doubt::Unexpanded, it, &scope)));
        let is_over_source = |it: &&Mount| {
            ["-packages", "/python"]
                .iter()
                .any(|top| it.inner.contains(&format!("{top}/{}/", engine.package())))
                && it.inner.ends_with(".py")
        };
        if scope.environment.is_overfull() {
            self.problem(Doubt::Broken, &format!("it has more than {MAX_VARIABLES} variables"), &at);
        }
        let patches = scope.mounts.iter().filter(is_over_source).map(|it| {
            Finding::unknown(Doubt::Broken, &format!("{} is put into the engine's own source", it.inner), &at)
        });
        let patches = Vec::from_iter(patches);
        let image = self.found.containers[scope.container].image.as_ref().and_then(|it| it.reference.clone());
        self.found.commands.push(Command {
            file: self.file.clone(),
            location: at,
            engine,
            process: if program.text().starts_with("dynamo.") {
                Process::DynamoWorker
            } else {
                Process::Server
            },
            image,
            arguments,
            environment: scope.environment.0,
            doubts: scope.doubts.into_iter().chain(doubt).chain(unexpanded).chain(patches).collect(),
            is_conditional: scope.is_conditional,
            container: scope.container,
            installs: scope.installs,
            configs: configs.unwrap_or_default(),
        });
    }

    fn shell(&mut self, mut words: &[Argument], input: Option<&Text>, scope: Scope) {
        let mut has_code = false;
        while let Some(option) = words.first().map(Argument::text).filter(|it| it.starts_with(['-', '+'])) {
            let is_short = !option.starts_with("--");
            has_code |= is_short && option.contains('c');
            words = words.get(1 + usize::from(is_short && option.ends_with('o'))..).unwrap_or_default();
        }
        match (words.split_first(), input) {
            (Some((code, rest)), _) if has_code => self.code(code, rest.get(1..).unwrap_or_default(), &scope),
            (Some((path, rest)), None) => self.script(path, rest, scope),
            (_, Some(code)) => self.follow(code, Some(words), scope),
            (None, None) => {}
        }
    }

    /// Of the code's forms, only those that bring in new text are worth following.
    fn code(&mut self, code: &Argument, arguments: &[Argument], scope: &Scope) {
        let mut seen = HashSet::new();
        for form in &code.0 {
            let before = seen.len();
            seen.extend(form.text.origins().flat_map(|it| it.span()));
            if seen.len() > before || code.0.len() == 1 {
                self.follow(&form.text, Some(arguments), scope.clone());
            }
        }
    }

    fn script(&mut self, path: &Argument, arguments: &[Argument], mut scope: Scope) {
        // A program need not be text.
        let Ok(Some(code)) = self.find(path.text(), &scope) else {
            if path.program() != RAY_SCRIPT {
                self.unread(Doubt::Elsewhere, &path.usual().text, &scope);
            }
            // An image's own entrypoint most often ends by running its arguments.
            return self.run(arguments, None, Scope { depth: scope.depth + 1, ..scope });
        };
        // A script may submit itself, which adds nothing. It may also start itself in a container.
        let start = (scope.container, code.location());
        if !scope.scripts.contains(&start) {
            scope.scripts.push(start);
            self.follow(&code, Some(arguments), scope);
        }
    }
}

/// The engine whose server a command that ends in these two words starts.
fn server(before: &str, word: &str) -> Option<Engine> {
    let starts = |command: &&str| command.split_once(' ').map_or(word == *command, |it| it == (before, word));
    Names::all().find(|(_, it)| it.commands.iter().any(starts))?.0
}

/// Whether `word`, between these two, is a program that runs an engine with its flags and is not its server.
fn takes_engine_flags(before: &str, word: &str, next: &str) -> bool {
    static MODULE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"^(?:sglang_router\.launch_server|vllm\.entrypoints\.|sglang\.srt\.entrypoints\.|dynamo\.(?:sglang|vllm)\.",
            r"|sglang\.(?:compile_deep_gemm|bench(?:_|mark\.)(?:one_batch|offline_throughput)))",
        ))
    });
    match (before, word) {
        ("vllm", "run-batch" | "launch") => true,
        ("vllm", "bench") => next != "serve",
        ("-m", _) => MODULE.is_match(word) && word != "vllm.entrypoints.cli.main",
        _ => matches!(word, "trtllm-bench" | "trtllm-eval"),
    }
}

/// Whether it is a Python program, or another of an engine's entry points, which may take its flags.
fn may_serve(word: &str) -> bool {
    word.ends_with(".py")
        || ["vllm.entrypoints.", "sglang.srt.", "sglang.cli.", "dynamo.sglang.", "dynamo.vllm."]
            .iter()
            .any(|it| word.starts_with(it))
}

/// If branches build different command lines: the words that can go with `program`, and those that go without.
fn branches(words: &[Argument], program: &Argument) -> Option<[Vec<Argument>; 2]> {
    let [Word { condition: own, .. }] = &program.0[..] else { return None };
    let those = |fits: &dyn Fn(&Word) -> bool| {
        Vec::from_iter(words.iter().filter(|it| it.0.iter().any(fits)).cloned())
    };
    let with = those(&|it| !it.condition.excludes(own));
    (with.len() < words.len()).then(|| [with, those(&|it| !it.condition.implies(own))])
}
