//! What Docker, Compose, Pyxis and Kubernetes really give the server. In each case it is the flag that the
//! target refuses, and reading another file or value would miss that.

use super::{Desk, after, before, verdicts};

const IMAGE: &str = "lmsysorg/sglang:«v0.5.21¦v1.0.1»";
const FLAG: &str = "«--enable-flashinfer-allreduce-fusion¦--flashinfer-allreduce-fusion-backend auto»";
const KEY: &str = "«enable-flashinfer-allreduce-fusion: true¦flashinfer-allreduce-fusion-backend: auto»";
const NAMESAKE: (&str, &str) = ("config.yaml", "tp-size: 2\n");

fn filled(text: &str) -> String {
    let text = text.replace("<image>", IMAGE).replace("<flag>", FLAG).replace("<key>", KEY);
    text.replace("<serve>", "sglang serve --model-path m")
}

/// Audits the first file alone.
#[track_caller]
fn migrates(files: &[(&str, &str)]) {
    let Some(desk) = Desk::with(&[]) else { return };
    files.iter().for_each(|(path, text)| desk.sandbox.write(path, before(&filled(text))));
    desk.audit(&["--file", files[0].0, "--write"]).exits(0);
    for (path, text) in files {
        assert_eq!(desk.sandbox.read(path), after(&filled(text)), "{path}");
    }
}

#[test]
fn a_runners_options_end_at_its_image() {
    let runners = [
        "docker run --rm -dp 8000:8000 ",
        "docker run -itv $PWD:/w -eA=1 --memory-swap -1 --rm=false ",
        "docker --context gpu -D run ",
        "docker run --entrypoint '' `# a remark` \\\n  ",
        "apptainer -q exec --nv -w docker://",
    ];
    for runner in runners {
        migrates(&[("a.sh", &format!("{runner}<image> <serve> <flag>\n"))]);
    }
}

#[test]
fn a_mounted_file_is_read_and_not_its_namesake() {
    let runners = [
        "docker run --mount type=bind,src=./prod.yaml,dst=/etc/config.yaml ",
        "docker run -v ./prod.yaml:/etc/config.yaml -v .:/etc ",
        "srun --container-mounts=/data:/data,./prod.yaml:/etc/config.yaml --container-image=",
        "apptainer exec -B /data,./prod.yaml:/etc/config.yaml docker://",
    ];
    for runner in runners {
        let script = format!("{runner}<image> <serve> --config /etc/config.yaml\n");
        migrates(&[("a.sh", &script), ("prod.yaml", "<key>\n"), NAMESAKE]);
    }
    let shared =
        "srun --container-mounts=/lustre:/lustre --container-image=<image> bash /lustre/me/serve.sh\n";
    migrates(&[("a.sh", shared), ("serve.sh", "<serve> <flag>\n")]);
    let service = "services:\n  s:\n    image: <image>\n    command: <serve> --config /etc/config.yaml\n";
    let configs =
        format!("{service}    configs: [{{source: c, target: /etc/config.yaml}}]\nconfigs:\n  c:\n");
    migrates(&[("c.yaml", &format!("{configs}    file: ./prod.yaml\n")), ("prod.yaml", "<key>\n"), NAMESAKE]);
    migrates(&[("c.yaml", &format!("{configs}    content: |\n      <key>\n")), NAMESAKE]);
    migrates(&[
        ("c.yaml", "services:\n  t:\n    extends: {file: lib/base.yaml, service: s}\n"),
        ("lib/base.yaml", &format!("{service}    volumes: [./config.yaml:/etc/config.yaml]\n")),
        ("lib/config.yaml", "<key>\n"),
        NAMESAKE,
    ]);
}

#[test]
fn a_mounted_file_that_is_missing_is_not_read() {
    let script =
        filled("docker run -v ./prod.yaml:/etc/config.yaml <image> <serve> --config /etc/config.yaml\n");
    let Some(desk) = Desk::with(&[("a.sh", &script), NAMESAKE]) else { return };
    assert_eq!(verdicts(&desk.json(1, &["--file", "a.sh"])), ["incomplete"]);
}

#[test]
fn a_pod_gets_the_config_map_that_it_mounts() {
    let map = |place: &str, name: &str, key: &str| {
        format!("kind: ConfigMap\nmetadata: {place}\ndata:\n  {name}: |\n    {key}\n---\n")
    };
    let pod = |volumes: &str, mount: &str| {
        format!(
            "kind: Pod\nmetadata: {{namespace: prod}}\nspec:\n  volumes: [{volumes}]\n  containers:\n  - image: <image>\n    \
             volumeMounts: [{{name: v, {mount}}}]\n    command: [sglang, serve, --config, /etc/s/config.yaml]\n"
        )
    };
    let (volume, folder) = ("{name: v, configMap: {name: a}}", "mountPath: /etc/s");
    let (own, other) =
        (map("{name: a}", "config.yaml", "<key>"), map("{name: b}", "config.yaml", "tp-size: 2"));
    let renamed = map("{name: a}", "prod.yaml", "<key>");
    let manifests = [
        own + &other + &pod(&format!("{volume}, {{name: w, configMap: {{name: b}}}}"), folder),
        renamed.clone()
            + &pod("{name: v, configMap: {name: a, items: [{key: prod.yaml, path: config.yaml}]}}", folder),
        renamed + &pod(volume, "mountPath: /etc/s/config.yaml, subPath: prod.yaml"),
        map("{name: a, namespace: prod}", "config.yaml", "<key>")
            + &map("{name: a, namespace: dev}", "config.yaml", "tp-size: 2")
            + &pod(volume, folder),
    ];
    for manifest in manifests {
        migrates(&[("pod.yaml", &manifest), NAMESAKE]);
    }
}

#[test]
fn the_variable_that_wins_is_read() {
    let loser = ("a.env", "F=--tp-size=2\n");
    migrates(&[("a.sh", "docker run -e F='<flag>' --env-file a.env <image> bash -c '<serve> $F'\n"), loser]);
    let compose = "services:\n  s:\n    extends: {file: base.yaml, service: b}\n    image: <image>\n    \
                   env_file: a.env\n    command: bash -c '<serve> $$F'\n";
    let base = "services:\n  b:\n    environment:\n      F: <flag>\n";
    migrates(&[("c.yaml", compose), ("base.yaml", base), loser]);
    let stages = "FROM <image> AS base\nARG F='<flag>'\nFROM base\nENV MORE=${F:-}\nCMD <serve> $MORE\n";
    migrates(&[("Dockerfile", stages)]);
}

#[test]
fn an_env_file_of_compose_has_quotes_and_references() {
    let compose = "services:\n  s:\n    image: ${IMAGE}\n    command: <serve> ${F:-}\n";
    let flags = [
        "A=<flag> # why\nF=\"${A:-} --tp-size 2\"",
        "F: <flag>",
        "export F=\"--tp-size 2\n  <flag>\"",
        r#"F="--json-model-override-args '{\"a\": 1}' <flag>""#,
    ];
    for flags in flags {
        let variables = format!("TAG=«v0.5.21¦v1.0.1»\nIMAGE=lmsysorg/sglang:${{TAG}}\n{flags}\n");
        migrates(&[("c.yaml", compose), (".env", &variables)]);
    }
}

#[test]
fn a_build_is_read_wherever_it_is_written() {
    let inline = "services:\n  s:\n    build:\n      dockerfile_inline: |\n        FROM <image>\n        CMD <serve> <flag>\n";
    migrates(&[("c.yaml", inline)]);
    migrates(&[
        ("c.yaml", "services:\n  s:\n    extends: {file: base.yaml, service: b}\n    build: ./image\n"),
        ("base.yaml", "services:\n  b:\n    command: <serve> <flag>\n"),
        ("image/Dockerfile", "FROM <image>\nCMD <serve>\n"),
    ]);
}

#[test]
fn the_files_that_compose_loads_with_one_are_read_too() {
    let service = "services:\n  s:\n    image: <image>\n    command: <serve>";
    let flagged = format!("{service} <flag>\n");
    migrates(&[("compose.yaml", "include: [lib/a.yaml]\n"), ("lib/a.yaml", &flagged)]);
    let including = format!("include:\n- path: [lib/a.yaml]\n{service}\n");
    migrates(&[("c.yaml", &including), ("lib/a.yaml", &flagged)]);
    let pair = [
        ("compose.yaml", &*format!("{service}\n")),
        ("compose.override.yaml", "services:\n  s:\n    command: <serve> <flag>\n"),
    ];
    migrates(&pair);
    migrates(&[pair[1], pair[0]]);

    let Some(desk) = Desk::with(&[("c.yaml", &filled(&including))]) else { return };
    assert_eq!(verdicts(&desk.json(1, &["--file", "c.yaml"])), ["incomplete"]);
}

#[test]
fn an_env_file_that_cannot_be_read_is_named_with_the_cause() {
    let compose =
        "services:\n  s:\n    image: lmsysorg/sglang:${TAG:-v0.5.19}\n    command: sglang serve m\n";
    let Some(desk) = Desk::with(&[("app/c.yaml", compose), ("outside.env", "TAG=v0.5.21\n")]) else { return };
    let saved = [
        (r"printf 'TAG=v0.5.21\n# caf\351\n' > .env", "byte 0xe9 is not UTF-8"),
        (r"printf 'A=1\rTAG=v0.5.21\r' > .env", "its lines end in CR alone"),
        ("seq -f 'A%g=1' 2001 > .env", "more than 2000 variables"),
        ("ln -sf ../outside.env .env", "it is a link that leaves the folders"),
    ];
    for (save, cause) in saved {
        let output = desk.shell(&format!("cd app; {save}; audit --file c.yaml --write"));
        let said = String::from_utf8_lossy(&output.stdout);
        assert!(
            output.status.code() == Some(1) && said.contains(cause) && said.contains("at .env"),
            "{said}"
        );
        assert_eq!(desk.sandbox.read("app/c.yaml"), compose);
    }
}

#[test]
fn a_word_that_the_server_would_refuse_is_no_flag_and_no_value() {
    let words = [
        "–trust-remote-code",
        "“--trust-remote-code”",
        "\u{200b}--trust-remote-code",
        "\u{a0}--trust-remote-code",
        "4",
    ];
    for word in words {
        let command = format!("<serve> --tp-size 2 {word}");
        let script = filled(&format!("docker run <image> {command}\n"));
        let compose = filled(&format!("services:\n  s:\n    image: <image>\n    command: {command}\n"));
        let Some(desk) = Desk::with(&[("a.sh", &script), ("c.yaml", &compose)]) else { return };
        let report = desk.json(1, &["--file", "."]);
        assert!(
            verdicts(&report).len() == 2 && !verdicts(&report).contains(&"proceed"),
            "{word}: {report:#}"
        );
    }
}

#[test]
fn a_relative_path_is_seen_from_the_working_folder() {
    let config = ("conf/config.yaml", "<key>\n");
    let scripts = [
        "docker run -v $PWD/conf:/app -w /app <image> <serve> --config config.yaml\n",
        "docker run -v .:/app <image> bash -c 'cd /app/conf && <serve> --config ./config.yaml'\n",
        "cd conf\ndocker run -v $PWD/config.yaml:/a.yaml <image> <serve> --config /a.yaml\n",
    ];
    scripts.into_iter().for_each(|it| migrates(&[("a.sh", it), config, NAMESAKE]));
    let compose = "services:\n  s:\n    image: <image>\n    working_dir: /app\n    volumes: [./conf:/app]\n    \
                   command: <serve> --config config.yaml\n";
    migrates(&[("c.yaml", compose), config, NAMESAKE]);
    let build = "FROM <image>\nCOPY . .\nCMD [\"./scripts/start.sh\"]\n";
    migrates(&[("docker/Dockerfile", build), ("scripts/start.sh", "<serve> <flag>\n")]);
}

#[test]
fn a_volume_that_is_not_among_the_files_has_no_stand_in() {
    let serve = "command: [sglang, serve, --config, /srv/config.yaml]";
    let files = [
        format!("containers: [{{image: '<image>', {serve}, volumeMounts: [{{name: v, mountPath: /srv}}]}}]"),
        format!("services: {{s: {{image: '<image>', {serve}, volumes: ['/opt/llm:/srv']}}}}"),
        format!("services: {{s: {{image: '<image>', {serve}, volumes: ['data:/srv']}}}}"),
    ];
    for file in files {
        let Some(desk) = Desk::with(&[("a.yaml", &filled(&file)), NAMESAKE]) else { return };
        assert_eq!(verdicts(&desk.json(1, &["--file", "a.yaml"])), ["incomplete"], "{file}");
    }
}

#[test]
fn a_projects_variables_reach_every_file_of_it() {
    let service = "services:\n  s:\n    image: <image>\n    command: bash -c '<serve> $${F:-} ${G:-}'\n";
    let (over, given) = ("services:\n  s:\n    environment:\n      F: <flag>\n", "G=<flag>\n");
    migrates(&[("compose.yaml", service), ("compose.override.yaml", over)]);
    migrates(&[("a.yaml", service), ("b.yaml", over), (".env", "COMPOSE_FILE=a.yaml:b.yaml\n")]);
    migrates(&[("a.yaml", &format!("{service}    environment: [F]\n")), (".env", "F=<flag>\n")]);
    migrates(&[("compose.yaml", "include: [lib/a.yaml]\n"), ("lib/a.yaml", service), (".env", given)]);
    let include = "include: [{path: lib/a.yaml, env_file: lib.env}]\n";
    migrates(&[("compose.yaml", include), ("lib/a.yaml", service), ("lib.env", given)]);
    let required =
        "services:\n  s:\n    image: <image>\n    command: <serve> --api-key ${KEY:?set it first} <flag>\n";
    migrates(&[("a.yaml", required)]);

    let Some(desk) = Desk::with(&[("compose.yaml", &filled(&format!("include: [compose.yaml]\n{service}")))])
    else {
        return;
    };
    assert!(
        desk.audit(&["--file", "compose.yaml"]).exits(1).stdout.contains("more than 64 files, or itself")
    );
}

#[test]
fn an_engine_that_is_laid_over_the_image_keeps_it_from_moving() {
    let build = "FROM <image>\nCOPY needs.txt .\nRUN pip install -r needs.txt\nCMD <serve>\n";
    let patched =
        "docker run -v ./a.py:/sgl-workspace/sglang/python/sglang/srt/server_args.py <image> <serve>\n";
    for (path, text, cause) in
        [("Dockerfile", build, "is installed over it"), ("a.sh", patched, "own source")]
    {
        let Some(desk) = Desk::with(&[(path, &filled(text)), ("needs.txt", "six\nsglang==0.5.21\n")]) else {
            return;
        };
        assert!(desk.audit(&["--file", path]).exits(1).stdout.contains(cause), "{path}");
    }
}

#[test]
fn the_rest_of_a_secret_is_not_shown_as_a_stray_word() {
    let Some(desk) = Desk::with(&[("a.sh", &filled("docker run <image> <serve> --api-key correct horse\n"))])
    else {
        return;
    };
    let output = desk.audit(&["--file", "a.sh"]).exits(1);
    assert!(output.stdout.contains("stray-word") && !output.stdout.contains("horse"), "{output}");
}
