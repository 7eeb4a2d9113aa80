//! Keys that are cut from real source code.

use std::io;
use std::path::Path;

use rayon::prelude::*;

use crate::TestKey;

/// The first 64 MiB of the source files in a folder, joined in the order of their paths.
pub struct Text(Vec<u8>);

impl Text {
    const BYTES: usize = 64 << 20;
    const EXTENSIONS: [&str; 12] =
        ["c", "cc", "cpp", "cu", "cuh", "go", "h", "hpp", "java", "js", "py", "rs"];

    /// Reads the source files under `folder`. It fails if they have less than 64 MiB.
    pub fn read(folder: &Path) -> io::Result<Self> {
        let mut text = Vec::new();
        for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
            let entry = entry?;
            let extension = entry.path().extension().unwrap_or_default();
            if entry.file_type().is_file()
                && Self::EXTENSIONS.iter().any(|known| extension == *known)
            {
                text.extend(std::fs::read(entry.path())?);
            }
            if text.len() >= Self::BYTES {
                text.truncate(Self::BYTES);
                return Ok(Self(text));
            }
        }
        let (folder, mib) = (folder.display(), text.len() >> 20);
        Err(io::Error::other(format!("{folder} has {mib} MiB of source code, and 64 are needed")))
    }

    /// Makes each key from the bytes at its index, big-endian. The text wraps around at its end.
    pub fn fill<K: TestKey>(&self, keys: &mut [K]) {
        let byte = |at: usize| u128::from(self.0[at % Self::BYTES]);
        keys.par_iter_mut().enumerate().for_each(|(i, key)| {
            *key = K::of_bits((i..i + size_of::<K>()).fold(0, |bits, at| bits << 8 | byte(at)));
        });
    }
}

#[cfg(test)]
mod tests {
    use super::Text;

    #[test]
    fn keys_overlap_and_are_big_endian() {
        let mut keys = [0u32; 2];
        Text(b"abcde".into()).fill(&mut keys);
        assert_eq!(keys, [*b"abcd", *b"bcde"].map(u32::from_be_bytes));
    }
}
