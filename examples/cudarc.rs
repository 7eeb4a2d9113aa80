//! Sorts a `cudarc` slice on a `cudarc` stream, with no copy.

use cudarc::driver::CudaContext;
use gpusort::Gpu;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // This comes first because it returns an error without a driver, where `cudarc` panics.
    let gpu = Gpu::new(0)?;
    let stream = CudaContext::new(0)?.new_stream()?;
    let mut depths = stream.clone_htod(&[2.5f32, -1.0, 0.25])?;
    let mut ids = stream.clone_htod(&[0u32, 1, 2])?;

    let gpu = gpu.on_cudarc_stream(stream.clone())?;
    gpu.sort(&mut depths).values(&mut ids).run()?;

    assert_eq!(stream.clone_dtoh(&ids)?, [1, 2, 0]);
    println!("{:?}", stream.clone_dtoh(&depths)?);
    Ok(())
}
