/* Large epochs of blocks and of loops. */
#include "workloads.h"

enum { DEEPEST = 32 };

STF_LOOP(shift, (i), (STF_VALUE(uint32_t, a), STF_EACH_INOUT(uint32_t, x)), { *x += a; });

void many_blocks(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    const stf_tiles cells = create_cells(ctx, n);
    const stf_data yes = create_ramp(ctx, 1, 1);
    for (size_t i = 0; i < n; i++) {
        const stf_data temporary = create_words(ctx, 1);
        iota(ctx, temporary, 2);
        stf_while(ctx, yes, 2) {
            stf_if(ctx, yes) {
                accumulate(ctx, cell(ctx, cells, i), temporary);
            }
        }
        destroy(ctx, temporary);
    }
    assert_ramp(ctx, cells.whole, 4, 1);
}

/* Every marker has to hold all the temporaries. */
void deep_blocks(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    const stf_data total = create_ramp(ctx, 1, 0);
    const stf_block_params once = {.kind = STF_BLOCK_IF, .condition = create_ramp(ctx, 1, 1)};
    stf_data *temporaries = alloc_handles(f, n);
    for (size_t i = 0; i < n; i++)
        iota(ctx, temporaries[i] = create_words(ctx, 1), 1);
    for (int depth = 0; depth < DEEPEST; depth++)
        assert_ok(ctx, stf_block_begin(ctx, &once, NULL, 0));
    for (size_t i = 0; i < n; i++) {
        accumulate(ctx, total, temporaries[i]);
        destroy(ctx, temporaries[i]);
    }
    for (int depth = 0; depth < DEEPEST; depth++)
        assert_ok(ctx, stf_block_end(ctx));
    assert_int_equal(read_word(ctx, total), n);
}

void many_fused_loops(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    const stf_data x = create_ramp(ctx, 2, 0);
    for (size_t i = 0; i < n; i++) {
        assert_ok(ctx, stf_run(ctx, shift, stf_range(2), 1, x));
        assert_ok(ctx, stf_run(ctx, shift, stf_range(2), 2, x));
        add(ctx, x, 4);
    }
    assert_ramp(ctx, x, 7 * (uint32_t)n, 1);
    assert_int_equal(counters_of(ctx).fused_loops, world_has_cuda() ? n : 0);
}

/* The library tells loops apart by their addresses, and compiles equal text once. */
void many_distinct_loops(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    stf_loop *loops = fixture_alloc(f, MEMORY_PAGEABLE, n * sizeof *loops);
    const stf_data x = create_ramp(ctx, 2, 0);
    for (size_t i = 0; i < n; i++) {
        loops[i] = shift;
        const stf_loop_params params = {.loop = &loops[i], .box = stf_range(2)};
        const stf_arg args[] = {stf_value(uint32_t, 1), stf_inout(x)};
        assert_ok(ctx, stf_record_loop(ctx, &params, args, COUNT_OF(args)));
        add(ctx, x, 1);
    }
    assert_ramp(ctx, x, 2 * (uint32_t)n, 1);
}

/* With a loop in it, an epoch's hazards are also found by the pass that groups loops. Here one task
 * writes, many times over, what many have read. */
void loops_beside_a_wide_join(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    const stf_data x = create_ramp(ctx, 2, 0);
    const stf_data token = stf_data_token(ctx);
    stf_arg *writes = fixture_alloc(f, MEMORY_PAGEABLE, n * sizeof *writes);
    for (size_t i = 0; i < n; i++) {
        assert_ok(ctx, stf_kernel(ctx, k_add, stf_grid(1, 1), stf_value(size_t, 2),
                                  stf_value(uint32_t, 1), stf_inout(x), stf_in(token)));
        writes[i] = stf_out(token);
    }
    assert_ok(ctx, record_nothing(ctx, writes, n));
    assert_ok(ctx, stf_run(ctx, shift, stf_range(2), 1, x));
    assert_ramp(ctx, x, (uint32_t)n + 1, 1);
}
