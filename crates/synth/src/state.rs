//! What kube-state-metrics would send.

use std::collections::{BTreeMap, BTreeSet};

use model::{Millis, Span, Time};

use crate::draft::Value;
use crate::{Draft, Fleet, Node, Pod, Volume};

const PHASES: [&str; 5] = ["Pending", "Running", "Succeeded", "Failed", "Unknown"];
pub(crate) const GIB: f64 = 1024.0 * 1024.0 * 1024.0;
const ONE: Value = Value::Constant(1.0);

pub(crate) fn drafts(fleet: &Fleet) -> Vec<Draft> {
    let exporters: Vec<Pod> = fleet.nodes.iter().filter_map(Node::exporter).collect();
    let nodes = fleet.nodes.iter().flat_map(|node| of_node(node, fleet));
    let pods = fleet.pods.iter().chain(&exporters).flat_map(|pod| of_pod(pod, fleet));
    nodes.chain(pods).chain(of_owners(fleet)).chain(of_queued_jobs(fleet)).collect()
}

fn series(name: &str, cluster: &str, span: Span, value: Value) -> Draft {
    Draft::new(&format!("kube_{name}"), span, value).with_all([
        ("job", "kube-state-metrics"),
        ("instance", "192.0.2.10:8080"),
        ("cluster", cluster),
    ])
}

fn of_node(node: &Node, fleet: &Fleet) -> Vec<Draft> {
    let span = fleet.span(node.hours);
    let state =
        |name: &str, value| series(&format!("node_{name}"), &node.cluster, span, value).with("node", &node.name);
    let mut drafts = vec![
        state("info", ONE).with("provider_id", &node.provider_id).with("system_uuid", &node.uuid("system")),
        state("labels", ONE).with_all(prefixed("label", node.all_labels())),
        state("annotations", ONE).with_all(prefixed("annotation", &node.annotations)),
        state("created", seconds(span.start)),
    ];
    if node.is_tainted() {
        drafts.push(state("spec_taint", ONE).with("key", "nvidia.com/gpu").with("effect", "NoSchedule"));
    }
    let (cpus, memory_gib, others) = node.offered();
    for (resource, amount) in resources(cpus, memory_gib, others) {
        let sound = if resource.contains("gpu") { amount - node.unhealthy } else { amount };
        let amounts = [("status_capacity", amount), ("status_allocatable", sound)];
        drafts.extend(amounts.map(|(name, amount)| state(name, Value::Constant(amount)).with("resource", &resource)));
    }
    if let Some(down) = node.not_ready.map(|hours| fleet.span(Some(hours))) {
        for (status, when_down) in [("true", false), ("unknown", true)] {
            let value = Value::varying(move |time| f64::from(down.contains(time) == when_down));
            drafts.push(state("status_condition", value).with_all([("condition", "Ready"), ("status", status)]));
        }
    }
    drafts
}

fn of_pod(pod: &Pod, fleet: &Fleet) -> Vec<Draft> {
    let (runs, exists) = (fleet.span(pod.hours), fleet.existence(pod));
    let ((namespace, name), uid) = (pod.namespace_and_name(), pod.uid());
    let during = |span, metric: &str, value| {
        series(&format!("pod_{metric}"), &pod.cluster, span, value).with_all([
            ("namespace", namespace),
            ("pod", name),
            ("uid", &uid),
        ])
    };
    let state = |metric: &str, value| during(exists, metric, value);
    let (kind, owner) = direct_owner(pod, fleet);
    let mut drafts = vec![
        state("info", ONE).with_all([
            ("node", pod.node.as_str()),
            ("created_by_kind", kind),
            ("created_by_name", &owner),
        ]),
        state("owner", ONE).with_all([("owner_kind", kind), ("owner_name", &owner)]),
        state("labels", ONE).with_all(prefixed("label", &pod.labels)),
        state("annotations", ONE).with_all(prefixed("annotation", &pod.annotations)),
    ];
    for phase in PHASES {
        let (before, after) =
            (f64::from(phase == pod.phase), f64::from(phase == pod.ends.as_ref().unwrap_or(&pod.phase)));
        let value = if before == after {
            Value::Constant(before)
        } else {
            Value::varying(move |time| if time < runs.end { before } else { after })
        };
        drafts.push(state("status_phase", value).with("phase", phase));
    }
    drafts.extend(fleet.has_claim(pod).then(|| state("resourceclaim_info", ONE).with("claim_name", "gpu")));
    let ended = Span::new(runs.end, exists.end);
    drafts.extend((!pod.node.is_empty()).then(|| state("start_time", seconds(runs.start))));
    drafts.push(during(ended, "completion_time", seconds(runs.end)));
    drafts.extend(pod.reason.as_ref().map(|reason| during(ended, "status_reason", ONE).with("reason", reason)));
    drafts.extend(troubles(pod, runs, &during));

    let mut request = |metric: &str, container: &str, requests: Vec<(String, f64)>| {
        let labels =
            |resource| [("container", container.to_owned()), ("node", pod.node.clone()), ("resource", resource)];
        drafts.extend(
            requests
                .into_iter()
                .map(|(resource, amount)| state(metric, Value::Constant(amount)).with_all(labels(resource))),
        );
    };
    request("container_resource_requests", "main", resources(pod.cpus, pod.memory_gib, fleet.requests_of(pod)));
    request("init_container_resource_requests", "init", resources(0.0, 0.0, pod.init_requests.clone()));
    for (sidecar, requests) in &pod.sidecars {
        request("init_container_resource_requests", sidecar, resources(0.0, 0.0, requests.clone()));
    }
    drafts.extend(
        pod.sidecars.keys().map(|sidecar| {
            state("init_container_info", ONE).with("container", sidecar).with("restart_policy", "Always")
        }),
    );
    drafts
}

/// Its readiness, its waits, its restarts and its volume.
fn troubles(pod: &Pod, runs: Span, during: &dyn Fn(Span, &str, Value) -> Draft) -> Vec<Draft> {
    let of_main = |span, metric: &str, value| {
        during(span, &format!("container_status_{metric}"), value).with("container", "main")
    };
    let (mut drafts, mut waits) = (Vec::new(), vec![runs]);
    if let Some(ready) = pod.ready_after.map(|hours| runs.start + Millis::from_hours(hours)) {
        drafts.push(
            during(runs, "status_ready", Value::varying(move |time| f64::from(time >= ready)))
                .with("condition", "true"),
        );
    }
    if let Some(round) = pod.restarts_every.map(|minutes| Millis::from_hours(minutes / 60.0)) {
        drafts.push(of_main(
            runs,
            "restarts_total",
            Value::varying(move |time| ((time - runs.start).0 / round.0) as f64),
        ));
        drafts.push(
            of_main(Span::new(runs.start + round, runs.end), "last_terminated_reason", ONE).with("reason", "OOMKilled"),
        );
        let ends = (1..).map(|count| runs.start + round * count).take_while(|end| *end <= runs.end);
        waits = ends.map(|end| Span::new(end - Millis(round.0 / 2), end)).collect();
    }
    if let Some(reason) = &pod.waiting {
        drafts.extend(waits.iter().map(|span| of_main(*span, "waiting_reason", ONE).with("reason", reason)));
    }
    let mount = |volume: &Volume| {
        during(runs, "spec_volumes_persistentvolumeclaims_info", ONE).with("persistentvolumeclaim", &volume.name)
    };
    drafts.extend(pod.volume.as_ref().map(mount));
    drafts
}

pub(crate) fn workload(pod: &Pod) -> &str {
    pod.workload.as_deref().unwrap_or(pod.namespace_and_name().1)
}

pub(crate) fn direct_owner<'a>(pod: &'a Pod, fleet: &Fleet) -> (&'a str, String) {
    match pod.kind.as_str() {
        "" => ("", String::new()),
        "Deployment" => ("ReplicaSet", format!("{}-{}", workload(pod), pod.version)),
        "CronJob" => ("Job", format!("{}-{}", workload(pod), fleet.span(pod.hours).start.0 / 60_000)),
        kind => (kind, workload(pod).to_owned()),
    }
}

fn of_owners(fleet: &Fleet) -> Vec<Draft> {
    let links: BTreeSet<_> = fleet
        .pods
        .iter()
        .map(|pod| {
            (&pod.cluster, pod.namespace_and_name().0, direct_owner(pod, fleet).1, pod.kind.as_str(), workload(pod))
        })
        .collect();
    let link = |(cluster, namespace, child, kind, name): (&String, &str, String, &str, &str)| {
        let (metric, label) = match kind {
            "Deployment" => ("replicaset_owner", "replicaset"),
            "CronJob" => ("job_owner", "job_name"),
            _ => return None,
        };
        let labels = [
            ("namespace", namespace),
            (label, &child),
            ("owner_kind", kind),
            ("owner_name", name),
            ("owner_is_controller", "true"),
        ];
        Some(series(metric, cluster, fleet.span(None), ONE).with_all(labels))
    };
    links.into_iter().filter_map(link).collect()
}

/// Of a Job with several pods, only one may say how long it waited.
fn of_queued_jobs(fleet: &Fleet) -> impl Iterator<Item = Draft> {
    fleet.pods.iter().filter_map(|pod| Some((pod, pod.waited?))).flat_map(|(pod, hours)| {
        let (exists, (_, job)) = (fleet.existence(pod), direct_owner(pod, fleet));
        let span = Span::new(exists.start - Millis::from_hours(hours), exists.end);
        let is_suspended = Value::varying(move |time| f64::from(time < exists.start));
        [("job_created", seconds(span.start)), ("job_status_suspended", is_suspended)].map(|(metric, value)| {
            series(metric, &pod.cluster, span, value)
                .with("namespace", pod.namespace_and_name().0)
                .with("job_name", &job)
        })
    })
}

fn resources(cpus: f64, memory_gib: f64, others: BTreeMap<String, f64>) -> Vec<(String, f64)> {
    let host = [("cpu".to_owned(), cpus), ("memory".to_owned(), memory_gib * GIB)]
        .into_iter()
        .filter(|(_, amount)| *amount > 0.0);
    // A resource's name keeps its letter case, unlike a label's.
    let spelled = |name: String| name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    host.chain(others.into_iter().map(|(name, amount)| (spelled(name), amount))).collect()
}

fn prefixed<K: AsRef<str>, V>(prefix: &str, labels: impl IntoIterator<Item = (K, V)>) -> Vec<(String, V)> {
    labels.into_iter().map(|(key, value)| (format!("{prefix}_{}", sanitized(key.as_ref())), value)).collect()
}

fn sanitized(name: &str) -> String {
    let spell = |letter: char| match letter {
        'A'..='Z' => format!("_{}", letter.to_ascii_lowercase()),
        letter if letter.is_ascii_alphanumeric() => letter.to_string(),
        _ => "_".to_owned(),
    };
    name.chars().map(spell).collect()
}

fn seconds(time: Time) -> Value {
    Value::Constant(time.0 as f64 / 1000.0)
}
