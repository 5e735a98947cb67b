use ledger::{Amount, Offering, Optional};
use model::{Gpu, Millis, Performance};
use settings::{RuleName, Settings};

use crate::fit::{Demand, each_reading};
use crate::fleet::{Fleet, Holder};
use crate::market::{cost_on, replicas_over_time};
use crate::serving::{Footprint, Unsized};
use crate::{Category, Estimate, Evidence, Finding, Lack, Rule, Subject, Verdicts, percent};

pub(super) const RULE: Rule = Rule {
    name: RuleName::QuantizationCandidate,
    category: Category::Compute,
    title: "A served model would fit fewer or cheaper GPUs if it were quantized",
    subject: "workload",
    action: "advice",
    fires_when: "With its weights at 8 or 4 bits, and the KV cache that it used, a model fits on fewer GPUs of the same type or on \
                 a cheaper machine, at a tenth less than the cheapest that it fits as it is. Its mean load must stay \
                 within 80% there: tensor activity is taken to stay, and memory activity to shrink with the weights. \
                 A model's size comes from `[[model]]`, else from its name.",
    why: "Weights at 16 bits are the default, and decide how many GPUs a replica needs.",
    at_stake: "What it paid, or would pay on the cheapest GPUs that it fits as it is, less the price of those GPUs.",
    fix: "Serve a quantized build, FP8 or INT8 first, and run your own evaluation on it. No metric shows what the model \
          loses, and at 4 bits it is often something.",
    settings: "",
    needs_history: true,
    needs_telemetry: true,
    optional: Some(Optional::Servers),
    check,
};

const BITS: [f64; 2] = [8.0, 4.0];
/// A model is split over a number of GPUs that divides its attention heads.
const GPUS: [u32; 5] = [1, 2, 4, 8, 16];
const LEAST_GAIN: f64 = 0.1;

struct Sizing<'t, 'a> {
    pods: &'t [Holder<'a>],
    footprint: Footprint,
    paid: Amount,
    /// The mean activity of a replica's GPUs: tensor, and memory.
    activity: (Option<f64>, f64),
    settings: &'t Settings,
}

struct Choice<'t> {
    bits: f64,
    gpu: &'t Gpu,
    gpu_count: u32,
    price: Amount,
}

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    Verdicts::of_workloads(fleet, |subject, holders| judge(subject, holders, fleet))
}

fn judge<'a>(subject: &Subject, holders: &[Holder<'a>], fleet: &Fleet) -> Result<Option<Finding<'a>>, Lack> {
    let settings = fleet.settings;
    let Some(latest) = holders
        .iter()
        .filter(|holder| !holder.pod.app_metrics.served.is_empty())
        .max_by_key(|holder| holder.pod.bound.end)
    else {
        return Ok(None);
    };
    let (node, held) = (latest.node_ledger.node, latest.whole_gpus());
    let is_alike = |holder: &&Holder| {
        holder.node_ledger.node.machine.gpu.name == node.machine.gpu.name && holder.whole_gpus() == held
    };
    let pods: Vec<Holder> = holders.iter().filter(is_alike).copied().collect();
    let definition = node.cluster.controls.as_ref().and_then(|controls| controls.definitions.get(&latest.pod.workload));
    let footprint = match Footprint::of(&pods, settings) {
        _ if definition.is_some_and(|definition| definition.quantizes) => return Ok(None),
        _ if pods.iter().map(|holder| holder.pod.bound.length()).sum::<Millis>() < Millis::HOUR => return Ok(None),
        Ok(footprint) => footprint,
        Err(Unsized::NoServer) => return Ok(None),
        Err(Unsized::Model) => return Err(Lack::MODEL_SIZE),
        Err(Unsized::Memory) => return Err(Lack::MEMORY),
    };
    let paid = pods.iter().map(Holder::paid).sum();
    let sizing = Sizing { pods: &pods, footprint, paid, activity: activity(&pods), settings };
    let offerings = fleet.pricer.offerings(&subject.cluster, &node.machine);
    let as_it_is = sizing.cheapest(footprint.size.bits, &offerings).map_or(paid, |choice| choice.price);
    let gain = |choice: &Choice| {
        1.0 - choice.price.cost.over(as_it_is.cost).or(choice.price.time.over(as_it_is.time)).unwrap_or(1.0)
    };
    let choices = BITS
        .into_iter()
        .filter(|bits| *bits < footprint.size.bits)
        .filter_map(|bits| sizing.cheapest(bits, &offerings));
    let choices: Vec<Choice> = choices.filter(|choice| gain(choice) >= LEAST_GAIN).collect();
    // The more bits the safer, so the first choice is the one that is advised.
    let Some(first) = choices.first() else { return Ok(None) };

    let words = |choice: &Choice| {
        format!(
            "at {} bits it fits {} × {}, for {} less",
            choice.bits,
            choice.gpu_count,
            choice.gpu.name,
            percent(gain(choice))
        )
    };
    let further =
        choices[1..].iter().filter(|choice| gain(choice) > gain(first)).map(|choice| format!("; {}", words(choice)));
    let weights = footprint.size.weights_gib(footprint.size.bits);
    let summary = format!(
        "Its weights take {weights:.0} GiB on {} × {}, and {}{}.",
        footprint.gpu_count,
        node.machine.gpu.name,
        words(first),
        further.collect::<String>()
    );
    let row = |choice: &Choice| {
        let figures = [
            ("bits", choice.bits),
            ("weights_gib", footprint.size.weights_gib(choice.bits)),
            ("gpus", choice.gpu_count.into()),
            ("would_pay", choice.price.cost.amount()),
        ];
        figures
            .into_iter()
            .map(|(name, figure)| (name, Evidence::Number(figure)))
            .chain([("gpu_model", Evidence::text(&choice.gpu.name))])
            .collect()
    };
    let evidence = vec![
        ("model", Evidence::text(latest.pod.app_metrics.served[0].name())),
        ("bits", Evidence::Number(footprint.size.bits)),
        ("weights_gib", Evidence::Number(weights)),
        ("peak_kv_cache_gib", Evidence::Number(footprint.cache_gib)),
        ("choices", Evidence::List(choices.iter().map(row).collect())),
    ];
    let at_stake = Amount { cost: as_it_is.cost - first.price.cost, ..paid };
    let basis = format!("if its quality is acceptable at {} bits, and the freed GPUs are removed", first.bits);
    Ok(Some(Finding {
        evidence,
        estimate: Estimate::of(at_stake, basis),
        pods: pods.clone(),
        ..Finding::new(RULE.name, subject, summary, at_stake)
    }))
}

impl<'t> Sizing<'t, '_> {
    /// The cheapest GPUs that it fits at `bits`, if they cost no more than its own.
    fn cheapest(&self, bits: f64, offerings: &'t [Offering]) -> Option<Choice<'t>> {
        let (other, held) = (&self.pods[0].node_ledger.node.machine.gpu, self.pods[0].whole_gpus()?);
        let fewest = |gpu: &Gpu| GPUS.into_iter().find(|gpu_count| self.fits(bits, other, gpu, *gpu_count));
        let on_own = fewest(other).filter(|gpu_count| *gpu_count <= held);
        let on_own = on_own.map(|gpu_count| Choice {
            bits,
            gpu: other,
            gpu_count,
            price: self.paid.scaled(f64::from(gpu_count) / f64::from(held)),
        });
        let (mut demand, replicas) = (Demand::of(self.pods, self.settings).ok(), replicas_over_time(self.pods));
        let on_other = offerings.iter().filter(|_| self.paid.unpriced == Default::default()).filter_map(|offering| {
            let (demand, gpu) = (demand.as_mut()?, &offering.gpu);
            demand.gpu_count = fewest(gpu).filter(|gpu_count| *gpu_count <= held && !gpu.is_priced_like(other))?;
            let cost = cost_on(offering, demand, &replicas).filter(|cost| *cost < self.paid.cost)?;
            Some(Choice { bits, gpu, gpu_count: demand.gpu_count, price: Amount { cost, ..self.paid } })
        });
        on_own.into_iter().chain(on_other).min_by_key(|choice| (choice.price.cost, choice.gpu_count))
    }

    fn fits(&self, bits: f64, from: &Gpu, to: &Gpu, gpu_count: u32) -> bool {
        let (Footprint { size, cache_gib, request_gib, .. }, fit) = (self.footprint, &self.settings.fit);
        let need = self.footprint.gpu_gib(bits, gpu_count, cache_gib.max(request_gib.unwrap_or(0.0)));
        let speeds = |gpu: &Gpu| gpu.spec.and_then(|spec| Some((spec.performance?, spec.arm_host)));
        let keeps = |from: Performance, to: Performance| {
            (to.bf16 || !from.bf16) && (gpu_count == 1 || to.nvlink || !from.nvlink)
        };
        let (compute, memory) = match speeds(from).zip(speeds(to)) {
            _ if from.name == to.name => (1.0, 1.0),
            Some(((from, arm), (to, other))) if arm == other && keeps(from, to) => {
                (from.tflops / to.tflops, from.bandwidth_gb_s / to.bandwidth_gb_s)
            }
            _ => return false,
        };
        let load = (self.activity.0.unwrap_or(0.0) * compute)
            .max(self.activity.1 * memory * size.weights_gib(bits) / size.weights_gib(size.bits));
        load * f64::from(self.footprint.gpu_count) / f64::from(gpu_count) <= fit.load_at_most.0
            && to.memory.is_some_and(|memory| need * (1.0 + fit.memory_headroom.0) <= memory.gib())
    }
}

/// Utilization stands in for memory activity that was not measured.
fn activity(pods: &[Holder]) -> (Option<f64>, f64) {
    let (mut tensor, mut memory) = ((0.0, 0.0), (0.0, 0.0));
    for holder in pods {
        each_reading(holder, |_, _, reading| {
            tensor = reading.tensor().map_or(tensor, |activity| (tensor.0 + activity, tensor.1 + 1.0));
            memory = (memory.0 + reading.dram().unwrap_or(reading.utilization()), memory.1 + 1.0);
        });
    }
    ((tensor.1 > 0.0).then(|| tensor.0 / tensor.1), memory.0 / memory.1)
}
