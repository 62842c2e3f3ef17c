#include "steady.hpp"

#include "torch_process.hpp"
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
        if (system == "stf-automatic")
            return std::make_unique<Automatic>(problem);
        if (system == "torch")
            return start_torch(solver, problem.initial.get(), problem.expected.get(), announce);
        return std::make_unique<ByHand>(problem, system, fastest_by_hand(problem, system));
    };
    std::vector<Result> results =
        applications::measure(present, make, solver.iterations_a_run(), announce, schedule);
    if (skips_torch)
        results.push_back({"torch", 0, 0, "skipped: python3 has no PyTorch", ""});
    return results;
}

} // namespace bench::solvers
