//! Barriers, votes and shuffles. These are LLVM's convergent intrinsics, because LLVM may duplicate
//! inline PTX into both arms of a branch.

pub const ALL_LANES: u32 = u32::MAX;

unsafe extern "unadjusted" {
    #[link_name = "llvm.nvvm.barrier0.or"]
    pub fn barrier_or(vote: u32) -> u32;
    #[link_name = "llvm.nvvm.bar.warp.sync"]
    pub fn sync_warp(lanes: u32);
    #[link_name = "llvm.nvvm.vote.ballot.sync"]
    pub fn vote_ballot(lanes: u32, vote: bool) -> u32;
    #[link_name = "llvm.nvvm.match.any.sync.i32"]
    pub fn match_any(lanes: u32, value: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    pub fn shuffle_from(lanes: u32, value: u32, from: u32, last_lane: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.up.i32"]
    pub fn shuffle_up_by(lanes: u32, value: u32, distance: u32, first_lane: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.bfly.i32"]
    pub fn shuffle_xor_with(lanes: u32, value: u32, mask: u32, last_lane: u32) -> u32;
}
