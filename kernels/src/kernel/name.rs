//! The declared name of a kernel, from which its PTX module's name and its Rust path are built.

/// Declares [`Kernel::NAME`](crate::kernel::Kernel::NAME), inside the `impl`. It repeats the type
/// with the bound of each parameter, as in `name!(Tally<K: Word, S: Shape, COUNTERS: u32>);`.
///
/// The type must be public, in a public module, because a generated crate names it by that path.
macro_rules! name {
    ($kernel:ident $(<$($parameter:ident: $bound:ident),+>)?) => {
        const NAME: $crate::kernel::Name = {
            // This fails to compile if the name is that of another type.
            let _: Option<Self> = None::<$kernel $(<$($parameter),+>)?>;
            $crate::kernel::Name {
                module_path: module_path!(),
                type_name: stringify!($kernel),
                arguments: &[$($(name!(@argument $parameter $bound)),+)?],
            }
        };
    };
    (@argument $word:ident Word) => {
        $crate::kernel::Argument::Unsigned { bytes: size_of::<$word>() }
    };
    (@argument $value:ident Payload) => {
        match size_of::<$value>() {
            0 => $crate::kernel::Argument::NoValue,
            _ if !$value::MAY_BE_PACKED => $crate::kernel::Argument::AlignedU32,
            bytes => $crate::kernel::Argument::Unsigned { bytes },
        }
    };
    (@argument $shape:ident Shape) => {
        $crate::kernel::Argument::Dims([$shape::WARPS, $shape::ITEMS, $shape::REGISTERS])
    };
    (@argument $number:ident u32) => { $crate::kernel::Argument::Number($number as u64) };
    (@argument $number:ident usize) => { $crate::kernel::Argument::Number($number as u64) };
    (@argument $flag:ident bool) => { $crate::kernel::Argument::Flag($flag) };
    (@argument $user:ident Holder) => { $crate::kernel::Argument::UserFunction };
    (@argument $user:ident Function) => { $crate::kernel::Argument::UserFunction };
}

/// A kernel's type, spelled out. The `name!` macro declares one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name {
    /// The Rust module that defines the type.
    pub module_path: &'static str,
    /// The type's name there.
    pub type_name: &'static str,
    /// Its generic arguments.
    pub arguments: &'static [Argument],
}

/// A generic argument of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// An unsigned integer type, for keys or values.
    Unsigned {
        /// Its size.
        bytes: usize,
    },
    /// The value type of a keys-only sort.
    NoValue,
    /// The type of values that are always aligned 32-bit words.
    AlignedU32,
    /// A block shape: warps, items per thread and registers.
    Dims([u32; 3]),
    /// An integer constant.
    Number(u64),
    /// A Boolean constant.
    Flag(bool),
    /// A user's function. The user's crate compiles such a kernel, and names it there.
    UserFunction,
}

#[cfg(not(target_arch = "nvptx64"))]
impl Name {
    /// The name of the kernel's PTX module, such as `eight_bit-pass-u32-keys-12-30-80`.
    pub fn module(&self) -> String {
        // The path is `crate::layer::family`, perhaps with further modules after it.
        let family = self.module_path.split("::").take(3).last().unwrap_or_default();
        let arguments = self.arguments.iter().map(|argument| argument.spellings().0);
        let parts = [family.into(), self.type_name.to_lowercase()].into_iter().chain(arguments);
        Vec::from_iter(parts).join("-")
    }

    /// The type's path, as another crate would write it.
    pub fn path(&self) -> String {
        let arguments = Vec::from_iter(self.arguments.iter().map(|each| each.spellings().1));
        format!("{}::{}<{}>", self.module_path, self.type_name, arguments.join(", "))
    }
}

#[cfg(not(target_arch = "nvptx64"))]
impl Argument {
    /// How the argument is written in a module's name, and in Rust.
    fn spellings(self) -> (String, String) {
        let both = |text: String| (text.clone(), text);
        match self {
            Self::Unsigned { bytes } => both(format!("u{}", 8 * bytes)),
            Self::NoValue => ("keys".into(), "gpusort_kernels::data::NoValue".into()),
            Self::AlignedU32 => ("u32a".into(), "gpusort_kernels::data::AlignedU32".into()),
            Self::Dims([warps, items, registers]) => (
                format!("{warps}-{items}-{registers}"),
                format!("gpusort_kernels::simt::Dims<{warps}, {items}, {registers}>"),
            ),
            Self::Number(number) => both(number.to_string()),
            Self::Flag(flag) => both(flag.to_string()),
            Self::UserFunction => ("user".into(), "_".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::data::NoValue;
    use crate::kernel::Kernel;
    use crate::simt::Dims;
    use crate::sorts::eight_bit::Pass;

    #[test]
    fn spells_a_module_name_and_a_path() {
        let name = Pass::<u32, NoValue, Dims<12, 30, 80>>::NAME;
        assert_eq!(name.module(), "eight_bit-pass-u32-keys-12-30-80");
        assert_eq!(
            name.path(),
            "gpusort_kernels::sorts::eight_bit::Pass<u32, gpusort_kernels::data::NoValue, \
             gpusort_kernels::simt::Dims<12, 30, 80>>"
        );
    }
}
