//! The commands of an InferenceX family: each role of its recipes, and its scripts for each row of its matrix.

use std::{collections::HashSet, sync::Arc};

use inferx_config::{
    engine::Engine,
    launch::{Launch, Launches, OutsideKind, Role, RoleKind, Setting, Variant},
    matrix::{self, Row},
    repo::{Family, Repository},
    shell::{GapKind, Given, Script, Server, Shell, Span},
    yaml::{Location, Problem},
};
use inferx_registry::{ImageRef, PortError};

use crate::{Argument, Case, Command, Gpu, Variable};

impl Case {
    /// Each distinct command of a family. `after` is the repository with the family's settings as they will be on
    /// `target`. What cannot be read is a case with an obstacle; the error is a file that may be read later.
    pub fn of_family(
        family: &Family,
        before: &Repository,
        after: &Repository,
        target: &ImageRef,
    ) -> Result<Vec<Self>, PortError> {
        let olds = commands(before, family)?;
        let news = match after.family(family.name()) {
            Ok(moved) => commands(after, moved)?,
            Err(error) => vec![unread(family, family.location(), &error)],
        };
        let mut seen = HashSet::new();
        let distinct = news.iter().filter(|it| seen.insert((it.identity(), &it.obstacle)));
        let case = |new: &Command| {
            let old = olds.iter().find(|old| (&old.file, &old.label) == (&new.file, &new.label));
            let command = old.map_or_else(|| new.clone(), |old| placed_as(old, new.clone()));
            let (old, name) = (old.cloned().zip(family.image().ok()), family.name().to_owned());
            Self { command, target: target.clone(), old, family: Some(name) }
        };
        Ok(distinct.map(case).collect())
    }
}

/// Migrations move lines, and the user has only the files from before them.
fn placed_as(old: &Command, mut new: Command) -> Command {
    for group in new.arguments.chunk_by_mut(|_, next| next.flag().is_none()) {
        let at = old.arguments.iter().position(|it| it.text == group[0].text).unwrap_or(old.arguments.len());
        for (word, before) in group.iter_mut().zip(&old.arguments[at..]) {
            word.location.clone_from(&before.location);
        }
    }
    for variable in &mut new.environment {
        if let Some(before) = old.environment.iter().find(|it| it.name == variable.name) {
            variable.location.clone_from(&before.location);
        }
    }
    Command { location: old.location.clone(), ..new }
}

fn commands(repository: &Repository, family: &Family) -> Result<Vec<Command>, PortError> {
    let launches = Launches::of_families(repository, [family]);
    let launch = launches.of(family);
    let read = || {
        let rows = matrix::rows(repository, family)?;
        let mut all = Vec::new();
        for recipe in launch.recipes() {
            for variant in matrix::picked(recipe, &rows) {
                all.extend(variant.roles().iter().map(|role| of_role(family, recipe.path(), variant, role)));
            }
        }
        let mut shell = Shell::new(Arc::clone(repository.files()));
        for row in &rows {
            let Some(path) = script_for(&launch, row) else { continue };
            let variables = matrix::environment::of_row(row, &Default::default()).unwrap_or_default();
            shell.give(Given::all(variables));
            let script = shell.follow(path)?;
            let servers =
                script.servers().iter().filter(|it| it.engine() == Engine::named(family.framework()));
            let found = Vec::from_iter(servers.map(|server| of_server(family, path, &script, server)));
            let none = || unread(family, Location::new(path, 1, 0..0), &"no server was found in the script");
            for (index, mut command) in
                if found.is_empty() { vec![none()] } else { found }.into_iter().enumerate()
            {
                command.label =
                    label(row) + &if index > 0 { format!(", server {}", index + 1) } else { String::new() };
                all.push(command);
            }
        }
        let patch = launches.patches_engine(family)?.into_iter().next().map(|it| it.location);
        all.iter_mut().for_each(|command| command.patch.clone_from(&patch));
        Ok::<_, Problem>(all)
    };
    let (mut all, problem) = read().map_or_else(|problem| (Vec::new(), Some(problem)), |all| (all, None));
    for problem in launch.problems().iter().chain(&problem) {
        problem.outage().cloned().map_or(Ok(()), Err)?;
        all.push(unread(family, problem.location().clone(), &problem.message()));
    }
    let outside = launch.outside().iter().filter(|it| it.kind != OutsideKind::SetupScript);
    all.extend(outside.map(|it| unread(family, it.location.clone(), it)));
    if all.is_empty() {
        all.push(unread(family, family.location(), &"no command was found"));
    }
    Ok(all)
}

fn blank(family: &Family, location: Location) -> Command {
    let command = Command::new(Engine::named(family.framework()), Gpu::named(family.hardware()), location);
    Command { model: Some(family.model().to_owned()), ..command }
}

fn unread(family: &Family, location: Location, why: &dyn ToString) -> Command {
    Command { obstacle: Some(why.to_string()), ..blank(family, location) }
}

/// A family may have a script for each kind of workload, and another for speculative decoding.
fn script_for<'a>(launch: &'a Launch<'_>, row: &Row) -> Option<&'a str> {
    let fit = |path: &&str| {
        let has_mtp = row.text("spec-decoding") == Some("mtp");
        (path.contains("/agentic/") == row.is_agentic(), path.ends_with("_mtp.sh") == has_mtp)
    };
    launch.scripts().iter().map(|it| &*it.path).max_by_key(fit).filter(|_| row.get("srt-recipe").is_none())
}

fn label(row: &Row) -> String {
    let numbers =
        ["isl", "tp", "ep", "conc"].into_iter().filter_map(|key| Some(format!("{key} {}", row.number(key)?)));
    let words = ["spec-decoding", "kv-offloading"].into_iter().filter_map(|key| row.text(key));
    let backend = row.get("kv-offload-backend").and_then(|it| it.get("name")?.as_str());
    let words = words.chain(backend).chain(row.is("dp-attn").then_some("dp-attn")).filter(|it| *it != "none");
    Vec::from_iter(numbers.chain(words.map(str::to_owned))).join(", ")
}

fn of_server(family: &Family, path: &str, script: &Script, server: &Server) -> Command {
    let locate = |span: &Span| Location::new(span.file(), span.line(), span.range());
    let mut command = blank(family, locate(server.span()));
    for word in server.arguments() {
        let written = word.span().filter(|it| !it.file().is_empty()).unwrap_or(server.span());
        let (is_known, is_conditional) = (word.literal().is_some(), word.condition().is_conditional());
        command.arguments.push(Argument {
            text: word.text(),
            location: Some(locate(written)),
            is_known,
            is_conditional,
        });
    }
    for export in server.exports() {
        let value =
            export.value.as_deref().filter(|_| !export.condition.is_conditional() && !export.is_withheld);
        command.environment.push(Variable::new(export.name.text(), value, Some(locate(&export.name))));
    }
    let gap = script.gaps().iter().find(|it| it.kind != GapKind::Generated || it.span.file() == path);
    command.doubt = gap.map(|it| format!("{} was not followed", locate(&it.span)));
    Command { file: path.to_owned(), is_wrapped: server.through_dynamo(), ..command }
}

fn of_role(family: &Family, path: &str, variant: &Variant<'_>, role: &Role<'_>) -> Command {
    let place = variant.get(&role.flags_at).map_or_else(|| Location::new(path, 1, 0..0), |it| it.location());
    let mut command = blank(family, place);
    command.engine = role.engine.map_or(command.engine, Engine::named);
    for setting in &role.flags {
        let words = setting.as_flag().into_iter().flat_map(|(name, values)| [name].into_iter().chain(values));
        command.arguments.extend(words.map(|word| Argument::new(word, Some(setting.location()))));
    }
    let variable = |it: &Setting<'_>| Variable::new(it.name(), it.text(), Some(it.location()));
    command.environment.extend(role.env.iter().chain(&variant.environment()).map(variable));
    let added = added_by_launcher(&command, role);
    command.arguments.extend(added.split_whitespace().map(|word| Argument::new(word, None)));
    let label = Vec::from_iter(variant.name().map(str::to_owned).into_iter().chain([role.kind.to_string()]));
    let is_wrapped = family.framework().contains("dynamo");
    Command { file: path.to_owned(), label: label.join(", "), is_wrapped, ..command }
}

/// The flags with which srt-slurm starts the first node of a worker.
fn added_by_launcher(command: &Command, role: &Role<'_>) -> String {
    let size = |names: &[&str]| {
        let setting = role.flags.iter().find(|it| names.contains(&&*it.name().replace('_', "-")));
        setting.and_then(|it| it.text()?.parse::<u32>().ok()).unwrap_or(1)
    };
    let tensors = size(&["tensor-parallel-size", "tp-size", "tp"]);
    let gpus = tensors.saturating_mul(size(&["pipeline-parallel-size", "pp-size"]));
    let nodes = gpus.div_ceil(command.gpu.map_or(8, |gpu| gpu.per_node));
    let is_vllm = command.engine == Some(Engine::Vllm);
    let mut added = String::new();
    if nodes > 1 && !command.has(&["--nnodes"]) {
        let address = if is_vllm { "--master-addr 127.0.0.1" } else { "--dist-init-addr 127.0.0.1:29500" };
        added += &format!(" --nnodes {nodes} --node-rank 0 {address}");
    }
    let balances = ["--data-parallel-hybrid-lb", "--data-parallel-size-local", "--data-parallel-rank"];
    if is_vllm && size(&["data-parallel-size"]) > 1 && !command.has(&balances) {
        added += " --data-parallel-size-local 1 --data-parallel-rank 0 --data-parallel-address 127.0.0.1";
    }
    if is_vllm && command.has(&["--data-parallel-hybrid-lb"]) && !command.has(&balances[1..]) {
        let ranks = command.gpu.map_or(8, |gpu| gpu.per_node) / gpus.max(1);
        let local = ranks.min(size(&["data-parallel-size"])).max(1);
        added += &format!(" --data-parallel-size-local {local} --data-parallel-start-rank 0");
    }
    if !is_vllm && role.kind != RoleKind::Aggregated && !command.has(&["--disaggregation-mode"]) {
        added += &format!(" --disaggregation-mode {}", role.kind);
    }
    added
}
