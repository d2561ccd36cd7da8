//! Evaluates calls.

use std::{ptr, rc::Rc};

use ruff_python_ast::{self as ast, Expr, ExprCall};

use super::{
    Arguments, Evaluator, Event, Function, Value, builtins, evaluator::Scope, last_name, value::Table,
};

/// How deep calls that do not carry the parser are followed.
const MAX_DETOURS: usize = 4;

impl<'p> Evaluator<'p> {
    /// Evaluates an expression whose value is thrown away.
    pub(super) fn effect(&mut self, scope: &mut Scope<'p>, expression: &'p Expr) {
        if let Expr::Call(call) = expression {
            self.fold_call(scope, call, false);
        }
    }

    pub(super) fn fold_call(
        &mut self,
        scope: &mut Scope<'p>,
        call: &'p ExprCall,
        is_used: bool,
    ) -> Value<'p> {
        let arguments = self.arguments(scope, &call.arguments);
        let name = last_name(&call.func).unwrap_or("a function");
        if name.starts_with("warn") {
            self.events.push(Event::Warning(arguments.positional.first().cloned().unwrap_or_default()));
            return Value::None;
        }
        let callee = match &*call.func {
            Expr::Attribute(method) if is_super(&method.value) => self.inherited(scope, name),
            Expr::Attribute(method) => match self.evaluate(scope, &method.value) {
                Value::Parser => return self.parser_method(scope, call, name, arguments),
                // Whatever registers an option is taken for the parser: to miss one is the worse mistake.
                _ if name == "add_argument" && !arguments.has_parser() => {
                    return self.parser_method(scope, call, name, arguments);
                }
                owner @ (Value::Str(_) | Value::List(_) | Value::Dict(_)) => {
                    return builtins::method(&owner, name, &arguments, self.doubts == 0).unwrap_or_default();
                }
                owner => self.attribute(&owner, name),
            },
            callee => self.evaluate(scope, callee),
        };
        match &callee {
            Value::Function(function) => {
                let matters = is_used || arguments.has_parser() || ptr::eq(function.module, scope.module);
                return if matters { self.enter(function, arguments) } else { Value::Unknown };
            }
            Value::Foreign(path) if builtins::is_builtin(path) => {}
            _ if arguments.has_parser() => {
                self.events.push(Event::Escape(scope.module.origin(call), name.into()))
            }
            _ => {}
        }
        self.call(&callee, arguments)
    }

    pub(crate) fn call(&mut self, callee: &Value<'p>, arguments: Arguments<'p>) -> Value<'p> {
        let object = |arguments| Value::Object(Rc::new((callee.clone(), arguments)));
        match callee {
            Value::Function(function) => self.enter(function, arguments),
            Value::Class(_) => object(arguments),
            Value::Foreign(path) => self.foreign(path, &arguments).unwrap_or_else(|| object(arguments)),
            _ => Value::Unknown,
        }
    }

    fn arguments(&mut self, scope: &mut Scope<'p>, given: &'p ast::Arguments) -> Arguments<'p> {
        let mut arguments = Arguments::of(self.sequence(scope, &given.args));
        for keyword in &given.keywords {
            let value = self.evaluate(scope, &keyword.value);
            match &keyword.arg {
                Some(name) => arguments.named.set(name, value),
                None => arguments.named.update(&value),
            }
        }
        arguments
    }

    fn inherited(&mut self, scope: &Scope<'p>, name: &str) -> Value<'p> {
        let found = scope.bound.as_ref().and_then(|(class, receiver)| self.member(*class, 1, name, receiver));
        found.unwrap_or_default()
    }

    fn parser_method(
        &mut self,
        scope: &Scope<'p>,
        call: &ExprCall,
        name: &str,
        arguments: Arguments<'p>,
    ) -> Value<'p> {
        match name {
            "add_argument_group" | "add_mutually_exclusive_group" | "add_parser" => return Value::Parser,
            "add_argument" => {
                self.events.push(Event::Argument(scope.module, scope.module.origin(call), arguments))
            }
            "error" if self.doubts == 0 => {
                self.events.push(Event::Refusal(arguments.find("message", 0).cloned().unwrap_or_default()));
            }
            _ => {}
        }
        Value::Unknown
    }

    fn foreign(&mut self, path: &str, arguments: &Arguments<'p>) -> Option<Value<'p>> {
        match (path, &arguments.positional[..]) {
            ("os.getenv" | "os.environ.get", [name, ..]) => Some(self.probe(name)),
            ("getattr", [owner, Value::Str(name), ..]) => Some(self.attribute(owner, name)),
            ("setattr", [_, name, value]) => {
                self.events.push(Event::Store(name.clone(), value.clone()));
                Some(Value::None)
            }
            ("importlib.import_module", [Value::Str(name)]) => Some(self.import(name)),
            _ => builtins::function(path, arguments),
        }
    }

    fn enter(&mut self, function: &Function<'p>, mut arguments: Arguments<'p>) -> Value<'p> {
        if let Some(value) = (self.shortcut)(self, function, &arguments) {
            return value;
        }
        let detour = usize::from(!arguments.has_parser());
        if self.detours + detour > MAX_DETOURS {
            return Value::Unknown;
        }
        if let Some((_, receiver)) = &function.bound {
            arguments.positional.insert(0, receiver.clone());
        }
        let place = (self.doubts, self.detours);
        self.detours += detour;
        let mut scope = Scope { bound: function.bound.clone(), ..Scope::of(function.module) };
        self.take_parameters(&mut scope, &function.definition.parameters, arguments);
        self.block(&mut scope, &function.definition.body);
        (self.doubts, self.detours) = place;
        scope.returned.unwrap_or_default()
    }

    pub(super) fn take_parameters(
        &mut self,
        scope: &mut Scope<'p>,
        parameters: &'p ast::Parameters,
        arguments: Arguments<'p>,
    ) {
        let mut positional = arguments.positional.into_iter();
        let Table { mut entries, open } = arguments.named;
        let by_position = parameters.posonlyargs.len() + parameters.args.len();
        for (index, parameter) in parameters.iter_non_variadic_params().enumerate() {
            let name = parameter.parameter.name.as_str();
            let given = if index < by_position { positional.next() } else { None };
            let default = parameter.default.as_ref().filter(|_| !open);
            let value = given.or_else(|| entries.shift_remove(name));
            let value = value.or_else(|| Some(self.value_of(scope.module, default?)));
            scope.locals.insert(name, value.unwrap_or_default());
        }
        if let Some(rest) = &parameters.vararg {
            scope.locals.insert(&rest.name, Value::list(positional));
        }
        if let Some(rest) = &parameters.kwarg {
            scope.locals.insert(&rest.name, Value::dict(Table { entries, open }));
        }
    }
}

fn is_super(expression: &Expr) -> bool {
    expression.as_call_expr().is_some_and(|call| last_name(&call.func) == Some("super"))
}
