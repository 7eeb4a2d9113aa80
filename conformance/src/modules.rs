//! Users' own PTX.

use anyhow::{Result, ensure};
use gpusort::Error;

use super::check::holds;
use super::errors::fails;
use super::{Case, Rig, cases};

pub fn cases() -> Vec<Case> {
    cases! {
        Emulator: emulator_runs_no_ptx;
        Gpu: own_kernel, module_from_a_file, bad_modules;
    }
}

/// `add(data, amount)` adds to an element in each thread.
const PTX: &str = "
.version 7.0
.target sm_75
.address_size 64
// .entry commented_out()
.visible .entry idle() { ret; }
.visible .entry add(.param .u64 data, .param .u32 amount) {
    .reg .u32 thread, sum;
    .reg .u64 address;
    ld.param.u64 address, [data];
    ld.param.u32 sum, [amount];
    mov.u32 thread, %tid.x;
    mad.wide.u32 address, thread, 4, address;
    red.add.u32 [address], sum;
}
";

fn emulator_runs_no_ptx(Rig { gpu, .. }: &Rig) -> Result<()> {
    fails!(gpu.module(PTX), Error::ModuleLoad { .. });
    fails!(gpu.module_from_file("no such.ptx"), Error::File { .. });
    Ok(())
}

fn own_kernel(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (add, mut data) = (gpu.module(PTX)?.kernel("add")?, gpu.upload(&[1u32, 2, 3, 4])?);
    ensure!(gpu.new_stream()?.module(&String::from(PTX))?.kernel("add")? == add);
    let launch =
        gpu.launch(&add, [2, 5], [3]).shared_bytes(60 << 10).buffer_mut(&mut data).value(10u32);
    // SAFETY: these are its parameters, and there is an element for each thread.
    ensure!(!gpu.time(|| unsafe { launch.run() })?.1.is_zero());
    holds(&data, &[101, 102, 103, 4])?;

    let mut graph = gpu.capture(&mut data, |gpu, data| {
        // SAFETY: as above.
        unsafe { gpu.launch(&add, [1], [4]).buffer_mut(data).value(1u32).run() }
    })?;
    graph.replay()?;
    holds(graph.buffers(), &[102, 103, 104, 5])
}

fn module_from_a_file(rig: &Rig) -> Result<()> {
    let path =
        std::env::temp_dir().join(format!("gpusort-{}-{}.ptx", std::process::id(), rig.setup.name));
    let load = |bytes: &[u8]| -> Result<_> {
        std::fs::write(&path, bytes)?;
        let module = rig.gpu.module_from_file(&path);
        std::fs::remove_file(&path)?;
        Ok(module)
    };
    ensure!(load(PTX.as_bytes())?? == rig.gpu.module(PTX)?);
    load(format!("\u{feff}{}\0", PTX.replace('\n', "\r\n")).as_bytes())??.kernel("add")?;
    fails!(load(b"\x7fELF\xff")?, Error::File { .. });
    Ok(())
}

fn bad_modules(Rig { gpu, .. }: &Rig) -> Result<()> {
    let error = gpu.module(&PTX.replace("ret;", "frobnicate;"));
    ensure!(
        matches!(&error, Err(Error::ModuleLoad { log, .. }) if log.contains("frobnicate")),
        "{error:?}"
    );
    fails!(gpu.module(""), Error::ModuleLoad { .. });
    let module = gpu.module(PTX)?;
    for name in ["ad", "commented_out"] {
        let available = vec!["idle".into(), "add".into()];
        ensure!(module.kernel(name) == Err(Error::NoSuchKernel { name: name.into(), available }));
    }
    let idle = module.kernel("idle")?;
    // SAFETY: it takes nothing, and does nothing.
    let launch = |gpu: &gpusort::Gpu, threads| unsafe { gpu.launch(&idle, [1], [threads]).run() };
    fails!(launch(gpu, 5000), Error::Driver { .. });
    fails!(launch(&gpusort::Gpu::emulated(), 1), Error::WrongDevice { .. });
    Ok(launch(gpu, 1).and(gpu.wait())?)
}
