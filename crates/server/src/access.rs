//! Who may ask: by the name that they call the server, and by its token.

use std::net::{IpAddr, SocketAddr};
use std::path::Path;

use app::{Error, Result};
use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, COOKIE, HOST, ORIGIN};
use axum::http::uri::Authority;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::hmac;

const TOKEN_VARIABLE: &str = "GPUSPEND_AUTH_TOKEN";
/// Guessing is not throttled, so it must be hopeless.
const SHORTEST_TOKEN: usize = 16;
const COOKIE_NAME: &str = "gpuspend";
const COOKIE_DAYS: u32 = 30;

/// Who may ask.
pub struct Access {
    /// What the token signs. It stands for the token in a cookie, and is compared in constant time.
    pass: Option<hmac::Tag>,
    hosts: Vec<String>,
}

impl Access {
    /// The access to a server on `listen`. Its token is in `token_file`, or else in the environment. `hosts` are the
    /// names by which it may be reached, besides localhost and any address.
    pub fn new(listen: SocketAddr, token_file: Option<&Path>, behind_proxy: bool, hosts: Vec<String>) -> Result<Self> {
        let from_file = token_file.map(files::read_text).transpose().map_err(Error::usage)?;
        let token = from_file.or_else(|| std::env::var(TOKEN_VARIABLE).ok());
        match token.as_deref().map(str::trim) {
            Some(token) if token.len() < SHORTEST_TOKEN || !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Err(Error::usage(format!(
                    "the token must be {SHORTEST_TOKEN} or more plain characters. `openssl rand -hex 16` makes one"
                )))
            }
            None if !listen.ip().is_loopback() && !behind_proxy => Err(Error::usage(format!(
                "others can reach {listen}. Give a token in ${TOKEN_VARIABLE} or --auth-token-file, or add --behind-proxy if a proxy in front does the login"
            ))),
            token => Ok(Self { pass: token.map(|token| hmac::sign(&key(token), b"session")), hosts }),
        }
    }

    /// Prevents DNS rebinding: another site can point its own name here, but not an IP address or `localhost`.
    pub(crate) fn knows_host(&self, headers: &HeaderMap) -> bool {
        let authority = headers.get(HOST).and_then(|header| header.to_str().ok()?.parse::<Authority>().ok());
        authority.is_some_and(|authority| {
            let host = authority.host().trim_end_matches('.');
            host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
                || self
                    .hosts
                    .iter()
                    .map(String::as_str)
                    .chain(["localhost"])
                    .any(|known| known.eq_ignore_ascii_case(host))
        })
    }

    /// A browser names the page that a request comes from, which must be this server's own. Other programs name none.
    pub(crate) fn knows_origin(&self, headers: &HeaderMap) -> bool {
        headers.get_all(ORIGIN).iter().all(|header| {
            let origin = header.to_str().ok().and_then(|text| text.split_once("://")?.1.parse::<Authority>().ok());
            origin.is_some_and(|origin| {
                headers.get(HOST).is_some_and(|header| header == origin.as_str())
                    || self.hosts.iter().any(|host| host.eq_ignore_ascii_case(origin.as_str()))
            })
        })
    }

    pub(crate) fn is_authorized(&self, headers: &HeaderMap) -> bool {
        let texts = |name| headers.get_all(name).into_iter().filter_map(|header| header.to_str().ok());
        let bearers = texts(AUTHORIZATION)
            .filter_map(|header| header.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let cookies =
            texts(COOKIE).flat_map(|header| header.split(';')).filter_map(|cookie| cookie.trim().split_once('='));
        let is_pass = |text: &str| self.is_pass(&BASE64_URL_SAFE_NO_PAD.decode(text).unwrap_or_default());
        self.pass.is_none()
            || bearers.into_iter().any(|(_, token)| self.is_token(token))
            || cookies.into_iter().any(|(name, value)| name == COOKIE_NAME && is_pass(value))
    }

    /// The cookie for a browser that gave the right `token`.
    pub(crate) fn cookie_for(&self, token: &str, is_encrypted: bool) -> Option<String> {
        let pass = BASE64_URL_SAFE_NO_PAD.encode(self.pass.filter(|_| self.is_token(token))?);
        let (seconds, secure) = (COOKIE_DAYS * 86_400, if is_encrypted { "; Secure" } else { "" });
        Some(format!("{COOKIE_NAME}={pass}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"))
    }

    fn is_token(&self, token: &str) -> bool {
        self.pass.is_some_and(|pass| hmac::verify(&key(token.trim()), b"session", pass.as_ref()).is_ok())
    }

    fn is_pass(&self, given: &[u8]) -> bool {
        let blind = key(COOKIE_NAME);
        self.pass.is_some_and(|pass| hmac::verify(&blind, given, hmac::sign(&blind, pass.as_ref()).as_ref()).is_ok())
    }
}

fn key(secret: &str) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes())
}
