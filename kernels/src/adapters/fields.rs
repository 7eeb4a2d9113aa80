//! Turns the fields of records into keys that the sorts can take, and back.

use core::marker::PhantomData;

use crate::collective::Tile;
use crate::data::{Canonical, Integers, Len, Order, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape, strided};

/// The most fields in one key.
pub const MAX_FIELDS: usize = 4;

/// One field of each record.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Field {
    /// How the field compares once it is shifted to the top bits of a key.
    pub order: Order,
    /// Which values of the shifted field are equal. [`Unpack`] can only undo the identity.
    pub canonical: Canonical,
    /// The address of the field in the first record.
    pub array: Global,
    /// Bytes from one record to the next.
    pub stride: u32,
    /// The size of the field, or zero if this entry is unused.
    pub bytes: u32,
}

impl Field {
    fn is_words(&self) -> bool {
        (self.array.address() as u32 | self.stride | self.bytes).is_multiple_of(4)
    }

    /// The piece that starts `offset` bytes into this field of a record.
    fn piece<U>(&self, record: u64, offset: u32) -> Global<U> {
        self.array.cast::<u8>().skip(record * u64::from(self.stride)).skip(offset).cast()
    }
}

/// The parameters of [`Pack`] and [`Unpack`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PackParams {
    /// The fields, from the most significant to the least.
    pub fields: [Field; MAX_FIELDS],
    /// The record that each key is made from. Without these, records are taken in order.
    pub indices: Integers,
    /// The number of keys.
    pub len: Len,
    /// The packed keys.
    pub keys: Global,
}

/// Concatenates the ordinals of some fields into an unsigned key, starting at its top bit.
pub struct Pack<K, S>(PhantomData<(K, S)>);

impl<K: Word, S: Shape> Kernel for Pack<K, S> {
    name!(Pack<K: Word, S: Shape>);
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
                let raw = match field.is_words() {
                    true => Self::read::<u32>(field, records),
                    false => Self::read::<u8>(field, records),
                };
                let raw = field.canonical.keys::<K, S>(raw);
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
        let mut raw = S::items(|_| K::ZERO);
        for offset in strided(0, field.bytes, U::BITS / 8) {
            let pieces = S::items(|i| field.piece::<U>(records[i], offset).load(0u32).into());
            raw = S::items(|i| {
                K::truncate(raw[i].into() >> U::BITS | pieces[i] << (K::BITS - U::BITS))
            });
        }
        raw
    }
}

/// Undoes [`Pack`]: writes the fields of key `i` to record `i`.
pub struct Unpack<K, S>(PhantomData<(K, S)>);

impl<K: Word, S: Shape> Kernel for Unpack<K, S> {
    name!(Unpack<K: Word, S: Shape>);
    type Params = PackParams;
    type Shape = S;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<S>, params: &PackParams) {
        let (tile, start) = Tile::numbered(block, block.index(), params.len.get());
        let (keys, mut used_bits) = (tile.read(params.keys.cast::<K>(), start), 0);
        for number in 0..MAX_FIELDS {
            let field = &params.fields[number];
            if field.bytes > 0 {
                let raw = S::items(|i| {
                    field.order.key(keys[i] << used_bits) >> (K::BITS - 8 * field.bytes)
                });
                match field.is_words() {
                    true => Self::write::<u32>(tile, field, start, raw),
                    false => Self::write::<u8>(tile, field, start, raw),
                }
                used_bits += 8 * field.bytes;
            }
        }
    }
}

impl<K: Word, S: Shape> Unpack<K, S> {
    fn write<U: Word>(tile: Tile<S>, field: &Field, start: u64, raw: S::Items<K>) {
        for offset in strided(0, field.bytes, U::BITS / 8) {
            let piece = |i| U::truncate((raw[i] >> (8 * offset)).into());
            tile.each(|i| field.piece(tile.index(start, i), offset).store(0u32, piece(i)));
        }
    }
}
