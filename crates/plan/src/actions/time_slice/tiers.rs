//! How many pods may share a GPU in time. The scheduler can put any of them together, so the worst group must fit.

use model::Reading;
use rules::slowdown::Timing;
use settings::Fit;

use crate::actions::sharing::{Sharer, Tier};
use crate::kind::{Division, NodeKind};
use crate::placement::{Gpus, WHOLE_GPU};
use crate::pool_group::PoolGroup;
use crate::proposer::Proposer;

const MOST_REPLICAS: usize = 8;
/// Each is a node pool to look after.
const MOST_TIERS: usize = 3;

/// The lightest sharers first: as many as free the most GPUs together, and then the same with the rest.
pub(super) fn tiers(proposer: Proposer, kind: &NodeKind, sharers: &[Sharer]) -> (Vec<Tier>, String) {
    let pool_group = proposer.pool_group;
    let (fit, mut tiers) = (&pool_group.settings.fit, Vec::<Tier>::new());
    let speed = |sharer: &Sharer, replicas: u32, each: f64| {
        sharer.timing.as_ref().map(|timing| timing.in_time_slice(replicas, each * f64::from(replicas - 1)))
    };
    let is_fast =
        |sharer: &Sharer, replicas, each| speed(sharer, replicas, each).is_none_or(|speed| proposer.allows(&speed));
    // A server that bears only few others of its like needs that much of a GPU.
    let by_speed = |sharer: &Sharer| {
        let too_many = (2..=MOST_REPLICAS as u32).find(|replicas| !is_fast(sharer, *replicas, sharer.load));
        too_many.map_or(0.0, |replicas| 1.0 / f64::from(replicas - 1))
    };
    let size = |sharer: &Sharer| sharer.memory.max(sharer.load / fit.load_at_most.0).max(by_speed(sharer));
    let mut left: Vec<&Sharer> = sharers.iter().filter(|sharer| sharer.memory < 1.0).collect();
    left.sort_by(|a, b| size(a).total_cmp(&size(b)));
    while tiers.len() < MOST_TIERS {
        // Two tiers with one number of replicas would be one pool, and their pods would mix.
        let limit = tiers.last().map_or(MOST_REPLICAS as u32, |(kind, _)| replicas_of(kind) - 1);
        let (mut crowd, mut best) = (SharingGroup::new(pool_group), None);
        let (mut timed, mut neighbour_loads) = (Vec::new(), Vec::new());
        for (index, sharer) in left.iter().enumerate() {
            crowd.add(pool_group, sharer, kind);
            timed.extend(sharer.timing.as_ref().is_some_and(Timing::has_latency).then_some(*sharer));
            let each = crowd.neighbour_load();
            neighbour_loads.push(each);
            let suits_all = |replicas: &u32| timed.iter().all(|sharer| is_fast(sharer, *replicas, each));
            let most = (2..=crowd.most_replicas(fit).min(limit)).rfind(suits_all).unwrap_or(0);
            if most < 2 && crowd.pods > 1 {
                break;
            }
            if let Some((nodes, replicas)) = (2..=most).map(|replicas| (crowd.nodes(kind, replicas), replicas)).min() {
                let freed = i64::from(crowd.pods) - i64::from(nodes * kind.machine.gpu_count);
                best = best.max(Some((freed, index, replicas)));
            }
        }
        let Some((_, last, replicas)) = best else { break };
        let members = left.drain(..=last).map(|sharer| {
            (sharer.number, Gpus::Part(WHOLE_GPU / replicas), speed(sharer, replicas, neighbour_loads[last]))
        });
        tiers.push((kind.divided(Division::Sliced(replicas)), members.collect()));
    }
    let reason = "No other pod of its pool fits beside it, in memory and in load at every step, on a GPU that is shared in time.";
    (tiers, reason.to_owned())
}

fn replicas_of(kind: &NodeKind) -> u32 {
    if let Division::Sliced(replicas) = kind.division { replicas } else { 1 }
}

/// Some sharers, as the worst group of each size sees them.
struct SharingGroup {
    /// For each step: how many pods ran, and the highest of their loads in falling order.
    steps: Vec<(u32, [f32; MOST_REPLICAS])>,
    /// For each step: the sum of their loads, and that of the squares.
    sums: Vec<[f64; 2]>,
    /// The largest of their shares of memory, in falling order.
    memory: [f32; MOST_REPLICAS],
    pods: u32,
    nodes_by_host: [f64; 2],
}

impl SharingGroup {
    fn new(pool_group: &PoolGroup) -> Self {
        let steps = vec![Default::default(); pool_group.window.step_count()];
        Self { sums: vec![[0.0; 2]; steps.len()], steps, memory: Default::default(), pods: 0, nodes_by_host: [0.0; 2] }
    }

    fn add(&mut self, pool_group: &PoolGroup, sharer: &Sharer, kind: &NodeKind) {
        for run in sharer.workload.gpu_runs() {
            for (index, load) in run.loads(pool_group.window.start.step(), Reading::utilization) {
                if let Some((pods, loads)) = self.steps.get_mut(index) {
                    *pods += 1;
                    let (load, [sum, squares]) = (load.unwrap_or(sharer.load), self.sums[index]);
                    keep_highest(loads, load);
                    self.sums[index] = [sum + load, squares + load * load];
                }
            }
        }
        (0..sharer.replicas()).for_each(|_| keep_highest(&mut self.memory, sharer.memory));
        self.pods = self.steps.iter().map(|(pods, _)| *pods).max().unwrap_or(0).min(self.pods + sharer.replicas());
        self.nodes_by_host = [0, 1].map(|index| self.nodes_by_host[index] + sharer.nodes_by_host(kind)[index]);
    }

    /// The mean load of one other pod, at the times at which a pod works.
    fn neighbour_load(&self) -> f64 {
        let shared = self.steps.iter().zip(&self.sums).filter(|((pods, _), _)| *pods > 1);
        let met: f64 = shared.map(|((pods, _), [sum, squares])| (sum * sum - squares) / f64::from(pods - 1)).sum();
        met / self.sums.iter().map(|[sum, _]| sum).sum::<f64>().max(f64::MIN_POSITIVE)
    }

    fn most_replicas(&self, fit: &Fit) -> u32 {
        let fitting = |highest: &[f32; MOST_REPLICAS], limit: f64| {
            let sums = highest.iter().scan(0.0, |sum, load| Some(std::mem::replace(sum, *sum + load) + load));
            sums.take_while(|sum| f64::from(*sum) <= limit + 1e-6).count()
        };
        let mut steps_by_most = [0_u32; MOST_REPLICAS + 1];
        self.steps
            .iter()
            .filter(|(pods, _)| *pods > 0)
            .for_each(|(_, loads)| steps_by_most[fitting(loads, fit.load_at_most.0)] += 1);
        let allowed = f64::from(steps_by_most.iter().sum::<u32>()) * (1.0 - fit.share_of_steps.0) + 1e-6;
        let is_safe = |replicas: &usize| f64::from(steps_by_most[..*replicas].iter().sum::<u32>()) <= allowed;
        let by_memory = fitting(&self.memory, 1.0).min(self.pods as usize);
        (1..=by_memory).rev().find(is_safe).unwrap_or(0) as u32
    }

    fn nodes(&self, kind: &NodeKind, replicas: u32) -> u32 {
        let by_host = self.nodes_by_host.into_iter().fold(0.0, f64::max).ceil() as u32;
        self.pods.div_ceil(kind.machine.gpu_count * replicas).max(by_host)
    }
}

fn keep_highest(highest: &mut [f32; MOST_REPLICAS], value: f64) {
    if let Some(place) = highest.iter().position(|load| *load < value as f32) {
        highest[place..].rotate_right(1);
        highest[place] = value as f32;
    }
}
