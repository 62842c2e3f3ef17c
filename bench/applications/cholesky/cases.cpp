#include "cases.hpp"

#include "../../cudastf_module.hpp"
#include "../measure.hpp"
#include "problem.hpp"
#include "systems.hpp"

#include <algorithm>

namespace bench::cholesky {
namespace {

constexpr size_t orders[] = {4096, 8192, 16384};

std::unique_ptr<System> make_cudastf_system(const Matrix &matrix) {
    return (*static_cast<MakeSystem **>(cudastf_symbol("cholesky_cudastf_stream")))(matrix);
}

constexpr struct Entrant {
    const char *name;
    MakeSystem *make;
    bool built = true;
} entrants[] = {
    {"stf", make_stf_system},
    {"graph", make_graph_system},
    {"stream", make_stream_system},
    {"cusolver", make_cusolver_system},
    {"cudastf-stream", make_cudastf_system, have_cudastf},
};

class Factorisation final : public applications::Trial {
  public:
    Factorisation(Problem &problem, MakeSystem *make)
        : problem(problem), system(make(problem.matrix())) {}

    void restore() override {
        problem.restore();
        system->take_matrix();
        CHECK_CUDA(cudaDeviceSynchronize());
    }

    void submit() override { system->submit(); }
    void wait() override { system->wait(); }

    std::string check() override {
        system->return_matrix();
        const std::string wrong = problem.check(system->potrf_calls());
        return wrong.empty() ? system->check_cache() : wrong;
    }

  private:
    Problem &problem;
    std::unique_ptr<System> system;
};

std::vector<Result> run(size_t order, const Names &names, const Announce &announce) {
    Problem problem(order);
    const auto make = [&](const std::string &name) {
        const Entrant *entrant =
            std::find_if(std::begin(entrants), std::end(entrants),
                         [&](const Entrant &each) { return each.name == name; });
        return std::make_unique<Factorisation>(problem, entrant->make);
    };
    return applications::measure(names, make, 1, announce);
}

} // namespace

std::vector<Case> cases() {
    std::vector<Case> all;
    for (const size_t order : orders) {
        Case each;
        each.workload = "cholesky-" + std::to_string(order);
        each.scenario = "steady";
        for (const Entrant &entrant : entrants) {
            if (entrant.built)
                each.systems.emplace_back(entrant.name);
        }
        each.run = [order](const Names &names, const Announce &announce) {
            return run(order, names, announce);
        };
        all.push_back(std::move(each));
    }
    return all;
}

} // namespace bench::cholesky
