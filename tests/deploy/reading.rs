//! The commands that the reader finds. It needs no wheel.

use std::sync::Arc;

use inferx_audit::deploy::{Command, Reading};
use inferx_config::files::MemoryFiles;
use proptest::prelude::*;

fn read(path: &str, text: &str) -> Reading {
    Reading::of(Arc::new(MemoryFiles::new().with(path, text)), &[path.to_owned()])
}

/// Each command as `image: VARIABLES words`, then what it could not read.
fn commands(path: &str, text: &str) -> Vec<String> {
    let shown = |it: &Command| {
        let variables =
            it.environment.iter().map(|it| format!("{}={}", it.name(), it.value().unwrap_or("?")));
        let words = variables.chain(it.arguments.iter().map(|it| it.text().to_owned()));
        let words = Vec::from_iter(words.chain(it.doubts.iter().map(|it| format!("[{}]", it.subject))));
        format!("{}: {}", it.image.as_ref().map_or("none".to_owned(), ToString::to_string), words.join(" "))
    };
    read(path, text).commands().iter().map(shown).collect()
}

#[test]
fn the_image_of_vllm_starts_its_own_server() {
    let expected = ["vllm/vllm-openai:v1: A=1 --model m"];
    let files = [
        ("a.sh", "export B=2; podman run -d -p 1:1 --env=A=1 vllm/vllm-openai:v1 --model m"),
        ("a.sh", "singularity run --nv -e --env A=1 docker://vllm/vllm-openai:v1 --model m"),
        ("a.sh", "export A=1; docker container run -e A --name vllm vllm/vllm-openai:v1 --model m"),
        (
            "a.yaml",
            "services: {a: {image: 'vllm/vllm-openai:v1', environment: [A=1], command: --model \"m\"}}",
        ),
        (
            "a.yaml",
            "containers: [{image: 'vllm/vllm-openai:v1', env: [{name: A, value: '1'}], args: [--model, m]}]",
        ),
        ("piped", "FROM vllm/vllm-openai:v1\nENV A 1\nCMD [\"--model\", \"m\"]"),
    ];
    for (path, text) in files {
        assert_eq!(commands(path, text), expected, "{text}");
    }
    let others = [
        ("a.sh", "docker run --entrypoint nvidia-smi vllm/vllm-openai:v1 --model m"),
        ("a.sh", "srun --container-image vllm/vllm-openai:v1 ls --all; echo vllm serve m"),
        (
            "a.yaml",
            "containers: [{image: 'vllm/vllm-openai:v1', command: [vllm, bench, serve], args: [--model, m]}]",
        ),
        ("a.yaml", "containers: [{image: 'acme/proxy:v1', args: [--model, m]}]"),
    ];
    for (path, text) in others {
        assert_eq!(commands(path, text), [""; 0], "{text}");
    }
}

#[test]
fn a_variable_that_a_wrapper_may_withhold_is_not_certain() {
    let certain = |wrapper: &str| {
        let reading = read("a.sh", &format!("export A=1 B=2\n{wrapper} vllm serve m\n"));
        let variables = reading.commands()[0].environment.iter();
        let mut names = Vec::from_iter(variables.filter(|it| it.is_certain()).map(|it| it.name().to_owned()));
        names.sort();
        names.concat()
    };
    for (wrapper, expected) in [
        ("sudo -u serve C=3", "C"),
        ("sudo -HE", "AB"),
        ("exec -c", ""),
        ("exec -a c", "AB"),
        ("srun -c 8", "AB"),
        ("export -n A;", "B"),
        ("declare +x B;", "A"),
        ("sudo --preserve-env=B", "B"),
        ("srun --export=NONE", ""),
        ("srun --export B,C=3", "BC"),
        ("srun --export=all,C=3 -N1", "ABC"),
        ("srun env -u A", "B"),
        ("apptainer exec --nv -B /e a.sif", "AB"),
        ("APPTAINERENV_C=3 apptainer exec -eB /data a.sif", "C"),
        ("apptainer exec --containall --env A=4 a.sif", "A"),
        ("sudo docker run -e A -e C=3 a/b:1", "C"),
    ] {
        assert_eq!(certain(wrapper), expected, "{wrapper}");
    }
    let sandbox = inferx_testkit::Sandbox::new();
    for options in [
        "",
        "-i",
        "- C=3",
        "-u A",
        "-uB --unset A",
        "--unset=B C=3",
        "-iu C A=5",
        "-C /tmp -u B",
        "-u i",
        "-- C=3",
    ] {
        let code =
            format!("export A=1 B=2; env {options} /usr/bin/env | grep -o '^[ABC]=' | sort | tr -d '=\n'");
        let real = sandbox.command("bash").args(["-c", &code]).output().unwrap().stdout;
        assert_eq!(certain(&format!("/usr/bin/env {options}")).as_bytes(), real, "{options}");
    }
    let inner = read("a.sh", "export N=8\nenv -i bash -c 'vllm serve m --seed $N'\n");
    assert!(
        inner.commands()[0].arguments[2..].iter().all(|it| it.condition().is_conditional() || !it.is_known())
    );
}

#[test]
fn a_command_keeps_the_image_of_a_named_container_and_of_an_image_file() {
    let scripts = [
        "docker run -d --name box lmsysorg/sglang:v1 sleep infinity\ndocker exec -it box bash -lc 'sglang serve m'",
        "srun --container-name=box --container-image=lmsysorg/sglang:v1 true\nsrun --container-name=box sglang serve m",
        "F=$HOME/a.sqsh\nenroot import -o $F docker://lmsysorg/sglang:v1\nsrun --container-image $F sglang serve m",
        "apptainer pull a.sif docker://lmsysorg/sglang:v1\napptainer exec --nv ./a.sif sglang serve m",
        "cat > /tmp/in.sh <<'EOF'\nsglang serve \"$1\"\nEOF\nsrun --container-image=lmsysorg/sglang:v1 bash /tmp/in.sh m",
        "sbatch --container-image=lmsysorg/sglang:v1 --wrap='sglang serve m'",
        "ssh node 'docker run lmsysorg/sglang:v1 conda run -n x bash -c \"sglang serve m\"'",
        "\"$RUNTIME\" exec --nv docker://lmsysorg/sglang:v1 sglang serve m",
        "cat <<E | bash\ndocker run lmsysorg/sglang:v1 sglang serve m\nE\n",
        "ssh node <<E\ndocker run lmsysorg/sglang:v1 sglang serve m\nE\n",
        "go() { docker run lmsysorg/sglang:v1 \"$@\"; }\ngo sglang serve m",
        "docker run ${GPUS:-} --rm ${REGISTRY}/lmsysorg/sglang:v1 sglang serve m",
    ];
    for script in scripts {
        assert_eq!(commands("a.sh", script), ["lmsysorg/sglang:v1: m"], "{script}");
    }
}

#[test]
fn a_shell_gets_the_arguments_and_the_variables_of_its_container() {
    let compose = "\
services:
  a:
    image: vllm/vllm-openai:v1
    environment: {N: 3, PASSED: }
    entrypoint:
      - bash
      - -c
      - |
        export M=4
        exec vllm serve --seed $$N \"$$@\"
      - --
    command: >-
      --tp ${TP:-2}
      --config-json '{\"a\": 1}'
";
    assert_eq!(
        commands("c.yaml", compose),
        [r#"vllm/vllm-openai:v1: N=3 PASSED=? M=4 --seed 3 --tp 2 --config-json {"a": 1}"#]
    );
    let reading = read("c.yaml", compose);
    let lines = reading.commands()[0].arguments.iter().map(|it| it.location().unwrap().line());
    assert_eq!(Vec::from_iter(lines), [10, 4, 13, 13, 14, 14]);
}

#[test]
fn every_branch_of_a_script_counts() {
    let lines =
        "if a; then C='docker run a/b:1 vllm serve x'; else C='docker run a/b:2 vllm serve y'; fi\n$C --z";
    assert_eq!(commands("a.sh", lines), ["a/b:1: x --z", "a/b:2: y --z"]);
    let exported = "if a; then export F=--x; else export F=--y; fi\nsrun bash -c 'vllm serve m $F'";
    let found = commands("a.sh", exported).concat();
    assert!(found.contains(" --x") && found.contains(" --y"), "{found}");
}

#[test]
fn a_mounted_file_that_is_sourced_is_read() {
    let script = "docker run -v ./lib:/opt a/b:1 bash -c 'source /opt/env.sh && vllm serve $F'";
    let files = MemoryFiles::new().with("a.sh", script).with("lib/env.sh", "\nF=--x\nreturn\n");
    let reading = Reading::of(Arc::new(files), &["a.sh".to_owned()]);
    let [command] = reading.commands() else { panic!("{reading:?}") };
    assert_eq!(
        (command.arguments[0].location().unwrap().to_string(), command.doubts.len()),
        ("lib/env.sh:2".into(), 0)
    );
}

#[test]
fn an_empty_variable_of_a_dockerfile_is_set_later() {
    let found = commands("Dockerfile", "FROM a/b:1\nENV M=\"\"\nCMD vllm serve --model $M --tp 2");
    assert_eq!(found, ["a/b:1: M=? --model ${M:-} --tp 2"]);
}

#[test]
fn a_dynamo_graph_hands_down_its_variables() {
    let graph = "\
kind: DynamoGraphDeployment
spec:
  envs: [{name: A, value: '1'}, {name: B, value: '1'}]
  services:
    worker:
      envFromSecret: hub
      envs: [{name: B, value: '2'}]
      extraPodSpec:
        mainContainer:
          image: nvcr.io/nvidia/ai-dynamo/vllm-runtime:1.0.1
          command: [/bin/sh, -c]
          args: [python3 -m dynamo.vllm, --model, m$(A)]
";
    assert_eq!(
        commands("g.yaml", graph),
        ["nvcr.io/nvidia/ai-dynamo/vllm-runtime:1.0.1: A=1 B=2 --model m1 [Secret/hub]"]
    );
}

#[test]
fn input_past_a_limit_is_refused_by_name() {
    let doubling = "ENV A=$A$A\n".repeat(40);
    assert!(
        read("Dockerfile", &format!("FROM vllm/vllm-openai\nENV A=xxxxxxxxxxxxxxxx\n{doubling}"))
            .problems()
            .is_empty()
    );
    let names = Vec::from_iter((0..2010).map(|it| format!("A{it}")));
    let service = |entry: &str| format!("services: {{a: {{image: a, command: vllm serve, {entry}}}}}");
    let cases = [
        ("a.yaml", "[".repeat(100) + &"]".repeat(100), "nesting"),
        ("a.sh", "# x\n".repeat(300_000), "1 MiB"),
        ("a.sh", "sh -c true\n".repeat(600), "500 shells"),
        ("a.sh", "#!/bin/sh\rvllm serve m\r".to_owned(), "CR alone"),
        ("a.sh", "srun ".repeat(50) + "vllm serve", "deep"),
        ("a.sh", format!("srun --export={} vllm serve", names.join("=1,")), "2000 variables"),
        ("a.yaml", service(&format!("environment: [{}]", names.join(", "))), "2000 variables"),
        ("a.yaml", service(&format!("env_file: [{}]", names.join(", "))), "16 env files"),
        ("a.yaml", service(&format!("entrypoint: {}", "x ".repeat(600_000))), "1 MiB"),
        ("a.yaml", service(&format!("entrypoint: [{}]", "x, ".repeat(10_001))), "10000 words"),
        ("a.sh", format!("vllm serve {}", "--a ".repeat(10_001)), "10000 words"),
        ("Dockerfile", "FROM a\n".repeat(3000), "2000 instructions"),
    ];
    for (path, text, cause) in cases {
        let reading = read(path, &text);
        assert!(
            reading.problems().iter().any(|(_, it)| it.subject.contains(cause)),
            "{cause}: {:?}",
            reading.problems()
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        failure_persistence: None,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_flag_is_located_at_its_own_bytes_whatever_comes_before(noise in r#"[a é'"\\$\{\}():\n\t#-]{0,12}"#) {
        let quoted = serde_json::to_string(&noise).unwrap();
        let files = [
            ("a.yaml", format!("containers: [{{image: vllm/vllm-openai, args: [{quoted}, '--flag=1']}}]")),
            ("a.yaml", format!("services: {{a: {{image: vllm/vllm-openai, command: [{quoted}, --flag]}}}}")),
            ("Dockerfile", format!("FROM vllm/vllm-openai\nCMD [{quoted}, \"--flag\"]\nENV A={noise}")),
            ("a.json", serde_json::json!({"container": {"command": ["sh", "-c", format!("# {noise:?}\nvllm serve --flag")]}}).to_string()),
        ];
        for (path, text) in files {
            let reading = read(path, &text);
            let at = reading.commands()[0].arguments.last().unwrap().location().unwrap();
            prop_assert_eq!(&text[at.span()], "--flag");
        }
    }
}

#[test]
fn a_value_that_is_cut_at_other_separators_is_not_known() {
    let is_known = |start: &str| {
        let reading = read("a.sh", &format!("F=--tp,2; {start}; vllm serve m $F"));
        reading.commands()[0].arguments.iter().all(|it| it.is_known())
    };
    assert_eq!(["IFS=,", "IFS=:", "IFS=, read -r A B"].map(is_known), [false, true, true]);
}
