//! The five KPIs of an audit.

use model::{GapCode, Millis, rounded, significant};

use crate::{Filter, Ledger, Totals, Unit};

/// A key performance KPI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kpi {
    /// The mean utilization of the GPUs that pods hold.
    GpuUtilization,
    /// The part of the cost that is waste.
    WasteRatio,
    /// The cost of one request to a model server.
    CostPerInference,
    /// The hours that a server's rollout takes.
    TimeToDeploy,
    /// The part of the platform team's time that goes to operations.
    PlatformOpsShare,
}

impl Kpi {
    /// Every KPI, in the order of reports.
    pub const ALL: [Self; 5] =
        [Self::GpuUtilization, Self::WasteRatio, Self::CostPerInference, Self::TimeToDeploy, Self::PlatformOpsShare];

    /// Its name in documents and gates.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::GpuUtilization => "gpu_utilization",
            Self::WasteRatio => "waste_ratio",
            Self::CostPerInference => "cost_per_inference",
            Self::TimeToDeploy => "time_to_deploy",
            Self::PlatformOpsShare => "platform_ops_share",
        }
    }

    /// Whether its value lies between 0 and 1.
    pub fn is_ratio(self) -> bool {
        !matches!(self, Self::CostPerInference | Self::TimeToDeploy)
    }

    /// The input without which it has no value.
    pub fn needs(self) -> &'static str {
        match self {
            Self::GpuUtilization => "telemetry of GPUs that pods hold",
            Self::WasteRatio => "telemetry, and the pods that hold the GPUs",
            Self::CostPerInference => "requests to model servers on priced GPUs",
            Self::TimeToDeploy => "a server's rollout within the window",
            Self::PlatformOpsShare => "[operations] in the settings",
        }
    }

    /// Its value, at the precision of a document. `totals` are those of `filter`.
    pub fn value(self, ledger: &Ledger, filter: &Filter, totals: &Totals) -> Option<f64> {
        match self {
            Self::GpuUtilization => totals.utilization().map(rounded),
            Self::WasteRatio if ledger.history.has_gap(GapCode::UnknownHolders) => None,
            Self::WasteRatio => totals.waste_ratio().map(rounded),
            Self::CostPerInference => ledger.output(filter).cost_of_one(Unit::Request).map(significant),
            Self::TimeToDeploy => ledger.time_to_deploy(filter).map(Millis::hours).map(rounded),
            Self::PlatformOpsShare => ledger.settings.operations.map(|operations| rounded(operations.share)),
        }
    }
}
