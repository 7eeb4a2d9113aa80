//! The ratios to reach on an H100, from `targets.csv`.

use serde::Deserialize;

/// A ratio to reach: the peer's time over ours.
#[derive(Clone, Debug, Deserialize)]
#[allow(missing_docs, reason = "these are the CSV's columns")]
pub struct Target {
    pub group: String,
    pub workload: String,
    pub n: usize,
    pub distribution: String,
    pub peer: String,
    pub ratio: f64,
}

/// Every target.
pub fn targets() -> Vec<Target> {
    let rows =
        csv::Reader::from_reader(include_str!("../targets.csv").as_bytes()).into_deserialize();
    rows.map(|row| row.expect("a well-formed target")).collect()
}
