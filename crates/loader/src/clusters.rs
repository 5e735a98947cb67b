//! Reads clusters and stores side by side, and reports them as one. One that fails leaves a gap.

use std::time::Duration;

use ingest::{Collector, Recording};
use kubernetes::{ApiError, Kubeconfig};
use model::{Gap, GapCode, Millis, Name, Span, Time, fingerprint, sentence};
use prometheus::{AccessError, Backend, Keyring};
use transport::Address;

use crate::backend::Reader;
use crate::discovery::choice;
use crate::discovery::choice::{Choice, NO_HISTORY};
use crate::error::Result;
use crate::journal::{Journal, Trouble};
use crate::listing::Listing;
use crate::outcomes::{Outcome, told};
use crate::parallel::in_parallel;
use crate::request::{LoadRequest, Loaded, one_instant};
use crate::sampling;

const TARGETS_AT_ONCE: usize = 8;

/// The clusters and stores to read.
pub struct Clusters {
    /// Each store, with its clusters.
    pub targets: Vec<Target>,
    /// The kubeconfig, if any of them has a context.
    pub kubeconfig: Option<Kubeconfig>,
    /// The namespaces to look in when all are denied; with none, the context's.
    pub namespaces: Vec<Name>,
    /// Whether to try remote read before queries.
    pub allow_remote_read: bool,
    /// How long to watch the exporters of a cluster that has no store.
    pub sample: Duration,
}

/// One store, and the clusters that it is read for.
pub struct Target {
    /// The clusters. There is one, if the store is yet to be found in it.
    pub members: Vec<Member>,
    /// The store's URL, unless it is to be found.
    pub address: Option<Address>,
    /// What the store needs of a request.
    pub keyring: Result<Keyring, AccessError>,
    /// The label that tells its clusters apart, if it is none of the usual ones.
    pub cluster_label: Option<String>,
    /// Whose series the store gives, if it has several tenants.
    pub tenant: String,
}

/// What was read of one target for one piece of time.
#[derive(Default)]
pub struct Recorded {
    /// Its clusters.
    pub recordings: Vec<Recording>,
    /// When their objects were listed.
    pub listed_at: Time,
    /// What went wrong.
    pub gaps: Vec<Gap>,
    /// Remarks.
    pub notes: Vec<String>,
    /// Whether some series could not be read, so that none may be kept.
    pub is_failed: bool,
    /// Whether it is of no use to ask for another piece.
    pub is_down: bool,
}

/// A cluster as the user names it.
pub struct Member {
    /// Its name in the settings.
    pub name: Option<Name>,
    /// Its context.
    pub context: Option<String>,
}

/// What was read for one target.
struct Visit<'a> {
    stays: Vec<Stay<'a>>,
    collectors: Vec<Collector>,
    is_partial: bool,
    has_store: bool,
}

/// What was read of one cluster.
struct Stay<'a> {
    member: &'a Member,
    listing: Option<Listing<'a>>,
    journal: Journal,
}

impl Clusters {
    pub(crate) fn load(&self, request: &LoadRequest) -> Result<Loaded> {
        // A window that ends on a step gives the same answer for minutes, and leaves out scrapes still under way.
        let present = request.now.step().span().start;
        let mut window = request.window_at(if request.window.to.is_some() { request.now } else { present })?;
        let mut visits =
            in_parallel(self.targets.iter().collect(), TARGETS_AT_ONCE, |target| self.visit(target, window, request));

        let (mut gaps, mut notes) = (Vec::new(), Vec::new());
        let has_gpus = |visit: &Visit| visit.stays.iter().any(Stay::has_gpus);
        // The present stands in for a store that is missing, not for a past that a store has forgotten.
        let is_past = window.end + Millis::DAY < present;
        let lacks_history = |visit: &Visit| visit.collectors.is_empty() && !(is_past && visit.has_store);
        if visits.iter().all(lacks_history) && visits.iter().any(has_gpus) {
            gaps.extend(is_past.then(|| unread_past(window)));
            window = Span::starting(present, Millis::HOUR);
            let stays = visits.into_iter().flat_map(|visit| visit.stays).collect();
            visits = in_parallel(stays, TARGETS_AT_ONCE, |stay| self.sampled(stay, window, request));
            let remedy =
                "For a history, let a Prometheus scrape the exporters, or name yours with --prometheus and --context.";
            gaps.push(one_instant(" No metrics store could give a history.", remedy));
            notes.extend((!request.window.is_default()).then(|| "with no history, the window is ignored.".to_owned()));
        }

        let (mut sources, mut outcomes) = (Vec::new(), Vec::new());
        for Visit { stays, collectors, is_partial, .. } in visits {
            let mut members = Vec::new();
            for Stay { member, listing, mut journal } in stays {
                listing
                    .iter()
                    .for_each(|listing| journal.note_throttling("the API server", listing.api.times_throttled()));
                let (name, context) = (member.name.clone(), member.context.as_deref().map(Name::from));
                outcomes.push(Outcome {
                    label: name.clone().or(context.clone()),
                    server: self
                        .kubeconfig
                        .as_ref()
                        .zip(context.as_ref())
                        .and_then(|(config, context)| config.server(context)),
                    has_gpus: listing.as_ref().map(Listing::has_gpus),
                    journal,
                });
                members.push(ingest::Member { name, context, snapshot: listing.map(|listing| listing.snapshot) });
            }
            sources.push(ingest::Source { collectors, members, is_partial });
        }
        Ok(told(ingest::combine(sources, window, gaps), &outcomes, notes))
    }

    /// What tells `target` from any other, from run to run.
    pub fn fingerprint(&self, Target { members, address, cluster_label, tenant, .. }: &Target) -> u64 {
        let member = |Member { name, context }: &Member| {
            let server =
                self.kubeconfig.as_ref().zip(context.as_ref()).and_then(|(config, context)| config.server(context));
            [name.as_deref(), context.as_deref(), server].map(Option::unwrap_or_default).join(" ")
        };
        let store = [
            address.as_ref().map(ToString::to_string).unwrap_or_default(),
            cluster_label.clone().unwrap_or_default(),
            tenant.clone(),
        ];
        fingerprint(store.into_iter().chain(members.iter().map(member)).collect::<Vec<_>>().join("\n").as_bytes())
    }

    /// Reads `piece` of one target, to be stored.
    pub fn record(&self, target: &Target, piece: Span, request: &LoadRequest) -> Recorded {
        let Visit { stays, collectors, is_partial, has_store } = self.visit(target, piece, request);
        let mut recorded =
            Recorded { listed_at: request.now, is_failed: is_partial, is_down: !has_store, ..Recorded::default() };
        let mut members = Vec::new();
        for Stay { member, listing, journal } in stays {
            let (name, context) = (member.name.clone(), member.context.as_deref().map(Name::from));
            let mut gaps = journal.gaps();
            // An audit would go on with the present instant, of which there is nothing to keep.
            let storeless = journal.troubles().filter(|trouble| trouble.gap.is_none() && trouble.effect == NO_HISTORY);
            let storeless = storeless.filter(|_| listing.as_ref().is_none_or(Listing::has_gpus));
            gaps.extend(
                storeless.map(|trouble| Gap::new(GapCode::PartialRead, sentence(&trouble.cause), &trouble.remedy)),
            );
            let label = name.as_ref().or(context.as_ref()).filter(|_| self.targets.len() > 1);
            recorded
                .gaps
                .extend(gaps.into_iter().map(|gap| if let Some(label) = label { gap.in_cluster(label) } else { gap }));
            recorded.is_down |= journal.troubles().any(|trouble| trouble.is_down);
            recorded.notes.extend(journal.notes);
            members.push(ingest::Member { name, context, snapshot: listing.map(|listing| listing.snapshot) });
        }
        Recorded { recordings: Recording::all_of(ingest::Source { collectors, members, is_partial }), ..recorded }
    }

    fn visit<'a>(&self, target: &'a Target, window: Span, request: &LoadRequest<'a>) -> Visit<'a> {
        let mut stays =
            in_parallel(target.members.iter().collect(), TARGETS_AT_ONCE, |member| self.arrive(member, request));
        let (listings, mut of_store) = (stays.iter().flat_map(|stay| &stay.listing), Journal::default());
        let choice = match (&target.keyring, &target.address, listings.clone().next()) {
            (Err(error), ..) => {
                of_store.add("store", Err(no_credential(error)));
                Choice::default()
            }
            (Ok(keyring), Some(address), _) => Choice {
                stores: vec![Backend::new(address.clone(), keyring.clone())],
                may_lack: false,
                has_answered: true,
            },
            (Ok(keyring), None, Some(listing)) => choice::stores(
                &listing.api,
                &listing.namespaces,
                keyring,
                request.collecting.unwrap_or(window),
                &mut of_store,
            ),
            (Ok(_), None, None) => Choice::default(),
        };
        let Choice { stores, may_lack: mut is_partial, has_answered: has_store } = choice;
        let snapshots: Vec<_> = listings.map(|listing| &listing.snapshot).collect();
        let mut collectors = Vec::new();
        for store in &stores {
            let (allow_remote_read, cluster_label) = (self.allow_remote_read, target.cluster_label.as_deref());
            let reader = Reader { store, window, request, snapshots: &snapshots, allow_remote_read, cluster_label };
            let (collector, is_whole) = reader.read(&mut of_store, target.address.is_none());
            collectors.extend(collector);
            is_partial |= !is_whole;
        }
        for Stay { listing, journal, .. } in &mut stays {
            journal.attempts.extend(of_store.attempts.iter().cloned());
            journal.notes.append(&mut of_store.notes);
            if let Some(listing) = listing.as_mut().filter(|listing| !collectors.is_empty() || listing.has_gpus()) {
                listing.finish(&collectors, journal);
            }
        }
        Visit { stays, collectors, is_partial, has_store }
    }

    fn arrive<'a>(&self, member: &'a Member, request: &LoadRequest<'a>) -> Stay<'a> {
        let mut journal = Journal::default();
        let Some((context, kubeconfig)) = member.context.as_ref().zip(self.kubeconfig.as_ref()) else {
            return Stay { member, listing: None, journal };
        };
        let api = kubeconfig
            .check(context)
            .map_err(|error| ApiError::Config(error.to_string()))
            .and_then(|()| kubeconfig.connect(context));
        let listing = api.and_then(|api| Listing::begin(api, &self.namespaces, &mut journal, request.progress));
        if let Err(error) = &listing {
            let trouble = Trouble {
                cause: format!("the API server of context {context} {error}"),
                effect: "None of its objects was read.".to_owned(),
                remedy: error.remedy().to_owned(),
                gap: Some(GapCode::PartialRead),
                ..Trouble::default()
            };
            journal.add("api", Err(trouble));
        }
        Stay { member, listing: listing.ok(), journal }
    }

    fn sampled<'a>(&self, mut stay: Stay<'a>, window: Span, request: &LoadRequest) -> Visit<'a> {
        let listing = stay.listing.as_ref().filter(|listing| listing.has_gpus());
        let collector =
            listing.map(|listing| sampling::sample(listing, self.sample, window, &mut stay.journal, request));
        let is_partial = listing.is_some_and(|listing| !listing.is_whole);
        Visit { stays: vec![stay], collectors: collector.into_iter().collect(), is_partial, has_store: false }
    }
}

fn no_credential(error: &AccessError) -> Trouble {
    Trouble {
        cause: format!("the credentials for its store can't be used: {error}"),
        effect: NO_HISTORY.to_owned(),
        remedy: "Mend the `access` of its [[cluster]].".to_owned(),
        gap: Some(GapCode::PartialRead),
        ..Trouble::default()
    }
}

fn unread_past(window: Span) -> Gap {
    let message =
        format!("Nothing is known of the window that was asked for, {window}. These figures are of the present.");
    Gap::new(GapCode::PartialRead, message, "Name a store that has that time with --prometheus.")
}

impl Stay<'_> {
    fn has_gpus(&self) -> bool {
        self.listing.as_ref().is_some_and(Listing::has_gpus)
    }
}
