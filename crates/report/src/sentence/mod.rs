//! An answer in a few sentences. Each figure is one of the document's, and the sentences say what it is of.

mod cost;
mod phrases;

use questions::{Focus, Unit};

use self::phrases::{NAMED, listed, scope};
use crate::documents::{
    Audit, BeforeAndAfter, Comparison, Doctor, Document, Finding, Inspection, Plan, Queues, Statement, Status,
    TeamCharges,
};
use crate::words::{MoneyFormat, counted, hours, percent};

/// What `answer` says of `focus`.
pub fn sentence(answer: &Document, focus: &Focus) -> String {
    let header = answer.header();
    let money_format = |largest| MoneyFormat::fitting(&header.currency, largest);
    let told = match answer {
        Document::Cost(cost) => cost::told(cost, focus),
        Document::Audit(document) if *focus == Focus::Whole && document.rules.is_empty() => {
            audit(document, money_format(document.total.cost))
        }
        Document::Audit(audit) => findings(audit, focus, money_format(audit.total.cost)),
        Document::Plan(document) => plan(document, focus, money_format(document.totals.monthly_cost)),
        Document::Inspection(document) => inspection(document, money_format(document.total.amount.cost)),
        Document::Comparison(document) => comparison(document, focus, money_format(document.total.after.cost)),
        Document::Statement(document) => statement(document, focus, money_format(0.0)),
        Document::Commit(document) => document.headline(),
        Document::Estimation(document) => document.headline(),
        Document::Queues(document) if *focus == Focus::Pending => pending(document),
        Document::Queues(document) => document.headline(),
        Document::Forecast(document) => document.headline(),
        Document::Doctor(document) => doctor(document),
        Document::Files(files) => format!("There are {}. Nothing was applied.", counted(files.files.len(), "file")),
        Document::Rules(rules) => match &rules.rules[..] {
            [rule] => format!("{}: {}.", rule.rule, rule.title),
            all => format!("There are {}.", counted(all.len(), "rule")),
        },
        _ => String::new(),
    };
    let has = |code: &str| header.gaps.iter().any(|gap| gap.code == code);
    let warnings = [
        (!header.complete, " Part of the data could not be read, so this may be too small."),
        (header.holes().next().is_some(), " Part of the time has no data, or is known less well: see the gaps."),
        (has("unpriced"), " Some GPUs have no price."),
        (has("estimated-price"), " Some prices are estimates."),
    ];
    let told =
        if has("no-match") { format!("Nothing{} held or had a GPU in this window.", scope(header)) } else { told };
    warnings.into_iter().filter(|(applies, _)| *applies).fold(told, |told, (_, warning)| told + warning)
}

fn audit(Audit { header, total, waste, kpis, plan, findings, .. }: &Audit, money_format: MoneyFormat) -> String {
    let is_known = |name: &str| kpis.get(name).and_then(|kpi| kpi.value);
    let mut told = format!("GPUs{} cost {}", scope(header), money_format.worth(*total));
    told += &is_known("waste_ratio")
        .map(|_| format!(", of which {} was waste", money_format.worth(*waste)))
        .unwrap_or_default();
    told += &is_known("gpu_utilization")
        .map(|ratio| format!(". Held GPUs were {} utilized", percent(Some(ratio))))
        .unwrap_or_default();
    told += &format!(". The rules have {}.", counted(findings.len(), "finding"));
    match plan.as_ref().and_then(|headline| Some((headline.totals.monthly_saving, headline.steps.first()?))) {
        Some((saving, first)) if saving > 0.0 => {
            format!(
                "{told} The plan saves {} a month. First: {} ({}).",
                money_format.money(saving),
                first.summary,
                money_format.money(first.monthly_saving)
            )
        }
        _ => told,
    }
}

fn findings(Audit { header, findings, rules, .. }: &Audit, focus: &Focus, money_format: MoneyFormat) -> String {
    let is_ongoing = *focus == Focus::Ongoing;
    let mut all: Vec<&Finding> =
        findings.iter().filter(|finding| !is_ongoing || finding.ongoing_hours.is_some()).collect();
    all.sort_by(|a, b| {
        b.at_stake.cost.total_cmp(&a.at_stake.cost).then(b.at_stake.gpu_hours.total_cmp(&a.at_stake.gpu_hours))
    });
    let of = if rules.is_empty() { String::new() } else { format!(" of {}", listed(rules, "or")) };
    let what = format!("{of}{}{}", scope(header), if is_ongoing { " as the data ends" } else { "" });
    let named = all.iter().take(NAMED).map(|finding| {
        let rule = if rules.len() == 1 { String::new() } else { format!("{}, ", finding.rule) };
        let intended = if finding.intended.is_some() { ", intended" } else { "" };
        format!("{} ({rule}{}{intended})", finding.subject.path(), money_format.worth(finding.at_stake))
    });
    match all.len() {
        0 => format!("There is no finding{what}. The gaps name any rule that could not run."),
        1 => format!("There is 1 finding{what}: {}.", listed(named, "and")),
        count => format!("There are {count} findings{what}. The most is at stake in {}.", listed(named, "and")),
    }
}

fn plan(Plan { header, totals, only, steps, declined, .. }: &Plan, focus: &Focus, money_format: MoneyFormat) -> String {
    let who =
        if only.is_empty() { "The plan".to_owned() } else { format!("With only {}, the plan", listed(only, "and")) }
            + &scope(header);
    let largest = steps.iter().map(|step| &step.figures).max_by(|a, b| a.monthly_saving.total_cmp(&b.monthly_saving));
    let (lead, step) = if *focus == Focus::LargestStep {
        ("The largest", largest)
    } else {
        ("First", steps.first().map(|step| &step.figures))
    };
    let Some(step) = step else {
        let why = declined
            .first()
            .map(|declined| format!(" One reason that a change was declined: {}", declined.reason))
            .unwrap_or(" No rule found anything that it applies to.".to_owned());
        return format!("{who} has no step, and saves nothing.{why}");
    };
    let what = format!("{} and frees {} GPUs", counted(steps.len(), "step"), hours(totals.gpus_freed));
    if totals.monthly_saving == 0.0 && totals.monthly_unpriced_gpu_hours > 0.0 {
        return format!("{who} has {what}. What that saves is not known. {lead}: {}.", step.summary);
    }
    let about = if steps.iter().any(|step| step.figures.estimate) { "about " } else { "" };
    let (saving, all, steps) = (money_format.money(totals.monthly_saving), steps, counted(steps.len(), "step"));
    let mut others: Vec<_> = all
        .iter()
        .map(|step| &step.figures)
        .filter(|other| *focus == Focus::LargestStep && other.id != step.id)
        .collect();
    others.sort_by(|a, b| b.monthly_saving.total_cmp(&a.monthly_saving));
    let next = listed(
        others
            .iter()
            .take(NAMED - 1)
            .map(|step| format!("{} ({})", step.summary, money_format.money(step.monthly_saving))),
        "and",
    );
    let mut next = if next.is_empty() { next } else { format!(" Then: {next}.") };
    next += &crate::pages::plan::at_renewal(totals.monthly_saving_at_renewal, &totals.renews_on, money_format);
    if only.iter().any(|action| ["spot", "release", "autoscale"].contains(&&**action)) {
        next += " This what-if can assume more than the whole plan does, as its steps say.";
    }
    format!(
        "{who} saves {about}{saving} a month, in {steps}. {lead}: {} ({}).{next}",
        step.summary,
        money_format.money(step.monthly_saving)
    )
}

fn inspection(Inspection { subject, total, findings, .. }: &Inspection, money_format: MoneyFormat) -> String {
    let utilized =
        total.utilization.map(|ratio| format!(", and was {} utilized", percent(Some(ratio)))).unwrap_or_default();
    let found = findings.first().map(|finding| format!(" Its first finding is {}: {}", finding.rule, finding.summary));
    let found = found.unwrap_or(" No finding is about it.".to_owned());
    format!("{} {} cost {}{utilized}.{found}", subject.kind, subject.path(), money_format.worth(total.amount))
}

fn comparison(
    Comparison { header, against, total, teams, kpis, models, .. }: &Comparison,
    focus: &Focus,
    money_format: MoneyFormat,
) -> String {
    let of = scope(header);
    let kpi = match focus {
        Focus::UtilizationChange => Some(("Utilization", "gpu_utilization")),
        Focus::WasteChange => Some(("Waste, as a share of GPU-hours", "waste_ratio")),
        _ => None,
    };
    let moved = |values: Option<&BeforeAndAfter>, words: &dyn Fn(f64) -> String| {
        let both = values.map_or([None; 2], |values| [values.before, values.after]);
        let [before, after] = both.map(|value| value.map_or("unknown".to_owned(), words));
        format!("from {before} to {after}")
    };
    if let Some((title, name)) = kpi {
        let moved = moved(kpis.get(name), &|ratio| percent(Some(ratio)));
        return format!("{title}{of} went {moved}, against {}.", against.title);
    } else if let Focus::UnitChange(unit) = focus {
        let is_of_requests = *unit == Unit::Request;
        let each = models.iter().take(NAMED).map(|model| {
            let values = if is_of_requests { &model.cost_per_request } else { &model.cost_per_1k_tokens };
            format!("{} for {}", moved(Some(values), &|cost| money_format.exact(cost)), model.model)
        });
        let (what, each) = (if is_of_requests { "a request" } else { "1,000 tokens" }, listed(each, "and"));
        return match models.is_empty() {
            true => format!("No served model{of} was counted in both windows."),
            false => format!("The cost of {what}{of} went {each}, against {}.", against.title),
        };
    }
    let (before, after) = (money_format.worth(total.before), money_format.worth(total.after));
    let moved = match total.change {
        _ if total.before.unpriced_gpu_hours + total.after.unpriced_gpu_hours > 0.0 => {
            format!("went from {before} to {after}")
        }
        change if !money_format.shows(change) => format!("did not change from {before}"),
        change => format!(
            "{} by {}, from {before} to {after}",
            if change > 0.0 { "rose" } else { "fell" },
            money_format.money(change.abs())
        ),
    };
    let causes = [(total.hours, "GPU-hours"), (total.rate, "rates"), (total.mix, "the mix of GPUs")];
    let causes = causes
        .iter()
        .filter(|(amount, _)| money_format.shows(*amount))
        .map(|(amount, name)| format!("{} from {name}", money_format.signed(*amount)));
    let causes = Some(listed(causes, "and"))
        .filter(|words| !words.is_empty())
        .map(|words| format!(" That is {words}."))
        .unwrap_or_default();
    let whole = format!("Cost{of} {moved}, against {}.{causes}", against.title);
    let named = |is_it: &dyn Fn(f64) -> bool| {
        let mut all: Vec<_> = teams
            .iter()
            .filter(|team| money_format.shows(team.movement.change) && is_it(team.movement.change))
            .collect();
        all.retain(|team| *focus == Focus::Whole || team.team != "(unallocated)");
        all.sort_by(|a, b| b.movement.change.abs().total_cmp(&a.movement.change.abs()));
        Some(listed(
            all.iter().take(NAMED).map(|team| format!("{} ({})", team.team, money_format.signed(team.movement.change))),
            "and",
        ))
        .filter(|words| !words.is_empty())
    };
    match focus {
        Focus::Mover { is_up } => {
            let way = if *is_up { "rose" } else { "fell" };
            let movers = named(&|change| (change > 0.0) == *is_up);
            format!(
                "{} {whole}",
                movers.map_or(format!("No team's cost {way}."), |names| format!("The cost {way} most for {names}."))
            )
        }
        _ => {
            whole + &named(&|_| teams.len() > 1).map(|names| format!(" It moved most for {names}.")).unwrap_or_default()
        }
    }
}

fn statement(
    Statement { header, month, total, teams, closed_at, .. }: &Statement,
    focus: &Focus,
    money_format: MoneyFormat,
) -> String {
    if *focus != Focus::Budgets {
        let state = if closed_at.is_some() { "closed" } else { "not closed" };
        return format!(
            "The statement of {month}{} charges {}. The month is {state}.",
            scope(header),
            money_format.worth(total.amount())
        );
    }
    let budgets: Vec<_> = teams.iter().filter_map(|team| Some((team, team.budget?, team.forecast))).collect();
    let words = |(team, budget, forecast): &(&TeamCharges, f64, Option<f64>)| {
        format!(
            "{} ({} of {}, with {} charged so far)",
            team.team,
            forecast.map_or("unknown".to_owned(), |forecast| money_format.money(forecast)),
            money_format.money(*budget),
            money_format.worth(team.charges.amount())
        )
    };
    let (over, others): (Vec<_>, Vec<_>) =
        budgets.iter().partition(|team_budget| team_budget.2.is_some_and(|forecast| forecast > team_budget.1));
    let others = Some(listed(others.into_iter().map(words), "and")).filter(|words| !words.is_empty());
    match &budgets[..] {
        [] => format!(
            "There is no budget{} in the statement of {month}. [[budget]] in the settings gives one.",
            scope(header)
        ),
        _ if over.is_empty() => format!(
            "No forecast for {month} is over its budget: {}.",
            listed(budgets.iter().take(NAMED).map(words), "and")
        ),
        _ => format!(
            "The forecast for {month} is over the budget of {}.{}",
            listed(over.into_iter().map(words), "and"),
            others.map(|names| format!(" It is not for {names}.")).unwrap_or_default()
        ),
    }
}

fn pending(document: &Queues) -> String {
    let waiting = document.queues.iter().filter(|queue| queue.jobs_waiting > 0);
    let each = listed(waiting.clone().map(|queue| format!("{} in {}", queue.jobs_waiting, queue.name)), "and");
    match waiting.map(|queue| queue.jobs_waiting).sum() {
        0 => format!("No job still waits as the data ends. {}", document.headline()),
        count => format!(
            "As the data ends, the queues hold {}: {each}. {}",
            counted(count, "waiting job"),
            document.headline()
        ),
    }
}

fn doctor(Doctor { sources, inputs, optional_inputs, .. }: &Doctor) -> String {
    let lacking = |checks: &[&[crate::documents::Check]]| {
        let all = checks.iter().copied().flatten().filter(|check| !matches!(check.status, Status::Found));
        listed(all.map(|check| &check.name), "and")
    };
    let optional = Some(lacking(&[optional_inputs]))
        .filter(|names| !names.is_empty())
        .map(|names| format!(" Of the optional ones, these are incomplete: {names}."));
    let needed = Some(lacking(&[sources, inputs])).filter(|names| !names.is_empty());
    needed.map_or("Every input that is needed was found.".to_owned(), |names| {
        format!("These inputs are missing, or partly so: {names}.")
    }) + &optional.unwrap_or_default()
}
