//! Refuses a description that makes no sense, before anything is allocated or written.

use super::sort::{Description, KeysOut};
use super::spans::Spans;
use crate::algorithm::Algorithm;
use crate::checks::{
    check_counting, check_len, check_len_from, check_numbering, check_pitch, check_rows,
    check_short,
};
use crate::error::{Error, Result};

impl Description {
    /// Checks a sort of host memory.
    pub fn check(&self) -> Result<()> {
        self.check_with_indices_below(self.len)
    }

    fn check_with_indices_below(&self, end: usize) -> Result<()> {
        self.keys.iter().try_for_each(|key| check_len("key column", self.len, key.array.len))?;
        self.values
            .iter()
            .try_for_each(|column| check_len("values column", self.len, column.len))?;
        check_len_from(self.len_from.map(|len| len.len))?;
        if let (Spans::Axis(_), Some(_)) = (self.spans, self.len_from) {
            return Err(Error::ConflictingOptions { first: "axis", second: "len_from" });
        }
        self.check_bits()?;
        self.check_spans()?;
        if let KeysOut::Into(keys) = self.keys_out {
            check_len("result buffer", self.len, keys.len)?;
        }
        if let Some(indices) = self.indices {
            check_numbering(indices.max_index(), end)?;
            check_len("index array", self.len, indices.len)?;
        }
        Ok(())
    }

    /// Checks a sort of device memory, where positions within spans have 32 bits, and returns it.
    pub fn checked_on_device(mut self) -> Result<Self> {
        if self.len_from.is_none() {
            self.spans = self.spans.simplest(self.len);
        }
        // Rows have no limit: they are sorted in batches, and a very long one as a whole buffer is.
        let limited = match self.spans {
            Spans::Axis(_) => Some("a sort along an axis"),
            Spans::Segments { .. } | Spans::Ranges { .. } => Some("a sort of segments"),
            Spans::Whole | Spans::Rows { .. } => None,
        };
        limited.map(|what| check_short(what, self.len)).transpose()?;
        self.spans.check_device_offsets(self.len)?;
        let longest = if let Spans::Rows { width, .. } = self.spans { width } else { self.len };
        self.check_with_indices_below(longest.min(self.len)).map(|()| self)
    }

    fn check_bits(&self) -> Result<()> {
        let Some(bits) = self.bits.clone() else { return Ok(()) };
        let width = 8 * self.keys[0].field.bytes as u32;
        if bits.start > bits.end || bits.end > width {
            return Err(Error::BitsOutOfRange { bits, width });
        }
        Ok(())
    }

    fn check_spans(&self) -> Result<()> {
        let algorithm = self.algorithm.unwrap_or_default();
        if algorithm != Algorithm::Adaptive && !matches!(self.spans, Spans::Whole) {
            return Err(Error::WholeBuffersOnly { algorithm });
        }
        self.spans.check(self.len)
    }
}

impl Spans {
    /// Checks that these can divide `len` elements. It does not read the offsets.
    pub fn check(self, len: usize) -> Result<()> {
        match self {
            Self::Rows { width, pitch } if pitch == width => check_rows(width, len),
            Self::Rows { width, pitch } => check_pitch(width, pitch, len),
            // n segments need n + 1 offsets, so the list cannot be empty.
            Self::Segments { offsets } if offsets.len == 0 => {
                Err(Error::LengthMismatch { what: "list of offsets", expected: 1, found: 0 })
            }
            Self::Ranges { starts, ends } => check_len("list of ends", starts.len, ends.len),
            Self::Whole | Self::Axis(_) | Self::Segments { .. } => Ok(()),
        }
    }

    /// Checks the number and the type of any offsets, for kernels that read them.
    pub fn check_device_offsets(self, len: usize) -> Result<()> {
        let (offsets, lists) = match self {
            Self::Segments { offsets } => (offsets, 1),
            Self::Ranges { starts, .. } => (starts, 2),
            Self::Whole | Self::Rows { .. } | Self::Axis(_) => return Ok(()),
        };
        check_short("a list of offsets", lists * offsets.len)?;
        // Kernels compare offsets as unsigned, so every negative one must read as past the end.
        check_counting(offsets.max_index(), len)
    }
}
