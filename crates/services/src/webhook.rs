//! A chat's incoming webhook. Its path is its secret, so only its host is ever shown.

use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{Request, StatusCode};
use reqwest::Url;
use transport::{Address, Connection, Retry, Transport, excerpt, retry};

const TIMEOUT: Duration = Duration::from_secs(30);
const MOST_TRIES: u32 = 5;

/// Where messages go.
pub struct Webhook {
    url: Url,
    origin: Address,
}

impl Webhook {
    /// None unless `url` is one of HTTP.
    pub fn at(url: &str) -> Option<Self> {
        let url = Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        Some(Self { origin: url.origin().ascii_serialization().parse().ok()?, url })
    }

    /// Sends `message`. Only a request that was throttled is sent again, since any other may have been posted.
    pub fn post(&self, message: &serde_json::Value) -> Result<(), String> {
        let failed = |cause: &dyn std::fmt::Display| format!("{} {cause}", self.origin);
        let connection = Connection::new(&self.origin, &Transport::default()).map_err(|error| failed(&error))?;
        let connection = connection.with_secret_paths();
        // An error comes with the wait that the server asked for, if it throttled the request.
        let send = || {
            let request = Request::post(self.url.as_str()).header(CONTENT_TYPE, "application/json");
            let request = request.body(message.to_string().into_bytes()).map_err(|error| (failed(&error), None))?;
            let response = connection.send(request, TIMEOUT).map_err(|error| (failed(&error), None))?;
            match response.status() {
                status if status.is_success() => Ok(()),
                StatusCode::TOO_MANY_REQUESTS => {
                    Err((failed(&"keeps asking to slow down"), response.retry_after().or(Some(Duration::from_secs(1)))))
                }
                status => {
                    let secrets = self.url.path().split('/').chain(self.url.query()).filter(|part| part.len() > 3);
                    let words = String::from_utf8_lossy(&response.complaint()).into_owned();
                    let words = secrets.fold(words, |words, secret| words.replace(secret, "…"));
                    Err((excerpt(&failed(&format_args!("answered {status}. {words}"))), None))
                }
            }
        };
        retry(send, |(_, wait)| Retry { attempts: if wait.is_some() { MOST_TRIES } else { 1 }, after: *wait })
            .map_err(|(message, _)| message)
    }
}
