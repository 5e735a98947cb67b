use std::collections::BTreeSet;

use jiff::Timestamp;
use ledger::{Causes, Filter, Grouping, Key, NONE, Promise, arrivals, weighted_mean};
use model::{Gap, GapCode, Span, listed};
use report::documents::{
    Amount, Baseline, BaselineStep, BeforeAndAfter, Comparison, FindingInBrief, Header, ModelMovement, Movement,
    Saving, Slice, TeamMovement, Units, Window,
};

use super::{Question, amount, audit, gap, rounded, significant};

/// The gaps of the earlier window that bear on its total.
const GRAVE: [GapCode; 5] =
    [GapCode::PartialRead, GapCode::NoData, GapCode::NotCollected, GapCode::Unpriced, GapCode::Unbilled];

/// The audit that `question` gives, as a saved one is read.
pub fn baseline(question: &Question) -> serde_json::Result<Baseline> {
    serde_json::from_value(serde_json::to_value(audit(question))?)
}

/// What changed from `before` to the window of `question`. The error says why the two can't be compared.
pub fn compare(question: &Question, before: &Baseline) -> Result<Comparison, String> {
    let after = baseline(question).map_err(|error| error.to_string())?;
    let against = before.header.window.clone().and_then(|own| Some((span_between(&own.from, &own.to)?, own)));
    let (span, against) = against.ok_or("it has no window")?;
    let (then, now) = (&before.header, &after.header);
    if then.currency != now.currency {
        return Err(format!("it is in {}, and reports are in {}", then.currency, now.currency));
    } else if then.filters != now.filters {
        return Err(format!("it has the filters [{}]. Give the same ones", then.filters.join(", ")));
    } else if then.synthetic != now.synthetic {
        return Err("only one of the two is the demo".to_owned());
    }
    let slices =
        [before, &after].map(|own| own.breakdown.as_ref().map(|all| all.iter().map(slice).collect::<Vec<_>>()));
    let slices = slices[0].as_deref().zip(slices[1].as_deref());
    let mut gaps = now.gaps.clone();
    let grave = then.gaps.iter().filter(|own| GRAVE.iter().any(|code| code.as_str() == own.code));
    gaps.extend(grave.map(|own| report::documents::Gap {
        message: format!("In the earlier window: {}", own.message),
        ..own.clone()
    }));
    gaps.extend(differences(before, &after, span, question.history.window).into_iter().map(gap));

    let only_in = |own: &Baseline, other: &Baseline| -> Vec<FindingInBrief> {
        let others: BTreeSet<&String> = other.findings.iter().map(|finding| &finding.id).collect();
        let mut own: Vec<_> = own.findings.iter().filter(|finding| !others.contains(&finding.id)).cloned().collect();
        own.sort_by(|a, b| b.cost.total_cmp(&a.cost));
        own
    };
    let kpi = |name: &String| {
        let [before, after] = [before, &after].map(|own| own.kpis.get(name).and_then(|kpi| kpi.value));
        (name.clone(), BeforeAndAfter { before, after })
    };
    Ok(Comparison {
        header: Header {
            complete: then.complete && now.complete,
            gaps,
            ..question.header(Comparison::SCHEMA, Vec::new())
        },
        against: Window { title: question.title(span, question.zone_name()), ..against },
        total: movement(before.total, after.total, slices.map(|(then, now)| Causes::of(then, now, |_| true))),
        teams: slices.map(|slices| teams([before, &after], slices)).unwrap_or_default(),
        kpis: after.kpis.keys().map(kpi).collect(),
        new_findings: only_in(&after, before),
        gone_findings: only_in(before, &after),
        savings: savings(question, before, &after, slices),
        models: models([before, &after]),
    })
}

/// The total by team, pool and kind of GPU.
pub(super) fn breakdown(question: &Question, ledger: &ledger::Ledger) -> Vec<Slice> {
    let keys = vec![Key::Team, Key::Cluster, Key::Pool, Key::GpuModel, Key::CapacityType];
    let slice = |row: ledger::Row| {
        let [team, cluster, pool, gpu_model, capacity_type] =
            std::array::from_fn(|index| row.values[index].as_deref().unwrap_or(NONE).to_owned());
        let own = question.history.nodes.iter().find(|node| *node.cluster.name == cluster);
        let data_hours = rounded(own.map_or(0.0, |node| question.history.window_of(&node.cluster).length().hours()));
        Slice { team, cluster, pool, gpu_model, capacity_type, amount: amount(row.totals.all()), data_hours }
    };
    ledger.group(&Grouping { keys, ..Grouping::default() }, question.filter).rows.into_iter().map(slice).collect()
}

type Slices<'s, 'a> = (&'s [ledger::Slice<'a>], &'s [ledger::Slice<'a>]);

fn slice(own: &Slice) -> ledger::Slice<'_> {
    ledger::Slice {
        team: &own.team,
        pool: (&own.cluster, &own.pool),
        class: (&own.gpu_model, &own.capacity_type),
        hours: own.amount.gpu_hours - own.amount.unpriced_gpu_hours,
        cost: own.amount.cost,
        data_hours: own.data_hours,
    }
}

/// The time between two moments of a document.
pub fn span_between(from: &str, to: &str) -> Option<Span> {
    let [from, to] = [from, to].map(|text| text.parse::<Timestamp>().ok());
    Some(Span::new(from?.into(), to?.into()))
}

fn differences(before: &Baseline, after: &Baseline, then: Span, now: Span) -> Vec<Gap> {
    let clusters =
        |own: &Baseline| own.breakdown.iter().flatten().map(|slice| slice.cluster.clone()).collect::<BTreeSet<_>>();
    let lone = listed(clusters(before).symmetric_difference(&clusters(after)).filter(|_| before.breakdown.is_some()));
    let (hours_then, hours_now) = (then.length().hours(), now.length().hours());
    let found = [
        (
            (hours_then / hours_now - 1.0).abs() > 0.01,
            format!("The earlier window has {hours_then:.0} h and the later {hours_now:.0} h. That shows under hours."),
            "Savings are for a month of each, and are not affected.",
        ),
        (
            then.overlaps(now),
            "The two windows overlap, so a change shows only in part.".to_owned(),
            "Choose two that don't.",
        ),
        (!lone.is_empty(), format!("Only one of the windows has {lone}."), "Read the same clusters for both."),
        (
            before.bill.is_some() != after.bill.is_some(),
            "Only one of the windows is priced by a bill. That shows under rate.".to_owned(),
            "Give --bill for both, or for neither.",
        ),
        (
            before.breakdown.is_none(),
            "The saved audit has no breakdown, so causes are not known.".to_owned(),
            "Use --against, or save a new audit.",
        ),
    ];
    found
        .into_iter()
        .filter(|own| own.0)
        .map(|(_, message, remedy)| Gap::new(GapCode::UnlikeWindows, message, remedy))
        .collect()
}

fn movement(before: Amount, after: Amount, causes: Option<Causes>) -> Movement {
    let cause = |of: fn(Causes) -> f64| causes.map(of).map(rounded);
    let (hours, rate, mix) = (cause(|own| own.hours), cause(|own| own.rate), cause(|own| own.mix));
    Movement { before, after, change: rounded(after.cost - before.cost), hours, rate, mix }
}

fn teams(audits: [&Baseline; 2], (then, now): Slices) -> Vec<TeamMovement> {
    let of_team = |team: &str| {
        let [before, after] = audits.map(|audit| {
            let sum = |of: fn(&Amount) -> f64| {
                rounded(
                    audit.breakdown.iter().flatten().filter(|own| own.team == team).map(|own| of(&own.amount)).sum(),
                )
            };
            Amount {
                gpu_hours: sum(|own| own.gpu_hours),
                cost: sum(|own| own.cost),
                unpriced_gpu_hours: sum(|own| own.unpriced_gpu_hours),
            }
        });
        TeamMovement {
            team: team.to_owned(),
            movement: movement(before, after, Some(Causes::of(then, now, |own| own.team == team))),
        }
    };
    let names: BTreeSet<&str> = then.iter().chain(now).map(|own| own.team).collect();
    let mut teams: Vec<TeamMovement> = names.into_iter().map(of_team).collect();
    teams.sort_by(|a, b| b.movement.change.abs().total_cmp(&a.movement.change.abs()));
    teams
}

fn savings(question: &Question, before: &Baseline, after: &Baseline, slices: Option<Slices>) -> Vec<Saving> {
    let [steps, open] = [before, after].map(|own| own.plan.as_ref().map_or(&[][..], |plan| &plan.steps));
    let homes = question
        .ledger(&[])
        .group(&Grouping { keys: vec![Key::Workload, Key::Pool], ..Grouping::default() }, &Filter::default())
        .rows;
    let homes: Vec<[&str; 5]> =
        homes.iter().map(|row| std::array::from_fn(|index| row.values[index].as_deref().unwrap_or_default())).collect();
    let promises: Vec<Promise> = steps.iter().map(|step| promise(step, open, &homes)).collect();
    // Without the time that no pod held, a node that stayed would pass for one that went.
    let slices = slices.filter(|_| question.filter.keys().all(|key| key == Key::Cluster));
    let arrived = slices.map_or(vec![None; steps.len()], |(then, now)| arrivals(&promises, then, now));
    let saving = |((step, promise), arrived): ((&BaselineStep, &Promise), Option<f64>)| Saving {
        id: step.id.clone(),
        action: step.action.clone(),
        cluster: step.subjects.first().map(|own| own.cluster.clone()),
        summary: step.summary.clone(),
        predicted_monthly_saving: step.monthly_saving,
        arrived_monthly_saving: arrived.map(rounded),
        still_proposed: promise.is_open,
    };
    steps.iter().zip(&promises).zip(arrived).map(saving).collect()
}

/// `homes` has each workload of the later window with a pool that it ran in, and its cluster, namespace and kind.
fn promise<'a>(step: &'a BaselineStep, open: &[BaselineStep], homes: &[[&'a str; 5]]) -> Promise<'a> {
    let is_subject = |[name, _, cluster, namespace, kind]: &&[&str; 5]| {
        step.subjects.iter().any(|own| {
            [&*own.name, &own.cluster, own.namespace.as_deref().unwrap_or_default(), &own.kind]
                == [*name, cluster, namespace, kind]
        })
    };
    let then =
        step.subjects.first().into_iter().flat_map(|first| step.pools.iter().map(|pool| (&*first.cluster, &**pool)));
    Promise {
        pools: then.chain(homes.iter().filter(is_subject).map(|own| (own[2], own[1]))).collect(),
        predicted: step.monthly_saving,
        is_open: open
            .iter()
            .any(|own| own.action == step.action && own.subjects.iter().any(|subject| step.subjects.contains(subject))),
    }
}

fn models(audits: [&Baseline; 2]) -> Vec<ModelMovement> {
    let of_model = |model: &String| {
        let mean = |of: fn(&Units) -> Option<(f64, f64)>| {
            let [before, after] = audits.map(|own| {
                weighted_mean(own.models.iter().filter(|own| own.model == *model).filter_map(|own| of(&own.units)))
            });
            BeforeAndAfter { before: before.map(significant), after: after.map(significant) }
        };
        ModelMovement {
            model: model.clone(),
            cost_per_request: mean(|own| own.cost_per_request.zip(own.requests)),
            cost_per_1k_tokens: mean(|own| own.cost_per_1k_tokens.zip(own.output_tokens)),
            mean_latency_seconds: mean(|own| own.mean_latency_seconds.zip(own.requests)),
        }
    };
    audits
        .iter()
        .flat_map(|own| &own.models)
        .map(|own| &own.model)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(of_model)
        .collect()
}
