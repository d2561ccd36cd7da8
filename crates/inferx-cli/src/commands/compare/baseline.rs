//! `inferx baseline`.

use std::path::PathBuf;

use clap::Args;
use inferx_app::{Context, Purpose, Session, json, settings::FILE_NAME, wiring};
use inferx_baseline::{Baseline, BaselineError, Source};
use inferx_config::repo::{Family, Repository};
use inferx_report::figures::BaselineFigures;

use crate::{
    exit::{Exit, Failure, Result},
    output::{self, ReportFormat},
};

#[derive(Debug, Args)]
pub(crate) struct ShowBaseline {
    /// The config family
    family: String,
    /// Take the values from these files of API rows or artifacts, and not from the dashboard
    #[arg(long, value_name = "FILE", num_args = 1..)]
    results: Vec<PathBuf>,
    /// Where earlier refreshes are kept [default: .inferx in the repository]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

impl ShowBaseline {
    pub(super) fn run(self, context: &Context) -> Result {
        let repository = wiring::repo::load(context)?;
        let family = repository.family(&self.family)?;
        let answer = self.obtain(context, &repository, family)?;
        if let (Err(error), ReportFormat::Json) = (&answer, self.format) {
            output::json(&json::no_baseline(family.name(), error))?;
        }
        let baseline = answer?;
        let figures = BaselineFigures::new(&baseline);
        match self.format {
            ReportFormat::Text => output::print(figures.terminal(output::width(), output::colour())),
            ReportFormat::Json => output::json(&json::baseline(&baseline)),
            ReportFormat::Markdown => output::print(figures.markdown()),
            ReportFormat::Html => output::print(figures.html()),
            ReportFormat::Csv => output::write(|out| figures.write_csv(out)),
        }?;
        Ok(Exit::Done)
    }

    fn obtain(
        &self,
        context: &Context,
        repository: &Repository,
        family: &Family,
    ) -> Result<std::result::Result<Baseline, BaselineError>> {
        let settings = context.settings()?;
        let given = match self.results.as_slice() {
            [] => settings.dashboard.results(settings, family.name())?,
            paths => Some((super::name(paths), super::read_all(paths, None)?)),
        };
        if let Some((name, results)) = given {
            return Ok(Baseline::from_results(repository, family, &results, Source::File(name)));
        }
        let published = match wiring::dashboard::dashboard(context)? {
            Some(it) => {
                Some(Baseline::fetch(&*it, repository, family, &*wiring::dashboard::history(context)?))
            }
            None => None,
        };
        if published.as_ref().is_none_or(|it| it.as_ref().is_err_and(BaselineError::is_unpublished)) {
            let session = Session::open(context, Purpose::Plan, self.state_dir.as_deref(), None)?;
            let planner = session.refresher.planner(&session.ports, repository);
            if let Some(own) = planner.own_baseline(family.name(), context.now())? {
                return Ok(Ok(own));
            }
        }
        published.ok_or_else(|| {
            Failure::bad_input(format_args!(
                "{FILE_NAME} turns the dashboard off, and no refresh has measured this image: name a file with \
                 --results, or under [dashboard.results]"
            ))
        })
    }
}
