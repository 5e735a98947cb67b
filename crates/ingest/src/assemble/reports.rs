//! The application metrics of one cluster, by the pod that reported them.

use std::collections::{BTreeMap, BTreeSet};

use model::{Merge, Millis, Name, Node, Punctuality, Served, Server, Span, Track};

use super::pods::PodLife;
use crate::app_metrics::{AppSeries, Measure};
use crate::is_short_outage;
use crate::state::{Fact, ObjectKey};

/// The series of a cluster, by their pod or volume. Those with none are by the address that was scraped.
pub(crate) struct AppSeriesByObject(pub BTreeMap<ObjectKey, Vec<AppSeries>>);

impl AppSeriesByObject {
    /// Data of one `instant` stands for that time. Of a counter it shows only that one at zero did not rise.
    pub fn of(app_metrics: Vec<AppSeries>, pods: &[PodLife], instant: Option<Span>) -> Self {
        let mut at_address: BTreeMap<&Name, Vec<&PodLife>> = BTreeMap::new();
        let has_nameless = app_metrics.iter().any(|app_series| app_series.owner.is_none());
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
            there.retain(|pod| {
                all.iter().filter(|other| !is_short_outage(other.bound.intersect(pod.bound))).count() == 1
            });
        }
        let mut by_owner: BTreeMap<ObjectKey, Vec<AppSeries>> = BTreeMap::new();
        for mut app_series in app_metrics {
            if let Some((window, value)) = instant.zip(app_series.lone) {
                let value = if app_series.measure.is_counter() && value != 0.0 { f64::NAN } else { value };
                app_series.track = Track::over(&window.into(), |_| value);
            }
            let there =
                app_series.address.as_ref().filter(|_| app_series.owner.is_none()).and_then(|ip| at_address.get(ip));
            let alone = there.map_or(&[][..], Vec::as_slice);
            for pod in alone {
                by_owner
                    .entry(pod.object_key.clone())
                    .or_default()
                    .push(AppSeries { track: app_series.track.within(pod.bound), ..app_series.clone() });
            }
            if alone.is_empty() {
                let nobody = || ObjectKey::global(&app_series.address.clone().unwrap_or_default());
                by_owner.entry(app_series.owner.clone().unwrap_or_else(nobody)).or_default().push(app_series);
            }
        }
        Self(by_owner)
    }

    pub fn volumes(&self) -> BTreeMap<(Name, Name), Track> {
        let bytes = |(object_key, of_volume): (&ObjectKey, &Vec<AppSeries>)| {
            let track = merged(of_volume.iter(), Measure::VolumeBytes, Merge::Max);
            (!track.is_empty()).then(|| ((object_key.namespace.clone(), object_key.name.clone()), track))
        };
        self.0.iter().filter_map(bytes).collect()
    }

    /// Each namespace and model for which some server is handed prompts that another has read.
    pub fn decoded_models(&self) -> BTreeSet<(Name, Option<Name>)> {
        let all = self.0.iter().flat_map(|(object_key, of_pod)| of_pod.iter().map(move |series| (object_key, series)));
        all.filter(|(_, series)| series.measure == Measure::TransferredTokens)
            .filter(|(_, series)| !series.track.when(|rate| rate > 0.0).is_empty())
            .map(|(object_key, series)| (object_key.namespace.clone(), series.model.clone()))
            .collect()
    }

    /// The servers of the pods that held no GPU on any of `nodes`.
    pub fn strays(&self, nodes: &[Node], window: Span) -> Vec<Served> {
        let holders = nodes.iter().flat_map(|node| &node.pods).filter(|pod| !pod.holdings.is_empty());
        let mut strays: BTreeMap<_, _> =
            self.0.iter().map(|(object_key, of_pod)| ((&object_key.namespace, &object_key.name), of_pod)).collect();
        holders.for_each(|pod| _ = strays.remove(&(&pod.workload.namespace, &pod.name)));
        // The last scrape of a pod that ended before the window may reach into it.
        strays
            .into_values()
            .flat_map(|of_pod| served(of_pod, window))
            .filter(|served| served.seen().length() >= Millis::STEP)
            .collect()
    }
}

pub(crate) fn served(app_metrics: &[AppSeries], bounds: Span) -> Vec<Served> {
    let mut by_model: BTreeMap<(Server, &Option<Name>), Vec<&AppSeries>> = BTreeMap::new();
    for (server, app_series) in app_metrics.iter().filter_map(|app_series| Some((app_series.server?, app_series))) {
        by_model.entry((server, &app_series.model)).or_default().push(app_series);
    }
    let of_model = |((server, model), mut of_server): ((Server, &Option<Name>), Vec<&AppSeries>)| {
        // SGLang's gauges have a total beside the series of each priority.
        let totals =
            of_server.iter().filter(|app_series| !app_series.has_priority() && !app_series.measure.is_counter());
        let totalled: BTreeSet<Measure> = totals.map(|app_series| app_series.measure).collect();
        of_server.retain(|app_series| !(app_series.has_priority() && totalled.contains(&app_series.measure)));
        let track = |measure, merge| merged(of_server.iter().copied(), measure, merge).within(bounds);
        let (sum, requests) = (|measure| track(measure, Merge::Sum), track(Measure::Requests, Merge::Sum));
        let engines = of_server
            .iter()
            .filter(|app_series| app_series.measure == Measure::Running)
            .map(|app_series| app_series.engine());
        let or_else = |track: Track, other: Track| if track.is_empty() { other } else { track };
        let (latency, first_token_latency) = (sum(Measure::Latency), sum(Measure::FirstTokenLatency));
        // A request's first token and its end may fall into two steps, so only a sum over many is never negative.
        let after_first_token = Track::over(&latency.seen().intersect(&first_token_latency.seen()), |part| {
            latency.mean(part).zip(first_token_latency.mean(part)).map_or(f64::NAN, |(whole, first)| whole - first)
        });
        Served {
            server,
            model: model.clone(),
            engines: engines.collect::<BTreeSet<_>>().len().max(1) as u32,
            is_prefill: of_server.iter().any(|app_series| app_series.is_prefill),
            input_tokens: sum(Measure::InputTokens),
            cached_tokens: or_else(sum(Measure::CachedTokens), sum(Measure::PrefixHits)),
            output_tokens: sum(Measure::OutputTokens),
            running: sum(Measure::Running),
            waiting: sum(Measure::Waiting),
            cache: track(Measure::Cache, Merge::Max),
            latency,
            prompt_seconds: or_else(sum(Measure::PromptSeconds), first_token_latency.clone()),
            generation_seconds: or_else(sum(Measure::GenerationSeconds), after_first_token),
            first_token_latency,
            first_tokens: sum(Measure::FirstTokens),
            timed: if server == Server::Triton { requests.clone() } else { sum(Measure::Timed) },
            punctuality: punctuality(&of_server, bounds),
            requests,
        }
    };
    let all: Vec<Served> = by_model.into_iter().map(of_model).filter(|served| !served.seen().is_empty()).collect();
    all.iter().filter(|served| !all.iter().any(|other| is_member(served, other, bounds))).cloned().collect()
}

/// The series of `measure` as one track. Duplicates of a part count once, and the parts are joined by `merge`.
pub(crate) fn merged<'a>(app_metrics: impl Iterator<Item = &'a AppSeries>, measure: Measure, merge: Merge) -> Track {
    let mut parts: BTreeMap<_, Vec<&Track>> = BTreeMap::new();
    app_metrics
        .filter(|app_series| app_series.measure == measure)
        .for_each(|app_series| parts.entry(&app_series.part).or_default().push(&app_series.track));
    let among_duplicates = if measure.is_peak() { Merge::Max } else { Merge::Mean };
    Track::merged(
        &parts.into_values().map(|duplicates| Track::merged(duplicates, among_duplicates)).collect::<Vec<_>>(),
        merge,
    )
}

/// Triton counts a request for an ensemble, and again for each of its members.
pub(crate) fn is_member(other: &Served, of: &Served, bounds: Span) -> bool {
    let is_ensemble = |served: &Served| served.server == Server::Triton && names_ensemble(&served.name());
    let [count, whole] = [other, of].map(|served| served.requests.total(bounds));
    let is_stage = STAGES.contains(&&*other.name());
    is_ensemble(of) && !is_ensemble(other) && (is_stage || (count - whole).abs() <= whole * SAME_COUNT)
}

pub(crate) fn names_ensemble(model: &str) -> bool {
    let name = model.to_ascii_lowercase();
    name.contains("ensemble") || name.ends_with("_bls")
}

pub(crate) fn punctuality(app_metrics: &[&AppSeries], bounds: Span) -> Option<Punctuality> {
    let buckets = || app_metrics.iter().copied().filter(|app_series| app_series.measure.is_bucket());
    let highest =
        buckets().filter(|app_series| app_series.bound.is_finite()).max_by(|a, b| a.bound.total_cmp(&b.bound))?;
    let [within, all] = [highest.bound, f64::INFINITY].map(|bound| {
        merged(buckets().filter(|app_series| app_series.bound == bound), highest.measure, Merge::Sum).within(bounds)
    });
    Some(Punctuality { seconds: highest.bound, within, all })
}

/// The counts of an ensemble and of its members are scraped together, and differ by the requests under way.
pub(crate) const SAME_COUNT: f64 = 0.02;

/// TensorRT-LLM's members. When it streams, the last is called for each token.
pub(crate) const STAGES: [&str; 3] = ["preprocessing", "tensorrt_llm", "postprocessing"];
