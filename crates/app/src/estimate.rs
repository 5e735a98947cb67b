//! `estimate`: reads the manifests, and finds their cluster and their namespaces.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ledger::{Condition, Filter, Key};
use model::{History, Money, Name, Workload, listed};
use platform::{Declared, Manifests};
use report::documents::Estimation;
use request::parameters::{BASE, MANIFESTS};
use request::{EstimateQuery, ManifestSource, Selection};
use settings::Settings;

use crate::answers::estimate::estimation;
use crate::app::App;
use crate::error::{Error, Result};
use crate::session::{DetailLevel, Session};

/// What the gates of an estimate judge.
#[derive(Clone, Copy)]
pub(crate) struct Totals {
    pub charge: Money,
    pub bill: Money,
    /// Whether those two have all that changes.
    pub is_priced: bool,
    pub is_complete: bool,
}

pub(crate) fn run(
    app: &App,
    selection: &Selection,
    query: &EstimateQuery,
    session: &mut Session,
) -> Result<Estimation> {
    let is_stdin = |source: &&ManifestSource| matches!(source, ManifestSource::File(path) if path == Path::new("-"));
    let stdin_readers = query.manifests.iter().chain(&query.base).filter(is_stdin).count();
    if !selection.conditions.is_empty() || !selection.selectors.is_empty() {
        return Err(Error::usage(
            "an estimate is of all the manifests. Of the filters, it takes only --cluster and --namespace",
        ));
    } else if selection.namespaces.len() > 1 || selection.clusters.len() > 1 {
        return Err(Error::usage("manifests are applied to one cluster, with one default namespace"));
    } else if stdin_readers + usize::from(app.environment.sources.reads_stdin()) > 1 {
        return Err(Error::usage("standard input can be read only once"));
    }
    let (applied, base) =
        (read(&query.manifests, MANIFESTS.name, app.settings())?, read(&query.base, BASE.name, app.settings())?);
    let loaded = session.window(app, &selection.window, DetailLevel::Costs)?;
    session.take_worker(app)?;
    let running = running(loaded.history(), selection.clusters.first())?;
    let [mut applied, mut base] = [applied, base].map(|all| in_namespaces(all, selection.namespaces.first(), &running));
    base.retain(|workload, before| applied.get(workload) != Some(before) || applied.remove(workload).is_none());
    for (workload, before) in base {
        let pods = if before.is_only_scaled() { before.pods.clone() } else { Ok(Vec::new()) };
        let after = applied.entry(workload).or_insert(Declared { pods, ..before.clone() });
        if after.schedule != before.schedule && after.pods.as_ref().is_ok_and(|pods| !pods.is_empty()) {
            after.pods = Err("Its schedule changes, and the hours of the new one are not known.");
        }
    }
    let declared: Vec<Declared> = applied.into_values().collect();
    let cluster = cluster(&declared, &running)?;
    let filter = Filter::new([Condition::equal(Key::Cluster, cluster)], []);
    let (document, totals) = estimation(&loaded.analysis(&filter), cluster, &declared)?;
    session.estimate = Some(totals);
    Ok(document)
}

/// `parameter` is the one that a text came in.
fn read(sources: &[ManifestSource], parameter: &str, settings: &Settings) -> Result<Vec<Declared>> {
    let blame = |source: &ManifestSource, problem: String| match source {
        ManifestSource::File(path) if path == Path::new("-") => {
            Error::Usage(format!("can't read standard input: {problem}"))
        }
        ManifestSource::File(path) => Error::Usage(format!("can't read {}: {problem}", path.display())),
        ManifestSource::Text(_) => Error::parameter(parameter, problem),
    };
    let mut objects = Vec::new();
    for source in sources {
        let manifests = match source {
            ManifestSource::File(path) if path.is_dir() => {
                Err("it is a folder. Give its files, or pipe in `kustomize build`".to_owned())
            }
            ManifestSource::File(path) => files::parse_manifests(&files::read_text(path).map_err(Error::usage)?),
            ManifestSource::Text(text) => files::parse_manifests(text),
        };
        // A command that failed before a pipe leaves nothing, which must not pass for a change that costs nothing.
        let has_any = |all: Vec<_>| {
            if all.is_empty() && parameter != BASE.name { Err("it has no object".to_owned()) } else { Ok(all) }
        };
        let manifests = manifests.and_then(has_any);
        objects.extend(
            manifests.map_err(|problem| blame(source, problem))?.into_iter().map(|manifest| (source, manifest)),
        );
    }
    let described: Vec<_> =
        settings.resources.iter().map(|resource| (resource.name.clone(), resource.per_gpu)).collect();
    let manifests = Manifests::new(objects.iter().map(|(_, (_, object))| object), &described);
    let declared = (1..).zip(&objects).map(|(place, (source, (line, object)))| {
        manifests.declared(object, place).map_err(|problem| blame(source, format!("line {line} starts {problem}")))
    });
    declared.filter_map(Result::transpose).collect()
}

type Running<'a> = BTreeMap<&'a Name, BTreeSet<&'a Workload>>;

/// The workloads that held GPUs in each cluster, or in the one that is `named`.
fn running<'a>(history: &'a History, named: Option<&String>) -> Result<Running<'a>> {
    let mut running = Running::new();
    for node in &history.nodes {
        let holders = node.pods.iter().filter(|pod| !pod.holdings.is_empty());
        running.entry(&node.cluster.name).or_default().extend(holders.map(|pod| &pod.workload));
    }
    let known = listed(running.keys());
    running.retain(|cluster, _| named.is_none_or(|named| ***cluster == **named));
    let unknown = || Error::parameter("cluster", format!("no cluster has that name. These have GPU nodes: {known}"));
    Some(running).filter(|running| !running.is_empty()).ok_or_else(unknown)
}

/// As with kubectl, the last of two manifests of one object wins. One that names no namespace is in the `default` that was
/// given, or else in the only one that runs a workload of its kind and name.
fn in_namespaces(mut all: Vec<Declared>, default: Option<&String>, running: &Running) -> BTreeMap<Workload, Declared> {
    let mut namespaces: BTreeMap<_, BTreeSet<&Name>> =
        all.iter().map(|one| ((one.workload.kind.clone(), one.workload.name.clone()), BTreeSet::new())).collect();
    for Workload { namespace, name, kind } in running.values().flatten() {
        namespaces.get_mut(&(kind.clone(), name.clone())).into_iter().for_each(|found| _ = found.insert(namespace));
    }
    let placed = |mut one: Declared| {
        let Workload { namespace, name, kind } = &mut one.workload;
        let found = &namespaces[&(kind.clone(), name.clone())];
        let only = found.first().filter(|_| found.len() == 1).map(|only| &***only);
        if namespace.is_empty() {
            *namespace = default.map(String::as_str).or(only).unwrap_or("default").into();
        }
        (one.workload.clone(), one)
    };
    all.sort_by_key(|one| !one.is_only_scaled());
    all.into_iter().map(placed).collect()
}

/// The only cluster, or the only one that runs any of the workloads, or anything in their namespaces.
fn cluster<'a>(declared: &[Declared], running: &Running<'a>) -> Result<&'a Name> {
    let namespaces: BTreeSet<&Name> = declared.iter().map(|one| &one.workload.namespace).collect();
    let nearness = |workloads: &BTreeSet<&Workload>| {
        let runs_one = declared.iter().any(|one| workloads.contains(&one.workload));
        (runs_one, workloads.iter().any(|workload| namespaces.contains(&workload.namespace)))
    };
    let best = running.values().map(nearness).max();
    let nearest: Vec<&Name> =
        running.iter().filter(|(_, workloads)| Some(nearness(workloads)) == best).map(|(name, _)| *name).collect();
    let has_gpus = declared.iter().any(|one| one.may_have_gpus || one.pods.as_ref().is_ok_and(|pods| !pods.is_empty()));
    match nearest[..] {
        [only] => Ok(only),
        [first, ..] if !has_gpus && best.is_some_and(|(runs_one, _)| !runs_one) => Ok(first),
        _ => Err(Error::parameter(
            "cluster",
            format!("name the cluster that these manifests are for, with --cluster: {}", listed(nearest)),
        )),
    }
}
