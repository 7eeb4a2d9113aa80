//! Ordinary Rust, which runs on the GPU, on the emulator and on the host.

#![no_std]

use bytemuck::{Pod, Zeroable};
use gpusort_kernels::{comparator, transform};

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Point {
    pub x: i16,
    pub y: i16,
    pub id: u32,
}

/// Whether a ray that turns anticlockwise about `pivot`, from due east, meets `a` before `b`. The
/// cross product is exact, where an angle as a key would be rounded.
pub fn is_met_first(a: &Point, b: &Point, pivot: &[i16; 2]) -> bool {
    let [(ax, ay), (bx, by)] = [a, b]
        .map(|p| (i64::from(p.x) - i64::from(pivot[0]), i64::from(p.y) - i64::from(pivot[1])));
    // The pivot itself, then the upper half of the plane, then the lower.
    let half = |x: i64, y: i64| u8::from((x, y) != (0, 0)) + u8::from((y, x) < (0, 0));
    (half(ax, ay), ay * bx) < (half(bx, by), ax * by)
}
comparator!(pub AroundPivot = is_met_first(Point; [i16; 2]));

fn has_bit(key: &u32, &[bit, value]: &[u32; 2]) -> u32 {
    u32::from(key >> bit & 1 == value)
}
transform!(pub HasBit = has_bit(u32; [u32; 2]) -> u32);
