//! The steps that go before and after a sort.

pub mod fold;
pub mod gather;
pub mod merge;
pub mod reduce;
pub mod reduce_by_key;
pub mod scan;
pub mod search;
pub mod segmented_scan;
pub mod select;
pub mod selection;
