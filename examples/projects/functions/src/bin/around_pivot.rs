//! Sorts points by their direction from a pivot, as a convex hull or a visibility sweep needs.

use device::{AroundPivot, Point};
use gpusort::Comparator;

fn main() -> gpusort::Result<()> {
    let (gpu, len) = functions::device_and_len()?;
    let mut rng = fastrand::Rng::with_seed(1);
    let point = |id| Point { x: rng.i16(-999..999), y: rng.i16(-999..999), id };
    let mut points: Vec<_> = (0..len as u32).map(point).collect();

    let comparator = AroundPivot([120, -45]);
    let mut buffer = gpu.upload(&points)?;
    gpu.sort_by(&mut buffer, comparator).run()?;

    points.sort_by(|a, b| comparator.compare(a, b));
    assert!(buffer.to_vec()? == points);
    println!("{len} points are in the same order on the host and on {}", gpu.name());
    Ok(())
}
