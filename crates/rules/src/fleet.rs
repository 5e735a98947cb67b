//! The ledger, indexed by the subjects that rules judge.

use std::collections::BTreeMap;

use ledger::{Account, Activity, Amount, Ledger, NONE};
use model::{GpuTime, Name, Pod, Spans};
use settings::Settings;

use crate::Subject;

pub(crate) struct Fleet<'a> {
    pub settings: &'a Settings,
    /// The pods of each workload that held a GPU.
    pub workloads: BTreeMap<Subject, Vec<Tenant<'a>>>,
    pub pools: BTreeMap<Subject, Vec<&'a Account<'a>>>,
    /// The machines that bore each name.
    pub nodes: BTreeMap<Subject, Vec<&'a Account<'a>>>,
}

/// A pod on its node.
#[derive(Clone, Copy)]
pub struct Tenant<'a> {
    /// The node's account.
    pub account: &'a Account<'a>,
    /// The pod.
    pub pod: &'a Pod,
    /// What it did.
    pub activity: &'a Activity,
}

impl<'a> Fleet<'a> {
    pub fn of(ledger: &'a Ledger<'a>) -> Self {
        let mut fleet = Self {
            settings: ledger.settings,
            workloads: BTreeMap::new(),
            pools: BTreeMap::new(),
            nodes: BTreeMap::new(),
        };
        for account in ledger.accounts.iter().filter(|account| !account.node.cluster.is_partial) {
            fleet.nodes.entry(subject_of(account, "Node", &account.node.name)).or_default().push(account);
            fleet.pools.entry(pool_of(account)).or_default().push(account);
            for tenant in Tenant::all_on(account).filter(|tenant| !tenant.pod.holdings.is_empty()) {
                fleet.workloads.entry(tenant.workload()).or_default().push(tenant);
            }
        }
        fleet
    }
}

pub(crate) fn pool_of(account: &Account) -> Subject {
    subject_of(account, "Pool", &account.node.machine.pool.clone().unwrap_or_else(|| NONE.into()))
}

fn subject_of(account: &Account, kind: &str, name: &Name) -> Subject {
    Subject { cluster: account.node.cluster.name.clone(), namespace: None, name: name.clone(), kind: kind.into() }
}

impl<'a> Tenant<'a> {
    pub(crate) fn all_on(account: &'a Account<'a>) -> impl Iterator<Item = Self> {
        account.node.pods.iter().zip(&account.activity).map(move |(pod, activity)| Self { account, pod, activity })
    }

    pub(crate) fn workload(&self) -> Subject {
        let workload = &self.pod.workload;
        Subject {
            namespace: Some(workload.namespace.clone()),
            ..subject_of(self.account, &workload.kind, &workload.name)
        }
    }

    /// When it held any GPU.
    pub(crate) fn held(&self) -> Spans {
        self.pod.holdings.iter().map(|holding| holding.span).collect()
    }

    /// What it paid.
    pub(crate) fn paid(&self) -> Amount {
        self.account.amount(self.activity.hours.iter().map(|hour| hour.held).sum())
    }

    /// What its shares cost during `spans`.
    pub(crate) fn shares_during(&self, spans: &Spans) -> Amount {
        self.account.amount(
            self.pod.holdings.iter().map(|holding| GpuTime::of(holding.share, spans.length_within(holding.span))).sum(),
        )
    }
}
