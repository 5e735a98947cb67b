use model::{Name, Time};

use crate::storage::Present;
use crate::{Map, Metadata, Moment, Quantity};

parts! {
    Pod {
        metadata: Metadata,
        spec: PodSpec,
        status: PodStatus,
    }

    PodSpec {
        node_name: Option<Name>,
        node_selector: Map,
        containers: Vec<Container>,
        init_containers: Vec<Container>,
        resource_claims: Vec<PodClaim>,
        volumes: Vec<Volume>,
    }

    Volume {
        persistent_volume_claim: Option<VolumeClaim>,
        host_path: Option<Present>,
    }

    VolumeClaim {
        claim_name: Name,
    }

    Container {
        name: Name,
        resources: Resources,
        restart_policy: Option<Name>,
        ports: Vec<Port>,
    }

    Resources {
        requests: Map<Quantity>,
        limits: Map<Quantity>,
    }

    Port {
        name: Name,
        container_port: u16,
    }

    PodClaim {
        name: Name,
    }

    PodStatus {
        phase: Name,
        reason: Name,
        #[serde(rename = "podIP")]
        pod_ip: Option<Name>,
        start_time: Option<Moment>,
        conditions: Vec<Condition>,
        container_statuses: Vec<ContainerStatus>,
        init_container_statuses: Vec<ContainerStatus>,
    }

    Condition {
        r#type: Name,
        status: Name,
        last_transition_time: Option<Moment>,
    }

    ContainerStatus {
        state: ContainerState,
    }

    ContainerState {
        terminated: Option<Terminated>,
    }

    Terminated {
        finished_at: Option<Moment>,
    }
}

impl Pod {
    /// When it was bound to its node, as nearly as it says.
    pub fn bound_at(&self) -> Option<Time> {
        let scheduled = self.condition("PodScheduled").and_then(|condition| condition.last_transition_time);
        let stated = [scheduled, self.status.start_time].into_iter().flatten().min();
        stated.or(self.metadata.creation_timestamp).map(|moment| moment.0)
    }

    pub fn is_finished(&self) -> bool {
        matches!(&*self.status.phase, "Succeeded" | "Failed")
    }

    /// When its last container ended.
    pub fn finished_at(&self) -> Option<Time> {
        let statuses = self.status.container_statuses.iter().chain(&self.status.init_container_statuses);
        statuses.filter_map(|status| status.state.terminated.as_ref()?.finished_at).max().map(|moment| moment.0)
    }

    /// The condition of that type, if it holds.
    pub fn condition(&self, name: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| &*condition.r#type == name && &*condition.status == "True")
    }

    /// The ports of all its containers.
    pub fn ports(&self) -> impl Iterator<Item = &Port> {
        self.spec.containers.iter().flat_map(|container| &container.ports)
    }
}

impl Container {
    /// What it requests. A limit stands for a request that is left out.
    pub fn requests(&self) -> impl Iterator<Item = (&Name, f64)> {
        let Resources { requests, limits } = &self.resources;
        let implied = limits.iter().filter(|(name, _)| !requests.contains_key(*name));
        requests.iter().chain(implied).map(|(name, amount)| (name, amount.0))
    }
}
