//! The options of a program that starts a container, and where they end.

use std::slice;

use super::command::Argument;

/// The long options of `docker run` and of `apptainer` that take no value.
const SWITCHES: &str = "detach interactive tty rm privileged init read-only publish-all no-healthcheck quiet \
    oom-kill-disable sig-proxy replace env-host no-hosts rmi use-api-socket disable-content-trust \
    nv nvccli rocm cleanenv compat contain containall fakeroot writable writable-tmpfs no-home no-eval no-init \
    no-umask no-privs unsquash oci disable-cache sharens keep-privs allow-setuid";
/// Docker's take a value, and Apptainer's do not.
const NAMESPACES: [&str; 5] = ["ipc", "pid", "net", "uts", "userns"];
/// The options before a subcommand that take a value, as in `docker --context gpu run`.
const GLOBAL_VALUES: &str = "-c -H -l -n --context --host --log-level --config --root --runroot --runtime --url \
    --connection --namespace --address --storage-driver --storage-opt --cgroup-manager --tmpdir --tlscacert \
    --tlscert --tlskey";

/// Whose options they are. Podman and nerdctl have Docker's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Docker,
    Apptainer,
}

/// The options, and the words after them.
pub(super) struct Options<'a> {
    pub(super) values: Vec<Valued<'a>>,
    /// The names and the letters of those without a value.
    pub(super) switches: Vec<&'a str>,
    pub(super) rest: &'a [Argument],
}

/// An option with its value.
pub(super) struct Valued<'a> {
    /// Without its dashes.
    pub(super) name: &'a str,
    pub(super) value: Argument,
    /// The words that hold both.
    pub(super) words: &'a [Argument],
    /// Whether those hold other options too, as `-dp 80:80` does.
    pub(super) is_in_cluster: bool,
}

impl Dialect {
    /// The name of the option in `word` that takes a value, and the start of the word up to that value.
    fn valued(self, word: &str) -> Option<(&str, &str)> {
        let (name, end) = match word.strip_prefix("--") {
            Some(long) => {
                let name = long.split('=').next().unwrap_or(long);
                let is_switch = SWITCHES.split(' ').any(|it| it == name)
                    || self == Self::Apptainer && NAMESPACES.contains(&name);
                (Some(name).filter(|it| !it.is_empty() && !is_switch)?, name.len() + 2)
            }
            None => {
                let switches = if self == Self::Docker { "-ditPq" } else { "-cCdefinpqsuvw" };
                let (at, letter) = word.char_indices().find(|(_, it)| !switches.contains(*it))?;
                (&word[at..at + letter.len_utf8()], at + letter.len_utf8())
            }
        };
        Some((name, &word[..end + usize::from(word[end..].starts_with('='))]))
    }
}

impl<'a> Options<'a> {
    pub(super) fn of(words: &'a [Argument], dialect: Dialect) -> Self {
        let (mut values, mut switches, mut rest) = (Vec::new(), Vec::new(), words);
        while let Some((word, after)) = rest.split_first() {
            let text = word.text();
            if !text.starts_with('-') && !holds_options(word, after) {
                break;
            }
            let mut length = 1;
            let valued = dialect.valued(text).filter(|_| text.starts_with('-'));
            match (text.strip_prefix("--"), valued) {
                (Some(long), None) => switches.push(long),
                (Some(_), Some(_)) => {}
                (None, _) => {
                    let letters = text.strip_prefix('-').unwrap_or_default().matches(|_| true);
                    switches.extend(letters.take_while(|it| valued.is_none_or(|(name, _)| name != *it)));
                }
            }
            if let Some((name, start)) = valued {
                // A switch that is not known here is most often followed by another option.
                let is_value =
                    |it: &&Argument| !it.text().starts_with('-') || it.text().parse::<f64>().is_ok();
                let (value, words) = match after.first().filter(is_value) {
                    _ if start != text || start.ends_with('=') => (word.after(start), slice::from_ref(word)),
                    Some(value) => (Some(value.clone()), &rest[..2]),
                    None => (None, slice::from_ref(word)),
                };
                let is_in_cluster = !text.trim_start_matches('-').starts_with(name);
                values.extend(value.map(|value| Valued { name, value, words, is_in_cluster }));
                length = words.len();
            }
            rest = &rest[length..];
        }
        Self { values, switches, rest }
    }

    pub(super) fn value(&self, name: &str) -> Option<&Argument> {
        self.values.iter().rfind(|it| it.name == name).map(|it| &it.value)
    }
}

/// The words from the subcommand on. `words` are those after the program.
pub(super) fn from_subcommand(mut words: &[Argument]) -> &[Argument] {
    while let Some(option) = words.first().map(Argument::text).filter(|it| it.starts_with('-')) {
        let has_value = GLOBAL_VALUES.split(' ').any(|it| it == option);
        words = words.get(1 + usize::from(has_value)..).unwrap_or_default();
    }
    words
}

/// A word that is given from outside is taken for further options if an image comes after it.
fn holds_options(word: &Argument, after: &[Argument]) -> bool {
    let names_image = |it: &Argument| {
        ["image", "img", "container", "sif"].iter().any(|word| it.text().to_lowercase().contains(word))
    };
    let is_image = |it: &Argument| names_image(it) || it.text().contains('/') && it.text().contains(':');
    let leads_to_image =
        |next: &Argument| is_image(next) || next.text().starts_with('-') && after.iter().any(is_image);
    word.usual().known().is_empty() && !names_image(word) && after.first().is_some_and(leads_to_image)
}
