//! The rules are from Kueue's pages on ClusterQueues, cohorts and preemption.

use gpuspend_queues::admission::{JobSpec, QueueSpec, QuotaSpec, Setup};
use model::{Millis, Policy, Preemption};

use super::{HOURS, hour, job, quota, setup};

const ROOMY: [(usize, u32); 2] = [(0, 64), (1, 64)];

fn alone(gpus: u32, policy: Policy) -> QueueSpec {
    QueueSpec { cohort: None, quotas: vec![quota(0, gpus)], policy }
}

fn in_cohort(quota: QuotaSpec, reclaims: Preemption) -> QueueSpec {
    QueueSpec { cohort: Some(0), quotas: vec![quota], policy: Policy { reclaims, ..Policy::default() } }
}

fn lends(gpus: u32) -> QueueSpec {
    in_cohort(quota(0, gpus), Preemption::Never)
}

/// The hours at which each job starts.
#[track_caller]
fn assert_starts(setup: &Setup, expected: &[&[i64]]) {
    let starts = |outcome: gpuspend_queues::admission::Outcome| {
        Vec::from_iter(outcome.attempts.iter().map(|attempt| (attempt.span.start - hour(0)).hours() as i64))
    };
    assert_eq!(Vec::from_iter(setup.replay().into_iter().map(starts)), expected);
}

#[test]
fn best_effort_fifo_passes_a_job_that_does_not_fit_and_strict_fifo_does_not() {
    let jobs = vec![job(0, 0, 4, 6), job(0, 1, 2, 8), job(0, 2, 1, 2)];
    let under = |is_strict| setup(&ROOMY, vec![alone(8, Policy { is_strict, ..Policy::default() })], jobs.clone());
    assert_starts(&under(false), &[&[0], &[4], &[2]]);
    assert_starts(&under(true), &[&[0], &[4], &[6]]);
}

#[test]
fn priority_goes_before_age() {
    let jobs = vec![job(0, 0, 4, 8), job(0, 1, 1, 8), JobSpec { priority: 1, ..job(0, 2, 1, 8) }];
    assert_starts(&setup(&ROOMY, vec![alone(8, Policy::default())], jobs), &[&[0], &[5], &[4]]);
}

#[test]
fn flavors_are_tried_in_order_and_a_job_keeps_to_its_nodes() {
    let queue = QueueSpec { quotas: vec![quota(1, 4), quota(0, 4)], ..QueueSpec::default() };
    let setup =
        setup(&ROOMY, vec![queue], vec![job(0, 0, 4, 4), JobSpec { classes: 1, ..job(0, 1, 1, 4) }, job(0, 2, 1, 4)]);
    assert_starts(&setup, &[&[0], &[4], &[2]]);
    assert_eq!(Vec::from_iter(setup.replay().iter().map(|outcome| outcome.attempts[0].nodes[0])), [1, 1, 0]);
}

#[test]
fn only_a_cohort_lends_and_only_the_flavors_that_the_borrower_lists() {
    let with = |other| setup(&ROOMY, vec![lends(9), other], vec![job(0, 0, 1, 21), job(0, 0, 1, 22)]);
    assert_starts(&with(lends(12)), &[&[0], &[]]);
    assert_starts(&with(alone(12, Policy::default())), &[&[], &[]]);
    assert_starts(&with(in_cohort(quota(1, 12), Preemption::Never)), &[&[], &[]]);
}

#[test]
fn a_borrowing_limit_and_a_lending_limit_each_cap_the_loan() {
    let jobs = vec![job(0, 0, 1, 11), job(0, 0, 9, 10), job(1, 1, 1, 11)];
    let borrower = in_cohort(QuotaSpec { borrowing_limit: Some(1), ..quota(0, 9) }, Preemption::Never);
    let lender = in_cohort(QuotaSpec { lending_limit: Some(1), ..quota(0, 12) }, Preemption::Never);
    for queues in [vec![borrower, lends(12)], vec![lends(9), lender]] {
        assert_starts(&setup(&ROOMY, queues, jobs.clone()), &[&[], &[0], &[1]]);
    }
}

#[test]
fn a_job_within_its_quota_goes_before_one_that_borrows() {
    let jobs = vec![job(0, 0, 4, 8), JobSpec { priority: 9, ..job(0, 1, 1, 8) }, job(1, 2, 1, 4)];
    assert_starts(&setup(&ROOMY, vec![lends(4), lends(4)], jobs), &[&[0], &[5], &[4]]);
}

#[test]
fn a_lender_reclaims_as_its_policy_says() {
    let under = |reclaims, priority| {
        let jobs = vec![job(0, 0, 10, 8), JobSpec { priority, ..job(1, 3, 1, 4) }];
        setup(&ROOMY, vec![lends(4), in_cohort(quota(0, 4), reclaims)], jobs)
    };
    assert_starts(&under(Preemption::Never, 1), &[&[0], &[10]]);
    assert_starts(&under(Preemption::LowerPriority, 0), &[&[0], &[10]]);
    assert_starts(&under(Preemption::LowerPriority, 1), &[&[0, 4], &[3]]);
    assert_starts(&under(Preemption::Any, -1), &[&[0, 4], &[3]]);
}

#[test]
fn reclaiming_takes_the_fewest_and_newest_jobs_and_none_within_their_quota() {
    let jobs = vec![job(0, 0, 9, 4), job(0, 1, 9, 2), job(0, 2, 9, 2), job(1, 3, 20, 2), job(1, 4, 1, 4)];
    let setup = setup(&ROOMY, vec![lends(4), in_cohort(quota(0, 4), Preemption::Any)], jobs);
    assert_starts(&setup, &[&[0], &[1], &[2, 9], &[3], &[10]]);
}

#[test]
fn a_queue_preempts_its_own_jobs_as_its_policy_says() {
    let under = |preempts_own, priority| {
        let jobs = vec![job(0, 0, 2, 4), JobSpec { priority, ..job(0, 1, 1, 8) }, job(0, 1, 9, 4)];
        setup(&ROOMY, vec![alone(8, Policy { preempts_own, ..Policy::default() })], jobs)
    };
    assert_starts(&under(Preemption::LowerPriority, 0), &[&[0], &[10], &[1]]);
    assert_starts(&under(Preemption::LowerPriority, 1), &[&[0, 2], &[1], &[2]]);
    let mut newer = under(Preemption::LowerOrNewer, 0);
    (newer.jobs[1].submitted, newer.jobs[2].submitted) = (hour(1), hour(2));
    newer.jobs[0].length = Millis::HOUR * 3;
    assert_starts(&newer, &[&[0], &[3], &[2, 4]]);
}

#[test]
fn a_preempted_job_loses_its_work_since_the_last_checkpoint() {
    for (checkpoint, lost, ends) in [(None, 40.0, 16), (Some(Millis::HOUR * 2), 8.0, 12)] {
        let jobs = vec![JobSpec { checkpoint, ..job(0, 0, 10, 8) }, job(1, 5, 1, 4)];
        let outcome = setup(&ROOMY, vec![lends(4), in_cohort(quota(0, 4), Preemption::Any)], jobs).replay().remove(0);
        assert_eq!(
            (outcome.lost.hours(), outcome.attempts[1].span.end, outcome.waited),
            (lost, hour(ends), Millis::HOUR)
        );
    }
}

#[test]
fn a_gang_starts_whole_and_a_pod_needs_one_node() {
    let queues = || vec![alone(64, Policy::default())];
    let gang = vec![job(0, 0, 3, 1), JobSpec { pods: 2, ..job(0, 1, 1, 8) }];
    assert_starts(&setup(&[(0, 8), (0, 8)], queues(), gang), &[&[0], &[3]]);
    let split = vec![job(0, 0, 3, 5), job(0, 0, 4, 5), job(0, 1, 1, 6)];
    assert_starts(&setup(&[(0, 8), (0, 8)], queues(), split), &[&[0], &[0], &[3]]);
}

#[test]
fn a_quota_that_shrinks_stops_no_job_and_one_that_never_starts_waits_to_the_end() {
    let mut queue = alone(8, Policy::default());
    queue.quotas[0].nominal.push((hour(2), 4));
    let setup = setup(&ROOMY, vec![queue], vec![job(0, 0, 5, 8), job(0, 3, 1, 4), job(0, 4, 1, 8)]);
    assert_starts(&setup, &[&[0], &[5], &[]]);
    assert_eq!(setup.replay()[2].waited, Millis::HOUR * (HOURS - 4));
}
