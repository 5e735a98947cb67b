//! `digest`: a few lines for each team, shown or sent.

use ledger::Key;
use model::{Millis, WindowRequest, counted, listed};
use report::documents::Digest;
use report::html::Link;
use request::Selection;
use settings::Settings;
use tracing::{info, warn};

use crate::answers::digest::digest;
use crate::app::App;
use crate::compare::later_window;
use crate::error::{Error, Result};
use crate::lookback::{jump_history_start, jumps};
use crate::session::{DetailLevel, Session};
use crate::webhook::from_variable;

/// For the teams that have no webhook of their own.
const SHARED_WEBHOOK: &str = "GPUSPEND_WEBHOOK";

pub(crate) fn run(app: &App, selection: &Selection, session: &mut Session) -> Result<Digest> {
    let filter = selection.filter();
    if filter.keys().any(|key| key != Key::Team) {
        return Err(Error::usage("a digest is of all that a team spent. Only --where team=NAME picks a part of it"));
    }
    let later = session.window(app, &later_window(app, &selection.window), DetailLevel::Costs)?;
    let span = WindowRequest::before(later.history().window, app.settings().zone());
    let earlier = (!later.history().is_one_instant()).then(|| session.earlier_window(app, &span.into()));
    let earlier =
        earlier.and_then(|read| read.inspect_err(|error| info!("{span} can't be compared with: {error}")).ok());
    let span = later.history().window;
    let longer = session.longer_window(app, &selection.window, &later, jump_history_start(span));
    let longer = longer.inspect_err(|error| info!("the weeks before can't be read for spend-jump: {error}"));
    let longer = longer.ok().flatten().unwrap_or_else(|| later.clone());
    if !rules::can_judge_jumps(longer.history()) {
        info!("there are under 14 days of history, so the digest has no jumps.");
    }
    let jumps = jumps(&longer.analysis(&filter), span.start);
    Ok(digest(&later.analysis(&filter), earlier.as_ref().map(|earlier| earlier.analysis(&filter)).as_ref(), &jumps))
}

impl App {
    /// Makes the digest of `selection`, hands it to `show`, and posts each team's part to its webhook.
    pub fn send_digest(
        &self,
        selection: &Selection,
        session: &mut Session,
        show: impl FnOnce(&Digest) -> Result<()>,
    ) -> Result<()> {
        check_webhooks(self.settings())?;
        let digest = run(self, selection, session)?;
        let end =
            session.window(self, &later_window(self, &selection.window), DetailLevel::Costs)?.history().data_end();
        if selection.window.is_rolling() && !digest.header.synthetic && session.now - end > Millis::DAY {
            return Err(Error::Failed(format!(
                "nothing was sent, since the data ends at {end}. To send it all the same, name its window with --from and --to"
            )));
        }
        show(&digest)?;
        send(&digest, self.settings())
    }
}

/// Before the long read.
fn check_webhooks(settings: &Settings) -> Result<()> {
    for variable in settings.digest.webhook_env.values() {
        from_variable(variable)?.ok_or_else(|| Error::usage("a variable that webhook_env names under [digest] is not set. It takes the variable's name, and not the URL"))?;
    }
    if from_variable(SHARED_WEBHOOK)?.is_none() && settings.digest.webhook_env.is_empty() {
        return Err(Error::usage(format!(
            "--send needs a webhook's URL in ${SHARED_WEBHOOK}, or webhook_env under [digest]"
        )));
    }
    Ok(())
}

/// One team's failure does not keep the others from their message.
fn send(digest: &Digest, Settings { digest: channels, .. }: &Settings) -> Result<()> {
    let (mut sent, mut skipped, mut failed) = (0, Vec::new(), Vec::new());
    for team in &digest.teams {
        let Some(webhook) = from_variable(channels.webhook_env.get(&team.team).map_or(SHARED_WEBHOOK, String::as_str))?
        else {
            skipped.push(&team.team);
            continue;
        };
        let mut page = Link::default().at("team").with("name", &team.team);
        if let Some(window) = &digest.header.window {
            page = page.with("from", &window.from).with("to", &window.to);
        }
        let link = channels.dashboard.as_ref().map(|root| format!("{}/{page}", root.trim_end_matches('/')));
        match webhook.post(&digest.message(team, link.as_deref())) {
            Ok(()) => sent += 1,
            Err(cause) => {
                warn!("{}: {cause}", team.team);
                failed.push(&team.team);
            }
        }
    }
    let rest =
        if skipped.is_empty() { String::new() } else { format!(" There is no webhook for {}.", listed(skipped)) };
    info!("sent {}.{rest}", counted(sent, "message"));
    if !failed.is_empty() {
        return Err(Error::Failed(format!(
            "the digest did not reach {}. To send only one team's again, add --where team=NAME",
            listed(failed)
        )));
    }
    Ok(())
}
