//! Macros that write the lists of a tuning.

/// A list of families, each from a row `key, value: shapes;`.
macro_rules! table {
    ($family:ident: $($key:ty, $value:ty: $($shape:ty),+;)*) => {
        &[$($family::of::<$key, $value, $($shape),+>()),*]
    };
}

/// A family for each key and each value, all with the same shapes.
macro_rules! every {
    ($family:ident: $($key:ty),* ; $values:tt; $shapes:tt) => {
        every!(@keys $family [] $values $shapes $($key),*)
    };
    (@keys $family:ident [$($rows:tt)*] ($($value:ty),*) $shapes:tt $key:ty $(, $rest:ty)*) => {
        every!(@keys $family [$($rows)* $(($key, $value, $shapes))*] ($($value),*) $shapes $($rest),*)
    };
    (@keys $family:ident [$(($key:ty, $value:ty, ($($shape:ty),+)))*] $values:tt $shapes:tt) => {
        table!($family: $($key, $value: $($shape),+;)*)
    };
}

/// The families of `first`, and then those of `second`.
macro_rules! join {
    ($family:ident: $first:expr, $second:expr) => {{
        static FIRST: &[$family] = $first;
        static SECOND: &[$family] = $second;
        &$crate::tuning::rows::concat::<$family, { FIRST.len() + SECOND.len() }>(FIRST, SECOND)
    }};
}

pub(super) const fn concat<F: Copy, const N: usize>(first: &[F], second: &[F]) -> [F; N] {
    let mut all = [first[0]; N];
    let (front, back) = all.split_at_mut(first.len());
    front.copy_from_slice(first);
    back.copy_from_slice(second);
    all
}
