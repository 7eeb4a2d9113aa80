//! `Debug` for the builders and handles, which prints only the name of the type.

use std::fmt;

use crate::*;

macro_rules! by_name {
    ($($name:ident $(<$($life:lifetime $(,)?)? $($parameter:ident),*>)?),*) => {$(
        impl $(<$($parameter),*>)? fmt::Debug for $name $(<$($life,)? $($parameter),*>)? {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

by_name! {
    Argsort<'_, K>, ArgsortColumns<'_>, ArgsortHost<'_, K>, Event, Gather<'_, T>, Graph<B>,
    IsSorted<'_, K>, LowerBound<'_, K>, Partition<'_, T>, RunLengthEncode<'_, K>, Scan<'_, T>,
    Scatter<'_, T>, Select<'_, T>, Sort<'_, K>, SortBy<'_, C>, SortColumns<'_>, SortHost<'_, K>,
    Sorted<'_, K>, SortedWithIndices<'_, K>, TopK<'_, K>, Total<'_, T>, Transform<'_, F>,
    Merge<'_, K>, Nth<'_, K>, MergePairs<'_, K, V>, ReduceByKey<'_, K, V>, Unique<'_, K>
}
