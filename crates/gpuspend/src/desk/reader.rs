//! The one thread that reads the source, and adds to the store if there is one.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow, bail};
use ledger::Filter;
use model::{Gap, GapCode, WindowRequest};
use sources::locked;

use super::{Desk, Edition, Keeping, Refusal};
use crate::archive::Archive;
use crate::cli::Scope;
use crate::commands::collect;
use crate::commands::session::{Books, EVERY_SIGNAL, Session, announce};
use crate::load::{self, Loaded, Source};
use crate::{BadUsage, console};

const DEFAULT_WINDOW: &str = "7d";

pub(crate) struct Reader {
    scope: &'static Scope,
    /// What the next round adds to the store, if this server collects.
    to_collect: Option<WindowRequest>,
    /// The last trouble that was told, since it tends to repeat.
    told: String,
    is_eager: bool,
}

impl Reader {
    /// Bad flags are refused here, before anything listens.
    pub fn new(
        session: &Session,
        scope: &'static Scope,
        &Keeping { is_eager, collects, .. }: &Keeping,
    ) -> Result<Self> {
        let source = if collects { session.live_source(scope)? } else { session.source(scope)? };
        if let Source::Files { paths, .. } = &source
            && is_eager
            && (collects || paths.iter().any(|path| path.as_os_str() == "-"))
        {
            return Err(BadUsage::error(
                "serve reads its files again and again, so it takes neither standard input nor --store with them",
            ));
        }
        let start = |own: &WindowRequest| own.resolve(session.now, session.settings.zone()).map(|span| span.start);
        let (shown, usual) = (scope.window(), collect::first_window());
        let first = if start(&shown).map_err(BadUsage::error)? < start(&usual)? { shown } else { usual };
        Ok(Self { scope, to_collect: collects.then_some(first), told: String::new(), is_eager })
    }

    /// With its name, so that a page which asks for it by that gets the same. Files are read whole.
    pub fn main_window(&self) -> WindowRequest {
        let window = self.scope.window();
        if window.is_default() && self.scope.source.files.is_empty() {
            WindowRequest::named(DEFAULT_WINDOW)
        } else {
            window
        }
    }

    pub fn keep_reading(mut self, desk: &Desk) -> ! {
        loop {
            let window = desk.library.next();
            let (is_main, turn, session) =
                (self.is_eager && window == desk.library.main, locked(&desk.source), desk.session());
            let work =
                || (is_main.then(|| self.collect(&session).err()).flatten(), self.read(&session, window.clone()));
            // Without this thread, every request would wait for ever.
            let (not_collected, read) = catch_unwind(AssertUnwindSafe(work))
                .unwrap_or_else(|_| (None, Err(anyhow!("gpuspend failed while it read this window"))));
            drop(turn);
            // So that the first page and the next scrape are quick.
            read.iter().filter(|_| is_main).for_each(|edition| drop(edition.audit(&Filter::default())));
            let trouble = not_collected.as_ref().or(read.as_ref().err());
            let words = trouble.map(|error| format!("{error:#}")).unwrap_or_default();
            if is_main && std::mem::replace(&mut self.told, words.clone()) != words && trouble.is_some() {
                console::warn(&words);
            }
            let trouble =
                trouble.map(|error| if is_main { Refusal::Source(words) } else { Refusal::of(error, "window") });
            desk.library.put(&window, read.ok(), trouble);
        }
    }

    fn collect(&mut self, session: &Session) -> Result<()> {
        let Some(window) = &mut self.to_collect else { return Ok(()) };
        let (collection, span) = collect::round(session, self.scope, true, window)?;
        if let Some(gap) = collection.header.gaps.first().filter(|_| !collection.header.complete) {
            bail!("Not all could be collected. {} {}", gap.message, gap.remedy);
        }
        *window = collect::window_after(span);
        Ok(())
    }

    /// The source is opened anew, since its keys expire.
    fn read(&self, session: &Session<'static>, window: WindowRequest) -> Result<Edition> {
        let source = match self.scope.source.store.as_ref().filter(|_| self.to_collect.is_some()) {
            Some(place) => Source::Stored(Archive::open(place, self.scope.store.aws_region.as_deref())?),
            None => session.source(self.scope)?,
        };
        let Loaded { mut history, failure, attempts, notes } = session.load(&source, window, EVERY_SIGNAL)?;
        if let Some(failure) = failure {
            bail!(failure);
        }
        if !self.is_eager {
            announce(&history, &notes);
        }
        // A window that rolls on leaves its bill behind.
        let bill = load::bill(&self.scope.bills, &history, &session.settings.currency.0)?;
        if bill.is_err() && !self.scope.bills.is_empty() {
            let message = "The bill has nothing for this window. The settings or the list prices stand in.";
            history.gaps.push(Gap::new(
                GapCode::Unbilled,
                message,
                "Add the export of this time to the bill's folder.",
            ));
        }
        let books = Books { history, bill: bill.ok(), is_synthetic: source.is_synthetic() };
        Ok(Edition::new(books, attempts, session.settings, session.now))
    }
}
