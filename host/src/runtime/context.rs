//! One GPU, and the kernels that are loaded on it.

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, LazyLock, Mutex};
use std::thread;

use gpusort_kernels::kernel::Info;
use gpusort_kernels::kernel::module::Loading;

use super::staging::Staging;
use super::status_pool::StatusPool;
use crate::driver::{Allocator, Backend, Driver, Handle};
use crate::lock::lock;
use crate::{Error, Result, ptx};

pub(crate) struct Context {
    pub backend: Box<dyn Backend>,
    pub staging: Staging,
    pub(super) status_pool: StatusPool,
    /// The number of live allocations of device memory, for tests.
    pub allocations: AtomicUsize,
    functions: Mutex<HashMap<TypeId, Place<Handle>>>,
    /// Users' modules, by their text.
    modules: Mutex<HashMap<Box<str>, Place<Handle>>>,
}

/// Holds something that is loaded once. It is locked while that happens, so other threads wait.
type Place<T> = Arc<Mutex<Option<T>>>;

fn fill<T: Copy>(place: &Place<T>, load: impl FnOnce() -> Result<T>) -> Result<T> {
    let mut place = lock(place);
    place.map_or_else(|| Ok(*place.insert(load()?)), Ok)
}

impl Context {
    pub fn new(backend: Box<dyn Backend>) -> Result<Arc<Self>> {
        let (staging, status_pool, allocations, functions, modules) = Default::default();
        let context = Self { backend, staging, status_pool, allocations, functions, modules };
        // Allocate the first page of statuses now, so that the first operation does not have to.
        let slot = context.status_pool.take(&*context.backend)?;
        // SAFETY: no work has been given the slot.
        unsafe { context.status_pool.give_back(slot) };
        Ok(Arc::new(context))
    }

    /// The process's one context for a GPU, so that each kernel is loaded once.
    pub fn shared(driver: Driver, ordinal: usize) -> Result<Arc<Self>> {
        type Contexts = HashMap<(Driver, usize), Arc<Context>>;
        static CONTEXTS: LazyLock<Mutex<Contexts>> = LazyLock::new(Mutex::default);
        let mut contexts = lock(&CONTEXTS);
        if let Some(context) = contexts.get(&(driver, ordinal)) {
            return Ok(context.clone());
        }
        let context = Self::new(driver.open(ordinal, Allocator::StreamOrdered)?)?;
        contexts.insert((driver, ordinal), context.clone());
        Ok(context)
    }

    /// Checks that something of `other` can be used here.
    pub fn check_same(&self, other: &Self, what: &'static str) -> Result<()> {
        if std::ptr::eq(self, other) { Ok(()) } else { Err(Error::WrongDevice { what }) }
    }

    /// The module with this text, which is compiled only once. `name` is for errors.
    pub fn module(&self, name: &str, ptx: &str) -> Result<Handle> {
        let place = lock(&self.modules).entry(ptx.into()).or_default().clone();
        fill(&place, || self.backend.compile(name, ptx.as_bytes(), Loading::WholeProgram))
            .inspect_err(|_| _ = lock(&self.modules).remove(ptx))
    }

    fn load(&self, kernel: &Info) -> Result<Handle> {
        self.backend.load(kernel, &|| match kernel.user {
            Some((ptx, name)) => self.module(name, ptx),
            None => self.library_module(kernel),
        })
    }

    /// Loads the cubin of one of our kernels, or else compiles its PTX. A driver refuses the cubins of
    /// a newer toolkit than itself, so the PTX also serves when a cubin fails to load.
    fn library_module(&self, kernel: &Info) -> Result<Handle> {
        let (name, capability) = (kernel.module(), self.backend.device().capability);
        if let Some(cubin) = ptx::cubin(kernel, capability)
            && let Ok(module) = self.backend.compile(&name, &cubin, Loading::WholeProgram)
        {
            return Ok(module);
        }
        let text = ptx::text(kernel, capability)?;
        self.backend.compile(&name, &text, Loading::for_capability(capability))
    }

    pub fn is_loaded(&self, kernel: &Info) -> bool {
        lock(&self.functions).contains_key(&(kernel.id)())
    }

    /// The function of each kernel, in order. New ones are compiled side by side.
    pub fn functions(&self, kernels: &[&Info]) -> Result<Vec<Handle>> {
        let places: Vec<_> = {
            let mut functions = lock(&self.functions);
            kernels
                .iter()
                .map(|kernel| functions.entry((kernel.id)()).or_default().clone())
                .collect()
        };
        let get = |i: usize| fill(&places[i], || self.load(kernels[i]));
        let is_first_use =
            |&i: &usize| !places[..i].iter().any(|place| Arc::ptr_eq(place, &places[i]));
        let missing: Vec<_> = (0..kernels.len())
            .filter(|&i| lock(&places[i]).is_none())
            .filter(is_first_use)
            .collect();
        if missing.len() > 1 {
            // Whatever fails here is tried again below, and reported there.
            thread::scope(|scope| {
                missing
                    .iter()
                    .for_each(|&i| _ = thread::Builder::new().spawn_scoped(scope, move || get(i)));
            });
        }
        (0..kernels.len()).map(get).collect()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.staging.free(&*self.backend);
        // SAFETY: each status holds its context, so none is left.
        unsafe { self.status_pool.free(&*self.backend) };
    }
}
