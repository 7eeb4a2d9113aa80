//! Sums and counts over a whole array.

use core::marker::PhantomData;

use crate::collective::{BlockScan, Tile};
use crate::data::{Canonical, Integers, Order, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape};

/// What each word adds to the total.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Term {
    /// The word itself.
    Value,
    /// One if the word equals the needle.
    Equal,
    /// One if the word differs from the needle.
    Unequal,
    /// One if the next word sorts before this one.
    Descent,
}

/// The parameters of [`Reduce`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// For [`Term::Descent`].
    pub order: Order,
    /// The form in which the words and the needle are compared.
    pub canonical: Canonical,
    /// For [`Term::Equal`] and [`Term::Unequal`].
    pub needle: u128,
    /// The words.
    pub from: Global,
    /// The number of terms.
    pub len: u64,
    /// What each word contributes.
    pub term: Term,
    /// Gets the sum, which wraps. It must be zeroed before the launch.
    pub total: Integers,
}

/// Adds up a term for each word.
pub struct Reduce<W, S>(BlockScan<S>, PhantomData<W>);

impl<W: Word, S: Shape> Kernel for Reduce<W, S> {
    name!(Reduce<W: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self(BlockScan::carve(arena), PhantomData)
    }

    fn run(self, block: Block<S>, params: &Params) {
        let Params { from, order, needle, term, .. } = params;
        let needle = params.canonical.key(W::truncate(*needle));
        add_up(block, self.0, params.len, params.total, |tile, start| {
            let read = |start| params.canonical.keys::<W, S>(tile.read(from.cast::<W>(), start));
            let words = read(start);
            match *term {
                Term::Value => S::items(|i| words[i].into() as u64),
                Term::Equal | Term::Unequal => {
                    S::items(|i| ((words[i] == needle) == (*term == Term::Equal)).into())
                }
                Term::Descent => {
                    let next = read(start + 1);
                    S::items(|i| (order.ordinal(next[i]) < order.ordinal(words[i])).into())
                }
            }
        });
    }
}

/// Adds this block's share of `len` terms to `total`. `terms` gets each tile and its start.
pub fn add_up<S: Shape>(
    block: Block<S>,
    block_scan: BlockScan<S>,
    len: u64,
    total: Integers,
    terms: impl Fn(Tile<S>, u64) -> S::Items<u64>,
) {
    let mut sum = 0u64;
    for (tile, start) in Tile::share(block, len) {
        let terms = terms(tile, start);
        tile.each(|i| sum = sum.wrapping_add(terms[i]));
    }
    let sum = block_scan.exclusive_sum(block, sum).total;
    if block.thread() == 0 {
        total.add(sum);
    }
}
