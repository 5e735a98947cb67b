//! A language model behind OpenAI's chat completions.

use std::time::Duration;

use http::Request;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use model::Limit;
use reqwest::Url;
use serde_json::Value;
use transport::{Address, Connection, Transport, excerpt};
use wire::capped::read_all;

/// A model on a laptop takes minutes over a long prompt.
const TIMEOUT: Duration = Duration::from_secs(300);
/// Local servers are given keys such as `none`, which may be a word of the reply.
const SHORTEST_KEY: usize = 10;
const REPLY: Limit = Limit::mebibytes("its reply", 1);

/// Where a model answers.
pub struct Chat {
    url: Url,
    origin: Address,
    key: Option<String>,
}

impl Chat {
    /// `url` is what comes before `/chat/completions`.
    pub fn at(url: &str, key: Option<String>) -> Result<Self, &'static str> {
        const UNFIT: &str = "give the model's URL as http://localhost:11434/v1, with any key in $GPUSPEND_MODEL_KEY";
        let is_fit = |url: &Url| {
            matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
        };
        let mut url = Url::parse(url.trim()).ok().filter(is_fit).ok_or(UNFIT)?;
        let root = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        url.set_path(&format!("{}/chat/completions", if root.is_empty() { "/v1" } else { root }));
        let key = key.map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        Ok(Self { origin: url.origin().ascii_serialization().parse().map_err(|_| UNFIT)?, url, key })
    }

    /// Its scheme, host and port.
    pub fn origin(&self) -> &Address {
        &self.origin
    }

    /// The reply to `request`.
    pub fn complete(&self, request: &Value) -> Result<Value, String> {
        let failed = |cause: &dyn std::fmt::Display| {
            excerpt(&self.key.iter().fold(format!("{} {cause}", self.origin), |words, key| words.replace(key, "…")))
        };
        let connection = Connection::new(&self.origin, &Transport::default()).map_err(|error| failed(&error))?;
        let head = Request::post(self.url.as_str()).header(CONTENT_TYPE, "application/json");
        let head = self.key.iter().fold(head, |head, key| head.header(AUTHORIZATION, format!("Bearer {key}")));
        let request = head.body(request.to_string().into_bytes()).map_err(|error| failed(&error))?;
        let response = connection.send(request, TIMEOUT).map_err(|error| failed(&error))?.within(TIMEOUT);
        let status = response.status();
        if !status.is_success() {
            return Err(failed(&format_args!("answered {status}. {}", String::from_utf8_lossy(&response.complaint()))));
        }
        let bytes = read_all(response, REPLY).map_err(|error| failed(&format_args!("could not be read: {error}")))?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        // Parts of a reply are quoted in errors.
        serde_json::from_str(
            &self.key.iter().filter(|key| key.len() >= SHORTEST_KEY).fold(text, |text, key| text.replace(key, "…")),
        )
        .map_err(|error| failed(&format_args!("sent no JSON: {error}")))
    }
}
