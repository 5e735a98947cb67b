//! A question of cost: its rows, its figure, their order and their bounds.

use crate::filters::Filters;
use crate::terms::{Term, Terms};
use crate::{Context, Focus, Measure, Parameter, Part, Refusal};

/// A ranking with no number and no bound shows this many.
const USUAL_ROWS: usize = 20;
const HOLDERS: [&str; 6] = ["team", "namespace", "workload", "pod", "model", "kind"];
/// The flags' bounds are strict, and the JSON has six decimals.
const HAIR: f64 = 1e-6;

/// The parameters of `cost`, but for `filters`, which it may change.
pub(crate) fn take(
    terms: &mut Terms,
    filters: &mut Filters,
    context: Context,
) -> Result<(Vec<Parameter>, Focus), Refusal> {
    let bounds = take_bounds(terms)?;
    let limit = take_limit(terms)?;
    let rows = Rows::take(terms, filters, context, bounds.iter().any(|own| matches!(own.of, Term::Percent(_))))?;
    let is_counted = rows.is_counted;
    let unit = terms.take_one(|own| if let Term::Unit(unit) = own { Some(*unit) } else { None });
    let (measure, is_most) = take_measure(terms, &bounds, unit.is_some(), &rows)?;
    let is_most = is_most.or(limit.map(|_| true));
    let has_part = matches!(measure, Measure::Cost(part) if part != Part::All);
    if is_counted && bounds.is_empty() && !has_part && (is_most.is_some() || measure == Measure::Utilization) {
        return Err(Refusal::of_all("to count them takes a bound, such as `under 30% utilization`"));
    }
    let is_ranked = is_most.is_some() || !bounds.is_empty();
    let is_list = is_ranked || (rows.is_asked && !rows.keys.is_empty());
    check_list(filters, &rows, is_ranked)?;

    let mut keys = rows.keys;
    let compared = filters
        .all
        .iter()
        .find(|own| !own.is_excluded && own.values.len() > 1 && (own.key != "kind" || !own.joints.is_empty()));
    if keys.is_empty() {
        let named = filters.all.iter().find(|own| !own.is_excluded).filter(|_| !is_ranked && unit.is_none());
        let usual = if is_ranked || unit.is_some() { "workload" } else { "cluster" };
        keys.push(compared.or(named).map_or(usual, |own| &own.key).to_owned());
    } else if is_ranked && keys.len() > 1 && limit.is_none() && bounds.is_empty() {
        return Err(Refusal::new(
            &keys[1],
            "would need a ranking within each row. Ask for one key, or for a breakdown by both",
        ));
    }
    let mut parameters = vec![("by", keys.join(","))];
    parameters.extend(terms.take(&[Term::Shared]).then(|| ("share_unallocated", "true".to_owned())));
    if let Some(unit) = unit {
        if limit.is_some() || !bounds.is_empty() {
            return Err(Refusal::of_all(
                "the cost of a unit can't be bounded or cut off. Ask for it by model or by workload",
            ));
        }
        return Ok((parameters, is_most.map_or(Focus::Unit(unit), |is_most| Focus::UnitRanking { unit, is_most })));
    } else if let Measure::CostShare(part) | Measure::HoursShare(part) = measure {
        if is_ranked {
            return Err(Refusal::of_all("rows can't be ranked by a share. Ask for the amount, or for utilization"));
        }
        return share(filters, measure, part, parameters, rows.is_given);
    }
    if is_list || (measure != Measure::Cost(Part::All) && !keys.iter().any(|own| is_of_time(own))) {
        parameters.extend(order(measure, is_most, &bounds, is_of_time(&keys[0]), is_ranked)?);
    }
    for Bound { of, is_above, value } in &bounds {
        let flags = if matches!(of, Term::Percent(_)) {
            ["utilization_below", "utilization_above"]
        } else {
            ["below", "above"]
        };
        parameters.push((
            flags[usize::from(*is_above)],
            if flags[0] == "below" { value.to_string() } else { format!("{value}%") },
        ));
    }
    if has_part && (is_list || is_counted) && is_most != Some(false) && !parameters.iter().any(|own| own.0 == "above") {
        parameters.push(("above", "0".to_owned()));
    }
    let usual = (is_most.is_some() && bounds.is_empty() && !is_counted).then_some(USUAL_ROWS);
    parameters.extend(limit.or(usual).map(|own| ("limit", own.to_string())));
    // Time that no pod held is no team, and must not take a place in their ranking.
    let is_holder = |key: &str| HOLDERS.contains(&key) || key.starts_with("label:");
    if (is_list || is_counted) && is_holder(&keys[0]) && !filters.all.iter().any(|own| is_holder(&own.key)) {
        parameters.push(("where", format!("{}!=(unallocated)", keys[0])));
    }
    let focus = match is_counted {
        true => Focus::Count(if has_part { measure } else { Measure::Cost(Part::All) }),
        false if !is_list && keys == ["day"] && measure == Measure::Cost(Part::All) && terms.take(&[Term::Average]) => {
            Focus::DailyMean
        }
        false if is_list => Focus::Ranking(measure),
        false => Focus::Total(measure),
    };
    Ok((parameters, focus))
}

struct Rows {
    keys: Vec<String>,
    is_given: bool,
    /// By `which`, and not by `by`.
    is_asked: bool,
    is_counted: bool,
    counts_gpus: bool,
}

impl Rows {
    fn take(terms: &mut Terms, filters: &mut Filters, context: Context, has_percent: bool) -> Result<Self, Refusal> {
        let is_key = |own: &Term| matches!(own, Term::Key(_) | Term::Keys(_) | Term::Label(_) | Term::Kind(_));
        let after = |term: Term| {
            terms
                .position(|own| *own == term)
                .and_then(|own| terms.all[own + 1..].iter().find(|own| !matches!(own.term, Term::Part(_))))
        };
        let counted = after(Term::HowMany).map(|own| own.term.clone());
        let is_gpu = |own: &crate::terms::Found| {
            own.term == Term::Gpus || (!is_key(&own.term) && own.lead.first().is_some_and(|own| own == "gpu"))
        };
        let opens = |own: &crate::terms::Found| own.term == Term::Gpus && own.lead == ["what"];
        let asks_for_gpus = after(Term::Which).is_some_and(is_gpu) || terms.all.first().is_some_and(opens);
        if asks_for_gpus
            && (has_percent || terms.any(|own| matches!(own, Term::Utilization | Term::Underused | Term::Part(_))))
        {
            return Err(Refusal::new("GPUs", "are not ranked one by one. Ask for nodes, workloads or GPU models"));
        }
        let is_ranked =
            terms.any(|own| matches!(own, Term::Most | Term::Least | Term::Top | Term::Worst | Term::Underused));
        let (mut keys, mut is_asked, mut place) = (Vec::<String>::new(), terms.has(&Term::Which), 0);
        // `across all clusters` says only that none is left out.
        let is_all = |own: &crate::terms::Found| {
            matches!(own.term, Term::Keys(_)) && own.lead.iter().any(|own| own == "all" || own == "across")
        };
        if terms.all.iter().any(|own| (is_key(&own.term) || own.term == Term::Who) && !is_all(own)) {
            terms.all.retain(|own| !is_all(own));
        }
        while let Some(found) = terms.all.get(place) {
            let before = place.checked_sub(1).and_then(|own| terms.term(own));
            let is_by = matches!(before, Some(Term::By | Term::Per))
                || (!keys.is_empty() && matches!(before, Some(Term::And | Term::Comma)));
            is_asked |=
                is_key(&found.term) && !is_by && found.lead.last().is_some_and(|own| own == "what") && keys.is_empty();
            // `the cost of team gpu`, where there is none of that name.
            let is_led = found.lead.iter().any(|own| ["of", "for", "in", "on"].contains(&&**own));
            let is_adjective = terms
                .all
                .get(place + 1)
                .is_some_and(|own| own.term != Term::Comma && own.lead.iter().all(|own| own == "gpu"));
            if matches!(found.term, Term::Key(_)) && is_led && !(is_by || is_asked || is_ranked || is_adjective) {
                return terms.refuse(place, "has no name that is known. Give one, or write `by` before it");
            }
            let key = match &found.term {
                Term::Key(key) | Term::Keys(key) if is_by || keys.is_empty() => Some((*key).to_owned()),
                Term::Label(name) => Some(format!("label:{name}")),
                Term::Kind(_)
                    if keys.is_empty()
                        && before != Some(&Term::Except)
                        && (is_by || is_asked || is_ranked || counted.is_some()) =>
                {
                    keys.push("workload".to_owned());
                    terms.all.drain(place - usize::from(is_by)..place);
                    place += usize::from(!is_by);
                    continue;
                }
                _ => None,
            };
            match key {
                Some(key) => {
                    keys.extend((!keys.contains(&key)).then_some(key));
                    terms.all.drain(place - usize::from(is_by)..=place);
                    place -= usize::from(is_by);
                }
                None => place += 1,
            }
        }
        filters.take_kinds(terms, context)?;
        if asks_for_gpus && keys.is_empty() {
            keys.push("gpu-model".to_owned());
        } else if keys.is_empty()
            && terms.all.iter().all(|own| matches!(own.term, Term::Comma | Term::Which))
            && filters.all.len() == 1
            && filters.all[0].values.len() == 1
        {
            // `what runs on the H100s`.
            keys.push("workload".to_owned());
        }
        if terms.take(&[Term::Who])
            && keys.is_empty()
            && !filters.all.iter().any(|own| own.values.len() > 1 && HOLDERS[..3].contains(&&*own.key))
        {
            keys.push("team".to_owned());
        } else if keys.is_empty() && terms.take(&[Term::Where]) {
            keys.push(
                if filters.all.iter().any(|own| HOLDERS.contains(&&*own.key)) { "workload" } else { "team" }.to_owned(),
            );
        }
        let counts_gpus = terms.take(&[Term::HowMany]);
        terms.take(&[Term::Which, Term::By, Term::Where]);
        let is_counted = counted.as_ref().is_some_and(is_key);
        Ok(Self { is_given: !keys.is_empty(), keys, is_asked, is_counted, counts_gpus })
    }
}

/// `which teams are not on spot` asks for those with none, which no filter gives.
fn check_list(filters: &Filters, rows: &Rows, is_ranked: bool) -> Result<(), Refusal> {
    let is_of_others =
        |key: &str| (rows.is_asked || rows.is_counted) && rows.keys.first().is_some_and(|own| own != key);
    let is_doubtful = |own: &&crate::filters::Condition| {
        let spans = rows.keys.first().is_some_and(|own| ["team", "namespace", "cluster"].contains(&&**own));
        let is_denied = own.joints.contains(&Term::Not)
            && (spans || HOLDERS.contains(&&*own.key) && !HOLDERS.contains(&&*rows.keys[0]));
        !is_ranked && (is_denied || (spans && !own.is_excluded && own.joints.contains(&Term::And)))
    };
    match filters.all.iter().filter(|own| is_of_others(&own.key)).find(is_doubtful) {
        Some(own) => Err(Refusal::new(&own.first.text, "would test each row as a whole. Ask for a breakdown by both")),
        None => Ok(()),
    }
}

struct Bound {
    /// The number as it was written.
    of: Term,
    is_above: bool,
    value: f64,
}

fn take_bounds(terms: &mut Terms) -> Result<Vec<Bound>, Refusal> {
    let number = |own: &Term| {
        if let Term::Percent(own) | Term::Amount(own) | Term::Number(own) = own { Some(*own) } else { None }
    };
    let (mut bounds, mut place) = (Vec::<Bound>::new(), 0);
    while let Some(found) = terms.all.get(place) {
        let before = place.checked_sub(1).and_then(|own| terms.term(own));
        let (is_above, is_inclusive, taken) = match before {
            Some(Term::Bound { is_above, is_inclusive }) => (*is_above, *is_inclusive, 1),
            Some(Term::Between) if terms.term(place + 1) == Some(&Term::And) => (true, true, 1),
            Some(Term::And) if bounds.last().is_some_and(|own| own.is_above) => (false, true, 1),
            _ if found.lead.last().is_some_and(|own| own == "over") => (true, false, 0),
            _ => (false, false, usize::MAX),
        };
        let Some(value) = number(&found.term).filter(|_| taken < 2) else {
            place += 1;
            continue;
        };
        let is_percent = |own: &Term| matches!(own, Term::Percent(_));
        // In `between 10 and 30%` the second says what both are.
        let of =
            if before == Some(&Term::Between) { terms.term(place + 2).unwrap_or(&found.term) } else { &found.term }
                .clone();
        if is_percent(&of) && value > 100.0 {
            return terms.refuse(place, "is more than all");
        } else if bounds.iter().any(|own| own.is_above == is_above && is_percent(&own.of) == is_percent(&of)) {
            return terms.refuse(place, "is a second bound of the same kind");
        } else if matches!(of, Term::Number(_)) && terms.term(place + 1) != Some(&Term::Hours) {
            return terms.refuse(place, "needs its unit: write 10%, $500 or 100 GPU hours");
        }
        let hair = if !is_inclusive {
            0.0
        } else if is_above {
            -HAIR
        } else {
            HAIR
        };
        let most = if is_percent(&of) { 100.0 } else { f64::MAX };
        bounds.push(Bound { of, is_above, value: (((value + hair) / HAIR).round() / 1e6).clamp(0.0, most) });
        terms.all.drain(place - taken..=place);
        place -= taken;
    }
    Ok(bounds)
}

/// `top 5`, `the 3 cheapest` or `5 nodes`.
fn take_limit(terms: &mut Terms) -> Result<Option<usize>, Refusal> {
    use Term::*;
    let Some(place) = terms.position(|own| matches!(own, Number(_))) else { return Ok(None) };
    let is_order = |own: &Term| matches!(own, Top | Most | Least | Worst | Best);
    let is_rows =
        |own: &Term| matches!(own, Keys(_) | Key(_) | Kind(_)) && terms.any(|own| is_order(own) || *own == Underused);
    let fits = place.checked_sub(1).and_then(|own| terms.term(own)).is_some_and(is_order)
        && terms.all[place].lead.is_empty()
        || terms.term(place + 1).is_some_and(|own| is_order(own) || is_rows(own));
    match terms.all[place].term {
        Number(count) if fits && count.fract() == 0.0 && count >= 1.0 => {
            terms.all.remove(place);
            Ok(Some(count as usize))
        }
        _ => Ok(None),
    }
}

/// The figure, and whether its most or its least comes first. Words for any other figure are left, to be refused.
fn take_measure(
    terms: &mut Terms,
    bounds: &[Bound],
    is_of_unit: bool,
    rows: &Rows,
) -> Result<(Measure, Option<bool>), Refusal> {
    use Term::{Average, Best, Dear, Gpus, Hours, Least, Money, Most, Top, Usage, Utilization, Worst};
    let has_percent = bounds.iter().any(|own| matches!(own.of, Term::Percent(_)));
    let has_amount = bounds.iter().any(|own| !matches!(own.of, Term::Percent(_)));
    let mut is_most = terms.take_one(|own| [Least, Most].iter().position(|term| term == own)).map(|own| own == 1);
    let is_top = terms.take(&[Top]);
    if is_of_unit {
        is_most =
            is_most.or((terms.has(&Dear) && rows.is_given).then_some(true)).or(terms.take(&[Best]).then_some(false));
        // `the most tokens` is no question of what they cost.
        if !terms.take(&[Money, Dear]) && (is_most.is_some() || is_top) {
            return Err(Refusal::of_all("rows can be ranked by the cost of a unit, but not by their number"));
        }
        terms.take(&[Average, Gpus, Term::Rate, Usage]);
        return Ok((Measure::Cost(Part::All), is_most));
    }
    let names_utilization = terms.has(&Utilization) || terms.has(&Term::Underused);
    let is_of_other = terms.any(|own| matches!(own, Term::Part(_) | Term::Share | Hours))
        || (terms.has(&Money) && !has_amount && is_most.is_none() && !is_top);
    if has_percent && !names_utilization && is_of_other {
        return Err(Refusal::of_all("a percentage can only bound utilization. Write `under 10% utilization`"));
    }
    if is_most != Some(false) && terms.take(&[Term::Overprovisioned]) {
        terms.take(&[Gpus, Money, Worst]);
        return Ok((Measure::Cost(Part::Unused), Some(true)));
    }
    let is_underused = is_most != Some(false) && terms.take(&[Term::Underused]);
    // In `the least utilized that cost over $500`, the money is the bound's.
    let is_of_amount =
        terms.any(|own| matches!(own, Dear | Term::Part(_) | Hours)) || (terms.has(&Money) && !has_amount);
    if is_underused && is_of_amount && !has_percent {
        terms.all.push(crate::terms::Found {
            term: Term::Part(Part::Bucket("underused")),
            text: "underused".to_owned(),
            lead: Vec::new(),
        });
    } else if is_underused
        || (terms.has(&Utilization) || has_percent) && (!is_of_amount || (is_most.is_none() && !is_top && !has_percent))
    {
        let (is_best, is_worst) = (terms.take(&[Best]), terms.take(&[Worst]) || is_underused);
        terms.take(&[Utilization, Usage, Gpus, Average, Term::Share, Money]);
        let is_most = if is_worst { Some(false) } else { is_most.or((is_best || is_top).then_some(true)) };
        return Ok((Measure::Utilization, is_most));
    } else if has_percent {
        terms.take(&[Utilization, Average]);
    }
    let part = terms.take_one(|own| if let Term::Part(part) = own { Some(*part) } else { None });
    let is_worst = !terms.has(&Money) && terms.take(&[Worst]) || part.is_some() && terms.take(&[Worst]);
    let (part, is_dear) = (part.unwrap_or(if is_worst { Part::Unused } else { Part::All }), terms.take(&[Dear]));
    let is_most = is_most.or((is_top || is_worst || (is_dear && rows.is_given)).then_some(true));
    let is_money = terms.take(&[Money]) || is_dear || bounds.iter().any(|own| matches!(own.of, Term::Amount(_)));
    let is_hours = (!is_money || is_most.is_none() && !has_amount) && terms.take(&[Hours]);
    let (names_gpus, is_usage) = (terms.take(&[Gpus]), terms.take(&[Usage]));
    let measure = if terms.take(&[Term::Share]) {
        let part =
            if part == Part::All && is_usage && !rows.is_given && names_gpus { Part::Bucket("used") } else { part };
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

fn order(
    measure: Measure,
    is_most: Option<bool>,
    bounds: &[Bound],
    is_of_time: bool,
    is_ranked: bool,
) -> Result<Vec<Parameter>, Refusal> {
    let sort = match measure {
        Measure::Utilization => "utilization",
        Measure::Hours(Part::All) | Measure::Gpus(Part::All) => "hours",
        Measure::Cost(Part::Unused) => "unused",
        Measure::Cost(Part::Waste) => "waste",
        Measure::Cost(Part::Unheld) => "unheld",
        Measure::Cost(Part::Bucket(bucket)) => bucket,
        Measure::Cost(Part::All) => "cost",
        _ if is_ranked => return Err(Refusal::of_all("waste is ranked by its cost, and not by its hours")),
        _ => return Ok(Vec::new()),
    };
    let is_from_above = measure == Measure::Utilization && matches!(bounds, [Bound { is_above: true, .. }]);
    let is_reversed =
        is_most.or(is_from_above.then_some(true)).is_some_and(|own| own == (measure == Measure::Utilization));
    let sort = (sort != "cost" || is_of_time).then(|| ("sort", sort.to_owned()));
    Ok(sort.into_iter().chain(is_reversed.then(|| ("reverse", "true".to_owned()))).collect())
}

/// A share of the whole needs the whole, so what it is the share of is no filter.
fn share(
    filters: &mut Filters,
    measure: Measure,
    part: Part,
    mut parameters: Vec<Parameter>,
    has_rows: bool,
) -> Result<(Vec<Parameter>, Focus), Refusal> {
    let chosen: Vec<usize> = (0..filters.all.len()).filter(|own| !filters.all[*own].is_excluded).collect();
    let is_whole = |own: &usize| part != Part::All && !filters.all[*own].follows_part;
    match chosen[..] {
        _ if chosen.iter().all(is_whole) && (part != Part::All || has_rows) => Ok((parameters, Focus::Total(measure))),
        [only] if !has_rows && filters.all.len() == 1 => {
            let condition = filters.all.remove(only);
            parameters[0].1 = condition.key;
            let of = if matches!(measure, Measure::CostShare(_)) { Measure::Cost(part) } else { Measure::Hours(part) };
            if part == Part::All {
                return Ok((parameters, Focus::ShareOf(condition.values, of)));
            }
            Err(Refusal::new(&condition.first.text, "could be the part or the whole. Ask for a breakdown"))
        }
        _ => Err(Refusal::of_all("it is not clear what that is a share of. Ask for a breakdown")),
    }
}

fn is_of_time(key: &str) -> bool {
    ["day", "month", "hour-of-day"].contains(&key)
}
