//! Watches the GPU exporters for a short while, where no backend has their series.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use ingest::{Exporter, Record, RecordSet};
use kubernetes::ApiError;
use model::{GapCode, Labels, Millis, Span, counted};
use rayon::prelude::*;
use series::Series;

use crate::discovery::scrape::scrape;
use crate::listing::Listing;
use crate::parallel::in_parallel;
use crate::read_log::{RbacRule, ReadLog, ReadProblem};
use crate::request::{LoadRequest, collected};

/// dcgm-exporter takes a new reading every 30 s, so more scrapes would only repeat them.
const ROUNDS: u32 = 3;
const SCRAPES_AT_ONCE: usize = 16;

/// What one exporter said in each round.
struct Scrapes {
    exporter: Exporter,
    readings: BTreeMap<Labels, Vec<f64>>,
    failure: Option<ApiError>,
}

/// The readings of `length`, as the series of the hour `window`.
pub(crate) fn sample(
    listing: &Listing,
    length: Duration,
    window: Span,
    read_log: &mut ReadLog,
    request: &LoadRequest,
) -> RecordSet {
    let progress = request.progress;
    let watch = |exporter| Scrapes { exporter, readings: BTreeMap::new(), failure: None };
    let mut watches: Vec<Scrapes> = Exporter::all(&listing.snapshot).into_iter().map(watch).collect();
    let (rounds, began) = (if length.is_zero() { 1 } else { ROUNDS }, Instant::now());
    progress.planned(watches.len() * rounds as usize);
    for round in 0..rounds {
        // An exporter that failed at first is not waited for again.
        let due: Vec<&mut Scrapes> =
            watches.iter_mut().filter(|watch| round == 0 || !watch.readings.is_empty()).collect();
        if !due.is_empty() {
            thread::sleep((length * round / (ROUNDS - 1)).saturating_sub(began.elapsed()));
        }
        in_parallel(due, SCRAPES_AT_ONCE, |watch| {
            watch.scrape(listing);
            progress.advanced();
        });
    }
    record(&watches, length, read_log);
    let series = || {
        watches.par_iter().flat_map_iter(|Scrapes { exporter, readings, .. }| {
            readings.iter().map(move |(labels, values)| as_series(exporter, labels, values, window))
        })
    };
    // Objects have no cluster label, so one that an exporter adds must not set its series apart.
    collected(series, window, Some(""), request.series_names)
}

impl Scrapes {
    fn scrape(&mut self, listing: &Listing) {
        let Exporter { node, pod, port } = &self.exporter;
        match scrape(&listing.api, node, pod.as_ref(), *port, Record::is_telemetry) {
            // A series that has ended names a holder that has gone.
            Ok(now) => {
                let mut before = std::mem::take(&mut self.readings);
                let with_earlier = |(labels, value)| {
                    let values = before.remove(&labels).into_iter().flatten().chain([value]).collect();
                    (labels, values)
                };
                self.readings = now.into_iter().map(with_earlier).collect();
            }
            Err(error) => self.failure = Some(error),
        }
    }
}

/// Every step of the hour gets all of `values`, so that it has their mean and their peak.
fn as_series(exporter: &Exporter, labels: &Labels, values: &[f64], window: Span) -> Series {
    let interval = Millis(Millis::STEP.0 / values.len() as i64);
    let times = (0..).map(|index| window.start + interval * index).take_while(|time| window.contains(*time));
    Series {
        labels: [("node".into(), exporter.node.clone())].into_iter().chain(labels.iter().cloned()).collect(),
        samples: times.zip(values.iter().copied().cycle()).collect(),
    }
}

fn record(watches: &[Scrapes], length: Duration, read_log: &mut ReadLog) {
    let silent: Vec<&Scrapes> = watches.iter().filter(|watch| watch.readings.is_empty()).collect();
    let (all, effect) =
        (counted(watches.len(), "GPU exporter"), "The GPUs that pods hold there count as unmeasured.".to_owned());
    let outcome = match silent.iter().find_map(|watch| Some((&watch.exporter, watch.failure.as_ref()?))) {
        _ if watches.is_empty() => Err(ReadProblem {
            cause: "no GPU exporter was found among the pods that could be listed".to_owned(),
            remedy: "If none runs, install dcgm-exporter, which the GPU Operator includes, or AMD's exporter."
                .to_owned(),
            effect,
            ..ReadProblem::default()
        }),
        Some((exporter, error)) => {
            let (is_denied, kind) =
                (matches!(error, ApiError::Forbidden(_)), if exporter.pod.is_some() { "pods" } else { "nodes" });
            Err(ReadProblem {
                cause: format!(
                    "{} of {all} could not be scraped. For the one on {}, the API server {error}",
                    silent.len(),
                    exporter.node
                ),
                remedy: if is_denied {
                    error.remedy()
                } else {
                    "Check the exporter's log, and that the API server can reach its port."
                }
                .to_owned(),
                rbac_rule: is_denied.then(|| RbacRule {
                    group: "".into(),
                    resource: format!("{kind}/proxy").into(),
                    verb: "get",
                }),
                is_partial: silent.len() < watches.len(),
                is_down: false,
                gap: Some(GapCode::PartialRead),
                effect,
            })
        }
        None => Ok(format!("{all}, sampled for {} s", length.as_secs())),
    };
    let broken = watches.iter().filter(|watch| watch.failure.is_some() && !watch.readings.is_empty()).count();
    let note = format!("{} missed a scrape, so there are fewer samples.", counted(broken, "GPU exporter"));
    read_log.notes.extend((broken > 0).then_some(note));
    read_log.notes.extend(outcome.iter().map(|found| format!("telemetry is from {found}.")));
    read_log.add("exporters", outcome);
}
