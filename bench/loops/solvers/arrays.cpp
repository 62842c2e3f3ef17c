// Array programs: reductions along rows and columns, broadcasts and transposes. A step is one call,
// and one epoch.
#include "../../applications/random_fill.hpp"
#include "../../stf_context.hpp"
#include "solver.hpp"

#include "arrays_kernels_text.h"

#include <type_traits>

namespace bench::solvers {
namespace {

using loops::Launch;
using Data = std::vector<stf_data>;
using Launches = std::vector<Launch>;

constexpr unsigned row_threads[] = {32, 128, 256, 1024};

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

// The state is arrays of these shapes, one after another. The last few are results.
template <class T> struct Program {
    std::vector<stf_shape> shapes;
    size_t results;
    size_t temporaries; // each has an element for each row
    size_t rows;
    Names torch_program;

    // Both get the arrays and then the temporaries.
    std::function<void(stf_context *, const Data &)> record;
    std::function<Launches(const std::vector<T *> &, unsigned threads)> launch;

    // In elements of T.
    size_t start_of(size_t array) const {
        size_t bytes = 0;
        for (size_t n = 0; n < array; n++)
            bytes += shapes[n].element_size * shapes[n].extent[0] *
                     (shapes[n].rank > 1 ? shapes[n].extent[1] : 1);
        return bytes / sizeof(T);
    }

    T *address(double *state, size_t array) const {
        return reinterpret_cast<T *>(state) + start_of(array);
    }
};

template <class T> Solver solver_of(const char *name, const Program<T> &program) {
    const size_t count = program.shapes.size();
    Solver solver;
    solver.name = name;
    solver.steps_a_run = 20;
    solver.holds_floats = std::is_same_v<T, float>;
    solver.tolerance = solver.holds_floats ? 1e-5 : 1e-12;
    solver.state_size = program.start_of(count) * sizeof(T) / sizeof(double);
    solver.inputs_size = program.start_of(count - program.results) * sizeof(T) / sizeof(double);
    solver.scratch_size = program.temporaries * program.rows + 1;
    solver.torch_program = program.torch_program;
    solver.torch_program.push_back(std::to_string(solver.steps_a_run));
    solver.fill_state = [=](double *state) {
        applications::random_fill(program.address(state, 0), program.start_of(count));
    };
    solver.wrap = [=](stf_context *ctx, double *state) {
        Data data;
        for (size_t n = 0; n < count; n++)
            data.push_back(stf_data_wrap_shape(ctx, program.address(state, n), program.shapes[n]));
        return data;
    };
    solver.submit = [=](stf_context *ctx, Data data, unsigned calls) {
        for (unsigned call = 0; call < calls; call++) {
            for (size_t n = 0; n < program.temporaries; n++)
                data.push_back(stf_data_create(ctx, program.rows, sizeof(T)));
            program.record(ctx, data);
            for (; data.size() > count; data.pop_back())
                check_stf(stf_data_destroy(ctx, data.back()));
            check_stf(stf_submit(ctx));
        }
    };
    const auto step = [=](double *state, double *scratch, unsigned shape) {
        std::vector<T *> arrays;
        for (size_t n = 0; n < count + program.temporaries; n++)
            arrays.push_back(n < count
                                 ? program.address(state, n)
                                 : reinterpret_cast<T *>(scratch) + (n - count) * program.rows);
        return program.launch(arrays, row_threads[shape]);
    };
    solver.baselines["graph"] = {reinterpret_cast<const char *>(arrays_kernels_text),
                                 std::size(row_threads), step};
    return solver;
}

} // namespace

Solver softmax(const char *name, int rows, int length) {
    const stf_shape matrix = stf_shape_2d(length, rows, sizeof(float));
    const auto record = [=](stf_context *ctx, const Data &d) {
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
    return solver_of<float>(name, {{matrix, matrix},
                                   1,
                                   2,
                                   size_t(rows),
                                   {"softmax", std::to_string(rows), std::to_string(length)},
                                   record,
                                   launch});
}

Solver layernorm() {
    constexpr int rows = 16384, features = 2048;
    const stf_shape matrix = stf_shape_2d(features, rows, sizeof(float));
    const stf_shape vector = stf_shape_1d(features, sizeof(float));
    const auto record = [](stf_context *ctx, const Data &d) {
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
    return solver_of<float>("layernorm",
                            {{matrix, vector, vector, matrix},
                             1,
                             2,
                             rows,
                             {"layernorm", std::to_string(rows), std::to_string(features)},
                             record,
                             launch});
}

Solver atax() {
    constexpr int n = 8192;
    const stf_shape vector = stf_shape_1d(n, sizeof(double));
    const auto record = [](stf_context *ctx, const Data &d) {
        stf_run(ctx, times, stf_range_2d(n, n), d[0], d[1], d[3]);
        stf_run(ctx, transposed_times, stf_range_2d(n, n), d[0], d[3], d[2]);
    };
    const auto launch = [](const std::vector<double *> &a, unsigned threads) -> Launches {
        return {{"times", n, threads, {int{n}, a[0], a[1], a[3]}},
                {"transposed_times", n / 32, {32, 32}, {int{n}, a[0], a[3], a[2]}}};
    };
    return solver_of<double>("atax", {{stf_shape_2d(n, n, sizeof(double)), vector, vector},
                                      1,
                                      1,
                                      n,
                                      {"atax", std::to_string(n)},
                                      record,
                                      launch});
}

Solver transpose() {
    constexpr int n = 8192;
    const stf_shape matrix = stf_shape_2d(n, n, sizeof(float));
    const auto record = [](stf_context *ctx, const Data &d) {
        stf_run(ctx, turn, stf_range_2d(n, n), d[0], d[1]);
    };
    const auto launch = [](const std::vector<float *> &a, unsigned /*threads*/) -> Launches {
        return {{"transpose", {n / 32, n / 32}, {32, 8}, {int{n}, a[0], a[1]}}};
    };
    return solver_of<float>(
        "transpose", {{matrix, matrix}, 1, 0, n, {"transpose", std::to_string(n)}, record, launch});
}

Solver nbody() {
    constexpr int n = 16384;
    const stf_shape vector = stf_shape_1d(n, sizeof(float));
    const auto record = [](stf_context *ctx, const Data &d) {
        stf_run(ctx, attract, stf_range_2d(n, n), d[0], d[0], d[1], d[2], d[3]);
    };
    const auto launch = [](const std::vector<float *> &a, unsigned threads) -> Launches {
        return {{"attract", n, threads, {int{n}, a[0], a[1]}}};
    };
    return solver_of<float>("nbody", {{stf_shape_1d(n, sizeof(body)), vector, vector, vector},
                                      3,
                                      0,
                                      n,
                                      {"nbody", std::to_string(n)},
                                      record,
                                      launch});
}

} // namespace bench::solvers
