//! The points that a baseline has, and the results that fill them.

use inferx_config::{
    matrix,
    repo::{Family, Repository},
};

use super::{Baseline, BaselineError, BaselinePoint, Caveat, Reason, Standing};
use crate::{
    Eval, EvalKey, Origin, Point, State,
    compare::Scores,
    plan::{Plan, Planned, report_order},
};

/// The family's present points, in the order of their plan, and then those that it had before.
pub(super) struct Roster {
    plan: Plan,
    points: Vec<BaselinePoint>,
}

fn unfilled(planned: &Planned, standing: Standing) -> BaselinePoint {
    let (key, hash) = (planned.key.clone(), planned.hash.clone());
    BaselinePoint { key, hash, reading: State::Unavailable.into(), standing, run: None, id: None }
}

impl Roster {
    pub(super) fn new(repository: &Repository, family: &Family) -> Result<Self, BaselineError> {
        let rows = matrix::rows(repository, family).map_err(|problem| match problem.outage() {
            Some(error) => BaselineError::Port(error.clone()),
            None => Reason::Other.because(problem),
        })?;
        let plan = Plan::new(&rows);
        Ok(Self {
            points: plan.points.iter().map(|planned| unfilled(planned, Standing::Current)).collect(),
            plan,
        })
    }

    pub(super) fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The place of a point that the family had at an earlier commit. It is added if it is gone.
    pub(super) fn adopt(&mut self, earlier: &Planned) -> Result<usize, BaselineError> {
        match self.plan.counterparts(&earlier.key, &earlier.hash).as_slice() {
            &[place] => Ok(place),
            [] => {
                let is_it = |point: &BaselinePoint| point.key.slot() == earlier.key.slot();
                Ok(self.points.iter().position(is_it).unwrap_or_else(|| {
                    self.points.push(unfilled(earlier, Standing::Dropped));
                    self.points.len() - 1
                }))
            }
            _ => Err(Reason::PointMismatch
                .because(format_args!("the family now has several points that could be {}", earlier.key))),
        }
    }

    pub(super) fn fill(&mut self, place: usize, result: &Point) -> Result<(), BaselineError> {
        let point = &mut self.points[place];
        let mut reading = result.reading.clone();
        reading.metrics.keep_judged();
        if point.reading.state != State::Unavailable && point.reading != reading {
            return Err(
                Reason::PointMismatch.because(format_args!("{} has two different results", point.key))
            );
        }
        point.key = point.key.as_measured(&result.key);
        point.reading = reading;
        point.run = point.run.take().max(result.origin.run());
        point.id = point.id.max(result.origin.id);
        Ok(())
    }

    pub(super) fn into_points(mut self) -> Vec<BaselinePoint> {
        self.points.sort_by_cached_key(|point| report_order(&point.key, &point.hash));
        self.points
    }
}

impl Baseline {
    /// Keeps the evals that the run of one of its points made on that point's server.
    pub(super) fn join_evals(&mut self, evals: &[Eval]) -> Result<(), BaselineError> {
        let servers: Vec<_> = (self.points.iter().filter(|point| point.reading.state != State::Unavailable))
            .map(|point| (EvalKey::new(&point.key, ""), &point.run))
            .collect();
        let hosts = |eval: &Eval| {
            let run = eval.origin.run();
            let is_host = |(server, own): &&(EvalKey, &Option<_>)| {
                server.shares_server(&eval.key) && (run.is_none() || **own == run)
            };
            servers.iter().filter(is_host).count()
        };
        for scored in Scores::new(evals.iter().filter(|eval| hosts(eval) > 0)).iter() {
            let eval = scored.eval;
            if scored.state != State::Ambiguous {
                let origin = Origin { id: eval.origin.id, ..Origin::default() };
                self.evals.push(Eval { origin, ..eval.clone() });
            } else if hosts(eval) > 1 {
                self.caveats.push(Caveat::EvalAmbiguous(eval.key.clone()));
            } else {
                return Err(Reason::EvalUnverified.because(format_args!("{} has different scores", eval.key)));
            }
        }
        Ok(())
    }

    /// Keeps the evals of its series whose server the family no longer has, where it has no other of their task.
    pub(super) fn add_stand_ins<'a>(&mut self, evals: impl Iterator<Item = &'a Eval>) {
        let is_wanted = |eval: &&Eval| {
            let is_alike =
                |own: &Eval| (&own.key.series, &own.key.task) == (&eval.key.series, &eval.key.task);
            self.points.iter().any(|it| it.key.series == eval.key.series) && !self.evals.iter().any(is_alike)
        };
        let scores = Scores::new(evals.filter(is_wanted));
        let scored = scores.iter().filter(|it| it.score.is_some());
        self.evals.extend(scored.map(|it| Eval { origin: Origin::default(), ..it.eval.clone() }));
    }
}
