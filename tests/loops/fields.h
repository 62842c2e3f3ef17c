/* Data whose every element is known from its indices, so that a test can state what a stencil
 * gives without running one. */
#ifndef STF_TESTS_LOOPS_FIELDS_H
#define STF_TESTS_LOOPS_FIELDS_H

#include "support/fixture.h"

typedef int64_t field_formula(int64_t i, int64_t j, int64_t k, int64_t l);

/* What every field starts with. It is not linear, so that wrong offsets cannot cancel. */
int64_t initial(int64_t i, int64_t j, int64_t k, int64_t l);

/* A field of int64_t with the box's indices. `order` has a digit for each dimension, fastest first.
 */
stf_data create_field(stf_context *ctx, stf_box indices, const char *order);

/* The elements in the box follow the formula, and all others are as they began. Past its rank the
 * box holds every index. */
void assert_field(stf_context *ctx, stf_data field, stf_box box, field_formula *formula);

#endif
