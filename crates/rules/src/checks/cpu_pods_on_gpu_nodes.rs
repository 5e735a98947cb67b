use std::collections::BTreeMap;

use ledger::{Amount, NodeLedger};
use model::{GpuTime, Millis, Money, Name, Node, Pod, Resources, Spans, Sweep, counted, listed};
use settings::{RuleName, Settings};

use crate::fleet::{Fleet, Holder};
use crate::{Category, Evidence, Finding, Lack, Rule, Subject, Verdicts};

pub(super) const RULE: Rule = Rule {
    name: RuleName::CpuPodsOnGpuNodes,
    category: Category::Compute,
    title: "Pods that need no GPU run on GPU nodes",
    subject: "pool",
    action: "taint",
    fires_when: "Pods that hold no GPU, and are neither a DaemonSet's nor static, ran in the pool for 15 minutes or \
                 more. The evidence says which kept a node alive that had no GPU work, and which blocked a GPU: \
                 took the CPUs or memory that the pool's typical GPU pod needs beside a free GPU. It also \
                 lists mesh sidecars and DaemonSets with their requests.",
    why: "Such a pod costs nothing while there is room, and a whole node when it is the last one there.",
    at_stake: "Their requests as a share of the nodes' price. The evidence also prices them at CPU rates. The \
               difference is not a saving: a node costs the same until it is removed.",
    fix: "Taint the pool, and restart these pods so that they move to ordinary nodes, which must have room for them.",
    settings: "[rules.cpu-pods-on-gpu-nodes]\nhours = 0.25",
    needs_history: false,
    needs_telemetry: false,
    optional: None,
    check,
};

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    let mut verdicts = Verdicts::default();
    for (subject, node_ledgers) in &fleet.pools {
        verdicts.add(subject, can_tell(node_ledgers).map(|()| judge(subject, node_ledgers, fleet)));
    }
    verdicts
}

/// Without requests a GPU pod looks like any other, and without owners so does a DaemonSet's.
fn can_tell(node_ledgers: &[&NodeLedger]) -> Result<(), Lack> {
    match &node_ledgers[0].node.cluster {
        cluster if cluster.requests_known.is_empty() => Err(Lack::REQUESTS),
        cluster if !cluster.knows_owners => {
            Err(Lack { what: "pods' owners", remedy: "Keep kube_pod_owner in the metrics backend." })
        }
        _ => Ok(()),
    }
}

/// The pods in a pool that need no GPU, by workload.
pub(super) fn cpu_workloads<'a>(
    node_ledgers: &[&'a NodeLedger<'a>],
    settings: &Settings,
) -> BTreeMap<Subject, Vec<Holder<'a>>> {
    let mut workloads: BTreeMap<Subject, Vec<Holder>> = BTreeMap::new();
    let known = node_ledgers.iter().filter(|_| can_tell(node_ledgers).is_ok());
    for holder in known.flat_map(|node_ledger| Holder::all_on(node_ledger)).filter(|holder| needs_no_gpu(holder.pod)) {
        workloads.entry(holder.workload()).or_default().push(holder);
    }
    workloads.retain(|_, holders| pod_time(holders) >= settings.rules.cpu_pods_on_gpu_nodes.hours.0);
    workloads
}

/// The part of their nodes' time and price that the requests of `holders` amount to.
pub(super) fn share_of_nodes<'a>(holders: impl IntoIterator<Item = &'a Holder<'a>>) -> Amount {
    let share = |Holder { node_ledger, pod, .. }: &Holder| {
        node_ledger.amount(
            node_ledger.node.gpu_time(pod.bound).scaled(pod.requests.share_of(node_ledger.node.allocatable).min(1.0)),
        )
    };
    holders.into_iter().map(share).sum()
}

fn needs_no_gpu(pod: &Pod) -> bool {
    pod.holdings.is_empty() && !pod.unknown.devices && !pod.is_of_slurm && !pod.workload.is_node_agent()
}

fn pod_time(holders: &[Holder]) -> Millis {
    holders.iter().map(|holder| holder.pod.bound.length()).sum()
}

fn judge<'a>(subject: &Subject, node_ledgers: &[&'a NodeLedger<'a>], fleet: &Fleet) -> Option<Finding<'a>> {
    let settings = fleet.settings;
    let workloads = cpu_workloads(node_ledgers, settings);
    if workloads.is_empty() {
        return None;
    }
    let typical = typical_requests_per_gpu(node_ledgers);
    let harms: BTreeMap<_, Blocking> = node_ledgers
        .iter()
        .map(|node_ledger| ((&node_ledger.node.name, node_ledger.node.life), Blocking::of(node_ledger.node, typical)))
        .collect();
    let rates = fleet.pricer.cpu_rates(&node_ledgers[0].node.machine);
    let at_cpu_rates = |holders: &[Holder]| {
        let cost =
            |holder: &Holder| Some(rates?.for_resources(holder.pod.requests).for_length(holder.pod.bound.length()));
        holders
            .iter()
            .map(cost)
            .sum::<Option<Money>>()
            .map(|cost| ("cost_at_cpu_rates", Evidence::Number(cost.amount())))
    };
    let (mut blocking, mut keeping, mut rows) = (Vec::new(), Vec::new(), Vec::new());
    for (workload, holders) in &workloads {
        let during = |spans: fn(&Blocking) -> &Spans| -> Millis {
            let harm = |holder: &Holder<'a>| &harms[&(&holder.node_ledger.node.name, holder.node_ledger.node.life)];
            holders.iter().map(|holder| spans(harm(holder)).length_within(holder.pod.bound)).sum()
        };
        let (blocked, kept) = (during(|harm| &harm.blocked), during(|harm| &harm.kept_alive));
        blocking.extend((blocked > Millis::ZERO).then(|| workload.path()));
        keeping.extend((kept > Millis::ZERO).then(|| workload.path()));
        let mut row = requests_row(workload.path(), holders.iter().map(|holder| holder.pod.requests));
        row.extend([
            ("pod_hours", Evidence::hours(pod_time(holders))),
            ("blocked_gpu_pod_hours", Evidence::hours(blocked)),
            ("kept_node_alive_pod_hours", Evidence::hours(kept)),
            ("cost_as_share_of_node", Evidence::Number(share_of_nodes(holders).cost.amount())),
        ]);
        row.extend(at_cpu_rates(holders));
        row.extend(holders.iter().max_by_key(|holder| holder.pod.bound.end).into_iter().flat_map(anchors));
        rows.push(row);
    }

    let mut summary = format!(
        "{} without a GPU ran there ({}).",
        counted(workloads.len(), "workload"),
        listed(workloads.keys().map(Subject::path))
    );
    for (culprits, harm) in [(blocking, "blocked a GPU"), (keeping, "kept an empty node alive")] {
        if !culprits.is_empty() {
            summary += &format!(" {} {harm}.", if workloads.len() == 1 { "It".to_owned() } else { listed(culprits) });
        }
    }
    let pods: Vec<Holder> = workloads.into_values().flatten().collect();
    let mut evidence = vec![("workloads", Evidence::List(rows))];
    evidence.extend(at_cpu_rates(&pods));
    evidence.extend(rates.map(|rates| ("cpu_rates_are_estimate", Evidence::Flag(rates.is_estimate))));
    evidence.extend(overheads(node_ledgers));
    let at_stake = share_of_nodes(&pods);
    Some(Finding {
        evidence,
        nodes: node_ledgers.to_vec(),
        pods,
        ..Finding::new(RULE.name, subject, summary, at_stake)
    })
}

/// What may keep a pod from moving, where the API shows it.
fn anchors(Holder { node_ledger, pod, .. }: &Holder) -> Vec<(&'static str, Evidence)> {
    let mut budgets = node_ledger.node.cluster.controls.iter().flat_map(|controls| &controls.budgets);
    let budget = budgets.find(|budget| budget.allowed == 0 && budget.covers(pod));
    let selector: Vec<String> = pod.node_selector.iter().map(|(key, value)| format!("{key}={value}")).collect();
    let selector = (!selector.is_empty()).then(|| ("node_selector", Evidence::text(selector.join(","))));
    budget
        .map(|budget| ("blocking_disruption_budget", Evidence::text(&budget.name)))
        .into_iter()
        .chain(selector)
        .collect()
}

/// The mesh sidecars and DaemonSets in the pool.
fn overheads(node_ledgers: &[&NodeLedger]) -> [(&'static str, Evidence); 2] {
    let (mut sidecars, mut daemons): (BTreeMap<Name, Vec<Resources>>, BTreeMap<Name, Vec<Resources>>) =
        Default::default();
    for pod in node_ledgers.iter().flat_map(|node_ledger| &node_ledger.node.pods) {
        pod.sidecars
            .iter()
            .for_each(|sidecar| sidecars.entry(sidecar.name.clone()).or_default().push(sidecar.requests));
        if &*pod.workload.kind == "DaemonSet" {
            daemons
                .entry(format!("{}/{}", pod.workload.namespace, pod.workload.name).into())
                .or_default()
                .push(pod.requests);
        }
    }
    let list = |all: BTreeMap<Name, Vec<Resources>>| {
        Evidence::List(all.into_iter().map(|(name, each)| requests_row(name, each.into_iter())).collect())
    };
    [("mesh_sidecars", list(sidecars)), ("daemon_sets", list(daemons))]
}

/// A name, how many pods bear it, and the most that one requests.
fn requests_row(name: impl ToString, each: impl ExactSizeIterator<Item = Resources>) -> Vec<(&'static str, Evidence)> {
    let (pods, most) = (each.len(), each.fold(Resources::default(), Resources::max));
    vec![
        ("name", Evidence::text(name)),
        ("pods", Evidence::Number(pods as f64)),
        ("cpus", Evidence::Number(most.cpus)),
        ("memory_gib", Evidence::Number(most.memory_gib)),
    ]
}

/// What the pool's median GPU pod requests for each GPU that it holds.
fn typical_requests_per_gpu(node_ledgers: &[&NodeLedger]) -> Resources {
    let per_gpu = |pod: &Pod| {
        let held: GpuTime = pod.holdings.iter().map(|holding| GpuTime::of(holding.share, holding.span.length())).sum();
        Some(pod.requests.scaled(GpuTime::of(1.0, pod.bound.length()).over(held)?))
    };
    let mut all: Vec<Resources> =
        node_ledgers.iter().flat_map(|node_ledger| &node_ledger.node.pods).filter_map(per_gpu).collect();
    all.sort_by(|a, b| a.cpus.total_cmp(&b.cpus).then(a.memory_gib.total_cmp(&b.memory_gib)));
    all.get(all.len() / 2).copied().unwrap_or_default()
}

/// When the pods that need no GPU did harm on one node.
#[derive(Default)]
struct Blocking {
    blocked: Spans,
    kept_alive: Spans,
}

impl Blocking {
    fn of(node: &Node, typical: Resources) -> Self {
        // An autoscaler waits some minutes before it removes any node.
        let kept_alive = Spans::from(node.life).minus(&node.held()).lasting(Millis::MINUTE * 15);
        let (mut sweep, mut blocked) = (Sweep::new(node.pods.iter().map(|pod| (pod.bound, pod))), Spans::default());
        for period in node.life.cut_at(node.pods.iter().flat_map(|pod| pod.bound.edges())) {
            let pods = sweep.during(period);
            let holdings =
                pods.clone().flat_map(|pod| &pod.holdings).filter(|holding| holding.span.contains(period.start));
            let free_gpus =
                (f64::from(node.machine.gpu_count) - holdings.map(|holding| holding.share).sum::<f64>() + 1e-9).floor();
            let usable_gpus = |with_cpu_pods: bool| {
                let taken = pods
                    .clone()
                    .filter(|pod| with_cpu_pods || !needs_no_gpu(pod))
                    .fold(Resources::default(), |sum, pod| sum + pod.requests);
                let room = |all: f64, taken: f64, each: f64| {
                    if all > 0.0 && each > 0.0 { ((all - taken) / each).floor().max(0.0) } else { free_gpus }
                };
                let all = node.allocatable;
                free_gpus.min(room(all.cpus, taken.cpus, typical.cpus)).min(room(
                    all.memory_gib,
                    taken.memory_gib,
                    typical.memory_gib,
                ))
            };
            if usable_gpus(true) < usable_gpus(false) {
                blocked.push(period);
            }
        }
        Self { blocked, kept_alive }
    }
}
