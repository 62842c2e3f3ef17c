/* "The context stays usable after every error", and "a failed epoch changes no data". */
#include "moves.h"

/* The pending epoch's, a host task's and the watch's. */
enum { MOST_LATE_FAILURES = 3 };

static void wait_out_failures(struct caller *c) {
    for (int failures = 0; CALL(c, stf_wait(c->ctx)) != STF_OK && !sim_has_faulted(); failures++)
        require(failures < MOST_LATE_FAILURES, "it keeps failing: %s", stf_error_message(c->ctx));
}

static void unwind(struct caller *c) {
    while (c->open.regions != 0)
        end_region(c);
    while (c->open.places != 0)
        pop_place(c);
    if (c->open.recording)
        end_recording(c);
    release_export(c);
    c->allocator_room = SIZE_MAX;
    CALL(c, stf_memory_cap(c->ctx, 0));
    CALL(c, stf_memory_spill_cap(c->ctx, 0));
    wait_out_failures(c);

    /* The stream that has been named for the next task may be another GPU's. */
    CALL(c, stf_kernel(c->ctx, k_nothing, stf_grid(1, 1)));
    wait_out_failures(c);
}

static void check_all_data(struct caller *c) {
    cudaStream_t stream = outside_stream(c) ? c->gpu_streams[c->ordinals[0]] : NULL;
    for (const struct handle *handle = c->handles; handle < c->handles + c->handle_count;
         handle++) {
        if (!handle->live || mix_count(&handle->elements.layout) == 0)
            continue;
        (void)stf_data_release(c->ctx, handle->data);
        while (stf_data_unfreeze(c->ctx, handle->data, stream) == STF_OK)
            continue;
        const stf_status status = read_and_check(c, handle);
        require(status == STF_OK || sim_has_faulted() ||
                    (status == STF_ERROR_NEVER_WRITTEN && !handle->elements.known[0]),
                "a datum is lost: %s", stf_error_message(c->ctx));
    }
}

/* It bypasses the reference, so nothing but the destroy may follow. */
static void run_good_epoch(stf_context *ctx) {
    const stf_data x = create_words(ctx, N);
    iota(ctx, x, 5);
    host_add(ctx, x, 1);
    multiply(ctx, x, 3);
    assert_ramp(ctx, x, 18, 3);
}

void recover(struct caller *c) {
    unwind(c);
    check_all_data(c);
    if (!sim_has_faulted())
        run_good_epoch(c->ctx);
}
