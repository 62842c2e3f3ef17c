// The baseline: one iteration's calls, captured into the body of a while node that is built by
// hand.
#include "../../launch_kernel.hpp"
#include "../../loops/launches.hpp"
#include "../cg/glue_kernels.hpp"
#include "../check_libraries.hpp"
#include "../device_array.hpp"
#include "cg_systems.hpp"

namespace bench::cg {
namespace {

using applications::DeviceArray;

// A stream, with a handle and a workspace of its own.
class Lane {
  public:
    Lane() {
        CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        CHECK_CUDA(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
        CHECK_LIBRARY(cublasCreate(&blas));
        CHECK_LIBRARY(cublasSetStream(blas, stream));
        CHECK_LIBRARY(cublasSetWorkspace(blas, workspace.get(), cublas_workspace_bytes));
        CHECK_LIBRARY(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
    }

    ~Lane() {
        CHECK_LIBRARY(cublasDestroy(blas));
        CHECK_CUDA(cudaEventDestroy(event));
        CHECK_CUDA(cudaStreamDestroy(stream));
    }

    void follow(const Lane &other) const {
        if (&other == this)
            return;
        CHECK_CUDA(cudaEventRecord(other.event, other.stream));
        CHECK_CUDA(cudaStreamWaitEvent(stream, other.event, 0));
    }

    cudaStream_t stream = nullptr;
    cublasHandle_t blas = nullptr;

  private:
    cudaEvent_t event = nullptr;
    DeviceArray<char> workspace{cublas_workspace_bytes};
};

class GraphSystem final : public System {
  public:
    GraphSystem(const Vectors &vectors, bool forks)
        : vectors(vectors), n(static_cast<int>(length(vectors))), ap(length(vectors)) {
        CHECK_CUDA(cudaGraphCreate(&graph, 0));
        const loops::While loop = loops::add_while(graph, {});
        CHECK_CUDA(cudaStreamBeginCaptureToGraph(first.stream, loop.body, nullptr, nullptr, 0,
                                                 cudaStreamCaptureModeRelaxed));
        iterate(forks ? second : first, loop.condition);
        cudaGraph_t body = nullptr;
        CHECK_CUDA(cudaStreamEndCapture(first.stream, &body));
        CHECK_CUDA(cudaGraphInstantiate(&executable, graph, 0));
    }

    ~GraphSystem() override {
        CHECK_CUDA(cudaGraphExecDestroy(executable));
        CHECK_CUDA(cudaGraphDestroy(graph));
    }

    void submit(unsigned iterations) override {
        launch_kernel(glue::begin, 1, 1, first.stream, iterations, one.get(), remaining.get());
        CHECK_LIBRARY(cublasDdot(first.blas, n, vectors.r, 1, vectors.r, 1, rr.get()));
        CHECK_CUDA(cudaGraphLaunch(executable, first.stream));
    }

    void wait() override { CHECK_CUDA(cudaStreamSynchronize(first.stream)); }

  private:
    void iterate(const Lane &for_x, cudaGraphConditionalHandle condition) {
        const auto [side, x, r, p] = vectors;
        const unsigned blocks = (n + glue::block_threads - 1) / glue::block_threads;
        launch_kernel(glue::multiply, blocks, glue::block_threads, first.stream, side, p, ap.get());
        CHECK_LIBRARY(cublasDdot(first.blas, n, p, 1, ap.get(), 1, pap.get()));
        launch_kernel(glue::find_alpha, 1, 1, first.stream, rr.get(), pap.get(), alpha.get(),
                      minus_alpha.get());
        for_x.follow(first);
        CHECK_LIBRARY(cublasDaxpy(for_x.blas, n, alpha.get(), p, 1, x, 1));
        CHECK_LIBRARY(cublasDaxpy(first.blas, n, minus_alpha.get(), ap.get(), 1, r, 1));
        CHECK_LIBRARY(cublasDdot(first.blas, n, r, 1, r, 1, next_rr.get()));
        launch_kernel(glue::find_beta_and_count, 1, 1, first.stream, next_rr.get(), rr.get(),
                      beta.get(), remaining.get(), condition);
        first.follow(for_x);
        CHECK_LIBRARY(cublasDscal(first.blas, n, beta.get(), p, 1));
        CHECK_LIBRARY(cublasDaxpy(first.blas, n, one.get(), r, 1, p, 1));
    }

    const Vectors &vectors;
    const int n;
    const DeviceArray<double> ap;
    const DeviceArray<double> rr{1}, next_rr{1}, pap{1}, one{1}, alpha{1}, minus_alpha{1}, beta{1};
    const DeviceArray<unsigned> remaining{1};
    Lane first, second;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
};

} // namespace

std::unique_ptr<System> make_cublas_graph_system(const Vectors &vectors, unsigned setting) {
    return std::make_unique<GraphSystem>(vectors, setting == 1);
}

} // namespace bench::cg
