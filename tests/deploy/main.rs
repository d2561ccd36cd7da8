//! `inferx audit --file` against the real wheels of SGLang and Dynamo, and its reader on files in memory.

mod command;
mod platforms;
mod reading;
mod real_compose;
mod safety;
mod writing;

use std::{path::PathBuf, sync::LazyLock};

use inferx_testkit::{Output, Sandbox, wheels};
use regex::Regex;
use serde_json::Value;

const WHEELS: [&str; 9] = [
    "sglang==0.5.8",
    "sglang==0.5.12",
    "sglang==0.5.14",
    "sglang==0.5.16",
    "sglang==0.5.19",
    "sglang==0.5.21",
    "sglang==1.0.1",
    "ai-dynamo==1.2.1",
    "ai-dynamo==1.6.0",
];
const TARGET: &str = "lmsysorg/sglang:v1.0.1";

/// A folder that is no repository, and the wheels to audit its files with.
struct Desk {
    sandbox: Sandbox,
    wheels: PathBuf,
}

impl Desk {
    /// `None`, after saying so, where the wheels cannot be had.
    fn with(files: &[(&str, &str)]) -> Option<Self> {
        static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| wheels::folder(&WHEELS));
        let mut sandbox = Sandbox::new();
        sandbox.set_env("INFERX_CACHE_DIR", wheels::cache().to_str().unwrap());
        files.iter().for_each(|(path, text)| sandbox.write(path, before(text)));
        Some(Self { sandbox, wheels: FOLDER.clone()? })
    }

    fn audit_to(&self, target: &str, args: &[&str]) -> Output {
        self.sandbox
            .inferx(&[&["audit", "--to", target, "--wheels", self.wheels.to_str().unwrap()], args].concat())
    }

    fn audit(&self, args: &[&str]) -> Output {
        self.audit_to(TARGET, args)
    }

    fn json(&self, code: i32, args: &[&str]) -> Value {
        self.audit(&[args, &["--format", "json"]].concat()).exits(code).json()
    }

    /// Runs a line of shell, in which `audit` is the command with its target and its wheels.
    fn shell(&self, line: &str) -> std::process::Output {
        let code = format!(r#"audit() {{ "$0" audit --to {TARGET} --wheels "$WHEELS" "$@"; }}; {line}"#);
        let mut shell = self.sandbox.command("bash");
        shell.env("WHEELS", &self.wheels).args(["-c", &code]).arg(inferx_testkit::binary()).output().unwrap()
    }
}

/// In a fixture, `«old¦new»` is what `--write` is to change.
fn side(text: &str, side: &str) -> String {
    static CHANGE: LazyLock<Regex> = LazyLock::new(|| Regex::new("«([^¦]*)¦([^»]*)»").unwrap());
    CHANGE.replace_all(text, side).into_owned()
}

fn before(text: &str) -> String {
    side(text, "$1")
}

fn after(text: &str) -> String {
    side(text, "$2")
}

/// The findings above notes, as `rule subject file:line`.
fn findings(report: &Value) -> Vec<String> {
    let all = report["findings"].as_array().unwrap().iter().filter(|it| it["severity"] != "note");
    let text = |it: &Value, key: &str| it[key].as_str().unwrap().to_owned();
    all.map(|it| format!("{} {} {}:{}", text(it, "rule"), text(it, "subject"), text(it, "file"), it["line"]))
        .collect()
}

fn verdicts(report: &Value) -> Vec<&str> {
    report["families"].as_array().unwrap().iter().map(|it| it["verdict"].as_str().unwrap()).collect()
}
