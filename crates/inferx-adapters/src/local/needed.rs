//! Which untracked files belong in a candidate. The rest stay out of the state and off the cluster.
//!
//! One belongs if it is a script or a config in one of the project's own folders, or if such a file,
//! `inferx.toml`, or a file that these name in turn, names it or its folder. One that may be private
//! belongs only if it is named itself.

use std::{
    collections::{BTreeSet, HashSet},
    fs,
    os::unix::fs::MetadataExt,
    path::Path,
};

const PROJECT_FOLDERS: [&str; 6] = ["configs/", ".github/", "benchmarks/", "runners/", "utils/", "infx/"];
const SOURCE_ENDINGS: [&str; 6] = [".sh", ".py", ".yaml", ".yml", ".slurm", ".sbatch"];
const CREDENTIAL_NAMES: [&str; 9] =
    [".env", ".envrc", ".netrc", ".git-credentials", ".pypirc", ".npmrc", ".ssh", ".aws", ".docker"];
/// Words in the names of secret files, besides those in the names of secret variables.
const SECRET_WORDS: &str = "env pem p12 pfx jks ppk keytab keystore kubeconfig kube service_account serviceaccount id_ecdsa id_dsa s3cfg";
/// A larger file is data, and names no other.
const MAX_SOURCE_BYTES: u64 = 1 << 20;

/// The untracked files that a run does not need. Paths are relative to `root`, and `launched` are the
/// families' scripts and recipes.
pub(super) fn unneeded<'a>(
    root: &Path,
    tracked: &[&'a Path],
    untracked: &[&'a Path],
    launched: &HashSet<&Path>,
) -> BTreeSet<&'a Path> {
    let settings = ["inferx.toml", "inferencex-e2e/inferx.toml"].map(Path::new);
    let is_shared = |path: &Path| fs::metadata(root.join(path)).is_ok_and(|about| about.mode() & 0o044 != 0);
    let mut rest: Vec<&Path> = [tracked, untracked].concat();
    rest.retain(|path| !settings.contains(path));
    // Under umask 077 the master configs are private too, and a mode says nothing.
    let modes_tell = rest.iter().any(|path| is_master(path) && is_shared(path));
    let is_private = |path: &Path| {
        holds_credentials(path)
            || is_named_like_a_secret(path)
            || modes_tell && !is_shared(path) && !root.join(path).is_symlink()
    };
    let private: BTreeSet<&Path> = untracked
        .iter()
        .copied()
        .filter(|path| {
            !launched.contains(path)
                && !is_read_by_inferx(path)
                && !settings.contains(path)
                && is_private(path)
        })
        .collect();
    let mut due: Vec<&Path>;
    (due, rest) = rest.into_iter().partition(|path| {
        !private.contains(path)
            && (launched.contains(path) || is_project_source(path) || root.join(path).is_symlink())
    });
    let mut left: BTreeSet<&Path> = untracked.iter().copied().collect();
    let mut mentions = Mentions::default();
    settings.iter().for_each(|path| mentions.read(&root.join(path)));
    loop {
        due.iter().for_each(|path| _ = left.remove(path));
        if left.iter().all(|path| settings.contains(path)) {
            return left;
        }
        // These list files without using them.
        let lists = |path: &Path| {
            path.ends_with(".gitignore")
                || path.starts_with(".github")
                || path.extension().is_some_and(|it| it == "md")
        };
        due.iter().filter(|path| !lists(path)).for_each(|path| mentions.read(&root.join(path)));
        (due, rest) = rest.into_iter().partition(|path| match private.contains(path) {
            true => !holds_credentials(path) && mentions.name_exactly(path),
            false => mentions.name(path),
        });
        if due.is_empty() {
            break;
        }
    }
    for path in private.intersection(&left).filter(|path| mentions.name(path) || is_project_source(path)) {
        log::warn!(
            "warning: by its name or mode, {} may hold credentials, so jobs do not get it: use pass-env in [slurm], or `git add` it",
            path.display()
        );
    }
    left
}

fn is_master(path: &Path) -> bool {
    is_project_source(path) && path.file_stem().is_some_and(|stem| stem.to_string_lossy().ends_with("master"))
}

/// The files that no script has to name.
fn is_read_by_inferx(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_known = ["runners.yaml", "perf-changelog.yaml", ".gitignore", ".gitattributes"].contains(&&*name);
    is_master(path) || is_project_source(path) && (is_known || name.starts_with("launch_"))
}

fn is_named_like_a_secret(path: &Path) -> bool {
    let words = path.to_string_lossy().to_lowercase().replace(|c: char| !c.is_alphanumeric(), "_");
    let words = format!("_{words}_");
    inferx_config::is_secret_name(&words)
        || SECRET_WORDS.split(' ').any(|word| words.contains(&format!("_{word}_")))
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
struct Mentions {
    all: HashSet<String>,
    /// Those that a script or a config gives as one file of the repository.
    exact: HashSet<String>,
}

impl Mentions {
    fn read(&mut self, file: &Path) {
        if let Ok(target) = fs::read_link(file) {
            // Nothing may use the link.
            return self.add(&format!("./{}", target.display()), false);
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
                    self.add(word, true);
                }
                for module in word.split('.').filter(|_| is_python) {
                    self.all.extend([format!("{module}.py"), format!("{module}/*.py")]);
                    self.exact.insert(format!("{module}.py"));
                }
            }
        }
    }

    fn add(&mut self, word: &str, is_used: bool) {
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
                self.all.insert(format!("{folder}*{}", ending.unwrap_or_default()));
            }
        } else if !is_project(&format!("{path}/")) {
            // Neither a bare word nor `/data` is the repository's folder of that name.
            let is_elsewhere =
                (word.starts_with(['/', '~']) || word.contains("HOME")) && !word.contains("workspace/");
            self.all.extend((word.contains('/') && !is_elsewhere).then(|| format!("{path}/")));
            self.exact.extend((is_used && !is_elsewhere).then(|| path.clone()));
            self.all.insert(path);
        }
    }

    fn name_exactly(&self, path: &Path) -> bool {
        let text = path.to_string_lossy();
        self.exact.contains(&*text)
            || text.match_indices('/').any(|(slash, _)| self.exact.contains(&text[slash + 1..]))
    }

    fn name(&self, path: &Path) -> bool {
        let text = path.to_string_lossy();
        let ending = path.extension().map(|ending| format!(".{}", ending.display())).unwrap_or_default();
        let mut starts = [0].into_iter().chain(text.match_indices('/').map(|(slash, _)| slash + 1));
        starts.any(|start| {
            let rest = &text[start..];
            let folder = &rest[..rest.rfind('/').map_or(0, |slash| slash + 1)];
            self.all.contains(rest)
                || rest.match_indices('/').any(|(slash, _)| self.all.contains(&rest[..=slash]))
                || [&ending, ""].iter().any(|ending| self.all.contains(&format!("{folder}*{ending}")))
        })
    }
}
