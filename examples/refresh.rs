//! Does all that `inferx refresh FAMILY --format json` does, on the example fleet.
//!
//! `cargo run --example refresh`

use std::{
    error::Error,
    ffi::OsString,
    time::{Duration, SystemTime},
};

use inferx_app::{Context, Exit, Host, Options, Purpose, Session, json};
use inferx_refresh::{Request, registry::Timestamp};

struct Process;

impl Host for Process {
    fn variables(&self) -> Vec<(OsString, OsString)> {
        std::env::vars_os().collect()
    }
    fn now(&self) -> Timestamp {
        Timestamp::from_unix(0) + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }
    fn sleep(&self, pause: Duration) {
        std::thread::sleep(pause);
    }
    fn note(&self, line: &str) {
        eprintln!("{line}");
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let (context, state) =
        (Context::new(Options::in_directory("examples/fleet"), Process), tempfile::tempdir()?);
    let session = Session::open(&context, Purpose::Run, Some(state.path()), None)?;
    let refreshed = session.refresh(&Request::new("dsr1-fp8-h200-sglang-mtp"), true)?;
    println!("{}", serde_json::to_string_pretty(&json::refresh(&refreshed.summary))?);
    if refreshed.exit() == Exit::Done { Ok(()) } else { Err("it was not validated".into()) }
}

#[test]
fn it_is_validated() {
    main().unwrap();
}
