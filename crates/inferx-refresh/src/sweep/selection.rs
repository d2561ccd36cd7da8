//! Which families to begin, and in what order.

use std::collections::HashMap;

use inferx_baseline::{FrameworkRelease, Publication, Series};
use inferx_config::repo::Family;
use inferx_registry::{CommitId, ImageRef, PortError, PortErrorKind, Standing, Status};
use inferx_report::pull::Cause;

use super::{Clock, Disposition, Pass, Skip, Wanted};
use crate::{
    Error, Planner, Ports, Progress, Refresher, Request, clusters,
    journal::{Entry, Journals},
    planning::{Case, stands_until},
    repair,
};

/// One pass's view of the world.
struct Selection<'a> {
    refresher: &'a Refresher,
    planner: &'a Planner<'a>,
    base: &'a CommitId,
    clock: &'a Clock<'a>,
    /// `None` without a dashboard.
    published: Option<Vec<Publication>>,
}

/// A family that has no refresh in flight.
struct IdleFamily<'a> {
    family: &'a Family,
    image: ImageRef,
    standing: Standing,
}

impl Refresher {
    pub(super) fn select(
        &self,
        ports: &Ports,
        journals: &mut Journals,
        pass: &mut Pass,
        clock: &Clock<'_>,
        wanted: &Wanted<'_>,
    ) -> Result<(), Error> {
        let base = ports.forge.base()?;
        let repository = ports.repository_at(&base)?;
        let planner = self.planner(ports, &repository);
        let dashboard = ports.dashboard.as_deref();
        let published = dashboard.map(|dashboard| dashboard.latest_images()).transpose()?;
        // They are only shown, so selection goes on without them.
        let releases =
            dashboard.and_then(|dashboard| dashboard.framework_releases().ok()).unwrap_or_default();
        let selection = Selection { refresher: self, planner: &planner, base: &base, clock, published };

        let idle = selection.idle_families(pass, wanted);
        let by_name: HashMap<_, _> = idle.iter().map(|it| (it.family.name(), it)).collect();
        for first in &idle {
            let name = first.family.name();
            if pass.lines.iter().all(|line| line.family != name) {
                let names = planner.curves.around([name]);
                let curve: Vec<_> = names.iter().filter_map(|name| by_name.get(name).copied()).collect();
                if let Err(error) = selection.consider(name, &names, &curve, journals, pass) {
                    pass.put(&names, None, &selection.after_error(&curve, error));
                }
            }
        }
        for line in &mut pass.lines {
            let Some(idle) = by_name.get(line.family.as_str()) else { continue };
            line.next = line.next.take().or_else(|| idle.standing.next.clone());
            line.latest_release = latest_release(&releases, idle.family);
            (line.image, line.standing) = (Some(idle.image.clone()), Some(idle.standing.clone()));
        }
        Ok(())
    }
}

impl<'a> Selection<'a> {
    /// The families that have no line yet, in the order of selection. A broken one gets its line here.
    fn idle_families(&self, pass: &mut Pass, wanted: &Wanted<'_>) -> Vec<IdleFamily<'a>> {
        let Planner { repository, curves, resolver, .. } = self.planner;
        let mut names = curves.around(repository.names().filter(|name| wanted(name)));
        names.retain(|&name| pass.lines.iter().all(|line| line.family != name));
        let mut found = Vec::new();
        for name in names {
            match repository.family(name).map_err(Error::from).and_then(|it| Ok((it, it.image()?))) {
                Ok(family) => found.push(family),
                Err(error) => pass.put(&[name], None, &Disposition::Failed(error)),
            }
        }
        let question = |(family, image): &(&Family, ImageRef)| {
            (image.clone(), self.planner.image_policy(family.name(), image, &clusters(repository, family)))
        };
        let standings =
            resolver.survey(&found.iter().map(question).collect::<Vec<_>>(), (self.clock)(), &|_, _| {});
        let idle = |((family, image), standing)| IdleFamily { family, image, standing };
        let mut idle_families: Vec<_> = found.into_iter().zip(standings).map(idle).collect();
        idle_families.sort_by_key(|it| (!it.is_due(), it.standing.status != Status::Gone, it.family.name()));
        idle_families
    }

    /// Gives lines to the family, to the `names` of its curve, and to any others that move with them.
    fn consider(
        &self,
        family: &str,
        names: &[&str],
        curve: &[&IdleFamily<'_>],
        journals: &mut Journals,
        pass: &mut Pass,
    ) -> Result<(), Error> {
        if let Some((idle, error)) = curve.iter().find_map(|it| Some((it, it.standing.failure()?))) {
            if !idle.standing.is_forbidden() {
                return Err(error.clone().into());
            }
            pass.put(names, None, &Disposition::Skipped(Skip::Forbidden(error.clone())));
            return Ok(());
        }
        if let Some(skip) = self.skip(family, names, curve, journals)? {
            pass.put(names, None, &Disposition::Skipped(skip));
            return Ok(());
        }
        let request = Request::new(family);
        let (case, plan) = Case::examined(self.planner, &request, journals, (self.clock)(), false)?;
        let (families, next) = (case.names(), plan.image().map(ImageRef::without_digest));
        let digest = plan.provenance.as_ref().filter(|_| plan.is_clear()).map(|it| &it.digest);
        let outbreak =
            digest.and_then(|it| repair::outbreak(&self.refresher.policy, journals, it, (self.clock)()));
        // One of the failed families that is due again may have been mended by a person.
        if let Some((failed, error)) =
            outbreak.filter(|(failed, _)| !failed.iter().any(|it| families.contains(&&**it)))
        {
            pass.put(&families, next.as_ref(), &Disposition::Skipped(Skip::Held(failed, error)));
            return Ok(());
        }
        let (progress, journal) = case.begin(plan, self.base)?;
        journals.put(journal);
        let disposition = match progress {
            Progress::Done(_, summary) => {
                Disposition::Skipped(Skip::Declined(summary.cause.unwrap_or(Cause::Retired).into()))
            }
            _ => self.refresher.run(self.planner.ports, journals, &families, self.clock),
        };
        pass.put(&families, next.as_ref(), &disposition);
        Ok(())
    }

    /// A registry may list a repository's tags, and refuse its images.
    fn after_error(&self, curve: &[&IdleFamily<'_>], error: Error) -> Disposition {
        let is_refusal = |error: &PortError| error.kind() == PortErrorKind::Forbidden;
        if !matches!(&error, Error::Port(it) if is_refusal(it)) {
            return Disposition::Failed(error);
        }
        let successors = curve.iter().filter_map(|idle| idle.standing.next.as_ref());
        match successors.filter_map(|next| self.planner.ports.registry.inspect(next).err()).find(is_refusal) {
            Some(refusal) => Disposition::Skipped(Skip::Forbidden(refusal)),
            None => Disposition::Failed(error),
        }
    }

    /// Why the curve's turn has not come. Whether it may be refreshed is for the checks to say.
    fn skip(
        &self,
        family: &str,
        names: &[&str],
        curve: &[&IdleFamily<'_>],
        journals: &Journals,
    ) -> Result<Option<Skip>, Error> {
        let policy = &self.refresher.policy;
        if !curve.iter().any(|it| it.is_due()) {
            return Ok(Some(Skip::NoSuccessor));
        }
        if let Some((journal, last)) = journals.latest(family)?
            && let Some(((_, cause), until)) = last.end().zip(stands_until(policy, last, (self.clock)()))
            && self.planner.still_applies(journal, last, names)?
        {
            return Ok(Some(Skip::CoolingDown(cause.outcome(), until)));
        }
        let is_validated = |entry: &Entry| matches!(entry.end(), Some((_, Cause::Verified)));
        let may_have_baseline = |idle: &&IdleFamily<'_>| {
            policy.baselines.contains_key(idle.family.name())
                || self.published.as_ref().is_none_or(|all| all.iter().any(|it| idle.is(it)))
                || !matches!(journals.latest_where(idle.family.name(), is_validated), Ok(None))
        };
        if policy.needs_baseline && !curve.iter().any(may_have_baseline) {
            return Ok(Some(Skip::Unpublished));
        }
        let active = journals.iter().filter(|journal| journal.in_flight().is_some()).count();
        Ok((active >= policy.max_active).then_some(Skip::NoSlot))
    }
}

impl IdleFamily<'_> {
    fn is_due(&self) -> bool {
        self.standing.next.is_some() && matches!(self.standing.status, Status::Behind | Status::Gone)
    }

    /// Whether the dashboard's line could be about this family. The baseline is the proof.
    fn is(&self, publication: &Publication) -> bool {
        let image = publication.image.as_deref().and_then(|image| image.parse::<ImageRef>().ok());
        let family = self.family;
        let own =
            Series::new(family.model_prefix(), family.runner(), family.framework(), family.precision(), "");
        image.is_some_and(|image| image.without_digest() == self.image.without_digest())
            && publication.series.precision() == own.precision()
    }
}

fn latest_release(releases: &[FrameworkRelease], family: &Family) -> Option<String> {
    let of_engine =
        |release: &&FrameworkRelease| family.framework().split('-').any(|part| part == release.framework);
    releases.iter().find(of_engine).map(|release| release.tag.clone())
}
