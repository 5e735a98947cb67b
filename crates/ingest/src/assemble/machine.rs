//! Reads what a node is from its labels, as each platform spells them.

use model::{
    CapacityType, Gpu, InstanceType, Labels, Machine, Mebibytes, MigProfile, Name, Provider, Resources, Taint,
};
use platform::{Resource, VENDORS};

use crate::state::{Fact, Identity, Object};

const INSTANCE_TYPE: [&str; 3] =
    ["node_kubernetes_io_instance_type", "beta_kubernetes_io_instance_type", "node_coreweave_cloud_type"];
const REGION: [&str; 2] = ["topology_kubernetes_io_region", "failure_domain_beta_kubernetes_io_region"];
const ZONE: [&str; 2] = ["topology_kubernetes_io_zone", "failure_domain_beta_kubernetes_io_zone"];
const POOL: [&str; 10] = [
    "karpenter_sh_nodepool",
    "karpenter_sh_provisioner_name",
    "eks_amazonaws_com_nodegroup",
    "alpha_eksctl_io_nodegroup_name",
    "cloud_google_com_gke_nodepool",
    "kubernetes_azure_com_agentpool",
    "agentpool",
    "compute_coreweave_com_node_pool",
    "kops_k8s_io_instancegroup",
    "oci_oraclecloud_com_node_pool_id",
];
/// Labels whose value is a capacity type.
const CAPACITY_TYPE: [&str; 6] = [
    "karpenter_sh_capacity_type",
    "eks_amazonaws_com_capacity_type",
    "kubernetes_azure_com_scalesetpriority",
    "kubernetes_azure_com_priority",
    "cloud_google_com_gke_provisioning",
    "node_kubernetes_io_lifecycle",
];
/// Labels that are `true` on spot nodes.
const IS_SPOT: [&str; 3] = ["cloud_google_com_gke_spot", "cloud_google_com_gke_preemptible", OPENSHIFT_SPOT];
/// Its value is empty, so metrics never show it.
pub(crate) const OPENSHIFT_SPOT: &str = "machine_openshift_io_interruptible_instance";
const SPOT_TAINTS: [&str; 3] =
    ["kubernetes.azure.com/scalesetpriority", "cloud.google.com/gke-spot", "cloud.google.com/gke-preemptible"];
pub(super) const PRODUCT: &str = "nvidia_com_gpu_product";
/// What a node's ResourceSlices say of its GPUs, written as labels.
pub(crate) const DRA_PRODUCT: &str = "gpuspend_io_dra_product";
pub(crate) const DRA_GPUS: &str = "gpuspend_io_dra_cards";
/// Labels that name the GPU model, the most exact first.
const MODEL: [&str; 8] = [
    PRODUCT,
    DRA_PRODUCT,
    "cloud_google_com_gke_accelerator",
    "gpu_nvidia_com_class",
    "gpu_nvidia_com_model",
    "karpenter_k8s_aws_instance_gpu_name",
    "eks_amazonaws_com_instance_gpu_name",
    "karpenter_azure_com_sku_gpu_name",
];

fn model_label(labels: &Labels) -> Option<&Name> {
    labels.first_of(&MODEL).or_else(|| VENDORS.iter().find_map(|vendor| labels.first_of(vendor.model_labels)))
}

/// Whether a node has GPUs, even if it offers none because its driver is missing.
pub(crate) fn has_gpus(node: &Object) -> bool {
    node.facts().any(|(fact, values)| shows_gpus(fact) && values.set().next().is_some())
}

/// Whether a node has GPUs, if `fact` holds for it with a value above zero.
pub(crate) fn shows_gpus(fact: &Fact) -> bool {
    match fact {
        Fact::Capacity(name) => Resource::named(name).is_some_and(Resource::is_device),
        Fact::Labels(labels) => {
            model_label(labels).is_some()
                || instance_type(labels).is_some()
                || ["nvidia_com_gpu_count", DRA_GPUS].iter().any(|key| number(labels, key).is_some())
                || labels.get("nvidia_com_gpu_present").is_some_and(|value| &**value == "true")
        }
        _ => false,
    }
}

/// The labels that say which machine it is, in which pool, and how it is bought.
pub(super) fn price_labels(labels: &Labels) -> impl Iterator<Item = (&'static str, &Name)> {
    INSTANCE_TYPE
        .into_iter()
        .chain(POOL)
        .chain(CAPACITY_TYPE)
        .chain(IS_SPOT)
        .filter_map(|key| Some((key, labels.get(key)?)))
}

pub(super) fn instance_type(labels: &Labels) -> Option<&'static InstanceType> {
    InstanceType::named(labels.first_of(&INSTANCE_TYPE)?)
}

/// The value of a label that holds a count above zero.
pub(super) fn number(labels: &Labels, key: &str) -> Option<u32> {
    labels.get(key)?.parse::<u16>().ok().filter(|number| *number > 0).map(u32::from)
}

/// What telemetry says of a node's GPUs.
pub(super) struct SeenGpu {
    pub model: Option<Name>,
    pub memory: Option<Mebibytes>,
}

/// The machine, with one GPU: counting them needs the rest of it.
pub(super) fn describe(
    labels: Labels,
    identity: &Identity,
    capacity: Resources,
    taints: &[Taint],
    seen: SeenGpu,
) -> Machine {
    let known_type = instance_type(&labels);
    let (provider, zone) = identity.provider_id.as_deref().map_or((None, None), provider_and_zone);
    let instance_type = labels.first_of(&INSTANCE_TYPE).cloned();
    let provider = provider.or(known_type.map(|known| known.provider)).or_else(|| provider_by_labels(&labels));
    let zone = labels.first_of(&ZONE).map(|zone| &**zone).or(zone);
    let is_spot = IS_SPOT.iter().any(|key| labels.get(key).is_some_and(|value| &**value == "true"))
        || taints.iter().any(|taint| SPOT_TAINTS.contains(&&*taint.key));
    let stated = CAPACITY_TYPE.iter().find_map(|key| CapacityType::named(labels.get(key)?));
    Machine {
        provider,
        region: labels.first_of(&REGION).cloned().or_else(|| region_of(provider?, zone?)),
        instance_type,
        stated_capacity_type: if is_spot { Some(CapacityType::Spot) } else { stated },
        pool: labels.first_of(&POOL).cloned(),
        gpu: gpu(&labels, known_type, seen),
        gpu_count: 1,
        capacity: if capacity.cpus > 0.0 { capacity } else { known_type.map_or(capacity, |known| known.capacity) },
        labels,
    }
}

fn gpu(labels: &Labels, known_type: Option<&InstanceType>, seen: SeenGpu) -> Gpu {
    // Under MIG's single strategy the labels describe an instance, not the GPU.
    let is_of_gpu = labels.get(PRODUCT).is_none_or(|product| MigProfile::find(product).is_none());
    let labelled = labels.get("nvidia_com_gpu_memory").filter(|_| is_of_gpu).and_then(|text| text.parse::<u64>().ok());
    // Some versions write bytes.
    let labelled =
        labelled.filter(|size| *size > 0).map(|size| Mebibytes(if size >> 24 > 0 { size >> 20 } else { size } as u32));
    let memory = labelled.or(seen.memory);
    let of_type = known_type.map(|known| &known.gpu.name);
    let name = seen.model.as_ref().or(labels.get(PRODUCT)).or(of_type).or(model_label(labels));
    Gpu::identify(name.map_or("", |name| name), memory)
}

fn provider_and_zone(provider_id: &str) -> (Option<Provider>, Option<&str>) {
    let (scheme, object_key) = provider_id.split_once("://").unwrap_or_default();
    let zone = object_key.rsplit('/').nth(1);
    match scheme {
        "aws" => (Some(Provider::Aws), zone),
        "gce" => (Some(Provider::Gcp), zone),
        "azure" => (Some(Provider::Azure), None),
        "lambda" => (Some(Provider::Lambda), None),
        _ => (None, None),
    }
}

fn provider_by_labels(labels: &Labels) -> Option<Provider> {
    const PREFIXES: [(&str, Provider); 4] = [
        ("eks_amazonaws_com_", Provider::Aws),
        ("karpenter_k8s_aws_", Provider::Aws),
        ("cloud_google_com_", Provider::Gcp),
        ("kubernetes_azure_com_", Provider::Azure),
    ];
    PREFIXES
        .into_iter()
        .find(|(prefix, _)| labels.iter().any(|(key, _)| key.starts_with(prefix)))
        .map(|(_, provider)| provider)
}

/// `us-east-1a` lies in `us-east-1`, `us-central1-a` in `us-central1`, and `eastus-2` in `eastus`.
fn region_of(provider: Provider, zone: &str) -> Option<Name> {
    let region = match provider {
        Provider::Aws | Provider::Lambda => zone.trim_end_matches(|letter: char| letter.is_ascii_lowercase()),
        Provider::Gcp | Provider::Azure => zone.rsplit_once('-')?.0,
    };
    (!region.is_empty()).then(|| region.into())
}
