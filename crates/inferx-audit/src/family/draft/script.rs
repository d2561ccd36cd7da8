//! Audits a launch script, or the helper scripts to which it hands the server.

use std::{
    collections::BTreeSet,
    sync::{Arc, PoisonError},
};

use inferx_config::{
    shell::{Script, ShellError},
    yaml::Location,
};

use super::{Drafter, front};
use crate::family::{
    Doubt, Finding, Kind, Obstacle,
    item::Item,
    review::Review,
    rewrite, sources,
    usage::{self, Site, Use},
};

impl Drafter<'_, '_> {
    pub(super) fn script(&mut self, path: &str) {
        let Some(script) = self.follow(path) else { return };
        if usage::starts(&script, self.comparison.engine) {
            return self.review_script(path, &script, false);
        }
        let helpers: Vec<_> =
            self.helpers(path).iter().filter_map(|it| Some((it.clone(), self.follow_helper(it)?))).collect();
        let mut servers =
            helpers.iter().filter(|(_, it)| usage::starts(it, self.comparison.engine)).peekable();
        if servers.peek().is_none() {
            self.doubt(Doubt::NoServer, path, &Location::new(path, 1, 0..0));
        }
        servers.for_each(|(path, helper)| self.review_script(path, helper, true));
    }

    fn follow_helper(&mut self, path: &str) -> Option<Arc<Script>> {
        let mut known = self.project.helpers.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(path) {
            known.insert(path.to_owned(), Arc::new(self.follow(path)?));
        }
        known.get(path).cloned()
    }

    fn follow(&mut self, path: &str) -> Option<Script> {
        match self.project.shell.follow(path) {
            Ok(script) => return Some(script),
            Err(ShellError::Files(error)) => _ = self.comparison.answer::<()>(Err(error), sources::must_wait),
            Err(_) => {}
        }
        self.doubt(Doubt::Unreadable, path, &Location::new(path, 1, 0..0));
        None
    }

    /// A script that only submits a job names the folder that holds the job's `server*.sh`.
    fn helpers(&self, path: &str) -> Vec<String> {
        let files = self.project.repository.files();
        let text = self.text(path);
        let named = text.split(|c: char| !c.is_ascii_alphanumeric() && !"/_-.".contains(c));
        let named = named.filter_map(|word| self.project.repository.path(&word[word.find("benchmarks/")?..]));
        let folders: BTreeSet<_> = named.map(|it| parent_of_file(&it).to_owned()).collect();
        let is_server = |it: &String| {
            it.rsplit('/').next().is_some_and(|it| it.starts_with("server") && it.ends_with(".sh"))
        };
        let beside = |folder: &String| {
            let all = files.list(folder).unwrap_or_default().into_iter();
            all.filter(|it| parent_of_file(it) == folder).collect::<Vec<_>>()
        };
        folders.iter().flat_map(beside).filter(is_server).collect()
    }

    fn review_script(&mut self, path: &str, script: &Script, is_helper: bool) {
        let (comparison, shell) = (self.comparison, &self.project.shell);
        let (commands, doubts) = usage::of_script(script, comparison);
        self.draft.has_read_a_launch = true;
        let sharing = self.sharing;
        let obstacle = |setting: &Use<'_>, successors: &[Item]| match &setting.site {
            Site::Script(span) if is_helper || span.file() != path => Some(Obstacle::Helper),
            _ if usage::is_read_by_script(script, setting) => {
                Some(Obstacle::ReadByLauncher(setting.item.name.clone()))
            }
            _ => sharing(path, Some(&setting.item), successors),
        };
        let mut review = Review::new(comparison, &obstacle);
        commands.iter().for_each(|command| review.add(command, front(command, None), true));
        let before = &self.text(path);
        let (findings, text) = review.finish(|rewrites| {
            let text = rewrite::edit_script(before, rewrites)?;
            let edited = shell.follow_text(path, &text).map_err(|error| error.to_string())?;
            if edited.gaps().len() != script.gaps().len() {
                return Err("after the edit, the script would not parse as before".to_owned());
            }
            rewrite::verify(&commands, rewrites, &usage::of_script(&edited, comparison).0)?;
            self.guarded(path, before, text)
        });
        // A script may export a variable for its own use.
        let is_own = |name: &str| {
            commands
                .iter()
                .flat_map(|it| &it.uses)
                .any(|it| it.item.name == name && usage::is_read_by_script(script, it))
        };
        let is_noise = |it: &Finding| {
            matches!(it.kind, Kind::AlreadyDead | Kind::Unknown(Doubt::Undeclared | Doubt::Uncompared))
                && is_own(&it.subject)
        };
        self.draft.findings.extend(findings.into_iter().filter(|it| !is_noise(it)).chain(doubts));
        self.draft.set.extend(commands.iter().flat_map(|it| &it.uses).map(|it| it.item.name.clone()));
        self.change(path, before, text.as_deref().unwrap_or(before));
    }
}

/// The folder of a path that ends in a file's name; any other path is a folder itself.
fn parent_of_file(path: &str) -> &str {
    path.rsplit_once('/')
        .filter(|(_, name)| name.contains('.'))
        .map_or(path.trim_end_matches('/'), |(folder, _)| folder)
}
