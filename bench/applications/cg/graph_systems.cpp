// The baselines of a graph that is built by hand. It holds a batch of iterations, and is launched
// once for each batch.
#include "systems.hpp"

#include <vector>

namespace bench::cg {
namespace {

using Nodes = std::vector<cudaGraphNode_t>;

enum class Form { chain, dag, fused };

class GraphSystem final : public ByHand {
  public:
    GraphSystem(const Vectors &vectors, Shape shape, Form form)
        : ByHand(vectors, shape, form == Form::fused ? multiply_and_dot : multiply) {
        CHECK_CUDA(cudaGraphCreate(&graph, 0));
        if (form == Form::chain)
            add_chain();
        else if (form == Form::dag)
            add_dag();
        else
            add_fused();
        CHECK_CUDA(cudaGraphInstantiate(&executable, graph, 0));
    }

    ~GraphSystem() override {
        CHECK_CUDA(cudaGraphExecDestroy(executable));
        CHECK_CUDA(cudaGraphDestroy(graph));
    }

    void submit(unsigned iterations) override {
        unsigned before_first = 1;
        void *arguments[] = {&state, &before_first};
        CHECK_CUDA(cudaLaunchKernel(reinterpret_cast<void *>(dot_r_r), blocks, threads, arguments,
                                    0, stream));
        for (unsigned done = 0; done < iterations; done += batch_iterations)
            CHECK_CUDA(cudaGraphLaunch(executable, stream));
    }

  private:
    cudaGraphNode_t add(Step *step, const Nodes &parents, unsigned current = 0) {
        void *arguments[] = {&state, &current};
        cudaKernelNodeParams params = {};
        params.func = reinterpret_cast<void *>(step);
        params.gridDim = step == keep_rr ? 1 : blocks;
        params.blockDim = step == keep_rr ? 1 : threads;
        params.kernelParams = arguments;
        cudaGraphNode_t node = nullptr;
        CHECK_CUDA(cudaGraphAddKernelNode(&node, graph, parents.data(), parents.size(), &params));
        return node;
    }

    void add_chain() {
        Nodes last;
        for (unsigned iteration = 0; iteration < batch_iterations; iteration++) {
            for (Step *step : {multiply, dot_p_ap, update_x, update_r, dot_r_r, update_p, keep_rr})
                last = {add(step, last)};
        }
    }

    // Only the edges that are needed: update_x and keep_rr run beside other steps.
    void add_dag() {
        Nodes p, rr;
        for (unsigned iteration = 0; iteration < batch_iterations; iteration++) {
            Nodes alpha = rr;
            alpha.push_back(add(dot_p_ap, {add(multiply, p)}));
            cudaGraphNode_t next_rr = add(dot_r_r, {add(update_r, alpha)});
            p = {add(update_p, {next_rr, add(update_x, alpha)})};
            rr = {add(keep_rr, p)};
        }
    }

    void add_fused() {
        static_assert(batch_iterations % 2 == 0, "each launch starts from the first rr");
        Nodes last;
        for (unsigned iteration = 0; iteration < batch_iterations; iteration++) {
            for (Step *step : {multiply_and_dot, update_x_r_and_dot, update_p_and_keep_rr})
                last = {add(step, last, iteration % 2)};
        }
    }

    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
};

} // namespace

std::unique_ptr<System> make_graph_system(const Vectors &vectors, unsigned setting) {
    return std::make_unique<GraphSystem>(vectors, shapes[setting % shape_count],
                                         setting < shape_count ? Form::chain : Form::dag);
}

std::unique_ptr<System> make_fused_system(const Vectors &vectors, unsigned setting) {
    return std::make_unique<GraphSystem>(vectors, shapes[setting], Form::fused);
}

} // namespace bench::cg
