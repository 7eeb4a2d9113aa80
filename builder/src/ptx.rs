//! The last touches to rustc's PTX.

use crate::{Entry, Error};

/// Drops comments and indentation, and adds what Rust has no attribute for: the register cap, and
/// a request to leave the remaining loops rolled.
pub(crate) fn finish(ptx: &str, entry: &Entry) -> Result<String, Error> {
    let lines = ptx.lines().map(|line| line.split("//").next().unwrap_or_default().trim());
    let mut finished = String::new();
    let (mut kernels, mut in_signature) = (0, false);
    for line in lines.filter(|line| !line.is_empty()) {
        if line.contains(".entry ") {
            (kernels, in_signature) = (kernels + 1, true);
        } else if in_signature && line == "{" {
            finished += &format!(".maxnreg {}\n.pragma \"nounroll\";\n", entry.registers);
            in_signature = false;
        }
        finished.extend([line, "\n"]);
    }
    if kernels == 1 && !finished.contains(".func") {
        Ok(finished)
    } else {
        Err(Error::NotOneKernel { module: entry.module.clone() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finished(ptx: &str) -> Result<String, Error> {
        let (module, function, params) = Default::default();
        finish(ptx, &Entry { module, function, params, params_bytes: 4, registers: 40 })
    }

    #[test]
    fn caps_registers_once() {
        let ptx = "// rustc\n.visible .entry k(\n\t.param .u32 p\n) // k\n{\n\t{\n\t}\n\n}\n";
        let expected = ".visible .entry k(\n.param .u32 p\n)\n.maxnreg 40\n.pragma \"nounroll\";\n{\n{\n}\n}\n";
        assert_eq!(finished(ptx).unwrap(), expected);
    }

    #[test]
    fn refuses_a_module_without_a_kernel() {
        assert!(matches!(finished(".version 7.0\n"), Err(Error::NotOneKernel { .. })));
    }
}
