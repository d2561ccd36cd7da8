//! The image that a family's settings were written for, from git.

use std::{collections::HashMap, path::Path};

use inferx_adapters::git::Checkout;
use inferx_audit::family::Upgrade;
use inferx_config::repo::{Family, Repository};
use inferx_registry::{CommitId, ImageRef, PortError};

use crate::output;

/// For each family, its last committed image that is not the target. A family that git has only ever known
/// with the target gets that. `None` is an image that cannot be known.
pub(super) fn earlier_images(root: &Path, families: &[&Family], upgrade: &Upgrade) -> Vec<Option<ImageRef>> {
    let checkout = Checkout::open(root);
    let mut history = History { revisions: HashMap::new(), edits: HashMap::new() };
    let mut earlier = |family: &Family| {
        let present = family.image().ok()?;
        let found = checkout.as_ref().map_err(PortError::clone).and_then(|checkout| {
            checkout.as_ref().map_or(Ok(None), |checkout| history.earlier(checkout, family, upgrade))
        });
        if !upgrade.leads_to(&present) {
            return found.ok().flatten().filter(|it| !upgrade.leads_to(it)).or(Some(present));
        }
        let cause = found.as_ref().err().map_or(String::new(), |error| format!(" ({error})"));
        found.ok().flatten().or_else(|| {
            let name = family.name();
            output::note(format_args!(
                "note: {name} has the target already, and git shows no earlier image{cause}: name it with --from"
            ));
            None
        })
    };
    families.iter().map(|family| earlier(family)).collect()
}

struct History {
    /// The repository at each revision that was read, if git has it and it can be loaded.
    revisions: HashMap<String, Option<Repository>>,
    /// For a tag or a digest, the commits that wrote or removed it, newest first.
    edits: HashMap<String, Vec<CommitId>>,
}

impl History {
    fn earlier(
        &mut self,
        checkout: &Checkout,
        family: &Family,
        upgrade: &Upgrade,
    ) -> Result<Option<ImageRef>, PortError> {
        let is_target = |family: &Family| family.image().is_ok_and(|it| upgrade.leads_to(&it));
        let committed = self.at(checkout, "HEAD")?.and_then(|it| it.family(family.name()).ok());
        let Some(committed) = committed.and_then(|it| it.image().ok()) else { return Ok(None) };
        if !is_target(family) || !upgrade.leads_to(&committed) {
            return Ok(Some(committed));
        }
        let tag = committed.tag().unwrap_or(committed.selector());
        if !self.edits.contains_key(tag) {
            self.edits.insert(tag.to_owned(), checkout.commits_that_edit(tag, "*-master.yaml")?);
        }
        for commit in self.edits[tag].clone() {
            let parent = format!("{}^", commit.as_str());
            let Some(before) = self.at(checkout, &parent)? else {
                let is_first_commit = checkout.commit(&parent)?.is_none() && !checkout.is_shallow();
                return Ok(is_first_commit.then_some(committed));
            };
            match before.family(family.name()) {
                Ok(then) if is_target(then) => {}
                Ok(then) => return Ok(then.image().ok()),
                // It was added with the target, unless it is a family of before under another name.
                Err(_) => {
                    let now = family.node().document().root();
                    let mut kin = before.families().iter().filter(|it| it.file() == family.file());
                    let was_renamed = kin.any(|it| {
                        it.model() == family.model()
                            && it.runner() == family.runner()
                            && now.get(it.name()).is_none()
                    });
                    return Ok((!was_renamed && before.problems().is_empty()).then_some(committed));
                }
            }
        }
        Ok(None)
    }

    fn at(&mut self, checkout: &Checkout, revision: &str) -> Result<Option<&Repository>, PortError> {
        if !self.revisions.contains_key(revision) {
            let repository = checkout.files(revision)?.and_then(|files| Repository::load(files).ok());
            self.revisions.insert(revision.to_owned(), repository);
        }
        Ok(self.revisions[revision].as_ref())
    }
}
