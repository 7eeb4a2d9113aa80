//! Checks a sort on the CPU, in linear time, for runs that have no peer to compare with.

use anyhow::{Result, bail, ensure};
use gpusort_inputs::TestKey;
use rayon::prelude::*;

use crate::bench::Bench;
use crate::cell::{Cell, Form, Spans, with_key};

/// Checks our last result for the cell that `bench` has loaded.
pub fn verify(bench: &Bench, cell: &Cell) -> Result<()> {
    let [key_bytes, value_bytes] = cell.bytes();
    let offsets = match cell.spans {
        Spans::Whole => vec![0, cell.n as u32],
        _ => bytemuck::pod_collect_to_vec(&bench.extra.to_vec()?),
    };
    // The allocator aligns blocks for any key, and `cast_slice` checks that it did.
    let keys = bench.ours.0[0].slice(..key_bytes)?.to_vec()?;
    let values = bench.ours.0[1].slice(..value_bytes)?.to_vec()?;
    let input = &bench.host.as_slice()?[..key_bytes];
    let is_right = match cell.form {
        Form::Keys => {
            with_key!(cell, K => keys_are_sorted::<K>(cast(input), cast(&keys), &offsets))
        }
        Form::Pairs | Form::Pairs45 | Form::Argsort => {
            let keys = (cell.form != Form::Argsort).then_some(&keys);
            with_key!(cell, K => order_is_stable::<K>(cast(input), keys.map(|keys| cast(keys)), cast(&values), &offsets))
        }
        _ => bail!("only a peer can check {cell}"),
    };
    ensure!(is_right, "wrong result for {cell}");
    Ok(())
}

fn cast<T: bytemuck::Pod>(bytes: &[u8]) -> &[T] {
    bytemuck::cast_slice(bytes)
}

/// Whether each span of `output` ascends, and has the same sum of hashes as that of `input`.
fn keys_are_sorted<K: TestKey>(input: &[K], output: &[K], offsets: &[u32]) -> bool {
    let mix = |word: u64| (word ^ word >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let hash = |key: &K| mix(mix(mix(key.bits() as u64) ^ (key.bits() >> 64) as u64));
    let sum = |keys: &[K]| keys.par_iter().map(hash).reduce(|| 0, u64::wrapping_add);
    offsets.par_windows(2).all(|span| {
        let [input, output] = [input, output].map(|keys| &keys[span[0] as usize..span[1] as usize]);
        output.par_windows(2).all(|pair| pair[0].compare(&pair[1]).is_le())
            && sum(input) == sum(output)
    })
}

/// Whether `indices` are the stable order of each span of `input`, and any `output` is in that order.
/// Without an output, the sort is an argsort, whose indices count from the start of their span.
fn order_is_stable<K: TestKey>(
    input: &[K],
    output: Option<&[K]>,
    indices: &[u32],
    offsets: &[u32],
) -> bool {
    offsets.par_windows(2).all(|span| {
        let span = span[0] as usize..span[1] as usize;
        let source = |i: usize| indices[i] as usize + if output.is_some() { 0 } else { span.start };
        let has_its_key = |i: usize| {
            span.contains(&source(i))
                && output.is_none_or(|keys| keys[i].bits() == input[source(i)].bits())
        };
        let key = |i: usize| output.map_or_else(|| input[source(i)], |keys| keys[i]);
        let ascends =
            |i: usize| key(i - 1).compare(&key(i)).then(indices[i - 1].cmp(&indices[i])).is_lt();
        span.clone().into_par_iter().all(has_its_key)
            && (span.start + 1..span.end).into_par_iter().all(ascends)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_sort_passes_on_the_emulator() -> Result<()> {
        let names = [
            ("keys_u32", "stars"),
            ("pairs_u32_u32", "stars"),
            ("argsort_rows100_u64", "cluster24"),
            ("pairs_u64_u32", "graph_edges"),
            ("rows100_u32", "mostly_zero"),
            ("rows50_f32_u32", "twins"),
            ("argsort_f32", "rounded_weights"),
        ];
        let cells = names.map(|(workload, input)| Cell::parse(workload, 600, input).unwrap());
        let gpu = gpusort::Gpu::emulated();
        let mut bench = Bench::new(&gpu, &cells)?;
        for cell in &cells {
            bench.load(cell, 1)?;
            assert!(verify(&bench, cell).is_err(), "{cell} passed before it was sorted");
            bench.time_once(cell, &gpu, Default::default())?;
            verify(&bench, cell)?;
        }
        Ok(())
    }

    #[test]
    fn notices_a_lost_key_and_a_wrong_order() {
        let check = |output: [u32; 4]| keys_are_sorted(&[2, 1, 4, 3], &output, &[0, 2, 4]);
        assert!(check([1, 2, 3, 4]) && !check([1, 1, 3, 4]) && !check([1, 2, 4, 3]));
    }

    #[test]
    fn notices_an_unstable_order() {
        let check = |keys: Option<&[u32]>, indices: [u32; 4]| {
            order_is_stable(&[9, 5, 5, 1], keys, &indices, &[0, 1, 4])
        };
        let sorted = Some(&[9, 1, 5, 5][..]);
        assert!(
            check(sorted, [0, 3, 1, 2])
                && !check(sorted, [0, 3, 2, 1])
                && !check(sorted, [0, 3, 1, 1])
        );
        assert!(check(None, [0, 2, 0, 1]) && !check(None, [0, 2, 1, 0]));
    }
}
