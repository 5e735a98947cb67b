//! Decides what to read, from the flags, the settings and the kubeconfig.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use settings::{Access, Cluster};
use sources::{Address, Keyring, Kubeconfig};

use crate::BadUsage;
use crate::archive::Archive;
use crate::cli::Scope;
use crate::load::{Clusters, Member, Source, Target};

const DEFAULT_SAMPLE: Duration = Duration::from_secs(30);
const NO_SOURCE: &str = "no source was given, and no kubeconfig was found. Add --kubeconfig FILE, --prometheus URL or \
                         --file PATH, or try --demo";

/// The `[[cluster]]`s of a settings file.
pub(crate) struct Configured<'a> {
    pub clusters: &'a [Cluster],
    /// The file, if the user named it. Otherwise it lay in the working folder.
    pub named_file: Option<&'a Path>,
}

pub(crate) fn source(scope: &Scope, configured: &Configured) -> Result<Source> {
    match &scope.source.store {
        Some(_) if scope.source.is_live() || scope.kubectl.server.is_some() => {
            Err(BadUsage::error("--store is a source of its own here. `gpuspend collect` adds another source to it"))
        }
        Some(place) => Archive::open(place, scope.store.aws_region.as_deref()).map(Source::Stored),
        None => live_source(scope, configured),
    }
}

/// The source that the flags name beside any `--store`.
pub(crate) fn live_source(scope: &Scope, configured: &Configured) -> Result<Source> {
    let flags = &scope.source;
    let cluster_label = scope.reading.cluster_label.clone();
    if flags.demo {
        return Ok(Source::Demo);
    }
    if !flags.files.is_empty() {
        return Ok(Source::Files { paths: flags.files.clone(), cluster_label });
    }
    let load = || Kubeconfig::load(flags.kubeconfig.as_deref(), scope.kubectl.overrides()).map_err(BadUsage::error);
    let names_cluster = flags.names_cluster() || scope.kubectl.server.is_some();
    let is_as_configured = flags.contexts.is_empty()
        && !flags.all_contexts
        && flags.prometheus.is_none()
        && scope.kubectl.server.is_none()
        && !configured.clusters.is_empty();
    let (entries, kubeconfig) = if is_as_configured {
        let entries = configured.entries()?;
        let kubeconfig = entries.iter().any(|entry| entry.context.is_some()).then(load).transpose()?;
        (entries, kubeconfig)
    } else if names_cluster || flags.prometheus.is_none() {
        let kubeconfig = load()?;
        (of_contexts(scope, &kubeconfig, configured)?, Some(kubeconfig))
    } else if scope.kubectl.names_user() {
        return Err(BadUsage::error(
            "--token, --user and --client-certificate are for a cluster, and none is read. For the store, give \
             --prometheus-token, --prometheus-user or --prometheus-cert",
        ));
    } else {
        (vec![Cluster { prometheus: flags.prometheus.clone(), ..Cluster::default() }], None)
    };

    let (defaults, is_alone) = (scope.store.access()?, entries.len() == 1);
    let mut targets: Vec<(Cluster, Target)> = Vec::new();
    for mut entry in entries {
        let named = |error: &dyn ToString| match entry.name.as_str() {
            "" => BadUsage::error(error.to_string()),
            name => BadUsage::error(format!("[[cluster]] {name}: {}", error.to_string())),
        };
        let member = Member {
            name: (!entry.name.is_empty()).then(|| entry.name.as_str().into()),
            context: entry.context.clone(),
        };
        let chooses_store = entry.prometheus != flags.prometheus;
        if configured.named_file.is_none() && chooses_store && defaults.has_secrets() {
            return Err(named(
                &"your credentials go only to a store in settings that you name. Add --config gpuspend.toml",
            ));
        }
        entry.access = configured.trusted(&entry.access).map_err(|error| named(&error))?.or(&defaults);
        entry.cluster_label = entry.cluster_label.take().or(cluster_label.clone());
        // A store that several clusters share is read once.
        let is_same_store = |(other, _): &&mut (Cluster, Target)| {
            entry.prometheus.is_some()
                && (&other.prometheus, &other.access, &other.cluster_label)
                    == (&entry.prometheus, &entry.access, &entry.cluster_label)
        };
        if let Some((_, target)) = targets.iter_mut().find(is_same_store) {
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
        namespaces: scope.namespaces().iter().map(|name| name.as_str().into()).collect(),
        allow_remote_read: !scope.reading.no_remote_read,
        sample: scope.reading.sample.unwrap_or(DEFAULT_SAMPLE),
    })))
}

/// The contexts that the flags name, each as its `[[cluster]]` describes it, if it has one.
fn of_contexts(scope: &Scope, kubeconfig: &Kubeconfig, configured: &Configured) -> Result<Vec<Cluster>> {
    let flags = &scope.source;
    let mut contexts: Vec<&str> = match flags.contexts.as_slice() {
        _ if flags.all_contexts => kubeconfig.contexts(),
        [] => kubeconfig.current().map_err(BadUsage::error)?.into_iter().collect(),
        named => named.iter().map(String::as_str).collect(),
    };
    contexts.iter().try_for_each(|context| kubeconfig.check(context)).map_err(BadUsage::error)?;
    let mut seen = BTreeSet::new();
    contexts.retain(|context| seen.insert(*context));
    if contexts.is_empty() {
        return Err(BadUsage::error(if flags.kubeconfig.is_some() {
            "the kubeconfig has no context"
        } else {
            NO_SOURCE
        }));
    }
    let entries = configured.entries()?;
    let entry = |context: &str| {
        let own = entries.iter().find(|entry| entry.context.as_deref() == Some(context)).cloned().unwrap_or_default();
        match &flags.prometheus {
            // The credentials in the settings are for the store in the settings.
            Some(url) => Cluster {
                name: own.name,
                context: Some(context.to_owned()),
                prometheus: Some(url.clone()),
                ..Cluster::default()
            },
            None => Cluster { context: Some(context.to_owned()), ..own },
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
                return Err(BadUsage::error(format!(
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
    /// secret of the user's to a store of its choice.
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
