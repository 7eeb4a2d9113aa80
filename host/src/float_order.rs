//! The two orders of floats.

/// How floats compare. Keys keep their bits in either order, and neither affects integers.
///
/// ```
/// # let gpu = gpusort::Gpu::emulated();
/// use gpusort::FloatOrder;
///
/// let keys = gpu.upload(&[0.0, -f32::NAN, -0.0, -1.0])?;
/// assert_eq!(gpu.argsort(&keys).run::<u32>()?.to_vec()?, [1, 3, 2, 0]);
///
/// let numeric = gpu.argsort(&keys).float_order(FloatOrder::Numeric).run::<u32>()?;
/// assert_eq!(numeric.to_vec()?, [3, 0, 2, 1]);
/// # Ok::<(), gpusort::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FloatOrder {
    /// The order of [`f32::total_cmp`]. Floats are equal only if their bits are, so `-0.0` is less
    /// than `0.0`. A NaN is less than every number if its sign bit is set, and greater if not.
    #[default]
    Total,
    /// The order of NumPy, PyTorch and SQL. `-0.0` equals `0.0`. All NaNs are equal to each other, and
    /// greater than every number.
    Numeric,
}
