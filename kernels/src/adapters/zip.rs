//! Splits small records into their keys and their other words, or joins the two again.
//!
//! The other words can then be sorted as the key's value, which avoids the random reads of a gather.

use core::marker::PhantomData;

use crate::data::Len;
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape};

/// The parameters of [`Zip`], with sizes in 32-bit words.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ZipParams {
    /// The records.
    pub records: Global<u32>,
    /// The key of each record.
    pub keys: Global<u32>,
    /// The other words of each record.
    pub rests: Global<u32>,
    /// The number of records.
    pub len: Len,
    /// The words in a record: from 2 to 16.
    pub words: u32,
    /// The word of a record at which its key starts.
    pub key_start: u32,
    /// The words in the key.
    pub key_words: u32,
    /// Whether the records are written, and not read.
    pub joins: bool,
}

/// Each block splits or joins as many whole records as fit its tile.
pub struct Zip<S>(PhantomData<S>);

impl<S: Shape> Kernel for Zip<S> {
    name!(Zip<S: Shape>);
    type Params = ZipParams;
    type Shape = S;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<S>, params: &ZipParams) {
        let ZipParams { words, key_start, key_words, .. } = *params;
        let (most, rest_words) = (S::TILE / words, words - key_words);
        let first = u64::from(block.index()) * u64::from(most);
        let count = params.len.get().saturating_sub(first).min(most.into()) as u32;
        let [records, keys, rests] =
            [(params.records, words), (params.keys, key_words), (params.rests, rest_words)]
                .map(|(array, words)| array.skip(first * u64::from(words)));

        const { assert!(S::TILE <= 1 << 12, "past this, the reciprocal is not exact enough") };
        let reciprocal = (1 << 16) / words + 1;
        let ends = |at: u32| {
            let record = (at * reciprocal) >> 16;
            let word = at - record * words;
            let (array, index) = match word.wrapping_sub(key_start) {
                in_key if in_key < key_words => (keys, record * key_words + in_key),
                _ if word < key_start => (rests, record * rest_words + word),
                _ => (rests, record * rest_words + word - key_words),
            };
            (records.skip(at), array.skip(index))
        };
        let len = count * words;
        if params.joins {
            block.copy_batched::<16, _>(
                len,
                0,
                |at| ends(at).1.load(0u32),
                |at, word| records.store(at, word),
            );
        } else {
            block.copy_batched::<16, _>(
                len,
                0,
                |at| records.load(at),
                |at, word| ends(at).1.store(0u32, word),
            );
        }
    }
}
