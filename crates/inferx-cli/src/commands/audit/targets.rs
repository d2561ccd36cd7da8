//! Which families are audited, and between which images.

use std::{
    collections::HashMap,
    sync::atomic::{AtomicBool, Ordering},
};

use indexmap::IndexSet;
use inferx_app::{Context, wiring};
use inferx_audit::{
    engine::Engine,
    family::{Audit, Omission, Upgrade, is_held_back},
};
use inferx_config::{
    edit,
    repo::{Family, FamilyError, Repository},
    yaml::Problem,
};
use inferx_registry::{
    ImagePolicy, ImageRef, PortErrorKind, Proof, Provenance, Resolver, Standing, Status, in_parallel,
};

use super::{Arguments, history};
use crate::{
    exit::{Exit, Failure, Result},
    output,
};

/// How many images the registries are asked about at once.
const THREADS: usize = 8;

/// The families that were asked for.
#[derive(Default)]
pub(super) struct Targets<'a> {
    pub(super) upgrades: Vec<(&'a Family, Upgrade)>,
    /// Those that have no successor, each with its standing.
    pub(super) without_successor: Vec<(String, Standing)>,
    /// Those that cannot be audited at all.
    pub(super) omitted: Vec<Audit>,
}

impl<'a> Targets<'a> {
    pub(super) fn find(context: &Context, repo: &'a Repository, args: &Arguments) -> Result<Self> {
        let mut targets = Self::default();
        let mut families = match (&args.to, args.all) {
            (_, false) => wiring::repo::families(repo, &args.families)?,
            (Some(to), true) => able_to_run(context, repo, to)?,
            (None, true) => repo.families().iter().collect(),
        };
        if let Some(to) = args.to.as_ref().filter(|_| args.write) {
            keep_movable(context, args, to, &mut families)?;
        }
        targets.omitted.extend(args.all.then(|| malformed(repo)).into_iter().flatten());
        let moves = match &args.to {
            Some(to) => families.into_iter().map(|family| (family, to.clone())).collect(),
            None => targets.successors(context, families)?,
        };
        let olds = match &args.from {
            Some(image) => vec![Some(image.clone()); moves.len()],
            None => history::earlier_images(context.root()?, &moves),
        };
        let known = match args.is_offline() {
            true => {
                let catalog = context.settings()?.images.catalog()?;
                if let Some(to) = args.to.as_ref().filter(|to| catalog.publisher(to).is_none()) {
                    output::note(format_args!(
                        "note: with --wheels, no registry is asked which engine {to} holds: set engines.wheels in \
                         inferx.toml instead"
                    ));
                }
                HashMap::new()
            }
            false => provenances(context, moves.iter().map(|(_, to)| to).chain(olds.iter().flatten()))?,
        };
        let commit = |image: &ImageRef| known.get(image)?.source_commit().cloned();
        for ((family, to), old) in moves.into_iter().zip(olds) {
            let chosen = known.get(&to).filter(|_| args.to.is_none());
            if let Some(proof @ Proof::Mismatch { .. }) = chosen.map(|it| &it.proof) {
                let why = Omission::Misfit(format!("the labels of {to} contradict its tag ({proof})"));
                targets.omitted.push(Audit::omitted(family.name(), why, &family.location()));
                continue;
            }
            let needed = Vec::from_iter(repo.clusters(family).iter().filter_map(|it| it.architecture()));
            if let Some(lacking) =
                known.get(&to).filter(|_| args.write).and_then(|it| it.lacks(&needed).pop())
            {
                let why = Omission::Misfit(format!("{to} has no {} build", lacking.as_str()));
                targets.omitted.push(Audit::omitted(family.name(), why, &family.location()));
                continue;
            }
            // A family that is pinned to a digest stays pinned.
            let pinned = chosen.filter(|_| family.image().is_ok_and(|own| own.digest().is_some()));
            let written = pinned.map_or_else(|| to.clone(), |it| to.with_digest(it.digest.clone()));
            let contents = |name: &ImageRef, image| Some((name.clone(), known.get(image)?.contents.clone()));
            let stated = [contents(&written, &to), old.as_ref().and_then(|old| contents(old, old))];
            let mut upgrade =
                Upgrade::to(written).with_new_commit(commit(&to)).with_contents(stated.into_iter().flatten());
            if let Some(old) = old {
                upgrade = upgrade.with_old_commit(commit(&old)).with_old_image(old);
            }
            targets.upgrades.push((family, upgrade));
        }
        Ok(targets)
    }

    /// Each family that has a successor, with it. The others are set aside.
    fn successors(&mut self, context: &Context, all: Vec<&'a Family>) -> Result<Vec<(&'a Family, ImageRef)>> {
        let settings = &context.settings()?.images;
        let (catalog, policies) = (settings.catalog()?, settings.policies()?);
        let (mut families, mut fleet) = (Vec::new(), Vec::new());
        for family in all {
            match family.image() {
                Ok(image) => {
                    fleet.push((image.clone(), policies.policy_for(family.name(), &image)));
                    families.push(family);
                }
                Err(problem) => self.omitted.push(unreadable(family.name(), &problem)),
            }
        }
        let (registry, upstream) =
            (wiring::registry::registry(context)?, wiring::registry::upstream(context)?);
        let standings =
            Resolver::new(&*registry, &*upstream, &catalog).survey(&fleet, context.now(), &|_, _| {});
        let mut moves = Vec::new();
        for (family, standing) in families.into_iter().zip(standings) {
            match (&standing.next, standing.status, standing.failure()) {
                (Some(next), Status::Behind | Status::Gone, None) => moves.push((family, next.clone())),
                _ => self.without_successor.push((family.name().to_owned(), standing)),
            }
        }
        Ok(moves)
    }
}

/// Fails if the registry has no such image. A family that was not named in full stays if its policy forbids the
/// image, or if it has a later release.
fn keep_movable(
    context: &Context,
    args: &Arguments,
    to: &ImageRef,
    families: &mut Vec<&Family>,
) -> Result<()> {
    if !args.is_offline()
        && let Err(error) = wiring::registry::registry(context)?.digest(to)
        && error.kind() == PortErrorKind::NotFound
    {
        return Err(Failure::new(
            Exit::No,
            format_args!("nothing was written, since {to} does not exist: {error}"),
        ));
    }
    let settings = &context.settings()?.images;
    let (catalog, policies) = (settings.catalog()?, settings.policies()?);
    let must_stay = |family: &mut &Family| {
        let is_held =
            |own: ImageRef| is_held_back(&catalog, &policies.policy_for(family.name(), &own), &own, to);
        family.image().is_ok_and(is_held) && !args.families.iter().any(|it| it == family.name())
    };
    let skipped = Vec::from_iter(families.extract_if(.., must_stay).map(Family::name)).join(", ");
    if !skipped.is_empty() {
        output::note(format_args!(
            "note: these are held or on a later release, and move only if you name them: {skipped}"
        ));
    }
    Ok(())
}

/// The families that run the target's engine on the target's kind of GPU.
fn able_to_run<'a>(context: &Context, repo: &'a Repository, to: &ImageRef) -> Result<Vec<&'a Family>> {
    let project = context.settings()?.images.catalog()?.project(to).and_then(|it| Engine::named(it.name()));
    let unknown = || Failure::bad_input(format!("cannot tell which engine {to} holds: name the families"));
    let engine = project.or_else(|| Engine::named(to.repository())).ok_or_else(unknown)?;
    let mut families: Vec<_> = repo.families().iter().collect();
    families.retain(|family| Engine::named(family.framework()) == Some(engine));
    let skipped = families.extract_if(.., |family| edit::misfit(family, to).is_some()).count();
    if families.is_empty() && malformed(repo).is_empty() {
        return Err(Failure::bad_input(format_args!("no family can run on {to}")));
    }
    if skipped > 0 {
        output::note(format_args!("note: {engine} families on other GPUs, which are skipped: {skipped}"));
    }
    Ok(families)
}

fn unreadable(name: &str, problem: &Problem) -> Audit {
    Audit::omitted(name, Omission::Malformed(problem.message().to_owned()), problem.location())
}

/// The entries and the master configs that cannot be read. Any of them may run the target's engine.
fn malformed(repo: &Repository) -> Vec<Audit> {
    let entries = repo.names().filter_map(|name| match repo.family(name) {
        Err(FamilyError::Malformed { problem, .. }) => Some(unreadable(name, &problem)),
        _ => None,
    });
    let is_lost = |file: &str| file.ends_with("-master.yaml") && repo.masters().all(|it| it.path() != file);
    let files = repo.problems().iter().filter(|it| is_lost(it.location().file()));
    entries.chain(files.map(|it| unreadable(it.location().file(), it))).collect()
}

/// What the registries say of each image. For the others, the audit goes by the tag.
pub(super) fn provenances<'a>(
    context: &Context,
    images: impl Iterator<Item = &'a ImageRef>,
) -> Result<HashMap<ImageRef, Provenance>> {
    let (registry, upstream) = (wiring::registry::registry(context)?, wiring::registry::upstream(context)?);
    let catalog = context.settings()?.images.catalog()?;
    let resolver = Resolver::new(&*registry, &*upstream, &catalog);
    let (images, is_down) = (Vec::from_iter(images.collect::<IndexSet<_>>()), AtomicBool::new(false));
    let answers = in_parallel(THREADS, &images, |&image| {
        let ask = || resolver.resolve(image, &ImagePolicy::default());
        let answer = (!is_down.load(Ordering::Relaxed)).then(ask)?;
        is_down.fetch_or(answer.as_ref().is_err_and(|error| error.is_transient()), Ordering::Relaxed);
        Some((image, answer))
    });
    let (mut known, mut first) = (HashMap::new(), None);
    for (image, answer) in answers.into_iter().flatten() {
        match answer {
            Ok(provenance) => _ = known.insert(image.clone(), provenance),
            Err(error) => first = first.or(Some((image, error))),
        }
    }
    if let Some((image, error)) = first {
        let others = images.len() - known.len() - 1;
        let more = if others > 0 { format!(" and of {others} more") } else { String::new() };
        output::note(format_args!("note: going by the tag of {image}{more}: {error}"));
    }
    Ok(known)
}
