//! Users' comparators and functions.

use anyhow::{Context, Result, ensure};
use bytemuck::Pod;
use gpusort::internals::{Tuning, tune};
use gpusort::{Buffer, Comparator, Error, Function, Gpu, RawSlice};
use gpusort_inputs::Distribution;
use gpusort_test_functions::*;

use super::check::{holds, noise, same};
use super::errors::fails;
use super::fields::tying;
use super::{Case, Needs, Rig, Setup, cases};

pub fn cases() -> Vec<Case> {
    macro_rules! for_each_method {
        ($($function:ident),*) => {
            [$(Case {
                name: stringify!($function).into(),
                needs: Needs::Functions,
                run: |rig| $function(rig).and_then(|()| by_each_method(rig, $function)),
            }),*]
        };
    }
    let mut all = cases! {
        Functions: comparator_on_each_distribution, comparator_on_each_tile, comparator_in_a_graph,
            transform_and_count_if, panicking_functions, bad_function_arguments,
            comparator_that_is_not_inlined;
    };
    all.extend(for_each_method!(
        by_comparator,
        comparator_with_values_and_indices,
        comparator_on_odd_and_large_elements,
        comparator_sees_only_real_elements,
        inconsistent_comparators,
        panicking_comparator
    ));
    all
}

/// Sorts all but the first and the last of `elements`.
pub fn check<C: Comparator>(gpu: &Gpu, mut elements: Vec<C::Element>, comparator: C) -> Result<()> {
    let (mut buffer, len) = (gpu.upload(&elements)?, elements.len() - 2);
    gpu.sort_by(&mut buffer.slice_mut(1..=len)?, comparator).run()?;
    elements[1..=len].sort_by(|a, b| comparator.compare(a, b));
    holds(&buffer, &elements).with_context(|| format!("{len} by {}", std::any::type_name::<C>()))
}

fn comparator_that_is_not_inlined(rig: &Rig) -> Result<()> {
    check(&rig.gpu, noise(rig.setup.max_len / 8, 1), ByDigest)
}

/// Lengths around a tile, and ones that take each fan-in.
fn lengths(rig: &Rig) -> impl Iterator<Item = usize> {
    let tile = rig.setup.tuning.max_merge_tile.min(3840) as usize;
    let most = rig.setup.max_len * if rig.setup.driver.is_some() { 2 } else { 1 };
    let lengths =
        [0, 1, 2, 15, 16, tile - 1, tile, tile + 1, 3 * tile, 7 * tile + 1, 9 * tile, most];
    lengths.into_iter().filter(move |&len| len <= most)
}

/// Runs `check` at half length under each method of merging, not only the one that a length takes.
pub fn by_each_method(rig: &Rig, check: impl Fn(&Rig) -> Result<()>) -> Result<()> {
    [(1 << 20, 0), (0, 1 << 20), (0, 0)].into_iter().try_for_each(|(most_placed, most_searched)| {
        let tuning =
            Box::leak(Box::new(Tuning { most_placed, most_searched, ..*rig.setup.tuning }));
        let setup = Setup { tuning, max_len: rig.setup.max_len / 2, ..rig.setup };
        // SAFETY: this is the rig's tuning, and the merge sort's thresholds can have any value.
        check(&Rig { gpu: unsafe { tune(&rig.gpu, tuning) }, setup })
            .with_context(|| format!("{most_placed} placed, {most_searched} searched"))
    })
}

fn by_comparator(rig: &Rig) -> Result<()> {
    for len in lengths(rig) {
        check(&rig.gpu, noise(len + 2, 1), ByA)?;
        check(&rig.gpu, tying(len + 2, 2), ByA)?;
    }
    Ok(())
}

/// Each number of slots that a thread can have, which a short input or a large element decides.
fn comparator_on_each_tile(rig: &Rig) -> Result<()> {
    by_each_method(rig, |Rig { gpu, setup }| {
        let tuning = Box::leak(Box::new(Tuning { max_merge_tile: u32::MAX, ..*setup.tuning }));
        // SAFETY: this is the rig's tuning, and the merge sort's thresholds can have any value.
        let gpu = &unsafe { tune(gpu, tuning) };
        (0..8).try_for_each(|pairs| check(gpu, tying(3840 + 512 * pairs + 200, 1), ByA))?;
        check(gpu, tying(3000, 1), ByLast)
    })
}

fn comparator_on_each_distribution(rig: &Rig) -> Result<()> {
    for (distribution, mask) in
        Distribution::all().zip([u64::MAX, 0xff00_0000_0000_f000, 0].iter().cycle())
    {
        check(&rig.gpu, distribution.generate(rig.setup.max_len / 3, 1), ByMasked(*mask))?;
    }
    Ok(())
}

fn comparator_on_odd_and_large_elements(rig: &Rig) -> Result<()> {
    lengths(rig).try_for_each(|len| check(&rig.gpu, noise(len + 2, 1), ByLevel))?;
    for len in [2, rig.setup.max_len / 50] {
        let mut pages = tying::<Page>(len + 2, 1);
        pages.iter_mut().for_each(|page| page.title[2..54].fill(7));
        check(&rig.gpu, pages, ByTitle)?;
    }
    Ok(())
}

/// Checks an argsort with each width of index, and a sort with two columns of values.
fn check_with_values<C: Comparator>(gpu: &Gpu, input: &[C::Element], comparator: C) -> Result<()> {
    let mut order = Vec::from_iter(0..input.len() as u32);
    order.sort_by(|&a, &b| comparator.compare(&input[a as usize], &input[b as usize]));
    let (mut elements, wide) =
        (gpu.upload(input)?, Vec::from_iter(order.iter().map(|&i| i64::from(i))));
    holds(&gpu.argsort_by(&elements, comparator).run()?, &order).context("u32 indices")?;
    holds(&gpu.argsort_by(&elements, comparator).run()?, &wide).context("i64 indices")?;
    holds(&elements, input).context("the input of an argsort")?;

    let mut narrow_values = gpu.upload(&Vec::from_iter(0..input.len() as u32))?;
    let mut wide_values = gpu.upload(&Vec::from_iter(0..input.len() as i64))?;
    gpu.sort_by(&mut elements, comparator)
        .values(&mut narrow_values)
        .values(&mut wide_values)
        .run()?;
    holds(&narrow_values, &order).and(holds(&wide_values, &wide)).context("values")?;
    holds(&elements, &Vec::from_iter(order.iter().map(|&i| input[i as usize])))
}

fn comparator_with_values_and_indices(rig: &Rig) -> Result<()> {
    for len in lengths(rig).step_by(2).chain([1]) {
        check_with_values(&rig.gpu, &noise(len, 1), ByLevel)
            .with_context(|| format!("{len} elements"))?;
    }
    check_with_values(&rig.gpu, &tying::<Page>(rig.setup.max_len / 50, 1), ByTitle)?;

    let (gpu, input) = (&rig.gpu, noise::<Record>(3, 1));
    let (mut records, mut short) = (gpu.upload(&input)?, gpu.zeros::<u32>(2)?);
    fails!(gpu.sort_by(&mut records, ByA).values(&mut short).run(), Error::LengthMismatch { .. });
    fails!(gpu.argsort_by(&records, ByA).run_into(&mut short), Error::LengthMismatch { .. });
    holds(&records, &input)
}

/// It panics at padding, at a torn element, and at the view's neighbours.
fn comparator_sees_only_real_elements(rig: &Rig) -> Result<()> {
    lengths(rig).try_for_each(|len| {
        let mut records = noise::<Record>(len + 2, 1);
        records[1..=len].iter_mut().for_each(|record| record.b = !record.a);
        check(&rig.gpu, records, ByRealA)
    })
}

fn holds_a_permutation<T: Pod>(buffer: &Buffer<T>, mut input: Vec<T>) -> Result<()> {
    let mut found = buffer.to_vec()?;
    for elements in [&mut found, &mut input] {
        elements.sort_unstable_by(|a, b| bytemuck::bytes_of(a).cmp(bytemuck::bytes_of(b)));
    }
    same(&found, &input).context("elements were lost")
}

fn inconsistent_comparators(Rig { gpu, setup }: &Rig) -> Result<()> {
    let mut noticed = false;
    for (kind, len) in
        (0..INCONSISTENCIES).flat_map(|kind| [50, setup.max_len / 4].map(|len| (kind, len)))
    {
        let mut input = noise::<Record>(len, kind.into());
        // Rare NaNs let the first passes succeed.
        input.iter_mut().for_each(|record| {
            record.c = if record.b % 500 == 0 { f32::NAN } else { record.a as f32 }
        });
        let mut records = gpu.upload(&input)?;
        gpu.sort_by(&mut records, Inconsistent(kind)).run()?;
        match gpu.wait() {
            Err(Error::InconsistentComparator) => noticed = true,
            other => other?,
        }
        holds_a_permutation(&records, input).with_context(|| format!("{len} of kind {kind}"))?;
    }
    ensure!(noticed);
    Ok(())
}

/// Any sort must compare two neighbours of its result. The further apart they start, the later.
fn panicking_comparator(Rig { gpu, setup }: &Rig) -> Result<()> {
    let distances = (0..setup.max_len.ilog2()).step_by(2).map(|log| 1 << log);
    // One tile, and both an odd and an even number of passes.
    let lengths = [90, setup.max_len / 8, setup.max_len];
    for (distance, len) in distances.flat_map(|distance| lengths.map(|len| (distance % len, len))) {
        let mut input: Vec<_> = noise::<u32>(len, 1).iter().map(|key| key & !3).collect();
        let pair = [(1 << 31) + 1, (1 << 31) + 2];
        [input[0], input[distance - distance / 4]] = pair;
        let mut keys = gpu.upload(&input)?;
        gpu.sort_by(&mut keys, Fragile(pair)).run()?;
        fails!(gpu.wait(), Error::FunctionPanicked);
        holds_a_permutation(&keys, input.clone())?;

        let (mut keys, mut copies) = (gpu.upload(&input)?, gpu.upload(&input)?);
        gpu.sort_by(&mut keys, Fragile(pair)).values(&mut copies).run()?;
        fails!(gpu.wait(), Error::FunctionPanicked);
        holds_a_permutation(&keys, input).and(holds(&copies, &keys.to_vec()?))?;
    }
    check(gpu, noise(500, 1), ByA)
}

fn comparator_in_a_graph(Rig { gpu, setup }: &Rig) -> Result<()> {
    let mut graph = gpu.capture(gpu.zeros(setup.max_len / 4)?, |gpu, keys| {
        gpu.sort_by(keys, ByMasked(0xfff)).run()
    })?;
    for seed in 0..2 {
        let mut keys = noise::<u64>(setup.max_len / 4, seed);
        graph.buffers().write(&keys)?;
        graph.replay()?;
        keys.sort_by_key(|key| key & 0xfff);
        holds(graph.buffers(), &keys)?;
    }
    Ok(())
}

fn transform_and_count_if(Rig { gpu, setup }: &Rig) -> Result<()> {
    for len in [0, 1, 2049, setup.max_len] {
        let numbers: Vec<_> = noise::<u32>(len, 1).iter().map(|number| number >> 12 | 1).collect();
        let (buffer, quotient) = (gpu.upload(&numbers)?, Quotient(4_000_000_000));
        holds(
            &gpu.transform(&buffer, quotient).run()?,
            &Vec::from_iter(numbers.iter().map(|x| quotient.call(x))),
        )?;
        let below = numbers.iter().filter(|&&number| number < 300_000).count();
        ensure!(gpu.count_if(&buffer, IsBelow(300_000)).run()? == below as u64);

        let pages = noise::<Page>(len / 100, 1);
        let summaries = Vec::from_iter(pages.iter().map(|page| Summary.call(page)));
        holds(&gpu.transform(&gpu.upload(&pages)?, Summary).run()?, &summaries)?;
    }
    Ok(())
}

fn panicking_functions(Rig { gpu, .. }: &Rig) -> Result<()> {
    let divisors = gpu.upload(&[4, 0, 2])?;
    let quotients = gpu.transform(&divisors, Quotient(8)).run()?;
    fails!(quotients.to_vec(), Error::FunctionPanicked);
    holds(&quotients, &[2, 0, 4])?;

    let mut records = vec![Record { a: 3, b: 6, c: 0.0 }; 5000];
    ensure!(gpu.count_if(&gpu.upload(&records)?, Divides).run()? == 5000);
    records[2048].a = 0;
    fails!(gpu.count_if(&gpu.upload(&records)?, Divides).run(), Error::FunctionPanicked);
    Ok(gpu.wait()?)
}

fn bad_function_arguments(Rig { gpu, .. }: &Rig) -> Result<()> {
    let numbers = gpu.upload(&[1u32; 8])?;
    fails!(
        gpu.transform(&numbers, Quotient(1)).run_into(&mut gpu.zeros(7)?),
        Error::LengthMismatch { .. }
    );
    // SAFETY: these are documented to be refused.
    let (mut misaligned, mut too_many) =
        unsafe { (RawSlice::new(numbers.address() + 2, 2), RawSlice::new(1 << 40, (1 << 31) + 1)) };
    fails!(gpu.sort_by(&mut misaligned, ByA).run(), Error::BadAddress { .. });
    fails!(gpu.sort_by(&mut too_many, ByA).run(), Error::TooLong { .. });
    Ok(())
}
