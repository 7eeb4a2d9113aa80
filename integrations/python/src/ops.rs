//! The operations. Each takes a library, its inputs, and new arrays for its results. All use the
//! numeric order of floats, and 64-bit indices.

use gpusort::FloatOrder::Numeric;
use gpusort::{ArgsortColumns, Key, RawSlice};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::call::{Call, Memory, Object, borrow, dense};
use crate::dlpack::{Device, Tensor};
use crate::error::exception;
use crate::host::{self, Output};

/// Writes the sorted keys, their indices, or both.
#[pyfunction]
pub fn sort<'py>(
    library: &Object<'py>,
    keys: &Object<'py>,
    sorted: Option<&Object<'py>>,
    indices: Option<&Object<'py>>,
    axis: usize,
    descending: bool,
) -> PyResult<()> {
    let tensor = borrow(library, keys, Tensor::is_dense)?;
    let (shape, key) = (tensor.shape(), tensor.key);
    let mut call = Call::new(library, keys, tensor.device)?;
    if tensor.device == Device::Host
        && axis + 1 == shape.len()
        && let Some(to) = sorted.xor(indices)
    {
        let output = if sorted.is_some() { Output::Keys } else { Output::Indices };
        let to = (output, &mut dense(library, to)?);
        return host::sort(library.py(), call.gpu, &tensor, descending, to);
    }
    let keys = call.input(&tensor)?;
    let (sorted, indices) = (call.optional_output(sorted)?, call.optional_output(indices)?);
    call.run(&|gpu, scratch| {
        macro_rules! with_options {
            ($sort:expr) => {{
                let sort = $sort.axis(shape, axis).float_order(Numeric).scratch(scratch);
                if descending { sort.descending() } else { sort }
            }};
        }
        with_key!(key, K => {
            let keys = keys.slice::<K>();
            match (sorted.map(Memory::slice), indices.map(Memory::slice::<i64>)) {
                (Some(mut sorted), Some(mut indices)) => {
                    with_options!(gpu.sorted(&keys).with_indices()).run_into(&mut sorted, &mut indices)
                }
                (Some(mut sorted), None) => with_options!(gpu.sorted(&keys)).run_into(&mut sorted),
                (None, Some(mut indices)) => with_options!(gpu.argsort(&keys)).run_into(&mut indices),
                (None, None) => Ok(()),
            }
        })
    })?;
    call.finish()
}

/// Borrows the keys of a top-k or a selection. Along the last axis these read rows that have gaps
/// between them, such as `logits[:, -1]`, where they are.
fn borrow_rows<'py>(
    library: &Object<'py>,
    keys: &Object<'py>,
    axis: usize,
) -> PyResult<Tensor<'py>> {
    borrow(library, keys, |tensor| {
        let takes_gaps = tensor.device != Device::Host && axis + 1 == tensor.shape().len();
        if takes_gaps { tensor.pitch().is_some() } else { tensor.is_dense() }
    })
}

/// The width and the pitch of rows that have gaps between them.
fn gaps(tensor: &Tensor) -> Option<(usize, usize)> {
    Some((tensor.width(), tensor.pitch()?)).filter(|(width, pitch)| width != pitch)
}

#[pyfunction]
pub fn top_k<'py>(
    library: &Object<'py>,
    keys: &Object<'py>,
    best: &Object<'py>,
    indices: &Object<'py>,
    k: usize,
    axis: usize,
    largest: bool,
) -> PyResult<()> {
    let tensor = borrow_rows(library, keys, axis)?;
    let (shape, key, gaps) = (tensor.shape(), tensor.key, gaps(&tensor));
    let mut call = Call::new(library, keys, tensor.device)?;
    let (keys, best, indices) = (call.input(&tensor)?, call.output(best)?, call.output(indices)?);
    call.run(&|gpu, scratch| {
        with_key!(key, K => {
            let keys = keys.slice::<K>();
            let top = gpu.top_k(&keys, k).float_order(Numeric).scratch(scratch);
            let top = if largest { top } else { top.smallest() };
            let top = match gaps {
                Some((width, pitch)) => top.rows(width).pitch(pitch),
                None => top.axis(shape, axis),
            };
            top.run_into::<i64>(&mut best.slice(), &mut indices.slice())
        })
    })?;
    call.finish()
}

/// Writes the keys at `ranks` of the ascending order, and their indices. With `propagates_nans`, keys
/// that include a NaN give their first NaN for every rank.
#[pyfunction]
pub fn select<'py>(
    library: &Object<'py>,
    keys: &Object<'py>,
    found: &Object<'py>,
    indices: &Object<'py>,
    ranks: Vec<usize>,
    axis: usize,
    propagates_nans: bool,
) -> PyResult<()> {
    let tensor = borrow_rows(library, keys, axis)?;
    let (shape, key, gaps) = (tensor.shape(), tensor.key, gaps(&tensor));
    let mut call = Call::new(library, keys, tensor.device)?;
    let (keys, found, indices) = (call.input(&tensor)?, call.output(found)?, call.output(indices)?);
    call.run(&|gpu, scratch| {
        with_key!(key, K => {
            let keys = keys.slice::<K>();
            let nths = gpu.nths(&keys, &ranks).float_order(Numeric).scratch(scratch);
            let nths = if propagates_nans { nths.propagate_nans() } else { nths };
            let nths = match gaps {
                Some((width, pitch)) => nths.rows(width).pitch(pitch),
                None => nths.axis(shape, axis),
            };
            nths.run_into::<i64>(&mut found.slice(), &mut indices.slice())
        })
    })?;
    call.finish()
}

/// Writes the distinct keys and their counts, to the starts of arrays as long as the keys. It waits for
/// the stream, and returns their number.
#[pyfunction]
pub fn unique<'py>(
    library: &Object<'py>,
    keys: &Object<'py>,
    distinct: &Object<'py>,
    inverse: Option<&Object<'py>>,
    counts: Option<&Object<'py>>,
) -> PyResult<u64> {
    let tensor = borrow(library, keys, Tensor::is_dense)?;
    let (key, mut call) = (tensor.key, Call::new(library, keys, tensor.device)?);
    let (keys, distinct) = (call.input(&tensor)?, call.output(distinct)?);
    let (inverse, counts) = (call.optional_output(inverse)?, call.optional_output(counts)?);
    let count = call.gpu.zeros::<u64>(1).map_err(exception)?;
    let count_memory = Memory::of(&count);
    call.run(&|gpu, scratch| {
        let [mut inverse, mut counts] = [inverse, counts].map(|to| to.map(Memory::slice::<i64>));
        with_key!(key, K => {
            let keys = keys.slice::<K>();
            let unique = gpu.unique(&keys).float_order(Numeric).scratch(scratch);
            let unique = inverse.iter_mut().fold(unique, |unique, to| unique.inverse(to));
            let unique = counts.iter_mut().fold(unique, |unique, to| unique.counts(to));
            unique.run_into::<u64>(&mut distinct.slice(), &mut count_memory.slice())
        })
    })?;
    let count = library.py().detach(|| count.to_vec()).map_err(exception)?[0];
    for output in [distinct].into_iter().chain(counts) {
        call.truncate(output, count as usize);
    }
    call.finish().map(|()| count)
}

/// Writes how many of the `sorted` keys come before each value. With `right`, equal keys count too.
#[pyfunction]
pub fn search<'py>(
    library: &Object<'py>,
    sorted: &Object<'py>,
    values: &Object<'py>,
    bounds: &Object<'py>,
    right: bool,
) -> PyResult<()> {
    let (keys, values) =
        (borrow(library, sorted, Tensor::is_dense)?, borrow(library, values, Tensor::is_dense)?);
    let (key, mut call) = (keys.key, Call::new(library, sorted, keys.device)?);
    if values.key != key {
        return Err(PyTypeError::new_err("the keys and the values have different types"));
    }
    let (keys, values, bounds) = (call.input(&keys)?, call.input(&values)?, call.output(bounds)?);
    call.run(&|gpu, scratch| {
        with_key!(key, K => {
            let (keys, values) = (keys.slice::<K>(), values.slice());
            let search = if right { gpu.upper_bound(&keys, &values) } else { gpu.lower_bound(&keys, &values) };
            search.float_order(Numeric).scratch(scratch).run_into::<i64>(&mut bounds.slice())
        })
    })?;
    call.finish()
}

/// A column of any key type.
trait Column: Sync {
    fn add_to<'a>(&'a self, sort: ArgsortColumns<'a>) -> ArgsortColumns<'a>;
}

impl<K: Key> Column for RawSlice<K> {
    fn add_to<'a>(&'a self, sort: ArgsortColumns<'a>) -> ArgsortColumns<'a> {
        sort.ascending(self)
    }
}

/// Writes the order of a table's rows. Each column breaks the ties of those before it.
#[pyfunction]
pub fn lexsort<'py>(
    library: &Object<'py>,
    columns: Vec<Object<'py>>,
    indices: &Object<'py>,
) -> PyResult<()> {
    let tensors = columns.iter().map(|column| borrow(library, column, Tensor::is_dense));
    let tensors = tensors.collect::<PyResult<Vec<_>>>()?;
    let first = tensors.first().ok_or_else(|| PyValueError::new_err("there are no columns"))?;
    let mut call = Call::new(library, &columns[0], first.device)?;
    let columns = tensors.iter().map(|tensor| -> PyResult<Box<dyn Column>> {
        let memory = call.input(tensor)?;
        Ok(with_key!(tensor.key, K => Box::new(memory.slice::<K>())))
    });
    let (columns, indices) = (columns.collect::<PyResult<Vec<_>>>()?, call.output(indices)?);
    call.run(&|gpu, scratch| {
        let sort = columns.iter().fold(gpu.argsort_columns(), |sort, column| column.add_to(sort));
        sort.float_order(Numeric).scratch(scratch).run_into::<i64>(&mut indices.slice())
    })?;
    call.finish()
}
