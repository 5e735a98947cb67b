//! Whether a workload fits another model of GPU.

use model::{GpuSpec, Grant, Mebibytes, Millis, Performance, Reading, Resources, Span, Spans};
use settings::Fit;

pub use crate::fleet::Tenant;

/// What the kubelet and the node's agents leave to pods, of a machine's processors and memory.
const ALLOCATABLE: f64 = 0.95;

/// What the pods of a workload asked of the whole cards that they ran on.
pub struct Demand<'a> {
    tenants: &'a [Tenant<'a>],
    source: &'static GpuSpec,
    performance: Performance,
    measured: Millis,
    /// The most cards that one pod held.
    pub cards: u32,
    /// The most processors and memory that one pod requested.
    pub requests: Resources,
    /// The most memory in use on any one card.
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
    /// The model has no rating, or comes with another processor architecture.
    Incomparable,
    /// It lacks BF16.
    Precision,
    /// Its cards are not joined by NVLink.
    Interconnect,
    /// It has too little memory.
    Memory,
    /// It would be overloaded too often.
    Load,
}

impl<'a> Demand<'a> {
    /// The demand of `tenants`, which all held whole cards of one model.
    pub fn of(tenants: &'a [Tenant<'a>]) -> Result<Self, Unknown> {
        let source = tenants.first().and_then(|tenant| tenant.account.node.machine.gpu.spec).ok_or(Unknown::Speed)?;
        let performance = source.performance.ok_or(Unknown::Speed)?;
        let (mut peak_memory, mut measured, mut with_memory) = (Mebibytes(0), Millis::ZERO, Millis::ZERO);
        for tenant in tenants {
            measured = measured + when(tenant, |_| true).length();
            with_memory = with_memory
                + when(tenant, |reading| reading.memory().inspect(|own| peak_memory = peak_memory.max(*own)).is_some())
                    .length();
        }
        if with_memory * 2 <= tenants.iter().map(|tenant| tenant.held().length()).sum() {
            return Err(Unknown::Memory);
        }
        let cards = tenants.iter().map(|tenant| {
            let holdings = &tenant.pod.holdings;
            holdings
                .iter()
                .map(|one| holdings.iter().filter(|other| other.span.contains(one.span.start)).count())
                .max()
                .unwrap_or(1)
        });
        let requests = tenants.iter().map(|tenant| tenant.pod.requests).fold(Resources::default(), Resources::max);
        Ok(Self {
            tenants,
            source,
            performance,
            measured,
            cards: cards.max().unwrap_or(1) as u32,
            requests,
            peak_memory,
        })
    }

    /// Whether the workload fits a card of the model `target`, and if so its mean projected load there.
    pub fn on(&self, target: &GpuSpec, fit: &Fit) -> Result<f64, Misfit> {
        let (from, to) = (
            self.performance,
            target.performance.filter(|_| target.arm_host == self.source.arm_host).ok_or(Misfit::Incomparable)?,
        );
        if from.bf16 && !to.bf16 {
            return Err(Misfit::Precision);
        }
        if self.cards > 1 && from.nvlink && !to.nvlink {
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
        let overloaded: Millis = self.tenants.iter().map(|tenant| when(tenant, &mut is_overloaded).length()).sum();
        if overloaded.hours() > self.measured.hours() * (1.0 - fit.share_of_steps.0) + 1e-9 {
            return Err(Misfit::Load);
        }
        Ok(sum / count)
    }

    /// How many of its pods a machine takes.
    pub fn pods_per_node(&self, cards: u32, capacity: Resources) -> u32 {
        let by_host = (1.0 / self.requests.share_of(capacity.scaled(ALLOCATABLE))) as u32;
        by_host.min(cards / self.cards)
    }
}

/// The load on another model: the largest of utilization and of each activity scaled by the speed that limits it.
/// Utilization stands in for an activity that was not measured.
fn projected_load(reading: Reading, from: Performance, to: Performance) -> f64 {
    let utilization = reading.utilization();
    let compute = reading.tensor().unwrap_or(utilization) * from.tflops / to.tflops;
    let memory = reading.dram().unwrap_or(utilization) * from.bandwidth_gb_s / to.bandwidth_gb_s;
    utilization.max(compute).max(memory)
}

/// When `test` holds for any card of a pod. A pod that telemetry does not place may be on any card that is not
/// another's, so all of those are tested.
fn when(tenant: &Tenant, mut test: impl FnMut(Reading) -> bool) -> Spans {
    let node = tenant.account.node;
    let unplaced: Spans =
        tenant.pod.holdings.iter().filter(|holding| holding.device.is_none()).map(|holding| holding.span).collect();
    let mut found = Spans::default();
    for (index, device) in node.devices.iter().enumerate().filter(|(_, device)| device.grant() == Grant::Card) {
        let placed =
            tenant.pod.holdings.iter().filter(|holding| holding.device == Some(index)).map(|holding| holding.span);
        let spans = unplaced.minus(&tenant.account.placed[index]).union(&placed.collect());
        let mut own = Spans::default();
        let cells = spans.iter().flat_map(|span: Span| device.usage.cells(span));
        cells.filter(|(_, _, reading)| test(**reading)).for_each(|(_, span, _)| own.push(span));
        found = found.union(&own);
    }
    found
}
