//! What the readers of every kind of file share: the files, what has been found, and where a command runs.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, LazyLock},
};

use inferx_config::{
    files::Files,
    shell::Shell,
    yaml::{Location, Problem, Source},
};
use inferx_registry::ImageRef;
use regex::Regex;

use super::{
    command::{Argument, Command, Environment, Word},
    image::Image,
    kubernetes::Map,
    mount::Mount,
    text::Text,
};
use crate::{
    check::{Doubt, Finding},
    engine::Engine,
    pattern,
};

/// How deep shells and containers may start each other.
pub(super) const MAX_DEPTH: usize = 12;
/// How many words a command may have.
const MAX_WORDS: usize = 10_000;
pub(super) const SHELLS: [&str; 5] = ["bash", "sh", "zsh", "dash", "ash"];

/// What has been found in the files.
#[derive(Debug, Default)]
pub(super) struct Found {
    pub(super) commands: Vec<Command>,
    pub(super) containers: Vec<Container>,
    /// The items of every `command` and `args` list in order, each with whether it is one word and not code.
    pub(super) items: Vec<(Location, bool)>,
    /// The words that a router is given too, or that a script deletes by their name.
    pub(super) read_by_others: HashSet<Location>,
    /// Why a file that was asked for could not be read, or not all of it.
    pub(super) problems: Vec<(String, Finding)>,
    pub(super) sources: HashMap<String, Arc<Source>>,
}

/// A place where commands run, or an image that is only named. A script's own host is one without an image.
#[derive(Debug)]
pub(super) struct Container {
    /// The file that was asked for.
    pub(super) file: String,
    pub(super) location: Location,
    pub(super) image: Option<Image>,
    /// What it runs that was not read. If it has no command of an engine, that may hide one.
    pub(super) unread: Vec<Finding>,
    /// The image file that a script makes of its image.
    pub(super) saved_as: Option<String>,
    /// The words of each command that it runs, empty where unknown, and their places.
    pub(super) lines: Vec<(Vec<String>, Vec<Location>)>,
    /// Its name as a compose service, or in a pod.
    pub(super) name: Option<String>,
    /// Whether it has settings and no image, as the part of a file that is merged into another does.
    pub(super) is_patch: bool,
}

/// What a command finds around it.
#[derive(Clone, Debug, Default)]
pub(super) struct Scope {
    pub(super) container: usize,
    pub(super) environment: Environment,
    pub(super) doubts: Vec<Finding>,
    pub(super) mounts: Vec<Mount>,
    /// The working folder. It is empty where nothing has set it.
    pub(super) folder: String,
    /// The files of a pod's volumes, each with its volume's name and its path in that.
    pub(super) volumes: Vec<(String, Mount)>,
    /// The `--export` of the Slurm job that it is in, which holds for the job's steps too.
    pub(super) job_export: Option<Argument>,
    /// The namespace in Kubernetes, if the manifest gives one.
    pub(super) namespace: Option<String>,
    /// The releases that are installed over the image's own, such as `vllm==0.10.2`.
    pub(super) installs: Vec<Text>,
    /// The scripts that lead to it, each with its container.
    pub(super) scripts: Vec<(usize, Option<Location>)>,
    /// Whether only some branches of a script lead to it.
    pub(super) is_conditional: bool,
    /// How many shells and containers it is in.
    pub(super) depth: usize,
}

impl Scope {
    /// Whether it has a variable of some engine.
    pub(super) fn sets_an_engine(&self) -> bool {
        self.environment.0.iter().any(|it| Engine::ALL.iter().any(|engine| engine.owns_variable(it.name())))
    }
}

pub(super) struct Reader {
    files: Arc<dyn Files>,
    pub(super) shell: Shell,
    pub(super) found: Found,
    /// The file that was asked for.
    pub(super) file: String,
    /// An image that starts vLLM by itself, though its name does not say so.
    pub(super) vllm_image: Option<ImageRef>,
    /// The ConfigMaps and Secrets, by kind and name.
    pub(super) maps: HashMap<(String, String), Vec<Map>>,
    /// The files that this one writes, by their last name. `None` is a text that is not known.
    pub(super) written: HashMap<String, Option<Text>>,
    /// Its containers that have a name, or an image file.
    pub(super) named: HashMap<String, usize>,
    /// How many pieces of shell code it has followed.
    pub(super) followed: usize,
}

impl Reader {
    pub(super) fn new(files: Arc<dyn Files>, vllm_image: Option<ImageRef>) -> Self {
        let (found, file, maps, written, named, followed) = Default::default();
        Self {
            shell: Shell::new(Arc::clone(&files)),
            files,
            found,
            file,
            vllm_image,
            maps,
            written,
            named,
            followed,
        }
    }

    /// `None` if there is no such file.
    pub(super) fn open(&mut self, path: &str) -> Result<Option<Arc<Source>>, Problem> {
        let path = self.files.real_path(path).map_err(|error| Problem::unread(path, error))?;
        if !self.found.sources.contains_key(&path) {
            let source = Source::read(&*self.files, &path)?;
            self.found.sources.extend(source.map(|it| (path.clone(), Arc::new(it))));
        }
        Ok(self.found.sources.get(&path).cloned())
    }

    /// The file at `path` from the folder of `other`. `None` if there is none.
    pub(super) fn beside(&mut self, other: &str, path: &str) -> Result<Option<Arc<Source>>, Problem> {
        let found = self.open(&relative(other, path))?;
        found.iter().try_for_each(|it| check_line_endings(it))?;
        Ok(found)
    }

    /// As [`Self::beside`], for a file without which the one that was asked for is not read in full.
    pub(super) fn needed(&mut self, other: &str, path: &str) -> Option<Arc<Source>> {
        self.beside(other, path).unwrap_or_else(|it| self.unopened(&it))
    }

    /// Notes why a file that is there could not be read.
    pub(super) fn unopened<T>(&mut self, problem: &Problem) -> Option<T> {
        self.problem(Doubt::Broken, problem.message(), problem.location());
        None
    }

    /// The releases of an engine that `code` installs, by name or from a file of requirements.
    pub(super) fn installs(&mut self, code: &Text, scope: &Scope) -> Vec<Text> {
        const INSTALL: &str = r#"(?m)^[^#\n]*\binstall\b(?:[^&;|#\n]|\\\n)*[\s"']"#;
        const PIN: &str = r"((?:vllm|sglang)(?:\[[\w,-]*\])?==[\w.]+)";
        static NAMED: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{INSTALL}{PIN}")));
        static LISTED: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("(?m)^{PIN}")));
        static LIST: LazyLock<Regex> =
            LazyLock::new(|| pattern(&format!(r"{INSTALL}(?:-r|--requirement)[ =]+([\w./-]+)")));
        let matches = |regex: &Regex, text: &Text| {
            Vec::from_iter(regex.captures_iter(text).filter_map(|it| Some(text.slice(it.get(1)?.range()))))
        };
        let lists = matches(&LIST, code).into_iter().filter_map(|it| self.find(&it, scope).ok().flatten());
        lists.flat_map(|it| matches(&LISTED, &it)).chain(matches(&NAMED, code)).collect()
    }

    /// A new container, and the scope of its command.
    pub(super) fn enter(&mut self, image: Option<&Word>, at: &Location, outer: Scope) -> Scope {
        let image = image.map(Image::new);
        let location = image.as_ref().and_then(|it| it.text.location()).unwrap_or_else(|| at.clone());
        let (file, (unread, saved_as, lines, name, is_patch)) = (self.file.clone(), Default::default());
        self.found.containers.push(Container {
            file,
            location,
            image,
            unread,
            saved_as,
            lines,
            name,
            is_patch,
        });
        Scope { container: self.found.containers.len() - 1, ..outer }
    }

    /// Where `text` is written, or else the container.
    pub(super) fn locate(&self, text: &Text, scope: &Scope) -> Location {
        text.location().unwrap_or_else(|| self.found.containers[scope.container].location.clone())
    }

    pub(super) fn doubt(&self, doubt: Doubt, text: &Text, scope: &Scope) -> Finding {
        Finding::unknown(doubt, text, &self.locate(text, scope))
    }

    /// Notes what the container runs, and was not read.
    pub(super) fn unread(&mut self, doubt: Doubt, text: &Text, scope: &Scope) {
        let finding = self.doubt(doubt, text, scope);
        self.found.containers[scope.container].unread.push(finding);
    }

    /// Names the container of a compose service or a pod, and notes whether it is a patch.
    pub(super) fn name(&mut self, name: Option<&str>, has_arguments: bool, scope: &Scope) {
        let has_settings = has_arguments || scope.sets_an_engine();
        let container = &mut self.found.containers[scope.container];
        (container.name, container.is_patch) =
            (name.map(str::to_owned), has_settings && container.image.is_none());
    }

    /// Whether a command of `count` words is past the limit. That is then noted.
    pub(super) fn refuses_words(&mut self, count: usize, location: &Location) -> bool {
        if count > MAX_WORDS {
            self.problem(Doubt::Broken, &format!("a command has more than {MAX_WORDS} words"), location);
        }
        count > MAX_WORDS
    }

    pub(super) fn problem(&mut self, doubt: Doubt, subject: &str, location: &Location) {
        self.found.problems.push((self.file.clone(), Finding::unknown(doubt, subject, location)));
    }
}

pub(super) fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `path` from the folder of `file`.
pub(super) fn relative(file: &str, path: &str) -> String {
    let folder = if path.starts_with('/') { "" } else { &file[..file.len() - last_name(file).len()] };
    format!("{folder}{}", path.trim_start_matches("./"))
}

/// Docker and the shells would take such a file for one line.
pub(super) fn check_line_endings(file: &Source) -> Result<(), Problem> {
    match file.text().contains('\r') && !file.text().contains('\n') {
        true => Err(file.problem(0..0, "its lines end in CR alone: save it with LF")),
        false => Ok(()),
    }
}
