//! Autoscalers, disruption budgets and NodePools, with the defaults that their controllers assume.

use model::{Autoscaler, Controls, DisruptionBudget, NodePool, Requirement, Workload, label_key};
use objects::{LabelSelector, Snapshot};

pub(crate) fn controls(snapshot: &Snapshot) -> Controls {
    // KEDA keeps a HorizontalPodAutoscaler for each ScaledObject.
    let is_kedas =
        |own: &&objects::Autoscaler| own.metadata.owner().is_some_and(|owner| &*owner.kind == "ScaledObject");
    Controls {
        autoscalers: snapshot.autoscalers.iter().filter(|own| !is_kedas(own)).map(autoscaler).collect(),
        budgets: snapshot.budgets.iter().filter_map(budget).collect(),
        node_pools: snapshot.node_pools.iter().map(node_pool).collect(),
    }
}

fn autoscaler(own: &objects::Autoscaler) -> Autoscaler {
    let (spec, is_keda) = (&own.spec, &*own.kind == "ScaledObject");
    Autoscaler {
        kind: own.kind.clone(),
        name: own.metadata.name.clone(),
        target: Workload {
            namespace: own.metadata.namespace.clone(),
            name: spec.scale_target_ref.name.clone(),
            kind: spec.scale_target_ref.kind.clone().unwrap_or_else(|| "Deployment".into()),
        },
        replicas: (spec.min_replicas.unwrap_or(if is_keda { 0 } else { 1 }), spec.max_replicas.unwrap_or(100)),
    }
}

/// A budget with no selector covers no pod.
fn budget(own: &objects::DisruptionBudget) -> Option<DisruptionBudget> {
    let LabelSelector { match_labels, match_expressions } = own.spec.selector.as_ref()?;
    let requirement = |key: &str, values, is_negated| Requirement { key: label_key(key).into(), values, is_negated };
    let equal = match_labels.iter().map(|(key, value)| requirement(key, vec![value.clone()], false));
    let others = match_expressions
        .iter()
        .map(|own| requirement(&own.key, own.values.clone(), matches!(&*own.operator, "NotIn" | "DoesNotExist")));
    Some(DisruptionBudget {
        namespace: own.metadata.namespace.clone(),
        name: own.metadata.name.clone(),
        selector: equal.chain(others).collect(),
        allowed: own.status.disruptions_allowed,
    })
}

fn node_pool(own: &objects::NodePool) -> NodePool {
    let disruption = &own.spec.disruption;
    NodePool {
        name: own.metadata.name.clone(),
        consolidation_policy: disruption
            .consolidation_policy
            .clone()
            .unwrap_or_else(|| "WhenEmptyOrUnderutilized".into()),
        consolidate_after: disruption.consolidate_after.clone().unwrap_or_else(|| "0s".into()),
    }
}
