//! What each physical GPU of a node did.

use std::collections::BTreeMap;

use model::{Millis, Name, Node, Spans, Workload};

/// One GPU.
#[derive(Default)]
pub struct PhysicalGpu<'a> {
    /// None if it has no telemetry.
    pub uuid: Option<&'a Name>,
    /// Its mean over the time that was measured. A MIG instance counts for its share.
    pub utilization: Option<f64>,
    /// The last workload that telemetry places on it.
    pub last_holder: Option<&'a Workload>,
    /// Whether that still held it as the node's data ends.
    pub is_held: bool,
}

/// The GPUs that have telemetry, and then those that are only counted.
pub fn gpus(node: &Node) -> Vec<PhysicalGpu<'_>> {
    let mut by_gpu: BTreeMap<&Name, Vec<usize>> = BTreeMap::new();
    node.devices.iter().enumerate().for_each(|(number, device)| by_gpu.entry(&device.gpu).or_default().push(number));
    let gpu = |(uuid, numbers): (_, Vec<usize>)| {
        let devices = || numbers.iter().map(|number| &node.devices[*number]);
        let measured =
            devices().flat_map(|device| device.usage.stretches()).collect::<Spans>().length_within(node.life).hours();
        let of_device = |device: &model::Device| {
            device.share()
                * device
                    .usage
                    .cells(node.life)
                    .map(|(_, span, reading)| reading.utilization() * span.length().hours())
                    .sum::<f64>()
        };
        let holdings = node.pods.iter().flat_map(|pod| pod.holdings.iter().map(move |holding| (pod, holding)));
        let last = holdings
            .filter(|(_, holding)| holding.device.is_some_and(|device| numbers.contains(&device)))
            .max_by_key(|(_, holding)| holding.span.end);
        PhysicalGpu {
            uuid: Some(uuid),
            utilization: (measured > 0.0).then(|| (devices().map(of_device).sum::<f64>() / measured).min(1.0)),
            last_holder: last.map(|(pod, _)| &pod.workload),
            is_held: last.is_some_and(|(_, holding)| holding.span.end + Millis::STEP >= node.life.end),
        }
    };
    let mut gpus: Vec<PhysicalGpu> = by_gpu.into_iter().map(gpu).collect();
    gpus.resize_with(gpus.len().max(node.machine.gpu_count as usize), PhysicalGpu::default);
    gpus
}
