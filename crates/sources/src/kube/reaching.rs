//! Reaches a store in a cluster: by the API server's proxy, else by a port-forward, else by OpenShift's route.

use model::Span;
use objects::{ApiKind, Pod};
use reqwest::Certificate;
use serde_json::Value;

use super::{Api, ApiError, Candidate, Tunnel, escaped};
use crate::store::{Address, Keyring, MetricNames, Route, Store, StoreError};

const OPENSHIFT_ROUTE: &str = "/apis/route.openshift.io/v1/namespaces/openshift-monitoring/routes/thanos-querier";
/// The authority of a cluster's routes, which every user may read.
const OPENSHIFT_AUTHORITY: &str = "/api/v1/namespaces/openshift-config-managed/configmaps/default-ingress-cert";

/// A store that answered.
pub struct Reached {
    /// The connection to it.
    pub store: Store,
    /// What it has in the window.
    pub metrics: MetricNames,
}

/// Why a store did not answer.
pub struct Unreached {
    /// What went wrong on each way to it.
    pub reasons: String,
    /// Whether the API server would have let another user through.
    pub is_denied: bool,
    /// Whether it asked for a credential.
    pub wants_credentials: bool,
}

impl From<StoreError> for Unreached {
    fn from(error: StoreError) -> Self {
        Self { reasons: format!("it {error}"), is_denied: false, wants_credentials: false }
    }
}

/// A way to a store, given what stands before its `/api/v1`.
type Way = fn(&Api, &Candidate, &Keyring, &str) -> Result<Store, String>;

impl Api {
    /// The store behind `candidate`, or why each way to it failed.
    ///
    /// Anyone who may create a service can make one that looks like a store. So only OpenShift's own gets a credential.
    pub fn reach(&self, candidate: &Candidate, keyring: &Keyring, window: Span) -> Result<Reached, Unreached> {
        if candidate.is_openshift() && self.is_openshift() {
            return self.reach_with(candidate, &keyring.or_as_user_of(self), window);
        }
        self.reach_with(candidate, &keyring.without_secrets(), window)
    }

    /// Whether the cluster is OpenShift, which keeps its users out of the namespaces that start with `openshift-`.
    pub fn is_openshift(&self) -> bool {
        self.resource(&ApiKind::new("route.openshift.io", "Route")).is_ok_and(|resource| resource.is_some())
    }

    fn reach_with(&self, candidate: &Candidate, keyring: &Keyring, window: Span) -> Result<Reached, Unreached> {
        let ways: [(&str, bool, Way); 3] = [
            ("the API server's proxy", !keyring.needs_own_connection(), Self::by_proxy),
            ("a port-forward", true, Self::by_tunnel),
            ("its route", candidate.is_openshift(), Self::by_route),
        ];
        let (mut failures, mut errors) = (Vec::new(), Vec::new());
        for (way, _, open) in ways.into_iter().filter(|(_, applies, _)| *applies) {
            let mut failure = String::new();
            for prefix in candidate.install().prefixes {
                let store = match open(self, candidate, keyring, prefix) {
                    Ok(store) => store.named(format!("{candidate} (by {way})")).at(url_in_cluster(candidate, prefix)),
                    Err(reason) => {
                        failure = reason;
                        break;
                    }
                };
                match store.metric_names(window) {
                    Ok(metrics) => return Ok(Reached { store, metrics }),
                    Err(error) => {
                        failure = format!("it {error}");
                        if !matches!(errors.push_mut(error), StoreError::NotAStore(_) | StoreError::Redirected(_)) {
                            break;
                        }
                    }
                }
            }
            failures.push(format!("by {way}, {failure}"));
        }
        Err(Unreached {
            reasons: failures.join("; "),
            is_denied: errors.iter().any(|error| matches!(error, StoreError::Forbidden(_))),
            wants_credentials: errors
                .iter()
                .any(|error| matches!(error, StoreError::Denied(_) | StoreError::Redirected(_))),
        })
    }

    fn by_proxy(&self, candidate: &Candidate, keyring: &Keyring, prefix: &str) -> Result<Store, String> {
        let scheme = if is_encrypted(candidate) { "https:" } else { "" };
        let target = match &candidate.pod {
            Some(pod) => format!("pods/{scheme}{}:{}", escaped(&pod.metadata.name), port_of(pod, candidate)),
            None => format!("services/{scheme}{}:{}", escaped(&candidate.service), candidate.port.port),
        };
        let path = format!("/api/v1/namespaces/{}/{target}/proxy{prefix}", escaped(&candidate.namespace));
        let route = Route::Proxied { api: self.clone(), path, resource: candidate.proxy() };
        Ok(Store::by(route, keyring.clone(), None))
    }

    fn by_tunnel(&self, candidate: &Candidate, keyring: &Keyring, prefix: &str) -> Result<Store, String> {
        let pods = candidate.pod.clone().map_or_else(|| self.pods_behind(candidate), |pod| Ok(vec![pod]));
        let pod = pods.map_err(of_server)?.into_iter().find(|pod| &*pod.status.phase == "Running");
        let pod = pod.ok_or("no running pod is known behind it")?;
        let tunnel = Tunnel::open(self, &candidate.namespace, &pod.metadata.name, port_of(&pod, candidate))
            .map_err(of_server)?;
        let scheme = if is_encrypted(candidate) { "https" } else { "http" };
        let address = address(&format!("{scheme}://{}{prefix}", tunnel.address))?;
        // The API server vouches for the pod, whose certificate can't be for the tunnel's address.
        let mut keyring = keyring.clone();
        (keyring.transport.is_insecure, keyring.transport.proxy) = (true, None);
        Ok(Store::by(Route::Direct(address), keyring, Some(tunnel)))
    }

    fn by_route(&self, _: &Candidate, keyring: &Keyring, prefix: &str) -> Result<Store, String> {
        let route: Value = self.json(OPENSHIFT_ROUTE).map_err(of_server)?;
        let host = route["spec"]["host"].as_str().ok_or("the route has no host")?;
        let authority: Value = self.json(OPENSHIFT_AUTHORITY).unwrap_or_default();
        let bundle = authority["data"]["ca-bundle.crt"].as_str().unwrap_or_default();
        let mut keyring = keyring.clone();
        keyring.transport.authorities.extend(Certificate::from_pem_bundle(bundle.as_bytes()).unwrap_or_default());
        Ok(Store::by(Route::Direct(address(&format!("https://{host}{prefix}"))?), keyring, None))
    }
}

/// The URL by which a pod reaches the service.
fn url_in_cluster(candidate: &Candidate, prefix: &str) -> String {
    let scheme = if is_encrypted(candidate) { "https" } else { "http" };
    format!("{scheme}://{}.{}.svc:{}{prefix}", candidate.service, candidate.namespace, candidate.port.port)
}

fn is_encrypted(candidate: &Candidate) -> bool {
    candidate.is_openshift() || candidate.port.name.contains("https") || [443, 8443].contains(&candidate.port.port)
}

/// The port of `pod` to which the service leads.
fn port_of(pod: &Pod, candidate: &Candidate) -> u16 {
    let target = &candidate.port.target_port;
    let named = pod.ports().find(|port| *target == *port.name).map(|port| port.container_port);
    named.or_else(|| target.as_u64()?.try_into().ok()).unwrap_or(candidate.port.port)
}

fn address(url: &str) -> Result<Address, String> {
    url.parse().map_err(|error: crate::AddressError| error.to_string())
}

fn of_server(error: ApiError) -> String {
    format!("the API server {error}")
}
