//! What pods say of their own work, and what the kubelet says of them and their nodes.

use crate::{Merge, Name, Span, Spans, Time, Track};

/// What is known of a pod besides its GPUs. A track is empty where nothing was reported.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AppMetrics {
    /// Each model that it served.
    pub served: Vec<Served>,
    /// Its training loss: the mean of those of its series that are numbers.
    pub loss: Track,
    /// The lowest of them. They may be of several trials.
    pub lowest_loss: Track,
    /// Its training steps.
    pub steps: Track,
    /// The lowest step number that it reported, by which a return to a checkpoint shows.
    pub step_numbers: Track,
    /// The tokens that it trained on.
    pub training_tokens: Track,
    /// The bytes that it took in from the network, beyond those that it sent.
    pub downloads: Track,
    /// The bytes that it read from disks.
    pub disk_reads: Track,
    /// When a container of it was started again.
    pub restarts: Vec<Time>,
    /// Each reason for which a container waited, and when.
    pub waits: Vec<(Name, Spans)>,
    /// Each reason for which a container had last ended, and since when.
    pub crashes: Vec<(Name, Time)>,
    /// The persistent volume claims that it mounts.
    pub volumes: Vec<Name>,
    /// Whether it mounts a `hostPath`.
    pub has_host_path: bool,
    /// The peak working set of its containers, in GiB. Zero where that was not read.
    pub peak_memory_gib: f64,
}

impl AppMetrics {
    /// The bytes that it read from anywhere. A network volume's show both as downloads and as reads of a disk.
    pub fn reads(&self) -> Track {
        Track::merged([&self.downloads, &self.disk_reads], Merge::Max)
    }
}

/// A program that serves models.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "each is the program of that name")]
pub enum Server {
    Vllm,
    Sglang,
    Tgi,
    Triton,
    TensorRtLlm,
    RayServe,
    Nim,
}

impl Server {
    /// Its name in reports.
    pub fn as_str(self) -> &'static str {
        ["vLLM", "SGLang", "TGI", "Triton", "TensorRT-LLM", "Ray Serve", "NIM"][self as usize]
    }

    /// Whether it claims a fraction of its GPU at the start, whatever it needs.
    pub fn reserves_memory(self) -> bool {
        self != Self::Triton
    }
}

/// One model in one server.
#[derive(Clone, Debug, PartialEq)]
pub struct Served {
    /// The server.
    pub server: Server,
    /// The model, if the server names it.
    pub model: Option<Name>,
    /// How many copies of the model it runs.
    pub engines: u32,
    /// Whether it only reads prompts. Another server finishes its requests, and counts them too.
    pub is_prefill: bool,
    /// The requests that succeeded.
    pub requests: Track,
    /// The tokens of its prompts.
    pub input_tokens: Track,
    /// Those of them that it found in its cache.
    pub cached_tokens: Track,
    /// The tokens that it generated.
    pub output_tokens: Track,
    /// The requests in its batches.
    pub running: Track,
    /// The requests in its queue.
    pub waiting: Track,
    /// The peak share of its KV cache in use.
    pub cache: Track,
    /// The seconds that requests took, from end to end.
    pub latency: Track,
    /// The requests that `latency` is of.
    pub timed: Track,
    /// The seconds that requests waited for their first token.
    pub first_token_latency: Track,
    /// The requests that `first_token_latency` is of.
    pub first_tokens: Track,
    /// The seconds that requests spent on their prompts. Without a metric for it, that is the time to the first token.
    pub prompt_seconds: Track,
    /// The seconds that requests spent on generation.
    pub generation_seconds: Track,
    /// How many requests met the latency target.
    pub punctuality: Option<Punctuality>,
}

/// One bucket of a latency histogram.
#[derive(Clone, Debug, PartialEq)]
pub struct Punctuality {
    /// Its bound, which is the highest that is within the target.
    pub seconds: f64,
    /// The requests in it.
    pub within: Track,
    /// All requests.
    pub all: Track,
}

impl Served {
    /// The name of a model that its server does not name.
    pub const UNKNOWN: &'static str = "(unknown)";

    /// The name of its model in reports.
    pub fn name(&self) -> Name {
        self.model.clone().unwrap_or_else(|| Self::UNKNOWN.into())
    }

    /// When the server reported anything.
    pub fn seen(&self) -> Spans {
        [&self.requests, &self.output_tokens, &self.running, &self.waiting].into_iter().flat_map(Track::seen).collect()
    }
}

/// When a node was out of order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Health {
    /// When it was not ready.
    pub not_ready: Spans,
    /// When it was cordoned.
    pub cordoned: Spans,
    /// When it did not offer all its GPUs, with the share of them that it held back.
    pub withheld: Vec<(Span, f64)>,
}
