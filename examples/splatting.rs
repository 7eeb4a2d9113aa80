//! The sort of Gaussian splatting: by screen tile and then by depth, with each tile's range.
//!
//! The number of splats changes from frame to frame, and stays on the device. So a frame is one
//! replay of a graph.

use anyhow::{Result, ensure};
use gpusort_examples::Machine;
use gpusort_inputs::Distribution;

const TILES: u64 = 120 * 68;

fn main() -> Result<()> {
    let machine = Machine::open(0)?;
    let (gpu, capacity) = (&machine.gpu, machine.size(5_000_000, 12_000));
    let tile_starts = gpu.upload(&Vec::from_iter((0..=TILES).map(|tile| tile << 32)))?;
    let buffers = (
        gpu.zeros::<u64>(capacity)?,
        gpu.zeros::<u32>(capacity)?,
        gpu.zeros::<u32>(1)?,
        gpu.zeros::<u32>(tile_starts.len())?,
    );
    let mut frame = gpu.capture(buffers, |gpu, (keys, ids, count, ranges)| {
        // A key is a tile of 13 bits, above the bits of a positive `f32`, which ascend with it.
        gpu.sort(keys).values(ids).bits(0..45).len_from(count).run()?;
        gpu.lower_bound(keys, &tile_starts).len_from(count).run_into(ranges)
    })?;

    for (seed, len) in [(1, capacity), (2, capacity * 2 / 3)] {
        let splats = Distribution::Splat.generate::<u64>(len, seed);
        let (keys, ids, count, _) = frame.buffers();
        keys.slice_mut(..len)?.write(&splats)?;
        ids.write(&Vec::from_iter(0..capacity as u32))?;
        count.write(&[len as u32])?;
        let ((), time) = gpu.time(|| frame.replay())?;

        let mut by_tile = vec![Vec::new(); TILES as usize];
        (0..len as u32).for_each(|id| by_tile[(splats[id as usize] >> 32) as usize].push(id));
        let (ids, ranges) = (frame.buffers().1.to_vec()?, frame.buffers().3.to_vec()?);
        let depth = |&id: &u32| f32::from_bits(splats[id as usize] as u32);
        for (mut expected, range) in by_tile.into_iter().zip(ranges.windows(2)) {
            expected.sort_by(|a, b| depth(a).total_cmp(&depth(b)));
            ensure!(
                ids[range[0] as usize..range[1] as usize] == expected,
                "a tile differs from the CPU's"
            );
        }
        println!("{len} splats took {time:.2?} on {}, and were verified", gpu.name());
    }
    Ok(())
}
