use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ledger::{Amount, DailyForecast, Day, KnownDays, NONE};
use model::{GpuTime, History, Millis, Money, Name, Span, Time, listed};
use settings::{RuleName, Settings};

use crate::fleet::{Fleet, Holder};
use crate::{Category, Evidence, Finding, Rule, Subject, Verdicts};

pub(super) const RULE: Rule = Rule {
    name: RuleName::SpendJump,
    category: Category::Operations,
    title: "A team spent far more in a day than its forecast",
    subject: "team",
    action: "advice",
    fires_when: "A team's cost on one day is 1.5 times the top of a wide range, which is forecast from the days before \
                 it, and the team held 24 GPU-hours or more. The window must have 14 days. Its first week is only \
                 learned from. A team with unpriced GPUs is judged by its GPU-hours.",
    why: "A sweep that was started twice, or a replica count with a zero too many, is cheap to end on its first day.",
    at_stake: "What those days cost beyond their forecast.",
    fix: "Ask the owners of the workloads that it names. If the work is meant, do nothing: the forecast learns the new \
          level, and the next day is no jump.",
    settings: "[rules.spend-jump]\nfactor = 1.5\ngpu_hours = 24",
    needs_history: true,
    needs_telemetry: false,
    optional: None,
    check: |fleet| Verdicts::of(since(fleet, fleet.history.window.start).into_iter()),
};

/// The history that the rule needs.
pub const JUMP_HISTORY: Millis = Millis(14 * Millis::DAY.0);
const WEEK: usize = 7;
const NAMED_WORKLOADS: usize = 5;
/// The cluster of a team, where there are several.
const ALL_CLUSTERS: &str = "(all clusters)";

/// What some pods paid on each day, by its number.
type Daily = BTreeMap<usize, Amount>;

struct Calendar {
    known: KnownDays,
    days: Vec<Day>,
}

#[derive(Default)]
struct Team<'f, 'a> {
    daily: Daily,
    workloads: Vec<(&'f Subject, &'f [Holder<'a>])>,
}

struct Jump {
    day: usize,
    paid: Amount,
    /// What it paid over what was expected.
    ratio: f64,
}

/// Whether `history` is long enough for the rule, but for its first and its last scrape.
pub fn can_judge_jumps(history: &History) -> bool {
    history.seen().length() + Millis::HOUR >= JUMP_HISTORY
}

/// The teams that jumped on a day which ends after `start`.
pub(crate) fn since<'a>(fleet: &Fleet<'a>, start: Time) -> Vec<Finding<'a>> {
    let Fleet { history, settings, .. } = fleet;
    if !can_judge_jumps(history) {
        return Vec::new();
    }
    let known = KnownDays::of(history, settings);
    let calendar = Calendar { days: Day::all_of(known.seen, settings).collect(), known };
    let (mut teams, mut of_all) = (BTreeMap::<Name, Team>::new(), Daily::new());
    for (subject, holders) in &fleet.workloads {
        for (name, daily) in calendar.by_team(holders, settings) {
            let team = teams.entry(name).or_default();
            team.workloads.push((subject, holders));
            for (day, paid) in daily {
                *team.daily.entry(day).or_default() += paid;
                *of_all.entry(day).or_default() += paid;
            }
        }
    }
    let clusters: BTreeSet<&Name> = history.coverage().into_keys().collect();
    let cluster =
        clusters.first().filter(|_| clusters.len() == 1).map_or(ALL_CLUSTERS.into(), |name| Name::clone(name));
    let judge = |(name, team): (Name, Team<'_, 'a>)| {
        // Before one of its clusters has data, what the team spent is not known.
        let starts = team.workloads.iter().map(|(_, holders)| fleet.window_of(&holders[0]).start);
        let mut jumps = calendar.jumps(&team.daily, starts.max()?, settings);
        jumps.retain(|jump| calendar.days[jump.day].span.end > start && !is_renaming(jump, &of_all));
        let subject = Subject { cluster: cluster.clone(), namespace: None, name, kind: "Team".into() };
        calendar.finding(&subject, &team, &jumps, settings)
    };
    teams.into_iter().filter_map(judge).collect()
}

/// A team that comes from nothing while the fleet holds no more than before has only been given its label.
fn is_renaming(jump: &Jump, of_all: &Daily) -> bool {
    let held = |day| of_all.get(&day).map_or(GpuTime::ZERO, |paid| paid.time);
    let before = held(jump.day - 1).max(held(jump.day - WEEK));
    jump.ratio.is_infinite() && held(jump.day) - before < jump.paid.time.scaled(0.5)
}

impl Jump {
    fn excess(&self) -> Amount {
        self.paid.scaled(1.0 - 1.0 / self.ratio)
    }
}

impl Calendar {
    fn by_team(&self, holders: &[Holder], settings: &Settings) -> BTreeMap<Name, Daily> {
        let mut teams = BTreeMap::<Name, Daily>::new();
        for Holder { node_ledger, pod, activity } in holders {
            for load in &activity.hours {
                let hour = Span::starting(Time(load.hour * Millis::HOUR.0), Millis::HOUR).intersect(pod.bound);
                let team = settings.teams.of(pod, hour.start).filter(|team| !team.is_empty());
                let daily = teams.entry(team.unwrap_or_else(|| NONE.into())).or_default();
                let (paid, first) = (
                    node_ledger.amount_during(hour, load.held),
                    self.days.partition_point(|day| day.span.end <= hour.start),
                );
                // In some time zones midnight is at half past.
                for (day, Day { span, .. }) in
                    (first..).zip(&self.days[first..]).take_while(|(_, day)| day.span.overlaps(hour))
                {
                    *daily.entry(day).or_default() +=
                        paid.scaled(span.intersect(hour).length().hours() / hour.length().hours());
                }
            }
        }
        teams
    }

    /// A day that is seen only in part is judged by that part.
    fn jumps(&self, daily: &Daily, known_from: Time, settings: &Settings) -> Vec<Jump> {
        let (limits, is_priced) =
            (&settings.rules.spend_jump, daily.values().all(|paid| paid.unpriced == GpuTime::ZERO));
        let figure = |paid: &Amount| if is_priced { paid.cost.amount() } else { paid.time.hours() };
        let mut whole = self.known.whole(|day| daily.get(&(day as usize)).map_or(0.0, figure));
        let unknown = self.days.partition_point(|day| day.span.start + Millis::HOUR < known_from);
        whole[..unknown].fill(None);
        let jump = |(&day, paid): (&usize, &Amount)| {
            let forecast = DailyForecast::fit(&whole[..day])?;
            let is_jump =
                figure(paid) > forecast.jump_above(day as i64, limits.factor.0).max(forecast.expected(day as i64));
            is_jump.then(|| Jump { day, paid: *paid, ratio: figure(paid) / forecast.expected(day as i64) })
        };
        daily
            .range(unknown + WEEK..)
            .filter(|(_, paid)| paid.time.hours() >= limits.gpu_hours.0)
            .filter_map(jump)
            .collect()
    }

    fn finding<'a>(
        &self,
        subject: &Subject,
        team: &Team<'_, 'a>,
        jumps: &[Jump],
        settings: &Settings,
    ) -> Option<Finding<'a>> {
        let latest = jumps.last()?;
        let rise = |(workload, holders): &(&Subject, &[Holder<'a>])| {
            let daily = self.by_team(holders, settings).remove(&subject.name)?;
            let before: Amount = daily.range(latest.day - WEEK..latest.day).map(|(_, paid)| *paid).sum();
            let rise = *daily.get(&latest.day)? - before.scaled(1.0 / WEEK as f64);
            let is_behind =
                rise.cost > latest.excess().cost.scaled(0.001) || rise.time > latest.excess().time.scaled(0.001);
            is_behind.then(|| (rise, Subject::clone(workload), holders.to_vec()))
        };
        let mut behind: Vec<_> = team.workloads.iter().filter_map(rise).collect();
        behind.sort_by_key(|(rise, ..)| Reverse((rise.cost, rise.time)));
        let (date, names) = (self.days[latest.day].date, listed(behind.iter().map(|(_, workload, _)| workload.path())));
        let size = match latest.ratio {
            ratio if ratio < 100.0 => format!("spent {ratio:.1} times its forecast"),
            _ => format!("held {:.0} GPU-hours, where next to none were forecast", latest.paid.time.hours()),
        };
        let earlier = listed(jumps[..jumps.len() - 1].iter().map(|jump| self.days[jump.day].date));
        let sentences = [
            Some(format!("On {date} it {size}.")),
            (!names.is_empty()).then(|| format!("The rise is in {names}.")),
            (!earlier.is_empty()).then(|| format!("It also jumped on {earlier}.")),
        ];
        let money = |cost: Money| Evidence::Number(cost.amount());
        let day = |jump: &Jump| {
            vec![
                ("day", Evidence::text(self.days[jump.day].date)),
                ("cost", money(jump.paid.cost)),
                ("expected", money(jump.paid.cost - jump.excess().cost)),
                ("gpu_hours", Evidence::Number(jump.paid.time.hours())),
            ]
        };
        let workload = |(rise, workload, _): &(Amount, Subject, _)| {
            vec![
                ("kind", Evidence::text(&workload.kind)),
                ("workload", Evidence::text(workload.path())),
                ("rise", money(rise.cost)),
            ]
        };
        let summary = sentences.into_iter().flatten().collect::<Vec<_>>().join(" ");
        // A jump of yesterday still counts as going on, so that an alert does not end at midnight.
        let lasts =
            |jump: &Jump| Span::starting(self.days[jump.day].span.start, Millis::DAY * 2).intersect(self.known.seen);
        let evidence = vec![
            ("days", Evidence::List(jumps.iter().map(day).collect())),
            ("workloads", Evidence::List(behind.iter().take(NAMED_WORKLOADS).map(workload).collect())),
        ];
        Some(Finding {
            evidence,
            during: jumps.iter().map(lasts).collect(),
            pods: behind.into_iter().flat_map(|(.., holders)| holders).collect(),
            ..Finding::new(RULE.name, subject, summary, jumps.iter().map(Jump::excess).sum())
        })
    }
}
