/* The loops that a context has seen, so that recording one again checks and compiles nothing. */
#ifndef STF_LIB_LOOP_REGISTRY_H
#define STF_LIB_LOOP_REGISTRY_H

#include "lib/exec/gpu.h"
#include "lib/loop/counters.h"
#include "lib/loop/sites.h"
#include "lib/loop/traits.h"
#include "lib/place/slices.h"

/* It stays where it is until it is removed or the context ends, as host tasks point to it. */
struct stfi_known_loop {
    struct stfi_description description;
    stf_loop *owned;   /* the loop, if it was made at run time */
    bool was_recorded; /* only for a loop from text */
    int checked_for;   /* the compute capability for which the compiler has passed it, or 0 */

    /* A launch's. Its kernel is NULL until it is loaded. */
    stf_function function;
    stf_signature_ signature;
    uint32_t sizes[STF_MAX_LOOP_PARAMS + 2];

    /* See derived.h. NULL until needed. */
    const stf_loop *for_part;
    const stf_loop *for_total[STF_MAX_LOOP_PARAMS];
};

/* An open-addressed table by the loop's address. All zero is an empty one. */
struct stfi_registry {
    struct stfi_known_loop **slots;
    size_t capacity; /* a power of two */
    size_t count;
    uint64_t last_serial;
    bool has_text_loops;
    struct stfi_sites sites;

    struct stfi_block_counters counters;
    struct stfi_boxes boxes;

    /* For loops on grids. */
    struct stfi_buffer parts;
    struct stfi_recent_slicings slicings;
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

/* NULL unless stfi_registry_create made the loop. It does not read the loop. */
struct stfi_known_loop *stfi_registry_find_created(const struct stfi_registry *registry,
                                                   const stf_loop *loop);

/* Frees a loop and those that were derived from it. Nothing may point to them. */
void stfi_registry_remove(struct stfi_registry *registry, struct stfi_known_loop *known);

/* After the back end has ended, and with it every host task. */
void stfi_registry_free(struct stfi_registry *registry);

#endif
