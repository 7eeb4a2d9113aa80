//! One GPU, and the kernels that are loaded on it.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;

use gpusort_kernels::entry::Info;

use crate::driver::{Backend, Driver, Function, Handle, Object};
use crate::{Error, Result, ptx};

/// Locks a mutex whose contents stay valid even if a holder panics.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) struct Context {
    pub backend: Box<dyn Backend>,
    /// A place for each kernel that was asked for, locked while it loads.
    functions: Mutex<HashMap<&'static str, Arc<Mutex<Option<Function>>>>>,
}

impl Context {
    pub fn new(backend: Box<dyn Backend>) -> Arc<Self> {
        Arc::new(Self { backend, functions: Mutex::default() })
    }

    /// The process's one context for a GPU, so that each kernel is loaded once.
    pub fn shared(driver: Driver, ordinal: usize) -> Result<Arc<Self>> {
        type Contexts = HashMap<(Driver, usize), Arc<Context>>;
        static CONTEXTS: LazyLock<Mutex<Contexts>> = LazyLock::new(Mutex::default);
        let mut contexts = lock(&CONTEXTS);
        if let Some(context) = contexts.get(&(driver, ordinal)) {
            return Ok(context.clone());
        }
        let context = Self::new(driver.open(ordinal)?);
        contexts.insert((driver, ordinal), context.clone());
        Ok(context)
    }

    /// Checks that something of `other` can be used here.
    pub fn check_same(&self, other: &Self, what: &'static str) -> Result<()> {
        if std::ptr::eq(self, other) { Ok(()) } else { Err(Error::WrongDevice { what }) }
    }

    /// The function of each kernel, in order. New ones are compiled side by side.
    pub fn functions(&self, kernels: &[&Info]) -> Result<Vec<Function>> {
        let places: Vec<_> = {
            let mut functions = lock(&self.functions);
            kernels
                .iter()
                .map(|kernel| functions.entry((kernel.path)()).or_default().clone())
                .collect()
        };
        let get = |i: usize| {
            let (kernel, mut place) = (kernels[i], lock(&places[i]));
            match *place {
                Some(function) => Ok(function),
                None => {
                    Ok(*place.insert(self.backend.load(kernel, &|| ptx::text(&kernel.module()))?))
                }
            }
        };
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

/// A stream, event or graph that is destroyed on drop.
pub(crate) struct Owned {
    pub context: Arc<Context>,
    pub handle: Handle,
    object: Object,
}

impl Owned {
    pub fn stream(context: &Arc<Context>) -> Result<Self> {
        Ok(Self {
            handle: context.backend.create_stream()?,
            context: context.clone(),
            object: Object::Stream,
        })
    }

    pub fn event(context: &Arc<Context>) -> Result<Self> {
        Ok(Self {
            handle: context.backend.create_event()?,
            context: context.clone(),
            object: Object::Event,
        })
    }

    /// Ends the capture on `stream`.
    pub fn graph(stream: &Self) -> Result<Self> {
        let context = stream.context.clone();
        Ok(Self {
            handle: context.backend.end_capture(stream.handle)?,
            context,
            object: Object::Graph,
        })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        self.context.backend.destroy(self.object, self.handle);
    }
}
