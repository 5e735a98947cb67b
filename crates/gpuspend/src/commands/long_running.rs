//! The commands that may go on for good: `serve`, `mcp`, `collect` and `guard`.

use std::net::SocketAddr;
use std::time::Duration;

use app::{App, Environment, Error, GuardOptions, Refresh, Result};
use report::Detail;
use report::documents::Guarding;
use server::{Access, GuardMetrics, Listening, Router};
use tracing::info;

use crate::cli::{CollectArgs, GuardArgs, GuardCommand, Scope, ServeArgs};
use crate::output::Destination;
use crate::signals;

const COLLECT_EVERY: Duration = Duration::from_secs(300);
const GUARD_EVERY: Duration = Duration::from_secs(120);

pub(super) fn serve(environment: Environment, args: &ServeArgs) -> Result<()> {
    check_is_unfiltered(&args.scope, "serve")?;
    let access = Access::new(args.listen, args.auth_token_file.as_deref(), args.behind_proxy, args.hosts.clone())?
        .with_viewers(&environment.settings.access)?;
    let collects = environment.sources.store.is_some() && (args.collect || environment.sources.is_live());
    let refresh =
        Refresh { every: args.refresh.unwrap_or(Refresh::default().every), refreshes_in_background: true, collects };
    let (app, reader) = App::with_cache(environment, args.scope.selection().window, refresh)?;
    let _server = listen(args.listen, server::router(app, access))?;
    reader.run()
}

pub(super) fn mcp(environment: Environment, scope: &Scope) -> Result<()> {
    if environment.sources.reads_stdin() {
        return Err(Error::usage("standard input is the protocol's. Name a file"));
    }
    check_is_unfiltered(scope, "mcp")?;
    tools::mcp::over_stdio(App::on_demand(environment, scope.selection().window)?)
}

pub(super) fn collect(
    app: &App,
    CollectArgs { watch, every, redact, scope }: &CollectArgs,
    destination: &Destination,
) -> Result<()> {
    let selection = scope.selection();
    if selection.is_filtered() || !scope.bills.is_empty() || !scope.gates.is_empty() {
        return Err(Error::usage("collect keeps all the usage of its sources, and takes no filter, bill or gate"));
    }
    app.collect(selection.window, watch.then(|| every.unwrap_or(COLLECT_EVERY)), *redact, |collection| {
        destination.warn_of_gaps(&collection.header);
        destination.write(collection, Detail::Full)
    })
}

pub(super) fn guard(app: &App, args: &GuardArgs, destination: &Destination) -> Result<()> {
    if let Some(GuardCommand::Resume { subject, .. }) = &args.command {
        return destination.write(&app.resume(subject)?, Detail::Full);
    } else if !args.scope.gates.is_empty() {
        return Err(Error::usage("guard takes no gate"));
    }
    let guard = app.guard(GuardOptions {
        selection: args.scope.selection(),
        apply: args.apply,
        once: args.once,
        every: args.every.unwrap_or(GUARD_EVERY),
        lease: args.lease.clone(),
    })?;
    let (metrics, mut last_printed) = (GuardMetrics::default(), String::new());
    let _server = args.listen.map(|address| listen(address, metrics.router())).transpose()?;
    guard.run(|round| {
        metrics.add(round);
        match round {
            Ok(Some(document)) if steps_of(document) != last_printed => {
                last_printed = steps_of(document);
                destination.write(document, Detail::Full)
            }
            _ => Ok(()),
        }
    })
}

fn listen(address: SocketAddr, router: Router) -> Result<Listening> {
    let server = Listening::start(address, router)?;
    signals::listen_as_server().map_err(Error::failed)?;
    info!("serving on http://{}", server.address);
    Ok(server)
}

/// For a `command` whose requests bring their own filters.
fn check_is_unfiltered(scope: &Scope, command: &str) -> Result<()> {
    if scope.selection().is_filtered() || !scope.gates.is_empty() {
        return Err(Error::Usage(format!(
            "{command} answers for the whole fleet, and takes no filter or gate. Each request has its own filter"
        )));
    }
    Ok(())
}

/// A round of the guard is printed when this differs from the last round's.
fn steps_of(document: &Guarding) -> String {
    let steps = document.workloads.iter().map(|workload| {
        let name = (&workload.subject.namespace, &workload.subject.name);
        (name, workload.rule, workload.step, workload.hold, workload.written, &workload.error)
    });
    format!("{:?}", (document.halted.is_some(), steps.collect::<Vec<_>>()))
}
