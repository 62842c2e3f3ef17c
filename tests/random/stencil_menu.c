/* A written loop for each role and rank. */
#include "drafts.h"

/* Loops fuse only if all are strict, or none. */
#define GROUPS digests, weaves, stf_strict

#define OPEN(...) __VA_ARGS__

/* The element of u at an offset from the point. */
#define AT_1(u, di, dj, dk) STF_AT(u, i + (di))
#define AT_2(u, di, dj, dk) STF_AT(u, i + (di), j + (dj))
#define AT_3(u, di, dj, dk) STF_AT(u, i + (di), j + (dj), k + (dk))

/* Reaches, of which only the first `rank` count. */
#define FIRST_1(a, b, c) a
#define FIRST_2(a, b, c) a, b
#define FIRST_3(a, b, c) a, b, c

/* Takes in the offsets from `low` to `high` along every index at which `test` holds. */
#define TAKE(rank, u, low, high, test)                                                             \
    for (int dk = (rank) > 2 ? (low) : 0; dk <= ((rank) > 2 ? (high) : 0); dk++)                   \
        for (int dj = (rank) > 1 ? (low) : 0; dj <= ((rank) > 1 ? (high) : 0); dj++)               \
            for (int di = (low); di <= (high); di++)                                               \
    digest = (test) ? weave(digest, AT_##rank(u, di, dj, dk)) : digest

#define IS_ON_STAR ((di != 0) + (dj != 0) + (dk != 0) <= 1)

/* clang-format off */
#define HALF(name, rank, indices, is_other_colour)                                                 \
    STF_LOOP_USING(name, (GROUPS), indices,                                                        \
                   (STF_NEAR(uint32_t, u, FIRST_##rank(1, 1, 1)), STF_EACH_INOUT(uint32_t, own)), {\
        if (is_other_colour)                                                                       \
            return;                                                                                \
        uint32_t digest = 0;                                                                       \
        TAKE(rank, u, -1, 1, (di + dj + dk) % 2 != 0);                                             \
        *own = emit(weave(digest, *own), 1);                                                       \
    })

#define EDGE(name, rank, indices, step)                                                            \
    STF_LOOP_USING(name, (GROUPS), indices,                                                        \
                   (STF_NEAR(uint32_t, u, FIRST_##rank((step, step), 0, 0)),                       \
                    STF_POINT_OUT(uint32_t, edge)),                                                \
                   { AT_##rank(edge, 0, 0, 0) = emit(weave(0, AT_##rank(u, step, 0, 0)), 1); })

#define LOOPS(rank, indices, declared, sum_of_indices)                                             \
    STF_DEFINITIONS(stars_##rank,                                                                  \
        static inline uint32_t star_##rank(uint32_t digest, STF_ARRAY_PARAM(const uint32_t, f),    \
                                           OPEN declared) {                                        \
            TAKE(rank, f, -1, 1, IS_ON_STAR);                                                      \
            return digest;                                                                         \
        });                                                                                        \
    STF_LOOP_USING(sweep_##rank, (GROUPS, stars_##rank), indices,                                  \
                   (STF_VALUE(uint32_t, a), STF_NEAR(uint32_t, u, FIRST_##rank(1, 1, 1)),          \
                    STF_EACH_OUT(uint32_t, next)),                                                 \
                   { *next = emit(star_##rank(stir(0, a), STF_ARRAY_ARG(u), OPEN indices), 2); }); \
    STF_LOOP_USING(step_##rank, (GROUPS, blends), indices,                                         \
                   (STF_SCALAR(int64_t, t),                                                        \
                    STF_NEAR(uint32_t, u, FIRST_##rank((-1, 0), (-1, 0), (-1, 0))),                \
                    STF_EACH_IN(uint32_t, c), STF_POINT_INOUT(uint32_t, y)), {                     \
        uint32_t digest = blend(weave_element(0, (uint64_t)t, 0, sizeof t));                       \
        TAKE(rank, u, -1, 0, true);                                                                \
        digest = blend(weave(blend(digest), c));                                                   \
        AT_##rank(y, 0, 0, 0) = emit(blend(weave(digest, AT_##rank(y, 0, 0, 0))), 3);              \
    });                                                                                            \
    HALF(red_##rank, rank, indices, (sum_of_indices) % 2 != 0);                                    \
    HALF(black_##rank, rank, indices, (sum_of_indices) % 2 == 0);                                  \
    EDGE(low_edge_##rank, rank, indices, 1);                                                       \
    EDGE(high_edge_##rank, rank, indices, -1);                                                     \
    STF_LOOP_USING(wrap_around_##rank, (GROUPS), indices,                                          \
                   (STF_VALUE(int64_t, period), STF_INOUT(uint32_t, u)),                           \
                   { AT_##rank(u, 0, 0, 0) = emit(weave(0, AT_##rank(u, period, 0, 0)), 1); });    \
    STF_LOOP_USING(pointwise_##rank, (GROUPS), indices,                                            \
                   (STF_VALUE(uint32_t, a), STF_EACH_INOUT(uint32_t, y)),                          \
                   { *y = emit(weave(stir(0, a), *y), 1); });                                      \
    STF_LOOP_USING(residual_##rank, (GROUPS), indices,                                             \
                   (STF_NEAR(uint32_t, u, FIRST_##rank(0, 0, 0)), STF_SUM(uint32_t, sum)),         \
                   { *sum += emit(weave(0, AT_##rank(u, 0, 0, 0)), 1); });                         \
    static const struct loop_form forms_##rank[ROLES] = {                                          \
        [SWEEP] = {&sweep_##rank, rank, .weaves = true, .is_star = true},                          \
        [STEP] = {&step_##rank, rank, .weaves = true, .strict = true},                             \
        [RED_HALF] = {&red_##rank, rank, .weaves = true, .colour = RED},                           \
        [BLACK_HALF] = {&black_##rank, rank, .weaves = true, .colour = BLACK},                     \
        [LOW_EDGE] = {&low_edge_##rank, rank, .weaves = true},                                     \
        [HIGH_EDGE] = {&high_edge_##rank, rank, .weaves = true},                                   \
        [WRAP_AROUND] = {&wrap_around_##rank, rank, .weaves = true, .wholes = SHIFTED},            \
        [POINTWISE] = {&pointwise_##rank, rank, .weaves = true},                                   \
        [RESIDUAL] = {&residual_##rank, rank, .weaves = true}}
/* clang-format on */

LOOPS(1, (i), (int64_t i), i);
LOOPS(2, (i, j), (int64_t i, int64_t j), i + j);
LOOPS(3, (i, j, k), (int64_t i, int64_t j, int64_t k), i + j + k);

const struct loop_form *const stencil_menu[3] = {forms_1, forms_2, forms_3};
