//! Which series of model servers, trainers and the kubelet to ask for.

use std::collections::BTreeSet;

use series::Selector;

use super::QueryPlan;
use super::names::{NameSet, Names, owners};
use crate::app_metrics::Measure;
use crate::record_set::{ClusterRecords, RecordSet};
use crate::state::{Fact, Kind};

/// A server that runs has at least one of these.
const SIGNS: [Measure; 3] = [Measure::Requests, Measure::OutputTokens, Measure::Waiting];

impl QueryPlan {
    /// What to ask next of pods' own reports, once state is in `record_set`. Empty when there is nothing more to learn.
    pub fn next_app_metrics(&mut self, record_set: &RecordSet) -> Vec<Selector> {
        let app_metrics = || record_set.app_metrics.iter().map(|(_, app_series)| app_series);
        let servers: BTreeSet<_> = app_metrics().filter_map(|app_series| app_series.server).collect();
        let mut names = Names::default();
        record_set.clusters.values().for_each(|cluster| gather(cluster, &mut names));
        self.live_volumes.iter().for_each(|claim| names.add(NameSet::HolderVolumes, claim));
        let trainers = app_metrics().filter(|app_series| matches!(app_series.measure, Measure::Loss | Measure::Steps));
        trainers
            .filter_map(|app_series| app_series.owner.as_ref())
            .for_each(|pod| names.add(NameSet::Trainers, &pod.name));

        self.begin_round(&mut names);
        let (series_names, mut round) = (self.series_names.clone(), Vec::new());
        for metric in series_names.metrics() {
            let is_due =
                metric.server.is_none_or(|server| servers.contains(&server) || SIGNS.contains(&metric.measure));
            for name in metric.spellings().into_iter().filter(|_| is_due) {
                let all = Selector::all(&name);
                round.extend(match metric.measure {
                    Measure::Received | Measure::Sent | Measure::DiskReads => {
                        self.narrowed(all, "pod", NameSet::Trainers, &names)
                    }
                    Measure::VolumeBytes => self.narrowed(all, "persistentvolumeclaim", NameSet::HolderVolumes, &names),
                    // It is asked for with the other signals, once it is known which workloads are light.
                    Measure::WorkingSet => None,
                    _ => self.asked.insert((name.into(), "", NameSet::Everyone)).then_some(all),
                });
            }
        }
        round
    }
}

fn gather(cluster: &ClusterRecords, names: &mut Names) {
    let named: BTreeSet<_> = cluster.telemetry.iter().filter_map(|series| series.first_pod.as_ref()).collect();
    let unlisted = named.iter().filter(|object_key| cluster.state.pod(object_key).is_none());
    unlisted.for_each(|object_key| names.add(NameSet::Trainers, &object_key.name));
    for (object_key, pod) in cluster.state.of_kind(Kind::Pod) {
        let holds =
            named.contains(object_key) || pod.facts().any(|(fact, _)| fact.is_gpu_request() || *fact == Fact::Claim);
        if holds && !owners(pod).any(|owner| matches!(&*owner.kind, "ReplicaSet" | "StatefulSet" | "DaemonSet")) {
            names.add(NameSet::Trainers, &object_key.name);
        }
        for (fact, _) in pod.facts().filter(|_| holds) {
            if let Fact::Volume(claim) = fact {
                names.add(NameSet::HolderVolumes, claim);
            }
        }
    }
}
