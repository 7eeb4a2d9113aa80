//! Results as CSV, and their summaries.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::Stdout;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::targets::{Target, targets};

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

impl Row {
    fn cell(&self) -> String {
        format!("{},{},{}", self.workload, self.n, self.distribution)
    }

    fn measures(&self, target: &Target) -> bool {
        (&self.workload, self.n, &self.distribution, &self.peer)
            == (&target.workload, target.n, &target.distribution, &target.peer)
    }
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
        cell: (&str, usize, impl Display),
        peer: &str,
        ms: f64,
        peer_ms: f64,
    ) -> Result<()> {
        self.add_fastest(cell, ms, &[(peer, peer_ms)])
    }

    /// Prints a row for the fastest of `peers`, and for any other that a target of the cell names.
    pub fn add_fastest(
        &mut self,
        (workload, n, distribution): (&str, usize, impl Display),
        ms: f64,
        peers: &[(&str, f64)],
    ) -> Result<()> {
        let rounded = |x: f64| format!("{x:.3e}").parse::<f64>();
        let mut peers = peers.to_vec();
        peers.sort_by(|a, b| a.1.total_cmp(&b.1));
        for (rank, &(peer, peer_ms)) in peers.iter().enumerate() {
            let row = Row {
                workload: workload.into(),
                n,
                distribution: distribution.to_string(),
                peer: peer.into(),
                ms: rounded(ms)?,
                peer_ms: rounded(peer_ms)?,
                ratio: rounded(peer_ms / ms)?,
            };
            let is_new = peers[..rank].iter().all(|(faster, _)| *faster != peer);
            if rank == 0 || is_new && targets().iter().any(|target| row.measures(target)) {
                self.output.serialize(&row)?;
                self.rows.push(row);
            }
        }
        Ok(self.output.flush()?)
    }

    /// Summarises the rows since the last summary, on standard error.
    pub fn summarise(&mut self) {
        let mut rows = std::mem::take(&mut self.rows);
        for target in targets() {
            for row in rows.iter().filter(|row| row.measures(&target) && row.ratio < target.ratio) {
                let (group, cell) = (&target.group, row.cell());
                eprintln!("missed in {group}: {cell} is {} of {}", row.ratio, target.ratio);
            }
        }
        // Only each cell's fastest peer counts.
        rows.dedup_by_key(|row| row.cell());
        let mut by_size = BTreeMap::<_, Vec<_>>::new();
        rows.iter().for_each(|row| by_size.entry(row.n).or_default().push(row));
        for (n, rows) in by_size.iter().filter(|(_, same)| (2..rows.len()).contains(&same.len())) {
            print_ratios(&format!("{n} keys"), rows);
        }
        print_ratios("in all", &Vec::from_iter(&rows));
        print_skew_costs(&rows);
    }
}

fn print_ratios(label: &str, rows: &[&Row]) {
    let Some(worst) = rows.iter().min_by(|a, b| a.ratio.total_cmp(&b.ratio)) else { return };
    let (count, slower) = (rows.len(), rows.iter().filter(|row| row.ratio < 1.0).count());
    let mean = (rows.iter().map(|row| row.ratio.ln()).sum::<f64>() / count as f64).exp();
    eprintln!(
        "{label}: {count} cells, geometric mean {mean:.2}, least {:.2} ({}), {slower} slower than the peer",
        worst.ratio,
        worst.cell()
    );
}

/// For each sort of rows or segments, prints how much longer its slowest input takes than uniform keys.
fn print_skew_costs(rows: &[Row]) {
    let has_spans = |row: &Row| row.workload.contains("rows") || row.workload.contains("segments");
    for uniform in rows.iter().filter(|row| row.distribution == "uniform" && has_spans(row)) {
        let others = rows.iter().filter(|row| {
            (&row.workload, row.n) == (&uniform.workload, uniform.n)
                && row.distribution != "uniform"
        });
        if let Some(slowest) = others.max_by(|a, b| a.ms.total_cmp(&b.ms)) {
            eprintln!(
                "{} takes {:.2} times as long as uniform keys",
                slowest.cell(),
                slowest.ms / uniform.ms
            );
        }
    }
}
