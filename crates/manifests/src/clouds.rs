//! The calls that make, size and taint a pool of EKS, GKE or AKS. `shell/clouds.sh` has the functions.

use std::collections::BTreeMap;

use model::fingerprint;
use plan::{Division, NodeKind};
use platform::NodeProvider::{Aks, Eks, Gke, Karpenter};
use platform::{NodeProvider, gke_accelerator};

use crate::call::Call;
use crate::folder::Folder;
use crate::text::{code, line, word};

pub(crate) const AKS_SPOT_TAINT: &str = "kubernetes.azure.com/scalesetpriority";

/// A pool to make.
#[derive(Clone, Copy)]
pub(crate) struct NewPool<'p> {
    pub name: &'p str,
    pub kind: &'p NodeKind,
    pub is_spot: bool,
    pub most_nodes: u32,
    pub labels: &'p BTreeMap<String, String>,
    /// `KEY` and `VALUE` of its one taint.
    pub taint: (&'p str, &'p str),
    /// Whether the cloud's own device plugin divides the GPUs.
    pub is_divided_by_cloud: bool,
    /// The resources that a node offers, if its GPUs are divided.
    pub offered: Option<&'p BTreeMap<String, String>>,
}

/// What the names of a cloud's functions start with. It notes the variables that they need.
fn functions(folder: &mut Folder, provider: NodeProvider) -> Option<&'static str> {
    let (prefix, variables): (_, &[_]) = match provider {
        Eks => ("eks", &["CLUSTER"]),
        Gke => ("gke", &["CLUSTER", "LOCATION"]),
        Aks => ("aks", &["CLUSTER", "RESOURCE_GROUP"]),
        Karpenter => return None,
    };
    folder.variables.extend(variables);
    Some(prefix)
}

/// Lets `pool` shrink to `fewest` nodes. It had `before` at least, and needs up to `most`.
pub(crate) fn resize(folder: &mut Folder, provider: NodeProvider, pool: &str, [before, fewest, most]: [u32; 3]) {
    let Some(cloud) = functions(folder, provider) else { return };
    let arguments = format!("{} {fewest} {} {before}", word(pool), most.max(1));
    let about = format!("Lets pool {} autoscale, down to {fewest} nodes. A higher maximum stays.", code(pool));
    folder.call(
        Call::new(about, format!("{cloud}_resize {arguments}"))
            .verified_by(format!("require_resized {cloud} {arguments}"))
            .undone_by(format!("{cloud}_restore {arguments}")),
    );
}

/// Taints the nodes of `pool`. Says whether it could: GKE and AKS replace the list, whose other values are not known.
pub(crate) fn taint(folder: &mut Folder, provider: NodeProvider, pool: &str, key: &str, has_others: bool) -> bool {
    let Some(cloud) = (provider == Eks || !has_others).then(|| functions(folder, provider)).flatten() else {
        return false;
    };
    let [on, off] = match provider {
        Eks => ["addOrUpdateTaints", "removeTaints"].map(|verb| {
            line("eks_update", [pool, "--taints", &format!("{verb}=[{{key={key},value=present,effect=NO_SCHEDULE}}]")])
        }),
        _ => [&*format!("{key}=present:NoSchedule"), ""]
            .map(|taints| line(cloud, ["update", pool, &format!("--node-taints={taints}")])),
    };
    if provider != Eks {
        folder.check_both_ways(line("require_no_other_taints", [cloud, pool, key]));
    }
    folder.call(Call::new(format!("Taints pool {} with `{key}`.", code(pool)), on).undone_by(off));
    true
}

/// Makes a pool that starts with no node. None if its machine is not known well enough.
pub(crate) fn create(folder: &mut Folder, provider: NodeProvider, pool: &NewPool) -> Option<()> {
    let NewPool { kind, is_spot, most_nodes: most, taint: (key, value), .. } = *pool;
    let machine = kind.machine.instance_type.as_deref().filter(|_| kind.machine.gpu.is_nvidia())?;
    let zones: Vec<&str> = folder.cluster.zones_of(&kind.pool).into_iter().collect();
    let pairs = |all: &BTreeMap<String, String>, prefix: &str| -> Vec<String> {
        all.iter().map(|(key, value)| word(&format!("{prefix}{key}={value}"))).collect()
    };
    let (labels, old) = (pairs(pool.labels, ""), word(&kind.pool));
    let spot = |flags| if is_spot { flags } else { "" };
    let (name, wanted, flags) = match provider {
        Eks => {
            let is_arm = kind.machine.gpu.spec.is_some_and(|spec| spec.arm_host) || machine.starts_with("g5g.");
            // With no node to look at, the Cluster Autoscaler counts whole GPUs unless a tag says otherwise.
            let tags =
                pool.offered.map(|all| pairs(all, "k8s.io/cluster-autoscaler/node-template/resources/").join(","));
            let flags = format!(
                "{old} AL2023_{}_NVIDIA --instance-types {} --scaling-config minSize=0,maxSize={most},desiredSize=0 \
                 --labels {} --taints key={key},value={value},effect=NO_SCHEDULE{}{}",
                if is_arm { "ARM_64" } else { "x86_64" },
                word(machine),
                labels.join(","),
                tags.map(|tags| format!(" --tags {tags}")).unwrap_or_default(),
                spot(" --capacity-type SPOT")
            );
            (pool.name.to_owned(), [&[machine], &zones[..]].concat(), flags)
        }
        Gke => {
            let labelled = kind.machine.labels.get("cloud_google_com_gke_accelerator").map(|name| &**name);
            let accelerator = labelled.or_else(|| gke_accelerator(&kind.machine.gpu))?;
            let flags = format!(
                "{old} {} {} --machine-type={} --accelerator={} --num-nodes=0 --enable-autoscaling --total-min-nodes=0 \
                 --total-max-nodes={most} --node-labels={} --node-taints={key}={value}:NoSchedule{}",
                word(accelerator),
                word(&zones.join(" ")),
                word(machine),
                word(&gke_options(pool, accelerator)?),
                labels.join(","),
                spot(" --spot")
            );
            (pool.name.to_owned(), [&[accelerator], &zones[..]].concat(), flags)
        }
        Aks => {
            let flags = format!(
                "--node-vm-size {} --node-count 0 --enable-cluster-autoscaler --min-count 0 --max-count {most} --labels {} \
                 --node-taints {key}={value}:NoSchedule{}",
                word(machine),
                labels.join(" "),
                spot(" --priority Spot --eviction-policy Delete --spot-max-price -1")
            );
            // AKS takes twelve letters and digits.
            (format!("gpu{:08x}", fingerprint(pool.name.as_bytes()) >> 32), vec![machine], flags)
        }
        Karpenter => return None,
    };
    let cloud = functions(folder, provider)?;
    folder.check(line(&format!("{cloud}_require_sold"), wanted));
    folder.check_both_ways(line("require_own_pool", [cloud, &name]));
    let about = format!("Makes pool {} of {}, with 0 to {most} nodes.", code(&name), code(machine));
    folder.call(Call::new(about, format!("{cloud}_create {name} {flags}")).undone_by(format!("{cloud}_delete {name}")));
    Some(())
}

fn gke_options(NewPool { kind, is_divided_by_cloud, labels, .. }: &NewPool, accelerator: &str) -> Option<String> {
    let division = match &kind.division {
        Division::Sliced(replicas) if *is_divided_by_cloud => {
            format!(",gpu-sharing-strategy=time-sharing,max-shared-clients-per-gpu={replicas}")
        }
        Division::Mig(layout) if *is_divided_by_cloud => format!(",gpu-partition-size={}", layout.first()?),
        _ => String::new(),
    };
    let driver = if labels.contains_key(GKE_PLUGIN_OFF) { ",gpu-driver-version=disabled" } else { "" };
    Some(format!("type={accelerator},count={}{division}{driver}", kind.machine.gpu_count))
}

/// With the GPU Operator, GKE's own plugin is off.
pub(crate) const GKE_PLUGIN_OFF: &str = "gke-no-default-nvidia-gpu-device-plugin";
