/* The summary. */
#include "reports.h"

static void hits_and_miss_reasons_are_counted(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = WATCH(f, .summary = path_of("a.txt"));
    const stf_data x = create_words(ctx, 1 << 20);
    for (int epoch = 0; epoch < 8; epoch++) {
        assert_ok(ctx, stf_cache_configure(ctx, &(stf_cache_params){.disabled = epoch >= 5}));
        stf_fill(ctx, x, stf_value(uint32_t, 1));
        assert_ok(ctx, stf_submit(ctx));
    }
    const char *summary = finish_report(f, "a.txt");
    assert_contains(summary, "epochs: 8, with 8 tasks\ncache hits: 4 (50.0%)\n");
    assert_contains(summary, " 3  the cache is off\n          1  the cache is empty\n");
    if (world_has_cuda())
        assert_contains(summary, "peak device memory: 4.0 MiB\n");
}

static void copies_are_counted_inside_epochs_and_between(void **state) {
    require_cuda();
    struct fixture *f = *state;
    stf_context *ctx = WATCH(f, .summary = path_of("a.txt"));
    const stf_data pageable = labelled(ctx, wrap_ramp(f, MEMORY_PAGEABLE, N, 0), "pageable");
    add(ctx, pageable, 1);
    destroy(ctx, pageable);
    for (int epoch = 0; epoch < 2; epoch++) {
        const stf_data temporary = labelled(ctx, create_words(ctx, 16), "temporary");
        iota(ctx, temporary, 0);
        stf_repeat(ctx, 3) {
            host_add(ctx, temporary, 1);
            add(ctx, temporary, 1);
        }
        destroy(ctx, temporary);
        assert_ok(ctx, stf_submit(ctx));
    }
    const char *summary = finish_report(f, "a.txt");
    assert_contains(summary, "   -          -      400 B      400 B          -  data 'pageable'");
    assert_contains(summary, "384 B      384 B          -          -          -  data 'temporary'");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        WATCH_TEST(hits_and_miss_reasons_are_counted),
        WATCH_TEST(copies_are_counted_inside_epochs_and_between),
    };
    RUN_SUITE(argc, argv, tests);
}
