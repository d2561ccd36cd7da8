//! Tells a secret by its name.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern;

/// Whether a variable, a flag or a key of this name holds a secret.
///
/// ```
/// use inferx_config::is_secret_name;
///
/// assert!(is_secret_name("HF_TOKEN") && is_secret_name("--api-key"));
/// assert!(!is_secret_name("HF_TOKEN_PATH") && !is_secret_name("--max-total-tokens"));
/// ```
pub fn is_secret_name(name: &str) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"secret|passw(or)?d|passphrase|passcode|credential|webhook|(token|key|pass|auth|jwt|creds|.pwd)(\d|_|$)",
            r"|(^|_)(keys|pw|pat|authorization|bearer|cookie|dsn|connection_string)\d*(_|$)",
        ))
    });
    /// Words that only end like a secret's name.
    static PLAIN_WORD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(^|_)((by|com|ask|multi)pass|(mon|don|hot|tur|turn)key|oldpwd)"));
    let name = name.to_ascii_lowercase().replace('-', "_");
    // Such a name says where a secret is kept, as `HF_TOKEN_PATH` and `SSH_AUTH_SOCK` do.
    let is_place = ["_file", "_path", "_dir", "_sock"].iter().any(|it| name.ends_with(it));
    !is_place && SECRET.is_match(&PLAIN_WORD.replace_all(&name, "_"))
}
