/* Appending operations to a schedule. Running out of memory sets a flag that is checked once. */
#ifndef STF_LIB_PLAN_BUILDER_H
#define STF_LIB_PLAN_BUILDER_H

#include "lib/base/buffer.h"
#include "lib/plan/schedule.h"

struct stfi_builder {
    struct stfi_key key;
    const uint32_t *states;
    uint32_t datum_count;
    struct stfi_exit *current; /* each datum's state at this point of the program */
    struct stfi_buffer ops;
    struct stfi_buffer accesses;
    struct stfi_op origin; /* the task in hand, as inserted operations name it */
    bool uses_arena;       /* the operation in hand does */
    bool failed;
    bool full; /* which is why */
};

void stfi_builder_access(struct stfi_builder *builder, uint32_t datum, unsigned mode,
                         enum stfi_place place);

/* Ends an operation, which owns the accesses added since the one before it. NULL on failure. */
struct stfi_op *stfi_builder_op(struct stfi_builder *builder, enum stfi_kind kind);

/* Whether the datum, which is not a tile, has contents that are not valid at the place. */
bool stfi_builder_lacks(const struct stfi_builder *builder, uint32_t datum, enum stfi_place place);

/* Adds a fetch of the whole datum if it lacks. */
void stfi_builder_make_valid(struct stfi_builder *builder, uint32_t datum, enum stfi_place place);

#endif
