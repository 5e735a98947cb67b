//! A question of cost: its rows, its figure, their order and their bounds.

mod bounds;
mod measure;
mod rows;

use ledger::{Condition, Grouping, Key, NONE, UNALLOCATED};
use request::{Request, Selection};

use self::bounds::{Bound, take_bounds, take_limit};
use self::measure::{order, take_measure};
use self::rows::{HOLDERS, Rows, check_list};
use crate::filters::{Filters, ledger_key};
use crate::term::Term;
use crate::terms::{Found, Terms};
use crate::{Context, Focus, Measure, Part, Refusal};

/// A ranking with no number and no bound shows this many.
const USUAL_ROWS: usize = 20;

/// The request of `cost`, but for `filters`, which it may change.
pub(crate) fn take(terms: &mut Terms, filters: &mut Filters, context: Context) -> Result<(Request, Focus), Refusal> {
    check_share(terms)?;
    let counts_jobs = |pair: &[Found]| {
        ["most", "fewest"].iter().any(|word| pair[0].text.ends_with(word))
            && matches!(pair[1].term, Term::Kind(_))
            && pair[1].lead.is_empty()
    };
    if let Some(place) = terms.all.windows(2).position(counts_jobs) {
        return terms.refuse(place + 1, "can be counted, but rows can't be ranked by their number");
    }
    let cheap =
        terms.all.iter().find(|found| found.text.to_lowercase().starts_with("cheap")).map(|found| found.text.clone());
    let (is_hourly, is_usage) = (is_hourly_spend(terms), terms.has(&Term::Usage));
    let bounds = take_bounds(terms)?;
    let limit = take_limit(terms)?;
    let rows = Rows::take(terms, filters, context, bounds.iter().any(|bound| matches!(bound.of, Term::Percent(_))))?;
    let is_counted = rows.is_counted;
    if let Some(place) =
        terms.all.iter().position(|found| found.text == "requests").filter(|_| !terms.has(&Term::Money))
    {
        return terms
            .refuse(place, "may be those for GPUs, or those to a server. Write `GPU requests` or `cost per request`");
    }
    let unit = terms.take_one(|term| if let Term::Unit(unit) = term { Some(*unit) } else { None });
    let (measure, is_most) = take_measure(terms, &bounds, unit.is_some(), &rows)?;
    let is_most = is_most.or(limit.map(|_| true));
    // Having any idle time is having any idle cost.
    let measure = match measure {
        Measure::Hours(part) if is_counted && part != Part::All && bounds.is_empty() => Measure::Cost(part),
        // The largest share of the whole is the largest amount.
        Measure::CostShare(Part::All) if is_most.is_some() && rows.is_given => Measure::Cost(Part::All),
        Measure::HoursShare(Part::All) if is_most.is_some() && rows.is_given => Measure::Hours(Part::All),
        // `what does an H100 cost`.
        Measure::Cost(Part::All) if !rows.is_given && is_of_one_gpu(filters) => Measure::Rate,
        other => other,
    };
    let names_gpu = filters.all.iter().any(|condition| condition.key == "gpu-model")
        || rows.keys.iter().any(|key| key == "gpu-model");
    if measure == Measure::Rate && is_hourly && !names_gpu {
        let refusal = Refusal::new("hour", "could be of the clock or of a GPU");
        return Err(refusal.or_write(["day on average", "GPU hour"].map(str::to_owned)));
    }
    let has_part = matches!(measure, Measure::Cost(part) if part != Part::All);
    if is_counted && bounds.is_empty() && !has_part && (is_most.is_some() || measure == Measure::Utilization) {
        return Err(Refusal::of_all("to count them takes a bound, such as `under 30% utilization`"));
    }
    let is_ranked = is_most.is_some() || !bounds.is_empty();
    let is_list = is_ranked || (rows.is_asked && !rows.keys.is_empty());
    check_list(filters, &rows, is_ranked)?;

    let mut keys = rows.keys;
    let compared = filters.all.iter().find(|condition| {
        !condition.is_excluded
            && condition.values.len() > 1
            && (condition.key != "kind" || !condition.joints.is_empty())
    });
    if keys.is_empty() {
        let named =
            filters.all.iter().find(|condition| !condition.is_excluded).filter(|_| !is_ranked && unit.is_none());
        let usual = if is_ranked || unit.is_some() || measure == Measure::Goodput { "workload" } else { "cluster" };
        keys.push(compared.or(named).map_or(usual, |condition| &condition.key).to_owned());
    } else if is_ranked && keys.len() > 1 && (is_most.is_some() || bounds.is_empty()) {
        return Err(Refusal::new(
            &keys[1],
            "would need a ranking within each row. Ask for one key, or for a breakdown by both",
        ));
    }
    if let Some(word) = cheap.filter(|_| unit.is_none() && ["gpu-model", "capacity-type"].contains(&&*keys[0])) {
        return Err(Refusal::new(
            &word,
            "could be of the price or of the sum. Ask for the price per GPU hour by GPU model",
        ));
    }
    let mut grouping = Grouping {
        keys: keys.iter().map(|key| ledger_key(key)).collect::<Result<_, _>>()?,
        share_unallocated: terms.take(&[Term::Shared]),
        ..Grouping::default()
    };
    if let Some(unit) = unit {
        if limit.is_some() || !bounds.is_empty() {
            return Err(Refusal::of_all(
                "the cost of a unit can't be bounded or cut off. Ask for it by model or by workload",
            ));
        }
        let focus = is_most.map_or(Focus::Unit(unit), |is_most| Focus::UnitRanking { unit, is_most });
        return Ok((Request::Cost(Selection::default(), grouping), focus));
    } else if let Measure::CostShare(part) | Measure::HoursShare(part) = measure {
        if is_ranked {
            return Err(Refusal::of_all("rows can't be ranked by a share. Ask for the amount, or for utilization"));
        }
        return share(filters, measure, part, grouping, rows.is_given);
    }
    if is_list || (measure != Measure::Cost(Part::All) && !keys.iter().any(|key| is_of_time(key))) {
        (grouping.sort, grouping.is_reversed) = order(measure, is_most, &bounds, is_of_time(&keys[0]), is_ranked)?;
    }
    for Bound { of, is_above, value } in &bounds {
        let (bound, value) = match (of, is_above) {
            (Term::Percent(_), _) if !(0.0..=100.0).contains(value) => {
                return Err(Refusal::of_all("give a percentage from 0 to 100"));
            }
            (Term::Percent(_), true) => (&mut grouping.utilization_above, value / 100.0),
            (Term::Percent(_), false) => (&mut grouping.utilization_below, value / 100.0),
            (_, true) => (&mut grouping.above, *value),
            (_, false) => (&mut grouping.below, *value),
        };
        if bound.replace(value).is_some() {
            return Err(Refusal::of_all("one figure has two bounds on the same side. Give one"));
        }
    }
    if has_part && (is_list || is_counted) && is_most != Some(false) && grouping.above.or(grouping.below).is_none() {
        grouping.above = Some(0.0);
    }
    grouping.limit = limit.or((is_most.is_some() && bounds.is_empty() && !is_counted).then_some(USUAL_ROWS));
    let mut selection = Selection::default();
    let mut exclude = |key: &Key, value: &str| {
        selection.conditions.push(Condition { is_among: false, ..Condition::equal(key.clone(), value) })
    };
    // Time that no pod held is no team, and must not take a place in their ranking.
    let is_holder = |key: &str| HOLDERS.contains(&key) || key.starts_with("label:");
    let has_holder = filters.all.iter().any(|condition| is_holder(&condition.key));
    if (is_list || is_counted) && is_holder(&keys[0]) && !has_holder {
        exclude(&grouping.keys[0], UNALLOCATED);
    } else if measure == Measure::Gpus(Part::All) && is_usage && !has_holder {
        exclude(&Key::Team, UNALLOCATED);
    }
    if is_counted && keys[0] == "team"
        || (is_list || is_counted) && (keys[0] == "model" || keys[0].starts_with("label:"))
    {
        exclude(&grouping.keys[0], NONE);
    }
    let has_order = grouping.sort.is_some()
        && !matches!(measure, Measure::Hours(part) | Measure::Gpus(part) if part != Part::All)
        || matches!(measure, Measure::Cost(_));
    let is_plain_cost = !is_list && measure == Measure::Cost(Part::All);
    let focus = match is_counted {
        false if is_plain_cost && !rows.is_given && terms.take(&[Term::RunRate]) => Focus::RunRate,
        true => Focus::Count(if has_part { measure } else { Measure::Cost(Part::All) }),
        false if is_plain_cost && keys == ["day"] && terms.take(&[Term::Average]) => Focus::RunRate,
        false if is_list && has_order => Focus::Ranking(measure),
        false => Focus::Total(measure),
    };
    Ok((Request::Cost(selection, grouping), focus))
}

/// Rows have a share of their own cost, and together of the whole, but none of each other or of the waste.
fn check_share(terms: &Terms) -> Result<(), Refusal> {
    let is_rows = |term: &Term| matches!(term, Term::Key(_) | Term::Keys(_) | Term::Kind(_) | Term::Who);
    let whole = terms.position(|term| *term == Term::Share).map(|index| index + 1);
    match whole.filter(|index| terms.all.get(*index).is_some_and(|found| found.lead.iter().any(|word| word == "of"))) {
        Some(place) if matches!(terms.term(place), Some(Term::Keys(_) | Term::Kind(_))) => {
            terms.refuse(place, "can be counted, but not as a share. Ask `how many`")
        }
        Some(place) if matches!(terms.term(place), Some(Term::Part(_))) && terms.any(is_rows) => {
            terms.refuse(place, "could be the part or the whole. Ask for a breakdown")
        }
        _ => Ok(()),
    }
}

fn is_of_one_gpu(filters: &Filters) -> bool {
    let is_one = |found: &Found| found.lead.last().is_some_and(|word| word == "a" || word == "an");
    matches!(&filters.all[..], [only] if only.key == "gpu-model" && !only.is_excluded && is_one(&only.first))
}

/// `what do we spend per hour`, which is not the price of one GPU.
fn is_hourly_spend(terms: &Terms) -> bool {
    let is_of_clock =
        |text: &str| ["per hour", "an hour", "hourly cost"].iter().any(|phrase| phrase.eq_ignore_ascii_case(text));
    terms.all.iter().any(|found| is_of_clock(&found.text))
        && !terms.all.iter().any(|found| found.lead.ends_with(&["a", "gpu"].map(String::from)))
}

/// A share of the whole needs the whole, so what it is the share of is no filter.
fn share(
    filters: &mut Filters,
    measure: Measure,
    part: Part,
    mut grouping: Grouping,
    has_rows: bool,
) -> Result<(Request, Focus), Refusal> {
    let chosen: Vec<usize> = (0..filters.all.len()).filter(|index| !filters.all[*index].is_excluded).collect();
    let is_whole = |index: &usize| part != Part::All && !filters.all[*index].follows_part;
    match chosen[..] {
        _ if chosen.iter().all(is_whole) && (part != Part::All || has_rows) => {
            Ok((Request::Cost(Selection::default(), grouping), Focus::Total(measure)))
        }
        [only] if !has_rows && filters.all.len() == 1 => {
            let condition = filters.all.remove(only);
            grouping.keys = vec![ledger_key(&condition.key)?];
            let of = if matches!(measure, Measure::CostShare(_)) { Measure::Cost(part) } else { Measure::Hours(part) };
            if part == Part::All {
                return Ok((Request::Cost(Selection::default(), grouping), Focus::ShareOf(condition.values, of)));
            }
            Err(Refusal::new(&condition.first.text, "could be the part or the whole. Ask for a breakdown"))
        }
        _ => Err(Refusal::of_all("it is not clear what that is a share of. Ask for a breakdown")),
    }
}

fn is_of_time(key: &str) -> bool {
    ["day", "week", "month", "hour-of-day"].contains(&key)
}
