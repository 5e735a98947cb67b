//! Finds the kubeconfig as kubectl does, and else the service account of the pod that this runs in.

use std::env;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use files::SMALL_FILE;
use http::HeaderValue;
use http::header::USER_AGENT;
use kube::Config;
use kube::config::{AuthInfo, KubeConfigOptions, KubeconfigError, NamedCluster, NamedContext};
use secrecy::ExposeSecret;
use settings::nearest;
use transport::{CONNECT_TIMEOUT, shared_runtime};
use wire::capped::read_all;

use crate::{Api, ApiError};

/// The context that stands for the pod's own service account, or for a server that only flags name.
const IN_CLUSTER: &str = "in-cluster";
const OF_FLAGS: &str = "default";

/// What kubectl's flags change of a context.
#[derive(Clone, Default)]
#[expect(missing_docs, reason = "each is the flag of that name")]
pub struct Overrides {
    pub server: Option<String>,
    pub user: Option<String>,
    pub token: Option<String>,
    pub certificate_authority: Option<String>,
    pub client_certificate: Option<String>,
    pub client_key: Option<String>,
    pub tls_server_name: Option<String>,
    pub insecure_skip_tls_verify: bool,
    pub as_user: Option<String>,
    pub as_groups: Vec<String>,
    pub request_timeout: Option<Duration>,
}

/// A kubeconfig or a context that can't be used. The file's text is not repeated, since it holds credentials.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

/// The library finds a kubeconfig's files from its folder, but would read any size. A pipe has no folder.
fn read(path: &Path) -> Result<kube::config::Kubeconfig, KubeconfigError> {
    let unread = |error| KubeconfigError::ReadConfig(error, path.to_owned());
    let bytes = File::open(path).and_then(|file| read_all(file, SMALL_FILE)).map_err(unread)?;
    if path.is_file() {
        kube::config::Kubeconfig::read_from(path)
    } else {
        kube::config::Kubeconfig::from_yaml(&String::from_utf8_lossy(&bytes))
    }
}

/// The clusters that the user can reach.
pub struct Kubeconfig {
    merged: kube::config::Kubeconfig,
    overrides: Overrides,
}

impl Kubeconfig {
    /// Reads `path`, or else the files in `KUBECONFIG`, or else `~/.kube/config`. Only `path` must exist.
    pub fn load(path: Option<&Path>, overrides: Overrides) -> Result<Self, ConfigError> {
        let listed =
            env::var_os("KUBECONFIG").filter(|list| !list.is_empty()).map(|list| env::split_paths(&list).collect());
        let home =
            || env::var_os("HOME").or(env::var_os("USERPROFILE")).map(|home| Path::new(&home).join(".kube/config"));
        let mut usual: Vec<PathBuf> = listed.unwrap_or_else(|| home().into_iter().collect());
        usual.retain(|path| path.exists());
        let mut merged = kube::config::Kubeconfig::default();
        for path in path.map_or(usual, |path| vec![path.to_owned()]) {
            let next = read(&path).and_then(|next| merged.merge(next));
            merged = next.map_err(|error| {
                let problem = match error {
                    KubeconfigError::ReadConfig(error, _) => error.to_string(),
                    KubeconfigError::Parse(error) => error.location().map_or("it is not one".to_owned(), |at| {
                        format!("line {} is not valid YAML, or not as a kubeconfig has it", at.line())
                    }),
                    error => error.to_string(),
                };
                ConfigError(format!("can't read the kubeconfig {}: {problem}", path.display()))
            })?;
        }
        if merged.contexts.is_empty() && overrides.server.is_some() {
            let context = kube::config::Context { cluster: OF_FLAGS.to_owned(), ..Default::default() };
            merged.contexts.push(NamedContext {
                name: OF_FLAGS.to_owned(),
                context: Some(context),
                ..Default::default()
            });
            merged.clusters.push(NamedCluster {
                name: OF_FLAGS.to_owned(),
                cluster: Some(Default::default()),
                ..Default::default()
            });
            merged.current_context = Some(OF_FLAGS.to_owned());
        }
        let is_unknown = |user: &&String| merged.auth_infos.iter().all(|known| known.name != **user);
        if let Some(user) = overrides.user.as_ref().filter(is_unknown) {
            return Err(ConfigError(format!("the kubeconfig has no user `{user}`")));
        }
        Ok(Self { merged, overrides })
    }

    /// The name of every context. In a pod with no kubeconfig there is one, `in-cluster`.
    pub fn contexts(&self) -> Vec<&str> {
        let named: Vec<&str> = self.merged.contexts.iter().map(|context| context.name.as_str()).collect();
        if named.is_empty() && is_in_pod() { vec![IN_CLUSTER] } else { named }
    }

    /// The context to use when none is named. None if there is no context at all.
    pub fn current(&self) -> Result<Option<&str>, ConfigError> {
        match self.merged.current_context.as_deref().filter(|name| !name.is_empty()) {
            Some(name) => self.check(name).map(|()| Some(name)),
            None if is_in_pod() => Ok(Some(IN_CLUSTER)),
            None if self.merged.contexts.is_empty() => Ok(None),
            None => Err(ConfigError(format!(
                "the kubeconfig has no current context. Give --context with one of {}, or --all-contexts",
                self.contexts().join(", ")
            ))),
        }
    }

    /// Whether there is such a context.
    pub fn check(&self, context: &str) -> Result<(), ConfigError> {
        let known = self.contexts();
        if known.contains(&context) || (context == IN_CLUSTER && is_in_pod()) {
            return Ok(());
        }
        let hint = match nearest(context, known.iter().copied()) {
            Some(near) => format!("Did you mean `{near}`?"),
            None if known.is_empty() => "No kubeconfig with a context was found".to_owned(),
            None => format!("Its contexts are {}", known.join(", ")),
        };
        Err(ConfigError(format!("the kubeconfig has no context `{context}`. {hint}")))
    }

    /// The URL of a context's API server.
    pub fn server(&self, context: &str) -> Option<&str> {
        let name = &self.merged.contexts.iter().find(|other| other.name == context)?.context.as_ref()?.cluster;
        let cluster = self.merged.clusters.iter().find(|cluster| cluster.name == *name)?.cluster.as_ref()?;
        self.overrides.server.as_deref().or(cluster.server.as_deref())
    }

    /// A connection to the cluster of `context`.
    pub fn connect(&self, context: &str) -> Result<Api, ApiError> {
        let is_own_cluster = self.merged.contexts.iter().all(|other| other.name != context);
        let mut config = if !is_own_cluster {
            let options = KubeConfigOptions {
                context: Some(context.to_owned()),
                cluster: None,
                user: self.overrides.user.clone(),
            };
            let loading = Config::from_custom_kubeconfig(self.with_overridden_clusters(), &options);
            let loaded = shared_runtime().map_err(ApiError::Unreachable)?.block_on(loading);
            loaded.map_err(|error| ApiError::Config(error.to_string()))?
        } else {
            Config::incluster().map_err(|error| ApiError::Config(error.to_string()))?
        };
        self.override_user(&mut config.auth_info)?;
        (config.connect_timeout, config.default_retry) = (Some(CONNECT_TIMEOUT), false);
        config.headers.push((USER_AGENT, HeaderValue::from_static(transport::USER_AGENT)));
        Api::new(config, is_own_cluster, self.overrides.request_timeout)
    }

    fn with_overridden_clusters(&self) -> kube::config::Kubeconfig {
        let (mut merged, flags) = (self.merged.clone(), self.overrides.clone());
        for cluster in merged.clusters.iter_mut().filter_map(|named| named.cluster.as_mut()) {
            cluster.server = flags.server.clone().or(cluster.server.take());
            cluster.tls_server_name = flags.tls_server_name.clone().or(cluster.tls_server_name.take());
            if flags.certificate_authority.is_some() || flags.insecure_skip_tls_verify {
                (cluster.certificate_authority, cluster.certificate_authority_data) =
                    (flags.certificate_authority.clone(), None);
                cluster.insecure_skip_tls_verify = Some(flags.insecure_skip_tls_verify);
            }
        }
        merged
    }

    fn override_user(&self, user: &mut AuthInfo) -> Result<(), ApiError> {
        let flags = self.overrides.clone();
        if flags.token.is_some() || flags.client_certificate.is_some() {
            let (token, client_certificate, client_key) =
                (flags.token.map(Into::into), flags.client_certificate, flags.client_key);
            let (impersonate, impersonate_groups) = (user.impersonate.take(), user.impersonate_groups.take());
            *user = AuthInfo {
                token,
                client_certificate,
                client_key,
                impersonate,
                impersonate_groups,
                ..AuthInfo::default()
            };
        }
        user.impersonate = flags.as_user.or(user.impersonate.take());
        user.impersonate_groups =
            Some(flags.as_groups).filter(|groups| !groups.is_empty()).or(user.impersonate_groups.take());
        // kubectl takes a token with a line break after it, and the library does not.
        let in_file = user.token_file.as_ref().and_then(|path| std::fs::read_to_string(path).ok());
        let inline = user.token.take().map(|token| token.expose_secret().to_owned()).filter(|token| !token.is_empty());
        if let Some(token) = inline.or(in_file.filter(|token| token.trim() != token)) {
            HeaderValue::from_str(token.trim())
                .map_err(|_| ApiError::Credential("the token has more than one line".to_owned()))?;
            user.token = Some(token.trim().into());
        }
        Ok(())
    }
}

fn is_in_pod() -> bool {
    env::var_os("KUBERNETES_SERVICE_HOST").is_some_and(|host| !host.is_empty())
}
