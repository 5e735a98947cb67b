//! Where the time of a workload's requests or runs went, and whether it may take longer.

use model::{Gpu, Merge, MigProfile, Reading, Served, Track};
use settings::{LatencyOf, Settings};

use super::{Generation, Hardware, Kernels, Slowdown};
use crate::Holder;
use crate::fit::step_loads;
use crate::serving::{Footprint, Size};

/// A latency target is held against the time steps that were slower than this share of the requests.
const MOST_REQUESTS: f64 = 0.95;
/// Without a measured latency, a request may spend any share of its time on the GPU.
const UNKNOWN_SHARE: f64 = 0.5;
/// A slowdown up to this breaks no target, even one that is missed today.
const UNNOTICED: f64 = 1.05;

/// What is known of the time of one workload on its recorded GPUs.
#[derive(Clone, Debug)]
pub struct Timing {
    hardware: Hardware,
    kernels: Kernels,
    /// The share of a run or of a request in which the GPU worked for it.
    gpu_share: Option<f64>,
    language_model: Option<LanguageModel>,
    /// Whether its pods run until their work is done, and so run longer on a slower GPU.
    is_job: bool,
    latency: Option<Latency>,
    /// The requests that a replica ran at once, as a request saw it.
    batch: f64,
}

#[derive(Clone, Copy, Debug)]
struct LanguageModel {
    generation: Generation,
    /// The shares of a request that went into its prompt and into generation. The rest was spent in the queue.
    prompt_share: f64,
    generation_share: f64,
}

/// The measured latency of a server.
#[derive(Clone, Copy, Debug)]
pub struct Latency {
    /// What it is the time to.
    pub of: LatencyOf,
    /// Its mean.
    pub mean_seconds: f64,
    /// Its mean in the time steps in which it was highest.
    pub busy_seconds: f64,
    /// The target that it must stay within.
    pub target_seconds: Option<f64>,
    /// The most that it may be in those time steps: the target, or else a multiple of what it is.
    pub limit_seconds: f64,
}

/// What a change does to the time of one workload.
#[derive(Clone, Copy, Debug)]
pub struct Speed {
    /// That of a whole request or run.
    pub slowdown: Slowdown,
    /// Its latency before the change, and the slowdown of that.
    pub latency: Option<(Latency, Slowdown)>,
    /// Whether that breaks the latency target, or without one the limit on slowdowns.
    pub is_too_slow: bool,
}

impl Timing {
    /// That of `holders`, which held whole GPUs of one model. None if the model's speed is not known.
    pub fn of(holders: &[Holder], settings: &Settings) -> Option<Self> {
        let performance =
            holders.iter().max_by_key(|holder| holder.pod.bound.end)?.node_ledger.node.machine.gpu.spec?.performance?;
        let is_job = holders.iter().any(|holder| holder.pod.is_training());
        let held = holders.iter().filter_map(Holder::whole_gpus).max().unwrap_or(1);
        let working = Footprint::of(holders, settings).map_or(held, |footprint| footprint.gpu_count);
        let engines = servers(holders).map(|(_, served)| served.engines).max().unwrap_or(1);
        // A job may serve too. Without a target, it only takes longer.
        let latency = Latency::of(holders, settings).filter(|latency| !is_job || latency.target_seconds.is_some());
        let is_server = !is_job || latency.is_some();
        let batch = batch(holders);
        Some(Self {
            hardware: Hardware::of(performance, (working / engines).max(1)),
            kernels: Kernels::of(holders),
            gpu_share: if is_server { share_of_requests(holders) } else { mean_load(holders) },
            language_model: LanguageModel::of(holders, (batch / f64::from(engines)).max(1.0), settings)
                .filter(|_| is_server),
            is_job,
            latency,
            batch,
        })
    }

    /// Whether any change can be too slow for it.
    pub fn has_latency(&self) -> bool {
        self.latency.is_some()
    }

    /// Its speed on as many GPUs of another model, if that has a rating.
    pub fn on(&self, gpu: &Gpu) -> Option<Speed> {
        self.in_batch(gpu, self.batch)
    }

    /// How many times longer its pods would run on `gpu`. Only a job's do.
    pub fn stretch_on(&self, gpu: &Gpu) -> f64 {
        self.on(gpu).filter(|_| self.is_job).map_or(1.0, |speed| speed.slowdown.expected)
    }

    /// Its speed on `gpu`, among `batch` requests at once.
    pub fn in_batch(&self, gpu: &Gpu, batch: f64) -> Option<Speed> {
        let (from, to) = (self.hardware, Hardware::of(gpu.spec?.performance?, self.hardware.gpu_count));
        let slowdowns = match self.language_model {
            _ if from == to => [Slowdown::NONE; 2],
            Some(model) => model.slowdowns(from, to),
            None => [self.by_share(|share| self.kernels.on_other_machine(share, from, to)); 2],
        };
        Some(self.judged(slowdowns.map(|slowdown| slowdown.times(Slowdown::of_batch(self.batch, batch)))))
    }

    /// Its speed on an instance of `gpu`, which is the model that it ran on.
    pub fn on_instance(&self, profile: MigProfile, gpu: &Gpu) -> Speed {
        let (from, to) = (self.hardware, self.hardware.instance(profile, gpu));
        let slowdowns = match self.language_model {
            Some(model) => model.slowdowns(from, to),
            None => [self.with_gpu_slower(self.kernels.slowdown(from, to)); 2],
        };
        self.judged(
            slowdowns.map(|slowdown| Slowdown { low: slowdown.low.max(1.0).min(slowdown.expected), ..slowdown }),
        )
    }

    /// Its speed as one of `pods` that share a GPU in time, where the others together have this `load`.
    pub fn in_time_slice(&self, pods: u32, load: f64) -> Speed {
        self.judged([self.with_gpu_slower(Slowdown::of_time_slice(pods, load)); 2])
    }

    fn with_gpu_slower(&self, slowdown: Slowdown) -> Slowdown {
        self.by_share(|share| slowdown.on_share(share, Slowdown::NONE))
    }

    /// The slowdown for its share on the GPU, or over all shares if that is not known.
    fn by_share(&self, slowdown: impl Fn(f64) -> Slowdown) -> Slowdown {
        let Some(share) = self.gpu_share else {
            let [none, all] = [0.0, 1.0].map(&slowdown);
            return Slowdown::among(slowdown(UNKNOWN_SHARE).expected, &[none.low, none.high, all.low, all.high]);
        };
        slowdown(share)
    }

    fn judged(&self, [whole, first_token]: [Slowdown; 2]) -> Speed {
        let latency =
            self.latency.map(|latency| (latency, if latency.of == LatencyOf::Request { whole } else { first_token }));
        let is_too_slow =
            latency.is_some_and(|(latency, slowdown)| latency.busy_seconds * slowdown.expected > latency.limit_seconds);
        Speed { slowdown: whole, latency, is_too_slow }
    }
}

impl LanguageModel {
    /// None unless the pods serve one model, whose size is known, and count their tokens.
    fn of(holders: &[Holder], batch: f64, settings: &Settings) -> Option<Self> {
        let (_, latest) = servers(holders).max_by_key(|(holder, _)| holder.pod.bound.end)?;
        let size = Size::of(latest.model.as_ref()?, settings)?;
        let total = |track: fn(&Served) -> &Track| -> f64 {
            let alike = servers(holders).filter(|(_, served)| served.model == latest.model);
            alike.map(|(holder, served)| track(served).total(holder.pod.bound)).sum()
        };
        let (seconds, tokens) = (total(|served| &served.latency), total(|served| &served.output_tokens));
        let prompts = total(|served| &served.prompt_seconds).min(seconds);
        let generating = match latest.generation_seconds.is_empty() {
            true => seconds - prompts,
            false => total(|served| &served.generation_seconds).clamp(0.0, seconds - prompts),
        };
        let context = (total(|served| &served.input_tokens) + tokens / 2.0) / total(|served| &served.timed);
        let cache_gb = size.kv_kib_per_token.unwrap_or(0.0) * 1024.0 * context / 1e9;
        let is_alone = holders.iter().all(|holder| holder.pod.app_metrics.served.len() <= 1);
        (is_alone && seconds > 0.0 && tokens > 0.0 && cache_gb.is_finite()).then(|| Self {
            generation: Generation::of(
                (generating / tokens).max(f64::MIN_POSITIVE),
                [size.parameters, size.active, size.bits],
                batch,
                cache_gb,
            ),
            prompt_share: prompts / seconds,
            generation_share: generating / seconds,
        })
    }

    /// The slowdown of a whole request, and of its first token.
    fn slowdowns(self, from: Hardware, to: Hardware) -> [Slowdown; 2] {
        let [reading, computing] = from.ratios(to);
        // A short prompt only reads the weights once, or does not even fill the GPU.
        let prompt = Slowdown::among(computing, &[1.0, reading]);
        let working = self.prompt_share + self.generation_share;
        let of_prompt = self.prompt_share / working.max(f64::MIN_POSITIVE);
        [prompt.on_share(of_prompt, self.generation.slowdown(from, to)).on_share(working, Slowdown::NONE), prompt]
    }
}

impl Latency {
    /// That to which the target applies, and else that of whole requests.
    fn of(holders: &[Holder], settings: &Settings) -> Option<Self> {
        let target = |of| settings.serving.latency_seconds.filter(|_| settings.serving.latency_of == of);
        let measured = |of: LatencyOf| {
            let sum = |pick: fn(&Served) -> [&Track; 2], index: usize| {
                Track::merged(servers(holders).map(|(_, served)| pick(served)[index]), Merge::Sum)
            };
            let pick: fn(&Served) -> [&Track; 2] = match of {
                LatencyOf::Request => |served| [&served.latency, &served.timed],
                LatencyOf::FirstToken => |served| [&served.first_token_latency, &served.first_tokens],
            };
            let (mean_seconds, busy_seconds) = mean_and_busy(&sum(pick, 0), &sum(pick, 1))?;
            let target_seconds = target(of).map(|target| target.0);
            let limit_seconds = match target_seconds {
                Some(target) => target.max(busy_seconds * UNNOTICED),
                None => busy_seconds * settings.fit.slowdown_at_most.0,
            };
            Some(Self { of, mean_seconds, busy_seconds, target_seconds, limit_seconds })
        };
        let of_target = target(LatencyOf::FirstToken).and_then(|_| measured(LatencyOf::FirstToken));
        of_target.or_else(|| measured(LatencyOf::Request))
    }
}

/// The mean time of the `requests`, and the same in the time step that is slower than most of them were.
fn mean_and_busy(seconds: &Track, requests: &Track) -> Option<(f64, f64)> {
    let of_step = |(span, _)| Some((seconds.mean(span)? / requests.mean(span)?, requests.total(span)));
    let steps = requests.numbers(requests.seen().hull()?).filter(|(_, rate)| *rate > 0.0).filter_map(of_step);
    let mut steps: Vec<(f64, f64)> = steps.collect();
    steps.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (all, mut seen): (f64, f64) = (steps.iter().map(|(_, count)| count).sum(), 0.0);
    let (busy, _) = *steps.iter().find(|(_, count)| {
        seen += count;
        seen >= all * MOST_REQUESTS
    })?;
    let mean = steps.iter().map(|(each, count)| each * count).sum::<f64>() / all;
    (mean > 0.0).then_some((mean, busy.max(mean)))
}

fn servers<'h, 'a>(holders: &'h [Holder<'a>]) -> impl Iterator<Item = (&'h Holder<'a>, &'a Served)> {
    holders.iter().flat_map(|holder| holder.pod.app_metrics.served.iter().map(move |served| (holder, served)))
}

/// The mean load of each pod's busiest GPU.
fn mean_load(holders: &[Holder]) -> Option<f64> {
    let loads = holders.iter().flat_map(|holder| step_loads(holder, Reading::utilization)).flatten();
    let (sum, count) = loads.fold((0.0, 0.0), |(sum, count), load| (sum + load, count + 1.0));
    (count > 0.0).then_some(sum / count)
}

/// The time in which the GPU was busy, over the time in which any request was under way.
fn share_of_requests(holders: &[Holder]) -> Option<f64> {
    let (mut busy, mut under_way) = (0.0, 0.0);
    for holder in holders.iter().filter(|holder| !holder.pod.app_metrics.served.is_empty()) {
        let (bound, loads) = (holder.pod.bound, step_loads(holder, Reading::utilization));
        // By Little's law, the seconds of requests in a second are the requests that are under way.
        let at_once = Track::merged(holder.pod.app_metrics.served.iter().map(|served| &served.latency), Merge::Sum);
        for (span, requests) in at_once.numbers(bound).filter(|(_, requests)| *requests > 0.0) {
            if let Some(Some(load)) = loads.get((span.start.step().0 - bound.start.step().0) as usize) {
                (busy, under_way) = (busy + load, under_way - (-requests).exp_m1());
            }
        }
    }
    (under_way > 0.0).then(|| (busy / under_way).min(1.0))
}

/// The requests that each replica would run at once, if `replicas` served all those of `holders`.
pub fn merged_batch(holders: &[Holder], replicas: u32) -> f64 {
    let all = Track::merged(servers(holders).map(|(_, served)| running(served)), Merge::Sum);
    let counts = all.numbers(all.seen().hull().unwrap_or_default());
    as_requests_see_it(counts.map(|(_, count)| count / f64::from(replicas.max(1))))
}

fn batch(holders: &[Holder]) -> f64 {
    let counts = servers(holders).flat_map(|(holder, served)| running(served).numbers(holder.pod.bound));
    as_requests_see_it(counts.map(|(_, count)| count))
}

fn running(served: &Served) -> &Track {
    if served.running.is_empty() { &served.latency } else { &served.running }
}

/// A request is more likely to come in a busy step than in a quiet one, so each step counts by its requests.
fn as_requests_see_it(counts: impl Iterator<Item = f64>) -> f64 {
    let (squares, sum) = counts.fold((0.0, 0.0), |(squares, sum), count| (squares + count * count, sum + count));
    if sum > 0.0 { (squares / sum).max(1.0) } else { 1.0 }
}
