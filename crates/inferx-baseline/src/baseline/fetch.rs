//! Walks back through the dashboard's days until each of a family's curves is found.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use inferx_config::repo::{Family, Repository};
use inferx_registry::CommitId;

use super::{
    Baseline, BaselineError, Caveat, History, Producer, Reason, Roster, Source,
    calendar::{self, Curve, MAX_DAYS, curve_of, unless_absent},
    models::Model,
    producer::{Config, Present, measured_commit},
    retirement,
};
use crate::{
    Cited, Dashboard, Day, Point, PublishedRun, PublishedRuns, Results, RunId, Series, Workload,
    plan::is_same_image,
};

struct Search<'a> {
    dashboard: &'a dyn Dashboard,
    history: &'a History<'a>,
    present: Present<'a>,
    roster: Roster,
    found: BTreeSet<Curve>,
    runs: BTreeMap<Day, Cited<PublishedRuns>>,
    date: Option<Day>,
    links: Vec<String>,
    producers: Vec<Producer>,
    caveats: Vec<Caveat>,
    /// A commit that may tie some results to the family, and that the history lacks.
    lacked: Option<CommitId>,
}

pub(super) fn fetch(
    dashboard: &dyn Dashboard,
    repository: &Repository,
    family: &Family,
    history: &History<'_>,
) -> Result<Baseline, BaselineError> {
    let roster = Roster::new(repository, family)?;
    let plan = roster.plan().clone();
    let series =
        Series::new(family.model_prefix(), family.runner(), family.framework(), family.precision(), "");
    let mut model = Model::new(dashboard, series.model());
    let mut search = Search {
        dashboard,
        history,
        present: Present { repository, family, plan: &plan },
        roster,
        found: BTreeSet::new(),
        runs: BTreeMap::new(),
        date: None,
        links: Vec::new(),
        producers: Vec::new(),
        caveats: Vec::new(),
        lacked: None,
    };
    for (day, curves) in calendar::days(dashboard, &plan, family.image_text())? {
        if !curves.is_subset(&search.found) {
            search.visit(day, &series, &model.curves(day)?)?;
        }
    }
    search.finish(model.into_name())
}

impl Search<'_> {
    fn visit(&mut self, day: Day, series: &Series, curves: &Cited<Results>) -> Result<(), BaselineError> {
        let image = self.present.family.image_text();
        let mut by_producer: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for row in &curves.value.points {
            if row.key.series.differs_only_in_speculation(series)
                && row.origin.image.as_ref().is_some_and(|own| is_same_image(own, image))
                && !self.found.contains(&curve_of(&row.key))
            {
                // An appended curve holds rows of earlier runs, each under its own date.
                by_producer.entry((row.origin.date.unwrap_or(day), row.origin.run())).or_default().push(row);
            }
        }
        let links = self.links.len();
        for ((date, run), mut rows) in by_producer {
            rows.sort_by_key(|row| &row.key);
            if self.trace(date, run, &rows)? {
                self.date = self.date.max(Some(day));
                self.links.splice(links..links, curves.url.clone());
            }
        }
        Ok(())
    }

    /// Takes the family's rows among those of one run, and says whether there were any.
    fn trace(&mut self, date: Day, run: Option<RunId>, rows: &[&Point]) -> Result<bool, BaselineError> {
        let Some(id) = run else { return self.untraceable(rows, "it names no run") };
        let day = match self.runs.entry(date) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(self.dashboard.runs(date)?),
        };
        let link = day.url.clone();
        let Some(run) = day.value.0.iter().find(|run| run.id == id).cloned() else {
            return self
                .untraceable(rows, &format!("it is from run {id}, which is not among those of {date}"));
        };
        let commit = match measured_commit(&run, rows) {
            Ok(commit) => commit.clone(),
            Err(why) => return self.untraceable(rows, &format!("it is from run {id}, and {why}")),
        };
        let config = self.present.at(&run, self.history)?;
        let Some(first) = self.take(&run, &config, rows)? else {
            if config.commit.is_none() && (self.history)(&commit)?.is_none() {
                self.lacked = Some(commit);
            }
            return Ok(false);
        };
        if config.commit.is_none() {
            self.require_explained(rows, &run, &commit)?;
        }
        if config.name != self.present.family.name() {
            self.caveats.push(Caveat::Renamed(id.clone(), config.name));
        }
        self.caveats.extend(config.retuning);
        self.links.extend(link);
        self.producers.push(Producer {
            run: id,
            url: first.origin.run_url.clone(),
            date,
            commit,
            regenerated_at: config.commit,
            pull_request: run.pull_request,
            append_only: run.append_only,
        });
        Ok(true)
    }

    /// Rows that cannot be traced do no harm as long as none looks like the family's.
    fn untraceable(&self, rows: &[&Point], why: &str) -> Result<bool, BaselineError> {
        match rows.iter().find(|row| !self.present.plan.find(row).is_empty()) {
            Some(row) => {
                Err(Reason::ProvenanceUnverified.because(format_args!("{} is published, but {why}", row.key)))
            }
            None => Ok(false),
        }
    }

    /// Fills the roster, and returns the first row that was the family's.
    fn take<'r>(
        &mut self,
        run: &PublishedRun,
        config: &Config,
        rows: &[&'r Point],
    ) -> Result<Option<&'r Point>, BaselineError> {
        let mut first = None;
        for &row in rows {
            if let Some(point) = config.point_of(row, run, &mut self.caveats)? {
                let place = self.roster.adopt(point)?;
                self.roster.fill(place, row)?;
                self.found.insert(curve_of(&row.key));
                first.get_or_insert(row);
            }
        }
        // What the run's config had and did not publish belongs to the roster too.
        let earlier = config.plan.points.iter().filter(|_| first.is_some());
        for point in
            earlier.filter(|point| self.present.plan.counterparts(&point.key, &point.hash).is_empty())
        {
            self.roster.adopt(point)?;
        }
        Ok(first)
    }

    /// Without the run's config, a row that no family has now may be a point that this one dropped.
    fn require_explained(
        &self,
        rows: &[&Point],
        run: &PublishedRun,
        commit: &CommitId,
    ) -> Result<(), BaselineError> {
        let is_on_our_curve = |row: &&&Point| self.found.contains(&curve_of(&row.key));
        let strays = rows.iter().filter(is_on_our_curve).filter(|row| self.present.plan.find(row).is_empty());
        let mut strays = strays.peekable();
        let plans = if strays.peek().is_some() { self.present.neighbours()? } else { Vec::new() };
        match strays.find(|row| plans.iter().all(|plan| plan.find(row).is_empty())) {
            Some(row) => Err(Reason::ProvenanceUnverified.because(format_args!(
                "run {} also published {}, which no family has now, and its commit is not at hand: \
                 `git fetch origin {commit}` may bring it",
                run.id, row.key
            ))),
            None => Ok(()),
        }
    }

    fn finish(self, model: String) -> Result<Baseline, BaselineError> {
        let Present { repository, family, .. } = self.present;
        let Some(date) = self.date else {
            let lacked = self.lacked.map_or(String::new(), |commit| {
                format!(", unless they are those of commit {}, which this clone lacks", commit.short())
            });
            return Err(Reason::Unpublished.because(format_args!(
                "the dashboard has no results of {} with {} among the last {MAX_DAYS} of each of its curves{lacked}",
                family.name(),
                family.image_text()
            )));
        };
        let mut baseline = Baseline {
            date: Some(date),
            links: self.links,
            producers: self.producers,
            caveats: self.caveats,
            ..Baseline::of(family, Source::Dashboard(model), self.roster)
        };
        retirement::apply(repository, family, date, &mut baseline.points)?;
        baseline.name_datasets(self.dashboard)?;
        let mut evals = self.dashboard.evaluations()?;
        evals.value.evals.retain(|eval| eval.origin.run().is_some());
        baseline.join_evals(&evals.value.evals)?;
        baseline.links.extend(evals.url.filter(|_| !baseline.evals.is_empty()));
        keep_firsts(&mut baseline.links);
        keep_firsts(&mut baseline.caveats);
        keep_firsts(&mut baseline.producers);
        Ok(baseline)
    }
}

fn keep_firsts<T: PartialEq>(items: &mut Vec<T>) {
    for item in std::mem::take(items) {
        if !items.contains(&item) {
            items.push(item);
        }
    }
}

impl Baseline {
    /// Published rows do not name their AgentX dataset; a run's first result is asked for it.
    fn name_datasets(&mut self, dashboard: &dyn Dashboard) -> Result<(), BaselineError> {
        for run in self.producers.iter().map(|producer| &producer.run) {
            let mut points: Vec<_> = (self.points.iter_mut())
                .filter(|point| point.key.workload == Workload::Agentic && point.key.dataset.is_none())
                .filter(|point| point.run.as_ref() == Some(run))
                .collect();
            let Some(first) = points.first() else { continue };
            let answer = first.id.map(|id| unless_absent(dashboard.dataset(id))).transpose()?.flatten();
            let Some(Cited { value, url }) = answer.filter(|answer| answer.value.name.is_some()) else {
                self.caveats.push(Caveat::DatasetUnknown(run.clone()));
                continue;
            };
            if value.run.as_ref() != Some(run) {
                return Err(Reason::ProvenanceUnverified.because(format_args!(
                    "the dataset named for {} is not that of its run, {run}",
                    first.key
                )));
            }
            points.iter_mut().for_each(|point| point.key.dataset.clone_from(&value.name));
            self.links.extend(url);
        }
        Ok(())
    }
}
