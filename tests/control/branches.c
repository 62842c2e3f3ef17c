/* If blocks, conditions and predicates. */
#include "scalars.h"

static void an_if_runs_one_branch_and_the_other_keeps_its_data(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    for (unsigned i = 0; i < 8; i++) {
        const bool holds = i & 1;
        const bool has_else = i & 2;
        stf_data source = create_ramp(ctx, N, 9);
        stf_data x = wrap_ramp(f, MEMORY_PAGEABLE, N, 1);
        stf_data y = wrap_ramp(f, MEMORY_PINNED, N, 2);
        stf_if(ctx, create_ramp(ctx, 1, holds)) {
            kernel_copy(ctx, x, source);
            if (has_else) {
                assert_ok(ctx, stf_block_else(ctx));
                (i & 4 ? host_copy : kernel_copy)(ctx, y, source);
            }
        }
        assert_ramp(ctx, x, holds ? 9 : 1, 1);
        assert_ramp(ctx, y, has_else && !holds ? 9 : 2, 1);
    }
}

static void branches_may_be_empty(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, N, 0);
    for (uint32_t holds = 0; holds < 2; holds++) {
        stf_data condition = create_ramp(ctx, 1, holds);
        stf_if(ctx, condition) {}
        stf_if(ctx, condition) {
            stf_block_else(ctx);
            add(ctx, x, 1);
        }
        stf_if(ctx, condition) {
            add(ctx, x, 10);
            stf_block_else(ctx);
        }
        assert_ramp(ctx, x, holds ? 11 : 1, 1);
    }
}

/* The bytes after the condition are set, and must not count. */
static void any_bit_of_a_condition_of_any_size_counts(void **state) {
    struct fixture *f = *state;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        unsigned char *memory = fixture_alloc(f, kind, 16);
        for (size_t size = 1; size <= 8; size *= 2) {
            for (size_t set = 0; set <= size; set++) {
                unsigned char bytes[16] = {0};
                bytes[set] = bytes[size] = 0x80;
                copy_memory(memory, bytes, sizeof bytes);
                stf_data condition = stf_data_wrap_const(f->ctx, memory, 1, size);
                stf_data x = create_ramp(f->ctx, 1, 0);
                stf_if(f->ctx, condition) {
                    add(f->ctx, x, 1);
                }
                assert_int_equal(read_word(f->ctx, x), set < size);
                destroy(f->ctx, condition);
            }
        }
    }
}

static int is_below(const stf_host_call *call) {
    if (call->arg_count != 3)
        return -1;
    const uint32_t x = stf_host_value(call, 0, uint32_t);
    return x < stf_host_value(call, 1, uint32_t) ? 5 : stf_host_value(call, 2, int);
}

/* The predicate returns `otherwise` once x has reached the bound. */
static void begin_below(stf_context *ctx, stf_block_params params, stf_data x, uint32_t bound,
                        int otherwise) {
    params.predicate = is_below;
    params.site = STF_HERE("below");
    const stf_arg args[] = {stf_in(x), stf_value(uint32_t, bound), stf_value(int, otherwise)};
    assert_ok(ctx, stf_block_begin(ctx, &params, args, COUNT_OF(args)));
}

static void a_predicate_steers_a_while(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_words(ctx, 1);
    const stf_block_params params = {.kind = STF_BLOCK_WHILE,
                                     .limit = 4,
                                     .index = create_index(ctx),
                                     .capped = create_words(ctx, 1)};
    for (uint32_t bound = 0; bound < 7; bound++) {
        set_word(ctx, x, 0);
        begin_below(ctx, params, x, bound, 0);
        add(ctx, x, 1);
        assert_ok(ctx, stf_block_end(ctx));
        assert_int_equal(read_word(ctx, x), bound < 4 ? bound : 4);
        assert_int_equal(read_index(ctx, params.index), bound < 4 ? bound : 4);
        assert_int_equal(read_word(ctx, params.capped), bound > 4);
    }
}

static void a_predicate_steers_an_if_in_a_loop(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, 1, 0);
    stf_repeat(ctx, 5) {
        begin_below(ctx, (stf_block_params){.kind = STF_BLOCK_IF}, x, 3, 0);
        add(ctx, x, 1);
        assert_ok(ctx, stf_block_else(ctx));
        add(ctx, x, 100);
        assert_ok(ctx, stf_block_end(ctx));
    }
    assert_int_equal(read_word(ctx, x), 203);
}

static void a_failed_predicate_does_not_hold_and_is_reported_once(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, 1, 0);
    begin_below(ctx, (stf_block_params){.kind = STF_BLOCK_WHILE, .limit = 9}, x, 2, -7);
    add(ctx, x, 1);
    assert_ok(ctx, stf_block_end(ctx));
    add(ctx, x, 10);
    assert_status(ctx, stf_wait(ctx), STF_ERROR_HOST_TASK);
    assert_message(ctx, "'below'");
    assert_message(ctx, "-7");
    assert_int_equal(read_word(ctx, x), 12);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(an_if_runs_one_branch_and_the_other_keeps_its_data),
        TEST(branches_may_be_empty),
        TEST(any_bit_of_a_condition_of_any_size_counts),
        TEST(a_predicate_steers_a_while),
        TEST(a_predicate_steers_an_if_in_a_loop),
        TEST(a_failed_predicate_does_not_hold_and_is_reported_once),
    };
    RUN_SUITE(argc, argv, tests);
}
