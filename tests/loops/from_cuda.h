/* Loops that nvcc compiles as C++. */
#ifndef STF_TESTS_LOOPS_FROM_CUDA_H
#define STF_TESTS_LOOPS_FROM_CUDA_H

#include <stf/stf.h>

STF_BEGIN_C_

/* Adds step * (i + 10 j) to the int64_t at (i - 1) + 4 j. */
stf_status add_by_lambda(stf_context *ctx, stf_box box, int64_t step, stf_data cells);

/* Checks and runs a loop that counts, in an int64_t, the three facts of C++'s math that hold. */
stf_status count_cpp_facts(stf_context *ctx, stf_data count);

/* Checks and runs a loop whose helpers set out[i] to u[i + 1] - u[i - 2] + w[i + 1] - w[i - 2]. */
stf_status subtract_by_helpers(stf_context *ctx, stf_box box, stf_data u, stf_data w, stf_data out);

STF_END_C_

#endif
