#include "menu.h"

#include <string.h>

/* clang-format off */
STF_DEFINITIONS(records,
    typedef struct { uint16_t low, high; } halves;
    typedef struct { uint32_t sum, parity; } tally;
    static inline tally join(tally a, tally b) {
        tally both = {a.sum + b.sum, a.parity ^ b.parity};
        return both;
    }
    static inline tally tally_of(uint64_t bits) {
        tally one = {(uint32_t)bits, (uint32_t)(bits >> 32)};
        return one;
    });
/* clang-format on */

STF_LOOP_USING(generate, (digests), (i), (STF_VALUE(uint32_t, a), STF_EACH_OUT(uint32_t, y)),
               { *y = emit(stir(stir(0, i), a), 1); });

STF_LOOP_USING(map, (digests), (i),
               (STF_VALUE(uint32_t, a), STF_EACH_IN(uint32_t, x), STF_EACH_OUT(uint32_t, y)),
               { *y = emit(stir(stir(0, a), x), 2); });

STF_LOOP_USING(update, (digests), (k),
               (STF_SCALAR(uint32_t, a), STF_EACH_IN(uint32_t, x), STF_EACH_INOUT(uint32_t, y)),
               { *y = emit(stir(stir(stir(0, a), x), *y), 2); });

STF_LOOP_USING(cross, (digests), (i),
               (STF_EACH_IN(uint32_t, y), STF_EACH_IN(uint32_t, x), STF_EACH_OUT(uint32_t, a),
                STF_EACH_INOUT(uint32_t, b)),
               {
                   const uint32_t digest = stir(stir(stir(0, y), x), *b);
                   *a = emit(digest, 2);
                   *b = emit(digest, 3);
               });

STF_LOOP_USING(sieve, (digests), (i),
               (STF_EACH_IN(uint32_t, x), STF_EACH_OUT(uint32_t, y), STF_SUM(uint32_t, sum)), {
                   const uint32_t digest = stir(stir(0, i), x);
                   if (digest % 4 == 0)
                       return;
                   *y = emit(digest, 1);
                   *sum += emit(digest, 2);
               });

STF_LOOP_USING(pun, (digests, records), (i),
               (STF_EACH_IN(float, x), STF_EACH_IN(int32_t, n), STF_EACH_INOUT(halves, h),
                STF_EACH_OUT(float, y)),
               {
                   uint32_t bits;
                   memcpy(&bits, &x, sizeof bits);
                   const uint32_t digest =
                       stir(stir(stir(0, bits), (uint32_t)n), (uint32_t)h->high << 16 | h->low);
                   h->low = (uint16_t)emit(digest, 2);
                   h->high = (uint16_t)(emit(digest, 2) >> 16);
                   bits = emit(digest, 3);
                   memcpy(y, &bits, sizeof bits);
               });

STF_LOOP_USING(widen, (digests), (i),
               (STF_EACH_IN(uint32_t, x), STF_EACH_IN(uint8_t, byte), STF_EACH_INOUT(uint64_t, y)),
               { *y = emit_wide(stir(stir(stir(0, x), byte), *y), 2); });

STF_LOOP_USING(narrow, (digests), (i),
               (STF_EACH_IN(uint64_t, x), STF_EACH_OUT(uint8_t, byte), STF_EACH_OUT(uint32_t, y)), {
                   *byte = (uint8_t)emit(stir(0, x), 1);
                   *y = emit(stir(0, x), 2);
               });

STF_LOOP_USING(blur, (digests), (i),
               (STF_VALUE(int64_t, n), STF_IN(uint32_t, x), STF_EACH_OUT(uint32_t, y)),
               { *y = emit(stir(stir(0, STF_AT(x, (i + 1) % n)), STF_AT(x, n - 1 - i)), 2); });

STF_LOOP_USING(scatter, (digests), (i),
               (STF_VALUE(int64_t, n), STF_EACH_IN(uint32_t, x), STF_OUT(uint32_t, y)),
               { STF_AT(y, n - 1 - i) = emit(stir(0, x), 2); });

STF_LOOP_USING(dot, (digests), (i),
               (STF_EACH_IN(uint32_t, x), STF_EACH_IN(uint32_t, y), STF_SUM(uint32_t, sum)),
               { *sum += emit(stir(stir(0, x), y), 2); });

STF_LOOP_USING(survey, (digests, records), (i),
               (STF_EACH_IN(uint32_t, x), STF_MAX(uint32_t, top),
                STF_ACCUMULATE(STF_SUM(uint32_t, sum)), STF_REDUCE(tally, all, join, tally_of(0))),
               {
                   const uint32_t digest = stir(0, x);
                   *top = *top > emit(digest, 1) ? *top : emit(digest, 1);
                   *sum += emit(digest, 2);
                   *all = join(*all, tally_of(emit_wide(digest, 3)));
               });

STF_LOOP_USING(derive, (digests), (i),
               (STF_VALUE(uint32_t, a), STF_SCALAR(uint32_t, x), STF_SCALAR(uint64_t, wide),
                STF_EACH_OUT(uint32_t, y)),
               { *y = emit(stir(stir(stir(stir(0, i), a), x), wide), 3); });

STF_LOOP_USING(plane_map, (digests), (i, j),
               (STF_VALUE(uint32_t, a), STF_EACH_IN(uint32_t, x), STF_EACH_OUT(uint32_t, y)),
               { *y = emit(stir(stir(stir(stir(0, i), j), a), x), 2); });

/* Its indices have each other's usual names. */
STF_LOOP_USING(plane_update, (digests), (j, i),
               (STF_SCALAR(uint32_t, a), STF_EACH_IN(uint32_t, x), STF_EACH_INOUT(uint32_t, y)),
               { *y = emit(stir(stir(stir(stir(stir(0, j), i), a), x), *y), 2); });

STF_LOOP_USING(plane_blur, (digests), (i, j),
               (STF_VALUE(int64_t, m), STF_VALUE(int64_t, n), STF_IN(uint32_t, x),
                STF_EACH_OUT(uint32_t, y)),
               {
                   const uint32_t next = STF_AT(x, (i + 1) % m, (j + 1) % n);
                   *y = emit(stir(stir(0, next), STF_AT(x, m - 1 - i, n - 1 - j)), 3);
               });

STF_LOOP_USING(plane_dot, (digests), (i, j),
               (STF_EACH_IN(uint32_t, x), STF_EACH_IN(uint32_t, y), STF_SUM(uint32_t, sum)),
               { *sum += emit(stir(stir(0, x), y), 2); });

STF_LOOP_USING(cube_map, (digests), (i, j, k),
               (STF_VALUE(uint32_t, a), STF_EACH_IN(uint32_t, x), STF_EACH_OUT(uint32_t, y)),
               { *y = emit(stir(stir(stir(stir(stir(0, i), j), k), a), x), 2); });

STF_LOOP_USING(cube_update, (digests), (i, j, k),
               (STF_SCALAR(uint32_t, a), STF_EACH_IN(uint32_t, x), STF_EACH_INOUT(uint32_t, y)),
               { *y = emit(stir(stir(stir(0, a), x), *y), 2); });

STF_LOOP_USING(cube_blur, (digests), (i, j, k),
               (STF_VALUE(int64_t, l), STF_VALUE(int64_t, m), STF_VALUE(int64_t, n),
                STF_IN(uint32_t, x), STF_EACH_OUT(uint32_t, y)),
               {
                   const uint32_t next = STF_AT(x, i + 1 < l ? i + 1 : 0, j + 1 < m ? j + 1 : 0,
                                                k + 1 < n ? k + 1 : 0);
                   *y = emit(stir(stir(0, next), STF_AT(x, l - 1 - i, m - 1 - j, n - 1 - k)), 4);
               });

STF_LOOP_USING(cube_dot, (digests), (i, j, k),
               (STF_EACH_IN(uint32_t, x), STF_EACH_IN(uint32_t, y), STF_SUM(uint32_t, sum)),
               { *sum += emit(stir(stir(0, x), y), 2); });

STF_LOOP_USING(spray, (digests), (i), (STF_VALUE(uint32_t, a), STF_OUT(uint32_t, y)),
               { STF_AT(y, STF_EXTENT(y, 0) - 1 - i) = emit(stir(stir(0, i), a), 1); });

STF_LOOP_USING(sift, (digests), (i),
               (STF_VALUE(uint32_t, a), STF_SCALAR(uint32_t, x), STF_EACH_OUT(uint32_t, y)), {
                   const uint32_t digest = stir(stir(stir(0, i), a), x);
                   if (digest % 4 == 0)
                       return;
                   *y = emit(digest, 2);
               });

STF_LOOP_USING(gather, (digests), (i),
               (STF_VALUE(uint32_t, a), STF_IN(uint32_t, x), STF_EACH_INOUT(uint32_t, y)), {
                   const int64_t n = STF_EXTENT(x, 0);
                   const uint32_t digest = stir(stir(stir(0, i), a), STF_AT(x, (i + 1) % n));
                   *y = emit(stir(stir(digest, STF_AT(x, n - 1 - i % n)), *y), 2);
               });

STF_LOOP_USING(total, (digests), (i),
               (STF_VALUE(uint32_t, a), STF_EACH_IN(uint32_t, x), STF_SUM(uint32_t, sum)),
               { *sum += emit(stir(stir(stir(0, i), a), x), 2); });

STF_LOOP_USING(accumulate, (digests), (i),
               (STF_VALUE(uint32_t, a), STF_EACH_IN(uint32_t, x),
                STF_ACCUMULATE(STF_SUM(uint32_t, sum))),
               { *sum += emit(stir(stir(stir(0, i), a), x), 2); });

STF_LOOP_USING(decide, (digests), (i),
               (STF_VALUE(uint32_t, a), STF_SCALAR(uint32_t, x), STF_EACH_OUT(uint32_t, holds)),
               { *holds = emit(stir(stir(0, a), x), 2) & 3; });

STF_LOOP_USING(spot, (digests), (i),
               (STF_VALUE(int64_t, n), STF_EACH_IN(uint32_t, x), STF_ANY(uint32_t, holds)),
               { *holds = *holds || stir(0, x) % n == 0; });

const struct loop_form menu[MENU_SIZE] = {
    [GENERATE] = {&generate, .rank = 1, .uses_indices = true},
    [MAP] = {&map, .rank = 1},
    [UPDATE] = {&update, .rank = 1},
    [CROSS] = {&cross, .rank = 1},
    [SIEVE] = {&sieve, .rank = 1, .uses_indices = true, .returns_early = true},
    [PUN] = {&pun, .rank = 1},
    [WIDEN] = {&widen, .rank = 1},
    [NARROW] = {&narrow, .rank = 1},
    [BLUR] = {&blur, .rank = 1},
    [SCATTER] = {&scatter, .rank = 1},
    [DOT] = {&dot, .rank = 1},
    [SURVEY] = {&survey, .rank = 1},
    [DERIVE] = {&derive, .rank = 1, .uses_indices = true},
    [PLANE_MAP] = {&plane_map, .rank = 2, .uses_indices = true},
    [PLANE_UPDATE] = {&plane_update, .rank = 2, .uses_indices = true},
    [PLANE_BLUR] = {&plane_blur, .rank = 2},
    [PLANE_DOT] = {&plane_dot, .rank = 2},
    [CUBE_MAP] = {&cube_map, .rank = 3, .uses_indices = true},
    [CUBE_UPDATE] = {&cube_update, .rank = 3},
    [CUBE_BLUR] = {&cube_blur, .rank = 3},
    [CUBE_DOT] = {&cube_dot, .rank = 3},
    [SPRAY] = {&spray, .rank = 1, .uses_indices = true},
    [SIFT] = {&sift, .rank = 1, .uses_indices = true, .returns_early = true},
    [GATHER] = {&gather, .rank = 1, .uses_indices = true},
    [TOTAL] = {&total, .rank = 1, .uses_indices = true},
    [ACCUMULATE] = {&accumulate, .rank = 1, .uses_indices = true},
    [DECIDE] = {&decide, .rank = 1, .two_bits = true},
    [SPOT] = {&spot, .rank = 1},
};
