//! A program from outside that implements every port with `inferx-refresh` alone, as
//! `docs/embedding.md` describes.

mod hosting;
mod services;

use std::{sync::Arc, time::Duration};

use inferx_refresh::{
    Cause, Error, Outcome, Policy, Ports, Progress, Refresher, Request,
    config::repo::Repository,
    registry::{PortErrorKind, Timestamp},
};

use crate::{
    hosting::{Host, Tree},
    services::{Cluster, Services},
};

const FAMILY: &str = "demo-fp8-h200-sglang";

fn ports() -> Ports {
    let host = Arc::new(Host::new());
    let (services, cluster) = (Arc::new(Services), Arc::new(Cluster::default()));
    Ports::new(host.clone(), host, services.clone(), services.clone(), services.clone())
        .with_dashboard(services.clone())
        .with_repairer(services.clone())
        .with_checker(services)
        .with_capacity(cluster.clone())
        .with_probe(cluster.clone())
        .with_runner(cluster)
}

fn refresher() -> Refresher {
    Refresher::new(Policy::default().with_max_repairs(2).with_cooldown(Duration::from_secs(3600)))
}

fn start() -> Timestamp {
    "2026-10-15T08:00:00Z".parse().unwrap()
}

#[test]
fn a_refresh_is_repaired_and_validated() {
    let (refresher, ports, mut now) = (refresher(), ports(), start());
    let summary = loop {
        match refresher.tick(&ports, FAMILY, now).unwrap() {
            Progress::Advanced(_) => {}
            Progress::Waiting(until, _) => now = until,
            Progress::Done(_, summary) => break summary,
        }
    };
    assert_eq!(summary.cause, Some(Cause::Verified));
    assert_eq!((summary.outcome(), summary.repairs, summary.runs.len()), (Some(Outcome::Validated), 1, 3));
    assert!(summary.pull_request.unwrap().comments.iter().any(|comment| comment.contains("(+10%)")));

    assert_eq!(refresher.summaries(&ports).unwrap().len(), 1);
    assert!(
        refresher.preview(&ports, FAMILY, now).unwrap().is_none()
            && !refresher.abort(&ports, FAMILY, now).unwrap()
    );
    assert!(refresher.sweep(&ports, &|| now).unwrap().wake().is_none());
}

#[test]
fn a_plan_and_its_errors_can_be_read() {
    let (refresher, ports) = (refresher(), ports());
    let repository = Repository::load(Arc::new(Tree)).unwrap();
    let planner = refresher.planner(&ports, &repository);
    let plan = planner.plan(&Request::new(FAMILY), start()).unwrap();
    assert!(plan.is_clear() && plan.changes.diff().contains("+  image: lmsysorg/sglang:v0.5.19@sha256:"));

    let absent = Request::new(FAMILY).with_target("lmsysorg/sglang:v9".parse().unwrap());
    let error = refresher.tick_with(&ports, &absent, start()).unwrap_err();
    assert!(
        matches!(&error, Error::Port(cause) if cause.kind() == PortErrorKind::NotFound)
            && !error.is_transient()
    );
}
