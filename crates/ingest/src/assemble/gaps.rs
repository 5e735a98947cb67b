//! Puts into words what could not be seen of a cluster.

use std::collections::BTreeSet;

use model::{Cluster, DeviceKind, Gap, GapCode, Holding, Millis, Name, Node, Pod, Span, Spans, counted, listed};

use super::ObservedPeriods;

const DESCRIBE_RESOURCE: &str = "Add a [[resource]] with its name to gpuspend.toml. Set per_gpu to the amount that makes \
                                 one device, or to 0 if it is no accelerator.";

#[derive(Default)]
pub(super) struct GapInputs {
    pub dropped: u64,
    pub has_requests: bool,
    pub unmatched_hosts: BTreeSet<Name>,
    pub of_nodes: NodeDoubts,
    /// The node names that two machines bore at one time.
    pub namesakes: BTreeSet<Name>,
    /// The GPU nodes that the API shows and no metric does.
    pub unseen_nodes: BTreeSet<Name>,
}

/// What is in doubt about some nodes.
#[derive(Default)]
pub(super) struct NodeDoubts {
    /// The nodes whose number of GPUs is inferred.
    pub assumed_gpus: BTreeSet<Name>,
    /// The resources that are in no table, and are taken for their nodes' accelerators.
    pub guessed_resources: BTreeSet<Name>,
    /// The accelerators that nodes offer beside their GPUs.
    pub uncounted_resources: BTreeSet<Name>,
    /// The resources in no table that pods request on nodes without GPUs.
    pub unlisted_resources: BTreeSet<Name>,
    /// The pods that had GPUs on virtual nodes.
    pub virtual_pods: BTreeSet<String>,
}

impl NodeDoubts {
    pub fn absorb(&mut self, other: Self) {
        self.assumed_gpus.extend(other.assumed_gpus);
        self.guessed_resources.extend(other.guessed_resources);
        self.uncounted_resources.extend(other.uncounted_resources);
        self.virtual_pods.extend(other.virtual_pods);
    }

    fn gaps(&self) -> impl Iterator<Item = Gap> {
        let Self { assumed_gpus, guessed_resources, uncounted_resources, unlisted_resources, virtual_pods } = self;
        let assumed = (!assumed_gpus.is_empty()).then(|| {
            let message = format!(
                "The number of GPUs in {} ({}) is inferred from advertised or requested GPUs, which sharing multiplies.",
                counted(assumed_gpus.len(), "node"),
                listed(assumed_gpus)
            );
            let remedy = "Run the GPU exporter there. If its labels are not read, start kube-state-metrics with \
                          --metric-labels-allowlist=nodes=[*].";
            Gap::new(GapCode::AssumedGpus, message, remedy)
        });
        let guessed = (!guessed_resources.is_empty()).then(|| {
            let message = format!(
                "Some nodes offer a resource that gpuspend does not know ({}). It is taken for their accelerators, and a \
                 pod pays for the part of it that it requests.",
                listed(guessed_resources)
            );
            Gap::new(GapCode::UnknownResource, message, DESCRIBE_RESOURCE)
        });
        let uncounted = (!uncounted_resources.is_empty()).then(|| {
            let message = format!(
                "Some nodes offer other accelerators beside their GPUs ({}). The GPUs bear the whole price of such a \
                 node, and the pods on the other accelerators pay nothing.",
                listed(uncounted_resources)
            );
            let remedy =
                "If that is as it should be, add a [[resource]] with its name and per_gpu = 0 to gpuspend.toml.";
            Gap::new(GapCode::UnknownResource, message, remedy)
        });
        let unlisted = (!unlisted_resources.is_empty()).then(|| {
            let message = format!(
                "Pods request a resource that gpuspend does not know ({}). If it is an accelerator, its nodes are missing \
                 from the total.",
                listed(unlisted_resources)
            );
            Gap::new(GapCode::UnknownResource, message, DESCRIBE_RESOURCE)
        });
        let on_virtual_nodes = (!virtual_pods.is_empty()).then(|| {
            let message = format!(
                "The GPUs of {} ({}) were on virtual nodes. Their provider bills each pod, and that is not in the total.",
                counted(virtual_pods.len(), "pod"),
                listed(virtual_pods)
            );
            Gap::new(GapCode::VirtualNodes, message, "Look for them in the bill of that provider, or read the cluster behind those nodes.")
        });
        [assumed, guessed, uncounted, unlisted, on_virtual_nodes].into_iter().flatten()
    }
}

impl GapInputs {
    pub fn into_gaps(
        self,
        cluster: &Cluster,
        nodes: &[Node],
        observed_periods: &ObservedPeriods,
        window: Span,
    ) -> Vec<Gap> {
        let pods = |is_meant: fn(&Pod) -> bool| -> BTreeSet<String> {
            let meant = nodes.iter().flat_map(|node| &node.pods).filter(|pod| is_meant(pod));
            meant.map(|pod| format!("{}/{}", pod.workload.namespace, pod.name)).collect()
        };
        let mut gaps: Vec<Gap> = self.of_nodes.gaps().collect();
        let mut add = |applies: bool, code, message: String, remedy: &str| {
            gaps.extend(applies.then(|| Gap::new(code, message, remedy)));
        };

        let seen = Spans::from(
            observed_periods.state.union(&observed_periods.measured).hull().unwrap_or_default().intersect(window),
        );
        let outside = Spans::from(window).minus(&seen).lasting(Millis::STEP);
        add(
            !outside.is_empty(),
            GapCode::NoData,
            format!(
                "There is no data for {} of the window. What ran then ({}) is not in the total.",
                hours(&outside),
                listed(outside.iter())
            ),
            "Choose a window that the source has, or keep its history for longer.",
        );
        let without_nodes = Spans::from(observed_periods.nodes.hull().unwrap_or_default().intersect(window))
            .minus(&observed_periods.nodes);
        let without_pods = seen.minus(if observed_periods.state.is_empty() {
            &observed_periods.measured
        } else {
            &observed_periods.pods
        });
        let holes = without_nodes.union(&without_pods).lasting(Millis::STEP);
        add(
            !holes.is_empty(),
            GapCode::StateHole,
            format!(
                "The cluster's state is missing for {}. Nodes and pods seen on both sides of that ({}) are counted throughout; \
                 what came and went in between may be missing.",
                hours(&holes),
                listed(holes.iter())
            ),
            "Check that kube-state-metrics and the metrics backend stay up.",
        );
        add(
            !self.has_requests && !cluster.names_holders,
            GapCode::UnknownHolders,
            if pods(|pod| !pod.holdings.is_empty()).is_empty() {
                "Neither requests nor telemetry name a pod, so every GPU counts as empty, whether it was in use or not."
            } else {
                "Not every pod could be seen, and telemetry names none. The GPUs of the others count as unallocated or empty."
            }
            .to_owned(),
            "Scrape kube-state-metrics, or run dcgm-exporter with DCGM_EXPORTER_KUBERNETES=true.",
        );
        add(
            !self.unmatched_hosts.is_empty(),
            GapCode::UnmatchedTelemetry,
            format!(
                "The telemetry of {} ({}) matches no node. It is left out, so that no node is paid for twice.",
                counted(self.unmatched_hosts.len(), "host"),
                listed(&self.unmatched_hosts)
            ),
            "Set NODE_NAME in dcgm-exporter's environment from spec.nodeName, or add a `node` label to its scrape.",
        );
        let Self { namesakes, unseen_nodes, .. } = &self;
        add(
            !namesakes.is_empty(),
            GapCode::MergedClusters,
            format!(
                "Two machines bore one node name at the same time ({}), so several clusters were read as one. The total \
                 is wrong for those nodes.",
                listed(namesakes)
            ),
            "Give each cluster's Prometheus an external label, and name that label with --cluster-label.",
        );
        add(
            !unseen_nodes.is_empty(),
            GapCode::UnseenNodes,
            format!(
                "No metric shows {} that the cluster had in the window ({}). Their cost is not in the total.",
                counted(unseen_nodes.len(), "GPU node"),
                listed(unseen_nodes)
            ),
            "Scrape kube-state-metrics, and run the GPU exporter on every GPU node.",
        );
        // On a node with a reservation, the doubt is about KAI's sharers, and the ledger prices that.
        let unreserved = nodes.iter().filter(|node| !node.has_reservation());
        let claimants =
            unreserved.flat_map(|node| &node.pods).filter(|pod| pod.unknown.devices && !pod.uses_other_plugin);
        let claimants: BTreeSet<_> = claimants.map(|pod| format!("{}/{}", pod.workload.namespace, pod.name)).collect();
        add(
            !claimants.is_empty(),
            GapCode::UnknownClaims,
            format!(
                "The devices that {} claimed are not known ({}). Any GPUs among them count as unallocated or empty.",
                counted(claimants.len(), "pod"),
                listed(&claimants)
            ),
            "Run dcgm-exporter with KUBERNETES_ENABLE_DRA=true. The API has the claims only of pods that still run.",
        );
        let shared = nodes.iter().filter(|node| !self.has_requests && has_unnamed_sharers(node));
        let shared: BTreeSet<&Name> = shared.map(|node| &node.name).collect();
        add(
            !shared.is_empty(),
            GapCode::UnknownSharers,
            format!(
                "Telemetry names one pod of a shared GPU at a time, and past requests are not known ({}). What \
                 other pods held there may count as unallocated.",
                listed(&shared)
            ),
            "Scrape kube-state-metrics, or run dcgm-exporter with KUBERNETES_VIRTUAL_GPUS=true.",
        );
        let unrequested = pods(|pod| pod.unknown.request);
        let phaseless = pods(|pod| pod.unknown.phase && !pod.unknown.request && !pod.holdings.is_empty());
        add(
            !unrequested.is_empty(),
            GapCode::HoldersFromTelemetry,
            format!(
                "No GPU request is known for {}. The holder that telemetry names pays ({}).",
                counted(unrequested.len(), "pod"),
                listed(&unrequested)
            ),
            "Scrape kube-state-metrics and keep kube_pod_container_resource_requests.",
        );
        add(
            !phaseless.is_empty(),
            GapCode::NoPhases,
            format!(
                "The phase of {} is not known. A pod that finished may pay until it was deleted ({}).",
                counted(phaseless.len(), "pod"),
                listed(&phaseless)
            ),
            "Keep kube_pod_status_phase in the metrics backend.",
        );
        add(
            self.dropped > 0,
            GapCode::DroppedSamples,
            format!("Dropped as impossible: {}, such as DCGM's blank value.", counted(self.dropped as usize, "sample")),
            "Nothing, unless they are many: then upgrade dcgm-exporter.",
        );
        gaps
    }
}

fn has_unnamed_sharers(node: &Node) -> bool {
    let is_replica =
        |held: &Holding| held.device_kind == DeviceKind::Whole && held.share < 1.0 && held.own_use.is_none();
    !node.has_reservation() && node.pods.iter().flat_map(|pod| &pod.holdings).any(is_replica)
}

fn hours(spans: &Spans) -> String {
    format!("{:.1} h", spans.length().hours())
}
