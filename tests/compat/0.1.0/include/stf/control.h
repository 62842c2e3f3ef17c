/* Control flow inside an epoch: loops and branches that run without returning to the caller.
 *
 *     stf_while(ctx, not_converged, 1000) {
 *         // tasks, the last of which writes not_converged
 *     }
 *     stf_submit(ctx);
 *
 * A body is recorded once, so its values and handles are the same in every iteration. Keep a time
 * step's number in a scalar, such as the block's index; write a ping-pong as two steps in one body.
 * Do not leave a body by break, return or goto. Blocks nest up to 32 deep. A block runs after all
 * tasks recorded before it, and before all recorded after it. A call that has to submit while one
 * is open fails the epoch with STF_ERROR_BLOCK. Data that a body writes count as written after it,
 * and keep their old contents if it does not run.
 *
 * On the graph back end a block is a conditional node, and its copies between host and device are
 * made before it. If it holds anything but kernels, loops, copies, fills, small uploads and such
 * blocks, and on the other back ends, the submitting thread drives it: the results are the same,
 * but the submit waits for each condition. */
#ifndef STF_CONTROL_H
#define STF_CONTROL_H

#include <stf/host.h>

STF_BEGIN_C_

typedef enum stf_block_kind {
    STF_BLOCK_REPEAT = 0, /* `limit` times */
    STF_BLOCK_WHILE = 1,  /* while the condition holds, tested first, at most `limit` times */
    STF_BLOCK_IF = 2      /* once if the condition holds; may have an else */
} stf_block_kind;

typedef struct stf_block_params {
    stf_block_kind kind;

    /* For a loop. A value, so another number is a cache hit. Under 2^63. */
    uint64_t limit;

    /* For a while or an if, one of these. The condition is a scalar of 1, 2, 4 or 8 bytes, and
     * holds if any of its bits is set. The predicate gets the block's arguments as a host task
     * does, and holds if it returns a positive number; a negative one is a host task's failure, and
     * does not hold. */
    stf_data condition;
    stf_host_function predicate;

    /* Optional outputs of a loop, which its body must not write. `index` is an int64_t scalar: the
     * iteration, from 0, inside the body, and the number of iterations after it. `capped` is an
     * int32_t scalar that is written when a while ends: 1 if its condition still held, else 0. */
    stf_data index;
    stf_data capped;

    stf_site site;
    uint64_t reserved[4];
} stf_block_params;

/* Each of these counts as a task in messages. An error fails the epoch, as a task's does, and the
 * block must still be ended. `args` are the predicate's. */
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

/* Returns the context, for the macros below to end the block with. */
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

/* Each is followed by its body, in braces. */

#define stf_repeat(ctx, count) stf_repeat_indexed(ctx, count, stf_no_data_())
#define stf_repeat_indexed(ctx, count, index)                                                      \
    STF_BLOCK_(ctx, STF_BLOCK_REPEAT, (count), stf_no_data_(), (index), stf_no_data_(),            \
               STF_HERE("repeat"))

#define stf_while(ctx, condition, limit)                                                           \
    stf_while_indexed(ctx, condition, limit, stf_no_data_(), stf_no_data_())
#define stf_while_indexed(ctx, condition, limit, index, capped)                                    \
    STF_BLOCK_(ctx, STF_BLOCK_WHILE, (limit), (condition), (index), (capped), STF_HERE("while"))

/* For an else, call stf_block_else inside the braces. */
#define stf_if(ctx, condition)                                                                     \
    STF_BLOCK_(ctx, STF_BLOCK_IF, 0, (condition), stf_no_data_(), stf_no_data_(), STF_HERE("if"))

#endif
