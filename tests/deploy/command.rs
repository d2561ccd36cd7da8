//! What the command says, how it exits, and when it leaves the files alone.

use std::{fs, os::unix::fs::PermissionsExt};

use inferx_testkit::workspace;

use super::{Desk, after, before, findings, verdicts};

const GOOD: &str =
    "docker run lmsysorg/sglang:«v0.5.21¦v1.0.1» sglang serve --model-path m« --show-time-cost¦»\n";

fn pod(container: &str) -> String {
    format!("kind: Pod\nspec:\n  containers:\n  - image: lmsysorg/sglang:v0.5.21\n    {container}\n")
}

#[test]
fn an_error_without_a_migration_keeps_every_file_as_it_is() {
    let bad = pod("command: [sglang, serve, --show-time-cost,\n      --no-such-flag]");
    let Some(desk) = Desk::with(&[("good.sh", GOOD), ("bad.yaml", &bad)]) else { return };
    let report = desk.json(1, &["--file", "good.sh", "--file", "bad.yaml", "--write"]);
    assert_eq!(verdicts(&report), ["proceed", "incompatible"]);
    assert!(findings(&report).contains(&"removed-flag --no-such-flag bad.yaml:6".to_owned()), "{report}");
    assert_eq!(report["written"], false);
    assert_eq!([desk.sandbox.read("good.sh"), desk.sandbox.read("bad.yaml")], [before(GOOD), bad]);
}

#[test]
fn a_module_that_the_target_lacks_is_an_error_at_its_line() {
    let text = pod(
        "command: [sh, -c]\n    args:\n    - |\n      sglang serve m &\n      python3 -m sglang.no_such_tool",
    );
    let Some(desk) = Desk::with(&[("a.yaml", &text)]) else { return };
    let report = desk.json(1, &["--file", "a.yaml"]);
    assert_eq!(findings(&report), ["missing-module sglang.no_such_tool a.yaml:9"]);
    let mounted = "docker run -v ./t:/site-packages/sglang/tool lmsysorg/sglang:v0.5.21 sh -c 'python -m sglang.tool.a; sglang serve m'";
    desk.sandbox.write("a.sh", mounted);
    desk.audit(&["--file", "a.sh"]).exits(0);
}

#[test]
fn what_was_not_read_is_never_fine() {
    let serve = "command: [sglang, serve, --model-path, m]";
    let run = "docker run lmsysorg/sglang:v0.5.21 python3 -m sglang.launch_server";
    let files = [
        ("in/a.yaml", pod(&format!("{serve}\n    envFrom: [{{secretRef: {{name: hub}}}}]"))),
        ("in/b.yaml", pod(&format!("{serve}\n    args: ['$(EXTRA)']"))),
        ("in/c.yaml", pod(&format!("{serve}\n    args: ['{{{{ .Values.extra }}}}']"))),
        ("in/d.sh", format!("{run} --model-path m $(cat flags.txt)")),
        ("in/e.sh", format!("{run} $EVERYTHING")),
        ("in/f.sh", format!("{run} \"$@\"")),
        ("in/g.sh", format!("source /etc/site.sh\n{run} --model-path m")),
        ("in/h.sh", format!("{} --model-path m", run.replace("run", "run --env-file /etc/site.env"))),
        ("in/i.yaml", format!("{}---\n{{{{- if .Values.x }}}}\na: 1\n", pod(serve))),
        ("in/i2.sh", format!("echo a: 1 > c.yaml\ncat >> c.yaml <<E\ntp-size: 2\nE\n{run} --config c.yaml")),
        ("in/i3.sh", format!("{run} --model-path m \\\n  # --tp 2 \\\n  --no-such-flag")),
        ("in/i4.sh", format!("{run} --model-path m\nmake-command | bash")),
        ("in/i5.sh", format!("{run} --model-path m\nkubectl apply -f - <<E\n{}E\n", pod(serve))),
        (
            "in/i6.yaml",
            pod(&format!("name: a\n    {serve}\npatch: {{containers: [{{name: a, args: [--x]}}]}}")),
        ),
        ("in/j.yaml", pod("command: [/opt/start.sh]")),
        ("in/k.yaml", pod("args: {{ toYaml .Values.args }}")),
    ];
    let Some(desk) = Desk::with(&Vec::from_iter(files.iter().map(|(path, text)| (*path, &**text)))) else {
        return;
    };
    let report = desk.json(1, &["--file", "in", "--write"]);
    assert_eq!(verdicts(&report), [&["incomplete"; 14][..], &["not-audited"; 2]].concat(), "{report:#}");
    assert!(files.iter().all(|(path, text)| desk.sandbox.read(path) == *text));
    assert!(desk.audit(&["--file", "in/a.yaml"]).exits(1).stdout.contains("add --accept Secret/hub"));
    desk.audit(&["--file", "in/a.yaml", "--accept", "Secret/hub", "--write"]).exits(0);
    assert!(desk.sandbox.read("in/a.yaml").contains("v1.0.1"));
}

#[test]
fn a_file_without_an_engine_command_says_so() {
    let other = "docker run acme/ours:3 sglang serve --model-path m --show-time-cost\n";
    let rocm = before(GOOD).replace("v0.5.21", "v0.5.21-rocm720-mi35x");
    let files = [
        ("no/empty.sh", ""),
        ("no/web.yaml", "services: {web: {image: nginx}}"),
        ("other.sh", other),
        ("rocm.sh", &rocm),
    ];
    let Some(desk) = Desk::with(&files) else { return };
    for path in ["no/empty.sh", "no/web.yaml", "no", "other.sh", "rocm.sh"] {
        let output = desk.audit(&["--file", path, "--write"]).exits(1);
        assert!(output.stdout.contains("no engine command was found"), "{output}");
    }
    assert!(files.iter().all(|(path, text)| desk.sandbox.read(path) == *text));
    assert!(desk.audit(&["--file", "gone.sh"]).exits(2).stderr.contains("gone.sh"));
    desk.audit(&["--file", "other.sh", "--from", "acme/ours:3", "--accept", "acme/ours:3", "--write"])
        .exits(0);
    assert_eq!(desk.sandbox.read("other.sh"), after(GOOD));
}

#[test]
fn a_bare_command_takes_its_old_image_from_the_option() {
    let script = "export «SGLANG_OPT_SWA_RELEASE_LEAF_LOCK_AFTER_WINDOW¦SGLANG_OPT_RELEASE_PREFILL_SWA»=1\nsglang serve --model-path m\n";
    let Some(desk) = Desk::with(&[("a.sh", script)]) else { return };
    assert!(desk.audit(&["--file", "a.sh"]).stdout.contains("SGLang (unknown) -> 1.0.1"));
    let output = desk.audit(&["--file", "a.sh", "--from", "lmsysorg/sglang:v0.5.21", "--write"]).exits(0);
    assert!(
        ["SGLang 0.5.21 -> 1.0.1", "a.sh names no image"].iter().all(|it| output.stdout.contains(it)),
        "{output}"
    );
    assert_eq!(desk.sandbox.read("a.sh"), after(script));
}

#[test]
fn text_that_another_container_shares_is_not_edited() {
    let flags = "A=--show-time-cost\ndocker run lmsysorg/sglang:v0.5.21 sglang serve $A\ndocker run acme/ours:3 sglang serve $A\n";
    let tag = "V=v0.5.21\ndocker run lmsysorg/sglang:$V sglang serve m\ndocker run acme/router:$V\n";
    let installed = "FROM lmsysorg/sglang:v0.5.21\nRUN pip install 'sglang==0.5.19'\nCMD sglang serve m\n";
    let late = "docker run lmsysorg/sglang:v0.5.21 sh -c 'pip install sglang==0.5.19 && sglang serve m'\n";
    let files = [("flags.sh", flags), ("tag.sh", tag), ("Dockerfile", installed), ("late.sh", late)];
    let Some(desk) = Desk::with(&files) else { return };
    for (path, text) in files {
        let report = desk.json(1, &["--file", path, "--write"]);
        assert!(findings(&report)[0].starts_with("image-stuck"), "{report}");
        assert_eq!(desk.sandbox.read(path), text);
    }
    desk.sandbox.write("Dockerfile", installed.replace("0.5.19", "1.0.1"));
    desk.audit(&["--file", "Dockerfile"]).exits(0);
}

#[test]
fn a_patch_that_is_merged_into_a_container_keeps_it_from_moving() {
    let compose = "services: {llm: {image: 'lmsysorg/sglang:v0.5.21', entrypoint: sglang serve}}";
    let base = pod("name: llm\n    command: [sglang, serve]");
    let files = [
        ("c/compose.yaml", compose),
        ("c/compose.prod.yaml", "services: {llm: {command: --no-such-flag}}"),
        ("p/pod.yaml", &base),
        ("p/patch.yaml", "spec: {containers: [{name: llm, args: [--no-such-flag]}]}"),
        ("k/pod.yaml", &base),
        ("k/kustomization.yaml", "resources: [pod.yaml]\nimages: [{name: lmsysorg/sglang, newTag: v0.5.19}]"),
    ];
    let Some(desk) = Desk::with(&files) else { return };
    for folder in ["c", "p", "k"] {
        let output = desk.audit(&["--file", folder, "--write"]).exits(1);
        assert!(output.stdout.contains("may change the container at"), "{output}");
    }
    desk.audit(&["--file", "p", "--accept", "p/patch.yaml"]).exits(0);
}

#[test]
fn standard_input_is_written_to_standard_output() {
    let bad = before(GOOD).replace("--show", "--shw");
    let Some(desk) = Desk::with(&[("good", GOOD), ("bad", &bad)]) else { return };
    let output = desk.shell("audit --file - --write < good");
    assert_eq!((output.status.code(), String::from_utf8(output.stdout).unwrap()), (Some(0), after(GOOD)));
    assert!(String::from_utf8(output.stderr).unwrap().contains("at <stdin>:1"));
    let output = desk.shell("audit --file - --write < bad");
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    assert_eq!(desk.shell("audit --file <(cat good)").status.code(), Some(0));
}

#[test]
fn a_folder_is_walked_without_its_links_binaries_and_git() {
    let files =
        [("d/deep/a.sh", GOOD), ("d/.git/hooks/b.sh", GOOD), ("out/c.sh", GOOD), ("d/notes.md", GOOD)];
    let Some(desk) = Desk::with(&files) else { return };
    desk.sandbox.write("d/blob", b"\x7fELF\0\xffsglang serve");
    desk.sandbox.write("d/broken.yaml", "a: [");
    assert!(
        desk.shell("ln -s ../out d/link; ln -s ../out/c.sh d/c.sh; mkfifo d/pipe.sh; chmod 750 d/deep/a.sh")
            .status
            .success()
    );
    let report = desk.json(0, &["--file", "./d/deep/a.sh", "--file", "d/", "--write"]);
    assert_eq!(report["files"], serde_json::json!(["d/deep/a.sh"]));
    assert_eq!(files.map(|(path, _)| desk.sandbox.read(path) == after(GOOD)), [true, false, false, false]);
    assert_eq!(fs::metadata(desk.sandbox.path("d/deep/a.sh")).unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn a_file_that_cannot_be_written_keeps_the_others_as_they_are() {
    let Some(desk) = Desk::with(&[("a/one.sh", GOOD), ("b/two.sh", GOOD)]) else { return };
    fs::set_permissions(desk.sandbox.path("b/two.sh"), PermissionsExt::from_mode(0o444)).unwrap();
    let output = desk.audit(&["--file", "a/one.sh", "--file", "b/two.sh", "--write"]).exits(1);
    assert!(output.stderr.contains("read-only"), "{output}");
    assert_eq!(desk.sandbox.read("a/one.sh"), before(GOOD));
}

#[test]
fn the_diff_shows_no_secret() {
    let compose = "services:\n  a:\n    environment: [HF_TOKEN=0123456789abc]\n    image: lmsysorg/sglang:${TAG}\n    command: sglang serve --api-key letmein99 --show-time-cost\n";
    let Some(desk) = Desk::with(&[("compose.yaml", compose), (".env", "DB=hunter2\nTAG=v0.5.21\n")]) else {
        return;
    };
    for format in ["text", "json"] {
        let output = desk.audit(&["--file", "compose.yaml", "--format", format]).exits(0);
        let is_shown = |it: &str| output.stdout.contains(it);
        assert_eq!(
            ["+TAG=v1.0.1", "hunter2", "0123456789abc", "letmein99"].map(is_shown),
            [true, false, false, false]
        );
    }
}

#[test]
fn the_frontend_of_a_dynamo_graph_moves_with_its_workers() {
    let graph = "\
kind: DynamoGraphDeployment
spec:
  services:
    Frontend:
      extraPodSpec: {mainContainer: {image: 'nvcr.io/nvidia/ai-dynamo/sglang-runtime:«1.2.1¦1.6.0»'}}
    worker:
      extraPodSpec:
        mainContainer:
          image: nvcr.io/nvidia/ai-dynamo/sglang-runtime:«1.2.1¦1.6.0»
          command: [python3, -m, dynamo.sglang]
          args: [--model-path, m, --endpoint, 'dyn://a.b.c', «--cuda-graph-max-bs¦--cuda-graph-max-bs-decode», '8']
";
    let Some(desk) = Desk::with(&[("graph.yaml", graph)]) else { return };
    let target = "nvcr.io/nvidia/ai-dynamo/sglang-runtime:1.6.0";
    desk.audit_to(target, &["--file", "graph.yaml", "--write"]).exits(0);
    assert_eq!(desk.sandbox.read("graph.yaml"), after(graph));
    desk.audit_to(target, &["--file", "graph.yaml"]).exits(0);
}

/// The README and the task page show this command. `…` stands for what they leave out.
#[test]
fn the_manual_shows_what_is_printed() {
    let Some(desk) = Desk::with(&[]) else { return };
    desk.sandbox.copy(&workspace().join("examples/deploy"), "examples/deploy");
    for page in ["README.md", "docs/your-files.md"] {
        let text = fs::read_to_string(workspace().join(page)).unwrap();
        let block = text.split("$ inferx audit --file").nth(1).unwrap().split("```").next().unwrap();
        let (command, shown) = block.split_once('\n').unwrap();
        let [path, "--to", target] = Vec::from_iter(command.split_whitespace())[..] else {
            panic!("{command}")
        };
        let printed = desk.audit_to(target, &["--file", path]).exits(0).stdout;
        let mut lines = printed.lines();
        for line in shown.lines().filter(|it| it.trim() != "…") {
            let fits = |it: &str| line.strip_suffix('…').map_or(it == line, |start| it.starts_with(start));
            assert!(lines.any(fits), "{page}: {line}\n{printed}");
        }
    }
}
