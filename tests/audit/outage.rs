//! A read of the repository that fails for a moment.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use inferx_adapters::{engines::EngineSources, files::Folder};
use inferx_audit::family::{Auditor, Policy, Upgrade};
use inferx_config::{
    edit::Group,
    files::{Changes, Files},
    repo::{LoadError, Repository},
};
use inferx_registry::{ImageRef, PortError, PortErrorKind};

use crate::{Bench, RECIPE};

/// Fails the call with this number.
#[derive(Debug)]
struct Flaky(Folder, usize, AtomicUsize);

impl Flaky {
    fn strike(&self) -> Result<&Folder, PortError> {
        let is_due = self.2.fetch_add(1, Ordering::SeqCst) == self.1;
        if is_due { Err(PortError::new(PortErrorKind::Unavailable, "git", "no answer")) } else { Ok(&self.0) }
    }
}

impl Files for Flaky {
    fn read(&self, path: &str) -> Result<Option<Arc<[u8]>>, PortError> {
        self.strike()?.read(path)
    }

    fn list(&self, folder: &str) -> Result<Vec<String>, PortError> {
        self.strike()?.list(folder)
    }

    fn real_path(&self, path: &str) -> Result<String, PortError> {
        self.strike()?.real_path(path)
    }
}

#[test]
fn it_is_an_error_to_retry_and_never_a_finding_or_a_refusal() {
    let Some(bench) = Bench::launching("0.5.19", RECIPE, "extends: common.yaml\n") else { return };
    let common = "engine: sglang\nroles: {agg: {args: {cuda-graph-max-bs: 8}}}\n";
    bench.sandbox.write(&format!("repo/{}", RECIPE.replace("one", "common")), common);
    let (engines, policy) = (EngineSources::default().with_folder(bench.wheels.clone()), Policy::default());
    let image: ImageRef = "lmsysorg/sglang:v0.5.21".parse().unwrap();
    let edit = |files: Arc<Flaky>| -> Result<Changes, PortError> {
        let repo = Repository::load(files).map_err(|error| match error {
            LoadError::Files(error) => error,
            other => panic!("{other}"),
        })?;
        let family = repo.family("one").unwrap();
        let audited = Auditor::new(&repo, &engines, &policy).audit(family, &Upgrade::to(image.clone()))?;
        let bump = Group::new(&repo, [family]).bump(&audited.changes, &image);
        bump.map(|it| it.changes).map_err(|it| it.outage().unwrap_or_else(|| panic!("{it}")).clone())
    };
    let flaky = |at| Arc::new(Flaky(Folder::open(bench.sandbox.path("repo")).unwrap(), at, 0.into()));
    let sound = flaky(usize::MAX);
    assert!(edit(sound.clone()).unwrap().diff().contains("cuda-graph-max-bs-decode"));
    for at in 0..sound.2.load(Ordering::SeqCst) {
        assert!(edit(flaky(at)).is_err_and(|error| error.is_transient()), "read {at}");
    }
}
