//! Tells the holder that a series names from the exporter that it also may name.

use std::collections::BTreeSet;

use model::{Labels, Name, Span};
use platform::Signal;
use series::Cells;

use crate::state::{Path, State};
use crate::telemetry::{Origin, Packed, Telemetry, is_exporter_name};

/// Telemetry, and the pod that it says holds the device.
pub(super) struct Held {
    pub series: Telemetry,
    /// Its place among the pods that are named.
    holder: Option<usize>,
}

/// One series of it, unpacked.
pub(super) struct Feed<'a> {
    pub origin: &'a Origin,
    pub holder: Option<&'a Path>,
    pub extras: &'a Labels,
    pub signal: Signal,
    pub cells: Cells,
}

impl Held {
    pub fn holder(&self) -> Option<&Path> {
        self.series.pods().nth(self.holder?)
    }

    /// The pods that it names besides the holder.
    pub fn exporters(&self) -> impl Iterator<Item = &Path> {
        self.series.pods().filter(|pod| Some(*pod) != self.holder())
    }

    pub fn feeds(&self) -> impl Iterator<Item = Feed<'_>> {
        let (origin, holder, extras) = (&*self.series.origin, self.holder(), &*self.series.extras);
        let feed = move |packed: Packed| Feed {
            origin,
            holder,
            extras,
            signal: packed.field.signal,
            cells: packed.unpacked().cells,
        };
        self.series.measuring().map(feed)
    }
}

impl Feed<'_> {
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
pub(super) fn with_holders(telemetry: Vec<Telemetry>, state: &State) -> Vec<Held> {
    let mut exporters: BTreeSet<Path> = BTreeSet::new();
    for series in &telemetry {
        let after_holder = series.pods().skip_while(|pod| looks_like_exporter(pod, series, state)).skip(1);
        exporters.extend(after_holder.chain(&series.exporter).cloned());
    }
    let held = |series: Telemetry| {
        let is_holder = |pod: &Path| {
            let requests_gpus = || state.pod(pod).is_some_and(|pod| pod.facts().any(|(fact, _)| fact.is_gpu_request()));
            requests_gpus() || !(exporters.contains(pod) || looks_like_exporter(pod, &series, state))
        };
        let holder = series.pods().position(is_holder);
        Held { holder, series }
    };
    telemetry.into_iter().map(held).collect()
}

fn looks_like_exporter(pod: &Path, series: &Telemetry, state: &State) -> bool {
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
pub(super) fn scrape_labels(all: &[Held]) -> BTreeSet<Name> {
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
