//! Ends what can't succeed: a run that has stopped learning, and a workload that can't start.

use model::{Span, Spans};
use rules::{Finding, Remedy};

use super::{LONG_WEEKEND, Verdict};
use crate::edit::Detail;
use crate::estate::Estate;
use crate::site::MARGIN;
use crate::work::Work;

pub(super) fn stalled(estate: &Estate, work: &Work, finding: &Finding) -> Option<Verdict> {
    let Some(Remedy::Cut(cuts)) = &finding.remedy else { return None };
    Some(if cuts.is_empty() {
        Err("Its loss recovered, or the run ended before a trainer would have given up.".to_owned())
    } else if !(work.latest()?.tenant.pod.is_batch || work.latest()?.tenant.pod.workload.is_bare_pod()) {
        Err("It is no job, so its pods would stay after its training had stopped.".to_owned())
    } else {
        let is_running = cuts.iter().any(|(_, cut)| cut.end + MARGIN >= estate.window.end);
        Ok(Detail::Cut { cuts: cuts.iter().map(|(pod, cut)| (pod.name.clone(), *cut)).collect(), is_running })
    })
}

pub(super) fn stuck(estate: &Estate, work: &Work, finding: &Finding) -> Option<Verdict> {
    let Some(Remedy::Release(stuck)) = &finding.remedy else { return None };
    let life = work.gpu_runs().map(|run| run.span).collect::<Spans>().hull()?;
    let Some(last) = stuck.iter().next_back().filter(|last| last.end + MARGIN >= estate.window.end) else {
        return Some(Err("It is no longer stuck, or some of its pods run. What it needs is mending.".to_owned()));
    };
    let never_ran = last.start <= life.start + MARGIN;
    if &*work.subject.kind == "CronJob" || !(never_ran || last.length() >= LONG_WEEKEND) {
        return Some(Err(
            "It ran within the last three days, or has runs to come. What it needs is mending.".to_owned()
        ));
    }
    let start = if never_ran { life.start } else { last.start + estate.settings.rules.stuck_pod.hours.0 };
    Some(Ok(Detail::Stop { cut: Span::new(start, life.end).into(), comes_back: false, is_idle_now: true }))
}
