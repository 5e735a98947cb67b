//! Writes the steps of a plan as files: a folder for each, with a README, gated scripts and Kustomize components.
//!
//! A step changes a copy of its cluster's objects. Its patches are the differences from the copy before, and its undo
//! the differences back. So no patch can lose what it does not mean to change, and later steps build on earlier ones.

mod autoscaling;
mod call;
mod clouds;
mod cluster;
mod components;
mod deployer;
mod diff;
mod folder;
mod karpenter;
mod new_pool;
mod node_data;
mod pod_edits;
mod query;
mod quota;
mod readme;
mod requests;
mod scheduler;
mod scripts;
mod serving;
mod sharing;
mod size;
mod stopping;
mod tainting;
mod template;
mod text;

use std::collections::BTreeMap;

use model::{History, slug};
use plan::{Action, Change, Plan, Step, What};
use settings::Settings;

use self::cluster::{Cluster, key_of};
use self::folder::Folder;
pub use self::scripts::LIBRARY;
pub use self::text::word as shell_word;

const LONGEST_FOLDER_NAME: usize = 60;

/// A file to write.
pub struct File {
    /// Its path below the plan's folder, with `/` between the parts.
    pub path: String,
    /// Its content.
    pub text: String,
}

/// Whether the file with this `text` is a program.
pub fn is_executable(text: &str) -> bool {
    text.starts_with("#!")
}

/// The files of every step.
pub fn files(plan: &Plan, history: &History, settings: &Settings) -> Vec<File> {
    let (mut clusters, mut files) = (BTreeMap::new(), Vec::new());
    for step in &plan.steps {
        let cluster = clusters.entry(&step.cluster).or_insert_with(|| Cluster::of(&step.cluster, plan, history));
        let Some(cluster) = cluster else { continue };
        let mut folder = Folder::new(folder_of(plan, &step.id).unwrap_or_default(), cluster);
        fill(&mut folder, step, settings);
        let readme = ("README.md".to_owned(), readme::of(&folder, step, settings));
        let written = scripts::files(&folder, &step.id).into_iter().chain(components::files(&folder)).chain([readme]);
        let mut all: Vec<(String, String)> = written.chain(folder.extras).collect();
        all.sort_by(|(first, _), (second, _)| (first == LIBRARY, first).cmp(&(second == LIBRARY, second)));
        files.extend(all.into_iter().map(|(path, text)| File { path: format!("{}/{path}", folder.name), text }));
    }
    files
}

/// The folder of the step with this `id`.
pub fn folder_of(plan: &Plan, id: &str) -> Option<String> {
    let (number, digits) =
        (plan.steps.iter().position(|step| step.id == id)? + 1, plan.steps.len().to_string().len().max(2));
    Some(format!("{number:0digits$}-{}", slug(id, LONGEST_FOLDER_NAME)))
}

fn fill(folder: &mut Folder, step: &Step, settings: &Settings) {
    let has_room_for_two = |node: &model::Node| node.machine.gpu_count > 1;
    let packs = |change: &Change| match &change.what {
        What::Relocate { to, gpus, .. } => gpus.is_some() || to.machine.gpu_count > 1,
        What::Replicas { .. } => {
            step.resized.iter().flat_map(|resized| folder.cluster.nodes_in(&resized.pool)).any(has_room_for_two)
        }
        _ => [Action::PACK, Action::SHRINK].contains(&step.action),
    };
    if step.changes.iter().any(packs) {
        scheduler::write_profile(folder);
    }
    for change in &step.changes {
        if let What::Relocate { to, most_nodes, .. } = &change.what {
            new_pool::create(folder, to, *most_nodes);
        }
    }
    // The workload with the fewest pods moves first, so that a fault shows where it costs least.
    let mut changes: Vec<&Change> = step.changes.iter().collect();
    if step.action != Action::MERGE_MODELS {
        changes.sort_by_cached_key(|change| folder.cluster.pods_of(&key_of(&change.subject)).len());
    }
    let has_latency =
        |change: &&Change| change.prediction.as_ref().is_some_and(|prediction| prediction.speed.latency.is_some());
    let canary = changes.iter().position(has_latency);
    for (place, change) in changes.into_iter().enumerate() {
        let subject = &change.subject;
        match &change.what {
            What::Stop { comes_back, is_idle_now } => {
                stopping::stop(folder, subject, *comes_back, *is_idle_now, settings)
            }
            What::GpuCount(gpu_count) => requests::lower(folder, subject, *gpu_count),
            What::StopEarly { is_running } => stopping::stop_early(folder, subject, *is_running, settings),
            What::ServeForAll(replicas) => serving::keep(folder, subject, *replicas),
            What::Retire(keeper) => serving::retire(folder, subject, keeper),
            What::Relocate { to, gpus, memory, host_memory_gib, .. } => {
                memory.iter().for_each(|(server, fraction)| serving::set_memory(folder, subject, *server, *fraction));
                requests::relocate(folder, subject, to, *gpus, *host_memory_gib)
            }
            What::Replicas { fewest, most, requests } => {
                autoscaling::autoscale(folder, subject, [*fewest, *most], *requests, settings)
            }
            What::Evict(workloads) => tainting::taint(folder, &subject.name, workloads),
            What::ShareQuota(cohort) => quota::share(folder, subject, cohort),
            What::Pool => {}
        }
        match change.what {
            What::Relocate { .. } => serving::check_latency(folder, change, Some(place) == canary),
            // Its callers come later.
            What::ServeForAll(_) => serving::check_latency(folder, change, false),
            _ => {}
        }
    }
    size::remove_nodes(folder, step);
}
