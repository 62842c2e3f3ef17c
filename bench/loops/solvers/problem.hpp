// A solver's memory on the device, its compiled baselines, and the check of a run.
#ifndef BENCH_SOLVERS_PROBLEM_HPP
#define BENCH_SOLVERS_PROBLEM_HPP

#include "../../applications/device_array.hpp"
#include "../../applications/distance.hpp"
#include "solver.hpp"

#include <memory>

namespace bench::solvers {

using applications::DeviceArray;

// The state that all systems work on, and what the plain kernels make of it in a run.
class Problem {
  public:
    explicit Problem(const Solver &solver) : solver(solver), size(solver.state_size) {
        if (solver.fill_state) {
            solver.fill_state(initial.get());
        } else {
            CHECK_CUDA(cudaMemcpy(initial.get(), solver.initial_state().data(),
                                  size * sizeof(double), cudaMemcpyHostToDevice));
        }
        restore();
        const std::string plain =
            solver.baselines.count("graph") != 0 ? "graph" : solver.baselines.begin()->first;
        loops::Chain run(module_of(plain), launches(plain, 0, solver.steps_a_run));
        run.launch();
        run.wait();
        copy(expected, state);
    }

    const loops::Module &module_of(const std::string &system) {
        std::unique_ptr<loops::Module> &module = modules[system];
        if (!module) {
            module = std::make_unique<loops::Module>(
                loops::compile(solver.baselines.at(system).source, loops::device_capability()));
        }
        return *module;
    }

    std::vector<loops::Launch> launches(const std::string &system, unsigned shape,
                                        unsigned steps) const {
        const std::vector<loops::Launch> step =
            solver.baselines.at(system).step(state.get(), scratch.get(), shape);
        std::vector<loops::Launch> all;
        for (unsigned n = 0; n < steps; n++)
            all.insert(all.end(), step.begin(), step.end());
        return all;
    }

    void restore() { copy(state, initial); }

    std::string check() const {
        if (solver.elements == Elements::doubles)
            return check_as<double>();
        return solver.elements == Elements::floats ? check_as<float>() : check_as<int>();
    }

    const Solver &solver;
    const size_t size;
    const DeviceArray<double> state{size}, initial{size}, expected{size};

  private:
    template <class T> std::string check_as() const {
        return applications::check_distance(
            reinterpret_cast<const T *>(state.get() + solver.inputs_size),
            reinterpret_cast<const T *>(expected.get() + solver.inputs_size),
            (size - solver.inputs_size) * sizeof(double) / sizeof(T), solver.tolerance);
    }

    void copy(const DeviceArray<double> &to, const DeviceArray<double> &from) const {
        CHECK_CUDA(
            cudaMemcpy(to.get(), from.get(), size * sizeof(double), cudaMemcpyDeviceToDevice));
        CHECK_CUDA(cudaDeviceSynchronize());
    }

    DeviceArray<double> scratch{solver.scratch_size};
    std::map<std::string, std::unique_ptr<loops::Module>> modules;
};

} // namespace bench::solvers

#endif
