//! What limits the changes to a cluster, from its metrics and its objects together.

use model::{Constraints, Controls, MeasuredBudget, Millis, Span, Workload};
use objects::Snapshot;

use crate::state::{Fact, Kind, Object, ObjectKey, State};

/// A series that ended earlier than this before the data did is of an object that is gone.
const LATELY: Millis = Millis::HOUR;

/// `seen` is the time for which the cluster has data.
pub(super) fn of(state: &State, snapshot: Option<&Snapshot>, controls: Option<&Controls>, seen: Span) -> Constraints {
    let (mut constraints, lately) = (Constraints::default(), Span::new(seen.end - LATELY, seen.end));
    let current = |kind| {
        let facts =
            state.of_kind(kind).flat_map(|(object_key, object)| object.facts().map(move |fact| (object_key, fact)));
        facts
            .filter(move |(_, (_, values))| values.set().any(|span| span.overlaps(lately)))
            .map(|(object_key, (fact, _))| (object_key, fact))
    };
    for (ObjectKey { namespace, name }, fact) in current(Kind::Owner("StatefulSet")).chain(current(Kind::AUTOSCALER)) {
        let workload =
            |kind: &str, name: &str| Workload { namespace: namespace.clone(), name: name.into(), kind: kind.into() };
        match fact {
            Fact::DeletesVolumes => _ = constraints.deleting_volumes.insert(workload("StatefulSet", name)),
            Fact::Scales(kind, target) => _ = constraints.autoscaled.insert(workload(kind, target)),
            _ => {}
        }
    }
    let autoscalers = controls.iter().flat_map(|controls| &controls.autoscalers);
    constraints.autoscaled.extend(autoscalers.map(|autoscaler| autoscaler.target.clone()));

    for (object_key, claim) in state.of_kind(Kind::CLAIM) {
        let is_local = |fact: &Fact| matches!(fact, Fact::BoundTo(volume) if state.get(Kind::VOLUME, &ObjectKey::global(volume)).is_some());
        if claim.facts().any(|(fact, _)| is_local(fact)) {
            constraints.local_claims.insert((object_key.namespace.clone(), object_key.name.clone()));
        }
    }
    for volume in
        snapshot.iter().flat_map(|snapshot| &snapshot.volumes).filter(|volume| platform::is_node_local(volume))
    {
        // A volume that was never claimed holds no data.
        let Some(claim) = &volume.spec.claim_ref else { continue };
        constraints.local_claims.insert((claim.namespace.clone(), claim.name.clone()));
        constraints.nodes_with_volumes.extend(platform::nodes_of_volume(volume).cloned());
    }

    let stated = || controls.iter().flat_map(|controls| &controls.budgets);
    for (object_key, budget) in state.of_kind(Kind::BUDGET) {
        let is_stated =
            stated().any(|known| (&known.namespace, &known.name) == (&object_key.namespace, &object_key.name));
        if let Some(measured) = measured_budget(object_key, budget, lately).filter(|_| !is_stated) {
            constraints.budgets.entry(object_key.namespace.clone()).or_default().push(measured);
        }
    }
    constraints
}

fn measured_budget(object_key: &ObjectKey, budget: &Object, lately: Span) -> Option<MeasuredBudget> {
    let count = |wanted: Fact| {
        let (_, values) = budget.facts().find(|(fact, _)| **fact == wanted)?;
        values.most(lately).map(|count| count as u32)
    };
    Some(MeasuredBudget {
        name: object_key.name.clone(),
        desired_healthy: count(Fact::DesiredHealthy)?,
        expected_pods: count(Fact::ExpectedPods).unwrap_or(0),
    })
}
