//! A command's flags as its request.

use app::{Error, Result};
use loader::SourceOptions;
use request::{
    Against, CheckpointQuery, Closing, CommitTerms, EstimateQuery, ForecastQuery, ListPriceQuery, ManifestSource,
    QueueLimits, Request, parse,
};

use crate::cli::{
    AskArgs, Command, CommitArgs, CompareArgs, CostArgs, EstimateArgs, ForecastArgs, PlanArgs, PricesArgs, QueuesArgs,
    StatementArgs,
};

/// None for a command that does more than ask for one document, such as `serve`.
pub(crate) fn request_of(command: &Command, sources: &SourceOptions) -> Result<Option<Request>> {
    Ok(Some(match command {
        Command::Audit { options, scope, .. } => Request::Audit(scope.selection(), options.rules.clone()),
        Command::Cost(CostArgs { options, scope }) => Request::Cost(scope.selection(), options.grouping()),
        Command::Plan(PlanArgs { options, write: None, scope, .. }) => {
            Request::Plan(scope.selection(), options.what_if())
        }
        Command::Plan(PlanArgs { options, scope, .. }) => {
            Request::Manifests { selection: scope.selection(), what_if: options.what_if(), step: None }
        }
        Command::Inspect { subject, scope, .. } => Request::Inspect(scope.selection(), subject.clone()),
        Command::Compare(CompareArgs { against, baseline, scope, .. }) => {
            Request::Compare(scope.selection(), baseline.clone().map_or(against.clone().into(), Against::SavedAudit))
        }
        Command::Statement(StatementArgs { month, close, partial, scope }) => {
            let close = close.then_some(if *partial { Closing::Partial } else { Closing::Whole });
            Request::Statement { selection: scope.selection(), month: month.clone(), close }
        }
        Command::Commit(CommitArgs { discount, term, scope, .. }) => {
            Request::Commit(scope.selection(), CommitTerms::new(*discount, *term))
        }
        Command::Forecast(ForecastArgs { period, by, share_unallocated, scope }) => {
            let query =
                ForecastQuery { period: period.clone(), keys: by.clone(), share_unallocated: *share_unallocated };
            Request::Forecast(scope.selection(), query)
        }
        Command::Estimate(EstimateArgs { manifests, base, scope }) => {
            let [manifests, base] =
                [manifests, base].map(|paths| paths.iter().cloned().map(ManifestSource::File).collect());
            Request::Estimate(scope.selection(), EstimateQuery { manifests, base })
        }
        Command::Queues(QueuesArgs { quota, nodes, scope }) => {
            Request::Queues(scope.selection(), QueueLimits { quotas: quota.clone(), nodes: nodes.clone() })
        }
        Command::Digest { scope, .. } => Request::Digest(scope.selection()),
        Command::Doctor(scope) => Request::Doctor(scope.selection()),
        Command::Ask(AskArgs { question, scope, .. }) => {
            Request::Ask { selection: scope.selection(), question: question.join(" "), window_wins: true }
        }
        Command::Prices(args @ PricesArgs { change: None, .. }) => prices(args, sources)?,
        Command::Checkpoints(args) => Request::Checkpoints(CheckpointQuery {
            place: args.place.clone(),
            endpoint: args.endpoint.clone(),
            region: args.aws_region.clone(),
            keep_last: args.keep_last,
            with_each: args.all,
            with_files: args.write.is_some(),
        }),
        Command::Explain { rule, .. } => {
            Request::Explain(rule.as_deref().map(parse::rule).transpose().map_err(Error::Usage)?)
        }
        Command::Prices(_)
        | Command::Collect(_)
        | Command::Serve(_)
        | Command::Mcp(_)
        | Command::Guard(_)
        | Command::Completions { .. } => return Ok(None),
    }))
}

fn prices(args: &PricesArgs, sources: &SourceOptions) -> Result<Request> {
    let (scope, selection) = (&args.scope, args.scope.selection());
    if args.nodes || sources.is_live() || sources.store.is_some() || sources.kubectl.server.is_some() {
        return Ok(Request::NodePrices(selection));
    }
    if selection != Default::default() || !scope.bills.is_empty() || !scope.gates.is_empty() {
        return Err(Error::usage(
            "windows, filters, bills and gates are for your own nodes, and need --nodes or a source. Narrow the list \
             prices with --provider, --region, --gpu-model or --instance-type",
        ));
    }
    Ok(Request::ListPrices(ListPriceQuery {
        provider: args.provider,
        region: args.region.clone(),
        gpu_model: args.gpu_model.clone(),
        instance_type: args.instance_type.clone(),
    }))
}
