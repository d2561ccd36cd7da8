//! Turns calls of `add_argument` into flags.

use std::collections::BTreeSet;

use ruff_python_ast::Expr;

use super::domains;
use crate::engine::{
    Arity, Choices, Deprecation, DeprecationKind, Domain, Flag, Origin, ReadError, Type, prose,
    python::{Arguments, Class, Evaluator, Event, Module, Value, each_expression, last_name},
};

/// The keyword under which a shortcut passes on where a field is declared.
pub(super) const DECLARED_AT: &str = "declared at";

/// A flag, and the call that registers it.
pub(super) struct Registration<'p> {
    pub(super) flag: Flag,
    pub(super) arguments: Arguments<'p>,
}

/// Hands a parser to `register`, and returns what it is given, `--help` included.
pub(super) fn registrations<'p>(
    python: &mut Evaluator<'p>,
    register: &Value<'p>,
) -> Result<Vec<Registration<'p>>, ReadError> {
    let events = python.watch(|python| drop(python.call(register, Arguments::of([Value::Parser]))));
    python.check()?;
    let mut found: Vec<Registration<'p>> = Vec::new();
    for event in events {
        match event {
            Event::Argument(module, call, arguments) => {
                found.extend(registration(python, module, call, arguments)?)
            }
            // A hardware plugin's own flags are outside the engine's source.
            Event::Escape(_, callee) if callee == "pre_register_and_update" => {}
            Event::Escape(origin, callee) => {
                return Err(ReadError::Layout(format!(
                    "{origin} hands the parser to `{callee}`, which cannot be followed"
                )));
            }
            _ => {}
        }
    }
    let vague: Vec<_> = found.iter().filter(|found| found.arguments.named.open).collect();
    if let Some(first) = vague.first().filter(|_| vague.len() * 10 > found.len()) {
        let (count, origin) = (vague.len(), &first.flag.origin);
        return Err(ReadError::Layout(format!(
            "{count} flags have settings that cannot be worked out, as at {origin}"
        )));
    }
    if let Value::Function(function) = register {
        let mut flag = Flag::new(["--help", "-h"], function.module.origin(&function.definition.name));
        flag.arity = Arity::Zero;
        found.push(Registration { flag, arguments: Arguments::default() });
    }
    // Both sides of a branch may register one flag.
    let mut seen = BTreeSet::new();
    found.retain_mut(|found| {
        found.flag.options.retain(|option| seen.insert(option.clone()));
        !found.flag.options.is_empty()
    });
    Ok(found)
}

/// A list that lacks the flag for the model is only part of the real one.
pub(super) fn including(option: &str, flags: Vec<Flag>) -> Result<Vec<Flag>, ReadError> {
    if flags.iter().flat_map(|flag| &flag.options).any(|known| known == option) {
        return Ok(flags);
    }
    Err(ReadError::Layout(format!("{option} is not among the {} flags that were found", flags.len())))
}

/// `None` for a positional argument.
fn registration<'p>(
    python: &mut Evaluator<'p>,
    module: &Module,
    call: Origin,
    arguments: Arguments<'p>,
) -> Result<Option<Registration<'p>>, ReadError> {
    let options: Option<Vec<&str>> = arguments.positional.iter().map(Value::as_str).collect();
    let options = options.filter(|options| !options.is_empty());
    let options = options
        .ok_or_else(|| ReadError::Layout(format!("the flag's name at {call} cannot be worked out")))?;
    if !options.iter().all(|option| option.starts_with('-')) {
        return Ok(None);
    }
    let mut flag = Flag::new(options, call);
    flag.origin = origin(module, &flag, &arguments);
    if let Some(dest) = arguments.text("dest") {
        flag = flag.with_dest(dest);
    }
    flag.arity = arguments.given("nargs").map_or(Arity::One, arity);
    flag.choices = arguments.given("choices").map_or(Choices::Any, choices);
    flag.default = arguments.named.get("default").map_or(Some("None".to_owned()), Value::literal);
    flag.converts = !matches!(flag.choices, Choices::Any) && arguments.given("type").is_some_and(is_custom);
    let suffixed = arguments.given("type").and_then(domains::suffixed);
    flag.domain = Domain::of(match arguments.given("type") {
        Some(_) if suffixed.is_some() => Some(Type::Integer),
        Some(Value::Foreign(name)) if &**name == "int" => Some(Type::Integer),
        Some(Value::Foreign(name)) if &**name == "float" => Some(Type::Number),
        _ => None,
    });
    flag.domain.suffixed = suffixed;
    act(python, &mut flag, &arguments);
    if arguments.named.open {
        (flag.arity, flag.choices, flag.default) = (Arity::ZeroOrMore, Choices::Unknown, None);
    }
    note_help(&mut flag, &arguments);
    Ok(Some(Registration { flag, arguments }))
}

/// The line that spells the flag out: the call, or else a field or the row of a table.
fn origin(module: &Module, flag: &Flag, arguments: &Arguments<'_>) -> Origin {
    let field = arguments.text(DECLARED_AT).and_then(|origin| Origin::try_from(origin.to_owned()).ok());
    let call = Some(flag.origin.clone()).filter(|call| module.spells_near(flag.name(), call.line));
    call.or(field).or_else(|| module.origin_of_string(flag.name())).unwrap_or_else(|| flag.origin.clone())
}

fn arity(nargs: &Value<'_>) -> Arity {
    match (nargs, nargs.as_str()) {
        (Value::None | Value::Int(1), _) => Arity::One,
        (Value::Int(0), _) => Arity::Zero,
        (Value::Int(count), _) => u32::try_from(*count).map_or(Arity::ZeroOrMore, Arity::Exactly),
        (_, Some("?")) => Arity::Optional,
        (_, Some("+")) => Arity::OneOrMore,
        _ => Arity::ZeroOrMore,
    }
}

pub(super) fn choices(list: &Value<'_>) -> Choices {
    match list.literals() {
        Some(values) if !values.is_empty() => {
            Choices::Only(BTreeSet::from_iter(values).into_iter().collect())
        }
        _ => Choices::Unknown,
    }
}

fn is_custom(converter: &Value<'_>) -> bool {
    !matches!(converter, Value::Foreign(name) if matches!(&**name, "str" | "int" | "float"))
}

fn act<'p>(python: &mut Evaluator<'p>, flag: &mut Flag, arguments: &Arguments<'p>) {
    let Some(action) = arguments.given("action") else { return };
    let has_default = arguments.named.get("default").is_some();
    match (action, action.as_str().or(action.name())) {
        (Value::Class(class), _) => custom_action(python, *class, flag, arguments),
        (_, Some("BooleanOptionalAction")) => add_negations(flag),
        (_, Some(name @ ("store_true" | "store_false"))) => {
            flag.arity = Arity::Zero;
            if !has_default {
                flag.default = Value::Bool(name == "store_false").literal();
            }
        }
        (_, Some("store_const" | "append_const" | "count" | "help" | "version")) => flag.arity = Arity::Zero,
        (Value::Str(_), _) => {}
        _ if arguments.given("nargs").is_none() => flag.arity = Arity::ZeroOrMore,
        _ => {}
    }
}

fn add_negations(flag: &mut Flag) {
    let long = flag.options.iter().filter_map(|option| option.strip_prefix("--"));
    let negations: Vec<_> = long.map(|name| format!("--no-{name}")).collect();
    flag.options.extend(negations);
    flag.arity = Arity::Zero;
}

/// Learns what an action of the engine's own does from its body, whatever it is called.
fn custom_action<'p>(
    python: &mut Evaluator<'p>,
    class: Class<'p>,
    flag: &mut Flag,
    arguments: &Arguments<'p>,
) {
    let mut given = Arguments { positional: Vec::new(), named: arguments.named.clone() };
    given.named.set("dest", Value::text(&flag.dest()));
    let action = python.call(&Value::Class(class), given);
    if let Some(nargs) = python.object_member(&action, "nargs").or_else(|| fixed_nargs(python, class)) {
        flag.arity = arity(&nargs);
    }
    let lineage = python.lineage(class).into_iter();
    if lineage.flat_map(|class| python.bases(class)).any(|base| base.name() == Some("BooleanOptionalAction"))
    {
        add_negations(flag);
    }
    let call = python.attribute(&action, "__call__");
    let inputs = [Value::Parser, Value::Unknown, Value::Input("values".into()), Value::text(flag.name())];
    let events = python.watch(|python| drop(python.call(&call, Arguments::of(inputs))));
    let (mut stores, mut warns) = (Vec::new(), class.name().contains("Deprecat"));
    flag.rejection = arguments.given("error_message").map(|message| message.literal().unwrap_or_default());
    for event in events {
        match event {
            Event::Refusal(message) => flag.rejection = Some(message.literal().unwrap_or_default()),
            Event::Warning(Value::Str(text)) => warns |= prose::retires(&text),
            Event::Store(dest, value) => stores.push((dest, value)),
            _ => {}
        }
    }
    if warns && flag.rejection.is_none() {
        let kind = match &stores[..] {
            [] if matches!(call, Value::Function(_)) => DeprecationKind::Ignored,
            [(Value::Str(dest), Value::Input(_))] if **dest == flag.dest() => DeprecationKind::Alias,
            [(Value::Str(dest), value)] if **dest == flag.dest() => {
                value.literal().map_or(DeprecationKind::Noted, DeprecationKind::Constant)
            }
            _ => DeprecationKind::Noted,
        };
        flag.deprecation = Some(Deprecation::new(kind, arguments.text("new_flag").map(str::to_owned)));
    }
}

/// The `nargs` that an action's constructor passes to its base.
fn fixed_nargs<'p>(python: &mut Evaluator<'p>, class: Class<'p>) -> Option<Value<'p>> {
    let constructor = class.methods().find(|method| method.name.as_str() == "__init__")?;
    let mut nargs: Option<&Expr> = None;
    each_expression(&constructor.body, |expression| {
        let call = expression.as_call_expr().filter(|call| last_name(&call.func) == Some("__init__"));
        nargs = nargs.or(call.and_then(|call| Some(&call.arguments.find_keyword("nargs")?.value)));
    });
    Some(python.value_of(class.module, nargs?))
}

/// Takes from the help text what the action does not say.
pub(super) fn note_help(flag: &mut Flag, arguments: &Arguments<'_>) {
    let help = arguments.text("help").unwrap_or_default();
    let marked = arguments.given("deprecated").is_some_and(|mark| mark.truth() == Some(true));
    if flag.rejection.is_none() && (marked || prose::deprecates_itself(help)) {
        flag.deprecation.get_or_insert(Deprecation::new(DeprecationKind::Noted, None));
    }
    if let Some(deprecation) = flag.deprecation.as_mut().filter(|found| found.kind == DeprecationKind::Noted)
    {
        deprecation.new_flag = deprecation.new_flag.take().or_else(|| prose::successor(help, &flag.options));
    }
}
