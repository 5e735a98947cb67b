//! The replays before and after a step.

use std::collections::BTreeMap;
use std::sync::Arc;

use model::Name;

use crate::edit::{Detail, Edit};
use crate::host::Host;
use crate::kind::NodeKind;
use crate::limits;
use crate::pool_group::PoolGroup;
use crate::replayed::Replay;
use crate::schedule::Schedule;

/// The replays around a step.
pub(crate) struct StepReplays<'r, 'a> {
    pub pool_group: &'r PoolGroup<'a>,
    /// It has only the pods that run now.
    pub before: &'r Replay<'a>,
    pub after: &'r Replay<'a>,
    /// What the steps before it have said that they free.
    pub freed_before: f64,
    /// After the step: where each workload is that is in a new pool, and the most nodes of each such pool.
    pub new_homes: BTreeMap<usize, &'r Arc<NodeKind>>,
    pub most_nodes: BTreeMap<&'r Name, u32>,
}

impl<'r, 'a> StepReplays<'r, 'a> {
    pub fn of(pool_group: &'r PoolGroup<'a>, before: &'r Replay<'a>, after: &'r Replay<'a>, freed_before: f64) -> Self {
        let (mut new_homes, mut by_pool) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for host in after.hosts.iter().filter(|host| host.kind.new_pool.is_some()) {
            new_homes.extend(host.pods.iter().map(|pod| (pod.workload, &host.kind)));
            by_pool.entry(host.kind.pool_shown()).or_default().push(host);
        }
        let most_nodes =
            by_pool.into_iter().map(|(pool, hosts)| (pool, limits::most_nodes(pool_group, &hosts))).collect();
        Self { pool_group, before, after, freed_before, new_homes, most_nodes }
    }

    /// The replicas of an autoscaled workload, on the model that it has after the step.
    pub fn schedule(&self, edit: &Edit) -> Option<Arc<Schedule>> {
        let Detail::Replicas(schedules) = &edit.detail else { return None };
        let workload = &self.pool_group.workloads[edit.target];
        let kind = self
            .new_homes
            .get(&edit.target)
            .copied()
            .unwrap_or(&self.pool_group.candidates[workload.latest()?.home].kind);
        Some(schedules.on(self.pool_group, workload, &kind.machine.gpu))
    }

    /// Each recorded node before the step and after.
    pub fn recorded(&self) -> impl Iterator<Item = (&Host<'_>, &Host<'_>)> + Clone {
        self.before.hosts.iter().zip(&self.after.hosts).take(self.pool_group.candidates.len())
    }
}
