//! Has shell code followed, and gives the words of each program that it starts their places in the files.

use std::{collections::HashMap, mem, slice, sync::LazyLock};

use inferx_config::shell::{self, Export, GapKind, Script, Span};
use regex::Regex;

use super::{
    command::{Argument, Environment, Variable, Word},
    expand::{is_name, split},
    reader::{MAX_DEPTH, Reader, SHELLS, Scope, last_name},
    runner::{EXPORT_VARIABLE, Runner},
    text::Text,
};
use crate::{check::Doubt, pattern};

/// How many pieces of shell code one file may lead to.
const MAX_SHELLS: usize = 500;
/// Files that set up a user's shell, and no engine.
const PROFILES: [&str; 5] = [".bashrc", "/etc/profile", "conda.sh", "/activate", "/init/bash"];

impl Reader {
    /// Follows shell code. With `arguments`, it is run by a command that has been read.
    pub(super) fn follow(&mut self, code: &Text, arguments: Option<&[Argument]>, mut scope: Scope) {
        (self.followed, scope.depth) = (self.followed + 1, scope.depth + 1);
        let at = self.locate(code, &scope);
        if scope.depth > MAX_DEPTH || self.followed > MAX_SHELLS {
            let limit =
                format!("it starts more than {MAX_SHELLS} shells, or shells more than {MAX_DEPTH} deep");
            return self.problem(Doubt::Broken, &limit, &at);
        }
        scope = self.slurm(Runner::Job, &directives(code), scope).swap_remove(0);
        if self.found.containers[scope.container].image.is_some() {
            scope.installs.extend(self.installs(code, &scope));
        }
        let mut text = prelude(&scope.environment, arguments);
        // It is set so that an `unset` shows.
        if scope.job_export.is_some() {
            text.push_str(&format!("export {EXPORT_VARIABLE}=\n"));
        }
        let start = text.len();
        text.push(&self.with_sourced(code, &scope));
        let script = match self.shell.list_programs(&self.file, &text) {
            Ok(script) => script,
            Err(problem) => return self.problem(Doubt::Broken, problem.message(), &at),
        };
        // An edit must spare what these do with a variable.
        script.files().iter().for_each(|it| drop(self.open(it)));
        for gap in script.gaps() {
            let doubt = match gap.kind {
                GapKind::Outside if PROFILES.iter().any(|it| gap.span.text().contains(it)) => continue,
                GapKind::Outside => Doubt::Elsewhere,
                GapKind::Generated => Doubt::Generated,
                _ => Doubt::Unreadable,
            };
            let mut subject = self.written_at(&gap.span, &text);
            // Where a word is missing, its line is shown.
            if subject.is_empty() && gap.span.file() == self.file {
                let before = text.get(..gap.span.range().start).unwrap_or_default().trim_end();
                subject = text.part(before.lines().last().unwrap_or_default().trim());
            }
            scope.doubts.push(self.doubt(doubt, &subject, &scope));
            self.unread(doubt, &subject, &scope);
        }
        self.note_written(&script, &text);
        let first_folder = scope.folder.clone();
        let mut before = (String::new(), self.found.commands.len());
        for (program, exports) in script.programs() {
            let words = Vec::from_iter(program.words.iter().filter_map(|it| self.argument(it, &text)));
            match Vec::from_iter(words.iter().map(Argument::text))[..] {
                ["cd", "-"] | ["popd"] => scope.folder.clone_from(&first_folder),
                ["cd" | "pushd", .., folder] => scope.go_to(folder),
                _ => {}
            }
            let mut scope = scope.clone();
            scope.is_conditional |= program.conditional;
            scope.job_export.take_if(|_| exports.iter().all(|it| it.name.text() != EXPORT_VARIABLE));
            let is_added = |it: &Span| {
                it.text() == EXPORT_VARIABLE && it.file() == self.file && it.range().start < start
            };
            let exports = Vec::from_iter(exports.iter().filter(|it| !is_added(&it.name)));
            scope.environment.extend(exports.into_iter().map(|it| self.export(it, &script, &text)));
            let input = program.input.as_ref().map(|it| self.here_document(it, &text));
            let filtered = words.iter().map(Argument::usual).filter(|it| script.deletes(it.text()));
            self.found.read_by_others.extend(filtered.filter_map(Word::location));
            let Some(first) = words.first() else { continue };
            let (earlier, count) =
                mem::replace(&mut before, (first.text().to_owned(), self.found.commands.len()));
            let piped_to = program.input.as_ref().and_then(reader_of);
            let is_piped = SHELLS.contains(&first.program()) && words.len() == 1 && input.is_none();
            let (subject, at) = (first.text(), self.locate(&first.usual().text, &scope));
            match (piped_to, &input) {
                (Some("sh" | "bash"), Some(code)) => self.follow(code, Some(&[]), scope),
                (_, Some(manifest))
                    if [piped_to, Some(subject)].contains(&Some("kubectl"))
                        && manifest.contains("image:") =>
                {
                    self.problem(Doubt::Template, "the manifest that kubectl is given", &at);
                }
                // A tool's installer starts no server.
                _ if is_piped && !matches!(&*earlier, "curl" | "wget") => {
                    self.problem(Doubt::Generated, subject, &at)
                }
                // A comment or a blank after a backslash has cut these flags off from their server.
                _ if subject.starts_with("--") && count < self.found.commands.len() => {
                    self.problem(Doubt::CutOff, subject, &at)
                }
                _ => self.run(&words, input.as_ref(), scope),
            }
        }
    }

    /// The follower looks for a sourced file beside the script. One that is mounted or written elsewhere
    /// takes the place of its `source`, as a function so that it may return.
    fn with_sourced(&mut self, code: &Text, scope: &Scope) -> Text {
        static SOURCE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r#"(?m)(?:^|&&|;)[ \t]*((?:source|\.) +["']?([\w./-]+)["']?)[ \t]*(?:$|&&|;)"#)
        });
        let (mut text, mut done) = (Text::default(), 0);
        let may_be_elsewhere = !scope.mounts.is_empty() || !self.written.is_empty();
        for found in SOURCE.captures_iter(code).filter(|_| may_be_elsewhere).take(MAX_DEPTH) {
            let Some((command, content)) = found.get(1).zip(self.find_needed(&found[2], scope)) else {
                continue;
            };
            text.push(&code.slice(done..command.start()));
            text.push_str("{ sourced() { :\n");
            text.push(&content);
            text.push_str("\n}; sourced \"$@\"; }");
            done = command.end();
        }
        text.push(&code.slice(done..code.len()));
        text
    }

    /// The text of a file is known if one here-document is all that the script writes to it.
    fn note_written(&mut self, script: &Script, code: &Text) {
        let mut written = HashMap::new();
        for command in script.commands() {
            let program = command.words.first().map(shell::Word::text).unwrap_or_default();
            let path = if program == "tee" { command.words.last() } else { command.output.as_ref() };
            let input = command.input.as_ref().filter(|_| matches!(&*program, "cat" | "tee"));
            let text = input.map(|it| self.here_document(it, code));
            if let Some(path) = path {
                written.entry(last_name(&path.text()).to_owned()).and_modify(|it| *it = None).or_insert(text);
            }
            let words = Vec::from_iter(command.words.iter().map(shell::Word::text));
            written.extend(changed_by(&words).iter().map(|it| (last_name(it).to_owned(), None)));
        }
        self.written.extend(written);
    }

    /// A stretch of `code`, or of a file that it sources.
    fn written_at(&mut self, span: &Span, code: &Text) -> Text {
        if span.file() == self.file {
            return code.slice(span.range());
        }
        self.open(span.file())
            .ok()
            .flatten()
            .map_or_else(|| span.text().into(), |it| Text::of(&it, span.range()))
    }

    fn argument(&mut self, word: &shell::Word, code: &Text) -> Option<Argument> {
        let mut forms = Vec::new();
        for form in word.alternatives() {
            let (mut text, mut unknown) = (Text::default(), None);
            for (spelling, span, is_known) in form.parts() {
                unknown = unknown.or((!is_known).then_some(text.len()));
                match span {
                    Some(span) if is_known || spelling.starts_with(['$', '`']) => {
                        text.push(&self.written_at(span, code))
                    }
                    // A variable that only some branches set is spelled by its name.
                    Some(_) => text.push_str(&format!("${{{spelling}:-}}")),
                    None => text.push_str(spelling),
                }
            }
            let is_word = form.parts().next().is_some();
            let own = Word::new(text);
            let unknown = unknown.into_iter().chain(own.unknown).min();
            let (is_lost, condition) = (form.is_lost(), form.condition().clone());
            forms.extend(is_word.then_some(Word { unknown, is_lost, condition, ..own }));
        }
        (!forms.is_empty()).then_some(Argument(forms))
    }

    fn export(&mut self, export: &Export, script: &Script, code: &Text) -> Variable {
        let is_own = |it: &&shell::Assignment| it.name == export.name && it.value.literal() == export.value;
        let assigned = export.value.as_ref().and_then(|_| script.assignments().iter().find(is_own));
        let written =
            assigned.and_then(|it| self.argument(&it.value, code)).map(|it| it.usual().text.clone());
        let value = written.or_else(|| export.value.as_deref().map(Text::from));
        let name = self.written_at(&export.name, code);
        let (condition, is_withheld) = (export.condition.clone(), export.is_withheld);
        Variable { condition, is_withheld, ..Variable::new(name, value, None) }
    }

    /// Unless its marker is quoted, a backslash keeps the outer shell from expanding.
    fn here_document(&mut self, span: &Span, code: &Text) -> Text {
        static ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\[$`\\]"));
        let (text, before) = (self.written_at(span, code), &span.file_text()[..span.range().start]);
        let marker = before.rsplit("<<").next().unwrap_or_default().trim_start_matches(['-', ' ']);
        let (mut plain, mut done) = (Text::default(), 0);
        for found in ESCAPE.find_iter(&text).filter(|_| !marker.starts_with(['\'', '"', '\\'])) {
            plain.push(&text.slice(done..found.start()));
            done = found.start() + 1;
        }
        plain.push(&text.slice(done..text.len()));
        plain
    }
}

/// The words of the `#SBATCH` lines that hold for a script: those before its first command and any `hetjob`. Those
/// of the last line come first, since they win.
fn directives(code: &Text) -> Vec<Argument> {
    let head = code.lines().take_while(|it| it.trim().is_empty() || it.trim_start().starts_with('#'));
    let lines = head.filter_map(|it| it.strip_prefix("#SBATCH")).take_while(|it| it.trim() != "hetjob");
    let words = |line| split(&code.part(line)).into_iter().take_while(|(_, it)| !it.starts_with('#'));
    Vec::from_iter(lines).into_iter().rev().flat_map(words).map(|(word, _)| Argument::new(word)).collect()
}

/// The words among which are the files that a command edits in place, or replaces by another.
fn changed_by(words: &[String]) -> &[String] {
    static IN_PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:-[a-zA-Z]*i|--in-?place|inplace$)"));
    let is_wrapper = |it: &&String| matches!(it.as_str(), "sudo" | "srun" | "env") || it.starts_with('-');
    let Some((program, rest)) = words[words.iter().take_while(is_wrapper).count()..].split_first() else {
        return &[];
    };
    match (last_name(program), rest) {
        ("sed" | "gsed" | "perl" | "yq" | "awk" | "gawk", _)
            if rest.iter().any(|it| IN_PLACE.is_match(it)) =>
        {
            rest
        }
        ("patch" | "ed" | "ex" | "sponge" | "truncate", _) => rest,
        ("cp" | "mv" | "ln" | "install" | "rsync", [.., from, to]) if last_name(from) != last_name(to) => {
            slice::from_ref(to)
        }
        _ => &[],
    }
}

/// The program to which a here-document is piped.
fn reader_of(input: &Span) -> Option<&str> {
    let line = input.file_text()[..input.range().start].trim_end().lines().last()?;
    line.split_once("<<")?.1.rsplit_once('|')?.1.split_whitespace().next()
}

/// Shell code that sets the variables and the arguments with which other code starts.
fn prelude(environment: &Environment, arguments: Option<&[Argument]>) -> Text {
    let mut code = Text::default();
    for variable in environment.0.iter().filter(|it| is_name(&it.name)) {
        let Some(value) = &variable.value else { continue };
        let [before, after] = if variable.is_certain() { [""; 2] } else { ["if :; then ", "; fi"] };
        code.push_str(&format!("{before}{}=", variable.name()));
        quote(value, &mut code);
        code.push_str(&format!("{after}\n"));
    }
    if let Some(arguments) = arguments {
        code.push_str("set --");
        for argument in arguments {
            let are_flags = argument.0.iter().all(|it| it.text().starts_with('-'));
            for form in if are_flags { &argument.0[..] } else { slice::from_ref(argument.usual()) } {
                code.push_str(" ");
                quote(form, &mut code);
            }
        }
        code.push_str("\n");
    }
    code
}

/// What is not known stays open to expansion.
fn quote(word: &Word, code: &mut Text) {
    let (known, rest) = word.text.split_at(word.known().len());
    for (part, mark, escaped) in [(known, "'", r#"'"'"'"#), (rest, "\"", r#"\""#)] {
        if part.is_empty() && (mark == "\"" || !rest.is_empty()) {
            continue;
        }
        code.push_str(mark);
        for (at, piece) in part.split(mark).enumerate() {
            code.push_str(if at > 0 { escaped } else { "" });
            code.push(&word.text.part(piece));
        }
        code.push_str(mark);
    }
}
