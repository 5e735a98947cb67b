//! `guard`: the only command that writes to a cluster. The crate `guard` decides, and this reads and writes.
//!
//! ```text
//! history ─┬─ round ─ acting ─ lease, then the workload
//! objects ─┘
//! ```

mod acting;
mod lease;
mod metrics;
mod objects;
mod resume;
mod round;

use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use jiff::Timestamp;
use model::Time;
use report::Detail;
use report::documents::Guarding;
use sources::{Api, Webhook, Writer, locked};

use self::acting::Actor;
use self::lease::Lease;
use self::metrics::Tally;
use crate::cli::{GuardArgs, GuardCommand, Scope};
use crate::commands::session::Session;
use crate::load::Source;
use crate::output::Destination;
use crate::{BadUsage, console};

const WEBHOOK: &str = "GPUSPEND_GUARD_WEBHOOK";
const USUAL_PAUSE: Duration = Duration::from_secs(120);

pub(crate) fn run(session: &Session, args: &GuardArgs, destination: &Destination) -> Result<()> {
    if let Some(GuardCommand::Resume { subject, scope }) = &args.command {
        return destination.write(&resume::run(session, subject, scope)?, Detail::Full);
    }
    check(args)?;
    let (pause, webhook, holder) = (args.every.unwrap_or(USUAL_PAUSE), webhook()?, lease::holder());
    let tally: &'static Mutex<Tally> = Box::leak(Box::default());
    let _server = args.listen.map(|address| metrics::serve(address, tally)).transpose()?;
    // The source is opened anew, since its keys expire.
    let round = || -> Result<Option<Guarding>> {
        let source = session.live_source(&args.scope)?;
        let api = cluster(&source)?;
        if !args.apply {
            return round::run(session, &args.scope, &source, api.as_ref(), None).map(Some);
        }
        let writer = Writer(api.clone().ok_or_else(needs_cluster)?);
        let lease = match Lease::take(&writer, args.lease.as_deref(), &holder, pause)? {
            Ok(lease) => lease,
            Err(other) => {
                console::note(&format!("{other} holds the lease, so this instance does nothing."));
                return Ok(None);
            }
        };
        let mut actor = Actor { writer: &writer, lease, webhook: webhook.as_ref(), settings: session.settings };
        let done = round::run(session, &args.scope, &source, api.as_ref(), Some(&mut actor));
        if args.once {
            actor.lease.release();
        }
        done.map(Some)
    };
    let mut shown = String::new();
    loop {
        let (began, done) = (Instant::now(), round());
        locked(tally).add(&done);
        match done {
            Ok(Some(document)) if args.once => {
                destination.write(&document, Detail::Full)?;
                return conclude(&document);
            }
            Ok(None) if args.once => return Ok(()),
            Ok(Some(document)) if gist(&document) != shown => {
                shown = gist(&document);
                destination.write(&document, Detail::Full)?;
            }
            Ok(_) => {}
            Err(error) if args.once || error.is::<BadUsage>() => return Err(error),
            Err(error) => console::warn(&format!("{error:#}. The next round tries again.")),
        }
        thread::sleep(pause.saturating_sub(began.elapsed()));
    }
}

fn check(GuardArgs { scope, once, apply, .. }: &GuardArgs) -> Result<()> {
    let window = scope.window();
    let problem = if *apply && (scope.source.demo || !scope.source.files.is_empty() || scope.source.store.is_some()) {
        return Err(needs_cluster());
    } else if !scope.source.files.is_empty() || scope.source.store.is_some() {
        "guard judges the present, so it reads neither --file nor --store"
    } else if window.from.is_some() || !window.is_rolling() {
        "guard judges the present. Give --window only as a length, such as 3d"
    } else if !scope.gates.is_empty() {
        "guard takes no gate"
    } else if scope.source.demo && !once {
        "the demo has one week, and nothing to watch. Add --once"
    } else {
        return Ok(());
    };
    Err(BadUsage::error(problem))
}

fn needs_cluster() -> anyhow::Error {
    BadUsage::error(
        "only a cluster can be written to, and none is named. Give --context or --kubeconfig, or no source at all",
    )
}

fn webhook() -> Result<Option<Webhook>> {
    let parsed = |url: String| {
        Webhook::at(&url).ok_or_else(|| BadUsage::error(format!("${WEBHOOK} is no URL that starts with https://")))
    };
    std::env::var(WEBHOOK).ok().filter(|url| !url.is_empty()).map(parsed).transpose()
}

/// The one cluster of `source`, if it has any.
fn cluster(source: &Source) -> Result<Option<Api>> {
    let Source::Clusters(clusters) = source else { return Ok(None) };
    let [member] = &clusters.targets.iter().flat_map(|own| &own.members).collect::<Vec<_>>()[..] else {
        return Err(BadUsage::error("guard watches one cluster. Choose it with --context"));
    };
    let Some((config, context)) = clusters.kubeconfig.as_ref().zip(member.context.as_ref()) else { return Ok(None) };
    config.check(context).map_err(BadUsage::error)?;
    config.connect(context).map(Some).map_err(|error| anyhow::anyhow!("the API server of context {context} {error}"))
}

fn cluster_of(session: &Session, scope: &Scope) -> Result<Api> {
    cluster(&session.live_source(scope)?)?.ok_or_else(needs_cluster)
}

/// A round is printed when this differs from the last.
fn gist(document: &Guarding) -> String {
    let steps = document
        .workloads
        .iter()
        .map(|own| (&own.subject.namespace, &own.subject.name, own.rule, own.step, own.hold, own.written, &own.error));
    format!("{:?}", (document.halted.is_some(), steps.collect::<Vec<_>>()))
}

fn conclude(document: &Guarding) -> Result<()> {
    match (&document.halted, document.workloads.iter().find_map(|own| own.error.as_ref())) {
        (Some(why), _) if document.applied => bail!("guard stopped. {why}"),
        (_, Some(error)) => bail!("not all could be done. {error}"),
        _ => Ok(()),
    }
}

fn now() -> Time {
    Timestamp::now().into()
}
