//! What to time: a workload, a size and a distribution.

use anyhow::{Result, anyhow, bail, ensure};
use clap::ValueEnum;
use gpusort_inputs::{Distribution, TestKey, for_each_key};

/// What is done to the keys. Values are `u32`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// They are sorted alone.
    Keys,
    /// With values.
    Pairs,
    /// With values, by the low 45 bits of `u64` keys.
    Pairs45,
    /// CUB has none, so it sorts pairs, and gets its indices for free.
    Argsort,
    /// With values, in rows of this width.
    Rows(usize),
    /// With values, in 2^20 shuffled segments, of which the `r`-th longest has a share of `1 / r`.
    ZipfSegments,
    /// The greatest are found, with `u32` indices.
    TopK {
        /// How many in each row.
        k: usize,
        /// The width of a row.
        width: usize,
    },
    /// Each three are a record, which is sorted by its first field.
    ByField,
    /// The same, by a comparator.
    ByComparator,
    /// An exclusive scan.
    Scan,
    /// A random half is selected, by `u8` flags.
    Select,
}

/// A workload, such as `keys_u32`, `pairs_u64_u32` or `rows32_f32_u32`, with a size and a distribution.
#[derive(Clone)]
pub struct Cell {
    /// The workload's name.
    pub workload: String,
    /// The number of keys, or of records.
    pub n: usize,
    /// The kind of keys.
    pub distribution: Distribution,
    /// What the name says is done.
    pub form: Form,
    /// The name of the keys' type.
    pub key: &'static str,
    key_bytes: usize,
}

/// Evaluates an expression for the type of a cell's keys, under the name given.
macro_rules! with_key {
    ($cell:expr, $name:ident => $body:expr) => {{
        let results = gpusort_inputs::for_each_key!($name => {
            (<$name as gpusort_inputs::TestKey>::NAME == $cell.key).then(|| $body)
        });
        results.into_iter().flatten().next().expect("a cell's key is one of these")
    }};
}
pub(crate) use with_key;

impl Cell {
    /// Reads a cell from its names.
    pub fn parse(workload: &str, n: usize, distribution: &str) -> Result<Self> {
        let after = |prefix, word: &str| word.strip_prefix(prefix)?.parse::<usize>().ok();
        let words: Vec<_> = workload.split('_').collect();
        let numbers = (
            after("rows", words[0]),
            after("top", words[0]),
            words.get(1).and_then(|word| after("rows", word)),
        );
        let (form, key) = match (&words[..], numbers) {
            (&["keys", key], _) => (Form::Keys, key),
            (&["pairs", key, "u32"], _) => (Form::Pairs, key),
            (["pairs", "u64", "u32", "bits45"], _) => (Form::Pairs45, "u64"),
            (&["argsort", key], _) => (Form::Argsort, key),
            (&[_, key, "u32"], (Some(width), ..)) => (Form::Rows(width), key),
            (&["segments", "zipf", key, "u32"], _) => (Form::ZipfSegments, key),
            ([_, "f32"], (_, Some(k), _)) => (Form::TopK { k, width: n }, "f32"),
            ([_, _, "f32"], (_, Some(k), Some(width))) => (Form::TopK { k, width }, "f32"),
            (["struct12", "by", "field"], _) => (Form::ByField, "i32"),
            (["struct12", "by", "comparator"], _) => (Form::ByComparator, "i32"),
            (["exclusive", "scan", "u32"], _) => (Form::Scan, "u32"),
            (["select", "u32"], _) => (Form::Select, "u32"),
            _ => bail!("no workload is named `{workload}`"),
        };
        let known =
            for_each_key!(K => (K::NAME, size_of::<K>())).into_iter().find(|known| known.0 == key);
        let (key, key_bytes) = known.ok_or_else(|| anyhow!("no key is named `{key}`"))?;
        let distribution =
            Distribution::from_str(distribution, false).map_err(|error| anyhow!(error))?;
        ensure!((1..1 << 31).contains(&n), "the number of keys must be from 1 to 2^31 - 1");
        if let Form::Rows(width) | Form::TopK { width, .. } = form {
            ensure!(n.is_multiple_of(width), "{n} keys do not make rows of {width}");
        }
        Ok(Self { workload: workload.into(), n, distribution, form, key, key_bytes })
    }

    /// The bytes of its keys, and of its values.
    pub fn bytes(&self) -> [usize; 2] {
        let keys = self.n * self.key_bytes;
        match self.form {
            Form::Keys | Form::Scan => [keys, 0],
            Form::ByField | Form::ByComparator => [3 * keys, 0],
            // The one value is the count.
            Form::Select => [keys, 4],
            Form::TopK { k, width } => [keys, self.n / width * k * 4],
            _ => [keys, self.n * 4],
        }
    }

    /// The bytes that any method must read and write.
    pub fn least_traffic(&self) -> usize {
        let [keys, values] = self.bytes();
        match self.form {
            Form::Argsort => keys + values,
            Form::TopK { .. } => keys + 2 * values,
            Form::Select => keys + self.n + keys / 2,
            _ => 2 * (keys + values),
        }
    }
}

impl std::fmt::Display for Cell {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{},{},{}", self.workload, self.n, self.distribution)
    }
}
