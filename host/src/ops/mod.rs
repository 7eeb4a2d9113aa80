//! The operations: a builder for each, and the one path by which all are checked and queued.

#[macro_use]
mod request;
mod argsort;
mod fields;
mod functions;
mod gather;
mod reduce;
mod scan;
mod search;
mod select;
mod sort;
mod submit;
mod table;
mod top_k;

pub use argsort::Argsort;
pub use fields::Field;
pub use functions::{SortBy, Transform};
pub use gather::{Gather, Scatter};
pub use reduce::{IsSorted, Total};
pub(crate) use request::{Beside, Parts, Request};
pub use scan::Scan;
pub use search::LowerBound;
pub use select::{Partition, RunLengthEncode, Select};
pub use sort::Sort;
pub use table::{ArgsortColumns, SortColumns};
pub use top_k::TopK;

/// Builders show only their names.
macro_rules! debug {
    ($($builder:ident $(<$parameter:ident>)?),*) => {$(
        impl<$($parameter)?> std::fmt::Debug for $builder<'_, $($parameter)?> {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.debug_struct(stringify!($builder)).finish_non_exhaustive()
            }
        }
    )*};
}
debug!(Argsort<K>, ArgsortColumns, Gather<T>, IsSorted<K>, LowerBound<K>, Partition<T>);
debug!(RunLengthEncode<K>, Scan<T>, Scatter<T>, Select<T>, Sort<K>, SortBy<C>, SortColumns);
debug!(TopK<K>, Total<T>, Transform<F>);
