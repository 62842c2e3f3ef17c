/* Scratch: workspace that is one task's alone. */
#include "stream_steps.h"

enum { TASKS = 6, BYTES = 4096 };

static void add_with_scratch(stf_context *ctx, stf_capture capture, stf_data x, uint32_t a) {
    assert_ok(ctx, stream_task(ctx, capture, add_through_scratch, stf_value(uint32_t, a),
                               stf_inout(x), stf_scratch(N * WORD)));
}

static void unordered_tasks_keep_what_they_put_in_their_scratch(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (int capture = 0; capture < CAPTURE_KINDS; capture++) {
        stf_data x[TASKS];
        for (uint32_t i = 0; i < TASKS; i++)
            x[i] = create_ramp(ctx, N, 1000 * i);
        for (int epoch = 0; epoch < 3; epoch++) {
            for (uint32_t i = 0; i < 2 * TASKS; i++)
                add_with_scratch(ctx, capture, x[i % TASKS], 1);
            assert_true(submit_hits(ctx) || epoch < 2);
        }
        for (uint32_t i = 0; i < TASKS; i++)
            assert_ramp(ctx, x[i], 1000 * i + 6, 1);
    }
}

/* (stf_view *notes, scratch...) */
static int note_scratch(const stf_host_call *call) {
    for (size_t i = 1; i < call->arg_count; i++)
        stf_host_value(call, 0, stf_view *)[i - 1] = call->args[i];
    return 0;
}

static void record_note(stf_context *ctx, stf_view *notes, stf_arg first, stf_arg second) {
    const stf_stream_params params = {note_scratch, STF_CAPTURE_PURE, note_scratch, {0}, {0}};
    const stf_arg args[] = {stf_value(stf_view *, notes), first, second};
    assert_ok(ctx, stf_record_stream(ctx, &params, args, COUNT_OF(args)));
}

static bool overlap(const stf_view *a, const stf_view *b) {
    return (uintptr_t)a->ptr < (uintptr_t)b->ptr + b->shape.extent[0] &&
           (uintptr_t)b->ptr < (uintptr_t)a->ptr + a->shape.extent[0];
}

static void scratch_is_shared_along_a_chain_and_not_between_chains(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data chains[] = {stf_data_token(ctx), stf_data_token(ctx)};
    stf_view notes[TASKS];
    for (size_t i = 0; i < TASKS; i++)
        record_note(ctx, &notes[i], stf_scratch(BYTES), stf_inout(chains[i % 2]));
    finish(ctx);
    assert_false(overlap(&notes[0], &notes[1]));
    for (size_t i = 2; i < TASKS; i++)
        assert_ptr_equal(notes[i].ptr, notes[i % 2].ptr);
}

static void each_scratch_is_aligned_and_has_the_size_asked_for(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const size_t sizes[] = {1, 2, 257, BYTES, BYTES - 1, BYTES, 0};
    stf_view notes[2];
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        record_note(ctx, notes, stf_scratch(sizes[i]), stf_scratch(3));
        const bool hit = submit_hits(ctx);
        assert_true(hit || i < 4 || sizes[i] == 0);
        finish(ctx);
        assert_int_equal(notes[0].shape.element_size, 1);
        assert_int_equal(stf_shape_count(&notes[0].shape), sizes[i]);
        assert_int_equal(((uintptr_t)notes[0].ptr | (uintptr_t)notes[1].ptr) % 256, 0);
        assert_false(overlap(&notes[0], &notes[1]));
    }
}

/* (a, x, scratch) */
static int add_through_host_scratch(const stf_host_call *call) {
    uint32_t *x = stf_host_pointer(call, 1, uint32_t);
    uint32_t *scratch = stf_host_pointer(call, 2, uint32_t);
    for (size_t i = 0; i < N; i++)
        scratch[i] = x[i] + stf_host_value(call, 0, uint32_t);
    memcpy(x, scratch, N * WORD);
    return 0;
}

static void kernels_and_host_tasks_take_scratch_too(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, N, 0);
    for (int epoch = 0; epoch < 3; epoch++) {
        assert_ok(ctx, stf_kernel(ctx, k_copy, stf_grid(1, 64), stf_value(size_t, N), stf_in(x),
                                  stf_scratch(N * WORD)));
        assert_ok(ctx, stf_host(ctx, add_through_host_scratch, stf_value(uint32_t, 1), stf_inout(x),
                                stf_scratch(N * WORD)));
        submit(ctx);
    }
    assert_ramp(ctx, x, 3, 1);
}

static void scratch_that_cannot_be_had_fails_its_epoch_alone(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, N, 0);
    add(ctx, x, 1);
    assert_status(ctx, stf_host(ctx, return_value, stf_value(int, 0), stf_scratch(SIZE_MAX)),
                  STF_ERROR_TOO_LARGE);
    assert_message(ctx, "argument 2");
    assert_status(ctx, stf_submit(ctx), STF_ERROR_TOO_LARGE);
    if (world_has_cuda()) {
        assert_ok(ctx, stf_stream(ctx, add_on_stream, stf_value(uint32_t, 1), stf_inout(x),
                                  stf_scratch((size_t)1 << 42)));
        assert_status(ctx, stf_submit(ctx), STF_ERROR_OUT_OF_MEMORY);
        assert_message(ctx, "4398046511104 for data 'scratch'");
    }
    add_with_scratch(ctx, STF_CAPTURE_ALWAYS, x, 5);
    assert_ramp(ctx, x, 5, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(unordered_tasks_keep_what_they_put_in_their_scratch),
        TEST(scratch_is_shared_along_a_chain_and_not_between_chains),
        TEST(each_scratch_is_aligned_and_has_the_size_asked_for),
        TEST(kernels_and_host_tasks_take_scratch_too),
        TEST(scratch_that_cannot_be_had_fails_its_epoch_alone),
    };
    RUN_SUITE(argc, argv, tests);
}
