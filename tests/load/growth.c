/* Time and memory grow no faster than n log n: each workload runs at one size and at 16 times that.
 *
 * Over that step n log n grows about 22 times, and n squared 256 times. Time is this thread's CPU
 * time, which other processes change only through the caches, and the best of a few runs counts.
 * Memory is what the context holds at the end; working space that is freed before then shows as
 * the time that it takes to fill. */
#include "watch/reports.h"
#include "workloads.h"

#include <limits.h>
#include <malloc.h>
#include <time.h>

enum { STEP = 16, MOST_TIME_GROWTH = 80, SMALL_RUNS = 2, LARGE_RUNS = 5, FULL_SCALE = 4 };

/* A buffer that doubles can be twice as full at one size as at the other. */
enum { MOST_MEMORY_GROWTH = 2 * STEP };

struct growth_case {
    const char *name;
    workload *run;
    size_t size; /* the smaller; large enough for a square to outweigh the linear costs */
};

struct cost {
    double seconds;
    double bytes;
};

#define CASE(workload, size)                                                                       \
    { #workload, workload, size }

static const struct growth_case cases[] = {
    CASE(one_chain, 1000),
    CASE(braided_chains, 1000),
    CASE(independent_tasks, 1000),
    CASE(random_dag, 1000),
    CASE(many_readers, 1000),
    CASE(many_arguments, 500),
    CASE(many_temporaries, 1000),
    CASE(many_host_tasks, 500),
    CASE(many_stream_tasks, 250),
    CASE(many_kernels, 1000),
    CASE(many_blocks, 250),
    CASE(deep_blocks, 250),
    CASE(many_fused_loops, 60),
    CASE(many_distinct_loops, 60),
    CASE(loops_beside_a_wide_join, 1000),
    CASE(owned_data, 500),
    CASE(wrapped_ascending, 500),
    CASE(wrapped_descending, 500),
    CASE(wrapped_shuffled, 500),
    CASE(wrapped_rows, 500),
    CASE(wrapped_pencils, 500),
    CASE(wrapped_one_by_one, 500),
    CASE(many_tiles, 500),
    CASE(many_splits, 1000),
    CASE(many_recordings, 3000),
    CASE(many_cache_entries, 500),
    CASE(wraps_beside_a_large_cache, 500),
    CASE(data_under_a_cap, 2000),
    CASE(spilling_tiles_that_came_together, 2000),
    CASE(spilling_tiles_in_many_regions, 2000),
    CASE(shuffled_tiles_on_devices, 500),
    CASE(readers_of_scattered_data, 500),
    CASE(tasks_by_earliest_finish, 500),
    CASE(many_placed_arguments, 2000),
    CASE(many_grids, 30),
    CASE(drawn_and_traced, 500),
    CASE(checked_tasks, 500),
    CASE(measured_tasks, 1000),
};

static const struct growth_case *current;

static double cpu_seconds(void) {
    struct timespec now = {0};
    assert_int_equal(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now), 0);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* From making the context to destroying it. */
static struct cost measure(struct fixture *f, size_t n) {
    fixture_restart(f, 1);
    enlarge_devices();
    (void)take_heap_growth();
    const double start = cpu_seconds();
    fixture_create_context(f, NULL);
    current->run(f, n);
    note_heap();
    assert_ok(NULL, fixture_destroy_context(f));
    return (struct cost){cpu_seconds() - start, (double)take_heap_growth()};
}

/* Stops early once a run has taken no more than `enough` seconds. */
static struct cost best_of(struct fixture *f, size_t n, int runs, double enough) {
    struct cost best = measure(f, n);
    while (--runs > 0 && best.seconds > enough) {
        const struct cost cost = measure(f, n);
        best = cost.seconds < best.seconds ? cost : best;
    }
    return best;
}

static void grows_slowly(void **state) {
    const size_t n = load_size(current->size, FULL_SCALE * current->size);
    const struct cost small = best_of(*state, n, SMALL_RUNS, 0); /* the first may compile loops */
    const struct cost large =
        best_of(*state, STEP * n, LARGE_RUNS, MOST_TIME_GROWTH * small.seconds);
    print_message("%s, from %zu to %zu: %.1f times the time, to %.0f ms", current->name, n,
                  STEP * n, large.seconds / small.seconds, 1e3 * large.seconds);
    if (TEST_SIM)
        print_message("; %.1f times the memory, to %.1f MB", large.bytes / small.bytes,
                      large.bytes / 1e6);
    print_message("\n");
    assert_true(large.seconds <= MOST_TIME_GROWTH * small.seconds);
    assert_true(large.bytes <= MOST_MEMORY_GROWTH * small.bytes);
}

static int setup(void **state) {
    current = *state;
    return folder_setup(state);
}

int main(int argc, char **argv) {
    /* Otherwise only the larger size would pay for fresh pages in every run. */
    (void)mallopt(M_MMAP_MAX, 0);
    (void)mallopt(M_TRIM_THRESHOLD, INT_MAX);
    struct CMUnitTest tests[COUNT_OF(cases)];
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        tests[i] = (struct CMUnitTest){cases[i].name, grows_slowly, setup, reports_teardown,
                                       (void *)&cases[i]};
    RUN_SUITE(argc, argv, tests);
}
