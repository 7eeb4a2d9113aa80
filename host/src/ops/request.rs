//! What a sort and an argsort have in common.

use gpusort_kernels::data::{Integers, Len, Rows};

use super::submit::Operation;
use crate::checks::{NO_OFFSETS, check_len, check_numbering, check_short, check_width};
use crate::key::Ordering;
use crate::memory::Loan;
use crate::plan::{Array, Job, Layout, Payload, Plan};
use crate::{Algorithm, Error, Gpu, Key, Result};

/// A sort as the user asked for it, with the types erased.
pub(crate) struct Request<'a> {
    pub gpu: &'a Gpu,
    pub keys: Loan<'a>,
    pub ordering: Ordering,
    pub beside: Beside<'a>,
    pub parts: Parts<'a>,
    pub algorithm: Algorithm,
    pub len: Option<Loan<'a>>,
    pub scratch: Option<Loan<'a>>,
}

/// The array that goes with the keys.
pub(crate) enum Beside<'a> {
    Nothing,
    Values(Loan<'a>),
    /// The keys stay as they are.
    Indices(Loan<'a>),
}

/// What is sorted on its own.
pub(crate) enum Parts<'a> {
    Whole,
    Rows { width: usize },
    Segments { offsets: Loan<'a> },
}

impl<'a> Request<'a> {
    pub(super) fn new<K: Key>(gpu: &'a Gpu, keys: Loan<'a>) -> Self {
        Self {
            gpu,
            keys,
            ordering: Ordering::of::<K>(),
            beside: Beside::Nothing,
            parts: Parts::Whole,
            algorithm: Algorithm::default(),
            len: None,
            scratch: None,
        }
    }

    fn layout(&self) -> Result<Layout> {
        let len = self.keys.len;
        match &self.parts {
            Parts::Whole => Ok(Layout::Whole),
            _ if self.algorithm != Algorithm::Adaptive => {
                Err(Error::WholeBuffersOnly { algorithm: self.algorithm })
            }
            Parts::Rows { width } => Ok(Layout::Rows(rows("a sort of rows", len, *width)?)),
            Parts::Segments { offsets } if offsets.len == 0 => Err(NO_OFFSETS),
            Parts::Segments { offsets } => {
                check_short("a sort of segments", len)?;
                let count = check_short("a list of offsets", offsets.len)?;
                Ok(Layout::Segments { offsets: Array::of(offsets).integers(), count })
            }
        }
    }

    fn steps(&self, plan: &mut Plan) -> Result<()> {
        let (order, len) = (self.ordering.order()?, self.keys.len);
        let payload = match &self.beside {
            Beside::Nothing => Payload::Nothing,
            Beside::Values(values) => {
                check_len("values buffer", len, values.len)?;
                Payload::Values(Array::of(values))
            }
            Beside::Indices(indices) => {
                check_numbering(indices.element_bytes, len)?;
                check_len("index buffer", len, indices.len)?;
                Payload::Indices(Array::of(indices))
            }
        };
        plan.sort(Job {
            keys: Array::of(&self.keys),
            payload,
            len: device_len(len, self.len.as_ref())?,
            order,
            layout: self.layout()?,
            algorithm: self.algorithm,
        })
    }

    pub fn submit<T>(&self, action: impl FnOnce(&Operation) -> Result<T>) -> Result<T> {
        let keys = self.keys.output("key buffer");
        let mut arguments = match &self.beside {
            Beside::Nothing => vec![keys],
            Beside::Values(values) => vec![keys, values.output("values buffer").opaque()],
            Beside::Indices(indices) => {
                vec![self.keys.input("key buffer"), indices.output("index buffer")]
            }
        };
        if let Parts::Segments { offsets } = &self.parts {
            arguments.push(offsets.input("offset buffer"));
        }
        arguments.extend(self.len.iter().map(|len| len.input("length buffer")));
        arguments.extend(self.scratch.iter().map(|scratch| scratch.output("scratch")));
        let (gpu, scratch) = (self.gpu, self.scratch.as_ref());
        action(&Operation { gpu, arguments, scratch, steps: &|plan| self.steps(plan) })
    }

    pub fn scratch_bytes(&self) -> Result<usize> {
        self.submit(|operation| Ok(operation.plan(0)?.scratch_bytes()))
    }
}

/// Checks that `len` keys make rows of `width`, for the operation named.
pub(super) fn rows(what: &'static str, len: usize, width: usize) -> Result<Rows> {
    check_width(width, len)?;
    check_short(what, len)?;
    Ok(Rows::dense((len / width) as u32, width.min(len) as u32))
}

pub(super) fn device_len(bound: usize, len: Option<&Loan>) -> Result<Len> {
    len.map(|len| check_len("length buffer", 1, len.len)).transpose()?;
    Ok(Len {
        bound: bound as u64,
        on_device: len.map_or(Integers::NONE, |len| Array::of(len).integers()),
    })
}

/// The options of a builder that wraps a [`Request`].
macro_rules! options {
    ($builder:ident) => {
        impl<'a, K: crate::Key> $builder<'a, K> {
            /// Puts the greatest key first. Equal keys still keep their input order.
            ///
            /// ```
            /// # let gpu = gpusort::Gpu::emulated();
            /// let order = gpu.argsort(&gpu.upload(&[0, 1, 0])?).descending().run::<u32>()?;
            /// assert_eq!(order.to_vec()?, [1, 0, 2]);
            /// # Ok::<(), gpusort::Error>(())
            /// ```
            pub fn descending(mut self) -> Self {
                self.request.ordering.descending = true;
                self
            }

            /// Sorts each row of `width` keys on its own. Indices count from the start of their row.
            /// The width must divide the length, which may be at most 2^31.
            ///
            /// ```
            /// # let gpu = gpusort::Gpu::emulated();
            /// let mut keys = gpu.upload(b"dcba")?;
            /// gpu.sort(&mut keys).rows(2).run()?;
            /// assert_eq!(keys.to_vec()?, b"cdab");
            /// # Ok::<(), gpusort::Error>(())
            /// ```
            pub fn rows(mut self, width: usize) -> Self {
                self.request.parts = super::request::Parts::Rows { width };
                self
            }

            /// Sorts each segment `offsets[i]..offsets[i + 1]` on its own, and leaves everything
            /// outside them alone. Indices count from the start of their segment. There may be at
            /// most 2^31 keys.
            ///
            /// If the offsets decrease or pass the end of the keys, nothing moves, and the next wait
            /// on this stream returns [`Error::BadOffsets`](crate::Error::BadOffsets).
            ///
            /// ```
            /// # let gpu = gpusort::Gpu::emulated();
            /// let (mut keys, offsets) = (gpu.upload(b"fedcba")?, gpu.upload(&[0u32, 3, 5])?);
            /// gpu.sort(&mut keys).segments(&offsets).run()?;
            /// assert_eq!(keys.to_vec()?, b"defbca");
            /// # Ok::<(), gpusort::Error>(())
            /// ```
            pub fn segments<I: crate::Index>(mut self, offsets: &'a impl crate::Data<I>) -> Self {
                self.request.parts = super::request::Parts::Segments { offsets: offsets.lend() };
                self
            }

            /// Chooses the algorithm. All give the same result, but only the default takes rows
            /// and segments.
            pub fn algorithm(mut self, algorithm: crate::Algorithm) -> Self {
                self.request.algorithm = algorithm;
                self
            }

            /// Sorts only as many keys as the one element of `len` says when the sort runs, or all
            /// if it says more. The rest of each buffer is left alone.
            ///
            /// ```
            /// # let gpu = gpusort::Gpu::emulated();
            /// let (mut keys, len) = (gpu.upload(b"dcba")?, gpu.upload(&[3u32])?);
            /// gpu.sort(&mut keys).len_from(&len).run()?;
            /// assert_eq!(keys.to_vec()?, b"bcda");
            /// # Ok::<(), gpusort::Error>(())
            /// ```
            pub fn len_from<I: crate::Index>(mut self, len: &'a impl crate::Data<I>) -> Self {
                self.request.len = Some(len.lend());
                self
            }

            /// Uses this scratch, of at least [`scratch_bytes`](Self::scratch_bytes), in place of
            /// the stream's own. Its contents and its alignment do not matter.
            ///
            /// ```
            /// # let gpu = gpusort::Gpu::emulated();
            /// let mut keys = gpu.zeros::<u64>(12_000)?;
            /// let mut scratch = gpu.zeros(gpu.sort(&mut keys).scratch_bytes()?)?;
            /// gpu.sort(&mut keys).scratch(&mut scratch).run()?;
            /// assert_eq!(gpu.scratch_bytes(), 0);
            /// # Ok::<(), gpusort::Error>(())
            /// ```
            pub fn scratch(mut self, scratch: &'a mut impl crate::DataMut<u8>) -> Self {
                self.request.scratch = Some(scratch.lend_mut());
                self
            }
        }

        impl<K: crate::UnsignedKey> $builder<'_, K> {
            /// Orders by these bits alone, counted from the lowest. Keys that agree on them keep
            /// their input order. Fewer bits can mean fewer passes.
            ///
            /// ```
            /// # let gpu = gpusort::Gpu::emulated();
            /// let order = gpu.argsort(&gpu.upload(&[0x19u8, 0x21, 0x09])?).bits(0..4).run::<u32>()?;
            /// assert_eq!(order.to_vec()?, [1, 0, 2]);
            /// # Ok::<(), gpusort::Error>(())
            /// ```
            pub fn bits(mut self, bits: std::ops::Range<u32>) -> Self {
                self.request.ordering.bits = bits;
                self
            }
        }
    };
}
