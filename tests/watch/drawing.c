/* The DAG as DOT. */
#include "reports.h"

#include <ctype.h>
#include <stdio.h>
#include <time.h>

STF_LOOP(set, (i), (STF_EACH_OUT(uint32_t, x)), { *x = (uint32_t)i; });
STF_LOOP(twice, (i), (STF_EACH_INOUT(uint32_t, x)), { *x *= 2; });
STF_LOOP(plus_one, (i), (STF_EACH_INOUT(uint32_t, x)), { *x += 1; });

/* The clusters around the node with this label, inside its epoch's, as "outer/inner/". */
static const char *clusters_of(const char *dot, const char *label) {
    static char path[256];
    char node[64];
    size_t lengths[16] = {0};
    size_t depth = 0;
    snprintf(node, sizeof node, "[label=\"%s\\n", label);
    if (!strstr(dot, node)) /* a marker has no second line */
        snprintf(node, sizeof node, "[label=\"%s\"", label);
    assert_contains(dot, node);
    path[0] = '\0';
    for (const char *at = dot; at < strstr(dot, node); at++) {
        if (*at == '}') {
            path[lengths[--depth]] = '\0';
        } else if (*at == '{') {
            const size_t length = lengths[depth++] = strlen(path);
            const char *name = strchr(at, '"') + 1;
            if (depth > 2)
                snprintf(path + length, sizeof path - length, "%.*s/", (int)strcspn(name, "\""),
                         name);
        }
    }
    return path;
}

static void named_add(stf_context *ctx, const char *label, stf_data x) {
    NAMED(ctx, label);
    add(ctx, x, 1);
}

static void a_structure_is_drawn_once_with_its_copies(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = WATCH(f, .dot = path_of("a.dot"));
    const stf_data x = labelled(ctx, create_words(ctx, N), "x");
    for (int step = 0; step < 30; step++) {
        char label[32];
        snprintf(label, sizeof label, "step %d", step);
        NAMED(ctx, label);
        iota(ctx, x, 0);
        host_add(ctx, x, 1);
        assert_ok(ctx, stf_submit(ctx));
    }
    const char *dot = finish_report(f, "a.dot");
    assert_contains(dot, "epoch 1: 2 tasks, launched 30 times");
    assert_int_equal(count_in(dot, "step "), 1);
    assert_int_equal(count_in(dot, "copy x to host\\n400 B"), world_has_cuda());
    assert_int_equal(count_in(dot, "->"), 1 + world_has_cuda());
    assert_int_equal(count_in(dot, "critical"), 0);
}

static void sections_nest_and_span_epochs_and_blocks(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = WATCH(f, .dot = path_of("a.dot"));
    const stf_data x = create_ramp(ctx, N, 0);
    assert_ok(ctx, stf_section_push(ctx, "outer"));
    named_add(ctx, "a", x);
    assert_ok(ctx, stf_submit(ctx));
    named_add(ctx, "b", x);
    stf_repeat(ctx, 2) {
        assert_ok(ctx, stf_section_push(ctx, "inner"));
        named_add(ctx, "c", x);
    }
    named_add(ctx, "d", x);
    assert_ok(ctx, stf_section_pop(ctx));
    assert_ok(ctx, stf_section_pop(ctx));
    named_add(ctx, "e", x);
    const char *dot = finish_report(f, "a.dot");
    assert_string_equal(clusters_of(dot, "a"), "outer/");
    assert_string_equal(clusters_of(dot, "b"), "outer/");
    assert_string_equal(clusters_of(dot, "c"), "outer/repeat/inner/");
    assert_string_equal(clusters_of(dot, "end"), "outer/repeat/");
    assert_string_equal(clusters_of(dot, "d"), "outer/inner/");
    assert_string_equal(clusters_of(dot, "e"), "");
}

/* Draws a script. A capital pushes a section of that name, and '.' pops one. '(' begins a repeat,
 * '?' an if, ':' its else, and ')' ends either. A small letter is a task. */
static const char *draw(struct fixture *f, size_t number, const char *script) {
    char file[32];
    snprintf(file, sizeof file, "script%zu.dot", number);
    stf_context *ctx = WATCH(f, .dot = path_of(file));
    const stf_data x = create_words(ctx, N);
    const stf_data flag = stf_data_scalar(ctx, sizeof(int));
    assert_ok(ctx, stf_fill(ctx, flag, stf_value(int, 1)));
    iota(ctx, x, 0);
    const stf_block_params repeat = {.limit = 2, .site.name = "repeat"};
    const stf_block_params branch = {STF_BLOCK_IF, .condition = flag, .site.name = "if"};
    for (; *script != '\0'; script++) {
        const char name[] = {*script, '\0'};
        if (*name == '(' || *name == '?')
            assert_ok(ctx, stf_block_begin(ctx, *name == '(' ? &repeat : &branch, NULL, 0));
        else if (*name == ':' || *name == ')')
            assert_ok(ctx, (*name == ':' ? stf_block_else : stf_block_end)(ctx));
        else if (*name == '.')
            assert_ok(ctx, stf_section_pop(ctx));
        else if (isupper((unsigned char)*name))
            assert_ok(ctx, stf_section_push(ctx, name));
        else
            named_add(ctx, name, x);
    }
    return finish_report(f, file);
}

static void a_section_is_cut_where_it_crosses_a_region(void **state) {
    static const struct {
        const char *script, *task, *clusters;
        size_t frames;
    } cases[] = {
        {"AB(CaD(b).).c..", "b", "A/B/repeat/C/D/repeat/", 6},
        {"A(a).B(b).", "b", "B/repeat/", 4},
        {"Aa.Ab.", "b", "A/", 2},
        {"Aa(b.c)d", "b", "repeat/A/", 3},
        {"Aa(b.c)d", "c", "repeat/", 3},
        {"Aa(b.c)d", "repeat", "repeat/", 3},
        {"A(.a)", "a", "repeat/", 1},
        {"ABa(b.Cc)d..", "c", "A/repeat/C/", 6},
        {"A(a(b.c)d)", "a", "repeat/A/", 4},
        {"A(a(b.c)d)", "b", "repeat/repeat/A/", 4},
        {"(Aa(b))c.", "b", "repeat/A/repeat/", 4},
        {"?Aa:b.)", "b", "if/A/", 3},
        {"?Aa:b.)", "else", "if/", 3},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *dot = draw(*state, i, cases[i].script);
        assert_string_equal(clusters_of(dot, cases[i].task), cases[i].clusters);
        assert_int_equal(count_in(dot, "labeljust"), cases[i].frames);
    }
}

static void a_kernel_lies_in_the_sections_that_hold_all_its_loops(void **state) {
    require_cuda();
    struct fixture *f = *state;
    stf_context *ctx = WATCH(f, .dot = path_of("a.dot"));
    const stf_data x = create_words(ctx, N);
    const stf_data y = labelled(ctx, create_ramp(ctx, N, 0), "y");
    assert_ok(ctx, stf_section_push(ctx, "step"));
    assert_ok(ctx, stf_section_push(ctx, "start"));
    assert_ok(ctx, stf_section_push(ctx, "\"x\""));
    stf_run(ctx, set, stf_range(N), x);
    assert_ok(ctx, stf_section_pop(ctx));
    assert_ok(ctx, stf_section_pop(ctx));
    stf_run(ctx, twice, stf_range(N), y);
    stf_repeat(ctx, 3) {
        stf_run(ctx, plus_one, stf_range(N), x);
        assert_ok(ctx, stf_section_push(ctx, "late"));
        stf_run(ctx, twice, stf_range(N), x);
    }
    const char *dot = finish_report(f, "a.dot");
    assert_string_equal(clusters_of(dot, "start / \\\"x\\\" / set\\ntwice"), "step/");
    assert_string_equal(clusters_of(dot, "copy y to device"), "step/");
    assert_string_equal(clusters_of(dot, "plus_one\\nlate / twice"), "step/repeat/");
    assert_int_equal(count_in(dot, "labeljust"), 2);
}

static void a_recording_runs_inside_the_sections_of_its_launch(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = fixture_create_context(f, NULL);
    const stf_data x = create_ramp(ctx, N, 0);
    stf_recording recording;
    assert_ok(ctx, stf_section_push(ctx, "setup"));
    assert_ok(ctx, stf_recording_begin(ctx));
    named_add(ctx, "a", x);
    assert_ok(ctx, stf_section_push(ctx, "kept"));
    named_add(ctx, "b", x);
    assert_ok(ctx, stf_recording_end(ctx, &recording));
    assert_ok(ctx, stf_section_pop(ctx));
    assert_ok(ctx, stf_section_pop(ctx));

    assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.dot = path_of("a.dot")}));
    assert_ok(ctx, stf_section_push(ctx, "solve"));
    assert_ok(ctx, stf_recording_launch(ctx, recording));
    const char *dot = finish_report(f, "a.dot");
    assert_string_equal(clusters_of(dot, "a"), "solve/");
    assert_string_equal(clusters_of(dot, "b"), "solve/kept/");
}

static void sections_leave_the_key_alone_and_are_checked(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = create_words(ctx, N);
    assert_status(ctx, stf_section_pop(ctx), STF_ERROR_INVALID_ARGUMENT);
    assert_status(ctx, stf_section_push(ctx, NULL), STF_ERROR_INVALID_ARGUMENT);
    for (int depth = 0; depth < 64; depth++) {
        iota(ctx, x, 0);
        assert_ok(ctx, stf_section_push(ctx, "deeper"));
        add(ctx, x, 1);
        assert_ok(ctx, stf_submit(ctx));
    }
    assert_status(ctx, stf_section_push(ctx, "deeper"), STF_ERROR_TOO_LARGE);
    assert_int_equal(counters_of(ctx).misses, 1);
}

static void fused_loops_share_a_node(void **state) {
    require_cuda();
    struct fixture *f = *state;
    stf_context *ctx = WATCH(f, .dot = path_of("a.dot"));
    const stf_data x = create_words(ctx, N);
    stf_run(ctx, set, stf_range(N), x);
    stf_run(ctx, twice, stf_range(N), x);
    const stf_data y = labelled(ctx, create_ramp(ctx, N, 0), "y");
    stf_repeat(ctx, 3) {
        stf_run(ctx, plus_one, stf_range(N), x);
        stf_run(ctx, twice, stf_range(N), y);
    }
    const char *dot = finish_report(f, "a.dot");
    assert_contains(dot, "\"set\\ntwice\\none fused kernel\"");
    assert_contains(dot, "\"plus_one\\ntwice\\none resident kernel\"");
    assert_string_equal(clusters_of(dot, "plus_one"), "repeat/");
    assert_string_equal(clusters_of(dot, "copy y to device"), "");
}

static int doze(const stf_host_call *call) {
    (void)call;
    return nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
}

static void the_critical_path_follows_time(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = WATCH(f, .dot = path_of("a.dot"), .times = true);
    const stf_data x = create_words(ctx, N);
    const stf_data token = stf_data_token(ctx);
    iota(ctx, x, 0);
    assert_ok(ctx, stf_wait(ctx));
    stf_repeat(ctx, 5) {
        named_add(ctx, "body", x);
    }
    named_add(ctx, "aside", x);
    add(ctx, x, 1);
    stf_host(ctx, doze, stf_out(token));
    const char *dot = finish_report(f, "a.dot");
    if (world() != WORLD_SIM) { /* which may run the slow task between another's stamps */
        assert_int_equal(count_in(line_with(dot, "\"aside"), "penwidth"), 0);
        assert_contains(line_with(dot, "\"doze"), "penwidth");
    }
    assert_contains(line_with(dot, "\"doze"), " ms\"");
    assert_contains(line_with(dot, "\"body"), "s \xc3\x97 5\"");
    assert_int_equal(count_in(dot, "critical path"), 2);
}

static void a_main_loop_is_drawn_after_a_varied_start(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = WATCH(f, .dot = path_of("a.dot"));
    const stf_data x = create_ramp(ctx, N, 0);
    add(ctx, x, 1);
    assert_ok(ctx, stf_submit(ctx));
    for (int epoch = 0; epoch < 2 * 64 + 400; epoch++) {
        const bool starting = epoch < 2 * 64;
        const int length = starting ? 1 + epoch / 2 : 100 + epoch % 2;
        for (int i = 0; i < length; i++)
            add(ctx, x, 1);
        assert_ok(ctx, stf_submit(ctx));
    }
    const char *dot = finish_report(f, "a.dot");
    assert_int_equal(count_in(dot, ": 100 tasks, launched 200 times"), 1);
    assert_int_equal(count_in(dot, ": 101 tasks, launched 200 times"), 1);
}

static void many_structures_and_large_ones_are_cut_short(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = WATCH(f, .dot = path_of("a.dot"));
    const stf_data x = create_ramp(ctx, N, 0);
    for (int length = 1; length <= 100; length++) {
        for (int i = 0; i < length; i++)
            add(ctx, x, 1);
        assert_ok(ctx, stf_submit(ctx));
    }
    for (int epoch = 0; epoch < 3; epoch++) {
        for (int i = 0; i < 2500; i++)
            add(ctx, x, 1);
        assert_ok(ctx, stf_submit(ctx));
    }
    const char *dot = finish_report(f, "a.dot");
    assert_int_equal(count_in(dot, "launched"), 64);
    assert_contains(dot, "2500 tasks, launched 3 times\\nthe first 2000 of 2500 nodes");
    assert_contains(dot, "not drawn: 37 epochs");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        WATCH_TEST(a_structure_is_drawn_once_with_its_copies),
        WATCH_TEST(sections_nest_and_span_epochs_and_blocks),
        WATCH_TEST(a_section_is_cut_where_it_crosses_a_region),
        WATCH_TEST(a_kernel_lies_in_the_sections_that_hold_all_its_loops),
        WATCH_TEST(a_recording_runs_inside_the_sections_of_its_launch),
        WATCH_TEST(sections_leave_the_key_alone_and_are_checked),
        WATCH_TEST(fused_loops_share_a_node),
        WATCH_TEST(the_critical_path_follows_time),
        WATCH_TEST(a_main_loop_is_drawn_after_a_varied_start),
        WATCH_TEST(many_structures_and_large_ones_are_cut_short),
    };
    RUN_SUITE(argc, argv, tests);
}
