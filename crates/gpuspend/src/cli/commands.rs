//! The commands, and the flags that only one of them has.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, Args, Parser, Subcommand, ValueEnum};
use model::Provider;
use request::SubjectName;
use request::parameters::{BASE, DISCOUNT, NODES, PERIOD, QUOTA, SHARE_UNALLOCATED, TERM};

use super::guard::{GuardArgs, GuardCommand};
use super::scope::Scope;
use super::selection::{AuditOptions, CostOptions, PlanOptions};
use super::values::{address, host, pause, provider, region};

const EXAMPLES: &str = "\
Examples:
  gpuspend audit                  the cluster of the current context
  gpuspend ask \"Which teams waste the most?\"
  gpuspend doctor                 what is missing there, and how to turn it on
  gpuspend plan --write changes   what to change, as manifests
  gpuspend inspect deploy/chat    one workload on one timeline
  gpuspend collect --store DIR    keep the history that Prometheus forgets
  gpuspend statement last-month --store DIR --bill focus.csv
  gpuspend serve --demo           the dashboard, on an invented fleet
  gpuspend cost --by team --window last-month --all-contexts -o csv

Exit status: 0 done, 1 failed, 2 bad usage, 3 a gate of --fail-on tripped.
Findings and gaps leave it 0.";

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
        options: AuditOptions,
        #[command(flatten)]
        scope: Scope,
    },
    /// The answer to a question in plain English, with its command
    Ask(AskArgs),
    /// Who spent what
    Cost(CostArgs),
    /// What to change, in order, and what each change saves
    Plan(PlanArgs),
    /// One workload, pod or node on a timeline, with its cost
    Inspect {
        /// Such as deployment/chat, job/train, pod/chat-0 or node/gpu-1; workload/NAME takes any kind
        #[arg(value_name = "KIND/NAME")]
        subject: SubjectName,
        /// List every event and finding
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        scope: Scope,
    },
    /// What changed since an earlier window or a saved audit
    Compare(CompareArgs),
    /// What each team is charged for a month
    Statement(StatementArgs),
    /// How many nodes of each type to reserve or renew, after the plan
    Commit(CommitArgs),
    /// Where the cost of a month or a quarter lands
    Forecast(ForecastArgs),
    /// What some manifests would cost, before they are applied
    Estimate(EstimateArgs),
    /// Who waits for GPUs and why, and what other quotas would change
    Queues(QueuesArgs),
    /// Save history to a store, fetching only what it lacks
    Collect(CollectArgs),
    /// The same answers in a browser, as an HTTP API and as metrics
    Serve(ServeArgs),
    /// The same answers for an agent, by MCP on standard input
    #[command(mut_args = hidden_from_serve)]
    Mcp(Scope),
    /// A few lines for each team on its spend and its waste
    Digest {
        /// Post them to $GPUSPEND_WEBHOOK, or to the team's own webhook under [digest]
        #[arg(long)]
        send: bool,
        #[command(flatten)]
        scope: Scope,
    },
    /// Pause diverged, idle and stuck workloads that opted in
    ///
    /// It is the only command that writes to a cluster.
    Guard(GuardArgs),
    /// Which training checkpoints can go. It deletes nothing
    Checkpoints(CheckpointsArgs),
    /// The price of each node; with no source, the list prices
    Prices(PricesArgs),
    /// Which inputs are missing, and how to turn each on
    Doctor(Scope),
    /// What a rule finds, and what to do about it
    Explain {
        /// The rule; without one, they are listed
        rule: Option<String>,
        /// Explain every rule in full
        #[arg(long, conflicts_with = "rule")]
        all: bool,
    },
    /// The script that completes commands and flags in a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// Its source, window and filters, if it reads a fleet.
    pub fn scope(&self) -> Option<&Scope> {
        match self {
            Self::Guard(GuardArgs { command: Some(GuardCommand::Resume { scope, .. }), .. }) => Some(scope),
            Self::Audit { scope, .. }
            | Self::Inspect { scope, .. }
            | Self::Cost(CostArgs { scope, .. })
            | Self::Plan(PlanArgs { scope, .. })
            | Self::Compare(CompareArgs { scope, .. })
            | Self::Statement(StatementArgs { scope, .. })
            | Self::Commit(CommitArgs { scope, .. })
            | Self::Forecast(ForecastArgs { scope, .. })
            | Self::Estimate(EstimateArgs { scope, .. })
            | Self::Queues(QueuesArgs { scope, .. })
            | Self::Collect(CollectArgs { scope, .. })
            | Self::Serve(ServeArgs { scope, .. })
            | Self::Digest { scope, .. }
            | Self::Ask(AskArgs { scope, .. })
            | Self::Guard(GuardArgs { scope, .. })
            | Self::Mcp(scope)
            | Self::Doctor(scope)
            | Self::Prices(PricesArgs { scope, .. }) => Some(scope),
            Self::Checkpoints(_) | Self::Explain { .. } | Self::Completions { .. } => None,
        }
    }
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
    /// Log each request to a source on standard error, with its time and size
    #[arg(short, long, global = true, display_order = 103)]
    pub verbose: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Output {
    Table,
    Json,
    #[value(alias = "md")]
    Markdown,
    Csv,
    /// One file with charts, which works offline
    #[value(alias = "htm")]
    Html,
    /// A statement's lines as FOCUS, in CSV
    Focus,
    /// The same in Parquet
    Parquet,
}

#[derive(Args)]
pub(crate) struct AskArgs {
    /// Such as "What would we save with training on spot?"
    #[arg(required = true)]
    pub question: Vec<String>,
    #[command(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    pub model: ModelFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Language model, for open questions")]
pub(crate) struct ModelFlags {
    /// An OpenAI-compatible endpoint, such as http://localhost:11434/v1. Its key is $GPUSPEND_MODEL_KEY
    #[arg(long, value_name = "URL", env = "GPUSPEND_MODEL_URL", hide_env_values = true)]
    pub model_url: Option<String>,
    /// The model's name there
    #[arg(long, value_name = "NAME", env = "GPUSPEND_MODEL", hide_env_values = true)]
    pub model: Option<String>,
    /// Print all that is sent to it, on standard error
    #[arg(long)]
    pub show_sent: bool,
    /// Use none, whatever is set
    #[arg(long)]
    pub no_model: bool,
}

#[derive(Args)]
pub(crate) struct CostArgs {
    #[command(flatten)]
    pub options: CostOptions,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Args)]
pub(crate) struct PlanArgs {
    #[command(flatten)]
    pub options: PlanOptions,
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
    #[arg(long, value_name = "N", value_parser = request::parse::count)]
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
    /// Close it even if part of its history is missing, or its bill has repeated rows
    #[arg(long, requires = "close")]
    pub partial: bool,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Args)]
pub(crate) struct CommitArgs {
    #[arg(long, value_name = "RATIO", value_parser = request::parse::discount, help = DISCOUNT.help())]
    pub discount: Option<f64>,
    #[arg(long, value_name = "MONTHS", value_parser = request::parse::months, help = TERM.help())]
    pub term: Option<u32>,
    /// Explain every machine type, not only the first
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Args)]
#[command(after_help = "By default the window is the last 8 weeks, and all of the period that has passed.")]
pub(crate) struct ForecastArgs {
    #[arg(help = PERIOD.help())]
    pub period: Option<String>,
    /// Group by any keys of `cost --by` but hour and hour-of-day; several with commas
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    pub by: Vec<ledger::Key>,
    #[arg(long, help = SHARE_UNALLOCATED.help())]
    pub share_unallocated: bool,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Args)]
#[command(after_help = "--namespace is the namespace of the objects that name none. --fail-on takes \
    'monthly_charge_change>AMOUNT' and 'monthly_bill_change>AMOUNT'.")]
pub(crate) struct EstimateArgs {
    /// YAML or JSON, as `kustomize build` or `helm template` prints it; - is standard input
    #[arg(value_name = "FILE", required = true)]
    pub manifests: Vec<PathBuf>,
    #[arg(long, value_name = "FILE", help = BASE.help())]
    pub base: Vec<PathBuf>,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Args)]
pub(crate) struct QueuesArgs {
    #[arg(long, value_name = "QUEUE=GPUS", value_delimiter = ',', value_parser = request::parse::named_count, help = QUOTA.help())]
    pub quota: Vec<(String, u32)>,
    #[arg(long, value_name = "POOL=COUNT", value_delimiter = ',', value_parser = request::parse::named_count, help = NODES.help())]
    pub nodes: Vec<(String, u32)>,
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
    /// Replace names, labels and IDs by keyed hashes, in a new store that you can share
    #[arg(long, conflicts_with = "watch")]
    pub redact: bool,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Args)]
#[command(mut_args = hidden_from_serve)]
pub(crate) struct ServeArgs {
    /// The address and port. Beyond loopback it takes a token or --behind-proxy
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080", value_parser = address)]
    pub listen: SocketAddr,
    /// How often to read the source again [default: 5m]
    #[arg(long, value_name = "DURATION", value_parser = pause)]
    pub refresh: Option<Duration>,
    /// A file with the token that every request must have [default: $GPUSPEND_AUTH_TOKEN]
    #[arg(long, value_name = "FILE")]
    pub auth_token_file: Option<PathBuf>,
    /// A proxy in front does the login, so no token is needed
    #[arg(long)]
    pub behind_proxy: bool,
    /// A name by which it may be reached, besides localhost and any address; repeat it for several
    #[arg(long = "allow-host", value_name = "NAME", value_delimiter = ',', value_parser = host)]
    pub hosts: Vec<String>,
    /// Add to --store at each refresh. Any other source flag beside --store does so too
    #[arg(long, requires = "store")]
    pub collect: bool,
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

fn hidden_from_serve(flag: Arg) -> Arg {
    if flag.get_help_heading() == Some("Filters") || flag.get_id() == "gates" { flag.hide(true) } else { flag }
}

/// `collect` keeps all the usage of its sources.
fn hidden_from_collect(flag: Arg) -> Arg {
    let is_refused =
        flag.get_help_heading() == Some("Filters") || ["bills", "gates", "files"].contains(&flag.get_id().as_str());
    if is_refused { flag.hide(true) } else { flag }
}
