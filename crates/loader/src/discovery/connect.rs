//! Reaches a backend in a cluster: straight from a pod, by the API server's proxy, by a port-forward, or by OpenShift's route.

use std::net::{IpAddr, SocketAddr, TcpStream};
use std::time::Duration;

use http::Request;
use kubernetes::{Api, ApiError, Tunnel, escaped};
use model::Span;
use objects::{ApiKind, Pod};
use prometheus::{Backend, BackendError, Keyring, MetricNames, Proxy, Route};
use reqwest::Certificate;
use serde_json::Value;
use transport::{Address, Response};

use super::candidates::{Candidate, pods_behind};

const OPENSHIFT_ROUTE: &str = "/apis/route.openshift.io/v1/namespaces/openshift-monitoring/routes/thanos-querier";
/// The authority of a cluster's routes, which every user may read.
const OPENSHIFT_AUTHORITY: &str = "/api/v1/namespaces/openshift-config-managed/configmaps/default-ingress-cert";
/// A network policy drops packets without a word, and the API server may still get through.
const POD_TIMEOUT: Duration = Duration::from_secs(2);

/// A backend that answered.
pub(super) struct Reached {
    /// The connection to it.
    pub backend: Backend,
    /// What it has in the window.
    pub metrics: MetricNames,
}

/// Why a backend did not answer.
pub(super) struct Unreached {
    /// What went wrong on each way to it.
    pub reasons: String,
    /// Whether the API server would have let another user through.
    pub is_denied: bool,
    /// Whether it asked for a credential.
    pub wants_credentials: bool,
}

impl From<BackendError> for Unreached {
    fn from(error: BackendError) -> Self {
        Self { reasons: format!("it {error}"), is_denied: false, wants_credentials: false }
    }
}

/// A way to a backend, given what stands before its `/api/v1`.
type Connector = fn(&Api, &Candidate, &Keyring, &str) -> Result<Backend, String>;

/// The backend behind `candidate`, or why each way to it failed.
///
/// Anyone who may create a service can make one that looks like a backend. So only OpenShift's own gets a credential.
pub(super) fn reach(api: &Api, candidate: &Candidate, keyring: &Keyring, window: Span) -> Result<Reached, Unreached> {
    if candidate.is_openshift() && is_openshift(api) {
        let user = api.clone();
        return reach_with(api, candidate, &keyring.or_cluster_token(move || user.token()), window);
    }
    reach_with(api, candidate, &keyring.without_secrets(), window)
}

/// Whether the cluster is OpenShift, which keeps its users out of the namespaces that start with `openshift-`.
pub(super) fn is_openshift(api: &Api) -> bool {
    api.resource(&ApiKind::new("route.openshift.io", "Route")).is_ok_and(|resource| resource.is_some())
}

fn reach_with(api: &Api, candidate: &Candidate, keyring: &Keyring, window: Span) -> Result<Reached, Unreached> {
    let ways: [(&str, bool, Connector); 4] = [
        // Remote read is a POST, which through the API server would need the right to write.
        ("its pod's address", api.is_own_cluster() && !is_encrypted(candidate), by_pod_address),
        ("the API server's proxy", !keyring.needs_own_connection(), by_proxy),
        ("a port-forward", true, by_tunnel),
        ("its route", candidate.is_openshift(), by_route),
    ];
    let (mut failures, mut errors) = (Vec::new(), Vec::new());
    for (way, _, open) in ways.into_iter().filter(|(_, applies, _)| *applies) {
        let mut failure = String::new();
        for prefix in candidate.install().prefixes {
            let backend = match open(api, candidate, keyring, prefix) {
                Ok(backend) => backend.named(format!("{candidate} (by {way})"), url_in_cluster(candidate, prefix)),
                Err(reason) => {
                    failure = reason;
                    break;
                }
            };
            match backend.metric_names(window) {
                Ok(metrics) => return Ok(Reached { backend, metrics }),
                Err(error) => {
                    failure = format!("it {error}");
                    if !matches!(errors.push_mut(error), BackendError::NotPrometheus(_) | BackendError::Redirected(_)) {
                        break;
                    }
                }
            }
        }
        failures.push(format!("by {way}, {failure}"));
    }
    Err(Unreached {
        reasons: failures.join("; "),
        is_denied: errors.iter().any(|error| matches!(error, BackendError::Forbidden(_))),
        wants_credentials: errors
            .iter()
            .any(|error| matches!(error, BackendError::Denied(_) | BackendError::Redirected(_))),
    })
}

/// Not by the service's name: anyone who may create a service can make that lead out of the cluster.
fn by_pod_address(api: &Api, candidate: &Candidate, keyring: &Keyring, prefix: &str) -> Result<Backend, String> {
    let pod = running_pod(api, candidate)?;
    let ip: IpAddr = pod.status.pod_ip.as_ref().and_then(|ip| ip.parse().ok()).ok_or("its pod has no address")?;
    let socket = SocketAddr::new(ip, port_of(&pod, candidate));
    TcpStream::connect_timeout(&socket, POD_TIMEOUT).map_err(|error| format!("it can't be reached: {error}"))?;
    let address = address(&format!("http://{socket}{prefix}"))?;
    let mut keyring = keyring.clone();
    keyring.transport.proxy = Some(reqwest::Proxy::custom(|_| None::<&str>));
    Ok(Backend::by(Route::Direct(address), keyring))
}

fn by_proxy(api: &Api, candidate: &Candidate, keyring: &Keyring, prefix: &str) -> Result<Backend, String> {
    let scheme = if is_encrypted(candidate) { "https:" } else { "" };
    let target = match &candidate.pod {
        Some(pod) => format!("pods/{scheme}{}:{}", escaped(&pod.metadata.name), port_of(pod, candidate)),
        None => format!("services/{scheme}{}:{}", escaped(&candidate.service), candidate.port.port),
    };
    let path = format!("/api/v1/namespaces/{}/{target}/proxy{prefix}", escaped(&candidate.namespace));
    let route = Route::Proxied { proxy: Box::new(ApiProxy(api.clone())), path, resource: candidate.proxy() };
    Ok(Backend::by(route, keyring.clone()))
}

fn by_tunnel(api: &Api, candidate: &Candidate, keyring: &Keyring, prefix: &str) -> Result<Backend, String> {
    let pod = running_pod(api, candidate)?;
    let tunnel =
        Tunnel::open(api, &candidate.namespace, &pod.metadata.name, port_of(&pod, candidate)).map_err(of_server)?;
    let scheme = if is_encrypted(candidate) { "https" } else { "http" };
    let address = address(&format!("{scheme}://{}{prefix}", tunnel.address))?;
    // The API server vouches for the pod, whose certificate can't be for the tunnel's address.
    let mut keyring = keyring.clone();
    (keyring.transport.is_insecure, keyring.transport.proxy) = (true, None);
    Ok(Backend::by(Route::Direct(address), keyring).keeping_open(tunnel))
}

fn by_route(api: &Api, _: &Candidate, keyring: &Keyring, prefix: &str) -> Result<Backend, String> {
    let route: Value = api.json(OPENSHIFT_ROUTE).map_err(of_server)?;
    let host = route["spec"]["host"].as_str().ok_or("the route has no host")?;
    let authority: Value = api.json(OPENSHIFT_AUTHORITY).unwrap_or_default();
    let bundle = authority["data"]["ca-bundle.crt"].as_str().unwrap_or_default();
    let mut keyring = keyring.clone();
    keyring.transport.authorities.extend(Certificate::from_pem_bundle(bundle.as_bytes()).unwrap_or_default());
    Ok(Backend::by(Route::Direct(address(&format!("https://{host}{prefix}"))?), keyring))
}

fn running_pod(api: &Api, candidate: &Candidate) -> Result<Pod, String> {
    let pods = candidate.pod.clone().map_or_else(|| pods_behind(api, candidate), |pod| Ok(vec![pod]));
    let pod = pods.map_err(of_server)?.into_iter().find(|pod| &*pod.status.phase == "Running");
    Ok(pod.ok_or("no running pod is known behind it")?)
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
    url.parse().map_err(|error: transport::AddressError| error.to_string())
}

fn of_server(error: ApiError) -> String {
    format!("the API server {error}")
}

struct ApiProxy(Api);

impl Proxy for ApiProxy {
    fn send(&self, request: Request<Vec<u8>>, timeout: Duration) -> Result<Response<'static>, BackendError> {
        self.0.send(request, timeout).map_err(|error| match error {
            ApiError::Silent => BackendError::Silent,
            ApiError::Credential(reason) => BackendError::NoCredential(reason),
            error => BackendError::Unreachable(of_server(error)),
        })
    }
}
