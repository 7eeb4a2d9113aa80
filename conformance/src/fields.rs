//! Records by their fields, and tables by their columns.

use std::cmp::{Ordering, Reverse};

use anyhow::{Context, Result};
use bytemuck::{Pod, Zeroable};
use gpusort::{Error, Field, Gpu, RawSlice, field};
use gpusort_inputs::TestKey;
use gpusort_test_functions::{Packed, Page, Record};

use super::check::{holds, noise};
use super::errors::fails;
use super::{Case, Rig, cases};

pub fn cases() -> Vec<Case> {
    cases! {
        Backend: by_one_field, by_several_fields, by_more_than_a_key, odd_and_large_records,
            by_columns, by_columns_that_fit_a_key, bad_tables;
    }
}

/// Records whose bytes have few values, so that every field has ties and both signs.
pub fn tying<T: Pod>(len: usize, seed: u64) -> Vec<T> {
    let mut records = noise::<T>(len, seed);
    let bytes = bytemuck::cast_slice_mut::<T, u8>(&mut records);
    bytes.iter_mut().for_each(|byte| *byte = [0, 0, 0x41, 0xff][usize::from(*byte % 4)]);
    records
}

/// Sorts and argsorts a view, whole and with a length on the device.
fn check<T: Pod>(
    Rig { gpu, setup }: &Rig,
    fields: &[Field<T>],
    compare: fn(&T, &T) -> Ordering,
) -> Result<()> {
    let most = (setup.max_len * 12 / size_of::<T>()).min(setup.max_len);
    for (len, used) in [(0, 0), (1, 1), (100, 100), (most / 2, most / 3), (most, most)] {
        let mut expected = tying::<T>(len + 2, len as u64);
        let (mut records, count) = (gpu.upload(&expected)?, gpu.upload(&[used as u32])?);
        let mut view = records.slice_mut(1..=len)?;
        let (argsort, mut order) =
            (gpu.argsort_by_fields(&view, fields.to_vec()), Vec::from_iter(0..used as u32));
        let indices = if used < len { argsort.len_from(&count) } else { argsort }.run()?;
        let sort = gpu.sort_by_fields(&mut view, fields.to_vec());
        if used < len { sort.len_from(&count) } else { sort }.run()?;

        order.sort_by(|&a, &b| compare(&expected[1 + a as usize], &expected[1 + b as usize]));
        order.resize(len, 0);
        expected[1..=used].sort_by(compare);
        holds(&indices, &order)
            .and(holds(&records, &expected))
            .with_context(|| format!("{len} by {fields:?}"))?;
    }
    Ok(())
}

pub fn by_one_field(rig: &Rig) -> Result<()> {
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[repr(C)]
    struct Pair(u32, f32);

    #[derive(Clone, Copy, Pod, Zeroable)]
    #[repr(C)]
    struct Nested(Pair, f64);

    check(rig, &[field!(Record, a)], |x, y| x.a.cmp(&y.a))?;
    check(rig, &[field!(Record, b).descending()], |x, y| y.b.cmp(&x.b))?;
    check(rig, &[field!(Record, c)], |x, y| x.c.total_cmp(&y.c))?;
    check(rig, &[field!(Pair, 1)], |x, y| x.1.total_cmp(&y.1))?;
    check(rig, &[field!(Nested, 1)], |x, y| x.1.total_cmp(&y.1))?;
    check(rig, &[field!(Nested, 0.0)], |x, y| x.0.0.cmp(&y.0.0))
}

pub fn by_several_fields(rig: &Rig) -> Result<()> {
    let (a, b, c) = (field!(Record, a), field!(Record, b), field!(Record, c));
    check(rig, &[c.descending(), a], |x, y| y.c.total_cmp(&x.c).then(x.a.cmp(&y.a)))?;
    check(rig, &[b, a.descending(), c], |x, y| {
        (x.b, y.a).cmp(&(y.b, x.a)).then(x.c.total_cmp(&y.c))
    })?;
    check::<Record>(rig, &[], |_, _| Ordering::Equal)
}

/// Too many bytes for one key, and too many fields.
fn by_more_than_a_key(rig: &Rig) -> Result<()> {
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[repr(C, packed)]
    struct Wide(i8, u128, half::f16, u8, i8, i16, u8);

    let fields = [
        field!(Wide, 0),
        field!(Wide, 2).descending(),
        field!(Wide, 3),
        field!(Wide, 4),
        field!(Wide, 5).descending(),
        field!(Wide, 1),
    ];
    check(rig, &fields, |&x, &y| {
        let rest = |w: Wide| (w.3, w.4, Reverse(w.5), w.1);
        x.0.cmp(&y.0).then({ y.2 }.total_cmp(&{ x.2 })).then(rest(x).cmp(&rest(y)))
    })
}

fn odd_and_large_records(rig: &Rig) -> Result<()> {
    let (tag, level) = (field!(Packed, tag), field!(Packed, level));
    check(rig, &[level], |x, y| { x.level }.cmp(&{ y.level }))?;
    check(rig, &[tag.descending(), level], |x, y| (y.tag, x.level).cmp(&(x.tag, y.level)))?;
    check(rig, &[field!(Page, number)], |x, y| x.number.cmp(&y.number))
}

fn permuted<T: Copy>(column: &[T], order: &[usize]) -> Vec<T> {
    order.iter().map(|&row| column[row]).collect()
}

pub fn by_columns(Rig { gpu, setup }: &Rig) -> Result<()> {
    let len = setup.max_len;
    let (a, b, c, d) = (
        tying::<i8>(len, 1),
        tying::<f64>(len, 2),
        tying::<u128>(len, 3),
        noise::<[u8; 5]>(len, 4),
    );
    let mut order = Vec::from_iter(0..len);
    order.sort_by(|&x, &y| a[x].cmp(&a[y]).then(b[y].total_cmp(&b[x])).then(c[x].cmp(&c[y])));

    let mut table = (gpu.upload(&a)?, gpu.upload(&b)?, gpu.upload(&c)?, gpu.upload(&d)?);
    let indices =
        gpu.argsort_columns().ascending(&table.0).descending(&table.1).ascending(&table.2).run()?;
    holds(&indices, &Vec::from_iter(order.iter().map(|&row| row as u64)))?;
    let mut graph = gpu.capture(&mut table, |gpu, (a, b, c, d)| {
        gpu.sort_columns().ascending(a).values(d).descending(b).ascending(c).run()
    })?;
    graph.replay()?;
    drop(graph);
    holds(&table.0, &permuted(&a, &order)).and(holds(&table.1, &permuted(&b, &order)))?;
    holds(&table.2, &permuted(&c, &order)).and(holds(&table.3, &permuted(&d, &order)))
}

/// With no other column, one and two, and with a length on the device.
pub fn by_columns_that_fit_a_key(Rig { gpu, setup }: &Rig) -> Result<()> {
    fn check<A: TestKey, B: TestKey>(gpu: &Gpu, len: usize, others: usize) -> Result<()> {
        let (a, b, used) = (tying::<A>(len, 1), tying::<B>(len, 2), len - others);
        let (c, d) = (noise::<u16>(len, 3), noise::<[u8; 9]>(len, 4));
        let (mut order, unmoved) = (Vec::from_iter(0..len), Vec::from_iter(0..len));
        order[..used].sort_by(|&x, &y| a[y].compare(&a[x]).then(b[x].compare(&b[y])));

        let mut table = (gpu.upload(&a)?, gpu.upload(&b)?, gpu.upload(&c)?, gpu.upload(&d)?);
        let count = gpu.upload(&[used as u32])?;
        let mut sort = gpu.sort_columns().descending(&mut table.0).ascending(&mut table.1);
        sort = if others > 0 { sort.values(&mut table.2).len_from(&count) } else { sort };
        if others > 1 { sort.values(&mut table.3) } else { sort }.run()?;
        let [of_c, of_d] = [0, 1].map(|other| if other < others { &order } else { &unmoved });
        holds(&table.0, &permuted(&a, &order)).and(holds(&table.1, &permuted(&b, &order)))?;
        holds(&table.2, &permuted(&c, of_c)).and(holds(&table.3, &permuted(&d, of_d)))
    }
    (0..3).try_for_each(|others| {
        let len = setup.max_len / (2 + others);
        check::<half::f16, i8>(gpu, len, others)?;
        check::<i32, f32>(gpu, len, others)?;
        check::<u8, f64>(gpu, len, others)
    })
}

fn bad_tables(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (mut long, mut short) = (gpu.upload(&[3u32, 2, 1])?, gpu.upload(&[2u32, 1])?);
    fails!(
        gpu.sort_columns().ascending(&mut long).values(&mut short).run(),
        Error::LengthMismatch { .. }
    );
    fails!(
        gpu.argsort_columns().ascending(&long).run_into(&mut short),
        Error::LengthMismatch { .. }
    );
    // SAFETY: these are refused, or lie within a buffer of this stream.
    let (mut twin, mut giants) = unsafe {
        (RawSlice::<u32>::new(long.address(), 3), RawSlice::<[u32; 1 << 29]>::new(1 << 50, 3))
    };
    fails!(gpu.sort_columns().ascending(&mut long).values(&mut twin).run(), Error::Overlap { .. });
    fails!(
        gpu.sort_columns().ascending(&mut long).values(&mut giants).run(),
        Error::UnsupportedElement { .. }
    );
    gpu.sort_columns().run()?;
    holds(&long, &[3, 2, 1]).and(holds(&short, &[2, 1]))
}
