// The baseline of a graph built by hand: minimal edges, one executable for each set of buffers,
// and a patch for exactly the nodes whose values change.
#include "../check.hpp"
#include "calls.hpp"
#include "edges.hpp"
#include "systems.hpp"

namespace bench::launch {
namespace {

cudaKernelNodeParams kernel_params(const Call &call, void **arguments) {
    return {call.kernel, 1, block_threads, 0, arguments, nullptr};
}

class Graph {
  public:
    explicit Graph(std::vector<Call> calls) : calls(std::move(calls)) {}
    Graph(const Graph &) = delete;
    Graph &operator=(const Graph &) = delete;

    ~Graph() {
        if (is_built()) {
            CHECK_CUDA(cudaGraphExecDestroy(executable));
            CHECK_CUDA(cudaGraphDestroy(graph));
        }
    }

    bool is_built() const { return executable != nullptr; }

    void build(const Edges &edges) {
        CHECK_CUDA(cudaGraphCreate(&graph, 0));
        nodes.reserve(calls.size());
        std::vector<cudaGraphNode_t> ends; // a call's copy if it has one, or else its node
        ends.reserve(calls.size());
        std::vector<cudaGraphNode_t> after;
        for (size_t index = 0; index < calls.size(); index++) {
            after.clear();
            for (const std::uint32_t earlier : edges[index])
                after.push_back(ends[earlier]);
            nodes.push_back(add_call(calls[index], after));
            ends.push_back(add_copy(calls[index].copy, nodes.back()));
        }
        CHECK_CUDA(cudaGraphInstantiate(&executable, graph, 0));
    }

    // Host tasks keep their values.
    void set_value(size_t index, Word value) {
        Call &call = calls[index];
        if (call.kernel == nullptr)
            return;
        call.value = value;
        if (!is_built())
            return;
        auto arguments = kernel_arguments(call);
        const cudaKernelNodeParams params = kernel_params(call, arguments.data());
        CHECK_CUDA(cudaGraphExecKernelNodeSetParams(executable, nodes[index], &params));
    }

    void launch(cudaStream_t stream) { CHECK_CUDA(cudaGraphLaunch(executable, stream)); }

  private:
    cudaGraphNode_t add_call(Call &call, const std::vector<cudaGraphNode_t> &after) {
        cudaGraphNode_t node = nullptr;
        if (call.kernel != nullptr) {
            auto arguments = kernel_arguments(call);
            const cudaKernelNodeParams params = kernel_params(call, arguments.data());
            CHECK_CUDA(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &params));
        } else {
            const cudaHostNodeParams params = {run_host_call, &call};
            CHECK_CUDA(cudaGraphAddHostNode(&node, graph, after.data(), after.size(), &params));
        }
        return node;
    }

    cudaGraphNode_t add_copy(const Copy &copy, cudaGraphNode_t after) {
        if (copy.bytes == 0)
            return after;
        cudaGraphNode_t node = nullptr;
        CHECK_CUDA(cudaGraphAddMemcpyNode1D(&node, graph, &after, 1, copy.target, copy.source,
                                            copy.bytes, copy.direction));
        return node;
    }

    std::vector<Call> calls;
    std::vector<cudaGraphNode_t> nodes;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
};

class GraphSystem final : public System {
  public:
    GraphSystem(const Program &program, const Addresses &addresses)
        : program(program), edges(minimal_edges(program.tasks, set_size(program))) {
        CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        for (unsigned set = 0; set < program.sets; set++)
            graphs.push_back(std::make_unique<Graph>(
                make_calls(program, program.tasks, &addresses[set_start(program, set)])));

        Graph primer(make_calls(program, program.primer, addresses.data()));
        primer.build(minimal_edges(program.primer, primer_buffers));
        primer.launch(stream);
        wait();
    }

    ~GraphSystem() override { CHECK_CUDA(cudaStreamDestroy(stream)); }

    void submit(unsigned epoch) override {
        Graph &graph = *graphs[epoch % program.sets];
        const size_t end = program.first_changing + program.changing_count;
        for (size_t index = program.first_changing; index < end; index++)
            graph.set_value(index, kernel_value(program, index, epoch));
        if (!graph.is_built())
            graph.build(edges);
        graph.launch(stream);
    }

    void wait() override { CHECK_CUDA(cudaStreamSynchronize(stream)); }

  private:
    const Program &program;
    const Edges edges;
    cudaStream_t stream = nullptr;
    std::vector<std::unique_ptr<Graph>> graphs;
};

} // namespace

std::unique_ptr<System> make_graph_system(const Program &program, const Addresses &addresses) {
    return std::make_unique<GraphSystem>(program, addresses);
}

} // namespace bench::launch
