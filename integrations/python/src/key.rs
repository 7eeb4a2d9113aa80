//! The element types that can be sorted.

/// The type of an array's elements. Booleans are sorted as `U8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyType {
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    Bf16,
    F32,
    F64,
}

/// Evaluates `$body` with `$K` as the Rust type of a [`KeyType`].
macro_rules! with_key {
    ($key:expr, $K:ident => $body:expr) => {
        with_key!(@each $key, $K, $body;
            U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64,
            F16 half::f16, Bf16 half::bf16, F32 f32, F64 f64)
    };
    (@each $key:expr, $K:ident, $body:expr; $($variant:ident $type:ty),*) => {
        match $key {
            $(crate::key::KeyType::$variant => {
                type $K = $type;
                $body
            })*
        }
    };
}

impl KeyType {
    pub fn bytes(self) -> usize {
        with_key!(self, K => size_of::<K>())
    }
}
