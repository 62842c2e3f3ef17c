#include "cases.hpp"

#include "../../cudastf_module.hpp"
#include "../blas/cg_systems.hpp"
#include "../measure.hpp"
#include "problem.hpp"
#include "systems.hpp"

#include <algorithm>

namespace bench::cg {
namespace {

constexpr unsigned sides[] = {256, 1024, 2048};
constexpr unsigned loop_iterations = 1000;

// A run is long, and is itself an average.
constexpr applications::Schedule schedule = {warm_up_runs, 5, 1, 0};

std::unique_ptr<System> make_cudastf_system(const Vectors &vectors, unsigned setting) {
    return (*static_cast<MakeSystem **>(cudastf_symbol("cg_cudastf_graph")))(vectors, setting);
}

struct Entrant {
    const char *name;
    MakeSystem *make;
    unsigned settings;
    bool built = true;
};

using Entrants = std::vector<Entrant>;

const Entrants loop_entrants = {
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
        const std::string wrong = count == problem.iterations() ? problem.check() : "";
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

std::vector<Result> run(Problem &problem, const Entrants &entrants, const Names &names,
                        const Announce &announce) {
    const auto make = [&](const std::string &name) {
        const auto entrant = std::find_if(entrants.begin(), entrants.end(),
                                          [&](const Entrant &each) { return each.name == name; });
        return std::make_unique<Solve>(problem, entrant->make, fastest_setting(problem, *entrant),
                                       problem.iterations());
    };
    return applications::measure(names, make, problem.iterations(), announce, schedule);
}

Case case_of(const std::string &workload, unsigned side, unsigned iterations,
             const Entrants &entrants) {
    Case each;
    each.workload = workload;
    each.scenario = "steady";
    for (const Entrant &entrant : entrants) {
        if (entrant.built)
            each.systems.emplace_back(entrant.name);
    }
    each.run = [=](const Names &names, const Announce &announce) {
        Problem problem(side, iterations);
        return run(problem, entrants, names, announce);
    };
    return each;
}

} // namespace

std::vector<Case> cases() {
    std::vector<Case> all;
    for (const unsigned side : sides)
        all.push_back(case_of("cg-" + std::to_string(side), side, loop_iterations, loop_entrants));
    return all;
}

#if BENCH_HAVE_LINEAR_ALGEBRA
Case cublas_case() {
    // x is then still moving, so the check notices a while that ends one iteration off.
    constexpr unsigned iterations = 400;
    return case_of("cg-cublas", 256, iterations,
                   {{"stf", make_cublas_stf_system, 1}, {"graph", make_cublas_graph_system, 2}});
}
#endif

} // namespace bench::cg
