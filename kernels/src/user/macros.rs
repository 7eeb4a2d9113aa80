//! The macros that declare a user's comparator or function, and instantiate its kernels.

/// Declares a [`Comparator`](crate::Comparator) for `gpusort::Gpu::sort_by`. The crate must be
/// `no_std`, and its build script must call `gpusort_build::functions`.
///
/// | Function | Declaration | Value |
/// |---|---|---|
/// | `fn less(a: &T, b: &T) -> bool` | `comparator!(pub Order = less(T));` | `Order` |
/// | `fn less(a: &T, b: &T, p: &P) -> bool` | `comparator!(pub Order = less(T; P));` | `Order(p)` |
///
/// `T` and `P` are `bytemuck::Pod`, and `P` has at most 1,024 bytes. The crate is compiled once for the
/// host and once for the GPU. It fails to build if a type's size or alignment differs between the two,
/// as a `#[cfg(debug_assertions)]` field would make it.
///
/// ```
/// use gpusort_kernels::{Comparator, comparator};
///
/// fn has_fewer_ones(a: &u32, b: &u32) -> bool {
///     a.count_ones() < b.count_ones()
/// }
/// comparator!(pub ByOnes = has_fewer_ones(u32));
///
/// assert!(ByOnes.less(&8, &3));
/// ```
#[macro_export]
macro_rules! comparator {
    ($(#[$doc:meta])* $vis:vis $name:ident = $less:ident($element:ty $(; $parameter:ty)?)) => {
        $crate::__declare!($(#[$doc])* $vis $name $($parameter)?);
        $crate::__layout!($name "element" $element);

        // SAFETY: the code is that of the entry points below, and the layouts are checked.
        unsafe impl $crate::Comparator for $name {
            type Element = $element;
            type Holder = $crate::sorts::merge_sort::Holding<
                Self,
                { ::core::mem::size_of::<$element>() > $crate::data::MAX_HELD_BYTES },
            >;
            $crate::__code!($name: 4 "merge" "place" "search" "partition");

            fn less(&self, a: &$element, b: &$element) -> bool {
                $less(a, b $(, &self.0 as &$parameter)?)
            }
        }

        $crate::__entry!($name "partition"
            $crate::sorts::merge_sort::partition::Partition<<$name as $crate::Comparator>::Holder>);
        $crate::__entry!($name "search"
            $crate::sorts::merge_sort::search::Search<<$name as $crate::Comparator>::Holder>);
        $crate::__entry!($name "place"
            $crate::sorts::merge_sort::place::Place<<$name as $crate::Comparator>::Holder>);
        $crate::__entry!($name "merge"
            $crate::sorts::merge_sort::merge::Merge<<$name as $crate::Comparator>::Holder>);
    };
}

/// Declares a [`Function`](crate::Function) for `gpusort::Gpu::transform`, as
/// [`comparator!`](crate::comparator) does an order.
///
/// | Function | Declaration | Value |
/// |---|---|---|
/// | `fn f(x: &T) -> U` | `transform!(pub Map = f(T) -> U);` | `Map` |
/// | `fn f(x: &T, p: &P) -> U` | `transform!(pub Map = f(T; P) -> U);` | `Map(p)` |
///
/// ```
/// use gpusort_kernels::{Function, transform};
///
/// fn bit(key: &u32, number: &u32) -> u8 {
///     (key >> number & 1) as u8
/// }
/// transform!(pub Bit = bit(u32; u32) -> u8);
///
/// assert_eq!(Bit(2).call(&4), 1);
/// ```
#[macro_export]
macro_rules! transform {
    ($(#[$doc:meta])* $vis:vis $name:ident = $f:ident($input:ty $(; $parameter:ty)?) -> $output:ty) => {
        $crate::__function!($(#[$doc])* $vis $name = $f($input $(; $parameter)?) -> $output, Transform "transform");
    };
}

/// Declares a [`Function`](crate::Function) for `gpusort::Gpu::count_if`, as
/// [`comparator!`](crate::comparator) does an order.
///
/// | Function | Declaration | Value |
/// |---|---|---|
/// | `fn f(x: &T) -> bool` | `predicate!(pub Test = f(T));` | `Test` |
/// | `fn f(x: &T, p: &P) -> bool` | `predicate!(pub Test = f(T; P));` | `Test(p)` |
///
/// ```
/// use gpusort_kernels::{Function, predicate};
///
/// fn is_nan(number: &f32) -> bool {
///     number.is_nan()
/// }
/// predicate!(pub IsNan = is_nan(f32));
///
/// assert!(!IsNan.call(&1.0));
/// ```
#[macro_export]
macro_rules! predicate {
    ($(#[$doc:meta])* $vis:vis $name:ident = $f:ident($input:ty $(; $parameter:ty)?)) => {
        $crate::__function!($(#[$doc])* $vis $name = $f($input $(; $parameter)?) -> bool, CountIf "count_if");
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __function {
    ($(#[$doc:meta])* $vis:vis $name:ident = $f:ident($input:ty $(; $parameter:ty)?) -> $output:ty,
     $kernel:ident $label:literal) => {
        $crate::__declare!($(#[$doc])* $vis $name $($parameter)?);
        $crate::__layout!($name "input" $input);
        $crate::__layout!($name "output" $output);

        // SAFETY: the code is that of the entry point below, and the layouts are checked.
        unsafe impl $crate::Function for $name {
            type Input = $input;
            type Output = $output;
            $crate::__code!($name: 1 $label);

            fn call(&self, input: &$input) -> $output {
                $f(input $(, &self.0 as &$parameter)?)
            }
        }

        $crate::__entry!($name $label $crate::user::map::$kernel<$name>);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __declare {
    ($(#[$doc:meta])* $vis:vis $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        $vis struct $name;
    };
    ($(#[$doc:meta])* $vis:vis $name:ident $parameter:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        $vis struct $name(pub $parameter);

        $crate::__layout!($name "parameter" $parameter);
        const _: () = {
            const fn bytes<T: $crate::user::Pod>() -> usize {
                ::core::mem::size_of::<T>()
            }
            assert!(bytes::<$parameter>() <= 1024, "a parameter may have at most 1,024 bytes");
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __layout {
    ($name:ident $role:literal $type:ty) => {
        #[cfg(target_arch = "nvptx64")]
        const _: () = {
            #[unsafe(export_name = concat!("GPUSORT_LAYOUT_", stringify!($name), "_", $role))]
            static LAYOUT: $crate::user::layout::Layout = $crate::user::layout::of::<$type>();
        };
        #[cfg(not(target_arch = "nvptx64"))]
        const _: () = assert!(
            $crate::user::layout::agrees::<$type>(option_env!(concat!(
                "GPUSORT_LAYOUT_",
                stringify!($name),
                "_",
                $role
            ))),
            "{}",
            concat!(
                "the ",
                $role,
                " type of `",
                stringify!($name),
                "`, `",
                stringify!($type),
                "`, has another size or alignment on the GPU: does a field depend on a `cfg`?"
            ),
        );
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __code {
    ($name:ident: $count:literal $($kernel:literal)*) => {
        #[cfg(not(target_arch = "nvptx64"))]
        const CODE: $crate::kernel::UserCode<$count> = $crate::kernel::UserCode {
            ptx: include_str!(env!(
                "GPUSORT_PTX",
                "this crate's build script must call `gpusort_build::functions()`"
            )),
            names: [$(concat!(stringify!($name), "_", $kernel)),*],
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __entry {
    ($name:ident $kernel:literal $type:ty) => {
        #[cfg(target_arch = "nvptx64")]
        const _: () = {
            #[unsafe(export_name = concat!(stringify!($name), "_", $kernel))]
            extern "ptx-kernel" fn entry(params: <$type as $crate::kernel::Kernel>::Params) {
                $crate::kernel::start::<$type>(&params)
            }
        };
    };
}
