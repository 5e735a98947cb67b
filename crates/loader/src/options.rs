use std::path::PathBuf;
use std::time::Duration;

use kubernetes::Overrides;
use settings::Access;

/// Where the user says the data is, and how to get at it.
#[derive(Default)]
pub struct SourceOptions {
    /// Contexts of the kubeconfig.
    pub contexts: Vec<String>,
    /// Whether every context is meant.
    pub all_contexts: bool,
    /// A kubeconfig in place of the usual one.
    pub kubeconfig: Option<PathBuf>,
    /// What replaces parts of the kubeconfig.
    pub kubectl: Overrides,
    /// Where to look if the user may not list all namespaces.
    pub namespaces: Vec<String>,
    /// The URL of a metrics backend.
    pub prometheus: Option<String>,
    /// The credentials for a metrics backend. Its region is also that of a history store in S3.
    pub access: Access,
    /// Saved scrapes, dumps and lists of objects.
    pub files: Vec<PathBuf>,
    /// The history store.
    pub store: Option<PathBuf>,
    /// Whether the built-in fleet is meant.
    pub demo: bool,
    /// Files and folders of the cloud's bill.
    pub bills: Vec<PathBuf>,
    /// The label that tells clusters apart, if it is none of the usual ones.
    pub cluster_label: Option<String>,
    /// Whether to read by queries even where remote read works.
    pub no_remote_read: bool,
    /// How long to watch the exporters of a cluster that has no metrics backend.
    pub sample: Option<Duration>,
    /// The settings file, if the user named it. Only such a file may hold credentials.
    pub named_settings: Option<PathBuf>,
}

impl SourceOptions {
    /// Whether any source but the history store is named.
    pub fn is_live(&self) -> bool {
        self.demo || self.prometheus.is_some() || !self.files.is_empty() || self.names_cluster()
    }

    /// Whether one of the files is standard input.
    pub fn reads_stdin(&self) -> bool {
        self.files.iter().any(|path| path.as_os_str() == "-")
    }

    /// The region of a history store in S3.
    pub fn aws_region(&self) -> Option<&str> {
        self.access.region.as_deref()
    }

    pub(crate) fn names_cluster(&self) -> bool {
        !self.contexts.is_empty() || self.all_contexts || self.kubeconfig.is_some()
    }

    pub(crate) fn names_user(&self) -> bool {
        self.kubectl.user.is_some() || self.kubectl.token.is_some() || self.kubectl.client_certificate.is_some()
    }
}
