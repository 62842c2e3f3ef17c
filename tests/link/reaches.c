/* Compiled as C and as C++, and never run. As it stands it must compile; with any WRONG_ macro it
 * must not. */
#include <stf/stf.h>

enum { HALO = 2 };

STF_LOOP(fine, (i, j, k), (STF_NEAR(float, u, HALO - 1, (-HALO, 127), 0), STF_POINT_OUT(float, v)),
         { STF_AT(v, i, j, k) = STF_AT(u, i, j, k); });

STF_LOOP(by_lists, (i, j), (STF_BY((j, i), STF_EACH_IN(float, x)), STF_BY((j), STF_SUM(float, y))),
         { *y += x; });

/* refusals.sh needs each comment one blank after its condition. */
/* clang-format off */
#if defined(WRONG_TOO_FEW) // one reach for each index
STF_LOOP(wrong, (i, j), (STF_NEAR(float, u, 1)), {});
#elif defined(WRONG_TOO_MANY) // one reach for each index
STF_LOOP(wrong, (i), (STF_NEAR(float, u, -1, 1)), {});
#elif defined(WRONG_NEGATIVE_RADIUS) // a reach is a radius
STF_LOOP(wrong, (i), (STF_NEAR(float, u, -1)), {});
#elif defined(WRONG_LARGE_RADIUS) // a reach is a radius
STF_LOOP(wrong, (i), (STF_NEAR(float, u, 128)), {});
#elif defined(WRONG_FALLING) // a reach is a radius
STF_LOOP(wrong, (i, j), (STF_NEAR(float, u, 0, (1, -1))), {});
#elif defined(WRONG_TOO_LOW) // a reach is a radius
STF_LOOP(wrong, (i), (STF_NEAR(float, u, (-128, 0))), {});
#elif defined(WRONG_NEAR_IN_LAUNCH) // one reach for each index
STF_LAUNCH(wrong, (STF_NEAR(float, u, 1)), {});
#elif defined(WRONG_POINT_IN_LAUNCH) // a launch has no points
STF_LAUNCH(wrong, (STF_POINT_OUT(float, u)), {});
#elif defined(WRONG_WRITES_INPUT) // assign
STF_LOOP(wrong, (i), (STF_NEAR(float, u, 1)), { STF_AT(u, i) = 0; });
#elif defined(WRONG_BARE_INDEX) // STF_BY_needs_parentheses_around_its_indices
STF_LOOP(wrong, (i, j), (STF_BY(j, STF_SUM(float, y))), {});
#endif
