//! Lists a cluster's objects, as far as the user's permissions go, and keeps only those that have to do with GPUs.

use std::collections::BTreeSet;

use ingest::{RecordSet, WantedOwners, WantedPods};
use kubernetes::{Api, ApiError, Resource};
use model::{GapCode, Name, counted, listed};
use objects::{ApiKind, Object, Snapshot};
use platform::kueue;

use crate::read_log::{RbacRule, ReadLog, ReadProblem};
use crate::request::Progress;

/// A kind, the gap that its lack leaves, and what that does to the answer.
struct ListedKind(ApiKind, Option<GapCode>, &'static str);

const DRA: &str = "resource.k8s.io";
const OWNERS_EFFECT: &str =
    "Owners' and namespaces' labels, and the tops of owner chains, are known only from metrics.";
const CONTROLS_EFFECT: &str =
    "Findings and the plan don't know of them, so each step's script looks for them before it changes anything.";
const QUEUE_EFFECT: &str = "The jobs that wait in Kueue are known only from its metrics and from suspended Jobs.";
const QUOTA_EFFECT: &str =
    "Kueue's quotas are known only from its metrics, and its policies are taken to be the defaults.";

pub(crate) struct Listing<'a> {
    pub api: Api,
    pub snapshot: Snapshot,
    /// Where to look when all namespaces are denied.
    pub namespaces: Vec<Name>,
    /// Whether nodes, pods and their devices were read whole.
    pub is_whole: bool,
    progress: &'a dyn Progress,
}

pub(crate) fn failed_list(name: &str, error: &ApiError) -> String {
    match error {
        ApiError::Forbidden(reason) => format!("you may not list {name} ({reason})"),
        _ => format!("asked for the list of {name}, the API server {error}"),
    }
}

impl<'a> Listing<'a> {
    /// Lists the nodes, the pods on those with GPUs, and their devices. Fails only if the cluster can't be read at all.
    pub fn begin(
        api: Api,
        namespaces: &[Name],
        read_log: &mut ReadLog,
        progress: &'a dyn Progress,
    ) -> Result<Self, ApiError> {
        let namespaces = if namespaces.is_empty() { vec![api.namespace()] } else { namespaces.to_vec() };
        let mut listing = Self { api, snapshot: Snapshot::default(), namespaces, is_whole: true, progress };
        let essential = |group, kind, effect| ListedKind(ApiKind::new(group, kind), Some(GapCode::PartialRead), effect);

        let nodes = essential(
            "",
            "Node",
            "Nodes are known only from metrics and from the pods on them, so prices may be missing.",
        );
        match listing.list(&nodes, read_log, &|_| true) {
            Err(error) if error.is_of_connection() => {
                read_log.attempts.pop();
                return Err(error);
            }
            outcome => listing.is_whole = outcome.is_ok(),
        }
        // Slices show which nodes have GPUs, but their lack matters only if some pod turns out to have a claim.
        let mut of_slices = ReadLog::default();
        let slices = essential(DRA, "ResourceSlice", "The GPUs that only DRA offers may be missing.");
        let has_slices = listing.list(&slices, &mut of_slices, &|_| true).is_ok();

        let (wanted, pods) =
            (WantedPods::of(&listing.snapshot), essential("", "Pod", "Other pods are known only from metrics."));
        let is_wanted = |object: &Object| matches!(object, Object::Pod(pod) if wanted.includes(pod));
        listing.snapshot.has_all_pods = listing.list(&pods, read_log, &is_wanted).is_ok();
        listing.is_whole &= listing.snapshot.has_all_pods;

        let claimants = listing.snapshot.pods.iter().filter(|pod| !pod.spec.resource_claims.is_empty());
        let claimants: BTreeSet<Name> = claimants.filter_map(|pod| pod.metadata.uid.clone()).collect();
        if !claimants.is_empty() {
            read_log.attempts.append(&mut of_slices.attempts);
            let is_wanted = |object: &Object| matches!(object, Object::Claim(claim) if claim.status.reserved_for.iter().any(|pod| claimants.contains(&pod.uid)));
            let claims = essential(
                DRA,
                "ResourceClaim",
                "A GPU that DRA gave out is held only by the pod that telemetry names.",
            );
            listing.is_whole &= listing.list(&claims, read_log, &is_wanted).is_ok() && has_slices;
        }
        Ok(listing)
    }

    /// Whether it shows a GPU node, or a pod that has to do with GPUs.
    pub fn has_gpus(&self) -> bool {
        !self.snapshot.pods.is_empty() || WantedPods::of(&self.snapshot).has_gpu_nodes()
    }

    /// Lists what stands above the pods, among them the gone ones that `record_sets` show.
    pub fn finish(&mut self, record_sets: &[RecordSet], read_log: &mut ReadLog) {
        let lesser = |kind, effect| ListedKind(kind, Some(GapCode::UnreadObjects), effect);
        let core = Resource::core("Namespace");
        if self.list(&lesser(core.kind.clone(), OWNERS_EFFECT), read_log, &|_| true).is_err() {
            let readable: Vec<Object> =
                self.namespaces.iter().filter_map(|name| self.api.get(&core, name).ok()).collect();
            readable.into_iter().for_each(|namespace| self.snapshot.add(namespace));
        }

        let (mut wanted, mut failed) = (WantedOwners::of(&self.snapshot, record_sets.iter()), BTreeSet::new());
        while let Some((kind, is_wanted)) = wanted.next_kind() {
            let known = self.snapshot.owners.len();
            let is_wanted = |object: &Object| matches!(object, Object::Owner(owner) if is_wanted(&owner.metadata));
            if !failed.contains(&kind) && self.list(&lesser(kind.clone(), OWNERS_EFFECT), read_log, &is_wanted).is_err()
            {
                failed.insert(kind);
            }
            self.snapshot.owners[known..].iter().for_each(|owner| wanted.add_owner_of(&owner.metadata));
        }

        let namespaces: BTreeSet<Name> = self.snapshot.pods.iter().map(|pod| pod.metadata.namespace.clone()).collect();
        let is_wanted = |object: &Object| match object {
            Object::Autoscaler(autoscaler) => namespaces.contains(&autoscaler.metadata.namespace),
            Object::Budget(budget) => namespaces.contains(&budget.metadata.namespace),
            Object::Volume(volume) => platform::is_node_local(volume),
            Object::Queued(workload) => workload.is_pending() || ingest::gpu_pods(workload).is_some(),
            _ => true,
        };
        for (group, kind) in [
            ("autoscaling", "HorizontalPodAutoscaler"),
            ("keda.sh", "ScaledObject"),
            ("policy", "PodDisruptionBudget"),
            ("karpenter.sh", "NodePool"),
            ("nvidia.com", "ClusterPolicy"),
            ("", "PersistentVolume"),
        ] {
            // The read log has the failure, and nothing else rests on these.
            let _ = self.list(&lesser(ApiKind::new(group, kind), CONTROLS_EFFECT), read_log, &is_wanted);
        }
        for kind in ["ClusterQueue", "LocalQueue", "ResourceFlavor", "Cohort"] {
            let _ = self.list(&lesser(ApiKind::new(kueue::GROUP, kind), QUOTA_EFFECT), read_log, &is_wanted);
        }
        let queued = lesser(ApiKind::new(kueue::GROUP, "Workload"), QUEUE_EFFECT);
        if self.list(&queued, read_log, &is_wanted).is_err() {
            let is_held = |object: &Object| matches!(object, Object::Owner(job) if job.definition.as_ref().is_some_and(kueue::is_held_in_queue));
            let _ = self.list(&lesser(ApiKind::new("batch", "Job"), QUEUE_EFFECT), read_log, &is_held);
        }
    }

    /// Adds the wanted objects of one kind to the snapshot. A kind that is not installed has none.
    fn list(
        &mut self,
        need: &ListedKind,
        read_log: &mut ReadLog,
        is_wanted: &dyn Fn(&Object) -> bool,
    ) -> Result<(), ApiError> {
        let ListedKind(kind, gap, effect) = need;
        let problem = |name: &str, error: &ApiError| ReadProblem {
            cause: failed_list(name, error),
            effect: (*effect).to_owned(),
            remedy: error.remedy().to_owned(),
            gap: *gap,
            ..ReadProblem::default()
        };
        let resource = match self.api.resource(kind) {
            Ok(Some(resource)) => resource,
            Ok(None) => return Ok(()),
            Err(error) => {
                let name = format!("{}s", kind.kind.to_ascii_lowercase());
                read_log.add(&name, Err(problem(&name, &error)));
                return Err(error);
            }
        };
        self.progress.planned(1);
        let (name, had_all_pods) = (&resource.name, self.snapshot.has_all_pods);
        let (mut all, mut kept) = (0, 0);
        let mut each = |object: Object| {
            all += 1;
            if is_wanted(&object) {
                kept += 1;
                self.snapshot.add(object);
            }
        };
        let outcome = self.api.list(&resource, None, &mut each);
        let is_denied = matches!(outcome, Err(ApiError::Forbidden(_)));
        let mut allowed: Vec<&Name> = self.namespaces.iter().filter(|_| is_denied && resource.is_namespaced).collect();
        allowed.retain(|namespace| self.api.list(&resource, Some(namespace), &mut each).is_ok());
        self.progress.advanced();

        let error = match outcome {
            Ok(has_expired) => {
                read_log.notes.extend(has_expired.then(|| {
                    format!("the continue token of the list of {name} expired, so the list went on in a newer state. None was lost.")
                }));
                if read_log.attempts.iter().all(|attempt| *attempt.name != **name) {
                    let kept =
                        if kept < all { format!(", of which {kept} have to do with GPU nodes") } else { String::new() };
                    read_log.add(name, Ok(format!("{all} listed{kept}")));
                }
                return Ok(());
            }
            Err(error) => error,
        };
        let mut problem = ReadProblem { is_partial: all > 0 || !allowed.is_empty(), ..problem(name, &error) };
        problem.rbac_rule =
            is_denied.then(|| RbacRule { group: kind.group.clone(), resource: name.clone(), verb: "list" });
        if !allowed.is_empty() && &*kind.kind == "Pod" {
            problem.effect = format!("Only the pods in {} were read. {effect}", listed(allowed));
        } else if !allowed.is_empty() && !had_all_pods {
            // They were read wherever pods were, and the gap about pods says the rest.
            problem.gap = None;
        } else if !is_denied && all > 0 {
            problem.effect = format!("It ended after {}. {effect}", counted(all, "object"));
        }
        read_log.add(name, Err(problem));
        Err(error)
    }
}
