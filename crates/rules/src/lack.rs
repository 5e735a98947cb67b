//! The inputs whose lack makes a rule abstain.

use model::{Gap, GapCode, listed};

use crate::Subject;

/// An input that a rule lacks for one subject.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Lack {
    pub what: &'static str,
    pub remedy: &'static str,
}

impl Lack {
    pub const TELEMETRY: Self = Self { what: "telemetry", remedy: "Run dcgm-exporter on their nodes." };
    pub const REQUESTS: Self = Self {
        what: "pods' requests",
        remedy: "Scrape kube-state-metrics and keep kube_pod_container_resource_requests.",
    };
    pub const PHASES: Self = Self {
        what: "their pods' state",
        remedy: "Scrape kube-state-metrics and keep kube_pod_status_phase and kube_pod_container_status_waiting_reason.",
    };
    pub const MEMORY: Self = Self {
        what: "their use of GPU memory",
        remedy: "Keep DCGM_FI_DEV_FB_USED in dcgm-exporter's list and in the metrics backend.",
    };
    pub const MODEL_SIZE: Self = Self {
        what: "the size of their model",
        remedy: "Add a [[model]] to gpuspend.toml with its name, parameters_billion, kv_kib_per_token and context_tokens.",
    };

    pub fn gap(self, subjects: &[Subject], rules: &[&str]) -> Gap {
        let subjects = listed(subjects.iter().map(|subject| format!("{} {}", subject.kind, subject.path())));
        let (what, rules) = (self.what, rules.join(", "));
        let message = format!("Not every rule could judge {subjects}. For want of {what}, these abstained: {rules}.");
        Gap::new(GapCode::RuleAbstained, message, self.remedy)
    }
}
