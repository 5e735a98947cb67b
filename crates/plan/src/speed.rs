//! What a change does to the speed of a workload, as a step or a declined change tells it.

use model::{Name, Rate};
use rules::slowdown::{Slowdown, Speed};
use settings::Settings;

/// The speed of one workload after a change.
#[derive(Clone)]
pub struct Prediction {
    /// Its slowdown and its latency.
    pub speed: Speed,
    /// For a change of GPU, the best machine with each cheaper model, the cheapest first.
    pub machines: Vec<Weighed>,
}

/// A machine that a workload could have moved to.
#[derive(Clone)]
pub struct Weighed {
    /// Its instance type.
    pub machine: String,
    /// The model of its GPUs.
    pub gpu_model: Name,
    /// Its price.
    pub node_hour: Rate,
    /// The workload's slowdown on it.
    pub slowdown: Slowdown,
    /// Why it was not chosen. None for the one that was.
    pub objection: Option<&'static str>,
}

impl From<Speed> for Prediction {
    fn from(speed: Speed) -> Self {
        Self { speed, machines: Vec::new() }
    }
}

/// Why a change that is too slow is declined.
pub(crate) fn too_slow(settings: &Settings) -> String {
    let limit = settings.fit.slowdown_at_most.0;
    match settings.serving.latency_seconds {
        Some(target) if settings.serving.latency_of == settings::LatencyOf::Request => {
            format!("Its requests would miss the latency target of {} s.", target.0)
        }
        Some(target) => format!(
            "Its first tokens would miss the target of {} s. If those are not measured, its requests would take over \
             {limit} times as long.",
            target.0
        ),
        None => format!(
            "Its requests would take over {limit} times as long. To allow that, set a latency target: \
             `latency_seconds` under [serving]."
        ),
    }
}
