/* The kernel that notes the time. Unlike an event, it may be in a conditional node's body, and it
 * leaves one entry for each iteration. This file compiles as C and as CUDA C++. */
#ifndef STF_GRAPH_BUILTIN_STAMP_H
#define STF_GRAPH_BUILTIN_STAMP_H

#include <stdint.h>

#define STFI_STAMP_KERNEL_NAME "stf_stamp"

struct stfi_log_entry {
    uint64_t ns;
    uint32_t op;
    uint32_t ends;
};

/* The kernel's only parameter. It runs as one thread. */
struct stfi_stamp_request {
    unsigned long long *count; /* goes on past the capacity */
    struct stfi_log_entry *entries;
    uint32_t capacity;
    uint32_t op;
    uint32_t ends;
};

#endif
