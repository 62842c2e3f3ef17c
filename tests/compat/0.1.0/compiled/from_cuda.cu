#include "from_cuda.h"

#include <stf/lambda.cuh>

#include <cmath>

stf_status add_by_lambda(stf_context *ctx, stf_box box, int64_t step, stf_data cells) {
    return stf_run_lambda(
        ctx, box,
        [=] __device__(stf_index at, int64_t * x) {
            x[at.i - 1 + 4 * at.j] += step * (at.i + 10 * at.j);
        },
        stf_inout(cells));
}

STF_LOOP(facts, (i), (STF_VALUE(float, two), STF_SUM(int64_t, count)), {
    const int *none = NULL;
    *count += sizeof sqrt(two) == sizeof(float) && sizeof std::sqrt(2) == sizeof(double);
    *count += abs(-two - 0.5) == 2.5 && fmax(two, 0.0) == 2 && std::pow(two, 3) == 8;
    *count += none == nullptr && std::isnormal(two) && !std::isnan(two);
});

stf_status count_cpp_facts(stf_context *ctx, stf_data count) {
    const stf_status status = stf_loop_check(ctx, &facts);
    return status == STF_OK ? stf_run(ctx, facts, stf_range(1), 2, count) : status;
}
