//! What a backend needs of each request. No secret in it is ever shown.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue, Request};
use parking_lot::Mutex;
use reqwest::{Certificate, Proxy};
use settings::{Access, Cloud};
use transport::{Address, Transport};

/// Mimir's and Cortex's, and Thanos'.
const TENANT_HEADERS: [&str; 2] = ["x-scope-orgid", "thanos-tenant"];
/// Tokens last an hour or so, and a long read must outlive one.
const RENEW_AFTER: Duration = Duration::from_secs(240);
/// A shorter secret would be found in ordinary words.
const SHORTEST_SECRET: usize = 6;

/// Credentials that can't be used. The message never repeats them.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct AccessError(String);

/// The credentials, headers and trust with which a backend is asked.
#[derive(Clone, Default)]
pub struct Keyring {
    /// How the backend is reached and trusted.
    pub transport: Transport,
    headers: HeaderMap,
    identity: Option<Identity>,
    renewed: Arc<Mutex<Option<(Instant, Credential)>>>,
    secrets: Arc<Mutex<Vec<String>>>,
}

#[derive(Clone)]
enum Identity {
    Fixed(HeaderValue),
    File(PathBuf),
    Command(String),
    Aws {
        region: String,
    },
    Google,
    Azure,
    /// The token of a cluster's user.
    Cluster(Arc<dyn Fn() -> Option<String> + Send + Sync>),
}

#[derive(Clone)]
enum Credential {
    Header(HeaderValue),
    Signature(Arc<credentials::Signer>),
}

impl Keyring {
    /// The keyring for the backend at `address`, or for one that is yet to be found.
    pub fn new(access: &Access, address: Option<&Address>) -> Result<Self, AccessError> {
        let mut keyring = Self { transport: transport(access).map_err(AccessError)?, ..Self::default() };
        let tenants = access.tenant.iter().flat_map(|tenant| TENANT_HEADERS.map(|name| (name, tenant)));
        for (name, value) in tenants.chain(access.headers.iter().map(|(name, value)| (name.as_str(), value))) {
            let name = HeaderName::try_from(name.trim())
                .map_err(|_| AccessError("a header's name is not valid. Write a header as `Name: value`".to_owned()))?;
            let header =
                sensitive(value).ok_or_else(|| AccessError(format!("the value of the header {name} is not valid")))?;
            keyring.headers.insert(name, header);
        }
        access.headers.values().flat_map(|value| value.split_whitespace().last()).for_each(|word| keyring.hide(word));
        address.into_iter().flat_map(Address::query_values).for_each(|value| keyring.hide(&value));
        keyring.identity = keyring.identity_of(access, address).map_err(AccessError)?;
        Ok(keyring)
    }

    fn identity_of(&self, access: &Access, address: Option<&Address>) -> Result<Option<Identity>, String> {
        let Access { token, token_env, token_file, token_command, user, cloud, .. } = access;
        let ways = [
            token.is_some(),
            token_env.is_some(),
            token_file.is_some(),
            token_command.is_some(),
            user.is_some(),
            cloud.is_some(),
        ];
        if ways.into_iter().filter(|is_given| *is_given).count() > 1 {
            return Err("the metrics backend was given several credentials. Give one token, user or cloud".to_owned());
        }
        let from_env =
            |name: &String| std::env::var(name).map_err(|_| format!("token_env names ${name}, which is not set"));
        // A token may be the environment's, for all backends, and a user in the URL is for this one.
        let in_url = address.and_then(Address::user_and_password).filter(|_| cloud.is_none());
        let token = token.clone().filter(|_| in_url.is_none());
        if let Some(token) = token.map(Ok).or(token_env.as_ref().map(from_env)).transpose()? {
            return Ok(Some(Identity::Fixed(self.bearer(&token)?)));
        }
        if let Some(path) = token_file {
            return self.bearer(&text_of(path, "token")?).map(|_| Some(Identity::File(path.clone())));
        }
        if let Some(command) = token_command {
            return Ok(Some(Identity::Command(command.clone())));
        }
        let password = access.password_file.as_ref().map(|path| text_of(path, "password")).transpose()?;
        let password = password.map(|text| text.trim_end_matches(['\r', '\n']).to_owned()).or(access.password.clone());
        if let Some((user, url_password)) = user.clone().map(|user| (user, None)).or(in_url) {
            let password = url_password.or(password).unwrap_or_default();
            let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
            [&password, &encoded].into_iter().for_each(|secret| self.hide(secret));
            return Ok(sensitive(&format!("Basic {encoded}")).map(Identity::Fixed));
        }
        if access.password_file.is_some() {
            return Err("a password file needs a user".to_owned());
        }
        let host = address.map_or("", Address::host);
        Ok(
            match cloud
                .or_else(|| credentials::cloud_of_host(host).filter(|_| !self.headers.contains_key(AUTHORIZATION)))
            {
                Some(Cloud::Aws) => {
                    Some(Identity::Aws { region: credentials::aws_region(access.region.as_deref(), host)? })
                }
                Some(Cloud::Google) => Some(Identity::Google),
                Some(Cloud::Azure) => Some(Identity::Azure),
                None => None,
            },
        )
    }

    /// The same keyring, which goes by the cluster's own credential unless it has one.
    pub fn or_cluster_token(&self, token: impl Fn() -> Option<String> + Send + Sync + 'static) -> Self {
        let identity = self.identity.clone().or_else(|| Some(Identity::Cluster(Arc::new(token))));
        Self { identity, renewed: Arc::default(), ..self.clone() }
    }

    /// The same keyring, with only its tenant and the authorities that it trusts.
    pub fn without_secrets(&self) -> Self {
        let headers = self.tenants().map(|(name, value)| (name.clone(), value.clone())).collect();
        let transport = Transport { identity: None, ..self.transport.clone() };
        Self { headers, transport, identity: None, renewed: Arc::default(), ..self.clone() }
    }

    pub(crate) fn has_secrets(&self) -> bool {
        self.identity.is_some() || self.transport.identity.is_some() || self.headers.len() > self.tenants().count()
    }

    /// The headers that name its tenant.
    pub(crate) fn tenants(&self) -> impl Iterator<Item = (&HeaderName, &HeaderValue)> {
        self.headers.iter().filter(|(name, _)| TENANT_HEADERS.contains(&name.as_str()))
    }

    /// Whether it has what the API server's proxy does not pass on.
    pub fn needs_own_connection(&self) -> bool {
        self.identity.is_some() || self.headers.contains_key(AUTHORIZATION) || self.transport.identity.is_some()
    }

    /// Adds the headers and the credential to `request`.
    pub(crate) fn authorize(&self, request: &mut Request<Vec<u8>>) -> Result<(), String> {
        request.headers_mut().extend(self.headers.clone());
        let Some(identity) = &self.identity else { return Ok(()) };
        let mut renewed = self.renewed.lock();
        let credential = match renewed.clone().filter(|(at, _)| at.elapsed() < RENEW_AFTER) {
            Some((_, credential)) => credential,
            None => renewed.insert((Instant::now(), self.prove(identity)?)).1.clone(),
        };
        match credential {
            Credential::Header(header) => drop(request.headers_mut().insert(AUTHORIZATION, header)),
            Credential::Signature(signer) => signer.sign(request)?,
        }
        Ok(())
    }

    /// Forgets a credential that was refused, and says whether another can be had.
    pub(crate) fn renew(&self) -> bool {
        *self.renewed.lock() = None;
        !matches!(self.identity, None | Some(Identity::Fixed(_)))
    }

    fn prove(&self, identity: &Identity) -> Result<Credential, String> {
        let token = match identity {
            Identity::Fixed(header) => return Ok(Credential::Header(header.clone())),
            Identity::Aws { region } => {
                let signer = credentials::Signer::new("aps", region, true)?;
                signer.secrets().for_each(|secret| self.hide(secret));
                return Ok(Credential::Signature(Arc::new(signer)));
            }
            Identity::File(path) => text_of(path, "token")?,
            Identity::Command(line) => credentials::shell_output(line)?,
            Identity::Google => credentials::google_token()?,
            Identity::Azure => credentials::azure_token()?,
            Identity::Cluster(token) => {
                token().ok_or("the kubeconfig has no token, and the metrics backend takes no certificate")?
            }
        };
        self.bearer(&token).map(Credential::Header)
    }

    fn bearer(&self, text: &str) -> Result<HeaderValue, String> {
        let token = text.trim().trim_start_matches("Bearer ").trim();
        self.hide(token);
        let header =
            sensitive(&format!("Bearer {token}")).filter(|_| !token.is_empty() && !token.contains(char::is_whitespace));
        header.ok_or_else(|| "the token is empty, or is more than one word".to_owned())
    }

    fn hide(&self, secret: &str) {
        let mut secrets = self.secrets.lock();
        if secret.len() >= SHORTEST_SECRET && !secrets.iter().any(|known| known == secret) {
            secrets.push(secret.to_owned());
        }
    }

    /// `text` from the backend, which may repeat what it was sent, without the secrets.
    pub(crate) fn redacted(&self, text: &str) -> String {
        self.secrets.lock().iter().fold(text.to_owned(), |text, secret| text.replace(secret, "(hidden)"))
    }
}

fn transport(access: &Access) -> Result<Transport, String> {
    let authorities = |path: &PathBuf| {
        let bundle = Certificate::from_pem_bundle(text_of(path, "certificate authority")?.as_bytes());
        bundle
            .ok()
            .filter(|bundle| !bundle.is_empty())
            .ok_or_else(|| format!("{} has no certificate in PEM", path.display()))
    };
    let identity = match (&access.cert_file, &access.key_file) {
        (None, None) => None,
        (None, Some(_)) => return Err("a client key needs its certificate".to_owned()),
        (Some(certificate), key) => {
            let key = key.as_ref().map(|path| text_of(path, "client key")).transpose()?.unwrap_or_default();
            let pem = format!("{}\n{key}", text_of(certificate, "client certificate")?);
            let problem = "the client certificate and its key must both be in PEM, and the key must not be encrypted";
            Some(reqwest::Identity::from_pem(pem.as_bytes()).map_err(|_| problem)?)
        }
    };
    Ok(Transport {
        authorities: access.ca_file.as_ref().map(authorities).transpose()?.unwrap_or_default(),
        identity,
        is_insecure: access.insecure,
        proxy: access.proxy.as_ref().map(Proxy::all).transpose().map_err(|_| "the proxy's URL is not valid")?,
    })
}

/// A token typed where its file's name belongs must not be shown, so a missing file is named only if it looks like one.
fn text_of(path: &Path, what: &str) -> Result<String, String> {
    files::read_text(path).map_err(|error| {
        let is_name =
            fs::exists(path).unwrap_or(true) || path.parent().is_some_and(Path::is_dir) || path.as_os_str().len() < 24;
        if is_name { format!("{error} (the {what})") } else { format!("the file of the {what} does not exist") }
    })
}

fn sensitive(text: &str) -> Option<HeaderValue> {
    let mut header = HeaderValue::from_str(text.trim()).ok()?;
    header.set_sensitive(true);
    Some(header)
}
