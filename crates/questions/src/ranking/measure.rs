//! The figure that is asked for, and the order by it.

use ledger::Sort;

use super::bounds::Bound;
use super::is_of_time;
use super::rows::Rows;
use crate::term::Term;
use crate::terms::{Found, Terms};
use crate::words::is_in;
use crate::{Measure, Part, Refusal};

/// The figure, and whether its most or its least comes first. Words for any other figure are left, to be refused.
pub(super) fn take_measure(
    terms: &mut Terms,
    bounds: &[Bound],
    is_of_unit: bool,
    rows: &Rows,
) -> Result<(Measure, Option<bool>), Refusal> {
    use Term::{Average, Best, Expensive, Gpus, Hours, Least, Money, Most, Top, Usage, Utilization, Worst};
    let has_percent = bounds.iter().any(|bound| matches!(bound.of, Term::Percent(_)));
    let has_amount = bounds.iter().any(|bound| !matches!(bound.of, Term::Percent(_)));
    let mut is_most =
        terms.take_one(|other| [Least, Most].iter().position(|term| term == other)).map(|index| index == 1);
    let is_top = terms.take(&[Top]);
    if is_of_unit {
        is_most = is_most
            .or((terms.has(&Expensive) && rows.is_given).then_some(true))
            .or(terms.take(&[Best]).then_some(false));
        // `the most tokens` is no question of what they cost.
        if !terms.take(&[Money, Expensive]) && (is_most.is_some() || is_top) {
            return Err(Refusal::of_all("rows can be ranked by the cost of a unit, but not by their number"));
        }
        terms.take(&[Average, Gpus, Term::Rate, Usage]);
        return Ok((Measure::Cost(Part::All), is_most));
    }
    // `how many hours did it draw` is not about power.
    if terms.has(&Hours) {
        terms.all.retain(|found| !is_in("draw draws drew drawn", &found.text));
    }
    // `the highest number of GPUs in use`, of the fleet or of each day.
    let is_of_holders = rows.keys.iter().any(|key| !is_of_time(key));
    if rows.counts_gpus
        && !rows.is_counted
        && !is_of_holders
        && is_most == Some(true)
        && !terms.any(|term| matches!(term, Hours | Term::Part(_) | Term::Peak(_)))
    {
        terms.all.push(Found::implied(Term::Peak(Measure::Peak), ""));
        is_most = is_most.filter(|_| rows.is_asked);
    }
    if let Some(measure) = terms.take_one(other_measure) {
        if !bounds.is_empty() {
            return Err(Refusal::of_all("only cost, GPU-hours and utilization can be bounded. Ask for a ranking"));
        }
        let is_best =
            terms.take_one(|other| [Worst, Best].iter().position(|term| term == other)).map(|index| index == 1);
        terms.take(&[Gpus, Usage, Term::Training]);
        terms.all.retain(|found| {
            measure != Measure::Energy
                || !["spen", "eat", "ate", "burn"].iter().any(|verb| found.text.starts_with(verb))
        });
        terms.take(if measure == Measure::Goodput { &[Average, Term::Share, Hours] } else { &[] });
        // In `the most GPUs at once`, the most is the peak.
        let is_most = is_most
            .filter(|is_most| rows.is_given || !is_most)
            .or(rows.is_asked.then_some(true).filter(|_| measure == Measure::Peak));
        return Ok((measure, is_most.or(is_best.filter(|_| measure == Measure::Goodput)).or(is_top.then_some(true))));
    }
    // `who makes the best use of its GPUs`.
    if terms.has(&Best) && terms.take(&[Usage]) {
        terms.all.push(Found::implied(Utilization, ""));
    }
    let names_utilization = terms.has(&Utilization) || terms.has(&Term::Underused);
    let is_of_other = terms.any(|term| matches!(term, Term::Part(_) | Term::Share | Hours))
        || (terms.has(&Money) && !has_amount && is_most.is_none() && !is_top);
    if has_percent && !names_utilization && is_of_other {
        return Err(Refusal::of_all("a percentage can only bound utilization. Write `under 10% utilization`"));
    }
    if is_most != Some(false) && terms.take(&[Term::Overprovisioned]) {
        terms.take(&[Gpus, Money, Worst, Hours, Term::Part(Part::Waste)]);
        return Ok((Measure::Cost(Part::Unused), Some(true)));
    }
    let is_underused = is_most != Some(false) && terms.take(&[Term::Underused]);
    // In `the least utilized that cost over $500`, the money is the bound's.
    let is_of_amount =
        terms.any(|term| matches!(term, Expensive | Term::Part(_) | Hours)) || (terms.has(&Money) && !has_amount);
    if is_underused && is_of_amount && !has_percent {
        terms.all.push(Found::implied(Term::Part(Part::Bucket("underused")), "underused"));
    } else if is_underused
        || (terms.has(&Utilization) || has_percent) && (!is_of_amount || (is_most.is_none() && !is_top && !has_percent))
    {
        let praises = |found: &Found| {
            found.term == Utilization && ["efficient", "well u"].iter().any(|word| found.text.starts_with(word))
        };
        let is_praised = rows.is_asked && terms.all.iter().any(praises);
        let (is_best, is_worst) = (terms.take(&[Best]) || is_praised, terms.take(&[Worst]) || is_underused);
        terms.take(&[Utilization, Usage, Gpus, Average, Term::Share, Money]);
        terms.all.retain(|found| found.text != "working");
        let is_most = if is_worst { Some(false) } else { is_most.or((is_best || is_top).then_some(true)) };
        return Ok((Measure::Utilization, is_most));
    } else if has_percent {
        terms.take(&[Utilization, Average]);
    }
    let part = terms.take_one(|term| if let Term::Part(part) = term { Some(*part) } else { None });
    let is_worst = !terms.has(&Money) && terms.take(&[Worst]) || part.is_some() && terms.take(&[Worst]);
    let (part, is_expensive) =
        (part.unwrap_or(if is_worst { Part::Unused } else { Part::All }), terms.take(&[Expensive]));
    let is_most = is_most.or((is_top || is_worst || (is_expensive && rows.is_given)).then_some(true));
    // `burning the most hours` is not about money.
    if terms.has(&Hours) {
        terms.all.retain(|found| !found.text.starts_with("burn"));
    }
    let is_money =
        terms.take(&[Money]) || is_expensive || bounds.iter().any(|bound| matches!(bound.of, Term::Amount(_)));
    let is_hours = (!is_money || is_most.is_none() && !has_amount) && terms.take(&[Hours]);
    let ends_in_used = terms.all.last().is_some_and(|found| found.text == "used" && !found.lead.is_empty());
    let (names_gpus, is_usage) = (terms.take(&[Gpus]), terms.take(&[Usage]));
    let measure = if terms.take(&[Term::Share]) {
        let part = if part == Part::All && is_usage && !rows.is_given && (names_gpus || ends_in_used) {
            Part::Bucket("used")
        } else {
            part
        };
        if is_money || !(is_hours || names_gpus || is_usage) {
            Measure::CostShare(part)
        } else {
            Measure::HoursShare(part)
        }
    } else if part == Part::All && is_most.is_none() && bounds.is_empty() && terms.take(&[Term::Rate]) {
        terms.take(&[Average]);
        Measure::Rate
    } else if rows.counts_gpus && !rows.is_counted && !is_hours && !is_money {
        terms.take(&[Average]);
        Measure::Gpus(part)
    } else if is_hours || (!is_money && part == Part::All && (is_usage || names_gpus)) {
        Measure::Hours(part)
    } else {
        Measure::Cost(part)
    };
    Ok((measure, is_most))
}

fn other_measure(term: &Term) -> Option<Measure> {
    match term {
        Term::Peak(measure) => Some(*measure),
        Term::Energy => Some(Measure::Energy),
        Term::Goodput => Some(Measure::Goodput),
        _ => None,
    }
}

/// The order of the rows, and whether it is reversed.
pub(super) fn order(
    measure: Measure,
    is_most: Option<bool>,
    bounds: &[Bound],
    is_of_time: bool,
    is_ranked: bool,
) -> Result<(Option<Sort>, bool), Refusal> {
    let sort = match measure {
        Measure::Utilization => Sort::Utilization,
        Measure::Peak => Sort::Peak,
        Measure::Energy => Sort::Energy,
        Measure::Goodput => Sort::Goodput,
        Measure::NearPeak if is_ranked => {
            return Err(Refusal::of_all("rows can be ranked by their peak, but not by p95"));
        }
        Measure::Hours(Part::All) | Measure::Gpus(Part::All) => Sort::Hours,
        Measure::Cost(Part::Unused) => Sort::Unused,
        Measure::Cost(Part::Waste) => Sort::Waste,
        Measure::Cost(Part::Unheld) => Sort::Unheld,
        Measure::Cost(Part::Bucket(bucket)) => Sort::named(bucket)
            .ok_or_else(|| Refusal::of_all(format!("rows can't be ranked by their {bucket} cost")))?,
        Measure::Cost(Part::All) => Sort::Cost,
        _ if is_ranked => return Err(Refusal::of_all("waste is ranked by its cost, and not by its hours")),
        // So that the table has that column.
        Measure::Hours(part) | Measure::Gpus(part) => {
            return order(Measure::Cost(part), None, bounds, is_of_time, false);
        }
        _ => return Ok((None, false)),
    };
    let is_from_above = measure == Measure::Utilization && matches!(bounds, [Bound { is_above: true, .. }]);
    let is_reversed = is_most.or(is_from_above.then_some(true)).is_some_and(|is_most| is_most == sort.is_ascending());
    Ok(((sort != Sort::Cost || is_of_time).then_some(sort), is_reversed))
}
