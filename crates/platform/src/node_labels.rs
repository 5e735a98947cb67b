//! The labels and taints by which each platform says what a node is, and how it is bought.
//!
//! Label keys are spelled as metrics spell them. Taint keys are spelled as in the API.

use model::{CapacityType, Labels, Machine, Name, Purchase, Taint};

/// The labels that name the instance type.
pub const INSTANCE_TYPE: [&str; 3] =
    ["node_kubernetes_io_instance_type", "beta_kubernetes_io_instance_type", "node_coreweave_cloud_type"];
/// The labels that name the region.
pub const REGION: [&str; 2] = ["topology_kubernetes_io_region", "failure_domain_beta_kubernetes_io_region"];
/// The labels that name the zone.
pub const ZONE: [&str; 2] = ["topology_kubernetes_io_zone", "failure_domain_beta_kubernetes_io_zone"];
/// The labels that name the pool.
pub const POOL: [&str; 12] = [
    "karpenter_sh_nodepool",
    "karpenter_sh_provisioner_name",
    "eks_amazonaws_com_nodegroup",
    "alpha_eksctl_io_nodegroup_name",
    "sagemaker_amazonaws_com_instance_group_name",
    "cloud_google_com_gke_nodepool",
    "kubernetes_azure_com_agentpool",
    "agentpool",
    "compute_coreweave_com_node_pool",
    "kops_k8s_io_instancegroup",
    "oci_oraclecloud_com_node_pool_id",
    "nebius_com_node_group_id",
];
/// The labels that name the GPU model, beside the vendors' own.
pub const GPU_MODEL: [&str; 7] = [
    "cloud_google_com_gke_accelerator",
    "gpu_nvidia_com_class",
    "gpu_nvidia_com_model",
    "karpenter_k8s_aws_instance_gpu_name",
    "eks_amazonaws_com_instance_gpu_name",
    "karpenter_azure_com_sku_gpu_name",
    "nebius_com_gpu_name",
];
/// The labels that count the physical GPUs.
pub const GPU_COUNT: [&str; 5] = [
    "karpenter_k8s_aws_instance_gpu_count",
    "eks_amazonaws_com_instance_gpu_count",
    "karpenter_azure_com_sku_gpu_count",
    "aliyun_accelerator_nvidia_count",
    "gpu_intel_com_device_count",
];

/// Labels whose value is a capacity type.
const CAPACITY_TYPE: [&str; 7] = [
    "karpenter_sh_capacity_type",
    "eks_amazonaws_com_capacity_type",
    "kubernetes_azure_com_scalesetpriority",
    "kubernetes_azure_com_priority",
    "cloud_google_com_gke_provisioning",
    "node_kubernetes_io_lifecycle",
    "spotinst_io_node_lifecycle",
];
/// Labels that only spot nodes have, with any value but `false`. The API shows an empty value, and metrics don't.
pub const SPOT: [&str; 8] = [
    "cloud_google_com_gke_spot",
    "cloud_google_com_gke_preemptible",
    "oci_oraclecloud_com_oke_is_preemptible",
    "nebius_com_preemptible",
    "node_role_kubernetes_io_spot_worker",
    "scheduling_cast_ai_spot",
    "cluster_x_k8s_io_interruptible",
    "machine_openshift_io_interruptible_instance",
];
const SPOT_TAINTS: [&str; 4] = [
    "kubernetes.azure.com/scalesetpriority",
    "cloud.google.com/gke-spot",
    "cloud.google.com/gke-preemptible",
    "oci.oraclecloud.com/oke-is-preemptible",
];
/// Labels that only nodes in a reservation have.
const RESERVED: [&str; 2] = ["cloud_google_com_reservation_name", "karpenter_k8s_aws_capacity_reservation_id"];
/// No list of chosen labels has these. Where one is exported, all are.
const SIGNS_OF_ALL_LABELS: [&str; 4] = [
    "beta_kubernetes_io_os",
    "cloud_google_com_gke_boot_disk",
    "cloud_google_com_gke_os_distribution",
    "kubernetes_azure_com_node_image_version",
];
/// A label, its value, and what that does to the list price.
const PURCHASES: [(&str, &str, Purchase); 6] = [
    ("cloud_google_com_gke_flex_start", "true", Purchase::FlexStart),
    ("cloud_google_com_gke_provisioning", "flex-start", Purchase::FlexStart),
    ("eks_amazonaws_com_capacity_type", "CAPACITY_BLOCK", Purchase::CapacityBlock),
    ("karpenter_k8s_aws_capacity_reservation_type", "capacity-block", Purchase::CapacityBlock),
    ("eks_amazonaws_com_compute_type", "auto", Purchase::AutoMode),
    ("sagemaker_amazonaws_com_compute_type", "hyperpod", Purchase::HyperPod),
];

/// The cloud puts this on a node whose machine is stopped, and not billed.
pub const SHUTDOWN_TAINT: &str = "node.cloudprovider.kubernetes.io/shutdown";
/// A node with one of these is no machine. What it advertises is a quota, or another cluster's.
const VIRTUAL_LABELS: [(&str, &str); 4] = [
    ("type", "virtual-kubelet"),
    ("type", "kwok"),
    ("liqo_io_type", "virtual-node"),
    ("node_kubernetes_io_instance_type", "eklet"),
];
const VIRTUAL_TAINTS: [&str; 3] =
    ["virtual-kubelet.io/provider", "virtual-node.liqo.io/not-allowed", "kwok.x-k8s.io/node"];

/// How a node is bought, if its labels or taints say.
pub fn capacity_type(labels: &Labels, taints: &[Taint]) -> Option<CapacityType> {
    let is_spot = SPOT.iter().any(|key| labels.get(key).is_some_and(|value| !value.eq_ignore_ascii_case("false")))
        || taints.iter().any(|taint| SPOT_TAINTS.contains(&&*taint.key));
    let stated = CAPACITY_TYPE.iter().find_map(|key| CapacityType::named(labels.get(key)?));
    // Karpenter relabels a node whose reservation has ended.
    let is_reserved = labels.first_of(&RESERVED).is_some() && labels.get(CAPACITY_TYPE[0]).is_none();
    // GKE and AKS label every spot node.
    let is_managed = labels.first_of(&["cloud_google_com_gke_nodepool", "kubernetes_azure_com_agentpool"]).is_some();
    match stated {
        _ if is_spot => Some(CapacityType::Spot),
        _ if is_reserved => Some(CapacityType::Reserved),
        None if is_managed && are_all_known(labels) => Some(CapacityType::OnDemand),
        stated => stated,
    }
}

/// Whether `labels` are all that a node has, and not only those that someone chose to export.
pub fn are_all_known(labels: &Labels) -> bool {
    labels.first_of(&SIGNS_OF_ALL_LABELS).is_some()
}

/// Whether a node's label `key` would have `value`, going by what else is known of it. None if that does not tell.
pub fn implies(machine: &Machine, key: &str, value: &str) -> Option<bool> {
    let is = |known: &Option<Name>| known.as_deref().map(|known| known == value);
    match key {
        _ if INSTANCE_TYPE.contains(&key) => is(&machine.instance_type),
        _ if POOL.contains(&key) => is(&machine.pool),
        _ if is_of_hardware(key) && !GPU_COUNT.contains(&key) => Some(machine.gpu.is_named(value)),
        _ if CAPACITY_TYPE.contains(&key) => Some(CapacityType::named(value)? == machine.capacity_type()),
        "kubernetes_io_os" | "kubernetes_io_arch" | "nvidia_com_gpu_present" => Some(true),
        _ => None,
    }
}

/// Whether another machine in the same pool would have another value for the label `key`.
pub fn is_of_hardware(key: &str) -> bool {
    [&INSTANCE_TYPE[..], &GPU_MODEL, &GPU_COUNT, &["nvidia_com_gpu_product"]].iter().any(|keys| keys.contains(&key))
}

/// What sets a node's price apart from the list price of its instance type.
pub fn purchase(labels: &Labels) -> Option<Purchase> {
    let by_label = PURCHASES.iter().find(|(key, value, _)| has(labels, key, value)).map(|(.., purchase)| *purchase);
    by_label.or_else(|| labels.first_of(&INSTANCE_TYPE)?.starts_with("ml.").then_some(Purchase::HyperPod))
}

/// Whether a node stands for a service or for another cluster.
pub fn is_virtual(labels: &Labels, taints: &[Taint]) -> bool {
    VIRTUAL_LABELS.iter().any(|(key, value)| has(labels, key, value))
        || taints.iter().any(|taint| VIRTUAL_TAINTS.contains(&&*taint.key))
}

/// The labels that say which machine a node is, in which pool, and how it is bought.
pub fn of_price(labels: &Labels) -> impl Iterator<Item = (&'static str, &Name)> {
    let keys = INSTANCE_TYPE.into_iter().chain(POOL).chain(CAPACITY_TYPE).chain(SPOT);
    keys.filter_map(|key| Some((key, labels.get(key)?)))
}

/// Whether the value of the label `key` says what a machine is, where it is or how it is bought, and names nobody.
pub fn describes_machine(key: &str) -> bool {
    [&INSTANCE_TYPE[..], &REGION, &ZONE, &GPU_MODEL, &GPU_COUNT, &CAPACITY_TYPE, &SPOT]
        .iter()
        .any(|keys| keys.contains(&key))
}

/// Whether this label, with this value, marks a virtual node or a way to buy one.
pub fn is_mark(key: &str, value: &str) -> bool {
    VIRTUAL_LABELS.contains(&(key, value)) || PURCHASES.iter().any(|purchase| (purchase.0, purchase.1) == (key, value))
}

/// Whether the label `key` is read, although its value is the user's own.
pub fn is_read(key: &str) -> bool {
    [&POOL[..], &RESERVED, &SIGNS_OF_ALL_LABELS].iter().any(|keys| keys.contains(&key))
}

/// Whether the taint `key` bears on a node's cost.
pub fn is_read_taint(key: &str) -> bool {
    key == SHUTDOWN_TAINT || SPOT_TAINTS.contains(&key) || VIRTUAL_TAINTS.contains(&key)
}

fn has(labels: &Labels, key: &str, value: &str) -> bool {
    labels.get(key).is_some_and(|label| label.eq_ignore_ascii_case(value))
}
