/* One loop, which is compiled with today's headers and with the release's. */
#ifndef STF_TESTS_LOOPS_RELEASED_LOOPS_H
#define STF_TESTS_LOOPS_RELEASED_LOOPS_H

#include <stf/stf.h>

#define VISIT_MARK(i, j, k, l) (int32_t)(100 + (i) + 3 * (j) + 5 * (k) + 7 * (l))

#define VISITING_LOOP(name)                                                                        \
    STF_LOOP(name, (i, j, k, l),                                                                   \
             (STF_EACH_INOUT(int32_t, own), STF_INOUT(int32_t, at), STF_SUM(int64_t, count)), {    \
                 *own += VISIT_MARK(i, j, k, l);                                                   \
                 STF_AT(at, i, j, k, l) += VISIT_MARK(i, j, k, l);                                 \
                 *count += 1;                                                                      \
             })

typedef stf_status visit_function(stf_context *ctx, stf_box box, stf_data own, stf_data at,
                                  stf_data count);

visit_function run_released_visit;

#endif
