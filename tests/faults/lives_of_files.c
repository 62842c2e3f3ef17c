/* Whole programs that write and read files. None may leave a descriptor open or a draft behind. */
#include "moves.h"
#include "watch/reports.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static unsigned count_descriptors(void) {
    unsigned count = 0;
    for (int descriptor = 0; descriptor < 64; descriptor++)
        count += fcntl(descriptor, F_GETFD) != -1;
    return count;
}

/* Returns how many there were. */
static unsigned delete_files(void) {
    unsigned count = 0;
    DIR *listing = opendir(path_of("."));
    if (!listing)
        abort();
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing))
        count += entry->d_name[0] != '.' && unlink(path_of(entry->d_name)) == 0;
    assert_int_equal(closedir(listing), 0);
    return count;
}

/* It must be its epoch's first move, as recovering submits. The section is left open. */
static stf_status in_a_section(struct life *life, struct operand x, uint32_t amount) {
    ATTEMPT(life, stf_section_push(life->ctx, "section"));
    ATTEMPT(life, stf_label_next_task(life->ctx, "labelled"));
    return by_fill(life, x, amount);
}

static void run_watched(struct life *life, const stf_watch_params *params, move *const *moves) {
    const unsigned descriptors = count_descriptors();
    begin_context(life);
    ATTEMPT(life, stf_watch_configure(life->ctx, params));
    add_array(life, MEMORY_PAGEABLE, 1);
    ATTEMPT(life, stf_data_set_label(life->ctx, life->arrays[0].data, "x"));
    run_epoch(life, moves, 1);
    run_epoch(life, MOVES(by_kernel), 1);
    end_context(life);
    assert_int_equal(count_descriptors(), descriptors);
    assert_true(delete_files() != 0 || life->trial->fired);
}

LIFE(a_drawing_with_times) {
    const stf_watch_params params = {.dot = path_of("a.dot"), .times = true};
    run_watched(life, &params, MOVES(in_a_section, by_fusable_loops, by_while));
}

LIFE(a_trace_and_a_summary) {
    const stf_watch_params params = {.trace = path_of("a.json"), .summary = path_of("a.txt")};
    run_watched(life, &params, MOVES(in_a_section, by_tiles, by_uncaptured_stream));
}

LIFE(checked_outputs) {
    const stf_watch_params params = {.outputs = path_of("a.out")};
    run_watched(life, &params, MOVES(by_tiles, by_repeat));
}

LIFE(watching_from_the_environment_on_the_host) {
    life->params.backend = STF_HOST_BACKEND;
    assert_int_equal(setenv("STF_TRACE", path_of("b.json"), 1), 0);
    run_watched(life, NULL, MOVES(in_a_section, by_if));
}

LIFE(an_explanation) {
    assert_int_equal(setenv("STF_EXPLAIN", path_of("why.txt"), 1), 0);
    run_watched(life, NULL, MOVES(by_fusable_loops));
}

LIFE_UNDER(costs_saved_and_loaded, 1 << HEAP_FAILURE | 1 << HEAP_EXHAUSTED | 1 << SYSTEM_FAILURE,
           sweep) {
    const unsigned descriptors = count_descriptors();
    begin_context(life);
    ATTEMPT(life, stf_costs_measure(life->ctx, true));
    add_array(life, OWNED, 1);
    run_epoch(life, MOVES(by_fill), 1);
    ATTEMPT(life, stf_costs_save(life->ctx, path_of("costs")));
    ATTEMPT(life, stf_costs_load(life->ctx, path_of("costs")));
    ATTEMPT(life, stf_costs_save(life->ctx, path_of("costs")));
    end_context(life);
    begin_context(life);
    ATTEMPT(life, stf_costs_load(life->ctx, path_of("costs")));
    end_context(life);
    assert_int_equal(count_descriptors(), descriptors);
    assert_in_range(delete_files(), life->trial->failure != HEAP_EXHAUSTED, 1);
}

static int teardown(void **state) {
    end_sweep();
    return reports_teardown(state);
}

#define FILE_TEST(function) cmocka_unit_test_setup_teardown(function, folder_setup, teardown)

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(a_drawing_with_times), FILE_TEST(a_trace_and_a_summary),
        FILE_TEST(checked_outputs),      FILE_TEST(watching_from_the_environment_on_the_host),
        FILE_TEST(an_explanation),       FILE_TEST(costs_saved_and_loaded),
    };
    RUN_SUITE(argc, argv, tests);
}
