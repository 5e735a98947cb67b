//! Whether a workload fits another model of GPU, or a part of a GPU.

use ledger::HourlyLoad;
use model::{GpuSpec, Mebibytes, Millis, Performance, Reading, Resources, Span, Spans, Step};
use settings::{Fit, Settings};

use crate::Holder;
use crate::fleet::gpu_count_of;
use crate::serving::{Footprint, Unsized};

/// What the kubelet and the node's agents leave to pods, of a machine's CPUs and memory.
pub const ALLOCATABLE: f64 = 0.95;

/// What the pods of a workload asked of the whole GPUs that they ran on.
pub struct Demand<'a> {
    holders: &'a [Holder<'a>],
    source: &'static GpuSpec,
    performance: Performance,
    measured: Millis,
    /// The most GPUs that one pod held.
    pub gpu_count: u32,
    /// The most CPUs and memory that one pod requested.
    pub requests: Resources,
    /// The most memory that it needs on any one GPU.
    pub peak_memory: Mebibytes,
}

/// Why a workload's demand can't be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unknown {
    /// Its GPU model has no rating.
    Speed,
    /// Its use of GPU memory was measured for less than half of its time.
    Memory,
}

/// Why a workload does not fit a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misfit {
    /// The model has no rating, or comes with another CPU architecture.
    Incomparable,
    /// It lacks BF16.
    Precision,
    /// Its GPUs are not joined by NVLink.
    Interconnect,
    /// It has too little memory.
    Memory,
    /// It would be overloaded too often.
    Load,
}

impl<'a> Demand<'a> {
    /// The demand of `holders`, which all held whole GPUs of one model.
    pub fn of(holders: &'a [Holder<'a>], settings: &Settings) -> Result<Self, Unknown> {
        let source =
            holders.first().and_then(|holder| holder.node_ledger.node.machine.gpu.spec).ok_or(Unknown::Speed)?;
        let performance = source.performance.ok_or(Unknown::Speed)?;
        let peak_memory = needed_memory(holders, settings).ok_or(Unknown::Memory)?;
        let measured = holders.iter().map(|holder| when(holder, |_| true).length()).sum();
        let gpus = holders.iter().filter_map(Holder::whole_gpus);
        let requests = holders.iter().map(|holder| holder.pod.needs()).fold(Resources::default(), Resources::max);
        Ok(Self {
            holders,
            source,
            performance,
            measured,
            gpu_count: gpus.max().unwrap_or(1).max(1),
            requests,
            peak_memory,
        })
    }

    /// Whether the workload fits a GPU of the model `target`, and if so its mean projected load there.
    pub fn on(&self, target: &GpuSpec, fit: &Fit) -> Result<f64, Misfit> {
        let (from, to) = (
            self.performance,
            target.performance.filter(|_| target.arm_host == self.source.arm_host).ok_or(Misfit::Incomparable)?,
        );
        if from.bf16 && !to.bf16 {
            return Err(Misfit::Precision);
        }
        if self.gpu_count > 1 && from.nvlink && !to.nvlink {
            return Err(Misfit::Interconnect);
        }
        if self.peak_memory.gib() * (1.0 + fit.memory_headroom.0) > target.usable.gib() {
            return Err(Misfit::Memory);
        }
        let (mut sum, mut count) = (0.0, 0.0);
        let mut is_overloaded = |reading: Reading| {
            let load = projected_load(reading, from, to);
            (sum, count) = (sum + load, count + 1.0);
            load > fit.load_at_most.0
        };
        let overloaded: Millis = self.holders.iter().map(|holder| when(holder, &mut is_overloaded).length()).sum();
        if overloaded.hours() > self.measured.hours() * (1.0 - fit.share_of_steps.0) + 1e-9 {
            return Err(Misfit::Load);
        }
        Ok(sum / count)
    }

    /// How many of its pods a machine takes.
    pub fn pods_per_node(&self, gpu_count: u32, capacity: Resources) -> u32 {
        let by_host = (1.0 / self.requests.share_of(capacity.scaled(ALLOCATABLE))) as u32;
        by_host.min(gpu_count / self.gpu_count)
    }
}

/// The load on another model: the largest of utilization and of each activity scaled by the speed that limits it.
/// Utilization stands in for an activity that was not measured.
pub fn projected_load(reading: Reading, from: Performance, to: Performance) -> f64 {
    let utilization = reading.utilization();
    let compute = reading.tensor().unwrap_or(utilization) * from.tflops / to.tflops;
    let memory = reading.dram().unwrap_or(utilization) * from.bandwidth_gb_s / to.bandwidth_gb_s;
    utilization.max(compute).max(memory)
}

/// The most memory that these pods need on any one GPU: their peak, or less for a model server that can be sized.
pub fn needed_memory(holders: &[Holder], settings: &Settings) -> Option<Mebibytes> {
    let (peak, sized) =
        (peak_memory(holders)?, Footprint::of(holders, settings).ok().and_then(|footprint| footprint.need()));
    Some(sized.map_or(peak, |sized| sized.min(peak)))
}

/// Whether they are a model server that is taken to need all that it holds, for want of its model's size.
pub fn is_unsized_server(holders: &[Holder], settings: &Settings) -> bool {
    Footprint::of(holders, settings).map_or_else(|why| why == Unsized::Model, |footprint| footprint.need().is_none())
}

/// The most memory in use on any one GPU. None if it was measured for less than half of their time.
fn peak_memory(holders: &[Holder]) -> Option<Mebibytes> {
    let mut peak = Mebibytes(0);
    let mut has_memory = |reading: Reading| reading.memory().inspect(|memory| peak = peak.max(*memory)).is_some();
    let with_memory: Millis = holders.iter().map(|holder| when(holder, &mut has_memory).length()).sum();
    (with_memory * 2 > holders.iter().map(|holder| holder.held().length()).sum()).then_some(peak)
}

/// Whether these pods each hold whole `gpu_count`, and use so little of one that sharing is worth a look.
pub fn may_share(holders: &[Holder], gpu_count: u32, fit: &Fit) -> bool {
    let mut load = HourlyLoad::default();
    holders.iter().for_each(|holder| load.add(&holder.load()));
    holders.iter().all(|holder| !holder.pod.is_batch && holder.whole_gpus().is_some_and(|held| held <= gpu_count))
        && holders.iter().any(|holder| holder.activity.has_worked())
        && load.measured + load.measured > load.held
        && load.utilized.over(load.measured).is_some_and(|mean| mean * f64::from(gpu_count) <= fit.load_at_most.0 / 2.0)
}

/// The utilization that these pods stay within, in the share of steps that `fit` demands.
pub fn high_load(holders: &[Holder], fit: &Fit) -> f64 {
    let mut counts = vec![0_u32; usize::from(Reading::FULL) + 1];
    let scale = f64::from(Reading::FULL);
    for holder in holders {
        let loads = step_loads(holder, Reading::utilization).into_iter().flatten();
        loads.for_each(|load| counts[(load.min(1.0) * scale).round() as usize] += 1);
    }
    let (needed, mut seen) = (f64::from(counts.iter().sum::<u32>()) * fit.share_of_steps.0, 0);
    let level = counts.iter().position(|count| {
        seen += count;
        f64::from(seen) >= needed - 1e-9
    });
    level.unwrap_or_default() as f64 / scale
}

/// For each step of a pod, the load of its busiest GPU, where that was measured.
pub fn step_loads(holder: &Holder, load: impl Fn(Reading) -> f64) -> Vec<Option<f64>> {
    let (mut loads, first) = (vec![None::<f64>; holder.pod.bound.step_count()], holder.pod.bound.start.step());
    each_reading(holder, |step, _, reading| {
        if let Some(most) = loads.get_mut((step.0 - first.0) as usize) {
            *most = Some(most.unwrap_or(0.0).max(load(reading)));
        }
    });
    loads
}

/// Calls `visit` with each reading of each GPU of a pod. A pod that telemetry does not place may be on any GPU that
/// is not another's, so all of those are visited.
pub fn each_reading(holder: &Holder, mut visit: impl FnMut(Step, Span, Reading)) {
    for (device, spans) in gpu_count_of(holder) {
        spans.iter().flat_map(|span| device.usage.cells(span)).for_each(|(step, span, cell)| visit(step, span, cell));
    }
}

/// Whether a GPU of `holder` showed any load at these `times`, once the pod had had time to load its model.
pub fn has_any_load(holder: &Holder, times: &Spans) -> bool {
    let (loaded, mut has_load) = (holder.pod.bound.start + Millis::HOUR, false);
    each_reading(holder, |_, span, reading| {
        has_load |= reading.utilization() > 0.0 && span.start >= loaded && times.length_within(span) == span.length();
    });
    has_load
}

/// When `test` holds for any GPU of a pod.
fn when(holder: &Holder, mut test: impl FnMut(Reading) -> bool) -> Spans {
    let mut found = Spans::default();
    for (device, spans) in gpu_count_of(holder) {
        let mut of_pod = Spans::default();
        let cells = spans.iter().flat_map(|span| device.usage.cells(span));
        cells.filter(|(_, _, reading)| test(*reading)).for_each(|(_, span, _)| of_pod.push(span));
        found = found.union(&of_pod);
    }
    found
}
