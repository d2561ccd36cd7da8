//! The reader of compose files, held to what Docker Compose itself makes of the same projects.

use std::{collections::BTreeMap, sync::Arc};

use inferx_audit::deploy::Reading;
use inferx_config::files::MemoryFiles;
use inferx_testkit::{Sandbox, program};
use serde_json::Value;

/// The image, the words after `sglang serve` and the variables.
type Start = (String, Vec<String>, BTreeMap<String, String>);

fn files(project: &str) -> Vec<(&str, String)> {
    const HEAD: &str = "services:\n  s:\n    image: lmsysorg/sglang:v1\n";
    let all = project.split("\n--- ").skip(1).map(|it| it.split_once('\n').unwrap());
    all.map(|(path, text)| (path, format!("{}{text}\n", if text.starts_with(' ') { HEAD } else { "" })))
        .collect()
}

/// What Compose would start as the service `s`. `None` if it refuses the project.
fn of_compose(program: &str, files: &[(&str, String)]) -> Option<Start> {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(path, text)| sandbox.write(path, text));
    let mut compose = sandbox.command(program);
    let output =
        compose.env("DOCKER_HOST", "unix://none").args(["config", "--format", "json"]).output().unwrap();
    let project: Value = output.status.success().then(|| serde_json::from_slice(&output.stdout).unwrap())?;
    let service = &project["services"]["s"];
    let text = |it: &Value| it.as_str().unwrap().replace("$$", "$");
    let words = ["entrypoint", "command"].into_iter().filter_map(|it| service[it].as_array()).flatten();
    let variables = service["environment"].as_object().into_iter().flatten();
    let variables = variables.map(|(name, value)| (name.clone(), text(value)));
    Some((text(&service["image"]), words.skip(2).map(text).collect(), variables.collect()))
}

/// What the reader says of it, with every file laid over the first, and whether it has any doubt.
fn of_reader(files: &[(&str, String)]) -> (Option<Start>, bool) {
    let memory = files.iter().fold(MemoryFiles::new(), |all, (path, text)| all.with(*path, text));
    let reading = Reading::of(Arc::new(memory), &[files[0].0.to_owned()]);
    let last = reading.commands().last();
    let is_unsure =
        last.is_none_or(|it| !it.doubts.is_empty() || it.arguments.iter().any(|it| !it.is_known()));
    let start = last.map(|it| {
        let variables = it.environment.iter().map(|it| (it.name(), it.value().unwrap_or("?")));
        (
            it.image.as_ref().unwrap().to_string(),
            it.arguments.iter().map(|it| it.text().to_owned()).collect(),
            variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        )
    });
    (start, is_unsure || !reading.problems().is_empty())
}

#[test]
fn the_reader_starts_what_compose_starts() {
    let Some(program) = program("docker-compose") else { return };
    let mut wrong = Vec::new();
    for project in include_str!("compose_projects.txt").split("\n=== ").skip(1) {
        let (name, files) = (project.lines().next().unwrap(), files(project));
        let (real, (read, has_doubt)) = (of_compose(&program, &files), of_reader(&files));
        assert_eq!(real.is_none(), name.starts_with("refused:"), "{name}");
        if has_doubt != (real.is_none() || name.starts_with("mangled:")) || real.is_some() && real != read {
            wrong.push(format!("{name}\n  Compose: {real:?}\n  read:    {read:?}\n  doubt:   {has_doubt}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
