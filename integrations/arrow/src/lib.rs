#![doc = include_str!("../README.md")]

mod keys;
mod reordered;
mod sorter;

use std::sync::OnceLock;

use arrow_array::{Array, UInt32Array};
pub use arrow_ord::sort::SortColumn;
use arrow_schema::ArrowError;
pub use arrow_schema::SortOptions;
pub use gpusort::{self, Gpu};
pub use keys::{ChunkedColumn, copy_bytes, is_supported};
pub use reordered::Reordered;
pub use sorter::{Sorter, is_too_large};

type Result<T> = std::result::Result<T, ArrowError>;

/// [`arrow_ord::sort::sort_to_indices`], stably and on GPU 0. [`Sorter`] can use another.
pub fn sort_to_indices(
    array: &dyn Array,
    options: Option<SortOptions>,
    limit: Option<usize>,
) -> Result<UInt32Array> {
    default_sorter()?.sort_to_indices(array, options, limit)
}

/// [`arrow_ord::sort::lexsort_to_indices`], stably and on GPU 0. [`Sorter`] can use another.
pub fn lexsort_to_indices(columns: &[SortColumn], limit: Option<usize>) -> Result<UInt32Array> {
    default_sorter()?.lexsort_to_indices(columns, limit)
}

fn default_sorter() -> Result<&'static Sorter> {
    static SORTER: OnceLock<Sorter> = OnceLock::new();
    match SORTER.get() {
        Some(sorter) => Ok(sorter),
        None => {
            let gpu = Gpu::new(0).map_err(sorter::external)?;
            Ok(SORTER.get_or_init(|| Sorter::new(gpu)))
        }
    }
}
