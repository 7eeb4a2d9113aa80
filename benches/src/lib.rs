//! What the benchmark commands share: workloads, their timing, and the peer.

pub mod cub;
pub mod workload;

use gpusort::Gpu;
use gpusort::internals::limit_shared_memory;
use serde::{Deserialize, Serialize};

/// The command-line options that choose the GPU.
#[derive(clap::Args)]
pub struct Card {
    /// Pose as a card that allows a block this many KiB of shared memory.
    #[arg(long)]
    shared_kib: Option<u16>,
}

impl Card {
    /// Opens GPU 0 as that card.
    pub fn open(&self) -> gpusort::Result<Gpu> {
        let limit = self.shared_kib.map_or(u32::MAX, |kib| u32::from(kib) << 10);
        Ok(limit_shared_memory(&Gpu::new(0)?, limit))
    }
}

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
    pub ratio: f64,
}

impl Target {
    /// Whether `row` measures this target's cell.
    pub fn is_for(&self, row: &Row) -> bool {
        (&self.workload, self.n, &self.distribution) == (&row.workload, row.n, &row.distribution)
    }
}

/// The rows of `targets.csv`.
pub fn targets() -> Vec<Target> {
    let rows =
        csv::Reader::from_reader(include_str!("../targets.csv").as_bytes()).into_deserialize();
    rows.map(|row| row.expect("a well-formed target")).collect()
}

/// The geometric mean.
pub fn geometric_mean(ratios: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = ratios.len() as f64;
    (ratios.map(f64::ln).sum::<f64>() / count).exp()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_target_names_a_workload_and_a_distribution() {
        for target in super::targets() {
            assert!(
                super::workload::Cell::parse(&target.workload, target.n, &target.distribution)
                    .is_ok()
            );
        }
    }
}
