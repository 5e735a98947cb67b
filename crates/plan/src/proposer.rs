//! Turns findings into edits, or into the reasons why there is none. Whether an edit pays is for the replay to say.

use std::collections::{BTreeMap, BTreeSet};

use model::{Millis, Time};
use platform::Operation;
use rules::Finding;
use rules::slowdown::Speed;
use settings::RuleName;

use crate::Action;
use crate::bounds::Bounds;
use crate::edit::{Detail, Edit, EditTerms, Predictions};
use crate::pool_group::PoolGroup;
use crate::workload::{Hold, Workload};

/// What rests for longer than this is taken not to come back.
pub(crate) const LONG_WEEKEND: Millis = Millis(3 * Millis::DAY.0);

pub(crate) const UNSIZED: &str =
    "Its server claims more memory than it may need, and the size of its model is not known. Add a [[model]].";

/// An edit's detail, or why it is declined.
pub(crate) type Verdict = Result<Detail, Refusal>;

/// Why an edit is declined.
#[derive(Clone)]
pub(crate) struct Refusal {
    pub reason: String,
    pub predictions: Predictions,
}

impl From<String> for Refusal {
    fn from(reason: String) -> Self {
        Self { reason, predictions: Predictions::default() }
    }
}

impl From<&str> for Refusal {
    fn from(reason: &str) -> Self {
        reason.to_owned().into()
    }
}

/// A verdict for each workload or pool, by its number.
pub(crate) type Verdicts = Vec<(usize, Verdict)>;

/// What an action could do in a pool group.
#[derive(Default)]
pub(crate) struct Proposal {
    /// Its edits, in each of the ways in which it could choose them. None is empty.
    pub ways: Vec<Vec<Edit>>,
    /// The workloads or pools that it declines, with the reasons.
    pub refusals: BTreeMap<usize, Refusal>,
    /// How many workloads were taken when it was made.
    pub left_out: usize,
}

impl Proposal {
    /// The proposal of `action` with these `ways` to choose its edits.
    pub fn new(action: Action, ways: Vec<Verdicts>, left_out: usize) -> Self {
        let mut proposal = Self { left_out, ..Self::default() };
        for mut verdicts in ways {
            verdicts.sort_by_key(|(target, _)| *target);
            let mut edits = Vec::new();
            for (target, verdict) in verdicts {
                match verdict {
                    Ok(detail) => edits.push(Edit::new(EditTerms { action, target, detail })),
                    Err(reason) => _ = proposal.refusals.insert(target, reason),
                }
            }
            let is_known =
                |known: &Vec<Edit>| known.iter().map(|edit| edit.outline()).eq(edits.iter().map(|edit| edit.outline()));
            if !edits.is_empty() && !proposal.ways.iter().any(is_known) {
                proposal.ways.push(edits);
            }
        }
        proposal
    }
}

/// What an action needs to judge the workloads and pools of a pool group.
#[derive(Clone, Copy)]
pub(crate) struct Proposer<'r, 'a> {
    pub pool_group: &'r PoolGroup<'a>,
    pub bounds: &'r Bounds<'a>,
    /// Whether the user named the actions, and so wants an answer even where a fact must be assumed.
    pub is_what_if: bool,
    /// The GPUs that the pods of shrunk workloads are left with.
    pub shrunk: &'r BTreeMap<usize, u32>,
    /// Whether a change that is too slow is declined. Without that, the search learns what is forgone.
    pub keeps_speed: bool,
}

impl<'r, 'a> Proposer<'r, 'a> {
    /// The verdict of `judge` on each workload that `rule` found and that may be changed.
    pub fn by_rule(self, rule: RuleName, judge: impl Fn(&Workload, &Finding) -> Option<Verdict>) -> Verdicts {
        let verdict = |(number, finding): (usize, _)| {
            let workload = &self.pool_group.workloads[number];
            let verdict = self
                .may_change(workload)
                .map_or_else(|reason| Some(Err(reason.into())), |()| judge(workload, finding))?;
            Some((number, verdict.and_then(|detail| check_hazards(workload, detail, self.is_what_if))))
        };
        self.found(rule).filter_map(verdict).collect()
    }

    /// Every workload in a what-if, and else those that `rule` found.
    pub fn found_unless_what_if(self, rule: RuleName) -> BTreeSet<usize> {
        if self.is_what_if { self.all_workloads() } else { self.found(rule).map(|(workload, _)| workload).collect() }
    }

    pub fn all_workloads(self) -> BTreeSet<usize> {
        (0..self.pool_group.workloads.len()).collect()
    }

    /// The workloads that `rule` found.
    pub fn found(self, rule: RuleName) -> impl Iterator<Item = (usize, &'a Finding<'a>)> + use<'r, 'a> {
        let findings = self.pool_group.findings.iter().filter(move |finding| finding.rule == rule);
        findings.filter_map(move |finding| Some((self.pool_group.workload(&finding.subject)?, *finding)))
    }

    /// Jobs that have ended stand for those to come, but a server that is gone has nothing left to save.
    pub fn may_change(self, workload: &Workload) -> Result<(), String> {
        let is_gone =
            workload.latest().is_some_and(|run| run.holder.pod.is_replica() && self.is_long_ago(run.span.end));
        Err(match workload.hold {
            Some(Hold::Chosen) => "Some of its pods are intended, or outside the filter.",
            Some(Hold::Unmeasured) => "Most of its time has no telemetry.",
            None if is_gone => "Its pods have been gone for three days or more.",
            None => return Ok(()),
        }
        .to_owned())
    }

    pub fn allows(self, speed: &Speed) -> bool {
        !(self.keeps_speed && speed.is_too_slow)
    }

    pub fn is_long_ago(self, time: Time) -> bool {
        time + LONG_WEEKEND <= self.pool_group.window.end
    }
}

/// `detail`, unless a hazard forbids what it does to `workload`.
fn check_hazards(workload: &Workload, detail: Detail, is_what_if: bool) -> Verdict {
    match &detail {
        Detail::Stop { cut, .. } => workload.allows_stop(cut, is_what_if)?,
        Detail::Cut { is_running: true, .. } => workload.allows(Operation::Stop)?,
        // A new request restarts a server's pods, on any node. Of a job it changes only the next run.
        Detail::GpuCount(_) if workload.gpu_runs().any(|run| !run.holder.pod.is_batch) => {
            workload.allows(Operation::Move)?
        }
        _ => {}
    }
    Ok(detail)
}
