//! Evaluates expressions.

use std::mem;

use ruff_python_ast::{
    self as ast, BoolOp, CmpOp, Comprehension, Expr, FStringPart, InterpolatedStringElement, Number,
    Operator, UnaryOp,
};

use super::{
    Evaluator, Event, Module, Value, builtins, evaluator::Scope, module::is_type_checking, value::Table,
};

impl<'p> Evaluator<'p> {
    /// Evaluates an expression that stands at a module's top level.
    pub(crate) fn value_of(&mut self, module: &'p Module, expression: &'p Expr) -> Value<'p> {
        self.evaluate(&mut Scope::of(module), expression)
    }

    pub(super) fn evaluate(&mut self, scope: &mut Scope<'p>, expression: &'p Expr) -> Value<'p> {
        self.step(|python| python.fold_expression(scope, expression))
    }

    fn fold_expression(&mut self, scope: &mut Scope<'p>, expression: &'p Expr) -> Value<'p> {
        match expression {
            _ if is_type_checking(expression) => Value::Bool(false),
            Expr::NoneLiteral(_) => Value::None,
            Expr::EllipsisLiteral(_) => Value::Foreign("Ellipsis".into()),
            Expr::BooleanLiteral(literal) => Value::Bool(literal.value),
            Expr::StringLiteral(literal) => Value::text(literal.value.to_str()),
            Expr::NumberLiteral(literal) => number(&literal.value),
            Expr::FString(text) => self.format(scope, text).map_or(Value::Unknown, |text| Value::text(&text)),
            Expr::Name(name) => self.name(scope, &name.id),
            Expr::List(ast::ExprList { elts, .. })
            | Expr::Tuple(ast::ExprTuple { elts, .. })
            | Expr::Set(ast::ExprSet { elts, .. }) => Value::list(self.sequence(scope, elts)),
            Expr::Dict(dict) => self.dictionary(scope, dict),
            Expr::ListComp(ast::ExprListComp { elt, generators, .. })
            | Expr::SetComp(ast::ExprSetComp { elt, generators, .. })
            | Expr::Generator(ast::ExprGenerator { elt, generators, .. }) => {
                let turns = self.turns(scope, generators);
                Value::list(turns.into_iter().map(|mut turn| self.evaluate(&mut turn, elt)))
            }
            Expr::DictComp(dict) => self.dictionary_comprehension(scope, dict),
            Expr::Attribute(attribute) => {
                let owner = self.evaluate(scope, &attribute.value);
                self.attribute(&owner, &attribute.attr)
            }
            Expr::Subscript(item) => self.subscript(scope, item),
            Expr::Call(call) => self.fold_call(scope, call, true),
            Expr::BinOp(sum) => {
                combine(self.evaluate(scope, &sum.left), sum.op, self.evaluate(scope, &sum.right))
            }
            Expr::UnaryOp(unary) => negate(unary.op, &self.evaluate(scope, &unary.operand)),
            Expr::BoolOp(chain) => self.logic(scope, chain),
            Expr::Compare(comparison) => self.compare(scope, comparison).map_or(Value::Unknown, Value::Bool),
            Expr::If(choice) => match self.evaluate(scope, &choice.test).truth() {
                Some(truth) => self.evaluate(scope, if truth { &choice.body } else { &choice.orelse }),
                None => self.evaluate(scope, &choice.body).or(self.evaluate(scope, &choice.orelse)),
            },
            Expr::Named(named) => {
                let value = self.evaluate(scope, &named.value);
                self.assign(scope, &named.target, value.clone());
                value
            }
            _ => Value::Unknown,
        }
    }

    pub(super) fn name(&mut self, scope: &Scope<'p>, name: &str) -> Value<'p> {
        let local = scope.locals.get(name).cloned();
        local
            .or_else(|| self.global(scope.module, name))
            .or_else(|| self.own_member(scope.class?, name, &Value::Unknown))
            .unwrap_or_else(|| builtins::named(name))
    }

    pub(crate) fn attribute(&mut self, owner: &Value<'p>, name: &str) -> Value<'p> {
        match owner {
            Value::Foreign(path) => Value::Foreign(format!("{path}.{name}").into()),
            Value::Module(path) => {
                let bound = self.module(path).and_then(|module| self.global(module, name));
                let bound = bound.filter(|value| !matches!(value, Value::Unknown));
                bound.unwrap_or_else(|| self.import(&format!("{path}.{name}")))
            }
            Value::Class(class) if name == "__name__" => Value::text(class.name()),
            Value::Class(class) => self.member(*class, 0, name, owner).unwrap_or_default(),
            Value::Object(_) => self.object_member(owner, name).unwrap_or_default(),
            Value::Generic(_, parameters) if name == "__args__" => Value::list(parameters.iter().cloned()),
            // The member of an enumeration is known by its value.
            Value::Str(_) | Value::Int(_) if name == "value" => owner.clone(),
            _ => Value::Unknown,
        }
    }

    pub(super) fn sequence(&mut self, scope: &mut Scope<'p>, expressions: &'p [Expr]) -> Vec<Value<'p>> {
        let mut items = Vec::new();
        for expression in expressions {
            match expression {
                Expr::Starred(starred) => items.extend(self.evaluate(scope, &starred.value).items()),
                _ => items.push(self.evaluate(scope, expression)),
            }
        }
        items
    }

    fn dictionary(&mut self, scope: &mut Scope<'p>, dict: &'p ast::ExprDict) -> Value<'p> {
        let mut table = Table::default();
        for item in &dict.items {
            // Tables of classes are wanted for their keys; looking each one up would parse its module.
            let value = match &item.value {
                Expr::Name(name) if item.key.is_some() && is_class_name(&name.id) => Value::Unknown,
                value => self.evaluate(scope, value),
            };
            match &item.key {
                Some(key) => table.insert(&self.evaluate(scope, key), value),
                None => table.update(&value),
            }
        }
        Value::dict(table)
    }

    fn dictionary_comprehension(&mut self, scope: &Scope<'p>, dict: &'p ast::ExprDictComp) -> Value<'p> {
        let Some(key) = &dict.key else { return Value::Unknown };
        let mut table = Table::default();
        for mut turn in self.turns(scope, &dict.generators) {
            table.insert(&self.evaluate(&mut turn, key), self.evaluate(&mut turn, &dict.value));
        }
        Value::dict(table)
    }

    /// The scope of each turn of a comprehension. A filter that cannot be decided lets a turn pass.
    fn turns(&mut self, scope: &Scope<'p>, generators: &'p [Comprehension]) -> Vec<Scope<'p>> {
        let mut turns = vec![scope.clone()];
        for generator in generators {
            for mut outer in mem::take(&mut turns) {
                for item in self.evaluate(&mut outer, &generator.iter).items() {
                    let mut turn = outer.clone();
                    self.assign(&mut turn, &generator.target, item);
                    if generator.ifs.iter().all(|test| self.evaluate(&mut turn, test).truth() != Some(false))
                    {
                        turns.push(turn);
                    }
                }
            }
        }
        turns
    }

    fn format(&mut self, scope: &mut Scope<'p>, text: &'p ast::ExprFString) -> Option<String> {
        let mut formatted = String::new();
        for part in text.value.iter() {
            let elements = match part {
                FStringPart::FString(text) => &text.elements,
                FStringPart::Literal(literal) => {
                    formatted += &literal.value;
                    continue;
                }
            };
            for element in elements {
                match element {
                    InterpolatedStringElement::Literal(literal) => formatted += &literal.value,
                    InterpolatedStringElement::Interpolation(hole) => {
                        formatted += &self.evaluate(scope, &hole.expression).literal()?;
                    }
                }
            }
        }
        Some(formatted)
    }

    fn subscript(&mut self, scope: &mut Scope<'p>, item: &'p ast::ExprSubscript) -> Value<'p> {
        match (self.evaluate(scope, &item.value), self.evaluate(scope, &item.slice)) {
            (Value::Dict(table), Value::Str(key)) => table.borrow().get(&key).cloned().unwrap_or_default(),
            (Value::List(items), Value::Int(index)) => {
                let item = usize::try_from(index).ok().and_then(|index| items.borrow().get(index).cloned());
                item.unwrap_or_default()
            }
            (Value::Foreign(path), key) if &*path == "os.environ" => self.probe(&key),
            (base @ Value::Foreign(_), parameters) => {
                let parameters =
                    if let Value::List(_) = parameters { parameters.items() } else { vec![parameters] };
                generic(base.name().unwrap_or_default(), parameters)
            }
            (class @ Value::Class(_), _) => class,
            _ => Value::Unknown,
        }
    }

    pub(super) fn probe(&mut self, name: &Value<'p>) -> Value<'p> {
        let Value::Str(name) = name else { return Value::Unknown };
        self.events.push(Event::Probe(name.to_string()));
        Value::Input(name.clone())
    }

    fn logic(&mut self, scope: &mut Scope<'p>, chain: &'p ast::ExprBoolOp) -> Value<'p> {
        let decisive = chain.op == BoolOp::Or;
        let (mut last, mut is_certain) = (Value::Unknown, true);
        for operand in &chain.values {
            last = self.evaluate(scope, operand);
            match last.truth() {
                Some(truth) if truth == decisive => break,
                Some(_) => {}
                None => is_certain = false,
            }
        }
        if is_certain { last } else { Value::Unknown }
    }

    fn compare(&mut self, scope: &mut Scope<'p>, comparison: &'p ast::ExprCompare) -> Option<bool> {
        let ([operator], [right]) = (&*comparison.ops, &*comparison.comparators) else { return None };
        let (left, right) = (self.evaluate(scope, &comparison.left), self.evaluate(scope, right));
        let holds = match (operator, &right) {
            (CmpOp::Eq | CmpOp::Is | CmpOp::NotEq | CmpOp::IsNot, _) => left.equals(&right)?,
            (CmpOp::In | CmpOp::NotIn, Value::Foreign(path)) if &**path == "os.environ" => {
                return self.probe(&left).truth();
            }
            (CmpOp::In | CmpOp::NotIn, Value::Str(text)) => text.contains(left.as_str()?),
            (CmpOp::In | CmpOp::NotIn, _) => {
                let matches: Vec<_> = right.items().iter().map(|item| item.equals(&left)).collect();
                matches.contains(&Some(true)) || (!matches.contains(&None)).then_some(false)?
            }
            _ => return None,
        };
        Some(holds == matches!(operator, CmpOp::Eq | CmpOp::Is | CmpOp::In))
    }
}

fn is_class_name(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase) && !name.ends_with("Action")
}

fn generic<'p>(base: &str, parameters: Vec<Value<'p>>) -> Value<'p> {
    let flattened = |parameter: Value<'p>| match parameter.parameters_of(&["Literal"]) {
        Some(inner) if base == "Literal" => inner.to_vec(),
        _ => vec![parameter],
    };
    Value::Generic(base.into(), parameters.into_iter().flat_map(flattened).collect())
}

fn number<'p>(number: &Number) -> Value<'p> {
    match number {
        Number::Int(number) => number.as_i64().map_or(Value::Unknown, Value::Int),
        Number::Float(number) => Value::Float(*number),
        Number::Complex { .. } => Value::Unknown,
    }
}

fn negate<'p>(operator: UnaryOp, operand: &Value<'p>) -> Value<'p> {
    match (operator, operand) {
        (UnaryOp::Not, _) => operand.truth().map_or(Value::Unknown, |truth| Value::Bool(!truth)),
        (UnaryOp::USub, Value::Int(number)) => number.checked_neg().map_or(Value::Unknown, Value::Int),
        (UnaryOp::USub, Value::Float(number)) => Value::Float(-number),
        _ => Value::Unknown,
    }
}

pub(super) fn combine<'p>(left: Value<'p>, operator: Operator, right: Value<'p>) -> Value<'p> {
    match (&left, operator, &right) {
        (Value::Str(left), Operator::Add, Value::Str(right)) => Value::text(&format!("{left}{right}")),
        (&Value::Int(left), _, &Value::Int(right)) => {
            arithmetic(left, operator, right).map_or(Value::Unknown, Value::Int)
        }
        (Value::List(_), Operator::Add | Operator::BitOr, _)
        | (_, Operator::Add | Operator::BitOr, Value::List(_)) => {
            Value::list(left.items().into_iter().chain(right.items()))
        }
        (Value::Dict(_), Operator::BitOr, _) | (_, Operator::BitOr, Value::Dict(_)) => {
            let mut table = Table::default();
            table.update(&left);
            table.update(&right);
            Value::dict(table)
        }
        (_, Operator::BitOr, _) => generic("Union", [left.alternatives(), right.alternatives()].concat()),
        _ => Value::Unknown,
    }
}

fn arithmetic(left: i64, operator: Operator, right: i64) -> Option<i64> {
    match operator {
        Operator::Add => left.checked_add(right),
        Operator::Sub => left.checked_sub(right),
        Operator::Mult => left.checked_mul(right),
        Operator::Pow => left.checked_pow(right.try_into().ok()?),
        Operator::LShift => left.checked_mul(2_i64.checked_pow(right.try_into().ok()?)?),
        _ => None,
    }
}
