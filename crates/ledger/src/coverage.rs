//! Which part of the bill lacks each input.

use model::{GpuTime, Node, Pod};
use settings::Settings;

use crate::{Amount, Entry, Filter, Ledger, PriceSource};

/// Something that the ledger rest on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    /// The activity of the GPUs.
    Telemetry,
    /// Which GPU a pod is on.
    Placement,
    /// The GPU memory in use. An audit reads it only where it needs to, so ask for all of it first.
    Memory,
    /// What pods request.
    Requests,
    /// When pods finished, and how.
    Phases,
    /// The owners of pods.
    Owners,
    /// The labels of nodes.
    NodeLabels,
    /// Whether a node is spot.
    CapacityType,
    /// The team of a pod.
    Teams,
    /// A price that is not an estimate.
    Prices,
    /// The devices of DRA claims.
    Claims,
    /// The pods that share a GPU under KAI.
    Fractions,
}

impl Ledger<'_> {
    /// The part of what passes `filter` for which `input` is missing.
    pub fn lacking(&self, input: Input, filter: &Filter) -> Amount {
        self.entries(filter).map(|entry| input.lacking(&entry, self.settings)).sum()
    }
}

impl Input {
    /// The part of `entry` for which it is missing.
    pub(crate) fn lacking(self, entry: &Entry, settings: &Settings) -> Amount {
        let (node_ledger, node, all) = (entry.node_ledger, entry.node_ledger.node, entry.totals.all());
        let is_missing = match (self, entry.pod) {
            (Self::Telemetry, Some(_)) => {
                return node_ledger.amount((all.time - entry.totals.measured).max(GpuTime::ZERO));
            }
            (Self::Telemetry, None) => {
                return all.scaled(1.0 - node.measured().length().hours() / node.life.length().hours());
            }
            (Self::Placement, Some(pod)) if pod.holdings.iter().any(|holding| holding.device.is_none()) => {
                return node_ledger.amount(entry.totals.measured);
            }
            (Self::Memory, Some(pod)) if !has_memory(node, pod) => return node_ledger.amount(entry.totals.measured),
            (Self::Requests, Some(pod)) => pod.unknown.request,
            (Self::Requests, None) => node.holders_known().is_empty() && node.cluster.requests_known.is_empty(),
            (Self::Phases, Some(pod)) => pod.unknown.phase,
            (Self::Owners, Some(pod)) => pod.unknown.owner,
            (Self::NodeLabels, _) => node.machine.labels.is_empty(),
            (Self::CapacityType, _) => may_be_spot(entry, settings),
            (Self::Teams, Some(pod)) => settings.teams.of(pod, entry.at).is_none(),
            (Self::Prices, _) => node_ledger.price.as_ref().is_none_or(|price| price.estimate.is_some()),
            (Self::Claims, None) => {
                node.pods.iter().any(|pod| pod.unknown.devices && !pod.uses_other_plugin) && !node.has_reservation()
            }
            (Self::Fractions, Some(pod)) => pod.unknown.sharers,
            _ => false,
        };
        if is_missing { all } else { Amount::default() }
    }
}

fn has_memory(node: &Node, pod: &Pod) -> bool {
    let may_hold = |index: usize| pod.holdings.iter().any(|held| held.device.is_none_or(|device| device == index));
    let devices = node.devices.iter().enumerate().filter(|(index, _)| may_hold(*index));
    let mut readings = devices.flat_map(|(_, device)| device.usage.within(pod.bound)).flat_map(|(_, cells)| cells);
    readings.any(|reading| reading.memory().is_some())
}

fn may_be_spot(entry: &Entry, settings: &Settings) -> bool {
    let (machine, price) = (&entry.node_ledger.node.machine, entry.node_ledger.price.as_ref());
    let is_listed = price.is_some_and(|price| !matches!(price.source, PriceSource::Settings(_) | PriceSource::Bill));
    let is_undescribed =
        machine.labels.is_empty() && price.is_none_or(|price| !price.committed && price.source != PriceSource::Bill);
    // Metrics drop a label with no value, which is how Cluster API and OpenShift mark a spot node.
    let has_spot_price = price.is_some_and(|price| match price.source {
        PriceSource::Settings(index) => settings.prices.get(index).is_some_and(|rule| rule.spot_node_hour.is_some()),
        _ => false,
    });
    machine.stated_capacity_type.is_none()
        && (is_undescribed || has_spot_price || (machine.provider.is_some() && is_listed))
}
