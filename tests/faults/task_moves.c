#include "moves.h"

struct operand in_mode(struct operand x, stf_arg_kind mode) {
    x.arg.kind = x.mode = mode;
    return x;
}

struct operand tile_in(struct life *life, struct operand x, size_t count, size_t position) {
    const stf_tiles tiles = stf_data_split(life->ctx, x.arg.as.data, count, 0, 0, 0);
    x.arg.as.data = stf_tile(life->ctx, tiles, position, 0, 0, 0);
    x.part.bytes += position * count * WORD;
    x.part.layout.extent[0] = (uint32_t)count;
    return x;
}

stf_status then_destroy(stf_status status, struct life *life, struct operand temporary) {
    (void)stf_data_destroy(life->ctx, temporary.arg.as.data);
    return status;
}

static stf_status scale(struct life *life, struct operand x, uint32_t factor, stf_launch launch) {
    return perform(life,
                   &(struct statement){&scaling_kind, {x}, 1, .number = factor, .launch = launch});
}

static void set(struct life *life, struct operand x, uint32_t value) {
    (void)perform(
        life, &(struct statement){&setting_kind, {in_mode(x, STF_ARG_OUT)}, 1, .number = value});
}

static stf_status copy(struct life *life, struct operand to, struct operand from) {
    return perform(life, &(struct statement){&copy_kind,
                                             {in_mode(to, STF_ARG_OUT), in_mode(from, STF_ARG_IN)},
                                             .operand_count = 2});
}

/* Mixes a temporary into x, and ends it. */
static stf_status absorb(struct life *life, struct operand x, struct operand temporary) {
    const struct statement s = {
        &kernel_kind, {in_mode(temporary, STF_ARG_IN), x}, 2, .launch = stf_grid(1, 1)};
    return then_destroy(perform(life, &s), life, temporary);
}

/* An odd factor loses no bits. */
stf_status by_kernel(struct life *life, struct operand x, uint32_t amount) {
    return scale(life, x, 2 * amount + 3, stf_grid(1, 32));
}

stf_status by_chain(struct life *life, struct operand x, uint32_t amount) {
    for (uint32_t i = 1; i < 5; i++)
        (void)by_kernel(life, x, amount + i);
    return by_kernel(life, x, amount);
}

stf_status by_special_kernel(struct life *life, struct operand x, uint32_t amount) {
    stf_launch clustered = stf_grid(2, 2), cooperative = stf_grid(2, 2);
    clustered.cluster = stf_xyz(2, 1, 1);
    clustered.shared_bytes = 60000;
    clustered.priority = -1;
    cooperative.cooperative = cooperative.awaits = true;
    (void)stf_kernel(life->ctx, k_nothing, clustered);
    (void)stf_kernel(life->ctx, k_nothing, stf_grid(amount % 2, 1));
    return scale(life, x, 2 * amount + 3, cooperative);
}

stf_status by_host_task(struct life *life, struct operand x, uint32_t amount) {
    return perform(life, &(struct statement){&host_kind, {x}, 1, .salt = amount});
}

stf_status by_fill(struct life *life, struct operand x, uint32_t amount) {
    const struct operand filled = create_temporary(life, N);
    set(life, filled, 0);
    set(life, filled, amount);
    return absorb(life, x, filled);
}

static stf_status by_uploads(struct life *life, struct operand x, uint32_t amount, size_t count) {
    const struct operand whole = in_mode(create_temporary(life, N), STF_ARG_OUT);
    for (size_t i = 0; i < N / count; i++)
        (void)perform(life,
                      &(struct statement){
                          &upload_kind, {tile_in(life, whole, count, i)}, 1, .salt = amount + i});
    return absorb(life, x, whole);
}

stf_status by_small_upload(struct life *life, struct operand x, uint32_t amount) {
    return by_uploads(life, x, amount, N / 2);
}

stf_status by_large_upload(struct life *life, struct operand x, uint32_t amount) {
    return by_uploads(life, x, amount, N);
}

stf_status by_copies(struct life *life, struct operand x, uint32_t amount) {
    const struct operand packed = create_temporary(life, N);
    (void)copy(life, packed, x);
    (void)by_kernel(life, packed, amount);
    return then_destroy(copy(life, x, packed), life, packed);
}

stf_status by_tiles(struct life *life, struct operand x, uint32_t amount) {
    (void)by_kernel(life, tile_in(life, x, N / 2, 0), amount);
    (void)by_host_task(life, tile_in(life, x, N / 4, 2), amount);
    return by_pure_stream(life, tile_in(life, x, N / 4, 3), amount);
}

struct statement stream_statement(struct operand x, uint32_t amount, stf_capture capture,
                                  enum work_style style) {
    const struct operand scratch = {STF_ARG_SCRATCH, .arg = stf_scratch(N * WORD),
                                    .part.layout = mix_bytes_layout(N * WORD)};
    return (struct statement){&stream_kind,
                              {x, scratch},
                              style == WORK_COPIES ? 2 : 1,
                              amount,
                              .work = {capture, .style = style}};
}

static stf_status by_stream(struct life *life, struct operand x, uint32_t amount,
                            stf_capture capture, enum work_style style) {
    const struct statement s = stream_statement(x, amount, capture, style);
    return perform(life, &s);
}

stf_status by_captured_stream(struct life *life, struct operand x, uint32_t amount) {
    return by_stream(life, x, amount, STF_CAPTURE_ALWAYS, WORK_COPIES);
}

stf_status by_pure_stream(struct life *life, struct operand x, uint32_t amount) {
    return by_stream(life, x, amount, STF_CAPTURE_PURE, WORK_ONE_KERNEL);
}

stf_status by_uncaptured_stream(struct life *life, struct operand x, uint32_t amount) {
    return by_stream(life, x, amount, STF_CAPTURE_NEVER, WORK_COPIES);
}

stf_status by_allocating_stream(struct life *life, struct operand x, uint32_t amount) {
    return by_stream(life, x, amount, STF_CAPTURE_ALWAYS, WORK_ALLOCATES);
}

stf_status by_long_stream(struct life *life, struct operand x, uint32_t amount) {
    return by_stream(life, x, amount, STF_CAPTURE_PURE, WORK_LONG);
}

stf_status by_callers_stream(struct life *life, struct operand x, uint32_t amount) {
    (void)stf_after_stream(life->ctx, life->stream);
    (void)stf_after_event(life->ctx, life->event);
    (void)stf_next_task_on_stream(life->ctx, life->stream);
    return by_kernel(life, x, amount);
}

struct operand create_condition(struct life *life, uint32_t value) {
    const struct operand condition = create_temporary(life, 1);
    set(life, condition, value);
    return condition;
}

void begin_region(struct life *life, stf_block_kind kind, struct operand condition,
                  uint64_t limit) {
    struct statement s = {&begin_kind, .operand_count = REGION_OPERANDS, .number = true,
                          .region = {kind, .limit = limit}};
    s.operands[CONDITION] = condition;
    (void)perform(life, &s);
}

void begin_repeat(struct life *life, uint64_t limit) {
    begin_region(life, STF_BLOCK_REPEAT, (struct operand){0}, limit);
}

stf_status end_region(struct life *life) {
    return perform(life, &(struct statement){.kind = &end_kind});
}

stf_status by_repeat(struct life *life, struct operand x, uint32_t amount) {
    begin_repeat(life, amount);
    (void)by_fill(life, x, 1);
    return end_region(life);
}

/* Each iteration shifts the condition's bit towards the top, and the last shifts it out. */
stf_status by_while(struct life *life, struct operand x, uint32_t amount) {
    const struct operand condition = create_condition(life, 1U << (32 - amount));
    begin_region(life, STF_BLOCK_WHILE, condition, 9);
    (void)by_kernel(life, x, 1);
    (void)scale(life, condition, 2, stf_grid(1, 1));
    return then_destroy(end_region(life), life, condition);
}

stf_status by_if(struct life *life, struct operand x, uint32_t amount) {
    const struct operand condition = create_condition(life, amount % 2);
    begin_region(life, STF_BLOCK_IF, condition, 0);
    (void)by_kernel(life, x, amount);
    (void)perform(life, &(struct statement){.kind = &else_kind});
    (void)by_repeat(life, x, amount);
    return then_destroy(end_region(life), life, condition);
}

/* Its predicate always holds. */
stf_status by_driven_region(struct life *life, struct operand x, uint32_t amount) {
    begin_region(life, STF_BLOCK_WHILE, (struct operand){0}, amount);
    (void)by_host_task(life, x, 1);
    (void)by_pure_stream(life, x, 0);
    return end_region(life);
}
