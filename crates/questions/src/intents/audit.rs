//! An audit, or some of its findings.

use request::{Request, Selection, parse};

use super::{Draft, Intent, asks_of_nodes, rule_of};
use crate::term::Term;
use crate::term::Term::*;
use crate::{Focus, Part as P, Refusal};

const OF_POOLS: [&str; 2] = ["fragmentation", "untainted-gpu-pool"];
const OF_NODES: [&str; 3] = ["empty-node", "broken-gpu-node", "unrequested-use"];

impl Draft<'_> {
    /// None if it is a question of cost.
    pub(super) fn audit(&mut self) -> Option<Intent> {
        let terms = &mut self.terms;
        let is_key = |term: &Term| matches!(term, Key(_) | Keys(_) | Who | Label(_) | Kind(_));
        let is_of_nodes = asks_of_nodes(terms);
        let is_of_gpus_by_node = !is_of_nodes && terms.any(|term| matches!(term, Key("node") | Keys("node")));
        let is_figure = |term: &Term| {
            matches!(term, Money | Hours | Share | Most | Least | Top | Worst | Amount(_) | Percent(_) | By | Per)
        };
        let is_other_key = |term: &Term| {
            is_key(term) && !matches!(term, Key("workload" | "node") | Keys("workload" | "node") | Kind(_))
        };
        let asks_amount = terms.all.iter().any(|found| found.lead.iter().any(|word| word == "much"))
            || (terms.has(&HowMany) && !terms.any(is_key) && !terms.has(&Part(P::Bucket("failed"))));
        let is_cost = terms.any(is_figure) || terms.any(is_other_key) || asks_amount || is_of_gpus_by_node;
        let is_rule = |term: &Term| matches!(term, Rule(_)) || !is_cost;
        let mut rules = terms.take_each(|term| rule_of(term, is_of_nodes).filter(|_| is_rule(term)));
        rules.dedup();
        let is_about_waste = terms.has(&Part(P::Waste))
            && !terms.any(is_key)
            && terms.any(|term| matches!(term, Where | Most | Why | Top));
        if is_about_waste && terms.has(&Where) {
            terms.take(&[Hours]);
        }
        let is_of_findings = terms.take(&[Findings]) || !rules.is_empty() || is_about_waste;
        let is_open = terms.has(&Audit)
            || terms.has(&Why)
            || terms.has(&Explain)
            || (terms.has(&Inspect) && !self.filters.all.is_empty());
        if !is_of_findings && (!is_open || terms.any(is_key)) {
            terms.take(&[Audit]);
            return None;
        }
        let lasts = !rules.is_empty() && rules.iter().all(|rule| ["idle-gpu", "empty-node"].contains(rule));
        let is_ongoing = terms.take(&[Now]) && lasts;
        if is_of_findings && terms.any(|term| matches!(term, Most | Top | Worst)) {
            terms.take_each(|term| matches!(term, Number(_) | Save).then_some(()));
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
            Expensive,
            Part(P::Waste),
            Most,
            Top,
            Worst,
            Or,
        ]);
        if is_of_findings {
            let is_of = |list: &[&str]| rules.iter().any(|rule| list.contains(rule));
            let subjects: &[&str] = match (is_of(&OF_NODES), is_of(&OF_POOLS)) {
                (true, _) => &["node"],
                (_, true) => &["pool", "node"],
                _ => &["workload", "pod", "model", "pool"],
            };
            terms.take_each(|term| {
                matches!(term, Key(key) | Keys(key) if subjects.contains(key) && (!rules.is_empty() || *key == "workload")).then_some(())
            });
            terms.take(&[HowMany, Only]);
            terms.take_each(|term| (*term == Signal && rules == ["broken-gpu-node"]).then_some(()));
            if rules
                .iter()
                .any(|rule| ["stalled-training", "data-starved", "failed-runs", "spot-candidate"].contains(rule))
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
        let rules = rules.into_iter().map(parse::rule).collect::<Result<_, _>>().map_err(Refusal::of_all);
        Some(
            self.filters
                .take_kinds(terms, self.context)
                .and_then(|_| Ok((Request::Audit(Selection::default(), rules?), focus))),
        )
    }
}
