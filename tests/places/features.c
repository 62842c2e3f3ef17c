/* Places together with the library's other features. The random tests, run with places, cover
 * tiles, temporaries, blocks, recordings, stream tasks and freezes. */
#include "whereabouts.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { WORDS = 1 << 12, BYTES = WORDS * sizeof(uint32_t) };

STF_LOOP(step, (i), (STF_EACH_INOUT(uint32_t, x)), { *x += 1; });

static void the_current_place_is_the_innermost(void **state) {
    stf_context *ctx = create_with_devices(*state, 3, true);
    stf_place place = stf_place_host();
    assert_ok(ctx, stf_place_current(ctx, &place));
    assert_true(place.kind == STF_PLACE_DEVICE && place.device == 0);
    stf_on(ctx, stf_place_cyclic(5)) {
        stf_on(ctx, stf_place_device(2)) assert_ok(ctx, stf_place_current(ctx, &place));
        assert_true(place.device == 2 && place.member_count == 1 && place.members[0] == 2);
        assert_ok(ctx, stf_place_current(ctx, &place));
    }
    assert_true(place.kind == STF_PLACE_CYCLIC && place.chunk[0] == 5 && place.member_count == 3);
    assert_ok(ctx, stf_place_push(ctx, &place));
    assert_ok(ctx, stf_place_pop(ctx));

    assert_status(ctx, stf_place_current(ctx, NULL), STF_ERROR_INVALID_ARGUMENT);
    assert_status(NULL, stf_place_current(NULL, &place), STF_ERROR_INVALID_ARGUMENT);
    assert_ok(ctx, stf_submit(ctx));
    stf_on(ctx, stf_place_device(3))
        assert_status(ctx, stf_place_current(ctx, &place), STF_ERROR_INVALID_ARGUMENT);
    assert_int_equal(place.kind, STF_PLACE_CYCLIC);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_INVALID_ARGUMENT);
}

struct identity {
    char label[16];
    int device, ordinal;
    bool is_alone;
};

static int identify(const stf_host_call *call) {
    struct identity *found = stf_host_value(call, 0, struct identity *);
    *found = (struct identity){.device = call->device,
                               .ordinal = call->ordinal,
                               .is_alone = call->member_count == 1 && call->members[0] == call};
    (void)snprintf(found->label, sizeof found->label, "%s", call->label);
    return 0;
}

static void check_identity(const struct identity *found, const char *label, int device) {
    assert_string_equal(found->label, label);
    assert_int_equal(found->device, world_has_cuda() ? device : -1);
    assert_int_equal(found->ordinal, TEST_SIM || found->device < 0 ? found->device : 0);
    assert_true(found->is_alone);
}

static void a_task_knows_its_label_and_its_device(void **state) {
    static struct identity found[4];
    stf_context *ctx = create_with_devices(*state, 3, true);
    assert_ok(ctx, stf_label_next_task(ctx, "first"));
    assert_ok(ctx, stf_stream(ctx, stf_with_host(identify, identify),
                              stf_value(struct identity *, &found[0])));
    submit(ctx);
    assert_ok(ctx, stf_label_next_task(ctx, "second"));
    stf_on(ctx, stf_place_device(2)) {
        assert_ok(ctx, stf_stream(ctx, stf_with_host(identify, identify),
                                  stf_value(struct identity *, &found[1])));
        assert_ok(ctx, stf_host(ctx, identify, stf_value(struct identity *, &found[2])));
    }
    assert_ok(ctx, stf_label_next_task(ctx, "fourth"));
    assert_ok(ctx, stf_background(ctx, identify, stf_value(struct identity *, &found[3])));
    finish(ctx);
    check_identity(&found[0], "first", 0);
    check_identity(&found[1], "second", 2);
    check_identity(&found[2], "identify", -1);
    check_identity(&found[3], "fourth", -1);
}

static void a_datum_gives_its_label(void **state) {
    stf_context *ctx = create_with_devices(*state, 1, true);
    stf_data_params params = {.kind = STF_DATA_OWNED, .shape = stf_shape_1d(N, WORD)};
    const char *label = NULL;
    assert_ok(ctx, stf_data_get_label(ctx, stf_data_declare(ctx, &params), &label));
    assert_string_equal(label, "");
    params.site.name = "declared";
    const stf_data x = stf_data_declare(ctx, &params);
    const stf_data tile = stf_tile(ctx, stf_data_split(ctx, x, 10, 0, 0, 0), 1, 0, 0, 0);
    assert_ok(ctx, stf_data_get_label(ctx, x, &label));
    assert_string_equal(label, "declared");
    assert_ok(ctx, stf_data_set_label(ctx, x, "whole"));
    assert_ok(ctx, stf_data_get_label(ctx, tile, &label));
    assert_string_equal(label, "whole");
    assert_ok(ctx, stf_data_set_label(ctx, tile, "part"));
    assert_ok(ctx, stf_data_get_label(ctx, tile, &label));
    assert_string_equal(label, "part");
    assert_status(ctx, stf_data_get_label(ctx, x, NULL), STF_ERROR_INVALID_ARGUMENT);
    destroy(ctx, x);
    assert_status(ctx, stf_data_get_label(ctx, x, &label), STF_ERROR_INVALID_HANDLE);
}

static void the_cap_holds_on_each_device(void **state) {
    require_cuda();
    stf_context *ctx = create_with_devices(*state, 3, true);
    assert_ok(ctx, stf_memory_cap(ctx, BYTES));
    const stf_data x = create_ramp(ctx, WORDS, 0);
    const stf_data y = create_ramp(ctx, WORDS, 1);
    const stf_data z = create_ramp(ctx, WORDS, 2);
    stf_on(ctx, stf_place_device(1)) add(ctx, x, 1);
    stf_on(ctx, stf_place_device(2)) add(ctx, y, 1);
    submit(ctx);
    stf_on(ctx, stf_place_device(1)) add(ctx, z, 1);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_OUT_OF_MEMORY);
    assert_message(ctx, "on device 1, which holds 16384 bytes");

    /* Once x is on the host too, its replica gives way. */
    assert_ramp(ctx, x, 1, 1);
    stf_on(ctx, stf_place_device(1)) add(ctx, z, 1);
    assert_ramp(ctx, z, 3, 1);
    assert_ramp(ctx, y, 2, 1);
    assert_int_equal(counters_of(ctx).peak_device_bytes, 2 * BYTES);
}

static void a_trim_keeps_the_only_copy(void **state) {
    require_cuda();
    stf_context *ctx = create_with_devices(*state, 3, false);
    const stf_data x = create_ramp(ctx, WORDS, 0);
    stf_on(ctx, stf_place_device(1)) add(ctx, x, 1);
    stf_on(ctx, stf_place_device(2)) add(ctx, x, 1);
    submit(ctx);
    assert_ok(ctx, stf_memory_trim(ctx, true));
    assert_int_equal(counters_of(ctx).device_bytes, BYTES);
    assert_ramp(ctx, x, 2, 1);
    assert_ok(ctx, stf_memory_trim(ctx, true));
    assert_int_equal(counters_of(ctx).device_bytes, 0);
    stf_on(ctx, stf_place_device(1)) add(ctx, x, 1);
    assert_ramp(ctx, x, 3, 1);
}

struct ledger {
    size_t held[STF_MAX_DEVICES];
    unsigned mistakes;
};

static void check_current(struct ledger *ledger, int device) {
    int current = -1;
    ledger->mistakes += cudaGetDevice(&current) != cudaSuccess || current != device;
}

static void *allocate(void *user, size_t size, int device, struct CUstream_st *stream) {
    struct ledger *ledger = user;
    void *memory = NULL;
    check_current(ledger, device);
    ledger->held[device] += size;
    return cudaMallocAsync(&memory, size, stream) == cudaSuccess ? memory : NULL;
}

static void release(void *user, void *memory, size_t size, int device, struct CUstream_st *stream) {
    struct ledger *ledger = user;
    check_current(ledger, device);
    ledger->held[device] -= size;
    ledger->mistakes += cudaFreeAsync(memory, stream) != cudaSuccess;
}

/* Tiles with gaps need a kernel, which cannot reach the allocator's memory on a peer. */
static void an_allocator_serves_every_device(void **state) {
    require_cuda();
    static struct ledger ledger;
    const stf_allocator allocator = {.allocate = allocate, .release = release, .user = &ledger};
    stf_context_params params = {.allocator = &allocator};
    list_devices(&params, 2);
    stf_context *ctx = fixture_create_context(*state, &params);
    const stf_data x = stf_data_create_shape(ctx, stf_shape_2d(8, 8, WORD));
    const stf_tiles halves = stf_data_split(ctx, x, 4, 0, 0, 0);
    stf_on(ctx, stf_place_device(1)) assert_ok(ctx, stf_fill(ctx, x, stf_value(uint32_t, 3)));
    assert_ok(ctx,
              stf_copy(ctx, stf_tile(ctx, halves, 0, 0, 0, 0), stf_tile(ctx, halves, 1, 0, 0, 0)));
    assert_ramp(ctx, x, 3, 0);
    assert_int_equal(counters_of(ctx).staged_bytes, TEST_SIM ? 32 * WORD : 0);
    assert_int_equal(ledger.held[TEST_SIM], (TEST_SIM ? 64 : 128) * WORD);
    assert_ok(NULL, fixture_destroy_context(*state));
    assert_int_equal(ledger.held[0] + ledger.held[1] + ledger.mistakes, 0);
}

static void a_shared_cache_serves_contexts_with_the_same_devices(void **state) {
    require_cuda();
    static const unsigned counts[] = {3, 3, 2, 3};
    stf_context_params params = {0};
    assert_ok(NULL, stf_shared_cache_create(&params.shared_cache));
    for (unsigned i = 0; i < COUNT_OF(counts); i++) {
        list_devices(&params, 3);
        params.device_count = counts[i];
        stf_context *ctx = fixture_create_context(*state, &params);
        const stf_data x = create_ramp(ctx, N, i);
        assert_int_equal(stf_context_device_count(ctx), counts[i]);
        assert_ok(ctx,
                  stf_place_push(ctx, &(stf_place){.kind = STF_PLACE_BLOCKED})); /* left open */
        assert_ok(ctx, stf_run(ctx, step, stf_range(N), x));
        assert_int_equal(submit_hits(ctx), i % 2);
        assert_int_equal(counters_of(ctx).spread_epochs, 1);
        assert_ramp(ctx, x, i + 1, 1);
    }
    assert_ok(NULL, fixture_destroy_context(*state));
    assert_ok(NULL, stf_shared_cache_destroy(params.shared_cache));
}

struct visitor {
    stf_context *ctx;
    stf_data x;
    bool as_expected;
};

static void *visit(void *argument) {
    struct visitor *visitor = argument;
    stf_place place;
    visitor->as_expected = stf_place_current(visitor->ctx, &place) == STF_OK && place.device == 0 &&
                           stf_place_pop(visitor->ctx) == STF_ERROR_INVALID_ARGUMENT &&
                           stf_run(visitor->ctx, step, stf_range(N), visitor->x) == STF_OK &&
                           stf_submit(visitor->ctx) == STF_OK;
    return NULL;
}

static void each_thread_has_its_own_places(void **state) {
    stf_context_params params = {.concurrent = true};
    list_devices(&params, 2);
    stf_context *ctx = fixture_create_context(*state, &params);
    struct visitor visitor = {ctx, create_ramp(ctx, N, 0), false};
    stf_on(ctx, stf_place_device(1)) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, visit, &visitor), 0);
        assert_int_equal(pthread_join(thread, NULL), 0);
        assert_true(visitor.as_expected);
        assert_int_equal(counters_of(ctx).spread_epochs, 0);
        add(ctx, visitor.x, 1);
    }
    assert_ramp(ctx, visitor.x, 2, 1);
    assert_int_equal(counters_of(ctx).spread_epochs, world_has_cuda());
}

static void run_labelled_grid(stf_context *ctx, stf_data x) {
    assert_ok(ctx, stf_label_next_task(ctx, "sweep"));
    stf_on(ctx, stf_place_blocked()) assert_ok(ctx, stf_run(ctx, step, stf_range(N), x));
    submit(ctx);
}

static void checking_runs_on_device_0(void **state) {
    require_cuda();
    stf_context *ctx = create_with_devices(*state, 3, true);
    const stf_data x = create_ramp(ctx, N, 0);
    for (int epoch = 0; epoch < 3; epoch++) {
        assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.check = epoch == 1}));
        run_labelled_grid(ctx, x);
    }
    assert_int_equal(counters_of(ctx).spread_epochs, 2);
    assert_ramp(ctx, x, 3, 1);
    assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.check = true}));
    stf_on(ctx, stf_place_device(2))
        assert_ok(ctx, stf_kernel(ctx, k_add, stf_grid(1, 32), stf_value(size_t, N),
                                  stf_value(uint32_t, 1), stf_in(x)));
    assert_status(ctx, stf_wait(ctx), STF_ERROR_UNDECLARED_WRITE);
}

static void reports_show_each_part(void **state) {
    require_cuda();
    for (int traces = 0; traces < 2; traces++) {
        char path[] = "/tmp/stf-places-XXXXXX";
        static char text[1 << 14];
        const int descriptor = mkstemp(path);
        assert_true(descriptor >= 0);
        stf_context *ctx = create_with_devices(*state, 3, true);
        const stf_watch_params params = {.trace = traces ? path : NULL,
                                         .dot = traces ? NULL : path};
        assert_ok(ctx, stf_watch_configure(ctx, &params));
        run_labelled_grid(ctx, create_ramp(ctx, N, 0));
        assert_ok(NULL, fixture_destroy_context(*state));
        const ssize_t size = read(descriptor, text, sizeof text - 1);
        assert_true(size > 0 && close(descriptor) == 0 && unlink(path) == 0);
        text[size] = '\0';
        int parts = 0;
        for (const char *at = strstr(text, "sweep"); at; at = strstr(at + 1, "sweep"))
            parts++;
        assert_int_equal(parts, 3);
        assert_contains(text, "on device 2");
    }
}

static void a_stale_copy_on_device_0_gives_way(void **state) {
    require_cuda();
    stf_context *ctx = create_with_devices(*state, 2, true);
    assert_ok(ctx, stf_memory_cap(ctx, BYTES));
    const stf_data x = create_words(ctx, WORDS);
    const stf_data y = create_words(ctx, WORDS);
    iota(ctx, x, 0);
    stf_on(ctx, stf_place_device(1)) add(ctx, x, 1);
    submit(ctx);
    iota(ctx, y, 5);
    assert_ramp(ctx, y, 5, 1);
    assert_ramp(ctx, x, 1, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(the_current_place_is_the_innermost),
        BARE_TEST(a_task_knows_its_label_and_its_device),
        BARE_TEST(a_datum_gives_its_label),
        BARE_TEST(the_cap_holds_on_each_device),
        BARE_TEST(a_trim_keeps_the_only_copy),
        BARE_TEST(an_allocator_serves_every_device),
        BARE_TEST(a_shared_cache_serves_contexts_with_the_same_devices),
        BARE_TEST(each_thread_has_its_own_places),
        BARE_TEST(checking_runs_on_device_0),
        BARE_TEST(reports_show_each_part),
        BARE_TEST(a_stale_copy_on_device_0_gives_way),
    };
    RUN_SUITE(argc, argv, tests);
}
