//! The state of one evaluation, and the look-up of a module's names.

use std::{collections::HashMap, mem, rc::Rc};

use ruff_python_ast::Stmt;

use super::{
    Arguments, Class, Function, Module, Package, Value,
    module::{Bindings, When},
};
use crate::engine::{Origin, ReadError};

const MAX_STEPS: usize = 3_000_000;
const MAX_DEPTH: usize = 120;

/// Something that the code would do if it ran.
pub(crate) enum Event<'p> {
    /// It calls `add_argument`, in this module.
    Argument(&'p Module, Origin, Arguments<'p>),
    /// It hands the parser to a callee of this name, which cannot be followed.
    Escape(Origin, String),
    /// It looks at this environment variable.
    Probe(String),
    /// It sets this environment variable.
    Export(String, Value<'p>),
    /// It calls `setattr` with this name and value.
    Store(Value<'p>, Value<'p>),
    /// It warns.
    Warning(Value<'p>),
    /// It stops the parser with this message, on every path.
    Refusal(Value<'p>),
}

/// Stands in for a function that works by reflection, which cannot be evaluated.
pub(crate) type Shortcut<'p> = fn(&mut Evaluator<'p>, &Function<'p>, &Arguments<'p>) -> Option<Value<'p>>;

pub(crate) struct Evaluator<'p> {
    pub(crate) package: &'p Package<'p>,
    pub(crate) events: Vec<Event<'p>>,
    pub(super) shortcut: Shortcut<'p>,
    /// How many undecided branches lead here.
    pub(super) doubts: usize,
    /// How many calls without the parser lead here.
    pub(super) detours: usize,
    bindings: HashMap<&'p str, Rc<Bindings<'p>>>,
    globals: HashMap<(&'p str, &'p str), Value<'p>>,
    failure: Option<ReadError>,
    steps: usize,
    depth: usize,
}

/// The names in reach of a statement.
#[derive(Clone)]
pub(super) struct Scope<'p> {
    pub(super) module: &'p Module,
    pub(super) locals: HashMap<&'p str, Value<'p>>,
    /// In a method: the class that defines it, and its `self` or `cls`.
    pub(super) bound: Option<(Class<'p>, Value<'p>)>,
    /// In a class body: the class.
    pub(super) class: Option<Class<'p>>,
    pub(super) returned: Option<Value<'p>>,
}

impl<'p> Scope<'p> {
    pub(super) fn of(module: &'p Module) -> Self {
        Self { module, locals: HashMap::new(), bound: None, class: None, returned: None }
    }
}

impl<'p> Evaluator<'p> {
    pub(crate) fn new(package: &'p Package<'p>) -> Self {
        let (events, doubts, detours, bindings, globals, failure, steps, depth) = Default::default();
        let shortcut: Shortcut<'p> = |_, _, _| None;
        Self { package, events, shortcut, doubts, detours, bindings, globals, failure, steps, depth }
    }

    pub(crate) fn with_shortcut(self, shortcut: Shortcut<'p>) -> Self {
        Self { shortcut, ..self }
    }

    /// Fails if anything that was needed could not be read, so that no partial result gets out.
    pub(crate) fn check(&self) -> Result<(), ReadError> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    pub(crate) fn fail(&mut self, error: ReadError) {
        self.failure.get_or_insert(error);
    }

    /// The events that `work` causes.
    pub(crate) fn watch(&mut self, work: impl FnOnce(&mut Self)) -> Vec<Event<'p>> {
        let earlier = mem::take(&mut self.events);
        work(self);
        mem::replace(&mut self.events, earlier)
    }

    /// Takes one step, unless the limits are reached. A cycle of definitions ends here too.
    pub(super) fn step(&mut self, work: impl FnOnce(&mut Self) -> Value<'p>) -> Value<'p> {
        if self.steps > MAX_STEPS {
            self.fail(ReadError::Layout(format!(
                "its declarations take more than {MAX_STEPS} steps to follow"
            )));
        }
        if self.depth >= MAX_DEPTH || self.failure.is_some() {
            return Value::Unknown;
        }
        self.depth += 1;
        let value = work(self);
        self.depth -= 1;
        self.steps += 1 + value.weight();
        value
    }

    pub(crate) fn module(&mut self, name: &str) -> Option<&'p Module> {
        self.package.module(name)?.map_err(|error| self.fail(error)).ok()
    }

    /// What `import NAME` reaches.
    pub(crate) fn import(&self, name: &str) -> Value<'p> {
        match self.package.owns(name) {
            true if self.package.has_module(name) => Value::Module(name.into()),
            true => Value::Unknown,
            false => Value::Foreign(name.into()),
        }
    }

    /// What a module's top level leaves in a name. `None` if it does not bind it.
    pub(crate) fn global(&mut self, module: &'p Module, name: &str) -> Option<Value<'p>> {
        let bindings =
            self.bindings.entry(&module.path).or_insert_with(|| Rc::new(module.bindings())).clone();
        let Some((&name, found)) = bindings.get_key_value(name) else {
            return self.starred(module, &bindings, name);
        };
        let key = (module.path.as_str(), name);
        if let Some(value) = self.globals.get(&key) {
            return Some(value.clone());
        }
        self.globals.insert(key, Value::Unknown);
        let likeliest = found.iter().map(|binding| binding.when).min()?.max(When::Sometimes);
        let mut scope = Scope::of(module);
        let place = (mem::take(&mut self.doubts), mem::take(&mut self.detours));
        self.watch(|python| {
            for binding in found.iter().filter(|binding| binding.when <= likeliest) {
                let before = scope.locals.get(name).cloned();
                python.bind(&mut scope, binding.statement, name);
                let after = scope.locals.remove(name).unwrap_or_default();
                let value = match before {
                    // A class that is rebuilt, as by a decorator, keeps its declarations.
                    Some(class @ Value::Class(_)) if after.as_class().is_none() => class,
                    Some(before) if binding.when == When::Sometimes => before.or(after),
                    _ => after,
                };
                scope.locals.insert(name, value);
            }
        });
        (self.doubts, self.detours) = place;
        let value = unless_empty(scope.locals.remove(name).unwrap_or_default());
        self.globals.insert(key, value.clone());
        Some(value)
    }

    /// Evaluates a statement for the sake of one name, so that an import loads no more than that needs.
    fn bind(&mut self, scope: &mut Scope<'p>, statement: &'p Stmt, name: &str) {
        match statement {
            Stmt::ImportFrom(import) => self.import_from(scope, import, Some(name)),
            _ => drop(self.statement(scope, statement)),
        }
    }

    fn starred(&mut self, module: &'p Module, bindings: &Bindings<'p>, name: &str) -> Option<Value<'p>> {
        let imports = bindings.get("*")?.iter().filter_map(|binding| binding.statement.as_import_from_stmt());
        imports.rev().find_map(|import| {
            let from = self.module(&module.imported(import))?;
            let value = self.step(|python| python.global(from, name).unwrap_or_default());
            Some(value).filter(|value| !matches!(value, Value::Unknown))
        })
    }

    /// Evaluates the calls and loops at a module's top level, as importing it would run them.
    pub(crate) fn import_effects(&mut self, module: &'p Module) -> Vec<Event<'p>> {
        let effects =
            module.body.iter().filter(|statement| matches!(statement, Stmt::Expr(_) | Stmt::For(_)));
        self.watch(|python| {
            for statement in effects {
                python.statement(&mut Scope::of(module), statement);
            }
        })
    }
}

/// A module's or a class's empty table is a registry, which something else fills.
pub(super) fn unless_empty(value: Value<'_>) -> Value<'_> {
    match value {
        Value::List(_) | Value::Dict(_) if value.truth() == Some(false) => Value::Unknown,
        _ => value,
    }
}
