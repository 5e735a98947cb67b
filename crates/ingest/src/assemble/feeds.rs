//! Tells the holder that a series names from the exporter that it also may name.

use std::collections::BTreeSet;

use model::{Labels, Name};

use crate::state::{Path, State};
use crate::telemetry::{Signal, Telemetry, is_exporter_name};

/// A series of telemetry, and the pod that it says holds the device.
pub(super) struct Feed {
    pub series: Telemetry,
    pub holder: Option<Path>,
}

impl Feed {
    /// The pods that it names besides the holder.
    pub fn exporters(&self) -> impl Iterator<Item = &Path> {
        self.series.pods.iter().filter(|pod| Some(*pod) != self.holder.as_ref())
    }
}

/// Each series is judged by itself, since one fleet can mix ways of scraping.
pub(super) fn with_holders(telemetry: Vec<Telemetry>, state: &State) -> Vec<Feed> {
    let mut exporters: BTreeSet<Path> = telemetry.iter().filter_map(|series| series.exporter.clone()).collect();
    for series in &telemetry {
        let after_holder = series.pods.iter().skip_while(|pod| looks_like_exporter(pod, series, state)).skip(1);
        exporters.extend(after_holder.cloned());
    }
    let feed = |series: Telemetry| {
        let is_holder = |pod: &&Path| {
            let requests_gpus = || state.pod(pod).is_some_and(|pod| pod.facts().any(|(fact, _)| fact.is_gpu_request()));
            requests_gpus() || !(exporters.contains(*pod) || looks_like_exporter(pod, &series, state))
        };
        Feed { holder: series.pods.iter().find(is_holder).cloned(), series }
    };
    let mut feeds: Vec<Feed> = telemetry.into_iter().map(feed).collect();
    keep_holders_labels(&mut feeds);
    feeds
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

/// Leaves in `extras` only what can be the holder's own labels. The scrape's labels are also on free cards, or the
/// same for every holder; billing by one of those would charge the team that runs the exporter.
fn keep_holders_labels(feeds: &mut [Feed]) {
    let labelled = || feeds.iter().filter(|feed| feed.series.signal() <= Signal::Engine);
    let free: Vec<&Labels> = labelled().filter(|feed| feed.holder.is_none()).map(|feed| &feed.series.extras).collect();
    let mut scrapes: BTreeSet<Name> =
        free.iter().flat_map(|labels| labels.iter()).map(|(key, _)| key.clone()).collect();
    if let Some(first) = labelled().next().filter(|_| free.is_empty()) {
        let is_constant =
            |(key, value): &&(Name, Name)| labelled().all(|feed| feed.series.extras.get(key) == Some(value));
        scrapes.extend(first.series.extras.iter().filter(is_constant).map(|(key, _)| key.clone()));
    }
    for feed in feeds {
        feed.series.extras = feed.series.extras.iter().filter(|(key, _)| !scrapes.contains(key)).cloned().collect();
    }
}
