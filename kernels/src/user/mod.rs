//! Users' functions: the macros that declare them, and the kernels that apply them to each element.
//! The macros instantiate kernels in the user's own crate, whose build script compiles them.

mod function;
pub mod layout;
mod macros;
pub mod map;

pub use bytemuck::Pod;
pub use function::Function;
