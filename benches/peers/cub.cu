// CUB in its best form, as a shared library for the comparison.

#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <cub/device/device_select.cuh>
#include <cub/version.cuh>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <thrust/equal.h>
#include <thrust/execution_policy.h>

#include <cstdint>
#include <type_traits>

// The same layout as `Call` in `src/peers/cub.rs`.
struct Call {
    void *keys[2];
    void *values[2];
    void *extra; // Offsets, flags, or keys in host memory.
    void *scratch;
    size_t scratch_bytes; // Set when `scratch` is null.
    cudaStream_t stream;
    int len;
    int segments;
    int end_bit;
    int result; // Which of the two buffers holds the result.
};

template <class K, class V> static int sort(Call *c) {
    cub::DoubleBuffer<K> keys((K *)c->keys[0], (K *)c->keys[1]);
    cudaError_t status;
    if constexpr (std::is_void_v<V>) {
        status = cub::DeviceRadixSort::SortKeys(
            c->scratch, c->scratch_bytes, keys, c->len, 0, c->end_bit, c->stream);
    } else {
        cub::DoubleBuffer<V> values((V *)c->values[0], (V *)c->values[1]);
        status = cub::DeviceRadixSort::SortPairs(
            c->scratch, c->scratch_bytes, keys, values, c->len, 0, c->end_bit, c->stream);
    }
    c->result = keys.selector;
    return status;
}

#define SORT(name, K, V) extern "C" int name(Call *call) { return sort<K, V>(call); }

SORT(keys_u8, uint8_t, void)
SORT(keys_u16, uint16_t, void)
SORT(keys_u32, uint32_t, void)
SORT(keys_u64, uint64_t, void)
SORT(keys_u128, __uint128_t, void)
SORT(keys_i8, int8_t, void)
SORT(keys_i16, int16_t, void)
SORT(keys_i32, int32_t, void)
SORT(keys_i64, int64_t, void)
SORT(keys_i128, __int128_t, void)
SORT(keys_f16, __half, void)
SORT(keys_bf16, __nv_bfloat16, void)
SORT(keys_f32, float, void)
SORT(keys_f64, double, void)
SORT(pairs_u32, uint32_t, uint32_t)
SORT(pairs_u64, uint64_t, uint32_t)
SORT(pairs_f32, float, uint32_t)
SORT(pairs_f64, double, uint32_t)

// The three methods for rows and segments. `V` is `void` for a keys-only sort.
template <class K, class V> static int segmented_sort(Call *c) {
    cub::DoubleBuffer<K> keys((K *)c->keys[0], (K *)c->keys[1]);
    const int *offsets = (int *)c->extra;
    cudaError_t status;
    if constexpr (std::is_void_v<V>) {
        status = cub::DeviceSegmentedSort::StableSortKeys(c->scratch, c->scratch_bytes, keys,
            c->len, c->segments, offsets, offsets + 1, c->stream);
    } else {
        cub::DoubleBuffer<V> values((V *)c->values[0], (V *)c->values[1]);
        status = cub::DeviceSegmentedSort::StableSortPairs(c->scratch, c->scratch_bytes, keys, values,
            c->len, c->segments, offsets, offsets + 1, c->stream);
    }
    c->result = keys.selector;
    return status;
}

template <class K, class V> static int segmented_radix_sort(Call *c) {
    cub::DoubleBuffer<K> keys((K *)c->keys[0], (K *)c->keys[1]);
    const int *offsets = (int *)c->extra;
    cudaError_t status;
    if constexpr (std::is_void_v<V>) {
        status = cub::DeviceSegmentedRadixSort::SortKeys(c->scratch, c->scratch_bytes, keys,
            c->len, c->segments, offsets, offsets + 1, 0, c->end_bit, c->stream);
    } else {
        cub::DoubleBuffer<V> values((V *)c->values[0], (V *)c->values[1]);
        status = cub::DeviceSegmentedRadixSort::SortPairs(c->scratch, c->scratch_bytes, keys, values,
            c->len, c->segments, offsets, offsets + 1, 0, c->end_bit, c->stream);
    }
    c->result = keys.selector;
    return status;
}

// One `DeviceRadixSort` for each row. The rows are equally long, so all end in the same buffer.
template <class K, class V> static int radix_sort_each_row(Call *c) {
    Call row = *c;
    row.len = c->len / c->segments;
    int status = 0;
    for (size_t i = 0; i < (c->scratch ? c->segments : 1); i++) {
        for (int buffer = 0; buffer < 2; buffer++) {
            row.keys[buffer] = (K *)c->keys[buffer] + i * row.len;
            if constexpr (!std::is_void_v<V>) row.values[buffer] = (V *)c->values[buffer] + i * row.len;
        }
        status |= sort<K, V>(&row);
    }
    c->scratch_bytes = row.scratch_bytes;
    c->result = row.result;
    return status;
}

#define SEGMENTED(name, K, V) \
    extern "C" int segmented_##name(Call *call) { return segmented_sort<K, V>(call); } \
    extern "C" int segmented_radix_##name(Call *call) { return segmented_radix_sort<K, V>(call); } \
    extern "C" int each_row_##name(Call *call) { return radix_sort_each_row<K, V>(call); }

SEGMENTED(keys_u32, uint32_t, void)
SEGMENTED(pairs_u32, uint32_t, uint32_t)
SEGMENTED(pairs_u64, uint64_t, uint32_t)
SEGMENTED(pairs_f32, float, uint32_t)

struct Record {
    int a, b;
    float c;
};

struct ByA {
    __device__ bool operator()(const Record &x, const Record &y) const { return x.a < y.a; }
};

extern "C" int merge(Call *c) {
    return cub::DeviceMergeSort::StableSortKeys(
        c->scratch, c->scratch_bytes, (Record *)c->keys[0], c->len, ByA(), c->stream);
}

extern "C" int scan(Call *c) {
    c->result = 1;
    return cub::DeviceScan::ExclusiveSum(c->scratch, c->scratch_bytes, (uint32_t *)c->keys[0],
        (uint32_t *)c->keys[1], c->len, c->stream);
}

extern "C" int select_flagged(Call *c) {
    c->result = 1;
    return cub::DeviceSelect::Flagged(c->scratch, c->scratch_bytes, (uint32_t *)c->keys[0],
        (uint8_t *)c->extra, (uint32_t *)c->keys[1], (int *)c->values[1], c->len, c->stream);
}

// Copies from ordinary memory, sorts, and copies back. The device memory is the caller's, and warm.
extern "C" int copy_sort_copy(Call *c) {
    size_t bytes = c->len * sizeof(uint32_t);
    if (c->scratch) cudaMemcpyAsync(c->keys[0], c->extra, bytes, cudaMemcpyHostToDevice, c->stream);
    int status = keys_u32(c);
    if (c->scratch) cudaMemcpyAsync(c->extra, c->keys[c->result], bytes, cudaMemcpyDeviceToHost, c->stream);
    return status | cudaStreamSynchronize(c->stream);
}

extern "C" bool same_bytes(const char *a, const char *b, size_t len, cudaStream_t stream) {
    return thrust::equal(thrust::cuda::par.on(stream), a, a + len, b);
}

extern "C" int cub_version() { return CUB_VERSION; }
