//! Scrapes an exporter, where no backend has.

use std::io::BufReader;
use std::time::Duration;

use http::Request;
use model::{Labels, Limit, Name};
use transport::{Connection, Response, Transport};
use wire::capped::capped;

use files::read_scrape;
use kubernetes::{Api, ApiError, Tunnel, escaped};

const TIMEOUT: Duration = Duration::from_secs(10);
const SCRAPE: Limit = Limit::mebibytes("its scrape", 64);

/// The value of each wanted series at `port` of `pod`, or else of `node`.
///
/// The API server's proxy is tried first, and then a port-forward. The error is the proxy's.
pub(crate) fn scrape(
    api: &Api,
    node: &str,
    pod: Option<&(Name, Name)>,
    port: u16,
    is_wanted: fn(&str) -> bool,
) -> Result<Vec<(Labels, f64)>, ApiError> {
    let read = |response: Response| {
        if !response.status().is_success() {
            return Err(ApiError::of(response));
        }
        read_scrape(BufReader::new(capped(response, SCRAPE)), &is_wanted).map_err(ApiError::Other)
    };
    let get = |url: String| Request::get(url).body(Vec::new()).map_err(|error| ApiError::Other(error.to_string()));
    let target = pod.map_or(format!("nodes/{}", escaped(node)), |(namespace, name)| {
        format!("namespaces/{}/pods/{}", escaped(namespace), escaped(name))
    });
    let by_tunnel = |(namespace, name): &(Name, Name)| {
        let tunnel = Tunnel::open(api, namespace, name, port).ok()?;
        let url = format!("http://{}/metrics", tunnel.address);
        let connection = Connection::new(&url.parse().ok()?, &Transport::default()).ok()?;
        read(connection.send(get(url).ok()?, TIMEOUT).ok()?).ok()
    };
    let by_proxy = api.send(get(format!("/api/v1/{target}:{port}/proxy/metrics"))?, TIMEOUT).and_then(read);
    by_proxy.or_else(|error| pod.and_then(by_tunnel).ok_or(error))
}
