//! Decides what to read, from the flags, the settings and the kubeconfig.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use kubernetes::Kubeconfig;
use prometheus::Keyring;
use settings::{Access, Cluster};
use transport::Address;

use crate::clusters::{Clusters, Member, Target};
use crate::error::{Error, Result};
use crate::history_store::HistoryStore;
use crate::options::SourceOptions;
use crate::source::Source;

const DEFAULT_SAMPLE: Duration = Duration::from_secs(30);
const NO_SOURCE: &str = "no source was given, and no kubeconfig was found. Add --kubeconfig FILE, --prometheus URL or \
                         --file PATH, or try --demo";

/// The `[[cluster]]`s of a settings file.
struct Configured<'a> {
    clusters: &'a [Cluster],
    /// The file, if the user named it. Otherwise it lay in the working folder.
    named_file: Option<&'a Path>,
}

impl SourceOptions {
    /// The one source that is named. `clusters` are the `[[cluster]]`s of the settings.
    pub fn source(&self, clusters: &[Cluster]) -> Result<Source> {
        match &self.store {
            Some(_) if self.is_live() || self.kubectl.server.is_some() => {
                Err(Error::usage("--store is a source of its own here. `gpuspend collect` adds another source to it"))
            }
            Some(place) => HistoryStore::open(place, self.aws_region()).map(Source::Stored),
            None => self.live_source(clusters),
        }
    }

    /// The source that is named beside any history store.
    pub fn live_source(&self, clusters: &[Cluster]) -> Result<Source> {
        resolve_live(self, &Configured { clusters, named_file: self.named_settings.as_deref() })
    }
}

fn resolve_live(options: &SourceOptions, configured: &Configured) -> Result<Source> {
    let cluster_label = options.cluster_label.clone();
    if options.demo {
        return Ok(Source::Demo);
    }
    if !options.files.is_empty() {
        return Ok(Source::Files { paths: options.files.clone(), cluster_label });
    }
    let load = || Kubeconfig::load(options.kubeconfig.as_deref(), options.kubectl.clone()).map_err(Error::usage);
    let names_cluster = options.names_cluster() || options.kubectl.server.is_some();
    let is_as_configured = options.contexts.is_empty()
        && !options.all_contexts
        && options.prometheus.is_none()
        && options.kubectl.server.is_none()
        && !configured.clusters.is_empty();
    let (entries, kubeconfig) = if is_as_configured {
        let entries = configured.entries()?;
        let kubeconfig = entries.iter().any(|entry| entry.context.is_some()).then(load).transpose()?;
        (entries, kubeconfig)
    } else if names_cluster || options.prometheus.is_none() {
        let kubeconfig = load()?;
        (of_contexts(options, &kubeconfig, configured)?, Some(kubeconfig))
    } else if options.names_user() {
        return Err(Error::usage(
            "--token, --user and --client-certificate are for a cluster, and none is read. For the metrics backend, give \
             --prometheus-token, --prometheus-user or --prometheus-cert",
        ));
    } else {
        (vec![Cluster { prometheus: options.prometheus.clone(), ..Cluster::default() }], None)
    };

    let (defaults, is_alone) = (options.access.clone(), entries.len() == 1);
    let mut targets: Vec<(Cluster, Target)> = Vec::new();
    for mut entry in entries {
        let named = |error: &dyn ToString| match entry.name.as_str() {
            "" => Error::usage(error.to_string()),
            name => Error::usage(format!("[[cluster]] {name}: {}", error.to_string())),
        };
        let member = Member {
            name: (!entry.name.is_empty()).then(|| entry.name.as_str().into()),
            context: entry.context.clone(),
        };
        let chooses_backend = entry.prometheus != options.prometheus;
        if configured.named_file.is_none() && chooses_backend && defaults.has_secrets() {
            return Err(named(
                &"your credentials go only to a metrics backend in settings that you name. Add --config gpuspend.toml",
            ));
        }
        entry.access = configured.trusted(&entry.access).map_err(|error| named(&error))?.or(&defaults);
        entry.cluster_label = entry.cluster_label.take().or(cluster_label.clone());
        // A backend that several clusters share is read once.
        let is_same_backend = |(other, _): &&mut (Cluster, Target)| {
            entry.prometheus.is_some()
                && (&other.prometheus, &other.access, &other.cluster_label)
                    == (&entry.prometheus, &entry.access, &entry.cluster_label)
        };
        if let Some((_, target)) = targets.iter_mut().find(is_same_backend) {
            target.members.push(member);
            continue;
        }
        let address: Option<Address> =
            entry.prometheus.as_deref().map(str::parse).transpose().map_err(|error| named(&error))?;
        let keyring = match Keyring::new(&entry.access, address.as_ref()) {
            // Among several, a cluster whose own credentials are lacking is a gap.
            Err(error) if is_alone || entry.access == defaults => return Err(named(&error)),
            keyring => keyring,
        };
        let names_tenant = |name: &str| ["org", "tenant"].iter().any(|word| name.to_ascii_lowercase().contains(word));
        let by_header = entry.access.headers.iter().filter(|(name, _)| names_tenant(name)).map(|(_, value)| value);
        let tenant = entry.access.tenant.iter().chain(by_header).cloned().collect();
        let target =
            Target { members: vec![member], address, keyring, cluster_label: entry.cluster_label.clone(), tenant };
        targets.push((entry, target));
    }
    Ok(Source::Clusters(Box::new(Clusters {
        targets: targets.into_iter().map(|(_, target)| target).collect(),
        kubeconfig,
        namespaces: options.namespaces.iter().map(|name| name.as_str().into()).collect(),
        allows_bulk: !options.no_remote_read,
        sample: options.sample.unwrap_or(DEFAULT_SAMPLE),
    })))
}

/// The contexts that the flags name, each as its `[[cluster]]` describes it, if it has one.
fn of_contexts(options: &SourceOptions, kubeconfig: &Kubeconfig, configured: &Configured) -> Result<Vec<Cluster>> {
    let mut contexts: Vec<&str> = match options.contexts.as_slice() {
        _ if options.all_contexts => kubeconfig.contexts(),
        [] => kubeconfig.current().map_err(Error::usage)?.into_iter().collect(),
        named => named.iter().map(String::as_str).collect(),
    };
    contexts.iter().try_for_each(|context| kubeconfig.check(context)).map_err(Error::usage)?;
    let mut seen = BTreeSet::new();
    contexts.retain(|context| seen.insert(*context));
    if contexts.is_empty() {
        return Err(Error::usage(if options.kubeconfig.is_some() {
            "the kubeconfig has no context"
        } else {
            NO_SOURCE
        }));
    }
    let entries = configured.entries()?;
    let entry = |context: &str| {
        let cluster =
            entries.iter().find(|entry| entry.context.as_deref() == Some(context)).cloned().unwrap_or_default();
        match &options.prometheus {
            // The credentials in the settings are for the backend in the settings.
            Some(url) => Cluster {
                name: cluster.name,
                context: Some(context.to_owned()),
                prometheus: Some(url.clone()),
                ..Cluster::default()
            },
            None => Cluster { context: Some(context.to_owned()), ..cluster },
        }
    };
    Ok(contexts.into_iter().map(entry).collect())
}

impl Configured<'_> {
    /// An entry with only a name is the context of that name.
    fn entries(&self) -> Result<Vec<Cluster>> {
        let mut entries: Vec<Cluster> = Vec::new();
        for entry in self.clusters {
            if entry.name.trim().is_empty() || entries.iter().any(|other| other.name == entry.name) {
                return Err(Error::usage(format!(
                    "each [[cluster]] needs a name of its own, and `{}` is none",
                    entry.name
                )));
            }
            let context = entry.context.clone().or_else(|| entry.prometheus.is_none().then(|| entry.name.clone()));
            entries.push(Cluster { context, ..entry.clone() });
        }
        Ok(entries)
    }

    /// `access` with its files found from the settings' folder.
    ///
    /// A file that merely lies in the working folder may be a stranger's, so it may neither run a command nor send a
    /// secret of the user's to a backend of its choice.
    fn trusted(&self, access: &Access) -> Result<Access, &'static str> {
        let Some(file) = self.named_file else {
            let Access { tenant, headers, region, .. } = access.clone();
            let harmless = Access { tenant, headers, region, ..Access::default() };
            let problem = "credentials, certificates and proxies are taken only from settings that you name. \
                           Add --config gpuspend.toml";
            return if harmless == *access { Ok(harmless) } else { Err(problem) };
        };
        let found = |path: &Option<PathBuf>| {
            let in_home = |path: &Path| Some(Path::new(&std::env::var_os("HOME")?).join(path.strip_prefix("~").ok()?));
            path.as_deref().map(|path| in_home(path).unwrap_or_else(|| file.parent().unwrap_or(file).join(path)))
        };
        Ok(Access {
            token_file: found(&access.token_file),
            password_file: found(&access.password_file),
            ca_file: found(&access.ca_file),
            cert_file: found(&access.cert_file),
            key_file: found(&access.key_file),
            ..access.clone()
        })
    }
}
