// 200 short loops over different boxes. They take turns to update one of two arrays from the other.
#include "../../stf_context.hpp"
#include "short_loops.h"
#include "solver.hpp"

namespace bench::solvers {
namespace {

constexpr int columns = 512;
constexpr int rows = 256;
constexpr size_t cells = size_t{columns} * rows;

// Index i runs from i0 up to i1, and j likewise.
struct Bounds {
    explicit Bounds(int n)
        : i0(1 + n * 7 % 64), i1(columns - 1 - n), j0(1 + n * 5 % 32), j1(rows - 1 - n * 37 % 128) {
    }

    int i0, i1, j0, j1;
};

double constant_of(int n) {
    return 0.25 + n / (4.0 * SHORT_LOOP_COUNT);
}

void submit_epochs(stf_context *ctx, const std::vector<stf_data> &data, unsigned epochs) {
    for (unsigned epoch = 0; epoch < epochs; epoch++) {
        for (int n = 0; n < SHORT_LOOP_COUNT; n++) {
            const Bounds bounds(n);
            const double c = constant_of(n);
            stf_loop_params params = {};
            params.loop = short_loops[n].loop;
            params.box = stf_box_2d(bounds.i0, bounds.i1, bounds.j0, bounds.j1);
            const stf_arg args[] = {stf_value_bytes(&c, sizeof c), stf_in(data[n % 2]),
                                    stf_inout(data[1 - n % 2])};
            check_stf(stf_record_loop(ctx, &params, args, std::size(args)));
        }
        check_stf(stf_submit(ctx));
    }
}

std::string plain_source() {
    std::string source = "#define X(i, j) x[(j) * columns + (i)]\n";
    for (int n = 0; n < SHORT_LOOP_COUNT; n++) {
        source += "extern \"C\" __global__ void loop_" + std::to_string(n) + R"((
    double c, const double *__restrict__ x, double *__restrict__ y_data, int columns,
    int i0, int i1, int j0, int j1) {
    const int i = i0 + blockIdx.x * blockDim.x + threadIdx.x;
    const int j = j0 + blockIdx.y * blockDim.y + threadIdx.y;
    if (i >= i1 || j >= j1)
        return;
    double *const y = &y_data[j * columns + i];
    )";
        source.append(short_loops[n].body).append("\n}\n");
    }
    return source;
}

std::vector<loops::Launch> plain_epoch(double *state, double * /*scratch*/, unsigned shape) {
    double *const arrays[] = {state, state + cells};
    const dim3 block = loops::block_shapes[shape];
    std::vector<loops::Launch> launches;
    for (int n = 0; n < SHORT_LOOP_COUNT; n++) {
        const Bounds b(n);
        launches.push_back(
            {"loop_" + std::to_string(n),
             loops::grid_over(block, b.i1 - b.i0, b.j1 - b.j0),
             block,
             {constant_of(n), arrays[n % 2], arrays[1 - n % 2], columns, b.i0, b.i1, b.j0, b.j1}});
    }
    return launches;
}

} // namespace

Solver many_loops() {
    Solver solver;
    solver.name = "many-loops";
    solver.steps_a_run = 10;
    solver.tolerance = 1e-12;
    solver.state_size = 2 * cells;
    solver.initial_state = [] {
        std::vector<double> state(2 * cells);
        for (size_t n = 0; n < state.size(); n++)
            state[n] = std::sin(static_cast<double>(n * n % 1009));
        return state;
    };
    solver.wrap = [](stf_context *ctx, double *state) {
        const stf_shape shape = stf_shape_2d(columns, rows, sizeof(double));
        return std::vector{stf_data_wrap_shape(ctx, state, shape),
                           stf_data_wrap_shape(ctx, state + cells, shape)};
    };
    solver.submit = submit_epochs;
    solver.baselines["graph"] = {plain_source(), std::size(loops::block_shapes), plain_epoch};
    return solver;
}

} // namespace bench::solvers
