//! Walks a script's statements, taking every branch and merging what they assign.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    mem,
    sync::Arc,
};

use super::{
    Condition, Environment, Gap, GapKind, Given, Script, Span, Word,
    syntax::{Assigned, Assignment, Block, File, Name, Statement},
    value::{self, Piece, Value},
    word,
};
use crate::yaml::Problem;

const MAX_DEPTH: usize = 96;
const MAX_WEIGHT: usize = 16_384;
/// Statements run and pieces expanded.
const MAX_WORK: usize = 2_000_000;

/// How a block ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Continues,
    MayReturn,
    Returns,
    Exits,
}

/// A file that a script brings in, with its real path.
pub(super) type Included = (String, Arc<File>);
type Include<'a> = &'a dyn Fn(&str) -> Result<Option<Included>, Problem>;
type Variable = Option<Arc<Value>>;

pub(super) struct Machine<'a> {
    pub(super) include: Include<'a>,
    /// `None` if anything may be set.
    pub(super) environment: Option<&'a Environment>,
    /// `None` unless conditions are decided. The next three fields serve that.
    pub(super) given: Option<&'a Given>,
    /// Whether the last statement succeeded, if that is known.
    pub(super) status: Option<bool>,
    /// Whether the words of a test are being expanded.
    pub(super) is_testing: bool,
    /// The variables that a branch which was not taken would have set.
    pub(super) skipped: BTreeSet<Name>,
    pub(super) script: Script,
    /// The first file that it brings in and that cannot be read.
    pub(super) unreadable: Option<Problem>,
    pub(super) variables: HashMap<Name, Arc<Value>>,
    pub(super) exported: BTreeSet<Name>,
    /// Those that `export -n` has named, on any branch.
    pub(super) unexported: BTreeSet<Name>,
    pub(super) functions: HashMap<Name, Arc<Block>>,
    /// `$1` and so on, where known.
    pub(super) arguments: Option<Arc<[Word]>>,
    /// Whether those are still the unknown ones that the script was started with.
    pub(super) inherits_arguments: bool,
    /// `set -a`
    pub(super) exports_all: bool,
    /// Whether a command substitution takes what is printed.
    pub(super) capturing: bool,
    /// The functions and files being run, so that recursion stops.
    pub(super) active: Vec<Name>,
    /// How many branches are open, in all and when the running function was entered.
    pub(super) open_branches: usize,
    pub(super) branches_at_entry: usize,
    /// Earlier values, so that a branch can be undone without copying every variable.
    undo: Vec<(Name, Variable)>,
    locals: Vec<(Name, Variable)>,
    branches: usize,
    depth: usize,
    work: usize,
}

impl<'a> Machine<'a> {
    pub(super) fn follow(
        include: Include<'a>,
        (environment, given): (Option<&'a Environment>, Option<&'a Given>),
        path: &str,
        file: &File,
        script: Script,
    ) -> Result<Script, Problem> {
        let mut machine = Self {
            include,
            environment,
            given,
            status: None,
            is_testing: false,
            skipped: BTreeSet::new(),
            script,
            unreadable: None,
            variables: HashMap::new(),
            exported: BTreeSet::new(),
            unexported: BTreeSet::new(),
            functions: HashMap::new(),
            arguments: None,
            inherits_arguments: true,
            exports_all: false,
            capturing: false,
            active: Vec::new(),
            open_branches: 0,
            branches_at_entry: 0,
            undo: Vec::new(),
            locals: Vec::new(),
            branches: 0,
            depth: 0,
            work: 0,
        };
        machine.run_file(path, file);
        machine.unreadable.map_or(Ok(machine.script), Err)
    }

    pub(super) fn run_file(&mut self, path: &str, file: &File) {
        if !self.script.files.iter().any(|known| known == path) {
            self.script.files.push(path.to_owned());
            file.unparsed.iter().for_each(|span| self.gap(GapKind::Syntax, span));
        }
        self.active.push(path.into());
        self.run(&file.body);
        self.active.pop();
    }

    pub(super) fn gap(&mut self, kind: GapKind, span: &Span) {
        let repeats = |gap: &Gap| gap.kind == kind && (kind == GapKind::Limit || gap.span == *span);
        if self.script.gaps.len() < 100 && !self.script.gaps.iter().any(repeats) {
            self.script.gaps.push(Gap { kind, span: span.clone() });
        }
    }

    /// Whether there is budget for `work` more. A value that is too large just becomes unknown, while
    /// the end of the whole budget is noted as a gap at `span`.
    pub(super) fn afford(&mut self, work: usize, span: &Span) -> bool {
        self.work += work.min(MAX_WEIGHT);
        let exhausted = self.work > MAX_WORK || self.depth > MAX_DEPTH;
        if exhausted {
            self.gap(GapKind::Limit, span);
        }
        !exhausted && work <= MAX_WEIGHT
    }

    pub(super) fn run(&mut self, block: &[Statement]) -> Flow {
        self.depth += 1;
        let mut flow = Flow::Continues;
        for (index, statement) in block.iter().enumerate() {
            // What is printed before an early return and what is printed after it are never joined.
            if let Statement::Branch(arms) = statement
                && let [early, otherwise] = &arms[..]
                && self.capturing
                && self.given.is_none()
                && matches!(otherwise[..], [] | [Statement::Check(_)])
                && matches!(early.last(), Some(Statement::Call { span, .. }) if span.text().split(' ').next() == Some("return"))
                && self.depth < MAX_DEPTH / 2
            {
                flow = self.branch(&[early, &block[index + 1..]]);
                break;
            }
            flow = match statement {
                Statement::Branch(arms) if self.rules_out(&block[..index], arms) => {
                    self.branch(&Vec::from_iter(arms[1..].iter().map(Vec::as_slice)))
                }
                _ => self.step(statement),
            };
            if flow == Flow::MayReturn && self.depth < MAX_DEPTH / 2 {
                self.branch(&[&block[index + 1..], &[]]);
                self.status = None;
                break;
            }
            if matches!(flow, Flow::Returns | Flow::Exits) {
                break;
            }
        }
        self.depth -= 1;
        flow
    }

    fn step(&mut self, statement: &Statement) -> Flow {
        self.work += 1;
        match statement {
            Statement::Call { span, environment, words } => return self.call(span, environment, words),
            Statement::Branch(arms) if self.given.is_some() => return self.choose(arms),
            Statement::Check(check) if self.given.is_some() => self.check(check),
            Statement::Guard(_) | Statement::Check(_) => {}
            Statement::Branch(arms) => {
                return self.branch(&arms.iter().map(Vec::as_slice).collect::<Vec<_>>());
            }
            Statement::Redirected(body) => {
                let capturing = mem::replace(&mut self.capturing, false);
                let flow = self.run(body);
                self.capturing = capturing;
                return flow;
            }
            Statement::Assign(assignment) => self.assign(assignment),
            Statement::Local(name) => self.make_local(name),
            Statement::Export(name) => self.exported.extend([name.clone()]),
            Statement::Unexport(name) => self.unexported.extend([name.clone()]),
            Statement::ExportWord(span, parts) => {
                let words = self.words(std::slice::from_ref(parts));
                self.export(span, &words);
            }
            Statement::Refer(Assignment { name, site, value, .. }) => {
                let target =
                    if let Assigned::Scalar(parts) = value { self.scalar(parts) } else { Value::new() };
                self.lose(name, site);
                match Word::of(target).literal() {
                    Some(target) => self.lose(&target, site),
                    None => self.gap(GapKind::Generated, site),
                }
            }
            Statement::Unset(word) => match word.text().trim_matches(['"', '\'']).split_once('[') {
                // Without given values, an array stands for all the words that it may hold.
                Some(_) if self.given.is_none() => {}
                Some((array, _)) => self.lose(array, word),
                None => self.set(&word.text().trim_matches(['"', '\'']).into(), Value::new()),
            },
            Statement::Delete(flag) => {
                let printed = self.delete(flag, self.printed());
                if self.capturing {
                    self.set_printed(printed);
                }
            }
            Statement::Subshell(body) => {
                let printed = self.isolated(|machine| {
                    machine.run(body);
                    machine.capturing.then(|| machine.printed())
                });
                printed.into_iter().for_each(|printed| self.set_printed(printed));
            }
            Statement::Function { name, body } => drop(self.functions.insert(name.clone(), body.clone())),
            Statement::Pick { name, words } => {
                let values = self.words(words).into_iter().map(|word| word.pieces).collect();
                let value = self.one_of(values);
                if value.is_empty() {
                    self.lose(name.text(), name);
                } else {
                    self.set(&name.text().into(), [value, vec![Piece::Site(name.clone())]].concat());
                }
            }
            Statement::Streams { output, input } => {
                let output = output.as_ref().map(|parts| Word::of(self.scalar(parts)));
                if let Some(command) = self.script.commands.last_mut() {
                    command.output = output.or(command.output.take());
                    command.input = input.clone().or(command.input.take());
                }
            }
        }
        Flow::Continues
    }

    pub(super) fn assign(&mut self, assignment: &Assignment) {
        let Assignment { name, site, appends, value } = assignment;
        self.status = Some(true);
        let added = match value {
            Assigned::Scalar(parts) => self.scalar(parts),
            Assigned::Element(_) if self.given.is_some() => return self.lose(name, site),
            Assigned::Element(parts) => [self.scalar(parts), vec![Piece::Break]].concat(),
            Assigned::Array(elements) => {
                let words = self.words(elements);
                self.script.arrays.entry(name.clone()).or_default().extend(words.iter().cloned());
                word::array(&words)
            }
        };
        let keeps = *appends || matches!(value, Assigned::Element(_));
        let old =
            || self.variables.get(name).map(|old| old.to_vec()).or_else(|| self.given_value(name, false));
        let mut value = keeps.then(old).flatten().unwrap_or_default();
        self.script
            .assignments
            .push(super::Assignment { name: site.clone(), value: Word::of(added.clone()) });
        value.extend(added);
        if !self.afford(value::weight(&value), site) {
            value = vec![Piece::Unknown(site.clone())];
        }
        value.push(Piece::Site(site.clone()));
        self.set(name, value);
        self.exported.extend(self.exports_all.then(|| name.clone()));
    }

    /// The script gives the variable a value that is not followed.
    pub(super) fn lose(&mut self, name: &str, span: &Span) {
        self.set(&name.into(), vec![Piece::Unknown(span.clone())]);
    }

    pub(super) fn set(&mut self, name: &Name, value: Value) {
        self.replace(name, Some(Arc::new(value)));
    }

    pub(super) fn replace(&mut self, name: &Name, value: Variable) {
        let old = self.store(name, value);
        self.undo.push((name.clone(), old));
    }

    fn store(&mut self, name: &Name, value: Variable) -> Variable {
        match value {
            Some(value) => self.variables.insert(name.clone(), value),
            None => self.variables.remove(name),
        }
    }

    pub(super) fn make_local(&mut self, name: &Name) {
        self.locals.push((name.clone(), self.variables.get(name).cloned()));
    }

    /// Runs `body`, then gives the variables that it made local their earlier values.
    pub(super) fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.locals.len();
        let result = body(self);
        self.locals.split_off(mark).into_iter().rev().for_each(|(name, old)| self.replace(&name, old));
        result
    }

    /// Runs `body`, then undoes all its assignments.
    pub(super) fn isolated<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        self.tentatively(body).0
    }

    fn tentatively<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> (T, BTreeMap<Name, Variable>) {
        let mark = self.undo.len();
        let result = body(self);
        let mut assigned = BTreeMap::new();
        for (name, old) in self.undo.split_off(mark).into_iter().rev() {
            let last = self.store(&name, old);
            assigned.entry(name).or_insert(last);
        }
        (result, assigned)
    }

    /// A value that is any one of `values`.
    pub(super) fn one_of(&mut self, values: Vec<Value>) -> Value {
        self.branches += 1;
        let arm = |(arm, value)| (Condition::arm(self.branches, arm), value);
        value::merge(values.into_iter().enumerate().map(arm).collect())
    }

    pub(super) fn branch(&mut self, arms: &[&[Statement]]) -> Flow {
        self.branches += 1;
        let branch = self.branches;
        self.open_branches += 1;
        let mut ends = Vec::new();
        let mut flows = Vec::new();
        for (arm, block) in arms.iter().enumerate() {
            let (flow, assigned) = self.tentatively(|machine| machine.run(block));
            if flow != Flow::Exits {
                flows.push(flow);
                ends.push((Condition::arm(branch, arm), assigned));
            }
        }
        self.open_branches -= 1;
        let names: BTreeSet<&Name> = ends.iter().flat_map(|(_, assigned)| assigned.keys()).collect();
        for name in names {
            let before =
                self.variables.get(name).cloned().or_else(|| self.given_value(name, false).map(Arc::new));
            let end = |assigned: &BTreeMap<Name, Variable>| assigned.get(name).unwrap_or(&before).clone();
            let values: Vec<_> =
                ends.iter().map(|(condition, assigned)| (condition, end(assigned))).collect();
            self.merge(name, &values);
        }
        flows.into_iter().reduce(|a, b| if a == b { a } else { Flow::MayReturn }).unwrap_or(Flow::Exits)
    }

    /// A variable that only some arms assign is, on the others, whatever the environment holds.
    fn merge(&mut self, name: &Name, ends: &[(&Condition, Variable)]) {
        let site = ends.iter().find_map(|(_, value)| value::site(value.as_ref()?));
        let is_list =
            ends.iter().find_map(|(_, value)| value.as_ref()).is_some_and(|it| it.iter().any(Piece::breaks));
        if site.is_none() && !is_list && ends.iter().any(|(_, value)| value.is_none()) {
            return self.replace(name, None);
        }
        let inherited = site.filter(|_| !is_list).cloned().map(Piece::Inherited);
        let value = |end: &Variable| {
            end.as_ref().map_or_else(|| inherited.iter().cloned().collect(), |end| end.to_vec())
        };
        let merged =
            value::merge(ends.iter().map(|(condition, end)| ((*condition).clone(), value(end))).collect());
        self.work += merged.len();
        if site.is_none() && value::weight(&merged) > MAX_WEIGHT {
            return self.replace(name, None);
        }
        // The arms are shared and not copied, so their weight is paid for only where the variable is used.
        let too_large = site.filter(|site| !self.afford(1, site) || value::weight(&merged) > MAX_WEIGHT);
        self.set(
            name,
            too_large.map_or(merged, |site| vec![Piece::Unknown(site.clone()), Piece::Site(site.clone())]),
        );
    }
}
