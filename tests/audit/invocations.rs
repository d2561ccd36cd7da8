//! The check itself, on commands that come from no repository.

use std::{
    sync::{Arc, Barrier, Mutex, mpsc},
    thread,
    time::Duration,
};

use inferx_adapters::engines::EngineSources;
use inferx_audit::{
    check::{Checker, Deployment, Invocation, Item, Policy, Setting, Step, Upgrade, Verdict, Word},
    engine::{Engine, Engines, Revision, Surface, Version},
};
use inferx_config::yaml::Location;
use inferx_registry::PortError;

use super::*;

fn line(number: usize) -> Location {
    Location::new("compose.yaml", number, 0..0)
}

fn deployment(words: &[&str], environment: Vec<Setting>) -> Deployment {
    let words = words.iter().zip(1..).map(|(word, number)| Word::new(*word, line(number))).collect();
    Deployment::new("server", Engine::Sglang, line(0), vec![Invocation::new("server", words, environment)])
}

fn upgrade(old: &str, new: &str) -> Upgrade {
    let image = |version| format!("lmsysorg/sglang:v{version}").parse().unwrap();
    Upgrade::to(image(new)).with_old_image(image(old))
}

#[test]
fn words_and_variables_give_findings_and_typed_edits() {
    let Some(folder) = wheels::folder(&WHEELS) else { return };
    let (engines, policy) =
        (EngineSources::default().with_folder(folder).with_cache(wheels::cache()), Policy::default());
    let (checker, upgrade) = (Checker::new(&engines, &policy), upgrade("0.5.12", "0.5.21"));
    let variable = Setting::new(Item::new("SGLANG_ENABLE_THINKING", Some("1")), line(9));
    let words = ["--tp", "8", "--cuda-graph-max-bs", "16", "--prefill-round-robin-balance"];
    let review = checker.review(deployment(&words, vec![variable]), &upgrade).unwrap();

    let shown = |step: &Step| match step {
        Step::Change(old, new) => format!("{}: {new}", old.location.line()),
        Step::Delete(old) => format!("{}: delete", old.location.line()),
        other => unreachable!("{other:?}"),
    };
    let steps: Vec<_> = review.edits().iter().flat_map(|edit| &edit.steps).map(shown).collect();
    assert_eq!(steps, ["3: --cuda-graph-max-bs-decode 16", "5: delete", "9: SGLANG_DEFAULT_THINKING=1"]);
    assert_eq!(review.finish().verdict(), Verdict::Proceed);

    // An edit counts only if the command then reads as it should.
    for (edited, verdict) in
        [("--cuda-graph-max-bs-decode", Verdict::Proceed), ("--tp", Verdict::Incompatible)]
    {
        let mut review = checker.review(deployment(&words[2..4], Vec::new()), &upgrade).unwrap();
        review.make(|_, _| Ok(((), deployment(&[edited, "16"], Vec::new()).invocations)));
        assert_eq!(review.finish().verdict(), verdict);
    }

    // A word without a value may be the value of a flag, or hold flags itself.
    for (flag, may_proceed) in [("--tp", true), ("--trust-remote-code", false)] {
        let words = vec![Word::new(flag, line(1)), Word::unknown("$MORE", line(2))];
        let server = Invocation::new("server", words, Vec::new());
        let review =
            checker.review(Deployment::new("server", Engine::Sglang, line(0), vec![server]), &upgrade);
        assert_eq!(review.unwrap().finish().verdict() == Verdict::Proceed, may_proceed, "{flag}");
    }
}

/// A stand-in whose release 2.0 arrives only when it is told to.
struct Slow {
    is_fetching: Barrier,
    arrives: Mutex<mpsc::Receiver<()>>,
}

impl Engines for Slow {
    fn releases(&self, _: Engine) -> Result<Vec<Version>, PortError> {
        Ok(Vec::new())
    }

    fn surface(&self, engine: Engine, revision: &Revision) -> Result<Arc<Surface>, PortError> {
        if revision.to_string() == "2.0.0" {
            self.is_fetching.wait();
            let arrived = self.arrives.lock().unwrap().recv_timeout(Duration::from_secs(60));
            arrived.expect("a check of another release waited for this one");
        }
        Ok(Arc::new(Surface::new(engine, Vec::new(), Vec::new())))
    }
}

#[test]
fn a_slow_source_holds_up_only_the_checks_that_need_it() {
    let ((send, arrives), policy) = (mpsc::channel(), Policy::default());
    let engines = Slow { is_fetching: Barrier::new(2), arrives: arrives.into() };
    let checker = Checker::new(&engines, &policy);
    let check = |version| {
        let upgrade = upgrade("0.5.0", version);
        checker.review(deployment(&[], Vec::new()), &upgrade).unwrap().finish().verdict()
    };
    thread::scope(|scope| {
        let slow = scope.spawn(|| check("2.0.0"));
        engines.is_fetching.wait();
        assert_eq!(check("1.0.0"), Verdict::Proceed);
        send.send(()).unwrap();
        assert_eq!(slow.join().unwrap(), Verdict::Proceed);
    });
}

#[test]
fn every_engine_in_the_table_has_a_reader() {
    for engine in Engine::ALL {
        let source =
            std::collections::BTreeMap::from([(format!("{}/a.py", engine.profile().module), String::new())]);
        let error = Surface::read_any(&source).unwrap_err().to_string();
        assert!(!error.contains("no reader") && !error.contains("no package"), "{error}");
    }
}
