//! Which rows are kept, and how many.

use crate::Refusal;
use crate::term::Term;
use crate::terms::Terms;

/// The flags' bounds are strict, and the JSON has six decimals.
const HAIR: f64 = 1e-6;

pub(super) struct Bound {
    /// The number as it was written.
    pub of: Term,
    pub is_above: bool,
    pub value: f64,
}

pub(super) fn take_bounds(terms: &mut Terms) -> Result<Vec<Bound>, Refusal> {
    let number = |term: &Term| {
        if let Term::Percent(number) | Term::Amount(number) | Term::Number(number) = term {
            Some(*number)
        } else {
            None
        }
    };
    let (mut bounds, mut place) = (Vec::<Bound>::new(), 0);
    while let Some(found) = terms.all.get(place) {
        let before = place.checked_sub(1).and_then(|index| terms.term(index));
        let (is_above, is_inclusive, taken) = match before {
            Some(Term::Bound { is_above, is_inclusive }) => (*is_above, *is_inclusive, 1),
            Some(Term::Between) if terms.term(place + 1) == Some(&Term::And) => (true, true, 1),
            Some(Term::And) if bounds.last().is_some_and(|bound| bound.is_above) => (false, true, 1),
            _ if found.lead.last().is_some_and(|word| word == "over") => (true, false, 0),
            _ => (false, false, usize::MAX),
        };
        let Some(value) = number(&found.term).filter(|_| taken < 2) else {
            place += 1;
            continue;
        };
        let is_percent = |term: &Term| matches!(term, Term::Percent(_));
        // In `between 10 and 30%` the second says what both are.
        let of =
            if before == Some(&Term::Between) { terms.term(place + 2).unwrap_or(&found.term) } else { &found.term }
                .clone();
        let most = if is_percent(&of) { 100.0 } else { f64::MAX };
        if value > most {
            return terms.refuse(place, "is more than all");
        } else if bounds.iter().any(|bound| bound.is_above == is_above && is_percent(&bound.of) == is_percent(&of)) {
            return terms.refuse(place, "is a second bound of the same kind");
        } else if is_inclusive && value == if is_above { 0.0 } else { most } {
            return terms.refuse(place, "leaves out nothing");
        } else if !is_percent(&of) && is_of_whole_cost(terms, place - taken) {
            return terms.refuse(place, "may bound the whole cost, or only its waste. Ask for one of them");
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
        bounds.push(Bound { of, is_above, value: (((value + hair) / HAIR).round() / 1e6).clamp(0.0, most) });
        terms.all.drain(place - taken..=place);
        place -= taken;
    }
    Ok(bounds)
}

/// `of those that cost over $500, which waste most`: the flags can bound only the figure of the order.
fn is_of_whole_cost(terms: &Terms, bound: usize) -> bool {
    use Term::*;
    let Some(money) = terms.all[..bound].last().filter(|found| found.term == Money) else { return false };
    let is_apart = money.lead.iter().any(|word| word == "that")
        || terms.any(|term| matches!(term, Most | Least | Top | Worst | And));
    is_apart && terms.any(|term| matches!(term, Part(_) | Overprovisioned))
}

/// `top 5`, `the 3 cheapest` or `5 nodes`.
pub(super) fn take_limit(terms: &mut Terms) -> Result<Option<usize>, Refusal> {
    use Term::*;
    let Some(place) = terms.position(|term| matches!(term, Number(_))) else { return Ok(None) };
    let is_order = |term: &Term| matches!(term, Top | Most | Least | Worst | Best);
    let is_rows = |term: &Term| {
        matches!(term, Keys(_) | Key(_) | Kind(_)) && terms.any(|term| is_order(term) || *term == Underused)
    };
    let fits = place.checked_sub(1).and_then(|index| terms.term(index)).is_some_and(is_order)
        && terms.all[place].lead.is_empty()
        || terms.term(place + 1).is_some_and(|term| is_order(term) || is_rows(term));
    match terms.all[place].term {
        Number(count) if fits && count.fract() == 0.0 && count >= 1.0 => {
            terms.all.remove(place);
            Ok(Some(count as usize))
        }
        _ => Ok(None),
    }
}
