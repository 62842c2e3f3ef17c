#include "steady.hpp"

#include "python_process.hpp"
#include "trials.hpp"

#include <algorithm>

namespace bench::solvers {
namespace {

constexpr unsigned warm_up_steps = 120;

class Automatic final : public WithStf {
  public:
    explicit Automatic(Problem &problem) : WithStf(problem, STF_EXECUTE_AUTOMATIC) {}

    void submit() override {
        for (unsigned step = 0; step < problem.solver.steps_a_run; step++)
            problem.solver.record_step(ctx, data);
    }

    void end_warm_up() override { when_warm = counters_of(ctx); }
    std::string note() const override { return describe_misses_since(ctx, when_warm); }

  private:
    stf_counters when_warm = {};
};

std::string what_is_missing(const Solver &solver, const std::string &system) {
    if (system == "stf-python")
        return missing_in_python(solver.python_program[0], system);
    return system == "torch" && !have_torch() ? "python3 has no PyTorch" : "";
}

// A system for which `missing` gives a reason is reported as skipped.
std::vector<Result> measure_present(const Names &systems,
                                    const std::function<std::string(const std::string &)> &missing,
                                    const applications::MakeTrial &make, double units,
                                    const Announce &announce,
                                    const applications::Schedule &schedule) {
    Names present;
    std::vector<Result> skipped;
    for (const std::string &system : systems) {
        announce(system);
        const std::string reason = missing(system);
        if (reason.empty())
            present.push_back(system);
        else
            skipped.push_back({system, 0, 0, "skipped: " + reason, ""});
    }
    std::vector<Result> results = applications::measure(present, make, units, announce, schedule);
    results.insert(results.end(), skipped.begin(), skipped.end());
    return results;
}

} // namespace

std::vector<Result> measure_steady(const Solver &solver, const Names &systems,
                                   const Announce &announce) {
    applications::Schedule schedule;
    schedule.warm_up_runs = std::max(warm_up_steps / solver.iterations_a_run(), 12U);
    Problem problem(solver);
    const auto make = [&](const std::string &system) -> std::unique_ptr<applications::Trial> {
        if (system == "stf")
            return std::make_unique<WithStf>(problem);
        if (system == "stf-automatic")
            return std::make_unique<Automatic>(problem);
        if (system == "torch")
            return start_torch(problem, announce);
        if (system == "stf-python")
            return start_stf_python(problem);
        return std::make_unique<ByHand>(problem, system, fastest_by_hand(problem, system));
    };
    const auto missing = [&](const std::string &system) { return what_is_missing(solver, system); };
    return measure_present(systems, missing, make, solver.iterations_a_run(), announce, schedule);
}

std::vector<Result> measure_in_python(const PythonWorkload &workload, const Names &systems,
                                      const Announce &announce) {
    const auto missing = [&](const std::string &system) {
        return missing_in_python(workload.program, system);
    };
    const auto make = [&](const std::string &system) {
        return start_in_python(workload.program, system, workload.tolerance);
    };
    applications::Schedule schedule;
    schedule.warm_up_runs = 2;
    schedule.turn_runs = 1;
    return measure_present(systems, missing, make, 1, announce, schedule);
}

} // namespace bench::solvers
