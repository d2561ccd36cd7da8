//! TensorRT-LLM: the options of `trtllm-serve`, and the classes that its YAML options fill.

use std::collections::BTreeSet;

use ruff_python_ast::{Expr, ExprCall};

use super::{
    argparse,
    classes::{Catalogue, keys_taken},
};
use crate::engine::{
    Arity, Choices, Deprecation, DeprecationKind, Engine, Flag, ReadError, Surface,
    python::{
        Arguments, Class, Evaluator, Function, Module, Package, Value, each_expression, last_name, string,
    },
};

const ARGUMENTS: &str = "tensorrt_llm.llmapi.llm_args";
const SERVE: &str = "tensorrt_llm.commands.serve";
const MODELS: &str = "tensorrt_llm/_torch/models/";

pub(super) fn surface(package: &Package<'_>) -> Result<Surface, ReadError> {
    let mut python = Evaluator::new(package);
    let (arguments, commands) = (python.import(ARGUMENTS), python.import(SERVE));
    // The first is the default backend's. Images that still have both are run with it.
    let root =
        ["TorchLlmArgs", "LlmArgs"].iter().find_map(|name| python.attribute(&arguments, name).as_class());
    let serve = python.attribute(&commands, "serve");
    python.check()?;
    let Value::Function(serve) = serve else {
        return Err(ReadError::Layout(format!("{SERVE} has no `serve`")));
    };

    let mut catalogue = Catalogue::default();
    let root_classes = catalogue.add_types(&mut python, root.map(Value::Class).as_slice());
    let mut classes = catalogue.into_classes();
    let Some(root) = root_classes.first().and_then(|name| classes.get_mut(name)) else {
        return Err(ReadError::Layout(format!("{ARGUMENTS} has no `TorchLlmArgs` with fields")));
    };
    for loader in [
        Value::Function(serve.clone()),
        python.attribute(&commands, "launch_server"),
        python.attribute(&arguments, "update_llm_args_with_extra_dict"),
    ] {
        let Value::Function(loader) = loader else { continue };
        for key in keys_taken(loader.definition, &["pop"]) {
            root.fields.entry(key.to_owned()).or_default();
        }
    }
    // A validator drops these before the fields see them.
    for key in python.attribute(&arguments, "TORCH_LLMARGS_REMOVED_ARGS").literals().into_iter().flatten() {
        root.fields.entry(key).or_default();
    }
    let flags = flags(&mut python, &serve)?;
    let version = python.import("tensorrt_llm.version");
    let version = python.attribute(&version, "__version__").as_str().and_then(|text| text.parse().ok());
    python.check()?;

    let surface = Surface::new(Engine::TensorrtLlm, flags, Vec::new());
    Ok(Surface { root_classes, classes, version, architectures: architectures(package)?, ..surface })
}

/// click's decorators on the command, and those in a decorator of the package's own that bundles some.
fn flags<'p>(python: &mut Evaluator<'p>, command: &Function<'p>) -> Result<Vec<Flag>, ReadError> {
    let module = command.module;
    let mut flags = Vec::new();
    for decorator in command.definition.decorator_list.iter().map(|decorator| &decorator.expression) {
        if let Some(call) = option_call(decorator) {
            flags.push(flag(python, module, call));
            continue;
        }
        match python.value_of(module, decorator.as_call_expr().map_or(decorator, |call| &call.func)) {
            Value::Function(bundle) => each_expression(&bundle.definition.body, |expression| {
                flags.extend(option_call(expression).map(|call| flag(python, bundle.module, call)));
            }),
            Value::Foreign(name) if !name.ends_with("option") => {}
            _ => {
                let origin = module.origin(decorator);
                return Err(ReadError::Layout(format!("the decorator at {origin} cannot be followed")));
            }
        }
    }
    if flags.is_empty() {
        return Err(ReadError::Layout(format!("`serve` in {SERVE} has no options")));
    }
    let mut help = Flag::new(["--help"], module.origin(&command.definition.name));
    help.arity = Arity::Zero;
    flags.push(help);
    Ok(flags)
}

fn option_call(expression: &Expr) -> Option<&ExprCall> {
    let call = expression
        .as_call_expr()
        .filter(|call| last_name(&call.func).is_some_and(|name| name.ends_with("option")))?;
    call.arguments.args.iter().filter_map(string).any(|name| name.starts_with('-')).then_some(call)
}

fn flag<'p>(python: &mut Evaluator<'p>, module: &'p Module, call: &'p ExprCall) -> Flag {
    let mut settings = Arguments::default();
    for keyword in &call.arguments.keywords {
        keyword.arg.iter().for_each(|name| settings.named.set(name, python.value_of(module, &keyword.value)));
    }
    let (options, dest): (Vec<_>, Vec<_>) =
        call.arguments.args.iter().filter_map(string).partition(|name| name.starts_with('-'));
    let mut flag =
        Flag::new(options.iter().flat_map(|names| names.split('/')).map(str::trim), module.origin(call));
    if let Some(dest) = dest.first() {
        flag = flag.with_dest(*dest);
    }
    let is_set = |name| settings.given(name).and_then(Value::truth) == Some(true);
    if options.iter().any(|names| names.contains('/')) || is_set("is_flag") || is_set("count") {
        flag.arity = Arity::Zero;
    }
    flag.default = settings.named.get("default").and_then(Value::literal);
    if let Some((kind, given)) = settings.given("type").and_then(Value::as_object) {
        flag.choices = match (kind.name(), given.find("choices", 0)) {
            (Some("Choice"), Some(values)) => argparse::choices(values),
            // It takes the keys of its second argument too, and puts their values in their place.
            (Some("ChoiceWithAlias"), Some(values)) if let Some(aliases) = given.find("aliases", 1) => {
                argparse::choices(&Value::list([values.items(), aliases.items()].concat()))
            }
            (Some(name), _) if name.contains("Choice") => Choices::Unknown,
            _ => Choices::Any,
        };
        flag.converts = given.given("case_sensitive").and_then(Value::truth) == Some(false);
    }
    if settings.text("status") == Some("deprecated") {
        flag.deprecation = Some(Deprecation::new(DeprecationKind::Noted, None));
    }
    argparse::note_help(&mut flag, &settings);
    flag
}

/// The names given to `@register_auto_model`.
fn architectures(package: &Package<'_>) -> Result<BTreeSet<String>, ReadError> {
    const REGISTER: &str = "register_auto_model";
    let mut found = BTreeSet::new();
    for path in package.paths().filter(|path| path.starts_with(MODELS) && path.ends_with(".py")) {
        let text = package.text(path)?;
        if text.contains(REGISTER) {
            let module = Module::parse(path, text)?;
            let decorators = Class::all_in(&module).flat_map(|class| &class.definition.decorator_list);
            let calls = decorators.filter_map(|decorator| decorator.expression.as_call_expr());
            let names = calls
                .filter(|call| last_name(&call.func) == Some(REGISTER))
                .flat_map(|call| &call.arguments.args);
            found.extend(names.filter_map(string).map(str::to_owned));
        }
    }
    Ok(found)
}
