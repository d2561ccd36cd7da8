//! The programs that start a command without some of the variables that they were given.

/// The variables that a program may keep from the command that it starts.
#[doc(hidden)]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Withheld<'a> {
    /// Only these.
    Named(Vec<&'a str>),
    /// All but these.
    AllBut(Vec<&'a str>),
}

impl<'a> Withheld<'a> {
    /// By `program`, with the `words` that follow it. What `sudo` passes on is the machine's choice, so it may
    /// withhold all that it is not asked to keep.
    pub fn by(program: &str, mut words: impl Iterator<Item = &'a str>) -> Self {
        let nothing = Self::Named(Vec::new());
        let values = |options: Vec<(&str, &'a str)>, names: [&str; 2]| {
            Vec::from_iter(options.into_iter().filter(|(it, _)| names.contains(it)).map(|(_, value)| value))
        };
        match program {
            "env" => {
                let options = options(words, "uCSa", &["unset", "chdir", "split-string", "argv0"]);
                let clears = options.iter().any(|(it, _)| matches!(*it, "" | "i" | "ignore-environment"));
                if clears { Self::AllBut(Vec::new()) } else { Self::Named(values(options, ["u", "unset"])) }
            }
            "exec" if options(&mut words, "a", &[]).iter().any(|(it, _)| *it == "c") => {
                Self::AllBut(Vec::new())
            }
            "sudo" => {
                let options = options(words, "CDghpRrTtUu", &["user", "group", "chdir"]);
                let lists = values(options, ["E", "preserve-env"]);
                let names = lists.iter().flat_map(|it| it.split(','));
                if lists.contains(&"") { nothing } else { Self::AllBut(names.collect()) }
            }
            "srun" | "sbatch" => {
                let option = words.find(|it| *it == "--export" || it.starts_with("--export="));
                let list = option.and_then(|it| it.strip_prefix("--export=").or_else(|| words.next()));
                list.map_or(nothing, Self::by_export)
            }
            _ => nothing,
        }
    }

    /// By this value of Slurm's `--export`.
    pub fn by_export(list: &'a str) -> Self {
        if exports_all(list) { Self::Named(Vec::new()) } else { Self::AllBut(list.split(',').collect()) }
    }

    /// Whether the variable is among them.
    pub fn contains(&self, name: &str) -> bool {
        match self {
            Self::Named(names) => names.contains(&name),
            Self::AllBut(names) => !names.contains(&name),
        }
    }
}

/// Whether this value of Slurm's `--export` passes on every variable.
#[doc(hidden)]
pub fn exports_all(list: &str) -> bool {
    list.split(',').any(|it| it.eq_ignore_ascii_case("ALL"))
}

/// The leading options without their dashes, each with its value. The letters and names of `valued` take one.
fn options<'a>(
    mut words: impl Iterator<Item = &'a str>,
    valued: &str,
    long_valued: &[&str],
) -> Vec<(&'a str, &'a str)> {
    let mut found = Vec::new();
    while let Some(word) = words.next().and_then(|it| it.strip_prefix('-')) {
        match word.strip_prefix('-').map(|long| (long, long.split_once('='))) {
            Some(("", _)) => break,
            Some((_, Some(pair))) => found.push(pair),
            Some((long, _)) if long_valued.contains(&long) => found.push((long, words.next().unwrap_or(""))),
            Some((long, _)) => found.push((long, "")),
            None if word.is_empty() => found.push(("", "")),
            None => {
                for (at, letter) in word.char_indices() {
                    let (option, rest) = word[at..].split_at(letter.len_utf8());
                    if valued.contains(letter) {
                        found.push((option, if rest.is_empty() { words.next().unwrap_or("") } else { rest }));
                        break;
                    }
                    found.push((option, ""));
                }
            }
        }
    }
    found
}
