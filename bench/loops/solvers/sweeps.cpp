// jacobi and heat: sweeps between two buffers, which have the same fixed boundary.
#include "../../applications/random_fill.hpp"
#include "../../stf_context.hpp"
#include "solver.hpp"

#include "sweeps_kernels_text.h"

namespace bench::solvers {
namespace {

STF_LOOP(relax, (i, j), (STF_NEAR(double, u, 1, 1), STF_EACH_OUT(double, next)), {
    *next =
        (STF_AT(u, i - 1, j) + STF_AT(u, i + 1, j) + STF_AT(u, i, j - 1) + STF_AT(u, i, j + 1)) / 4;
});

STF_LOOP(conduct, (i, j, k), (STF_NEAR(double, u, 1, 1, 1), STF_EACH_OUT(double, next)), {
    double around = STF_AT(u, i - 1, j, k) + STF_AT(u, i + 1, j, k) + STF_AT(u, i, j - 1, k) +
                    STF_AT(u, i, j + 1, k) + STF_AT(u, i, j, k - 1) + STF_AT(u, i, j, k + 1);
    *next = STF_AT(u, i, j, k) + 0.125 * (around - 6 * STF_AT(u, i, j, k));
});

void sweep(stf_context *ctx, stf_box box, stf_data u, stf_data next) {
    if (box.rank == 2)
        stf_run(ctx, relax, box, u, next);
    else
        stf_run(ctx, conduct, box, u, next);
}

// `shape` is a square or a cube.
Solver sweeps_over(const stf_shape &shape, unsigned sweeps, const char *kernel) {
    const size_t points = stf_shape_count(&shape);
    const int n = static_cast<int>(shape.extent[0]);
    const unsigned layers = shape.extent[2];
    Solver solver;
    solver.iterations_a_step = sweeps;
    solver.tolerance = 1e-12;
    solver.state_size = 2 * points;
    solver.fill_state = [=](double *state) {
        applications::random_fill(state, points);
        applications::random_fill(state + points, points);
    };

    solver.wrap = [=](stf_context *ctx, double *state) {
        return std::vector{stf_data_wrap_shape(ctx, state, shape),
                           stf_data_wrap_shape(ctx, state + points, shape)};
    };
    solver.submit = [=](stf_context *ctx, const std::vector<stf_data> &data, unsigned steps) {
        const stf_box interior = stf_interior(stf_box_of(ctx, data[0]), 1);
        stf_repeat(ctx, steps * sweeps / 2) {
            sweep(ctx, interior, data[0], data[1]);
            sweep(ctx, interior, data[1], data[0]);
        }
        check_stf(stf_submit(ctx));
    };

    const auto plain_sweeps = [=](double *state, double * /*scratch*/, unsigned choice) {
        double *const buffers[] = {state, state + points};
        const dim3 block = stencil_blocks[choice];
        std::vector<loops::Launch> launches(sweeps);
        for (unsigned s = 0; s < sweeps; s++) {
            launches[s] = {kernel,
                           loops::grid_over(block, n, n, layers),
                           block,
                           {n, buffers[s % 2], buffers[1 - s % 2]}};
        }
        return launches;
    };
    solver.baselines["graph"] = {reinterpret_cast<const char *>(sweeps_kernels_text),
                                 stencil_block_count(shape.rank), plain_sweeps};
    return solver;
}

} // namespace

Solver jacobi(int n) {
    Solver solver = sweeps_over(stf_shape_2d(n, n, sizeof(double)), 64, "relax");
    solver.name = "jacobi-" + std::to_string(n);
    const Names program = {"jacobi", std::to_string(n), std::to_string(solver.iterations_a_run())};
    if (n == 2048)
        solver.python_program = program;
    if (n == 8192)
        solver.torch_program = program;
    return solver;
}

Solver heat(int n) {
    Solver solver = sweeps_over(stf_shape_3d(n, n, n, sizeof(double)), 32, "conduct");
    solver.name = "heat-" + std::to_string(n);
    return solver;
}

} // namespace bench::solvers
