use std::thread;

use inferx_adapters::git::GitStore;
use inferx_refresh::{Append, Store};
use inferx_registry::PortErrorKind;

use super::*;

#[test]
fn a_journal_grows_and_is_seen_from_another_folder() {
    let sandbox = served();
    let [here, there] = ["here", "there"].map(|state| GitStore::new(client(&sandbox, state).into()));
    assert_eq!(there.list().unwrap(), []);
    let first = here.append(&Append::new("b", None, b"1\n")).unwrap();
    here.append(&Append::new("a/../\u{e9}", None, b"other\n")).unwrap();
    let second = there.append(&Append::new("b", Some(&first), b"2\n")).unwrap();

    let stale = here.append(&Append::new("b", Some(&first), b"2\n"));
    assert_eq!(stale.unwrap_err().kind(), PortErrorKind::Conflict, "although the bytes are the same");
    let journal = here.load("b").unwrap().unwrap();
    assert_eq!((journal.revision, journal.bytes), (second, b"1\n2\n".to_vec()));
    let families: Vec<_> = there.list().unwrap().into_iter().map(|journal| journal.family).collect();
    assert_eq!(families, ["a/../\u{e9}", "b"]);
}

#[test]
fn one_of_several_racers_wins() {
    let sandbox = served();
    let shared_folder = |_| beside(&sandbox, "state");
    let own_folder = |racer: usize| client(&sandbox, &format!("cache{racer}"));
    for open in [&shared_folder as &(dyn Fn(usize) -> Git + Sync), &own_folder] {
        let claim = |racer| GitStore::new(open(racer).into()).append(&Append::new("a", None, b"claim\n"));
        let results = thread::scope(|scope| {
            [0, 1, 2, 3].map(|racer| scope.spawn(move || claim(racer))).map(|racer| racer.join().unwrap())
        });
        let lost: Vec<_> = results.iter().filter_map(|result| Some(result.as_ref().err()?.kind())).collect();
        assert_eq!(lost, [PortErrorKind::Conflict; 3], "{results:?}");
    }
}

#[test]
fn a_spoilt_or_deleted_branch_affects_its_family_alone() {
    let sandbox = served();
    let store = GitStore::new(client(&sandbox, "cache").into());
    let branch_of = |family| {
        let revision = store.append(&Append::new(family, None, b"1\n")).unwrap();
        sandbox.git("server.git", &["for-each-ref", "--format=%(refname)", "--points-at", revision.as_str()])
    };
    let [spoilt, deleted, _] = ["spoilt", "deleted", "sound"].map(branch_of);
    assert_eq!(store.list().unwrap().len(), 3);
    sandbox.git("server.git", &["update-ref", &spoilt, "main"]);
    sandbox.git("server.git", &["update-ref", "-d", &deleted]);

    assert!(store.load("spoilt").unwrap().unwrap().damage.unwrap().contains("does not hold its journal"));
    assert_eq!(store.load("deleted").unwrap(), None);
    assert_eq!(store.list().unwrap(), [store.load("sound").unwrap().unwrap()]);
}

#[test]
fn reading_makes_no_state_folder() {
    let sandbox = Sandbox::new();
    let store = GitStore::new(Git::in_state_folder(sandbox.path("state")).into());
    assert_eq!((store.list().unwrap(), store.load("a").unwrap()), (vec![], None));
    assert!(!sandbox.path("state").exists());
}
