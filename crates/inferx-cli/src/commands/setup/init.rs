//! `inferx init`.

use std::{collections::BTreeSet, fs, path::Path};

use clap::Args;
use inferx_app::{Context, settings::FILE_NAME, wiring};
use inferx_config::{files::Changes, repo::Repository};

use crate::{
    exit::{Exit, Failure, Result},
    output,
};

const TEMPLATE: &str = include_str!("init.toml");

/// Upstream's changelog validator in each layout, and the command that runs it.
const VALIDATORS: [(&str, &str); 2] = [
    ("infx/workflows/validate_perf_changelog.py", "python3 -m infx.workflows.validate_perf_changelog"),
    ("utils/validate_perf_changelog.py", "python3 utils/validate_perf_changelog.py"),
];

#[derive(Debug, Args)]
pub(crate) struct Init {
    /// Print the file, and write nothing
    #[arg(long)]
    stdout: bool,
}

impl Init {
    pub(super) fn run(self, context: &Context) -> Result {
        let (root, repository) = (context.root()?, wiring::repo::load(context)?);
        let text = settings(&repository, github_repository(root).as_deref())?;
        if self.stdout {
            return output::print(text).map(|()| Exit::Done);
        }
        let path = context.settings_folder()?.join(FILE_NAME);
        if path.symlink_metadata().is_ok() {
            let path = path.display();
            return Err(Failure::bad_input(format_args!(
                "{path} exists. `inferx init --stdout` prints a new one."
            )));
        }
        let mut changes = Changes::new();
        changes.insert(FILE_NAME, None, Some(text.as_bytes().into()));
        wiring::repo::folder(context)?.write(&changes).map_err(Failure::bad_input)?;
        output::note(format_args!("Wrote {}. Next: inferx doctor", path.display()));
        Ok(Exit::Done)
    }
}

fn settings(repository: &Repository, github: Option<&str>) -> Result<String> {
    let found = format!("{} families, started by {}", repository.names().count(), repository.layout());
    let mut text = TEMPLATE
        .replace("{found}", &found)
        .replace("{repository}", &quoted(github.unwrap_or("OWNER/NAME")))
        .replace("{check}", &check_command(repository)?)
        .replace("{family}", &quoted(repository.names().next().unwrap_or("FAMILY")));
    for cluster in repository.runners().clusters() {
        let lands_here =
            |family: &&_| repository.clusters(family).iter().any(|other| other.id() == cluster.id());
        let models = repository.families().iter().filter(lands_here).map(|family| family.model());
        let undeclared: BTreeSet<_> =
            models.filter(|model| cluster.staged_model(model).is_none()).map(quoted).collect();
        text += &format!("\n[clusters.{}]\n#takes-digest = false\n", quoted(cluster.id()));
        if !undeclared.is_empty() {
            let listed: String = undeclared.iter().map(|model| format!("#{model},\n")).collect();
            text += "# Its families use these models. List those that are staged, and preflight checks their weights.\n";
            text += &format!("#model-dir = \"/models\"\n#staged-models = [\n{listed}#]\n");
        }
    }
    Ok(text)
}

fn check_command(repository: &Repository) -> Result<String> {
    for (path, command) in VALIDATORS {
        if repository.path(path).map(|path| repository.files().read(&path)).transpose()?.flatten().is_some() {
            let folder = Some(repository.project_root()).filter(|root| !root.is_empty());
            let enter = folder.map(|folder| format!("cd {folder} && ")).unwrap_or_default();
            let script = quoted(&format!("{enter}{command} --base-ref origin/main --head-ref HEAD"));
            return Ok(format!("#check-command = [\"sh\", \"-c\", {script}]\n"));
        }
    }
    Ok(String::new())
}

/// A TOML string on one line. JSON's escapes are a subset of TOML's.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// `OWNER/NAME` of the checkout's first remote on GitHub.
fn github_repository(root: &Path) -> Option<String> {
    let config = fs::read_to_string(root.join(".git/config")).ok()?;
    let mut urls = config.lines().filter_map(|line| line.trim().strip_prefix("url = "));
    let path = urls.find_map(|url| url.split_once("github.com"))?.1;
    Some(path.trim_matches([':', '/']).trim_end_matches(".git").to_owned())
}
