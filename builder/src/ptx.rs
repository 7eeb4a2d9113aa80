//! The last touches to rustc's PTX: what Rust has no way to say.

use crate::{Entry, Error};

/// The symbol at which a block's shared memory starts.
const SHARED: &str = ".extern .shared .align 16 .b8 dynamic_shared[];";

/// Kernels around a comparator that need several loads in flight. Unless it is told how many
/// registers it may have, the assembler saves them by waiting for each load in turn.
const CAPPED: [&str; 2] = ["_place", "_search"];

/// Drops comments and indentation, declares shared memory, and lets `edit` replace each other line.
fn rewrite(ptx: &str, mut edit: impl FnMut(&str) -> Option<String>) -> String {
    let lines = ptx.lines().map(|line| line.split("//").next().unwrap_or_default().trim());
    let rewritten = lines.filter(|line| !line.is_empty()).map(|line| match edit(line) {
        Some(edited) => edited + "\n",
        None if line.starts_with(".address_size") => format!("{line}\n{SHARED}\n"),
        None => format!("{line}\n"),
    });
    rewritten.collect()
}

/// Finishes the module of one kernel, with its register cap and a request to leave the remaining
/// loops rolled.
pub(crate) fn finish(ptx: &str, entry: &Entry) -> Result<String, Error> {
    let (mut kernels, mut in_signature) = (0, false);
    let finished = rewrite(ptx, |line| {
        if line.contains(".entry ") {
            (kernels, in_signature) = (kernels + 1, true);
        }
        (line == "{" && std::mem::take(&mut in_signature))
            .then(|| format!(".maxnreg {}\n.pragma \"nounroll\";\n{{", entry.registers))
    });
    if kernels == 1 && !finished.contains(".func") {
        Ok(finished)
    } else {
        Err(Error::NotOneKernel { module: entry.module.clone() })
    }
}

/// Finishes a module of users' functions. Each kernel's parameters start with the address of a word.
/// A panic sets that word to one and ends its thread, where a `trap` would ruin the whole context.
///
/// The address waits in shared memory, so that functions which were not inlined can find it.
pub(crate) fn finish_functions(ptx: &str) -> Result<String, Error> {
    const ON_PANIC: &str = "{\n.reg .u64 word;\nld.relaxed.cta.shared.u64 word, [panic_word];\n\
        st.relaxed.sys.global.u32 [word], 1;\n}\nexit;";
    let (mut kernel, mut missing) = (None, None);
    let finished = rewrite(ptx, |line| {
        let name = || line.trim_end_matches('(').rsplit(' ').next().map(str::to_owned);
        match line {
            _ if line.starts_with(".extern .func") => missing = name(),
            _ if line.contains(".entry ") => kernel = name(),
            _ if line.starts_with(".address_size") => {
                return Some(format!("{line}\n{SHARED}\n.shared .align 8 .u64 panic_word;"));
            }
            _ if line.starts_with("trap;") => return Some(ON_PANIC.into()),
            "{" => {
                return kernel.take().map(|kernel| {
                    let is_capped = CAPPED.iter().any(|ending| kernel.ends_with(ending));
                    let cap = if is_capped { ".maxnreg 80\n" } else { "" };
                    format!(
                        "{cap}{{\n{{\n.reg .u64 word;\nld.param.u64 word, [{kernel}_param_0];\n\
                         st.relaxed.cta.shared.u64 [panic_word], word;\n}}"
                    )
                });
            }
            _ => {}
        }
        None
    });
    missing.map_or(Ok(finished), |symbol| Err(Error::Unavailable { symbol }))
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

    #[test]
    fn users_kernels_never_trap() {
        let ptx = finish_functions(".visible .entry k(\n)\n{\n\ttrap; exit;\n}\n").unwrap();
        assert!(!ptx.contains("trap") && ptx.contains("[k_param_0]") && ptx.contains("exit;"));
    }

    #[test]
    fn names_a_missing_function() {
        let error = finish_functions(".extern .func  (.param .b32 func_retval0) fmodf\n(\n");
        assert!(matches!(error, Err(Error::Unavailable { symbol }) if symbol == "fmodf"));
    }
}
