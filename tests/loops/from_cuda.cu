#include "from_cuda.h"

#include <stf/lambda.cuh>

#include <cmath>
#include <cstdint>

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
    *count += std::isgreater(two, 1) && !isunordered(two, 1.0) && !std::isinf(2) &&
              std::scalbln(1, 3) == 8 && sizeof ldexp(1, 1) == sizeof(std::uint_fast32_t);
});

stf_status count_cpp_facts(stf_context *ctx, stf_data count) {
    const stf_status status = stf_loop_check(ctx, &facts);
    return status == STF_OK ? stf_run(ctx, facts, stf_range(1), 2, count) : status;
}

/* clang-format off */
STF_DEFINITIONS(arrays,
    template <class T> static inline T across(STF_ARRAY_PARAM(const T, f), int64_t i) {
        return STF_AT(f, i + 1) - STF_AT(f, i - 2);
    }
    static inline void put(STF_ARRAY_PARAM(int64_t, to), int64_t i, const int64_t &value) {
        STF_AT(to, i) = value;
    });
/* clang-format on */
STF_LOOP_USING(subtract, (arrays), (i),
               (STF_NEAR(int64_t, u, (-2, 1)), STF_IN(int64_t, w), STF_POINT_OUT(int64_t, out)), {
                   put(STF_ARRAY_ARG(out), i,
                       across(STF_ARRAY_ARG(u), i) + across(STF_ARRAY_ARG(w), i));
               });

stf_status subtract_by_helpers(stf_context *ctx, stf_box box, stf_data u, stf_data w,
                               stf_data out) {
    const stf_status status = stf_loop_check(ctx, &subtract);
    return status == STF_OK ? stf_run(ctx, subtract, box, u, w, out) : status;
}
