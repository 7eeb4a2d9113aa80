// CUB's merge and reduction by key, as a shared library for the comparison.
//
// As in CUB, a call with no scratch only sets `scratch_bytes`. The type is `Entry` in `src/peers/after.rs`.

#include <cub/device/device_merge.cuh>
#include <cub/device/device_reduce.cuh>

#include <cstdint>

// The arrays are the two halves of the input, and the output.
extern "C" int merge_u64(void *scratch, size_t *scratch_bytes, void *const *arrays, int len, cudaStream_t stream) {
    return cub::DeviceMerge::MergeKeys(scratch, *scratch_bytes, (const uint64_t *)arrays[0], len / 2,
        (const uint64_t *)arrays[1], len - len / 2, (uint64_t *)arrays[2], cuda::std::less<>(), stream);
}

// The arrays are the keys, the values, the key of each run, its sum, and the number of runs.
extern "C" int reduce_by_key_u32_f32(
    void *scratch, size_t *scratch_bytes, void *const *arrays, int len, cudaStream_t stream) {
    return cub::DeviceReduce::ReduceByKey(scratch, *scratch_bytes, (const uint32_t *)arrays[0],
        (uint32_t *)arrays[2], (const float *)arrays[1], (float *)arrays[3], (int *)arrays[4],
        cuda::std::plus<>(), len, stream);
}
