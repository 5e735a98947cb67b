//! A workload that can't start is stopped.

use model::{Span, Spans};
use rules::{Finding, Remedy};

use crate::candidate::MARGIN;
use crate::edit::Detail;
use crate::pool_group::PoolGroup;
use crate::proposer::{LONG_WEEKEND, Verdict};
use crate::workload::Workload;

pub(super) fn judge(pool_group: &PoolGroup, workload: &Workload, finding: &Finding) -> Option<Verdict> {
    let Some(Remedy::Release(stuck)) = &finding.remedy else { return None };
    let life = workload.gpu_runs().map(|run| run.span).collect::<Spans>().hull()?;
    let Some(last) = stuck.iter().next_back().filter(|last| last.end + MARGIN >= pool_group.window.end) else {
        return Some(Err("It is no longer stuck, or some of its pods run. What it needs is fixing.".into()));
    };
    let never_ran = last.start <= life.start + MARGIN;
    if &*workload.subject.kind == "CronJob" || !(never_ran || last.length() >= LONG_WEEKEND) {
        return Some(Err("It ran within the last three days, or has runs to come. What it needs is fixing.".into()));
    }
    let start = if never_ran { life.start } else { last.start + pool_group.settings.rules.stuck_pod.hours.0 };
    Some(Ok(Detail::Stop { cut: Span::new(start, life.end).into(), comes_back: false, is_idle_now: true }))
}
