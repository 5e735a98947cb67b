use std::collections::BTreeMap;

use ledger::{Amount, Optional};
use model::{GpuTime, Merge, Millis, Name, Reading, Spans, Track, counted, listed};
use settings::{RuleName, Settings};

use crate::fit::step_loads;
use crate::fleet::{Fleet, Holder};
use crate::serving::{capacity, requests};
use crate::{Category, Evidence, Finding, Lack, Remedy, Rule, Subject, Verdicts, percent};

pub(super) const RULE: Rule = Rule {
    name: RuleName::DuplicateModel,
    category: Category::Compute,
    title: "Several workloads each serve the same model",
    subject: "model",
    action: "merge-models",
    fires_when: "For an hour or more, several workloads of a cluster serve one model and nothing else, and fewer replicas \
                 of one of them would carry all their requests at 70% load, in 99% of steps. Names such as `model` or \
                 `/out/final` say nothing of the weights, and servers for prefill or decode are not copies.",
    why: "Each copy needs its own GPU however little it is called, and one server batches what several can't.",
    at_stake: "What they all paid while they ran together, less the price of the replicas that are needed.",
    fix: "Put the teams' callers behind one endpoint. One name can hide other weights, adapters or settings, so compare \
          them first. The teams then share one queue, and its outages.",
    settings: "",
    needs_history: true,
    needs_telemetry: true,
    optional: Some(Optional::Servers),
    check,
};

const PLACEHOLDERS: [&str; 12] = [
    "model",
    "models",
    "default",
    "ensemble",
    "llm",
    "data",
    "mnt",
    "weights",
    "vllm_model",
    "tensorrt_llm",
    "tensorrt_llm_bls",
    "served_model",
];

/// A workload, with those of its pods that serve the model.
struct Copy<'f, 'a> {
    subject: &'f Subject,
    pods: Vec<Holder<'a>>,
    time: Spans,
}

/// All copies merged into one of them.
struct Merged {
    keeper: usize,
    replicas: u32,
    load: f64,
    during: Spans,
    saving: Amount,
}

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    let mut by_model: BTreeMap<Subject, Vec<Copy>> = BTreeMap::new();
    for (subject, holders) in &fleet.workloads {
        let is_half = subject.name.split('-').any(|word| matches!(word, "prefill" | "decode"));
        let latest = holders
            .iter()
            .filter(|holder| !holder.pod.app_metrics.served.is_empty())
            .max_by_key(|holder| holder.pod.bound.end);
        let Some(name) = latest.filter(|holder| holder.pod.is_replica() && !is_half).and_then(model_of) else {
            continue;
        };
        let pods: Vec<Holder> =
            holders.iter().filter(|holder| model_of(holder).is_none_or(|model| model == name)).copied().collect();
        let model =
            Subject { cluster: subject.cluster.clone(), namespace: None, name: name.clone(), kind: "Model".into() };
        by_model.entry(model).or_default().push(Copy {
            subject,
            time: pods.iter().flat_map(Holder::held).collect(),
            pods,
        });
    }
    let mut verdicts = Verdicts::default();
    for (subject, mut copies) in by_model {
        // One that has ended was replaced, or has been merged already.
        let end = |copy: &Copy| copy.time.hull().unwrap_or_default().end;
        let last = copies.iter().map(end).max().unwrap_or_default();
        copies.retain(|copy| last - end(copy) <= Millis::HOUR);
        if copies.len() > 1 {
            verdicts.add(&subject, judge(&subject, &copies, fleet.settings));
        }
    }
    verdicts
}

fn model_of<'a>(holder: &Holder<'a>) -> Option<&'a Name> {
    let [served] = &holder.pod.app_metrics.served[..] else { return None };
    let is_telling = |name: &&Name| {
        let last = name.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        // A folder tells only if it is named after a model, with a size such as `8b` in it.
        let has_size = last
            .split(['-', '_'])
            .any(|word| word.trim_end_matches(['b', 'B']).parse::<f64>().is_ok() && word.ends_with(['b', 'B']));
        !PLACEHOLDERS.contains(&last) && (has_size || !name.starts_with(['/', '.']))
    };
    served.model.as_ref().filter(is_telling).filter(|_| !served.is_prefill)
}

fn judge<'a>(subject: &Subject, copies: &[Copy<'_, 'a>], settings: &Settings) -> Result<Option<Finding<'a>>, Lack> {
    let mut totals = BTreeMap::new();
    let way = |(keeper, copy): (usize, &Copy<'_, 'a>)| {
        let sample = copy.pods.iter().max_by_key(|holder| holder.pod.bound.end)?;
        let total = totals.entry(shape(sample)).or_insert_with(|| total_load(copies, sample)).as_ref()?;
        merged(copies, keeper, sample, total, settings)
    };
    let ways: Vec<Merged> = copies.iter().enumerate().filter_map(way).collect();
    let rank = |merged: &Merged| (merged.saving.cost, merged.saving.time, copies[merged.keeper].pods.len());
    let best = ways.into_iter().rev().max_by_key(rank);
    let best = best.ok_or(Lack { what: "the load of each replica", remedy: "Scrape every replica's own metrics." })?;
    let (Merged { replicas, load, during, saving, .. }, keeper) = (&best, copies[best.keeper].subject);
    let pods: Vec<Holder> = copies.iter().flat_map(|copy| copy.pods.iter().copied()).collect();
    let today = pods.iter().map(|holder| during.length_within(holder.pod.bound)).sum::<Millis>().hours()
        / during.length().hours();
    if during.length() < Millis::HOUR
        || today < f64::from(*replicas) + 0.5
        || saving.cost < Default::default()
        || saving.time <= GpuTime::ZERO
    {
        return Ok(None);
    }
    let summary = format!(
        "{} workloads serve it with {today:.0} replicas ({}). {} of {} would carry them all, at {} load.",
        copies.len(),
        listed(copies.iter().map(|copy| copy.subject.path())),
        counted(*replicas as usize, "replica"),
        keeper.path(),
        percent(load / f64::from(*replicas)),
    );
    let workloads = copies
        .iter()
        .map(|copy| vec![("kind", Evidence::text(&copy.subject.kind)), ("name", Evidence::text(copy.subject.path()))]);
    let evidence = vec![
        ("workloads", Evidence::List(workloads.collect())),
        ("replicas", Evidence::Number(today)),
        ("replicas_needed", Evidence::Number((*replicas).into())),
        ("keep", Evidence::text(keeper.path())),
    ];
    let remedy = Some(Remedy::Merge { keeper: keeper.clone().into(), replicas: *replicas, during: during.clone() });
    Ok(Some(Finding { evidence, pods, remedy, ..Finding::new(RULE.name, subject, summary, *saving) }))
}

/// The load of all copies, in replicas like `sample`. None if it can't be put so.
fn total_load(copies: &[Copy], sample: &Holder) -> Option<Track> {
    let pods = || copies.iter().flat_map(|copy| &copy.pods);
    let alike: Vec<Holder> = pods().filter(|holder| shape(holder) == shape(sample)).copied().collect();
    let full = capacity(&alike);
    let load = |holder: &Holder| match (requests(holder.pod), full) {
        _ if is_larger(holder, sample) => None,
        (requests, Some(full)) if !requests.is_empty() => {
            Some(Track::over(&requests.seen(), |span| requests.mean(span).unwrap_or(full) / full))
        }
        // A pod that reports nothing may be part of another's model, or may have served unseen.
        _ if holder.pod.app_metrics.served.is_empty()
            && holder.activity.has_worked()
            && holder.pod.bound.length() >= Millis::HOUR =>
        {
            None
        }
        _ => (shape(holder) == shape(sample)).then(|| gpu_load(holder)),
    };
    Some(Track::merged(&pods().map(load).collect::<Option<Vec<_>>>()?, Merge::Sum))
}

fn merged(copies: &[Copy], keeper: usize, sample: &Holder, total: &Track, settings: &Settings) -> Option<Merged> {
    let others = copies.iter().enumerate().filter(|(index, _)| *index != keeper).flat_map(|(_, copy)| copy.time.iter());
    let during = copies[keeper].time.intersect(&others.collect());
    let nearly_most = |time: &Spans| {
        let mut loads: Vec<f64> = time.iter().flat_map(|span| total.numbers(span)).map(|(_, load)| load).collect();
        loads.sort_by(f64::total_cmp);
        loads.get(((loads.len() as f64 * settings.fit.share_of_steps.0).ceil() as usize).saturating_sub(1)).copied()
    };
    // A peak from before they ran together will come again.
    let load =
        nearly_most(&during).or(during.is_empty().then_some(0.0))?.max(nearly_most(&total.seen()).unwrap_or(0.0));
    let replicas = ((load / settings.plan.target_load.0 - 1e-6).ceil() as u32).max(1);
    let needed = sample.node_ledger.amount(GpuTime::of(f64::from(replicas) * gpu_count(sample), during.length()));
    let saving =
        copies.iter().flat_map(|copy| &copy.pods).map(|holder| holder.shares_during(&during)).sum::<Amount>() - needed;
    Some(Merged {
        keeper,
        replicas,
        load,
        during,
        saving: Amount { unpriced: saving.unpriced.max(GpuTime::ZERO), ..saving },
    })
}

/// A replica that was not measured is taken to be full.
fn gpu_load(holder: &Holder) -> Track {
    let (loads, first) = (step_loads(holder, Reading::utilization), holder.pod.bound.start.step());
    Track::over(&holder.held(), |span| {
        loads.get((span.start.step().0 - first.0) as usize).copied().flatten().unwrap_or(1.0)
    })
}

/// A request on such a replica may take more of the cache or of the time than the other's do.
fn is_larger(holder: &Holder, other: &Holder) -> bool {
    let sizes = |holder: &Holder| {
        let gpu = &holder.node_ledger.node.machine.gpu;
        Some([gpu.memory?.gib(), gpu.spec?.performance?.bandwidth_gb_s].map(|size| size * gpu_count(holder)))
    };
    let exceeds =
        |(first, other): ([f64; 2], [f64; 2])| first.iter().zip(other).any(|(mine, other)| *mine > other * 1.1);
    shape(holder) != shape(other) && sizes(holder).zip(sizes(other)).is_none_or(exceeds)
}

fn gpu_count(holder: &Holder) -> f64 {
    holder.shares_during(&holder.held()).time.mean_gpus(holder.held().length())
}

fn shape<'a>(holder: &Holder<'a>) -> (&'a Name, i64) {
    (&holder.node_ledger.node.machine.gpu.name, (gpu_count(holder) * 100.0).round() as i64)
}
