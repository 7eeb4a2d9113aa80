//! Results and targets, as CSV.

use std::io::Stdout;

use anyhow::Result;
use gpusort_inputs::Distribution;
use serde::{Deserialize, Serialize};

/// One line of the comparison's output.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "these are the CSV's columns")]
pub struct Row {
    pub workload: String,
    pub n: usize,
    pub distribution: String,
    pub peer: String,
    pub ms: f64,
    pub peer_ms: f64,
    pub ratio: f64,
}

/// A ratio to reach on an H100: the peer's time over ours.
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

impl Target {
    /// Whether `row` measures this target's cell.
    pub fn is_for(&self, row: &Row) -> bool {
        (&self.workload, self.n, &self.distribution, &self.peer)
            == (&row.workload, row.n, &row.distribution, &row.peer)
    }
}

/// The rows of `targets.csv`.
pub fn targets() -> Vec<Target> {
    let rows =
        csv::Reader::from_reader(include_str!("../targets.csv").as_bytes()).into_deserialize();
    rows.map(|row| row.expect("a well-formed target")).collect()
}

/// Prints rows as CSV, as they are measured.
pub struct Report {
    output: csv::Writer<Stdout>,
    rows: Vec<Row>,
}

impl Default for Report {
    fn default() -> Self {
        Self { output: csv::Writer::from_writer(std::io::stdout()), rows: Vec::new() }
    }
}

impl Report {
    /// Prints the row of a workload, a size and a distribution.
    pub fn add(
        &mut self,
        (workload, n, distribution): (&str, usize, Distribution),
        peer: &str,
        ms: f64,
        peer_ms: f64,
    ) -> Result<()> {
        let rounded = |x: f64, digits: usize| format!("{x:.digits$e}").parse();
        let (workload, distribution, peer) =
            (workload.into(), distribution.to_string(), peer.into());
        let (ms, peer_ms, ratio) =
            (rounded(ms, 3)?, rounded(peer_ms, 3)?, rounded(peer_ms / ms, 3)?);
        let row = Row { workload, n, distribution, peer, ms, peer_ms, ratio };
        self.output.serialize(&row)?;
        self.rows.push(row);
        Ok(self.output.flush()?)
    }

    /// Prints the geometric mean, and each target that was missed.
    pub fn summarise(&self) {
        let (rows, count) = (&self.rows, self.rows.len());
        let slower = rows.iter().filter(|row| row.ratio < 1.0).count();
        let mean = (rows.iter().map(|row| row.ratio.ln()).sum::<f64>() / count as f64).exp();
        if count > 0 {
            eprintln!("{count} cells: geometric mean {mean:.2}, {slower} slower than the peer");
        }
        for target in targets() {
            if let Some(row) =
                rows.iter().find(|row| target.is_for(row) && row.ratio < target.ratio)
            {
                let Row { workload, n, distribution, ratio, .. } = row;
                eprintln!(
                    "missed in {}: {workload},{n},{distribution} is {ratio} of {}",
                    target.group, target.ratio
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_target_names_a_workload_and_a_distribution() {
        assert!(!crate::sets::cells("targets").unwrap().is_empty());
    }
}
