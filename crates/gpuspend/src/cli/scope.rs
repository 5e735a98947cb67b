//! The flags of every command that reads a history.

use std::path::{Path, PathBuf};

use app::Result;
use clap::Args;
use loader::SourceOptions;
use request::{Gate, Selection};

use super::selection::SelectionFlags;
use super::source::{BackendFlags, KubectlFlags, Reading, Source};

/// Which history a command is about.
#[derive(Args)]
pub(crate) struct Scope {
    /// A bill in FOCUS or AWS's CUR, as CSV or Parquet: a file or a folder. Its rates price the nodes that it covers
    #[arg(long = "bill", value_name = "PATH")]
    pub bills: Vec<PathBuf>,
    /// End with status 3 on 'NAME>VALUE' or 'NAME<VALUE' for a KPI or monthly_saving, on budget, or on incomplete
    #[arg(long = "fail-on", value_name = "GATE", value_delimiter = ',')]
    pub gates: Vec<Gate>,
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub selection: SelectionFlags,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub store: BackendFlags,
    #[command(flatten)]
    pub kubectl: KubectlFlags,
}

impl Scope {
    pub fn selection(&self) -> Selection {
        self.selection.selection()
    }

    /// Where the data is. `named_settings` is the file of `--config`.
    pub fn sources(&self, named_settings: Option<&Path>) -> Result<SourceOptions> {
        let Self { source, reading, .. } = self;
        Ok(SourceOptions {
            contexts: source.contexts.clone(),
            all_contexts: source.all_contexts,
            kubeconfig: source.kubeconfig.clone(),
            kubectl: self.kubectl.overrides(),
            namespaces: self.selection().namespaces,
            prometheus: source.prometheus.clone(),
            access: self.store.access()?,
            files: source.files.clone(),
            store: source.store.clone(),
            demo: source.demo,
            bills: self.bills.clone(),
            cluster_label: reading.cluster_label.clone(),
            no_remote_read: reading.no_remote_read,
            sample: reading.sample,
            named_settings: named_settings.map(Path::to_owned),
        })
    }
}
