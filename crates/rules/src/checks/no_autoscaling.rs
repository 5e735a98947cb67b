use std::collections::{BTreeMap, BTreeSet};

use ledger::{Amount, HourlyLoad, NodeLedger};
use model::{Cluster, GpuTime, Millis, Span, Time};
use settings::{RuleName, Settings};

use crate::finding::percent;
use crate::fleet::{Fleet, Holder, pool_of};
use crate::{Category, Evidence, Finding, Rule, Subject, Verdicts};

pub(super) const RULE: Rule = Rule {
    name: RuleName::NoAutoscaling,
    category: Category::Compute,
    title: "The size stays fixed while the load rises and falls",
    subject: "pool; else workload",
    action: "autoscale",
    fires_when: "Over a day or more, its size moves by 10% at most, under 50% of that size is utilized, and its load \
                 falls by 40% or more from its busiest hour of the day, or its busiest day, to its quietest. A \
                 workload is reported only if it has replicas to spare and its pool is not reported.",
    why: "A fixed size is chosen for the peak, and is paid for through every night and weekend.",
    at_stake: "The cost of the GPUs beyond those that would have carried each hour's load at 70% utilization.",
    fix: "Scale replicas on GPU load or on the queue, with KEDA or a HorizontalPodAutoscaler, and let the nodes follow. \
          A new replica takes minutes to load its model, so a sudden burst is served slowly at first.",
    settings: "[rules.no-autoscaling]\nutilization_below = 0.5\nsize_moves_at_most = 0.1\nload_falls_by = 0.4",
    needs_history: true,
    needs_telemetry: true,
    optional: None,
    check,
};

const HOURS_A_DAY: i64 = 24;
/// A day, less the partial hours at the ends of a window.
const FEWEST_HOURS: usize = 23;
/// A swing smaller than this share of the size would not move an autoscaler.
const LEAST_SWING: f64 = 0.1;

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    let of_pool = |(subject, node_ledgers): (&Subject, &Vec<&'a NodeLedger<'a>>)| {
        let sizes = node_ledgers
            .iter()
            .map(|node_ledger| (node_ledger.node.life, f64::from(node_ledger.node.machine.gpu_count)));
        let holders: Vec<Holder> = node_ledgers.iter().flat_map(|node_ledger| Holder::all_on(node_ledger)).collect();
        let paid = node_ledgers
            .iter()
            .map(|node_ledger| node_ledger.amount(node_ledger.node.gpu_time(node_ledger.node.life)))
            .sum();
        let profile = Profile::of(sizes, &holders, &node_ledgers[0].node.cluster);
        Some(Finding {
            nodes: node_ledgers.clone(),
            ..profile.judge(subject, usual_replica(&holders), paid, fleet.settings)?
        })
    };
    let mut findings: Vec<Finding> = fleet.pools.iter().filter_map(of_pool).collect();

    let reported: BTreeSet<Subject> = findings.iter().map(|finding| finding.subject.clone()).collect();
    for (subject, holders) in &fleet.workloads {
        let (first, workload) = (holders[0], &holders[0].pod.workload);
        let has_replicas = !(first.pod.is_batch || workload.is_bare_pod() || workload.is_node_agent());
        if has_replicas && !holders.iter().all(|holder| reported.contains(&pool_of(holder.node_ledger))) {
            let sizes =
                holders.iter().flat_map(|holder| &holder.pod.holdings).map(|holding| (holding.span, holding.share));
            let profile = Profile::of(sizes, holders, &first.node_ledger.node.cluster);
            let finding =
                profile.judge(subject, usual_replica(holders), holders.iter().map(Holder::paid).sum(), fleet.settings);
            findings
                .extend(finding.map(|finding| with_autoscaler(Finding { pods: holders.clone(), ..finding }, first)));
        }
    }
    Verdicts { findings, ..Verdicts::default() }
}

/// A workload that has an autoscaler and does not move needs other bounds or another metric, not a second one.
fn with_autoscaler<'a>(mut finding: Finding<'a>, holder: Holder) -> Finding<'a> {
    let mut autoscalers = holder.node_ledger.node.cluster.controls.iter().flat_map(|controls| &controls.autoscalers);
    if let Some(autoscaler) = autoscalers.find(|autoscaler| autoscaler.target == holder.pod.workload) {
        let (kind, name, (fewest, most)) = (&autoscaler.kind, &autoscaler.name, autoscaler.replicas);
        finding.summary += &format!(" Its {kind} {name} allows {fewest} to {most} replicas.");
        finding.evidence.push(("autoscaler", Evidence::text(format!("{kind}/{name}"))));
    }
    finding
}

/// The GPUs that the median pod holds: a size can't follow the load more finely than that.
fn usual_replica(holders: &[Holder]) -> f64 {
    let at_first = |holder: &Holder| {
        let (holdings, start) = (&holder.pod.holdings, holder.pod.holdings.first()?.span.start);
        Some(holdings.iter().filter(|holding| holding.span.contains(start)).map(|holding| holding.share).sum())
    };
    let mut sizes: Vec<f64> = holders.iter().filter_map(at_first).collect();
    sizes.sort_by(f64::total_cmp);
    sizes.get(sizes.len() / 2).copied().unwrap_or(1.0)
}

/// Size and load, in GPUs, in each whole hour in which both are known.
struct Profile(Vec<Hour>);

struct Hour {
    number: i64,
    size: f64,
    load: f64,
    is_held: bool,
}

impl Profile {
    fn of(sizes: impl Iterator<Item = (Span, f64)> + Clone, holders: &[Holder], cluster: &Cluster) -> Self {
        let hour_of = |time: Time| time.0.div_euclid(Millis::HOUR.0);
        let span_of = |hour: i64| Span::starting(Time(hour * Millis::HOUR.0), Millis::HOUR);
        let life = sizes.clone().map(|(span, _)| span).reduce(Span::hull).unwrap_or_default();
        let first = hour_of(life.start);
        let mut hours = vec![(0.0, HourlyLoad::default()); (hour_of(life.end) - first + 1) as usize];
        for (span, gpu_count) in sizes {
            for hour in hour_of(span.start)..=hour_of(span.end) {
                hours[(hour - first) as usize].0 += gpu_count * span.intersect(span_of(hour)).length().hours();
            }
        }
        holders
            .iter()
            .flat_map(|holder| &holder.activity.hours)
            .for_each(|load| hours[(load.hour - first) as usize].1.add(load));

        let known = (first..).zip(hours).filter_map(|(number, (size, load))| {
            let span = span_of(number);
            let is_seen = life.intersect(span) == span && cluster.observed.length_within(span) == Millis::HOUR;
            // What little was not measured is taken to have been as busy as the rest.
            let scale = load.held.over(load.measured).unwrap_or(1.0);
            let is_measured = load.measured + load.measured >= load.held;
            (is_seen && is_measured).then(|| Hour {
                number,
                size,
                load: load.utilized.hours() * scale,
                is_held: load.held > GpuTime::ZERO,
            })
        });
        Self(known.collect())
    }

    /// `unit` is the size, in GPUs, by which the subject can grow and shrink.
    fn judge<'a>(&self, subject: &Subject, unit: f64, paid: Amount, settings: &Settings) -> Option<Finding<'a>> {
        let thresholds = &settings.rules.no_autoscaling;
        let mut sizes: Vec<f64> = self.0.iter().map(|hour| hour.size).collect();
        if sizes.len() < FEWEST_HOURS {
            return None;
        }
        sizes.sort_by(f64::total_cmp);
        // The extremes are left out: a rollout or a node's replacement changes the size for a moment.
        let (small, large) = (sizes[sizes.len() / 20], sizes[sizes.len() - 1 - sizes.len() / 20]);
        let all_size: f64 = sizes.iter().sum();
        let utilization = self.0.iter().map(|hour| hour.load).sum::<f64>() / all_size;
        let zone_hours =
            i64::from(settings.zone().to_offset(Time(self.0[0].number * Millis::HOUR.0).timestamp()).seconds()) / 3600;
        let cycles = [
            ("day", self.swing(|hour| hour % HOURS_A_DAY, 1)),
            ("week", self.swing(|hour| (hour + zone_hours) / HOURS_A_DAY, FEWEST_HOURS)),
        ];
        let varies =
            |(trough, peak): (f64, f64)| peak - trough >= (peak * thresholds.load_falls_by.0).max(large * LEAST_SWING);
        let (cycle, (trough, peak)) = cycles.into_iter().find(|(_, swing)| varies(*swing))?;

        let needed = |hour: &Hour| {
            (hour.load / settings.plan.target_load.0 / unit).ceil().max(if hour.is_held { 1.0 } else { 0.0 }) * unit
        };
        let spare: f64 = self.0.iter().map(|hour| (hour.size - needed(hour)).max(0.0)).sum();
        let is_fixed = large - small <= large * thresholds.size_moves_at_most.0;
        if !(is_fixed && utilization < thresholds.utilization_below.0 && spare >= unit) {
            return None;
        }
        let size = sizes[sizes.len() / 2];
        let summary = format!(
            "Its GPU count stays at {} while its load moves between {} and {} of that over the {cycle}, and is {} utilized.",
            (size * 100.0).round() / 100.0,
            percent(trough / size),
            percent(peak / size),
            percent(utilization),
        );
        let evidence = vec![
            ("gpus", Evidence::Number(size)),
            ("utilization", Evidence::Number(utilization)),
            ("cycle", Evidence::text(cycle)),
            ("trough_gpus", Evidence::Number(trough)),
            ("peak_gpus", Evidence::Number(peak)),
            ("spare_gpu_hours", Evidence::Number(spare)),
        ];
        let at_stake = paid.scaled((spare / paid.time.hours()).min(1.0));
        Some(Finding { evidence, ..Finding::new(RULE.name, subject, summary, at_stake) })
    }

    /// The lowest and highest mean load of the groups of hours that have `fewest` hours or more.
    fn swing(&self, group_of: impl Fn(i64) -> i64, fewest: usize) -> (f64, f64) {
        let mut groups: BTreeMap<i64, (f64, usize)> = BTreeMap::new();
        for hour in &self.0 {
            let (sum, count) = groups.entry(group_of(hour.number)).or_default();
            (*sum, *count) = (*sum + hour.load, *count + 1);
        }
        let means = groups.into_values().filter(|(_, count)| *count >= fewest).map(|(sum, count)| sum / count as f64);
        means.fold((f64::INFINITY, 0.0), |(low, high), mean| (low.min(mean), high.max(mean)))
    }
}
