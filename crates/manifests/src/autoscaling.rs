//! KEDA's ScaledObject on GPU load or on requests, and the same as a HorizontalPodAutoscaler.

use model::Server;
use plan::STABILIZATION;
use rules::Subject;
use serde_json::{Value, json};
use settings::Settings;

use crate::cluster::key_of;
use crate::folder::{Folder, stem};
use crate::serving::dialect;

/// Where the Prometheus Operator puts it.
const PROMETHEUS: &str = "http://prometheus-operated.monitoring.svc:9090";
const METRIC: &str = "DCGM_FI_DEV_GPU_UTIL";

pub(crate) fn autoscale(
    folder: &mut Folder,
    subject: &Subject,
    most: u32,
    requests: Option<(Server, f64)>,
    settings: &Settings,
) {
    let key = key_of(subject);
    let (name, namespace) = (&*key.name, &*key.namespace);
    let (metric, query, threshold) = match requests.and_then(|(server, each)| Some((dialect(server)?.1, each))) {
        Some((gauges, each)) => {
            ("requests_in_flight", requests_query(namespace, name, gauges), format!("{:.2}", each.max(0.01)))
        }
        None => {
            ("gpu_load", gpu_query(namespace, name), (settings.plan.target_load.0 * 100.0).round().max(1.0).to_string())
        }
    };
    let (metadata, target) = (
        json!({ "name": name, "namespace": namespace }),
        json!({ "apiVersion": "apps/v1", "kind": "Deployment", "name": name }),
    );
    let behavior = json!({ "scaleDown": { "stabilizationWindowSeconds": STABILIZATION.0 / 1000 } });
    folder.say(format!(
        "This needs KEDA. In each ScaledObject, set `serverAddress` if your Prometheus is not at `{PROMETHEUS}`, and see \
         that the query gives the summed load of the replicas. While it gives nothing, today's replicas run. Without \
         KEDA, apply the files in `without-keda` instead, and have your metrics adapter serve the same query as `{metric}`."
    ));
    folder.create(json!({
        "apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": metadata,
        "spec": {
            "scaleTargetRef": target, "minReplicaCount": 1, "maxReplicaCount": most,
            "fallback": { "failureThreshold": 3, "replicas": most },
            "advanced": { "restoreToOriginalReplicaCount": true, "horizontalPodAutoscalerConfig": { "behavior": behavior } },
            "triggers": [{
                "type": "prometheus", "metricType": "AverageValue",
                "metadata": { "serverAddress": PROMETHEUS, "query": query, "threshold": threshold, "ignoreNullValues": "false" },
            }],
        },
    }));
    let metric = json!({
        "metric": { "name": metric, "selector": { "matchLabels": { "deployment": name } } },
        "target": { "type": "AverageValue", "averageValue": threshold },
    });
    let autoscaler = json!({
        "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": metadata,
        "spec": {
            "scaleTargetRef": target, "minReplicas": 1, "maxReplicas": most, "behavior": behavior,
            "metrics": [{ "type": "External", "external": metric }],
        },
    });
    folder.attach(&format!("without-keda/{}.yaml", stem(&key)), &autoscaler);

    if folder.cluster.object(&key).is_none() {
        return folder.by_hand(
            &key,
            "remove `spec.replicas` from the file in Git, so that no sync sets it back.",
            folder.why_unknown(),
        );
    }
    // Adding it first lets the patch apply to a file that has none.
    let path = "/spec/replicas";
    folder.patch_in_git(&key, json!([{ "op": "add", "path": path, "value": most }, { "op": "remove", "path": path }]));
    folder.say(
        "The component also removes `spec.replicas` from Git, so that no sync sets it back. Never apply those patches in \
         `git-only` to the cluster. The first sync without the field can drop a Deployment to one replica: to avoid that, \
         first remove it with `kubectl apply edit-last-applied`, or let the autoscaler change it once under server-side apply.",
    );
}

/// Each engine counts once, however often it is scraped.
fn requests_query(namespace: &str, deployment: &str, gauges: [&str; 2]) -> String {
    let (namespace, pods) = (json!(namespace), pods_of(deployment));
    let by = |prefix: &str| {
        let series = |gauge| format!(r#"{{__name__=~"{gauge}",{prefix}namespace={namespace},{prefix}pod=~{pods}}}"#);
        gauges.map(|gauge| format!("sum(max by ({prefix}pod, engine, dp_rank) ({}))", series(gauge))).join(" + ")
    };
    format!("{} or {}", by("exported_"), by(""))
}

fn pods_of(deployment: &str) -> Value {
    let escaped =
        |letter: char| (!letter.is_alphanumeric() && letter != '-').then_some('\\').into_iter().chain([letter]);
    json!(deployment.chars().flat_map(escaped).collect::<String>() + "-[a-z0-9]+-[a-z0-9]{5}")
}

/// The holder is in `exported_pod` or in `pod`, as the scrape is set up.
fn gpu_query(namespace: &str, deployment: &str) -> String {
    let (namespace, pods) = (json!(namespace), pods_of(deployment));
    let by = |prefix: &str| {
        format!(
            "sum(max by ({prefix}pod) (avg_over_time({METRIC}{{{prefix}namespace={namespace},{prefix}pod=~{pods}}}[5m]) and {METRIC}))"
        )
    };
    format!("{} or {}", by("exported_"), by(""))
}
