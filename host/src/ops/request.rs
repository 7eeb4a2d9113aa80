//! What a sort and an argsort have in common.

use std::ops::Range;

use gpusort_kernels::data::{Integers, Len};
use gpusort_kernels::order::{Encoding, Order};
use gpusort_kernels::simt::Global;

use super::submit::{Argument, Operation};
use crate::error::check_len;
use crate::memory::Loan;
use crate::plan::{self, Job, Payload, Plan};
use crate::{Algorithm, Error, Gpu, Key, Result, key};

/// A sort as the user asked for it, with the types erased.
pub(crate) struct Request<'a> {
    pub(super) gpu: &'a Gpu,
    pub(super) keys: Loan<'a>,
    encoding: Encoding,
    pub(super) beside: Beside<'a>,
    pub(super) descending: bool,
    pub(super) bits: Range<u32>,
    pub(super) algorithm: Algorithm,
    pub(super) len: Option<Loan<'a>>,
    pub(super) scratch: Option<Loan<'a>>,
}

/// The array that goes with the keys.
pub(super) enum Beside<'a> {
    Nothing,
    Values(Loan<'a>),
    /// The keys stay as they are.
    Indices(Loan<'a>),
}

impl<'a> Request<'a> {
    pub(super) fn new<K: Key>(gpu: &'a Gpu, keys: Loan<'a>) -> Self {
        Self {
            gpu,
            keys,
            encoding: key::encoding::<K>(),
            beside: Beside::Nothing,
            descending: false,
            bits: 0..8 * size_of::<K>() as u32,
            algorithm: Algorithm::default(),
            len: None,
            scratch: None,
        }
    }

    /// Checks the options, and plans for scratch at `scratch`.
    pub(crate) fn plan(&self, scratch: u64) -> Result<Plan<'a>> {
        let (bits, len, width) =
            (self.bits.clone(), self.keys.len, 8 * self.keys.element_bytes as u32);
        if bits.start > bits.end || bits.end > width {
            return Err(Error::BitsOutOfRange { bits, width });
        }
        let payload = match &self.beside {
            Beside::Nothing => Payload::Nothing,
            Beside::Values(values) => {
                check_len("values buffer", len, values.len)?;
                Payload::Values(plan::Array::of(values))
            }
            Beside::Indices(indices) if indices.element_bytes < 8 && len as u64 > 1 << 32 => {
                return Err(Error::IndexTooNarrow { len });
            }
            Beside::Indices(indices) => {
                check_len("index buffer", len, indices.len)?;
                Payload::Indices(plan::Array::of(indices))
            }
        };
        let job = Job {
            keys: plan::Array::of(&self.keys),
            payload,
            len: device_len(len, self.len.as_ref())?,
            order: Order::new(width, self.encoding, self.descending, bits),
            algorithm: self.algorithm,
        };
        let mut plan = Plan::new(self.gpu, scratch);
        plan.sort(job)?;
        Ok(plan)
    }

    pub(super) fn submit(&self, action: impl FnOnce(&Operation) -> Result<()>) -> Result<()> {
        let keys_move = !matches!(self.beside, Beside::Indices(_));
        let mut arguments = vec![Argument::aligned("key buffer", &self.keys, keys_move)];
        match &self.beside {
            Beside::Nothing => {}
            Beside::Values(values) => {
                arguments.push(Argument::opaque("values buffer", values, true))
            }
            Beside::Indices(indices) => {
                arguments.push(Argument::aligned("index buffer", indices, true))
            }
        }
        arguments.extend(self.len.iter().map(|len| Argument::aligned("length buffer", len, false)));
        arguments
            .extend(self.scratch.iter().map(|scratch| Argument::opaque("scratch", scratch, true)));
        let (gpu, scratch) = (self.gpu, self.scratch.as_ref());
        action(&Operation { gpu, arguments, scratch, plan: &|address| self.plan(address) })
    }
}

pub(super) fn integers(loan: &Loan) -> Integers {
    Integers { array: Global::at(loan.address), wide: loan.element_bytes == 8 }
}

pub(super) fn device_len(bound: usize, len: Option<&Loan>) -> Result<Len> {
    len.map(|len| check_len("length buffer", 1, len.len)).transpose()?;
    Ok(Len { bound: bound as u64, on_device: len.map_or(Integers::NONE, integers) })
}

/// The options of a builder that wraps a [`Request`].
macro_rules! options {
    ($builder:ident) => {
        impl<'a, K: crate::Key> $builder<'a, K> {
            /// Puts the greatest key first. Equal keys still keep their input order.
            pub fn descending(mut self) -> Self {
                self.request.descending = true;
                self
            }

            /// Chooses the algorithm. All give the same result.
            pub fn algorithm(mut self, algorithm: crate::Algorithm) -> Self {
                self.request.algorithm = algorithm;
                self
            }

            /// Sorts only as many keys as the one element of `len` says when the sort runs, or all
            /// if it says more. The rest of each buffer is left alone.
            pub fn len_from<I: crate::Index>(mut self, len: &'a impl crate::Data<I>) -> Self {
                self.request.len = Some(len.lend());
                self
            }

            /// Uses this scratch, of at least [`scratch_bytes`](Self::scratch_bytes), in place of
            /// the stream's own. Its contents and its alignment do not matter.
            pub fn scratch(mut self, scratch: &'a mut impl crate::DataMut<u8>) -> Self {
                self.request.scratch = Some(scratch.lend_mut());
                self
            }
        }

        impl<K: crate::UnsignedKey> $builder<'_, K> {
            /// Orders by these bits alone, counted from the lowest. Keys that agree on them keep
            /// their input order. Fewer bits can mean fewer passes.
            pub fn bits(mut self, bits: std::ops::Range<u32>) -> Self {
                self.request.bits = bits;
                self
            }
        }

        impl<K> std::fmt::Debug for $builder<'_, K> {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.debug_struct(stringify!($builder)).finish_non_exhaustive()
            }
        }
    };
}
