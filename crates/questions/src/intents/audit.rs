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
        let is_key = |own: &Term| matches!(own, Key(_) | Keys(_) | Who | Label(_) | Kind(_));
        let is_of_nodes = asks_of_nodes(terms);
        let is_of_cards_by_node = !is_of_nodes && terms.any(|own| matches!(own, Key("node") | Keys("node")));
        let is_figure = |own: &Term| {
            matches!(own, Money | Hours | Share | Most | Least | Top | Worst | Amount(_) | Percent(_) | By | Per)
        };
        let is_other_key =
            |own: &Term| is_key(own) && !matches!(own, Key("workload" | "node") | Keys("workload" | "node") | Kind(_));
        let asks_amount = terms.all.iter().any(|own| own.lead.iter().any(|own| own == "much"))
            || (terms.has(&HowMany) && !terms.any(is_key) && !terms.has(&Part(P::Bucket("failed"))));
        let is_cost = terms.any(is_figure) || terms.any(is_other_key) || asks_amount || is_of_cards_by_node;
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
        let rules = rules.into_iter().map(parse::rule).collect::<Result<_, _>>().map_err(Refusal::of_all);
        Some(
            self.filters
                .take_kinds(terms, self.context)
                .and_then(|_| Ok((Request::Audit(Selection::default(), rules?), focus))),
        )
    }
}
