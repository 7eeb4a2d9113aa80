//! The calls that allocate or download their own result.

use anyhow::{Result, ensure};

use crate::timer::Traffic::Device;
use crate::timer::{Input, Timer, check};

pub fn time(timer: &Timer, Input { random, sorted, order }: &Input) -> Result<()> {
    let (&Timer { gpu, n, .. }, keys) = (timer, &timer.gpu.upload(random)?);
    let zeros = timer.call(("zeros", Device(4 * n)), || gpu.zeros::<u32>(n))?;
    check("zeros", &zeros, &vec![0; n])?;

    let indices = &mut gpu.zeros(n)?;
    timer.row(("argsort", 8 * n), indices, order, |out| gpu.argsort(keys).run_into(out))?;
    let indices = timer.call(("argsort_new", Device(8 * n)), || gpu.argsort(keys).run())?;
    check("argsort_new", &indices, order)?;

    let top = || gpu.top_k(keys, 50).smallest();
    let (best, indices) = (&mut gpu.zeros(50)?, &mut gpu.zeros::<u32>(50)?);
    timer.row(("top_k", 4 * n), best, &sorted[..50], |best| top().run_into(best, indices))?;
    let (best, _) = timer.call(("top_k_new", Device(4 * n)), || top().run::<u32>())?;
    check("top_k_new", &best, &sorted[..50])?;

    let total = random.iter().fold(0u32, |sum, &term| sum.wrapping_add(term));
    let sums = timer.call(("scan_new", Device(8 * n)), || gpu.inclusive_scan(keys).run())?;
    ensure!(sums.slice(n - 1..)?.to_vec()? == [total], "wrong result for scan_new");
    let sum = timer.call(("sum_to_host", Device(4 * n)), || gpu.sum(keys).run())?;
    ensure!(sum == total, "wrong result for sum_to_host");

    let flags = &gpu.upload(&Vec::from_iter(random.iter().map(|x| (x % 2) as u8)))?;
    let odd = timer.call(("select_new", Device(7 * n)), || gpu.select(keys, flags).run())?;
    check("select_new", &odd, &Vec::from_iter(random.iter().copied().filter(|x| x % 2 == 1)))
}
