//! Published results, and the earlier commits that they are matched against.

use std::{sync::Arc, time::Duration};

use inferx_adapters::{dashboard::HttpDashboard, git::Checkout};
use inferx_baseline::{BaselineError, Dashboard, History};

use super::forge::{self, Access};
use crate::{
    context::Context,
    exit::{Exit, Failure, Result},
    settings::{FILE_NAME, replay::Service},
};

/// `None` if the settings turn it off.
pub fn dashboard(context: &Context) -> Result<Option<Arc<dyn Dashboard>>> {
    let settings = &context.settings()?.dashboard;
    if !settings.enabled {
        return Ok(None);
    }
    let connect = || -> Result<Arc<dyn Dashboard>> {
        if !["https://", "http://"].iter().any(|scheme| settings.url.starts_with(scheme)) {
            let cause = "`url` must start with https:// or http://";
            return Err(Failure::bad_input(format_args!("{FILE_NAME}: [dashboard]: {cause}")));
        }
        let timeout = settings.timeout_seconds.map(|seconds| Duration::from_secs(seconds.get().into()));
        Ok(Arc::new(timeout.into_iter().fold(HttpDashboard::new(&settings.url), HttpDashboard::with_timeout)))
    };
    Ok(Some(Arc::new(context.taped(Service::Dashboard, connect)?)))
}

/// The commits of the checkout, and those of GitHub if that is set up. It writes nothing.
pub fn history(context: &Context) -> Result<Box<History<'_>>> {
    let checkout = Checkout::open(context.root()?).map_err(Failure::bad_input)?;
    let may_fetch = context.settings()?.github.is_some() && context.recording(Service::Dashboard)?.is_none();
    Ok(Box::new(move |commit| {
        let local = checkout.as_ref().map(|checkout| checkout.files(commit.as_str())).transpose()?.flatten();
        if local.is_some() || !may_fetch {
            return Ok(local);
        }
        let Ok(hosting) = forge::open(context, None, Access::Read) else {
            context.note(format_args!("Commit {} is not fetched: see `inferx doctor`.", commit.short()));
            return Ok(None);
        };
        hosting.git.files(commit)
    }))
}

impl From<BaselineError> for Failure {
    fn from(error: BaselineError) -> Self {
        let exit = if matches!(error, BaselineError::Port(_)) { Exit::NoAnswer } else { Exit::No };
        Self::new(exit, error)
    }
}
