//! Waste that is chosen is not waste: it keeps its cost, and is listed apart.

use jiff::civil::Date;
use model::{Name, Node, Pod};
use settings::{Intended, IntendedMatch, Pattern, RuleName};

use crate::{Finding, Holder};

/// `gpuspend.io/intended`, as metrics spell it.
const ANNOTATION: &str = "gpuspend_io_intended";

pub(crate) fn reason(finding: &Finding, settings: &[Intended], day: Date) -> Option<Name> {
    let covers =
        |intended: &&Intended| intended.until.is_none_or(|until| day <= until.0) && holds(&intended.matches, finding);
    let on_pods = || on_all(finding.pods.iter().map(|holder| holder.pod.annotation(ANNOTATION)));
    let on_nodes = || on_all(nodes(finding).map(|node| node.annotations.get(ANNOTATION)));
    settings.iter().find(covers).map(|intended| intended.reason.as_str().into()).or_else(on_pods).or_else(on_nodes)
}

/// Why what `rule` finds of this one pod is chosen, if it is.
pub fn excuse(rule: RuleName, holder: &Holder, settings: &[Intended], day: Date) -> Option<Name> {
    let alone =
        Finding { pods: vec![*holder], ..Finding::new(rule, &holder.workload(), String::new(), Default::default()) };
    reason(&alone, settings, day)
}

/// Whether a node, or a pod on it, is meant to be as it is, whatever any rule finds.
pub fn is_intended(node: &Node, pod: Option<&Pod>, settings: &[Intended], day: Date) -> bool {
    let covers = |Intended { matches, until, .. }: &Intended| {
        until.is_none_or(|until| day <= until.0)
            && matches.rule.is_none()
            && Pattern::allows(&matches.cluster, Some(&node.cluster.name))
            && Pattern::allows(&matches.pool, node.machine.pool.as_deref())
            && Pattern::allows(&matches.node, Some(&node.name))
            && Pattern::allows(&matches.namespace, pod.map(|pod| &*pod.workload.namespace))
            && Pattern::allows(&matches.workload, pod.map(|pod| &*pod.workload.name))
    };
    let annotations = [node.annotations.get(ANNOTATION), pod.and_then(|pod| pod.annotation(ANNOTATION))];
    settings.iter().any(covers) || annotations.into_iter().flatten().any(|value| &**value != "false")
}

/// A condition must hold for all that a finding is about, so that one excused pod or node does not hide the others.
fn holds(conditions: &IntendedMatch, finding: &Finding) -> bool {
    let of_pods = |condition: &Option<Pattern>, name: fn(&model::Workload) -> &Name| {
        let mut pods = finding.pods.iter().peekable();
        (condition.is_none() || pods.peek().is_some())
            && pods.all(|holder| Pattern::allows(condition, Some(name(&holder.pod.workload))))
    };
    conditions.rule.is_none_or(|rule| rule == finding.rule)
        && Pattern::allows(&conditions.cluster, Some(&finding.subject.cluster))
        && nodes(finding).all(|node| Pattern::allows(&conditions.pool, node.machine.pool.as_deref()))
        && nodes(finding).all(|node| Pattern::allows(&conditions.node, Some(&node.name)))
        && of_pods(&conditions.namespace, |workload| &workload.namespace)
        && of_pods(&conditions.workload, |workload| &workload.name)
}

fn nodes<'a>(finding: &'a Finding) -> impl Iterator<Item = &'a Node> {
    finding
        .nodes
        .iter()
        .map(|node_ledger| node_ledger.node)
        .chain(finding.pods.iter().map(|holder| holder.node_ledger.node))
}

/// The first of `values`, if none is missing or `false`.
fn on_all<'a>(values: impl Iterator<Item = Option<&'a Name>>) -> Option<Name> {
    let values: Vec<&Name> = values.map(|value| value.filter(|value| &***value != "false")).collect::<Option<_>>()?;
    values.first().map(|value| Name::clone(value))
}
