//! Hashes the kernel source, so that the host crate can tell whether its PTX is stale.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut hash = crc32fast::Hasher::new();
    for path in glob::glob("src/**/*.rs")? {
        // By line, so that a checkout's line endings do not matter.
        for line in std::fs::read_to_string(path?)?.lines() {
            hash.update(line.as_bytes());
            hash.update(b"\n");
        }
    }
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=SOURCE_HASH={:08x}", hash.finalize());
    Ok(())
}
