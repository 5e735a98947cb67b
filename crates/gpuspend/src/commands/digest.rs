//! `digest`: a few lines for each team, shown or sent.

use anyhow::{Result, bail};
use ledger::Key;
use model::{Millis, WindowRequest, counted, listed};
use report::Detail;
use report::documents::Digest;
use report::html::Link;
use settings::Settings;
use sources::Webhook;

use super::compare::later_window;
use super::session::Session;
use crate::cli::Scope;
use crate::output::Destination;
use crate::{BadUsage, answers, console};

/// For the teams that have no webhook of their own.
const SHARED_WEBHOOK: &str = "GPUSPEND_WEBHOOK";

pub(super) fn run(session: &Session, scope: &Scope, sends: bool, destination: &Destination) -> Result<()> {
    if scope.filter().keys().any(|key| key != Key::Team) {
        return Err(BadUsage::error("a digest is of all that a team spent. Only --where team=NAME picks a part of it"));
    } else if sends {
        check(session.settings)?;
    }
    let window = later_window(scope.window(), scope.source.demo);
    session.ask_with(scope, window, session.light_below(), &Default::default(), |question| {
        let end = question.history.data_end();
        if sends && scope.window().is_rolling() && !question.is_synthetic && session.now - end > Millis::DAY {
            bail!("nothing was sent, since the data ends at {end}. To send it all the same, name its window with --from and --to");
        }
        let span = WindowRequest::before(question.history.window, session.settings.zone());
        let before =
            (!question.history.is_one_instant()).then(|| session.books(scope, span.into(), session.light_below()));
        let before = before.and_then(|own| {
            own.inspect_err(|error| console::note(&format!("{span} can't be compared with: {error:#}"))).ok()
        });
        let digest =
            answers::digest(question, before.as_ref().map(|own| session.question(own, question.filter)).as_ref());
        destination.warn_of_gaps(&digest.header);
        destination.write(&digest, Detail::Full)?;
        if sends { send(&digest, session.settings) } else { Ok(()) }
    })
}

/// Before the long read.
fn check(settings: &Settings) -> Result<()> {
    for variable in settings.digest.webhook_env.values() {
        webhook(variable)?.ok_or_else(|| BadUsage::error("a variable that webhook_env names under [digest] is not set. It takes the variable's name, and not the URL"))?;
    }
    if webhook(SHARED_WEBHOOK)?.is_none() && settings.digest.webhook_env.is_empty() {
        return Err(BadUsage::error(format!(
            "--send needs a webhook's URL in ${SHARED_WEBHOOK}, or webhook_env under [digest]"
        )));
    }
    Ok(())
}

fn webhook(variable: &str) -> Result<Option<Webhook>> {
    let parsed = |url: String| {
        Webhook::at(&url).ok_or_else(|| BadUsage::error(format!("${variable} is no URL that starts with https://")))
    };
    std::env::var(variable).ok().filter(|url| !url.is_empty()).map(parsed).transpose()
}

/// One team's failure does not keep the others from their message.
fn send(digest: &Digest, Settings { digest: channels, .. }: &Settings) -> Result<()> {
    let (mut sent, mut skipped, mut failed) = (0, Vec::new(), Vec::new());
    for own in &digest.teams {
        let Some(webhook) = webhook(channels.webhook_env.get(&own.team).map_or(SHARED_WEBHOOK, String::as_str))? else {
            skipped.push(&own.team);
            continue;
        };
        let mut page = Link::default().at("team").with("name", &own.team);
        if let Some(window) = &digest.header.window {
            page = page.with("from", &window.from).with("to", &window.to);
        }
        let link = channels.dashboard.as_ref().map(|root| format!("{}/{page}", root.trim_end_matches('/')));
        match webhook.post(&digest.message(own, link.as_deref())) {
            Ok(()) => sent += 1,
            Err(cause) => {
                console::warn(&format!("{}: {cause}", own.team));
                failed.push(&own.team);
            }
        }
    }
    let rest =
        if skipped.is_empty() { String::new() } else { format!(" There is no webhook for {}.", listed(skipped)) };
    console::note(&format!("sent {}.{rest}", counted(sent, "message")));
    if !failed.is_empty() {
        bail!("the digest did not reach {}. To send only one team's again, add --where team=NAME", listed(failed));
    }
    Ok(())
}
