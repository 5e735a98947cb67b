//! Reads clusters and backends side by side, and reports them as one. One that fails leaves a gap.

use std::time::Duration;

use ingest::{RecordSet, Recording};
use kubernetes::{ApiError, Kubeconfig};
use model::{Gap, GapCode, Millis, Name, Span, Time, fingerprint, sentence};
use prometheus::{AccessError, Backend, Keyring};
use transport::Address;

use crate::backend::BackendReader;
use crate::discovery::choice;
use crate::discovery::choice::{Choice, NO_HISTORY};
use crate::error::Result;
use crate::listing::Listing;
use crate::outcomes::{Outcome, into_loaded};
use crate::parallel::in_parallel;
use crate::read_log::{ReadLog, ReadProblem};
use crate::request::{LoadRequest, Loaded, one_instant};
use crate::sampling;

const TARGETS_AT_ONCE: usize = 8;

/// The clusters and backends to read.
pub struct Clusters {
    /// Each backend, with its clusters.
    pub targets: Vec<Target>,
    /// The kubeconfig, if any of them has a context.
    pub kubeconfig: Option<Kubeconfig>,
    /// The namespaces to look in when all are denied; with none, the context's.
    pub namespaces: Vec<Name>,
    /// Whether to try remote read before queries.
    pub allows_bulk: bool,
    /// How long to watch the exporters of a cluster that has no backend.
    pub sample: Duration,
}

/// One backend, and the clusters that it is read for.
pub struct Target {
    /// The clusters. There is one, if the backend is yet to be found in it.
    pub members: Vec<Member>,
    /// The backend's URL, unless it is to be found.
    pub address: Option<Address>,
    /// What the backend needs of a request.
    pub keyring: Result<Keyring, AccessError>,
    /// The label that tells its clusters apart, if it is none of the usual ones.
    pub cluster_label: Option<String>,
    /// Whose series the backend gives, if it has several tenants.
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
struct TargetRead<'a> {
    cluster_reads: Vec<ClusterRead<'a>>,
    record_sets: Vec<RecordSet>,
    is_partial: bool,
    has_backend: bool,
}

/// What was read of one cluster.
struct ClusterRead<'a> {
    member: &'a Member,
    listing: Option<Listing<'a>>,
    read_log: ReadLog,
}

impl Clusters {
    pub(crate) fn load(&self, request: &LoadRequest) -> Result<Loaded> {
        // A window that ends on a step gives the same answer for minutes, and leaves out scrapes still under way.
        let present = request.now.step().span().start;
        let mut window = request.window_at(if request.window.to.is_some() { request.now } else { present })?;
        let mut reads = in_parallel(self.targets.iter().collect(), TARGETS_AT_ONCE, |target| {
            self.read_target(target, window, request)
        });

        let (mut gaps, mut notes) = (Vec::new(), Vec::new());
        let has_gpus = |target_read: &TargetRead| target_read.cluster_reads.iter().any(ClusterRead::has_gpus);
        // The present stands in for a backend that is missing, not for a past that a backend has forgotten.
        let is_past = window.end + Millis::DAY < present;
        let lacks_history =
            |target_read: &TargetRead| target_read.record_sets.is_empty() && !(is_past && target_read.has_backend);
        if reads.iter().all(lacks_history) && reads.iter().any(has_gpus) {
            gaps.extend(is_past.then(|| unread_past(window)));
            window = Span::starting(present, Millis::HOUR);
            let cluster_reads = reads.into_iter().flat_map(|read_target| read_target.cluster_reads).collect();
            reads =
                in_parallel(cluster_reads, TARGETS_AT_ONCE, |cluster_read| self.sampled(cluster_read, window, request));
            let remedy =
                "For a history, let a Prometheus scrape the exporters, or name yours with --prometheus and --context.";
            gaps.push(one_instant(" No metrics backend could give a history.", remedy));
            notes.extend((!request.window.is_default()).then(|| "with no history, the window is ignored.".to_owned()));
        }

        let (mut sources, mut outcomes) = (Vec::new(), Vec::new());
        for TargetRead { cluster_reads, record_sets, is_partial, .. } in reads {
            let mut members = Vec::new();
            for ClusterRead { member, listing, mut read_log } in cluster_reads {
                listing
                    .iter()
                    .for_each(|listing| read_log.note_throttling("the API server", listing.api.times_throttled()));
                let (name, context) = (member.name.clone(), member.context.as_deref().map(Name::from));
                outcomes.push(Outcome {
                    label: name.clone().or(context.clone()),
                    server: self
                        .kubeconfig
                        .as_ref()
                        .zip(context.as_ref())
                        .and_then(|(config, context)| config.server(context)),
                    has_gpus: listing.as_ref().map(Listing::has_gpus),
                    read_log,
                });
                members.push(ingest::Member { name, context, snapshot: listing.map(|listing| listing.snapshot) });
            }
            sources.push(ingest::Source { record_sets, members, is_partial });
        }
        Ok(into_loaded(ingest::combine(sources, request.series_names, window, gaps), &outcomes, notes))
    }

    /// What tells `target` from any other, from run to run.
    pub fn fingerprint(&self, Target { members, address, cluster_label, tenant, .. }: &Target) -> u64 {
        let member = |Member { name, context }: &Member| {
            let server =
                self.kubeconfig.as_ref().zip(context.as_ref()).and_then(|(config, context)| config.server(context));
            [name.as_deref(), context.as_deref(), server].map(Option::unwrap_or_default).join(" ")
        };
        let backend = [
            address.as_ref().map(ToString::to_string).unwrap_or_default(),
            cluster_label.clone().unwrap_or_default(),
            tenant.clone(),
        ];
        fingerprint(backend.into_iter().chain(members.iter().map(member)).collect::<Vec<_>>().join("\n").as_bytes())
    }

    /// Reads `piece` of one target, to be stored.
    pub fn record(&self, target: &Target, piece: Span, request: &LoadRequest) -> Recorded {
        let TargetRead { cluster_reads, record_sets, is_partial, has_backend } =
            self.read_target(target, piece, request);
        let mut recorded =
            Recorded { listed_at: request.now, is_failed: is_partial, is_down: !has_backend, ..Recorded::default() };
        let mut members = Vec::new();
        for ClusterRead { member, listing, read_log } in cluster_reads {
            let (name, context) = (member.name.clone(), member.context.as_deref().map(Name::from));
            let mut gaps = read_log.gaps();
            // An audit would go on with the present instant, of which there is nothing to keep.
            let without_backend =
                read_log.problems().filter(|problem| problem.gap.is_none() && problem.effect == NO_HISTORY);
            let without_backend = without_backend.filter(|_| listing.as_ref().is_none_or(Listing::has_gpus));
            gaps.extend(
                without_backend
                    .map(|problem| Gap::new(GapCode::PartialRead, sentence(&problem.cause), &problem.remedy)),
            );
            let label = name.as_ref().or(context.as_ref()).filter(|_| self.targets.len() > 1);
            recorded
                .gaps
                .extend(gaps.into_iter().map(|gap| if let Some(label) = label { gap.in_cluster(label) } else { gap }));
            recorded.is_down |= read_log.problems().any(|problem| problem.is_down);
            recorded.notes.extend(read_log.notes);
            members.push(ingest::Member { name, context, snapshot: listing.map(|listing| listing.snapshot) });
        }
        Recorded { recordings: Recording::all_of(ingest::Source { record_sets, members, is_partial }), ..recorded }
    }

    fn read_target<'a>(&self, target: &'a Target, window: Span, request: &LoadRequest<'a>) -> TargetRead<'a> {
        let mut cluster_reads =
            in_parallel(target.members.iter().collect(), TARGETS_AT_ONCE, |member| self.connect(member, request));
        let (listings, mut of_backend) =
            (cluster_reads.iter().flat_map(|cluster_read| &cluster_read.listing), ReadLog::default());
        let choice = match (&target.keyring, &target.address, listings.clone().next()) {
            (Err(error), ..) => {
                of_backend.add("store", Err(no_credential(error)));
                Choice::default()
            }
            (Ok(keyring), Some(address), _) => Choice {
                backends: vec![Backend::new(address.clone(), keyring.clone())],
                may_lack: false,
                has_answered: true,
            },
            (Ok(keyring), None, Some(listing)) => choice::backends(
                &listing.api,
                &listing.namespaces,
                keyring,
                request.collecting.unwrap_or(window),
                &mut of_backend,
            ),
            (Ok(_), None, None) => Choice::default(),
        };
        let Choice { backends, may_lack: mut is_partial, has_answered: has_backend } = choice;
        let snapshots: Vec<_> = listings.map(|listing| &listing.snapshot).collect();
        let mut record_sets = Vec::new();
        for backend in &backends {
            let (allows_bulk, cluster_label) = (self.allows_bulk, target.cluster_label.as_deref());
            let reader = BackendReader { backend, window, request, snapshots: &snapshots, allows_bulk, cluster_label };
            let (record_set, is_whole) = reader.read(&mut of_backend, target.address.is_none());
            record_sets.extend(record_set);
            is_partial |= !is_whole;
        }
        for ClusterRead { listing, read_log, .. } in &mut cluster_reads {
            read_log.attempts.extend(of_backend.attempts.iter().cloned());
            read_log.notes.append(&mut of_backend.notes);
            if let Some(listing) = listing.as_mut().filter(|listing| !record_sets.is_empty() || listing.has_gpus()) {
                listing.finish(&record_sets, read_log);
            }
        }
        TargetRead { cluster_reads, record_sets, is_partial, has_backend }
    }

    fn connect<'a>(&self, member: &'a Member, request: &LoadRequest<'a>) -> ClusterRead<'a> {
        let mut read_log = ReadLog::default();
        let Some((context, kubeconfig)) = member.context.as_ref().zip(self.kubeconfig.as_ref()) else {
            return ClusterRead { member, listing: None, read_log };
        };
        let api = kubeconfig
            .check(context)
            .map_err(|error| ApiError::Config(error.to_string()))
            .and_then(|()| kubeconfig.connect(context));
        let listing = api.and_then(|api| Listing::begin(api, &self.namespaces, &mut read_log, request.progress));
        if let Err(error) = &listing {
            let problem = ReadProblem {
                cause: format!("the API server of context {context} {error}"),
                effect: "None of its objects was read.".to_owned(),
                remedy: error.remedy().to_owned(),
                gap: Some(GapCode::PartialRead),
                ..ReadProblem::default()
            };
            read_log.add("api", Err(problem));
        }
        ClusterRead { member, listing: listing.ok(), read_log }
    }

    fn sampled<'a>(&self, mut cluster_read: ClusterRead<'a>, window: Span, request: &LoadRequest) -> TargetRead<'a> {
        let listing = cluster_read.listing.as_ref().filter(|listing| listing.has_gpus());
        let record_set =
            listing.map(|listing| sampling::sample(listing, self.sample, window, &mut cluster_read.read_log, request));
        let is_partial = listing.is_some_and(|listing| !listing.is_whole);
        TargetRead {
            cluster_reads: vec![cluster_read],
            record_sets: record_set.into_iter().collect(),
            is_partial,
            has_backend: false,
        }
    }
}

fn no_credential(error: &AccessError) -> ReadProblem {
    ReadProblem {
        cause: format!("the credentials for its backend can't be used: {error}"),
        effect: NO_HISTORY.to_owned(),
        remedy: "Fix the `access` of its [[cluster]].".to_owned(),
        gap: Some(GapCode::PartialRead),
        ..ReadProblem::default()
    }
}

fn unread_past(window: Span) -> Gap {
    let message =
        format!("Nothing is known of the window that was asked for, {window}. These figures are of the present.");
    Gap::new(GapCode::PartialRead, message, "Name a metrics backend that has that time with --prometheus.")
}

impl ClusterRead<'_> {
    fn has_gpus(&self) -> bool {
        self.listing.as_ref().is_some_and(Listing::has_gpus)
    }
}
