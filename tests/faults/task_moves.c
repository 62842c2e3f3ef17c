#include "moves.h"

static stf_status add_words(stf_context *ctx, stf_data x, stf_data addend) {
    return stf_kernel(ctx, k_axpy, stf_grid(1, 32), stf_value(size_t, N), stf_value(uint32_t, 1),
                      stf_in(addend), stf_inout(x));
}

/* Ends a temporary after the task whose status this passes on. */
static stf_status then_destroy(stf_status status, stf_context *ctx, stf_data temporary) {
    (void)stf_data_destroy(ctx, temporary);
    return status;
}

stf_status by_kernel(struct life *life, stf_data x, uint32_t amount) {
    return stf_kernel(life->ctx, k_add, stf_grid(1, 32), stf_value(size_t, N),
                      stf_value(uint32_t, amount), stf_inout(x));
}

stf_status by_special_kernel(struct life *life, stf_data x, uint32_t amount) {
    stf_launch clustered = stf_grid(2, 2), cooperative = stf_grid(2, 2);
    clustered.cluster = stf_xyz(2, 1, 1);
    clustered.shared_bytes = 60000;
    clustered.priority = -1;
    cooperative.cooperative = cooperative.awaits = true;
    (void)stf_kernel(life->ctx, k_nothing, clustered);
    (void)stf_kernel(life->ctx, k_nothing, stf_grid(amount % 2, 1));
    return stf_kernel(life->ctx, k_add, cooperative, stf_value(size_t, N),
                      stf_value(uint32_t, amount), stf_inout(x));
}

stf_status by_host_task(struct life *life, stf_data x, uint32_t amount) {
    return stf_host(life->ctx, add_on_host, stf_value(uint32_t, amount), stf_inout(x));
}

stf_status by_fill(struct life *life, stf_data x, uint32_t amount) {
    const stf_data addend = stf_data_create(life->ctx, N, WORD);
    (void)stf_fill(life->ctx, addend, stf_value(uint32_t, 0));
    (void)stf_fill(life->ctx, addend, stf_value(uint32_t, amount));
    return then_destroy(add_words(life->ctx, x, addend), life->ctx, addend);
}

static stf_status by_uploads(stf_context *ctx, stf_data x, uint32_t amount, size_t count) {
    uint32_t words[N];
    for (size_t i = 0; i < N; i++)
        words[i] = amount;
    const stf_data addend = stf_data_create(ctx, N, WORD);
    const stf_tiles tiles = stf_data_split(ctx, addend, count, 0, 0, 0);
    for (size_t i = 0; i < N / count; i++)
        (void)stf_upload(ctx, stf_tile(ctx, tiles, i, 0, 0, 0), words, count * WORD);
    return then_destroy(add_words(ctx, x, addend), ctx, addend);
}

stf_status by_small_upload(struct life *life, stf_data x, uint32_t amount) {
    return by_uploads(life->ctx, x, amount, N / 2);
}

stf_status by_large_upload(struct life *life, stf_data x, uint32_t amount) {
    return by_uploads(life->ctx, x, amount, N);
}

stf_status by_copies(struct life *life, stf_data x, uint32_t amount) {
    const stf_data packed = stf_data_create(life->ctx, N, WORD);
    (void)stf_copy(life->ctx, packed, x);
    (void)by_kernel(life, packed, amount);
    return then_destroy(stf_copy(life->ctx, x, packed), life->ctx, packed);
}

stf_status by_tiles(struct life *life, stf_data x, uint32_t amount) {
    stf_context *ctx = life->ctx;
    const stf_tiles halves = stf_data_split(ctx, x, N / 2, 0, 0, 0);
    const stf_tiles quarters = stf_data_split(ctx, x, N / 4, 0, 0, 0);
    (void)stf_kernel(ctx, k_add, stf_grid(1, 32), stf_value(size_t, N / 2),
                     stf_value(uint32_t, amount), stf_inout(stf_tile(ctx, halves, 0, 0, 0, 0)));
    (void)by_host_task(life, stf_tile(ctx, quarters, 2, 0, 0, 0), amount);
    return by_pure_stream(life, stf_tile(ctx, quarters, 3, 0, 0, 0), amount);
}

stf_status by_captured_stream(struct life *life, stf_data x, uint32_t amount) {
    return stream_task(life->ctx, STF_CAPTURE_ALWAYS, add_through_scratch,
                       stf_value(uint32_t, amount), stf_inout(x), stf_scratch(N * WORD));
}

stf_status by_pure_stream(struct life *life, stf_data x, uint32_t amount) {
    return stream_task(life->ctx, STF_CAPTURE_PURE, add_on_stream, stf_value(uint32_t, amount),
                       stf_inout(x));
}

stf_status by_uncaptured_stream(struct life *life, stf_data x, uint32_t amount) {
    return stream_task(life->ctx, STF_CAPTURE_NEVER, add_through_scratch,
                       stf_value(uint32_t, amount), stf_inout(x), stf_scratch(N * WORD));
}

stf_status by_allocating_stream(struct life *life, stf_data x, uint32_t amount) {
    return stream_task(life->ctx, STF_CAPTURE_ALWAYS, add_through_allocation,
                       stf_value(uint32_t, amount), stf_inout(x));
}

stf_status by_callers_stream(struct life *life, stf_data x, uint32_t amount) {
    (void)stf_after_stream(life->ctx, life->stream);
    (void)stf_after_event(life->ctx, life->event);
    (void)stf_next_task_on_stream(life->ctx, life->stream);
    return by_kernel(life, x, amount);
}

stf_status by_repeat(struct life *life, stf_data x, uint32_t amount) {
    (void)stf_block_begin(life->ctx, &(stf_block_params){.limit = amount}, NULL, 0);
    (void)by_fill(life, x, 1);
    return stf_block_end(life->ctx);
}

stf_status by_while(struct life *life, stf_data x, uint32_t amount) {
    stf_context *ctx = life->ctx;
    const stf_block_params params = {
        .kind = STF_BLOCK_WHILE, .limit = 9, .condition = stf_data_scalar(ctx, WORD)};
    (void)stf_fill(ctx, params.condition, stf_value(uint32_t, amount));
    (void)stf_block_begin(ctx, &params, NULL, 0);
    (void)by_kernel(life, x, 1);
    (void)stf_kernel(ctx, k_add, stf_grid(1, 1), stf_value(size_t, 1),
                     stf_value(uint32_t, UINT32_MAX), stf_inout(params.condition));
    return then_destroy(stf_block_end(ctx), ctx, params.condition);
}

stf_status by_if(struct life *life, stf_data x, uint32_t amount) {
    stf_context *ctx = life->ctx;
    const stf_block_params params = {.kind = STF_BLOCK_IF, .condition = stf_data_scalar(ctx, WORD)};
    (void)stf_fill(ctx, params.condition, stf_value(uint32_t, amount % 2));
    (void)stf_block_begin(ctx, &params, NULL, 0);
    (void)by_kernel(life, x, amount % 2 ? amount : 0);
    (void)stf_block_else(ctx);
    (void)by_repeat(life, x, amount % 2 ? 0 : amount);
    return then_destroy(stf_block_end(ctx), ctx, params.condition);
}

stf_status by_driven_block(struct life *life, stf_data x, uint32_t amount) {
    const stf_block_params params = {
        .kind = STF_BLOCK_WHILE, .limit = amount, .predicate = return_value};
    (void)stf_block_begin(life->ctx, &params, (stf_arg[]){stf_value(int, 1)}, 1);
    (void)by_host_task(life, x, 1);
    (void)by_pure_stream(life, x, 0);
    return stf_block_end(life->ctx);
}
