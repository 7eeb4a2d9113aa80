//! Kernels as the host sees them.

use std::any::TypeId;
use std::marker::PhantomData;
use std::ops::Deref;

use crate::kernel::{Kernel, Name};
use crate::simt::{Arena, Shape};

/// A kernel that takes parameters of type `P`.
#[derive(Clone, Copy)]
pub struct Entry<P>(Info, PhantomData<fn(P)>);

/// What it takes to compile, load and launch one kernel.
#[derive(Clone, Copy)]
pub struct Info {
    /// The name of its [`Kernel`] type.
    pub name: Name,
    /// That type.
    pub id: fn() -> TypeId,
    /// For a kernel around a user's function, its PTX and its name there.
    pub user: Option<(&'static str, &'static str)>,
    /// The size of its parameters.
    pub params_bytes: usize,
    /// Threads in a block.
    pub threads: u32,
    /// Keys that a block holds at once.
    pub tile: u32,
    /// The most registers that a thread may use.
    pub registers: u32,
    /// The shared memory that a block needs.
    pub shared_bytes: fn() -> u32,
    /// Runs one thread on the emulator. The argument must point to the parameters.
    #[cfg(feature = "emulator")]
    pub emulate: unsafe fn(*const u8),
}

impl<P: Copy> Entry<P> {
    /// Describes kernel `K`.
    pub const fn of<K: Kernel<Params = P>>() -> Self {
        let info = Info {
            name: K::NAME,
            id: TypeId::of::<K>,
            user: None,
            params_bytes: size_of::<P>(),
            threads: K::Shape::THREADS,
            tile: K::Shape::TILE,
            registers: K::Shape::REGISTERS,
            shared_bytes: || {
                let mut arena = Arena::default();
                K::carve(&mut arena);
                arena.bytes()
            },
            #[cfg(feature = "emulator")]
            // SAFETY: the caller passes a `P`.
            emulate: |params| crate::kernel::start::<K>(&unsafe { params.cast::<P>().read_unaligned() }),
        };
        Self(info, PhantomData)
    }

    /// Describes kernel `K`, which is number `number` of a user's `code`.
    pub const fn of_user<K: Kernel<Params = P>, const N: usize>(
        code: UserCode<N>,
        number: usize,
    ) -> Self {
        Self(Info { user: Some((code.ptx, code.names[number])), ..Self::of::<K>().0 }, PhantomData)
    }
}

/// What a user's build script compiled for one function.
#[derive(Clone, Copy)]
pub struct UserCode<const KERNELS: usize> {
    /// The module of the whole crate.
    pub ptx: &'static str,
    /// The function's kernels in it.
    pub names: [&'static str; KERNELS],
}

impl<P> Deref for Entry<P> {
    type Target = Info;

    fn deref(&self) -> &Info {
        &self.0
    }
}

impl Info {
    /// The name of the kernel's PTX module.
    pub fn module(&self) -> String {
        self.name.module()
    }
}
