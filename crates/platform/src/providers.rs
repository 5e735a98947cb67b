//! What makes and sizes the nodes of a pool.

use model::{Gpu, Machine, MigProfile, label_key};

/// A system that makes nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is the product of that name")]
pub enum NodeProvider {
    Karpenter,
    Eks,
    Gke,
    Aks,
}

/// The label that names a node's pool.
const POOL_LABELS: [(NodeProvider, &str); 4] = [
    (NodeProvider::Karpenter, "karpenter.sh/nodepool"),
    (NodeProvider::Eks, "eks.amazonaws.com/nodegroup"),
    (NodeProvider::Gke, "cloud.google.com/gke-nodepool"),
    (NodeProvider::Aks, "kubernetes.azure.com/agentpool"),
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

impl NodeProvider {
    /// The one whose label names the pool of `machine`.
    pub fn of(machine: &Machine) -> Option<Self> {
        let names_pool =
            |key: &str| machine.pool.is_some() && machine.labels.get(&label_key(key)) == machine.pool.as_ref();
        POOL_LABELS.into_iter().find(|(_, key)| names_pool(key)).map(|(provider, _)| provider)
    }

    /// The label that names a node's pool.
    pub fn pool_label(self) -> &'static str {
        POOL_LABELS[self as usize].1
    }

    /// The annotation that, set to `true`, keeps its autoscaler from removing a node.
    pub fn keep_annotation(provider: Option<Self>) -> &'static str {
        match provider {
            Some(Self::Karpenter) => "karpenter.sh/do-not-disrupt",
            _ => "cluster-autoscaler.kubernetes.io/scale-down-disabled",
        }
    }
}

/// GKE's name for the model of `gpu`.
pub fn gke_accelerator(gpu: &Gpu) -> Option<&'static str> {
    let spec = gpu.spec?;
    GKE_ACCELERATORS.into_iter().find(|row| (row.0, row.1) == (spec.family, spec.memory_gb)).map(|row| row.2)
}

/// Whether GKE can divide `gpu` into instances of `profile`. Its plugin has no `4g` size. It looks a size up by name
/// alone, so `1g.10gb` always means seven instances, and an A100 of 40 GB holds only four.
pub fn is_gke_partition(profile: MigProfile, gpu: &Gpu) -> bool {
    let is_misread = (profile.compute, profile.memory_gb) == (1, 10) && profile.most_per_gpu(gpu) != 7;
    profile.compute != 4 && !is_misread
}
