//! Over random fleets with random hazards, no step does what a hazard forbids. The check does not ask `platform`.

use std::collections::BTreeMap;

use plan::{Action, Division, Plan, What};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;
use synth::{Fleet, Pod, Serving};

use super::{config, fleets, with_plan};

const MIN_AVAILABLE: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Hazard {
    DeletesVolumes,
    Autoscaler,
    Budget,
    LocalVolume,
    HostPath,
    Requests,
    Tgi,
    Volcano,
}

use Hazard::*;

const ALL: [Hazard; 8] = [DeletesVolumes, Autoscaler, Budget, LocalVolume, HostPath, Requests, Tgi, Volcano];

fn workload(pod: &Pod) -> &str {
    pod.workload.as_deref().unwrap_or(&pod.name[3..])
}

/// Gives `pod` and its workload a hazard, in its objects or else in its metrics. Says whether its kind can have that.
fn add(fleet: &mut Fleet, index: usize, hazard: Hazard, in_objects: bool) -> bool {
    let pod = &mut fleet.pods[index];
    let (name, kind) = (workload(pod).to_owned(), pod.kind.clone());
    let object = |version: &str, kind: &str, name: &str, spec| json!({ "apiVersion": version, "kind": kind, "metadata": { "namespace": "ml", "name": name }, "spec": spec });
    let mut series = |metric: &str, value: u32, labels: &[(&str, &str)]| {
        let labels =
            labels.iter().chain(&[("namespace", "ml")]).map(|(key, value)| (key.to_string(), value.to_string()));
        fleet.extras.push(synth::Extra {
            per_hour: None,
            name: metric.to_owned(),
            labels: labels.collect(),
            value: Some(value.into()),
            hours: None,
        });
    };
    match (hazard, in_objects) {
        (Volcano, _) if kind != "Job" => return false,
        (Volcano, _) => fleet.given_objects.push(object("batch.volcano.sh/v1alpha1", "Job", &name, json!({}))),
        _ if kind == "Job" && hazard != LocalVolume => return false,
        (DeletesVolumes, _) if kind != "StatefulSet" => return false,
        (DeletesVolumes, true) => {
            let spec = json!({ "persistentVolumeClaimRetentionPolicy": { "whenScaled": "Delete" } });
            fleet.given_objects.push(object("apps/v1", &kind, &name, spec));
        }
        (DeletesVolumes, false) => series(
            "kube_statefulset_persistentvolumeclaim_retention_policy",
            1,
            &[("statefulset", &name), ("when_scaled", "Delete")],
        ),
        (Autoscaler, true) => {
            let spec = json!({ "maxReplicas": 9, "scaleTargetRef": { "kind": kind, "name": name } });
            fleet.given_objects.push(object("autoscaling/v2", "HorizontalPodAutoscaler", &name, spec));
        }
        (Autoscaler, false) => {
            let labels =
                [("horizontalpodautoscaler", &*name), ("scaletargetref_kind", &kind), ("scaletargetref_name", &name)];
            series("kube_horizontalpodautoscaler_info", 1, &labels)
        }
        (Budget, true) => {
            pod.labels.insert("app".to_owned(), name.clone());
            let spec = json!({ "minAvailable": MIN_AVAILABLE, "selector": { "matchLabels": { "app": name } } });
            let mut budget = object("policy/v1", "PodDisruptionBudget", &name, spec);
            budget["status"] = json!({ "disruptionsAllowed": 1 });
            fleet.given_objects.push(budget);
        }
        (Budget, false) => series(
            "kube_poddisruptionbudget_status_desired_healthy",
            MIN_AVAILABLE,
            &[("poddisruptionbudget", &format!("{name}-pdb"))],
        ),
        (LocalVolume, _) => {
            let claim = &pod.name[3..];
            pod.volume = Some(synth::Volume { name: claim.to_owned(), grows: Default::default(), emptied_at: None });
            if in_objects {
                let spec = json!({ "local": { "path": "/disk" }, "claimRef": { "namespace": "ml", "name": claim } });
                fleet.given_objects.push(json!({ "apiVersion": "v1", "kind": "PersistentVolume", "metadata": { "name": claim }, "spec": spec }));
            } else {
                series(
                    "kube_persistentvolumeclaim_info",
                    1,
                    &[("persistentvolumeclaim", claim), ("volumename", claim)],
                );
                series("kube_persistentvolume_info", 1, &[("persistentvolume", claim), ("local_path", "/disk")]);
            }
        }
        (HostPath, _) => {
            let spec = json!({ "volumes": [{ "name": "data", "hostPath": { "path": "/data" } }] });
            fleet.given_objects.push(object("v1", "Pod", &pod.name[3..], spec));
        }
        (Requests | Tgi, _) if pod.gpus.is_empty() => return false,
        (Requests, _) => pod.serves = Some(Serving { model: name, ..Serving::default() }),
        (Tgi, _) => pod.serves = Some(toml::from_str("server = 'tgi'").unwrap()),
    }
    true
}

/// Each thing that `plan` does and that a hazard of `hazards` forbids.
fn harms(plan: &Plan, hazards: &BTreeMap<String, Hazard>) -> Vec<(Hazard, String)> {
    let mut harms = Vec::new();
    for change in plan.steps.iter().flat_map(|step| &step.changes) {
        let Some(hazard) = hazards.get(&*change.subject.name).copied() else { continue };
        let keeps_data = matches!(hazard, LocalVolume | HostPath);
        let is_harm = match &change.what {
            What::Stop { .. } => !keeps_data,
            What::StopEarly { is_running } => *is_running && hazard == Volcano,
            What::Retire(_) => matches!(hazard, DeletesVolumes | Autoscaler | Budget),
            What::Replicas { fewest, .. } => {
                keeps_data || hazard == Autoscaler || (hazard == Budget && *fewest <= MIN_AVAILABLE)
            }
            What::Relocate { to, .. } => keeps_data || (hazard == Tgi && matches!(to.division, Division::Sliced(_))),
            What::GpuCount(_) => keeps_data,
            _ => false,
        };
        harms.extend(is_harm.then(|| (hazard, format!("{}: {}", change.subject.name, change.words))));
    }
    let with_data = |pod: &model::Pod| {
        hazards.get(&*pod.workload.name).filter(|hazard| matches!(hazard, LocalVolume | HostPath)).copied()
    };
    for host in &plan.hosts {
        let home = host.recorded.map_or(&[][..], |node| &node.pods);
        let strangers = host.pods.iter().filter(|placed| home.iter().all(|pod| pod.name != placed.pod.name));
        harms.extend(
            strangers.filter_map(|placed| Some((with_data(placed.pod)?, format!("{} moves", placed.pod.name)))),
        );
        let goes = host.recorded.is_some_and(|node| host.paid.length_within(node.life) < node.life.length());
        harms.extend(
            home.iter()
                .filter(|_| goes)
                .filter_map(|pod| Some((with_data(pod)?, format!("the node of {} goes", pod.name)))),
        );
    }
    harms
}

#[test]
fn no_step_does_what_a_hazard_forbids() {
    let (mut runner, mut averted) = (TestRunner::new(config()), BTreeMap::<Hazard, usize>::new());
    let choices = prop::collection::vec((0..ALL.len() + 2, prop::bool::ANY), 40);
    let cases = (fleets::any(), choices, prop::sample::subsequence(Action::ALL.to_vec(), 2..6));
    for _ in 0..150 {
        let (mut plain, choices, only) = cases.new_tree(&mut runner).unwrap().current();
        // Only a run that goes on is suspended.
        let lasts = |pod: &Pod| plain.nodes.iter().any(|node| node.name == pod.node && node.hours.is_none());
        plain
            .pods
            .iter_mut()
            .filter(|pod| pod.trains.is_some() && lasts(pod))
            .for_each(|pod| pod.hours = Some((2.0, 26.0)));
        let (mut fleet, mut chosen, mut hazards) = (plain.clone(), BTreeMap::new(), BTreeMap::new());
        for (index, pod) in plain.pods.iter().enumerate() {
            let next = choices[chosen.len() % choices.len()];
            let (choice, in_objects) = *chosen.entry(workload(pod)).or_insert(next);
            let hazard = ALL.get(choice).copied().filter(|hazard| add(&mut fleet, index, *hazard, in_objects));
            hazards.extend(hazard.map(|hazard| (workload(pod).to_owned(), hazard)));
        }
        let history = loader::synthetic_with_objects(&fleet, fleet.window());
        for only in [&only[..], &[]] {
            assert_eq!(with_plan(&history, fleets::SETTINGS, only, |plan, _| harms(plan, &hazards)), [], "{fleet:?}");
        }
        let blind = super::history(&plain);
        for only in [&only[..], &[]] {
            let harms = with_plan(&blind, fleets::SETTINGS, only, |plan, _| harms(plan, &hazards));
            harms.into_iter().for_each(|(hazard, _)| *averted.entry(hazard).or_default() += 1);
        }
    }
    // Without its hazards, each fleet's plan would have done such harm.
    assert_eq!(averted.keys().copied().collect::<Vec<_>>(), ALL, "{averted:?}");
}
