/* What is known about each kernel that has been recorded, so that a warm loop asks CUDA nothing. */
#ifndef STF_LIB_RECORD_SIGNATURES_H
#define STF_LIB_RECORD_SIGNATURES_H

#include "lib/exec/gpu.h"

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
};

/* The kernel's slot, or the empty one where it belongs. The table must have slots. */
static inline struct stfi_signature *stfi_signatures_probe(const struct stfi_signatures *signatures,
                                                           const void *kernel) {
    for (size_t index = (uintptr_t)kernel * 0x9e3779b97f4a7c15U >> 32;; index++) {
        struct stfi_signature *slot = &signatures->slots[index & (signatures->capacity - 1)];
        if (slot->kernel == kernel || !slot->kernel)
            return slot;
    }
}

/* NULL for a kernel that has not been seen. */
static inline struct stfi_signature *stfi_signatures_known(const struct stfi_signatures *signatures,
                                                           const void *kernel) {
    struct stfi_signature *slot =
        signatures->count ? stfi_signatures_probe(signatures, kernel) : NULL;
    return slot && slot->kernel ? slot : NULL;
}

/* The kernel's signature, which the back end is asked for on first sight. It is valid until the
 * next call. */
stf_status stfi_signatures_find(struct stfi_signatures *signatures, struct stfi_backend *backend,
                                const stf_function *function, struct stfi_signature **signature);

/* As the back end's stfi_gpu_prepare_launch, which it calls only for a launch that it has not seen.
 */
stf_status stfi_signature_prepare(struct stfi_signature *signature, struct stfi_backend *backend,
                                  size_t threads, size_t shared_bytes,
                                  struct stfi_attributes attributes, size_t *max_blocks);

void stfi_signatures_clear(struct stfi_signatures *signatures);

static inline uint32_t stfi_declared_param_count(const stf_function *function) {
    return function->signature_ ? function->signature_->count : STFI_UNKNOWN_COUNT;
}

static inline uint64_t stfi_declared_non_pointers(const stf_function *function) {
    return function->signature_ ? function->signature_->non_pointers : 0;
}

#endif
