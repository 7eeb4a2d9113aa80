//! Runs dependent steps in one launch, with no need for all its blocks to be resident.
//!
//! A grid barrier waits for every block, so it can hang if other work holds a multiprocessor. Here
//! blocks take a phase's jobs by ticket, and wait for the count of finished jobs. A block then
//! waits only for blocks that are running. One that starts late finds no jobs, and catches up.

use crate::simt::{Block, Global, Shape, Shared, poll};

/// A phase has at most this many jobs for each block. More would balance the load better, but each
/// costs a round trip to L2.
const JOBS_PER_BLOCK: u32 = 8;

/// Two arrays with a word for each phase, and one more. They must be zero at the launch.
#[derive(Clone, Copy)]
pub struct PhaseCounters {
    /// The tickets that were taken.
    pub tickets: Global<u32>,
    /// The jobs that have finished.
    pub finished: Global<u32>,
}

/// One thread's view of the phases. Every block must run the same phases, with the same counts.
pub struct Phases {
    counters: PhaseCounters,
    mailbox: Shared<u32>,
    phase: u32,
    /// The block's first ticket for this phase. It is taken while the block waits for the last one.
    ticket: u32,
}

impl Phases {
    /// Takes the first ticket. Nothing else may use the two words of `mailbox`. Includes a barrier.
    pub fn begin<S: Shape>(block: Block<S>, counters: PhaseCounters, mailbox: Shared<u32>) -> Self {
        let [ticket] = block.reserve(mailbox, counters.tickets, [(0u32, 1)]);
        Self { counters, mailbox, phase: 0, ticket }
    }

    /// This block's share of a phase with `count` items. The loop over it must run to its end, which
    /// comes once every block's share is done. What they wrote is then visible to all. Ends with a
    /// barrier.
    pub fn share<S: Shape>(&mut self, block: Block<S>, count: u32) -> impl Iterator<Item = u32> {
        // Job `j` has every `jobs`-th item from `j` on.
        let jobs = count.min(JOBS_PER_BLOCK * block.count());
        let mut has_job = self.ticket < jobs;
        let mut item = if has_job { self.ticket } else { count };
        core::iter::from_fn(move || {
            if item >= count {
                // These barriers extend thread 0's release and acquire to the rest of the block.
                block.sync();
                if block.thread() == 0 {
                    self.advance(has_job, jobs);
                }
                block.sync();
                (item, has_job) = (self.mailbox.load(0), true);
                if item >= jobs {
                    (self.phase, self.ticket) = (self.phase + 1, self.mailbox.load(1));
                    return None;
                }
            }
            item += jobs;
            Some(item - jobs)
        })
    }

    /// Reports the block's job as finished, and posts the next one. If there is none, posts the first ticket
    /// of the next phase too, and waits for this one to end.
    fn advance(&self, has_job: bool, jobs: u32) {
        let PhaseCounters { tickets, finished } = self.counters;
        let (tickets, finished) = (tickets.skip(self.phase), finished.skip(self.phase));
        let mut job = jobs;
        if has_job {
            job = tickets.fetch_add(1);
            finished.increment_release();
        }
        self.mailbox.store(0, job);
        if job >= jobs {
            let ticket = tickets.skip(1u32).fetch_add(1);
            // An acquire invalidates the L1 cache, so poll with relaxed loads first. The acquire's
            // value decides the second loop: some assemblers delete a load whose value is unused.
            while finished.load_relaxed() < jobs {
                poll();
            }
            while finished.load_acquire() < jobs {
                poll();
            }
            self.mailbox.store(1, ticket);
        }
    }
}
