//! Evaluates statements.

use std::rc::Rc;

use ruff_python_ast::{ElifElseClause, Expr, Operator, Stmt, StmtFor, StmtImportFrom};

use super::{
    Class, Evaluator, Event, Function, Value, evaluator::Scope, expression::combine, module::bound_name,
};

/// Where control goes after a statement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Onward,
    NextTurn,
    OutOfLoop,
    OutOfFunction,
}

impl<'p> Evaluator<'p> {
    pub(super) fn block(&mut self, scope: &mut Scope<'p>, body: &'p [Stmt]) -> Flow {
        let mut flows = body.iter().map(|statement| self.statement(scope, statement));
        flows.find(|flow| *flow != Flow::Onward).unwrap_or(Flow::Onward)
    }

    pub(super) fn statement(&mut self, scope: &mut Scope<'p>, statement: &'p Stmt) -> Flow {
        let mut flow = Flow::Onward;
        self.step(|python| {
            flow = python.fold_statement(scope, statement);
            Value::None
        });
        flow
    }

    fn fold_statement(&mut self, scope: &mut Scope<'p>, statement: &'p Stmt) -> Flow {
        match statement {
            Stmt::If(branch) => {
                return self.branch(scope, &branch.test, &branch.body, &branch.elif_else_clauses);
            }
            Stmt::For(each) => return self.repeat(scope, each),
            Stmt::With(with) => return self.block(scope, &with.body),
            Stmt::Try(attempt) => {
                let bodies = [&attempt.body, &attempt.orelse, &attempt.finalbody].into_iter();
                let mut flows = bodies.map(|body| self.block(scope, body));
                return flows.find(|flow| *flow != Flow::Onward).unwrap_or(Flow::Onward);
            }
            Stmt::Return(exit) => {
                let value = exit.value.as_ref().map_or(Value::None, |value| self.evaluate(scope, value));
                scope.returned = Some(scope.returned.take().map_or(value.clone(), |other| other.or(value)));
                return Flow::OutOfFunction;
            }
            Stmt::Raise(_) => return Flow::OutOfFunction,
            Stmt::Continue(_) => return Flow::NextTurn,
            Stmt::Break(_) => return Flow::OutOfLoop,
            Stmt::While(repeat) => self.perhaps(scope, &repeat.body),
            Stmt::Match(choice) => choice.cases.iter().for_each(|case| self.perhaps(scope, &case.body)),
            Stmt::Delete(delete) => delete.targets.iter().for_each(|target| self.delete(scope, target)),
            Stmt::Expr(expression) => self.effect(scope, &expression.value),
            _ => self.define(scope, statement),
        }
        Flow::Onward
    }

    fn define(&mut self, scope: &mut Scope<'p>, statement: &'p Stmt) {
        let module = scope.module;
        match statement {
            Stmt::Assign(assign) => {
                let value = self.evaluate(scope, &assign.value);
                assign.targets.iter().for_each(|target| self.assign(scope, target, value.clone()));
            }
            Stmt::AnnAssign(assign) => {
                let value = assign.value.as_ref().map(|value| self.evaluate(scope, value));
                self.assign(scope, &assign.target, value.unwrap_or_default());
            }
            Stmt::TypeAlias(alias) => {
                let value = self.evaluate(scope, &alias.value);
                self.assign(scope, &alias.name, value);
            }
            Stmt::AugAssign(assign) => {
                let (left, right) =
                    (self.evaluate(scope, &assign.target), self.evaluate(scope, &assign.value));
                let grows = matches!(assign.op, Operator::Add | Operator::BitOr);
                let value = if grows { combine(left, assign.op, right) } else { Value::Unknown };
                self.assign(scope, &assign.target, value);
            }
            Stmt::FunctionDef(definition) => {
                let function = Function { module, definition, bound: None };
                scope.locals.insert(&definition.name, Value::Function(Rc::new(function)));
            }
            Stmt::ClassDef(definition) => {
                scope.locals.insert(&definition.name, Value::Class(Class { module, definition }));
            }
            Stmt::Import(import) => {
                for alias in &import.names {
                    let name = if alias.asname.is_some() { alias.name.as_str() } else { bound_name(alias) };
                    scope.locals.insert(bound_name(alias), self.import(name));
                }
            }
            Stmt::ImportFrom(import) => self.import_from(scope, import, None),
            _ => {}
        }
    }

    pub(super) fn import_from(
        &mut self,
        scope: &mut Scope<'p>,
        import: &'p StmtImportFrom,
        only: Option<&str>,
    ) {
        let from = self.import(&scope.module.imported(import));
        for alias in import.names.iter().filter(|alias| only.is_none_or(|name| name == bound_name(alias))) {
            let value = self.step(|python| python.attribute(&from, &alias.name));
            scope.locals.insert(bound_name(alias), value);
        }
    }

    pub(super) fn assign(&mut self, scope: &mut Scope<'p>, target: &'p Expr, value: Value<'p>) {
        match target {
            Expr::Name(name) => drop(scope.locals.insert(&name.id, value)),
            Expr::Tuple(tuple) => {
                let items = Some(value.items()).filter(|items| items.len() == tuple.elts.len());
                let mut items = items.into_iter().flatten();
                tuple
                    .elts
                    .iter()
                    .for_each(|target| self.assign(scope, target, items.next().unwrap_or_default()));
            }
            Expr::Subscript(item) => {
                match (self.evaluate(scope, &item.value), self.evaluate(scope, &item.slice)) {
                    (Value::Dict(table), key) => table.borrow_mut().insert(&key, value),
                    (Value::Foreign(path), Value::Str(name)) if &*path == "os.environ" => {
                        self.events.push(Event::Export(name.to_string(), value));
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn delete(&mut self, scope: &mut Scope<'p>, target: &'p Expr) {
        if let Expr::Subscript(item) = target
            && let (Value::Dict(table), Value::Str(key)) =
                (self.evaluate(scope, &item.value), self.evaluate(scope, &item.slice))
        {
            table.borrow_mut().entries.shift_remove(&*key);
        }
    }

    fn branch(
        &mut self,
        scope: &mut Scope<'p>,
        test: &'p Expr,
        body: &'p [Stmt],
        rest: &'p [ElifElseClause],
    ) -> Flow {
        let otherwise = |python: &mut Self, scope: &mut Scope<'p>| {
            let mut flow = Flow::Onward;
            python.step(|python| {
                flow = match rest {
                    [] => Flow::Onward,
                    [ElifElseClause { test: None, body, .. }, ..] => python.block(scope, body),
                    [ElifElseClause { test: Some(test), body, .. }, rest @ ..] => {
                        python.branch(scope, test, body, rest)
                    }
                };
                Value::None
            });
            flow
        };
        match self.evaluate(scope, test).truth() {
            Some(true) => self.block(scope, body),
            Some(false) => otherwise(self, scope),
            None => self.either(scope, body, otherwise),
        }
    }

    fn perhaps(&mut self, scope: &mut Scope<'p>, body: &'p [Stmt]) {
        self.either(scope, body, |_, _| Flow::Onward);
    }

    /// Takes both ways, and keeps what is true after either.
    fn either(
        &mut self,
        scope: &mut Scope<'p>,
        body: &'p [Stmt],
        otherwise: impl FnOnce(&mut Self, &mut Scope<'p>) -> Flow,
    ) -> Flow {
        self.doubts += 1;
        let mut taken = scope.clone();
        let first = self.block(&mut taken, body);
        scope.returned = taken.returned.take();
        let second = otherwise(self, scope);
        match (first, second) {
            (Flow::Onward, Flow::Onward) => {
                self.doubts -= 1;
                for (name, value) in taken.locals {
                    let merged = scope.locals.remove(name).map_or(value.clone(), |other| other.or(value));
                    scope.locals.insert(name, merged);
                }
            }
            // One way has left, so the doubt lasts until the function ends.
            (Flow::Onward, _) => scope.locals = taken.locals,
            (_, Flow::Onward) => {}
            _ => return if first == second { first } else { Flow::NextTurn },
        }
        Flow::Onward
    }

    fn repeat(&mut self, scope: &mut Scope<'p>, each: &'p StmtFor) -> Flow {
        for item in self.evaluate(scope, &each.iter).items() {
            let is_certain = !matches!(item, Value::Unknown);
            self.assign(scope, &each.target, item);
            let flow = match is_certain {
                true => self.block(scope, &each.body),
                false => self.either(scope, &each.body, |_, _| Flow::Onward),
            };
            match flow {
                Flow::OutOfLoop => return Flow::Onward,
                Flow::OutOfFunction => return flow,
                Flow::Onward | Flow::NextTurn => {}
            }
        }
        self.block(scope, &each.orelse)
    }
}
