//! Sorts a `cust` buffer on a `cust` stream, with no copy.

use std::sync::Arc;

use cust::prelude::*;
use gpusort::Gpu;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let _context = cust::quick_init()?;
    let stream = Arc::new(Stream::new(StreamFlags::DEFAULT, None)?);
    let mut depths = DeviceBuffer::from_slice(&[2.5f32, -1.0, 0.25])?;
    let mut ids = DeviceBuffer::from_slice(&[0u32, 1, 2])?;

    let gpu = Gpu::new(0)?.on_cust_stream(stream)?;
    gpu.sort(&mut depths).values(&mut ids).run()?;

    assert_eq!(ids.as_host_vec()?, [1, 2, 0]);
    println!("{:?}", depths.as_host_vec()?);
    Ok(())
}
