//! A sparse matrix from a list of its entries (COO) to compressed rows (CSR).

use anyhow::{Result, ensure};
use gpusort_examples::Machine;
use gpusort_inputs::Distribution;

fn main() -> Result<()> {
    let machine = Machine::open(0)?;
    let (gpu, len, side) =
        (&machine.gpu, machine.size(20_000_000, 15_000), machine.size(1 << 20, 1 << 10));
    // As in a real graph, a few rows have most of the entries.
    let [rows, columns] = [Distribution::Zipf, Distribution::Uniform]
        .map(|kind| Vec::from_iter(kind.generate::<u32>(len, 1).iter().map(|x| x % side as u32)));
    let weights = Distribution::Normal.generate::<f32>(len, 2);

    let coo = (gpu.upload(&rows)?, gpu.upload(&columns)?, gpu.upload(&weights)?);
    let (mut row_numbers, mut order) = (coo.0, gpu.upload(&Vec::from_iter(0..len as u32))?);
    gpu.sort(&mut row_numbers).values(&mut order).bits(0..side.ilog2()).run()?;
    let all_rows = gpu.upload(&Vec::from_iter(0..=side as u32))?;
    let offsets = gpu.lower_bound(&row_numbers, &all_rows).run::<u32>()?;
    let (mut indices, mut values) =
        (gpu.gather(&coo.1, &order).run()?, gpu.gather(&coo.2, &order).run()?);
    gpu.sort(&mut indices).values(&mut values).segments(&offsets).run()?;

    let mut by_row = vec![Vec::new(); side];
    (0..len).for_each(|entry| by_row[rows[entry] as usize].push((columns[entry], weights[entry])));
    let entries = Vec::from_iter(indices.to_vec()?.into_iter().zip(values.to_vec()?));
    for (mut expected, range) in by_row.into_iter().zip(offsets.to_vec()?.windows(2)) {
        expected.sort_by_key(|&(column, _)| column);
        ensure!(
            entries[range[0] as usize..range[1] as usize] == expected,
            "a row differs from the CPU's"
        );
    }
    println!("{len} entries in {side} rows were compressed on {}, and verified", gpu.name());
    Ok(())
}
