/* The choices that are made by timing: block shapes, index orders and, on request, passes. */
#define _GNU_SOURCE /* memmem */

#include "lines.h"
#include "support/folder.h"

#include <string.h>

#if TEST_SIM
#include "lib/base/disk.h"
#include "lib/ir/launch.h"

#include <glob.h>
#include <sys/stat.h>
#endif

/* Enough for all of one kernel's trials. A GPU's losers are slower, so it pauses for longer. */
#define SETTLING_EPOCHS (TEST_SIM ? 120 : 600)

/* Raw subscripts with strides that are values leave the order of these indices open. */
STF_LOOP(stamp, (i, j, k),
         (STF_VALUE(int64_t, si), STF_VALUE(int64_t, sj), STF_VALUE(int64_t, sk),
          STF_INOUT(uint32_t, u)),
         {
             u[(i + 2) * si + (j + 2) * sj + (k + 2) * sk] +=
                 (uint32_t)(1 + i + 100 * j + 10000 * k);
         });

struct field {
    stf_context *ctx;
    stf_data data;
    int64_t room[3];
    size_t count;
    uint32_t *expected, *found;
};

/* It takes boxes that start at -1 and have sides up to these. The last index runs along memory. */
static struct field make_field(struct fixture *f, int64_t ni, int64_t nj, int64_t nk) {
    struct field field = {.ctx = f->ctx, .room = {ni + 2, nj + 2, nk + 2}};
    field.count = (size_t)(field.room[0] * field.room[1] * field.room[2]);
    field.expected = fixture_alloc(f, MEMORY_PAGEABLE, field.count * sizeof(uint32_t));
    field.found = fixture_alloc(f, MEMORY_PAGEABLE, field.count * sizeof(uint32_t));
    field.data =
        stf_data_wrap(f->ctx, fixture_alloc(f, MEMORY_DEVICE, field.count * sizeof(uint32_t)),
                      field.count, sizeof(uint32_t));
    return field;
}

/* Runs one epoch, and checks every element. */
static void step(const struct field *field, int64_t ni, int64_t nj, int64_t nk) {
    stf_context *ctx = field->ctx;
    const int64_t sj = field->room[2], si = sj * field->room[1];
    assert_ok(ctx, stf_run(ctx, stamp, stf_box_3d(-1, ni - 1, -1, nj - 1, -1, nk - 1), si, sj, 1,
                           field->data));
    for (int64_t i = -1; i < ni - 1; i++)
        for (int64_t j = -1; j < nj - 1; j++)
            for (int64_t k = -1; k < nk - 1; k++)
                field->expected[(i + 2) * si + (j + 2) * sj + k + 2] +=
                    (uint32_t)(1 + i + 100 * j + 10000 * k);
    const size_t size = field->count * sizeof(uint32_t);
    assert_ok(ctx, stf_data_read(ctx, field->data, field->found, size));
    assert_int_equal(memcmp(field->found, field->expected, size), 0);
}

/* Any index can go first in a block of several rows. */
enum { NI = 35, NJ = 37, NK = 33 };

static void run_steps(struct fixture *f, int count) {
    const struct field field = make_field(f, NI, NJ, NK);
    for (int n = 0; n < count; n++)
        step(&field, NI, NJ, NK);
}

#if TEST_SIM
static struct {
    unsigned char first_args[512];
    unsigned count;
    unsigned changed; /* those that show another launch shape */
    dim3 block;       /* the latest */
} launches;

/* Prefers blocks of several rows, and then any arguments to the first that it has seen. A step's
 * arguments change only with its launch shape. */
static double price(const struct sim_priced_launch *launch) {
    if (strcmp(launch->kernel, "stf_loop_stamp") != 0)
        return 1;
    if (launch->args_size > sizeof launches.first_args)
        abort();
    if (launches.count++ == 0)
        memcpy(launches.first_args, launch->args, launch->args_size);
    const bool has_other_args = memcmp(launches.first_args, launch->args, launch->args_size) != 0;
    launches.changed +=
        has_other_args || (launches.count > 1 && launch->block.x != launches.block.x);
    launches.block = launch->block;
    if (launch->block.y > 1)
        return 100;
    return has_other_args ? 200 : 400;
}
#endif

/* With no shapes remembered. In the simulation, the default one is the slowest. */
static void begin(struct fixture *f, unsigned passes_off) {
    require_cuda();
    use_own_disk_cache();
    create_explained_context(f, passes_off);
#if TEST_SIM
    launches.count = launches.changed = 0;
    sim_price_kernels_by(price);
#endif
}

/* What a new context says of its first step. */
static const char *explain_first_step(struct fixture *f, unsigned passes_off) {
    create_explained_context(f, passes_off);
    run_steps(f, 1);
    return explanation_of(f);
}

/* Leaves a context that has recalled the winner, and returns what it says. On a busy GPU, trials
 * may end with no verdict. */
static const char *settle(struct fixture *f) {
    const char *text = "will be timed";
    for (int left = TEST_SIM ? 1 : 10; left > 0 && strstr(text, "will be timed"); left--) {
        fixture_create_context(f, NULL);
        run_steps(f, SETTLING_EPOCHS);
        assert_int_equal(counters_of(f->ctx).misses, 1);
        text = explain_first_step(f, 0);
    }
    assert_contains(text, "the index order and the block shape came from timing");
    return text;
}

static void trials_change_no_result_and_the_winner_is_remembered(void **state) {
    struct fixture *f = *state;
    begin(f, 0);
    run_steps(f, 1);
    const char *before = explanation_of(f);
    assert_contains(before, "the index order and the block shape will be timed");
#if TEST_SIM
    launches.count = 0; /* the next context's datum has another address */
    const char *after = settle(f);
    assert_true(launches.block.y > 1);
    assert_memory_not_equal(strstr(after, "threads along"), strstr(before, "threads along"),
                            strlen("threads along 'i'"));
#else
    (void)settle(f);
#endif

    /* Other sizes have a choice of their own. */
    create_explained_context(f, 0);
    const struct field flat = make_field(f, 8 * NI, NJ, 5);
    step(&flat, 8 * NI, NJ, 5);
    assert_contains(explanation_of(f), "will be timed");
}

/* They have about as many points, but few suit any one block. */
static void run_other_boxes(struct fixture *f, size_t count) {
    static const int64_t boxes[][3] = {{NI, NJ, NK},  {34, 67, 31}, {131, 130, 2}, {1, 257, 129},
                                       {257, 1, 130}, {33, 32, 32}, {150, 3, 75}};
    struct field fields[COUNT_OF(boxes)];
    for (size_t n = 0; n < count; n++) {
        const size_t which = n % COUNT_OF(boxes);
        const int64_t *sides = boxes[which];
        if (n == which)
            fields[which] = make_field(f, sides[0], sides[1], sides[2]);
        step(&fields[which], sides[0], sides[1], sides[2]);
    }
}

static void the_box_may_change_during_trials_and_after_them(void **state) {
    struct fixture *f = *state;
    begin(f, 0);
    (void)settle(f);
    run_other_boxes(f, 14);
    assert_ok(NULL, stf_disk_cache_configure(&(stf_disk_cache_params){.disabled = true}));
    fixture_create_context(f, NULL);
    run_other_boxes(f, SETTLING_EPOCHS);
}

/* A batch lies along one index, whichever goes first. */
static void batches_are_right_in_every_trial(void **state) {
    struct fixture *f = *state;
    begin(f, 0);
    const struct field field = make_field(f, 131, 31, 133);
    for (int n = 0; n < SETTLING_EPOCHS / 2; n++)
        step(&field, 131, 31, 133);
    const char *text = explanation_of(f);
    assert_contains(text, " points a thread");
    assert_contains(text, "the index order and the block shape will be timed");
}

/* Its kernels are in a conditional node, and share one choice. */
static void so_are_the_kernels_of_a_region(void **state) {
    enum { LONG = 40000, COUNT = 3 };
    struct fixture *f = *state;
    begin(f, STF_PASS_RESIDENT | STF_PASS_FUSE);
    stf_context *ctx = f->ctx;
    const stf_data x = make_line_of(ctx, LONG, 1, 0), total = make_scalar(ctx, 0);
    for (int64_t epoch = 1; epoch <= SETTLING_EPOCHS / 3; epoch++) {
        stf_repeat(ctx, COUNT) {
            RUN(ctx, add, stf_range(LONG), 1, x, x);
            RUN(ctx, add, stf_range(LONG), 2, x, x);
        }
        RUN(ctx, sum, stf_range(LONG), x, total);
        assert_int_equal(read_int64(ctx, total), LONG * ((LONG - 1) + 2 * 3 * COUNT * epoch) / 2);
    }
    assert_contains(explanation_of(f), "the block shape will be timed");
}

static void shapes_can_be_turned_off(void **state) {
    struct fixture *f = *state;
    begin(f, STF_PASS_SHAPES);
    run_steps(f, SETTLING_EPOCHS / 4);
    assert_null(strstr(explanation_of(f), "block shape"));
#if TEST_SIM
    assert_int_equal(launches.count, SETTLING_EPOCHS / 4);
    assert_int_equal(launches.changed, 0);
#endif
    assert_contains(explain_first_step(f, 0), "will be timed");
}

#if TEST_SIM
/* Replaces the value of the one shape in the disk cache. Its file ends with its key and value. */
static void replace_shape(struct fixture *f, const void *value, size_t size) {
    static const char start[] = "launch shape";
    glob_t files;
    unsigned count = 0;
    assert_int_equal(glob(path_of("cache/stf-*"), 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct stat about;
        assert_int_equal(stat(files.gl_pathv[i], &about), 0);
        const char *bytes = read_report(f, strstr(files.gl_pathv[i], "cache/stf-"));
        const char *key = memmem(bytes, (size_t)about.st_size, start, strlen(start));
        if (key) {
            stfi_disk_put(key,
                          (size_t)(bytes + about.st_size - key) - sizeof(struct stfi_launch_shape),
                          value, size);
            count++;
        }
    }
    globfree(&files);
    assert_int_equal(count, 1);
}

static void any_remembered_shape_is_harmless(void **state) {
    static const struct stfi_launch_shape shapes[] = {{.threads = 1},
                                                      {.threads = 7, .rows = 3, .fastest = 2},
                                                      {.threads = 1000},
                                                      {.threads = 1025},
                                                      {.threads = UINT16_MAX, .rows = UINT8_MAX},
                                                      {.rows = 9},
                                                      {.threads = 4, .rows = UINT8_MAX},
                                                      {.threads = 33, .rows = 32},
                                                      {.fastest = 3},
                                                      {.fastest = UINT8_MAX}};
    struct fixture *f = *state;
    begin(f, 0);
    (void)settle(f);
    for (size_t n = 0; n < COUNT_OF(shapes); n++) {
        replace_shape(f, &shapes[n], sizeof *shapes);
        assert_contains(explain_first_step(f, 0), "came from timing");
        run_other_boxes(f, 3);
    }
    replace_shape(f, "", 1);
    assert_contains(explain_first_step(f, 0), "will be timed");
}
#endif

/* Timing the passes. */

/* Returns how many of the epochs were fused. */
static uint64_t run_pairs(stf_context *ctx, stf_data x, int epochs) {
    const uint64_t before = counters_of(ctx).fused_loops;
    for (int epoch = 0; epoch < epochs; epoch++) {
        assert_ok(ctx, stf_fill(ctx, x, stf_value(int64_t, epoch)));
        RUN(ctx, add, stf_range(N), 1, x, x);
        RUN(ctx, twice, stf_range(N), x, x);
        assert_line(ctx, x, 0, 2 * (epoch + 1));
    }
    return counters_of(ctx).fused_loops - before;
}

/* In the simulation, the fused pair takes that long. */
static stf_data begin_pairs(struct fixture *f, double microseconds) {
    require_cuda();
    stf_context *ctx = fixture_create_context(f, NULL);
#if TEST_SIM
    sim_set_kernel_cost("stf_fused_add_twice", microseconds);
#else
    (void)microseconds;
#endif
    return make_unwritten(ctx);
}

static void passes_are_timed_only_on_request(void **state) {
    struct fixture *f = *state;
    const stf_data x = begin_pairs(f, 100);
    assert_int_equal(run_pairs(f->ctx, x, 100), 100);
    assert_ok(f->ctx, stf_optimiser_time_all(f->ctx, false));
    assert_int_not_equal(counters_of(f->ctx).cache_entries, 0);
    assert_ok(f->ctx, stf_optimiser_time_all(f->ctx, true));
    assert_int_equal(counters_of(f->ctx).cache_entries, 0);
    assert_in_range(run_pairs(f->ctx, x, 100), 1, 99);
    if (world() == WORLD_SIM)
        assert_int_equal(run_pairs(f->ctx, x, 20), 0);
    assert_ok(f->ctx, stf_optimiser_time_all(f->ctx, false));
    assert_int_equal(run_pairs(f->ctx, x, 100), 100);
    assert_status(NULL, stf_optimiser_time_all(NULL, true), STF_ERROR_INVALID_ARGUMENT);
}

static void the_environment_asks_too_and_a_pass_that_wins_stays(void **state) {
    struct fixture *f = *state;
    require_cuda();
    assert_int_equal(setenv("STF_TIME_ALL", "on", 1), 0);
    const stf_data x = begin_pairs(f, 0.5);
    assert_int_equal(unsetenv("STF_TIME_ALL"), 0);
    assert_ok(f->ctx, stf_optimiser_time_all(f->ctx, false));
    assert_in_range(run_pairs(f->ctx, x, 100), 1, 99);
    if (world() == WORLD_SIM)
        assert_int_equal(run_pairs(f->ctx, x, 20), 20);
}

/* The region is resident, has phases and is fused. The last loop has batches. */
static void an_epoch_is_right_as_it_loses_each_pass(void **state) {
    enum { LONG = 40000 };
    struct fixture *f = *state;
    require_cuda();
    stf_context *ctx = fixture_create_context(f, NULL);
    assert_ok(ctx, stf_optimiser_time_all(ctx, true));
#if TEST_SIM
    sim_set_kernel_cost("stf_resident_reverse_add", 1e5);
    sim_set_kernel_cost("stf_fused_reverse_add", 100);
#endif
    const stf_data x = make_line(ctx, 1, 0), y = make_line(ctx, 0, 0),
                   line = make_line_of(ctx, LONG, 1, 0), total = make_scalar(ctx, 0);
    stf_counters settled = {0};
    for (int epoch = 1; epoch <= 100; epoch++) {
        stf_repeat(ctx, 2) {
            RUN(ctx, reverse, stf_range(N), x, y);
            RUN(ctx, add, stf_range(N), 1, y, y);
            RUN(ctx, reverse, stf_range(N), y, x);
        }
        RUN(ctx, sum, stf_range(LONG - epoch), line, total);
        assert_line(ctx, x, 1, 2 * epoch);
        assert_int_equal(read_int64(ctx, total), (LONG - epoch) * (LONG - epoch - 1) / 2);
        if (epoch == 90)
            settled = counters_of(ctx);
    }
    assert_in_range(settled.resident_blocks, 1, 89);
    if (world() == WORLD_SIM)
        assert_int_equal(counters_of(ctx).resident_blocks, settled.resident_blocks);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(trials_change_no_result_and_the_winner_is_remembered),
        FOLDER_TEST(the_box_may_change_during_trials_and_after_them),
        FOLDER_TEST(batches_are_right_in_every_trial),
        FOLDER_TEST(so_are_the_kernels_of_a_region),
        FOLDER_TEST(shapes_can_be_turned_off),
#if TEST_SIM
        FOLDER_TEST(any_remembered_shape_is_harmless),
#endif
        BARE_TEST(passes_are_timed_only_on_request),
        BARE_TEST(the_environment_asks_too_and_a_pass_that_wins_stays),
        BARE_TEST(an_epoch_is_right_as_it_loses_each_pass),
    };
    RUN_SUITE(argc, argv, tests);
}
