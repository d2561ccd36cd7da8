//! The entry point: asks the stage, and believes a rejection only after it has tried to explain it away.

use std::{
    cell::RefCell,
    cmp::Reverse,
    collections::{HashMap, HashSet},
    fmt,
};

use indexmap::{IndexMap, IndexSet};
use inferx_audit::check::Checker;
use inferx_config::engine::Engine;
use inferx_registry::{Catalog, ImageRef, in_parallel};
use serde_json::{Map, Value};

use crate::{
    Case, Change, Command, Job, Release, Reply, Stage, Start, Verdict, changes,
    request::Request,
    verdict::{judge, without_secrets},
};

/// Each takes about 1 GiB.
const RELEASES_AT_ONCE: usize = 2;

/// Rehearses commands on a [`Stage`]. One call for many commands is much faster than a call for each.
pub struct Rehearser<'a> {
    stage: &'a dyn Stage,
    catalog: &'a Catalog,
    checker: Option<&'a Checker<'a>>,
}

/// What came of one [`Case`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rehearsed {
    /// What was asked.
    pub case: Case,
    /// What the target makes of the command.
    pub verdict: Verdict,
    /// The release that stood for the target.
    pub release: Option<Release>,
    /// The release that stood for the old image.
    pub old_release: Option<Release>,
    /// Whether either image is only a build from around its release.
    pub is_approximate: bool,
    /// How the resolved settings differ, the notable ones first; or why they were not compared.
    pub changes: Result<Vec<Change>, String>,
}

/// A command on one image.
struct Side {
    release: Release,
    is_approximate: bool,
    request: Request,
}

/// A command on the target and on the old image, or why it cannot be put to one.
type Sides = (Result<Side, String>, Result<Side, String>);

#[derive(Default)]
struct Replies(HashMap<Release, HashMap<Job, Reply>>);

impl<'a> Rehearser<'a> {
    /// `catalog` says which release an image holds.
    pub fn new(stage: &'a dyn Stage, catalog: &'a Catalog) -> Self {
        Self { stage, catalog, checker: None }
    }

    /// Lets it compare with the release before an old nightly, which `checker` finds in the engine's history.
    #[must_use]
    pub fn with_checker(self, checker: &'a Checker<'a>) -> Self {
        Self { checker: Some(checker), ..self }
    }

    /// One answer for each case, in order. Whatever goes wrong makes a verdict unknown.
    pub fn rehearse(&self, cases: Vec<Case>) -> Vec<Rehearsed> {
        let known = RefCell::new(HashMap::new());
        let models = |name: &str| {
            let ask = || self.stage.model(name).map_err(|error| error.to_string());
            known.borrow_mut().entry(name.to_owned()).or_insert_with(ask).clone()
        };
        let sides = Vec::from_iter(cases.iter().map(|case| {
            let new = self.side(&case.command, Release::of(&case.target, self.catalog), &models);
            let old = case.old.as_ref().filter(|_| new.is_ok()).ok_or("there is no old image".to_owned());
            (
                new,
                old.and_then(|(command, image)| {
                    self.side(command, self.old_release(command, image), &models)
                }),
            )
        }));
        let news = || sides.iter().flat_map(|(new, _)| new);
        let controls = Vec::from_iter(news().filter_map(|it| Some((&it.release, it.control()?))));
        let all = news().chain(sides.iter().flat_map(|(_, old)| old)).map(Side::question);
        let mut replies = Replies::default();
        replies.ask(
            self.stage,
            all.chain(controls.iter().map(|(release, job)| (*release, job))),
            Start::Warm,
        );

        let judge_all = |replies: &Replies| {
            let passed =
                news().filter(|it| it.request.gap.is_none() && matches!(replies.of(it), Reply::Passed(_)));
            let working = HashSet::from_iter(passed.map(Side::setup));
            let each = |(case, (new, old)): (_, &Sides)| {
                let verdict = new.as_ref().map_err(String::clone);
                let verdict = verdict.and_then(|new| replies.verdict(case, new, old.as_ref().ok(), &working));
                verdict.unwrap_or_else(Verdict::Unknown)
            };
            Vec::from_iter(cases.iter().zip(&sides).map(each))
        };
        let verdicts = judge_all(&replies);
        let rejected = sides.iter().zip(&verdicts).filter(|(_, it)| matches!(it, Verdict::Rejected(_)));
        let rejected = Vec::from_iter(rejected.flat_map(|((new, _), _)| new).map(Side::question));
        replies.ask(self.stage, rejected.iter().copied(), Start::Cold);
        let verdicts = judge_all(&replies);

        let finish = |((case, (new, old)), verdict): ((Case, &Sides), Verdict)| {
            let is_confirmed = new.as_ref().is_ok_and(|it| rejected.contains(&it.question()));
            let verdict = match verdict {
                Verdict::Rejected(it) if !is_confirmed => {
                    Verdict::Unknown(format!("not confirmed: {}", it.message))
                }
                other => other,
            };
            Rehearsed {
                case,
                verdict: verdict.without_secrets(),
                release: new.as_ref().ok().map(|it| it.release.clone()),
                old_release: old.as_ref().ok().map(|it| it.release.clone()),
                is_approximate: new.iter().chain(old).any(|it| it.is_approximate),
                changes: replies.changes(old, new).map_err(|why| without_secrets(&why)),
            }
        };
        cases.into_iter().zip(&sides).zip(verdicts).map(finish).collect()
    }

    fn old_release(&self, command: &Command, image: &ImageRef) -> Result<(Release, bool), String> {
        let near = || {
            let (engine, tag) = command.engine.zip(self.catalog.read(image))?;
            Some((Release { engine, version: self.checker?.release_near(engine, tag.commit()?)? }, true))
        };
        Release::of(image, self.catalog).or_else(|why| near().ok_or(why))
    }

    fn side(
        &self,
        command: &Command,
        release: Result<(Release, bool), String>,
        models: &dyn Fn(&str) -> Result<String, String>,
    ) -> Result<Side, String> {
        command.obstacle.clone().map_or(Ok(()), Err)?;
        let (release, is_approximate) = release?;
        if command.engine != Some(release.engine) {
            return Err(format!("the image holds {}, and the command starts another engine", release.engine));
        }
        let gpu = command.gpu.ok_or("its GPU is not one that can be faked")?;
        Ok(Side { request: Request::new(command, release.engine, gpu, models), release, is_approximate })
    }
}

impl fmt::Debug for Rehearser<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rehearser").finish_non_exhaustive()
    }
}

/// A release, a GPU and a model.
type Setup<'a> = (&'a Release, &'a str, Option<&'a str>);

impl Side {
    fn question(&self) -> (&Release, &Job) {
        (&self.release, &self.request.job)
    }

    fn control(&self) -> Option<Job> {
        self.request.control(self.release.engine)
    }

    fn setup(&self) -> Setup<'_> {
        (&self.release, self.request.job.gpu.name, self.request.model.as_deref())
    }
}

impl Replies {
    /// Asks each question once, and each release once. An answer replaces an earlier one.
    fn ask<'q>(
        &mut self,
        stage: &dyn Stage,
        all: impl Iterator<Item = (&'q Release, &'q Job)>,
        start: Start,
    ) {
        let mut batches = IndexMap::<_, IndexSet<_>>::new();
        all.for_each(|(release, job)| _ = batches.entry(release).or_default().insert(job));
        // The largest first, so that the others fill the second core beside it.
        let mut batches =
            Vec::from_iter(batches.into_iter().map(|(release, jobs)| (release, Vec::from_iter(jobs))));
        batches.sort_by_key(|(_, jobs)| Reverse(jobs.len()));
        let answers = in_parallel(RELEASES_AT_ONCE, &batches, |(release, jobs)| {
            match stage.run(release, jobs, start) {
                Ok(replies) if replies.len() == jobs.len() => replies,
                Ok(_) => vec![Reply::Fault("not every command was answered".to_owned()); jobs.len()],
                Err(error) => vec![Reply::Fault(error.to_string()); jobs.len()],
            }
        });
        for ((release, jobs), replies) in batches.into_iter().zip(answers) {
            self.0.entry(release.clone()).or_default().extend(jobs.into_iter().cloned().zip(replies));
        }
    }

    fn of(&self, side: &Side) -> &Reply {
        &self.0[&side.release][&side.request.job]
    }

    /// `working` are the setups on which some command has passed. The error is why the verdict is unknown.
    fn verdict(
        &self,
        case: &Case,
        new: &Side,
        old: Option<&Side>,
        working: &HashSet<Setup<'_>>,
    ) -> Result<Verdict, String> {
        let raised = match self.of(new) {
            Reply::Passed(_) => return new.request.gap.clone().map_or(Ok(Verdict::Accepted), Err),
            Reply::Fault(why) => return Err(why.clone()),
            Reply::Raised(raised) => raised,
        };
        let rejection = judge(raised, &case.command, &new.request)?;
        let doubted = |why: String| Err(format!("{why}, so this may be no real refusal: {}", raised.message));
        if new.is_approximate {
            return doubted(format!("{} is not exactly {}", case.target, new.release));
        }
        let control = new.control().map(|job| &self.0[&new.release][&job]);
        if matches!(control, Some(Reply::Raised(it)) if it == raised) && !working.contains(&new.setup()) {
            return doubted("the engine says the same of the model alone".to_owned());
        }
        if let Some((old, (command, _))) = old.zip(case.old.as_ref()).filter(|_| case.family.is_some())
            && let Reply::Raised(earlier) = self.of(old)
            && (earlier.message == raised.message
                || !old.is_approximate && judge(earlier, command, &old.request).is_ok())
        {
            return doubted(format!("{} refuses the command too, though it has run", old.release));
        }
        let took_it = old.is_some_and(|old| matches!(self.of(old), Reply::Passed(_)));
        if case.command.is_wrapped && raised.message.starts_with("unrecognized arguments") && !took_it {
            return doubted("Dynamo takes flags of its own".to_owned());
        }
        Ok(Verdict::Rejected(rejection))
    }

    fn changes(&self, old: &Result<Side, String>, new: &Result<Side, String>) -> Result<Vec<Change>, String> {
        let ((engine, new), (_, old)) = (self.settings(new)?, self.settings(old)?);
        Ok(changes::between(engine, old, new))
    }

    fn settings(&self, side: &Result<Side, String>) -> Result<(Engine, &Map<String, Value>), String> {
        let side = side.as_ref().map_err(String::clone)?;
        match self.of(side) {
            Reply::Passed(settings) => {
                side.request.gap.clone().map_or(Ok((side.release.engine, settings)), Err)
            }
            Reply::Raised(raised) => Err(format!("{} stops with: {}", side.release, raised.message)),
            Reply::Fault(why) => Err(why.clone()),
        }
    }
}
