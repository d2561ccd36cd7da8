//! The commands in anyone's files.

use inferx_audit::{
    check::Process,
    deploy::{self, Reading},
};
use inferx_config::{engine::Engine, yaml::Location};
use inferx_registry::ImageRef;

use crate::{Argument, Case, Command, Gpu, Variable};

impl Case {
    /// Each command that was read, as it is written, with the image that `target` gives for its engine. `from`
    /// stands for the images that the files name. A file that could not be read is a case with an obstacle, and so
    /// is one of the `named` files that starts no engine.
    pub fn of_files(
        reading: &Reading,
        named: &[String],
        gpu: &'static Gpu,
        from: Option<&ImageRef>,
        target: impl Fn(Option<Engine>) -> ImageRef,
    ) -> Vec<Self> {
        let read = |found: &deploy::Command| {
            let (mut command, target) = (command(found, gpu), target(Some(found.engine)));
            let mut branches =
                reading.commands().iter().filter(|it| it.is_conditional && it.file == found.file);
            if found.is_conditional && branches.nth(1).is_some() {
                command
                    .doubt
                    .get_or_insert("it is not known whether this branch is taken on this GPU".to_owned());
            }
            let old = from.or(found.image.as_ref()).filter(|it| **it != target);
            Self { old: old.map(|it| (command.clone(), it.clone())), ..Self::new(command, target) }
        };
        let unread = |file: &str, why: String| {
            let command = Command::new(None, Some(gpu), Location::new(file, 1, 0..0));
            Self::new(Command { obstacle: Some(why), ..command }, target(None))
        };
        let mut cases = Vec::from_iter(reading.commands().iter().map(read));
        cases.extend(reading.problems().iter().map(|(file, problem)| unread(file, problem.to_string())));
        for file in named {
            if cases.iter().all(|it| it.command.file != *file && it.command.location.file() != file) {
                cases.push(unread(file, "no command that starts an engine was found".to_owned()));
            }
        }
        cases.sort_by(|a, b| a.command.file.cmp(&b.command.file));
        cases
    }
}

fn command(found: &deploy::Command, gpu: &'static Gpu) -> Command {
    let argument = |word: &deploy::Word| Argument {
        text: word.text().to_owned(),
        location: word.location().or_else(|| Some(found.location.clone())),
        is_known: word.is_known(),
        is_conditional: word.condition().is_conditional(),
    };
    let variable = |it: &deploy::Variable| {
        let location = it.location().or_else(|| Some(found.location.clone()));
        Variable::new(it.name(), it.value().filter(|_| it.is_certain()), location)
    };
    Command {
        file: found.file.clone(),
        arguments: found.arguments.iter().map(argument).collect(),
        environment: found.environment.iter().map(variable).collect(),
        is_wrapped: found.process == Process::DynamoWorker,
        doubt: found.doubts.first().map(ToString::to_string),
        ..Command::new(found.engine, Some(gpu), found.location.clone())
    }
}
