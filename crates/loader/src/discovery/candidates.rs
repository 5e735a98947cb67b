//! Finds the services that may be a metrics backend, by the labels that the usual installs give them.

use std::collections::BTreeMap;
use std::fmt;

use model::Name;
use objects::{Map, Metadata, Object, Pod};
use serde::Deserialize;
use serde_json::Value;
use wildmatch::WildMatch;

use kubernetes::{Api, ApiError, Resource};

const NAME: &str = "app.kubernetes.io/name";
const COMPONENT: &str = "app.kubernetes.io/component";
/// Stands for the service's own name among its labels.
const OWN_NAME: &str = "";
const PORT_NAMES: [&str; 4] = ["web", "http-web", "http", "http-metrics"];
/// Pods that differ in these have different series.
const SERVER: &str = "operator.prometheus.io/name";
const SHARD: &str = "operator.prometheus.io/shard";

pub(super) struct Install {
    product: &'static str,
    /// Patterns, in which `*` stands for any text.
    labels: &'static [(&'static str, &'static str)],
    ports: &'static [u16],
    /// What may stand before `/api/v1`.
    pub prefixes: &'static [&'static str],
}

const fn install(
    product: &'static str,
    labels: &'static [(&'static str, &'static str)],
    ports: &'static [u16],
    prefixes: &'static [&'static str],
) -> Install {
    Install { product, labels, ports, prefixes }
}

const PLAIN: &[&str] = &["", "/prometheus"];

/// Of two backends with the same series the earlier is read. Prometheus is first, since only it has fast remote read.
#[rustfmt::skip]
static INSTALLS: &[Install] = &[
    install("Prometheus",      &[("app", "*-prometheus")],                                   &[9090],             PLAIN),
    install("Prometheus",      &[(NAME, "*prometheus"), (COMPONENT, "prometheus")],          &[9090],             PLAIN),
    install("Prometheus",      &[(NAME, "prometheus"), (COMPONENT, "server")],               &[80, 9090],         PLAIN),
    install("Prometheus",      &[("app", "prometheus"), ("component", "server")],            &[80, 9090],         PLAIN),
    install("Prometheus",      &[("operated-prometheus", "true")],                           &[9090],             PLAIN),
    install("Thanos",          &[(NAME, "thanos-query")],                                    &[9090, 10902, 9091], PLAIN),
    install("Thanos",          &[(NAME, "thanos"), (COMPONENT, "query")],                    &[9090, 10902],      PLAIN),
    install("Mimir",           &[(NAME, "mimir"), (COMPONENT, "gateway")],                   &[80],               &["/prometheus"]),
    install("Mimir",           &[(NAME, "mimir"), (COMPONENT, "nginx")],                     &[80],               &["/prometheus"]),
    install("Mimir",           &[(NAME, "mimir"), (COMPONENT, "query-frontend")],            &[8080],             &["/prometheus"]),
    install("VictoriaMetrics", &[(NAME, "vmsingle")],                                        &[8428, 8429],       &[""]),
    install("VictoriaMetrics", &[(NAME, "victoria-metrics-single")],                         &[8428],             &[""]),
    install("VictoriaMetrics", &[(NAME, "vmselect")],                                        &[8481],             &["/select/0/prometheus"]),
    install("VictoriaMetrics", &[("app", "vmselect")],                                       &[8481],             &["/select/0/prometheus"]),
    install("Google's proxy",  &[(OWN_NAME, "frontend")],                                    &[9090],             &[""]),
    install("Prometheus",      &[(OWN_NAME, "*prometheus")],                                 &[9090, 80],         PLAIN),
    install("Prometheus",      &[(OWN_NAME, "*prometheus-server")],                          &[9090, 80],         PLAIN),
    install("Thanos",          &[(OWN_NAME, "thanos-querier")],                              &[9091],             &[""]),
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Service {
    metadata: Metadata,
    spec: ServiceSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServiceSpec {
    selector: Map,
    ports: Vec<Port>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Port {
    pub name: String,
    pub port: u16,
    /// A number, or the name of a container's port.
    pub target_port: Value,
}

/// A service that may be a metrics backend.
#[derive(Clone, Default)]
pub(super) struct Candidate {
    /// The service's namespace.
    pub namespace: Name,
    /// The service's name.
    pub service: Name,
    /// The pod to ask, where those behind the service have different series.
    pub(super) pod: Option<Pod>,
    /// Why it is not known whether the service has shards.
    pub doubt: Option<ApiError>,
    pub(super) port: Port,
    first_pod: Option<Name>,
    selector: Map,
    rank: usize,
}

impl Candidate {
    fn of(service: Service) -> Option<Self> {
        let Service { metadata, spec } = service;
        INSTALLS.iter().enumerate().find_map(|(rank, install)| {
            let has = |(key, pattern): &(&str, &str)| {
                let value = if *key == OWN_NAME { Some(&metadata.name) } else { metadata.labels.get(*key) };
                value.is_some_and(|value| WildMatch::new(pattern).matches(value))
            };
            let by_number = install.ports.iter().find_map(|number| spec.ports.iter().find(|port| port.port == *number));
            // A name alone is too little to go by, without the usual port.
            let by_name =
                || spec.ports.iter().find(|port| install.labels[0].0 != OWN_NAME && PORT_NAMES.contains(&&*port.name));
            let port = by_number.or_else(by_name).filter(|_| install.labels.iter().all(has))?.clone();
            let (namespace, service) = (metadata.namespace.clone(), metadata.name.clone());
            Some(Self { namespace, service, port, selector: spec.selector.clone(), rank, ..Self::default() })
        })
    }

    /// OpenShift's, for a user who may not list its services.
    pub fn of_openshift() -> Self {
        let (namespace, service) = ("openshift-monitoring".into(), "thanos-querier".into());
        let port = Port { port: 9091, ..Port::default() };
        Self { namespace, service, port, rank: INSTALLS.len() - 1, ..Self::default() }
    }

    /// Whether it is OpenShift's own, the only one that is trusted with the user's token.
    pub fn is_openshift(&self) -> bool {
        (&*self.namespace, &*self.service) == ("openshift-monitoring", "thanos-querier")
    }

    /// Whether both are shards of one Prometheus, each with a part of its series.
    pub fn is_shard_beside(&self, other: &Candidate) -> bool {
        let server = |candidate: &Candidate| candidate.pod.as_ref().map(|pod| pod.metadata.labels.get(SERVER).cloned());
        (&self.namespace, &self.service) == (&other.namespace, &other.service)
            && server(self).is_some()
            && server(self) == server(other)
    }

    /// Whether both lead to one pod, as the two services of an operator's Prometheus do.
    pub fn is_same_server(&self, other: &Candidate) -> bool {
        self.first_pod.is_some() && (&self.namespace, &self.first_pod) == (&other.namespace, &other.first_pod)
    }

    /// The resource by which RBAC names the API server's proxy to it.
    pub fn proxy(&self) -> &'static str {
        if self.pod.is_some() { "pods/proxy" } else { "services/proxy" }
    }

    /// Its place in the order of preference.
    pub fn rank(&self) -> (usize, &Name, &Name) {
        (self.rank, &self.namespace, &self.service)
    }

    pub(super) fn install(&self) -> &'static Install {
        &INSTALLS[self.rank]
    }
}

impl fmt::Display for Candidate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.pod.as_ref().map_or(&self.service, |pod| &pod.metadata.name);
        write!(f, "{} {}/{name}:{}", self.install().product, self.namespace, self.port.port)
    }
}

/// The services in `namespace`, or in all, that may be a metrics backend.
pub(super) fn list_candidates(api: &Api, namespace: Option<&str>) -> Result<Vec<Candidate>, ApiError> {
    let mut found = Vec::new();
    api.list_json(&Resource::core("Service"), namespace, "", &mut |json| {
        found.extend(Service::deserialize(json).ok().and_then(Candidate::of));
    })?;
    Ok(found.into_iter().flat_map(|candidate| by_server(api, candidate)).collect())
}

/// A service over several servers or shards answers each request from any one, so these are asked one by one.
fn by_server(api: &Api, candidate: Candidate) -> Vec<Candidate> {
    let key = |pod: &Pod| [SERVER, SHARD].map(|key| pod.metadata.labels.get(key).cloned());
    let pods = match pods_behind(api, &candidate) {
        Ok(pods) => pods,
        // Whoever may not list pods is told so already.
        Err(ApiError::Forbidden(_)) => Vec::new(),
        Err(error) => return vec![Candidate { doubt: Some(error), ..candidate }],
    };
    let servers: BTreeMap<_, Pod> = pods.into_iter().rev().map(|pod| (key(&pod), pod)).collect();
    let are_several = servers.len() > 1;
    let at_pod = |pod: Pod| Candidate {
        first_pod: Some(pod.metadata.name.clone()),
        pod: are_several.then_some(pod),
        ..candidate.clone()
    };
    if servers.is_empty() { vec![candidate] } else { servers.into_values().map(at_pod).collect() }
}

/// The pods behind a service that have not ended: the ready ones, then the running ones, then the rest.
pub(super) fn pods_behind(api: &Api, candidate: &Candidate) -> Result<Vec<Pod>, ApiError> {
    let selector: Vec<String> = candidate.selector.iter().map(|(key, value)| format!("{key}={value}")).collect();
    let (resource, mut pods) = (Resource::core("Pod"), Vec::new());
    if !selector.is_empty() {
        api.list_json(&resource, Some(&candidate.namespace), &selector.join(","), &mut |json| {
            if let Ok(Object::Pod(pod)) = Object::of(&resource.kind, json) {
                pods.extend(matches!(&*pod.status.phase, "Running" | "Pending").then_some(pod));
            }
        })?;
    }
    pods.sort_by_key(|pod| (pod.condition("Ready").is_none(), &*pod.status.phase != "Running"));
    Ok(pods)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn found(name: &str, labels: Value, port: u16) -> Option<String> {
        let ports = json!([{ "name": "grpc", "port": 10901 }, { "name": "other", "port": port }]);
        let service =
            json!({ "metadata": { "namespace": "m", "name": name, "labels": labels }, "spec": { "ports": ports } });
        let candidate = Candidate::of(Service::deserialize(service).unwrap())?;
        Some(format!("{candidate}{}", candidate.install().prefixes[0]))
    }

    #[test]
    fn the_usual_installs_are_found_with_their_ports_and_prefixes() {
        let cases = [
            (json!({ "app": "kube-prometheus-stack-prometheus" }), 9090, "Prometheus m/s:9090"),
            (json!({ NAME: "prometheus", COMPONENT: "server" }), 80, "Prometheus m/s:80"),
            (json!({ NAME: "thanos", COMPONENT: "query" }), 10902, "Thanos m/s:10902"),
            (json!({ NAME: "mimir", COMPONENT: "query-frontend" }), 8080, "Mimir m/s:8080/prometheus"),
            (json!({ NAME: "vmselect" }), 8481, "VictoriaMetrics m/s:8481/select/0/prometheus"),
        ];
        cases.into_iter().for_each(|(labels, port, expected)| assert_eq!(found("s", labels, port).unwrap(), expected));
    }

    #[test]
    fn their_neighbours_are_not() {
        assert_eq!(found("s", json!({ "app": "kube-prometheus-stack-alertmanager" }), 9090), None);
        assert_eq!(found("s", json!({ NAME: "thanos", COMPONENT: "storegateway" }), 10902), None);
        assert_eq!(found("frontend", json!({}), 80), None);
    }
}
