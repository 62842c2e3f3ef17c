// The Euler solver of examples/flow.h.
#include "../../../examples/flow.h"
#include "../../stf_context.hpp"
#include "solver.hpp"

#include "flow_kernels_text.h"

namespace bench::solvers {
namespace {

using loops::grid_over;
using loops::Launch;

constexpr unsigned block_threads = 256;

// Those of stage_y. stage_x has as many threads, in one row.
constexpr dim3 fused_blocks[] = {{16, 8}, {32, 8}, {16, 16}, {32, 16}, {16, 32}, {64, 8}};

size_t state_size(const channel &c) {
    const stf_shape shape = state_shape(c);
    return stf_shape_count(&shape);
}

// The room for each array in the scratch memory, which keeps them aligned.
size_t slot_size(const channel &c) {
    return (state_size(c) + 63) / 64 * 64;
}

Launch halo(const channel &c, bool along_y, double *q) {
    return {along_y ? "halo_y" : "halo_x",
            grid_over(block_threads, along_y ? c.nx : c.ny, VARIABLES),
            block_threads,
            {q, c.nx, c.ny}};
}

std::vector<Launch> plain_step(const channel &c, double *q, double *scratch, dim3 block) {
    double *const guess = scratch;
    double *const flux = scratch + slot_size(c);
    double *const tendency = scratch + 2 * slot_size(c);
    const dim3 cells = grid_over(block, c.nx, c.ny, VARIABLES);
    std::vector<Launch> launches;
    for (const bool along_y : {false, true}) {
        const dim3 faces =
            along_y ? grid_over(block, c.nx, c.ny + 1) : grid_over(block, c.nx + 1, c.ny);
        const std::string axis = along_y ? "y" : "x";
        for (int stage = 0; stage < 3; stage++) {
            double *const from = stage == 0 ? q : guess;
            double *const to = stage == 2 ? q : guess;
            launches.push_back(halo(c, along_y, from));
            launches.push_back(
                {"fluxes_" + axis, faces, block, {from, flux, c.nx, c.ny, c.viscosity}});
            launches.push_back(
                {"tendencies_" + axis, cells, block, {flux, tendency, c.nx, c.ny, c.dx}});
            launches.push_back(
                {"update", cells, block, {q, tendency, to, c.nx, c.ny, c.dt / (3 - stage)}});
        }
    }
    return launches;
}

// A fused stage cannot write the array whose neighbours it reads, so there are two guesses.
std::vector<Launch> fused_step(const channel &c, double *q, double *scratch, dim3 block) {
    double *const arrays[] = {q, scratch, scratch + slot_size(c), q};
    const unsigned threads = block.x * block.y;
    std::vector<Launch> launches;
    for (const bool along_y : {false, true}) {
        for (int stage = 0; stage < 3; stage++) {
            const double dt_over_dx = c.dt / (3 - stage) / c.dx;
            const std::vector<loops::Argument> arguments = {
                arrays[stage], q, arrays[stage + 1], c.nx, c.ny, c.viscosity, dt_over_dx};
            launches.push_back(halo(c, along_y, arrays[stage]));
            if (along_y)
                launches.push_back(
                    {"stage_y", grid_over({block.x, block.y - 1}, c.nx, c.ny), block, arguments});
            else
                launches.push_back(
                    {"stage_x", grid_over(threads - 1, (c.nx + 1) * c.ny), threads, arguments});
        }
    }
    return launches;
}

} // namespace

Solver flow(int cells_along_x) {
    const channel c = channel_of(cells_along_x);
    Solver solver;
    solver.name = "flow-" + std::to_string(c.nx);
    solver.steps_a_run = std::min(32000 / c.nx, 100);
    solver.tolerance = 1e-12;
    solver.state_size = state_size(c);
    solver.initial_state = [=] {
        std::vector<double> state(state_size(c));
        start_wave(c, state.data());
        return state;
    };

    solver.wrap = [=](stf_context *ctx, double *state) {
        const stf_data q = stf_data_wrap_shape(ctx, state, state_shape(c));
        check_stf(stf_data_set_origin(ctx, q, -2, -2, 0, 0));
        return std::vector{q};
    };
    solver.submit = [=](stf_context *ctx, const std::vector<stf_data> &data, unsigned steps) {
        for (unsigned step = 0; step < steps; step++) {
            record_step(ctx, c, data[0]);
            check_stf(stf_submit(ctx));
        }
    };
    solver.record_step = [=](stf_context *ctx, const std::vector<stf_data> &data) {
        record_step(ctx, c, data[0]);
    };

    const std::string source = reinterpret_cast<const char *>(flow_kernels_text);
    solver.scratch_size = 3 * slot_size(c);
    solver.baselines["graph"] = {source, std::size(loops::block_shapes),
                                 [=](double *q, double *scratch, unsigned shape) {
                                     return plain_step(c, q, scratch, loops::block_shapes[shape]);
                                 }};
    solver.baselines["fused"] = {"#define FUSED\n" + source, std::size(fused_blocks),
                                 [=](double *q, double *scratch, unsigned shape) {
                                     return fused_step(c, q, scratch, fused_blocks[shape]);
                                 }};
    return solver;
}

} // namespace bench::solvers
