//! The named sets of cells.

use anyhow::{Result, bail};
use gpusort_inputs::{Distribution, TestKey, for_each_key};

use crate::cell::Cell;
use crate::targets::targets;

/// The inputs of the `real` set, each with a key type.
const REAL: [(&str, &str); 10] = [
    ("text", "u32"),
    ("text", "u64"),
    ("graph_edges", "u64"),
    ("stars", "u32"),
    ("stars", "u64"),
    ("dates", "u32"),
    ("sixteen_runs", "u32"),
    ("appended", "u32"),
    ("rounded_weights", "f32"),
    ("sparse_matrix", "u64"),
];

/// Further inputs of the same kinds, which show whether a gain on the `real` set is general.
const REAL_EXTRA: [(&str, &str); 10] = [
    ("timestamps", "u64"),
    ("prices", "f32"),
    ("prices", "f64"),
    ("hashed_ids", "u32"),
    ("hashed_ids", "u64"),
    ("ip_addresses", "u32"),
    ("few_swaps", "u32"),
    ("local_jitter", "u32"),
    ("longitudes", "f64"),
    ("tokens", "u32"),
];

const SKEWED_WORKLOADS: [&str; 7] = [
    "rows16384_u32",
    "rows256_u32_u32",
    "rows4096_u32_u32",
    "rows1024_u64_u32",
    "rows131072_u32_u32",
    "segments_zipf_u32_u32",
    "argsort_rows2048_u64",
];

const SKEWED_INPUTS: [Distribution; 11] = {
    use Distribution::*;
    [
        Uniform,
        Cluster24,
        Cluster2000,
        Twins,
        Halo,
        MostlyZero,
        Zipf,
        And3,
        Distinct256,
        SharedPrefix,
        Outlier,
    ]
};

const SWEEP_WORKLOADS: [&str; 8] = [
    "keys_u16",
    "keys_u32",
    "keys_f32",
    "keys_u64",
    "keys_u128",
    "pairs_u32_u32",
    "pairs_u64_u32",
    "argsort_f32",
];

const SWEEP_SIZES: [usize; 10] = [
    100,
    1_543,
    13_337,
    97_003,
    524_789,
    3_301_111,
    12_345_701,
    61_803_399,
    314_159_257,
    (1 << 30) - 41,
];

const WIDTHS: [usize; 22] = [
    1,
    2,
    5,
    16,
    33,
    100,
    256,
    513,
    1_000,
    1_025,
    2_500,
    4_096,
    7_777,
    12_000,
    32_000,
    50_257,
    128_256,
    262_144,
    1_000_003,
    3_000_000,
    1 << 23,
    1 << 24,
];

const BATCHES: [usize; 6] = [1, 2, 16, 100, 512, 2048];

/// The cells of a set, or the one cell that `workload,n,distribution` names.
pub fn cells(set: &str) -> Result<Vec<Cell>> {
    match set.split(',').collect::<Vec<_>>()[..] {
        ["targets"] => of_targets(|_| true),
        [group] if targets().iter().any(|target| target.group == group) => {
            of_targets(|of| of == group)
        }
        ["real"] => realistic(&REAL),
        ["real_extra"] => realistic(&REAL_EXTRA),
        ["skewed_rows"] => {
            let cells = grid(&SKEWED_WORKLOADS, &[1 << 24], &SKEWED_INPUTS)?;
            Ok(cells
                .into_iter()
                .map(|mut cell| {
                    cell.queues_if_short = true;
                    cell
                })
                .collect())
        }
        ["types"] => {
            let names = for_each_key!(K => format!("keys_{}", K::NAME));
            let workloads: Vec<_> =
                names.iter().map(String::as_str).filter(|name| !name.ends_with("size")).collect();
            grid(&workloads, &[1 << 24, 1 << 28], &[Distribution::Uniform])
        }
        ["sizes"] => {
            let sizes: Vec<_> = (10..=30).map(|log| 1 << log).collect();
            grid(&["keys_u32", "keys_u64", "pairs_u32_u32"], &sizes, &[Distribution::Uniform])
        }
        ["struct_sizes"] => {
            let sizes = [100, 1000, 10_000, 100_000, 1_000_000, 10_000_000];
            grid(&["struct12_by_field", "struct12_by_comparator"], &sizes, &[Distribution::Uniform])
        }
        ["sweep"] => {
            let kinds: Vec<_> =
                Distribution::all().filter(|&kind| kind != Distribution::Splat).collect();
            grid(&SWEEP_WORKLOADS, &SWEEP_SIZES, &kinds)
        }
        ["row_shapes"] => shapes(|width| format!("rows{width}_f32_u32")),
        ["top_shapes"] => shapes(|width| format!("top{}_rows{width}_f32", width.min(50))),
        [workload, n, distribution] => Ok(vec![Cell::parse(workload, n.parse()?, distribution)?]),
        _ => bail!("`{set}` is neither a set nor `workload,n,distribution`"),
    }
}

fn of_targets(is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Cell>> {
    // These groups have programs of their own.
    let is_cells = |group: &str| !["host", "after", "select", "tables"].contains(&group);
    let wanted =
        targets().into_iter().filter(|target| is_cells(&target.group) && is_wanted(&target.group));
    let mut rows: Vec<_> = wanted.map(|row| (row.workload, row.n, row.distribution)).collect();
    rows.sort_by_key(|(workload, n, _)| (std::cmp::Reverse(*n), workload.clone()));
    rows.dedup();
    let parse = |(workload, n, distribution): &(String, usize, String)| {
        let mut cell = Cell::parse(workload, *n, distribution)?;
        cell.is_target = true;
        Ok(cell)
    };
    rows.iter().map(parse).collect()
}

/// Each input at three sizes, alone and then with values, so that its keys are generated once.
fn realistic(inputs: &[(&str, &str)]) -> Result<Vec<Cell>> {
    let mut cells = Vec::new();
    for n in [1 << 26, 1 << 22, 1 << 18] {
        for (input, key) in inputs {
            cells.push(Cell::parse(&format!("keys_{key}"), n, input)?);
            cells.push(Cell::parse(&format!("pairs_{key}_u32"), n, input)?);
        }
    }
    Ok(cells)
}

fn grid(workloads: &[&str], sizes: &[usize], distributions: &[Distribution]) -> Result<Vec<Cell>> {
    let pairs = workloads
        .iter()
        .flat_map(|workload| distributions.iter().map(move |kind| (workload, kind)));
    pairs
        .flat_map(|(workload, kind)| {
            sizes.iter().map(move |&n| Cell::parse(workload, n, &kind.to_string()))
        })
        .collect()
}

/// Each width in each batch of up to 2^28 normal keys, the largest first.
fn shapes(workload: impl Fn(usize) -> String) -> Result<Vec<Cell>> {
    let all = WIDTHS.iter().flat_map(|&width| BATCHES.map(|batch| (width, width * batch)));
    all.filter(|&(_, n)| n <= 1 << 28)
        .rev()
        .map(|(width, n)| Cell::parse(&workload(width), n, "normal"))
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_set_names_known_workloads_and_inputs() {
        let sets = "targets real real_extra skewed_rows sweep types sizes struct_sizes row_shapes top_shapes";
        assert!(sets.split(' ').all(|set| !super::cells(set).unwrap().is_empty()));
    }
}
