//! A server claims most of its GPU at the start. What it needs is its weights, its KV cache and some room to work.

use model::{GIB, Mebibytes, Millis, Served, Server};
use settings::Settings;

use super::size::Size;
use crate::Holder;
use crate::fleet::gpu_count_of;

/// Activations, CUDA graphs and the runtime, on each GPU.
const RUNTIME_GIB: f64 = 1.0;
/// A pod that lives less may not have been scraped, or not have loaded its model.
const SHORTEST_LIFE: Millis = Millis(30 * Millis::MINUTE.0);

/// What the most demanding replica of a server needs, over all its GPUs.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    pub(crate) size: Size,
    /// The GPUs that its model is spread over.
    pub gpu_count: u32,
    engines: f64,
    /// The peak of its KV cache.
    pub cache_gib: f64,
    /// The KV cache of one request of full length, where that is known.
    pub request_gib: Option<f64>,
}

/// Why a workload's footprint can't be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unsized {
    /// It is not one server of one model on whole GPUs, with a KV cache that shows.
    NoServer,
    /// Its model's size is not known, or is more than it holds.
    Model,
    /// Its use of GPU memory was not measured.
    Memory,
}

/// The server that these pods ran last.
pub fn server_of(holders: &[Holder]) -> Option<Server> {
    let served =
        holders.iter().filter_map(|holder| Some((holder.pod.bound.end, holder.pod.app_metrics.served.first()?.server)));
    served.max().map(|(_, server)| server)
}

impl Footprint {
    /// The footprint of a workload's pods that serve the model that it served last.
    pub fn of(holders: &[Holder], settings: &Settings) -> Result<Self, Unsized> {
        let lasting =
            holders.iter().filter(|holder| holder.pod.bound.length() >= SHORTEST_LIFE && holder.activity.has_worked());
        let mut all = Vec::new();
        for holder in lasting {
            let [served] = &holder.pod.app_metrics.served[..] else { return Err(Unsized::NoServer) };
            all.push((holder.pod.bound.end, &served.model, Self::of_pod(holder, served, settings)));
        }
        let latest = all.iter().map(|(end, model, _)| (*end, *model)).max().map(|(_, model)| model);
        let alike = all.into_iter().filter(|(_, model, _)| Some(*model) == latest).map(|(.., footprint)| footprint);
        let per_gpu =
            |footprint: &Self| footprint.gpu_gib(footprint.size.bits, footprint.gpu_count, footprint.cache_gib);
        let alike = alike.collect::<Result<Vec<_>, _>>()?;
        alike.into_iter().max_by(|a, b| per_gpu(a).total_cmp(&per_gpu(b))).ok_or(Unsized::NoServer)
    }

    fn of_pod(holder: &Holder, served: &Served, settings: &Settings) -> Result<Self, Unsized> {
        let (held, cache) = holder.whole_gpus().zip(served.cache.peak(holder.pod.bound)).ok_or(Unsized::NoServer)?;
        let mut size = served.model.as_ref().and_then(|name| Size::of(name, settings)).ok_or(Unsized::Model)?;
        let controls = holder.node_ledger.node.cluster.controls.as_ref();
        let definition = controls.and_then(|controls| controls.definitions.get(&holder.pod.workload));
        size.context_tokens =
            definition.and_then(|definition| definition.context_tokens).map(f64::from).or(size.context_tokens);
        let peak = |(device, spans): (&model::Device, model::Spans)| {
            spans.iter().flat_map(|span| device.usage.cells(span)).filter_map(|(.., reading)| reading.memory()).max()
        };
        let peaks: Vec<Mebibytes> = gpu_count_of(holder).filter_map(peak).collect();
        let most = peaks.iter().max().ok_or(Unsized::Memory)?.gib();
        let gpu_count = (peaks.iter().filter(|peak| peak.gib() >= most / 2.0).count() as u32).min(held).max(1);
        let engines = f64::from(served.engines);
        // What it holds beyond its weights and its runtime is its cache.
        let pool = Some(most * f64::from(gpu_count) - size.weights_gib(size.bits) * engines).filter(|pool| *pool > 0.0);
        let pool = (pool.ok_or(Unsized::Model)? - RUNTIME_GIB * f64::from(gpu_count)).max(0.0);
        let request = size.kv_kib_per_token.zip(size.context_tokens).map(|(kib, tokens)| kib * 1024.0 * tokens / GIB);
        // A server does not start unless one request of full length fits.
        let request_gib = request.map(|request| (request * engines).min(pool));
        Ok(Self { size, gpu_count, engines, cache_gib: pool * cache.min(1.0), request_gib })
    }

    /// What it needs of each of its GPUs: its weights, its peak KV cache and one request of full length.
    pub fn need(&self) -> Option<Mebibytes> {
        let gib = self.gpu_gib(self.size.bits, self.gpu_count, self.cache_gib + self.request_gib?);
        Some(Mebibytes((gib * 1024.0).ceil() as u32))
    }

    /// What it would need of each of `gpu_count`, with weights of `bits` and a cache of `cache_gib`.
    pub(crate) fn gpu_gib(&self, bits: f64, gpu_count: u32, cache_gib: f64) -> f64 {
        (self.size.weights_gib(bits) * self.engines + cache_gib) / f64::from(gpu_count) + RUNTIME_GIB
    }
}
