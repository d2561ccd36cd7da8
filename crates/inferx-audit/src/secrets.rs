//! Hides what looks like a secret in a script or a manifest.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern;

/// How the name of a secret ends.
const NAME: &str =
    r"(?i:(?:secret|passw(?:or)?d|passphrase|credential)[\w-]*|(?:token|keys?|pass|pwd|auth|_pat)[_\d]*)";
const QUOTE: &str = r#"\\?["']?"#;
const QUOTED: &str = r#"\\?"(?:[^"\\\n]|\\[^"\n])*\\?"|'[^'\n]*'"#;

/// `text` with `…` for each secret. It has the same lines.
pub fn masked(text: &str) -> String {
    /// What the group of each matches is hidden.
    static SECRETS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        let value = format!(r#"(?:{QUOTED}|["']?[^\s"']+)+"#);
        let word = format!(r#"(?:{QUOTED}|[^\s"'\\&|;>\]#-][^\s"']*)"#);
        // vLLM takes several keys, up to the next flag.
        let further = r#"(?:"[^-"\n][^"\n]*"|'[^-'\n][^'\n]*'|[^\s"'\\&|;>,\]#-][^\s"']*)"#;
        // Between the words of a command line or of a list.
        let gap = r"(?:[\s,]|\\\s|#[^\n]*\n|- )+";
        let (name_key, value_key) = (r#"name["']?: *["']?\w*"#, r#"["']?value["']?: *"#);
        let all = [
            format!(r#"{NAME}{QUOTE}(?:=|:[ \t]*)((?:{QUOTED}|[^\s"']+)+|["'][^\s"']+)"#),
            format!(r"--[\w-]*api[-_]keys?{QUOTE}{gap}({word}(?:[ ,]+{further})*)"),
            format!(r"--[\w-]*{NAME}{QUOTE}{gap}({word})"),
            format!(r"(?m)^\s*(?i:env) +\w*{NAME} +([^\r\n]+)"),
            format!(r"{name_key}{NAME}{QUOTE}{gap}{value_key}({value})"),
            format!(r"{value_key}({QUOTED}|[^\s,]+)[\s,]+{QUOTE}{name_key}{NAME}\b"),
            r"://[^\s/:@]*:([^\s/]+)@".to_owned(),
            r"https?://([^\s/:@]+)@".to_owned(),
            format!(r#"\b(?:curl|wget)\b[^\n]*?\s(?:-u *|--user[= ])({value})"#),
            format!(r#"(?:\blogin\b[^\n;&|]*?|\bsshpass)\s-p *({value})"#),
            r#"(?i)\b(?:authorization|cookie)["']?: *["']?([^"'\r\n]+)"#.to_owned(),
            r#"(?i)\bbearer +([^\s"']+)"#.to_owned(),
            // pydantic cuts the middle out of a value that it quotes.
            r#"\.\.\.\w*["']: *["']([^"'\n]+)"#.to_owned(),
            r"\b((?:hf_|gh[pousr]_|github_pat_)\w{20,}|(?:sk|nvapi|glpat)-[\w-]{16,}|AKIA\w{16})".to_owned(),
        ];
        all.iter().map(|it| pattern(it)).collect()
    });
    let groups = SECRETS.iter().flat_map(|it| it.captures_iter(text)).filter_map(|it| it.get(1));
    // `-v $PWD:/work` mounts a folder.
    let groups = groups.filter(|it| !text[..it.start()].ends_with("$PWD:"));
    let mut ranges = Vec::from_iter(groups.map(|it| it.range()));
    ranges.sort_by_key(|it| it.start);
    let (mut shown, mut done) = (String::new(), 0);
    for range in ranges {
        if let Some(kept) = text.get(done..range.start) {
            shown.extend([kept, "…"]);
        }
        done = done.max(range.end);
    }
    shown + &text[done..]
}
