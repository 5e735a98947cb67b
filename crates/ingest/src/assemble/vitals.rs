//! Gives each pod what it reported of its work, and what befell it.

use std::collections::{BTreeMap, BTreeSet};

use model::{
    Gap, GapCode, Merge, Millis, Name, Node, Punctuality, Served, Server, Span, Spans, Time, Track, Vitals, listed,
};

use super::Context;
use super::pods::PodLife;
use crate::is_brief;
use crate::state::{Fact, Path, Values};
use crate::vitals::{Measure, Vital};

/// The counts of an ensemble and of its members are scraped together, and differ by the requests under way.
const SAME_COUNT: f64 = 0.02;
/// TensorRT-LLM's members. When it streams, the last is called for each token.
const STAGES: [&str; 3] = ["preprocessing", "tensorrt_llm", "postprocessing"];

/// The series of a cluster, by their pod or volume. Those with none are by the address that was scraped.
pub(super) struct Reports(BTreeMap<Path, Vec<Vital>>);

impl Reports {
    /// Data of one `instant` stands for that time. Of a counter it shows only that one at zero did not rise.
    pub fn of(vitals: Vec<Vital>, pods: &[PodLife], instant: Option<Span>) -> Self {
        let mut at_address: BTreeMap<&Name, Vec<&PodLife>> = BTreeMap::new();
        let has_nameless = vitals.iter().any(|vital| vital.owner.is_none());
        for pod in pods.iter().filter(|pod| has_nameless && pod.requests_gpus()) {
            let ips = pod
                .facts
                .iter()
                .filter_map(|(fact, _)| if let Fact::Placement { ip, .. } = fact { ip.as_ref() } else { None });
            ips.collect::<BTreeSet<_>>().into_iter().for_each(|ip| at_address.entry(ip).or_default().push(pod));
        }
        // Pods on the host's network share its address.
        for there in at_address.values_mut() {
            let all = there.clone();
            there.retain(|pod| all.iter().filter(|other| !is_brief(other.bound.intersect(pod.bound))).count() == 1);
        }
        let mut by_owner: BTreeMap<Path, Vec<Vital>> = BTreeMap::new();
        for mut vital in vitals {
            if let Some((window, value)) = instant.zip(vital.lone) {
                let value = if vital.measure.is_counter() && value != 0.0 { f64::NAN } else { value };
                vital.track = Track::over(&window.into(), |_| value);
            }
            let there = vital.address.as_ref().filter(|_| vital.owner.is_none()).and_then(|ip| at_address.get(ip));
            let alone = there.map_or(&[][..], Vec::as_slice);
            for pod in alone {
                by_owner
                    .entry(pod.path.clone())
                    .or_default()
                    .push(Vital { track: vital.track.within(pod.bound), ..vital.clone() });
            }
            if alone.is_empty() {
                let nobody = || Path::global(&vital.address.clone().unwrap_or_default());
                by_owner.entry(vital.owner.clone().unwrap_or_else(nobody)).or_default().push(vital);
            }
        }
        Self(by_owner)
    }

    pub fn volumes(&self) -> BTreeMap<(Name, Name), Track> {
        let bytes = |(path, own): (&Path, &Vec<Vital>)| {
            let track = merged(own.iter(), Measure::VolumeBytes, Merge::Max);
            (!track.is_empty()).then(|| ((path.namespace.clone(), path.name.clone()), track))
        };
        self.0.iter().filter_map(bytes).collect()
    }

    /// The servers of the pods that held no GPU on any of `nodes`.
    pub fn strays(&self, nodes: &[Node], window: Span) -> Vec<Served> {
        let holders = nodes.iter().flat_map(|node| &node.pods).filter(|pod| !pod.holdings.is_empty());
        let mut strays: BTreeMap<_, _> =
            self.0.iter().map(|(path, own)| ((&path.namespace, &path.name), own)).collect();
        holders.for_each(|pod| _ = strays.remove(&(&pod.workload.namespace, &pod.name)));
        // The last scrape of a pod that ended before the window may reach into it.
        strays
            .into_values()
            .flat_map(|own| served(own, window))
            .filter(|own| own.seen().length() >= Millis::STEP)
            .collect()
    }
}

pub(super) fn stray_gap(strays: &[Served]) -> Option<Gap> {
    let models = listed(strays.iter().map(Served::name));
    let message = format!("Some servers of {models} match no pod with a GPU, so their requests are in no unit cost.");
    let remedy = "Scrape each server with the labels namespace and pod, as a PodMonitor does, and read its GPUs too.";
    (!strays.is_empty()).then(|| Gap::new(GapCode::UnmatchedServers, message, remedy))
}

/// When `pod` was made, if it was seen to come.
pub(super) fn created(pod: &PodLife, context: &Context) -> Option<Time> {
    let is_in_sight = |time: &Time| context.pod_holes.around(*time - Millis::MINUTE).is_none();
    let is_listed = context.lists_pods && !pod.facts.is_empty();
    Some(pod.existed.start).filter(|time| is_listed && context.window.contains(*time)).filter(is_in_sight)
}

pub(super) fn of(pod: &PodLife, context: &Context) -> Vitals {
    let own = context.reports.0.get(&pod.path).map_or(&[][..], Vec::as_slice);
    // Interfaces and devices repeat each other's bytes, so the busiest stands for all.
    let track = |measure| merged(own.iter(), measure, Merge::Max).within(pod.bound);
    let losses = || own.iter().filter(|own| own.measure == Measure::Loss).map(|own| &own.track);
    let loss = |merge| Track::merged_numbers(losses(), merge).within(pod.bound);
    // The ranks of a job send each other as much as they receive.
    let (received, sent) = (track(Measure::Received), track(Measure::Sent));
    let net = |part| received.mean(part).map_or(f64::NAN, |rate| (rate - sent.mean(part).unwrap_or(0.0)).max(0.0));
    let mut vitals = Vitals {
        served: served(own, pod.bound),
        loss: loss(Merge::Mean),
        lowest_loss: loss(Merge::Min),
        steps: track(Measure::Steps),
        training_tokens: track(Measure::TrainingTokens),
        downloads: Track::over(&received.seen(), net),
        disk_reads: track(Measure::DiskReads),
        peak_memory_gib: merged(own.iter(), Measure::WorkingSet, Merge::Sum).peak(pod.bound).unwrap_or(0.0)
            / f64::from(1 << 30),
        ..storage(pod)
    };
    // Exporters with and without UIDs say the same thing twice.
    let mut by_fact: BTreeMap<&Fact, Vec<&Values>> = BTreeMap::new();
    pod.facts.iter().for_each(|(fact, values)| by_fact.entry(fact).or_default().push(values));
    for (fact, all) in by_fact {
        let set =
            || all.iter().flat_map(|values| values.set()).map(|span| span.intersect(pod.bound)).collect::<Spans>();
        match fact {
            Fact::Waiting(reason) => {
                vitals.waits.extend(Some((reason.clone(), set())).filter(|(_, set)| !set.is_empty()))
            }
            Fact::Crashed(reason) => vitals.crashes.extend(set().hull().map(|since| (reason.clone(), since.start))),
            Fact::Restarts(_) => vitals.restarts.extend(restarts(&all, pod.bound)),
            _ => {}
        }
    }
    vitals.restarts.sort_unstable();
    vitals
}

/// Only what `pod` mounts, which is all that matters of one without a GPU.
pub(super) fn storage(pod: &PodLife) -> Vitals {
    let claims =
        pod.facts.iter().filter_map(|(fact, _)| if let Fact::Volume(claim) = fact { Some(claim) } else { None });
    Vitals {
        volumes: claims.collect::<BTreeSet<_>>().into_iter().cloned().collect(),
        has_host_path: pod.facts.iter().any(|(fact, _)| *fact == Fact::HostPath),
        ..Vitals::default()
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

fn served(vitals: &[Vital], bounds: Span) -> Vec<Served> {
    let mut by_model: BTreeMap<(Server, &Option<Name>), Vec<&Vital>> = BTreeMap::new();
    for (server, vital) in vitals.iter().filter_map(|vital| Some((vital.server?, vital))) {
        by_model.entry((server, &vital.model)).or_default().push(vital);
    }
    let of_model = |((server, model), own): ((Server, &Option<Name>), Vec<&Vital>)| {
        let track = |measure, merge| merged(own.iter().copied(), measure, merge).within(bounds);
        let (sum, requests) = (|measure| track(measure, Merge::Sum), track(Measure::Requests, Merge::Sum));
        let engines = own.iter().filter(|vital| vital.measure == Measure::Running).map(|vital| vital.engine());
        Served {
            server,
            model: model.clone(),
            engines: engines.collect::<BTreeSet<_>>().len().max(1) as u32,
            output_tokens: sum(Measure::OutputTokens),
            running: sum(Measure::Running),
            waiting: sum(Measure::Waiting),
            cache: track(Measure::Cache, Merge::Max),
            latency: sum(Measure::Latency),
            timed: if server == Server::Triton { requests.clone() } else { sum(Measure::Timed) },
            punctuality: punctuality(&own, bounds),
            requests,
        }
    };
    let all: Vec<Served> = by_model.into_iter().map(of_model).filter(|own| !own.seen().is_empty()).collect();
    all.iter().filter(|own| !all.iter().any(|other| is_member(own, other, bounds))).cloned().collect()
}

/// Triton counts a request for an ensemble, and again for each of its members.
fn is_member(own: &Served, of: &Served, bounds: Span) -> bool {
    let is_ensemble = |served: &Served| {
        let name = served.name().to_ascii_lowercase();
        served.server == Server::Triton && (name.contains("ensemble") || name.ends_with("_bls"))
    };
    let [count, whole] = [own, of].map(|served| served.requests.total(bounds));
    let is_stage = STAGES.contains(&&*own.name());
    is_ensemble(of) && !is_ensemble(own) && (is_stage || (count - whole).abs() <= whole * SAME_COUNT)
}

fn punctuality(vitals: &[&Vital], bounds: Span) -> Option<Punctuality> {
    let buckets = || vitals.iter().copied().filter(|vital| vital.measure.is_bucket());
    let highest = buckets().filter(|vital| vital.bound.is_finite()).max_by(|a, b| a.bound.total_cmp(&b.bound))?;
    let [within, all] = [highest.bound, f64::INFINITY]
        .map(|bound| merged(buckets().filter(|own| own.bound == bound), highest.measure, Merge::Sum).within(bounds));
    Some(Punctuality { seconds: highest.bound, within, all })
}

/// The series of `measure` as one track. Duplicates of a part count once, and the parts are joined by `merge`.
fn merged<'a>(vitals: impl Iterator<Item = &'a Vital>, measure: Measure, merge: Merge) -> Track {
    let mut parts: BTreeMap<_, Vec<&Track>> = BTreeMap::new();
    vitals
        .filter(|vital| vital.measure == measure)
        .for_each(|vital| parts.entry(&vital.part).or_default().push(&vital.track));
    let among_duplicates = if measure.is_peak() { Merge::Max } else { Merge::Mean };
    Track::merged(&parts.into_values().map(|own| Track::merged(own, among_duplicates)).collect::<Vec<_>>(), merge)
}
