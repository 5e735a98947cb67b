//! Decides whether a series' pod label names the GPU's holder or the exporter.

use std::collections::BTreeSet;

use model::{Labels, Name, Span};
use platform::Signal;
use series::Cells;

use crate::state::{ObjectKey, State};
use crate::telemetry::{Packed, SeriesIdentity, Telemetry, is_exporter_name};

/// Telemetry, and the pod that it says holds the device.
pub(super) struct TelemetryWithHolder {
    pub series: Telemetry,
    /// Its place among the pods that are named.
    holder: Option<usize>,
}

/// One series of it, unpacked.
pub(super) struct SignalSeries<'a> {
    pub identity: &'a SeriesIdentity,
    pub holder: Option<&'a ObjectKey>,
    pub extras: &'a Labels,
    pub signal: Signal,
    pub cells: Cells,
}

impl TelemetryWithHolder {
    pub fn holder(&self) -> Option<&ObjectKey> {
        self.series.pods().nth(self.holder?)
    }

    /// The pods that it names besides the holder.
    pub fn exporters(&self) -> impl Iterator<Item = &ObjectKey> {
        self.series.pods().filter(|pod| Some(*pod) != self.holder())
    }

    pub fn signals(&self) -> impl Iterator<Item = SignalSeries<'_>> {
        let (identity, holder, extras) = (&*self.series.identity, self.holder(), &*self.series.extras);
        let signal_series = move |packed: Packed| SignalSeries {
            identity,
            holder,
            extras,
            signal: packed.field.signal,
            cells: packed.unpacked().cells,
        };
        self.series.measuring().map(signal_series)
    }
}

impl SignalSeries<'_> {
    /// When it has samples.
    pub fn measured(&self) -> impl Iterator<Item = Span> + '_ {
        self.cells.steps.stretches()
    }

    /// From its first sample to the end of its last.
    pub fn extent(&self) -> Span {
        self.cells.steps.extent().unwrap_or_default()
    }
}

/// Each series is judged by itself, since one fleet can mix ways of scraping.
pub(super) fn with_holders(telemetry: Vec<Telemetry>, state: &State) -> Vec<TelemetryWithHolder> {
    let mut exporters: BTreeSet<ObjectKey> = BTreeSet::new();
    for series in &telemetry {
        let after_holder = series.pods().skip_while(|pod| looks_like_exporter(pod, series, state)).skip(1);
        exporters.extend(after_holder.chain(&series.exporter).cloned());
    }
    let held = |series: Telemetry| {
        let is_holder = |pod: &ObjectKey| {
            let requests_gpus = || state.pod(pod).is_some_and(|pod| pod.facts().any(|(fact, _)| fact.is_gpu_request()));
            requests_gpus() || !(exporters.contains(pod) || looks_like_exporter(pod, &series, state))
        };
        let holder = series.pods().position(is_holder);
        TelemetryWithHolder { holder, series }
    };
    telemetry.into_iter().map(held).collect()
}

fn looks_like_exporter(pod: &ObjectKey, series: &Telemetry, state: &State) -> bool {
    let target = &series.target;
    // A DaemonSet's pod has its name and five more letters, and the scrape job is often named after it too.
    let is_of_job =
        pod.name.rsplit_once('-').is_some_and(|(set, suffix)| suffix.len() == 5 && target.job.as_deref() == Some(set));
    let mut owners = state.pod(pod).into_iter().flat_map(|pod| pod.facts()).filter_map(|(fact, _)| fact.owner());
    is_exporter_name(&pod.name)
        || is_of_job
        || target.hosts.contains(&pod.name)
        || owners.any(|owner| owner.is_node_agent())
}

/// The keys among `extras` that can't be the holder's own. The scrape's labels are also on free GPUs, or the same for
/// every holder; billing by one of those would charge the team that runs the exporter.
pub(super) fn scrape_labels(all: &[TelemetryWithHolder]) -> BTreeSet<Name> {
    let labelled =
        || all.iter().filter(|held| held.series.measuring().any(|packed| packed.field.signal <= Signal::Engine));
    let mut free = labelled().filter(|held| held.holder.is_none()).peekable();
    if free.peek().is_some() {
        return free.flat_map(|held| held.series.extras.iter()).map(|(key, _)| key.clone()).collect();
    }
    let is_constant = |(key, value): &&(Name, Name)| labelled().all(|held| held.series.extras.get(key) == Some(value));
    labelled()
        .take(1)
        .flat_map(|first| first.series.extras.iter())
        .filter(is_constant)
        .map(|(key, _)| key.clone())
        .collect()
}
