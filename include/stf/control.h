/* Control flow inside an epoch: loops and branches that run without returning to the caller.
 *
 *     stf_while(ctx, not_converged, 1000) {
 *         // tasks, the last of which writes not_converged
 *     }
 *     stf_submit(ctx);
 *
 * A repeat, while or if is a region. In the names here and in STF_ERROR_BLOCK, "block" stands for a
 * region, and has nothing to do with CUDA's thread blocks.
 *
 * A region's body is recorded once, so its values and handles are the same in every iteration. Keep
 * a time step's number in a scalar datum, such as the region's `index`. To alternate between two
 * buffers, put two steps in one body.
 *
 * - A region runs after all tasks recorded before it, and before all tasks recorded after it.
 * - Regions nest up to 32 deep.
 * - Do not leave a body by break, return or goto.
 * - A call that needs to submit while a region is open fails the epoch with STF_ERROR_BLOCK.
 * - Data that a body writes count as written after the region. They keep their old contents if the
 *   body does not run.
 *
 * On the graph back end a region is normally a conditional node, and its copies between host and
 * device are made before that node. Otherwise it is host-driven: the submitting
 * thread issues each iteration. The results are the same, but the submit waits for each condition.
 * A region is host-driven:
 *
 * - if it holds anything but kernels, loops, copies, fills, uploads of up to 256 bytes, captured
 *   stream tasks, and regions that hold only those;
 * - if it holds a stream task, and any such task in a region captures more than kernels, copies and
 *   memsets, as a library does that allocates its own workspace;
 * - if it is a while with a predicate;
 * - if its data do not fit on the device, and spill in each iteration;
 * - if CUDA refuses the epoch's conditional nodes;
 * - in a multi-device epoch (see stf/place.h);
 * - on the stream and host back ends.
 *
 * A region of loops may instead become a single kernel; see STF_PASS_RESIDENT. */
#ifndef STF_CONTROL_H
#define STF_CONTROL_H

#include <stf/host.h>

STF_BEGIN_C_

typedef enum STF_WIDE_ stf_block_kind {
    STF_BLOCK_REPEAT = 0, /* runs `limit` times */
    STF_BLOCK_WHILE = 1,  /* tests the condition before each of at most `limit` iterations */
    STF_BLOCK_IF = 2      /* runs once if the condition is true; may have an else */
} stf_block_kind;

typedef struct stf_block_params {
    stf_block_kind kind;

    /* The number of iterations of a repeat, or the maximum for a while. It must be under 2^63.
     * Changing it is still a cache hit. */
    uint64_t limit;

    /* A while or an if takes exactly one of these.
     *
     * - `condition` is a scalar datum of 1, 2, 4 or 8 bytes. It is true if any of its bits is set.
     * - `predicate` is a host function, which receives the `args` of stf_block_begin as a host task
     *   does. A positive result is true, and 0 is false. A negative result is false too, and is
     *   reported as a host task's failure. */
    stf_data condition;
    stf_host_function predicate;

    /* Optional outputs, which the body must not write.
     *
     * - `index` is an int64_t scalar, for a repeat or a while. Inside the body it is the iteration
     *   number, from 0. After the region it is the number of iterations that ran.
     * - `capped` is an int32_t scalar, which is written when a while ends. It is 1 if the condition
     *   was still true at the limit, and otherwise 0. */
    stf_data index;
    stf_data capped;

    stf_site site;
    uint64_t reserved[4];
} stf_block_params;

/* These open a region, start the else branch of an if, and close the innermost region. The macros
 * below open and close a region for you. `args` are the predicate's arguments.
 *
 * Messages count each call as a task. An error fails the epoch, as a refused task does. You must
 * call stf_block_end even if stf_block_begin has failed. */
STF_API stf_status stf_block_begin(stf_context *ctx, const stf_block_params *params,
                                   const stf_arg *args, size_t arg_count);
STF_API stf_status stf_block_else(stf_context *ctx);
STF_API stf_status stf_block_end(stf_context *ctx);

static inline stf_block_params stf_block_params_(stf_block_kind kind, uint64_t limit,
                                                 stf_data condition, stf_data index,
                                                 stf_data capped, stf_site site) {
    stf_block_params params = {kind, limit, condition, NULL, index, capped, site, {0}};
    return params;
}

static inline stf_data stf_no_data_(void) {
    stf_data none = {0, 0};
    return none;
}

/* Returns the context, which the macros below need to end the region. */
static inline stf_context *stf_block_(stf_context *ctx, stf_block_params params) {
    (void)stf_block_begin(ctx, &params, NULL, 0);
    return ctx;
}

static inline stf_context *stf_block_done_(stf_context *ctx) {
    (void)stf_block_end(ctx);
    return NULL;
}

STF_END_C_

#define STF_JOIN_(a, b) a##b
#define STF_UNIQUE_(name, number) STF_JOIN_(name, number)
#define STF_BLOCK_AS_(open, ctx, ...)                                                              \
    for (stf_context *open = stf_block_((ctx), stf_block_params_(__VA_ARGS__)); open;              \
         open = stf_block_done_(open))
#define STF_BLOCK_(ctx, ...) STF_BLOCK_AS_(STF_UNIQUE_(stf_open_, __COUNTER__), ctx, __VA_ARGS__)

/* Follow each of these macros with the region's body, in braces. stf_block_params describes their
 * arguments. They return no status: an error comes from the next submit. */

#define stf_repeat(ctx, count) stf_repeat_indexed(ctx, count, stf_no_data_())
#define stf_repeat_indexed(ctx, count, index)                                                      \
    STF_BLOCK_(ctx, STF_BLOCK_REPEAT, (count), stf_no_data_(), (index), stf_no_data_(),            \
               STF_HERE("repeat"))

#define stf_while(ctx, condition, limit)                                                           \
    stf_while_indexed(ctx, condition, limit, stf_no_data_(), stf_no_data_())
#define stf_while_indexed(ctx, condition, limit, index, capped)                                    \
    STF_BLOCK_(ctx, STF_BLOCK_WHILE, (limit), (condition), (index), (capped), STF_HERE("while"))

/* For an else branch, call stf_block_else inside the braces. */
#define stf_if(ctx, condition)                                                                     \
    STF_BLOCK_(ctx, STF_BLOCK_IF, 0, (condition), stf_no_data_(), stf_no_data_(), STF_HERE("if"))

#endif
