//! The remedy that an engine's own message names.
//!
//! A log is outside text, so only a choice of kernel or layout is taken from it, and never a switch that turns a
//! check off or lets code in.

use std::sync::LazyLock;

use inferx_report::text::Bilingual;
use regex::Regex;

use super::{Fix, fix::Turn};

static ADVICE: LazyLock<Regex> = LazyLock::new(|| {
    let verb = r"(?i:\b(?:use|set|setting|pass|try|requires?)) [`'\x22]?";
    let flag = r"(--[a-z\d-]*(?:backend|strategy|page-size|block-size))[ =]([a-z\d][a-z\d_]*)\b";
    let variable = r"((?:SGLANG|VLLM|ATOM)_[A-Z\d_]+)=([01])\b";
    Regex::new(&format!("{verb}(?:{flag}|{variable})")).expect("the pattern is a constant")
});
const UNSAFE: [&str; 7] = ["ALLOW", "CHECK", "SKIP", "TRUST", "INSECURE", "DEV_MODE", "PICKLE"];
/// These follow a flag in a sentence, and are no value of it.
const PROSE: [&str; 12] =
    ["to", "and", "or", "with", "for", "is", "in", "on", "when", "if", "instead", "explicitly"];

pub(super) fn named_in(message: &str) -> Option<Fix> {
    let edits = ADVICE.captures_iter(message).filter_map(|found| {
        let (name, value) = found.get(1).zip(found.get(2)).or(found.get(3).zip(found.get(4)))?;
        let (name, value) = (name.as_str(), value.as_str());
        let is_safe = !UNSAFE.iter().any(|word| name.contains(word)) && !PROSE.contains(&value);
        is_safe.then(|| (vec![name.to_owned()], Turn::To(Some(value.to_owned()))))
    });
    let reason = Bilingual::new("The engine's own message asks for it", "引擎的报错信息要求如此设置");
    Some(Fix { edits: edits.collect(), reason }).filter(|fix| !fix.edits.is_empty())
}
