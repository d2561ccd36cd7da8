//! Runs one command: a function, a builtin, another script, or a program that is only noted.

use std::{iter, mem, sync::Arc};

use super::{
    Command, Export, GapKind, Server, Span, Word, filter,
    machine::{Flow, Machine},
    syntax::{Assignment, Block, Name, Parts},
    value::{self, Piece, Splitter},
    word,
};

/// Programs that may be given a server's command line without starting it.
const ONLY_MENTION: [&str; 7] = ["echo", "printf", "pkill", "pgrep", "grep", "which", "type"];
/// A command is kept, so it counts for more than an expansion.
const CALL_COST: usize = 32;
/// A path with more names than this is not looked for.
const MAX_PATH_NAMES: usize = 32;
/// Each server that a command names keeps a copy of its words: this many are kept in all.
const MAX_SERVER_WORDS: usize = 100_000;
const SEPARATORS: [&str; 5] = ["&&", "||", "|", ";", "&"];

impl Machine<'_> {
    pub(super) fn call(&mut self, span: &Span, environment: &[Assignment], words: &[Parts]) -> Flow {
        if !self.afford(CALL_COST + words.len(), span) {
            return Flow::Continues;
        }
        let words = self.words(words);
        let added: Vec<_> = environment.iter().filter(|it| self.exported.insert(it.name.clone())).collect();
        let flow = self.scoped(|machine| {
            for assignment in environment {
                machine.make_local(&assignment.name);
                machine.assign(assignment);
            }
            machine.dispatch(span, words)
        });
        for assignment in added {
            self.exported.remove(&assignment.name);
        }
        flow
    }

    fn dispatch(&mut self, span: &Span, words: Vec<Word>) -> Flow {
        let Some((first, rest)) = words.split_first() else { return Flow::Continues };
        let program = first.literal().unwrap_or_default();
        if let Some((name, body)) = self.functions.get_key_value(program.as_str()) {
            let (name, body) = (name.clone(), body.clone());
            self.note(span, words.clone());
            return self.call_function(name, &body, rest);
        }
        self.status = match (program.as_str(), rest.first()) {
            ("return", Some(code)) => code.literal().map(|it| it == "0"),
            ("return", None) => self.status,
            ("true" | ":" | "echo" | "export" | "false", _) => Some(program != "false"),
            _ => None,
        };
        match program.as_str() {
            "exit" => return Flow::Exits,
            "return" => return Flow::Returns,
            "shift" => self.shift(rest),
            "source" | "." => match rest {
                [] => {}
                [path] => self.source(span, path),
                [path, arguments @ ..] => self.with_arguments(arguments, |it| it.source(span, path)),
            },
            "eval" => self.evaluate(span, &value::join(&word::array(rest))),
            "set" => self.set_options(rest),
            "export" => self.export(span, rest),
            "read" | "mapfile" | "readarray" => {
                let names = rest.iter().filter_map(Word::literal).chain(["REPLY".into(), "MAPFILE".into()]);
                names.for_each(|name| self.lose(&name, span));
            }
            "let" => {
                let name = |code: &str| {
                    code.trim_start_matches(['+', '-'])
                        .split(|c: char| !c.is_alphanumeric() && c != '_')
                        .next()
                        .map(str::to_owned)
                };
                rest.iter().filter_map(|it| name(&it.text())).for_each(|name| self.lose(&name, span));
            }
            "printf" if rest.len() > 1 && rest[0].text() == "-v" => self.lose(&rest[1].text(), span),
            "printf"
                if self.capturing
                    && let Some(printed) = filter::printed(rest) =>
            {
                self.print(span, || printed)
            }
            "echo" => self.print(span, || value::join(&word::array(rest))),
            _ => {
                self.print(span, || vec![Piece::Unknown(span.clone())]);
                if !ONLY_MENTION.contains(&program.as_str()) {
                    self.start(span, &words);
                }
            }
        }
        self.note(span, words);
        Flow::Continues
    }

    fn note(&mut self, span: &Span, words: Vec<Word>) {
        let conditional = self.open_branches > 0;
        self.script.commands.push(Command {
            span: span.clone(),
            words,
            conditional,
            output: None,
            input: None,
        });
    }

    fn call_function(&mut self, name: Name, body: &Block, arguments: &[Word]) -> Flow {
        if self.active.contains(&name) {
            return Flow::Continues;
        }
        self.active.push(name);
        let flow = self.with_arguments(arguments, |it| it.scoped(|machine| machine.run(body)));
        self.active.pop();
        if flow == Flow::Exits { flow } else { Flow::Continues }
    }

    fn with_arguments<T>(&mut self, arguments: &[Word], body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (
            self.arguments.replace(arguments.into()),
            mem::replace(&mut self.inherits_arguments, false),
            mem::replace(&mut self.branches_at_entry, self.open_branches),
        );
        let result = body(self);
        (self.arguments, self.inherits_arguments, self.branches_at_entry) = outer;
        result
    }

    /// `set`: whether every assignment is exported, and new arguments.
    fn set_options(&mut self, mut words: &[Word]) {
        while let Some((word, rest)) = words.split_first() {
            let text = word.text();
            if text == "--" || !text.starts_with(['-', '+']) {
                let arguments = if text == "--" { rest } else { words };
                self.arguments = (self.open_branches == self.branches_at_entry).then(|| arguments.into());
                self.inherits_arguments = false;
                return;
            }
            let long = rest.first().filter(|_| text.ends_with('o'));
            if text.contains('a') || long.is_some_and(|it| it.text() == "allexport") {
                self.exports_all = text.starts_with('-');
            }
            words = &rest[usize::from(long.is_some())..];
        }
    }

    /// `export` of words that have been expanded.
    pub(super) fn export(&mut self, span: &Span, words: &[Word]) {
        for form in words.iter().flat_map(Word::alternatives) {
            let Some(Export { name: site, condition, .. }) = Export::of_word(&form).pop() else {
                match form.literal() {
                    Some(name) => _ = self.exported.insert(name.into()),
                    None if form.is_lost() || !form.known_prefix().is_empty() => {
                        self.gap(GapKind::Generated, span)
                    }
                    None => {}
                }
                continue;
            };
            let name = Name::from(site.text());
            let text = form.span_of(name.len() + 1..form.text().len());
            let value =
                vec![text.map_or_else(|| Piece::Unknown(span.clone()), Piece::Text), Piece::Site(site)];
            self.set(&name, vec![Piece::choice(vec![(condition, value)])]);
            self.exported.insert(name);
        }
    }

    /// In a branch or a loop, nobody can tell how often `shift` runs.
    fn shift(&mut self, count: &[Word]) {
        let count = count.first().map_or(Some(1), |count| count.literal()?.parse().ok());
        let certain = count.filter(|_| self.open_branches == self.branches_at_entry);
        self.arguments =
            mem::take(&mut self.arguments).zip(certain).and_then(|(all, n)| all.get(n..).map(Arc::from));
    }

    /// A program: perhaps a server, or a shell that is given code or another script.
    fn start(&mut self, span: &Span, words: &[Word]) {
        if self.script.programs.is_some() {
            let program = (self.script.commands.len(), self.exports());
            self.afford(program.1.len(), span);
            return self.script.programs.get_or_insert_default().push(program);
        }
        let names: Vec<String> = words.iter().map(Word::known_suffix).collect();
        let most = MAX_SERVER_WORDS.div_ceil(words.len());
        let servers: Vec<_> = Server::find(span, words, &names, || self.exports()).take(most + 1).collect();
        if servers.len() > most {
            self.gap(GapKind::Limit, span);
        }
        let runs = |programs: &[&str]| {
            names.iter().position(|name| programs.contains(&name.rsplit('/').next().unwrap_or(name)))
        };
        if !servers.is_empty() && runs(&["xargs"]).is_some() {
            self.gap(GapKind::Generated, span);
        }
        self.script.servers.extend(servers);
        let after_shell = runs(&["bash", "sh"]).map(|at| at + 1);
        let Some(start) = after_shell.or(names[0].ends_with(".sh").then_some(0)) else { return };
        let options = names[start..].iter().take_while(|name| name.starts_with('-'));
        let Some((operand, arguments)) = words[start + options.clone().count()..].split_first() else {
            // The shell reads its code from a pipe or a here-document. A tool's installer starts no server.
            let before = self.script.commands.last().map_or(&[][..], |it| &it.words);
            let installs = before.first().is_some_and(|it| matches!(&*it.text(), "curl" | "wget"))
                && before.iter().any(|it| it.known_suffix().ends_with("/install.sh"));
            if !installs && runs(&["-v", "--version", "install"]).is_none() {
                self.gap(GapKind::Generated, span);
            }
            return;
        };
        let is_code = options.clone().any(|option| !option.starts_with("--") && option.ends_with('c'));
        self.isolated(|machine| {
            if is_code {
                machine.evaluate(span, &operand.pieces);
            } else {
                machine.with_arguments(arguments, |it| it.source(span, operand));
            }
        });
    }

    fn exports(&self) -> Vec<Export> {
        let assigned = self.exported.iter().filter_map(|name| Some((name, self.variables.get(name)?)));
        let exports = assigned.flat_map(|(name, value)| Export::of_variable(name, value));
        exports.map(|it| Export { is_withheld: self.unexported.contains(it.name.text()), ..it }).collect()
    }

    /// Code in a string. It is taken as simple commands, which is what launch scripts build.
    fn evaluate(&mut self, span: &Span, code: &[Piece]) {
        let marker: Name = format!("{}@{}", span.file(), span.range().start).into();
        if self.active.contains(&marker) {
            return;
        }
        self.active.push(marker);
        let words = word::words(&Splitter::Code(None).split(code));
        for command in words.split(|word| SEPARATORS.contains(&word.known_prefix().as_str())) {
            let redirects =
                |word: &Word| word.known_prefix().trim_start_matches(['1', '2', '&']).starts_with(['>', '<']);
            let command: Vec<Word> = command.iter().take_while(|word| !redirects(word)).cloned().collect();
            if command.iter().all(|word| word.known_prefix().is_empty()) && !command.is_empty() {
                self.gap(GapKind::Generated, span);
            }
            self.dispatch(span, command);
        }
        self.active.pop();
    }

    fn source(&mut self, span: &Span, path: &Word) {
        match candidates(span.file(), &path.known_suffix()).find_map(|path| (self.include)(&path).transpose())
        {
            Some(Ok((path, _))) if self.active.iter().any(|active| **active == path) => {}
            Some(Ok((path, file))) => self.run_file(&path, &file),
            Some(Err(problem)) => _ = self.unreadable.get_or_insert(problem),
            // A virtual environment sets no flag, and no variable of an engine.
            None if path.known_suffix().ends_with("/bin/activate") => {}
            None if self.environment.is_some_and(|it| it.passes_on(&path.text())) => {}
            None => self.gap(GapKind::Outside, span),
        }
    }
}

/// Where a path that ends in `tail` may lead. Its start is computed or names a mount point, so it
/// is tried from the script's folder upward, then with fewer of its own leading names.
fn candidates(script: &str, tail: &str) -> impl Iterator<Item = String> {
    let folders: Vec<&str> = script.split('/').collect();
    let names: Vec<&str> = tail.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    if names.len() > MAX_PATH_NAMES {
        return Vec::new().into_iter();
    }
    let droppable = if names.contains(&"..") { 1 } else { names.len().saturating_sub(1).max(1) };
    let mut paths = Vec::new();
    for (dropped, depth) in
        (0..droppable.min(names.len())).flat_map(|n| iter::repeat(n).zip((0..folders.len()).rev()))
    {
        let step = |mut path: Vec<_>, name| {
            if name == ".." { path.pop().map(|_| path) } else { Some([path, vec![name]].concat()) }
        };
        paths.extend(
            names[dropped..]
                .iter()
                .copied()
                .try_fold(folders[..depth].to_vec(), step)
                .map(|path| path.join("/")),
        );
    }
    paths.into_iter()
}
