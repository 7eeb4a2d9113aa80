//! Checks that a user's type has the same size and alignment on the host as on the GPU.
//!
//! A user's crate is compiled twice, with different `cfg` options, so its types can differ. The GPU's
//! build exports the layout of each type as a symbol. The build script turns each symbol into an
//! environment variable of the same name, against which the host's build checks at compile time.

/// The size and the alignment of a type, each as 16 hexadecimal digits.
pub type Layout = [u8; 32];

/// The layout of `T` in this build.
pub const fn of<T>() -> Layout {
    let both = (size_of::<T>() as u128) << 64 | align_of::<T>() as u128;
    let (mut digits, mut i) = ([0; 32], 0);
    while i < digits.len() {
        digits[i] = b"0123456789abcdef"[(both >> (124 - 4 * i)) as usize % 16];
        i += 1;
    }
    digits
}

/// Whether `T` has the layout that the GPU's build reported. Without a report, there is no kernel
/// that could be launched.
pub const fn agrees<T>(on_gpu: Option<&str>) -> bool {
    let Some(on_gpu) = on_gpu else { return true };
    let (on_gpu, here, mut same) = (on_gpu.as_bytes(), of::<T>(), 0);
    while same < here.len() && same < on_gpu.len() && here[same] == on_gpu[same] {
        same += 1;
    }
    same == here.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_sizes_and_alignments_apart() {
        let on_gpu = Some("000000000000000c0000000000000004");
        assert!(agrees::<[u32; 3]>(on_gpu));
        assert!(!agrees::<[u32; 4]>(on_gpu) && !agrees::<[u16; 6]>(on_gpu));
    }
}
