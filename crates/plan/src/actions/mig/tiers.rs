//! Which MIG instance each pod needs, and how to lay out the GPUs for them.

use std::collections::BTreeMap;

use model::{Gpu, MigProfile, Provider};
use platform::{NodeProvider, is_gke_partition};

use crate::actions::sharing::{Sharer, Tier};
use crate::kind::{Division, NodeKind};
use crate::placement::Gpus;
use crate::proposer::Proposer;

/// One way to do it: some pools, each with its layout and the instance that each of its sharers gets.
type Design<'s, 'r, 'a> = Vec<(Vec<MigProfile>, Vec<(&'s Sharer<'r, 'a>, MigProfile)>)>;

pub(super) fn tiers(proposer: Proposer, kind: &NodeKind, sharers: &[Sharer]) -> (Vec<Tier>, String) {
    let pool_group = proposer.pool_group;
    let (gpu, fit) = (&kind.machine.gpu, &pool_group.settings.fit);
    let is_gke =
        kind.machine.provider == Some(Provider::Gcp) || NodeProvider::of(&kind.machine) == Some(NodeProvider::Gke);
    let mut profiles = MigProfile::all_of(gpu);
    profiles.retain(|profile| !is_gke || is_gke_partition(*profile, gpu));
    if profiles.is_empty() {
        return (Vec::new(), format!("{} has no MIG.", gpu.name));
    }
    let speed = |sharer: &Sharer, profile| sharer.timing.as_ref().map(|timing| timing.on_instance(profile, gpu));
    let fits = |sharer: &Sharer, profile: MigProfile| {
        sharer.memory <= profile.memory_share(gpu)
            && sharer.load / profile.compute_share(gpu) <= fit.load_at_most.0 + 1e-9
            && speed(sharer, profile).is_none_or(|speed| proposer.allows(&speed))
    };
    let smallest = |sharer| Some((sharer, *profiles.iter().find(|profile| fits(sharer, **profile))?));
    let needs: Vec<_> = sharers.iter().filter_map(smallest).collect();
    let uniform = |profile: MigProfile| vec![profile; profile.most_per_gpu(gpu) as usize];

    let mut by_profile: BTreeMap<MigProfile, Vec<_>> = BTreeMap::new();
    needs.iter().for_each(|need| by_profile.entry(need.1).or_default().push(*need));
    let mut designs: Vec<Design> =
        vec![by_profile.into_iter().map(|(profile, of_profile)| (uniform(profile), of_profile)).collect()];
    for profile in &profiles {
        let members = needs.iter().filter(|(sharer, _)| fits(sharer, *profile)).map(|(sharer, _)| (*sharer, *profile));
        designs.push(vec![(uniform(*profile), members.collect())]);
    }
    // Mixed layouts change how every MIG node of a cluster names its instances, and GKE has none.
    if !is_gke && !pool_group.has_single_mig {
        designs.extend(layouts(gpu).into_iter().map(|layout| {
            let members = needs.iter().filter(|(_, profile)| layout.contains(profile)).copied().collect();
            vec![(layout, members)]
        }));
    }
    designs.iter_mut().for_each(|design| design.retain(|(layout, members)| layout.len() > 1 && !members.is_empty()));
    let best =
        designs.into_iter().filter(|design| !design.is_empty()).rev().max_by_key(|design| gpus_freed(design, kind));
    let tier = |(layout, members): (_, Vec<(&Sharer, _)>)| {
        let members = members
            .into_iter()
            .map(|(sharer, profile)| (sharer.number, Gpus::Instance(profile), speed(sharer, profile)));
        (kind.divided(Division::Mig(layout)), members.collect())
    };
    let reason = "Its memory or its load needs an instance that leaves too little of the GPU to the others.";
    (best.into_iter().flatten().map(tier).collect(), reason.to_owned())
}

fn gpus_freed(design: &Design, kind: &NodeKind) -> i64 {
    let in_pool = |(layout, members): &(Vec<MigProfile>, Vec<(&Sharer, MigProfile)>)| {
        let mut pods: BTreeMap<MigProfile, u32> = BTreeMap::new();
        members.iter().for_each(|(sharer, profile)| *pods.entry(*profile).or_default() += sharer.replicas());
        let per_node =
            |profile| layout.iter().filter(|other| *other == profile).count() as u32 * kind.machine.gpu_count;
        let by_host = |index: usize| {
            members.iter().map(|(sharer, _)| sharer.nodes_by_host(kind)[index]).sum::<f64>().ceil() as u32
        };
        let nodes =
            pods.iter().map(|(profile, pods)| pods.div_ceil(per_node(profile))).chain([0, 1].map(by_host)).max();
        i64::from(pods.values().sum::<u32>()) - i64::from(nodes.unwrap_or(0)) * i64::from(kind.machine.gpu_count)
    };
    design.iter().map(in_pool).sum()
}

/// The legal layouts to which no instance can be added.
fn layouts(gpu: &Gpu) -> Vec<Vec<MigProfile>> {
    let (profiles, mut all) = (MigProfile::all_of(gpu), vec![Vec::new()]);
    let with = |layout: &[MigProfile], profile, count| {
        Some([layout, &vec![profile; count]].concat()).filter(|layout| MigProfile::is_legal(layout, gpu))
    };
    for profile in &profiles {
        all = all.iter().flat_map(|layout| (0..).map_while(|count| with(layout, *profile, count))).collect();
    }
    all.retain(|layout| profiles.iter().all(|profile| with(layout, *profile, 1).is_none()));
    all
}
