use ledger::{Amount, Optional};
use model::{Millis, Served, Span, Spans};
use settings::RuleName;

use crate::fleet::{Fleet, Holder};
use crate::{Category, Estimate, Evidence, Finding, Lack, Rule, Subject, Verdicts, duration};

pub(super) const RULE: Rule = Rule {
    name: RuleName::PoorBatching,
    category: Category::Compute,
    title: "Requests queue while a server takes one at a time",
    subject: "workload",
    action: "advice",
    fires_when: "For an hour in all, a replica had one or more requests waiting while it ran 0.5 to 1.5 on average. A \
                 step in which its KV cache was 80% full does not count, since no second request would have fitted.",
    why: "A GPU reads all the weights for each token, whether for one request or for dozens. A batch of one pays the \
          whole price for a fraction of the work.",
    at_stake: "What those replicas paid meanwhile.",
    fix: "Raise the limit on the batch: `--max-num-seqs` in vLLM, `--max-running-requests` in SGLang, \
          `--max-batch-size` in TGI. Then lower the replicas. Each token takes a little longer in a batch.",
    settings: "[rules.poor-batching]\nhours = 1",
    needs_history: true,
    needs_telemetry: false,
    optional: Some(Optional::Servers),
    check,
};

const ABOUT_ONE: std::ops::RangeInclusive<f64> = 0.5..=1.5;
const FULL_CACHE: f64 = 0.8;

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    Verdicts::of_workloads(fleet, |subject, holders| {
        judge(subject, holders, fleet.settings.rules.poor_batching.hours.0)
    })
}

fn judge<'a>(subject: &Subject, holders: &[Holder<'a>], least: Millis) -> Result<Option<Finding<'a>>, Lack> {
    let (mut pods, mut any, mut at_stake) = (Vec::new(), Spans::default(), Amount::default());
    let (mut queued, mut seconds, mut unjudged) = (0.0, 0.0, Millis::ZERO);
    for holder in holders {
        let mut serial = Spans::default();
        for served in &holder.pod.app_metrics.served {
            let queues = served.waiting.when(|waiting| waiting >= 1.0);
            let steps = queues.iter().flat_map(Span::steps).map(|(_, span)| span);
            let spans: Spans = steps.filter(|span| is_serial(served, *span)).collect();
            queued += spans.iter().map(|span| served.waiting.total(span)).sum::<f64>();
            seconds += spans.length().seconds();
            unjudged = unjudged + if served.running.is_empty() { queues.length() } else { Millis::ZERO };
            serial = serial.union(&spans);
        }
        pods.extend((!serial.is_empty()).then_some(*holder));
        at_stake += holder.shares_during(&serial);
        any = any.union(&serial);
    }
    if any.length() < least {
        let remedy = "Triton does not show it. Compare nv_inference_count with nv_inference_exec_count.";
        return if unjudged >= least { Err(Lack { what: "the size of their batches", remedy }) } else { Ok(None) };
    }
    let queue = queued / seconds;
    let summary =
        format!("For {} it ran about one request at a time, while {queue:.0} waited.", duration(any.length()));
    Ok(Some(Finding {
        evidence: vec![("serial_hours", Evidence::hours(any.length())), ("mean_queue", Evidence::Number(queue))],
        estimate: Estimate::of(
            at_stake.scaled(0.5),
            "if batches only doubled what a GPU serves, and half the GPU time went".to_owned(),
        ),
        pods,
        ..Finding::new(RULE.name, subject, summary, at_stake)
    }))
}

fn is_serial(served: &Served, span: Span) -> bool {
    served.running.mean(span).is_some_and(|running| ABOUT_ONE.contains(&(running / f64::from(served.engines))))
        && served.cache.peak(span).is_none_or(|cache| cache < FULL_CACHE)
}
