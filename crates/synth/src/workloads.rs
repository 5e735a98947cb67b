//! What a pod's application does, as a scenario describes it.

use serde::Deserialize;

use crate::Load;

/// The `job` of these series.
pub(crate) const JOB: &str = "application";

/// A model server.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Serving {
    /// Its program.
    pub server: Server,
    /// Its model. Triton has an ensemble of this name, and two members.
    pub model: String,
    /// The size of that, for checks.
    pub weights_gib: Option<f64>,
    /// The requests that it runs at once. Each takes a hundredth of its KV cache.
    pub running: Load,
    /// The requests in its queue.
    pub waiting: Load,
    /// How many succeed in an hour, for each that it runs at once. A quarter as many fail.
    pub requests_each: f64,
    /// The tokens of each.
    pub tokens: f64,
    /// The tokens of each one's prompt. With none, it shows nothing of prompts.
    pub prompt_tokens: f64,
    /// The share of those that is in its cache.
    pub cached: f64,
    /// The seconds of each. A tenth of them go into the prompt.
    pub seconds: f64,
    /// The share of them that is slow, and takes ten times as long.
    pub slow: f64,
    /// The hour at which its counters start anew.
    pub resets_at: Option<f64>,
}

/// A generation of a model server's metrics.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each is the program of that name")]
pub enum Server {
    Vllm,
    OldVllm,
    Sglang,
    Tgi,
    Triton,
}

/// A trainer. Its hours count from its pod's start.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Training {
    /// For how many hours its loss falls.
    pub learns_for: f64,
    /// After how many hours that is NaN.
    pub diverges_after: f64,
    /// After how many hours it explodes.
    pub explodes_after: f64,
    /// Its steps in an hour.
    pub steps: f64,
    /// The tokens of each.
    pub tokens: f64,
    /// The step from which it goes on.
    pub first_step: f64,
    /// Between which of its hours it makes no step.
    pub pauses: Vec<(f64, f64)>,
    /// After how many hours it goes back, and by how many steps.
    pub falls_back: Option<(f64, f64)>,
}

/// A persistent volume that grows from nothing.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Volume {
    /// Its claim.
    pub name: String,
    /// The GiB that it gains in an hour.
    pub grows: Load,
    /// The hour at which it is emptied.
    pub emptied_at: Option<f64>,
}

impl Default for Serving {
    fn default() -> Self {
        Self {
            server: Server::Vllm,
            model: "acme/chat".to_owned(),
            weights_gib: None,
            running: Load::Flat(20.0),
            waiting: Load::default(),
            requests_each: 50.0,
            tokens: 200.0,
            prompt_tokens: 0.0,
            cached: 0.0,
            seconds: 2.0,
            slow: 0.2,
            resets_at: None,
        }
    }
}

impl Default for Training {
    fn default() -> Self {
        Self {
            learns_for: f64::INFINITY,
            diverges_after: f64::INFINITY,
            explodes_after: f64::INFINITY,
            steps: 1000.0,
            tokens: 4000.0,
            first_step: 0.0,
            pauses: Vec::new(),
            falls_back: None,
        }
    }
}
