// The Yee scheme for Maxwell's equations on a square, with the fields Ez, Hx and Hy. A source
// oscillates at the centre. The edge j = 0 is a mirror, and Ez is fixed on the other three.
#include "../../applications/random_fill.hpp"
#include "../../stf_context.hpp"
#include "solver.hpp"

#include "fdtd_kernels_text.h"

namespace bench::solvers {
namespace {

constexpr int n = 4096;
constexpr size_t points = size_t{n} * n;
constexpr unsigned time_steps = 32;

STF_LOOP(advance_hx, (i, j), (STF_NEAR(double, ez, 0, (0, 1)), STF_EACH_INOUT(double, hx)),
         { *hx -= 0.5 * (STF_AT(ez, i, j + 1) - STF_AT(ez, i, j)); });

STF_LOOP(advance_hy, (i, j), (STF_NEAR(double, ez, (0, 1), 0), STF_EACH_INOUT(double, hy)),
         { *hy += 0.5 * (STF_AT(ez, i + 1, j) - STF_AT(ez, i, j)); });

STF_LOOP(advance_ez, (i, j),
         (STF_NEAR(double, hx, 0, (-1, 0)), STF_NEAR(double, hy, (-1, 0), 0),
          STF_EACH_INOUT(double, ez)),
         {
             *ez += 0.5 * ((STF_AT(hy, i, j) - STF_AT(hy, i - 1, j)) -
                           (STF_AT(hx, i, j) - STF_AT(hx, i, j - 1)));
         });

STF_LOOP(excite, (i, j), (STF_SCALAR(int64_t, t), STF_EACH_INOUT(double, ez)),
         { *ez += sin(0.3 * (double)t); });

STF_LOOP(mirror, (i, j), (STF_NEAR(double, ez, 0, (1, 1)), STF_EACH_OUT(double, edge)),
         { *edge = STF_AT(ez, i, j + 1); });

void submit_steps(stf_context *ctx, const std::vector<stf_data> &data, unsigned steps) {
    const stf_data ez = data[0], hx = data[1], hy = data[2];
    const stf_data t = stf_data_scalar(ctx, sizeof(int64_t));
    stf_repeat_indexed(ctx, steps * time_steps, t) {
        stf_run(ctx, advance_hx, stf_range_2d(n, n - 1), ez, hx);
        stf_run(ctx, advance_hy, stf_range_2d(n - 1, n), ez, hy);
        stf_run(ctx, advance_ez, stf_box_2d(1, n - 1, 1, n - 1), hx, hy, ez);
        stf_run(ctx, excite, stf_box_2d(n / 2, n / 2 + 1, n / 2, n / 2 + 1), t, ez);
        stf_run(ctx, mirror, stf_range_2d(n, 1), ez, ez);
    }
    check_stf(stf_data_destroy(ctx, t));
    check_stf(stf_submit(ctx));
}

std::vector<loops::Launch> plain_steps(double *state, double * /*scratch*/, unsigned shape) {
    double *const ez = state, *const hx = state + points, *const hy = state + 2 * points;
    const dim3 block = stencil_blocks[shape];
    const dim3 grid = loops::grid_over(block, n, n);
    std::vector<loops::Launch> launches;
    for (unsigned t = 0; t < time_steps; t++) {
        launches.push_back({"advance_hx", grid, block, {n, ez, hx}});
        launches.push_back({"advance_hy", grid, block, {n, ez, hy}});
        launches.push_back({"advance_ez", grid, block, {n, hx, hy, ez}});
        launches.push_back({"excite", 1, 1, {n, t, ez}});
        launches.push_back({"mirror", loops::grid_over(256, n), 256, {n, ez}});
    }
    return launches;
}

} // namespace

Solver fdtd() {
    Solver solver;
    solver.name = "fdtd-" + std::to_string(n);
    solver.iterations_a_step = time_steps;
    solver.tolerance = 1e-12;
    solver.state_size = 3 * points;
    solver.fill_state = [](double *state) { applications::random_fill(state, 3 * points); };
    solver.wrap = [](stf_context *ctx, double *state) {
        const stf_shape shape = stf_shape_2d(n, n, sizeof(double));
        double *const ez = state, *const hx = state + points, *const hy = state + 2 * points;
        return std::vector{stf_data_wrap_shape(ctx, ez, shape), stf_data_wrap_shape(ctx, hx, shape),
                           stf_data_wrap_shape(ctx, hy, shape)};
    };
    solver.submit = submit_steps;
    solver.baselines["graph"] = {reinterpret_cast<const char *>(fdtd_kernels_text),
                                 stencil_block_count(2), plain_steps};
    return solver;
}

} // namespace bench::solvers
