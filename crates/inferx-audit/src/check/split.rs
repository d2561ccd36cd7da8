//! Cuts a command into flags, their values and the keys in those, as the engine's parser would.

use std::{mem, sync::LazyLock};

use regex::Regex;

use super::{
    Doubt, Finding, Invocation, Item, Kind, Process, Setting, Value, Word, comparison::Comparison,
    invocation::Form, json_value::json_keys,
};
use crate::{
    engine::{Arity, Engine, Parser},
    secrets::masked,
};

/// What vLLM's parser makes of `-O`, since that is no longer an option of its own.
const LEVEL: &str = "--optimization-level";

impl Comparison<'_> {
    /// Turns the invocation's words into settings and keys. It returns what cannot be made out.
    pub(super) fn split(&self, invocation: &mut Invocation) -> Vec<Finding> {
        let (words, mut doubts) = (mem::take(&mut invocation.command), Vec::new());
        let (positional, groups) = group(&words);
        // The first word is the model, unless flags are the likelier thing for the script to compute there.
        let names_model = groups
            .iter()
            .any(|(it, _)| matches!(it.text.split('=').next(), Some("--model" | "--model-path")));
        let expects_flags =
            names_model || groups.is_empty() || self.engine.profile().parser == Parser::Argparse;
        take(
            &positional,
            usize::from(!(expects_flags && positional.iter().any(|it| it.is_lost))),
            &mut doubts,
        );
        let has_model = names_model || !positional.is_empty();
        let flags: Vec<_> =
            groups.iter().filter_map(|(it, rest)| self.flag(it, rest, has_model, &mut doubts)).collect();
        let stray = |word: &Word| {
            // It may be the rest of a secret that was not quoted.
            let is_secret =
                |flag: &Word| flag.text.split('=').next().is_some_and(inferx_config::is_secret_name);
            let follows = |rest: &[&Word]| rest.iter().any(|it| std::ptr::eq(*it, word));
            let is_hidden = groups.iter().any(|(flag, rest)| is_secret(flag) && follows(rest));
            Finding::new(Kind::StrayWord, if is_hidden { "…".to_owned() } else { word.shown() })
                .at(&word.location)
        };
        let hides_flags = |it: &&Word| it.is_bare() && it.text.contains(" --");
        let mistyped =
            words.iter().find(|it| it.is_mistyped_flag()).or(positional.iter().copied().find(hides_flags));
        doubts.extend(mistyped.map(stray));
        // Dynamo's own flags may take any words.
        let is_strict =
            matches!(self.engine, Engine::Vllm | Engine::Sglang) && invocation.process == Process::Server;
        if is_strict && mistyped.is_none() {
            // A computed first word may be a flag, and the next its value.
            let sure = match positional.first().filter(|it| !it.is_bare()) {
                Some(first) => usize::from(!first.is_lost && !names_model),
                None => usize::MAX,
            };
            // `sglang serve` makes a first word one more `--model-path`.
            let spared = usize::from(self.engine == Engine::Sglang && names_model);
            let mut bare = Vec::from_iter(leading(&positional).take(sure).skip(spared));
            bare.extend(groups.iter().flat_map(|(it, rest)| self.left_over(it, rest, has_model)));
            let is_surplus = |at: usize, word: &Word| {
                names_model || bare[..at].iter().any(|earlier| word.condition.implies(&earlier.condition))
            };
            let surplus = bare.iter().enumerate().filter(|(at, it)| it.is_bare() && is_surplus(*at, it));
            doubts.extend(surplus.map(|(_, it)| stray(it)).take(1));
        }
        invocation.settings.splice(..0, flags);
        invocation.settings.retain_mut(|it| self.passes(it));
        let has_config = invocation.has_config || !invocation.keys.is_empty();
        for flag in invocation.settings.iter().filter(|it| it.item.is_flag()) {
            let name = self.new.flag(&flag.item.name).map_or(&*flag.item.name, |(_, option)| option);
            let is_unread = !has_config && self.engine.profile().config_flags.contains(&name);
            let sized = &self.new.surface.sized_json;
            let takes_sizes =
                if flag.item.name.contains('.') { !sized.is_empty() } else { sized.contains(name) };
            let keys = json_keys(flag, takes_sizes, &mut invocation.keys);
            let doubt = is_unread.then_some(Doubt::ConfigFile).or(keys);
            doubts.extend(doubt.map(|doubt| Finding::unknown(doubt, &flag.item.name, &flag.location)));
        }
        doubts
    }

    /// Whether a key of a config file reaches the parser. SGLang spells out a truth value unless the flag
    /// is a switch, and so stops on the name of a switch that it has lost even when that is `false`.
    fn passes(&self, setting: &mut Setting) -> bool {
        let spells = || {
            let takes_value = self.new.accepted(&setting.item.name).map(|flag| flag.takes_value());
            takes_value.filter(|_| self.engine.profile().parser == Parser::Argparse)
        };
        match setting.form {
            Form::Key if setting.item.values.is_empty() && spells() == Some(true) => {
                setting.item.values.push(Value::known("true"));
                true
            }
            Form::SwitchedOff => self.engine.profile().parser == Parser::Argparse && spells() != Some(false),
            _ => true,
        }
    }

    /// The flag and the value in a word such as `-O3`, which the parser takes apart. `next` follows the word.
    fn short_form(&self, word: &Word, next: Option<&Word>) -> Option<(String, Option<Value>)> {
        let (short, rest) = word.known().split_at_checked(2).filter(|(short, _)| *short != "--")?;
        let text = &word.text[short.len()..];
        let value = (!text.is_empty()).then(|| Value {
            text: text.strip_prefix('=').unwrap_or(text).to_owned(),
            is_known: word.known_prefix.is_none(),
        });
        if rest.starts_with('.') {
            return None;
        }
        if self.new.flag(word.known()).is_some_and(|(_, option)| option == short) {
            return value.filter(|_| !rest.is_empty()).map(|value| (short.to_owned(), Some(value)));
        }
        let is_level = |it: &Word| it.known_prefix.is_some() || matches!(&*it.text, "0" | "1" | "2" | "3");
        let is_rewritten = short == "-O"
            && self.engine.profile().parser == Parser::Rewriting
            && self.new.flag(LEVEL).is_some();
        (is_rewritten && (value.is_some() || next.is_some_and(is_level))).then(|| (LEVEL.to_owned(), value))
    }

    /// The words after a flag that are surely none of its values.
    fn left_over<'w>(&self, flag: &Word, following: &[&'w Word], has_model: bool) -> Vec<&'w Word> {
        let short = self.short_form(flag, following.first().copied());
        let name = short.as_ref().map_or(flag.known(), |(name, _)| name);
        let is_attached = name.contains('=') || short.as_ref().is_some_and(|(_, value)| value.is_some());
        let arity = self.new.accepted(name).map(|it| it.arity);
        let room = match arity {
            _ if flag.known_prefix.is_some() => return Vec::new(),
            Some(_) if is_attached => 0,
            // That word is the switch's own finding.
            Some(Arity::Zero) => usize::from(has_model),
            Some(Arity::One | Arity::Optional) => 1,
            _ => return Vec::new(),
        };
        // Where no value is due, a computed word may be a flag that takes the next.
        let takes_none = is_attached || arity == Some(Arity::Zero);
        if following.first().is_some_and(|it| it.is_lost || takes_none && !it.is_bare()) {
            return Vec::new();
        }
        let sure = leading(following).filter(|it| it.condition == flag.condition);
        sure.skip(room).filter(|it| it.is_bare()).collect()
    }

    fn flag(
        &self,
        word: &Word,
        following: &[&Word],
        has_model: bool,
        doubts: &mut Vec<Finding>,
    ) -> Option<Setting> {
        if word.is_flag_with_blank() {
            return None;
        }
        let (known, is_known) = (word.known(), word.known_prefix.is_none());
        let attached = known.find('=');
        let short = self.short_form(word, following.first().copied());
        if attached.is_none() && short.is_none() && !is_known {
            doubts.push(word.doubt());
            return None;
        }
        let (name, attached) = short.unwrap_or_else(|| {
            let value = attached.map(|at| Value { text: word.text[at + 1..].to_owned(), is_known });
            (known[..attached.unwrap_or(known.len())].to_owned(), value)
        });
        let is_stray = |next: &&Word| next.is_bare() && next.condition.implies(&word.condition);
        let room = match self.arity(&name) {
            _ if attached.is_some() => 0,
            Some(Arity::Zero) => usize::from(has_model && following.first().is_some_and(is_stray)),
            Some(Arity::One | Arity::Optional) => 1,
            Some(_) => usize::MAX,
            None => following.iter().take_while(|word| word.known_prefix.is_none()).count().max(1),
        };
        let mut values = take(following, room, doubts);
        values.extend(attached);
        let Word { location, condition, has_other_reader, .. } = word.clone();
        Some(Setting { item: Item { name, values }, location, condition, has_other_reader, form: Form::Word })
    }
}

impl Word {
    fn doubt(&self) -> Finding {
        Finding::unknown(if self.is_lost { Doubt::Lost } else { Doubt::Computed }, &self.text, &self.location)
    }

    fn known(&self) -> &str {
        self.known_prefix.as_ref().unwrap_or(&self.text)
    }

    /// Whether it is written out.
    fn is_bare(&self) -> bool {
        self.known_prefix.is_none()
    }

    /// Whether it is a flag with the dashes, quotes or hidden characters that a web page gives it, or one word
    /// with its value or a blank.
    fn is_mistyped_flag(&self) -> bool {
        static FLAG: LazyLock<Regex> = LazyLock::new(|| {
            crate::pattern(r"^(?:[\p{Pi}\p{Pf}\p{Cf}\p{Zs}&&\P{ascii}]+--|[\p{Pd}−&&\P{ascii}]{1,2}-?)[a-z]")
        });
        FLAG.is_match(self.known()) || self.is_flag_with_blank()
    }

    fn is_flag_with_blank(&self) -> bool {
        static FLAG: LazyLock<Regex> = LazyLock::new(|| crate::pattern(r"^(?:\s+--[a-z]|--?[a-z][\w.-]*\s)"));
        FLAG.is_match(self.known())
    }

    /// Without secrets, and in quotes if it is empty or has blanks.
    fn shown(&self) -> String {
        let text = masked(&self.text);
        if text.is_empty() || text.contains(|c: char| c.is_ascii_whitespace()) {
            format!("{text:?}")
        } else {
            text
        }
    }

    fn is_option(&self) -> bool {
        let is_number = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit() || c == '.');
        self.known().strip_prefix('-').is_some_and(|rest| !rest.is_empty() && !is_number(rest))
    }
}

/// The words up to one that may be a flag with values of its own. The first is taken for a value in any case.
fn leading<'w>(words: &[&'w Word]) -> impl Iterator<Item = &'w Word> {
    let count = words.iter().skip(1).take_while(|it| it.known_prefix.is_none()).count();
    words.iter().copied().take(count + 1)
}

/// The words that may be among the first `room` on some branch. A later one that is computed may hold any flags.
fn take(words: &[&Word], room: usize, doubts: &mut Vec<Finding>) -> Vec<Value> {
    let (mut values, mut may_be_empty) = (Vec::new(), false);
    for (at, word) in words.iter().enumerate() {
        let before = words[..at].iter().filter(|earlier| !earlier.condition.excludes(&word.condition));
        let is_known = word.known_prefix.is_none();
        if before.take(room).count() >= room {
            doubts.extend((!is_known).then(|| word.doubt()));
        } else if word.text.is_empty() && word.condition.is_conditional() {
            // A test such as `[ -n "$X" ]` most often keeps this form from the server.
            may_be_empty = true;
        } else {
            values.push(Value { text: word.text.clone(), is_known });
        }
    }
    if may_be_empty && values.is_empty() {
        values.push(Value { text: String::new(), is_known: false });
    }
    values
}

/// The words before any option, and each option with those that follow it on some branch. The words of
/// different branches come interleaved.
pub(super) fn group(words: &[Word]) -> (Vec<&Word>, Vec<(&Word, Vec<&Word>)>) {
    let (mut positional, mut groups) = (Vec::new(), Vec::<(&Word, Vec<_>)>::new());
    for word in words {
        if word.is_option() {
            groups.push((word, Vec::new()));
            continue;
        }
        let condition = &word.condition;
        let mut nearer: Vec<&Word> = Vec::new();
        for (option, following) in groups.iter_mut().rev().filter(|(it, _)| !it.condition.excludes(condition))
        {
            // Past the nearest option, the word follows only options on other arms of the same branch.
            if nearer.iter().all(|near| near.condition.excludes(&option.condition)) {
                following.push(word);
                nearer.push(option);
            }
            if condition.implies(&option.condition) {
                break;
            }
        }
        positional.extend(nearer.is_empty().then_some(word));
    }
    (positional, groups)
}
