// cuBLAS, with a workspace, and with the dot product left on the device so that no call waits.
#include "../check_libraries.hpp"
#include "../device_array.hpp"
#include "system.hpp"

namespace bench::blas {
namespace {

constexpr size_t workspace_bytes = size_t{32} << 20;

class CublasSystem final : public System {
  public:
    explicit CublasSystem(const Operands &operands) : operands(operands) {
        CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        CHECK_LIBRARY(cublasCreate(&handle));
        CHECK_LIBRARY(cublasSetStream(handle, stream));
        CHECK_LIBRARY(cublasSetWorkspace(handle, workspace.get(), workspace_bytes));
    }

    ~CublasSystem() override {
        CHECK_LIBRARY(cublasDestroy(handle));
        CHECK_CUDA(cudaStreamDestroy(stream));
    }

    void call(Routine routine) override {
        const int n = static_cast<int>(operands.length);
        if (routine == Routine::axpy) {
            CHECK_LIBRARY(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST));
            CHECK_LIBRARY(cublasDaxpy(handle, n, &operands.a, operands.x, 1, operands.y, 1));
        } else {
            CHECK_LIBRARY(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
            CHECK_LIBRARY(cublasDdot(handle, n, operands.x, 1, operands.y, 1, operands.sum));
        }
    }

    void wait() override { CHECK_CUDA(cudaStreamSynchronize(stream)); }

  private:
    const Operands &operands;
    applications::DeviceArray<char> workspace{workspace_bytes};
    cudaStream_t stream = nullptr;
    cublasHandle_t handle = nullptr;
};

} // namespace

std::unique_ptr<System> make_cublas_system(const Operands &operands) {
    return std::make_unique<CublasSystem>(operands);
}

} // namespace bench::blas
