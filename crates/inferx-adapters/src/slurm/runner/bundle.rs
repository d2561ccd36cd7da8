//! Packs all that a run needs on the cluster: the candidate's tree and a script for each row.

use std::{io, path::Path};

use flate2::{Compression, write::GzEncoder};
use inferx_config::{
    matrix::{self, Row, environment},
    repo::Repository,
};
use inferx_refresh::Dispatch;
use inferx_registry::{PortError, PortErrorKind};
use tar::{Builder, Header, HeaderMode};

use super::{
    request::Requests,
    site::{Site, slug},
};
use crate::git::Git;

const SUPERVISOR: &str = include_str!("supervise.sh");
const LOCAL: &str = include_str!("local.sh");
const WRAPPER: &str = include_str!("wrapper.sh");
/// What upstream's workflows set for `agentx-fast`.
const SHORT_PROFILE: [(&str, &str); 2] = [("AIPERF_EXPERIMENTAL_FAST", "1"), ("DURATION", "1200")];

/// A dispatch, as one cluster is to run it.
pub(super) struct Bundle<'a> {
    pub(super) site: &'a Site<'a>,
    pub(super) dispatch: &'a Dispatch,
    /// At the dispatch's head.
    pub(super) repository: &'a Repository,
}

impl Bundle<'_> {
    /// A tar archive of the run's folder.
    pub(super) fn pack(&self, git: &Git) -> Result<Vec<u8>, PortError> {
        let failed = |error: io::Error| {
            self.site
                .login
                .error(PortErrorKind::Unavailable, format!("cannot pack the candidate's tree: {error}"))
        };
        let mut files =
            vec![("supervise.sh".to_owned(), SUPERVISOR.into()), ("local.sh".to_owned(), LOCAL.into())];
        files.extend(
            ["sbatch", "salloc", "srun", "scancel"].map(|program| (format!("bin/{program}"), WRAPPER.into())),
        );
        let requests = Requests::new(*self.site, self.repository)?;
        let submodules = git.submodules(&self.dispatch.head)?;
        for (row, number) in self.dispatch.jobs.iter().zip(1..) {
            files.push((
                format!("jobs/{number}.sh"),
                self.script(row, requests.as_ref(), &submodules)?.into_bytes(),
            ));
            files.push((format!("jobs/{number}.json"), serde_json::json!(row).to_string().into_bytes()));
        }
        let tree = tempfile::tempdir().map_err(failed)?;
        git.export(&self.dispatch.head, tree.path())?;
        files.push(("tree.tar.gz".to_owned(), compress(tree.path()).map_err(failed)?));
        archive(&files).map_err(failed)
    }

    /// A row does not name its family, so of several it is the first that has the row's point.
    fn family_of(&self, row: &Row) -> &str {
        let candidate = &self.dispatch.candidate;
        let has_it = |name: &&str| {
            let rows =
                self.repository.family(name).ok().and_then(|it| matrix::rows(self.repository, it).ok());
            let Some(&at) = row.concurrencies().first() else { return false };
            let is_it =
                |own: &Row| own.concurrencies().contains(&at) && own.point_key(at) == row.point_key(at);
            rows.is_some_and(|rows| rows.iter().any(is_it))
        };
        candidate
            .families()
            .filter(|_| !candidate.siblings.is_empty())
            .find(has_it)
            .unwrap_or(&candidate.family)
    }

    /// Assignments for `submit.sh` and `supervise.sh`, every word quoted.
    fn script(
        &self,
        row: &Row,
        requests: Option<&Requests<'_>>,
        submodules: &[[String; 2]],
    ) -> Result<String, PortError> {
        let (login, jobs) = (&self.site.login, self.site.jobs);
        let mut variables = environment::of_row(row, &jobs.env).map_err(|setting| {
            login.error(PortErrorKind::Rejected, format!("`{setting}` does not set an environment variable"))
        })?;
        if self.dispatch.is_short(row) {
            variables.extend(SHORT_PROFILE.map(|(name, value)| (name.to_owned(), value.to_owned())));
        }
        variables.insert("INFERX_NICE".to_owned(), jobs.nice.to_string());
        variables.insert("INFERX_EXCLUDE".to_owned(), self.site.excluded(&self.dispatch.avoid_nodes));
        let family = self.family_of(row);
        variables.insert("INFERX_FAMILY".to_owned(), family.to_owned());
        variables.insert("GITHUB_SHA".to_owned(), self.dispatch.head.to_string());
        let (allocation, options) = match requests {
            Some(requests) => {
                let comment = format!("--comment={family}");
                (
                    "sbatch",
                    [vec![comment], requests.options(requests.size(row)?, &self.dispatch.avoid_nodes)]
                        .concat(),
                )
            }
            None if login.cluster.is_this_machine() => ("local", Vec::new()),
            None => ("launcher", Vec::new()),
        };
        let stem = self.site.runner_stem(self.repository, row.runner());
        let texts = [
            ("allocation", allocation.to_owned()),
            ("project", self.repository.project_root().trim_end_matches('/').to_owned()),
            ("result", slug(row.text("exp-name").unwrap_or("bmk"))),
            ("expects", if row.is_eval_only() { "eval" } else { "benchmark" }.to_owned()),
            ("stem", stem),
            (
                "limit",
                jobs.time_limit.filter(|_| allocation == "local").map_or(0, |it| it.as_secs()).to_string(),
            ),
        ];
        let lists = [
            ("command", self.site.command(self.repository, row, submodules)?),
            ("options", options),
            ("container", jobs.container.clone()),
            ("passed", jobs.pass_env.clone()),
            ("environment", variables.iter().map(|(name, value)| format!("{name}={value}")).collect()),
        ];
        let mut script = String::new();
        for (name, text) in texts {
            script += &format!("{name}={}\n", login.quote(&[text])?);
        }
        for (name, words) in lists {
            script += &format!("{name}=({})\n", login.quote(&words)?);
        }
        Ok(script)
    }
}

fn compress(folder: &Path) -> io::Result<Vec<u8>> {
    let mut tar = Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    tar.mode(HeaderMode::Deterministic);
    tar.follow_symlinks(false);
    tar.append_dir_all(".", folder)?;
    tar.into_inner()?.finish()
}

fn archive(files: &[(String, Vec<u8>)]) -> io::Result<Vec<u8>> {
    let mut tar = Builder::new(Vec::new());
    for (path, bytes) in files {
        let mut header = Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(if path.starts_with("bin/") { 0o700 } else { 0o600 });
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(0);
        tar.append_data(&mut header, path, bytes.as_slice())?;
    }
    tar.into_inner()
}
