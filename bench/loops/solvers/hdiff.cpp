// Fourth-order horizontal diffusion with a flux limiter, as in weather models. The levels are
// independent of each other.
#include "../../applications/random_fill.hpp"
#include "../../stf_context.hpp"
#include "solver.hpp"

#include "hdiff_kernels_text.h"

namespace bench::solvers {
namespace {

using loops::grid_over;
using loops::Launch;

constexpr int n = 256;
constexpr int levels = 160;
constexpr size_t cells = size_t{n} * n * levels;
constexpr size_t cells_with_halo = size_t{n + 4} * (n + 4) * levels;

STF_DEFINITIONS(
    limiter, static inline double limited(double flux, double slope) {
        return flux * slope > 0 ? 0 : flux;
    });

STF_LOOP(laplacian, (i, j, k), (STF_NEAR(double, u, 1, 1, 0), STF_EACH_OUT(double, lap)), {
    *lap = 4 * STF_AT(u, i, j, k) - (STF_AT(u, i - 1, j, k) + STF_AT(u, i + 1, j, k) +
                                     STF_AT(u, i, j - 1, k) + STF_AT(u, i, j + 1, k));
});

STF_LOOP_USING(flux_x, (limiter), (i, j, k),
               (STF_NEAR(double, u, (-1, 0), 0, 0), STF_NEAR(double, lap, (-1, 0), 0, 0),
                STF_EACH_OUT(double, fx)),
               {
                   *fx = limited(STF_AT(lap, i, j, k) - STF_AT(lap, i - 1, j, k),
                                 STF_AT(u, i, j, k) - STF_AT(u, i - 1, j, k));
               });

STF_LOOP_USING(flux_y, (limiter), (i, j, k),
               (STF_NEAR(double, u, 0, (-1, 0), 0), STF_NEAR(double, lap, 0, (-1, 0), 0),
                STF_EACH_OUT(double, fy)),
               {
                   *fy = limited(STF_AT(lap, i, j, k) - STF_AT(lap, i, j - 1, k),
                                 STF_AT(u, i, j, k) - STF_AT(u, i, j - 1, k));
               });

STF_LOOP(diffuse, (i, j, k),
         (STF_EACH_IN(double, u), STF_EACH_IN(double, coefficient),
          STF_NEAR(double, fx, (0, 1), 0, 0), STF_NEAR(double, fy, 0, (0, 1), 0),
          STF_EACH_OUT(double, next)),
         {
             *next = u - coefficient * (STF_AT(fx, i + 1, j, k) - STF_AT(fx, i, j, k) +
                                        STF_AT(fy, i, j + 1, k) - STF_AT(fy, i, j, k));
         });

// The parts of the state. u has a halo of two cells in each level.
struct Fields {
    explicit Fields(double *state)
        : u(state), coefficient(u + cells_with_halo), next(coefficient + cells) {}

    double *u, *coefficient, *next;
};

stf_shape levels_of(int nx, int ny) {
    return stf_shape_3d(nx, ny, levels, sizeof(double));
}

std::vector<stf_data> wrap_fields(stf_context *ctx, double *state) {
    const Fields fields(state);
    const stf_data u = stf_data_wrap_shape(ctx, fields.u, levels_of(n + 4, n + 4));
    check_stf(stf_data_set_origin(ctx, u, -2, -2, 0, 0));
    return {u, stf_data_wrap_shape(ctx, fields.coefficient, levels_of(n, n)),
            stf_data_wrap_shape(ctx, fields.next, levels_of(n, n))};
}

void submit_calls(stf_context *ctx, const std::vector<stf_data> &data, unsigned calls) {
    const stf_data u = data[0], coefficient = data[1], next = data[2];
    for (unsigned call = 0; call < calls; call++) {
        const stf_data lap = stf_data_create_shape(ctx, levels_of(n + 2, n + 2));
        const stf_data fx = stf_data_create_shape(ctx, levels_of(n + 1, n));
        const stf_data fy = stf_data_create_shape(ctx, levels_of(n, n + 1));
        check_stf(stf_data_set_origin(ctx, lap, -1, -1, 0, 0));
        stf_run(ctx, laplacian, stf_box_of(ctx, lap), u, lap);
        stf_run(ctx, flux_x, stf_box_of(ctx, fx), u, lap, fx);
        stf_run(ctx, flux_y, stf_box_of(ctx, fy), u, lap, fy);
        stf_run(ctx, diffuse, stf_box_of(ctx, next), u, coefficient, fx, fy, next);
        for (const stf_data temporary : {lap, fx, fy})
            check_stf(stf_data_destroy(ctx, temporary));
        check_stf(stf_submit(ctx));
    }
}

// The last shape is a flattened grid, in which no threads idle at the end of a row of 257 or 258.
std::vector<Launch> plain_call(double *state, double *scratch, unsigned shape) {
    const Fields f(state);
    double *const lap = scratch, *const fx = lap + cells_with_halo,
                  *const fy = fx + cells_with_halo;
    const bool is_flat = shape == stencil_block_count(2);
    const dim3 block = stencil_blocks[is_flat ? 0 : shape];
    const auto launch = [&](const std::string &kernel, int nx, int ny, auto... arrays) -> Launch {
        if (is_flat)
            return {kernel + "_flat", grid_over(block, nx * ny, 1, levels), block, {arrays...}};
        return {kernel, grid_over(block, nx, ny, levels), block, {arrays...}};
    };
    return {launch("laplacian", n + 2, n + 2, f.u, lap), launch("flux_x", n + 1, n, f.u, lap, fx),
            launch("flux_y", n, n + 1, f.u, lap, fy),
            launch("diffuse", n, n, f.u, f.coefficient, fx, fy, f.next)};
}

// A thread of the fused kernel has two columns, and one of these numbers of rows.
constexpr unsigned fused_rows[] = {1, 2, 4, 8};
constexpr dim3 fused_blocks[] = {{128, 1}, {128, 2}, {32, 4}, {32, 8}};

std::vector<Launch> fused_call(double *state, double * /*scratch*/, unsigned shape) {
    const Fields f(state);
    const unsigned rows = fused_rows[shape / std::size(fused_blocks)];
    const dim3 block = fused_blocks[shape % std::size(fused_blocks)];
    return {{"fused_" + std::to_string(rows),
             grid_over(block, n / 2, n / rows, levels),
             block,
             {f.u, f.coefficient, f.next}}};
}

} // namespace

Solver hdiff() {
    Solver solver;
    solver.name = "hdiff";
    solver.steps_a_run = 20;
    solver.tolerance = 1e-12;
    solver.state_size = cells_with_halo + 2 * cells;
    solver.fill_state = [size = solver.state_size](double *state) {
        applications::random_fill(state, size);
    };
    solver.wrap = wrap_fields;
    solver.submit = submit_calls;

    const std::string source = "constexpr int n = " + std::to_string(n) + ";\n" +
                               reinterpret_cast<const char *>(hdiff_kernels_text);
    solver.scratch_size = 3 * cells_with_halo;
    solver.baselines["graph"] = {source, stencil_block_count(2) + 1, plain_call};
    solver.baselines["fused"] = {"#define FUSED\n" + source,
                                 std::size(fused_rows) * std::size(fused_blocks), fused_call};
    solver.torch_program = {"hdiff", std::to_string(n), std::to_string(levels),
                            std::to_string(solver.steps_a_run)};
    return solver;
}

} // namespace bench::solvers
