//! Each case runs on the CPU, and on both kinds of CUDA stream. Without a GPU, those show as ignored.

use std::process::ExitCode;

use candle_core::{D, DType, Device, IndexOp, Result, Tensor, Var};
use gpusort_candle::Direction::{Ascending, Descending};
use gpusort_candle::{Direction, SortExt};
use libtest_mimic::{Arguments, Trial};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

const DTYPES: [DType; 9] = {
    use DType::*;
    [U8, U32, I16, I32, I64, BF16, F16, F32, F64]
};

type Case = fn(&Device) -> Result<()>;

fn main() -> ExitCode {
    macro_rules! named {
        ($($case:ident),*) => { [$((stringify!($case), $case as Case)),*] };
    }
    let cases = named!(
        known_orders,
        every_type_and_dimension,
        wide_rows,
        views,
        empty_tensors,
        gradients,
        errors,
        threads
    );
    let devices = [
        ("cpu", Some(Device::Cpu)),
        ("cuda", Device::new_cuda(0).ok()),
        ("cuda_stream", Device::new_cuda_with_stream(0).ok()),
    ];
    let trials = devices.iter().flat_map(|(kind, device)| {
        cases.map(|(name, case)| {
            let (is_missing, device) = (device.is_none(), device.clone());
            let test = move || Ok(case(&device.ok_or("there is no such device")?)?);
            Trial::test(format!("{kind}::{name}"), test).with_ignored_flag(is_missing)
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

/// Small numbers with many ties. Floats also have both zeros, both infinities and NaNs of both signs.
fn random(shape: &[usize], dtype: DType, device: &Device) -> Result<Tensor> {
    let len: usize = shape.iter().product();
    let rng = &mut SmallRng::seed_from_u64(len as u64);
    let special = [0.0, -0.0, f64::INFINITY, -f64::INFINITY, f64::NAN, -f64::NAN];
    let least = if matches!(dtype, DType::U8 | DType::U32) { 0 } else { -100 };
    let number = |_| match dtype.is_float() && rng.random_bool(0.01) {
        true => *special.choose(rng).expect("there are some"),
        false => rng.random_range(least..200).into(),
    };
    Tensor::from_vec((0..len).map(number).collect(), shape, &Device::Cpu)?
        .to_dtype(dtype)?
        .to_device(device)
}

/// The lines of a tensor along `dim`.
fn lines(tensor: &Tensor, dim: usize) -> Result<Vec<Vec<f64>>> {
    let tensor = tensor.to_device(&Device::Cpu)?.to_dtype(DType::F64)?;
    let moved = tensor.transpose(dim, D::Minus1)?.flatten_all()?.to_vec1()?;
    Ok(moved.chunks(tensor.dim(dim)?).map(<[f64]>::to_vec).collect())
}

/// Checks that results are the head of the standard library's stable sort of each line, bit for bit.
fn check_head(
    input: &Tensor,
    dim: usize,
    direction: Direction,
    k: usize,
    (values, indices): (Tensor, Tensor),
) -> Result<()> {
    let mut shape = input.dims().to_vec();
    shape[dim] = k;
    assert_eq!((values.dims(), values.dtype()), (&shape[..], input.dtype()));
    assert_eq!((indices.dims(), indices.dtype()), (&shape[..], DType::U32));
    let results = lines(&values, dim)?.into_iter().zip(lines(&indices, dim)?);
    for (line, (values, indices)) in lines(input, dim)?.into_iter().zip(results) {
        let key = |i: usize| if line[i].is_nan() { f64::NAN } else { line[i] + 0.0 };
        let mut order = Vec::from_iter(0..line.len());
        match direction {
            Ascending => order.sort_by(|&a, &b| key(a).total_cmp(&key(b))),
            Descending => order.sort_by(|&a, &b| key(b).total_cmp(&key(a))),
        }
        let found =
            values.iter().zip(indices).map(|(value, index)| (value.to_bits(), index as usize));
        assert!(
            found.eq(order[..k].iter().map(|&i| (line[i].to_bits(), i))),
            "{k} of {input:?}, {direction:?} along {dim}"
        );
    }
    Ok(())
}

/// Checks all four methods.
fn check(input: &Tensor, dim: usize, k: usize) -> Result<()> {
    let width = input.dim(dim)?;
    for direction in [Ascending, Descending] {
        let (values, indices) = input.sort(dim, direction)?;
        assert_eq!(lines(&input.argsort(dim, direction)?, dim)?, lines(&indices, dim)?);
        check_head(input, dim, direction, width, (values, indices))?;
    }
    check_head(input, dim, Descending, k, input.top_k(k, dim)?)?;
    check_head(input, dim, Ascending, k, input.bottom_k(k, dim)?)
}

fn known_orders(device: &Device) -> Result<()> {
    let floats = Tensor::new(&[2.5, f32::from_bits(0xffc0_0000), 0.0, -1.0, -0.0], device)?;
    assert_eq!(floats.argsort(0, Ascending)?.to_vec1::<u32>()?, [3, 2, 4, 0, 1]);
    assert_eq!(floats.argsort(D::Minus1, Descending)?.to_vec1::<u32>()?, [1, 0, 2, 4, 3]);
    let (best, rows) = Tensor::new(&[[1u8, 9], [5, 9], [3, 2]], device)?.top_k(2, 0)?;
    assert_eq!(best.to_vec2::<u8>()?, [[5, 9], [3, 9]]);
    assert_eq!(rows.to_vec2::<u32>()?, [[1, 0], [2, 1]]);
    Ok(())
}

fn every_type_and_dimension(device: &Device) -> Result<()> {
    for dtype in DTYPES {
        let input = random(&[5, 1, 37, 11], dtype, device)?;
        (0..4).try_for_each(|dim| check(&input, dim, input.dims()[dim].div_ceil(3)))?;
    }
    Ok(())
}

/// candle's own argsort cannot launch on rows this wide.
fn wide_rows(device: &Device) -> Result<()> {
    check(&random(&[2, 128_256], DType::BF16, device)?, 1, 50)?;
    check(&random(&[32_000, 3], DType::F32, device)?, 0, 1025)
}

fn views(device: &Device) -> Result<()> {
    let input = random(&[9, 41], DType::F32, device)?;
    let views =
        [input.i(3..)?, input.i((.., 1..30))?, input.t()?, input.i(2..3)?.broadcast_as((4, 41))?];
    views.iter().try_for_each(|view| check(view, 0, 2).and(check(view, 1, 3)))
}

fn empty_tensors(device: &Device) -> Result<()> {
    let input = random(&[3, 4], DType::F32, device)?;
    let empty = input.narrow(0, 3, 0)?;
    for dim in 0..2 {
        assert_eq!(empty.sort(dim, Ascending)?.0.dims(), [0, 4]);
        assert_eq!(empty.argsort(dim, Ascending)?.dims(), [0, 4]);
    }
    assert_eq!(empty.top_k(2, 1)?.1.dims(), [0, 2]);
    assert_eq!(input.top_k(0, 0)?.0.dims(), [0, 4]);
    Ok(())
}

/// Each result has its own weight in the loss, which must come back to the element that it came from.
fn gradients(device: &Device) -> Result<()> {
    let input = Var::new(&[[3f32, 1.0, 2.0], [0.0, 5.0, 2.0]], device)?;
    let gradient = |(values, _): (Tensor, Tensor)| {
        let weights = Tensor::arange(1f32, 1.0 + values.elem_count() as f32, device)?;
        let gradients = (values.flatten_all()? * weights)?.sum_all()?.backward()?;
        gradients.get(&input).expect("the loss depends on it").to_vec2::<f32>()
    };
    assert_eq!(gradient(input.sort(1, Ascending)?)?, [[3.0, 1.0, 2.0], [4.0, 6.0, 5.0]]);
    assert_eq!(gradient(input.sort(0, Descending)?)?, [[1.0, 5.0, 3.0], [4.0, 2.0, 6.0]]);
    assert_eq!(gradient(input.top_k(2, 1)?)?, [[1.0, 0.0, 2.0], [0.0, 3.0, 4.0]]);
    assert_eq!(gradient(input.t()?.bottom_k(1, 1)?)?, [[0.0, 2.0, 3.0], [1.0, 0.0, 0.0]]);
    Ok(())
}

fn errors(device: &Device) -> Result<()> {
    let input = random(&[2, 3], DType::F32, device)?;
    let message = |error: Option<candle_core::Error>| error.expect("the call is bad").to_string();
    assert!(message(input.top_k(4, 1).err()).contains("k is 4, but dimension 1 has only 3"));
    assert!(message(input.argsort(2, Ascending).err()).contains("out of range"));
    let bytes = Tensor::zeros(3, DType::F8E4M3, &Device::Cpu)?.to_device(device)?;
    assert!(message(bytes.sort(0, Ascending).err()).contains("unsupported dtype"));
    Ok(())
}

/// A default CUDA device has a stream for each thread.
fn threads(device: &Device) -> Result<()> {
    std::thread::scope(|scope| {
        let sort =
            |number: usize| move || check(&random(&[20_000 + number], DType::F32, device)?, 0, 9);
        let threads = Vec::from_iter((0..4).map(|number| scope.spawn(sort(number))));
        threads.into_iter().try_for_each(|thread| thread.join().expect("its checks pass"))
    })
}
