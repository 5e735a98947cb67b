//! Standard error: progress, notes and errors. None of it may fail a command.

use std::io::Write;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub(crate) fn error(message: &str) {
    say("error", AnsiColor::Red.on_default(), message);
}

pub(crate) fn warn(message: &str) {
    say("warning", AnsiColor::Yellow.on_default(), message);
}

pub(crate) fn note(message: &str) {
    say("note", Style::new(), message);
}

fn say(kind: &str, style: Style, message: &str) {
    let (style, lines) = (style.bold(), message.lines().map(report::plain).collect::<Vec<_>>());
    let _ = writeln!(anstream::stderr(), "{style}{kind}:{style:#} {}", lines.join("\n"));
}

/// A bar that shows only on a terminal, and leaves nothing behind.
pub(crate) struct Progress(ProgressBar);

impl Progress {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner} Reading {bar:30} {pos}/{len} requests, {elapsed}");
        Self(
            ProgressBar::new(0)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
                .with_finish(ProgressFinish::AndClear),
        )
    }
}

impl crate::load::Progress for Progress {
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
