use ledger::{Ledger, Totals, Unit};
use model::{GapCode, Millis};
use report::documents::Kpi;

use super::{Question, rounded, significant};

/// The five indicators, by name.
pub fn indicators(question: &Question) -> [(&'static str, Kpi); 5] {
    let ledger = question.ledger(&[]);
    kpis(question, &ledger, &ledger.total(question.filter))
}

pub(super) fn kpis(question: &Question, ledger: &Ledger, totals: &Totals) -> [(&'static str, Kpi); 5] {
    let kpi =
        |value: Option<f64>, goal, target, needs| Kpi { value, target, goal, needs: value.is_none().then_some(needs) };
    let knows_holders = !question.history.has_gap(GapCode::UnknownHolders);
    let (utilization, waste) = (totals.utilization(), totals.waste_ratio().filter(|_| knows_holders));
    let inference = ledger.output(question.filter).cost_of_one(Unit::Request);
    let deploy = ledger.time_to_deploy(question.filter).map(Millis::hours);
    let operations = question.settings.operations.map(|own| own.share);
    [
        ("gpu_utilization", kpi(utilization.map(rounded), "above", Some(0.7), "telemetry of GPUs that pods hold")),
        ("waste_ratio", kpi(waste.map(rounded), "below", Some(0.2), "telemetry, and the pods that hold the GPUs")),
        (
            "cost_per_inference",
            kpi(inference.map(significant), "falling", None, "requests to model servers on priced GPUs"),
        ),
        ("time_to_deploy", kpi(deploy.map(rounded), "below", Some(1.0), "a server's rollout within the window")),
        ("platform_ops_share", kpi(operations.map(rounded), "below", Some(0.15), "[operations] in the settings")),
    ]
}
