//! Hosts whose GPUs are not all of one model. Such a host becomes one node for each model.

use std::collections::{BTreeMap, BTreeSet};

use model::{Gpu, Holding, Machine, Name, Node, Pod, Span, Timeline};

use super::offer::Offer;
use super::signals::SignalSeries;
use super::{devices, gpus};

/// A node's series by the model of their GPU, the commonest model first.
pub(super) struct Models<'a>(Vec<(Name, Vec<&'a SignalSeries<'a>>)>);

impl<'a> Models<'a> {
    pub fn of(signals: &[&'a SignalSeries<'a>]) -> Self {
        let mut by_name: BTreeMap<&Name, Vec<&SignalSeries>> = BTreeMap::new();
        for series in signals {
            series.identity.model.iter().for_each(|name| by_name.entry(name).or_default().push(series));
        }
        // Two exporters may spell one model in two ways.
        let mut by_model: BTreeMap<Name, (Name, Vec<&SignalSeries>)> = BTreeMap::new();
        for (name, series) in by_name {
            by_model.entry(Gpu::identify(name, None).name).or_insert((name.clone(), Vec::new())).1.extend(series);
        }
        let mut models: Vec<_> = by_model.into_values().collect();
        models.sort_by_cached_key(|(_, series)| gpus_of(series).len());
        models.reverse();
        Self(models)
    }

    /// The model that most of the GPUs have.
    pub fn commonest(&self) -> Option<&Name> {
        self.0.first().map(|(name, _)| name)
    }

    /// The GPUs of every other model.
    pub fn other_gpus(&self) -> BTreeSet<&'a Name> {
        self.0.iter().skip(1).flat_map(|(_, series)| gpus_of(series)).collect()
    }

    /// Takes out the display adapters, and returns them. No pod is ever on one, and the node offers only the other GPUs.
    pub fn remove_displays(&mut self, offers: &Timeline<Offer>, life: Span) -> BTreeSet<&'a Name> {
        let counts: Vec<u32> = self.0.iter().map(|(_, series)| gpus::seen(series, life)).collect();
        let (all, offered) = (counts.iter().sum::<u32>(), offers.values().map(|offer| offer.plain).max().unwrap_or(0));
        let least_memory = |name: &Name| Gpu::identify(name, None).spec.map_or(0, |spec| spec.memory_gb);
        let largest = self.0.iter().map(|(name, _)| least_memory(name)).max().unwrap_or(0);
        let mut counts = counts.into_iter();
        let displays = self.0.extract_if(.., |(name, series)| {
            let rest = all - counts.next().unwrap_or(0);
            let is_unoffered = rest > 0 && offered.is_multiple_of(rest) && !offered.is_multiple_of(all);
            let is_lesser = least_memory(name) < largest && series.iter().all(|series| series.holder.is_none());
            (name.contains("Display") && rest > 0) || (is_unoffered && is_lesser)
        });
        displays.flat_map(|(_, series)| gpus_of(&series)).collect()
    }

    /// `host` as one node for each model. A GPU that only took the place of another makes no second node.
    pub fn split(&self, mut host: Node) -> Vec<Node> {
        let counts: Vec<u32> = self.0.iter().map(|(_, series)| gpus::seen(series, host.life)).collect();
        let host_gpus = host.machine.gpu_count;
        if counts.len() < 2 || counts.iter().sum::<u32>() > host_gpus {
            return vec![host];
        }
        let (held, all_devices, all_pods) =
            (host.held(), std::mem::take(&mut host.devices), std::mem::take(&mut host.pods));
        let node_of = |(number, (name, series)): (usize, &(Name, Vec<&SignalSeries>))| {
            let (gpu, gpu_count) = match number {
                0 => (host.machine.gpu.clone(), host_gpus - counts[1..].iter().sum::<u32>()),
                _ => (Gpu::identify(name, devices::gpu_memory(series)), counts[number]),
            };
            let machine = Machine { gpu, gpu_count, other_gpu_count: host_gpus - gpu_count, ..host.machine.clone() };
            Node { machine, held_beside: held.clone(), ..host.clone() }
        };
        let mut nodes: Vec<Node> = self.0.iter().enumerate().map(node_of).collect();
        let mut places = Vec::new();
        for device in all_devices {
            let number = self.0.iter().position(|(_, series)| gpus_of(series).contains(&device.gpu)).unwrap_or(0);
            places.push((number, nodes[number].devices.len()));
            nodes[number].devices.push(device);
        }
        // The pods whose GPUs are known go first, and the others to where there is room.
        let (placed, unplaced): (Vec<Pod>, Vec<Pod>) =
            all_pods.into_iter().partition(|pod| pod.holdings.iter().all(|holding| holding.device.is_some()));
        placed.into_iter().chain(unplaced).for_each(|pod| deal_out(pod, &places, &mut nodes));
        nodes
    }
}

fn gpus_of<'a>(signals: &[&'a SignalSeries<'a>]) -> BTreeSet<&'a Name> {
    signals.iter().map(|series| &series.identity.gpu).collect()
}

/// Adds `pod` to each node on which it has a GPU. `places` has the node and the new index of each of the host's devices.
fn deal_out(mut pod: Pod, places: &[(usize, usize)], nodes: &mut [Node]) {
    let mut by_node: BTreeMap<usize, Vec<Holding>> = BTreeMap::new();
    for holding in std::mem::take(&mut pod.holdings) {
        let has_room = |number: &usize| {
            let others = nodes[*number].pods.iter().flat_map(|other| &other.holdings);
            let all = others.chain(by_node.get(number).into_iter().flatten());
            let held: f64 = all.filter(|other| other.span.overlaps(holding.span)).map(|other| other.share).sum();
            held + holding.share <= f64::from(nodes[*number].machine.gpu_count) + 1e-9
        };
        let (number, device) = holding.device.map(|device| places[device]).unzip();
        let number = number.or_else(|| (0..nodes.len()).find(has_room)).unwrap_or(0);
        by_node.entry(number).or_default().push(Holding { device, ..holding });
    }
    if by_node.is_empty() {
        by_node.insert(0, Vec::new());
    }
    for (number, holdings) in by_node {
        nodes[number].pods.push(Pod { holdings: holdings.into(), ..pod.clone() });
        // Its work counts once.
        pod.app_metrics = Default::default();
    }
}
