//! The named sets of cells.

use anyhow::{Result, bail};
use gpusort_inputs::{Distribution, TestKey, for_each_key};

use crate::cell::Cell;
use crate::targets;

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
    let wanted =
        targets().into_iter().filter(|target| target.group != "host" && is_wanted(&target.group));
    let mut rows: Vec<_> = wanted.map(|row| (row.workload, row.n, row.distribution)).collect();
    rows.sort_by_key(|(workload, n, _)| (std::cmp::Reverse(*n), workload.clone()));
    rows.dedup();
    rows.iter().map(|(workload, n, distribution)| Cell::parse(workload, *n, distribution)).collect()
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
