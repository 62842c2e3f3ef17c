#include "footprint.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KIB ((int64_t)1 << 10)
#define MIB ((int64_t)1 << 20)

/* How far each may drift. A dozen entries of the cache may each gain three variants at any time, as
 * their addresses happen to recur, and a driver's heaps and pools grow in steps of megabytes. Over
 * the full run, leaking the smallest block in each epoch is more than that. */
static const struct {
    const char *name;
    int64_t drift[3]; /* by enum world: sim, host, gpu */
} measures[MEASURES] = {
    [HEAP_BYTES] = {"bytes of heap", {64 * KIB, 256 * KIB, 8 * MIB}},
    [RESIDENT_BYTES] = {"resident bytes", {0, 4 * MIB, 24 * MIB}},
    [DEVICE_BYTES] = {"bytes on the device", {256 * KIB, 0, 64 * MIB}},
    [CONTEXT_DEVICE_BYTES] = {"bytes of the context's on the device", {0, 0, 0}},
    [CACHE_BYTES] = {"bytes in the cache", {4 * MIB, 16 * KIB, 8 * MIB}},
    [PINNED_BYTES] = {"pinned bytes", {0, 0, 0}},
    [CUDA_OBJECTS] = {"CUDA objects", {96, 0, 0}},
};

#if TEST_SIM

/* The process's own size would show the simulation, which remembers every handle. */
static void measure_host(struct footprint *footprint) {
    const struct sim_usage usage = sim_usage();
    footprint->of[HEAP_BYTES] = heap_usage().bytes;
    footprint->of[PINNED_BYTES] = (int64_t)usage.host_bytes;
    footprint->of[CUDA_OBJECTS] = (int64_t)(usage.streams + usage.events + usage.pools +
                                            usage.graphs + usage.executables + usage.allocations);
}

#elif defined(__SANITIZE_ADDRESS__)

/* AddressSanitizer holds freed memory back, in a heap that glibc does not see. */
static void measure_host(struct footprint *footprint) {
    (void)footprint;
}

#else

static void measure_host(struct footprint *footprint) {
#if __GLIBC_PREREQ(2, 33)
    const struct mallinfo2 heap = mallinfo2();
    footprint->of[HEAP_BYTES] = (int64_t)(heap.uordblks + heap.hblkhd);
#endif
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    assert_non_null(file);
    assert_non_null(fgets(line, sizeof line, file));
    fclose(file);
    char *second = NULL;
    (void)strtoll(line, &second, 10);
    footprint->of[RESIDENT_BYTES] = strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE);
}

#endif

struct footprint take_footprint(stf_context *ctx) {
    assert_ok(ctx, stf_wait(ctx));
    const stf_counters counters = counters_of(ctx);
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    if (world_has_cuda())
        assert_cuda(cudaMemGetInfo(&free_bytes, &total_bytes));
    struct footprint footprint = {{
        [DEVICE_BYTES] = (int64_t)(total_bytes - free_bytes),
        [CONTEXT_DEVICE_BYTES] = (int64_t)counters.device_bytes,
        [CACHE_BYTES] = (int64_t)counters.cache_bytes,
    }};
    measure_host(&footprint);
    return footprint;
}

void keep_most(struct footprint *most, struct footprint now) {
    for (int i = 0; i < MEASURES; i++)
        most->of[i] = now.of[i] > most->of[i] ? now.of[i] : most->of[i];
}

void assert_flat(struct footprint early, struct footprint late) {
    bool flat = true;
    for (int i = 0; i < MEASURES; i++) {
        const bool grew = late.of[i] - early.of[i] > measures[i].drift[world()];
        if (late.of[i] != 0)
            print_message("%s: %" PRId64 " early, %" PRId64 " late%s\n", measures[i].name,
                          early.of[i], late.of[i], grew ? ", which is too many" : "");
        flat &= !grew;
    }
    assert_true(flat);
}
