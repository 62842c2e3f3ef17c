/* The loops that a context has seen, so that recording one again checks and compiles nothing. */
#ifndef STF_LIB_LOOP_REGISTRY_H
#define STF_LIB_LOOP_REGISTRY_H

#include "lib/exec/gpu.h"
#include "lib/ir/frame.h"

/* Numbers the boxes of an epoch's loops, so that the key says which are equal and not how large. */

/* A box that comes back after more others than this gets a new number, which only costs fusion. */
enum { STFI_RECENT_BOXES = 16 };

/* All zero before an epoch's first loop. */
struct stfi_boxes {
    uint32_t count;
    uint32_t first_valid;
    stf_box recent[STFI_RECENT_BOXES];
};

/* After a datum's origin has moved: equal indices then no longer mean the same element. */
static inline void stfi_boxes_forget(struct stfi_boxes *boxes) {
    boxes->first_valid = boxes->count;
}

/* Block counters are words in device memory, by which the blocks of one kernel find the last of
 * them to finish a reduction, and wait for each other at a barrier.
 *
 * They must start at zero, which scratch does not, and clearing them would cost a node. So they are
 * cleared once, and each kernel leaves them as it needs them. A task's are those of its number in
 * the epoch: tasks that may overlap then never share any, as a context's epochs do not overlap. */

/* All zero is an empty set. */
struct stfi_block_counters {
    struct stfi_buffer pages; /* of void *; NULL until a task needs one */
};

/* Called between the back end's enter and leave. */
stf_status stfi_block_counters_release(struct stfi_block_counters *counters,
                                       struct stfi_backend *backend);

/* It stays where it is until the context ends, as host tasks point to it. */
struct stfi_known_loop {
    struct stfi_description description;
    stf_loop *owned;       /* the loop, if it was made at run time */
    stf_function function; /* its kernel is NULL until the loop is compiled */
    stf_signature_ signature;
    uint32_t sizes[STF_MAX_LOOP_PARAMS + 2];

    /* See placed.c. NULL until needed. */
    const stf_loop *for_part;
    const stf_loop *for_total[STF_MAX_LOOP_PARAMS];
};

/* An open-addressed table by the loop's address. All zero is an empty one. */
struct stfi_registry {
    struct stfi_known_loop **slots;
    size_t capacity; /* a power of two */
    size_t count;
    bool has_text_loops;

    /* During a call of stf_run, the loops of the caller's file, and otherwise NULL. The list may
     * lack the loop that is being run, if that is from another file or main has not begun. */
    const stf_file_loop_ *file_loops;

    struct stfi_block_counters counters;
    struct stfi_boxes boxes;
};

/* Checks the loop and adds it, on first sight. */
stf_status stfi_registry_find(struct stfi_registry *registry, const stf_loop *loop,
                              struct stfi_known_loop **known, struct stfi_error *error);

/* Checks the source, and adds a loop that holds a copy of it. */
stf_status stfi_registry_create(struct stfi_registry *registry, const stf_loop_source *source,
                                const stf_loop **loop, struct stfi_error *error);

/* Checks and adds a loop that is one allocation, which it frees, also on failure. */
stf_status stfi_registry_adopt(struct stfi_registry *registry, stf_loop *loop,
                               struct stfi_error *error);

/* Gives the loop its kernel. A back end that runs none only checks that it compiles. Called
 * outside enter and leave. */
stf_status stfi_known_loop_compile(struct stfi_known_loop *known, struct stfi_backend *backend);

/* After the back end has ended, and with it every host task. */
void stfi_registry_free(struct stfi_registry *registry);

#endif
