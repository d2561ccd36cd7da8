//! The programs that start a container: Docker and its like, Apptainer, and Slurm with enroot.

use std::ptr;

use inferx_config::shell::{Withheld, exports_all};

use super::{
    command::{Argument, Entry, Environment, Variable, Word},
    env_file::Grammar,
    image,
    mount::Mount,
    options::{Dialect, Options, Valued, from_subcommand},
    reader::{Reader, Scope, last_name},
    text::Text,
};
use crate::check::Doubt;

/// Apptainer sets a variable that has one of these before its name.
const PREFIXES: [&str; 2] = ["APPTAINERENV_", "SINGULARITYENV_"];
/// With one of these switches it passes on no other variable.
const CLEANING: [&str; 6] = ["e", "cleanenv", "C", "containall", "compat", "oci"];
/// In this variable, `sbatch` hands its `--export` to the job's steps.
pub(super) const EXPORT_VARIABLE: &str = "SLURM_EXPORT_ENV";

/// What one of these programs is asked to do.
#[derive(Clone, Copy)]
pub(super) enum Runner {
    DockerRun,
    DockerExec,
    DockerPull,
    ApptainerRun,
    ApptainerExec,
    ApptainerInstance,
    /// It makes an image file.
    Import,
    Step,
    Job,
}

impl Runner {
    /// The runner with which `words` start, and the words after its name.
    pub(super) fn of(words: &[Argument]) -> Option<(Self, &[Argument])> {
        let name = |at: usize| words.get(at).map_or("", Argument::program);
        // The program may be given from outside, as in `$CONTAINER_RUNTIME run`.
        let is_given = name(0).starts_with('$') && matches!(name(1), "run" | "exec" | "pull");
        let has_file =
            || words.iter().any(|it| it.text().starts_with("docker://") || image::is_file(it.text()));
        let is_apptainer = matches!(name(0), "apptainer" | "singularity") || is_given && has_file();
        let names_docker =
            || ["docker", "podman", "container"].iter().any(|it| name(0).to_lowercase().contains(it));
        let is_docker = matches!(name(0), "docker" | "podman" | "nerdctl" | "podman-hpc")
            || is_given && !is_apptainer && names_docker();
        let after = words.get(1..)?;
        let after = if is_docker || is_apptainer { from_subcommand(after) } else { after };
        let subcommand = |at: usize| after.get(at).map_or("", Argument::text);
        let (runner, length) = match (name(0), subcommand(0), subcommand(1)) {
            (_, "container", "run" | "create") if is_docker => (Self::DockerRun, 2),
            (_, "run" | "create", _) if is_docker => (Self::DockerRun, 1),
            (_, "exec", _) if is_docker => (Self::DockerExec, 1),
            (_, "pull", _) if is_docker => (Self::DockerPull, 1),
            (_, "instance", "run" | "start") if is_apptainer => (Self::ApptainerInstance, 2),
            (_, "run", _) if is_apptainer => (Self::ApptainerRun, 1),
            (_, "exec", _) if is_apptainer => (Self::ApptainerExec, 1),
            (_, "pull" | "build", _) if is_apptainer => (Self::Import, 1),
            ("enroot", "import", _) => (Self::Import, 1),
            ("srun" | "salloc", ..) => (Self::Step, 0),
            ("sbatch", ..) => (Self::Job, 0),
            _ => return None,
        };
        Some((runner, &after[length..]))
    }
}

impl Reader {
    pub(super) fn contain(&mut self, runner: Runner, words: &[Argument], input: Option<&Text>, scope: Scope) {
        match runner {
            Runner::DockerRun => self.docker(words, input, scope),
            Runner::DockerExec => self.docker_exec(words, input, scope),
            Runner::DockerPull => self.pull(words.last(), words, scope),
            Runner::ApptainerRun => {
                self.apptainer(Options::of(words, Dialect::Apptainer), true, input, scope)
            }
            Runner::ApptainerExec => {
                self.apptainer(Options::of(words, Dialect::Apptainer), false, input, scope)
            }
            Runner::ApptainerInstance => {
                let options = Options::of(words, Dialect::Apptainer);
                let rest = options.rest;
                let unnamed = Vec::from_iter(rest.iter().take(1).chain(rest.iter().skip(2)).cloned());
                self.apptainer(Options { rest: &unnamed, ..options }, true, input, scope);
            }
            Runner::Import => self.pull(words.iter().find(|it| it.text().contains("://")), words, scope),
            Runner::Step | Runner::Job => {
                for scope in self.slurm(runner, words, Scope { depth: scope.depth + 1, ..scope }) {
                    match (runner, input) {
                        (Runner::Job, Some(code)) => self.follow(code, Some(&[]), scope),
                        // As after any wrapper, the program is looked for among the options.
                        _ => self.run(&[&[Argument::new("nohup".into())], words].concat(), input, scope),
                    }
                }
            }
        }
    }

    /// The scopes of a job or a step: one for each image that it may have.
    pub(super) fn slurm(&mut self, runner: Runner, words: &[Argument], mut scope: Scope) -> Vec<Scope> {
        let value = |name: &str| {
            let apart = |at: usize| words.get(at + 1).filter(|_| words[at].text() == name).cloned();
            (0..words.len()).find_map(|at| words[at].after(&format!("{name}=")).or_else(|| apart(at)))
        };
        let list = match runner {
            Runner::Job => value("--export").inspect(|it| _ = scope.job_export.get_or_insert(it.clone())),
            _ => value("--export").or_else(|| default_export(&scope)),
        };
        list.iter().for_each(|it| export(runner, it, &mut scope.environment));
        let unread = value("--export-file").map(|it| self.doubt(Doubt::Elsewhere, &it.usual().text, &scope));
        scope.doubts.extend(unread);
        let mounts = value("--container-mounts");
        let pairs = mounts.iter().flat_map(|it| it.text().split(','));
        scope.mounts.extend(Vec::from_iter(pairs.filter_map(|it| Mount::of_pair((&self.file, &scope), it))));
        value("--container-workdir").iter().for_each(|it| scope.go_to(it.text()));
        let name = value("--container-name").map(|it| it.text().to_owned());
        let Some(image) = value("--container-image") else {
            scope.container = name.and_then(|it| self.named.get(&it).copied()).unwrap_or(scope.container);
            return vec![scope];
        };
        let scopes = self.containers(&image, &scope);
        self.named.extend(name.zip(scopes.last().map(|it| it.container)));
        scopes
    }

    /// A container for each image that the word names on some branch.
    fn containers(&mut self, image: &Argument, outer: &Scope) -> Vec<Scope> {
        if let Some(&container) =
            self.named.get(last_name(image.text())).filter(|_| image::is_file(image.text()))
        {
            return vec![Scope { container, ..outer.clone() }];
        }
        let at = self.locate(&image.usual().text, outer);
        let said = |it: &&Word| !it.text.is_empty() && !it.has_default();
        let forms = Vec::from_iter(image.0.iter().filter(said));
        let forms = if forms.is_empty() { vec![image.usual()] } else { forms };
        forms.into_iter().map(|it| self.enter(Some(it), &at, outer.clone())).collect()
    }

    /// It only names an image, and may save it in a file.
    fn pull(&mut self, image: Option<&Argument>, words: &[Argument], scope: Scope) {
        let file = words.iter().map(Argument::program).find(|it| image::is_file(it));
        for inner in image.map(|it| self.containers(it, &scope)).unwrap_or_default() {
            self.found.containers[inner.container].saved_as = file.map(str::to_owned);
            self.named.extend(file.map(|it| (it.to_owned(), inner.container)));
        }
    }

    fn docker(&mut self, words: &[Argument], input: Option<&Text>, host: Scope) {
        let options = Options::of(words, Dialect::Docker);
        let Options { values, rest, .. } = &options;
        let Some((image, arguments)) = rest.split_first() else { return };
        let mut inner = Scope { environment: Environment::default(), depth: host.depth + 1, ..host.clone() };
        self.add_options(values, Dialect::Docker, &host.environment, &mut inner);
        // A word among the options that is given from outside may set variables.
        let taken = &words[..words.len() - rest.len()];
        let is_value = |it: &Argument| {
            values.iter().any(|option| option.words.as_ptr_range().contains(&ptr::from_ref(it)))
        };
        for word in taken.iter().filter(|it| !is_value(it)).map(Argument::usual) {
            let is_hidden = word.unknown == Some(0) && !word.has_default();
            let doubt = is_hidden.then(|| self.doubt(Doubt::Elsewhere, &word.text, &host));
            inner.doubts.extend(doubt);
        }
        for scope in self.containers(image, &inner) {
            self.named.extend(options.value("name").map(|it| (it.text().to_owned(), scope.container)));
            let entrypoint = options
                .value("entrypoint")
                .map(|it| Vec::from_iter(Some(it.clone()).filter(|it| !it.text().is_empty())));
            match input {
                Some(_) => self.run(&[&entrypoint.unwrap_or_default(), arguments].concat(), input, scope),
                None => self.start(entrypoint, arguments, scope),
            }
        }
    }

    fn docker_exec(&mut self, words: &[Argument], input: Option<&Text>, host: Scope) {
        let Options { values, rest, .. } = Options::of(words, Dialect::Docker);
        let Some((name, command)) = rest.split_first() else { return };
        let container = self.named.get(name.text()).copied().unwrap_or(host.container);
        let mut scope =
            Scope { container, environment: Environment::default(), depth: host.depth + 1, ..host.clone() };
        self.add_options(&values, Dialect::Docker, &host.environment, &mut scope);
        self.run(command, input, scope);
    }

    /// `run` starts the image's entrypoint, and `exec` does not.
    fn apptainer(&mut self, options: Options<'_>, is_run: bool, input: Option<&Text>, host: Scope) {
        let Some((image, arguments)) = options.rest.split_first() else { return };
        let mut inner = Scope { depth: host.depth + 1, ..host.clone() };
        let prefixed = inner
            .environment
            .0
            .extract_if(.., |it| PREFIXES.iter().any(|prefix| it.name.starts_with(prefix)));
        let prefixed = Vec::from_iter(prefixed);
        if options.switches.iter().any(|it| CLEANING.contains(it)) {
            inner.environment.withhold(&Withheld::AllBut(Vec::new()));
        }
        for variable in prefixed {
            let name = variable.name.part(variable.name.split_once('_').map_or("", |(_, it)| it));
            inner.environment.set(Variable { name, ..variable });
        }
        self.add_options(&options.values, Dialect::Apptainer, &host.environment, &mut inner);
        for scope in self.containers(image, &inner) {
            if is_run { self.start(None, arguments, scope) } else { self.run(arguments, input, scope) }
        }
    }

    /// The variables and the mounts among a runner's options.
    fn add_options(
        &mut self,
        values: &[Valued<'_>],
        dialect: Dialect,
        host: &Environment,
        scope: &mut Scope,
    ) {
        // Every `--env` wins over the files, which lie on the host.
        for path in values.iter().filter(|it| it.name == "env-file").map(|it| &it.value.usual().text) {
            let lookup = |name: &str| host.get(name);
            let grammar =
                if dialect == Dialect::Docker { Grammar::Literal } else { Grammar::Quoted(&lookup) };
            match self.find_needed(path, scope) {
                Some(text) => self.env_file(&text, grammar, &mut scope.environment),
                None => scope.doubts.push(self.doubt(Doubt::Elsewhere, path, scope)),
            }
        }
        let mut mounts = Vec::new();
        for option in values {
            let text = option.value.text();
            let is_list =
                dialect == Dialect::Apptainer && text.contains(',') && text.matches('=').count() > 1;
            let place = (self.file.as_str(), &*scope);
            match option.name {
                "env" if is_list => {
                    scope.environment.extend(option.value.0.iter().flat_map(Variable::listed))
                }
                "e" | "env" => self.add_variable(option, host, scope),
                "v" | "volume" => mounts.extend(Mount::of_pair(place, text)),
                "B" | "bind" => mounts.extend(text.split(',').filter_map(|it| Mount::of_pair(place, it))),
                "mount" => mounts.extend(Mount::of_fields(place, text)),
                _ => {}
            }
        }
        scope.mounts.extend(mounts);
        // Apptainer starts in the host's working folder, and its `--workdir` is for scratch files.
        let names: &[&str] = if dialect == Dialect::Docker { &["w", "workdir"] } else { &["pwd", "cwd"] };
        match values.iter().rfind(|it| names.contains(&it.name)) {
            Some(option) => scope.go_to(option.value.text()),
            None if dialect == Dialect::Docker => scope.folder.clear(),
            None => {}
        }
    }

    /// `--env NAME=value`, or `--env NAME`, which passes on the host's value.
    fn add_variable(&self, option: &Valued<'_>, host: &Environment, scope: &mut Scope) {
        let mut whole = Text::default();
        option.words.iter().for_each(|it| whole.push(&it.usual().text));
        let entry =
            if option.is_in_cluster { Some(Entry::Piece(None)) } else { whole.location().map(Entry::Words) };
        for form in &option.value.0 {
            match Variable::assigned(form, entry.clone()) {
                Some(it) if it.value.is_some() => scope.environment.set(it),
                Some(it) => {
                    let own = host.0.iter().rfind(|own| *own.name == *it.name);
                    let value = own.and_then(|it| it.value.clone());
                    let is_withheld = own.is_some_and(|it| !it.is_certain());
                    scope.environment.set(Variable { value, entry: Some(Entry::Passed), is_withheld, ..it });
                }
                None => scope.doubts.push(self.doubt(Doubt::Elsewhere, &form.text, scope)),
            }
        }
    }
}

/// The `--export` of a step that has none of its own.
fn default_export(scope: &Scope) -> Option<Argument> {
    let set = |name| scope.environment.0.iter().rfind(|it| it.name() == name && it.is_certain());
    let variable = set("SRUN_EXPORT_ENV").or_else(|| set(EXPORT_VARIABLE));
    variable.and_then(|it| Some(Argument(vec![it.value.clone()?]))).or_else(|| scope.job_export.clone())
}

/// Applies Slurm's `--export`. A name alone passes on the value that it has where the job is submitted.
fn export(runner: Runner, list: &Argument, environment: &mut Environment) {
    environment.withhold(&Withheld::by_export(list.text()));
    let listed = Vec::from_iter(list.0.iter().flat_map(Variable::listed));
    // With `ALL`, `srun` keeps the value of a variable that is already set. `sbatch` does not.
    let keeps = matches!(runner, Runner::Step) && exports_all(list.text());
    let is_kept = |own: &&Variable| keeps && listed.iter().any(|it| it.name() == own.name());
    let kept = Vec::from_iter(environment.0.iter().filter(is_kept).cloned());
    environment.extend(listed.into_iter().chain(kept));
    let list = list.usual();
    let names = list.text().split(',').filter(|it| !matches!(&*it.to_uppercase(), "ALL" | "NONE" | "NIL"));
    let passed = names.filter_map(|it| Variable::assigned(&list.part(it), Some(Entry::Passed)));
    let is_new = |it: &Variable| environment.0.iter().all(|own| own.name() != it.name());
    environment.extend(Vec::from_iter(passed.filter(is_new)));
}
