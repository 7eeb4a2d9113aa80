//! A barrier to the optimiser.

/// Hides from LLVM how `value` was computed. Constants that are added to it then become immediate
/// offsets in the instructions that use it. Otherwise LLVM would keep each sum in a register.
pub fn opaque(value: u32) -> u32 {
    on_target!(gpu => ptx!(reg32 = "mov.u32 {}, {};", in(reg32) value), emulator => value)
}
