//! Each place that source comes from, with the real pip and git and a stand-in for GitHub.

use std::fs;

use inferx_adapters::engines::EngineSources;
use inferx_audit::engine::{Engine, Engines, Revision};
use inferx_testkit::{Output, Reply, Sandbox, Server, skip};

use crate::{has_flag, sglang, tar, under, wheel, zip};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

fn surface(sandbox: &Sandbox, arguments: &[&str]) -> Output {
    sandbox.inferx(&[&["engine", "surface", "--format", "json"], arguments].concat())
}

fn write_all(sandbox: &Sandbox, files: crate::Files) {
    files.into_iter().for_each(|(path, text)| sandbox.write(&path, text));
}

/// Has one commit and one tag of SGLang, and redirects as GitHub does.
fn github(sandbox: &Sandbox) -> Server {
    let server =
        Server::start(|request| match request.url.path().strip_prefix("/sgl-project/sglang/archive/") {
            Some(name) if name == format!("{COMMIT}.tar.gz") || name == "v0.9.0.tar.gz" => {
                Reply::new(302, "").header("Location", "/codeload")
            }
            None if request.url.path() == "/codeload" => {
                Reply::new(200, tar(&under("sglang-0123/python", sglang("--hosted"))))
            }
            _ => Reply::new(404, "Not Found"),
        });
    sandbox.write("inferx.toml", format!("[engines]\ngithub-url = '{}'", server.url()));
    server
}

#[test]
fn the_text_lists_one_setting_a_line() {
    let sandbox = Sandbox::new();
    sandbox.write("a.whl", wheel("0.9.0", sglang("--mode")));
    insta::assert_snapshot!(sandbox.inferx(&["engine", "surface", "a.whl"]).exits(0).stdout, @r"
    SGLang 0.9.0: 3 flags, 2 variables, 0 model architectures. This is the release, which only approximates a nightly, development or vendor image.

    Flags
      --help, -h
      --mode {a,b}  (default a)
      --model-path VALUE

    Variables
      SGLANG_A  (declared, but never read)
      SGLANG_B  (rejected: use SGLANG_A)

    Dependency  Version
    torch       ==2.13.0
    ");
}

#[test]
fn every_form_of_source_gives_the_same_flags() {
    let sandbox = Sandbox::new();
    let files = || sglang("--mode");
    sandbox.write("a.whl", wheel("0.9.0", files()));
    sandbox.write("a.zip", zip(&under("sglang-main/python", files())));
    sandbox.write("a.tar.gz", tar(&under("sglang-main/python", files())));
    write_all(&sandbox, under("checkout/python", files()));
    write_all(&sandbox, under("site-packages", files()));
    sandbox.write("site-packages/sglang/__init__.py", "");
    let windows =
        files().into_iter().map(|(path, text)| (path, format!("\u{feff}{}", text.replace('\n', "\r\n"))));
    write_all(&sandbox, under("windows", windows.collect()));

    let expected = surface(&sandbox, &["a.whl"]).exits(0).json();
    assert!(has_flag(&expected, "--mode"));
    for form in [
        "a.zip",
        "a.tar.gz",
        "checkout",
        "checkout/python",
        "site-packages",
        "site-packages/sglang",
        "windows",
    ] {
        let found = surface(&sandbox, &[form]).exits(0).json();
        assert_eq!((&found["flags"], &found["env"]), (&expected["flags"], &expected["env"]), "{form}");
    }
}

#[test]
fn the_cache_goes_by_content_and_survives_damage() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("INFERX_CACHE_DIR", "cache");
    for option in ["--aaaa", "--bbbb"] {
        sandbox.write("a.whl", wheel("0.9.0", sglang(option)));
        write_all(&sandbox, under("checkout", sglang(option)));
        assert!(
            ["a.whl", "checkout"]
                .iter()
                .all(|form| has_flag(&surface(&sandbox, &[form]).exits(0).json(), option))
        );
    }
    let reader = fs::read_dir(sandbox.path("cache/engines/read")).unwrap().next().unwrap().unwrap();
    let entries: Vec<_> = fs::read_dir(reader.path()).unwrap().map(|entry| entry.unwrap().path()).collect();
    let edit = |change: &dyn Fn(String) -> String| {
        entries.iter().for_each(|path| fs::write(path, change(fs::read_to_string(path).unwrap())).unwrap());
    };
    fs::rename(sandbox.path("a.whl"), sandbox.path("renamed.whl")).unwrap();
    edit(&|text| text.replace("--bbbb", "--from-cache"));
    assert!(has_flag(&surface(&sandbox, &["renamed.whl"]).exits(0).json(), "--from-cache"));
    edit(&|text| text[..text.len() / 2].to_owned());
    assert!(has_flag(&surface(&sandbox, &["renamed.whl"]).exits(0).json(), "--bbbb"));

    sandbox.set_env("INFERX_CACHE_DIR", "renamed.whl/not-a-folder");
    assert!(has_flag(&surface(&sandbox, &["renamed.whl"]).exits(0).json(), "--bbbb"));
}

#[test]
fn a_folder_of_wheels_is_offline_and_never_answers_with_a_near_version() {
    let sandbox = Sandbox::new();
    let server = github(&sandbox);
    sandbox.write("wheels/sglang-0.9.0.post1+cu130-py3-none-any.whl", wheel("0.9.0.post1", sglang("--post")));
    sandbox.write("wheels/sglang_kernel-0.9.0-py3-none-any.whl", "");
    let found = surface(&sandbox, &["sglang==0.9.0.post1", "--wheels", "wheels"]).exits(0).json();
    assert!(has_flag(&found, "--post"));
    let missing = surface(&sandbox, &["sglang==0.9.0", "--wheels", "wheels"]).exits(1);
    assert_eq!(missing.stderr, "error: engines: no source for sglang 0.9.0: it is not in wheels\n");
    assert!(server.requests().is_empty());
}

#[test]
fn an_image_is_exact_only_at_its_commit() {
    let sandbox = Sandbox::new();
    sandbox.write("wheels/sglang-0.10.0-py3-none-any.whl", wheel("0.10.0", sglang("--release")));
    sandbox.write("wheels/sglang-0.9.0.zip", zip(&sglang("--older")));
    sandbox.write(
        &format!("wheels/sglang-{COMMIT}.tar.gz"),
        tar(&under("sglang-0123/python", sglang("--nightly"))),
    );
    let engines = EngineSources::default().with_folder(sandbox.path("wheels"));
    let releases = engines.releases(Engine::Sglang).unwrap();
    assert_eq!(format!("{releases:?}"), "[0.9.0, 0.10.0]");

    let at = |commit: &str| engines.surface(Engine::Sglang, &Revision::Commit(commit.parse().unwrap()));
    assert!(at(&COMMIT[..8]).unwrap().resolve("--nightly").flag().is_some());
    assert!(at("fedcba98").is_err(), "a release never answers for a commit");
}

#[test]
fn a_commit_is_downloaded_once() {
    let sandbox = Sandbox::new();
    let server = github(&sandbox);
    let named = format!("sglang@{COMMIT}");
    let read = || assert!(has_flag(&surface(&sandbox, &[&named]).exits(0).json(), "--hosted"));
    read();
    read();
    assert_eq!(server.requests().len(), 2, "one request, and its redirect");
    sandbox.write(&format!("home/.cache/inferx/engines/source/sglang-{COMMIT}.zip"), "PK, but cut short");
    read();
    surface(&sandbox, &["sglang@fedcba98"]).exits(1);
}

#[test]
fn a_failed_download_is_not_absence_and_is_not_kept() {
    let whole = tar(&under("sglang-0123/python", sglang("--hosted")));
    for (reply, code) in [((503, Vec::new()), 3), ((200, whole[..whole.len() - 6].to_vec()), 2)] {
        let sandbox = Sandbox::new();
        let server = Server::start(move |_| Reply::new(reply.0, reply.1.clone()));
        sandbox.write("inferx.toml", format!("[engines]\ngithub-url = '{}'", server.url()));
        assert!(surface(&sandbox, &["sglang@01234567"]).exits(code).stderr.contains("GitHub"));
        assert_eq!(fs::read_dir(sandbox.path("home/.cache/inferx/engines/source")).unwrap().count(), 0);
    }
}

#[test]
fn pip_downloads_a_release_and_the_tag_stands_in_where_it_has_none() {
    let mut sandbox = Sandbox::new();
    if !sandbox
        .command("python3")
        .args(["-m", "pip", "--version"])
        .output()
        .is_ok_and(|pip| pip.status.success())
    {
        return skip("it needs pip");
    }
    let server = github(&sandbox);
    let index = sandbox.path("index");
    sandbox.set_env("PIP_FIND_LINKS", index.to_str().unwrap());
    sandbox.write(
        "index/sglang-0.8.0-cp312-cp312-manylinux_2_34_x86_64.whl",
        wheel("0.8.0", sglang("--published")),
    );
    sandbox.write("index/sglang-0.8.1rc1-py3-none-any.whl", wheel("0.8.1rc1", sglang("--candidate")));

    let published = surface(&sandbox, &["sglang==0.8.0"]).exits(0).json();
    assert!(has_flag(&published, "--published") && published["pins"]["torch"] == "==2.13.0");
    assert!(server.requests().is_empty());
    let tagged = surface(&sandbox, &["sglang==0.9.0"]).exits(0).json();
    assert!(has_flag(&tagged, "--hosted") && tagged["version"] == "0.9.0");
    assert!(surface(&sandbox, &["sglang==0.7.0"]).exits(1).stderr.contains("no wheel of that version"));

    let links = format!("PIP_FIND_LINKS={}", index.display());
    let engines =
        EngineSources::default().with_pip(["env", "PIP_NO_INDEX=1", &links, "python3", "-m", "pip"]);
    assert_eq!(format!("{:?}", engines.releases(Engine::Sglang).unwrap()), "[0.8.0, 0.8.1rc1]");
    assert!(engines.releases(Engine::Vllm).unwrap_err().is_transient(), "no versions is not an empty list");
}

#[test]
fn a_clone_gives_its_commits_and_tags_and_not_its_working_tree() {
    let sandbox = Sandbox::new();
    let commit = |option| {
        write_all(&sandbox, under("clone/python", sglang(option)));
        sandbox.git("clone", &["add", "."]);
        sandbox.git("clone", &["commit", "--message", "Change a flag"]);
        sandbox.git("clone", &["rev-parse", "HEAD"]).trim().to_owned()
    };
    sandbox.write("clone/README.md", "");
    sandbox.git("clone", &["init"]);
    commit("--tagged");
    sandbox.git("clone", &["tag", "v0.9.0"]);
    let head = commit("--nightly");
    write_all(&sandbox, under("clone/python", sglang("--unsaved")));
    sandbox.write("inferx.toml", "[engines]\ncheckouts = ['clone']\ndownload = false");

    assert!(has_flag(&surface(&sandbox, &["sglang==0.9.0"]).exits(0).json(), "--tagged"));
    assert!(has_flag(&surface(&sandbox, &[&format!("sglang@{head}")]).exits(0).json(), "--nightly"));
    surface(&sandbox, &["vllm==0.9.0"]).exits(1);
    let engines = EngineSources::default().with_checkout(sandbox.path("clone"));
    assert_eq!([Engine::Sglang, Engine::Vllm].map(|engine| engines.releases(engine).unwrap().len()), [1, 0]);
}
