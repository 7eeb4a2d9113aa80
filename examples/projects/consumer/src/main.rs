//! Sorts on the device that its argument names: `emulator`, `cust` or `cudarc`.

use std::error::Error;

use gpusort::{Driver, Gpu};

fn main() -> Result<(), Box<dyn Error>> {
    let (gpu, len) = match std::env::args().nth(1).as_deref() {
        Some("emulator") => (Gpu::emulated(), 3_000),
        Some("cust") => (Gpu::with_driver(Driver::Cust, 0)?, 5_000_000),
        Some("cudarc") => (Gpu::with_driver(Driver::Cudarc, 0)?, 5_000_000),
        _ => return Err("name one of emulator, cust and cudarc".into()),
    };
    let mut scores = Vec::from_iter((0..len).map(|i| (i as f32).sin()));
    let mut expected = Vec::from_iter(0..len);
    expected.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));

    let (mut keys, mut ids) = (gpu.upload(&scores)?, gpu.upload(&Vec::from_iter(0..len))?);
    gpu.sort(&mut keys).values(&mut ids).descending().run()?;
    assert!(ids.to_vec()? == expected);

    gpu.sort_host(&mut scores).descending().run()?;
    assert!(scores == keys.to_vec()?);
    println!("sorted {len} keys on {}", gpu.name());
    Ok(())
}
