// A graph that is built by hand from this folder's kernels.
#ifndef BENCH_ENGINE_GRAPH_HPP
#define BENCH_ENGINE_GRAPH_HPP

#include "../launch_kernel.hpp"
#include "kernels.hpp"

#include <vector>

namespace bench::engine {

using Nodes = std::vector<cudaGraphNode_t>;

class Graph {
  public:
    Graph() { CHECK_CUDA(cudaGraphCreate(&graph, 0)); }
    Graph(const Graph &) = delete;
    Graph &operator=(const Graph &) = delete;

    // The graph must have been instantiated.
    ~Graph() {
        CHECK_CUDA(cudaGraphExecDestroy(executable));
        CHECK_CUDA(cudaGraphDestroy(graph));
    }

    template <class... Params>
    cudaGraphNode_t add_kernel(const Nodes &parents, void (*kernel)(Params...),
                               ArgumentFor<Params>... arguments) {
        void *pointers[] = {&arguments...};
        const cudaKernelNodeParams params = params_of(reinterpret_cast<void *>(kernel), pointers);
        cudaGraphNode_t node = nullptr;
        CHECK_CUDA(cudaGraphAddKernelNode(&node, graph, parents.data(), parents.size(), &params));
        return node;
    }

    void add_download(cudaGraphNode_t parent, Word *pinned, const Word *word) {
        cudaGraphNode_t node = nullptr;
        CHECK_CUDA(cudaGraphAddMemcpyNode1D(&node, graph, &parent, 1, pinned, word, sizeof *word,
                                            cudaMemcpyDeviceToHost));
    }

    void instantiate() { CHECK_CUDA(cudaGraphInstantiate(&executable, graph, 0)); }

    template <class... Params>
    void patch(cudaGraphNode_t node, void (*kernel)(Params...), ArgumentFor<Params>... arguments) {
        void *pointers[] = {&arguments...};
        const cudaKernelNodeParams params = params_of(reinterpret_cast<void *>(kernel), pointers);
        CHECK_CUDA(cudaGraphExecKernelNodeSetParams(executable, node, &params));
    }

    void launch(cudaStream_t stream) { CHECK_CUDA(cudaGraphLaunch(executable, stream)); }

  private:
    static cudaKernelNodeParams params_of(void *kernel, void **arguments) {
        return {kernel, 1, block_threads, 0, arguments, nullptr};
    }

    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
};

} // namespace bench::engine

#endif
