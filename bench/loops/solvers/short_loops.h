/* The loops of many-loops. Each has the indices (i, j) and these parameters:
 *
 *     STF_VALUE(double, c), STF_IN(double, x), STF_EACH_INOUT(double, y)
 *
 * It reads x at most one element away from its point. */
#ifndef BENCH_SOLVERS_SHORT_LOOPS_H
#define BENCH_SOLVERS_SHORT_LOOPS_H

#include <stf/stf.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SHORT_LOOP_COUNT = 200 };

struct short_loop {
    const stf_loop *loop;
    const char *body; /* in braces, with X(i, j) for an element of x */
};

extern const struct short_loop short_loops[SHORT_LOOP_COUNT];

#ifdef __cplusplus
}
#endif

#endif
