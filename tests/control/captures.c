/* Stream tasks in regions. */
#include "api/stream_steps.h"
#include "support/folder.h"

static void record_repeat(stf_context *ctx, stf_data x, stf_capture capture, uint32_t a) {
    stf_repeat(ctx, 40) {
        assert_ok(ctx, stream_task(ctx, capture, add_through_scratch, stf_value(uint32_t, a),
                                   stf_inout(x), stf_scratch(N * WORD)));
        add(ctx, x, 1);
    }
}

static void the_device_runs_a_while_of_captured_work(void **state) {
    struct fixture *f = *state;
    require_graphs();
    const stf_data left = wrap_ramp(f, MEMORY_DEVICE, 1, 0), x = create_ramp(f->ctx, N, 0);
    for (int epoch = 0; epoch < 2; epoch++) { /* the first loads kernels */
        if (epoch == 1)
            gate_close(&f->gate, stf_context_stream(f->ctx));
        assert_ok(f->ctx, stf_fill(f->ctx, left, stf_value(uint32_t, 20)));
        stf_while(f->ctx, left, 30) {
            stream_add(f->ctx, STF_CAPTURE_ALWAYS, left, UINT32_MAX);
            stream_add(f->ctx, STF_CAPTURE_PURE, x, 2);
        }
        submit(f->ctx);
    }
    assert_true(gate_is_holding(&f->gate));
    gate_open(&f->gate);
    assert_ramp(f->ctx, x, 80, 1);
}

static void a_hit_gives_a_capture_its_new_values(void **state) {
    require_graphs();
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (stf_capture capture = STF_CAPTURE_ALWAYS; capture <= STF_CAPTURE_PURE; capture++) {
        const stf_data x = create_words(ctx, N);
        for (uint32_t a = 0; a < 4; a++) {
            (void)take_call_count();
            iota(ctx, x, 0);
            record_repeat(ctx, x, capture, a);
            assert_int_equal(submit_hits(ctx), a != 0);
            assert_int_equal(take_call_count(), 1);
            assert_ramp(ctx, x, 40 * (a + 1), 1);
        }
    }
}

static void the_explanation_says_why_the_host_drives_a_region(void **state) {
    struct fixture *f = *state;
    require_graphs();
    stf_context *ctx = create_explained_context(f, 0);
    const stf_data x = create_ramp(ctx, N, 0);
    stf_repeat(ctx, 3) {
        assert_ok(ctx, stream_task(ctx, STF_CAPTURE_ALWAYS, add_through_allocation,
                                   stf_value(uint32_t, 1), stf_inout(x)));
    }
    stf_repeat(ctx, 2) {
        host_add(ctx, x, 10);
    }
    stf_repeat(ctx, 2) {
        add(ctx, x, 100);
    }
    const char *text = explanation_of(f);
    assert_int_equal(count_in(text, "is host-driven"), 2);
    assert_contains(line_with(text, "'add_through_allocation'"), "with stf_scratch");
    assert_contains(line_with(text, "'add_on_host'"), "runs on the host");
    assert_ramp(ctx, x, 223, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(the_device_runs_a_while_of_captured_work),
        TEST(a_hit_gives_a_capture_its_new_values),
        FOLDER_TEST(the_explanation_says_why_the_host_drives_a_region),
    };
    RUN_SUITE(argc, argv, tests);
}
