//! A chat's incoming webhook. Its path is its secret, so only its host is ever shown.

use std::thread;
use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{Request, StatusCode};
use reqwest::Url;

use crate::Address;
use crate::net::excerpt;
use crate::store::{Connection, Transport};

const PATIENCE: Duration = Duration::from_secs(30);
const MOST_TRIES: u32 = 5;

/// Where messages go.
pub struct Webhook {
    url: Url,
    origin: Address,
}

impl Webhook {
    /// None unless `url` is one of HTTP.
    pub fn at(url: &str) -> Option<Self> {
        let url = Url::parse(url.trim()).ok().filter(|own| matches!(own.scheme(), "http" | "https"))?;
        Some(Self { origin: url.origin().ascii_serialization().parse().ok()?, url })
    }

    /// Sends `message`. Only a request that was throttled is sent again, since any other may have been posted.
    pub fn post(&self, message: &serde_json::Value) -> Result<(), String> {
        let failed = |cause: &dyn std::fmt::Display| format!("{} {cause}", self.origin);
        let connection = Connection::new(&self.origin, &Transport::default()).map_err(|error| failed(&error))?;
        for _ in 0..MOST_TRIES {
            let request = Request::post(self.url.as_str()).header(CONTENT_TYPE, "application/json");
            let request = request.body(message.to_string().into_bytes()).map_err(|error| failed(&error))?;
            let response = connection.send(request, PATIENCE).map_err(|error| failed(&error))?;
            match response.status() {
                status if status.is_success() => return Ok(()),
                StatusCode::TOO_MANY_REQUESTS => {
                    thread::sleep(response.retry_after().unwrap_or(Duration::from_secs(1)).min(PATIENCE))
                }
                status => {
                    let secrets = self.url.path().split('/').chain(self.url.query()).filter(|own| own.len() > 3);
                    let words = String::from_utf8_lossy(&response.complaint()).into_owned();
                    let words = secrets.fold(words, |words, secret| words.replace(secret, "…"));
                    return Err(excerpt(&failed(&format_args!("answered {status}. {words}"))));
                }
            }
        }
        Err(failed(&"keeps asking to slow down"))
    }
}
