//! The untyped description of a sort, which every builder of a sort fills in.
//!
//! A description holds addresses and sizes. It borrows nothing, and knows no device. It flows one way:
//! a builder fills it in, [`Description::check`] validates it, the planner turns it into launches, and
//! the queue submits those.

mod array;
mod check;
mod key;
mod selection;
mod sort;
mod spans;
mod table;

pub(crate) use array::Array;
pub(crate) use key::{Field, SortKey};
pub(crate) use selection::{ByRank, Ranks};
pub(crate) use sort::{Description, KeysOut};
pub(crate) use spans::{Axis, Spans};
pub(crate) use table::{KeyColumn, Nulls, TableOrder};
