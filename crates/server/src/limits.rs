//! The limits on one request, and the headers of every response.

use std::time::Duration;

use axum::body::to_bytes;
use axum::error_handling::HandleErrorLayer;
use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::middleware::{Next, from_fn};
use axum::response::Response;
use axum::{BoxError, Extension, Router};
use tokio::time::timeout;
use tower::timeout::TimeoutLayer;
use tower_http::set_header::SetResponseHeaderLayer;

use crate::connection_table::IdleSince;
use crate::reply::plain;

/// For a request to arrive, and for a connection to lie idle.
pub(crate) const ARRIVAL: Duration = Duration::from_secs(10);
const LONGEST_URL: usize = 8 << 10;
/// A proxy that does the login adds large cookies.
pub(crate) const LARGEST_HEAD: usize = 64 << 10;
const LARGEST_BODY: usize = 64 << 10;
/// The routes that take manifests.
const MANIFEST_PATHS: [&str; 2] = ["/api/v1/estimate", "/estimated"];
const LARGEST_MANIFESTS: usize = 1 << 20;
const LONGEST_ANSWER: Duration = Duration::from_secs(60);
const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; require-trusted-types-for 'script'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(crate) fn with_limits(router: Router) -> Router {
    let too_slow = async |_: BoxError| {
        plain(StatusCode::SERVICE_UNAVAILABLE, "This takes more than a minute. The work goes on: ask again.")
    };
    let limited = router.layer((from_fn(receive), HandleErrorLayer::new(too_slow), TimeoutLayer::new(LONGEST_ANSWER)));
    HEADERS.into_iter().fold(limited, |router, (name, value)| {
        let (name, value) = (HeaderName::from_static(name), HeaderValue::from_static(value));
        router.layer(SetResponseHeaderLayer::if_not_present(name, value))
    })
}

/// Passes on a request that has arrived whole, in time and within the limits.
async fn receive(Extension(idle_since): Extension<IdleSince>, request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    if head.uri.path_and_query().is_some_and(|url| url.as_str().len() > LONGEST_URL) {
        return plain(StatusCode::URI_TOO_LONG, "The URL is longer than 8 KiB.");
    }
    // The connection's buffer may grow past its limit before hyper checks it.
    if head.headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum::<usize>() > LARGEST_HEAD {
        return plain(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, "The headers are larger than 64 KiB.");
    }
    let largest = if MANIFEST_PATHS.contains(&head.uri.path()) { LARGEST_MANIFESTS } else { LARGEST_BODY };
    match timeout(ARRIVAL, to_bytes(body, largest)).await {
        Ok(Ok(body)) => idle_since.busy_with(next.run(Request::from_parts(head, body.into()))).await,
        Ok(Err(_)) if largest > LARGEST_BODY => {
            plain(StatusCode::PAYLOAD_TOO_LARGE, "The manifests are larger than 1 MiB, or were cut off.")
        }
        Ok(Err(_)) => plain(StatusCode::PAYLOAD_TOO_LARGE, "The body is larger than 64 KiB, or was cut off."),
        Err(_) => plain(StatusCode::REQUEST_TIMEOUT, "The body did not arrive."),
    }
}
