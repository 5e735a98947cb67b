//! Sorts out the answers that are no success.

use http::header::LOCATION;
use reqwest::Url;
use transport::{Response, excerpt, without_secrets};

use crate::{BackendError, Keyring};

/// How backends word a refusal that a smaller request would not get.
const LIMIT_WORDS: [&str; 10] = [
    "too many",
    "too large",
    "too long",
    "too big",
    "exceed",
    "limit",
    "timed out",
    "timeout",
    "err-mimir-max",
    "-search.max",
];

/// What `response` to a request for `url` means.
pub(crate) fn refusal(response: Response, url: &str, keyring: &Keyring) -> BackendError {
    let (code, is_html, retry_after) = (response.status(), response.is("html"), response.retry_after());
    let location = response.header(LOCATION).and_then(|location| Url::parse(url).ok()?.join(location).ok());

    let body = response.complaint();
    let json = serde_json::from_slice::<serde_json::Value>(&body).unwrap_or_default();
    let is_from_cluster = json["kind"] == "Status";
    let stated = json["error"].as_str().or(json["error"]["message"].as_str()).or(json["message"].as_str());
    let text = keyring.redacted(&stated.map_or_else(|| String::from_utf8_lossy(&body), Into::into));
    // Some backends repeat the whole query before the reason.
    let is_limit =
        LIMIT_WORDS.iter().any(|word| text.to_ascii_lowercase().replace("resource_limits", "").contains(word));
    let status =
        if is_html || text.trim().is_empty() { code.to_string() } else { format!("{code} ({})", excerpt(&text)) };
    // Of a refused credential, only these reasons are known to repeat no part of it.
    let reason = ["expired", "no org id"].into_iter().find(|words| text.to_ascii_lowercase().contains(words));
    match code.as_u16() {
        200..=299 if is_html => BackendError::WebPage,
        200..=299 => BackendError::NotPrometheus(status),
        300..=399 => {
            BackendError::Redirected(location.as_ref().map_or_else(|| "another page".to_owned(), without_secrets))
        }
        403 if is_from_cluster => BackendError::Forbidden(excerpt(&text)),
        401 | 403 | 407 => BackendError::Denied(reason.map_or(code.to_string(), |reason| format!("{code} ({reason})"))),
        404 | 405 | 415 | 501 => BackendError::NotPrometheus(status),
        413 | 414 | 431 | 504 => BackendError::Limit(status),
        429 => BackendError::Busy { status, is_throttling: true, retry_after },
        400 | 422 if is_limit => BackendError::Limit(status),
        503 if json["errorType"] == "timeout" => BackendError::Limit(status),
        500 | 503 if is_from_cluster => BackendError::Unreachable(excerpt(&text)),
        500 if text.contains("too many") || text.contains("exceed") => BackendError::Limit(status),
        408 | 499..=599 => BackendError::Busy { status, is_throttling: false, retry_after },
        _ => BackendError::Rejected(status),
    }
}
