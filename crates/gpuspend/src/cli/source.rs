//! The flags that say where the data is, and how to get at it.

use std::path::PathBuf;
use std::time::Duration;

use app::{Error, Result};
use clap::Args;
use kubernetes::Overrides;
use settings::{Access, Cloud};

use super::values::duration;

#[derive(Args)]
#[command(next_help_heading = "Source [default: each [[cluster]] in the settings, or else the current context]")]
pub(crate) struct Source {
    /// A context of the kubeconfig; repeat it for several clusters
    #[arg(long = "context", value_name = "NAME")]
    pub contexts: Vec<String>,
    /// Every context of the kubeconfig
    #[arg(long, conflicts_with = "contexts")]
    pub all_contexts: bool,
    /// The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// A Prometheus, or a backend with its API. No cluster is contacted without --context or --kubeconfig
    #[arg(long, value_name = "URL")]
    pub prometheus: Option<String>,
    /// Saved scrapes, dumps, query replies or `kubectl get -o json|yaml`, gzipped or not; `-` is standard input.
    /// It takes every word up to the next flag, so put a command's own argument first
    #[arg(long = "file", value_name = "PATH", num_args = 1.., conflicts_with_all = LIVE, conflicts_with = "demo")]
    pub files: Vec<PathBuf>,
    /// Collected history: a folder, s3://BUCKET/PREFIX or gs://BUCKET/PREFIX. For collect, where it is written
    #[arg(long, value_name = "PATH|URL")]
    pub store: Option<PathBuf>,
    /// A built-in week of a synthetic fleet
    #[arg(long, conflicts_with_all = LIVE)]
    pub demo: bool,
}

/// The flags that make no sense for data at hand.
const LIVE: [&str; 8] = [
    "contexts",
    "all_contexts",
    "kubeconfig",
    "prometheus",
    "no_remote_read",
    "sample",
    "BackendFlags",
    "KubectlFlags",
];

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub(crate) struct Reading {
    /// The label that tells a backend's clusters apart, if it is none of the usual ones
    #[arg(long, value_name = "LABEL", hide_short_help = true)]
    pub cluster_label: Option<String>,
    /// Read the backend by queries, even if it has remote read or a bulk export
    #[arg(long, hide_short_help = true)]
    pub no_remote_read: bool,
    /// With no metrics backend, how long to watch the exporters [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = duration, hide_short_help = true)]
    pub sample: Option<Duration>,
}

#[derive(Args)]
#[command(next_help_heading = "Access to the metrics backend")]
pub(crate) struct BackendFlags {
    /// A bearer token. $GPUSPEND_PROMETHEUS_TOKEN keeps it out of the process list
    #[arg(long, value_name = "TOKEN", hide_short_help = true, allow_hyphen_values = true)]
    prometheus_token: Option<String>,
    /// A file with a bearer token, which is read again when it is renewed
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    prometheus_token_file: Option<PathBuf>,
    /// A shell command that prints a bearer token
    #[arg(long, value_name = "COMMAND", hide_short_help = true)]
    prometheus_token_command: Option<String>,
    /// The user of basic authentication, whose password is in $GPUSPEND_PROMETHEUS_PASSWORD or a file
    #[arg(long, value_name = "USER", hide_short_help = true)]
    prometheus_user: Option<String>,
    /// A file with that user's password
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    prometheus_password_file: Option<PathBuf>,
    /// Use the credentials of aws (SigV4), google or azure, where the URL is not the cloud's own
    #[arg(long, value_name = "CLOUD", hide_short_help = true)]
    prometheus_cloud: Option<Cloud>,
    /// The region to sign for, where the URL does not show it
    #[arg(long, value_name = "REGION", hide_short_help = true)]
    pub aws_region: Option<String>,
    /// The tenant in Mimir, Cortex or Thanos
    #[arg(long, value_name = "ID", hide_short_help = true)]
    tenant: Option<String>,
    /// A further header; repeat it for several
    #[arg(long, value_name = "NAME: VALUE", hide_short_help = true)]
    prometheus_header: Vec<String>,
    /// The certificates of a private authority, in PEM
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    prometheus_ca: Option<PathBuf>,
    /// A client certificate, in PEM
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    prometheus_cert: Option<PathBuf>,
    /// Its key, unless that is in the same file
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    prometheus_key: Option<PathBuf>,
    /// Accept any certificate from the backend
    #[arg(long, hide_short_help = true)]
    prometheus_insecure: bool,
    /// An HTTP proxy to the backend [default: $HTTPS_PROXY or $HTTP_PROXY]
    #[arg(long, value_name = "URL", hide_short_help = true)]
    prometheus_proxy: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Access to the cluster, as kubectl takes it")]
pub(crate) struct KubectlFlags {
    /// The API server's URL
    #[arg(short, long, value_name = "URL", hide_short_help = true)]
    pub server: Option<String>,
    /// The kubeconfig's user to be
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    user: Option<String>,
    /// A bearer token for the API server
    #[arg(long, hide_short_help = true, allow_hyphen_values = true)]
    token: Option<String>,
    /// The user to impersonate
    #[arg(long = "as", value_name = "USER", hide_short_help = true)]
    as_user: Option<String>,
    /// A group to impersonate; repeat it for several
    #[arg(long, value_name = "GROUP", requires = "as_user", hide_short_help = true)]
    as_group: Vec<String>,
    /// The API server's certificate authority
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    certificate_authority: Option<String>,
    /// A client certificate for the API server
    #[arg(long, value_name = "FILE", requires = "client_key", hide_short_help = true)]
    client_certificate: Option<String>,
    /// Its key
    #[arg(long, value_name = "FILE", requires = "client_certificate", hide_short_help = true)]
    client_key: Option<String>,
    /// The name to expect in the API server's certificate
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    tls_server_name: Option<String>,
    /// Accept any certificate from the API server
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_short_help = true)]
    insecure_skip_tls_verify: Option<bool>,
    /// How long to wait for each answer of the API server, such as 30s or 2m
    #[arg(long, value_name = "DURATION", value_parser = duration, hide_short_help = true)]
    request_timeout: Option<Duration>,
}

impl BackendFlags {
    /// The flags, and the environment where they give no credential.
    pub fn access(&self) -> Result<Access> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        // clap would repeat a value that it refuses, and this one may be a secret.
        let header = |text: &String| {
            let (name, value) =
                text.split_at(text.find([':', '=']).ok_or("write --prometheus-header as `Name: value`")?);
            Ok((name.to_owned(), value[1..].to_owned()))
        };
        let mut access = Access {
            token: self.prometheus_token.clone(),
            token_env: None,
            token_file: self.prometheus_token_file.clone(),
            token_command: self.prometheus_token_command.clone(),
            user: self.prometheus_user.clone(),
            password: variable("GPUSPEND_PROMETHEUS_PASSWORD"),
            password_file: self.prometheus_password_file.clone(),
            cloud: self.prometheus_cloud,
            region: self.aws_region.clone(),
            tenant: self.tenant.clone(),
            headers: self.prometheus_header.iter().map(header).collect::<Result<_, &str>>().map_err(Error::usage)?,
            ca_file: self.prometheus_ca.clone(),
            cert_file: self.prometheus_cert.clone(),
            key_file: self.prometheus_key.clone(),
            insecure: self.prometheus_insecure,
            proxy: self.prometheus_proxy.clone(),
        };
        if !access.has_identity() {
            access.token = variable("GPUSPEND_PROMETHEUS_TOKEN");
        }
        Ok(access)
    }
}

impl KubectlFlags {
    pub fn overrides(&self) -> Overrides {
        Overrides {
            server: self.server.clone(),
            user: self.user.clone(),
            token: self.token.clone(),
            certificate_authority: self.certificate_authority.clone(),
            client_certificate: self.client_certificate.clone(),
            client_key: self.client_key.clone(),
            tls_server_name: self.tls_server_name.clone(),
            insecure_skip_tls_verify: self.insecure_skip_tls_verify == Some(true),
            as_user: self.as_user.clone(),
            as_groups: self.as_group.clone(),
            // For kubectl, zero is no limit.
            request_timeout: self.request_timeout.filter(|timeout| !timeout.is_zero()),
        }
    }
}
