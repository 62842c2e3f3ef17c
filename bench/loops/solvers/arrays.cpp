// Array programs: reductions along rows and columns, broadcasts and transposes.
#include "array_program.hpp"

#include "arrays_kernels_text.h"

namespace bench::solvers {
namespace {

STF_LOOP(row_max, (i, j), (STF_EACH_IN(float, x), STF_BY((j), STF_MAX(float, top))),
         { *top = fmaxf(*top, x); });

STF_LOOP(row_exp_sum, (i, j),
         (STF_EACH_IN(float, x), STF_BY((j), STF_EACH_IN(float, top)),
          STF_BY((j), STF_SUM(float, total))),
         { *total += expf(x - top); });

STF_LOOP(row_divide, (i, j),
         (STF_EACH_IN(float, x), STF_BY((j), STF_EACH_IN(float, top)),
          STF_BY((j), STF_EACH_IN(float, total)), STF_EACH_OUT(float, y)),
         { *y = expf(x - top) / total; });

STF_LOOP(row_sum, (i, j), (STF_EACH_IN(float, x), STF_BY((j), STF_SUM(float, total))),
         { *total += x; });

STF_LOOP(row_squares, (i, j),
         (STF_VALUE(float, n), STF_EACH_IN(float, x), STF_BY((j), STF_EACH_IN(float, total)),
          STF_BY((j), STF_SUM(float, squares))),
         { *squares += (x - total / n) * (x - total / n); });

STF_LOOP(row_normalise, (i, j),
         (STF_VALUE(float, n), STF_EACH_IN(float, x), STF_BY((j), STF_EACH_IN(float, total)),
          STF_BY((j), STF_EACH_IN(float, squares)), STF_BY((i), STF_EACH_IN(float, scale)),
          STF_BY((i), STF_EACH_IN(float, shift)), STF_EACH_OUT(float, y)),
         { *y = (x - total / n) * stf_rsqrtf(squares / n + 1e-5F) * scale + shift; });

STF_LOOP(times, (i, j),
         (STF_EACH_IN(double, a), STF_BY((i), STF_EACH_IN(double, x)),
          STF_BY((j), STF_SUM(double, y))),
         { *y += a * x; });

STF_LOOP(transposed_times, (i, j),
         (STF_EACH_IN(double, a), STF_BY((j), STF_EACH_IN(double, x)),
          STF_BY((i), STF_SUM(double, y))),
         { *y += a * x; });

STF_LOOP(turn, (i, j), (STF_BY((j, i), STF_EACH_IN(float, a)), STF_EACH_OUT(float, b)),
         { *b = a; });

STF_DEFINITIONS(
    bodies, typedef struct {
        alignas(16) float x;
        float y, z, mass;
    } body;);

STF_LOOP_USING(attract, (bodies), (i, j),
               (STF_BY((i), STF_EACH_IN(body, other)), STF_BY((j), STF_EACH_IN(body, own)),
                STF_BY((j), STF_SUM(float, ax)), STF_BY((j), STF_SUM(float, ay)),
                STF_BY((j), STF_SUM(float, az))),
               {
                   const float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
                   const float inverse = stf_rsqrtf(x * x + y * y + z * z + 0.01F);
                   const float factor = other.mass * inverse * inverse * inverse;
                   *ax += factor * x;
                   *ay += factor * y;
                   *az += factor * z;
               });

} // namespace

Solver softmax(const char *name, int rows, int length) {
    const stf_shape matrix = stf_shape_2d(length, rows, sizeof(float));
    const auto record = [=](stf_context *ctx, const Data &d, unsigned /*call*/) {
        const stf_box box = stf_range_2d(length, rows);
        stf_run(ctx, row_max, box, d[0], d[2]);
        stf_run(ctx, row_exp_sum, box, d[0], d[2], d[3]);
        stf_run(ctx, row_divide, box, d[0], d[2], d[3], d[1]);
    };
    const auto launch = [=](const std::vector<float *> &a, unsigned threads) -> Launches {
        const dim3 grid(rows);
        return {{"row_max", grid, threads, {length, a[0], a[2]}},
                {"row_exp_sum", grid, threads, {length, a[0], a[2], a[3]}},
                {"row_divide", grid, threads, {length, a[0], a[2], a[3], a[1]}}};
    };
    return solver_of<float>(name, arrays_kernels_text,
                            {{matrix, matrix},
                             1,
                             {size_t(rows), size_t(rows)},
                             {"softmax", std::to_string(rows), std::to_string(length)},
                             record,
                             launch});
}

Solver layernorm() {
    constexpr int rows = 16384, features = 2048;
    const stf_shape matrix = stf_shape_2d(features, rows, sizeof(float));
    const stf_shape vector = stf_shape_1d(features, sizeof(float));
    const auto record = [](stf_context *ctx, const Data &d, unsigned /*call*/) {
        const stf_box box = stf_range_2d(features, rows);
        stf_run(ctx, row_sum, box, d[0], d[4]);
        stf_run(ctx, row_squares, box, features, d[0], d[4], d[5]);
        stf_run(ctx, row_normalise, box, features, d[0], d[4], d[5], d[1], d[2], d[3]);
    };
    const auto launch = [](const std::vector<float *> &a, unsigned threads) -> Launches {
        return {{"row_mean", rows, threads, {features, a[0], a[4]}},
                {"row_variance", rows, threads, {features, a[0], a[4], a[5]}},
                {"row_normalise", rows, threads, {features, a[0], a[4], a[5], a[1], a[2], a[3]}}};
    };
    return solver_of<float>("layernorm", arrays_kernels_text,
                            {{matrix, vector, vector, matrix},
                             1,
                             {rows, rows},
                             {"layernorm", std::to_string(rows), std::to_string(features)},
                             record,
                             launch});
}

Solver atax() {
    constexpr int n = 8192;
    const stf_shape vector = stf_shape_1d(n, sizeof(double));
    const auto record = [](stf_context *ctx, const Data &d, unsigned /*call*/) {
        stf_run(ctx, times, stf_range_2d(n, n), d[0], d[1], d[3]);
        stf_run(ctx, transposed_times, stf_range_2d(n, n), d[0], d[3], d[2]);
    };
    const auto launch = [](const std::vector<double *> &a, unsigned threads) -> Launches {
        return {{"times", n, threads, {int{n}, a[0], a[1], a[3]}},
                {"transposed_times", n / 32, {32, 32}, {int{n}, a[0], a[3], a[2]}}};
    };
    return solver_of<double>("atax", arrays_kernels_text,
                             {{stf_shape_2d(n, n, sizeof(double)), vector, vector},
                              1,
                              {n},
                              {"atax", std::to_string(n)},
                              record,
                              launch});
}

Solver transpose() {
    constexpr int n = 8192;
    const stf_shape matrix = stf_shape_2d(n, n, sizeof(float));
    const auto record = [](stf_context *ctx, const Data &d, unsigned /*call*/) {
        stf_run(ctx, turn, stf_range_2d(n, n), d[0], d[1]);
    };
    const auto launch = [](const std::vector<float *> &a, unsigned /*threads*/) -> Launches {
        return {{"transpose", {n / 32, n / 32}, {32, 8}, {int{n}, a[0], a[1]}}};
    };
    return solver_of<float>(
        "transpose", arrays_kernels_text,
        {{matrix, matrix}, 1, {}, {"transpose", std::to_string(n)}, record, launch});
}

Solver nbody() {
    constexpr int n = 16384;
    const stf_shape vector = stf_shape_1d(n, sizeof(float));
    const auto record = [](stf_context *ctx, const Data &d, unsigned /*call*/) {
        stf_run(ctx, attract, stf_range_2d(n, n), d[0], d[0], d[1], d[2], d[3]);
    };
    const auto launch = [](const std::vector<float *> &a, unsigned threads) -> Launches {
        return {{"attract", n, threads, {int{n}, a[0], a[1]}}};
    };
    return solver_of<float>("nbody", arrays_kernels_text,
                            {{stf_shape_1d(n, sizeof(body)), vector, vector, vector},
                             3,
                             {},
                             {"nbody", std::to_string(n)},
                             record,
                             launch});
}

} // namespace bench::solvers
