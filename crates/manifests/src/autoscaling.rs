//! KEDA's ScaledObject on GPU load or on requests, and the same as a HorizontalPodAutoscaler.

use model::Server;
use plan::STABILIZATION;
use platform::{ModelServer, Operation};
use rules::Subject;
use serde_json::json;
use settings::Settings;

use crate::call::Call;
use crate::cluster::key_of;
use crate::folder::{Folder, stem};
use crate::query;
use crate::text::code;

/// Where the Prometheus Operator puts it. It stands in the files when the history came from no server.
const USUAL_PROMETHEUS: &str = "http://prometheus-operated.monitoring.svc:9090";

pub(crate) fn autoscale(
    folder: &mut Folder,
    subject: &Subject,
    [fewest, most]: [u32; 2],
    requests: Option<(Server, f64)>,
    settings: &Settings,
) {
    let (key, read) = (key_of(subject), &folder.cluster.facts.provenance);
    // Some of today's replicas may have been pending.
    let stated = folder.cluster.object(&key).and_then(|object| object["spec"]["replicas"].as_u64());
    let most = stated.unwrap_or(0).max(most.into());
    let (name, namespace) = (&*key.name, &*key.namespace);
    let by_requests = requests.and_then(|(server, each)| Some((ModelServer::of(server)?, read.server_labels?, each)));
    let (metric, query, threshold) = match by_requests {
        Some((server, labels, each)) => (
            "requests_in_flight",
            query::requests(&key, server.request_gauges, labels, read),
            format!("{:.2}", each.max(0.01)),
        ),
        None => (
            "gpu_load",
            query::gpu_load(&key, read),
            (settings.plan.target_load.0 * 100.0).round().max(1.0).to_string(),
        ),
    };
    let url = read.backend.as_ref().map_or(USUAL_PROMETHEUS, |backend| &backend.url);
    let mut trigger =
        json!({ "serverAddress": url, "query": query, "threshold": threshold, "ignoreNullValues": "false" });
    if let Some(backend) = read.backend.as_ref().filter(|backend| !backend.tenant_headers.is_empty()) {
        trigger["customHeaders"] = backend.tenant_headers.join(",").into();
    }
    if read.backend.as_ref().is_some_and(|backend| backend.needs_credential) {
        folder.warn(
            "Your Prometheus needs a credential, and none is written here. Give KEDA one in a TriggerAuthentication.",
        );
    }
    if folder.cluster.default_of("PROMETHEUS_URL").is_none() {
        folder.warn(&format!(
            "The files name {} as `serverAddress`. In Git, put in the URL at which KEDA reaches your Prometheus.",
            code(url)
        ));
    }
    folder.variables.insert("PROMETHEUS_URL");
    folder.check_hazards(&key, Operation::ScaleDown);
    folder.check_hazards(&key, Operation::Move);
    folder.check(format!("require_budgets_below {} {fewest}", folder.address(&key)));
    folder.check(format!("require_replicas_within {} {most}", folder.address(&key)));
    let wait = format!("await_rollout {}", folder.address(&key));
    folder.call(Call::new(format!("Waits until {} is ready.", code(&subject.path())), wait.clone()).undone_by(wait));
    let (metadata, target) = (
        json!({ "name": name, "namespace": namespace }),
        json!({ "apiVersion": "apps/v1", "kind": "Deployment", "name": name }),
    );
    let behavior = json!({ "scaleDown": { "stabilizationWindowSeconds": STABILIZATION.0 / 1000 } });
    folder.say(format!(
        "This needs KEDA. While its query gives nothing, today's replicas run. Without KEDA, apply the files in \
         `without-keda` instead, and have your metrics adapter serve the same query as `{metric}`."
    ));
    folder.create(json!({
        "apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": metadata,
        "spec": {
            "scaleTargetRef": target, "minReplicaCount": fewest, "maxReplicaCount": most,
            "fallback": { "failureThreshold": 3, "replicas": most },
            "advanced": { "restoreToOriginalReplicaCount": true, "horizontalPodAutoscalerConfig": { "behavior": behavior } },
            "triggers": [{
                "type": "prometheus", "metricType": "AverageValue",
                "metadata": trigger,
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
            "scaleTargetRef": target, "minReplicas": fewest, "maxReplicas": most, "behavior": behavior,
            "metrics": [{ "type": "External", "external": metric }],
        },
    });
    folder.attach(&format!("without-keda/{}.yaml", stem(&key)), &autoscaler);

    folder.say(
        "A sync from Git sets `spec.replicas` back to today's count, and the saving waits until the autoscaler has lowered \
         it again. Have your GitOps tool ignore that field. Do not just remove it from Git: the next sync would drop the \
         Deployment to one replica.",
    );
}
