//! Which running jobs give way to one that has no room.

use std::cmp::Reverse;

use model::Preemption;

use super::JobSpec;
use super::state::State;

impl State<'_> {
    /// The fewest jobs that make room for `job` within its queue's own quota: borrowers first, then those of the lowest
    /// priority, then the last admitted. It changes nothing.
    pub(super) fn victims(&mut self, job: &JobSpec, quota: usize) -> Option<Vec<usize>> {
        let (setup, own) = (self.setup, self.quotas.get(job.queue, quota));
        let policy = &setup.queues[job.queue].policy;
        let can_free_own = policy.preempts_own != Preemption::Never;
        let may_try = can_free_own || (policy.reclaims != Preemption::Never && own.used + job.gpus() <= own.nominal);
        // Kueue preempts for quota, and never for nodes.
        if !may_try || job.gpus() > own.nominal || self.quotas.available(job.queue, quota) >= job.gpus() {
            return None;
        }
        let mut candidates = Vec::new();
        for (queue, running) in self.running.iter().enumerate() {
            let rule = if queue == job.queue { policy.preempts_own } else { policy.reclaims };
            let shared =
                (0..setup.queues[queue].quotas.len()).find(|place| self.quotas.get(queue, *place).shared == own.shared);
            let Some(place) = shared.filter(|place| queue == job.queue || self.borrows(queue, *place)) else {
                continue;
            };
            for victim in running.iter().copied().filter(|victim| gives_way(&setup.jobs[*victim], job, rule)) {
                let attempt = self.outcomes[victim].attempts.last().filter(|attempt| attempt.quota == Some(place));
                candidates.extend(attempt.map(|attempt| {
                    (queue == job.queue, setup.jobs[victim].priority, Reverse((attempt.span.start, victim)), place)
                }));
            }
        }
        candidates.sort_unstable();
        let has_room = |state: &Self| {
            let own = state.quotas.get(job.queue, quota);
            own.used + job.gpus() <= own.nominal && state.has_room(job, Some(quota))
        };
        let mut victims = Vec::new();
        for (is_own, _, Reverse((_, victim)), place) in candidates {
            if !has_room(self) && (is_own || self.borrows(setup.jobs[victim].queue, place)) {
                self.hold(victim, -1);
                victims.push(victim);
            }
        }
        let (is_enough, mut needed) = (has_room(self), Vec::new());
        for victim in victims.into_iter().rev() {
            self.hold(victim, 1);
            if is_enough && !has_room(self) {
                self.hold(victim, -1);
                needed.push(victim);
            }
        }
        needed.iter().for_each(|victim| self.hold(*victim, 1));
        is_enough.then_some(needed)
    }

    fn borrows(&self, queue: usize, quota: usize) -> bool {
        let account = self.quotas.get(queue, quota);
        account.used > account.nominal
    }
}

fn gives_way(running: &JobSpec, waiting: &JobSpec, rule: Preemption) -> bool {
    match rule {
        Preemption::Never => false,
        Preemption::LowerPriority => running.priority < waiting.priority,
        Preemption::LowerOrNewer => {
            (running.priority, Reverse(running.submitted)) < (waiting.priority, Reverse(waiting.submitted))
        }
        Preemption::Any => true,
    }
}
