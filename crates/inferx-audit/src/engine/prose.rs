//! What help texts and messages say. Nothing cut from prose is proof.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern;

/// The flags or the variable that a message tells its reader to use in place of `own`.
pub(crate) fn successor(message: &str, own: &[impl AsRef<str>]) -> Option<String> {
    static ADVICE: LazyLock<Regex> = LazyLock::new(|| {
        let flag = r"--[a-z0-9][a-z0-9{},-]*[a-z0-9}](?:=[a-z0-9_-]+)?";
        let verb = "(?i-u:use|pass|set|alias (?:for|of)|in favou?r of|replaced by|renamed to)";
        pattern(&format!(
            r#"(?-u:\b){verb} ['"`]?({flag}(?: {flag})*(?: <[^>]+>| '[^']+'| [a-z0-9_]+)?|[A-Z][A-Z0-9]*_[A-Z0-9_]+)"#
        ))
    });
    const PROSE: &[&str] = &["and", "for", "if", "in", "instead", "on", "or", "to", "when", "which", "with"];
    let named = ADVICE.captures_iter(message).filter_map(|found| Some(found.get(1)?.as_str()));
    let mut named = named.map(|text| match text.rsplit_once(' ') {
        Some((flag, word)) if PROSE.contains(&word) => flag,
        _ => text,
    });
    named.find(|text| own.iter().all(|own| own.as_ref() != *text)).map(str::to_owned)
}

/// Whether a message speaks of something being retired.
pub(super) fn retires(message: &str) -> bool {
    static WORDS: LazyLock<Regex> =
        LazyLock::new(|| pattern("(?i-u)deprecat|removed|no longer|no effect|obsolete"));
    WORDS.is_match(message)
}

/// Whether a help text says that its own flag is deprecated, and does not merely mention another.
pub(super) fn deprecates_itself(help: &str) -> bool {
    static CLAIM: LazyLock<Regex> = LazyLock::new(|| {
        let opening =
            r"(?:^|[.\n]\s*)[\[(*\s]*(?:note: )?deprecated(?:[\]).,:;*]|\s*$| -| alias| in | since | and )";
        let subject = r"this (?:\w+ )?(?:flag|option|argument|parameter|field) (?:is|has been) deprecated";
        pattern(&format!(r"(?i-u){opening}|^(?u:.)*[\[(]deprecated[\]),:;]|{subject}"))
    });
    // An item of a list, with the lines that continue it, speaks of one value.
    static ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^ *- .*(?:\n +[^ \n].*)*"));
    CLAIM.is_match(&ITEM.replace_all(help, ""))
}
