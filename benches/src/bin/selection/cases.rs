//! What the selection benchmark times.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use gpusort_benches::targets;
use gpusort_inputs::TestKey;
use rayon::prelude::*;

/// What is wanted of each row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Top(usize),
    /// This many quantiles, evenly spaced. One is the median.
    Quantiles(usize),
}

/// The keys of each row.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Rows {
    /// Standard normal.
    Normal,
    /// Minus infinity, but for one normal key in a hundred.
    Masked,
    /// All the same.
    Constant,
    /// Normal, in ascending order.
    Ascending,
    /// Normal, rounded to a multiple of a half.
    Ties,
}

impl Rows {
    /// Turns normal keys into rows of this kind.
    pub fn shape<K: TestKey>(self, keys: &mut [K], width: usize) {
        let steps = Vec::from_iter((-12..=12).map(|step| K::of_real(f64::from(step) / 2.0)));
        let rounded =
            |key: &K| steps[steps[..24].partition_point(|step| step.compare(key).is_lt())];
        let is_masked = |i: usize| (i as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) > u64::MAX / 100;
        match self {
            Self::Normal => {}
            Self::Masked => (keys.par_iter_mut().enumerate())
                .filter(|&(i, _)| is_masked(i))
                .for_each(|(_, key)| *key = K::of_real(f64::NEG_INFINITY)),
            Self::Constant => keys.fill(K::of_real(0.25)),
            Self::Ascending => {
                keys.par_chunks_mut(width).for_each(|row| row.par_sort_by(K::compare))
            }
            Self::Ties => keys.par_iter_mut().for_each(|key| *key = rounded(key)),
        }
    }
}

impl fmt::Display for Rows {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.to_possible_value().expect("none is hidden").get_name())
    }
}

/// A workload, such as `top50_rows32000_bf16`, `median_f32` or `quantiles9_rows1024_f32`, with a
/// number of keys and their kind.
#[derive(Clone)]
pub struct Case {
    pub workload: String,
    pub n: usize,
    pub rows: Rows,
    pub wanted: Wanted,
    pub width: usize,
    pub is_f32: bool,
}

impl Case {
    fn parse(workload: &str, n: usize, rows: &str) -> Result<Self> {
        let after = |prefix, word: &str| word.strip_prefix(prefix)?.parse::<usize>().ok();
        let (what, width, key) = match workload.split('_').collect::<Vec<_>>()[..] {
            [what, key] => (what, Some(n), key),
            [what, width, key] => (what, after("rows", width), key),
            _ => ("", None, ""),
        };
        let count = if what == "median" { Some(1) } else { after("quantiles", what) };
        let wanted = after("top", what).map(Wanted::Top).or(count.map(Wanted::Quantiles));
        let (Some(wanted), Some(width), "f32" | "bf16") = (wanted, width, key) else {
            bail!("no workload is named `{workload}`");
        };
        ensure!(n > 0 && n.is_multiple_of(width), "{n} keys do not make rows of {width}");
        let rows = Rows::from_str(rows, false)
            .ok()
            .with_context(|| format!("no input is named `{rows}`"))?;
        Ok(Self { workload: workload.into(), n, rows, wanted, width, is_f32: key == "f32" })
    }
}

/// The cases of a set, or the one case that `workload,n,input` names.
pub fn cases(set: &str) -> Result<Vec<Case>> {
    let in_rows = |(what, batch, width): (&str, usize, usize), key, rows| {
        let spans =
            if batch == 1 && width >= 1 << 20 { String::new() } else { format!("_rows{width}") };
        Case::parse(&format!("{what}{spans}_{key}"), batch * width, rows)
    };
    let vocabularies = |batches: &[usize]| {
        let shapes =
            [32_000, 151_936].map(|width| batches.iter().map(move |&batch| (batch, width)));
        let with_k = |(batch, width)| ["top1", "top50", "top2048"].map(|what| (what, batch, width));
        Vec::from_iter(shapes.into_iter().flatten().flat_map(with_k))
    };
    let grid = |shapes: &[_], keys: &[&'static str], inputs: &[&'static str]| {
        let pairs = keys.iter().flat_map(|key| shapes.iter().map(move |shape| (*shape, *key)));
        pairs
            .flat_map(|(shape, key)| inputs.iter().map(move |rows| in_rows(shape, key, rows)))
            .collect()
    };
    match set.split(',').collect::<Vec<_>>()[..] {
        ["targets"] => (targets().iter().filter(|target| target.group == "select"))
            .map(|target| Case::parse(&target.workload, target.n, &target.distribution))
            .collect(),
        ["language_models"] => {
            let routers = [("top8", 4096, 256), ("top8", 65_536, 256)];
            let long = [("top100", 1, 1 << 20), ("top1024", 1, 1 << 28)];
            let shapes = [&vocabularies(&[1, 8, 64, 512])[..], &routers, &long].concat();
            grid(&shapes, &["f32", "bf16"], &["normal"])
        }
        ["hard_rows"] => {
            let shapes =
                [&vocabularies(&[8, 512])[..], &[("top8", 4096, 256), ("top100", 1, 1 << 20)]]
                    .concat();
            grid(&shapes, &["f32", "bf16"], &["normal", "masked", "constant", "ascending", "ties"])
        }
        ["quantiles"] => {
            let shapes = [(1, 1 << 26), (64, 151_936), (65_536, 1024)].map(|(batch, width)| {
                ["median", "quantiles3", "quantiles9"].map(|what| (what, batch, width))
            });
            grid(shapes.as_flattened(), &["f32"], &["normal"])
        }
        [workload, n, rows] => Ok(vec![Case::parse(workload, n.parse()?, rows)?]),
        _ => bail!("`{set}` is neither a set nor `workload,n,input`"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_sets_have_their_sizes() {
        let sets = ["targets", "language_models", "hard_rows", "quantiles"];
        assert_eq!(sets.map(|set| super::cases(set).unwrap().len()), [5, 56, 140, 9]);
    }
}
