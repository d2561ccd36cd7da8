//! Keeps secrets out of text that is shown or stored.

use std::{cmp::Reverse, ffi::OsString, fmt, sync::LazyLock};

use inferx_config::is_secret_name;
use memchr::memmem;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::bytes::Regex;
use sha2::{Digest, Sha256};

use super::signature::fixed;

const HIDDEN: &str = "[redacted]";
const MAX_CHARS: usize = 600;
/// How much of a long line is kept before the error in it.
const LEAD_BYTES: usize = 200;

/// Shorter values, such as `1` or `false`, occur in any text.
const MIN_SECRET_BYTES: usize = 6;
const RESERVED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Each alternative keeps its one group, if it has one, and hides the rest.
static SECRET_SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    fixed(concat!(
        r"(?-i:\b(?:gh[pousr]_|github_pat_|glpat-|dckr_pat_|nvapi-|xox[abprs]-|sk-)[\w-]{12,})",
        r"|(?-i:\b(?:hf_|a[ks]-)[A-Za-z0-9]{16,}|\bA[KS]IA[A-Z0-9]{16}|\beyJ[\w-]{8,}\.[\w.-]{8,})",
        r"|(://)[^\s/@]+(?:@)",
        r#"|(\bbearer |\bauthorization['"]?[:=] ?['"]?(?:basic |token |bearer )?)[\w.~+/=-]{6,}"#,
        r"|([?&][\w-]*(?:sig|signature|credential|token|key)=)[^\s&]+",
        r#"|((?:(?:_|\b)token(?:_id)?|secret\w*|passw(?:or)?d|(?:api|access|private)[_-]?key)['"]?(?:=|: ?)['"]?)[^\s'",]{6,}"#,
        r"|(--[\w-]*(?:token|secret|password|api[_-]key) )[^\s-]\S*",
        r#"|(--[\w-]*(?:token|secret|password|api[_-]key)['"], ?['"])[^-'"][^'"]*"#,
        r"|(\s(?:-u|--user)[ =][^\s:]+:)[^\s\d]\S*",
    ))
});

/// Values that must never be shown or stored.
///
/// ```
/// use inferx_refresh::diagnose::Secrets;
///
/// let secrets = Secrets::of_variables([("WANDB_API_KEY", "0a1b2c3d"), ("MODEL", "acme/Demo")]);
/// assert_eq!(secrets.hide("login 0a1b2c3d for acme/Demo"), "login [redacted] for acme/Demo");
/// ```
#[derive(Clone, Default)]
pub struct Secrets {
    /// Longest first, since one may hold another.
    spellings: Vec<String>,
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

impl Secrets {
    /// The values, of 6 bytes or more, of the variables whose names mark them as secrets.
    pub fn of_variables(all: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>) -> Self {
        all.into_iter().fold(Self::default(), |secrets, (name, value)| {
            let (name, value) = (name.into(), value.into());
            match is_secret_name(&name.to_string_lossy()) && value.len() >= MIN_SECRET_BYTES {
                true => secrets.with_value(&value.to_string_lossy()),
                false => secrets,
            }
        })
    }

    /// A line for each value, by which [`and_found`](Self::and_found) knows it again: its length,
    /// the sum of its bytes and its salted hash.
    pub fn fingerprints(&self, salt: &str) -> String {
        self.spellings.iter().map(|secret| fingerprint(secret.as_bytes(), salt) + "\n").collect()
    }

    /// These, and the values in `text` that have one of the [`fingerprints`](Self::fingerprints).
    #[must_use]
    pub fn and_found(&self, text: &[u8], fingerprints: &str, salt: &str) -> Self {
        let known = self.fingerprints(salt);
        let found = fingerprints.lines().filter(|line| !known.contains(line)).filter_map(|line| {
            let mut numbers = line.split(' ').map(|number| number.parse::<usize>().ok());
            let (length, wanted) = (numbers.next()?.filter(|&length| length > 0)?, numbers.next()??);
            // The running sum spares nearly every window its hash.
            let mut running = sum(text.get(..length - 1)?);
            let value = text.windows(length).find(|window| {
                let whole = running + usize::from(window[length - 1]);
                running = whole - usize::from(window[0]);
                whole == wanted && fingerprint(window, salt) == line
            });
            String::from_utf8(value?.to_vec()).ok()
        });
        self.clone().and(Self { spellings: found.collect() })
    }

    /// Adds a value: as it is, line by line, and as Python, JSON, a shell or a URL would quote it.
    #[must_use]
    pub fn with_value(self, value: &str) -> Self {
        let lines = value.lines().map(str::trim).filter(|line| line.len() >= MIN_SECRET_BYTES);
        let spellings = lines.chain([value.trim()]).filter(|text| !text.is_empty()).flat_map(|text| {
            let escaped = text.replace('\\', r"\\");
            let in_url = utf8_percent_encode(text, RESERVED_IN_URLS).to_string();
            let quoted =
                [escaped.replace('\'', r"\'"), escaped.replace('"', r#"\""#), text.replace('\'', r"'\''")];
            quoted.into_iter().chain([text.to_owned(), escaped, in_url])
        });
        self.and(Self { spellings: spellings.collect() })
    }

    /// These and `others`.
    #[must_use]
    pub fn and(mut self, others: Self) -> Self {
        self.spellings.extend(others.spellings);
        self.spellings.sort_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
        self.spellings.dedup();
        self
    }

    /// The bytes with `[redacted]` in place of each value.
    pub fn hide_values(&self, bytes: Vec<u8>) -> Vec<u8> {
        self.spellings.iter().fold(bytes, |bytes, secret| {
            let (mut hidden, mut rest) = (Vec::new(), 0);
            for at in memmem::find_iter(&bytes, secret) {
                hidden.extend([&bytes[rest..at], HIDDEN.as_bytes()].concat());
                rest = at + secret.len();
            }
            if rest == 0 { bytes } else { [&hidden, &bytes[rest..]].concat() }
        })
    }

    /// The text without the values, and without whatever has the shape of a token or a password.
    pub fn hide(&self, text: &str) -> String {
        let text = self.hide_values(text.into());
        let text = SECRET_SHAPE.replace_all(&text, |captures: &regex::bytes::Captures<'_>| {
            let kept = captures.iter().skip(1).flatten().next().map_or(&[][..], |kept| kept.as_bytes());
            [kept, HIDDEN.as_bytes(), if kept == b"://" { b"@" } else { b"" }].concat()
        });
        String::from_utf8_lossy(&text).into_owned()
    }

    /// The line without secrets or control characters, cut around the first match of `focus`.
    /// Secrets go first, as one that is cut in two is no longer recognised.
    pub(super) fn quote(&self, line: &[u8], focus: Option<&Regex>) -> String {
        let text = self.hide(&String::from_utf8_lossy(line));
        let is_long = text.chars().nth(MAX_CHARS).is_some();
        let found = focus.filter(|_| is_long).and_then(|focus| focus.find(text.as_bytes()));
        let start =
            text.floor_char_boundary(found.map_or(0, |found| found.start().saturating_sub(LEAD_BYTES)));
        let shown = |c: char| if c.is_control() || is_bidi(c) { ' ' } else { c };
        text[start..].chars().take(MAX_CHARS).map(shown).collect::<String>().trim().to_owned()
    }
}

fn sum(bytes: &[u8]) -> usize {
    bytes.iter().copied().map(usize::from).sum()
}

fn fingerprint(value: &[u8], salt: &str) -> String {
    let hash = Sha256::new_with_prefix(salt).chain_update(value).finalize();
    format!("{} {} {}", value.len(), sum(value), hex::encode(hash))
}

fn is_bidi(c: char) -> bool {
    matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
