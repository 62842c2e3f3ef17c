/* What counts as another structure, and the words that say so. */
#include "stream_steps.h"

#define assert_misses(ctx, reason)                                                                 \
    do {                                                                                           \
        assert_false(submit_hits(ctx));                                                            \
        assert_string_equal(stf_cache_miss_reason(ctx), reason);                                   \
    } while (0)

/* Makes the pending epoch the only one that the next is compared with. */
static void submit_as_baseline(stf_context *ctx) {
    assert_ok(ctx, stf_cache_flush(ctx));
    assert_misses(ctx, "the cache is empty");
}

static stf_data on_device(stf_context *ctx, size_t n) {
    stf_data x = create_words(ctx, n);
    iota(ctx, x, 0);
    submit(ctx);
    return x;
}

static void record_probe(stf_context *ctx, stf_arg first, stf_arg second) {
    assert_ok(ctx, stf_kernel(ctx, k_nothing, stf_grid(1, 1)));
    assert_ok(ctx, stf_label_next_task(ctx, "halo"));
    assert_ok(ctx, stf_host(ctx, return_value, stf_value(int, 0), first, second));
}

static void a_changed_argument_is_named(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data a = stf_data_token(ctx);
    stf_data b = stf_data_token(ctx);
    const struct {
        stf_arg before, now;
        const char *reason;
    } changes[] = {
        {stf_in(b), stf_out(b), "task 2 'halo': argument 3 is now written"},
        {stf_out(b), stf_in(b), "task 2 'halo': argument 3 is now read"},
        {stf_in(b), stf_inout(b), "task 2 'halo': argument 3 is now read and written"},
        {stf_in(b), stf_value(int, 0), "task 2 'halo': argument 3 is now a value"},
        {stf_value(int, 0), stf_value(char, 0), "task 2 'halo': argument 3 now has 1 bytes, not 4"},
        {stf_in(b), stf_in(a),
         "task 2 'halo': argument 3 now names other data: number 1 in order of first use, not "
         "number 2"},
        {stf_in(b), stf_in(create_words(ctx, 0)),
         "task 2 'halo': argument 3 is now empty, not a token"},
    };
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        record_probe(ctx, stf_in(a), changes[i].before);
        submit_as_baseline(ctx);
        record_probe(ctx, stf_in(a), changes[i].now);
        assert_misses(ctx, changes[i].reason);
    }
}

static void a_changed_launch_is_named(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_launch plain = stf_grid(2, 1);
    stf_launch changed[] = {stf_grid(0, 1), plain, plain, plain};
    changed[1].cluster = stf_xyz(2, 1, 1);
    changed[2].cooperative = true;
    changed[3].priority = -1;
    const char *const reasons[][2] = {
        {"task 1 'k_nothing': is now empty", "task 1 'k_nothing': is no longer empty"},
        {"task 1 'k_nothing': its cluster shape has changed",
         "task 1 'k_nothing': its cluster shape has changed"},
        {"task 1 'k_nothing': is now cooperative", "task 1 'k_nothing': is no longer cooperative"},
        {"task 1 'k_nothing': its priority is now -1, not 0",
         "task 1 'k_nothing': its priority is now 0, not -1"},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(changed); i++) {
        assert_ok(ctx, stf_kernel(ctx, k_nothing, i % 2 ? changed[i / 2] : plain));
        submit_as_baseline(ctx);
        assert_ok(ctx, stf_kernel(ctx, k_nothing, i % 2 ? plain : changed[i / 2]));
        assert_misses(ctx, reasons[i / 2][i % 2]);
    }
}

static void a_changed_list_of_tasks_is_named(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = on_device(ctx, N);
    add(ctx, x, 1);
    submit_as_baseline(ctx);
    add(ctx, x, 1);
    multiply(ctx, x, 1);
    assert_misses(ctx, "task 2 'k_multiply': is new: the epoch used to end before it");

    add(ctx, x, 1);
    add(ctx, x, 1);
    submit_as_baseline(ctx);
    add(ctx, x, 1);
    assert_misses(ctx, "task 1 'k_add': is now the last: the epoch used to have more tasks");
    accumulate(ctx, x, x);
    assert_misses(ctx, "task 1 'k_axpy': now has 4 arguments, not 3");
    host_add(ctx, x, 1);
    assert_misses(ctx, "task 1 'add_on_host': is now a host task, not a kernel");

    assert_ok(ctx, stf_fill(ctx, x, stf_value(uint32_t, 0)));
    submit_as_baseline(ctx);
    assert_ok(ctx, stf_fill(ctx, stf_data_scalar(ctx, 8), stf_value(double, 0)));
    assert_false(submit_hits(ctx));
    assert_contains(stf_cache_miss_reason(ctx), "task 1 'fill': ");
}

static void record_temporary(stf_context *ctx, size_t n) {
    stf_data temporary = create_words(ctx, n);
    iota(ctx, temporary, 0);
    destroy(ctx, temporary);
}

static void a_changed_temporary_is_named(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    record_temporary(ctx, 256);
    submit_as_baseline(ctx);
    record_temporary(ctx, 200);
    assert_true(submit_hits(ctx));
    record_temporary(ctx, 257);
    assert_misses(ctx, "task 1 'k_iota': argument 3, a temporary, now takes 1280 bytes, not 1024");
    iota(ctx, create_words(ctx, 256), 0);
    assert_false(submit_hits(ctx));
    assert_contains(stf_cache_miss_reason(ctx), "argument 3 is now lasting data");
    assert_contains(stf_cache_miss_reason(ctx), ", not a temporary");
}

static void changed_memory_is_named(void **state) {
    struct fixture *f = *state;
    require_cuda();
    stf_data x = on_device(f->ctx, N);
    const struct {
        stf_data data;
        const char *reason;
    } changes[] = {
        {create_ramp(f->ctx, N, 0), "now enters the epoch valid on the host, not on the device"},
        {wrap_ramp(f, MEMORY_PINNED, N, 0), "is now wrapped pinned memory, not lasting data"},
        {wrap_ramp(f, MEMORY_DEVICE, N, 0), "is now wrapped device memory, not lasting data"},
        {wrap_ramp(f, MEMORY_MANAGED, N, 0), "is now lasting data in one place, not lasting data"},
    };
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        add(f->ctx, x, 1);
        submit_as_baseline(f->ctx);
        add(f->ctx, changes[i].data, 1);
        assert_false(submit_hits(f->ctx));
        assert_contains(stf_cache_miss_reason(f->ctx), "task 1 'k_add': argument 3 ");
        assert_contains(stf_cache_miss_reason(f->ctx), changes[i].reason);
    }
}

static void the_reason_is_about_the_nearest_entry_and_outlasts_hits(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data token = stf_data_token(ctx);
    record_probe(ctx, stf_in(token), stf_in(token));
    submit_as_baseline(ctx);
    record_temporary(ctx, N);
    submit(ctx);
    record_probe(ctx, stf_in(token), stf_out(token));
    assert_misses(ctx, "task 2 'halo': argument 3 is now written");
    record_temporary(ctx, N);
    assert_true(submit_hits(ctx));
    assert_string_equal(stf_cache_miss_reason(ctx), "task 2 'halo': argument 3 is now written");
}

static void labels_sites_and_reads_between_epochs_are_no_change(void **state) {
    struct fixture *f = *state;
    stf_data x = wrap_ramp(f, MEMORY_PAGEABLE, N, 0);
    add(f->ctx, x, 1);
    submit(f->ctx);
    assert_ok(f->ctx, stf_label_next_task(f->ctx, "another name"));
    assert_ok(f->ctx, stf_data_set_label(f->ctx, x, "another name"));
    multiply(f->ctx, x, 2);
    assert_true(submit_hits(f->ctx));
    assert_ramp(f->ctx, x, 2, 2);
    add(f->ctx, x, 1);
    assert_true(submit_hits(f->ctx));
}

static void a_changed_capture_or_placement_is_named(void **state) {
    static const char *const reasons[] = {
        "task 1 'add_on_stream': is now a pure stream task, not a stream task",
        "task 1 'add_on_stream': is now an uncaptured stream task, not a pure stream task",
        "task 1 'add_on_stream': is now a stream task, not an uncaptured stream task",
    };
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    require_cuda();
    stf_data x = on_device(ctx, N);
    for (int capture = 0; capture < CAPTURE_KINDS; capture++) {
        stream_add(ctx, capture, x, 1);
        submit_as_baseline(ctx);
        stream_add(ctx, (capture + 1) % CAPTURE_KINDS, x, 1);
        assert_misses(ctx, reasons[capture]);
    }
    add(ctx, x, 1);
    submit_as_baseline(ctx);
    assert_ok(ctx, stf_next_task_on_stream(ctx, NULL));
    add(ctx, x, 1);
    assert_misses(ctx, "task 1 'k_add': is now on a stream of the caller's");
}

static void record_stream_probe(stf_context *ctx, stf_data x, stf_arg probe) {
    assert_ok(ctx, stream_task(ctx, STF_CAPTURE_PURE, add_on_stream, stf_value(uint32_t, 1),
                               stf_inout(x), probe));
}

static void a_changed_tile_or_scratch_is_named(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = on_device(ctx, N);
    const stf_tiles halves = stf_data_split(ctx, x, N / 2, 0, 0, 0);
    const stf_tiles quarters = stf_data_split(ctx, x, N / 4, 0, 0, 0);
    stf_data first = tile_at(ctx, halves, 0, 0);
    record_stream_probe(ctx, first, stf_in(tile_at(ctx, halves, 1, 0)));
    submit_as_baseline(ctx);
    record_stream_probe(ctx, first, stf_in(tile_at(ctx, quarters, 3, 0)));
    assert_false(submit_hits(ctx));
    assert_contains(stf_cache_miss_reason(ctx),
                    "task 1 'add_on_stream': argument 3 now names other data");

    record_stream_probe(ctx, x, stf_scratch(256));
    submit_as_baseline(ctx);
    record_stream_probe(ctx, x, stf_scratch(4096));
    assert_misses(ctx,
                  "task 1 'add_on_stream': argument 3, a temporary, now takes 4096 bytes, not 256");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_changed_argument_is_named),
        TEST(a_changed_launch_is_named),
        TEST(a_changed_list_of_tasks_is_named),
        TEST(a_changed_temporary_is_named),
        TEST(changed_memory_is_named),
        TEST(the_reason_is_about_the_nearest_entry_and_outlasts_hits),
        TEST(labels_sites_and_reads_between_epochs_are_no_change),
        TEST(a_changed_capture_or_placement_is_named),
        TEST(a_changed_tile_or_scratch_is_named),
    };
    RUN_SUITE(argc, argv, tests);
}
