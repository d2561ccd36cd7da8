//! A job's or a server's log. An error must lie in it, and what can be read has an excerpt.

use std::sync::LazyLock;

use inferx_refresh::diagnose::Diagnoser;

static DIAGNOSER: LazyLock<Diagnoser> = LazyLock::new(Diagnoser::default);

pub fn run(bytes: &[u8]) {
    let Ok(reading) = DIAGNOSER.read("server.log", bytes) else { return };
    assert!(reading.error().is_none_or(|it| it.line as usize <= bytes.len() + 1));
    DIAGNOSER.excerpt_with_startups("server.log", bytes).unwrap();
}
