/* What dialect_loops.c exports, once for each set of flags that it is compiled with. */
#ifndef STF_TESTS_LOOPS_DIALECT_LOOPS_H
#define STF_TESTS_LOOPS_DIALECT_LOOPS_H

#include <stf/stf.h>

enum { MOST_FACTS = 512 };

struct dialect {
    /* Each takes the int 2, and writes doubles to an STF_OUT. */
    const stf_loop *language;
    const stf_loop *library;

    /* From plain chars, to their sum as an int64_t and their maximum. */
    const stf_loop *scan;
    stf_status (*create)(stf_context *ctx, const stf_loop_source *source, const stf_loop **loop);

    /* Records one point or thread, with the public structs as this file lays them out. */
    stf_status (*record)(stf_context *ctx, const stf_loop *loop, stf_data facts, bool on_host);
};

extern const struct dialect iso_dialect, gnu_dialect, narrow_dialect;

#endif
