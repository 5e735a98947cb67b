//! The flags of `guard`.

use std::net::SocketAddr;
use std::time::Duration;

use clap::{Arg, Args, Subcommand};
use request::SubjectName;

use super::scope::Scope;
use super::values::{address, pause};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, mut_args = hidden_from_guard)]
#[command(
    after_help = "A workload opts in by the annotation gpuspend.io/guard=true, on it or on its namespace. A paused job \
    loses the work since its last checkpoint. Warnings also go to $GPUSPEND_GUARD_WEBHOOK. The window is 24h by default."
)]
pub(crate) struct GuardArgs {
    #[command(subcommand)]
    pub command: Option<GuardCommand>,
    /// Warn and pause the workloads that opted in. Without it, nothing is written
    #[arg(long)]
    pub apply: bool,
    /// Look once and end, as in a CronJob
    #[arg(long)]
    pub once: bool,
    /// How often to look [default: 2m]
    #[arg(long, value_name = "DURATION", conflicts_with = "once", value_parser = pause)]
    pub every: Option<Duration>,
    /// Serve /metrics and /healthz on this address
    #[arg(long, value_name = "ADDR", conflicts_with = "once", value_parser = address)]
    pub listen: Option<SocketAddr>,
    /// The Lease that lets one instance act [default: gpuspend-guard, in the context's namespace]
    #[arg(long, value_name = "[NAMESPACE/]NAME")]
    pub lease: Option<String>,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Subcommand)]
pub(crate) enum GuardCommand {
    /// Restore a workload that guard paused
    #[command(mut_args = hidden_from_resume)]
    Resume {
        /// Such as job/train or statefulset/notebook
        #[arg(value_name = "KIND/NAME")]
        subject: SubjectName,
        #[command(flatten)]
        scope: Box<Scope>,
    },
}

fn hidden_from_guard(flag: Arg) -> Arg {
    let is_refused = ["gates", "files", "store", "from", "to", "all_contexts"].contains(&flag.get_id().as_str());
    if is_refused { flag.hide(true) } else { flag }
}

fn hidden_from_resume(flag: Arg) -> Arg {
    let is_of_cluster = flag.get_help_heading().is_some_and(|heading| heading.contains("kubectl"));
    let is_used = flag.is_positional() || matches!(flag.get_long(), Some("context" | "kubeconfig" | "namespace"));
    if is_of_cluster || is_used { flag } else { flag.hide(true) }
}
