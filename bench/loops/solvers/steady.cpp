#include "steady.hpp"

#include "../../applications/device_array.hpp"
#include "../../applications/distance.hpp"
#include "../../applications/measure.hpp"
#include "../../stf_context.hpp"
#include "torch_process.hpp"

#include <algorithm>

namespace bench::solvers {
namespace {

using applications::DeviceArray;

constexpr unsigned warm_up_steps = 120;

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

// An even setting has one step in its graph, and an odd one a whole run.
class ByHand final : public applications::Trial {
  public:
    ByHand(Problem &problem, const std::string &system, unsigned setting)
        : problem(problem), steps(setting % 2 == 0 ? 1 : problem.solver.steps_a_run),
          graph(problem.module_of(system), problem.launches(system, setting / 2, steps)) {}

    void restore() override { problem.restore(); }

    void submit() override {
        for (unsigned step = 0; step < problem.solver.steps_a_run; step += steps)
            graph.launch();
    }

    void wait() override { graph.wait(); }
    std::string check() override { return problem.check(); }

  private:
    Problem &problem;
    unsigned steps; // in the graph
    loops::Chain graph;
};

// The data are frozen between runs, so that the problem may touch the state.
class WithStf final : public applications::Trial {
  public:
    explicit WithStf(Problem &problem)
        : problem(problem), data(problem.solver.wrap(ctx, problem.state.get())) {
        freeze();
    }

    ~WithStf() override {
        unfreeze();
        check_stf(stf_context_destroy(ctx));
    }

    void restore() override {
        problem.restore();
        unfreeze();
        CHECK_CUDA(cudaDeviceSynchronize());
    }

    void submit() override { problem.solver.submit(ctx, data, problem.solver.steps_a_run); }
    void wait() override { check_stf(stf_wait(ctx)); }

    std::string check() override {
        freeze();
        return problem.check();
    }

  private:
    void freeze() {
        stf_view view;
        for (const stf_data datum : data)
            check_stf(stf_data_freeze(ctx, stf_inout(datum), nullptr, &view));
    }

    void unfreeze() {
        for (const stf_data datum : data)
            check_stf(stf_data_unfreeze(ctx, datum, nullptr));
    }

    Problem &problem;
    stf_context *const ctx = create_stf_context(STF_GRAPH_BACKEND);
    std::vector<stf_data> data;
};

} // namespace

std::vector<Result> measure_steady(const Solver &solver, const Names &systems,
                                   const Announce &announce) {
    Names present = systems;
    const auto torch = std::find(present.begin(), present.end(), "torch");
    const bool skips_torch = torch != present.end() && !have_torch();
    if (skips_torch)
        present.erase(torch);

    applications::Schedule schedule;
    schedule.warm_up_runs = std::max(warm_up_steps / solver.iterations_a_run(), 12U);
    Problem problem(solver);
    const auto make = [&](const std::string &system) -> std::unique_ptr<applications::Trial> {
        if (system == "stf")
            return std::make_unique<WithStf>(problem);
        if (system == "torch")
            return start_torch(solver, problem.initial.get(), problem.expected.get(), announce);
        const auto make_with = [&](unsigned setting) {
            return std::make_unique<ByHand>(problem, system, setting);
        };
        return make_with(
            applications::fastest_setting(2 * solver.baselines.at(system).shapes, make_with));
    };
    std::vector<Result> results =
        applications::measure(present, make, solver.iterations_a_run(), announce, schedule);
    if (skips_torch)
        results.push_back({"torch", 0, 0, "skipped: python3 has no PyTorch", ""});
    return results;
}

} // namespace bench::solvers
