//! The demo's jobs under Kueue.

use serde_json::json;

use super::objects::RESEARCH;
use super::{Demo, job, machine, pairs, steady};
use crate::{Extra, Pod};

const FLAVOR: &str = "l4";
const QUOTA: f64 = 4.0;
const JOB_HOURS: f64 = 5.9;

impl Demo {
    /// Two queues with a node's quota each. Every midnight one gets a day's work, and the other a quarter of that.
    pub(super) fn queues_that_do_not_lend(&mut self) {
        self.0.given_objects.push(json!({
            "cluster": RESEARCH, "apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ResourceFlavor", "metadata": { "name": FLAVOR },
            "spec": { "nodeLabels": { "cloud.google.com/gke-nodepool": "batch" } },
        }));
        for (index, (queue, daily_jobs)) in [("evals", 4), ("robotics", 1)].into_iter().enumerate() {
            let node = self.add(machine(RESEARCH, "batch", "g2-standard-48", index));
            for (day, turn) in (0..7).flat_map(|day| (0..daily_jobs).map(move |turn| (day, turn))) {
                let waited = f64::from(turn) * JOB_HOURS;
                let start = f64::from(day) * 24.0 + waited;
                let mut pod =
                    job(&format!("{queue}/run-{day}{turn}"), 0, &node, (start, start + JOB_HOURS), steady(84.0));
                pod.labels.extend(pairs([("kueue.x-k8s.io/cluster-queue-name", queue)]));
                self.0.pods.push(Pod { waited: Some(waited), gpu_gib: 19.0, trains: None, downloads: None, ..pod });
            }
            self.0.extras.push(Extra {
                name: "kueue_cluster_queue_nominal_quota".to_owned(),
                labels: pairs([
                    ("cluster", RESEARCH),
                    ("cluster_queue", queue),
                    ("flavor", FLAVOR),
                    ("resource", "nvidia.com/gpu"),
                ]),
                value: Some(QUOTA),
                per_hour: None,
                hours: None,
            });
            let flavor = json!({ "name": FLAVOR, "resources": [{ "name": "nvidia.com/gpu", "nominalQuota": QUOTA.to_string() }] });
            // An API server fills these in.
            let preemption = json!({
                "borrowWithinCohort": { "policy": "Never" }, "reclaimWithinCohort": "Never", "withinClusterQueue": "Never",
            });
            self.0.given_objects.push(json!({
                "cluster": RESEARCH, "apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ClusterQueue", "metadata": { "name": queue },
                "spec": { "namespaceSelector": {}, "preemption": preemption, "resourceGroups": [{ "coveredResources": ["nvidia.com/gpu"], "flavors": [flavor] }] },
            }));
        }
    }
}
