//! Operations of a whole warp. All 32 lanes must make the same call.

#[cfg(target_arch = "nvptx64")]
use super::convergent::{
    ALL_LANES, match_any, shuffle_from, shuffle_up_by, shuffle_xor_with, sync_warp, vote_ballot,
};

/// This thread's index in its warp.
pub fn lane() -> u32 {
    super::block::thread_index() % 32
}

/// The bits of the lanes before this one.
pub fn lower_lanes() -> u32 {
    (1 << lane()) - 1
}

/// How many of the `lanes` that a [`ballot`] found come before this one.
pub fn rank(lanes: u32) -> u32 {
    (lanes & lower_lanes()).count_ones()
}

/// Orders the lanes' earlier memory accesses before their later ones.
#[track_caller]
pub fn sync() {
    on_target!(gpu => sync_warp(ALL_LANES), emulator => thread::sync_warp())
}

/// Marks a point that the lanes of a real warp pass together, although correctness must not rely on
/// it. It emits no instruction. The emulator waits here, or it would run each lane far ahead of the next.
#[track_caller]
pub fn in_step() {
    #[cfg(feature = "emulator")]
    gpusort_emulator::thread::exchange(0);
}

/// A bit for each lane whose `vote` is true.
#[track_caller]
pub fn ballot(vote: bool) -> u32 {
    on_target! {
        gpu => vote_ballot(ALL_LANES, vote),
        emulator => thread::exchange(vote.into()).iter().rfold(0, |bits, vote| bits << 1 | vote),
    }
}

/// A bit for each lane that has the same `value`. Its time grows with the number of distinct values.
#[track_caller]
pub fn matches(value: u32) -> u32 {
    on_target! {
        gpu => match_any(ALL_LANES, value),
        emulator => thread::exchange(value).iter().rfold(0, |bits, &other| bits << 1 | u32::from(other == value)),
    }
}

/// The `value` of lane `from`, modulo 32.
#[track_caller]
pub fn shuffle(value: u32, from: u32) -> u32 {
    on_target! {
        gpu => shuffle_from(ALL_LANES, value, from, 31),
        emulator => thread::exchange(value)[from as usize % 32],
    }
}

/// The `value` of the lane `distance` below, or this lane's own if there is none.
#[track_caller]
pub fn shuffle_up(value: u32, distance: u32) -> u32 {
    on_target! {
        gpu => shuffle_up_by(ALL_LANES, value, distance, 0),
        emulator => shuffle(value, lane().checked_sub(distance).unwrap_or(lane())),
    }
}

/// The `value` of the lane whose index differs from this one's in the bits of `mask`.
#[track_caller]
pub fn shuffle_xor(value: u32, mask: u32) -> u32 {
    on_target! {
        gpu => shuffle_xor_with(ALL_LANES, value, mask, 31),
        emulator => shuffle(value, lane() ^ mask),
    }
}
