//! Comparisons by a chain of borrows or carries, which LLVM does not generate.

/// Returns `count - 1`, wrapping, if `a < b`, and otherwise `count`. Each side is a key that fits
/// `bytes`, and a number that breaks ties. This takes one instruction for each 32 bits, and one more.
pub fn decrement_if_less(count: u32, bytes: usize, a: (u128, u32), b: (u128, u32)) -> u32 {
    #[cfg(target_arch = "nvptx64")]
    macro_rules! chain {
        ($class:ident, $($step:literal: $x:expr, $y:expr);*) => {
            ptx!(reg32 = concat!(
                "{{ .reg .u32 t32; .reg .u64 t64; sub.cc.u32 t32, {2}, {3};",
                $($step,)* "subc.u32 {0}, {1}, 0; }}"),
                in(reg32) count, in(reg32) a.1, in(reg32) b.1, $(in($class) $x, in($class) $y),*)
        };
    }
    on_target! {
        gpu => match bytes {
            ..=4 => chain!(reg32, "subc.cc.u32 t32, {4}, {5};": a.0 as u32, b.0 as u32),
            ..=8 => chain!(reg64, "subc.cc.u64 t64, {4}, {5};": a.0 as u64, b.0 as u64),
            _ => chain!(reg64, "subc.cc.u64 t64, {4}, {5};": a.0 as u64, b.0 as u64;
                "subc.cc.u64 t64, {6}, {7};": (a.0 >> 64) as u64, (b.0 >> 64) as u64),
        },
        emulator => {
            debug_assert!((a.0 | b.0).unbounded_shr(8 * bytes as u32) == 0);
            count.wrapping_sub((a < b).into())
        },
    }
}

/// Returns `bits` shifted left by one, with the lowest bit set if `a + b` overflows. This takes two
/// instructions and no register, where LLVM would keep a register for each of many comparisons.
pub fn shift_in_carry(bits: u32, a: u32, b: u32) -> u32 {
    on_target! {
        gpu => ptx!(reg32 = "{{ .reg .u32 t; add.cc.u32 t, {2}, {3}; addc.u32 {0}, {1}, {1}; }}",
            in(reg32) bits, in(reg32) a, in(reg32) b),
        emulator => bits << 1 | u32::from(a.overflowing_add(b).1),
    }
}
