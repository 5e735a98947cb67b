//! The flags. Their comments are the help text.

mod source;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use clap::builder::TypedValueParser as _;
use clap::{Arg, Args, Parser, Subcommand, ValueEnum};
use ledger::{Condition, Filter, FilterError, Key, Sort};
use model::{Provider, WindowRequest};
use plan::Action;

use self::source::{KubectlFlags, Reading, Source, StoreFlags};
use crate::answers::Wanted;
use crate::gates::Gate;

const EXAMPLES: &str = "\
Examples:
  gpuspend audit                  the cluster of the current context
  gpuspend doctor                 what is missing there, and how to turn it on
  gpuspend plan --write changes   what to change, as manifests
  gpuspend inspect deploy/chat    one workload on one timeline
  gpuspend collect --store DIR    keep the history that Prometheus forgets
  gpuspend statement last-month --store DIR --bill focus.csv
  gpuspend audit --demo
  gpuspend cost --by team --window last-month --all-contexts -o csv

Exit status: 0 done, 1 failed, 2 bad usage, 3 a gate of --fail-on tripped. Findings and gaps leave it 0.";

/// Shows where each dollar of a Kubernetes GPU bill goes, which part is waste, and what to change.
#[derive(Parser)]
#[command(name = "gpuspend", version, after_help = EXAMPLES, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// What the GPUs cost, who paid, which part was waste and why
    Audit {
        /// List every finding, not only the largest
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        scope: Scope,
    },
    /// Who spent what
    Cost(CostArgs),
    /// What to change, in order, and what each change saves
    Plan(PlanArgs),
    /// One workload, pod or node on one timeline, and how its cost was reached
    Inspect {
        /// Such as deployment/chat, job/train, pod/chat-0 or node/gpu-1; workload/NAME takes any kind
        #[arg(value_name = "KIND/NAME")]
        subject: Wanted,
        /// List every event and finding
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        scope: Scope,
    },
    /// What changed since an earlier window or a saved audit, and whether its savings arrived
    Compare(CompareArgs),
    /// What each team is charged for a month
    Statement(StatementArgs),
    /// Save history to a store, fetching only what it lacks
    Collect(CollectArgs),
    /// The training checkpoints on a disk or in a bucket, and which can go. It deletes nothing
    Checkpoints(CheckpointsArgs),
    /// The price of each of your nodes; with no source, the list prices
    Prices(PricesArgs),
    /// Which inputs were found, what each missing one costs, and how to turn it on
    Doctor(Scope),
    /// What a rule finds, and what to do about it
    Explain {
        /// The rule; without one, they are listed
        rule: Option<String>,
        /// Explain every rule in full
        #[arg(long, conflicts_with = "rule")]
        all: bool,
    },
    /// The script that completes gpuspend's commands and flags in a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
#[command(next_help_heading = "Settings and output")]
pub(crate) struct Shared {
    /// Settings [default: gpuspend.toml, if it is there]
    #[arg(long, global = true, value_name = "FILE", display_order = 100)]
    pub config: Option<PathBuf>,
    /// The format [default: table, or what --save's extension says]
    #[arg(short, long, global = true, value_name = "FORMAT", ignore_case = true, display_order = 101)]
    pub output: Option<Output>,
    /// Write the result to this file, in place of standard output
    #[arg(long, global = true, value_name = "FILE", display_order = 102)]
    pub save: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Output {
    Table,
    Json,
    #[value(alias = "md")]
    Markdown,
    Csv,
    /// A statement's lines as FOCUS, in CSV
    Focus,
    /// The same in Parquet
    Parquet,
}

#[derive(Args)]
pub(crate) struct CostArgs {
    /// Group by cluster, team, namespace, workload, kind, pod, model, node, pool, gpu-model, capacity-type,
    /// label:NAME, day, month or hour-of-day; several with commas
    #[arg(long, value_name = "KEY", value_delimiter = ',', default_value = "namespace")]
    pub by: Vec<Key>,
    /// The dearest, the most unused or the least utilized first [default: cost; by time, the earliest]
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(SORTS.map(|(name, _)| name)).try_map(sort))]
    pub sort: Option<Sort>,
    /// Show only the first N rows
    #[arg(long, value_name = "N")]
    pub limit: Option<NonZeroUsize>,
    /// Show only the rows whose utilization is under this
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    pub utilization_below: Option<f64>,
    /// Hand each pool's unallocated cost to its tenants, in proportion to their cost
    #[arg(long)]
    pub share_unallocated: bool,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Args)]
pub(crate) struct PlanArgs {
    /// Ask what these actions alone would save: release, stop-early, shrink, merge-models, change-gpu, time-slice, mig,
    /// spot, autoscale, taint, pack or scale-to-zero; several with commas
    #[arg(long, value_name = "ACTION", value_delimiter = ',', value_parser = action)]
    pub only: Vec<Action>,
    /// Write each step's manifests and README into this folder. Nothing is applied
    #[arg(long, value_name = "DIR")]
    pub write: Option<PathBuf>,
    /// Explain every step and name every subject, not only the first
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Args)]
pub(crate) struct CheckpointsArgs {
    /// A folder, or s3://BUCKET/PREFIX
    #[arg(value_name = "PATH|URL")]
    pub place: PathBuf,
    /// How many of each run's latest checkpoints to keep [default: keep_last under [checkpoints], or 3]
    #[arg(long, value_name = "N")]
    pub keep_last: Option<NonZeroUsize>,
    /// Write the lists, and a bucket's lifecycle rules, into this folder. Nothing is applied
    #[arg(long, value_name = "DIR")]
    pub write: Option<PathBuf>,
    /// List every checkpoint, with its verdict and the reason
    #[arg(long)]
    pub all: bool,
    /// The S3-compatible server, if it is not AWS [default: AWS_ENDPOINT_URL]
    #[arg(long, value_name = "URL")]
    pub endpoint: Option<String>,
    /// The bucket's region [default: AWS_REGION]
    #[arg(long, value_name = "REGION", alias = "region")]
    pub aws_region: Option<String>,
}

#[derive(Args)]
pub(crate) struct CompareArgs {
    /// The earlier window: a month, a quarter, a day, FROM..TO, or a length before this window [default: the one before]
    #[arg(long, value_name = "WINDOW", conflicts_with = "baseline")]
    pub against: Option<String>,
    /// An audit that was saved as JSON
    #[arg(long, value_name = "AUDIT.json")]
    pub baseline: Option<PathBuf>,
    /// List every saving, and every finding that is new or gone
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Args)]
pub(crate) struct StatementArgs {
    /// 2026-11, last-month or this-month, in the time zone of the settings
    pub month: String,
    /// Freeze it in the store. Later corrections then show as adjustments in the next month
    #[arg(long)]
    pub close: bool,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Args)]
#[command(after_help = "The window is 15d by default.", mut_args = hidden_from_collect)]
pub(crate) struct CollectArgs {
    /// Keep going, and record pods, owners and nodes while they exist
    #[arg(long)]
    pub watch: bool,
    /// How often to look [default: 5m]
    #[arg(long, value_name = "DURATION", requires = "watch", value_parser = pause)]
    pub every: Option<Duration>,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Subcommand)]
pub(crate) enum PriceChange {
    /// Fetch the clouds' public price lists. Google's needs $GOOGLE_API_KEY
    Update {
        /// Only these clouds: aws, azure or gcp
        #[arg(long, value_delimiter = ',', value_parser = provider)]
        provider: Vec<Provider>,
        /// These regions of it [default: those that the catalog has]
        #[arg(long, value_delimiter = ',', value_parser = region)]
        region: Vec<String>,
        /// A server with the same paths, in place of the cloud's own
        #[arg(long, value_name = "URL")]
        mirror: Option<String>,
    },
    /// Take list prices from a CSV with provider, region, instance_type, node_hour and optionally spot_node_hour
    Import {
        #[arg(value_name = "FILE")]
        list: PathBuf,
    },
}

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct PricesArgs {
    #[command(subcommand)]
    pub change: Option<PriceChange>,
    /// The prices of the nodes in the current context or the settings' clusters, with no other source flag
    #[arg(long, conflicts_with_all = ["provider", "region", "gpu_model", "instance_type"])]
    pub nodes: bool,
    /// List each node by name, not each kind of machine
    #[arg(long)]
    pub all: bool,
    /// Only this cloud's list prices: aws, gcp, azure or lambda
    #[arg(long, conflicts_with = "Source", value_parser = provider)]
    pub provider: Option<Provider>,
    /// Only the list prices in this region
    #[arg(long, conflicts_with = "Source")]
    pub region: Option<String>,
    /// Only the list prices of this GPU model, such as A100 or h100-nvl
    #[arg(long, conflicts_with = "Source", value_name = "MODEL")]
    pub gpu_model: Option<String>,
    /// Only the list prices of this instance type; `*` stands for any text
    #[arg(long, conflicts_with = "Source", value_name = "TYPE")]
    pub instance_type: Option<String>,
    #[command(flatten)]
    pub scope: Scope,
}

/// Which history a command is about.
#[derive(Args)]
pub(crate) struct Scope {
    /// A bill in FOCUS or AWS's CUR, as CSV or Parquet: a file or a folder. Its rates replace all other prices
    #[arg(long = "bill", value_name = "PATH")]
    pub bills: Vec<PathBuf>,
    /// End with status 3 on 'NAME>VALUE' or 'NAME<VALUE' for an indicator or monthly_saving, on budget, or on incomplete
    #[arg(long = "fail-on", value_name = "GATE", value_delimiter = ',')]
    pub gates: Vec<Gate>,
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub store: StoreFlags,
    #[command(flatten)]
    pub kubectl: KubectlFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Window")]
struct Window {
    /// A length (7d, 24h), a month (2026-11, last-month, this-month), a quarter (2026-Q4) or a day [default: 7d; for files, all]
    #[arg(long, conflicts_with_all = ["from", "to"])]
    window: Option<String>,
    /// The start: a date or RFC 3339
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// The end, which is not included: a date or RFC 3339
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Filters")]
struct Filters {
    /// KEY=VALUE or KEY!=VALUE, on any key of `cost --by`. Repeat it; several = on one key are alternatives
    #[arg(long = "where", value_name = "CONDITION")]
    conditions: Vec<Condition>,
    /// Short for --where cluster=NAME
    #[arg(long, value_name = "NAME")]
    cluster: Vec<String>,
    /// Short for --where namespace=NAME. It is also where to look, if you may not list all namespaces
    #[arg(short, long, value_name = "NAME")]
    namespace: Vec<String>,
    /// Every namespace, which is the default; as for kubectl, it overrides -n
    #[arg(short = 'A', long, hide_short_help = true)]
    all_namespaces: bool,
    /// A label selector, as kubectl takes it
    #[arg(short = 'l', long, value_parser = selector)]
    selector: Vec<Selector>,
}

#[derive(Clone)]
struct Selector(Vec<Condition>);

impl Scope {
    pub fn window(&self) -> WindowRequest {
        let Window { window, from, to } = &self.window;
        WindowRequest { window: window.clone(), from: from.clone(), to: to.clone() }
    }

    pub fn namespaces(&self) -> &[String] {
        if self.filters.all_namespaces { &[] } else { &self.filters.namespace }
    }

    pub fn filter(&self) -> Filter {
        let Filters { conditions, cluster, selector, .. } = &self.filters;
        let clusters = cluster.iter().map(|name| Condition::equal(Key::Cluster, name));
        let namespaces = self.namespaces().iter().map(|name| Condition::equal(Key::Namespace, name));
        Filter::new(
            conditions.iter().cloned().chain(clusters).chain(namespaces),
            selector.iter().flat_map(|selector| selector.0.clone()),
        )
    }
}

const SORTS: [(&str, Sort); 3] = [("cost", Sort::Cost), ("unused", Sort::Unused), ("utilization", Sort::Utilization)];

/// `collect` keeps all the usage of its sources.
fn hidden_from_collect(flag: Arg) -> Arg {
    let is_refused =
        flag.get_help_heading() == Some("Filters") || ["bills", "gates", "files"].contains(&flag.get_id().as_str());
    if is_refused { flag.hide(true) } else { flag }
}

fn sort(name: String) -> Result<Sort, &'static str> {
    SORTS.into_iter().find(|(own, _)| own.eq_ignore_ascii_case(&name)).map(|(_, sort)| sort).ok_or("it is not an order")
}

fn action(text: &str) -> Result<Action, String> {
    let (name, names) = (text.trim().to_ascii_lowercase().replace('_', "-"), Action::ALL.map(Action::as_str));
    Action::ALL.into_iter().find(|action| action.as_str() == name).ok_or_else(|| {
        match settings::nearest(&name, names) {
            Some(near) => format!("it is not an action. Did you mean `{near}`?"),
            None => format!("the actions are {}", names.join(", ")),
        }
    })
}

fn provider(name: &str) -> Result<Provider, &'static str> {
    Provider::named(name.trim()).ok_or("give aws, gcp, azure or lambda")
}

fn region(name: &str) -> Result<String, &'static str> {
    let is_plain =
        |name: &String| !name.is_empty() && name.bytes().all(|own| own.is_ascii_alphanumeric() || own == b'-');
    Some(name.trim().to_ascii_lowercase()).filter(is_plain).ok_or("give a region such as us-east-1")
}

fn pause(text: &str) -> Result<Duration, &'static str> {
    source::duration(text).and_then(|own| if own.as_secs() > 0 { Ok(own) } else { Err("give a second or more") })
}

fn selector(text: &str) -> Result<Selector, FilterError> {
    Condition::selector(text).map(Selector)
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number =
        text.trim().trim_end_matches('%').trim().parse::<f64>().ok().filter(|number| (0.0..=100.0).contains(number));
    match number.ok_or("give a percentage from 0 to 100, such as 30 or 30%")? {
        number if number > 0.0 && number < 1.0 && !text.contains('%') => {
            Err("this could be a ratio or a percentage: write 30 for 30%, or 0.3% for that")
        }
        number => Ok(number / 100.0),
    }
}
