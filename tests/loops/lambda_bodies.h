/* The lambdas of lambdas.c. All but the last have host versions. */
#ifndef STF_TESTS_LOOPS_LAMBDA_BODIES_H
#define STF_TESTS_LOOPS_LAMBDA_BODIES_H

#include <stf/stf.h>

STF_BEGIN_C_

/* Adds `step` to each int64_t of x that the box reaches, by captures of several kinds. */
stf_status lambda_add(stf_context *ctx, stf_box box, int64_t step, stf_data x);

/* Into int64_ts: the number of points, and the sum of i + 10 j j + 100 k i + 1000 l. */
stf_status lambda_count(stf_context *ctx, stf_box box, stf_data count, stf_data sum);

/* Doubles each double of x, and sums the new values. */
stf_status lambda_double_and_sum(stf_context *ctx, int64_t n, stf_data x, stf_data sum);

/* Over the doubles of x. The results are a double product, minimum and maximum, an int8_t minimum,
 * two bools for all and any being negative, and the and and the or of the values as uint16_ts. */
enum { LAMBDA_OPERATIONS = 8 };
stf_status lambda_every_operation(stf_context *ctx, int64_t n, stf_data x,
                                  const stf_data results[LAMBDA_OPERATIONS]);

/* The largest double of x, at its first index. */
struct peak {
    double value;
    int64_t at;
};
stf_status lambda_find_peak(stf_context *ctx, int64_t n, stf_data x, stf_data result);

/* Adds n times its old value to an int64_t. */
stf_status lambda_grow(stf_context *ctx, int64_t n, stf_data total);

/* Sums n ones into an int64_t. */
stf_status lambda_on_device_only(stf_context *ctx, int64_t n, stf_data count);

STF_END_C_

#endif
