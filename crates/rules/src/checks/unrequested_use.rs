use ledger::{Amount, NodeLedger};
use model::{Millis, Spans};
use settings::RuleName;

use crate::fleet::Fleet;
use crate::{Category, Evidence, Finding, Lack, Rule, Subject, Verdicts, duration};

pub(super) const RULE: Rule = Rule {
    name: RuleName::UnrequestedUse,
    category: Category::Operations,
    title: "A GPU is busy that no pod holds",
    subject: "node",
    action: "advice",
    fires_when: "A GPU that no pod held was active for 30 minutes in all, in stretches of 10 minutes or more. Time in \
                 which its node's pods could not be seen does not count.",
    why: "Nobody is billed for that work, and the scheduler may give the GPU to a pod that then finds it full. The \
          usual cause is a container with `NVIDIA_VISIBLE_DEVICES=all` and no request, or a process on the host.",
    at_stake: "The price of those GPUs meanwhile.",
    fix: "Find the process with `nvidia-smi` on the node, and give its pod a request. Setting the container toolkit's \
          `accept-nvidia-visible-devices-envvar-when-unprivileged` to false closes the way, and cuts off whoever uses it.",
    settings: "[rules.unrequested-use]\nhours = 0.5",
    needs_history: true,
    needs_telemetry: false,
    optional: None,
    check,
};

/// Telemetry and requests are scraped at different moments, so they disagree at the edges of every pod.
const SHORTEST: Millis = Millis(2 * Millis::STEP.0);

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    let mut verdicts = Verdicts::default();
    for (subject, node_ledgers) in &fleet.nodes {
        verdicts.add(subject, judge(subject, node_ledgers, fleet.settings.rules.unrequested_use.hours.0));
    }
    verdicts
}

fn judge<'a>(
    subject: &Subject,
    node_ledgers: &[&'a NodeLedger<'a>],
    least: Millis,
) -> Result<Option<Finding<'a>>, Lack> {
    let (mut busy, mut at_stake, mut unjudged) = (Spans::default(), Amount::default(), Millis::ZERO);
    for node_ledger in node_ledgers.iter().filter(|node_ledger| !node_ledger.busy_unheld.is_empty()) {
        let (node, all) = (node_ledger.node, &node_ledger.busy_unheld);
        // Telemetry does not name every kind of holder, so only requests show that there is none.
        let doubted = node.pods.iter().filter(|pod| pod.unknown.devices).map(|pod| pod.bound).collect();
        let known = all.intersect(&node.cluster.requests_known).minus(&doubted);
        let spans = known.lasting(SHORTEST);
        unjudged = unjudged + (all.length() - known.length());
        at_stake +=
            node_ledger.amount(node_ledger.busy_unheld_time).scaled(spans.length().hours() / all.length().hours());
        busy = busy.union(&spans);
    }
    let Some(longest) = busy.longest().filter(|_| busy.length() >= least) else {
        return if unjudged >= least { Err(Lack::REQUESTS) } else { Ok(None) };
    };
    let summary = format!("A GPU that no pod held was busy for {}.", duration(busy.length()));
    let evidence =
        [("busy_hours", Evidence::hours(busy.length()))].into_iter().chain(Evidence::longest(longest)).collect();
    Ok(Some(Finding { evidence, nodes: node_ledgers.to_vec(), ..Finding::new(RULE.name, subject, summary, at_stake) }))
}
