//! Lays out the arrays of an operation in its scratch.

/// Each array in the scratch starts on a cache line.
pub(crate) const ALIGNMENT: u64 = 128;

/// Where a plan puts its scratch arrays.
#[derive(Clone, Copy)]
pub(crate) enum Placement<'a> {
    /// One after another, in a block of memory at this address. It need not be aligned.
    Packed(u64),
    /// Each at the next of these addresses, so that a test can give each array its own bounds. Arrays
    /// beyond the list get made-up addresses, which serve to learn their sizes.
    Separate(&'a [u64]),
}

impl Placement<'_> {
    /// For a plan that is made only for its size or its kernels, and is never queued.
    pub const NOWHERE: Self = Self::Packed(0);
}

/// An address, and the number of bytes that start there.
pub(super) type Extent = (u64, usize);

/// A stack allocator over the scratch.
pub(super) struct Scratch<'a> {
    base: u64,
    pub used: u64,
    peak: u64,
    addresses: Option<&'a [u64]>,
    /// Every array taken so far. They are listed only under [`Placement::Separate`].
    pub arrays: Vec<Extent>,
}

impl<'a> Scratch<'a> {
    pub fn new(placement: Placement<'a>) -> Self {
        let (start, addresses) = match placement {
            Placement::Packed(start) => (start, None),
            Placement::Separate(addresses) => (0, Some(addresses)),
        };
        // Kernels take a null array for a missing one, so even a made-up address must not be zero.
        let base = start.max(1).next_multiple_of(ALIGNMENT);
        Self { base, used: 0, peak: 0, addresses, arrays: Vec::new() }
    }

    /// The size of a block that holds the packed arrays, however it is aligned.
    pub fn bytes(&self) -> usize {
        if self.peak == 0 { 0 } else { (self.peak + ALIGNMENT) as usize }
    }

    /// Returns the address of a new array.
    pub fn take(&mut self, bytes: u64) -> u64 {
        let packed = self.base + self.used;
        self.used += bytes.next_multiple_of(ALIGNMENT);
        self.peak = self.peak.max(self.used);
        let Some(addresses) = self.addresses else { return packed };
        let address = addresses.get(self.arrays.len()).copied().unwrap_or(packed);
        self.arrays.push((address, bytes as usize));
        address
    }

    /// The current position, for [`taken_since`](Self::taken_since).
    pub fn mark(&self) -> (u64, usize) {
        (self.used, self.arrays.len())
    }

    /// The memory of the arrays taken since `mark`. If they are packed, it is one extent.
    pub fn taken_since(&self, (used, arrays): (u64, usize)) -> impl Iterator<Item = Extent> {
        let packed = (self.base + used, (self.used - used) as usize);
        let packed = self.addresses.is_none().then_some(packed);
        packed.into_iter().chain(self.arrays[arrays..].iter().copied())
    }
}
