//! The choice of sorting algorithm.

/// How a sort is done. Every algorithm gives the same result.
///
/// ```
/// # let gpu = gpusort::Gpu::emulated();
/// let mut keys = gpu.upload(b"cab")?;
/// gpu.sort(&mut keys).algorithm(gpusort::Algorithm::TwoBit).run()?;
/// assert_eq!(keys.to_vec()?, b"abc");
/// # Ok::<(), gpusort::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Algorithm {
    /// The fastest. It splits the keys by their top bits, or by a sample where they are skewed, and
    /// sorts each bucket inside a block: about three passes over the data, at any width of key.
    /// Very short inputs and very narrow keys get methods of their own.
    #[default]
    Adaptive,
    /// Onesweep, the least-significant-digit radix sort that CUB uses, with a pass for every 8 bits.
    /// Its time depends little on the data.
    EightBit,
    /// The classic radix sort, with a pass for every 2 bits. It is there to be read and measured.
    TwoBit,
}
