//! An audit as Prometheus' text format. The number of series has a bound, whatever the fleet.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::documents::{Audit, Finding, Queues, Row};

/// For each rule.
const MOST_ONGOING: usize = 20;
const MOST_BUDGETS: usize = 200;
const MOST_QUEUES: usize = 200;
const LONGEST_LABEL: usize = 253;
const HOUR: f64 = 3600.0;

/// The text of one scrape.
#[derive(Default)]
pub struct Metrics(pub String);

/// Labels, and a value.
type Sample<'a> = (Vec<(&'a str, &'a str)>, f64);

impl Metrics {
    /// Adds a metric with one series, unless its value is not known.
    pub fn single(&mut self, name: &str, help: &str, value: Option<f64>) {
        self.family(name, help, value.map(|value| (Vec::new(), value)));
    }

    /// Adds a metric. It is a counter if its name says so.
    pub fn family<'a>(&mut self, name: &str, help: &str, samples: impl IntoIterator<Item = Sample<'a>>) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        // Labels that were cut may have become equal, and a scrape with a series twice is dropped.
        let series: BTreeMap<String, f64> =
            samples.into_iter().map(|(labels, value)| (spelled(&labels), value)).collect();
        if !series.is_empty() {
            let _ = writeln!(self.0, "# HELP gpuspend_{name} {help}\n# TYPE gpuspend_{name} {kind}");
        }
        series.iter().for_each(|(labels, value)| _ = writeln!(self.0, "gpuspend_{name}{labels} {}", value + 0.0));
    }

    /// Adds the figures of `audit`. `payers` are its rows by cluster and team.
    pub fn add(&mut self, audit: &Audit, payers: &[Row]) {
        self.add_payers(payers);
        let kpis = || audit.kpis.iter().map(|(name, kpi)| (vec![("kpi", *name)], kpi));
        self.family("kpi", "Each KPI that is known.", kpis().filter_map(|(labels, kpi)| Some((labels, kpi.value?))));
        self.family(
            "kpi_target",
            "The bound that a KPI should keep to.",
            kpis().filter_map(|(labels, kpi)| Some((labels, kpi.target?))),
        );
        self.add_findings(&audit.findings.iter().filter(|finding| finding.intended.is_none()).collect::<Vec<_>>());
        let plan = audit.plan.as_ref().filter(|headline| headline.totals.monthly_cost > 0.0);
        self.single(
            "plan_monthly_cost",
            "A month of the fleet, before the plan.",
            plan.map(|headline| headline.totals.monthly_cost),
        );
        let steps =
            plan.into_iter().flat_map(|headline| &headline.steps).map(|step| (step.action, step.monthly_saving));
        self.family(
            "plan_monthly_saving",
            "What the plan's steps save in a month. These add up.",
            summed("action", steps),
        );
        let at_renewal = plan.map(|headline| headline.totals.monthly_saving_at_renewal);
        self.single("plan_monthly_saving_at_renewal", "What they save beyond that, once terms end.", at_renewal);
        for (name, period, is_monthly) in [("budget", "month", true), ("quarter_budget", "quarter", false)] {
            let budgets = audit.budgets.iter().filter(|budget| budget.monthly.is_some() == is_monthly);
            let budgets = budgets.take(MOST_BUDGETS).map(|budget| (vec![("team", &*budget.team)], budget));
            let limits = budgets.clone().map(|(labels, budget)| (labels, budget.limit));
            self.family(name, &format!("A team's budget for the {period}."), limits);
            let forecasts = budgets.filter_map(|(labels, budget)| Some((labels, budget.forecast?)));
            self.family(&format!("{name}_forecast"), &format!("Its spend at the {period}'s end."), forecasts);
        }
        self.family(
            "gaps",
            "What could not be seen.",
            summed("code", audit.header.gaps.iter().map(|gap| (&*gap.code, 1.0))),
        );
    }

    /// Adds the figures of the queues that have most waiting.
    pub fn add_queues(&mut self, queues: &Queues) {
        let rows = || {
            queues
                .queues
                .iter()
                .take(MOST_QUEUES)
                .map(|row| (vec![("cluster", &*row.cluster), ("queue", &*row.name)], row))
        };
        self.family(
            "queue_quota_gpus",
            "A queue's own GPUs.",
            rows().filter_map(|(labels, row)| Some((labels, row.quota_gpus?))),
        );
        self.family(
            "queue_gpu_seconds",
            "The GPU time that it held in the window.",
            rows().map(|(labels, row)| (labels, row.gpu_hours * HOUR)),
        );
        let waits = rows().filter_map(|(labels, row)| Some((labels, row.wait_hours?.mean * HOUR)));
        self.family("queue_mean_wait_seconds", "The mean wait of its jobs in the window.", waits);
        let causes = rows().flat_map(|(labels, row)| {
            row.waiting_gpu_hours
                .by_cause()
                .map(|(cause, hours)| ([labels.clone(), vec![("cause", cause)]].concat(), hours * HOUR))
        });
        self.family("queue_waiting_gpu_seconds", "The GPU time that its jobs waited for in the window.", causes);
        self.single(
            "idle_while_waiting_cost",
            "The cost of the free GPUs that waiting jobs could have used.",
            Some(queues.idle_while_waiting.cost),
        );
    }

    fn add_payers(&mut self, payers: &[Row]) {
        fn labels(row: &Row) -> Vec<(&str, &str)> {
            row.key.iter().map(|(key, value)| (&**key, &**value)).collect()
        }
        let buckets = || {
            payers.iter().flat_map(|row| {
                row.total
                    .buckets
                    .iter()
                    .map(move |(name, amount)| ([labels(row), vec![("bucket", *name)]].concat(), amount))
            })
        };
        self.family("cost", "The cost of the window.", buckets().map(|(labels, amount)| (labels, amount.cost)));
        self.family(
            "gpu_seconds",
            "The GPU time of the window.",
            buckets().map(|(labels, amount)| (labels, amount.gpu_hours * HOUR)),
        );
        let unpriced = payers.iter().map(|row| (labels(row), row.total.amount.unpriced_gpu_hours * HOUR));
        self.family("unpriced_gpu_seconds", "The part of that which has no price, and is in no cost.", unpriced);
        let utilized = payers.iter().filter_map(|row| Some((labels(row), row.total.utilization?)));
        self.family("utilization_ratio", "Utilized time over held time that was measured, in the window.", utilized);
    }

    fn add_findings(&mut self, findings: &[&Finding]) {
        self.family(
            "findings",
            "The findings that are not intended.",
            summed("rule", findings.iter().map(|finding| (finding.rule, 1.0))),
        );
        let stakes = findings.iter().map(|finding| (finding.rule, finding.at_stake.cost));
        self.family(
            "findings_cost",
            "What they have at stake in the window. Rules overlap: never sum them.",
            summed("rule", stakes),
        );
        let mut ongoing: Vec<(&Finding, f64)> =
            findings.iter().filter_map(|finding| Some((*finding, finding.ongoing_hours?))).collect();
        ongoing
            .sort_by(|(a, _), (b, _)| a.rule.cmp(b.rule).then(b.at_stake.gpu_hours.total_cmp(&a.at_stake.gpu_hours)));
        let largest =
            ongoing.chunk_by(|a, b| a.0.rule == b.0.rule).flat_map(|of_rule| of_rule.iter().take(MOST_ONGOING));
        let samples = largest.map(|(Finding { rule, subject, .. }, hours)| {
            let place =
                [("cluster", &*subject.cluster), ("namespace", subject.namespace.as_deref().unwrap_or_default())];
            (
                [&[("rule", *rule)][..], &place, &[("kind", &*subject.kind), ("name", &*subject.name)]].concat(),
                hours * HOUR,
            )
        });
        self.family(
            "ongoing_waste_seconds",
            "How long a workload has been idle, a node empty, or a team's spend high, as the data ends.",
            samples,
        );
    }
}

fn summed<'a>(label: &'a str, parts: impl Iterator<Item = (&'a str, f64)>) -> impl Iterator<Item = Sample<'a>> {
    let mut sums: BTreeMap<&str, f64> = BTreeMap::new();
    parts.for_each(|(value, part)| *sums.entry(value).or_default() += part);
    sums.into_iter().map(move |(value, sum)| (vec![(label, value)], sum))
}

fn spelled(labels: &[(&str, &str)]) -> String {
    let pair = |(name, value): &(&str, &str)| {
        let value = crate::words::shortened(value, LONGEST_LABEL);
        format!("{name}=\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
    };
    if labels.is_empty() {
        String::new()
    } else {
        format!("{{{}}}", labels.iter().map(pair).collect::<Vec<_>>().join(","))
    }
}
