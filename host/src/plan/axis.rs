//! Operations along an axis of a dense tensor. Transposes turn the axis into rows, and back.

use gpusort_kernels::adapters::transpose::{Matrices, Params};
use gpusort_kernels::tuning::single::TRANSPOSE;

use super::copy::{check_element, unit_log};
use super::planner::{Operation, Plan};
use crate::Result;
use crate::description::{Array, Axis, Description, KeysOut, Spans};

/// An operation on a tensor, as it is turned into an operation on rows in scratch.
pub(super) struct InRows<'p, 'a> {
    plan: &'p mut Plan<'a>,
    axis: Axis,
    /// The number of rows.
    rows: usize,
    /// Each array of results in rows, and the caller's tensor that it goes to.
    outputs: Vec<(Array, Array)>,
}

impl InRows<'_, '_> {
    /// A copy of `tensor` in rows.
    pub fn input(&mut self, tensor: Array) -> Result<Array> {
        let rows = self.plan.take_array(tensor.len as u64, tensor.element_bytes);
        self.plan.transpose(tensor, rows, self.axis.width, self.axis.stride).map(|()| rows)
    }

    /// Scratch for the rows of indices that go to `tensor`. They have 32 bits until they are transposed.
    pub fn indices(&mut self, tensor: Array) -> Array {
        let rows = self.plan.take_array(tensor.len as u64, size_of::<u32>());
        self.outputs.push((rows, tensor));
        rows
    }

    /// Scratch for the rows of results that go to `tensor`.
    pub fn output(&mut self, tensor: Array) -> Array {
        let rows = self.plan.take_array(tensor.len as u64, tensor.element_bytes);
        self.outputs.push((rows, tensor));
        rows
    }

    /// A copy of `tensor` in rows, which is copied back afterwards.
    fn input_and_output(&mut self, tensor: Array) -> Result<Array> {
        self.input(tensor).inspect(|&rows| self.outputs.push((rows, tensor)))
    }

    /// `tensor` with its keys copied to rows.
    pub fn keys(&mut self, tensor: &Description) -> Result<Description> {
        let mut rows = Description { spans: Spans::rows(self.axis.width), ..tensor.clone() };
        rows.keys[0].array = self.input(tensor.keys[0].array)?;
        Ok(rows)
    }

    /// Plans the operation on the rows, and then moves its results to their tensors.
    pub fn run(self, on_rows: &impl Operation) -> Result<()> {
        let Self { plan, axis, rows, outputs } = self;
        plan.scoped(|plan| on_rows.plan(plan))?;
        let back =
            |(from, to): (Array, Array)| plan.transpose(from, to, axis.stride, to.len / rows);
        outputs.into_iter().try_for_each(back)
    }
}

impl<'a> Plan<'a> {
    /// Begins an operation along `axis` of a tensor of `len` elements, which is not zero.
    pub(super) fn in_rows(&mut self, axis: Axis, len: usize) -> InRows<'_, 'a> {
        InRows { plan: self, axis, rows: len / axis.width, outputs: Vec::new() }
    }

    pub(super) fn sort_along(&mut self, sort: &Description, axis: Axis) -> Result<()> {
        let mut in_rows = self.in_rows(axis, sort.len);
        let mut rows = in_rows.keys(sort)?;
        let sorted = match sort.keys_out {
            KeysOut::InPlace => Some(sort.keys[0].array),
            KeysOut::Into(output) => Some(output),
            _ => None,
        };
        // The copy of the keys can be sorted in place.
        if let Some(sorted) = sorted {
            in_rows.outputs.push((rows.keys[0].array, sorted));
            rows.keys_out = KeysOut::InPlace;
        }
        let values = sort.moved_values().map(|values| in_rows.input_and_output(values));
        rows.values = values.collect::<Result<_>>()?;
        rows.indices = sort.indices.map(|indices| in_rows.indices(indices));
        in_rows.run(&rows)
    }

    /// Copies at most 2^31 indices of 32 bits to an array of 64 bits. That is the transpose of one row.
    pub(super) fn widen(&mut self, from: Array, to: Array) -> Result<()> {
        self.transpose(from, to, 1, from.len)
    }

    /// Transposes each matrix of `rows` by `columns` in `from`. The elements of `to` have the same
    /// size, or are 64-bit indices where those of `from` have 32 bits.
    fn transpose(&mut self, from: Array, to: Array, rows: usize, columns: usize) -> Result<()> {
        check_element(from.element_bytes)?;
        if from.len == 0 {
            return Ok(());
        }
        let [count, rows, columns] = [from.len / (rows * columns), rows, columns].map(|n| n as u32);
        let (matrices, word_log) = (Matrices { count, rows, columns }, unit_log(from, to));
        let kernel = TRANSPOSE.of(1 << word_log);
        let params = Params {
            from: from.start,
            to: to.start,
            matrices,
            tile: matrices.tile(kernel.tile),
            words: (from.element_bytes >> word_log) as u32,
            widens: to.element_bytes > from.element_bytes,
        };
        let tiles = matrices.in_tiles(params.tile).volume();
        self.launch(kernel, u64::from(tiles) * u64::from(params.words), params);
        Ok(())
    }
}
