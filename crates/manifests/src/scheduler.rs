//! The profile under which kube-scheduler places pods as the replay does.

use std::collections::BTreeSet;

use platform::VENDORS;
use serde_json::{Value, json};

use crate::folder::Folder;

const SECOND_SCHEDULER: &str = "gpuspend-packing";

pub(crate) fn write_profile(folder: &mut Folder) {
    let instances = folder.cluster.mig_layouts.values().flatten().map(|profile| format!("nvidia.com/mig-{profile}"));
    let gpus: BTreeSet<String> = VENDORS.iter().map(|vendor| vendor.resource.to_owned()).chain(instances).collect();
    // As in the replay: the 8 GPUs and the 96 CPUs of a usual node weigh 8 and 6.
    let weights =
        gpus.iter().map(|name| json!({ "name": name, "weight": 4 })).chain([json!({ "name": "cpu", "weight": 3 })]);
    let mut profile = json!({
        "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
        "percentageOfNodesToScore": 100,
        "profiles": [{
            "schedulerName": "default-scheduler",
            "plugins": { "score": { "disabled": [{ "name": "NodeResourcesBalancedAllocation" }, { "name": "PodTopologySpread" }] } },
            "pluginConfig": [{
                "name": "NodeResourcesFit",
                "args": { "scoringStrategy": { "type": "MostAllocated", "resources": weights.collect::<Value>() } },
            }],
        }],
    });
    folder.attach("scheduler-profile.yaml", &profile);
    profile["profiles"][0]["schedulerName"] = SECOND_SCHEDULER.into();
    profile["leaderElection"] = json!({ "resourceName": SECOND_SCHEDULER });
    folder.attach("optional/second-scheduler-profile.yaml", &profile);
    folder.say(format!(
        "The replay fills the fullest node first, and by default the scheduler does the opposite. Change that in one of \
         these ways, unless an earlier step did. The profile ignores spread rules that are only preferences.\n\n\
         - Start kube-scheduler with `--config scheduler-profile.yaml`, adding your `clientConnection`. On AKS, put it in \
         the `SchedulerConfiguration` `upstream`. This packs every pod.\n\
         - On EKS, set `MostAllocated` with `aws eks update-cluster-config --kube-scheduler-config`.\n\
         - To pack only GPU pods, run a second scheduler with `optional/second-scheduler-profile.yaml`, and give \
         those pods `schedulerName: {SECOND_SCHEDULER}`.\n\
         - On GKE, set `--autoscaling-profile=optimize-utilization`."
    ));
}
