#include "cases.hpp"

#include "../../cudastf_module.hpp"
#include "../measure.hpp"
#include "problem.hpp"
#include "systems.hpp"

#include <algorithm>

namespace bench::cg {
namespace {

constexpr unsigned sides[] = {256, 1024, 2048};
constexpr unsigned iterations = 1000;

// A run is long, and is itself an average.
constexpr applications::Schedule schedule = {warm_up_runs, 5, 1, 0};

std::unique_ptr<System> make_cudastf_system(const Vectors &vectors, unsigned setting) {
    return (*static_cast<MakeSystem **>(cudastf_symbol("cg_cudastf_graph")))(vectors, setting);
}

constexpr struct Entrant {
    const char *name;
    MakeSystem *make;
    unsigned settings;
    bool built = true;
} entrants[] = {
    {"stf", make_stf_system, 1},
    {"graph", make_graph_system, 2 * shape_count},
    {"fused", make_fused_system, shape_count},
    {"resident", make_resident_system, shape_count},
    {"cudastf-graph", make_cudastf_system, std::size(cudastf_epoch_iterations), have_cudastf},
};

class Solve final : public applications::Trial {
  public:
    Solve(Problem &problem, MakeSystem *make, unsigned setting, unsigned count)
        : problem(problem), system(make(problem.vectors(), setting)), count(count) {}

    void restore() override {
        problem.restore();
        system->take_vectors();
        CHECK_CUDA(cudaDeviceSynchronize());
    }

    void submit() override { system->submit(count); }

    void wait() override { system->wait(); }

    std::string check() override {
        system->return_vectors();
        const std::string misuse = system->check_counters();
        const std::string wrong = count == iterations ? problem.check() : "";
        return wrong.empty() ? misuse : wrong;
    }

  private:
    Problem &problem;
    std::unique_ptr<System> system;
    unsigned count;
};

unsigned fastest_setting(Problem &problem, const Entrant &entrant) {
    return applications::fastest_setting(entrant.settings, [&](unsigned setting) {
        return std::make_unique<Solve>(problem, entrant.make, setting, batch_iterations);
    });
}

std::vector<Result> run(unsigned side, const Names &names, const Announce &announce) {
    Problem problem(side, iterations);
    const auto make = [&](const std::string &name) {
        const Entrant *entrant =
            std::find_if(std::begin(entrants), std::end(entrants),
                         [&](const Entrant &each) { return each.name == name; });
        return std::make_unique<Solve>(problem, entrant->make, fastest_setting(problem, *entrant),
                                       iterations);
    };
    return applications::measure(names, make, iterations, announce, schedule);
}

} // namespace

std::vector<Case> cases() {
    std::vector<Case> all;
    for (const unsigned side : sides) {
        Case each;
        each.workload = "cg-" + std::to_string(side);
        each.scenario = "steady";
        for (const Entrant &entrant : entrants) {
            if (entrant.built)
                each.systems.emplace_back(entrant.name);
        }
        each.run = [side](const Names &names, const Announce &announce) {
            return run(side, names, announce);
        };
        all.push_back(std::move(each));
    }
    return all;
}

} // namespace bench::cg
