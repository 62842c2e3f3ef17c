/* Tasks on given devices, the stack of places, data at a place, and the copies between them. */
#include "whereabouts.h"

#define BYTES (N * WORD)

static void data_follow_tasks_round_the_devices(void **state) {
    for (unsigned count = 2; count <= 8; count += 3) {
        for (int peers = 0; peers < 2; peers++) {
            stf_context *ctx = create_with_devices(*state, count, peers);
            assert_int_equal(stf_context_device_count(ctx), count);
            const stf_data x = create_words(ctx, N);
            iota(ctx, x, 0);
            for (unsigned device = 1; device <= count; device++)
                stf_on(ctx, stf_place_device(device % count)) add(ctx, x, device);
            assert_ramp(ctx, x, count * (count + 1) / 2, 1);
            const uint64_t moved = world_has_cuda() ? count * BYTES : 0;
            assert_int_equal(counters_of(ctx).peer_bytes, peers ? moved : 0);
            assert_int_equal(counters_of(ctx).staged_bytes, peers ? 0 : moved);
        }
    }
}

static void every_kind_of_memory_is_written_back(void **state) {
    struct fixture *f = *state;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        stf_context *ctx = create_with_devices(f, 3, kind % 2);
        uint32_t *memory = alloc_ramp(f, kind, N, 0);
        const stf_data x = wrap_words(ctx, memory, N);
        stf_on(ctx, stf_place_device(1)) add(ctx, x, 1);
        host_add(ctx, x, 10);
        stf_on(ctx, stf_place_device(2)) add(ctx, x, 100);
        finish(ctx);
        if (kind == MEMORY_DEVICE)
            assert_memory_ramp(memory, N, 111, 1);
        destroy(ctx, x);
        assert_memory_ramp(memory, N, 111, 1);
    }
}

static void each_device_has_its_own_copy_and_stream(void **state) {
    require_cuda();
    stf_context *ctx = create_with_devices(*state, 3, true);
    struct sightings seen = {0};
    const stf_data x = create_ramp(ctx, N, 0);
    stf_on(ctx, stf_place_device(2)) {
        add_sighted(ctx, &seen, 2, stf_inout(x));
        stf_on(ctx, stf_place_device(1)) add_sighted(ctx, &seen, 1, stf_inout(x));
        submit(ctx);
        add_sighted(ctx, &seen, 3, stf_inout(x));
    }
    add_sighted(ctx, &seen, 0, stf_inout(x));
    assert_ramp(ctx, x, 4, 1);
    for (unsigned id = 0; id < 3; id++) {
        assert_int_equal(sighting_of(&seen, id)->ordinal, TEST_SIM ? id : 0);
        assert_ptr_not_equal(sighting_of(&seen, id)->memory,
                             sighting_of(&seen, (id + 1) % 3)->memory);
        assert_ptr_not_equal(sighting_of(&seen, id)->stream,
                             sighting_of(&seen, (id + 1) % 3)->stream);
    }
    assert_ptr_equal(sighting_of(&seen, 3)->memory, sighting_of(&seen, 2)->memory);
    int current = -1;
    assert_cuda(cudaGetDevice(&current));
    assert_int_equal(current, 0);
}

static void replicas_last_until_a_write(void **state) {
    require_cuda();
    stf_context *ctx = create_with_devices(*state, 2, true);
    const stf_data x = create_words(ctx, N);
    const stf_data y = create_words(ctx, N);
    iota(ctx, x, 5);
    for (int epoch = 0; epoch < 3; epoch++) {
        stf_on(ctx, stf_place_device(1)) kernel_copy(ctx, y, x);
        submit(ctx);
    }
    assert_int_equal(traffic_of(ctx), BYTES);
    assert_int_equal(counters_of(ctx).device_bytes, 3 * BYTES); /* y is not on device 0 */
    add(ctx, x, 1);
    submit(ctx);
    stf_on(ctx, stf_place_device(1)) kernel_copy(ctx, y, x);
    submit(ctx);
    assert_int_equal(traffic_of(ctx), 2 * BYTES);
    assert_int_equal(counters_of(ctx).spread_epochs, 4);
    assert_ramp(ctx, y, 6, 1);
}

static void only_the_tiles_that_are_needed_move(void **state) {
    stf_context *ctx = create_with_devices(*state, 4, false);
    const stf_data x = create_words(ctx, N);
    const stf_tiles tiles = stf_data_split(ctx, x, N / 4, 0, 0, 0);
    for (int epoch = 0; epoch < 3; epoch++) {
        for (unsigned t = 0; t < 4; t++) {
            const stf_data tile = stf_tile(ctx, tiles, t, 0, 0, 0);
            if (epoch == 0)
                stf_on(ctx, stf_place_device(t)) iota(ctx, tile, t * N / 4);
            stf_on(ctx, stf_place_device(t)) add(ctx, tile, 1);
        }
        submit(ctx);
    }
    assert_int_equal(traffic_of(ctx), 0);
    assert_ramp(ctx, x, 3, 1);
    assert_int_equal(traffic_of(ctx), 0);
    add(ctx, x, 1);
    assert_ramp(ctx, x, 4, 1);
    assert_int_equal(traffic_of(ctx), world_has_cuda() ? BYTES / 4 * 3 : 0);
}

static void another_device_is_a_hit(void **state) {
    require_cuda();
    stf_context *ctx = create_with_devices(*state, 3, true);
    const stf_data x = create_words(ctx, N);
    iota(ctx, x, 0);
    submit(ctx);
    assert_ok(ctx, stf_cache_flush(ctx));
    add(ctx, x, 1);
    submit(ctx);
    stf_on(ctx, stf_place_device(1)) add(ctx, x, 1);
    assert_false(submit_hits(ctx));
    assert_contains(stf_cache_miss_reason(ctx), "now names places");
    stf_on(ctx, stf_place_device(2)) add(ctx, x, 1);
    assert_true(submit_hits(ctx));
    stf_on(ctx, stf_place_device(0)) add(ctx, x, 1);
    assert_true(submit_hits(ctx));
    assert_int_equal(counters_of(ctx).spread_epochs, 2);
    assert_ramp(ctx, x, 4, 1);
}

static void the_host_place_touches_no_device(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = create_with_devices(f, 2, true);
    struct sightings seen = {0};
    const stf_data x = wrap_ramp(f, MEMORY_PAGEABLE, N, 0);
    const stf_data y = create_words(ctx, N);
    const stf_data z = create_words(ctx, N);
    const stf_data one = create_words(ctx, 1);
    stf_on(ctx, stf_place_host()) {
        add(ctx, x, 1);
        add_sighted(ctx, &seen, 0, stf_inout(x));
        assert_ok(ctx, stf_copy(ctx, y, x));
        assert_ok(ctx, stf_fill(ctx, z, stf_value(uint32_t, 7)));
        accumulate(ctx, y, z);
        assert_ok(ctx, stf_upload(ctx, one, &(uint32_t){42}, WORD));
    }
    assert_ramp(ctx, y, 9, 1);
    assert_int_equal(read_word(ctx, one), 42);
    assert_int_equal(seen.count, 0);
    assert_int_equal(counters_of(ctx).peak_device_bytes, 0);
}

static void an_argument_is_where_it_asks_to_be(void **state) {
    stf_context *ctx = create_with_devices(*state, 3, true);
    struct sightings seen = {0};
    const stf_data x = create_ramp(ctx, N, 0);
    add_sighted(ctx, &seen, 0, stf_placed(stf_inout(x), stf_place_host()));
    stf_on(ctx, stf_place_device(1)) {
        add_sighted(ctx, &seen, 1, stf_placed(stf_inout(x), stf_place_managed()));
        add_sighted(ctx, &seen, 2, stf_placed(stf_inout(x), stf_place_device(2)));
    }
    stf_on(ctx, stf_place_device(2)) add_sighted(ctx, &seen, 3, stf_inout(x));
    assert_ok(ctx, stf_host(ctx, add_on_host, stf_value(uint32_t, 1),
                            stf_placed(stf_inout(x), stf_place_host())));
    assert_ramp(ctx, x, 5, 1);
    if (!world_has_cuda())
        return;
    const enum cudaMemoryType types[] = {cudaMemoryTypeHost, cudaMemoryTypeManaged,
                                         cudaMemoryTypeDevice};
    for (unsigned id = 0; id < COUNT_OF(types); id++) {
        struct cudaPointerAttributes attributes;
        assert_cuda(cudaPointerGetAttributes(&attributes, sighting_of(&seen, id)->memory));
        assert_int_equal(attributes.type, types[id]);
    }
    assert_ptr_equal(sighting_of(&seen, 2)->memory, sighting_of(&seen, 3)->memory);
    assert_int_equal(traffic_of(ctx), 0);
}

static void a_kernel_is_readied_on_every_device(void **state) {
    stf_launch roomy = stf_grid(1, 32);
    roomy.shared_bytes = 60000;
    /* The first context leaves the kernel's limit raised on device 0 alone. */
    for (unsigned count = 1; count <= 3; count += 2) {
        stf_context *ctx = create_with_devices(*state, count, true);
        const stf_data out = stf_data_scalar(ctx, sizeof(struct launch_report));
        struct launch_report report = {0};
        stf_on(ctx, stf_place_device(count - 1))
            assert_ok(ctx, stf_kernel(ctx, k_report_launch, roomy, stf_out(out)));
        assert_ok(ctx, stf_data_read(ctx, out, &report, sizeof report));
        assert_int_equal(report.shared_bytes, 60000);
    }
}

/* More tasks than a lane keeps events for lie between the write and the read. */
static void a_distant_parent_is_still_awaited(void **state) {
    stf_context *ctx = create_with_devices(*state, 3, true);
    const stf_data source = create_ramp(ctx, N, 3);
    const stf_data x = create_words(ctx, N);
    const stf_data busy = create_ramp(ctx, N, 0);
    stf_on(ctx, stf_place_device(1)) {
        slow_copy(ctx, x, source);
        for (int i = 0; i < 300; i++)
            add(ctx, busy, 1);
    }
    stf_on(ctx, stf_place_device(2)) add(ctx, x, 1);
    assert_ramp(ctx, x, 4, 1);
    assert_ramp(ctx, busy, 300, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(data_follow_tasks_round_the_devices),
        BARE_TEST(every_kind_of_memory_is_written_back),
        BARE_TEST(each_device_has_its_own_copy_and_stream),
        BARE_TEST(replicas_last_until_a_write),
        BARE_TEST(only_the_tiles_that_are_needed_move),
        BARE_TEST(another_device_is_a_hit),
        BARE_TEST(the_host_place_touches_no_device),
        BARE_TEST(an_argument_is_where_it_asks_to_be),
        BARE_TEST(a_kernel_is_readied_on_every_device),
        BARE_TEST(a_distant_parent_is_still_awaited),
    };
    RUN_SUITE(argc, argv, tests);
}
