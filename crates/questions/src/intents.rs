//! Which request a question is, and the parameters of each but `cost`.

use crate::filters::Filters;
use crate::terms::Term::{self, *};
use crate::terms::Terms;
use crate::time::{Days, Period, Unit as Calendar};
use crate::{Context, Focus, Parameter, Part as P, Reading, Refusal, ranking};

/// Each action, and the rules whose findings it mends.
const ACTIONS: [(&str, &str); 12] = [
    ("release", "idle-gpu"),
    ("stop-early", "stalled-training"),
    ("shrink", "oversized-request"),
    ("merge-models", "duplicate-model"),
    ("change-gpu", "wrong-gpu-type"),
    ("time-slice", "shareable-gpu"),
    ("mig", "shareable-gpu"),
    ("spot", "spot-candidate"),
    ("autoscale", "no-autoscaling"),
    ("taint", "untainted-gpu-pool"),
    ("pack", "fragmentation"),
    ("scale-to-zero", "empty-node"),
];
const OF_POOLS: [&str; 2] = ["fragmentation", "untainted-gpu-pool"];
const OF_NODES: [&str; 3] = ["empty-node", "broken-gpu-node", "unrequested-use"];
const PAYERS: [&str; 4] = ["team", "namespace", "workload", "model"];

/// A question on its way to being a request.
struct Draft<'a> {
    terms: Terms,
    context: Context<'a>,
    filters: Filters,
    period: Option<Period>,
}

type Request = Result<(&'static str, Vec<Parameter>, Focus), Refusal>;

pub(crate) fn read(mut terms: Terms, context: Context) -> Result<Reading, Refusal> {
    let ends = terms.all.iter().rposition(|own| own.term != Stop).map_or(0, |last| last + 1);
    terms.all.truncate(ends);
    terms.all.drain(..terms.position(|own| !matches!(own, Stop | Comma)).unwrap_or(0));
    for (place, own) in terms.all.iter().enumerate() {
        match own.term {
            Unknown | Aside => return Err(Refusal::unknown(&own.text, context.fleet)),
            Refused(why) => return terms.refuse(place, why),
            Stop if !terms.has(&Doctor) => {
                return terms.refuse(place + 1, "is in a second sentence. Ask one question at a time");
            }
            _ => {}
        }
    }
    if terms.all.iter().all(|own| {
        matches!(own.term, When(_) | Comma | Which | Gpus | Now) && !own.lead.iter().any(|own| own == "total")
    }) {
        return Err(Refusal::of_all("that asks for no figure"));
    }
    let mut draft = Draft { terms, context, filters: Filters::default(), period: None };
    let (request, mut parameters, focus) = draft.request()?;
    let Draft { mut terms, filters, period, .. } = draft;
    terms.take(&[Comma, And]);
    if let Some(left) = terms.all.first() {
        return Err(match left.term {
            Verb => Refusal::new(&left.text, "names no change that can be replayed. Ask what an action would save"),
            _ => Refusal::new(&left.text, &format!("could change the answer, and `{request}` has no place for it")),
        });
    }
    parameters.extend(filters.parameters());
    Ok(Reading {
        request,
        parameters,
        window: period.map(|own| own.parameters()).unwrap_or_default(),
        focus,
        notes: filters.notes,
    })
}

/// As [`read`] will find it, whatever the names.
pub(crate) fn window(mut terms: Terms, context: Context) -> Vec<Parameter> {
    let period = if compares_times(&terms) {
        take_periods(&mut terms, context).ok().and_then(|own| own.0)
    } else {
        take_period(&mut terms)
    };
    period.map(|own| own.parameters()).unwrap_or_default()
}

impl Draft<'_> {
    fn request(&mut self) -> Request {
        let terms = &self.terms;
        let has_names = terms.any(|own| matches!(own, Name(_)));
        let rule = terms.any(|own| matches!(own, Rule(_) | Part(P::Bucket("idle" | "empty" | "failed"))));
        let is_defined = terms.all.len() == 1
            && terms.all[0].lead.starts_with(&["what".to_owned()])
            && terms.all[0].text.contains('-');
        if terms.has(&Rules) || (rule && !has_names && (terms.has(&Explain) || is_defined)) {
            return self.explain();
        } else if self.terms.take(&[Doctor]) {
            self.terms.take(&[
                Which,
                Findings,
                Now,
                Gpus,
                Audit,
                OfInputs,
                Or,
                Signal,
                Supposing,
                Stop,
                Why,
                Part(P::Bucket("unmeasured")),
            ]);
            self.terms.take(&[Money]);
            (self.period, self.filters) = (take_period(&mut self.terms), Filters::take(&mut self.terms, &["cluster"])?);
            return Ok(("doctor", Vec::new(), Focus::Whole));
        } else if self.terms.has(&Budget) || self.terms.has(&Statement) {
            return self.statement();
        } else if self.supposes() && !self.terms.has(&Audit) && !self.terms.has(&Findings) {
            return self.plan();
        } else if compares_times(&self.terms) {
            return self.compare();
        }
        let is_bare = self.terms.any(|own| matches!(own, When(Period::Rolling { is_bare: true, .. })));
        if is_bare && (rule || self.terms.any(|own| matches!(own, Bound { .. } | Percent(_)))) {
            return self.terms.refuse(
                self.terms.position(|own| matches!(own, When(_))).unwrap_or(0),
                "could be a window or a duration. For a window, write `in the last …`",
            );
        }
        self.period = take_period(&mut self.terms);
        let is_inspected = self.terms.any(|own| matches!(own, Inspect | Signal | Why | Explain));
        let likely: &[&str] = match self.terms.any(|own| matches!(own, Unit(_))) {
            true => &["workload", "model"],
            false => &[],
        };
        self.filters = Filters::take(&mut self.terms, likely)?;
        if let Some(inspection) = self.inspect().filter(|_| is_inspected) {
            return self.inspection(inspection);
        }
        self.audit().unwrap_or_else(|| self.cost())
    }

    fn supposes(&self) -> bool {
        let names_change = self.terms.any(|own| matches!(own, Action(_) | Capacity("spot")));
        self.terms.has(&Save)
            || (names_change
                && self.terms.all.iter().any(|own| own.term == Supposing && own.text.eq_ignore_ascii_case("if")))
    }

    fn explain(&mut self) -> Request {
        let rule = self.terms.take_one(|own| rule_of(own, false));
        self.terms.take(&[Rules, Explain, Which, Gpus, Key("node"), Keys("node"), Findings, Supposing]);
        Ok(("explain", Vec::from_iter(rule.map(|own| ("rule", own.to_owned()))), Focus::Whole))
    }

    fn statement(&mut self) -> Request {
        let (is_budget, terms) = (self.terms.take(&[Budget]), &mut self.terms);
        let month = match take_period(terms).map(|own| if let Period::Previous(own) = own { *own } else { own }) {
            Some(Period::Calendar(days)) if days.unit == Calendar::Month => days,
            Some(_) => return Err(Refusal::of_all("statements and budgets are for a month of the calendar. Name one")),
            None => Days::around(self.context.today, Calendar::Month),
        };
        self.filters = Filters::take(terms, &["team"])?;
        self.only(&["team"], "is no team, and statements and budgets are by team")?;
        self.terms.take(&[
            Statement,
            Which,
            Who,
            By,
            Per,
            Key("team"),
            Keys("team"),
            Money,
            Gpus,
            Monthly,
            Audit,
            Usage,
            Now,
            Supposing,
        ]);
        if is_budget {
            self.terms.take(&[Future, Versus, HowMany]);
        }
        Ok(("statement", vec![("month", month.text())], if is_budget { Focus::Budgets } else { Focus::Whole }))
    }

    fn plan(&mut self) -> Request {
        let terms = &mut self.terms;
        let is_of_nodes = terms.any(|own| matches!(own, Key("node") | Keys("node") | Keys("pool")));
        let actions_of = |term: &Term| -> Option<Vec<&'static str>> {
            let of_rule = |rule| ACTIONS.iter().filter(|own| own.1 == rule).map(|own| own.0).collect::<Vec<_>>();
            match term {
                Action(action) => Some(vec![action]),
                Capacity("spot") => Some(vec!["spot"]),
                Part(P::Unused) if is_of_nodes => Some(vec!["scale-to-zero"]),
                _ => rule_of(term, is_of_nodes).map(of_rule).filter(|own| !own.is_empty()),
            }
        };
        let first = terms.position(|own| actions_of(own).is_some());
        let denial = terms.all[..first.unwrap_or(0)].iter().rposition(|own| !matches!(own.term, Verb | Usage));
        let denial = denial.filter(|own| matches!(terms.term(*own), Some(Not | Except)));
        denial.into_iter().for_each(|place| drop(terms.all.remove(place)));
        let named = terms.take_each(actions_of).concat();
        let actions: Vec<&str> = ACTIONS
            .iter()
            .map(|own| own.0)
            .filter(|own| !named.is_empty() && named.contains(own) == denial.is_none())
            .collect();
        let has_verb = terms.has(&Verb) || terms.has(&Usage) || terms.has(&Supposing);
        // The notebooks of `idle notebooks` are what the action finds.
        terms.all.retain(|own| !(named == ["release"] && own.text.eq_ignore_ascii_case("notebooks")));
        if !named.is_empty() {
            terms.take(&[Verb, Usage, Or, Only]);
        }
        if named == ["spot"] || named == ["stop-early"] {
            terms.take(&[Training, Kind("job"), Kind("training"), Keys("node"), Keys("workload")]);
        } else if !named.is_empty() {
            terms.take(&[Keys("node"), Keys("pool"), Keys("workload"), Keys("pod")]);
        }
        self.period = take_period(terms);
        self.filters = Filters::take(terms, &[])?;
        self.filters.take_kinds(terms, self.context)?;
        // In `moving to L4s` a name is where work would go, and no filter.
        let has_payer = self.filters.all.iter().any(|own| PAYERS.contains(&&*own.key));
        for own in self.filters.all.iter().filter(|own| !own.is_excluded && !PAYERS.contains(&&*own.key)) {
            let is_led_by = |words: &[&str]| own.first.lead.iter().any(|own| words.contains(&&**own));
            let is_machine = own.key == "gpu-model" || own.key == "capacity-type";
            if is_led_by(&["to", "into"])
                || (is_machine && named.is_empty() && (has_verb || has_payer || !is_led_by(&["on", "in"])))
            {
                return Err(Refusal::new(
                    &own.first.text,
                    "can't be chosen as a target. The plan picks the cheapest that fits",
                ));
            }
        }
        let is_largest = terms.take(&[Most, Top, Best]);
        terms.take_each(|own| {
            (*own == Only || matches!(own, Comparative(false)) || (is_largest && matches!(own, Number(_))))
                .then_some(())
        });
        terms.take(&[
            Save,
            Supposing,
            Money,
            Gpus,
            Monthly,
            Which,
            Where,
            Now,
            Future,
            By,
            Moved(None),
            Part(P::Waste),
            HowMany,
        ]);
        terms
            .all
            .retain(|own| !(matches!(own.term, Keys(_)) && own.lead.iter().any(|own| own == "all" || own == "across")));
        let only = (!actions.is_empty()).then(|| ("only", actions.join(",")));
        Ok(("plan", only.into_iter().collect(), if is_largest { Focus::LargestStep } else { Focus::Whole }))
    }

    fn compare(&mut self) -> Request {
        let (period, against) = take_periods(&mut self.terms, self.context)?;
        (self.period, self.filters) = (period, Filters::take(&mut self.terms, &["team"])?);
        let terms = &mut self.terms;
        let directions = terms.take_each(|own| if let Moved(is_up) = own { Some(*is_up) } else { None });
        let asks_who = terms.has(&Which) || terms.has(&Most);
        let is_by_team = terms.take(&[Who, Key("team"), Keys("team")]);
        let focus = match directions.into_iter().flatten().next() {
            _ if !is_by_team && terms.take(&[Utilization]) => Focus::UtilizationChange,
            Some(is_up) if is_by_team && asks_who => Focus::Mover { is_up },
            _ => Focus::Whole,
        };
        if is_by_team {
            terms.take(&[Most, Top, Per]);
        }
        terms.take(&[
            Only,
            Versus,
            Comparative(true),
            Comparative(false),
            Why,
            Explain,
            Money,
            Dear,
            Gpus,
            Which,
            By,
            Or,
            Now,
            Inspect,
            Between,
        ]);
        terms.take_each(|own| matches!(own, Bound { is_inclusive: false, .. }).then_some(()));
        Ok(("compare", Vec::from_iter(against.map(|own| ("against", own))), focus))
    }

    /// The place among the filters of the one workload, pod or node that is named.
    fn inspect(&self) -> Option<usize> {
        let is_subject = |key: &str| ["workload", "pod", "node"].contains(&key);
        self.filters.all.iter().position(|own| is_subject(&own.key) && !own.is_excluded && own.values.len() == 1)
    }

    fn inspection(&mut self, place: usize) -> Request {
        let subject = self.filters.all.remove(place);
        let kind =
            self.filters.all.iter().position(|own| own.key == "kind" && !own.is_excluded && subject.key == "workload");
        let kind = kind.map_or(subject.key, |own| self.filters.all.remove(own).values.concat());
        self.only(&["cluster", "namespace"], "can't narrow a timeline. Only a cluster or a namespace helps to choose")?;
        self.terms.take(&[
            Inspect,
            Signal,
            Why,
            Explain,
            Money,
            Dear,
            Gpus,
            Usage,
            Utilization,
            Underused,
            Findings,
            Now,
            Most,
            Least,
        ]);
        self.terms.take_each(|own| matches!(own, Part(_) | Rule(_)).then_some(()));
        Ok(("inspect", vec![("subject", format!("{kind}/{}", subject.values[0]))], Focus::Whole))
    }

    /// None if it is a question of cost.
    fn audit(&mut self) -> Option<Request> {
        let terms = &mut self.terms;
        let is_key = |own: &Term| matches!(own, Key(_) | Keys(_) | Who | Label(_) | Kind(_));
        let is_of_nodes = terms.any(|own| matches!(own, Key("node") | Keys("node")));
        let is_figure = |own: &Term| {
            matches!(own, Money | Hours | Share | Most | Least | Top | Worst | Amount(_) | Percent(_) | By | Per)
        };
        let is_other_key =
            |own: &Term| is_key(own) && !matches!(own, Key("workload" | "node") | Keys("workload" | "node") | Kind(_));
        let asks_amount = terms.all.iter().any(|own| own.lead.iter().any(|own| own == "much"))
            || (terms.has(&HowMany) && !terms.any(is_key));
        let is_cost = terms.any(is_figure) || terms.any(is_other_key) || asks_amount;
        let is_rule = |own: &Term| matches!(own, Rule(_)) || !is_cost;
        let mut rules = terms.take_each(|own| rule_of(own, is_of_nodes).filter(|_| is_rule(own)));
        rules.dedup();
        let is_about_waste = terms.has(&Part(P::Waste))
            && !terms.any(is_key)
            && terms.any(|own| matches!(own, Where | Most | Why | Top));
        let is_of_findings = terms.take(&[Findings]) || !rules.is_empty() || is_about_waste;
        let is_open = terms.has(&Audit)
            || terms.has(&Why)
            || terms.has(&Explain)
            || (terms.has(&Inspect) && !self.filters.all.is_empty());
        if !is_of_findings && (!is_open || terms.any(is_key)) {
            terms.take(&[Audit]);
            return None;
        }
        let lasts = !rules.is_empty() && rules.iter().all(|own| ["idle-gpu", "empty-node"].contains(own));
        let is_ongoing = terms.take(&[Now]) && lasts;
        if is_of_findings && terms.any(|own| matches!(own, Most | Top | Worst)) {
            terms.take_each(|own| matches!(own, Number(_) | Save).then_some(()));
        }
        terms.take(&[
            Audit,
            Inspect,
            Explain,
            Why,
            Where,
            Which,
            Gpus,
            Money,
            Dear,
            Part(P::Waste),
            Most,
            Top,
            Worst,
            Or,
        ]);
        if is_of_findings {
            let is_of = |list: &[&str]| rules.iter().any(|own| list.contains(own));
            let subjects: &[&str] = match (is_of(&OF_NODES), is_of(&OF_POOLS)) {
                (true, _) => &["node"],
                (_, true) => &["pool", "node"],
                _ => &["workload", "pod", "model", "pool"],
            };
            terms.take_each(|own| {
                matches!(own, Key(key) | Keys(key) if subjects.contains(key) && (!rules.is_empty() || *key == "workload")).then_some(())
            });
            terms.take(&[HowMany, Only]);
            terms.take_each(|own| (*own == Signal && rules == ["broken-gpu-node"]).then_some(()));
            if rules
                .iter()
                .any(|own| ["stalled-training", "data-starved", "failed-runs", "spot-candidate"].contains(own))
            {
                terms.take(&[Training, Kind("job"), Kind("training")]);
            }
        } else {
            terms.take(&[Usage, Utilization, Save, Supposing, Only]);
        }
        let focus = if is_ongoing {
            Focus::Ongoing
        } else if is_of_findings {
            Focus::Findings
        } else {
            Focus::Whole
        };
        let rules = (!rules.is_empty()).then(|| ("rule", rules.join(",")));
        Some(self.filters.take_kinds(terms, self.context).map(|_| ("audit", rules.into_iter().collect(), focus)))
    }

    fn cost(&mut self) -> Request {
        let terms = &mut self.terms;
        if let Some(place) = terms.position(|own| *own == Monthly) {
            match self.period {
                None => drop((terms.all.remove(place), self.period.insert(Period::last(720)))),
                Some(_) => {
                    terms.all[place].term = Key("month");
                    terms.all.insert(place, crate::terms::Found { term: Per, ..terms.all[place].clone() });
                }
            }
        }
        let is_instant = |own: &crate::terms::Found| own.term == Now && !own.text.eq_ignore_ascii_case("current");
        if self.period.is_none() && terms.all.iter().any(is_instant) {
            self.period = Some(Period::last(1));
        }
        terms.take(&[Now]);
        if terms.any(|own| matches!(own, Part(P::Bucket("idle" | "failed" | "empty") | P::Unheld))) {
            terms.take(&[Part(P::Waste)]);
        }
        if self.filters.all.iter().any(|own| own.values.len() > 1) {
            terms.take(&[Versus, Between]);
            if !terms.any(|own| matches!(own, Amount(_) | Percent(_) | Number(_))) {
                terms.take_each(|own| matches!(own, Bound { .. }).then_some(()));
            }
        } else if terms.any(|own| matches!(own, Key(_) | Keys(_))) && self.filters.all.is_empty() {
            terms.take(&[Versus]);
        }
        // `which cluster is cheaper`.
        if terms.has(&Which) || self.filters.all.iter().any(|own| own.values.len() > 1) {
            for own in &mut terms.all {
                if let Comparative(is_more) = own.term {
                    own.term = if is_more { Most } else { Least };
                }
            }
        }
        if terms.has(&Shared) {
            terms.take(&[Supposing]);
        } else if terms.has(&Rate) && terms.has(&Where) {
            return Err(Refusal::of_all("`gpuspend prices --nodes` says where each price is from"));
        }
        // `which teams use only spot` is no filter.
        if !terms.has(&Which) && !terms.has(&HowMany) || terms.has(&Most) {
            terms.take(&[Only]);
        }
        let (parameters, focus) = ranking::take(terms, &mut self.filters, self.context)?;
        Ok(("cost", parameters, focus))
    }

    fn only(&self, keys: &[&str], why: &str) -> Result<(), Refusal> {
        self.filters
            .all
            .iter()
            .find(|own| !keys.contains(&&*own.key))
            .map_or(Ok(()), |own| Err(Refusal::new(&own.first.text, why)))
    }
}

fn rule_of(term: &Term, is_of_nodes: bool) -> Option<&'static str> {
    match term {
        Rule(rule) => Some(rule),
        Part(P::Bucket("idle")) if !is_of_nodes => Some("idle-gpu"),
        Part(P::Bucket("idle" | "empty")) => Some("empty-node"),
        Part(P::Bucket("failed")) => Some("failed-runs"),
        _ => None,
    }
}

fn take_period(terms: &mut Terms) -> Option<Period> {
    terms.take_one(|own| if let When(period) = own { Some(period.clone()) } else { None })
}

fn compares_times(terms: &Terms) -> bool {
    let is_against = |own: &Term| matches!(own, Versus | Bound { .. } | Comparative(_) | Or);
    let periods = terms.all.iter().filter(|own| matches!(own.term, When(_))).count();
    let is_set_against = terms.all.windows(2).any(|own| {
        is_against(&own[0].term)
            && matches!(&own[1].term, When(own) if !matches!(own, Period::Rolling { is_bare: true, .. }))
            && own[1].lead.iter().all(|own| own != "for")
    });
    let names_sides = terms.all.iter().filter(|own| matches!(own.term, Name(_) | Capacity(_) | Unknown)).count() > 1;
    terms.any(|own| matches!(own, Moved(_)))
        || (periods > 1 && terms.any(is_against))
        || (is_set_against && !names_sides)
        || terms
            .all
            .iter()
            .any(|own| own.term == Versus && own.text.contains(' ') && own.text.to_lowercase().ends_with(['d', 'w']))
}

/// The later window, and the earlier as `--against` takes it.
fn take_periods(terms: &mut Terms, context: Context) -> Result<(Option<Period>, Option<String>), Refusal> {
    let is_against = |place: usize| place > 0 && matches!(terms.term(place - 1), Some(Versus | Bound { .. }));
    let first = terms.position(|own| matches!(own, When(_)));
    let is_baseline =
        first.is_some_and(|own| is_against(own) || terms.all[own].lead.last().is_some_and(|own| own == "from"));
    let text =
        terms.all.iter().rfind(|own| matches!(own.term, When(_))).map(|own| own.text.clone()).unwrap_or_default();
    let mut periods = terms.take_each(|own| if let When(period) = own { Some(period.clone()) } else { None });
    let month = Days::around(context.today, Calendar::Month);
    periods
        .extend(terms.take(&[LastMonth]).then_some(Period::Calendar(month.later(-1))).filter(|_| periods.is_empty()));
    // A part of a week or a day would not stand against a whole one.
    let from = |earlier: Days| match Days::around(context.today, earlier.unit) {
        now if now.later(-1) == earlier && matches!(now.unit, Calendar::Day | Calendar::Week) => {
            (Period::Calendar(now).hours().map(Period::last), None)
        }
        now => (Some(Period::Calendar(now)), Some(earlier.text())),
    };
    let pair = |a: Days, b: Days| {
        let (earlier, later) = if a.first < b.first { (a, b) } else { (b, a) };
        (Some(Period::Calendar(later)), Some(earlier.text()))
    };
    Ok(match &periods[..] {
        [] => (None, None),
        [Period::Previous(own)] => match **own {
            Period::Calendar(days) => from(days),
            ref rolling => (Some(rolling.clone()), None),
        },
        [Period::Since(days)] => from(*days),
        [Period::Calendar(days)] if is_baseline => from(*days),
        [Period::Range(a, b)] | [Period::Calendar(a), Period::Calendar(b)] if a.unit == b.unit && a != b => {
            pair(*a, *b)
        }
        [own] if !is_baseline => (Some(own.clone()), None),
        [own, earlier @ Period::Previous(_)] if own.hours().is_some() && own.hours() == earlier.hours() => match own {
            Period::Calendar(days) => pair(*days, days.later(-1)),
            _ => (Some(own.clone()), None),
        },
        _ => {
            return Err(Refusal::new(
                &text,
                "is not a window that the other can be set against. Name two days, weeks or months",
            ));
        }
    })
}
