//! Which series of model servers, trainers and the kubelet to ask for.

use std::collections::BTreeSet;

use series::Selector;

use super::Wishlist;
use super::names::{Names, Whom, owners};
use crate::collector::{ClusterRecords, Collector};
use crate::state::{Fact, Kind};
use crate::vitals::Measure;

/// A server that runs has at least one of these.
const SIGNS: [Measure; 3] = [Measure::Requests, Measure::OutputTokens, Measure::Waiting];

impl Wishlist {
    /// What to ask next of pods' own reports, once state is in `collector`. Empty when there is nothing more to learn.
    pub fn next_vitals(&mut self, collector: &Collector) -> Vec<Selector> {
        let vitals = || collector.vitals.iter().map(|(_, vital)| vital);
        let servers: BTreeSet<_> = vitals().filter_map(|vital| vital.server).collect();
        let mut names = Names::default();
        collector.clusters.values().for_each(|cluster| gather(cluster, &mut names));
        self.live_volumes.iter().for_each(|claim| names.add(Whom::HolderVolumes, claim));
        let trainers = vitals().filter(|vital| matches!(vital.measure, Measure::Loss | Measure::Steps));
        trainers.filter_map(|vital| vital.owner.as_ref()).for_each(|pod| names.add(Whom::Trainers, &pod.name));

        self.begin_round(&mut names);
        let (vocabulary, mut round) = (self.vocabulary.clone(), Vec::new());
        for metric in vocabulary.metrics() {
            let is_due =
                metric.server.is_none_or(|server| servers.contains(&server) || SIGNS.contains(&metric.measure));
            for name in metric.spellings().into_iter().filter(|_| is_due) {
                let all = Selector::all(&name);
                round.extend(match metric.measure {
                    Measure::Received | Measure::Sent | Measure::DiskReads => {
                        self.narrowed(all, "pod", Whom::Trainers, &names)
                    }
                    Measure::VolumeBytes => self.narrowed(all, "persistentvolumeclaim", Whom::HolderVolumes, &names),
                    // It is asked for with the other signals, once it is known which workloads are light.
                    Measure::WorkingSet => None,
                    _ => self.asked.insert((name.into(), "", Whom::Everyone)).then_some(all),
                });
            }
        }
        round
    }
}

fn gather(cluster: &ClusterRecords, names: &mut Names) {
    let named: BTreeSet<_> = cluster.telemetry.iter().filter_map(|series| series.first_pod.as_ref()).collect();
    let unlisted = named.iter().filter(|path| cluster.state.pod(path).is_none());
    unlisted.for_each(|path| names.add(Whom::Trainers, &path.name));
    for (path, pod) in cluster.state.of_kind(Kind::Pod) {
        let holds = named.contains(path) || pod.facts().any(|(fact, _)| fact.is_gpu_request() || *fact == Fact::Claim);
        if holds && !owners(pod).any(|owner| matches!(&*owner.kind, "ReplicaSet" | "StatefulSet" | "DaemonSet")) {
            names.add(Whom::Trainers, &path.name);
        }
        for (fact, _) in pod.facts().filter(|_| holds) {
            if let Fact::Volume(claim) = fact {
                names.add(Whom::HolderVolumes, claim);
            }
        }
    }
}
