/* Automatic placement, and the costs that steer it. */
#include "whereabouts.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char path[64];

static int setup(void **state) {
    (void)snprintf(path, sizeof path, "/tmp/stf-costs-XXXXXX");
    const int descriptor = mkstemp(path);
    return descriptor < 0 || close(descriptor) != 0 ? -1 : fixture_setup_bare(state);
}

static int teardown(void **state) {
    return unlink(path) | fixture_teardown(state);
}

static void write_file(const char *text) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0 && fclose(file) == 0);
}

static const char *saved_costs(stf_context *ctx) {
    static char text[1024];
    assert_ok(ctx, stf_costs_save(ctx, path));
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    assert_int_equal(fclose(file), 0);
    return text;
}

static bool ran_together(const struct sightings *seen, unsigned a, unsigned b) {
    return sighting_of(seen, a)->stream == sighting_of(seen, b)->stream;
}

static void round_robin_takes_its_members_in_turn(void **state) {
    stf_context *ctx = create_with_devices(*state, 4, true);
    struct sightings seen = {0};
    const stf_data x = create_ramp(ctx, N, 0);
    stf_place place = stf_place_round_robin();
    place.member_count = 2;
    place.members[0] = 3;
    place.members[1] = 1;
    for (unsigned id = 0; id < 7; id++)
        stf_on(ctx, id < 5 ? place : stf_place_device(id == 5 ? 1 : 3))
            add_sighted(ctx, &seen, id, stf_inout(x));
    assert_ramp(ctx, x, 7, 1);
    for (unsigned id = 0; world_has_cuda() && id < 5; id++)
        assert_true(ran_together(&seen, id, id % 2 ? 5 : 6));
}

static void chains_keep_to_their_data(void **state) {
    enum { CHAINS = 4 };
    stf_context *ctx = create_with_devices(*state, CHAINS, true);
    struct sightings seen = {0};
    stf_data data[CHAINS];
    for (unsigned c = 0; c < CHAINS; c++)
        data[c] = create_ramp(ctx, N, c);
    for (unsigned epoch = 0; epoch < 3; epoch++) {
        for (unsigned i = 0; i < 2 * CHAINS; i++) {
            const unsigned chain = (i / 2 + epoch) % CHAINS;
            stf_on(ctx, stf_place_earliest_finish(100))
                add_sighted(ctx, &seen, chain, stf_inout(data[chain]));
        }
        submit(ctx);
    }
    assert_int_equal(traffic_of(ctx), 0);
    for (unsigned c = 0; c < CHAINS; c++) {
        assert_ramp(ctx, data[c], c + 6, 1);
        for (unsigned other = 0; world_has_cuda() && other < c; other++)
            assert_false(ran_together(&seen, c, other));
    }
}

/* Three short tasks and then a long one, on two devices. */
static void check_long_task_is_first_and_alone(stf_context *ctx, double long_us, double short_us) {
    struct sightings seen = {0};
    for (unsigned id = 0; id < 4; id++) {
        const stf_data x = create_ramp(ctx, N, 0);
        assert_ok(ctx, stf_label_next_task(ctx, id == 3 ? "long one" : "short"));
        stf_on(ctx, stf_place_earliest_finish(id == 3 ? long_us : short_us))
            add_sighted(ctx, &seen, id, stf_inout(x));
    }
    finish(ctx);
    assert_int_equal(seen.of[0].id, 3);
    for (unsigned id = 0; id < 3; id++)
        assert_false(ran_together(&seen, id, 3));
}

static void given_costs_decide_places_and_order(void **state) {
    require_cuda();
    check_long_task_is_first_and_alone(create_with_devices(*state, 2, true), 1000, 100);
}

static void loaded_costs_decide_places_and_order(void **state) {
    require_cuda();
    stf_context *ctx = create_with_devices(*state, 2, true);
    write_file("stf costs 1\n900000 1 9 long one\n1000 4 9 short\n5000000 1 20 short\nend 3\n");
    assert_ok(ctx, stf_costs_load(ctx, path));
    check_long_task_is_first_and_alone(ctx, 0, 0);
}

static void a_choice_respects_where_the_arguments_are(void **state) {
    stf_context *ctx = create_with_devices(*state, 3, false);
    struct sightings seen = {0};
    const stf_data x = create_ramp(ctx, N, 0);
    const stf_place places[] = {stf_place_round_robin(), stf_place_earliest_finish(0),
                                stf_place_device(2)};
    for (unsigned id = 0; id < 3; id++)
        stf_on(ctx, places[id])
            add_sighted(ctx, &seen, id, stf_placed(stf_inout(x), stf_place_device(2)));
    assert_ramp(ctx, x, 3, 1);
    assert_true(!world_has_cuda() || (ran_together(&seen, 0, 2) && ran_together(&seen, 1, 2)));
}

static unsigned long long cost_in(const char *text, const char *ending) {
    const char *line = strstr(text, ending);
    assert_non_null(line);
    while (line[-1] != '\n')
        line--;
    return strtoull(line, NULL, 10);
}

static void measured_costs_survive_a_file(void **state) {
    stf_context *ctx = create_with_devices(*state, 2, true);
    const stf_data x = create_ramp(ctx, N, 0);
    const stf_data y = create_words(ctx, N);
#if TEST_SIM
    sim_set_kernel_cost("k_slow_copy", 3000);
#endif
    for (unsigned epoch = 0; epoch < 5; epoch++) {
        assert_ok(ctx, stf_costs_measure(ctx, epoch == 2 || epoch == 3));
        stf_on(ctx, stf_place_device(epoch % 2)) {
            slow_copy(ctx, y, x);
            assert_ok(ctx, stf_label_next_task(ctx, "two\nlines"));
            add(ctx, y, 1);
        }
        submit(ctx);
    }
    assert_ramp(ctx, y, 1, 1);
    char text[1024];
    (void)snprintf(text, sizeof text, "%s", saved_costs(ctx));
    const unsigned long long slow = cost_in(text, " 2 10 k_slow_copy\n");
    const unsigned long long quick = cost_in(text, " 2 9 two?lines\n");
    assert_true(!world_has_cuda() || (slow > 1000000 && slow > quick));

    ctx = create_with_devices(*state, 2, true);
    assert_ok(ctx, stf_costs_load(ctx, path));
    assert_string_equal(saved_costs(ctx), text);
}

static void a_damaged_file_is_refused_by_line(void **state) {
    static const char good[] = "stf costs 1\n5 1 0 \n10 2 9 a\nend 2\n";
    static const char *const cases[][2] = {
        {"", "line 1: the file is cut short"},
        {"hello\n", "line 1: this is not a file of costs"},
        {"stf costs 2\nend 0\n", "line 1: the version is 2"},
        {"stf costs 1\n7 1 9 a\n", "line 3: the file is cut short"},
        {"stf costs 1\n7 1 9 a", "line 2: the file is cut short"},
        {"stf costs 1\n7 1 9 a\nend ", "line 3: the file is cut short"},
        {"stf costs 1\n\n7\t1 9 a\nend 1\n", "line 3: it has a tab"},
        {"stf costs 1\n7 1 9 a\nend 1 1\n", "line 3: it is not a time"},
        {"stf costs 1\n7 1 9 a\nend 2\n", "line 3: it counts 2 costs, but the file has 1"},
        {"stf costs 1\n7 1 9 a\nend 1\nx", "line 4: there is more after the end"},
        {"stf costs 1\n7 1 9 a\nend 1\n\nx", "line 5: there is more after the end"},
        {"stf costs 1\n7 1 9 a\rb\nend 1\n", "line 2: it has a CR alone"},
        {"stf costs 1\n7 1 9 a\n-7 1 9 b\nend 2\n", "line 3: it is not a time"},
        {"stf costs 1\n7 0 9 a\nend 1\n", "line 2: it is not a time"},
        {"stf costs 1\n7 1 65 a\nend 1\n", "line 2: it is not a time"},
        {"stf costs 1\n7 1\nend 1\n", "line 2: it is not a time"},
        {"stf costs 1\n99999999999999999999999 1 9 a\nend 1\n", "line 2: it is not a time"},
        {"stf costs 1\n7 1 9 \1\nend 1\n", "line 2: it is too long, or not text"},
    };
    stf_context *ctx = create_with_devices(*state, 2, true);
    write_file(good);
    assert_ok(ctx, stf_costs_load(ctx, path));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_file(cases[i][0]);
        assert_status(ctx, stf_costs_load(ctx, path), STF_ERROR_FILE);
        assert_message(ctx, cases[i][1]);
        assert_string_equal(saved_costs(ctx), good);
    }
    char text[400];
    (void)snprintf(text, sizeof text, "stf costs 1\n7 1 9 %0300d\nend 1\n", 0);
    write_file(text);
    assert_status(ctx, stf_costs_load(ctx, path), STF_ERROR_FILE);
    assert_message(ctx, "line 2: it is too long");

    (void)snprintf(text, sizeof text, "%s/inside", path);
    assert_status(ctx, stf_costs_load(ctx, text), STF_ERROR_FILE);
    assert_status(ctx, stf_costs_save(ctx, text), STF_ERROR_FILE);
    assert_status(ctx, stf_costs_save(ctx, NULL), STF_ERROR_INVALID_ARGUMENT);
    assert_status(ctx, stf_costs_load(ctx, NULL), STF_ERROR_INVALID_ARGUMENT);
    assert_ok(ctx, stf_submit(ctx));
}

static void a_file_may_have_been_through_an_editor(void **state) {
    static const char *const forms[] = {
        "stf costs 1\r\n10 2 9 a\r\nend 1\r\n",
        "\xef\xbb\xbfstf costs 1\n10 2 9 a\r\nend 1\n",
        "stf costs 1\n10 2 9 a\nend 1\n\n \t\r\n",
        "stf costs 1\n10 2 9 a\nend 1",
        "stf costs 1 \n10 2 9 a \t\r\nend 1\t",
        "\xef\xbb\xbf\nstf costs 1\n\n10 2 9 a\n \nend 1\n",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        stf_context *ctx = create_with_devices(*state, 2, true);
        write_file(forms[i]);
        assert_ok(ctx, stf_costs_load(ctx, path));
        assert_string_equal(saved_costs(ctx), "stf costs 1\n10 2 9 a\nend 1\n");
    }
}

static void a_line_may_end_in_any_number_of_blanks(void **state) {
    stf_context *ctx = create_with_devices(*state, 2, true);
    char text[600];
    (void)snprintf(text, sizeof text, "stf costs 1\n5 1 0\n10 2 9 %-500s\nend 2\n", "a b");
    write_file(text);
    assert_ok(ctx, stf_costs_load(ctx, path));
    assert_string_equal(saved_costs(ctx), "stf costs 1\n5 1 0 \n10 2 9 a b\nend 2\n");
}

static void a_label_that_ends_in_a_space_finds_its_cost(void **state) {
    stf_context *ctx = create_with_devices(*state, 2, true);
    write_file("stf costs 1\n10 6 9 step \nend 1\n");
    assert_ok(ctx, stf_costs_load(ctx, path));
    const stf_data x = create_ramp(ctx, N, 0);
    assert_ok(ctx, stf_costs_measure(ctx, true));
    assert_ok(ctx, stf_label_next_task(ctx, "step "));
    add(ctx, x, 1);
    submit(ctx);
    assert_contains(saved_costs(ctx), " 7 9 step\nend 1\n");
}

/* With a count of two digits, whose first alone looks like a count too. */
static void a_file_that_is_cut_anywhere_is_refused(void **state) {
    stf_context *ctx = create_with_devices(*state, 2, true);
    char text[256] = "stf costs 1\n";
    for (int i = 0; i < 12; i++)
        (void)snprintf(text + strlen(text), sizeof text - strlen(text), "100 2 %d a\n", i);
    (void)snprintf(text + strlen(text), sizeof text - strlen(text), "end 12");
    for (size_t length = strlen(text); length-- > 0;) {
        text[length] = '\0';
        write_file(text);
        assert_status(ctx, stf_costs_load(ctx, path), STF_ERROR_FILE);
    }
    assert_string_equal(saved_costs(ctx), "stf costs 1\nend 0\n");
}

#define FILE_TEST(function) cmocka_unit_test_setup_teardown(function, setup, teardown)

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(round_robin_takes_its_members_in_turn),
        BARE_TEST(chains_keep_to_their_data),
        BARE_TEST(given_costs_decide_places_and_order),
        FILE_TEST(loaded_costs_decide_places_and_order),
        BARE_TEST(a_choice_respects_where_the_arguments_are),
        FILE_TEST(measured_costs_survive_a_file),
        FILE_TEST(a_damaged_file_is_refused_by_line),
        FILE_TEST(a_file_may_have_been_through_an_editor),
        FILE_TEST(a_line_may_end_in_any_number_of_blanks),
        FILE_TEST(a_label_that_ends_in_a_space_finds_its_cost),
        FILE_TEST(a_file_that_is_cut_anywhere_is_refused),
    };
    RUN_SUITE(argc, argv, tests);
}
