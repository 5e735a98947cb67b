//! What makes and sizes a pool's nodes, and the commands of each cloud.

use std::collections::BTreeMap;

use model::{Name, fingerprint};
use plan::{Division, NodeKind};

use crate::cluster::Cluster;
use crate::new_pool::GKE_PLUGIN_OFF;
use crate::text::word;

pub(crate) const AKS_SPOT_TAINT: &str = "kubernetes.azure.com/scalesetpriority";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Platform {
    Karpenter,
    Eks,
    Gke,
    Aks,
    Other,
}

/// The label that names the pool, on each platform.
const POOL_LABELS: [(Platform, &str); 4] = [
    (Platform::Karpenter, "karpenter.sh/nodepool"),
    (Platform::Eks, "eks.amazonaws.com/nodegroup"),
    (Platform::Gke, "cloud.google.com/gke-nodepool"),
    (Platform::Aks, "kubernetes.azure.com/agentpool"),
];

/// A model's family and GB of memory, and GKE's name for it.
const GKE_ACCELERATORS: [(&str, u16, &str); 9] = [
    ("A100", 40, "nvidia-tesla-a100"),
    ("A100", 80, "nvidia-a100-80gb"),
    ("H100", 80, "nvidia-h100-80gb"),
    ("H200", 141, "nvidia-h200-141gb"),
    ("B200", 180, "nvidia-b200"),
    ("L4", 24, "nvidia-l4"),
    ("T4", 16, "nvidia-tesla-t4"),
    ("V100", 16, "nvidia-tesla-v100"),
    ("P100", 16, "nvidia-tesla-p100"),
];

/// A pool to make.
pub(crate) struct NewPool<'p> {
    pub name: &'p str,
    pub kind: &'p NodeKind,
    pub is_spot: bool,
    pub most_nodes: u32,
    pub labels: &'p BTreeMap<String, String>,
    /// `KEY` and `VALUE` of its one taint.
    pub taint: (&'p str, &'p str),
    /// Whether the cloud's own device plugin divides the cards.
    pub is_divided_by_cloud: bool,
}

impl Platform {
    pub fn of_pool(cluster: &Cluster, pool: &Name) -> Self {
        let labels = cluster.latest_in(pool).map(|node| &node.machine.labels);
        let has = |key: &str| labels.is_some_and(|labels| labels.get(&model::label_key(key)) == Some(pool));
        POOL_LABELS.into_iter().find(|(_, key)| has(key)).map_or(Self::Other, |(platform, _)| platform)
    }

    pub fn pool_label(self) -> Option<&'static str> {
        POOL_LABELS.into_iter().find(|(platform, _)| *platform == self).map(|(_, key)| key)
    }

    /// The command that lets a pool have from `fewest` to `most` nodes.
    pub fn resize(self, pool: &str, fewest: u32, most: u32) -> Option<String> {
        let (update, most) = (self.command(["update-nodegroup-config", "update", "update"], pool)?, most.max(1));
        Some(match self {
            Self::Eks => format!("{update} --scaling-config minSize={fewest},maxSize={most}"),
            Self::Gke => format!("{update} --enable-autoscaling --total-min-nodes={fewest} --total-max-nodes={most}"),
            _ => format!(
                "for how in enable update; do {update} --$how-cluster-autoscaler --min-count {fewest} --max-count {most} && break; done"
            ),
        })
    }

    /// The commands that taint a pool's nodes, and that take the taint off again.
    pub fn taint(self, pool: &str, key: &str) -> Option<(String, String)> {
        let update = self.command(["update-nodegroup-config", "update", "update"], pool)?;
        let [on, off] = match self {
            Self::Eks => ["addOrUpdateTaints", "removeTaints"]
                .map(|verb| format!("--taints '{verb}=[{{key={key},value=present,effect=NO_SCHEDULE}}]'")),
            _ => [format!("--node-taints={key}=present:NoSchedule"), "--node-taints=''".to_owned()],
        };
        Some((format!("{update} {on}"), format!("{update} {off}")))
    }

    /// The commands that make a pool which starts with no node, and that delete it.
    pub fn create(self, pool: &NewPool) -> Option<(String, String)> {
        let NewPool { kind, is_spot, most_nodes: most, taint: (key, value), .. } = *pool;
        // AKS takes twelve letters and digits.
        let name = if self == Self::Aks {
            format!("gpu{:08x}", fingerprint(pool.name.as_bytes()) >> 32)
        } else {
            pool.name.to_owned()
        };
        let machine = word(kind.machine.instance_type.as_deref()?);
        let labels = |separator| {
            pool.labels.iter().map(|(key, value)| word(&format!("{key}={value}"))).collect::<Vec<_>>().join(separator)
        };
        let spot = |flags| if is_spot { flags } else { "" };
        let is_arm = kind.machine.gpu.spec.is_some_and(|spec| spec.arm_host) || machine.starts_with("g5g.");
        let processor = if is_arm { "ARM_64" } else { "x86_64" };
        let flags = match self {
            _ if !kind.machine.gpu.is_nvidia() => return None,
            Self::Eks => format!(
                "--instance-types {machine} --ami-type AL2023_{processor}_NVIDIA --node-role \"${{NODE_ROLE:?}}\" --subnets ${{SUBNETS:?}} \
                 --scaling-config minSize=0,maxSize={most},desiredSize=0 --labels {} --taints key={key},value={value},effect=NO_SCHEDULE{}",
                labels(","),
                spot(" --capacity-type SPOT")
            ),
            Self::Gke => format!(
                "--machine-type={machine} --accelerator={} --num-nodes=0 --enable-autoscaling --total-min-nodes=0 \
                 --total-max-nodes={most} --node-labels={} --node-taints={key}={value}:NoSchedule{}",
                gke_accelerator(pool)?,
                labels(","),
                spot(" --spot")
            ),
            _ => format!(
                "--node-vm-size {machine} --node-count 0 --enable-cluster-autoscaler --min-count 0 --max-count {most} --labels {} \
                 --node-taints {key}={value}:NoSchedule{}",
                labels(" "),
                spot(" --priority Spot --eviction-policy Delete --spot-max-price -1")
            ),
        };
        let create = self.command(["create-nodegroup", "create", "add"], &name)?;
        Some((format!("{create} {flags}"), self.command(["delete-nodegroup", "delete", "delete"], &name)?))
    }

    /// The start of a command on a pool, with EKS's, GKE's or AKS's verb.
    fn command(self, [eks, gke, aks]: [&str; 3], pool: &str) -> Option<String> {
        let (pool, cluster) = (word(pool), "\"${CLUSTER:?}\"");
        match self {
            Self::Eks => Some(format!("aws eks {eks} --cluster-name {cluster} --nodegroup-name={pool}")),
            Self::Gke => Some(format!(
                "gcloud container node-pools {gke} {pool} --cluster={cluster} --location=\"${{LOCATION:?}}\""
            )),
            Self::Aks => Some(format!(
                "az aks nodepool {aks} --resource-group \"${{RESOURCE_GROUP:?}}\" --cluster-name {cluster} --name={pool}"
            )),
            Self::Karpenter | Self::Other => None,
        }
    }
}

fn gke_accelerator(NewPool { kind, is_divided_by_cloud, labels, .. }: &NewPool) -> Option<String> {
    let by_model = || {
        let spec = kind.machine.gpu.spec?;
        GKE_ACCELERATORS.into_iter().find(|own| (own.0, own.1) == (spec.family, spec.memory_gb)).map(|own| own.2)
    };
    let model = kind.machine.labels.get("cloud_google_com_gke_accelerator").map(|own| &**own).or_else(by_model)?;
    let division = match &kind.division {
        Division::Sliced(replicas) if *is_divided_by_cloud => {
            format!(",gpu-sharing-strategy=time-sharing,max-shared-clients-per-gpu={replicas}")
        }
        Division::Mig(layout) if *is_divided_by_cloud => format!(",gpu-partition-size={}", layout.first()?),
        _ => String::new(),
    };
    let driver = if labels.contains_key(GKE_PLUGIN_OFF) { ",gpu-driver-version=disabled" } else { "" };
    Some(word(&format!("type={model},count={}{division}{driver}", kind.machine.cards)))
}
