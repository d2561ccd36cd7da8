//! The dashboard's site-wide answers, asked for once however many families are planned.

use std::{collections::HashMap, sync::OnceLock};

use inferx_baseline::{
    Cited, CurveQuery, Dashboard, Day, Eval, FrameworkRelease, ModelNames, Publication, PublishedDataset,
    PublishedRuns, Results, Series,
};
use inferx_config::repo::Family;
use inferx_registry::PortError;

type Answer<T> = OnceLock<Result<T, PortError>>;
/// By series, whatever its speculation.
type BySeries<T> = HashMap<Series, Vec<T>>;

#[derive(Default)]
pub(super) struct Remembered {
    latest_images: Answer<BySeries<Publication>>,
    availability: Answer<BySeries<Publication>>,
    model_names: Answer<ModelNames>,
    evaluations: Answer<(Cited<Results>, BySeries<Eval>)>,
}

/// The dashboard with only one family's rows in its site-wide lists, which grow with the fleet.
struct View<'a> {
    dashboard: &'a dyn Dashboard,
    kept: &'a Remembered,
    series: Series,
}

impl Remembered {
    pub(super) fn view<'a>(
        &'a self,
        dashboard: &'a dyn Dashboard,
        family: &Family,
    ) -> impl Dashboard + use<'a> {
        let series =
            Series::new(family.model_prefix(), family.runner(), family.framework(), family.precision(), "");
        View { dashboard, kept: self, series: series.without_speculation() }
    }
}

fn by_series<T>(rows: Vec<T>, series: fn(&T) -> &Series) -> BySeries<T> {
    let mut groups = BySeries::new();
    rows.into_iter().for_each(|row| groups.entry(series(&row).without_speculation()).or_default().push(row));
    groups
}

impl View<'_> {
    fn publications(
        &self,
        kept: &Answer<BySeries<Publication>>,
        ask: impl FnOnce() -> Result<Vec<Publication>, PortError>,
    ) -> Result<Vec<Publication>, PortError> {
        let all =
            kept.get_or_init(|| Ok(by_series(ask()?, |it| &it.series))).as_ref().map_err(Clone::clone)?;
        Ok(all.get(&self.series).cloned().unwrap_or_default())
    }
}

impl Dashboard for View<'_> {
    fn latest_images(&self) -> Result<Vec<Publication>, PortError> {
        self.publications(&self.kept.latest_images, || self.dashboard.latest_images())
    }

    fn availability(&self) -> Result<Vec<Publication>, PortError> {
        self.publications(&self.kept.availability, || self.dashboard.availability())
    }

    fn framework_releases(&self) -> Result<Vec<FrameworkRelease>, PortError> {
        self.dashboard.framework_releases()
    }

    fn model_names(&self) -> Result<ModelNames, PortError> {
        self.kept.model_names.get_or_init(|| self.dashboard.model_names()).clone()
    }

    fn benchmarks(&self, query: &CurveQuery) -> Result<Cited<Results>, PortError> {
        self.dashboard.benchmarks(query)
    }

    fn runs(&self, day: Day) -> Result<Cited<PublishedRuns>, PortError> {
        self.dashboard.runs(day)
    }

    fn evaluations(&self) -> Result<Cited<Results>, PortError> {
        let ask = || {
            let mut answer = self.dashboard.evaluations()?;
            let evals = by_series(std::mem::take(&mut answer.value.evals), |it| &it.key.series);
            Ok((answer, evals))
        };
        let (answer, evals) = self.kept.evaluations.get_or_init(ask).as_ref().map_err(Clone::clone)?;
        let mut answer = answer.clone();
        answer.value.evals = evals.get(&self.series).cloned().unwrap_or_default();
        Ok(answer)
    }

    fn dataset(&self, result: u64) -> Result<Cited<PublishedDataset>, PortError> {
        self.dashboard.dataset(result)
    }
}
