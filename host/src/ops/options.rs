//! The methods that several builders share. They are macros, and not traits, so that a caller needs
//! no import. Each expands inside an `impl<'a>` block, for a builder that has a field `call`.

/// Defines `scratch`, `scratch_bytes` and `reserve`. The builder's method `rehearsal` must check its
/// options, and return its operation with placeholders for the outputs. An argsort passes the name of
/// its index type, on which its scratch depends.
macro_rules! scratch_methods {
    ($($index:ident)?) => {
        /// Uses this scratch, of at least [`scratch_bytes`](Self::scratch_bytes), in place of the
        /// stream's own. Its contents and its alignment do not matter. See
        /// [the example](crate#scratch).
        pub fn scratch(mut self, scratch: &'a mut impl crate::DataMut<u8>) -> Self {
            self.call.use_scratch(scratch.lend_mut());
            self
        }

        /// The bytes of scratch that this operation needs, which may be none.
        pub fn scratch_bytes$(<$index: crate::Index>)?(&self) -> crate::Result<usize> {
            Ok(self.call.dry_plan(&self.rehearsal$(::<$index>)?()?)?.scratch_bytes())
        }

        /// Allocates the scratch and loads the kernels for this operation, without running it. Running
        /// it into buffers that you supply then allocates nothing and does not wait.
        pub fn reserve$(<$index: crate::Index>)?(self) -> crate::Result<()> {
            self.call.reserve(&self.rehearsal$(::<$index>)?()?)
        }
    };
}
pub(super) use scratch_methods;

/// Defines `len_from`, which stores its buffer in the field at the given path.
macro_rules! len_from_method {
    ($(#[$doc:meta])* $($option:ident).+) => {
        $(#[$doc])*
        ///
        /// A negative length counts as zero, and the next wait on this stream returns
        /// [`Error::IndexOutOfRange`](crate::Error::IndexOutOfRange).
        pub fn len_from<I: crate::Index>(mut self, len: &'a impl crate::Data<I>) -> Self {
            self.call.len_from::<I>(&mut self.$($option).+, len.lend());
            self
        }
    };
}
pub(super) use len_from_method;

/// Defines `pitch` and `axis`, for a builder that has a field `description`.
macro_rules! tensor_options {
    ($($description:ident).+) => {
        /// After [`rows`](Self::rows), starts each row `pitch` elements after the one before it. The
        /// buffer may end anywhere in the last row's padding. The outputs of a sort have the same
        /// layout, and their padding is left alone. Those of a top-k or a selection have no padding.
        ///
        /// ```
        /// # let gpu = gpusort::Gpu::emulated();
        /// let mut keys = gpu.upload(b"dc-ba")?;
        /// gpu.sort(&mut keys).rows(2).pitch(3).run()?;
        /// assert_eq!(keys.to_vec()?, b"cd-ab");
        /// # Ok::<(), gpusort::Error>(())
        /// ```
        pub fn pitch(mut self, pitch: usize) -> Self {
            self.$($description).+.spans.set_pitch(pitch, &mut self.call.conflict);
            self
        }

        /// Takes the keys as a dense, row-major tensor of this `shape`, and works along one `axis`.
        /// Indices count along that axis. Each output is a dense tensor of the same shape, except that
        /// a top-k or a selection has its own length along the axis.
        ///
        /// The last axis is the same as [`rows`](Self::rows). Any other costs a transpose of each input
        /// and each output.
        ///
        /// ```
        /// # let gpu = gpusort::Gpu::emulated();
        /// let mut keys = gpu.upload(&[4, 2, 6, /* next row */ 1, 5, 3])?;
        /// gpu.sort(&mut keys).axis(&[2, 3], 0).run()?;
        /// assert_eq!(keys.to_vec()?, [1, 2, 3, 4, 5, 6]);
        /// # Ok::<(), gpusort::Error>(())
        /// ```
        pub fn axis(mut self, shape: &[usize], axis: usize) -> Self {
            match crate::description::Axis::of(shape, axis, self.$($description).+.len) {
                Ok(axis) => {
                    let spans = crate::description::Spans::Axis(axis);
                    self.$($description).+.spans.set(spans, &mut self.call.conflict);
                }
                Err(error) => self.call.conflict.refuse(error),
            }
            self
        }
    };
}
pub(super) use tensor_options;

/// Defines the options that only a sort or an argsort of device memory has.
macro_rules! buffer_options {
    () => {
        super::options::tensor_options!(description);

        /// Sorts each segment `offsets[i]..offsets[i + 1]` on its own, and leaves everything outside
        /// them alone. Indices count from the start of their segment. There may be at most 2^31 keys.
        ///
        /// If the offsets are negative, decrease or pass the end of the keys, nothing moves, and the next
        /// wait on this stream returns [`Error::BadOffsets`](crate::Error::BadOffsets).
        ///
        /// ```
        /// # let gpu = gpusort::Gpu::emulated();
        /// let (mut keys, offsets) = (gpu.upload(b"fedcba")?, gpu.upload(&[0u32, 3, 5])?);
        /// gpu.sort(&mut keys).segments(&offsets).run()?;
        /// assert_eq!(keys.to_vec()?, b"defbca");
        /// # Ok::<(), gpusort::Error>(())
        /// ```
        pub fn segments<I: crate::Index>(mut self, offsets: &'a impl crate::Data<I>) -> Self {
            let offsets = self.call.input("offset buffer", offsets.lend()).of_index::<I>();
            let segments = crate::description::Spans::Segments { offsets };
            self.description.spans.set(segments, &mut self.call.conflict);
            self
        }

        /// Like [`segments`](Self::segments), for the segments `starts[i]..ends[i]`. They may be in any
        /// order, and the gaps between them are left alone. There may be at most 2^30.
        ///
        /// If two overlap, or one is reversed or not within the keys, nothing moves, and the next wait
        /// on this stream returns [`Error::BadOffsets`](crate::Error::BadOffsets).
        ///
        /// ```
        /// # let gpu = gpusort::Gpu::emulated();
        /// let (starts, ends) = (gpu.upload(&[4, 0])?, gpu.upload(&[6, 2])?);
        /// let mut keys = gpu.upload(b"fedcba")?;
        /// gpu.sort(&mut keys).segment_ranges(&starts, &ends).run()?;
        /// assert_eq!(keys.to_vec()?, b"efdcab");
        /// # Ok::<(), gpusort::Error>(())
        /// ```
        pub fn segment_ranges<I: crate::Index>(
            mut self,
            starts: &'a impl crate::Data<I>,
            ends: &'a impl crate::Data<I>,
        ) -> Self {
            let starts = self.call.input("start buffer", starts.lend()).of_index::<I>();
            let ends = self.call.input("end buffer", ends.lend()).of_index::<I>();
            let ranges = crate::description::Spans::Ranges { starts, ends };
            self.description.spans.set(ranges, &mut self.call.conflict);
            self
        }

        super::options::len_from_method! {
            /// Sorts only as many keys as the one element of `len` says when the sort runs, or all if
            /// it says more. The rest of each buffer is left alone.
            ///
            /// ```
            /// # let gpu = gpusort::Gpu::emulated();
            /// let (mut keys, len) = (gpu.upload(b"dcba")?, gpu.upload(&[3u32])?);
            /// gpu.sort(&mut keys).len_from(&len).run()?;
            /// assert_eq!(keys.to_vec()?, b"bcda");
            /// # Ok::<(), gpusort::Error>(())
            /// ```
            description.len_from
        }
    };
}
pub(super) use buffer_options;
