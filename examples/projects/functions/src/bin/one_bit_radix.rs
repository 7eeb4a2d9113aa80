//! A radix sort of one bit to a pass, from four primitives.

use device::HasBit;
use gpusort::{Buffer, Gpu, Result};

fn radix_sort(gpu: &Gpu, mut keys: Buffer<u32>) -> Result<Buffer<u32>> {
    let mut alternate = gpu.zeros(keys.len())?;
    for bit in 0..u32::BITS {
        // First the keys with a zero there, and behind them those with a one.
        let mut start = 0;
        for value in [0, 1] {
            let flags = gpu.transform(&keys, HasBit([bit, value])).run()?;
            let places = gpu.exclusive_scan(&flags).starting_at(start).run()?;
            gpu.scatter_if(&keys, &places, &flags).run_into(&mut alternate)?;
            start += gpu.count(&flags, 1).run()? as u32;
        }
        (keys, alternate) = (alternate, keys);
    }
    Ok(keys)
}

fn serial_radix_sort(keys: Vec<u32>) -> Vec<u32> {
    (0..u32::BITS).fold(keys, |keys, bit| {
        let (zeros, ones): (Vec<_>, Vec<_>) = keys.iter().partition(|&key| key >> bit & 1 == 0);
        [zeros, ones].concat()
    })
}

fn main() -> Result<()> {
    let (gpu, len) = functions::device_and_len()?;
    let mut rng = fastrand::Rng::with_seed(1);
    let keys: Vec<_> = (0..len).map(|_| rng.u32(..)).collect();

    let sorted = radix_sort(&gpu, gpu.upload(&keys)?)?.to_vec()?;
    assert!(sorted == serial_radix_sort(keys) && sorted.is_sorted());
    println!("{len} keys are in the same order on the host and on {}", gpu.name());
    Ok(())
}
