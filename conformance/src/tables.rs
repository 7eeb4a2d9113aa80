//! Argsorts of tables with narrow ranges, nulls, strings and limits.

use std::cmp::Ordering;

use anyhow::{Context, Result, ensure};
use gpusort::internals::{self, Tuning};
use gpusort::{ArgsortColumns, Buffer, Error, FloatOrder, Gpu, RawSlice};
use gpusort_inputs::TestKey;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::check::{holds, noise, with_ties};
use super::errors::fails;
use super::{Case, Rig, cases};

pub fn cases() -> Vec<Case> {
    cases! {
        Shapes: table_draws, table_scratch_is_linear;
        Backend: table_ranges_that_a_sample_misses, table_of_many_columns, table_strings_at_word_ends,
            table_strings_with_long_prefixes, table_strings_that_outlast_the_rounds,
            table_replays_on_new_data, table_with_bad_offsets, table_with_bad_arguments;
        Gpu: table_of_huge_strings;
    }
}

/// The values of a column, on the host and on the device.
trait Values {
    fn compare(&self, a: usize, b: usize, float_order: FloatOrder) -> Ordering;
    fn add_to<'a>(&'a self, argsort: ArgsortColumns<'a>, descending: bool) -> ArgsortColumns<'a>;
}

impl<K: TestKey> Values for (Vec<K>, Buffer<K>) {
    fn compare(&self, a: usize, b: usize, float_order: FloatOrder) -> Ordering {
        self.0[a].compare_in(&self.0[b], float_order)
    }

    fn add_to<'a>(&'a self, argsort: ArgsortColumns<'a>, descending: bool) -> ArgsortColumns<'a> {
        if descending { argsort.descending(&self.1) } else { argsort.ascending(&self.1) }
    }
}

struct Strings<I: TestKey>(Vec<Vec<u8>>, Buffer<I>, Buffer<u8>);

impl<I: TestKey + gpusort::Index> Values for Strings<I> {
    fn compare(&self, a: usize, b: usize, _: FloatOrder) -> Ordering {
        self.0[a].cmp(&self.0[b])
    }

    fn add_to<'a>(&'a self, argsort: ArgsortColumns<'a>, descending: bool) -> ArgsortColumns<'a> {
        match descending {
            true => argsort.descending_strings(&self.1, &self.2),
            false => argsort.ascending_strings(&self.1, &self.2),
        }
    }
}

struct Nulls {
    bitmap: (Vec<u8>, Buffer<u8>),
    offset: usize,
    are_first: bool,
}

struct Column {
    values: Box<dyn Values>,
    descending: bool,
    nulls: Option<Nulls>,
}

impl Column {
    fn of(values: impl Values + 'static) -> Self {
        Self { values: Box::new(values), descending: false, nulls: None }
    }

    fn numbers<K: TestKey>(gpu: &Gpu, numbers: Vec<K>) -> Result<Self> {
        let buffer = gpu.upload(&numbers)?;
        Ok(Self::of((numbers, buffer)))
    }

    /// The first string starts `skipped` bytes into its buffer.
    fn strings<I: TestKey + gpusort::Index>(
        gpu: &Gpu,
        strings: Vec<Vec<u8>>,
        skipped: usize,
    ) -> Result<Self> {
        let (mut bytes, mut offsets) = (vec![0xa5; skipped], vec![I::of_bits(skipped as u128)]);
        for string in &strings {
            bytes.extend(string);
            offsets.push(I::of_bits(bytes.len() as u128));
        }
        Ok(Self::of(Strings(strings, gpu.upload(&offsets)?, gpu.upload(&bytes)?)))
    }

    fn compare(&self, a: usize, b: usize, float_order: FloatOrder) -> Ordering {
        if let Some(Nulls { bitmap: (bitmap, _), offset, are_first }) = &self.nulls {
            let [x, y] = [a, b].map(|row| bitmap[(offset + row) / 8] >> ((offset + row) % 8) & 1);
            if x & y == 0 {
                return if *are_first { x.cmp(&y) } else { y.cmp(&x) };
            }
        }
        let ascending = self.values.compare(a, b, float_order);
        if self.descending { ascending.reverse() } else { ascending }
    }

    fn add_to<'a>(&'a self, argsort: ArgsortColumns<'a>) -> ArgsortColumns<'a> {
        let argsort = self.values.add_to(argsort, self.descending);
        match &self.nulls {
            Some(Nulls { bitmap, offset, are_first: true }) => {
                argsort.nulls_first(&bitmap.1, *offset)
            }
            Some(Nulls { bitmap, offset, .. }) => argsort.nulls_last(&bitmap.1, *offset),
            None => argsort,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Query {
    limit: Option<usize>,
    len_from: Option<usize>,
    float_order: FloatOrder,
}

impl Query {
    /// Checks the indices of `len` rows, and that the rest of their buffer is untouched.
    fn check<I: TestKey + gpusort::Index>(
        self,
        gpu: &Gpu,
        columns: &[Column],
        len: usize,
    ) -> Result<()> {
        let mut expected = noise::<I>(len.min(self.limit.unwrap_or(len)), 7);
        let mut indices = gpu.upload(&expected)?;
        let count = self.len_from.map(|len| gpu.upload(&[len as i32])).transpose()?;
        let argsort = gpu.argsort_columns().float_order(self.float_order);
        let argsort = columns.iter().fold(argsort, |argsort, column| column.add_to(argsort));
        let argsort = count.iter().fold(argsort, |argsort, count| argsort.len_from(count));
        self.limit.into_iter().fold(argsort, ArgsortColumns::limit).run_into(&mut indices)?;

        let mut order = Vec::from_iter(0..len.min(self.len_from.unwrap_or(len)));
        order.sort_by(|&a, &b| {
            let mut orders = columns.iter().map(|column| column.compare(a, b, self.float_order));
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        });
        expected.iter_mut().zip(order).for_each(|(index, row)| *index = I::of_bits(row as u128));
        holds(&indices, &expected).with_context(|| format!("{len} rows, {self:?}"))
    }
}

/// The same device, but it takes tables of 500 rows and more for long ones.
fn with_short_tables(Rig { gpu, setup }: &Rig) -> Gpu {
    let tuning = Box::leak(Box::new(Tuning { long_table: 500, ..*setup.tuning }));
    // SAFETY: that threshold only chooses between two methods.
    unsafe { internals::tune(gpu, tuning) }
}

/// Numbers in a window of random width and place, of which there may be only a few.
fn draw_numbers<K: TestKey>(gpu: &Gpu, rng: &mut SmallRng, len: usize) -> Result<Column> {
    let width = *[0, 1, 3, 8, K::BITS / 2, K::BITS].choose(rng).expect("some widths");
    let shift = if rng.random() { 0 } else { rng.random_range(0..=K::BITS - width.max(1)) };
    let base = *[0, u128::MAX - 2, rng.random()].choose(rng).expect("some bases");
    let distinct = *[2, 7, len + 1].choose(rng).expect("some counts");
    let number =
        |bits: u128| K::of_bits(base.wrapping_add(bits.unbounded_shr(128 - width) << shift));
    let pool = noise(distinct, rng.random()).into_iter().map(number).collect();
    let pool = with_ties(pool, if rng.random() { 40 } else { 0 }, rng.random::<u32>().into());
    Column::numbers(gpu, (0..len).map(|_| pool[rng.random_range(0..distinct)]).collect())
}

/// Strings that each continue a prefix of an earlier one, with few different bytes.
fn draw_strings(rng: &mut SmallRng, len: usize) -> Vec<Vec<u8>> {
    let (longest, growth) =
        *[(1, 1), (7, 4), (8, 8), (30, 6), (90, 40)].choose(rng).expect("some shapes");
    let mut pool = vec![Vec::new()];
    for _ in 0..*[3, 40, len].choose(rng).expect("some counts") {
        let mut string: Vec<u8> = pool.choose(rng).expect("the empty string").clone();
        string.truncate(string.len().saturating_sub(rng.random_range(0..growth)));
        let added = rng.random_range(0..=growth);
        string.extend((0..added).map(|_| [0, 0, 1, b'a', 0xff][rng.random_range(0..5)]));
        string.truncate(longest);
        pool.push(string);
    }
    (0..len).map(|_| pool.choose(rng).expect("the empty string").clone()).collect()
}

fn draw_column(
    gpu: &Gpu,
    rng: &mut SmallRng,
    len: usize,
    may_have_strings: bool,
) -> Result<Column> {
    let column = match rng.random_range(0..if may_have_strings { 16 } else { 10 }) {
        0 => draw_numbers::<u8>(gpu, rng, len),
        1 => draw_numbers::<i16>(gpu, rng, len),
        2 => draw_numbers::<i32>(gpu, rng, len),
        3 => draw_numbers::<i64>(gpu, rng, len),
        4 => draw_numbers::<u64>(gpu, rng, len),
        5 => draw_numbers::<i128>(gpu, rng, len),
        6 => draw_numbers::<u128>(gpu, rng, len),
        7 => draw_numbers::<half::f16>(gpu, rng, len),
        8 => draw_numbers::<f32>(gpu, rng, len),
        9 => draw_numbers::<f64>(gpu, rng, len),
        10..13 => Column::strings::<i32>(gpu, draw_strings(rng, len), rng.random_range(0..9)),
        _ => Column::strings::<u64>(gpu, draw_strings(rng, len), 0),
    }?;
    let offset = rng.random_range(0..20);
    let mut bitmap = noise::<u8>((offset + len).div_ceil(8), rng.random());
    if rng.random_ratio(1, 4) {
        bitmap.fill(if rng.random() { 0 } else { 0xff });
    }
    let buffer = gpu.upload(&bitmap)?;
    let nulls = Nulls { bitmap: (bitmap, buffer), offset, are_first: rng.random() };
    Ok(Column {
        descending: rng.random(),
        nulls: rng.random_ratio(1, 3).then_some(nulls),
        ..column
    })
}

fn table_draws(rig: &Rig) -> Result<()> {
    let (gpu, most) = (&with_short_tables(rig), (rig.setup.max_len / 2).min(150_000));
    (0..3 * rig.setup.draws).try_for_each(|seed| {
        let rng = &mut SmallRng::seed_from_u64(seed);
        let longest = *[3, 200, most, most].choose(rng).expect("some lengths");
        let (len, may_have_strings) = (rng.random_range(0..=longest), rng.random());
        let columns =
            (0..rng.random_range(1..=5)).map(|_| draw_column(gpu, rng, len, may_have_strings));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let limits = [0, 1, len / 50, len / 8, len / 2, len + 1];
        let query = Query {
            limit: limits.choose(rng).copied().filter(|_| rng.random_ratio(2, 5)),
            len_from: rng.random_ratio(1, 4).then(|| rng.random_range(0..len + 2)),
            float_order: if rng.random() { FloatOrder::Numeric } else { FloatOrder::Total },
        };
        let check = if rng.random() { Query::check::<u32> } else { Query::check::<i64> };
        check(query, gpu, &columns, len).with_context(|| format!("seed {seed}"))
    })
}

/// Row 5 is in no sample. It is above, below or between the values that the others have.
fn table_ranges_that_a_sample_misses(rig: &Rig) -> Result<()> {
    let (gpu, len) = (&with_short_tables(rig), 1000);
    for (count, base) in [(1, 0), (9, 0), (9, i64::MAX - 32)] {
        for outlier in [base, base + 1, base - 4000, 1 << 40, i64::MIN, i64::MAX] {
            let mut second = Vec::from_iter((0..len).map(|row| base + 4 * (row % count)));
            second[5] = outlier;
            let first = (0..len as i32).map(|row| row % 3).collect();
            let columns = [Column::numbers(gpu, first)?, Column::numbers(gpu, second)?];
            let checked = Query::default().check::<u32>(gpu, &columns, len as usize);
            checked.with_context(|| format!("{outlier} among {count} values from {base}"))?;
        }
    }
    Ok(())
}

/// Each column splits the rows in two, by a word of its own.
fn table_of_many_columns(rig: &Rig) -> Result<()> {
    let (gpu, len, rng) = (&with_short_tables(rig), 1500, &mut SmallRng::seed_from_u64(1));
    let column = |_| {
        Column::numbers(
            gpu,
            (0..len).map(|_| if rng.random_ratio(1, 9) { u64::MAX } else { 0 }).collect(),
        )
    };
    Query::default().check::<u32>(gpu, &(0..70).map(column).collect::<Result<Vec<_>>>()?, len)
}

/// Checks the strings in both directions, with a second column that reverses their ties.
fn check_strings(gpu: &Gpu, strings: Vec<Vec<u8>>) -> Result<()> {
    let len = strings.len();
    let second = Column::numbers(gpu, (0..len as u32).map(|row| !row / 2).collect())?;
    let mut columns = [Column::strings::<u32>(gpu, strings, 3)?, second];
    Query::default().check::<u32>(gpu, &columns[..1], len)?;
    columns[0].descending = true;
    Query::default().check::<u64>(gpu, &columns, len)?;
    Query { limit: Some(len / 10), ..Query::default() }.check::<u32>(gpu, &columns, len)
}

/// Strings of every short length, which differ only in that, or in their last byte.
fn table_strings_at_word_ends(Rig { gpu, .. }: &Rig) -> Result<()> {
    let string = |number: usize| {
        let (fill, last) = ([0, 0xff][number % 2], [0, 1, 0xff][number / 2 % 3]);
        [vec![fill; number * 7 % 23], vec![last; number % 5 / 3]].concat()
    };
    check_strings(gpu, (0..1400).map(string).collect())?;
    check_strings(gpu, vec![Vec::new(); 300])
}

/// The prefixes are long enough for a warp to compare them together.
fn table_strings_with_long_prefixes(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (prefix, rng) = (noise::<u8>(2400, 1), &mut SmallRng::seed_from_u64(2));
    for len in [20, 150] {
        let string = |_| {
            let common = *[230, 231, 232, 1127, 2400].choose(rng).expect("some lengths");
            [&prefix[..common], &[rng.random_range(0..3)][..rng.random_range(0..2)]].concat()
        };
        check_strings(gpu, (0..len).map(string).collect())?;
    }
    Ok(())
}

/// Strings with one bit in each word, so that each round only halves the groups.
fn slowly_diverging(len: usize) -> Vec<Vec<u8>> {
    let string =
        |bits: u32| (0..len.ilog2()).flat_map(|bit| [(bits >> bit & 1) as u8; 15]).collect();
    noise(len, 3).into_iter().map(string).collect()
}

fn table_strings_that_outlast_the_rounds(Rig { gpu, setup }: &Rig) -> Result<()> {
    check_strings(gpu, slowly_diverging((setup.max_len / 5).min(100_000)))
}

pub fn reach_every_kernel(gpu: &Gpu) -> Result<()> {
    check_strings(gpu, slowly_diverging(600))
}

fn table_of_huge_strings(Rig { gpu, setup }: &Rig) -> Result<()> {
    let huge = noise::<u8>(50 * setup.max_len, 4);
    let prefix = huge[..huge.len() - 1].to_vec();
    check_strings(gpu, vec![b"z".to_vec(), huge.clone(), prefix, Vec::new(), huge])?;
    check_strings(
        gpu,
        vec![b"the same in every row, and more than one word".to_vec(); setup.max_len],
    )
}

/// The ranges, and the choice of sort, belong to each replay.
fn table_replays_on_new_data(rig: &Rig) -> Result<()> {
    let (gpu, len) = (&with_short_tables(rig), 800);
    let mut buffers = (gpu.zeros::<u64>(len)?, gpu.zeros::<u64>(len)?, gpu.zeros::<u32>(len)?);
    let mut graph = gpu.capture(&mut buffers, |gpu, (a, b, order)| {
        gpu.argsort_columns().ascending(a).ascending(b).run_into(order)
    })?;
    for (mask_a, mask_b) in
        [(1 << 63 | 1, u64::MAX), (3, 15), (1 << 20 | 1, u32::MAX.into()), (0, 0)]
    {
        let column =
            |mask, seed| Vec::from_iter(noise::<u64>(len, seed).iter().map(|bits| bits & mask));
        let (a, b, mut order) =
            (column(mask_a, 1), column(mask_b, 2), Vec::from_iter(0..len as u32));
        graph.buffers().0.write(&a).and(graph.buffers().1.write(&b))?;
        graph.replay()?;
        order.sort_by_key(|&row| (a[row as usize], b[row as usize]));
        holds(&graph.buffers().2, &order)?;
    }
    Ok(())
}

fn table_with_bad_offsets(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (len, bytes, wide) =
        (40, gpu.upload(&noise::<u8>(40, 1))?, gpu.upload(&noise::<u128>(40, 2))?);
    for (position, offset) in [(0, -1), (0, 2), (20, 3), (20, i32::MAX), (len, 41), (len, i32::MIN)]
    {
        let mut offsets = Vec::from_iter(0..=len as i32);
        offsets[position] = offset;
        let offsets = gpu.upload(&offsets)?;
        // After the wide column, the strings are not needed for the order.
        for (is_second, limit) in [(false, len), (true, len), (false, 2)] {
            let (mut order, argsort) = (gpu.upload(&vec![77u32; limit])?, gpu.argsort_columns());
            let argsort = if is_second { argsort.ascending(&wide) } else { argsort };
            argsort.ascending_strings(&offsets, &bytes).limit(limit).run_into(&mut order)?;
            fails!(gpu.wait(), Error::BadOffsets);
            holds(&order, &vec![77; limit])?;
        }
    }
    Ok(())
}

fn table_with_bad_arguments(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (keys, bytes, none) =
        (gpu.upload(&[3u32, 2, 1])?, gpu.upload(&[7u8])?, gpu.zeros::<u32>(0)?);
    let by_keys = || gpu.argsort_columns().ascending(&keys);
    let mut order = gpu.upload(&[9u32; 3])?;
    fails!(by_keys().nulls_first(&bytes, 6).run_into(&mut order), Error::LengthMismatch { .. });
    fails!(
        by_keys().nulls_last(&bytes, usize::MAX).run_into(&mut order),
        Error::LengthMismatch { .. }
    );
    fails!(
        by_keys().ascending_strings(&keys, &bytes).run_into(&mut order),
        Error::LengthMismatch { .. }
    );
    fails!(by_keys().limit(2).run_into(&mut order), Error::LengthMismatch { .. });
    fails!(by_keys().limit(3).limit(3).run_into(&mut order), Error::ConflictingOptions { .. });
    fails!(
        by_keys().nulls_first(&bytes, 0).nulls_last(&bytes, 0).run_into(&mut order),
        Error::ConflictingOptions { first: "nulls_first", second: "nulls_last" }
    );
    fails!(
        gpu.argsort_columns().nulls_last(&bytes, 0).ascending(&keys).run_into(&mut order),
        Error::MissingOption { option: "nulls_last", .. }
    );
    fails!(
        gpu.argsort_columns().ascending_strings(&none, &bytes).run::<u32>(),
        Error::LengthMismatch { .. }
    );
    // SAFETY: this is refused.
    let giant = unsafe { RawSlice::<u8>::new(1 << 50, (1 << 31) + 1) };
    fails!(
        gpu.argsort_columns().ascending(&giant).limit(3).run_into(&mut order),
        Error::TooLong { .. }
    );
    holds(&order, &[9; 3])
}

/// The bytes for each row are those that the documentation states.
fn table_scratch_is_linear(Rig { gpu, .. }: &Rig) -> Result<()> {
    let gpu = &internals::shipped_tuning(gpu);
    for len in [3_000_000, 30_000_000, 300_000_000, 1 << 31] {
        // SAFETY: these are only planned for.
        let (numbers, offsets, bytes) = unsafe {
            let numbers = RawSlice::<u32>::new(1 << 50, len);
            (numbers, RawSlice::<u64>::new(1 << 51, len + 1), RawSlice::<u8>::new(1 << 52, 1 << 40))
        };
        let narrow = || gpu.argsort_columns().ascending(&numbers).nulls_last(&bytes, 0);
        let strings = || gpu.argsort_columns().ascending_strings(&offsets, &bytes);
        for (argsort, most) in [
            (narrow(), 24),
            (strings(), 48),
            (narrow().limit(len / 8), 36),
            (strings().limit(9), 60),
        ] {
            let scratch = argsort.scratch_bytes::<u32>()?;
            ensure!(
                scratch <= most * len + (16 << 20),
                "{scratch} bytes, not {most} for each of {len}"
            );
        }
    }
    Ok(())
}
