//! The sentences of `cost`.

use questions::{Focus, Measure, Part, Unit};

use super::{NAMED, listed, scope};
use crate::documents::{Amount, Cost, Row, Total, Units};
use crate::words::{MoneyFormat, compact, counted, gpus, hours, number, percent};

const UNALLOCATED: &str = "(unallocated)";

type CostAndCount = fn(&Units) -> Option<(f64, f64)>;

pub(super) fn told(cost: &Cost, focus: &Focus) -> String {
    let teller = CostSummary {
        cost,
        money_format: MoneyFormat::fitting(&cost.header.currency, cost.total.amount.cost),
        of: scope(&cost.header),
    };
    match focus {
        _ if cost.rows.is_empty() => format!("No {}{} fits that.", teller.noun(), teller.of),
        Focus::Count(measure) => {
            let count = cost.rows.iter().filter(|row| name(cost, row) != UNALLOCATED).count() + cost.omitted_rows;
            let figure = teller.figure(&cost.total, *measure).unwrap_or("not known".to_owned());
            let having = if *measure == Measure::Cost(Part::All) { "" } else { " with any such time" };
            format!(
                "That is {}{}{having}, in the whole window. Together, {} is {figure}.",
                counted(count, &teller.noun()),
                teller.of,
                title(*measure)
            )
        }
        Focus::RunRate => {
            let (whole, days) =
                (cost.total.amount, cost.header.window.as_ref().map_or(1.0, |window| window.hours / 24.0));
            let [day, month, year] = [1.0, 365.0 / 12.0, 365.0].map(|length| {
                let [cost, gpu_hours, unpriced_gpu_hours] =
                    [whole.cost, whole.gpu_hours, whole.unpriced_gpu_hours].map(|sum| sum * length / days);
                teller.money_format.worth(Amount { cost, gpu_hours, unpriced_gpu_hours })
            });
            format!(
                "A day{} cost {day} on average, over {} days. At that pace a month costs {month}, and a year {year}.",
                teller.of,
                compact(days)
            )
        }
        Focus::Ranking(Measure::Utilization) if cost.by == ["node"] && cost.is_least_first => {
            teller.ranking(Measure::Utilization)
                + " Time that no pod held is not part of that: ask which nodes waste the most."
        }
        Focus::Ranking(measure) => teller.ranking(*measure),
        Focus::ShareOf(names, measure) => teller.share(names, *measure),
        Focus::Unit(unit) => teller.unit(*unit, None),
        Focus::UnitRanking { unit, is_most } => teller.unit(*unit, Some(*is_most)),
        Focus::Total(measure) => teller.total(*measure),
        _ => teller.total(Measure::Cost(Part::All)),
    }
}

struct CostSummary<'a> {
    cost: &'a Cost,
    money_format: MoneyFormat<'a>,
    /// The filters, in words.
    of: String,
}

impl CostSummary<'_> {
    fn total(&self, measure: Measure) -> String {
        let Cost { total, rows, by, header, omitted_rows, .. } = self.cost;
        let figure = self.figure(total, measure).unwrap_or("not known".to_owned());
        let mut told = format!("{}{} is {figure}", capital(&title(measure)), self.of);
        if let Measure::Cost(part) = measure {
            let share = self.figure(total, Measure::CostShare(part)).filter(|_| part != Part::All);
            told += &share
                .map(|share| format!(", or {share} of {}", self.money_format.worth(total.amount)))
                .unwrap_or_default();
        }
        if let Measure::Hours(part) | Measure::Gpus(part) = measure {
            told +=
                &self.figure(total, Measure::Cost(part)).map(|cost| format!(", which cost {cost}")).unwrap_or_default();
        }
        told += ".";
        let is_holder = |column: &&String| {
            ["team!", "namespace!", "workload!", "pod!", "model!", "kind!"].iter().any(|key| column.starts_with(key))
        };
        if header.filters.iter().any(|filter| is_holder(&filter)) {
            told += " That also leaves out the time that no pod held.";
        }
        // A breakdown is sorted by cost or by time, so its first rows need not be the largest in this figure.
        if rows.len() + omitted_rows > 1 {
            let more = (rows.len() + omitted_rows).saturating_sub(NAMED);
            let named = rows.iter().take(NAMED).map(|row| {
                format!("{} {}", name(self.cost, row), self.figure(&row.total, measure).unwrap_or("unknown".to_owned()))
            });
            told += &format!(
                " By {}: {}.",
                listed(by, "and"),
                listed(named.chain((more > 0).then(|| format!("{more} more"))), "and")
            );
        } else if let [row] = &rows[..]
            && by[0] != "cluster"
            && !header.filters.iter().any(|filter| filter.starts_with(&format!("{}=", by[0])))
        {
            told += &format!(" All of it is of {} {}.", self.noun(), name(self.cost, row));
        }
        told
    }

    fn ranking(&self, measure: Measure) -> String {
        let (rows, omitted_rows) = (&self.cost.rows, self.cost.omitted_rows);
        let known: Vec<String> = rows
            .iter()
            .filter_map(|row| Some(format!("{} ({})", name(self.cost, row), self.figure(&row.total, measure)?)))
            .collect();
        let count = counted(rows.len() + omitted_rows, &self.noun());
        let Some(first) = known.first() else {
            return format!("{} is not known for any of {count}.", capital(&title(measure)));
        };
        let unknown = Some(rows.len() - known.len()).filter(|count| *count > 0);
        let unknown = unknown
            .map(|count| format!(" It is not known for {count}, which no pod held or which have no telemetry."))
            .unwrap_or_default();
        let order = if self.cost.is_least_first { "lowest" } else { "highest" };
        match &known[1..known.len().min(NAMED)] {
            [] if rows.len() + omitted_rows == 1 => {
                format!("One {}{} fits that, by {}: {first}.", self.noun(), self.of, title(measure))
            }
            [] => format!("Of {count}{} that fit, {} is {order} for {first}.{unknown}", self.of, title(measure)),
            next => format!(
                "Of {count}{} that fit, {} is {order} for {first}, then {}.{unknown}",
                self.of,
                title(measure),
                listed(next, "and")
            ),
        }
    }

    fn share(&self, names: &[String], measure: Measure) -> String {
        let is_named = |row: &&Row| {
            row.key.values().next().is_some_and(|value| {
                names.iter().any(|name| {
                    value == name || (self.cost.by[0] == "gpu-model" && value.starts_with(&format!("{name}-")))
                })
            })
        };
        let (part, whole) =
            (sum(self.cost.rows.iter().filter(is_named).map(|row| row.total.amount)), self.cost.total.amount);
        let (share, words) = match measure {
            Measure::Cost(_) => (
                part.cost / whole.cost,
                format!("the cost: {} of {}", self.money_format.worth(part), self.money_format.worth(whole)),
            ),
            _ => (
                part.gpu_hours / whole.gpu_hours,
                format!("the GPU-hours: {} of {}", hours(part.gpu_hours), hours(whole.gpu_hours)),
            ),
        };
        let share = Some(share)
            .filter(|share| share.is_finite())
            .map_or("an unknown share".to_owned(), |share| percent(Some(share)));
        format!("{} {} has {share} of {words}.", capital(&self.noun()), listed(names, "with"))
    }

    fn unit(&self, unit: Unit, is_most: Option<bool>) -> String {
        let is_served =
            self.cost.rows.iter().any(|row| row.total.units.is_some_and(|units| units.output_tokens.is_some()));
        let (what, of): (String, CostAndCount) = match unit {
            Unit::Request => ("a request".to_owned(), |units| units.cost_per_request.zip(units.requests)),
            Unit::Run => ("a run".to_owned(), |units| units.cost_per_run.zip(units.runs)),
            Unit::Step => ("a step".to_owned(), |units| units.cost_per_step.zip(units.steps)),
            Unit::Tokens(count) if is_served => {
                (tokens(count, "output"), |units| units.cost_per_1k_tokens.zip(units.output_tokens))
            }
            Unit::Tokens(count) | Unit::TrainingTokens(count) => {
                (tokens(count, "training"), |units| units.cost_per_1k_training_tokens.zip(units.training_tokens))
            }
        };
        let scale =
            if let Unit::Tokens(count) | Unit::TrainingTokens(count) = unit { f64::from(count) / 1000.0 } else { 1.0 };
        let price = |total: &Total| {
            let (units, (cost, count)) = (total.units?, of(&total.units?)?);
            let bound =
                if unit == Unit::Run && units.partial_runs.is_some_and(|runs| runs > 0.0) { "at least " } else { "" };
            Some((cost, format!("{bound}{}", self.money_format.exact(cost * scale)), count))
        };
        let mut rows: Vec<_> =
            self.cost.rows.iter().filter_map(|row| Some((name(self.cost, row), price(&row.total)?))).collect();
        let Some((_, whole, count)) = price(&self.cost.total).filter(|_| !rows.is_empty()) else {
            return format!(
                "The cost of {what}{} is not known, since none was counted with a price. `gpuspend doctor` names the metrics.",
                self.of
            );
        };
        if let Some(is_most) = is_most {
            rows.sort_by(|a, b| if is_most { b.1.0.total_cmp(&a.1.0) } else { a.1.0.total_cmp(&b.1.0) });
        }
        let named = listed(rows.iter().take(NAMED).map(|(name, unit_cost)| format!("{name} ({})", unit_cost.1)), "and");
        let whole =
            format!("{}{} cost {whole} on average, and {} were counted.", capital(&what), self.of, compact(count));
        match is_most {
            _ if rows.len() == 1 => whole,
            Some(is_most) => {
                format!("{}{} cost {} for {named}.", capital(&what), self.of, if is_most { "most" } else { "least" })
            }
            None => format!(
                "{whole} By {}: {named}{}.",
                self.noun(),
                if rows.len() > NAMED { ", among others" } else { "" }
            ),
        }
    }

    /// None where it is not known.
    fn figure(&self, total: &Total, measure: Measure) -> Option<String> {
        let ratio = |part: f64, whole: f64| (whole > 0.0).then(|| part / whole);
        // With no telemetry at all, no idleness is seen and none is ruled out.
        let is_blind = total.utilization.is_none() && total.buckets["unmeasured"].gpu_hours > 0.0;
        let of = |part: Part| Some(amount(total, part)).filter(|amount| !is_blind || amount.gpu_hours > 0.0);
        let (window, all) =
            (self.cost.header.window.as_ref().map_or(0.0, |window| window.hours), self.cost.total.amount);
        match measure {
            Measure::Cost(part) => Some(self.money_format.worth(of(part)?)),
            Measure::Hours(part) => Some(format!("{} GPU-hours", hours(of(part)?.gpu_hours))),
            Measure::Gpus(part) => ratio(of(part)?.gpu_hours, window).filter(|_| !self.cost.is_of_time()).map(compact),
            // Of itself, each row would have all.
            Measure::CostShare(Part::All) => ratio(total.amount.cost, all.cost).map(|share| percent(Some(share))),
            Measure::HoursShare(Part::All) => {
                ratio(total.amount.gpu_hours, all.gpu_hours).map(|share| percent(Some(share)))
            }
            Measure::CostShare(part) => ratio(of(part)?.cost, total.amount.cost).map(|share| percent(Some(share))),
            Measure::HoursShare(part) => {
                ratio(of(part)?.gpu_hours, total.amount.gpu_hours).map(|share| percent(Some(share)))
            }
            Measure::Peak => total.peak_gpus.map(|peak| format!("{} GPUs", gpus(peak))),
            Measure::NearPeak => total.p95_gpus.map(|peak| format!("{} GPUs", gpus(peak))),
            Measure::Energy => total.energy_kwh.map(|_| format!("{} kWh", crate::pages::cost::energy(total))),
            Measure::Goodput => total.units?.goodput.map(|share| percent(Some(share))),
            Measure::Utilization => total.utilization.map(|ratio| percent(Some(ratio))),
            Measure::Rate => ratio(total.amount.cost, total.amount.gpu_hours - total.amount.unpriced_gpu_hours)
                .map(|rate| self.money_format.exact(rate)),
        }
    }

    fn noun(&self) -> String {
        match &self.cost.by[..] {
            [key] if key != "hour-of-day" && !key.contains(':') => key.replace('-', " ").replace("gpu", "GPU"),
            _ => "row".to_owned(),
        }
    }
}

fn title(measure: Measure) -> String {
    let of = |part: Part| {
        match part {
            Part::All => "",
            Part::Unused => "unused ",
            Part::Waste => "wasted ",
            Part::Unheld => "unallocated or empty ",
            Part::Bucket(name) => return format!("{name} "),
        }
        .to_owned()
    };
    match measure {
        Measure::Cost(Part::All) => "the cost".to_owned(),
        Measure::Cost(Part::Waste) => "the waste".to_owned(),
        Measure::Cost(Part::Bucket("failed")) => "the cost of failed jobs".to_owned(),
        Measure::Cost(part) => format!("the cost of {}GPUs", of(part)),
        Measure::Hours(part) => format!("the {}GPU time", of(part)),
        Measure::Gpus(part) => format!("the mean number of {}GPUs", of(part)),
        Measure::CostShare(part) => format!("the {}share of the cost", of(part)),
        Measure::HoursShare(part) => format!("the {}share of the GPU time", of(part)),
        Measure::Utilization => "the utilization of held GPUs".to_owned(),
        Measure::Peak => "the peak held at once".to_owned(),
        Measure::NearPeak => "the 95th percentile held at once".to_owned(),
        Measure::Energy => "the GPUs' energy".to_owned(),
        Measure::Goodput => "the goodput of training".to_owned(),
        Measure::Rate => "the mean price of a GPU-hour".to_owned(),
    }
}

fn amount(total: &Total, part: Part) -> Amount {
    let buckets: &[&str] = match &part {
        Part::All => return total.amount,
        Part::Unused => &["underused", "idle", "failed", "unallocated", "empty"],
        Part::Waste => &["idle", "failed", "unallocated", "empty"],
        Part::Unheld => &["unallocated", "empty"],
        Part::Bucket(name) => std::slice::from_ref(name),
    };
    sum(buckets.iter().filter_map(|bucket| total.buckets.get(bucket).copied()))
}

fn sum(all: impl Iterator<Item = Amount>) -> Amount {
    all.fold(Amount::default(), |sum, amount| sum + amount)
}

fn name(cost: &Cost, row: &Row) -> String {
    cost.by.iter().filter_map(|key| row.key.get(key).cloned()).collect::<Vec<_>>().join(" / ")
}

fn tokens(count: u32, kind: &str) -> String {
    if count == 1 { format!("one {kind} token") } else { format!("{} {kind} tokens", number(count.into(), 0)) }
}

fn capital(text: &str) -> String {
    text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1)).collect()
}
