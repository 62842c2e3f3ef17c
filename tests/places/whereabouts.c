#include "whereabouts.h"

/* (1, x, sightings, id) */
static int add_and_note(const stf_host_call *call) {
    struct sightings *sightings = stf_host_value(call, 2, struct sightings *);
    struct sighting *sighting = &sightings->of[sightings->count++ % MAX_SIGHTINGS];
    size_t n = stf_host_count(call, 1);
    uint32_t one = 1;
    *sighting =
        (struct sighting){stf_host_value(call, 3, unsigned), -1, call->stream, call->args[1].ptr};
    return cudaGetDevice(&sighting->ordinal) ||
           launch_on(call->stream, k_add, stf_grid_for(n, 64), &n, &one, &sighting->memory);
}

void add_sighted(stf_context *ctx, struct sightings *sightings, unsigned id, stf_arg access) {
    const stf_stream_params params = {
        .function = add_and_note, .host = add_on_host, .site = STF_HERE("sighted")};
    const stf_arg args[] = {stf_value(uint32_t, 1), access,
                            stf_value(struct sightings *, sightings), stf_value(unsigned, id)};
    assert_ok(ctx, stf_record_stream(ctx, &params, args, COUNT_OF(args)));
}

const struct sighting *sighting_of(const struct sightings *sightings, unsigned id) {
    const struct sighting *found = NULL;
    assert_true(sightings->count <= MAX_SIGHTINGS);
    for (unsigned i = 0; i < sightings->count; i++)
        found = sightings->of[i].id == id ? &sightings->of[i] : found;
    assert_non_null(found);
    return found;
}

int add_on_members(const stf_host_call *call) {
    for (unsigned m = 0; m < call->member_count; m++) {
        const stf_host_call *own = call->members[m];
        if (stf_host_count(own, 1) != 0 && (cudaSetDevice(own->ordinal) || add_on_stream(own)))
            return 1;
    }
    return 0;
}

void select_device(unsigned device) {
    assert_cuda(cudaSetDevice(TEST_SIM ? (int)device : 0));
}

cudaStream_t stream_on(struct fixture *f, unsigned device) {
    select_device(device);
    cudaStream_t stream = fixture_stream(f);
    select_device(0);
    return stream;
}

void check_refused(stf_context *ctx, stf_status status, stf_status expected, const char *text) {
    assert_status(ctx, status, expected);
    assert_message(ctx, text);
    assert_status(ctx, stf_submit(ctx), expected);
}

float time_epoch_us(stf_context *ctx) {
    cudaEvent_t events[2];
    for (int k = 0; k < 2; k++)
        assert_cuda(cudaEventCreateWithFlags(&events[k], cudaEventDefault));
    assert_cuda(cudaEventRecord(events[0], stf_context_stream(ctx)));
    submit(ctx);
    assert_cuda(cudaEventRecord(events[1], stf_context_stream(ctx)));
    finish(ctx);
    float ms = 0;
    assert_cuda(cudaEventElapsedTime(&ms, events[0], events[1]));
    for (int k = 0; k < 2; k++)
        assert_cuda(cudaEventDestroy(events[k]));
    return ms * 1000;
}
