//! The written components and post-renderers, built by the real Kustomize and Helm.

use std::fs;

use serde_json::{Value, json};

use super::applying::{Kubectl, steps_in};
use super::write_step;
use crate::support::{Outcome, Sandbox, assert_has, fleet, repository, tool};

/// Two teams have a Deployment that asks for one GPU too many, and a third has a namesake that needs both.
const TEAMS: &str = "
    node = [{ gpus = 6 }]
    pod = [
        { name = 'search/ranker-1', workload = 'ranker', gpus = [0, 1], unused = [1] },
        { name = 'ads/bidder-1', workload = 'bidder', gpus = [2, 3], unused = [3] },
        { name = 'labs/bidder-1', workload = 'bidder', gpus = [4, 5] },
    ]
    [[object]]
    kind = 'Deployment'
    metadata = { namespace = 'search', name = 'ranker', annotations = { 'meta.helm.sh/release-name' = 'serving' } }";

fn built(home: &Sandbox, objects: &[Value], mut overlay: Value) -> Vec<Value> {
    home.write("objects.yaml", objects.iter().map(|object| format!("---\n{object}\n")).collect::<String>());
    overlay["resources"] = json!(["objects.yaml"]);
    home.write("kustomization.yaml", overlay.to_string());
    serde_saphyr::from_multiple(&Kubectl::at(home).run(&home.path(""), "kustomize .")).unwrap()
}

fn deployments(fleet: &synth::Fleet, cluster: &str) -> Vec<Value> {
    fleet.objects(cluster).into_iter().filter(|object| object["kind"] == "Deployment").collect()
}

fn gpus(deployment: &Value) -> (&str, &str) {
    let limits = &deployment["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"];
    (deployment["metadata"]["namespace"].as_str().unwrap(), limits["nvidia.com/gpu"].as_str().unwrap())
}

#[test]
fn a_component_works_in_its_teams_overlay_and_spares_a_namesake() {
    let (home, fleet) = (Sandbox::new(), fleet(TEAMS));
    let step = write_step(&home, &fleet, plan::Action::SHRINK, true);
    let component = |namespace: &str| step.strip_prefix(home.path("")).unwrap().join("kustomize").join(namespace);
    let all = deployments(&fleet, "");
    for namespace in ["search", "ads"] {
        let mut base = all.iter().find(|object| object["metadata"]["namespace"] == namespace).unwrap().clone();
        base["metadata"].as_object_mut().unwrap().remove("namespace");
        let objects = built(&home, &[base], json!({ "namespace": namespace, "components": [component(namespace)] }));
        assert_eq!(objects.iter().map(gpus).collect::<Vec<_>>(), [(namespace, "1")]);
    }
    let objects = built(&home, &all, json!({ "components": [component("ads")] }));
    assert_eq!(objects.iter().map(gpus).collect::<Vec<_>>(), [("ads", "1"), ("labs", "2"), ("search", "2")]);
}

#[test]
fn a_helm_release_gets_its_fields_and_a_post_renderer() {
    let (home, fleet) = (Sandbox::new(), fleet(TEAMS));
    let step = write_step(&home, &fleet, plan::Action::SHRINK, true);
    let readme = fs::read_to_string(step.join("README.md")).unwrap();
    assert_has(&readme, &["set `spec.template.spec.containers.0.resources.limits.nvidia.com/gpu` to `\"1\"`"]);
    home.write("chart/Chart.yaml", "{ apiVersion: v2, name: serving, version: 1.0.0 }");
    home.write("chart/templates/ranker.yaml", serde_saphyr::to_string(&deployments(&fleet, "")[2]).unwrap());
    let helm = |arguments: &[&str]| {
        let path = format!("{}:/usr/bin:/bin", repository().join(".servers/bin").display());
        Outcome::of(tool("helm", &home).env("PATH", path).current_dir(&step).args(arguments)).success()
    };
    helm(&["plugin", "install", "helm/search_serving"]);
    let plugin = readme.split("--post-renderer ").nth(2).unwrap().split('`').next().unwrap();
    let rendered = helm(&["template", home.path("chart").to_str().unwrap(), "--post-renderer", plugin]);
    assert_eq!(gpus(&serde_saphyr::from_str(&rendered).unwrap()), ("search", "1"));
}

#[test]
fn the_demos_components_build_on_each_other_and_remove_no_replicas() {
    let home = Sandbox::new();
    home.run("plan --demo --cluster prod-east --write plan").success();
    let folders =
        steps_in(&home.path("plan")).into_iter().flat_map(|step| fs::read_dir(step.join("kustomize"))).flatten();
    let components: Vec<_> =
        folders.map(|entry| entry.unwrap().path().strip_prefix(home.path("")).unwrap().to_owned()).collect();
    let mut objects = synth::demo().objects("prod-east");
    objects.retain(|object| !["Pod", "ReplicaSet", "Node"].contains(&object["kind"].as_str().unwrap()));
    let objects = built(&home, &objects, json!({ "components": components }));
    for deployment in objects.iter().filter(|object| object["kind"] == "Deployment") {
        let name = &deployment["metadata"]["name"];
        assert!(deployment["spec"]["replicas"].is_u64(), "{name}");
        let pool = &deployment["spec"]["template"]["spec"]["nodeSelector"]["gpuspend.io/pool"];
        assert!(name != "summarizer" || pool.is_string());
        assert!(
            pool.is_null()
                || objects.iter().any(|object| object["kind"] == "NodePool" && object["metadata"]["name"] == *pool)
        );
    }
}
