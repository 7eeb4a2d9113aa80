//! What to time: a workload, a size and a distribution.

use std::fmt;

use anyhow::{Result, anyhow, bail, ensure};
use clap::ValueEnum;
use gpusort_inputs::{Distribution, Realistic, TestKey, for_each_key};

/// What is done to the keys. Values are `u32`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// They are sorted alone.
    Keys,
    /// With values.
    Pairs,
    /// With values, by the low 45 bits of `u64` keys.
    Pairs45,
    /// Their order is found. CUB has no argsort, so it sorts pairs, and gets its indices ready-made.
    Argsort,
    /// The greatest are found, with `u32` indices.
    TopK {
        /// How many in each row.
        k: usize,
        /// The width of a row.
        width: usize,
    },
    /// Each three keys make a record, which is sorted by its first field.
    ByField,
    /// The same, by a comparator.
    ByComparator,
    /// An exclusive scan.
    Scan,
    /// A random half is selected, by `u8` flags.
    Select,
}

/// Which parts of the keys are sorted on their own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spans {
    /// All the keys together.
    Whole,
    /// Rows of this width.
    Rows(usize),
    /// 2^20 shuffled segments, of which the `r`-th longest has a share of `1 / r`.
    ZipfSegments,
}

/// Where the keys come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    /// A synthetic distribution.
    Synthetic(Distribution),
    /// An imitation of users' data.
    Realistic(Realistic),
    /// Source code.
    Text,
}

impl Input {
    fn parse(name: &str) -> Option<Self> {
        let synthetic = Distribution::from_str(name, false).map(Self::Synthetic);
        let generated = synthetic.or(Realistic::from_str(name, false).map(Self::Realistic));
        generated.ok().or((name == "text").then_some(Self::Text))
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Synthetic(kind) => kind.fmt(f),
            Self::Realistic(kind) => kind.fmt(f),
            Self::Text => f.pad("text"),
        }
    }
}

/// A workload, such as `keys_u32`, `pairs_u64_u32`, `rows32_f32_u32`, `rows32_u32` or
/// `argsort_rows32_u64`, with a size and an input.
#[derive(Clone)]
pub struct Cell {
    /// The workload's name.
    pub workload: String,
    /// The number of keys, or of records.
    pub n: usize,
    /// The kind of keys.
    pub input: Input,
    /// What the name says is done.
    pub form: Form,
    /// The name of the keys' type.
    pub key: &'static str,
    key_bytes: usize,
    /// What the name says is sorted on its own.
    pub spans: Spans,
    /// Whether a short call is timed in a queue, and not from an idle GPU.
    pub queues_if_short: bool,
    /// Whether it is timed for a target. Those were set against the toolkit's CUB.
    pub is_target: bool,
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
        let spans = match (words[0], numbers) {
            ("segments", _) => Spans::ZipfSegments,
            (_, (Some(width), ..)) | ("argsort", (.., Some(width))) => Spans::Rows(width),
            _ => Spans::Whole,
        };
        let (form, key) = match (&words[..], numbers) {
            (&["keys", key], _) => (Form::Keys, key),
            (&["pairs", key, "u32"], _) => (Form::Pairs, key),
            (["pairs", "u64", "u32", "bits45"], _) => (Form::Pairs45, "u64"),
            (&["argsort", key], _) => (Form::Argsort, key),
            (&[_, key, "u32"], (Some(_), ..)) => (Form::Pairs, key),
            (&[_, key], (Some(_), ..)) => (Form::Keys, key),
            (&["argsort", _, key], (.., Some(_))) => (Form::Argsort, key),
            (&["segments", "zipf", key, "u32"], _) => (Form::Pairs, key),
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
        let input = Input::parse(distribution)
            .ok_or_else(|| anyhow!("no input is named `{distribution}`"))?;
        ensure!(
            (1..1 << 31).contains(&n),
            "the number of keys must be from 1 to 2^31 - 1; `large` times more"
        );
        if let (_, Spans::Rows(width)) | (Form::TopK { width, .. }, _) = (form, spans) {
            ensure!(n.is_multiple_of(width), "{n} keys do not make rows of {width}");
        }
        let queues_if_short = !matches!(input, Input::Synthetic(_));
        Ok(Self {
            workload: workload.into(),
            n,
            input,
            form,
            key,
            key_bytes,
            spans,
            queues_if_short,
            is_target: false,
        })
    }

    /// Whether it could be short enough to be timed in a queue. PyTorch, the peer for top-k, never is.
    pub fn may_be_queued(&self) -> bool {
        self.queues_if_short
            && self.bytes()[0] <= 64 << 20
            && !matches!(self.form, Form::TopK { .. })
    }

    /// The width of the rows, if each must be generated on its own in order to have the input's shape.
    pub(crate) fn independent_rows(&self) -> Option<usize> {
        match (self.input, self.spans) {
            (Input::Synthetic(Distribution::Uniform | Distribution::Normal), _) => None,
            (Input::Synthetic(_), Spans::Rows(width)) => Some(width),
            _ => None,
        }
    }

    /// After how many keys the indices start again from zero.
    pub(crate) fn index_period(&self) -> usize {
        match (self.form, self.spans) {
            (Form::Argsort, Spans::Rows(width)) => width,
            _ => usize::MAX,
        }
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

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{},{},{}", self.workload, self.n, self.input)
    }
}
