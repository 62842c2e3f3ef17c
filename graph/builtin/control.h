/* The kernel that steers conditional nodes. This file compiles as C and as CUDA C++, so that its
 * arithmetic can also be checked on a CPU. */
#ifndef STF_GRAPH_BUILTIN_CONTROL_H
#define STF_GRAPH_BUILTIN_CONTROL_H

#include <stdint.h>

#ifdef __CUDACC__
#define STFI_CONTROL_FUNCTION static __device__ __forceinline__
#else
#define STFI_CONTROL_FUNCTION static inline
#endif

#define STFI_CONTROL_KERNEL_NAME "stf_control"

/* The kernel's only parameter. It runs as one thread. Any of the pointers may be NULL. */
struct stfi_control {
    unsigned long long handle; /* the conditional node's, if `steers` */
    int64_t *index;
    const unsigned char *condition;
    int32_t *capped;
    int64_t limit;
    uint32_t condition_size;
    uint32_t advance; /* added to the index; 0 leaves it, unless `resets` */
    uint32_t ahead;   /* how many more iterations must fit under the limit */
    uint8_t resets;
    uint8_t steers;
};

/* Returns whether the body is to run; with `steers`, the kernel sets the handle to that. */
STFI_CONTROL_FUNCTION unsigned stfi_control_step(const struct stfi_control *control) {
    unsigned holds = control->condition ? 0 : 1;
    for (uint32_t i = 0; control->condition && i < control->condition_size; i++)
        holds |= control->condition[i] != 0;
    if (!control->index)
        return holds;
    const int64_t index = control->resets ? 0 : *control->index + control->advance;
    *control->index = index;
    const unsigned goes_on = holds && control->limit - index >= (int64_t)control->ahead;
    if (control->capped && !goes_on)
        *control->capped = (int32_t)holds;
    return goes_on;
}

#endif
