//! From a request to its document.

use std::slice;
use std::sync::Arc;

use report::documents::{Audit, Document};
use request::{Request, Selection, WhatIf};
use rules::{RULES, Rule};

use crate::analysis::Analysis;
use crate::answers::{audit, commit, cost, doctor, explain, gpus, inspect, plan, prices, queues};
use crate::app::App;
use crate::error::{Error, Result};
use crate::loaded_window::LoadedWindow;
use crate::session::{DetailLevel, Session};
use crate::{checkpoints, compare, digest, estimate, forecast, statement, viewer};

impl App {
    /// The document that `request` asks for.
    pub fn execute(&self, request: &Request, session: &mut Session) -> Result<Document> {
        match session.visible_teams.clone() {
            Some(teams) if !matches!(request, Request::Ask { .. }) => viewer::execute(self, request, &teams, session),
            _ => self.execute_for_anyone(request, session),
        }
    }

    pub(crate) fn execute_for_anyone(&self, request: &Request, session: &mut Session) -> Result<Document> {
        Ok(match request {
            Request::Audit(selection, rules) => {
                Document::Audit(audit::of_rules(self.audit(selection, session)?, rules))
            }
            Request::Cost(selection, grouping) => {
                Document::Cost(self.analyse(selection, session, |analysis| cost::cost(analysis, grouping))?)
            }
            Request::Profile(selection) => {
                Document::Profile(self.window(selection, session)?.profile(&selection.filter()))
            }
            Request::Gpus(selection) => {
                let gpus = self.analyse(selection, session, gpus::gpus)?;
                Document::GpuMap(gpus.map_err(|problem| Error::parameter("where", problem))?)
            }
            Request::Plan(selection, what_if)
                if self.caches.is_some() && !selection.is_filtered() && *what_if == WhatIf::default() =>
            {
                Document::Plan(self.window(selection, session)?.unfiltered_plan()?)
            }
            Request::Plan(selection, what_if) => {
                plan::check_filter(&selection.filter())?;
                Document::Plan(self.analyse(selection, session, |analysis| plan::plan(analysis, what_if))??)
            }
            Request::Manifests { selection, what_if, step } => {
                plan::check_filter(&selection.filter())?;
                let files = |analysis: &Analysis| plan::files(analysis, what_if, step.as_deref());
                Document::Files(self.analyse(selection, session, files)??)
            }
            Request::Inspect(selection, subject) => {
                inspect::check_filter(&Selection { visible_teams: None, ..selection.clone() }.filter())?;
                let loaded = session.window(self, &selection.window, DetailLevel::Signals)?;
                session.take_worker(self)?;
                Document::Inspection(inspect::inspect(&loaded.analysis(&selection.filter()), subject)?)
            }
            Request::Doctor(selection) => {
                let loaded = session.window(self, &selection.window, DetailLevel::Diagnosis)?;
                session.take_worker(self)?;
                Document::Doctor(doctor::doctor(&loaded.analysis(&selection.filter()), &loaded.attempts))
            }
            Request::NodePrices(selection) => {
                Document::NodePrices(self.analyse(selection, session, prices::node_prices)?)
            }
            Request::ListPrices(query) => Document::Catalog(prices::catalog(query, self.settings())),
            Request::Compare(selection, against) => {
                Document::Comparison(compare::run(self, selection, against, session)?)
            }
            Request::Statement { selection, month, close } => {
                Document::Statement(statement::run(self, selection, month, *close, session)?)
            }
            Request::Commit(selection, terms) => {
                plan::check_filter(&selection.filter())?;
                Document::Commit(self.analyse(selection, session, |analysis| commit::commit(analysis, terms))??)
            }
            Request::Forecast(selection, query) => Document::Forecast(forecast::run(self, selection, query, session)?),
            Request::Estimate(selection, query) => {
                Document::Estimation(estimate::run(self, selection, query, session)?)
            }
            Request::Queues(selection, limits) => {
                queues::check_filter(&selection.filter())?;
                Document::Queues(self.analyse(selection, session, |analysis| queues::queues(analysis, limits))??)
            }
            Request::Digest(selection) => Document::Digest(digest::run(self, selection, session)?),
            Request::Checkpoints(query) => {
                Document::Checkpoints(checkpoints::run(query, self.settings(), session.now)?)
            }
            Request::Explain(rule) => {
                let rules = rule.map_or(RULES, |name| slice::from_ref(Rule::named(name)));
                Document::Rules(explain::explain(rules, self.settings()))
            }
            Request::Ask { selection, question, window_wins } => {
                let answered = self.answer_question(question, selection, *window_wins, session)?;
                Document::Asked(answered.into_document(question, Vec::new()))
            }
        })
    }

    /// Identifies the reads that `request` is answered from: while it stays the same, so does the document. None for a
    /// request that has no such reads.
    pub fn data_version(&self, request: &Request, session: &mut Session) -> Result<Option<Vec<u64>>> {
        Ok(match (request, request.selection()) {
            (Request::Compare(selection, against), _) => {
                Some(compare::windows(self, selection, against, session)?.map(|loaded| loaded.id).into())
            }
            (Request::Forecast(selection, query), _) => {
                let window = forecast::window(self, selection, query, session)?;
                Some(vec![session.window(self, &window, DetailLevel::Costs)?.id])
            }
            (Request::Audit(selection, _), _) => {
                let own = session.window(self, &selection.window, DetailLevel::Costs)?.id;
                Some([own].into_iter().chain(self.lookback(&selection.window).map(|lookback| lookback.id)).collect())
            }
            (Request::Statement { .. } | Request::Estimate(..) | Request::Digest(_) | Request::Ask { .. }, _)
            | (_, None) => None,
            (_, Some(selection)) => Some(vec![session.window(self, &selection.window, DetailLevel::Costs)?.id]),
        })
    }

    fn audit(&self, selection: &Selection, session: &mut Session) -> Result<Audit> {
        let (loaded, filter) = (session.window(self, &selection.window, DetailLevel::Costs)?, selection.filter());
        let lookback = self.lookback(&selection.window).filter(|_| session.looks_back);
        let month = if lookback.is_some() { None } else { session.budget_window(self, &selection.window, &loaded)? };
        session.take_worker(self)?;
        let audit = match self.caches.is_some() && !selection.is_filtered() {
            true => loaded.unfiltered_audit().clone(),
            false => audit::audit(&loaded.analysis(&filter)),
        };
        Ok(match (lookback, month) {
            (Some(lookback), _) => lookback.completed(audit, &filter),
            (_, Some(month)) => audit::with_budgets_of(audit, &month.analysis(&filter)),
            _ => audit,
        })
    }

    /// What `compute` makes of the history that `selection` is about.
    pub(crate) fn analyse<T>(
        &self,
        selection: &Selection,
        session: &mut Session,
        compute: impl FnOnce(&Analysis) -> T,
    ) -> Result<T> {
        Ok(compute(&self.window(selection, session)?.analysis(&selection.filter())))
    }

    /// The window that `selection` is about, once there is a worker for it.
    fn window(&self, selection: &Selection, session: &mut Session) -> Result<Arc<LoadedWindow>> {
        let loaded = session.window(self, &selection.window, DetailLevel::Costs)?;
        session.take_worker(self).map(|()| loaded)
    }
}
