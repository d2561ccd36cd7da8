//! Audits each file that one family launches, and gathers the edits.

mod recipe;
mod script;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, Mutex},
};

use inferx_config::{
    edit,
    files::Changes,
    launch::{Launches, OutsideKind},
    repo::{Family, Repository},
    shell::{Script, Shell},
    yaml::{Location, Route},
};

use super::{
    Doubt, Finding, Kind, Obstacle,
    check::Front,
    comparison::Comparison,
    dynamo::Assessment,
    item::Item,
    usage::{Command, Process},
};
use crate::engine::Revision;

/// What the audit needs of the repository.
pub(super) struct Project<'a> {
    pub(super) repository: &'a Repository,
    pub(super) launches: Launches<'a>,
    pub(super) shell: Shell,
    /// Helper scripts are long, and many families share them.
    pub(super) helpers: Mutex<HashMap<String, Arc<Script>>>,
}

impl<'a> Project<'a> {
    pub(super) fn new(repository: &'a Repository) -> Self {
        let (launches, shell) = (Launches::new(repository), Shell::new(Arc::clone(repository.files())));
        Self { repository, launches, shell, helpers: Mutex::default() }
    }
}

/// One family's findings and edits, before policy and the scope guard.
#[derive(Default)]
pub(super) struct Draft {
    pub(super) findings: Vec<Finding>,
    pub(super) has_read_a_launch: bool,
    /// The names that the family sets.
    pub(super) set: BTreeSet<String>,
    pub(super) changes: Changes,
    /// New values in the master config. Many families share that file, so it is edited last.
    pub(super) records: Vec<(Route, String)>,
}

/// When the scope guard sees the edits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Guarding {
    Later,
    EachEdit,
}

/// Why a file may not lose one setting and gain others, if other families launch it too.
pub(super) type Sharing<'a> = &'a dyn Fn(&str, Option<&Item>, &[Item]) -> Option<Obstacle>;

pub(super) struct Drafter<'a, 'r> {
    sharing: Sharing<'a>,
    project: &'a Project<'r>,
    family: &'a Family,
    comparison: &'a Comparison<'a>,
    guarding: Guarding,
    draft: Draft,
    assessed: BTreeMap<Revision, Assessment>,
    /// The Dynamo pins that were moved, with where to.
    moved: BTreeMap<Revision, Revision>,
}

impl<'a, 'r> Drafter<'a, 'r> {
    pub(super) fn draft(
        project: &'a Project<'r>,
        family: &'a Family,
        comparison: &'a Comparison<'a>,
        guarding: Guarding,
        sharing: Sharing<'a>,
    ) -> Draft {
        let mut drafter = Self {
            sharing,
            project,
            family,
            comparison,
            guarding,
            draft: Draft::default(),
            assessed: BTreeMap::new(),
            moved: BTreeMap::new(),
        };
        let launch = project.launches.of(family);
        for problem in launch.problems() {
            drafter.doubt(Doubt::Unreadable, problem.message(), problem.location());
        }
        // A setup script starts no server, so it is not read wherever it is.
        for outside in launch.outside().iter().filter(|it| it.kind != OutsideKind::SetupScript) {
            drafter.doubt(Doubt::Outside, &outside.reference, &outside.location);
        }
        let commands: Vec<_> = launch.variants().flat_map(|it| drafter.commands(it)).collect();
        drafter.draft.set.extend(commands.iter().flat_map(|it| &it.uses).map(|it| it.item.name.clone()));
        launch.recipes().iter().for_each(|recipe| drafter.recipe(recipe));
        launch.scripts().iter().for_each(|script| drafter.script(&script.path));
        drafter.record_router();
        if drafter.draft.has_read_a_launch {
            drafter.draft.findings.extend(comparison.changed_defaults(&drafter.draft.set));
        }
        drafter.draft
    }

    fn doubt(&mut self, doubt: Doubt, subject: &str, location: &Location) {
        self.draft.findings.push(Finding::new(Kind::Unknown(doubt), subject).at(location));
    }

    fn guarded(&self, path: &str, before: &str, after: String) -> Result<String, String> {
        if self.guarding == Guarding::EachEdit {
            let changes = Changes::new().with_edit(path, before, &after);
            let users: Vec<_> = self.project.launches.users(path).into_iter().map(Family::name).collect();
            edit::guard_changes(self.project.repository, &changes, &users).map_err(|it| it.to_string())?;
        }
        Ok(after)
    }

    /// The text of a file that has been read already.
    fn text(&self, path: &str) -> String {
        let bytes = self.project.repository.files().read(path).ok().flatten().unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn change(&mut self, path: &str, before: &str, after: &str) {
        if before != after {
            self.draft.changes = std::mem::take(&mut self.draft.changes).with_edit(path, before, after);
        }
    }
}

fn front<'a>(command: &Command<'_>, dynamo_options: Option<&'a [String]>) -> Front<'a> {
    match command.process {
        Process::DynamoWorker => dynamo_options.map_or(Front::UnreadDynamo, Front::Dynamo),
        Process::Server | Process::Frontend => Front::Nobody,
    }
}
