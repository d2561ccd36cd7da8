//! Which untracked files belong in a candidate. The rest stay out of the state and off the cluster.
//!
//! One belongs if it is a script or a config in one of the project's own folders, or if such a file,
//! `inferx.toml`, or a file that these name in turn, names it.

use std::{
    collections::{BTreeSet, HashSet},
    fs,
    path::Path,
};

const PROJECT_FOLDERS: [&str; 6] = ["configs/", ".github/", "benchmarks/", "runners/", "utils/", "infx/"];
const SOURCE_ENDINGS: [&str; 6] = [".sh", ".py", ".yaml", ".yml", ".slurm", ".sbatch"];
const CREDENTIAL_NAMES: [&str; 9] =
    [".env", ".envrc", ".netrc", ".git-credentials", ".pypirc", ".npmrc", ".ssh", ".aws", ".docker"];
/// A larger file is data, and names no other.
const MAX_SOURCE_BYTES: u64 = 1 << 20;

/// The untracked files that a run does not need. Paths are relative to `root`.
pub(super) fn unneeded<'a>(root: &Path, tracked: &[&'a Path], untracked: &[&'a Path]) -> BTreeSet<&'a Path> {
    let (mut due, mut rest): (Vec<&Path>, Vec<&Path>) = tracked
        .iter()
        .chain(untracked)
        .partition(|path| is_project_source(path) || root.join(path).is_symlink());
    let (credentials, mut left): (BTreeSet<&Path>, BTreeSet<&Path>) =
        untracked.iter().partition(|path| holds_credentials(path));
    due.retain(|path| !credentials.contains(path));
    let settings = ["inferx.toml", "inferencex-e2e/inferx.toml"].map(Path::new);
    due.extend(settings);
    rest.retain(|path| !settings.contains(path));
    if credentials.is_empty() && left.iter().all(|path| settings.contains(path) || is_project_source(path)) {
        left.retain(|path| settings.contains(path));
        return left;
    }
    let mut mentions = Mentions::default();
    while !due.is_empty() {
        for path in due.iter().filter(|path| !credentials.contains(*path)) {
            // These list files without using them.
            if !path.ends_with(".gitignore")
                && !path.starts_with(".github")
                && path.extension().is_none_or(|it| it != "md")
            {
                mentions.read(&root.join(path));
            }
            if !settings.contains(path) {
                left.remove(path);
            }
        }
        (due, rest) = rest.into_iter().partition(|path| mentions.name(path));
    }
    let named = credentials.iter().filter(|path| mentions.name(path) || is_project_source(path));
    for path in named.map(|path| path.display()) {
        log::warn!(
            "warning: {path} looks like credentials, so jobs do not get it: use pass-env in [slurm], or `git add` it"
        );
    }
    left.into_iter().chain(credentials).collect()
}

fn is_project_source(path: &Path) -> bool {
    let path = path.to_string_lossy();
    let path = path.strip_prefix("inferencex-e2e/").unwrap_or(&path);
    ["perf-changelog.yaml", ".gitignore", ".gitattributes"].contains(&path)
        || PROJECT_FOLDERS.iter().any(|folder| path.starts_with(folder))
            && SOURCE_ENDINGS.iter().any(|ending| path.ends_with(ending))
}

fn holds_credentials(path: &Path) -> bool {
    path.to_string_lossy().to_lowercase().split('/').any(|name| {
        let stem = name.trim_start_matches('.').split('.').next().unwrap_or(name);
        CREDENTIAL_NAMES.contains(&name)
            || name.starts_with(".env.")
            || ["secret", "secrets", "credentials", "id_rsa", "id_ed25519"].contains(&stem)
                && !name.ends_with(".py")
    })
}

/// The ends of the paths that texts hold: `lib.sh`, `site/data`, or with a variable name, `site/*.sh`.
#[derive(Default)]
struct Mentions(HashSet<String>);

impl Mentions {
    fn read(&mut self, file: &Path) {
        if let Ok(target) = fs::read_link(file) {
            return self.add(&format!("./{}", target.display()));
        }
        let is_small =
            fs::metadata(file).is_ok_and(|about| about.is_file() && about.len() <= MAX_SOURCE_BYTES);
        let is_settings = file.ends_with("inferx.toml");
        let bytes = is_small.then(|| fs::read(file).ok()).flatten().unwrap_or_default();
        for line in
            String::from_utf8_lossy(&bytes).lines().map(str::trim).filter(|line| !line.starts_with('#'))
        {
            let is_python = line.starts_with("import ") || line.starts_with("from ") || line.contains(" -m ");
            for word in line.split(|c: char| c.is_whitespace() || "\"'`=:;,()[]<>|&".contains(c)) {
                // A bare word in code is seldom a file, but in the settings it may be the command.
                if word.contains(['.', '/']) || is_settings {
                    self.add(word);
                }
                for module in word.split('.').filter(|_| is_python) {
                    self.0.extend([format!("{module}.py"), format!("{module}/*.py")]);
                }
            }
        }
    }

    fn add(&mut self, word: &str) {
        let varies = |part: &str| part.contains(['$', '*', '{', '}', '?']);
        let mut parts = word.trim_end_matches('/').rsplit('/');
        let name = parts.next().unwrap_or_default();
        let folders = parts.take_while(|part| {
            !varies(part) && !["", ".", ".."].contains(part) && !part.ends_with("workspace")
        });
        let folder = folders.fold(String::new(), |inner, outer| format!("{outer}/{inner}"));
        let path = format!("{folder}{name}");
        // Scripts name the project's own folders all the time, without using all that lies in them.
        let is_project = |folder: &str| PROJECT_FOLDERS.contains(&folder);
        if varies(name) {
            let ending = name.rfind('.').map(|dot| &name[dot..]).filter(|ending| !varies(ending));
            if !folder.is_empty() && (ending.is_some() || !is_project(&folder)) {
                self.0.insert(format!("{folder}*{}", ending.unwrap_or_default()));
            }
        } else if !is_project(&format!("{path}/")) {
            // Neither a bare word nor `/data` is the repository's folder of that name.
            let is_elsewhere =
                (word.starts_with(['/', '~']) || word.contains("HOME")) && !word.contains("workspace/");
            self.0.extend((word.contains('/') && !is_elsewhere).then(|| format!("{path}/")));
            self.0.insert(path);
        }
    }

    fn name(&self, path: &Path) -> bool {
        let text = path.to_string_lossy();
        let ending = path.extension().map(|ending| format!(".{}", ending.display())).unwrap_or_default();
        let mut starts = [0].into_iter().chain(text.match_indices('/').map(|(slash, _)| slash + 1));
        starts.any(|start| {
            let rest = &text[start..];
            let folder = &rest[..rest.rfind('/').map_or(0, |slash| slash + 1)];
            self.0.contains(rest)
                || rest.match_indices('/').any(|(slash, _)| self.0.contains(&rest[..=slash]))
                || [&ending, ""].iter().any(|ending| self.0.contains(&format!("{folder}*{ending}")))
        })
    }
}
