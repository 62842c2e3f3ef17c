// The baselines: a hand-built graph of one call, whose kernels alternate between two buffers.
#include "../device_array.hpp"
#include "kernels.hpp"
#include "system.hpp"

namespace bench::elementwise {
namespace {

unsigned count_blocks(Shape shape, unsigned count) {
    int multiprocessors = 0;
    CHECK_CUDA(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    const unsigned tile = shape.threads * shape.loads;
    return shape.blocks_a_multiprocessor != 0 ? multiprocessors * shape.blocks_a_multiprocessor
                                              : (count + tile - 1) / tile;
}

class GraphSystem final : public System {
  public:
    GraphSystem(const Operands &operands, Shape shape, bool fused)
        : shape(shape), count(operands.length / 4), buffers(fused ? 1 : 2 * count) {
        CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        CHECK_CUDA(cudaGraphCreate(&graph, 0));
        const std::vector<Kernel *> chain = chain_of(shape, fused);
        const auto *from = reinterpret_cast<const float4 *>(operands.x);
        for (size_t i = 0; i < chain.size(); i++) {
            float4 *to = i + 1 < chain.size() ? buffers.get() + i % 2 * count
                                              : reinterpret_cast<float4 *>(operands.y);
            append(chain[i], from, to);
            from = to;
        }
        CHECK_CUDA(cudaGraphInstantiate(&executable, graph, 0));
    }

    ~GraphSystem() override {
        CHECK_CUDA(cudaGraphExecDestroy(executable));
        CHECK_CUDA(cudaGraphDestroy(graph));
        CHECK_CUDA(cudaStreamDestroy(stream));
    }

    void call() override { CHECK_CUDA(cudaGraphLaunch(executable, stream)); }

    void wait() override { CHECK_CUDA(cudaStreamSynchronize(stream)); }

  private:
    void append(Kernel *kernel, const float4 *from, float4 *to) {
        void *arguments[] = {&from, &to, &count};
        cudaKernelNodeParams params = {};
        params.func = reinterpret_cast<void *>(kernel);
        params.gridDim = count_blocks(shape, count);
        params.blockDim = shape.threads;
        params.kernelParams = arguments;
        cudaGraphNode_t node = nullptr;
        CHECK_CUDA(cudaGraphAddKernelNode(&node, graph, last.data(), last.size(), &params));
        last = {node};
    }

    Shape shape;
    unsigned count;
    applications::DeviceArray<float4> buffers;
    cudaStream_t stream = nullptr;
    cudaGraph_t graph = nullptr;
    std::vector<cudaGraphNode_t> last; // none or one
    cudaGraphExec_t executable = nullptr;
};

} // namespace

std::unique_ptr<System> make_graph_system(const Operands &operands, unsigned setting) {
    return std::make_unique<GraphSystem>(operands, shapes[setting], false);
}

std::unique_ptr<System> make_fused_system(const Operands &operands, unsigned setting) {
    return std::make_unique<GraphSystem>(operands, shapes[setting], true);
}

} // namespace bench::elementwise
