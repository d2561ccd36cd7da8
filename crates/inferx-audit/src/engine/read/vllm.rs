//! vLLM's flags and model architectures.

use std::collections::BTreeSet;

use super::{
    argparse::{self, DECLARED_AT, Registration},
    classes::Catalogue,
    domains, registries, variables,
};
use crate::engine::{
    Audience, Choices, Domain, Engine, Flag, ReadError, Surface, Type,
    keys::Classes,
    python::{
        Arguments, Class, Evaluator, Field, Function, Module, Package, Table, Value, each_expression, string,
    },
};

const SERVE: &str = "vllm.entrypoints.cli.serve";
const ARGUMENTS: &str = "vllm.engine.arg_utils";
const REGISTRY: &str = "vllm.model_executor.models.registry";
/// The keyword under which the classes of a JSON value are passed on.
const FILLS: &str = "fills classes";
/// The keyword under which a flag's class and field are passed on.
const FIELD: &str = "of field";

pub(super) fn surface(package: &Package<'_>) -> Result<Surface, ReadError> {
    let (flags, classes, sized_json) = flags(package)?;
    let surface =
        variables::surface(Engine::Vllm, package, "vllm.envs", argparse::including("--model", flags)?)?;
    Ok(Surface { classes, sized_json, architectures: architectures(package)?, ..surface })
}

/// With the classes that their JSON fills, and the names of those whose JSON may hold sizes.
fn flags(package: &Package<'_>) -> Result<(Vec<Flag>, Classes, BTreeSet<String>), ReadError> {
    let mut python = Evaluator::new(package).with_shortcut(field_keywords);
    let register = entry_point(&mut python);
    python.check()?;
    let Some((module, register)) = register else {
        return Err(ReadError::Layout("nothing under vllm/entrypoints has `make_arg_parser`".to_owned()));
    };
    let registrations = argparse::registrations(&mut python, &register)?;
    let opposites = opposite_prefixes(&mut python, module);
    let mut catalogue = Catalogue::default();
    catalogue.registries = registries::read(&mut python);
    let (mut flags, of_engine, sizes) = (Vec::new(), engine_options(&mut python), sizes(&mut python));
    let expands = python.module(ARGUMENTS).is_some_and(|it| it.text.contains("json_human_readable_numbers"));
    let mut sized_json = BTreeSet::new();
    for Registration { mut flag, arguments } in registrations {
        if arguments.given("action").and_then(Value::name) == Some("BooleanOptionalAction") {
            let opposite = |option: &String| {
                opposites
                    .iter()
                    .find_map(|(prefix, other)| Some(format!("{other}{}", option.strip_prefix(prefix)?)))
            };
            let more: Vec<_> = flag.options.iter().filter_map(opposite).collect();
            flag.options.extend(more);
        }
        let types = arguments.given(FILLS).map_or(Vec::new(), Value::items);
        flag.classes = catalogue.add_types(&mut python, &types);
        if expands && !flag.classes.is_empty() && arguments.given("type").is_none() {
            sized_json.insert(flag.name().to_owned());
        }
        let field = field_of(&mut python, &arguments);
        if let Some((owner, field)) = &field {
            let checked = catalogue.domain(&mut python, *owner, field);
            flag.domain = word_domain(&mut python, &flag, &arguments, field, checked);
            allow_suffixes(&mut python, &mut flag.domain, field.name, &sizes);
        } else if let Some(registry) = catalogue.registries.get(&*flag.dest()) {
            flag.domain = registry.clone();
        }
        if of_engine.as_ref().is_some_and(|options| !options.contains(flag.name())) {
            flag.audience = if field.is_some() { Audience::Frontend } else { Audience::Command };
        }
        flags.push(flag);
    }
    python.check().map(|()| (flags, catalogue.into_classes(), sized_json))
}

/// The options of `AsyncEngineArgs`, which are all that Dynamo's worker takes from vLLM.
fn engine_options(python: &mut Evaluator<'_>) -> Option<BTreeSet<String>> {
    let module = python.import(ARGUMENTS);
    let class = python.attribute(&module, "AsyncEngineArgs");
    let register = python.attribute(&class, "add_cli_args");
    let found = argparse::registrations(python, &register).ok()?;
    Some(found.into_iter().flat_map(|it| it.flag.options).collect())
        .filter(|it: &BTreeSet<_>| it.contains("--model"))
}

/// The fields that `get_kwargs` singles out by name, which are the integers that may be written as `4K`.
fn sizes<'p>(python: &mut Evaluator<'p>) -> BTreeSet<&'p str> {
    let functions = python.module(ARGUMENTS).into_iter().flat_map(|it| &it.body);
    let mut names = BTreeSet::new();
    for function in
        functions.filter_map(|it| it.as_function_def_stmt()).filter(|it| it.name.ends_with("_kwargs"))
    {
        each_expression(&function.body, |expression| names.extend(string(expression)));
    }
    // Without this one, the list is somewhere else.
    if names.contains("max_num_batched_tokens") { names } else { BTreeSet::new() }
}

fn field_of<'p>(python: &mut Evaluator<'p>, arguments: &Arguments<'p>) -> Option<(Class<'p>, Field<'p>)> {
    let [Value::Class(owner), Value::Str(name)] = &arguments.given(FIELD)?.items()[..] else { return None };
    Some((*owner, python.fields(*owner).into_iter().find(|field| field.name == &**name)?))
}

/// What a flag takes: argparse converts its word by the field's type, and then the class has `checked` it.
fn word_domain<'p>(
    python: &mut Evaluator<'p>,
    flag: &Flag,
    arguments: &Arguments<'p>,
    field: &Field<'p>,
    mut checked: Domain,
) -> Domain {
    let types = python.types(field);
    let items = types.iter().find_map(|kind| kind.parameters_of(&["list", "set", "tuple"])?.first().cloned());
    let declared = domains::of_types(python, &items.map_or(types, |item| item.alternatives()));
    // Early releases also take `a=1,b=2` for a dictionary.
    let takes_pairs = python.module(ARGUMENTS).is_some_and(|it| it.text.contains("nullable_kvs"));
    let is_converted = arguments.given("type").is_some() && flag.classes.is_empty();
    let is_free = |kind: &Type| {
        matches!(kind, Type::Text | Type::Bool | Type::List) || takes_pairs && *kind == Type::Object
    };
    checked.types = declared.types;
    if flag.choices != Choices::Any || !flag.takes_value() {
        (checked.types, checked.names) = Default::default();
    } else if is_converted
        || checked.types.iter().any(is_free)
        || checked.is_open && declared.names.is_empty()
    {
        checked.types.retain(|kind| *kind == Type::Null && !checked.names.is_empty());
        checked.is_open = !checked.names.is_empty();
    }
    checked
}

/// Lets an integer that is one of the `sizes` be written as this release's converters take it.
fn allow_suffixes(python: &mut Evaluator<'_>, domain: &mut Domain, field: &str, sizes: &BTreeSet<&str>) {
    let Some(integer) = domain.types.iter_mut().find(|it| **it == Type::Integer) else { return };
    if !sizes.is_empty() && !sizes.contains(field) {
        return;
    }
    let module = python.module(ARGUMENTS);
    let mut converter = |name: &str| python.global(module?, name);
    let takes_auto = field == "max_model_len" && converter("human_readable_int_or_auto").is_some();
    let pattern = converter(domains::SIZE_CONVERTER).as_ref().and_then(domains::suffixed);
    match pattern.filter(|_| !sizes.is_empty()) {
        Some(pattern) if takes_auto => domain.suffixed = Some(format!("{pattern}|(?i:auto)")),
        Some(pattern) => domain.suffixed = Some(pattern),
        None => *integer = Type::Size,
    }
}

/// `make_arg_parser`, from wherever `vllm serve` gets it.
fn entry_point<'p>(python: &mut Evaluator<'p>) -> Option<(&'p Module, Value<'p>)> {
    let package = python.package;
    let is_candidate = |path: &&str| path.starts_with("vllm/entrypoints/") && path.ends_with("/cli_args.py");
    let others = package.paths().filter(is_candidate).filter_map(|path| package.file(path)?.ok());
    python.module(SERVE).into_iter().chain(others).find_map(|module| {
        match python.global(module, "make_arg_parser")? {
            Value::Function(function) => Some((function.module, Value::Function(function))),
            _ => None,
        }
    })
}

/// Prefixes such as `--enable-` and `--disable-`, if the parser gives each switch both.
fn opposite_prefixes<'p>(python: &mut Evaluator<'p>, module: &'p Module) -> Vec<(String, String)> {
    let Some(Value::Class(parser)) = python.global(module, "FlexibleArgumentParser") else {
        return Vec::new();
    };
    let mut pairs = Vec::new();
    for action in Class::all_in(parser.module) {
        if python.bases(action).iter().any(|base| base.name() == Some("BooleanOptionalAction")) {
            pairs.extend(
                action.assignments().flat_map(|(_, table)| python.value_of(action.module, table).pairs()),
            );
        }
    }
    let prefix =
        |value: Value<'_>| value.literal().filter(|text| text.starts_with("--") && text.ends_with('-'));
    pairs.into_iter().filter_map(|(one, other)| prefix(one).zip(prefix(other))).collect()
}

/// Stands in for `get_kwargs`, which derives the keywords of `add_argument` from a class's fields.
fn field_keywords<'p>(
    python: &mut Evaluator<'p>,
    function: &Function<'p>,
    arguments: &Arguments<'p>,
) -> Option<Value<'p>> {
    let ("get_kwargs", [Value::Class(class)]) =
        (function.definition.name.as_str(), &arguments.positional[..])
    else {
        return None;
    };
    let mut table = Table::default();
    for field in python.every_field(*class) {
        let mut keywords = keywords(python, &field);
        keywords.set(FIELD, Value::list([Value::Class(*class), Value::text(field.name)]));
        table.set(field.name, Value::dict(keywords));
    }
    Some(Value::dict(table))
}

fn keywords<'p>(python: &mut Evaluator<'p>, field: &Field<'p>) -> Table<'p> {
    let mut keywords = Table::default();
    keywords.set(DECLARED_AT, Value::text(&field.origin().to_string()));
    keywords.set("default", python.default(field));
    keywords.set("help", Value::text(field.documentation.unwrap_or_default()));
    let types = python.types(field);
    let has = |name| types.iter().any(|kind| kind.name() == Some(name));
    let generic = |bases| types.iter().find_map(|kind| kind.parameters_of(bases));
    let is_optional = types.iter().any(|kind| matches!(kind, Value::None));
    let choices =
        |values: &[Value<'p>]| Value::list(values.iter().cloned().chain(is_optional.then_some(Value::None)));

    if types.iter().filter_map(Value::as_class).any(is_dataclass) {
        keywords.set(FILLS, Value::list(types.iter().filter(|kind| kind.as_class().is_some()).cloned()));
    } else if types.len() == 3 && has("bool") && has("str") && is_optional {
        keywords.set("nargs", Value::text("?"));
    } else if has("bool") {
        keywords.set("action", Value::Foreign("argparse.BooleanOptionalAction".into()));
    } else if let Some(values) = generic(&["Literal"]) {
        if !has("str") {
            keywords.set("choices", choices(values));
        }
    } else if let Some(items) = generic(&["tuple", "list", "set", "Tuple", "List", "Set"]) {
        let is_fixed =
            (has("tuple") || has("Tuple")) && items.iter().all(|item| item.name() != Some("Ellipsis"));
        let count = i64::try_from(items.len()).ok().filter(|_| is_fixed);
        keywords.set("nargs", count.map_or(Value::text("+"), Value::Int));
        if let Some(values) = items.first().and_then(|item| item.parameters_of(&["Literal"])) {
            keywords.set("choices", choices(values));
        }
    }
    keywords
}

fn is_dataclass(class: Class<'_>) -> bool {
    !class.definition.decorator_list.is_empty()
}

/// The keys of the registry's table.
fn architectures(package: &Package<'_>) -> Result<BTreeSet<String>, ReadError> {
    let mut python = Evaluator::new(package);
    let registry = python.import(REGISTRY);
    let names = python.attribute(&registry, "_VLLM_MODELS").literals();
    python.check().map(|()| names.into_iter().flatten().collect())
}
