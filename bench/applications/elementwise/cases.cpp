#include "cases.hpp"

#include "../device_array.hpp"
#include "../distance.hpp"
#include "../measure.hpp"
#include "../random_fill.hpp"
#include "kernels.hpp"
#include "steps.hpp"
#include "system.hpp"

#include <algorithm>

namespace bench::elementwise {
namespace {

constexpr size_t length = size_t{1} << 26;
constexpr size_t bytes = length * sizeof(float);

// Fused multiply-adds account for about 1e-7, and one element that is 0 for 2e-5 or more.
constexpr double tolerance = 1e-6;

constexpr applications::Schedule schedule = {warm_up_runs, 7, 2, 0};

constexpr struct Entrant {
    const char *name;
    MakeSystem *make;
    unsigned settings;
} entrants[] = {
    {"stf", make_stf_system, 1},
    {"graph", make_graph_system, shape_count},
    {"fused", make_fused_system, shape_count},
};

// The operands, and what the host makes of them.
class Problem {
  public:
    Problem() {
        applications::random_fill(x.get(), length);
        std::vector<float> elements(length);
        CHECK_CUDA(cudaMemcpy(elements.data(), x.get(), bytes, cudaMemcpyDeviceToHost));
        for (float &element : elements)
            element = apply_steps<0, step_count>(element);
        CHECK_CUDA(cudaMemcpy(expected.get(), elements.data(), bytes, cudaMemcpyHostToDevice));
    }

    const Operands &operands() const { return addresses; }

    // Every element of y becomes a NaN, so one that a run leaves out fails the check.
    void restore() {
        CHECK_CUDA(cudaMemset(y.get(), 0xff, bytes));
        CHECK_CUDA(cudaDeviceSynchronize());
    }

    std::string check() const {
        return applications::check_distance(y.get(), expected.get(), length, tolerance);
    }

  private:
    applications::DeviceArray<float> x{length}, y{length}, expected{length};
    Operands addresses = {length, x.get(), y.get()};
};

class Calls final : public applications::Trial {
  public:
    Calls(Problem &problem, MakeSystem *make, unsigned setting)
        : problem(problem), system(make(problem.operands(), setting)) {}

    void restore() override {
        problem.restore();
        system->take_operands();
        CHECK_CUDA(cudaDeviceSynchronize());
    }

    void submit() override {
        for (unsigned call = 0; call < calls_a_run; call++)
            system->call();
    }

    void wait() override { system->wait(); }

    std::string check() override {
        system->return_operands();
        const std::string misuse = system->check_counters();
        const std::string wrong = problem.check();
        return wrong.empty() ? misuse : wrong;
    }

  private:
    Problem &problem;
    std::unique_ptr<System> system;
};

std::vector<Result> run(const Names &names, const Announce &announce) {
    Problem problem;
    const auto make = [&](const std::string &name) {
        const Entrant *entrant =
            std::find_if(std::begin(entrants), std::end(entrants),
                         [&](const Entrant &each) { return each.name == name; });
        const auto make_with = [&](unsigned setting) {
            return std::make_unique<Calls>(problem, entrant->make, setting);
        };
        return make_with(applications::fastest_setting(entrant->settings, make_with));
    };
    return applications::measure(names, make, calls_a_run, announce, schedule);
}

} // namespace

std::vector<Case> cases() {
    Case each;
    each.workload = "elementwise";
    each.scenario = "steady";
    for (const Entrant &entrant : entrants)
        each.systems.emplace_back(entrant.name);
    each.run = run;
    return {each};
}

} // namespace bench::elementwise
