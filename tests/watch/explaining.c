/* What STF_EXPLAIN says. */
#include "optimiser/lines.h"
#include "support/folder.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>

/* With no phases, loops that are not fused stay kernels of their own. */
static stf_context *begin(struct fixture *f, unsigned passes_off) {
    require_cuda();
    return create_explained_context(f, STF_PASS_PHASES | passes_off);
}

/* The file that the nth kernel of an explanation names, from 0. */
static const char *source_of(struct fixture *f, const char *text, int nth) {
    for (; nth > 0; nth--)
        text = strstr(text, "    source: ") + 1;
    const char *path = line_with(text, "    source: ") + strlen("    source: ");
    assert_memory_equal(path, path_of(""), strlen(path_of("")));
    return read_report(f, path + strlen(path_of("")));
}

static void a_kernel_has_its_loops_grid_code_and_source(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = begin(f, 0);
    const stf_data x = make_line(ctx, 1, 0), y = make_unwritten(ctx);
    RUN(ctx, add, stf_range(N), 1, x, x);
    RUN(ctx, twice, stf_range(N), x, x);
    RUN(ctx, reverse, stf_range(N), x, y);
    const char *text = explanation_of(f);
    assert_contains(text, "epoch 1: 3 loops in 2 kernels\n  kernel stf_fused_add_twice\n");
    assert_contains(text, "  kernel stf_loop_reverse\n");
    assert_contains(line_with(text, "runs task 2"), "'twice'");
    assert_contains(line_with(text, "    grid: "),
                    "which cover the box; 1 point a thread; threads along 'i'");
    assert_contains(line_with(text, "    code: "), " registers, 0 bytes spilled, ");
    assert_null(strstr(text, "code: 0 registers"));
    assert_int_equal(count_in(text, "    compiled in "), 2);
    assert_contains(source_of(f, text, 0), "stf_fused_add_twice(");
    assert_contains(source_of(f, text, 1), "stf_loop_reverse(");
    assert_contains(source_of(f, text, 1), "optimiser/lines.h\"\n");
    assert_line(ctx, y, -2, 2 * N);
}

static void an_epoch_is_explained_once_and_a_source_written_once(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = begin(f, 0);
    const stf_data x = make_unwritten(ctx);
    assert_ok(ctx, stf_fill(ctx, x, stf_value(int64_t, 1)));
    assert_string_equal(explanation_of(f), "");
    for (int epoch = 0; epoch < 4; epoch++) {
        if (epoch == 3)
            assert_ok(ctx, stf_fill(ctx, x, stf_value(int64_t, 1)));
        RUN(ctx, twice, stf_range(N - 1 - epoch), x, x);
        assert_int_equal(count_in(explanation_of(f), "/1-stf_loop_twice.cu\n"), epoch % 3 == 0);
    }
}

static void an_epoch_is_explained_again_when_its_passes_change(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = begin(f, 0);
    const stf_data x = make_unwritten(ctx);
    assert_ok(ctx, stf_fill(ctx, x, stf_value(int64_t, 1)));
    assert_ok(ctx, stf_submit(ctx));
    for (int fuses = 0; fuses < 2; fuses++) {
        const stf_optimiser_params params = {.passes_off = fuses ? 0 : STF_PASS_FUSE};
        assert_ok(ctx, stf_optimiser_configure(ctx, &params));
        RUN(ctx, add, stf_range(N), 1, x, x);
        RUN(ctx, twice, stf_range(N), x, x);
        assert_contains(explanation_of(f), fuses ? "2 loops in 1 kernel" : "2 loops in 2 kernels");
    }
}

STF_LOOP(power_of_2, (i), (STF_EACH_OUT(double, x)), { *x = pow(2.5, (double)i); });
STF_LOOP(power_of_3, (i), (STF_EACH_OUT(double, x)), { *x = pow(3.5, (double)i); });
STF_LOOP(factorial, (i), (STF_EACH_OUT(double, x)), { *x = tgamma((double)i + 1); });

/* Which kernels share a unit depends on the cores and on the disk cache, and the sizes of these
 * would depend on that. */
static void kernels_that_call_one_subroutine_share_no_unit(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = begin(f, 0);
    RUN(ctx, power_of_2, stf_range(2), make_unwritten(ctx));
    RUN(ctx, power_of_3, stf_range(3), make_unwritten(ctx));
    RUN(ctx, factorial, stf_range(4), make_unwritten(ctx));
    assert_int_equal(count_in(explanation_of(f), " in a unit of 1 kernel"), 3);
}

/* Reasons. */

#define assert_apart(f, reason)                                                                    \
    assert_contains(line_with(explanation_of(f), "not fused with "), reason)

/* clang-format off */
STF_DEFINITIONS(records, typedef struct { int64_t part[9]; } nine;);
/* clang-format on */

STF_LOOP_USING(widen, (records), (i), (STF_EACH_IN(int64_t, x), STF_EACH_OUT(nine, wide)), {
    const nine copy = {{x}};
    *wide = copy;
});
STF_LOOP(add_own, (i), (STF_IN(int64_t, same), STF_EACH_INOUT(int64_t, x)), { *x += same[i]; });
STF_LOOP_USING(strict_twice, (stf_strict), (i), (STF_EACH_INOUT(int64_t, x)), { *x *= 2; });
STF_LOOP(set_plane, (i, j), (STF_EACH_OUT(int64_t, x)), { *x = i + j; });
STF_LOOP(halve_until_odd, (i), (STF_EACH_INOUT(int64_t, x)), {
    while (*x != 0 && *x % 2 == 0)
        *x /= 2;
});

static void reasons_in_the_loops_and_their_boxes(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = begin(f, 0);
    const stf_data x = make_line(ctx, 1, 0), y = make_line(ctx, 1, 0);
    RUN(ctx, twice, stf_range(N), x, x);
    RUN(ctx, twice, stf_range(N - 1), x, x);
    assert_apart(f, "task 1 'twice'");

    RUN(ctx, twice, stf_range(N), y, y);
    RUN(ctx, twice, stf_range(N - 1), x, x);
    assert_apart(f, "their boxes differ. Give both one box");

    RUN(ctx, twice, stf_range(0), x, x);
    RUN(ctx, twice, stf_range(N), x, x);
    assert_apart(f, "one of them has an empty box.");

    RUN(ctx, twice, stf_range(N), x, x);
    RUN(ctx, strict_twice, stf_range(N), x);
    assert_apart(f, "only some of the loops list stf_strict or stf_fast.");

    RUN(ctx, halve_until_odd, stf_range(N), x);
    RUN(ctx, twice, stf_range(N), y, y);
    assert_apart(f, "a body has a loop of its own and the box is small");

    const stf_shape by_rows = {sizeof(int64_t), 2, {70, 70}, {70, 1}, {0}};
    RUN(ctx, set_plane, stf_range_2d(70, 70), stf_data_create_shape(ctx, by_rows));
    RUN(ctx, set_plane, stf_range_2d(70, 70),
        stf_data_create_shape(ctx, stf_shape_2d(70, 70, sizeof(int64_t))));
    assert_apart(f, "different indices run along their data.");

    for (int n = 0; n < 33; n++)
        RUN(ctx, twice, stf_range(N), y, y);
    assert_apart(f, "one kernel holds at most 32 loops");
}

static void reasons_that_name_a_parameter(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = begin(f, 0);
    const stf_data x = make_line(ctx, 1, 0), y = make_line(ctx, 1, 0), total = make_scalar(ctx, 0);
    RUN(ctx, twice, stf_range(N), x, x);
    RUN(ctx, reverse, stf_range(N), x, y);
    assert_apart(f, "'x' of task 2 may reach other points' elements");

    RUN(ctx, reverse, stf_range(N), x, y);
    RUN(ctx, twice, stf_range(N), x, x);
    assert_apart(f, "'x' of task 1 may reach other points' elements");

    RUN(ctx, sum, stf_range(N), x, total);
    RUN(ctx, shift, stf_range(N), total, y);
    assert_apart(f, "'total' of task 1 is finished only when all points have run.");

    RUN(ctx, twice, stf_range(N), x, x);
    RUN(ctx, widen, stf_range(N), x, stf_data_create(ctx, N, sizeof(nine)));
    assert_apart(f, "'wide' of task 2 has elements of over 64 bytes.");

    RUN(ctx, add_own, stf_range(N), x, x);
    RUN(ctx, twice, stf_range(N), x, x);
    assert_apart(f, "'x' of task 1 is written, and another argument is the same datum.");

    RUN(ctx, twice, stf_range(400), x, x);
    RUN(ctx, twice, stf_range(400), stf_tile(ctx, stf_data_split(ctx, x, 400, 0, 0, 0), 1, 0, 0, 0),
        y);
    assert_apart(f, "'x' of task 2 is another tile or view of the same elements.");
}

static void reasons_around_the_loops(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = begin(f, 0);
    const stf_data x = make_line(ctx, 1, 0), y = make_line(ctx, 1, 0), holds = make_scalar(ctx, 1);
    RUN(ctx, twice, stf_range(N), x, x);
    assert_ok(ctx, stf_copy(ctx, y, x));
    RUN(ctx, twice, stf_range(N), y, y);
    assert_apart(f, "another task must run between them.");

    RUN(ctx, twice, stf_range(N), x, x);
    stf_if(ctx, holds) {
        RUN(ctx, twice, stf_range(N), x, x);
    }
    assert_apart(f, "a region begins or ends between them.");

    RUN(ctx, twice, stf_range(N), x, x);
    assert_ok(ctx, stf_next_task_on_stream(ctx, fixture_stream(f)));
    RUN(ctx, twice, stf_range(N), x, x);
    assert_apart(f, "one of them runs on a stream of yours.");

    ctx = begin(f, STF_PASS_FUSE);
    record_chain(ctx, stf_range(N), 2, 1, make_line(ctx, 1, 0), make_unwritten(ctx));
    assert_apart(f, "the pass 'fuse' is off.");
}

static void record_text(stf_context *ctx, stf_site site, const char *shared, const char *body,
                        int64_t count, stf_data x) {
    const stf_definitions group = {"helpers", shared, false, {0}};
    const stf_loop_source source = {.site = site,
                                    .indices = "i",
                                    .params = strict_twice.source.params,
                                    .param_count = 1,
                                    .body = body,
                                    .definitions = (const stf_definitions *[]){&group},
                                    .definition_count = 1};
    stf_loop_params params = {.box = stf_range(count)};
    assert_ok(ctx, stf_loop_create(ctx, &source, &params.loop));
    assert_ok(ctx, stf_record_loop(ctx, &params, (stf_arg[]){stf_inout(x)}, 1));
}

/* Each of its words is needed until the end. */
static const char heavy_body[] = "uint64_t w[160];\n"
                                 "#pragma unroll\n"
                                 "for (int n = 0; n < 160; n++) w[n] = *x = *x * *x + n;\n"
                                 "#pragma unroll\n"
                                 "for (int n = 159; n >= 0; n--) *x = *x * *x + w[n];";

static void reasons_from_the_compiler(void **state) {
    enum { MANY = 40000 };
    struct fixture *f = *state;
    stf_context *ctx = begin(f, 0);
    const stf_data x = make_line_of(ctx, MANY, 0, 1);
    record_text(ctx, STF_HERE("one"), "extern \"C\" int amount() { return 5; }", "*x += amount();",
                N, x);
    record_text(ctx, STF_HERE("two"), "extern \"C\" int amount() { return 3; }", "*x *= amount();",
                N, x);
    assert_apart(f, "the loops do not compile together.");

    RUN(ctx, twice, stf_range(MANY), x, x);
    record_text(ctx, STF_HERE("heavy"), "", heavy_body, MANY, x);
    assert_apart(f, "together the loops would spill");
}

#define FOUR_CALLS(x) sin(tan(sin(tan(x))))

STF_LOOP(long_winded, (i), (STF_IN(int64_t, x), STF_EACH_OUT(int64_t, y)),
         { *y = (int64_t)FOUR_CALLS(FOUR_CALLS((double)x[i % 7])); });

static void long_loops_do_not_share_one_block(void **state) {
    require_cuda();
    stf_context *ctx = create_explained_context(*state, 0);
    const stf_data x = make_line(ctx, 1, 0), y = make_unwritten(ctx);
    RUN(ctx, twice, stf_range(N), x, x);
    RUN(ctx, long_winded, stf_range(N), x, y);
    assert_apart(*state, "too long for one block");
}

#define assert_not_resident(f, reason)                                                             \
    assert_contains(line_with(explanation_of(f), " is not resident: "), reason)

static void reasons_for_a_region(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = begin(f, 0);
    const stf_data x = make_line(ctx, 1, 0), y = make_line(ctx, 1, 0);
    stf_repeat(ctx, 2) {
        RUN(ctx, twice, stf_range(N), x, x);
    }
    const char *text = explanation_of(f);
    assert_contains(text, "which stay resident");
    assert_null(strstr(text, "not resident"));

    stf_repeat(ctx, 2) {
        RUN(ctx, twice, stf_range(N), x, x);
        assert_ok(ctx, stf_copy(ctx, y, x));
    }
    assert_not_resident(f, "its body has something besides loops");

    stf_repeat(ctx, 2) {
        RUN(ctx, twice, stf_range(N), x, x);
        RUN(ctx, strict_twice, stf_range(N), x);
    }
    assert_not_resident(f, "only some of the loops list stf_strict or stf_fast.");

    stf_repeat(ctx, 2) {
        RUN(ctx, halve_until_odd, stf_range(N), x);
    }
    assert_not_resident(f, "separate kernels cost less");

#if TEST_SIM
    ctx = begin(f, 0);
    sim_settings()->refuses_cooperative_grids = true;
    const stf_data z = make_line(ctx, 1, 0);
    stf_repeat(ctx, 2) {
        RUN(ctx, twice, stf_range(N), z, z);
    }
    assert_not_resident(f, "the driver refuses a cooperative launch.");
#endif
}

/* Names. */

#define HOSTILE "a\"b\\\n#error /* ?\?/\r\x1b[2J\xff %s%n/../x\\"

static void hostile_names_stay_text(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = begin(f, 0);
    static stf_loop renamed;
    renamed = strict_twice;
    renamed.source.site = (stf_site){.name = HOSTILE, .file = HOSTILE, .line = 7};
    const stf_data x = make_line(ctx, 1, 0);
    const stf_loop_params params = {.loop = &renamed, .box = stf_range(N)};
    assert_ok(ctx, stf_record_loop(ctx, &params, (stf_arg[]){stf_inout(x)}, 1));
    record_text(ctx, renamed.source.site, "", "*x += 1;", N, x);
    const char *text = explanation_of(f);
    assert_line(ctx, x, 2, 1);

    assert_int_equal(count_in(text, "\n"), 1 + count_in(text, "\n  "));
    assert_null(strpbrk(text, "\r\x1b\xff"));
    assert_contains(line_with(text, "not fused with "), "%s%n");
    for (int kernel = 0; kernel < 2; kernel++) {
        const char *source = source_of(f, text, kernel);
        assert_null(strstr(source, "\n#error"));
        assert_null(strpbrk(source, "\r\x1b\xff"));
    }
    const char *line = line_with(source_of(f, text, 0), "#line 7 \"");
    assert_int_equal(count_in(line, "\""), 2);
    assert_null(strchr(line, '\\'));
}

/* Files. */

static void sources_that_cannot_be_written_cancel_nothing(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = begin(f, 0);
    const stf_data x = make_line(ctx, 1, 0);
    RUN(ctx, twice, stf_range(N), x, x);
    (void)explanation_of(f);
    glob_t folders;
    assert_int_equal(glob(path_of("*.sources-*"), 0, NULL, &folders), 0);
    assert_int_equal(rename(folders.gl_pathv[0], path_of("moved")), 0);
    globfree(&folders);
    RUN(ctx, add, stf_range(N), 1, x, x);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_FILE);
    assert_message(ctx, "stf_loop_add.cu cannot be written: No such file");
    RUN(ctx, add, stf_range(N), 1, x, x);
    assert_line(ctx, x, 2, 2);
}

/* Returns the status of the first submit. */
static stf_status explain_to(struct fixture *f, const char *file, const char *temporary) {
    char usual[256];
    snprintf(usual, sizeof usual, "%s", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    assert_int_equal(setenv("STF_EXPLAIN", file, 1), 0);
    stf_context *ctx = fixture_create_context(f, NULL);
    assert_int_equal(unsetenv("STF_EXPLAIN"), 0);
    const stf_data x = make_line(ctx, 1, 0);
    RUN(ctx, twice, stf_range(N), x, x);
    assert_int_equal(setenv("TMPDIR", temporary, 1), 0);
    const stf_status status = stf_submit(ctx);
    assert_int_equal(setenv("TMPDIR", usual, 1), 0);
    assert_line(ctx, x, 2, 0);
    return status;
}

static void sources_go_to_tmpdir_unless_the_report_is_a_plain_file(void **state) {
    struct fixture *f = *state;
    require_cuda();
    glob_t sources;
    assert_ok(NULL, explain_to(f, "/dev/null", path_of("")));
    assert_int_equal(glob(path_of("stf-sources-*/1-stf_loop_twice.cu"), 0, NULL, &sources), 0);
    globfree(&sources);
    assert_status(NULL, explain_to(f, "/dev/null", path_of("absent")), STF_ERROR_FILE);
    assert_message(f->ctx, "cannot be made: No such file");
    assert_status(NULL, explain_to(f, "/dev/full", path_of("")), STF_ERROR_FILE);
    assert_message(f->ctx, "'/dev/full': No space left");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(a_kernel_has_its_loops_grid_code_and_source),
        FOLDER_TEST(an_epoch_is_explained_once_and_a_source_written_once),
        FOLDER_TEST(an_epoch_is_explained_again_when_its_passes_change),
        FOLDER_TEST(kernels_that_call_one_subroutine_share_no_unit),
        FOLDER_TEST(reasons_in_the_loops_and_their_boxes),
        FOLDER_TEST(reasons_that_name_a_parameter),
        FOLDER_TEST(reasons_around_the_loops),
        FOLDER_TEST(reasons_from_the_compiler),
        FOLDER_TEST(long_loops_do_not_share_one_block),
        FOLDER_TEST(reasons_for_a_region),
        FOLDER_TEST(hostile_names_stay_text),
        FOLDER_TEST(sources_that_cannot_be_written_cancel_nothing),
        FOLDER_TEST(sources_go_to_tmpdir_unless_the_report_is_a_plain_file),
    };
    RUN_SUITE(argc, argv, tests);
}
