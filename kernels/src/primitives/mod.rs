//! The steps that go before and after a sort, each a single launch over the whole GPU.

pub mod gather;
pub mod reduce;
pub mod scan;
pub mod search;
pub mod select;
