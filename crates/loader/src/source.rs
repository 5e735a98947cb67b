//! The kinds of source.

use std::path::PathBuf;

use crate::clusters::Clusters;
use crate::error::Result;
use crate::history_store::HistoryStore;
use crate::request::{LoadRequest, Loaded};
use crate::{saved_files, stored, synthetic};

/// Where series and objects come from.
pub enum Source {
    /// Clusters and metrics backends.
    Clusters(Box<Clusters>),
    /// Saved files.
    Files {
        /// The files.
        paths: Vec<PathBuf>,
        /// The label that tells their clusters apart, if it is none of the usual ones.
        cluster_label: Option<String>,
    },
    /// Collected history.
    Stored(HistoryStore),
    /// The built-in synthetic fleet.
    Demo,
}

impl Source {
    /// Reads the history that `request` asks for.
    pub fn load(&self, request: &LoadRequest) -> Result<Loaded> {
        match self {
            Self::Clusters(clusters) => clusters.load(request),
            Self::Files { paths, cluster_label } => saved_files::load(paths, cluster_label.as_deref(), request),
            Self::Stored(history_store) => stored::load(history_store, request),
            Self::Demo => synthetic::demo(request),
        }
    }

    /// Whether its fleet is the demo's.
    pub fn is_synthetic(&self) -> bool {
        matches!(self, Self::Demo | Self::Stored(HistoryStore { is_synthetic: true, .. }))
    }
}
