#include "launches.hpp"

#include "../check.hpp"

namespace bench::loops {
namespace {

// CUDA only reads the arguments, though it takes pointers to non-const.
std::vector<void *> pointers_to_arguments(const Launch &launch) {
    std::vector<void *> pointers;
    pointers.reserve(launch.arguments.size());
    for (const Argument &argument : launch.arguments)
        pointers.push_back(const_cast<std::uint64_t *>(&argument.bits));
    return pointers;
}

} // namespace

void launch_all(const Module &module, const std::vector<Launch> &launches, cudaStream_t stream) {
    for (const Launch &launch : launches) {
        CHECK_CUDA(cudaLaunchKernel(module.kernel(launch.kernel), launch.grid, launch.block,
                                    pointers_to_arguments(launch).data(), 0, stream));
    }
}

Chain::Chain(const Module &module, const std::vector<Launch> &launches) {
    CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK_CUDA(cudaGraphCreate(&graph, 0));
    std::vector<cudaGraphNode_t> last; // none or one
    for (const Launch &launch : launches) {
        std::vector<void *> arguments = pointers_to_arguments(launch);
        cudaKernelNodeParams params = {};
        params.func = module.kernel(launch.kernel);
        params.gridDim = launch.grid;
        params.blockDim = launch.block;
        params.kernelParams = arguments.data();
        cudaGraphNode_t node = nullptr;
        CHECK_CUDA(cudaGraphAddKernelNode(&node, graph, last.data(), last.size(), &params));
        last = {node};
    }
    CHECK_CUDA(cudaGraphInstantiate(&executable, graph, 0));
}

Chain::~Chain() {
    CHECK_CUDA(cudaGraphExecDestroy(executable));
    CHECK_CUDA(cudaGraphDestroy(graph));
    CHECK_CUDA(cudaStreamDestroy(stream));
}

void Chain::launch() {
    CHECK_CUDA(cudaGraphLaunch(executable, stream));
}

void Chain::wait() {
    CHECK_CUDA(cudaStreamSynchronize(stream));
}

} // namespace bench::loops
