//! Compiles the kernels: to ship them, to check the shipped ones, or for a trial.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use gpusort_build::Toolchain;
use gpusort_kernels::kernel::Info;
use gpusort_kernels::kernel::module::stamp;
use gpusort_kernels::tuning::SHIPPED;
use gpusort_ptx::{Folder, Modules, compile};

use crate::tools::in_root;

#[derive(Default, clap::Args)]
pub struct Filter {
    /// Take only the modules whose names contain one of these. A `*` stands for any text.
    only: Vec<String>,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.only.is_empty()
    }

    fn accepts(&self, name: &str) -> bool {
        let matches = |pattern: &String| {
            let rest =
                pattern.split('*').try_fold(name, |rest, part| Some(rest.split_once(part)?.1));
            rest.is_some()
        };
        self.is_empty() || self.only.iter().any(matches)
    }
}

/// The kernel whose module has this name.
pub fn kernel_of(name: &str) -> &'static Info {
    let kernel = SHIPPED.kernels().into_iter().find(|kernel| kernel.module() == name);
    kernel.expect("every module is compiled from a listed kernel")
}

fn shipped() -> Folder {
    Folder(in_root("host/ptx"))
}

fn from_source(filter: &Filter) -> Result<Modules> {
    let mut kernels = SHIPPED.kernels();
    kernels.retain(|kernel| filter.accepts(&kernel.module()));
    ensure!(!kernels.is_empty(), "no module matches the filter");
    Ok(compile(&Toolchain::install()?, &in_root("target/ptx"), kernels)?)
}

/// The PTX of the present source: the shipped modules if they are fresh, or else newly compiled ones.
pub fn current(filter: &Filter) -> Result<Modules> {
    let folder = shipped();
    if !folder.is_fresh() {
        return from_source(filter);
    }
    let ids = folder.list()?.into_iter().filter(|id| filter.accepts(&id.name));
    let modules = ids.map(|id| folder.read(&id).map(|text| (id, text)));
    let modules: Modules = modules.collect::<Result<_, _>>()?;
    ensure!(!modules.is_empty(), "no module matches the filter");
    Ok(modules)
}

/// Fails if rustc left an array in local memory, as it does when an index is not a constant.
fn check_no_local_arrays(modules: &Modules) -> Result<()> {
    let slow = modules.iter().filter(|(_, text)| text.contains(".local"));
    let names = Vec::from_iter(slow.map(|(id, _)| id.name.as_str()));
    ensure!(names.is_empty(), "these keep an array in local memory: {}", names.join(", "));
    Ok(())
}

pub fn write_shipped() -> Result<()> {
    let modules = from_source(&Filter::default())?;
    check_no_local_arrays(&modules)?;
    shipped().replace(&modules)?;
    println!("wrote {} modules to host/ptx", modules.len());
    Ok(())
}

pub fn write_trial(filter: &Filter) -> Result<()> {
    let mut modules = from_source(filter)?;
    if let Err(error) = check_no_local_arrays(&modules) {
        eprintln!("warning: {error}");
    }
    for (id, text) in &mut modules {
        text.insert_str(0, &stamp::line(kernel_of(&id.name)));
    }
    let path = std::env::var_os("GPUSORT_MODULES").map_or(in_root("target/modules"), PathBuf::from);
    let folder = Folder(path);
    let is_shipped = folder.0.canonicalize().ok() == Some(shipped().0.canonicalize()?);
    ensure!(!is_shipped, "trial modules must not go in the folder of the shipped ones");
    folder.update(&modules)?;
    println!("wrote {} trial modules to {}", modules.len(), folder.0.display());
    Ok(())
}

pub fn check() -> Result<()> {
    const ADVICE: &str = "run `cargo xtask ptx`";
    let folder = shipped();
    ensure!(folder.is_fresh(), "the shipped PTX is from other source: {ADVICE}");
    let modules = from_source(&Filter::default())?;
    check_no_local_arrays(&modules)?;
    ensure!(folder.list()?.iter().eq(modules.keys()), "the set of modules differs: {ADVICE}");
    for (id, text) in &modules {
        ensure!(folder.read(id)? == *text, "{} is stale: {ADVICE}", id.name);
    }
    println!("all {} modules match the source", modules.len());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::Filter;

    #[test]
    fn a_filter_matches_parts_in_order() {
        let filter = Filter { only: vec!["adaptive*-u32-keys".into(), "zip".into()] };
        assert!(filter.accepts("adaptive-finish-u32-keys-8-29-80") && filter.accepts("zip-zip-8"));
        assert!(
            !filter.accepts("adaptive-finish-u64-keys") && !filter.accepts("-u32-keys-adaptive")
        );
    }
}
