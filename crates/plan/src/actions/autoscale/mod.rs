//! Lets the replicas of a workload follow its load.

mod propose;

use std::collections::BTreeSet;

use model::{Millis, Spans};
use rules::percent;
use settings::RuleName;

use super::definition::Definition;
use crate::action::{About, Aftermath, Effect, Risk};
use crate::draft::{Draft, PoolEdits};
use crate::edit::{Detail, Edit, What};
use crate::pool_group::PoolGroup;
use crate::proposer::{Proposer, Verdicts};
use crate::replays::StepReplays;
use crate::workload::Run;

pub(super) const ABOUT: About = About {
    name: "autoscale",
    verb: "Autoscale",
    effect: Effect::Move,
    aftermath: Aftermath::FewerPods,
    fixes: &[RuleName::NoAutoscaling],
    effort: (4.0, 2.0),
    risk: Risk::Medium,
    danger: "Load is a late signal, so requests may queue while replicas start. As a canary, raise the minimum at first.",
    sign: "that no-autoscaling no longer fires for them or their pool",
};

pub(super) struct Autoscale;

impl Definition for Autoscale {
    fn propose(&self, proposer: Proposer, _: &BTreeSet<usize>) -> Vec<Verdicts> {
        vec![propose::judge(proposer)]
    }

    fn edit_pods<'a>(
        &self,
        pool_group: &PoolGroup<'a>,
        edit: &Edit,
        drafts: &mut Vec<Draft<'a>>,
        pools: &mut [PoolEdits],
    ) -> Option<()> {
        let Detail::Replicas(schedules) = &edit.detail else { return None };
        let (mut models, others): (Vec<_>, Vec<_>) = drafts.drain(..).partition(Draft::holds_gpus);
        models.iter().for_each(|draft| pools[pool_group.candidates[draft.run.home].pool].is_autoscaled = true);
        let first = models.first()?;
        let schedule = schedules.on(
            pool_group,
            &pool_group.workloads[first.workload],
            &first.needs.as_ref().unwrap_or(first.recorded_kind(pool_group)).machine.gpu,
        );
        // Each replica takes after one of the latest pods.
        models.sort_by_key(|draft| std::cmp::Reverse(draft.run.span.end));
        *drafts = others;
        for (level, model) in schedule.levels.iter().zip(models.iter().cycle()) {
            let needs = Some(model.needs.as_ref().unwrap_or(model.recorded_kind(pool_group)).clone());
            let replica = |span| Draft { run: Run { span, ..model.run }, needs: needs.clone(), ..*model };
            drafts.extend(level.iter().map(replica));
        }
        Some(())
    }

    fn describe(&self, replays: &StepReplays, edit: &Edit, target: usize) -> Option<(What, String)> {
        let Detail::Replicas(schedules) = &edit.detail else { return None };
        let (pool_group, schedule) = (replays.pool_group, replays.schedule(edit));
        let (fewest, most) = schedule.as_ref().map_or((1, 1), |schedule| (schedule.fewest, schedule.today));
        let target_requests = schedules.capacity.map(|full| full * pool_group.settings.plan.target_load.0);
        let requests = pool_group.workloads[target].reserving_server().zip(target_requests);
        let run_time = schedule.map_or(Millis::ZERO, |schedule| schedule.levels.iter().map(Spans::length).sum());
        let mean = run_time.hours() / pool_group.window.length().hours();
        let each = requests.map(|(_, each)| format!(", one for every {each:.1} requests")).unwrap_or_default();
        Some((
            What::Replicas { fewest, most, requests },
            format!("{fewest} to {most} replicas{each}, {mean:.1} on average"),
        ))
    }

    fn assumptions(&self, replays: &StepReplays, _: &[Edit]) -> Vec<String> {
        let settings = replays.pool_group.settings;
        vec![
            format!(
                "Replicas are sized for {} load, up to today's count, and kept for 30 minutes after it falls.",
                percent(settings.plan.target_load.0)
            ),
            "Load spreads evenly over the replicas, and nodes follow them within 10 minutes.".to_owned(),
        ]
    }
}
