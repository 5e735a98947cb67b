//! Gives each pod what it reported of its work, and what befell it.

use std::collections::{BTreeMap, BTreeSet};

use model::{AppMetrics, Gap, GapCode, Merge, Millis, Served, Span, Spans, Time, Track, listed};

use super::Context;
use super::pods::PodLife;
use super::reports::{SAME_COUNT, merged, served};
use crate::app_metrics::Measure;
use crate::state::{Fact, Values};

pub(super) fn stray_gap(strays: &[Served]) -> Option<Gap> {
    let models = listed(strays.iter().map(Served::name));
    let message = format!("Some servers of {models} match no pod with a GPU, so their requests are in no unit cost.");
    let remedy = "Scrape each server with the labels namespace and pod, as a PodMonitor does, and read its GPUs too.";
    (!strays.is_empty()).then(|| Gap::new(GapCode::UnmatchedServers, message, remedy))
}

/// When `pod` was made, if it was seen to come.
pub(super) fn created(pod: &PodLife, context: &Context) -> Option<Time> {
    let is_observed = |time: &Time| context.pod_holes.around(*time - Millis::MINUTE).is_none();
    let is_listed = context.lists_pods && !pod.facts.is_empty();
    Some(pod.existed.start).filter(|time| is_listed && context.window.contains(*time)).filter(is_observed)
}

pub(super) fn of(pod: &PodLife, context: &Context) -> AppMetrics {
    let of_pod = context.reports.0.get(&pod.object_key).map_or(&[][..], Vec::as_slice);
    // Interfaces and devices repeat each other's bytes, so the busiest stands for all.
    let track = |measure| merged(of_pod.iter(), measure, Merge::Max).within(pod.bound);
    let losses =
        || of_pod.iter().filter(|app_series| app_series.measure == Measure::Loss).map(|app_series| &app_series.track);
    let loss = |merge| Track::merged_numbers(losses(), merge).within(pod.bound);
    // The ranks of a job send each other as much as they receive.
    let (received, sent) = (track(Measure::Received), track(Measure::Sent));
    let net = |part| received.mean(part).map_or(f64::NAN, |rate| (rate - sent.mean(part).unwrap_or(0.0)).max(0.0));
    let mut app_metrics = AppMetrics {
        served: served(of_pod, pod.bound),
        loss: loss(Merge::Mean),
        lowest_loss: loss(Merge::Min),
        steps: track(Measure::Steps),
        step_numbers: Track::merged(of_pod.iter().map(|app_series| &app_series.step_numbers), Merge::Min)
            .within(pod.bound),
        training_tokens: track(Measure::TrainingTokens),
        downloads: Track::over(&received.seen(), net),
        disk_reads: track(Measure::DiskReads),
        peak_memory_gib: merged(of_pod.iter(), Measure::WorkingSet, Merge::Sum).peak(pod.bound).unwrap_or(0.0)
            / f64::from(1 << 30),
        ..storage(pod)
    };
    app_metrics.served.iter_mut().for_each(|served| served.is_prefill |= is_prefill(served, pod, context));
    // Exporters with and without UIDs say the same thing twice.
    let mut by_fact: BTreeMap<&Fact, Vec<&Values>> = BTreeMap::new();
    pod.facts.iter().for_each(|(fact, values)| by_fact.entry(fact).or_default().push(values));
    for (fact, all) in by_fact {
        let set =
            || all.iter().flat_map(|values| values.set()).map(|span| span.intersect(pod.bound)).collect::<Spans>();
        match fact {
            Fact::Waiting(reason) => {
                app_metrics.waits.extend(Some((reason.clone(), set())).filter(|(_, set)| !set.is_empty()))
            }
            Fact::Crashed(reason) => {
                app_metrics.crashes.extend(set().hull().map(|since| (reason.clone(), since.start)))
            }
            Fact::Restarts(_) => app_metrics.restarts.extend(restarts(&all, pod.bound)),
            _ => {}
        }
    }
    app_metrics.restarts.sort_unstable();
    app_metrics
}

/// vLLM has no label for its role. A prefill server ends each request after one token.
fn is_prefill(served: &Served, pod: &PodLife, context: &Context) -> bool {
    const ROLE_LABELS: [&str; 2] = ["llm_d_ai_role", "disaggregatedset_x_k8s_io_role"];
    let [requests, tokens] = [&served.requests, &served.output_tokens].map(|track| track.total(pod.bound));
    let has_decoder = || context.decoded_models.contains(&(pod.object_key.namespace.clone(), served.model.clone()));
    match ROLE_LABELS.iter().find_map(|key| pod.label(key)) {
        Some(role) => &**role == "prefill",
        None => tokens > 0.0 && (tokens - requests).abs() <= requests * SAME_COUNT && has_decoder(),
    }
}

/// Only what `pod` mounts, which is all that matters of one without a GPU.
pub(super) fn storage(pod: &PodLife) -> AppMetrics {
    let claims =
        pod.facts.iter().filter_map(|(fact, _)| if let Fact::Volume(claim) = fact { Some(claim) } else { None });
    AppMetrics {
        volumes: claims.collect::<BTreeSet<_>>().into_iter().cloned().collect(),
        has_host_path: pod.facts.iter().any(|(fact, _)| *fact == Fact::HostPath),
        ..AppMetrics::default()
    }
}

/// When each new high of a count was first seen.
fn restarts(counts: &[&Values], bound: Span) -> Vec<Time> {
    const MOST_AT_ONCE: f64 = 100.0;
    let mut seen: Vec<(Span, f64)> =
        counts.iter().flat_map(|values| values.iter()).filter(|(span, _)| span.overlaps(bound)).collect();
    seen.sort_by(|a, b| a.0.start.cmp(&b.0.start).then(a.1.total_cmp(&b.1)));
    let (mut times, mut highest) = (Vec::new(), seen.first().map_or(0.0, |(_, count)| *count));
    for (span, count) in seen {
        times.extend(std::iter::repeat_n(span.start.max(bound.start), (count - highest).min(MOST_AT_ONCE) as usize));
        highest = highest.max(count);
    }
    times
}
