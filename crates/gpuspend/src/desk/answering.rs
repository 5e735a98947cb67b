//! The document for each request.

use std::sync::Arc;
use std::time::Instant;

use report::documents::{Answer, File, Files, Header, Plan, Statement};
use sources::locked;

use super::{Desk, Edition, Refusal};
use crate::answers::{self, Question, Unfound, WhatIf};
use crate::cli::Query;
use crate::commands::{self, statement};

const MOST_STATEMENTS: usize = 4;

impl Desk {
    /// What `finish` makes of the answer from `editions`, which are those that `query` needs.
    pub(super) fn answer<T>(
        &self,
        query: &Query,
        editions: &[Arc<Edition>],
        finish: impl FnOnce(Answer) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        match (query, editions) {
            (Query::Statement { month, filters }, _) => {
                statement::check_filter(&filters.filter()).map_err(|error| Refusal::of(&error, "where"))?;
                finish(Answer::Statement(answers::of_teams(self.statement(month)?, &filters.filter())))
            }
            (Query::Explain { rule }, _) => {
                let rules = commands::rules_named(rule.as_deref()).map_err(|error| Refusal::of(&error, "rule"))?;
                finish(Answer::Rules(answers::explain(rules, self.session.settings)))
            }
            (_, [edition, earlier @ ..]) => self.workers.run(|| finish(of_history(query, edition, earlier)?)),
            (_, []) => Err(Refusal::NotFound("That is no request.".to_owned())),
        }
    }

    /// It reads the source itself, and so takes no worker while it waits for that.
    fn statement(&self, month: &str) -> Result<Statement, Refusal> {
        let mut kept = locked(&self.statements);
        kept.retain(|_, (made, _)| made.elapsed() < self.library.refresh);
        if let Some((_, statement)) = kept.get(month) {
            return Ok(statement.clone());
        }
        let _turn = locked(&self.source);
        let statement =
            statement::current(&self.session(), self.scope, month).map_err(|error| Refusal::of(&error, "month"))?;
        if kept.len() >= MOST_STATEMENTS {
            kept.clear();
        }
        kept.insert(month.to_owned(), (Instant::now(), statement.clone()));
        Ok(statement)
    }
}

fn of_history(query: &Query, edition: &Edition, earlier: &[Arc<Edition>]) -> Result<Answer, Refusal> {
    let filter = &query.view().map(|own| own.filter()).unwrap_or_default();
    let (question, unfit) = (&edition.question(filter), |problem| Refusal::parameter("where", problem));
    Ok(match (query, earlier) {
        (Query::Audit { options, .. }, _) => {
            Answer::Audit(answers::of_rules(Arc::unwrap_or_clone(edition.audit(filter)), &options.rules))
        }
        (Query::Cost { options, .. }, _) => Answer::Cost(answers::cost(question, &options.grouping())),
        (Query::Profile(_), _) => Answer::Profile(answers::profile(question)),
        (Query::Cards(_), _) => Answer::Cards(answers::cards(question).map_err(unfit)?),
        (Query::Plan { options, .. }, _) => planned(question, &options.what_if(), |plan, _| Ok(Answer::Plan(plan)))?,
        (Query::Manifests { options, step, .. }, _) => {
            planned(question, &options.what_if(), |plan, made| files(question, plan, made, step.as_deref()))?
        }
        (Query::Inspect { subject, .. }, _) => {
            answers::check_inspect_filter(filter).map_err(unfit)?;
            Answer::Inspection(answers::inspect(question, subject).map_err(|unfound| match unfound {
                Unfound::Missing(message) => Refusal::NotFound(message),
                Unfound::Ambiguous(message) => Refusal::parameter("subject", message),
            })?)
        }
        (Query::Compare { .. }, [earlier]) => {
            let before =
                answers::baseline(&earlier.question(filter)).map_err(|error| Refusal::Source(error.to_string()))?;
            Answer::Comparison(
                answers::compare(question, &before).map_err(|cause| Refusal::parameter("against", cause))?,
            )
        }
        (Query::Doctor(_), _) => Answer::Doctor(answers::doctor(question, &edition.attempts)),
        _ => return Err(Refusal::NotFound("That is no request.".to_owned())),
    })
}

fn planned(
    question: &Question,
    what_if: &WhatIf,
    finish: impl FnOnce(Plan, &plan::Plan) -> Result<Answer, Refusal>,
) -> Result<Answer, Refusal> {
    answers::check_plan_filter(question.filter).map_err(|problem| Refusal::parameter("where", problem))?;
    answers::with_plan(question, what_if, |document, made| {
        what_if.check(&document).map_err(|problem| Refusal::parameter("without", problem))?;
        finish(document, made)
    })
}

fn files(question: &Question, document: Plan, made: &plan::Plan, step: Option<&str>) -> Result<Answer, Refusal> {
    let unknown = || Refusal::parameter("step", "the plan with these parameters has no step of that ID");
    let folder = step.map(|id| manifests::folder_of(made, id).ok_or_else(unknown)).transpose()?;
    let all = commands::plan_files(question, &document, made).map_err(|error| Refusal::Source(error.to_string()))?;
    let is_wanted =
        |own: &manifests::File| folder.as_deref().is_none_or(|folder| own.path.split('/').next() == Some(folder));
    let files = all.into_iter().filter(is_wanted).map(|own| File { path: own.path, text: own.text }).collect();
    Ok(Answer::Files(Files { header: Header { schema: Files::SCHEMA.into(), ..document.header }, files }))
}
