// The two baselines on one stream: the tiles' calls in program order, and one call for the whole.
#include "../device_array.hpp"
#include "libraries.hpp"
#include "systems.hpp"

#include <algorithm>

namespace bench::cholesky {
namespace {

class StreamSystem final : public System {
  public:
    StreamSystem(const Matrix &matrix, size_t block_order, std::vector<Task> tasks)
        : matrix(matrix), tasks(std::move(tasks)), libraries(block_order, matrix.order),
          workspace(libraries.workspace_bytes()) {
        CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        libraries.bind(Kind::potrf, stream, workspace.get());
        libraries.bind(Kind::gemm, stream, workspace.get());
    }

    ~StreamSystem() override { CHECK_CUDA(cudaStreamDestroy(stream)); }

    void submit() override {
        for (const Task &task : tasks)
            libraries.call(task.kind, operands_of(matrix, task));
    }

    void wait() override { CHECK_CUDA(cudaStreamSynchronize(stream)); }

    size_t potrf_calls() const override {
        return std::count_if(tasks.begin(), tasks.end(),
                             [](const Task &task) { return task.kind == Kind::potrf; });
    }

  private:
    const Matrix &matrix;
    const std::vector<Task> tasks;
    Libraries libraries;
    applications::DeviceArray<char> workspace;
    cudaStream_t stream = nullptr;
};

} // namespace

std::unique_ptr<System> make_stream_system(const Matrix &matrix) {
    return std::make_unique<StreamSystem>(matrix, tile_order(matrix), make_tasks());
}

std::unique_ptr<System> make_cusolver_system(const Matrix &matrix) {
    const Task whole = {Kind::potrf, {0, 0}};
    return std::make_unique<StreamSystem>(matrix, matrix.order, std::vector<Task>{whole});
}

} // namespace bench::cholesky
