/* Choosing launch shapes by timing. A choice is for one kernel, one class of sizes and one kind of
 * GPU, and the disk cache remembers it. It takes two steps: the index order, and then the block. */
#ifndef STF_LIB_CACHE_SHAPES_H
#define STF_LIB_CACHE_SHAPES_H

#include "lib/cache/trial.h"
#include "lib/ir/launch.h"

/* One step of one choice. */
struct stfi_shape_step {
    const struct stfi_loop_launch *launch;
    unsigned number;
    unsigned challengers; /* a bit for each of the shapes, but the first */
    struct stfi_launch_shape shapes[STFI_MAX_WAYS];
};

/* Gives a new plan's launches their choices, for these recorded values. A launch for which memory
 * is lacking keeps the default shape. */
void stfi_shapes_attach(const struct stfi_dag *plan, const unsigned char *recorded,
                        const struct stfi_backend *backend);

/* Finds a step that has yet to be taken, from the launch numbered *next on. */
bool stfi_shapes_next_step(const struct stfi_dag *plan, const unsigned char *recorded, size_t *next,
                           struct stfi_shape_step *step);

/* Takes the step with this one of its shapes, unless another epoch has been quicker. */
void stfi_shapes_settle(const struct stfi_shape_step *step, unsigned winner,
                        const struct stfi_backend *backend);

#endif
