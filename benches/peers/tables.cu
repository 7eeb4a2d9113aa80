// Two sorts of a table's rows by CUB, as a shared library for the comparison.

#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>

#include <cstdint>

// The same layout as `Call` in `src/peers/tables.rs`.
struct Call {
    uint64_t *keys[2];
    uint32_t *rows[2];
    const int *offsets;
    const uint8_t *bytes;
    void *scratch;
    size_t scratch_bytes; // Set when `scratch` is null.
    cudaStream_t stream;
    int len;
    int end_bit;
    int result; // Which of the two buffers holds the rows.
};

extern "C" int cub_packed(Call *c) {
    cub::DoubleBuffer<uint64_t> keys(c->keys[0], c->keys[1]);
    cub::DoubleBuffer<uint32_t> rows(c->rows[0], c->rows[1]);
    cudaError_t status = cub::DeviceRadixSort::SortPairs(
        c->scratch, c->scratch_bytes, keys, rows, c->len, 0, c->end_bit, c->stream);
    c->result = rows.selector;
    return status;
}

struct ByString {
    const int *offsets;
    const uint8_t *bytes;

    __device__ bool operator()(uint32_t a, uint32_t b) const {
        const uint8_t *x = bytes + offsets[a], *y = bytes + offsets[b];
        int x_len = offsets[a + 1] - offsets[a], y_len = offsets[b + 1] - offsets[b];
        for (int i = 0; i < min(x_len, y_len); i++) {
            if (x[i] != y[i]) return x[i] < y[i];
        }
        return x_len < y_len;
    }
};

extern "C" int cub_merge_strings(Call *c) {
    return cub::DeviceMergeSort::StableSortKeys(
        c->scratch, c->scratch_bytes, c->rows[0], c->len, ByString{c->offsets, c->bytes}, c->stream);
}
