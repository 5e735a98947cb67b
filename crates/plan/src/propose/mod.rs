//! Turns findings into edits, or into the reasons why there is none. Whether an edit pays is for the replay to say.

mod autoscale;
mod change_gpu;
mod merge_models;
mod mig;
mod release;
mod sharing;
mod spot;
mod stopping;
mod time_slice;

use std::collections::{BTreeMap, BTreeSet};

use model::{Millis, Time};
use platform::Operation;
use rules::{Finding, Remedy};
use settings::RuleName;

pub use autoscale::STABILIZATION;
pub(crate) use autoscale::{Schedule, Schedules};

use crate::Action;
use crate::bounds::Bounds;
use crate::edit::{Detail, Edit, Terms};
use crate::estate::Estate;
use crate::work::{Hold, Work};

/// What rests for longer than this is taken not to come back.
const LONG_WEEKEND: Millis = Millis(3 * Millis::DAY.0);

const UNSIZED: &str =
    "Its server claims more memory than it may need, and the size of its model is not known. Add a [[model]].";

/// An edit's detail, or why it is declined.
type Verdict = Result<Detail, String>;

/// What an action could do in an estate.
#[derive(Default)]
pub(crate) struct Proposal {
    /// Its edits, in each of the ways in which it could choose them. None is empty.
    pub ways: Vec<Vec<Edit>>,
    /// The workloads or pools that it declines, with the reasons.
    pub refusals: BTreeMap<usize, String>,
    /// How many workloads were taken when it was made.
    pub left_out: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Proposer<'r, 'a> {
    pub estate: &'r Estate<'a>,
    pub bounds: &'r Bounds<'a>,
    /// Whether the user named the actions, and so wants an answer even where a fact must be assumed.
    pub is_what_if: bool,
    /// The cards that the pods of shrunk workloads are left with.
    pub shrunk: &'r BTreeMap<usize, u32>,
}

impl<'r, 'a> Proposer<'r, 'a> {
    /// Sharing depends on who shares, so it leaves out the workloads that are `taken`.
    pub fn propose(self, action: Action, taken: &BTreeSet<usize>) -> Proposal {
        let estate = self.estate;
        let by_rule = |rule, judge: &dyn Fn(&Work, &Finding) -> Option<Verdict>| {
            let verdict = |(number, finding): (usize, _)| {
                let work = &estate.works[number];
                let verdict =
                    self.may_change(work).map_or_else(|reason| Some(Err(reason)), |()| judge(work, finding))?;
                Some((number, verdict.and_then(|detail| check_hazards(work, detail, self.is_what_if))))
            };
            self.found(rule).filter_map(verdict).collect::<Vec<_>>()
        };
        let ways: Vec<Vec<(usize, Verdict)>> = match action {
            Action::Release => {
                let mut verdicts = by_rule(RuleName::IdleGpu, &|work, finding| release::judge(self, work, finding));
                verdicts.extend(by_rule(RuleName::StuckPod, &|work, finding| stopping::stuck(estate, work, finding)));
                verdicts.sort_by_key(|(work, verdict)| (*work, verdict.is_err()));
                verdicts.dedup_by_key(|(work, _)| *work);
                vec![verdicts]
            }
            Action::StopEarly => {
                vec![by_rule(RuleName::StalledTraining, &|work, finding| stopping::stalled(estate, work, finding))]
            }
            Action::MergeModels => vec![merge_models::judge(self)],
            Action::Shrink => vec![by_rule(RuleName::OversizedRequest, &|_, finding| match finding.remedy {
                Some(Remedy::Shrink(cards)) => Some(Ok(Detail::Cards(cards))),
                _ => None,
            })],
            Action::ChangeGpu => change_gpu::judge(self),
            Action::TimeSlice | Action::Mig => vec![sharing::judge(self, action, taken)],
            Action::Spot => {
                vec![by_rule(RuleName::SpotCandidate, &|work, _| spot::judge(estate, work, self.is_what_if))]
            }
            Action::Autoscale => vec![autoscale::judge(self)],
            Action::Taint | Action::Pack | Action::ScaleToZero => {
                vec![(0..estate.pools.len()).filter_map(|pool| Some((pool, self.judge_pool(action, pool)?))).collect()]
            }
        };
        let mut proposal = Proposal { left_out: taken.len(), ..Proposal::default() };
        for mut verdicts in ways {
            verdicts.sort_by_key(|(target, _)| *target);
            let mut edits = Vec::new();
            for (target, verdict) in verdicts {
                match verdict {
                    Ok(detail) => edits.push(Edit::new(Terms { action, target, detail })),
                    Err(reason) => _ = proposal.refusals.insert(target, reason),
                }
            }
            let is_known =
                |known: &Vec<Edit>| known.iter().map(|own| own.outline()).eq(edits.iter().map(|own| own.outline()));
            if !edits.is_empty() && !proposal.ways.iter().any(is_known) {
                proposal.ways.push(edits);
            }
        }
        proposal
    }

    /// The workloads or pools for which a rule pointed at this action, so that the user expects a word on them.
    pub fn expected(self, action: Action) -> BTreeSet<usize> {
        let estate = self.estate;
        let pools = |rules: &[RuleName]| {
            let findings = estate.findings.iter().filter(|finding| rules.contains(&finding.rule));
            findings.filter_map(|finding| Some(estate.pool(&rules::pool_of(finding.nodes.first()?).name))).collect()
        };
        let works = |rule| self.found(rule).map(|(work, _)| work).collect();
        match action {
            Action::Taint => pools(&[RuleName::CpuPodsOnGpuNodes, RuleName::UntaintedGpuPool]),
            Action::Pack => pools(&[RuleName::Fragmentation]),
            Action::ScaleToZero => pools(&[RuleName::EmptyNode]),
            Action::TimeSlice | Action::Mig if !self.is_what_if => works(RuleName::ShareableGpu),
            Action::ChangeGpu if !self.is_what_if => works(RuleName::WrongGpuType),
            _ => (0..estate.works.len()).collect(),
        }
    }

    /// The workloads that `rule` found.
    fn found(self, rule: RuleName) -> impl Iterator<Item = (usize, &'a Finding<'a>)> + use<'r, 'a> {
        let findings = self.estate.findings.iter().filter(move |finding| finding.rule == rule);
        findings.filter_map(move |finding| Some((self.estate.work(&finding.subject)?, *finding)))
    }

    /// Jobs that have ended stand for those to come, but a server that is gone has nothing left to save.
    fn may_change(self, work: &Work) -> Result<(), String> {
        let is_gone = work.latest().is_some_and(|run| run.tenant.pod.is_replica() && self.is_long_ago(run.span.end));
        Err(match work.hold {
            Some(Hold::Chosen) => "Some of its pods are intended, or outside the filter.",
            Some(Hold::Unmeasured) => "Most of its time has no telemetry.",
            None if is_gone => "Its pods have been gone for three days or more.",
            None => return Ok(()),
        }
        .to_owned())
    }

    fn is_long_ago(self, time: Time) -> bool {
        time + LONG_WEEKEND <= self.estate.window.end
    }

    fn judge_pool(self, action: Action, pool: usize) -> Option<Verdict> {
        let estate = self.estate;
        let sites = || estate.sites.iter().filter(|site| site.pool == pool && !site.is_kept);
        let excuses = |rule| self.bounds.excuses_pool(&estate.pools[pool].subject, rule);
        match action {
            _ if !sites().any(|site| site.is_chosen) => None,
            _ if sites().all(|site| self.is_long_ago(site.node().life.end)) => {
                Some(Err("Its nodes have been gone for three days or more.".to_owned()))
            }
            Action::Pack | Action::ScaleToZero if sites().all(|site| site.holds_data) => {
                Some(Err("Each of its nodes keeps data, in a local volume or a hostPath.".to_owned()))
            }
            Action::Pack => (sites().count() > 1 && !excuses(RuleName::Fragmentation)).then_some(Ok(Detail::Pool)),
            Action::ScaleToZero => (!excuses(RuleName::NoAutoscaling)).then_some(Ok(Detail::Pool)),
            _ if !self.expected(action).contains(&pool) => None,
            _ if excuses(RuleName::CpuPodsOnGpuNodes) || excuses(RuleName::UntaintedGpuPool) => None,
            _ if estate.cpu_rates.is_none() => {
                Some(Err("The pods that would leave can't be priced in this currency. Set usd_rate.".to_owned()))
            }
            _ => {
                let leaves = |work: &Work| work.is_evicted_from(pool, &estate.sites);
                let reason = "No pod would leave: none ran there without a GPU, but for those that select these nodes, \
                              forbid their eviction or are intended.";
                Some(if estate.works.iter().any(leaves) { Ok(Detail::Pool) } else { Err(reason.to_owned()) })
            }
        }
    }
}

/// `detail`, unless a hazard forbids what it does to `work`.
fn check_hazards(work: &Work, detail: Detail, is_what_if: bool) -> Verdict {
    match &detail {
        Detail::Stop { cut, .. } => work.allows_stop(cut, is_what_if)?,
        Detail::Cut { is_running: true, .. } => work.allows(Operation::Stop)?,
        // A new request restarts a server's pods, on any node. Of a job it changes only the next run.
        Detail::Cards(_) if work.gpu_runs().any(|run| !run.tenant.pod.is_batch) => work.allows(Operation::Move)?,
        _ => {}
    }
    Ok(detail)
}
