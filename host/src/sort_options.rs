//! The options that every sort by one key column has, on the device and on the host.

/// Defines `float_order`, which stores its argument in the `Option<FloatOrder>` at the given path. The
/// builder must have a field `call`.
macro_rules! float_order_method {
    ($($option:tt)+) => {
        /// Chooses how floats compare. The default is [`FloatOrder::Total`](crate::FloatOrder).
        pub fn float_order(mut self, order: crate::FloatOrder) -> Self {
            self.call.conflict.set_once("float_order", &mut self.$($option)+, order);
            self
        }
    };
}
pub(crate) use float_order_method;

/// Defines `descending`, `float_order`, `rows`, `algorithm` and `bits` for a builder that has a field
/// `description`. The second argument is the path to its [`Conflict`](crate::checks::Conflict).
macro_rules! sort_options {
    ($builder:ident, $($conflict:ident).+) => {
        impl<K: crate::Key> $builder<'_, K> {
            /// Puts the greatest key first. Equal keys still keep their input order.
            ///
            /// ```
            /// # let gpu = gpusort::Gpu::emulated();
            /// let order = gpu.argsort(&gpu.upload(&[0, 1, 0])?).descending().run::<u32>()?;
            /// assert_eq!(order.to_vec()?, [1, 0, 2]);
            /// # Ok::<(), gpusort::Error>(())
            /// ```
            pub fn descending(mut self) -> Self {
                self.description.keys[0].field.descending = true;
                self
            }

            crate::sort_options::float_order_method!(description.keys[0].field.float_order);

            /// Sorts each row of `width` keys on its own. Indices count from the start of their row.
            /// The width must divide the length.
            ///
            /// ```
            /// # let gpu = gpusort::Gpu::emulated();
            /// let mut keys = gpu.upload(b"dcba")?;
            /// gpu.sort(&mut keys).rows(2).run()?;
            /// assert_eq!(keys.to_vec()?, b"cdab");
            /// # Ok::<(), gpusort::Error>(())
            /// ```
            pub fn rows(mut self, width: usize) -> Self {
                let rows = crate::description::Spans::rows(width);
                self.description.spans.set(rows, &mut self.$($conflict).+);
                self
            }

            /// Chooses the algorithm. All give the same result, but only the default takes rows and
            /// segments. A sort of host memory that names one runs on the GPU, however few its keys.
            pub fn algorithm(mut self, algorithm: crate::Algorithm) -> Self {
                let option = &mut self.description.algorithm;
                self.$($conflict).+.set_once("algorithm", option, algorithm);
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
                self.$($conflict).+.set_once("bits", &mut self.description.bits, bits);
                self
            }
        }
    };
}
pub(crate) use sort_options;
