//! The metrics of model servers, trainers and the kubelet that we read, and what each measures.

use model::Server::{Nim, RayServe, Sglang, TensorRtLlm, Tgi, Triton, Vllm};
use model::{Name, Server};
use platform::Resource;

use self::Measure::*;

/// What a series measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Measure {
    Requests,
    InputTokens,
    CachedTokens,
    /// The same, in a vLLM that is older.
    PrefixHits,
    OutputTokens,
    /// The prompt tokens that another server has read for it.
    TransferredTokens,
    Running,
    Waiting,
    Cache,
    Latency,
    Timed,
    FirstTokenLatency,
    FirstTokens,
    PromptSeconds,
    GenerationSeconds,
    /// A bucket of the histogram of whole requests.
    RequestBucket,
    FirstTokenBucket,
    Loss,
    Steps,
    TrainingTokens,
    Received,
    Sent,
    DiskReads,
    VolumeBytes,
    WorkingSet,
}

/// The store keeps a trainer's step numbers under the name of its step metric and this.
pub(crate) const STEP_NUMBERS: &str = ":lowest";
pub(crate) const WORKING_SET: &str = "container_memory_working_set_bytes";

#[derive(Clone, Copy, Debug)]
pub(crate) struct Metric<'a> {
    pub name: &'a str,
    pub server: Option<Server>,
    pub measure: Measure,
    /// What turns its times into seconds.
    pub scale: f64,
}

const fn metric(name: &str, measure: Measure) -> Metric<'_> {
    Metric { name, server: None, measure, scale: 1.0 }
}

const fn of(server: Server, name: &str, measure: Measure) -> Metric<'_> {
    Metric { server: Some(server), ..metric(name, measure) }
}

/// The metrics of a server that has vLLM's names under a prefix of its own.
macro_rules! like_vllm {
    ($server:ident, $prefix:literal) => {
        &[
            of($server, concat!($prefix, "request_success_total"), Requests),
            of($server, concat!($prefix, "prompt_tokens_total"), InputTokens),
            of($server, concat!($prefix, "generation_tokens_total"), OutputTokens),
            of($server, concat!($prefix, "num_requests_running"), Running),
            of($server, concat!($prefix, "num_requests_waiting"), Waiting),
            of($server, concat!($prefix, "e2e_request_latency_seconds_sum"), Latency),
            of($server, concat!($prefix, "e2e_request_latency_seconds_count"), Timed),
            of($server, concat!($prefix, "e2e_request_latency_seconds_bucket"), RequestBucket),
            of($server, concat!($prefix, "request_prefill_time_seconds_sum"), PromptSeconds),
            of($server, concat!($prefix, "request_decode_time_seconds_sum"), GenerationSeconds),
            of($server, concat!($prefix, "time_to_first_token_seconds_sum"), FirstTokenLatency),
            of($server, concat!($prefix, "time_to_first_token_seconds_count"), FirstTokens),
            of($server, concat!($prefix, "time_to_first_token_seconds_bucket"), FirstTokenBucket),
        ]
    };
}

static METRICS: [&[Metric]; 5] = [
    like_vllm!(Vllm, "vllm:"),
    like_vllm!(TensorRtLlm, "trtllm_"),
    like_vllm!(RayServe, "ray_vllm_"),
    like_vllm!(Nim, ""),
    OTHER_METRICS,
];

#[rustfmt::skip]
const OTHER_METRICS: &[Metric] = &[
    of(Vllm,   "vllm:kv_cache_usage_perc",                    Cache),
    of(Vllm,   "vllm:gpu_cache_usage_perc",                   Cache),
    of(Vllm,   "vllm:prompt_tokens_by_source_total",          TransferredTokens),
    of(Vllm,   "vllm:prompt_tokens_cached_total",             CachedTokens),
    of(Vllm,   "vllm:prefix_cache_hits_total",                PrefixHits),
    of(TensorRtLlm, "trtllm_prompt_cached_tokens_total",     CachedTokens),
    of(RayServe, "ray_vllm_prefix_cache_hits_total",         PrefixHits),
    of(TensorRtLlm, "trtllm_kv_cache_utilization",            Cache),
    of(RayServe, "ray_vllm_kv_cache_usage_perc",              Cache),
    of(Nim,    "gpu_cache_usage_perc",                        Cache),
    of(Sglang, "sglang:num_requests_total",                   Requests),
    of(Sglang, "sglang:prompt_tokens_total",                  InputTokens),
    of(Sglang, "sglang:cached_tokens_total",                  CachedTokens),
    of(Sglang, "sglang:generation_tokens_total",              OutputTokens),
    of(Sglang, "sglang:num_running_reqs",                     Running),
    of(Sglang, "sglang:num_queue_reqs",                       Waiting),
    of(Sglang, "sglang:token_usage",                          Cache),
    of(Sglang, "sglang:e2e_request_latency_seconds_sum",      Latency),
    of(Sglang, "sglang:e2e_request_latency_seconds_count",    Timed),
    of(Sglang, "sglang:e2e_request_latency_seconds_bucket",   RequestBucket),
    of(Sglang, "sglang:time_to_first_token_seconds_sum",      FirstTokenLatency),
    of(Sglang, "sglang:time_to_first_token_seconds_count",    FirstTokens),
    of(Sglang, "sglang:time_to_first_token_seconds_bucket",   FirstTokenBucket),

    of(Tgi,    "tgi_request_success",                         Requests),
    of(Tgi,    "tgi_request_input_length_sum",                InputTokens),
    of(Tgi,    "tgi_request_generated_tokens_sum",            OutputTokens),
    of(Tgi,    "tgi_batch_current_size",                      Running),
    of(Tgi,    "tgi_queue_size",                              Waiting),
    of(Tgi,    "tgi_request_duration_sum",                    Latency),
    of(Tgi,    "tgi_request_duration_count",                  Timed),
    of(Tgi,    "tgi_request_duration_bucket",                 RequestBucket),

    of(Triton, "nv_inference_request_success",                Requests),
    of(Triton, "nv_inference_pending_request_count",          Waiting),
    Metric { scale: 1e-6, ..of(Triton, "nv_inference_request_duration_us", Latency) },
    Metric { scale: 1e-3, ..of(Triton, "nv_inference_first_response_histogram_ms_bucket", FirstTokenBucket) },

    metric("container_network_receive_bytes_total",           Received),
    metric("container_network_transmit_bytes_total",          Sent),
    metric("container_fs_reads_bytes_total",                  DiskReads),
    metric("kubelet_volume_stats_used_bytes",                 VolumeBytes),
    metric(WORKING_SET,                                       WorkingSet),
];

/// What the user says of the names of metrics and resources.
#[derive(Clone, Debug)]
pub struct SeriesNames {
    /// The metric of a training loss.
    pub loss: String,
    /// The metric of a training step.
    pub step: String,
    /// The metric of the tokens trained on.
    pub tokens: String,
    /// The latency that requests should stay within. Without one no histogram is read.
    pub latency: Option<LatencyTarget>,
    /// Resources, each with the amount of it that makes one GPU. With zero it is no accelerator.
    pub resources: Vec<(String, u32)>,
}

/// A bound on latency.
#[derive(Clone, Copy, Debug)]
pub struct LatencyTarget {
    /// The bound.
    pub seconds: f64,
    /// Whether it is on the first token, and not on the whole request.
    pub is_first_token: bool,
}

impl SeriesNames {
    /// The name under which the resource `key` is known, if the user has described it.
    pub(crate) fn resource(&self, key: &str) -> Option<Name> {
        let (_, per_gpu) = self.resources.iter().find(|(name, _)| Resource::key(name) == key)?;
        Some(Resource::described(key, *per_gpu).into())
    }

    /// Every metric that is read.
    pub(crate) fn metrics(&self) -> impl Iterator<Item = Metric<'_>> {
        let bucket = self.latency.map(|target| if target.is_first_token { FirstTokenBucket } else { RequestBucket });
        let fixed = METRICS
            .into_iter()
            .flatten()
            .filter(move |metric| !metric.measure.is_bucket() || Some(metric.measure) == bucket);
        let named = [metric(&self.loss, Loss), metric(&self.step, Steps), metric(&self.tokens, TrainingTokens)];
        named.into_iter().chain(fixed.copied())
    }

    /// The metric that `name` is a spelling of.
    pub(crate) fn metric(&self, name: &str) -> Option<Metric<'_>> {
        let name = name.strip_suffix(STEP_NUMBERS).filter(|name| name.eq_ignore_ascii_case(&self.step)).unwrap_or(name);
        let letters = |name: &'_ str| {
            let plain = |letter: u8| if letter == b':' { b'_' } else { letter.to_ascii_lowercase() };
            name.trim_end_matches("_total").bytes().map(plain).collect::<Vec<_>>()
        };
        let may_be =
            |metric: &Metric| metric.server.is_some() && name.len().abs_diff(metric.name.len()) <= "_total".len();
        self.metrics().find(|metric| {
            metric.name.eq_ignore_ascii_case(name) || (may_be(metric) && letters(metric.name) == letters(name))
        })
    }
}

impl Metric<'_> {
    /// Its name, and what an OpenTelemetry collector makes of it: `_` for `:`, and `_total` on every counter.
    pub fn spellings(&self) -> Vec<String> {
        let is_bare_counter = self.measure.is_counter()
            && !["_total", "_sum", "_count", "_bucket"].iter().any(|end| self.name.ends_with(end));
        let rewritten = self.name.replace(':', "_") + if is_bare_counter { "_total" } else { "" };
        let other = Some(rewritten).filter(|other| self.server.is_some() && other != self.name);
        [self.name.to_owned()].into_iter().chain(other).collect()
    }
}

impl Measure {
    pub fn is_counter(self) -> bool {
        !matches!(self, Running | Waiting | Cache | Loss | VolumeBytes | WorkingSet)
    }

    pub fn is_bucket(self) -> bool {
        matches!(self, RequestBucket | FirstTokenBucket)
    }

    /// Whether a step keeps its peak, and not its mean.
    pub fn is_peak(self) -> bool {
        matches!(self, Cache | VolumeBytes | WorkingSet)
    }

    /// Whether it goes on from a checkpoint's value after a restart.
    pub fn resumes(self) -> bool {
        matches!(self, Steps | TrainingTokens)
    }
}
