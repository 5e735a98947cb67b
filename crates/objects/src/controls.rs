//! What scales workloads and pools, and what holds their pods in place.

use model::Name;

use crate::{Map, Metadata};

parts! {
    /// A HorizontalPodAutoscaler, or KEDA's ScaledObject.
    Autoscaler {
        kind: Name,
        metadata: Metadata,
        spec: AutoscalerSpec,
    }

    AutoscalerSpec {
        scale_target_ref: Target,
        #[serde(alias = "minReplicaCount")]
        min_replicas: Option<u32>,
        #[serde(alias = "maxReplicaCount")]
        max_replicas: Option<u32>,
    }

    Target {
        kind: Option<Name>,
        name: Name,
    }

    DisruptionBudget {
        metadata: Metadata,
        spec: BudgetSpec,
        status: BudgetStatus,
    }

    BudgetSpec {
        selector: Option<LabelSelector>,
        /// A number, or a percentage as text.
        min_available: Option<serde_json::Value>,
        max_unavailable: Option<serde_json::Value>,
    }

    BudgetStatus {
        disruptions_allowed: u32,
    }

    LabelSelector {
        match_labels: Map,
        match_expressions: Vec<Expression>,
    }

    Expression {
        key: Name,
        operator: Name,
        values: Vec<Name>,
    }

    /// Karpenter's.
    NodePool {
        metadata: Metadata,
        spec: NodePoolSpec,
        definition: Option<serde_json::Value>,
    }

    NodePoolSpec {
        disruption: Disruption,
    }

    Disruption {
        consolidation_policy: Option<Name>,
        consolidate_after: Option<Name>,
    }
}
