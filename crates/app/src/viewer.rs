//! What a caller gets who may see only some teams.
//!
//! A filter chooses the figures. Whatever a filter does not narrow is then taken out. Each document is taken apart field
//! by field, so that a new field does not compile until it has been judged here.

use std::collections::BTreeMap;

use ledger::{Filter, Key};
use report::documents::{
    Audit, Comparison, Cost, Document, Forecast, Gap, Header, Inspection, Profile, Statement, Subject,
};
use request::Request;

use crate::analysis::Analysis;
use crate::app::App;
use crate::compare;
use crate::error::{Error, Result};
use crate::session::{DetailLevel, Session};

/// The document of `request`, with nothing in it of any but these `teams`.
pub(crate) fn execute(app: &App, request: &Request, teams: &[String], session: &mut Session) -> Result<Document> {
    use Request::*;
    let mut request = request.clone();
    match &mut request {
        Audit(selection, _)
        | Cost(selection, _)
        | Profile(selection)
        | Inspect(selection, _)
        | Compare(selection, _)
        | Forecast(selection, _)
        | Statement { selection, close: None, .. } => *selection = session.visible(selection),
        Explain(_) => {}
        _ => return Err(Error::Forbidden),
    }
    let chosen = request.selection().into_iter().flat_map(|selection| &selection.conditions);
    let mut named = chosen
        .filter(|condition| condition.key == Key::Team && condition.is_among)
        .flat_map(|condition| &condition.values);
    if named.any(|team| !teams.contains(team) && !team.contains('*')) {
        return Err(Error::Forbidden);
    }
    // A statement reads its month by itself, and not through the session.
    let mut document = app.execute_for_anyone(&request, session).map_err(|error| match error {
        Error::Failed(_) => session.discreet(error),
        other => other,
    })?;
    let windows = match &request {
        Audit(selection, _) | Inspect(selection, _) => {
            vec![session.window(app, &selection.window, DetailLevel::Costs)?]
        }
        Compare(selection, against) => compare::windows(app, selection, against, session)?.into(),
        _ => Vec::new(),
    };
    let mut own = BTreeMap::new();
    windows.iter().for_each(|window| add_workloads(&window.analysis(&Filter::default()), teams, &mut own));
    let is_own = |Subject { kind, name, namespace, cluster }: &Subject| match namespace {
        // A volume is the team's if all workloads beside it are.
        Some(namespace) if kind == "Volume" => {
            let beside = own
                .iter()
                .filter(|([its_cluster, _, its_namespace, _], _)| (its_cluster, its_namespace) == (cluster, namespace));
            beside.map(|(_, is_own)| *is_own).min() == Some(true)
        }
        Some(namespace) => own.get(&[cluster, kind, namespace, name].map(String::clone)) == Some(&true),
        None => kind == "Team" && teams.contains(name),
    };
    narrow(&mut document, teams, is_own).map(|()| document)
}

/// For each workload, by its cluster, kind, namespace and name: whether only `teams` paid for it.
fn add_workloads(analysis: &Analysis, teams: &[String], all: &mut BTreeMap<[String; 4], bool>) {
    let (ledger, mut found) = (analysis.ledger(&[]), BTreeMap::new());
    for entry in ledger.entries(&Filter::default()) {
        let Some(workload) = entry.pod.map(|pod| &pod.workload) else { continue };
        let (cluster, team) = (&entry.node_ledger.node.cluster.name, Key::Team.value(&entry, analysis.settings));
        *found.entry([cluster, &workload.kind, &workload.namespace, &workload.name]).or_insert(true) &=
            teams.iter().any(|own| **own == *team);
    }
    found.into_iter().for_each(|(names, is_own)| *all.entry(names.map(ToString::to_string)).or_insert(true) &= is_own);
}

#[rustfmt::skip]
fn narrow(document: &mut Document, teams: &[String], is_own: impl Fn(&Subject) -> bool) -> Result<()> {
    let header = match document {
        Document::Audit(Audit {
            header, plan, findings, pool_findings, bill, unused_commitments, budgets,
            fleet: _, total: _, waste: _, buckets: _, kpis: _, by_hour_of_day: _, top_payers: _, top_workloads: _,
            models: _, rules: _, breakdown: _,
        }) => {
            (*plan, *bill, *unused_commitments, *pool_findings) = (None, None, Vec::new(), Vec::new());
            findings.retain(|finding| is_own(&finding.subject));
            budgets.retain(|budget| teams.contains(&budget.team));
            header
        }
        Document::Cost(Cost {
            header, bill, unused_commitments,
            by: _, total: _, rows: _, omitted_rows: _, models: _, columns: _, ordered_by: _, is_least_first: _,
        }) => {
            (*bill, *unused_commitments) = (None, Vec::new());
            header
        }
        Document::Inspection(Inspection {
            header, findings, events,
            subject: _, teams: _, models: _, total: _, charges: _, timeline: _,
        }) => {
            findings.retain(|finding| is_own(&finding.subject));
            let is_kept = |place: &str| findings.iter().any(|finding| finding.subject.name == place);
            events.retain(|event| event.kind != "finding" || is_kept(&event.place));
            header
        }
        Document::Comparison(Comparison {
            header, new_findings, gone_findings, savings,
            against: _, total: _, teams: _, kpis: _, models: _,
        }) => {
            [new_findings, gone_findings].into_iter().for_each(|all| all.retain(|finding| is_own(&finding.subject)));
            savings.clear();
            header
        }
        Document::Statement(Statement {
            header, bill, bases,
            month: _, period: _, closed_at: _, total: _, teams: _, lines: _, items: _, month_before: _,
        }) => {
            (*bill, *bases) = (None, Vec::new());
            header
        }
        Document::Profile(Profile { header, total: _, period_hours: _, periods: _, week: _, payers: _, least_used: _ })
        | Document::Forecast(Forecast {
            header, period: _, total: _, rows: _, days: _, unused_commitment: _, caveats: _, columns: _,
        }) => header,
        Document::Rules(rules) => &mut rules.header,
        _ => return Err(Error::Forbidden),
    };
    generalize_gaps(header);
    Ok(())
}

/// A gap may name anybody's workloads, so only its code is kept. One that is about time alone stays whole.
fn generalize_gaps(header: &mut Header) {
    let general = |gap: &Gap| Gap {
        code: gap.code.clone(),
        message: "This may affect your figures.".to_owned(),
        remedy: "Whoever may see the whole fleet has the detail.".to_owned(),
        affects: None,
    };
    let holes: Vec<Gap> = header.holes().map(|gap| Gap { affects: None, ..gap.clone() }).collect();
    let others = header.gaps.iter().filter(|gap| holes.iter().all(|hole| hole.code != gap.code));
    let mut others: Vec<Gap> = others.map(general).collect();
    others.dedup_by(|a, b| a.code == b.code);
    header.gaps = [holes, others].concat();
}
