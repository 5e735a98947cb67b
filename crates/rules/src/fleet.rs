//! The ledger, indexed by the subjects that rules judge.

use std::collections::BTreeMap;

use ledger::{Activity, Amount, HourlyLoad, Ledger, NONE, NodeLedger, Pricer};
use model::{Device, DeviceKind, GpuTime, History, Holding, Name, Pod, Span, Spans};
use settings::Settings;

use crate::Subject;

pub(crate) struct Fleet<'a> {
    pub ledger: &'a Ledger<'a>,
    pub history: &'a History,
    pub settings: &'a Settings,
    pub pricer: Pricer<'a>,
    /// The pods of each workload that held a GPU.
    pub workloads: BTreeMap<Subject, Vec<Holder<'a>>>,
    pub pools: BTreeMap<Subject, Vec<&'a NodeLedger<'a>>>,
    /// The machines that bore each name.
    pub nodes: BTreeMap<Subject, Vec<&'a NodeLedger<'a>>>,
}

/// A pod on its node.
#[derive(Clone, Copy)]
pub struct Holder<'a> {
    /// The node's ledger.
    pub node_ledger: &'a NodeLedger<'a>,
    /// The pod.
    pub pod: &'a Pod,
    /// What it did.
    pub activity: &'a Activity,
}

impl<'a> Fleet<'a> {
    pub fn of(ledger: &'a Ledger<'a>) -> Self {
        let mut fleet = Self {
            ledger,
            history: ledger.history,
            settings: ledger.settings,
            pricer: ledger.pricer(),
            workloads: BTreeMap::new(),
            pools: BTreeMap::new(),
            nodes: BTreeMap::new(),
        };
        for node_ledger in ledger.node_ledgers.iter().filter(|node_ledger| !node_ledger.node.cluster.is_partial) {
            fleet.nodes.entry(node_of(node_ledger)).or_default().push(node_ledger);
            fleet.pools.entry(pool_of(node_ledger)).or_default().push(node_ledger);
            for holder in Holder::all_on(node_ledger).filter(|holder| !holder.pod.holdings.is_empty()) {
                // Most of a large fleet's workloads are jobs of one pod.
                fleet.workloads.entry(holder.workload()).or_insert_with(|| Vec::with_capacity(1)).push(holder);
            }
        }
        fleet
    }

    /// The time for which a pod's cluster has data.
    pub fn window_of(&self, holder: &Holder) -> Span {
        self.history.window_of(&holder.node_ledger.node.cluster)
    }
}

/// A node, with all that bore its name.
pub fn node_of(node_ledger: &NodeLedger) -> Subject {
    subject_of(node_ledger, "Node".into(), &node_ledger.node.name)
}

/// The pool of a node.
pub fn pool_of(node_ledger: &NodeLedger) -> Subject {
    subject_of(node_ledger, "Pool".into(), &node_ledger.node.machine.pool.clone().unwrap_or_else(|| NONE.into()))
}

fn subject_of(node_ledger: &NodeLedger, kind: Name, name: &Name) -> Subject {
    Subject { cluster: node_ledger.node.cluster.name.clone(), namespace: None, name: name.clone(), kind }
}

impl<'a> Holder<'a> {
    /// The pods on a node.
    pub fn all_on(node_ledger: &'a NodeLedger<'a>) -> impl Iterator<Item = Self> {
        node_ledger.node.pods.iter().zip(&node_ledger.activity).map(move |(pod, activity)| Self {
            node_ledger,
            pod,
            activity,
        })
    }

    /// Its workload.
    pub fn workload(&self) -> Subject {
        let workload = &self.pod.workload;
        Subject {
            namespace: Some(workload.namespace.clone()),
            ..subject_of(self.node_ledger, workload.kind.clone(), &workload.name)
        }
    }

    /// When it held any GPU.
    pub fn held(&self) -> Spans {
        self.pod.holdings.iter().map(|holding| holding.span).collect()
    }

    /// The most GPUs that it held at once, if they were all whole.
    pub fn whole_gpus(&self) -> Option<u32> {
        let holdings = &self.pod.holdings;
        let at_once = |one: &Holding| holdings.iter().filter(|other| other.span.contains(one.span.start)).count();
        let is_whole = holdings.iter().all(|holding| holding.device_kind == DeviceKind::Whole && holding.share == 1.0);
        is_whole.then(|| holdings.iter().map(at_once).max().unwrap_or(0) as u32)
    }

    /// Its hours, summed.
    pub fn load(&self) -> HourlyLoad {
        let mut load = HourlyLoad::default();
        self.activity.hours.iter().for_each(|hour| load.add(hour));
        load
    }

    /// What it paid.
    pub(crate) fn paid(&self) -> Amount {
        self.node_ledger.amount(self.activity.hours.iter().map(|hour| hour.held).sum())
    }

    /// What it paid for and is known not to have used.
    pub(crate) fn unused(&self) -> Amount {
        let load = self.load();
        self.node_ledger.amount(load.measured - load.utilized)
    }

    /// What its shares cost during `spans`.
    pub(crate) fn shares_during(&self, spans: &Spans) -> Amount {
        self.node_ledger.amount(
            self.pod.holdings.iter().map(|holding| GpuTime::of(holding.share, spans.length_within(holding.span))).sum(),
        )
    }
}

/// The GPUs that a pod may have been on, and when.
pub(crate) fn gpu_count_of<'a>(holder: &Holder<'a>) -> impl Iterator<Item = (&'a Device, Spans)> + use<'a> {
    let Holder { node_ledger, pod, .. } = *holder;
    let on =
        move |device| pod.holdings.iter().filter(|held| held.device == device).map(|held| held.span).collect::<Spans>();
    let (gpus, unplaced) = (node_ledger.node.devices.iter().enumerate(), on(None));
    let gpus = gpus.filter(|(_, device)| device.device_kind() == DeviceKind::Whole);
    gpus.map(move |(index, device)| (device, unplaced.minus(&node_ledger.placed[index]).union(&on(Some(index)))))
}
