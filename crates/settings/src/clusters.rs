use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

/// A `[[cluster]]`: where one cluster's objects and metrics are.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cluster {
    /// Its name in reports.
    pub name: String,
    /// Its kubeconfig context.
    pub context: Option<String>,
    /// The URL of its metrics backend.
    pub prometheus: Option<String>,
    /// The label that tells the backend's clusters apart, if it is none of the usual ones.
    pub cluster_label: Option<String>,
    /// What its backend needs of a request.
    #[serde(default)]
    pub access: Access,
}

/// What a metrics backend needs of a request, and how to trust it.
#[derive(Clone, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct Access {
    /// A bearer token. Settings are shared and committed, so only a flag or the environment gives one.
    #[serde(skip)]
    pub token: Option<String>,
    /// The environment variable that has a bearer token.
    pub token_env: Option<String>,
    /// A file with a bearer token.
    pub token_file: Option<PathBuf>,
    /// A shell command that prints a bearer token.
    pub token_command: Option<String>,
    /// The user of basic authentication.
    pub user: Option<String>,
    /// Its password, which only the environment gives.
    #[serde(skip)]
    pub password: Option<String>,
    /// A file with its password.
    pub password_file: Option<PathBuf>,
    /// The cloud whose credentials to use, where the URL does not show it: `aws`, `google` or `azure`.
    #[schemars(with = "Option<String>")]
    pub cloud: Option<Cloud>,
    /// The AWS region to sign for, where the URL does not show it.
    pub region: Option<String>,
    /// The tenant in Mimir, Cortex or Thanos.
    pub tenant: Option<String>,
    /// Further headers.
    pub headers: BTreeMap<String, String>,
    /// A file with the certificates of a private authority.
    pub ca_file: Option<PathBuf>,
    /// A file with a client certificate.
    pub cert_file: Option<PathBuf>,
    /// A file with its key.
    pub key_file: Option<PathBuf>,
    /// Whether any server certificate is accepted.
    pub insecure: bool,
    /// The URL of an HTTP proxy.
    pub proxy: Option<String>,
}

/// A cloud with a managed backend.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(try_from = "String")]
pub enum Cloud {
    /// Requests are signed with SigV4.
    Aws,
    /// An OAuth token, from Google's application default credentials.
    Google,
    /// An Entra token, from a pod's workload identity or from the Azure CLI.
    Azure,
}

impl Access {
    /// Whether it says who is asking.
    pub fn has_identity(&self) -> bool {
        self.token.is_some()
            || self.token_env.is_some()
            || self.token_file.is_some()
            || self.token_command.is_some()
            || self.user.is_some()
            || self.cloud.is_some()
    }

    /// Whether it has anything that a backend should not get unless the user chose that backend.
    pub fn has_secrets(&self) -> bool {
        self.has_identity() || self.password.is_some() || self.password_file.is_some() || !self.headers.is_empty()
    }

    /// This access, with what it leaves open taken from `defaults`. Two identities are never mixed.
    pub fn or(&self, defaults: &Access) -> Access {
        let (access, defaults) = (self.clone(), defaults.clone());
        let identity = if access.has_identity() { access.clone() } else { defaults.clone() };
        let certificate = if access.cert_file.is_some() { access.clone() } else { defaults.clone() };
        Access {
            password: identity.password.clone().or(defaults.password),
            region: access.region.or(defaults.region),
            tenant: access.tenant.or(defaults.tenant),
            headers: defaults.headers.into_iter().chain(access.headers).collect(),
            ca_file: access.ca_file.or(defaults.ca_file),
            cert_file: certificate.cert_file,
            key_file: certificate.key_file,
            insecure: access.insecure || defaults.insecure,
            proxy: access.proxy.or(defaults.proxy),
            ..identity
        }
    }
}

/// It may hold secrets.
impl std::fmt::Debug for Access {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Access").finish_non_exhaustive()
    }
}

impl FromStr for Cloud {
    type Err = &'static str;
    fn from_str(name: &str) -> Result<Self, &'static str> {
        match name.trim().to_ascii_lowercase().as_str() {
            "aws" | "amazon" | "sigv4" => Ok(Self::Aws),
            "google" | "gcp" => Ok(Self::Google),
            "azure" => Ok(Self::Azure),
            _ => Err("give aws, google or azure"),
        }
    }
}

impl TryFrom<String> for Cloud {
    type Error = &'static str;
    fn try_from(name: String) -> Result<Self, &'static str> {
        name.parse()
    }
}
