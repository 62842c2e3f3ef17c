/* What is known about each kernel that has been recorded, so that a warm loop asks CUDA nothing. */
#ifndef STF_LIB_RECORD_SIGNATURES_H
#define STF_LIB_RECORD_SIGNATURES_H

#include "lib/backend/backend.h"

struct stfi_signature {
    const void *kernel; /* as the caller names it: a stub or a handle */
    struct stfi_kernel_info info;
    struct stfi_buffer prepared; /* the special launches that the back end has readied it for */
};

/* An open-addressed table. All zero is an empty one. */
struct stfi_signatures {
    struct stfi_signature *slots;
    size_t capacity; /* a power of two */
    size_t count;
    struct stfi_signature *last; /* found most recently */
};

/* The kernel's signature, which the back end is asked for on first sight. It is valid until the
 * next call. */
stf_status stfi_signatures_find(struct stfi_signatures *signatures, struct stfi_backend *backend,
                                const stf_function *function, struct stfi_signature **signature);

/* As the back end's prepare_launch, which it calls only for a launch that it has not seen. */
stf_status stfi_signature_prepare(struct stfi_signature *signature, struct stfi_backend *backend,
                                  size_t threads, size_t shared_bytes,
                                  struct stfi_attributes attributes, size_t *max_blocks);

void stfi_signatures_clear(struct stfi_signatures *signatures);

/* The parts of stf_function's signature_; stf/signature.hpp makes it. */
static inline uint32_t stfi_declared_param_count(const stf_function *function) {
    return (uint32_t)(function->signature_ & 0xffff) - 1; /* 0 becomes STFI_UNKNOWN_COUNT */
}

static inline uint64_t stfi_declared_non_pointers(const stf_function *function) {
    return function->signature_ >> 16;
}

#endif
