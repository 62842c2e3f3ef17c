// A solver whose state is a list of arrays, and whose step is one call and one epoch.
#ifndef BENCH_SOLVERS_ARRAY_PROGRAM_HPP
#define BENCH_SOLVERS_ARRAY_PROGRAM_HPP

#include "../../applications/random_fill.hpp"
#include "../../stf_context.hpp"
#include "solver.hpp"

#include <type_traits>

namespace bench::solvers {

using Data = std::vector<stf_data>;
using Launches = std::vector<loops::Launch>;

constexpr unsigned array_threads[] = {32, 128, 256, 1024};

// The state is arrays of these shapes, one after another. The last few are results.
template <class T> struct ArrayProgram {
    std::vector<stf_shape> shapes;
    size_t results;
    std::vector<size_t> temporaries; // their lengths
    Names torch_program;

    // Both get the arrays and then the temporaries. `call` counts from 0 in each run.
    std::function<void(stf_context *, const Data &, unsigned call)> record;
    std::function<Launches(const std::vector<T *> &, unsigned threads)> launch;

    // In elements of T.
    size_t start_of(size_t array) const {
        size_t bytes = 0;
        for (size_t n = 0; n < array; n++)
            bytes += shapes[n].element_size * stf_shape_count(&shapes[n]);
        return bytes / sizeof(T);
    }

    T *address(double *state, size_t array) const {
        return reinterpret_cast<T *>(state) + start_of(array);
    }

    std::vector<T *> addresses(double *state, double *scratch) const {
        std::vector<T *> arrays;
        arrays.reserve(shapes.size() + temporaries.size());
        for (size_t n = 0; n < shapes.size(); n++)
            arrays.push_back(address(state, n));
        T *next = reinterpret_cast<T *>(scratch);
        for (const size_t length : temporaries) {
            arrays.push_back(next);
            next += length;
        }
        return arrays;
    }

    void submit(stf_context *ctx, Data data, unsigned calls) const {
        for (unsigned call = 0; call < calls; call++) {
            for (const size_t length : temporaries)
                data.push_back(stf_data_create(ctx, length, sizeof(T)));
            record(ctx, data, call);
            for (; data.size() > shapes.size(); data.pop_back())
                check_stf(stf_data_destroy(ctx, data.back()));
            check_stf(stf_submit(ctx));
        }
    }
};

// Its state starts as random numbers, unless it has integers.
template <class T>
Solver solver_of(const char *name, const unsigned char *kernels, const ArrayProgram<T> &program) {
    const size_t count = program.shapes.size();
    Solver solver;
    solver.name = name;
    solver.steps_a_run = 20;
    solver.elements = std::is_same_v<T, int> ? Elements::ints : Elements::doubles;
    if constexpr (!std::is_same_v<T, int>) {
        solver.elements = std::is_same_v<T, float> ? Elements::floats : Elements::doubles;
        solver.tolerance = std::is_same_v<T, float> ? 1e-5 : 1e-12;
        solver.fill_state = [=](double *state) {
            applications::random_fill(program.address(state, 0), program.start_of(count));
        };
    }
    solver.state_size = program.start_of(count) * sizeof(T) / sizeof(double);
    solver.inputs_size = program.start_of(count - program.results) * sizeof(T) / sizeof(double);
    for (const size_t length : program.temporaries)
        solver.scratch_size += length;
    solver.torch_program = program.torch_program;
    if (!solver.torch_program.empty())
        solver.torch_program.push_back(std::to_string(solver.steps_a_run));
    solver.wrap = [=](stf_context *ctx, double *state) {
        Data data;
        for (size_t n = 0; n < count; n++)
            data.push_back(stf_data_wrap_shape(ctx, program.address(state, n), program.shapes[n]));
        return data;
    };
    solver.submit = [=](stf_context *ctx, const Data &data, unsigned calls) {
        program.submit(ctx, data, calls);
    };
    solver.baselines["graph"] = {reinterpret_cast<const char *>(kernels), std::size(array_threads),
                                 [=](double *state, double *scratch, unsigned shape) {
                                     return program.launch(program.addresses(state, scratch),
                                                           array_threads[shape]);
                                 }};
    return solver;
}

} // namespace bench::solvers

#endif
