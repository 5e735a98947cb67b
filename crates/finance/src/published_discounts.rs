//! What the clouds take off the on-demand price for a term. `docs/prepaid.md` has the same table.

/// The published discount of one machine, which stands for its family.
pub(crate) struct Published {
    /// What the names of its family start with.
    family: &'static str,
    machine: &'static str,
    one_year: f64,
    three_years: Option<f64>,
    source: &'static str,
}

const AWS: &str = "a standard Reserved Instance with nothing up front in us-east-1, from tsaol/aws-gpu on 2026-01-21";
const GOOGLE: &str = "committed use in us-central1, from Cyclenerd/google-cloud-pricing-cost-calculator on 2026-07-30";

#[rustfmt::skip]
const ALL: [Published; 9] = [
    Published { family: "g4dn.",        machine: "g4dn.xlarge",    one_year: 0.37, three_years: None,       source: AWS },
    Published { family: "g5.",          machine: "g5.xlarge",      one_year: 0.37, three_years: None,       source: AWS },
    Published { family: "g6.",          machine: "g6.xlarge",      one_year: 0.35, three_years: None,       source: AWS },
    Published { family: "g6e.",         machine: "g6e.xlarge",     one_year: 0.37, three_years: None,       source: AWS },
    Published { family: "p4d.",         machine: "p4d.24xlarge",   one_year: 0.37, three_years: None,       source: AWS },
    Published { family: "g2-standard-", machine: "g2-standard-8",  one_year: 0.37, three_years: Some(0.55), source: GOOGLE },
    Published { family: "a2-highgpu-",  machine: "a2-highgpu-1g",  one_year: 0.37, three_years: Some(0.65), source: GOOGLE },
    Published { family: "a3-highgpu-8", machine: "a3-highgpu-8g",  one_year: 0.31, three_years: Some(0.56), source: GOOGLE },
    Published { family: "g4-standard-", machine: "g4-standard-48", one_year: 0.31, three_years: Some(0.56), source: GOOGLE },
];

/// The discount on `instance_type` for a term of so many months, and its source in words.
pub(crate) fn published(instance_type: &str, months: u32) -> Option<(f64, String)> {
    let row = ALL.iter().find(|row| instance_type.to_ascii_lowercase().starts_with(row.family))?;
    let discount = match months {
        12 => row.one_year,
        36 => row.three_years?,
        _ => return None,
    };
    Some((discount, format!("that of {} for {}", row.machine, row.source)))
}
