//! The inputs that only some rules need, and which part of the bill lacks each.

use std::collections::BTreeSet;

use model::{Node, Pod};

use crate::{Amount, Filter, Ledger};

/// Something without which the ledger still balance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Optional {
    /// The metrics of model servers.
    Servers,
    /// A training loss.
    Loss,
    /// What training pods read.
    Reads,
    /// How full volumes are.
    Volumes,
    /// XID errors or temperatures.
    Faults,
    /// Who wrote the workloads' objects.
    Managers,
}

impl Ledger<'_> {
    /// Of what passes `filter`: the part that lacks `input`, and all that could have it.
    pub fn lacking_optional(&self, input: Optional, filter: &Filter) -> (Amount, Amount) {
        // One rank reports for its job, and a server that has no such metrics may serve no model.
        let scope = |node: &'_ Node, pod: Option<&Pod>| {
            let workload =
                pod.filter(|_| matches!(input, Optional::Loss | Optional::Reads)).map(|pod| pod.workload.clone());
            (node.cluster.name.clone(), (input == Optional::Faults).then(|| node.name.clone()), workload)
        };
        let mut having = BTreeSet::new();
        for node in &self.history.nodes {
            let pods = node.pods.iter().map(Some).chain([None]);
            having.extend(pods.filter(|pod| input.is_there(node, *pod)).map(|pod| scope(node, pod)));
        }
        let (mut lacking, mut all) = Default::default();
        for entry in self.entries(filter).filter(|entry| input.concerns(entry.node_ledger.node, entry.pod)) {
            all += entry.totals.all();
            if !having.contains(&scope(entry.node_ledger.node, entry.pod)) {
                lacking += entry.totals.all();
            }
        }
        (lacking, all)
    }
}

impl Optional {
    fn concerns(self, node: &Node, pod: Option<&Pod>) -> bool {
        match self {
            Self::Servers => pod.is_some_and(|pod| pod.is_replica() && !pod.is_training()),
            Self::Loss | Self::Reads | Self::Volumes => pod.is_some_and(Pod::is_training),
            Self::Faults => node.machine.gpu.is_nvidia() && !node.devices.is_empty(),
            Self::Managers => pod.is_some_and(|pod| !pod.workload.is_bare_pod()),
        }
    }

    fn is_there(self, node: &Node, pod: Option<&Pod>) -> bool {
        match (self, pod.map(|pod| &pod.app_metrics)) {
            (Self::Servers, Some(app_metrics)) => !app_metrics.served.is_empty(),
            (Self::Loss, Some(app_metrics)) => !app_metrics.loss.is_empty(),
            (Self::Reads, Some(app_metrics)) => {
                !(app_metrics.downloads.is_empty() && app_metrics.disk_reads.is_empty())
            }
            (Self::Volumes, None) => !node.cluster.volumes.is_empty(),
            (Self::Faults, None) => {
                node.devices.iter().any(|device| device.errors.is_some() || device.usage.has_temperatures())
            }
            (Self::Managers, None) => {
                node.cluster.controls.as_ref().is_some_and(|controls| !controls.hand_edits.is_empty())
            }
            _ => false,
        }
    }
}
