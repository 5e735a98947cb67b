//! What a model server, a trainer or the kubelet says: one measure of one pod or volume.

mod fold;
mod metrics;

use model::{Labels, Millis, Name, PodLabels, Server, Span, Track};
use series::{Folded, NAME_LABEL, ScrapeInterval, Series, Shape};

use metrics::STEP_NUMBERS;
pub use metrics::{LatencyTarget, SeriesNames};
pub(crate) use metrics::{Measure, Metric, WORKING_SET};

use crate::interner::Interner;
use crate::state::ObjectKey;
use crate::telemetry::{pod_labels, pods_named};

/// The labels by which a server splits one measure. Series that differ only in others are duplicates.
const PART_LABELS: [&str; 11] = [
    "engine",
    "dp_rank",
    "ReplicaId",
    "WorkerId",
    "priority",
    "finished_reason",
    "is_streaming",
    "engine_type",
    "version",
    "gpu_uuid",
    "cache_source",
];
/// The first so many of them name an engine, and the next is the priority.
const ENGINE_LABELS: usize = 4;
const FAILURES: [&str; 2] = ["abort", "error"];

/// One series, folded.
#[derive(Clone, Debug)]
pub(crate) struct AppSeries {
    pub measure: Measure,
    pub server: Option<Server>,
    /// Its pod, or its volume's claim.
    pub owner: Option<ObjectKey>,
    /// The labels that name that pod.
    pub pod_labels: Option<PodLabels>,
    /// The host that was scraped.
    pub address: Option<Name>,
    pub model: Option<Name>,
    /// Whether its labels say that its server only reads prompts.
    pub is_prefill: bool,
    /// Which part of the measure it is.
    pub part: Vec<Option<Name>>,
    /// The seconds at which a bucket ends.
    pub bound: f64,
    pub track: Track,
    /// Of a trainer's steps: the lowest number in each time step.
    pub step_numbers: Track,
    /// The value of a series that has only one sample, and so no track.
    pub lone: Option<f64>,
    /// The series' own, if it is to be stored.
    pub labels: Option<Box<Labels>>,
}

impl AppSeries {
    pub fn of(
        series: &Series,
        scrape_interval: Option<ScrapeInterval>,
        piece: Span,
        series_names: &SeriesNames,
    ) -> Option<Self> {
        let (app_series, Metric { measure, scale, .. }) = Self::described_by(&series.labels, series_names)?;
        let interval = scrape_interval.map(|scrape_interval| {
            if scrape_interval.is_sure { scrape_interval.interval } else { scrape_interval.interval.min(Millis::STEP) }
        });
        let mut track = interval.map(|length| fold::track(&series.samples, measure, length, piece)).unwrap_or_default();
        let factor = if measure.is_bucket() { 1.0 } else { scale };
        if factor != 1.0 {
            track = Track::over(&track.seen(), |part| track.mean(part).map_or(f64::NAN, |mean| mean * factor));
        }
        let first = series.samples.iter().next().filter(|(time, _)| interval.is_none() && piece.contains(*time));
        // A counter starts from zero with each process, wherever the training goes on.
        let is_numbered = measure == Measure::Steps && !series.name().ends_with("_total");
        let step_numbers = interval.filter(|_| is_numbered).map(|length| fold::lowest(&series.samples, length, piece));
        (!track.is_empty() || first.is_some()).then(|| Self {
            track,
            step_numbers: step_numbers.unwrap_or_default(),
            lone: first.map(|(_, value)| value),
            ..app_series
        })
    }

    /// What the store keeps of it, if it has its labels.
    pub fn into_folded(self) -> impl Iterator<Item = Folded> {
        let folded =
            |labels: Labels, track: &Track| Some(Folded { labels, shape: Shape::Steps(track.steps()?.clone()) });
        let renamed = |(key, value): &(Name, Name)| {
            (key.clone(), if &**key == NAME_LABEL { format!("{value}{STEP_NUMBERS}").into() } else { value.clone() })
        };
        let both = self.labels.map(|labels| {
            let numbers = folded(labels.iter().map(renamed).collect(), &self.step_numbers);
            [folded(*labels, &self.track), numbers]
        });
        both.into_iter().flatten().flatten()
    }

    /// The series that was stored with these `labels`.
    pub fn restored(labels: &Labels, track: Track, series_names: &SeriesNames) -> Option<Self> {
        let (blank, _) = Self::described_by(labels, series_names)?;
        let has_numbers = labels.get(NAME_LABEL)?.ends_with(STEP_NUMBERS);
        Some(if has_numbers { Self { step_numbers: track, ..blank } } else { Self { track, ..blank } })
    }

    /// A series with these labels and no samples, and its metric. None for one that is of no use.
    fn described_by<'v>(labels: &Labels, series_names: &'v SeriesNames) -> Option<(Self, Metric<'v>)> {
        let metric @ Metric { measure, server, scale, .. } = series_names.metric(labels.get(NAME_LABEL)?)?;
        let bound = if measure.is_bucket() { labels.get("le")?.parse::<f64>().ok()? * scale } else { 0.0 };
        let is_beyond_target = series_names.latency.is_some_and(|target| bound > target.seconds * (1.0 + 1e-9));
        if has(labels, "finished_reason", &FAILURES)
            || has(labels, "interface", &["lo"])
            || (measure == Measure::TransferredTokens && !has(labels, "source", &["external_kv_transfer"]))
            // NIM's names have no prefix, so any program may use them.
            || (server == Some(Server::Nim) && labels.get("model_name").is_none())
            // The series of the whole pod repeats its containers' bytes.
            || (measure == Measure::WorkingSet && labels.get("container").is_none_or(|name| &**name == "POD"))
            || (is_beyond_target && bound.is_finite())
        {
            return None;
        }
        let app_series = Self {
            measure,
            server,
            owner: if measure == Measure::VolumeBytes { claim(labels) } else { pods_named(labels).next() },
            pod_labels: pod_labels(labels),
            address: labels
                .get("instance")
                .and_then(|address| address.rsplit_once(':'))
                .map(|(host, _)| host.trim_matches(['[', ']']).into()),
            model: model(server, labels),
            is_prefill: ["engine_type", "dynamo_component"].iter().any(|key| has(labels, key, &["prefill"])),
            part: part(measure, server, labels),
            bound,
            track: Track::default(),
            step_numbers: Track::default(),
            lone: None,
            labels: None,
        };
        Some((app_series, metric))
    }

    /// The same, with its names from `names`.
    pub fn sharing(mut self, names: &Interner<str>) -> Self {
        let of_owner = self.owner.iter_mut().flat_map(|object_key| [&mut object_key.namespace, &mut object_key.name]);
        let all = of_owner.chain(&mut self.address).chain(&mut self.model).chain(self.part.iter_mut().flatten());
        all.for_each(|name| *name = names.intern(name.clone()));
        self
    }

    /// Which of a server's copies of the model it is of.
    pub fn engine(&self) -> &[Option<Name>] {
        self.part.get(..ENGINE_LABELS).unwrap_or_default()
    }

    /// Whether it is of the requests of one priority.
    pub fn has_priority(&self) -> bool {
        self.part.get(ENGINE_LABELS).is_some_and(Option::is_some)
    }
}

fn has(labels: &Labels, key: &str, words: &[&str]) -> bool {
    labels.get(key).is_some_and(|value| words.contains(&&**value))
}

fn claim(labels: &Labels) -> Option<ObjectKey> {
    let namespace = labels.first_of(&["exported_namespace", "namespace"])?.clone();
    Some(ObjectKey { namespace, name: labels.get("persistentvolumeclaim")?.clone() })
}

/// TGI names no model, so any such label on its series was added by the scrape.
fn model(server: Option<Server>, labels: &Labels) -> Option<Name> {
    let keys =
        if server? == Server::Triton { ["exported_model", "model"] } else { ["exported_model_name", "model_name"] };
    labels.first_of(&keys).or(labels.first_of(&["model_id", "model"])).cloned()
}

fn part(measure: Measure, server: Option<Server>, labels: &Labels) -> Vec<Option<Name>> {
    let keys: &[&str] = match measure {
        _ if server.is_some() => &PART_LABELS,
        Measure::Received | Measure::Sent => &["interface"],
        Measure::WorkingSet => &["container"],
        Measure::DiskReads => &["container", "device"],
        _ => &[],
    };
    keys.iter().map(|key| labels.get(key).cloned()).collect()
}
