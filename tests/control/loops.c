/* Repeat and while blocks. */
#include "scalars.h"

static const uint32_t counts[] = {0, 1, 2, 31, 32, 33, 63, 64, 65, 100, 0, 3};

/* Longer bodies are unrolled fewer times, and the longest not at all. */
static void a_new_count_is_a_hit_with_right_results(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    static const uint32_t lengths[] = {0, 1, 8, 63, 64, 130};
    for (size_t l = 0; l < COUNT_OF(lengths); l++) {
        stf_data x = create_words(ctx, N);
        for (uint32_t i = 0; i < COUNT_OF(counts); i++) {
            iota(ctx, x, 0);
            stf_repeat(ctx, counts[i]) {
                for (uint32_t k = 0; k < lengths[l]; k++)
                    add(ctx, x, i + 1);
            }
            assert_int_equal(submit_hits(ctx), i != 0);
            assert_ramp(ctx, x, counts[i] * lengths[l] * (i + 1), 1);
        }
    }
}

static void queued_epochs_keep_their_own_counts_and_values(void **state) {
    struct fixture *f = *state;
    stf_data x = wrap_ramp(f, MEMORY_PAGEABLE, N, 0);
    uint32_t total = 0;
    for (uint32_t i = 0; i < COUNT_OF(counts); i++) {
        stf_repeat(f->ctx, counts[i]) {
            add(f->ctx, x, i);
        }
        submit(f->ctx);
        total += counts[i] * i;
    }
    assert_ramp(f->ctx, x, total, 1);
}

static int fold_index(const stf_host_call *call) {
    uint32_t *digest = stf_host_pointer(call, 1, uint32_t);
    *digest = *digest * 3 + (uint32_t)stf_host_value(call, 0, int64_t);
    return 0;
}

static void a_body_reads_its_index_and_leaves_the_count(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data index = create_index(ctx);
    stf_data digest = create_words(ctx, 1);
    for (size_t i = 0; i < 2 * COUNT_OF(counts); i++) {
        set_word(ctx, digest, 1);
        stf_repeat_indexed(ctx, counts[i / 2], index) {
            if (i % 2) {
                stf_host(ctx, fold_index, stf_in(index), stf_inout(digest));
            } else {
                multiply(ctx, digest, 3);
                accumulate(ctx, digest, index); /* its low word */
            }
        }
        uint32_t expected = 1;
        for (uint32_t k = 0; k < counts[i / 2]; k++)
            expected = expected * 3 + k;
        assert_int_equal(read_word(ctx, digest), expected);
        assert_int_equal(read_index(ctx, index), counts[i / 2]);

        stf_repeat_indexed(ctx, counts[i / 2] + 1, index) {
            add(ctx, digest, 1);
        }
        assert_int_equal(read_index(ctx, index), counts[i / 2] + 1);
    }
}

static void a_while_tests_first_and_says_whether_it_was_capped(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data left = create_words(ctx, 1);
    stf_data capped = create_words(ctx, 1);
    stf_data index = create_index(ctx);
    for (uint32_t i = 0; i < 32; i++) {
        const uint32_t wanted = i % 4;
        const uint32_t limit = i / 4 % 4;
        const uint32_t runs = wanted < limit ? wanted : limit;
        set_word(ctx, left, wanted);
        stf_while_indexed(ctx, left, limit, index, capped) {
            (i < 16 ? add : host_add)(ctx, left, UINT32_MAX);
        }
        assert_int_equal(read_index(ctx, index), runs);
        assert_int_equal(read_word(ctx, capped), wanted > limit);
        assert_int_equal(read_word(ctx, left), wanted - runs);
    }
}

enum content { TEMPORARY, FIRST_USE, HOST_TASK, CONTENTS };

/* Adds 1 to x, and overwrites y with a ramp from 9. */
static void record_body(stf_context *ctx, enum content content, stf_data x, stf_data y) {
    if (content == TEMPORARY) {
        stf_data temporary = create_words(ctx, N);
        kernel_copy(ctx, temporary, x);
        add(ctx, temporary, 1);
        assert_ok(ctx, stf_copy(ctx, x, temporary));
        destroy(ctx, temporary);
    } else {
        (content == HOST_TASK ? host_add : add)(ctx, x, 1);
    }
    iota(ctx, y, 9);
}

static void nested_bodies_hold_temporaries_first_uses_and_host_tasks(void **state) {
    struct fixture *f = *state;
    static const uint32_t runs[][2] = {{0, 2}, {2, 0}, {1, 1}, {3, 33}};
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        for (size_t i = 0; i < CONTENTS * COUNT_OF(runs); i++) {
            const uint32_t *run = runs[i / CONTENTS];
            uint32_t *memory = alloc_ramp(f, kind, N, 5);
            stf_data x = wrap_words(f->ctx, memory, N);
            stf_data y = wrap_ramp(f, kind, N, 7);
            stf_repeat(f->ctx, run[0]) {
                stf_repeat(f->ctx, run[1]) {
                    record_body(f->ctx, i % CONTENTS, x, y);
                }
            }
            assert_ramp(f->ctx, y, run[0] * run[1] != 0 ? 9 : 7, 1);
            destroy(f->ctx, x);
            assert_memory_ramp(memory, N, 5 + run[0] * run[1], 1);
        }
    }
}

static void a_temporary_from_before_a_loop_lasts_through_it(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, N, 0);
    stf_data ones = create_words(ctx, N);
    set_word(ctx, ones, 1);
    stf_repeat(ctx, 5) {
        accumulate(ctx, x, ones);
        destroy(ctx, ones);
        record_body(ctx, TEMPORARY, x, create_words(ctx, N));
    }
    assert_ramp(ctx, x, 10, 1);
}

/* Wide enough for a graph to get a kernel in front of its roots, and a join between copies. */
static void a_wide_body_holds_tokens_and_empty_tasks(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (uint32_t i = 0; i < 4; i++) {
        stf_data x[12];
        stf_data token = stf_data_token(ctx);
        stf_data nothing = create_words(ctx, 0);
        for (uint32_t k = 0; k < COUNT_OF(x); k++) {
            x[k] = create_words(ctx, N);
            iota(ctx, x[k], k);
        }
        stf_repeat(ctx, 19) {
            for (uint32_t k = 0; k < COUNT_OF(x); k++)
                (i & 1 && k == 5 ? host_add : add)(ctx, x[k], k);
            stf_kernel(ctx, k_iota, stf_grid(0, 1), stf_value(size_t, N), stf_value(uint32_t, 7),
                       stf_out(x[5]), stf_inout(token));
            set_word(ctx, nothing, 1);
        }
        for (uint32_t k = 1; i & 2 && k < COUNT_OF(x); k++) {
            accumulate(ctx, x[0], x[k]);
            destroy(ctx, x[k]);
        }
        assert_ramp(ctx, x[i & 2 ? 0 : 5], i & 2 ? 20 * 66 : 20 * 5, i & 2 ? 12 : 1);
    }
}

static void other_scalars_are_a_hit_and_another_block_is_not(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    stf_data x = create_words(ctx, N);
    for (uint32_t i = 0; i < 4; i++) {
        stf_data left = create_words(ctx, 1);
        stf_data capped = create_words(ctx, 1);
        stf_data index = create_index(ctx);
        set_word(ctx, left, i);
        iota(ctx, x, 0);
        stf_while_indexed(ctx, left, 2, index, capped) {
            count_down(ctx, left);
        }
        assert_int_equal(submit_hits(ctx), i != 0);
        assert_int_equal(read_index(ctx, index), i < 2 ? i : 2);
        assert_int_equal(read_word(ctx, capped), i > 2);
    }
    stf_data left = create_words(ctx, 1);
    set_word(ctx, left, 1);
    iota(ctx, x, 0);
    stf_if(ctx, left) {
        count_down(ctx, left);
    }
    assert_false(submit_hits(ctx));
    assert_contains(stf_cache_miss_reason(ctx), "task 3 'if'");
    assert_contains(stf_cache_miss_reason(ctx), "while");
}

static void blocks_nest_32_deep(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data yes = create_ramp(ctx, 1, 1);
    for (int driven = 0; driven < 2; driven++) {
        stf_data x = create_ramp(ctx, N, 0);
        for (unsigned depth = 0; depth < 32; depth++) {
            stf_block_params params = {.kind = depth % 3};
            params.limit = params.kind == STF_BLOCK_IF ? 0 : 1 + (depth % 15 == 0);
            params.condition = params.kind == STF_BLOCK_REPEAT ? (stf_data){0} : yes;
            assert_ok(ctx, stf_block_begin(ctx, &params, NULL, 0));
        }
        (driven ? host_add : add)(ctx, x, 1);
        for (unsigned depth = 0; depth < 32; depth++)
            assert_ok(ctx, stf_block_end(ctx));
        assert_ramp(ctx, x, 8, 1);
    }
}

static void an_eager_context_launches_a_block_when_it_ends(void **state) {
    for (stf_execution mode = STF_EXECUTE_EAGER; mode <= STF_EXECUTE_BLOCKING; mode++) {
        const stf_context_params params = {.backend = world_backend(), .execution = mode};
        stf_context *ctx = fixture_create_context(*state, &params);
        stf_data x = create_ramp(ctx, N, 0);
        stf_data y = create_words(ctx, N);
        stf_repeat(ctx, 3) {
            stf_repeat(ctx, 2) {
                record_body(ctx, TEMPORARY, x, y);
            }
            assert_int_equal(counters_of(ctx).epochs, 0);
        }
        assert_int_equal(counters_of(ctx).epochs, 1);
        assert_ramp(ctx, x, 6, 1);
    }
}

static void a_recording_tests_its_conditions_at_each_launch(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data left = create_words(ctx, 1);
    stf_data y = create_words(ctx, N);
    for (enum content content = 0; content < CONTENTS; content++) {
        stf_data x = create_ramp(ctx, N, 0);
        stf_recording loop;
        assert_ok(ctx, stf_recording_begin(ctx));
        stf_while(ctx, left, 10) {
            record_body(ctx, content, x, y);
            count_down(ctx, left);
        }
        assert_ok(ctx, stf_recording_end(ctx, &loop));
        for (uint32_t i = 0; i < 4; i++) {
            set_word(ctx, left, i);
            assert_ok(ctx, stf_recording_launch(ctx, loop));
            assert_ramp(ctx, x, i * (i + 1) / 2, 1);
        }
    }
}

static void a_body_holds_kernels_with_launch_attributes(void **state) {
    require_cuda();
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, N, 0);
    stf_launch launch = stf_grid(2, 64);
    launch.cooperative = true;
    launch.priority = -1;
    for (uint32_t a = 1; a <= 3; a++) {
        stf_repeat(ctx, 33) {
            stf_kernel(ctx, k_add, launch, stf_value(size_t, N), stf_value(uint32_t, a),
                       stf_inout(x));
        }
        submit(ctx);
    }
    assert_ramp(ctx, x, 33 * 6, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_new_count_is_a_hit_with_right_results),
        TEST(queued_epochs_keep_their_own_counts_and_values),
        TEST(a_body_reads_its_index_and_leaves_the_count),
        TEST(a_while_tests_first_and_says_whether_it_was_capped),
        TEST(nested_bodies_hold_temporaries_first_uses_and_host_tasks),
        TEST(a_temporary_from_before_a_loop_lasts_through_it),
        BARE_TEST(an_eager_context_launches_a_block_when_it_ends),
        TEST(a_recording_tests_its_conditions_at_each_launch),
        TEST(a_body_holds_kernels_with_launch_attributes),
        TEST(a_wide_body_holds_tokens_and_empty_tasks),
        TEST(other_scalars_are_a_hit_and_another_block_is_not),
        TEST(blocks_nest_32_deep),
    };
    RUN_SUITE(argc, argv, tests);
}
