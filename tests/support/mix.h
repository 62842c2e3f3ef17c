/* A task that any mistake shows in. It digests all that it may read, and derives all that it may
 * write from the digest. It works byte by byte, so it suits every shape and element size, and
 * reads before it writes, so its operands may be one datum. Compiles as C, C++ and CUDA. */
#ifndef STF_TESTS_SUPPORT_MIX_H
#define STF_TESTS_SUPPORT_MIX_H

#include <stf/arg.h>

#ifdef __CUDACC__
#define MIX_FUNCTION static inline __host__ __device__
#else
#define MIX_FUNCTION static inline
#endif

#define MIX_MAX_OPERANDS 4
#define MIX_MAX_CELLS 2

struct mix_layout {
    uint32_t element_size;
    uint32_t extent[4];
    uint32_t stride[4];
};

/* It has no padding, so equal tasks have equal bytes. Modes are those of stf_arg_kind.
 * Scratch is written first and read last, and its alignment counts. */
struct mix {
    uint64_t salt;

    /* Memory that the library knows nothing about. The witness takes in every digest, so that even
     * a task whose outputs nothing reads is checked. Only tokens order the uses of a cell. */
    uint64_t *witness;
    uint64_t *cells[MIX_MAX_CELLS];
    uint32_t cell_modes[MIX_MAX_CELLS]; /* 0: unused */

    uint32_t modes[MIX_MAX_OPERANDS];
    struct mix_layout layouts[MIX_MAX_OPERANDS];
};

/* For a fixed `state` no two values give the same result, and the other way round. */
MIX_FUNCTION uint64_t mix_fold(uint64_t state, uint64_t value) {
    state = (state ^ value) * 0x9E3779B97F4A7C15U + 1;
    return state ^ state >> 29;
}

MIX_FUNCTION uint32_t mix_count(const struct mix_layout *layout) {
    return layout->extent[0] * layout->extent[1] * layout->extent[2] * layout->extent[3];
}

MIX_FUNCTION struct mix_layout mix_bytes_layout(uint32_t size) {
    struct mix_layout layout = {1, {size, 1, 1, 1}, {1, size, size, size}};
    return layout;
}

/* In bytes, of the element that is number `index` with the first index fastest. */
MIX_FUNCTION size_t mix_offset(const struct mix_layout *layout, uint32_t index) {
    size_t offset = 0;
    for (int d = 0; d < 4 && index != 0; d++) {
        offset += (size_t)(index % layout->extent[d]) * layout->stride[d];
        index /= layout->extent[d];
    }
    return offset * layout->element_size;
}

MIX_FUNCTION uint64_t mix_read(uint64_t digest, const struct mix_layout *layout,
                               const unsigned char *data) {
    for (uint32_t i = 0, count = mix_count(layout); i < count; i++) {
        const unsigned char *element = data + mix_offset(layout, i);
        for (uint32_t byte = 0; byte < layout->element_size; byte++)
            digest = mix_fold(digest, element[byte]);
    }
    return digest;
}

MIX_FUNCTION uint64_t mix_write(uint64_t digest, const struct mix_layout *layout,
                                unsigned char *data) {
    for (uint32_t i = 0, count = mix_count(layout); i < count; i++) {
        unsigned char *element = data + mix_offset(layout, i);
        for (uint32_t byte = 0; byte < layout->element_size; byte++) {
            digest = mix_fold(digest, byte);
            element[byte] = (unsigned char)digest;
        }
    }
    return digest;
}

/* What tells apart the functions and launch shapes that could run a task. */
MIX_FUNCTION uint64_t mix_identity(uint64_t flavour, uint64_t blocks, uint64_t threads,
                                   uint64_t shared_bytes) {
    return mix_fold(mix_fold(mix_fold(mix_fold(0, flavour), blocks), threads), shared_bytes);
}

MIX_FUNCTION void mix_run(const struct mix *mix, uint64_t identity, unsigned char *const *data,
                          size_t count) {
    uint64_t digest = mix_fold(mix->salt, identity);
    for (size_t i = 0; i < count; i++)
        if (mix->modes[i] == STF_ARG_SCRATCH && mix_count(&mix->layouts[i]) != 0)
            digest = mix_write(digest + (uintptr_t)data[i] % 256, &mix->layouts[i], data[i]);
    for (size_t i = 0; i < MIX_MAX_CELLS; i++)
        if (mix->cell_modes[i] & STF_ARG_IN)
            digest = mix_fold(digest, *mix->cells[i]);
    for (size_t i = 0; i < count; i++)
        if (mix->modes[i] == STF_ARG_IN || mix->modes[i] == STF_ARG_INOUT)
            digest = mix_read(digest, &mix->layouts[i], data[i]);

    for (size_t i = 0; i < count; i++)
        if (mix->modes[i] & STF_ARG_OUT)
            digest = mix_write(digest, &mix->layouts[i], data[i]);
    for (size_t i = 0; i < count; i++)
        if (mix->modes[i] == STF_ARG_SCRATCH)
            digest = mix_read(digest, &mix->layouts[i], data[i]);
    for (size_t i = 0; i < MIX_MAX_CELLS; i++)
        if (mix->cell_modes[i] & STF_ARG_OUT)
            *mix->cells[i] = digest;
    *mix->witness = mix_fold(*mix->witness, digest);
}

#endif
