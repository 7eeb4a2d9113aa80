//! The PTX that the build script embedded.

use crate::{Error, Result};

/// Each module's name, and its text as a raw DEFLATE stream.
static MODULES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/modules.rs"));

pub(crate) fn text(module: &str) -> Result<Vec<u8>> {
    let failed = |log: String| Error::ModuleLoad { module: module.into(), log };
    let found = MODULES.iter().find(|(name, _)| *name == module);
    let (_, compressed) = found.ok_or_else(|| failed("it is not in this build".into()))?;
    miniz_oxide::inflate::decompress_to_vec(compressed).map_err(|error| failed(error.to_string()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_shipped_kernel_has_a_module_that_stays_in_registers() {
        for kernel in gpusort_kernels::tuning::SHIPPED.kernels() {
            let ptx = String::from_utf8(super::text(&kernel.module()).unwrap()).unwrap();
            let is_capped = ptx.contains(&format!(".maxnreg {}\n", kernel.registers));
            assert!(is_capped, "{}", kernel.module());
            assert!(!ptx.contains(".local"), "{} keeps an array in slow memory", kernel.module());
        }
    }
}
