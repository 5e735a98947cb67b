//! The value that an entry has for each key.

use model::{Name, label_key};
use settings::Settings;

use crate::Entry;
use crate::key::{Key, NONE, UNALLOCATED};

impl Key {
    /// Its value for `entry`.
    pub fn value(&self, entry: &Entry, settings: &Settings) -> Name {
        let node = entry.node_ledger.node;
        let value = match (self, entry.pod) {
            (Self::Cluster, _) => Some(node.cluster.name.clone()),
            (Self::Node, _) => Some(node.name.clone()),
            (Self::Pool, _) => node.machine.pool.clone(),
            (Self::GpuModel, _) => Some(node.machine.gpu.name.clone()),
            (Self::CapacityType, _) => Some(node.machine.capacity_type().as_str().into()),
            (Self::Hour | Self::Day | Self::Week | Self::Month | Self::HourOfDay, _) => {
                self.period(entry.at, settings.zone()).map(Name::from)
            }
            (_, None) => Some(UNALLOCATED.into()),
            (Self::Team, Some(pod)) => settings.teams.of(pod, entry.at),
            (Self::Namespace, Some(pod)) => Some(pod.workload.namespace.clone()),
            (Self::Kind, Some(pod)) => Some(pod.workload.kind.clone()),
            (Self::Workload, Some(pod)) => Some(pod.workload.name.clone()),
            (Self::Pod, Some(pod)) => Some(pod.name.clone()),
            (Self::Queue, Some(pod)) => platform::queues::queue_of(&node.cluster, pod),
            (Self::Model, Some(_)) => entry.model.cloned(),
            (Self::Label(key), Some(pod)) => pod.label(&label_key(key), entry.at).cloned(),
        };
        value.filter(|value| !value.is_empty()).unwrap_or_else(|| NONE.into())
    }
}
