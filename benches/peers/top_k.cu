// The top-k of CUB and of FlashInfer in their best forms, as a shared library for the comparison.

#define CUB_DISABLE_TOPK_UNSUPPORTED_ARCH_ASSERT
#include <cub/device/device_batched_topk.cuh>
#include <cub/device/device_topk.cuh>
#include <cuda/iterator>
#include <cuda/stream>
#include <cuda_bf16.h>
#include <flashinfer/math.cuh>
#include <flashinfer/topk.cuh>

namespace execution = cuda::execution;

// The same layout as `Call` in `src/peers/top_k.rs`.
struct Call {
    void *keys;
    void *best;
    int *indices;
    void *scratch; // Zeroed before the first call, which FlashInfer requires.
    size_t scratch_bytes;
    cudaStream_t stream;
    int rows;
    int width;
    int k;
};

template <class T> struct RowStart {
    T *first;
    long pitch;
    __host__ __device__ T *operator()(long row) const { return first + row * pitch; }
};

template <class T> static auto row_starts(void *first, long pitch) {
    return cuda::make_transform_iterator(cuda::counting_iterator<long>(0), RowStart<T>{(T *)first, pitch});
}

// CUB picks its kernel by bounds on the width and on k that are known at compile time.
template <class K, int MAX_WIDTH, int MAX_K, class... Required>
static int batched(Call *c, Required... required) {
    auto positions = cuda::make_constant_iterator(cuda::counting_iterator<int>(0));
    return cub::DeviceBatchedTopK::MaxPairs(
        c->scratch, c->scratch_bytes, row_starts<K>(c->keys, c->width), row_starts<K>(c->best, c->k),
        positions, row_starts<int>(c->indices, c->k),
        cuda::args::immediate{c->width, cuda::args::bounds<1, MAX_WIDTH>()},
        cuda::args::immediate{c->k, cuda::args::bounds<1, MAX_K>()}, c->rows,
        cuda::std::execution::env{execution::require(required...), cuda::stream_ref{c->stream}});
}

static bool is_short(Call *c) { return c->width <= 256 && c->k <= 8; }

// Sorted, with ties to the lowest index. The kernel for short rows cannot break ties, and is excused.
template <class K> static int cub_sorted(Call *c) {
    using namespace execution;
    if (is_short(c))
        return batched<K, 256, 8>(c, determinism::not_guaranteed, tie_break::unspecified, output_ordering::sorted);
    return c->k <= 64
        ? batched<K, 1 << 18, 64>(c, determinism::gpu_to_gpu, tie_break::prefer_smaller_index, output_ordering::sorted)
        : batched<K, 1 << 18, 2048>(c, determinism::gpu_to_gpu, tie_break::prefer_smaller_index, output_ordering::sorted);
}

template <class K> static int cub_unsorted(Call *c) {
    using namespace execution;
    return is_short(c)
        ? batched<K, 256, 8>(c, determinism::not_guaranteed, tie_break::unspecified, output_ordering::unsorted)
        : batched<K, 1 << 18, 2048>(c, determinism::not_guaranteed, tie_break::unspecified, output_ordering::unsorted);
}

template <class K> static int cub_one_row(Call *c) {
    using namespace execution;
    auto required = require(determinism::not_guaranteed, output_ordering::unsorted);
    return cub::DeviceTopK::MaxPairs(
        c->scratch, c->scratch_bytes, (K *)c->keys, (K *)c->best, cuda::counting_iterator<int>(0), c->indices,
        c->width, c->k, cuda::std::execution::env{required, cuda::stream_ref{c->stream}});
}

template <class K> static int flashinfer_unsorted(Call *c) {
    using namespace flashinfer::sampling;
    return TopKDispatch<K, int>((K *)c->keys, c->indices, (K *)c->best, c->rows, c->k, c->width,
        (RadixRowState *)c->scratch, false, false, TopKTieBreak::None, c->stream);
}

#define ENTRIES(function) \
    extern "C" int function##_f32(Call *c) { return function<float>(c); } \
    extern "C" int function##_bf16(Call *c) { return function<__nv_bfloat16>(c); }

ENTRIES(cub_sorted)
ENTRIES(cub_unsorted)
ENTRIES(cub_one_row)
ENTRIES(flashinfer_unsorted)
