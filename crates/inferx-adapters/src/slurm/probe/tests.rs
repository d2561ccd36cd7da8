//! The node's script, run here on real folders.

use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

use inferx_refresh::preflight::Defect;

use super::*;

const INDEX: &str = "model.safetensors.index.json";
const SHARDS: [&str; 2] = ["model-00001-of-00002.safetensors", "model 00002-of-00002.safetensors"];

fn shard() -> Vec<u8> {
    let header = br#"{"a":{"dtype":"U8","shape":[9],"data_offsets":[0,9]},"b":{"data_offsets":[9,100]}}"#;
    [&(header.len() as u64).to_le_bytes()[..], header, &[0; 100]].concat()
}

fn stage(folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    let [first, second] = SHARDS;
    let index = format!(r#"{{"weight_map": {{"a": "{first}", "b": "{first}", "c":"{second}"}}}}"#);
    for (name, text) in [("config.json", "{}"), ("tokenizer.json", "{}"), (INDEX, &index)] {
        fs::write(folder.join(name), text).unwrap();
    }
    for name in SHARDS {
        fs::write(folder.join(name), shard()).unwrap();
    }
}

fn after(change: impl FnOnce(&Path) -> std::io::Result<()>) -> Verdict {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path().join("it's a $(model), \"*\"");
    stage(&folder);
    change(&folder).unwrap();
    let output = Command::new("bash").args(["-c", INSPECT, "probe"]).arg(&folder).output().unwrap();
    read_verdict(&String::from_utf8_lossy(&output.stdout), 0)
}

fn not_ready(defect: Defect) -> Verdict {
    Verdict::NotReady(vec![defect])
}

#[test]
fn complete_checkpoints_are_ready() {
    assert_eq!(after(|_| Ok(())), Verdict::Ready);
    let unsharded = |folder: &Path| {
        fs::remove_file(folder.join(INDEX))?;
        fs::remove_file(folder.join(SHARDS[1]))?;
        fs::rename(folder.join(SHARDS[0]), folder.join("model.safetensors"))
    };
    assert_eq!(after(unsharded), Verdict::Ready);
    let in_the_hub_cache = |folder: &Path| {
        fs::remove_dir_all(folder)?;
        stage(&folder.join("snapshots/abc"));
        fs::create_dir(folder.join("refs"))?;
        fs::write(folder.join("refs/main"), "abc")
    };
    assert_eq!(after(in_the_hub_cache), Verdict::Ready);
}

#[test]
fn what_is_missing_is_named() {
    assert_eq!(after(|folder| fs::remove_dir_all(folder)), not_ready(Defect::Absent));
    assert_eq!(
        after(|folder| fs::remove_dir_all(folder).and(fs::create_dir(folder))),
        not_ready(Defect::Absent)
    );
    for (file, defect) in [
        ("config.json", Defect::NoConfig),
        ("tokenizer.json", Defect::NoTokenizer),
        (INDEX, Defect::NoIndex),
        (SHARDS[1], Defect::MissingShard(SHARDS[1].to_owned())),
    ] {
        assert_eq!(after(|folder| fs::remove_file(folder.join(file))), not_ready(defect));
    }
    let dangling = |folder: &Path| {
        fs::remove_file(folder.join(SHARDS[0]))?;
        symlink("../blobs/gone", folder.join(SHARDS[0]))
    };
    assert_eq!(after(dangling), not_ready(Defect::MissingShard(SHARDS[0].to_owned())));
}

#[test]
fn half_a_file_is_not_the_file() {
    let whole = shard();
    let pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n";
    for bytes in
        [&whole[..whole.len() - 1], &whole[..20], b"", pointer, &[0; 4096], b"<html>Bad Gateway</html>"]
    {
        let verdict = after(|folder| fs::write(folder.join(SHARDS[0]), bytes));
        assert_eq!(verdict, not_ready(Defect::Truncated(SHARDS[0].to_owned())));
    }
    let cut = format!(r#"{{"weight_map": {{"a": "{}", "b"#, SHARDS[0]);
    assert_eq!(
        after(|folder| fs::write(folder.join(INDEX), cut)),
        not_ready(Defect::Truncated(INDEX.to_owned()))
    );
}

#[test]
fn an_unfinished_download_is_found() {
    let leftover = ".cache/huggingface/download/x.incomplete";
    let verdict = after(|folder| {
        fs::create_dir_all(folder.join(".cache/huggingface/download"))?;
        fs::write(folder.join(leftover), "")
    });
    assert_eq!(verdict, not_ready(Defect::PartialDownload(leftover.to_owned())));
}

#[test]
fn an_error_or_a_cut_answer_is_unknown() {
    let looping = |folder: &Path| fs::remove_dir_all(folder).and(symlink(folder, folder));
    assert_eq!(after(looping), Verdict::Unknown("Too many levels of symbolic links".to_owned()));
    for output in ["", "inferx 0 no-config \n", "inferx 1 done \n", "srun: error: Node failure on n1\n"] {
        assert!(matches!(read_verdict(output, 0), Verdict::Unknown(_)), "{output}");
    }
}
