//! Standard error: progress, notes and errors. None of it may fail a command.

use std::io::Write;
use std::time::Duration;
use std::{env, fmt};

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tracing::field::Field;
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

/// Shows notes, warnings and errors. With `verbose`, or as `RUST_LOG` says, it also logs each request to a source.
///
/// The libraries' own logs are never shown, since some of them have the headers of a request.
pub(crate) fn start_logging(verbose: bool) {
    let is_ours = |event: &Metadata| event.target().starts_with("gpuspend");
    let asked = if verbose { Some("debug".to_owned()) } else { env::var("RUST_LOG").ok() };
    let log = asked.and_then(|directives| directives.parse::<Targets>().ok()).map(|targets| {
        let is_logged = move |event: &Metadata| {
            is_ours(event) && *event.level() > Level::INFO && targets.would_enable(event.target(), event.level())
        };
        let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
        lines.with_timer(uptime()).with_target(false).with_filter(filter_fn(is_logged))
    });
    let messages = Messages.with_filter(filter_fn(move |event| is_ours(event) && *event.level() <= Level::INFO));
    tracing_subscriber::registry().with(log).with(messages).init();
}

/// Writes an event as a message to the user.
struct Messages;

impl<S: Subscriber> Layer<S> for Messages {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let (kind, style) = match *event.metadata().level() {
            Level::ERROR => ("error", AnsiColor::Red.on_default().bold()),
            Level::WARN => ("warning", AnsiColor::Yellow.on_default().bold()),
            _ => ("note", Style::new().bold()),
        };
        event.record(&mut |_: &Field, message: &dyn fmt::Debug| {
            let lines: Vec<_> = format!("{message:?}").lines().map(report::plain).collect();
            let _ = writeln!(anstream::stderr(), "{style}{kind}:{style:#} {}", lines.join("\n"));
        });
    }
}

/// A bar that shows only on a terminal, and leaves nothing behind.
pub(crate) struct Progress(ProgressBar);

impl Progress {
    pub fn start() -> Box<dyn loader::Progress> {
        let style = ProgressStyle::with_template("{spinner} Reading {bar:30} {pos}/{len} requests, {elapsed}");
        Box::new(Self(
            ProgressBar::new(0)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
                .with_finish(ProgressFinish::AndClear),
        ))
    }
}

impl loader::Progress for Progress {
    fn planned(&self, requests: usize) {
        if self.0.length() == Some(0) && !self.0.is_hidden() {
            self.0.enable_steady_tick(Duration::from_millis(100));
        }
        self.0.inc_length(requests as u64);
    }

    fn advanced(&self) {
        self.0.inc(1);
    }
}
