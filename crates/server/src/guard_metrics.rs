//! The guard's own metrics. They name no workload, so they need no login.

use std::collections::BTreeMap;
use std::sync::Arc;

use app::Result;
use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use parking_lot::Mutex;
use report::Metrics;
use report::documents::Guarding;

use crate::reply::plain;

/// Counts the guard's rounds. Clones share the counts.
#[derive(Clone, Default)]
pub struct GuardMetrics(Arc<Mutex<Counts>>);

#[derive(Default)]
struct Counts {
    rounds: f64,
    failures: f64,
    /// By step and rule.
    written: BTreeMap<(&'static str, &'static str), f64>,
    /// The gauges of the last round that this instance ran to its end.
    latest: String,
}

impl GuardMetrics {
    /// Counts one round.
    pub fn add(&self, round: &Result<Option<Guarding>>) {
        self.0.lock().add(round);
    }

    /// `/metrics` and `/healthz`.
    pub fn router(&self) -> Router {
        let counts = self.0.clone();
        Router::new()
            .route("/metrics", get(async move || plain(StatusCode::OK, counts.lock().text().trim_end())))
            .route("/healthz", get(async || plain(StatusCode::OK, "ok")))
            .fallback(async || plain(StatusCode::NOT_FOUND, "Only /metrics and /healthz are here."))
    }
}

impl Counts {
    fn add(&mut self, round: &Result<Option<Guarding>>) {
        let document = round.as_ref().ok().and_then(Option::as_ref);
        let workloads = || document.into_iter().flat_map(|guarding| &guarding.workloads);
        self.rounds += 1.0;
        self.failures += f64::from(
            round.is_err()
                || document.is_some_and(|guarding| guarding.halted.is_some())
                || workloads().any(|workload| workload.error.is_some()),
        );
        workloads()
            .filter(|workload| workload.written)
            .for_each(|workload| *self.written.entry((workload.step, workload.rule)).or_default() += 1.0);
        self.latest = document.map(gauges).unwrap_or_default();
    }

    fn text(&self) -> String {
        let mut metrics = Metrics(self.latest.clone());
        metrics.single("guard_rounds_total", "The rounds that it began.", Some(self.rounds));
        metrics.single(
            "guard_failures_total",
            "Those that were stopped, or in which a write failed.",
            Some(self.failures),
        );
        let written = self.written.iter().map(|((step, rule), count)| (vec![("step", *step), ("rule", *rule)], *count));
        metrics.family("guard_actions_total", "The warnings and pauses that it wrote.", written);
        metrics.0
    }
}

fn gauges(Guarding { workloads, record, halted, .. }: &Guarding) -> String {
    let (mut metrics, mut steps) = (Metrics::default(), BTreeMap::<_, f64>::new());
    workloads
        .iter()
        .for_each(|workload| *steps.entry((workload.step, workload.hold.unwrap_or_default())).or_default() += 1.0);
    let steps = steps.into_iter().map(|((step, hold), count)| (vec![("step", step), ("hold", hold)], count));
    metrics.family("guard_workloads", "The workloads that waste their GPUs now.", steps);
    metrics.single("guard_halted", "Whether the last round was stopped.", Some(f64::from(halted.is_some())));
    let paused = record.iter().filter(|record| record.is_paused).map(|record| record.gpus);
    metrics.single("guard_paused_gpus", "The GPUs of the workloads that are paused.", Some(paused.sum()));
    let released = record.iter().filter_map(|record| record.released_gpu_hours).sum::<f64>() * 3600.0;
    metrics.single("guard_released_gpu_seconds", "What the pauses in the record have released.", Some(released));
    metrics.0
}
