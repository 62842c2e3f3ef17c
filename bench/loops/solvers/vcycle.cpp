// Cell-centred multigrid for Poisson's equation on a square, with u = 0 on its boundary. Each
// level's right-hand side includes the square of its spacing.
#include "../../stf_context.hpp"
#include "solver.hpp"

#include "vcycle_kernels_text.h"

#include <utility>

namespace bench::solvers {
namespace {

constexpr int finest = 1024;
constexpr int coarsest = 4;
constexpr size_t cells = size_t{finest} * finest;

// Beyond the boundary, a cell's neighbour is its own negative.
#define LAPLACIAN(u)                                                                               \
    (4 * STF_AT(u, i, j) - (i > 0 ? STF_AT(u, i - 1, j) : -STF_AT(u, i, j)) -                      \
     (i + 1 < STF_EXTENT(u, 0) ? STF_AT(u, i + 1, j) : -STF_AT(u, i, j)) -                         \
     (j > 0 ? STF_AT(u, i, j - 1) : -STF_AT(u, i, j)) -                                            \
     (j + 1 < STF_EXTENT(u, 1) ? STF_AT(u, i, j + 1) : -STF_AT(u, i, j)))

STF_LOOP(smooth, (i, j), (STF_IN(double, u), STF_EACH_IN(double, f), STF_EACH_OUT(double, next)),
         { *next = STF_AT(u, i, j) + 0.2 * (f - LAPLACIAN(u)); });

STF_LOOP(residual, (i, j), (STF_IN(double, u), STF_EACH_IN(double, f), STF_EACH_OUT(double, r)),
         { *r = f - LAPLACIAN(u); });

STF_LOOP(coarsen, (i, j), (STF_IN(double, fine), STF_EACH_OUT(double, f)), {
    *f = STF_AT(fine, 2 * i, 2 * j) + STF_AT(fine, 2 * i + 1, 2 * j) +
         STF_AT(fine, 2 * i, 2 * j + 1) + STF_AT(fine, 2 * i + 1, 2 * j + 1);
});

STF_LOOP(clear, (i, j), (STF_EACH_OUT(double, u)), { *u = 0; });

STF_LOOP(correct, (i, j), (STF_IN(double, coarse), STF_EACH_INOUT(double, u)),
         { *u += STF_AT(coarse, i / 2, j / 2); });

template <class Array> struct Level {
    int n;
    Array u, f;
    Array spare; // the first sweep's result, and the residual
};

// The finest level has the given u and f, and `make` gives every other array.
template <class Array, class Make>
std::vector<Level<Array>> make_levels(Array u, Array f, Make make) {
    std::vector<Level<Array>> levels = {{finest, u, f, make(finest)}};
    for (int n = finest / 2; n >= coarsest; n /= 2)
        levels.push_back({n, make(n), make(n), make(n)});
    return levels;
}

stf_shape square(int n) {
    return stf_shape_2d(n, n, sizeof(double));
}

void record_cycle(stf_context *ctx, const std::vector<Level<stf_data>> &levels) {
    const auto box = [](const Level<stf_data> &level) { return stf_range_2d(level.n, level.n); };
    const auto smooth_twice = [&](const Level<stf_data> &level) {
        stf_run(ctx, smooth, box(level), level.u, level.f, level.spare);
        stf_run(ctx, smooth, box(level), level.spare, level.f, level.u);
    };
    for (size_t l = 0; l + 1 < levels.size(); l++) {
        const Level<stf_data> &fine = levels[l], &coarse = levels[l + 1];
        smooth_twice(fine);
        stf_run(ctx, residual, box(fine), fine.u, fine.f, fine.spare);
        stf_run(ctx, coarsen, box(coarse), fine.spare, coarse.f);
        stf_run(ctx, clear, box(coarse), coarse.u);
    }
    smooth_twice(levels.back());
    smooth_twice(levels.back());
    for (size_t l = levels.size() - 1; l > 0; l--) {
        const Level<stf_data> &fine = levels[l - 1], &coarse = levels[l];
        stf_run(ctx, correct, box(fine), coarse.u, fine.u);
        smooth_twice(fine);
    }
}

void submit_cycles(stf_context *ctx, const std::vector<stf_data> &data, unsigned cycles) {
    std::vector<stf_data> temporaries;
    const auto levels = make_levels(data[0], data[1], [&](int n) {
        return temporaries.emplace_back(stf_data_create_shape(ctx, square(n)));
    });
    stf_repeat(ctx, cycles) {
        record_cycle(ctx, levels);
    }
    for (const stf_data temporary : temporaries)
        check_stf(stf_data_destroy(ctx, temporary));
    check_stf(stf_submit(ctx));
}

std::vector<loops::Launch> plain_cycle(double *state, double *scratch, unsigned shape) {
    const auto levels = make_levels(state, state + cells, [&](int n) {
        return std::exchange(scratch, scratch + size_t{1} * n * n);
    });
    const dim3 block = loops::block_shapes[shape];
    std::vector<loops::Launch> launches;
    const auto add = [&](const char *kernel, int n, auto... arrays) {
        launches.push_back({kernel, loops::grid_over(block, n, n), block, {n, arrays...}});
    };
    const auto smooth_twice = [&](const Level<double *> &level) {
        add("smooth", level.n, level.u, level.f, level.spare);
        add("smooth", level.n, level.spare, level.f, level.u);
    };
    for (size_t l = 0; l + 1 < levels.size(); l++) {
        const Level<double *> &fine = levels[l], &coarse = levels[l + 1];
        smooth_twice(fine);
        add("residual", fine.n, fine.u, fine.f, fine.spare);
        add("coarsen", coarse.n, fine.spare, coarse.f);
        add("clear", coarse.n, coarse.u);
    }
    smooth_twice(levels.back());
    smooth_twice(levels.back());
    for (size_t l = levels.size() - 1; l > 0; l--) {
        const Level<double *> &fine = levels[l - 1], &coarse = levels[l];
        add("correct", fine.n, coarse.u, fine.u);
        smooth_twice(fine);
    }
    return launches;
}

} // namespace

Solver vcycle() {
    Solver solver;
    solver.name = "vcycle";
    solver.steps_a_run = 10;
    solver.tolerance = 1e-11;
    solver.state_size = 2 * cells;
    // u, which is 0, and then f.
    solver.initial_state = [] {
        std::vector<double> state(2 * cells);
        for (size_t n = 0; n < cells; n++)
            state[cells + n] = std::sin(static_cast<double>(n * n % 1009));
        return state;
    };
    solver.wrap = [](stf_context *ctx, double *state) {
        return std::vector{stf_data_wrap_shape(ctx, state, square(finest)),
                           stf_data_wrap_shape(ctx, state + cells, square(finest))};
    };
    solver.submit = submit_cycles;
    solver.scratch_size =
        2 * cells; // the coarser levels together take less than the finest's spare
    solver.baselines["graph"] = {reinterpret_cast<const char *>(vcycle_kernels_text),
                                 std::size(loops::block_shapes), plain_cycle};
    return solver;
}

} // namespace bench::solvers
