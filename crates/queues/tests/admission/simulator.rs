//! A simulator that goes hour by hour, looks at every job, and counts all use anew for each question.

use std::cmp::Reverse;

use gpuspend_queues::admission::{Attempt, JobSpec, QueueSpec, QuotaSpec, Setup};
use model::{Millis, Policy, Preemption, Span, Time};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{HOURS, hour, job, quota, setup};

/// The running jobs, each with its attempt.
type Running = Vec<(usize, Attempt)>;

fn used(setup: &Setup, running: &Running, queue: usize, place: usize) -> u32 {
    let own = running.iter().filter(|(job, attempt)| setup.jobs[*job].queue == queue && attempt.quota == Some(place));
    own.map(|(job, _)| setup.jobs[*job].pods * setup.jobs[*job].each).sum()
}

fn borrows(setup: &Setup, running: &Running, queue: usize, place: usize) -> bool {
    used(setup, running, queue, place) > setup.queues[queue].quotas[place].nominal[0].1
}

fn share(setup: &Setup, (a, its): (usize, usize), (b, others): (usize, usize)) -> bool {
    let [a_queue, b_queue] = [a, b].map(|queue| &setup.queues[queue]);
    (a == b || (a_queue.cohort.is_some() && a_queue.cohort == b_queue.cohort))
        && a_queue.quotas[its].flavor == b_queue.quotas[others].flavor
}

fn keeps_quotas(setup: &Setup, running: &Running) -> bool {
    let places = |(queue, spec): (usize, &QueueSpec)| (0..spec.quotas.len()).map(move |place| (queue, place));
    let all: Vec<(usize, usize)> = setup.queues.iter().enumerate().flat_map(places).collect();
    all.iter().all(|one| {
        let (mut lent, mut taken) = (0, 0);
        for (queue, place) in all.iter().copied().filter(|other| share(setup, *one, *other)) {
            let QuotaSpec { nominal, lending_limit, .. } = &setup.queues[queue].quotas[place];
            let lends = nominal[0].1.min(lending_limit.unwrap_or(u32::MAX));
            lent += lends;
            taken += used(setup, running, queue, place).saturating_sub(nominal[0].1 - lends);
        }
        let own = &setup.queues[one.0].quotas[one.1];
        taken <= lent
            && own.borrowing_limit.is_none_or(|limit| used(setup, running, one.0, one.1) <= own.nominal[0].1 + limit)
    })
}

fn free(setup: &Setup, running: &Running, node: usize) -> i64 {
    let on_it = |(job, attempt): &(usize, Attempt)| {
        attempt.nodes.iter().filter(|its| **its == node).count() as i64 * i64::from(setup.jobs[*job].each)
    };
    i64::from(setup.nodes[node].gpus) - running.iter().map(on_it).sum::<i64>()
}

/// `running` and then `job`, if that passes no limit.
fn with(setup: &Setup, running: &Running, job: usize, place: usize, span: Span) -> Option<Running> {
    let (spec, mut after) = (setup.jobs[job], running.clone());
    after.push((job, Attempt { span, quota: Some(place), nodes: Vec::new() }));
    for _ in 0..spec.pods {
        let suits = |node: &usize| {
            let sets = [spec.classes, setup.queues[spec.queue].quotas[place].classes];
            sets.iter().all(|set| setup.class_sets[*set][setup.nodes[*node].class])
                && free(setup, &after, *node) >= spec.each.into()
        };
        let node = (0..setup.nodes.len()).filter(suits).min_by_key(|node| free(setup, &after, *node))?;
        after.last_mut()?.1.nodes.push(node);
    }
    keeps_quotas(setup, &after).then_some(after)
}

/// The same, without the jobs that give way to it.
fn by_preemption(setup: &Setup, running: &Running, job: usize, place: usize, span: Span) -> Option<Running> {
    let (spec, mut rest, mut removed) = (setup.jobs[job], running.clone(), Vec::new());
    let unplaced = (job, Attempt { span, quota: Some(place), nodes: Vec::new() });
    if keeps_quotas(setup, &[running.clone(), vec![unplaced]].concat()) {
        return None;
    }
    let fits =
        |rest: &Running| with(setup, rest, job, place, span).filter(|after| !borrows(setup, after, spec.queue, place));
    let mut candidates = running.clone();
    candidates.sort_by_key(|(other, attempt)| {
        (setup.jobs[*other].queue == spec.queue, setup.jobs[*other].priority, Reverse((attempt.span.start, *other)))
    });
    for candidate in candidates {
        let (other, its, policy) = (setup.jobs[candidate.0], candidate.1.quota?, &setup.queues[spec.queue].policy);
        let gives_way = match if other.queue == spec.queue { policy.preempts_own } else { policy.reclaims } {
            Preemption::Never => false,
            Preemption::LowerPriority => other.priority < spec.priority,
            Preemption::LowerOrNewer => {
                other.priority < spec.priority || (other.priority == spec.priority && other.submitted > spec.submitted)
            }
            Preemption::Any => true,
        };
        let may_go = other.queue == spec.queue || borrows(setup, &rest, other.queue, its);
        if gives_way && may_go && share(setup, (spec.queue, place), (other.queue, its)) && fits(&rest).is_none() {
            rest.retain(|(running, _)| *running != candidate.0);
            removed.push(candidate);
        }
    }
    fits(&rest)?;
    for spared in removed.into_iter().rev() {
        rest.push(spared);
        if fits(&rest).is_none() {
            rest.pop();
        }
    }
    fits(&rest)
}

/// The attempts of each job.
fn simulate(setup: &Setup) -> Vec<Vec<Attempt>> {
    let (mut attempts, mut running) = (vec![Vec::<Attempt>::new(); setup.jobs.len()], Running::new());
    let mut waiting: Vec<usize> = Vec::new();
    for now in (0..HOURS).map(hour) {
        running.retain(|(_, attempt)| attempt.span.end > now);
        waiting.extend((0..setup.jobs.len()).filter(|job| setup.jobs[*job].submitted == now));
        loop {
            waiting.sort_by_key(|job| (Reverse(setup.jobs[*job].priority), setup.jobs[*job].submitted, *job));
            let next_of = |(queue, spec): (usize, &QueueSpec)| {
                let own = waiting.iter().enumerate().filter(|(_, job)| setup.jobs[**job].queue == queue);
                own.take(if spec.policy.is_strict { 1 } else { usize::MAX }).find_map(|(turn, job)| {
                    let span = Span::starting(now, setup.jobs[*job].length);
                    let (place, after) = [with, by_preemption].into_iter().find_map(|way| {
                        (0..spec.quotas.len()).find_map(|place| Some((place, way(setup, &running, *job, place, span)?)))
                    })?;
                    Some(((borrows(setup, &after, queue, place), turn), after))
                })
            };
            let next = setup.queues.iter().enumerate().filter_map(next_of).min_by_key(|(order, _)| *order);
            let Some(((_, turn), after)) = next else { break };
            attempts[waiting.remove(turn)].extend(after.last().map(|(_, attempt)| attempt.clone()));
            for (job, _) in running.iter().filter(|before| !after.contains(before)) {
                attempts[*job].iter_mut().rev().take(1).for_each(|attempt| attempt.span.end = now);
                waiting.push(*job);
            }
            running = after;
        }
    }
    attempts
}

fn setups() -> impl Strategy<Value = Setup> {
    use Preemption::*;
    let of_flavor = |flavor| {
        (0..12_u32, option::of(0..8_u32), option::of(0..8_u32)).prop_map(
            move |(gpus, borrowing_limit, lending_limit)| QuotaSpec {
                borrowing_limit,
                lending_limit,
                ..quota(flavor, gpus)
            },
        )
    };
    let policy =
        (any::<bool>(), select(vec![Never, LowerPriority, Any]), select(vec![Never, LowerPriority, LowerOrNewer]))
            .prop_map(|(is_strict, reclaims, preempts_own)| Policy {
                is_strict,
                reclaims,
                preempts_own,
                unmodelled: Vec::new(),
            });
    let queue = (option::weighted(0.8, Just(0)), of_flavor(0), option::of(of_flavor(1)), policy).prop_map(
        |(cohort, first, second, policy)| QueueSpec {
            cohort,
            quotas: second.into_iter().chain([first]).collect(),
            policy,
        },
    );
    let one_job = (0..3_usize, 0..24_i64, 1..9_i64, 1..5_u32, 1..3_u32, 0..3_usize, 0..3).prop_map(
        |(queue, submitted, hours, each, pods, classes, priority)| JobSpec {
            pods,
            classes,
            priority,
            ..job(queue, submitted, hours, each)
        },
    );
    (vec((0..2_usize, 4..9_u32), 2..7), vec(queue, 3), vec(one_job, 10..40))
        .prop_map(|(nodes, queues, jobs)| setup(&nodes, queues, jobs))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_replay_agrees_with_the_simulator(setup in setups()) {
        prop_assert_eq!(Vec::from_iter(setup.replay().into_iter().map(|outcome| outcome.attempts)), simulate(&setup));
    }

    #[test]
    fn no_limit_is_passed_and_each_job_waits_or_runs_until_its_work_is_done(setup in setups()) {
        let outcomes = setup.replay();
        for now in (0..HOURS).map(hour) {
            let attempts = outcomes.iter().enumerate().flat_map(|(job, outcome)| outcome.attempts.iter().map(move |attempt| (job, attempt.clone())));
            let running: Running = attempts.filter(|(_, attempt)| attempt.span.contains(now)).collect();
            prop_assert!(keeps_quotas(&setup, &running));
            prop_assert!((0..setup.nodes.len()).all(|node| free(&setup, &running, node) >= 0));
        }
        for (job, outcome) in setup.jobs.iter().zip(&outcomes) {
            let ran: Millis = outcome.attempts.iter().map(|attempt| attempt.span.length()).sum();
            let kept = ran.hours() - outcome.lost.hours() / f64::from(job.pods * job.each);
            let accounted: Time = job.submitted + outcome.waited + ran;
            match outcome.attempts.last().filter(|_| kept > 0.0) {
                Some(last) => prop_assert_eq!((kept, accounted), (job.length.hours(), last.span.end)),
                None => prop_assert_eq!(accounted, setup.window.end),
            }
        }
    }
}
