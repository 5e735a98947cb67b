//! Who may ask, and about which teams: by the name that they call the server, by their token, and by their groups.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;

use app::{Error, Result};
use axum::http::header::{AUTHORIZATION, COOKIE, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName};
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
    /// The tokens, each with what it shows.
    passes: Vec<(Pass, Grant)>,
    /// The header in which a proxy names the user's groups, and what each group sees.
    groups: Option<(HeaderName, Vec<(String, Grant)>)>,
    is_behind_proxy: bool,
    hosts: Vec<String>,
}

/// What a caller may see.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Grant {
    Everything,
    /// These teams, which may be none.
    Teams(Vec<String>),
}

/// What a token signs. It stands for the token in a cookie, and is compared in constant time.
#[derive(Clone, Copy)]
struct Pass(hmac::Tag);

impl Access {
    /// The access to a server on `listen`. Its token is in `token_file`, or else in the environment. `hosts` are the
    /// names by which it may be reached, besides localhost and any address.
    pub fn new(listen: SocketAddr, token_file: Option<&Path>, behind_proxy: bool, hosts: Vec<String>) -> Result<Self> {
        let from_file = token_file.map(files::read_text).transpose().map_err(Error::usage)?;
        let token = from_file.or_else(|| std::env::var(TOKEN_VARIABLE).ok());
        if token.is_none() && !listen.ip().is_loopback() && !behind_proxy {
            return Err(Error::usage(format!(
                "others can reach {listen}. Give a token in ${TOKEN_VARIABLE} or --auth-token-file, or add --behind-proxy if a proxy in front does the login"
            )));
        }
        let pass = token.as_deref().map(Pass::of).transpose().map_err(Error::usage)?;
        Ok(Self {
            passes: Vec::from_iter(pass.zip(Some(Grant::Everything))),
            groups: None,
            is_behind_proxy: behind_proxy,
            hosts,
        })
    }

    /// The same, with the callers that `settings` let see only some teams.
    pub fn with_viewers(mut self, settings: &settings::TeamAccess) -> Result<Self> {
        let refuse = |problem: &str| Error::usage(format!("[access]: {problem}"));
        let mut groups: Vec<_> = settings.admin_groups.iter().map(|group| (group.clone(), Grant::Everything)).collect();
        if self.passes.is_empty() && settings.groups_header.is_none() && !settings.viewers.is_empty() {
            return Err(refuse("anyone without a token would see everything. Give the server a token of its own"));
        }
        for viewer in &settings.viewers {
            if viewer.teams.is_empty() || (viewer.group.is_none() && viewer.token_file.is_none()) {
                return Err(refuse("a viewer needs `teams`, and a `group` or a `token_file`"));
            }
            let grant = Grant::Teams(viewer.teams.clone());
            groups.extend(viewer.group.clone().map(|group| (group, grant.clone())));
            let Some(file) = &viewer.token_file else { continue };
            let token = files::read_text(file).map_err(Error::usage)?;
            if self.passes.iter().any(|(pass, _)| pass.is_of(&token)) {
                return Err(refuse(&format!("the token in {} is also another's", file.display())));
            }
            let pass = Pass::of(&token).map_err(|problem| refuse(&format!("{}: {problem}", file.display())))?;
            self.passes.push((pass, grant));
        }
        self.groups = match &settings.groups_header {
            Some(_) if !self.is_behind_proxy => {
                return Err(refuse("anyone can send a header. `groups_header` needs --behind-proxy"));
            }
            Some(name) => {
                Some((name.parse().map_err(|_| refuse("`groups_header` is not the name of a header"))?, groups))
            }
            None if groups.is_empty() => None,
            None => return Err(refuse("groups need `groups_header`")),
        };
        Ok(self)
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

    /// What the caller may see. None if it is not known who that is.
    pub(crate) fn grant(&self, headers: &HeaderMap) -> Option<Grant> {
        let texts = |name| headers.get_all(name).into_iter().filter_map(|header| header.to_str().ok());
        let bearers = texts(AUTHORIZATION)
            .filter_map(|header| header.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let cookies =
            texts(COOKIE).flat_map(|header| header.split(';')).filter_map(|cookie| cookie.trim().split_once('='));
        let grant = |is_it: &dyn Fn(&Pass) -> bool| {
            self.passes.iter().find(|(pass, _)| is_it(pass)).map(|(_, grant)| grant.clone())
        };
        let by_bearer = bearers.filter_map(|(_, token)| grant(&|pass| pass.is_of(token)));
        let by_cookie =
            cookies.filter(|(name, _)| *name == COOKIE_NAME).filter_map(|(_, value)| grant(&|pass| pass.is_in(value)));
        let is_open = self.passes.is_empty() && self.groups.is_none();
        // A team's token is never widened by a header.
        match by_bearer.chain(by_cookie).next() {
            Some(teams @ Grant::Teams(_)) => Some(teams),
            by_token => self.by_groups(headers).or(by_token).or(is_open.then_some(Grant::Everything)),
        }
    }

    fn by_groups(&self, headers: &HeaderMap) -> Option<Grant> {
        let (header, groups) = self.groups.as_ref().filter(|(header, _)| headers.contains_key(header))?;
        let named = headers.get_all(header).into_iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b','));
        let named: Vec<&[u8]> = named.map(<[u8]>::trim_ascii).collect();
        let mut teams = BTreeSet::new();
        for (_, grant) in groups.iter().filter(|(group, _)| named.contains(&group.as_bytes())) {
            match grant {
                Grant::Everything => return Some(Grant::Everything),
                Grant::Teams(some) => teams.extend(some.iter().cloned()),
            }
        }
        Some(Grant::Teams(teams.into_iter().collect()))
    }

    /// The cookie for a browser that gave a right `token`.
    pub(crate) fn cookie_for(&self, token: &str, is_encrypted: bool) -> Option<String> {
        let pass = BASE64_URL_SAFE_NO_PAD.encode(self.passes.iter().find(|(pass, _)| pass.is_of(token))?.0.0);
        let (seconds, secure) = (COOKIE_DAYS * 86_400, if is_encrypted { "; Secure" } else { "" });
        Some(format!("{COOKIE_NAME}={pass}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"))
    }
}

impl Pass {
    fn of(token: &str) -> Result<Self, String> {
        let token = token.trim();
        if token.len() < SHORTEST_TOKEN || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(format!(
                "the token must be {SHORTEST_TOKEN} or more plain characters. `openssl rand -hex 16` makes one"
            ));
        }
        Ok(Self(hmac::sign(&key(token), b"session")))
    }

    fn is_of(&self, token: &str) -> bool {
        hmac::verify(&key(token.trim()), b"session", self.0.as_ref()).is_ok()
    }

    fn is_in(&self, cookie: &str) -> bool {
        let (blind, given) = (key(COOKIE_NAME), BASE64_URL_SAFE_NO_PAD.decode(cookie).unwrap_or_default());
        hmac::verify(&blind, &given, hmac::sign(&blind, self.0.as_ref()).as_ref()).is_ok()
    }
}

fn key(secret: &str) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes())
}
