/* The order of a loop's indices, from its text and its data's strides. */
#include "lib/loop/order.h"
#include "lib/loop/description.h"
#include "support/fixture.h"

#include <string.h>

static const stf_indexing_ first_fastest = {.stride = {1, 8, 64, 512}, .extent = {8, 8, 8, 1}};
static const stf_indexing_ last_fastest = {.stride = {64, 8, 1, 8}, .extent = {8, 8, 8, 1}};

/* The names of the indices, fastest first, and then '?' unless that is certain. */
static void expect_order(const stf_loop *loop, const stf_indexing_ *in, const stf_indexing_ *out,
                         const char *expected) {
    struct stfi_description description;
    struct stfi_error error;
    if (stfi_describe_loop(loop, &description, &error) != STF_OK)
        fail_msg("%s", error.message);
    const struct stfi_frame frame = {.at = {*in, *out}};
    const struct stfi_index_order order = stfi_loop_order(&description, &frame);
    char found[STF_MAX_RANK + 2] = {0};
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        if (d < description.rank)
            found[d] = *description.indices[order.index[d]].start;
        else
            assert_int_equal(order.index[d], d);
    }
    found[description.rank] = order.certain ? '\0' : '?';
    if (strcmp(found, expected) != 0)
        fail_msg("%s: %s, not %s", loop->source.body, found, expected);
}

static const stf_param wholes[] = {{.kind = STF_PARAM_IN, .type = "int", .name = "u", .size = 4},
                                   {.kind = STF_PARAM_OUT, .type = "int", .name = "v", .size = 4}};

static stf_loop text_loop(const char *indices, const char *body) {
    return (stf_loop){
        .source = {.indices = indices, .params = wholes, .param_count = 2, .body = body}};
}

static void text_and_strides_give_the_order(void **state) {
    (void)state;
    static const struct {
        const char *indices, *body, *if_first_fastest, *if_last_fastest;
    } cases[] = {
        {"i", "v[i * n] = u[i];", "i", "i"},
        {"j, i", "STF_AT(v, i, j) = STF_AT(u, i - 1, j) + STF_AT(u, i, j + 1);", "ij", "ji"},
        {"i, j, k", "STF_AT(v, k, i, j) = STF_EXTENT(u, 0);", "kij", "jik"},
        {"j, i", "int a = i > 0 ? i - 1 : n, b = min(j, n); STF_AT(v, a, b) = 0;", "ij", "ji"},
        {"j, i", "int a = i - 1; if (a < 0) a = n; STF_AT(v, j ? a : 0, j) = 0;", "ij", "ji"},
        {"j, i", "STF_AT(v, i, j) = STF_AT(u, j, i);", "ij?", "ji?"},
        {"j, i", "for (int c = 0; c < 3; c++) STF_AT(v, c, i, j) = 0;", "ij", "ji"},
        {"j, i", "STF_AT(v, i, j) = STF_AT(u, j);", "ij", "ji"},
        {"j, i", "STF_AT(v, i, j) = STF_AT(u, k, i);", "ij?", "ji"},
        {"j, i", "STF_AT(v, i, j) = u[j * n + i];", "ij", "ji?"},
        {"j, i", "STF_AT(v, i, j) = helper(u, i, j);", "ij?", "ji?"},
        {"j, i", "STF_AT(v, i, j) = u[at(i, j)];", "ij?", "ji?"},
        {"k, j, i", "v[(k * ny + j) * nx + i] = 0;", "ijk?", "ijk?"},
        {"i, j, k", "long plane = nx * ny; v[i * plane + k * nx + j] = 0;", "jki?", "jki?"},
        {"j, i", "const size_t at = (size_t)j * p.n + i; v[at] = u[at - p.n];", "ij?", "ij?"},
        {"j, i", "v[j * 512 + 2 * i] = 0;", "ij?", "ij?"},
        {"j, i", "v[(j << 9) + (i + 1) % n] = 0;", "ij?", "ij?"},
        {"j, i", "int *row = v + j * STF_EXTENT(v, 0); row[i] = 0;", "ij?", "ij?"},
        {"j, i", "v[j * n + i] = u[i * n + j];", "ij?", "ij?"},
        {"j, i", "v[0] = 1;", "ji?", "ji?"},
        {"j, i", "v[j * (((n + i", "ji?", "ji?"},
        {"i, j, k", "STF_INDEX_ORDER(j); STF_AT(v, i, j, k) = 0;", "jik", "jki"},
        {"i, j, k", "STF_INDEX_ORDER(k, /* then */ i); STF_INDEX_ORDER(k, i);", "kij", "kij"},

        /* As the released STF_AT expands. */
        {"j, i",
         "v[stf_at_v.offset + (i + 1) * stf_at_v.stride[0] + (j)*stf_at_v.stride[1]] = "
         "(stf_at_u.extent[0]);",
         "ij", "ji"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const stf_loop loop = text_loop(cases[i].indices, cases[i].body);
        expect_order(&loop, &first_fastest, &first_fastest, cases[i].if_first_fastest);
        expect_order(&loop, &last_fastest, &last_fastest, cases[i].if_last_fastest);
    }
}

STF_LOOP(copy, (i, j, k), (STF_EACH_IN(int, u), STF_EACH_OUT(int, v)), { *v = u; });
STF_LOOP(shift, (k, j, i), (STF_IN(int, u), STF_OUT(int, v)), {
    const int64_t left = i - 1;
    STF_AT(v, i, j, k) = STF_AT(u, left, j, k);
});
#define INNER j
STF_LOOP(stated, (i, j), (STF_EACH_IN(int, u), STF_EACH_OUT(int, v)), {
    STF_INDEX_ORDER(INNER, i);
    *v = u;
});

static void macro_loops_are_read_too(void **state) {
    (void)state;
    expect_order(&copy, &first_fastest, &first_fastest, "ijk");
    expect_order(&copy, &last_fastest, &last_fastest, "kji");
    expect_order(&copy, &first_fastest, &last_fastest, "kij?");
    expect_order(&shift, &first_fastest, &first_fastest, "ijk");
    expect_order(&shift, &last_fastest, &last_fastest, "kji");
    expect_order(&stated, &first_fastest, &first_fastest, "ji");
}

static void sizes_do_not_change_the_order(void **state) {
    (void)state;
    const stf_indexing_ thin = {.stride = {1, 1, 8, 64}, .extent = {1, 8, 8, 1}};
    const stf_indexing_ thin_in_c = {.stride = {8, 1, 1, 1}, .extent = {8, 8, 1, 1}};
    const stf_indexing_ empty = {.stride = {1, 0, 0, 0}, .extent = {0, 8, 8, 1}};
    expect_order(&copy, &thin, &thin, "ijk");
    expect_order(&copy, &thin_in_c, &thin_in_c, "kji");
    expect_order(&copy, &empty, &empty, "ijk");
}

static void a_wrong_statement_is_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"STF_INDEX_ORDER(i, u);", "'u' is not one of its indices"},
        {"STF_INDEX_ORDER(i, j, i);", "'i' is listed twice"},
        {"STF_INDEX_ORDER(i); STF_INDEX_ORDER(j);", "differs from an earlier one"},
        {"STF_INDEX_ORDER();", "must list indices"},
        {"STF_INDEX_ORDER(i,);", "must list indices"},
        {"STF_INDEX_ORDER(i + 1);", "must list indices"},
        {"STF_INDEX_ORDER(i", "in brackets"},
    };
    struct stfi_description description;
    struct stfi_error error;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const stf_loop loop = text_loop("i, j", cases[i][0]);
        assert_int_equal(stfi_describe_loop(&loop, &description, &error),
                         STF_ERROR_INVALID_ARGUMENT);
        assert_non_null(strstr(error.message, cases[i][1]));
    }
    stf_loop loop = text_loop("i, j", "f(i);");
    const stf_definitions *group = &(stf_definitions){.text = "int f(i) { STF_INDEX_ORDER(i); }"};
    loop.source.definitions = &group;
    loop.source.definition_count = 1;
    assert_int_equal(stfi_describe_loop(&loop, &description, &error), STF_ERROR_INVALID_ARGUMENT);
    assert_non_null(strstr(error.message, "must be in the body"));
}

static void a_file_lists_its_loops(void **state) {
    (void)state;
    const stf_loop *const loops[] = {&copy, &shift, &stated};
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++) {
        unsigned found = 0;
        for (const stf_file_loop_ *entry = *loops[i]->file_; entry; entry = entry->next)
            found += entry->source->body == loops[i]->source.body &&
                     entry->source->params == loops[i]->source.params;
        assert_int_equal(found, 1);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_and_strides_give_the_order),
        cmocka_unit_test(macro_loops_are_read_too),
        cmocka_unit_test(sizes_do_not_change_the_order),
        cmocka_unit_test(a_wrong_statement_is_refused),
        cmocka_unit_test(a_file_lists_its_loops),
    };
    RUN_SUITE(argc, argv, tests);
}
