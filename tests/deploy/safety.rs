//! Files that must not get `proceed`, edits that must not be made, and secrets that must not be shown.

use std::sync::Arc;

use inferx_audit::{
    check::{Doubt, Kind},
    deploy::Reading,
};
use inferx_config::files::MemoryFiles;

use super::{Desk, after, findings, verdicts};

const JOB: &str = "#!/bin/bash\n#SBATCH --container-image=lmsysorg/sglang:v0.5.21\n";
const SERVE: &str = "sglang serve --model-path m";

fn pod(image: &str, rest: &str) -> String {
    format!("kind: Pod\nspec:\n  containers:\n  - image: {image}\n    {}\n", rest.replace('\n', "\n    "))
}

fn read(path: &str, text: &str) -> Reading {
    Reading::of(Arc::new(MemoryFiles::new().with(path, text)), &[path.to_owned()])
}

#[test]
fn no_secret_is_shown_beside_a_change_or_on_its_line() {
    let image = "lmsysorg/sglang:v0.5.21";
    let block = "env:\n- name: ANY\n  value: hush1\ncommand:\n- sglang\n- serve\n- --api-key\n- hush2\n- --show-time-cost";
    let flow = r#"command: ["sglang", "serve", "--api-key", "hush3", "--show-time-cost"]"#;
    let json = r#"{"containers": [{"image": "IMAGE", "env": [{"name": "HF_TOKEN", "value": "hush4"}, {"value": "hush5", "name": "A_KEY"}], "command": ["sglang", "serve"]}]}"#;
    let script = format!(
        "{JOB}curl -u bob:hush6 -H 'Authorization: Bearer hush7' h; R=redis://u:hush8@h HF_TOKEN='a hush9' {SERVE} --show-time-cost --api-key \\\n  hush10 --admin-api-key=hush11 --disable-outlines-disk-cache --tp 2\n"
    );
    let (block, flow, json) = (pod(image, block), pod(image, flow), json.replace("IMAGE", image));
    let files = [("in/a.yaml", &*block), ("in/b.yaml", &*flow), ("in/c.json", &*json), ("in/d.sh", &*script)];
    let Some(desk) = Desk::with(&files) else { return };
    for format in ["text", "json"] {
        let output = desk.audit(&["--file", "in", "--format", format]).exits(0);
        let is_shown = |it: &str| output.stdout.contains(it);
        assert!(!is_shown("hush"), "{output}");
        assert!(
            output.stdout.replace('\\', "").contains(r#""--api-key", …, "--show-time-cost"]"#),
            "{output}"
        );
        assert!(
            ["@@ -13 +12,0 @@", "-    - --show-time-cost", "--tp 2"].into_iter().all(is_shown),
            "{output}"
        );
    }
}

#[test]
fn a_variable_with_another_use_is_not_edited() {
    let backend = format!("{SERVE} --attention-backend $B");
    let scripts = [
        format!("B=nsa\ncase $B in nsa) P=64;; *) exit 1;; esac\n{backend}"),
        format!("B=${{BACKEND:-nsa}}\nif [ \"$B\" = nsa ]; then true; fi\n{backend}"),
        format!("B=nsa\n{backend} --chat-template $B.jinja"),
        format!("go() {{ mkdir $1; {SERVE} --attention-backend $1; }}\ngo nsa"),
        format!("X=--show-time-cost\n{SERVE} \"$X\""),
        format!("X='--show-time-cost'\nif [ -n \"$X\" ]; then mkdir a; fi\n{SERVE} $X"),
    ];
    let manifest = "command: [sglang, serve, \"$(X)\"]\nenv:\n- name: X\n  value: --show-time-cost";
    let files = scripts.iter().map(|it| ("a.sh", format!("{JOB}{it}\n")));
    let Some(desk) = Desk::with(&[]) else { return };
    for (path, text) in files.chain([("a.yaml", pod("lmsysorg/sglang:v0.5.21", manifest))]) {
        desk.sandbox.write(path, &text);
        desk.audit(&["--file", path, "--write"]).exits(1);
        assert_eq!(desk.sandbox.read(path), text);
    }
    desk.sandbox.write("a.sh", format!("{JOB}B=nsa\nX=--show-time-cost\necho \"on $B\"\n{backend} $X\n"));
    desk.audit(&["--file", "a.sh", "--write"]).exits(0);
    assert!(desk.sandbox.read("a.sh").contains("B=dsa\nX=\n"));
}

#[test]
fn what_may_not_start_says_why() {
    let cases = [
        ("python3 -m sglang_router.launch_server --model-path m", "only a server's are read"),
        ("vllm run-batch --model m", "only a server's are read"),
        ("python3 -m dynamo.sglang --model-path m --bogus-flag", "whether the image's Dynamo takes it"),
        (
            "cat > c.yaml <<E\nport: 1\nE\nsed -i s/port/x/ c.yaml\nsglang serve --config c.yaml",
            "were not read",
        ),
        ("sglang serve m \\ \n  --port 1", "cut off from its command"),
        ("sglang serve m \\ --port 1", r#"" --port" is neither"#),
        ("sglang serve m '--api-key hush'", r#""--api-key …" is neither"#),
        ("sglang serve --model-path m --disable-cuda-graph false", "--disable-cuda-graph"),
        ("sglang serve --model-path m --enable-flashinfer-allreduce-fusion=false", "error[rejected]"),
        ("srun --export-file=job.env sglang serve m", "job.env"),
        ("srun --export=ALL,SGLANG_USE_CUDA_IPC_TRANSPORT sglang serve m", "SGLANG_USE_CUDA_IPC_TRANSPORT"),
        (r#"sglang serve m --model-loader-extra-config "{"a":1}""#, "is not JSON"),
    ];
    let Some(desk) = Desk::with(&[]) else { return };
    for (code, why) in cases {
        desk.sandbox.write("a.sh", format!("{JOB}{SERVE} &\n{code}\n"));
        let output = desk.audit(&["--file", "a.sh"]).exits(1);
        assert!(output.stdout.contains(why), "{output}");
    }
}

#[test]
fn a_command_that_no_shell_reads_is_taken_as_it_is() {
    let image = "vllm/vllm-openai:v1";
    let compose = |command: &str| format!("services: {{a: {{image: '{image}', command: '{command}'}}}}");
    let cases = [
        (compose("vllm serve m"), Some(Doubt::AfterEntrypoint)),
        (pod(image, "args: [python3, -m, vllm.entrypoints.openai.api_server]"), Some(Doubt::AfterEntrypoint)),
        (pod(image, "args: [vllm serve a/m]"), Some(Doubt::AfterEntrypoint)),
        (pod(image, "args: [m, -tp, $TP]"), Some(Doubt::Unexpanded)),
        (compose("m -tp $$TP"), Some(Doubt::Unexpanded)),
        (format!("FROM {image}\nENV TP=2\nCMD [\"m\", \"-tp\", \"${{TP}}\"]"), Some(Doubt::Unexpanded)),
        (compose("m -tp $(nproc)"), Some(Doubt::Unexpanded)),
        (pod(image, "command: [A=1, vllm, serve, m]"), Some(Doubt::Broken)),
        (pod(image, "command: [exec, vllm, serve, m]"), Some(Doubt::Broken)),
        (compose("m -tp $TP"), None),
        (pod(image, "command: [sh, -c, vllm serve m -tp $TP]"), None),
        (pod(image, "command: [python3, -m, vllm.entrypoints.cli.main, serve, m]"), None),
    ];
    for (text, doubt) in cases {
        let reading = read("piped", &text);
        let kinds = Vec::from_iter(reading.commands()[0].doubts.iter().map(|it| it.kind.clone()));
        assert_eq!(kinds, Vec::from_iter(doubt.map(Kind::Unknown)), "{text}");
    }
}

#[test]
fn lists_of_variables_are_read_and_migrated() {
    let (image, gone) = ("lmsysorg/sglang:«v0.5.16¦v1.0.1»", "«,SGLANG_OPT_USE_DEEPGEMM_MEGA_MOE=1¦»");
    let serve = format!("{SERVE} --tp 2«¦ --moe-a2a-backend megamoe»\n");
    let job =
        format!("#!/bin/sh\n#SBATCH --container-image={image}\n#SBATCH --export=ALL{gone},A=1\n{serve}");
    let apptainer = format!("apptainer exec --env A=1{gone} docker://{image} {serve}");
    let files = [("in/a.sh", &*job), ("in/b.sh", &*apptainer)];
    let Some(desk) = Desk::with(&files) else { return };
    desk.audit(&["--file", "in", "--write"]).exits(0);
    files.iter().for_each(|(path, text)| assert_eq!(desk.sandbox.read(path), after(text)));
}

#[test]
fn a_script_is_found_through_the_mounts_of_a_job() {
    let job = format!(
        "{JOB}#SBATCH --container-mounts=./old:/in\n#SBATCH -N1 --container-mounts './new:/in' \
         --container-workdir=/in # --export=A=1\nbash serve.sh\n"
    );
    let files =
        [("old/serve.sh", "sglang serve old"), ("new/serve.sh", "sglang serve new"), ("job.sh", &job)];
    let files = files.iter().fold(MemoryFiles::new(), |all, (path, text)| all.with(*path, text));
    let reading = Reading::of(Arc::new(files), &["job.sh".to_owned()]);
    let [command] = reading.commands() else { panic!("{reading:?}") };
    assert_eq!((command.arguments[0].text(), command.environment.len()), ("new", 0));
}

#[test]
fn a_job_has_the_image_that_sbatch_gives_it() {
    let other = "#SBATCH --container-image=acme/other:1";
    for rest in [format!("#SBATCH hetjob\n{other}"), format!("set -e\n{other}")] {
        let job = JOB.replace("=lmsysorg", "=docker://me:hush@r.example#lmsysorg");
        let reading = read("job.sh", &format!("{job}{rest}\n{SERVE}\n"));
        let image = reading.commands()[0].image.as_ref().unwrap();
        assert_eq!((image.host(), image.repository()), ("r.example", "lmsysorg/sglang"), "{rest}");
    }
}

#[test]
fn what_another_service_takes_from_dot_env_is_not_changed() {
    let cases = [
        ("SGLANG_NSA_FUSE_TOPK=1", "", "${SGLANG_NSA_FUSE_TOPK}"),
        ("A=--enable-flashinfer-allreduce-fusion", "${A}", "${A}"),
    ];
    for (variable, own, other) in cases {
        let compose = format!(
            "services:\n  s:\n    image: lmsysorg/sglang:v0.5.8\n    env_file: .env\n    command: {SERVE} {own}\n"
        );
        let shared = format!("{compose}  t:\n    image: acme/fork:1\n    command: ./serve {other}\n");
        for (text, code) in [(shared, 1), (compose, 0)] {
            let Some(desk) = Desk::with(&[("compose.yaml", &text), (".env", variable)]) else { return };
            desk.audit(&["--file", "compose.yaml", "--write"]).exits(code);
            assert_eq!(desk.sandbox.read(".env") == variable, code == 1, "{text}");
        }
    }
}

#[test]
fn a_key_with_a_tag_or_an_anchor_is_not_left_without_a_value() {
    for mark in ["!override", "&shared"] {
        let text = format!(
            "services:\n  s:\n    image: lmsysorg/sglang:«v0.5.21¦v1.0.1»\n    command: {SERVE}\n    \
             environment: {mark}«\n      SGLANG_ENABLE_CP_V2: 1¦ {{}}»\n"
        );
        let Some(desk) = Desk::with(&[("compose.yaml", &text)]) else { return };
        desk.audit(&["--file", "compose.yaml", "--write"]).exits(0);
        assert_eq!(desk.sandbox.read("compose.yaml"), after(&text));
    }
}

#[test]
fn a_stuck_image_is_reported_for_its_own_file() {
    let shared = "A=--show-time-cost\ndocker run lmsysorg/sglang:v0.5.21 sglang serve $A\ndocker run acme/ours:3 sglang serve $A\n";
    let tag = "V=v0.5.21\ndocker run lmsysorg/sglang:$V sglang serve m\ndocker run acme/router:$V\n";
    for text in [shared, tag] {
        let Some(desk) = Desk::with(&[("in/a.sh", &format!("{JOB}{SERVE}\n")), ("in/b.sh", text)]) else {
            return;
        };
        let report = desk.json(1, &["--file", "in"]);
        assert_eq!(verdicts(&report), ["proceed", "uncertain"]);
        assert!(findings(&report).iter().any(|it| it.starts_with("image-stuck in/b.sh")), "{report}");
    }
}
