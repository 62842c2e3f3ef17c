/* Places: where tasks run, and where they find their data.
 *
 *     stf_context_params params = {.devices = (int[]){0, 1, 2, 3}, .device_count = 4};
 *     stf_context_create(&ctx, &params);
 *     stf_on(ctx, stf_place_device(1)) stf_kernel(ctx, produce, shape, stf_out(x));
 *     stf_on(ctx, stf_place_blocked()) stf_run(ctx, dot, stf_range(n), x, y, result);
 *
 * A device here is a position in the context's list, from 0, and not a CUDA ordinal. Tasks run on
 * device 0 unless a place says otherwise. The context copies to each device the elements that its
 * tasks need, so a place changes no result, except that a grid rounds reductions in its own way.
 *
 * The host back end checks places, and runs each task whole on the host. */
#ifndef STF_PLACE_H
#define STF_PLACE_H

#include <stf/arg.h>
#include <stf/shape.h>
#include <stf/status.h>

#define STF_MAX_DEVICES 16

STF_BEGIN_C_

typedef enum stf_place_kind {
    STF_PLACE_DEVICE = 0,

    /* Kernels, loops and stream tasks run as their host versions, which they must have. */
    STF_PLACE_HOST = 1,

    STF_PLACE_MANAGED = 2, /* for stf_placed only */

    /* Each task goes to one of the members, chosen when its epoch is submitted. */
    STF_PLACE_ROUND_ROBIN = 3,     /* in turn, starting anew in each epoch */
    STF_PLACE_EARLIEST_FINISH = 4, /* by costs and by where its data are; long chains go first */

    /* Grids. A loop's box, or a launch's blocks, are cut into at most 1,024 parts, which are dealt
     * to the members in turn. A part gets its own elements of per-element data, and all of any
     * other input. Reductions combine the parts in a fixed order. A loop or launch that has an
     * STF_OUT or STF_INOUT parameter, or synchronises its grid, is refused. Any other task runs on
     * the first member. */
    STF_PLACE_BLOCKED = 5, /* along the last index, one part for each member */
    STF_PLACE_CYCLIC = 6,  /* along the last index, in runs of chunk[0]; 0 gives each member 4 */
    STF_PLACE_TILED = 7    /* in tiles of chunk[d] along each index d; 0 leaves that one whole */
} stf_place_kind;

/* Start from one of the functions below, and set other fields as needed. All zero is device 0. */
typedef struct stf_place {
    stf_place_kind kind;
    unsigned device;

    /* The devices of a grid or an automatic place. One may appear several times. With a count of 0
     * they are all of the context's. */
    unsigned member_count;
    uint8_t members[STF_MAX_DEVICES];

    size_t chunk[STF_MAX_RANK];

    /* What each task at this place takes, for STF_PLACE_EARLIEST_FINISH to plan by. 0 stands for
     * its measured cost if it has one, and otherwise for a guess from the size of its data. */
    double cost_us;

    uint64_t reserved[4];
} stf_place;

/* Makes the place that of the tasks recorded until the matching pop. Places nest up to 16 deep, and
 * may span epochs. In a concurrent context each thread has a stack of its own. Host tasks and the
 * markers of blocks take no notice of it. A push that fails, other than with
 * STF_ERROR_IN_HOST_TASK, fails the epoch and every task under it, and must still be popped. */
STF_API stf_status stf_place_push(stf_context *ctx, const stf_place *place);
STF_API stf_status stf_place_pop(stf_context *ctx);

/* The length of the context's list of devices: 1 if it was given none, and 0 for NULL. */
STF_API unsigned stf_context_device_count(const stf_context *ctx);

/* Costs are kept by a task's name or label, and by the size of its data to a power of two. They
 * only steer STF_PLACE_EARLIEST_FINISH. While they are being measured, a submit waits. */
STF_API stf_status stf_costs_measure(stf_context *ctx, bool measure);

/* Saving replaces the file, and leaves it as it was on failure. Loading adds the file's costs, in
 * place of those for the same tasks. A file that is damaged or of another version gives
 * STF_ERROR_FILE with its first bad line, and changes no cost. */
STF_API stf_status stf_costs_save(stf_context *ctx, const char *path);
STF_API stf_status stf_costs_load(stf_context *ctx, const char *path);

static inline stf_place stf_place_(stf_place_kind kind, unsigned device, size_t n0, size_t n1,
                                   size_t n2, size_t n3, double cost_us) {
    stf_place place = {kind, device, 0, {0}, {n0, n1, n2, n3}, cost_us, {0}};
    return place;
}

static inline stf_place stf_place_device(unsigned device) {
    return stf_place_(STF_PLACE_DEVICE, device, 0, 0, 0, 0, 0);
}

static inline stf_place stf_place_host(void) {
    return stf_place_(STF_PLACE_HOST, 0, 0, 0, 0, 0, 0);
}

static inline stf_place stf_place_managed(void) {
    return stf_place_(STF_PLACE_MANAGED, 0, 0, 0, 0, 0, 0);
}

static inline stf_place stf_place_round_robin(void) {
    return stf_place_(STF_PLACE_ROUND_ROBIN, 0, 0, 0, 0, 0, 0);
}

static inline stf_place stf_place_earliest_finish(double cost_us) {
    return stf_place_(STF_PLACE_EARLIEST_FINISH, 0, 0, 0, 0, 0, cost_us);
}

static inline stf_place stf_place_blocked(void) {
    return stf_place_(STF_PLACE_BLOCKED, 0, 0, 0, 0, 0, 0);
}

static inline stf_place stf_place_cyclic(size_t run) {
    return stf_place_(STF_PLACE_CYCLIC, 0, run, 0, 0, 0, 0);
}

static inline stf_place stf_place_tiled(size_t n0, size_t n1, size_t n2, size_t n3) {
    return stf_place_(STF_PLACE_TILED, 0, n0, n1, n2, n3, 0);
}

/* What does not fit stays invalid. */
static inline stf_arg stf_placed_(stf_arg access, stf_place place) {
    const uint64_t *rest = place.reserved;
    const bool fits = (unsigned)place.kind < 0xff && (rest[0] | rest[1] | rest[2] | rest[3]) == 0;
    access.place = (uint8_t)(fits ? (unsigned)place.kind + 1 : 0xff);
    access.device = (uint8_t)(place.device < 0xff ? place.device : 0xff);
    return access;
}

/* These return the context, and NULL, for stf_on. */
static inline stf_context *stf_enter_place_(stf_context *ctx, stf_place place) {
    (void)stf_place_push(ctx, &place);
    return ctx;
}

static inline stf_context *stf_leave_place_(stf_context *ctx) {
    (void)stf_place_pop(ctx);
    return NULL;
}

STF_END_C_

/* stf_on(ctx, place) statement: runs it between a push and a pop. Do not leave it by break, return
 * or goto. */
#define stf_on(ctx, ...) STF_ON_NUMBERED_(__COUNTER__, ctx, __VA_ARGS__)
#define STF_ON_NUMBERED_(number, ctx, ...) STF_ON_AS_(number, ctx, __VA_ARGS__)
#define STF_ON_AS_(number, ctx, ...)                                                               \
    for (stf_context *stf_placed_##number = stf_enter_place_((ctx), __VA_ARGS__);                  \
         stf_placed_##number; stf_placed_##number = stf_leave_place_(stf_placed_##number))

/* stf_placed(stf_in(x), place): the access, with the task's pointer in memory at that place, and
 * not on its own device. That is pinned memory for the host, managed memory, or a device that the
 * task's has peer access to. A task that names a datum or its tiles several times must give one
 * place. A host task takes only the host. Wrapped managed memory stays where it is. */
#ifndef __cplusplus
#define stf_placed(access, ...) stf_placed_((access), __VA_ARGS__)
#else
#define stf_placed(given, ...) (stf_detail::access{stf_placed_((given), __VA_ARGS__)})
#endif

#endif
