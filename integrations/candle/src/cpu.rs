//! The same results for tensors on the CPU, from the standard library's sort.

use std::cmp::Ordering;

use candle_core::{CpuStorage, Layout, Result, WithDType};
use rayon::prelude::*;

use crate::request::{Direction, Request, Results, Wanted, with_element_type};

pub fn run(request: Request, storage: &CpuStorage, layout: &Layout) -> Result<Results<CpuStorage>> {
    with_element_type!(run_typed(request, storage, layout))
}

fn run_typed<T: WithDType>(
    request: Request,
    storage: &CpuStorage,
    layout: &Layout,
) -> Result<Results<CpuStorage>> {
    let keys = &storage.as_slice::<T>()?[request.elements(layout)?];
    let (shape, width) = (request.result_shape(layout), layout.dims()[request.dim]);
    let (len, kept) = (shape.elem_count(), shape.dims()[request.dim]);
    let stride: usize = layout.dims()[request.dim + 1..].iter().product();

    // A line is the elements that differ only in their index along the dimension.
    let sort_line = |line: usize| {
        let elements =
            keys[line / stride * width * stride + line % stride..].iter().step_by(stride);
        head(elements.copied().take(width).zip(0..=u32::MAX).collect(), kept, request.direction)
    };
    let lines: Vec<_> = (0..len / kept.max(1)).into_par_iter().map(sort_line).collect();
    let result = |at: usize| lines[at / (kept * stride) * stride + at % stride][at / stride % kept];
    let (values, indices) = (0..len).into_par_iter().map(result).unzip();
    let values = (request.wanted != Wanted::Indices).then(|| T::to_cpu_storage_owned(values));
    Ok(Results { values, indices: CpuStorage::U32(indices) })
}

/// The first `count` of the values in their stable order, each with its index.
fn head<T: WithDType>(
    mut line: Vec<(T, u32)>,
    count: usize,
    direction: Direction,
) -> Vec<(T, u32)> {
    let compare = |a: &(T, u32), b: &(T, u32)| match direction {
        Direction::Ascending => numeric_order(a.0, b.0).then(a.1.cmp(&b.1)),
        Direction::Descending => numeric_order(b.0, a.0).then(a.1.cmp(&b.1)),
    };
    if count < line.len() {
        line.select_nth_unstable_by(count, compare);
        line.truncate(count);
        line.shrink_to_fit();
    }
    line.sort_unstable_by(compare);
    line
}

/// The order of numbers, with all NaNs equal and greatest.
fn numeric_order<T: WithDType>(a: T, b: T) -> Ordering {
    a.partial_cmp(&b).unwrap_or_else(|| a.to_f64().is_nan().cmp(&b.to_f64().is_nan()))
}
