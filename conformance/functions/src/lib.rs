//! The comparators and functions that tests and benchmarks run.

#![no_std]
#![allow(missing_docs, reason = "each declaration is as short as its description would be")]

use bytemuck::{Pod, Zeroable};
use gpusort_kernels::{comparator, predicate, transform};

/// Whether these can run on a GPU.
pub const HAS_PTX: bool = cfg!(feature = "ptx");

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Record {
    pub a: i32,
    pub b: i32,
    pub c: f32,
}

/// Three bytes, with a field that is not aligned.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Packed {
    pub tag: u8,
    pub level: i16,
}

/// 1,024 bytes.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Page {
    pub body: [u64; 120],
    pub title: [u8; 56],
    pub number: u64,
}

fn by_a(x: &Record, y: &Record) -> bool {
    x.a < y.a
}
comparator!(pub ByA = by_a(Record));

fn by_level(x: &Packed, y: &Packed) -> bool {
    ({ x.level }) < { y.level }
}
comparator!(pub ByLevel = by_level(Packed));

/// This calls `memcmp`.
fn by_title(x: &Page, y: &Page) -> bool {
    x.title < y.title
}
comparator!(pub ByTitle = by_title(Page));

fn by_masked(x: &u64, y: &u64, mask: &u64) -> bool {
    x & mask < y & mask
}
comparator!(pub ByMasked = by_masked(u64; u64));

/// The largest element that the merge sort moves itself, and not by index.
fn by_last(x: &[u128; 2], y: &[u128; 2]) -> bool {
    x[1] < y[1]
}
comparator!(pub ByLast = by_last([u128; 2]));

/// Orders by `a`, and panics at any record whose `b` is not its `a` inverted.
fn by_real_a(x: &Record, y: &Record) -> bool {
    assert!(x.b == !x.a && y.b == !y.a);
    x.a < y.a
}
comparator!(pub ByRealA = by_real_a(Record));

/// Orders numbers, and panics on comparing the two that it is given.
fn fragile(x: &u32, y: &u32, pair: &[u32; 2]) -> bool {
    assert!([*x, *y] != *pair && [*y, *x] != *pair);
    x < y
}
comparator!(pub Fragile = fragile(u32; [u32; 2]));

/// How many kinds of inconsistency [`Inconsistent`] has.
pub const INCONSISTENCIES: u32 = 5;

fn inconsistent(x: &Record, y: &Record, kind: &u32) -> bool {
    match kind {
        0 => x.a <= y.a,
        1 => true,
        2 => (x.a as u32 % 3 + 1) % 3 == y.a as u32 % 3,
        3 => x.c < y.c,
        _ => (x.a ^ y.b).count_ones().is_multiple_of(2),
    }
}
comparator!(pub Inconsistent = inconsistent(Record; u32));

/// Panics if the divisor is zero.
fn quotient(divisor: &u32, dividend: &u32) -> u32 {
    dividend / divisor
}
transform!(pub Quotient = quotient(u32; u32) -> u32);

fn summary(page: &Page) -> Packed {
    Packed { tag: page.title[page.number as usize % 56], level: page.body[7] as i16 }
}
transform!(pub Summary = summary(Page) -> Packed);

fn is_below(x: &u32, limit: &u32) -> bool {
    x < limit
}
predicate!(pub IsBelow = is_below(u32; u32));

/// Panics if `a` is zero.
fn divides(record: &Record) -> bool {
    record.b % record.a == 0
}
predicate!(pub Divides = divides(Record));

/// Mixes 64 words that are all live at once, and so needs well over 80 registers.
#[inline(never)]
fn digest(number: u32) -> u64 {
    let mut words: [u64; 64] = core::array::from_fn(|i| u64::from(number) * (2 * i as u64 + 1));
    for _ in 0..2 + number % 2 {
        for i in 0..words.len() {
            words[i] = words[i].rotate_left(7) ^ words[(i + 1) % words.len()];
        }
    }
    words.iter().fold(0, |sum, word| sum.wrapping_add(*word))
}

fn by_digest(x: &u32, y: &u32) -> bool {
    digest(*x) < digest(*y)
}
comparator!(pub ByDigest = by_digest(u32));
