//! Turns the fields of records into keys that the sorts can take.

use core::marker::PhantomData;

use crate::collective::Tile;
use crate::data::{Integers, Len, Order, Word};
use crate::kernel::{Kernel, Shape};
use crate::simt::{Arena, Block, Global, strided};

/// The most fields in one key.
pub const MAX_FIELDS: usize = 4;

/// One field of each record.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Field {
    /// How it compares, when it is in the top bits of a key.
    pub order: Order,
    /// Where it is in the first record.
    pub array: Global,
    /// Bytes from one record to the next.
    pub stride: u32,
    /// Its size. Zero if there is no such field.
    pub bytes: u32,
}

/// The parameters of [`Pack`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PackParams {
    /// The fields, of which the first matters most.
    pub fields: [Field; MAX_FIELDS],
    /// The record that each key is made from. Without these, records are taken in order.
    pub indices: Integers,
    /// The keys to make.
    pub len: Len,
    /// Where they go.
    pub keys: Global,
}

/// Makes an unsigned key of the ordinals of some fields, from its top bit down.
pub struct Pack<K, S>(PhantomData<(K, S)>);

impl<K: Word, S: Shape> Kernel for Pack<K, S> {
    type Params = PackParams;
    type Shape = S;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<S>, params: &PackParams) {
        let (tile, start) = Tile::numbered(block, block.index(), params.len.get());
        if !tile.warp_is_busy() {
            return;
        }
        let places = tile.pad(S::items(|i| tile.position(i)), |_| 0);
        let records = params.indices.load_all::<S>(S::items(|i| start + u64::from(places[i])));
        let (mut keys, mut used_bits) = (S::items(|_| K::ZERO), 0);
        for number in 0..MAX_FIELDS {
            let field = &params.fields[number];
            if field.bytes > 0 {
                let is_words =
                    (field.array.address() as u32 | field.stride | field.bytes).is_multiple_of(4);
                let raw = match is_words {
                    true => Self::read::<u32>(field, records),
                    false => Self::read::<u8>(field, records),
                };
                keys = S::items(|i| keys[i] ^ field.order.ordinal(raw[i]) >> used_bits);
                used_bits += 8 * field.bytes;
            }
        }
        tile.each(|i| params.keys.cast().store(tile.index(start, i), keys[i]));
    }
}

impl<K: Word, S: Shape> Pack<K, S> {
    /// The field of each record, in the top bits of a key. It is read in pieces of type `U`.
    fn read<U: Word>(field: &Field, records: S::Items<u64>) -> S::Items<K> {
        let (bytes, mut raw) = (field.array.cast::<u8>(), S::items(|_| K::ZERO));
        for offset in strided(0, field.bytes, U::BITS / 8) {
            let at = |i| bytes.skip(records[i] * u64::from(field.stride)).skip(offset).cast::<U>();
            let pieces = S::items(|i| at(i).load(0u32).into());
            raw = S::items(|i| {
                K::truncate(raw[i].into() >> U::BITS | pieces[i] << (K::BITS - U::BITS))
            });
        }
        raw
    }
}

/// The parameters of [`Zip`], which counts in 32-bit words.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ZipParams {
    /// The records.
    pub records: Global<u32>,
    /// The key of each.
    pub keys: Global<u32>,
    /// All its other words.
    pub rests: Global<u32>,
    /// The number of records.
    pub len: Len,
    /// The words in a record: from 2 to 16.
    pub words: u32,
    /// Where in it the key starts.
    pub key_start: u32,
    /// The words in the key.
    pub key_words: u32,
    /// Whether records are written, or read.
    pub joins: bool,
}

/// Parts small records into keys and the rest, or joins them again. The rest can then travel as a
/// value, which spares the random reads of a gather. A block takes as many as fit its tile whole.
pub struct Zip<S>(PhantomData<S>);

impl<S: Shape> Kernel for Zip<S> {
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
            let (column, index) = match word.wrapping_sub(key_start) {
                in_key if in_key < key_words => (keys, record * key_words + in_key),
                _ if word < key_start => (rests, record * rest_words + word),
                _ => (rests, record * rest_words + word - key_words),
            };
            (records.skip(at), column.skip(index))
        };
        let len = count * words;
        if params.joins {
            block.pump::<16, _>(
                len,
                0,
                |at| ends(at).1.load(0u32),
                |at, word| records.store(at, word),
            );
        } else {
            block.pump::<16, _>(
                len,
                0,
                |at| records.load(at),
                |at, word| ends(at).1.store(0u32, word),
            );
        }
    }
}
