/* Counts bytes by value with a hierarchical launch. Each block counts its run of the input in its
 * shared memory, where atomic additions are cheap, and then adds its counts to the total. */
#include <stf/stf.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define N 10000000
#define BINS 256

STF_LAUNCH(count, (STF_IN(uint8_t, bytes), STF_INOUT(uint32_t, total)), {
    uint32_t *own = STF_BLOCK_MEMORY(uint32_t);
    stf_span bins = STF_CYCLIC(STF_THREAD, stf_span_of(0, BINS));
    stf_span run = STF_BLOCKED(STF_BLOCK, stf_span_of(0, STF_EXTENT(bytes, 0)));

    STF_FOR(bin, bins) {
        own[bin] = 0;
    }
    STF_SYNC_BLOCK();
    STF_FOR(i, STF_CYCLIC(STF_THREAD, run)) {
        stf_atomic_add_u32(&own[bytes[i]], 1);
    }
    STF_SYNC_BLOCK();
    STF_FOR(bin, bins) {
        stf_atomic_add_u32(&total[bin], own[bin]);
    }
});

static void print_error(void *user, stf_status status, const char *message) {
    (void)user;
    fprintf(stderr, "%s: %s\n", stf_status_text(status), message);
}

int main(void) {
    static uint8_t input[N];
    uint32_t counts[BINS] = {0}, expected[BINS] = {0};
    for (int i = 0; i < N; i++) {
        input[i] = (uint8_t)(128 + 127.9 * sin(i));
        expected[input[i]]++;
    }

    stf_context *ctx;
    if (stf_context_create(&ctx, &(stf_context_params){.on_error = print_error}) != STF_OK)
        return 1;
    stf_data bytes = stf_data_wrap_const(ctx, input, N, sizeof *input);
    stf_data total = stf_data_wrap(ctx, counts, BINS, sizeof *counts);

    /* The library chooses the numbers of blocks and of threads. */
    stf_run(ctx, count, stf_widths_of(0, 0, sizeof counts), bytes, total);
    if (stf_context_destroy(ctx) != STF_OK) /* submits, waits, and writes the counts back */
        return 1;

    bool right = memcmp(counts, expected, sizeof counts) == 0;
    printf("%" PRIu32 " of %d bytes are 0, and %" PRIu32 " are 128: %s\n", counts[0], N,
           counts[128], right ? "ok" : "WRONG");
    return right ? 0 : 1;
}
