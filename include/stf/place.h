/* Places: where tasks run, and where their data are.
 *
 *     stf_context_params params = {.devices = (int[]){0, 1, 2, 3}, .device_count = 4};
 *     stf_context_create(&ctx, &params);
 *     stf_on(ctx, stf_place_device(1)) stf_kernel(ctx, produce, shape, stf_out(x));
 *     stf_on(ctx, stf_place_blocked()) stf_run(ctx, dot, stf_range(n), x, y, result);
 *
 * A device number here is an index into stf_context_params.devices, and not a CUDA ordinal. Tasks
 * run on device 0 unless a place says otherwise. An epoch is multi-device if a task may run on
 * another device, or if a device task uses stf_placed.
 *
 * The context copies to each device the elements that its tasks need. So a place changes no result,
 * except that a grid of devices may round reductions differently, and that it changes which loops
 * are fused.
 *
 * The host back end checks that places are valid, and then runs each task on the host,
 * undivided. */
#ifndef STF_PLACE_H
#define STF_PLACE_H

#include <stf/arg.h>
#include <stf/box.h>
#include <stf/shape.h>
#include <stf/status.h>

#define STF_MAX_DEVICES 16
#define STF_MAX_PARTS 1024

STF_BEGIN_C_

typedef enum STF_WIDE_ stf_place_kind {
    STF_PLACE_DEVICE = 0,

    /* Tasks run on the host. Kernels, loops and stream tasks must have host versions. */
    STF_PLACE_HOST = 1,

    STF_PLACE_MANAGED = 2, /* managed memory; for stf_placed only */

    /* Automatic places. Each task goes to one of the `members`, which is chosen at the submit.
     *
     * - Round robin takes the members in turn, and starts again in each epoch.
     * - Earliest finish takes the member where the task would end first, going by task costs and by
     *   where its data are. It places the tasks that start the longest dependency chains first. */
    STF_PLACE_ROUND_ROBIN = 3,
    STF_PLACE_EARLIEST_FINISH = 4,

    /* Grids of devices. A loop's box, or a launch's blocks, are divided into at most STF_MAX_PARTS
     * parts, which go to the `members` in turn. stf_stream_across runs on all members. Any other
     * task runs on the first.
     *
     * - A part gets its own elements of per-element data, those within the declared reach of an
     *   STF_NEAR, and the whole of every other input.
     * - A reduction combines the parts' results in a fixed order.
     * - An STF_OUT or STF_INOUT is one array for all parts. As on one device, no point may touch
     *   what another point writes, except with atomics. The parts run side by side if the body has
     *   no atomics and all members can reach one copy of the array. Otherwise they take turns.
     * - A loop or launch is refused if it uses STF_SYNC_GRID, bins or scans, or if its reductions
     *   keep indices.
     *
     * The kinds differ in how they divide the work:
     *
     * - Blocked divides the last index into one part for each member.
     * - Cyclic divides the last index into parts of length chunk[0]. If that is 0, each member gets
     *   4 parts.
     * - Tiled divides each index d into parts of length chunk[d]. A 0 leaves that index whole.
     * - Custom asks a function of yours: see stf_place_custom. */
    STF_PLACE_BLOCKED = 5,
    STF_PLACE_CYCLIC = 6,
    STF_PLACE_TILED = 7,
    STF_PLACE_CUSTOM = 8
} stf_place_kind;

typedef struct stf_part {
    stf_box box;
    unsigned member; /* a position among the grid's members, and not a device */
} stf_part;

/* Divides a loop's box, or a launch's range of blocks, which is never empty. It writes at most
 * STF_MAX_PARTS parts, and returns their number.
 *
 * - The parts must have the box's rank, and hold each of its points exactly once. Otherwise the
 *   loop is refused, so returning 0 refuses it. Empty parts are ignored.
 * - Reductions combine the parts in this order.
 * - It is called, at least once, by the call that records the loop. It must not call stf. */
typedef size_t (*stf_partitioner)(void *user, const stf_box *box, unsigned member_count,
                                  stf_part *parts);

/* Start from one of the functions below, and set other fields as needed. All zero is device 0. */
typedef struct stf_place {
    stf_place_kind kind;

    /* For STF_PLACE_DEVICE. */
    unsigned device;

    /* The devices of a grid or an automatic place. A device may appear several times. A count of 0
     * means all of the context's devices. */
    unsigned member_count;
    uint8_t members[STF_MAX_DEVICES];

    /* For STF_PLACE_CYCLIC and STF_PLACE_TILED. */
    size_t chunk[STF_MAX_RANK];

    /* For STF_PLACE_EARLIEST_FINISH: the expected time of each task at this place, in microseconds.
     * If it is 0, stf uses the task's measured cost, or else estimates one from the size of its
     * data. */
    double cost_us;

    uint64_t reserved[4];
} stf_place;

/* Tasks that are recorded between a push and its matching pop run at the pushed place. The macro
 * stf_on makes both calls.
 *
 * - The place is copied. Places nest up to 16 deep, and may span epochs.
 * - In a concurrent context, each thread has its own stack of places.
 * - Host tasks ignore the place. So do the begin, else and end of a region, but not its body.
 * - A failed push fails the epoch and every task under it, and must still be popped. The exception
 *   is STF_ERROR_IN_HOST_TASK, which pushes nothing. */
STF_API stf_status stf_place_push(stf_context *ctx, const stf_place *place);
STF_API stf_status stf_place_pop(stf_context *ctx);

/* Gives the calling thread's innermost place, or device 0 if it has pushed none. The place has its
 * members listed: one device is its own only member. Under a failed push, this returns that push's
 * error. A running task finds its own device in its stf_host_call. */
STF_API stf_status stf_place_current(stf_context *ctx, stf_place *place);

/* The length of the context's list of devices. It is 1 if the context was given no list, and 0 if
 * `ctx` is NULL. */
STF_API unsigned stf_context_device_count(const stf_context *ctx);

/* Starts or stops measuring the costs of tasks, which are their run times. Measuring is off by
 * default. While it is on, every submit waits for its epoch.
 *
 * Costs affect only STF_PLACE_EARLIEST_FINISH. stf looks a cost up by the task's name or label, and
 * by the size of its data, rounded to a power of two. */
STF_API stf_status stf_costs_measure(stf_context *ctx, bool measure);

/* Writes the context's costs to a file, which it replaces. On failure the file is unchanged. */
STF_API stf_status stf_costs_save(stf_context *ctx, const char *path);

/* Adds a file's costs to the context, replacing any for the same tasks. A file that is damaged, or
 * is of another version, gives STF_ERROR_FILE and changes no cost. The message names the first bad
 * line. */
STF_API stf_status stf_costs_load(stf_context *ctx, const char *path);

static inline stf_place stf_place_(stf_place_kind kind, unsigned device, size_t n0, size_t n1,
                                   size_t n2, size_t n3, double cost_us) {
    stf_place place = {kind, device, 0, {0}, {n0, n1, n2, n3}, cost_us, {0}};
    return place;
}

/* These make a place of each kind; see stf_place_kind. Grids and automatic places use all devices
 * until you set `members`. */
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

/* `user` is passed to the partitioner, and must last for as long as the place is pushed. */
static inline stf_place stf_place_custom(stf_partitioner partitioner, void *user) {
    stf_place place = stf_place_(STF_PLACE_CUSTOM, 0, 0, 0, 0, 0, 0);
    place.reserved[0] = (uintptr_t)partitioner;
    place.reserved[1] = (uintptr_t)user;
    return place;
}

/* A place that does not fit in the argument's fields becomes 0xff, so that it is still refused. */
static inline stf_arg stf_placed_(stf_arg access, stf_place place) {
    const uint64_t *rest = place.reserved;
    const bool fits = (unsigned)place.kind < 0xff && (rest[0] | rest[1] | rest[2] | rest[3]) == 0;
    access.place = (uint8_t)(fits ? (unsigned)place.kind + 1 : 0xff);
    access.device = (uint8_t)(place.device < 0xff ? place.device : 0xff);
    return access;
}

/* For stf_on: entering returns the context, and leaving returns NULL to end the `for`. */
static inline stf_context *stf_enter_place_(stf_context *ctx, stf_place place) {
    (void)stf_place_push(ctx, &place);
    return ctx;
}

static inline stf_context *stf_leave_place_(stf_context *ctx) {
    (void)stf_place_pop(ctx);
    return NULL;
}

STF_END_C_

/* stf_on(ctx, place) runs the statement after it between stf_place_push and stf_place_pop. Do not
 * leave that statement by break, return or goto. */
#define stf_on(ctx, ...) STF_ON_NUMBERED_(__COUNTER__, ctx, __VA_ARGS__)
#define STF_ON_NUMBERED_(number, ctx, ...) STF_ON_AS_(number, ctx, __VA_ARGS__)
#define STF_ON_AS_(number, ctx, ...)                                                               \
    for (stf_context *stf_placed_##number = stf_enter_place_((ctx), __VA_ARGS__);                  \
         stf_placed_##number; stf_placed_##number = stf_leave_place_(stf_placed_##number))

/* stf_placed(stf_in(x), place) is an argument whose memory is at the given place, instead of on the
 * task's own device. It also takes stf_out and stf_inout. The place is one of:
 *
 * - stf_place_host(), for pinned memory;
 * - stf_place_managed(), for managed memory;
 * - stf_place_device(d), for a device that the task's device has peer access to;
 * - stf_place_blocked(), for a share on each member of stf_stream_across, and for no other task.
 *
 * A task that names a datum or its tiles several times must give the same place each time. A host
 * task accepts only stf_place_host(). Wrapped managed memory stays where it is. stf_data_freeze
 * takes such an argument too. */
#ifndef __cplusplus
#define stf_placed(access, ...) stf_placed_((access), __VA_ARGS__)
#else
#define stf_placed(given, ...) (stf_detail::access{stf_placed_((given), __VA_ARGS__)})
#endif

#endif
