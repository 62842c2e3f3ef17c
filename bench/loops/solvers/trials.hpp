// A run of a solver's steps, by hand and with stf.
#ifndef BENCH_SOLVERS_TRIALS_HPP
#define BENCH_SOLVERS_TRIALS_HPP

#include "../../applications/measure.hpp"
#include "../../stf_context.hpp"
#include "problem.hpp"

namespace bench::solvers {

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

    cudaStream_t stream() const { return graph.own_stream(); }

  private:
    Problem &problem;
    unsigned steps; // in the graph
    loops::Chain graph;
};

inline unsigned fastest_by_hand(Problem &problem, const std::string &system) {
    return applications::fastest_setting(
        2 * problem.solver.baselines.at(system).shapes,
        [&](unsigned setting) { return std::make_unique<ByHand>(problem, system, setting); });
}

// The data are frozen between runs, so that the problem may touch the state.
class WithStf : public applications::Trial {
  public:
    explicit WithStf(Problem &problem, stf_execution execution = STF_EXECUTE_DEFERRED)
        : problem(problem), ctx(create_stf_context(STF_GRAPH_BACKEND, execution)),
          data(problem.solver.wrap(ctx, problem.state.get())) {
        freeze_all(ctx, data);
    }

    ~WithStf() override {
        unfreeze_all(ctx, data);
        check_stf(stf_context_destroy(ctx));
    }

    void restore() override {
        problem.restore();
        unfreeze_all(ctx, data);
        CHECK_CUDA(cudaDeviceSynchronize());
    }

    void submit() override { problem.solver.submit(ctx, data, problem.solver.steps_a_run); }
    void wait() override { check_stf(stf_wait(ctx)); }

    std::string check() override {
        freeze_all(ctx, data);
        return check_frozen();
    }

  protected:
    virtual std::string check_frozen() { return problem.check(); }

    Problem &problem;
    stf_context *const ctx;
    const std::vector<stf_data> data;
};

} // namespace bench::solvers

#endif
