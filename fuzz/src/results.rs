//! Two files of results, with a NUL between them. Every change between them must be a number.

use inferx_baseline::{Comparison, Results, Thresholds};

pub fn run(bytes: &[u8]) {
    let mut files = bytes.splitn(2, |&byte| byte == 0).filter_map(|it| Results::from_json(it).ok());
    let Some(old) = files.next() else { return };
    let comparison =
        Comparison::new(&old, &files.next().unwrap_or_else(|| old.clone()), Thresholds::default());
    let _ = (comparison.verdict(), comparison.collapses());
    assert!(
        comparison
            .points
            .iter()
            .flat_map(|it| it.changes())
            .filter_map(|it| it.percent)
            .all(|it| !it.is_nan())
    );
}
