use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use percent_encoding::percent_decode_str;
use reqwest::Url;

/// The URL of a server; for a metrics backend, up to `/api/v1`. It is shown without its credentials and its query.
#[derive(Clone)]
pub struct Address(Url);

/// Text that is no URL of a server. The text is not repeated, since it may hold a password.
#[derive(Debug, thiserror::Error)]
#[error("the URL is not valid: {0}. Give one such as http://localhost:9090")]
pub struct AddressError(String);

/// What people copy from their browser or from a query, along with the backend's URL.
const PAGES: [&str; 6] = ["/api/v1/query_range", "/api/v1/query", "/api/v1/read", "/api/v1", "/graph", "/query"];

impl FromStr for Address {
    type Err = AddressError;
    fn from_str(text: &str) -> Result<Self, AddressError> {
        let text = text.trim();
        let whole = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
        let mut url = Url::parse(&whole).map_err(|error| AddressError(error.to_string()))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(AddressError("it must start with http:// or https://".to_owned()));
        }
        if whole.contains('@') && url.username().is_empty() && url.password().is_none() {
            return Err(AddressError("write a / ? or # in a password as %2F, %3F or %23".to_owned()));
        }
        let path = url.path().trim_end_matches('/').to_owned();
        let base = PAGES.iter().find_map(|page| path.strip_suffix(page));
        if base.is_some() {
            url.set_query(None);
        }
        url.set_path(base.unwrap_or(&path));
        url.set_fragment(None);
        Ok(Self(url))
    }
}

impl Address {
    /// The URL of `/api/v1/{name}`, without the user and the password.
    pub fn endpoint(&self, name: &str) -> Url {
        let mut url = self.0.clone();
        // Neither can fail for a URL with a host.
        let _ = (url.set_username(""), url.set_password(None));
        url.set_path(&format!("{}/api/v1/{name}", self.0.path().trim_end_matches('/')));
        url
    }

    /// The credentials in the URL, decoded.
    pub fn user_and_password(&self) -> Option<(String, Option<String>)> {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (user, password) = (decoded(self.0.username()), self.0.password().map(decoded));
        (!user.is_empty() || password.is_some()).then_some((user, password))
    }

    /// The values in its query, of which any may be a key.
    pub fn query_values(&self) -> Vec<String> {
        self.0.query_pairs().map(|(_, value)| value.into_owned()).collect()
    }

    /// The host name or IP address.
    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    /// Whether the scheme is `https`.
    pub fn is_encrypted(&self) -> bool {
        self.0.scheme() == "https"
    }

    /// Whether the host is this machine.
    pub fn is_loopback(&self) -> bool {
        let host = self.host().trim_matches(['[', ']']);
        host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    }
}

/// `url` without what may be secret.
pub fn without_secrets(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&without_secrets(&self.0))
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_taken_as_people_paste_it_and_shown_without_secrets() {
        let cases = [
            ("localhost:9090", "http://localhost:9090"),
            ("https://me:secret@example.com/prometheus/?token=secret", "https://example.com/prometheus"),
            ("http://example.com/graph?g0.expr=up", "http://example.com"),
            ("http://example.com/select/0/prometheus/api/v1/query", "http://example.com/select/0/prometheus"),
        ];
        for (typed, shown) in cases {
            assert_eq!(typed.parse::<Address>().unwrap().to_string(), shown);
        }
        assert!(
            ["ftp://example.com", "", "http://me:123/secret@example.com"]
                .iter()
                .all(|text| text.parse::<Address>().is_err())
        );
    }
}
