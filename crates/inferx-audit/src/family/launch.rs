//! What one family launches, as invocations, and the edits of those in its files.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::{Arc, OnceLock},
};

use inferx_config::{
    edit::Group,
    files::Changes,
    launch::{Index, Launch, Launches, ModelTable, OutsideKind, Recipe, Role, Variant},
    matrix,
    repo::{Family, Repository},
    shell::{Environment, Script, Shell},
    yaml::{Document, Location, Problem, Source},
};
use inferx_registry::PortError;

use super::{config_files, environment, model_table, recipe, recipe_edit::Editors, script, script_edit};
use crate::{
    Memo,
    check::{Doubt, Edit, Finding, Invocation, Obstacle, Policy, Review},
    engine::Engine,
};

/// A repository, with what has been read of its launch files.
#[derive(Debug)]
pub(super) struct Project<'a> {
    pub(super) repository: &'a Repository,
    pub(super) launches: Launches<'a>,
    shell: Shell,
    /// Helper scripts are long. Each is followed once for each family.
    helpers: Memo<(String, String), Result<Arc<Script>, Problem>>,
    environment: OnceLock<Result<Option<Environment>, Problem>>,
    /// The families that share a file draft the same edit of it.
    guarded: Memo<Changes, Result<(), EditError>>,
}

/// Reads the launch files of one family.
pub(super) struct Reader<'a, 'r> {
    pub(super) project: &'a Project<'r>,
    pub(super) family: &'a Family,
    pub(super) engine: Engine,
    pub(super) policy: &'a Policy,
    pub(super) launch: Launch<'a>,
    pub(super) index: Index<'r>,
}

/// A family's invocations, each with its site, and what could not be made out.
#[derive(Default)]
pub(super) struct Reading<'a> {
    pub(super) invocations: Vec<Invocation>,
    pub(super) sites: Vec<Site<'a>>,
    pub(super) doubts: Vec<Finding>,
}

/// Where an invocation is written.
pub(super) enum Site<'a> {
    /// A role, or else the frontend.
    Recipe(Box<Variant<'a>>, Option<Role<'a>>),
    /// A script or a table of models, or a file that this script of the family's hands the server to.
    Script(String),
}

/// Why some edits were not made.
#[derive(Clone, Debug)]
pub(super) enum EditError {
    Refused(String),
    /// A file could not be read just now, which says nothing about them.
    Outage(PortError),
}

impl EditError {
    pub(super) fn new(why: &impl ToString, outage: Option<&PortError>) -> Self {
        outage.cloned().map_or_else(|| Self::Refused(why.to_string()), Self::Outage)
    }
}

impl From<String> for EditError {
    fn from(why: String) -> Self {
        Self::Refused(why)
    }
}

impl Site<'_> {
    /// Of the scripts, only the family's own is edited.
    pub(super) fn forbids(&self, edit: &Edit) -> Option<Obstacle> {
        let Self::Script(own) = self else { return None };
        edit.steps.iter().any(|step| step.location().file() != own).then_some(Obstacle::Helper)
    }
}

impl<'a> Project<'a> {
    pub(super) fn new(repository: &'a Repository) -> Self {
        let (launches, shell) = (Launches::new(repository), Shell::new(Arc::clone(repository.files())));
        let (helpers, environment, guarded) = Default::default();
        Self { repository, launches, shell, helpers, environment, guarded }
    }

    /// Holds `changes` to the scope guard, for all the families that use their files.
    pub(super) fn guard(&self, changes: &Changes) -> Result<(), EditError> {
        let answer = self.guarded.get(changes.clone(), || {
            let users = Group::new(self.repository, changes.paths().flat_map(|path| self.users(path)));
            users.guard(changes).map_err(|it| EditError::new(&it, it.outage()))
        });
        if matches!(answer, Err(EditError::Outage(_))) {
            self.guarded.forget(|it| matches!(it, Err(EditError::Outage(_))));
        }
        answer
    }

    /// The families that launch a file, or take an entry of it.
    pub(super) fn users(&self, path: &str) -> Vec<&'a Family> {
        match ModelTable::read(self.repository, path) {
            Ok(Some(table)) => table.users(self.repository, None),
            _ => Index::of(self.repository).map(|index| index.users(path)).unwrap_or_default(),
        }
    }

    /// The text of a script that has been followed.
    pub(super) fn text(&self, path: &str) -> Result<String, Problem> {
        Ok(Source::read(&**self.repository.files(), path)?.map_or(String::new(), |it| it.text().to_owned()))
    }

    /// A script that only submits a job names the folder that holds the job's `server*.sh`.
    fn helpers(&self, path: &str, engine: Engine) -> Result<Vec<String>, Problem> {
        let source = self.text(path)?;
        let named = source.split(|c: char| !c.is_ascii_alphanumeric() && !"/_-.".contains(c));
        let named = named.filter_map(|word| self.repository.path(&word[word.find("benchmarks/")?..]));
        let mut helpers = Vec::new();
        for folder in named.map(|it| folder_of(&it).to_owned()).collect::<BTreeSet<_>>() {
            let files =
                self.repository.files().list(&folder).map_err(|error| Problem::unread(&folder, error))?;
            let is_server = |it: &String| it.starts_with(&format!("{folder}/server")) && it.ends_with(".sh");
            helpers.extend(files.into_iter().filter(|it| is_server(it) && folder_of(it) == folder));
        }
        self.of_engine(helpers, engine)
    }

    /// Where one helper is named after the engine, those of other engines are left out. So is a script that
    /// only chooses among them, since every branch of it would count.
    fn of_engine(&self, helpers: Vec<String>, engine: Engine) -> Result<Vec<String>, Problem> {
        let name = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
        let named = |path: &str| Engine::named(name(path).trim_end_matches(".sh"));
        let Some(own) = helpers.iter().find(|it| named(it) == Some(engine)).map(|it| name(it)) else {
            return Ok(helpers);
        };
        let is_setting = |word: &str| {
            let variable = word.split_once('=').map_or("", |(name, _)| name);
            word.starts_with("--") || engine.owns_variable(variable) && !variable.ends_with("_WS_PATH")
        };
        let only_chooses = |text: String| {
            let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
            text.contains(&own)
                && !code.flat_map(|line| line.split([' ', '\t', '"', '\'', '('])).any(is_setting)
        };
        let mut kept = Vec::new();
        for helper in helpers {
            let is_needed = match named(&helper) {
                Some(its) => its == engine,
                None => !only_chooses(self.text(&helper)?),
            };
            kept.extend(is_needed.then_some(helper));
        }
        Ok(kept)
    }
}

impl<'a> Reader<'a, '_> {
    /// The launch with these documents for each recipe, and with the scripts as `edited` leaves them.
    pub(super) fn read<'d>(
        &self,
        recipes: impl Iterator<Item = &'d [Document]>,
        edited: &Changes,
    ) -> Result<Reading<'d>, PortError> {
        let (mut reading, mut problems) = (Reading::default(), self.launch.problems().to_vec());
        // A setup script starts no server, so it is not read wherever it is.
        for outside in self.launch.outside().iter().filter(|it| it.kind != OutsideKind::SetupScript) {
            reading.doubts.push(Finding::unknown(Doubt::Outside, &outside.reference, &outside.location));
        }
        for (recipe, documents) in self.launch.recipes().iter().zip(recipes) {
            self.read_recipe(recipe, documents, &mut reading);
        }
        for script in self.launch.scripts() {
            problems.extend(self.read_script(&script.path, edited, &mut reading).err());
        }
        reading
            .doubts
            .extend(problems.iter().map(|it| Finding::unknown(Doubt::Broken, it.message(), it.location())));
        problems.iter().find_map(Problem::outage).cloned().map_or(Ok(reading), Err)
    }

    fn read_recipe<'d>(&self, recipe: &Recipe<'_>, documents: &'d [Document], reading: &mut Reading<'d>) {
        let picks = !self.family.is_multinode() && recipe.variants().len() > 1;
        let rows = picks.then(|| matrix::rows(self.project.repository, self.family).ok()).flatten();
        let picked = matrix::picked(recipe, &rows.unwrap_or_default());
        let launched: HashSet<_> = picked.into_iter().map(Variant::name).collect();
        for variant in Recipe::every_variant(documents) {
            let is_idle = !launched.contains(&variant.name());
            let found = recipe::invocations(&variant, recipe.path(), (self.family, self.engine, self.policy));
            if !is_idle {
                let has_unread_role = found.len() <= variant.roles().len().max(1);
                let doubt = Finding::unknown(Doubt::NoServer, recipe.path(), &documents[0].root().location());
                reading
                    .doubts
                    .extend(has_unread_role.then_some(doubt).into_iter().chain(recipe::unread_pin(&variant)));
            }
            for (invocation, role) in found {
                reading.invocations.push(Invocation { is_idle, ..invocation });
                reading.sites.push(Site::Recipe(Box::new(variant.clone()), role));
            }
        }
    }

    fn read_script(&self, path: &str, edited: &Changes, reading: &mut Reading<'_>) -> Result<(), Problem> {
        let Project { repository, shell, helpers, .. } = self.project;
        let shared = self.project.environment.get_or_init(|| environment::of_repository(repository));
        let given = shared.clone()?.map(|it| environment::with_settings(it, self.family));
        let text = match edited.get(path).and_then(|change| change.after()) {
            Some(bytes) => Source::new(path, bytes)?.text().to_owned(),
            None => self.project.text(path)?,
        };
        let own = shell.follow_in(given.as_ref(), path, &text)?;
        let follow_helper = |helper: &str| {
            let given = given
                .clone()
                .map(|it| environment::for_helpers(it.with_own(path, &text), self.family, &text));
            let given = given.map(|it| environment::with_submitters(it, repository, folder_of(helper)));
            shell.follow_in(given.transpose()?.as_ref(), helper, &self.project.text(helper)?).map(Arc::new)
        };
        let Reading { invocations, sites, doubts } = reading;
        let mut found = self.servers(&own, doubts)?;
        for path in if found.is_empty() { self.project.helpers(path, self.engine)? } else { Vec::new() } {
            let helper =
                helpers.get((path.clone(), self.family.name().to_owned()), || follow_helper(&path))?;
            let before = found.len();
            found.extend(self.servers(&helper, doubts)?);
            if let Some(loader) = model_table::loader(&helper)
                && found.len() > before
                && let Some((table, roles)) = self.model_entry(edited, doubts)?
            {
                doubts.retain(|doubt| !model_table::settles(loader, doubt));
                found[before..]
                    .iter_mut()
                    .for_each(|it| it.drop_words(|word| model_table::sets(loader, word)));
                sites.extend(roles.iter().map(|_| Site::Script(table.clone())));
                invocations.extend(roles);
            }
        }
        if found.is_empty() {
            doubts.push(Finding::unknown(Doubt::NoServer, path, &Location::new(path, 1, 0..0)));
        }
        sites.extend(found.iter().map(|_| Site::Script(path.to_owned())));
        invocations.extend(found);
        Ok(())
    }

    /// The path of the engine's table of models, and the family's servers in it.
    fn model_entry(
        &self,
        edited: &Changes,
        doubts: &mut Vec<Finding>,
    ) -> Result<Option<(String, Vec<Invocation>)>, Problem> {
        let Project { repository, shell, .. } = self.project;
        let Some(path) = ModelTable::path(repository, self.engine) else { return Ok(None) };
        let Some(mut table) = ModelTable::read(repository, &path)? else { return Ok(None) };
        if let Some(bytes) = edited.get(&path).and_then(|change| change.after()) {
            table = table.edited(bytes)?;
        }
        Ok(model_table::invocations(&table, (self.family, self.engine, shell), doubts)?
            .map(|roles| (path, roles)))
    }

    /// The other families that an edit of the file reaches. In a table of models, those of the same entry.
    pub(super) fn others(&self, path: &str) -> Vec<&str> {
        let (repository, own) = (self.project.repository, self.family.name());
        let Ok(Some(table)) = ModelTable::read(repository, path) else {
            return self.index.shared_with(path, &[own]);
        };
        let users = table.users(repository, table.entry(self.family).map(|it| it.name()));
        users.into_iter().map(Family::name).filter(|name| *name != own).collect()
    }

    /// A script's servers, with their config files and what else the script runs.
    fn servers(&self, script: &Script, doubts: &mut Vec<Finding>) -> Result<Vec<Invocation>, Problem> {
        let (mut found, files) =
            (script::invocations(script, self.engine, doubts), self.project.repository.files());
        for invocation in &mut found {
            invocation.add_script(script);
            if let Err(problem) = config_files::read((script, &**files, self.engine), invocation, doubts) {
                if problem.outage().is_some() {
                    return Err(problem);
                }
                doubts.push(Finding::unknown(Doubt::Broken, problem.message(), problem.location()));
            }
        }
        Ok(found)
    }

    /// Makes the edits, and reads the launch again with them.
    pub(super) fn edit(
        &self,
        sites: &[Site<'a>],
        review: &Review<'_>,
        edits: &[&Edit],
    ) -> Result<(Changes, Reading<'static>), EditError> {
        let (mut recipes, mut scripts) = (Editors::default(), BTreeMap::<_, Vec<_>>::new());
        for (at, step) in edits.iter().flat_map(|edit| edit.steps.iter().map(|step| (edit.invocation, step)))
        {
            let settings = &review.deployment.invocations[at].settings[..];
            match &sites[at] {
                Site::Recipe(variant, role) => recipes.step(variant, role.as_ref(), step)?,
                Site::Script(_) => scripts.entry(step.location().file()).or_default().push((step, settings)),
            }
        }
        let mut changes = recipes.finish()?;
        for (path, steps) in scripts {
            let before = self.project.text(path).map_err(|it| EditError::new(&it, it.outage()))?;
            changes = changes.with_edit(path, &before, script_edit::edit(&before, &steps)?);
        }
        let edited = |old: &Document| {
            let after = changes.get(old.path()).and_then(|change| change.after());
            after.map_or_else(|| Ok(old.clone()), |bytes| Document::parse(old.path(), bytes))
        };
        let recipes = self.launch.recipes().iter().map(|it| it.documents().iter().map(edited).collect());
        let recipes: Vec<Vec<_>> = recipes.collect::<Result<_, _>>().map_err(|it| it.message().to_owned())?;
        let Reading { invocations, doubts, .. } =
            self.read(recipes.iter().map(Vec::as_slice), &changes).map_err(EditError::Outage)?;
        Ok((changes, Reading { invocations, doubts, sites: Vec::new() }))
    }
}

/// The folder of a path that ends in a file's name; any other path is a folder itself.
fn folder_of(path: &str) -> &str {
    path.rsplit_once('/')
        .filter(|(_, name)| name.contains('.'))
        .map_or(path.trim_end_matches('/'), |(folder, _)| folder)
}
