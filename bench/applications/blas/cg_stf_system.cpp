// stf, with a pure stream task for each cuBLAS call, in a while that is recorded anew for every
// run.
#include "../cg/glue_kernels.hpp"
#include "../cg/with_stf.hpp"
#include "../check_libraries.hpp"
#include "cg_systems.hpp"

namespace bench::cg {
namespace {

// Every task's first two arguments are the handle and the workspace.
cublasHandle_t bind(const stf_host_call *call) {
    cublasHandle_t blas = stf_host_value(call, 0, cublasHandle_t);
    CHECK_LIBRARY(cublasSetStream(blas, call->stream));
    CHECK_LIBRARY(
        cublasSetWorkspace(blas, stf_host_pointer(call, 1, void), stf_host_count(call, 1)));
    return blas;
}

// Every task's fourth argument is a vector.
int length_of(const stf_host_call *call) {
    return static_cast<int>(stf_host_count(call, 3));
}

int dot(const stf_host_call *call) {
    return cublasDdot(bind(call), length_of(call), stf_host_pointer(call, 2, const double), 1,
                      stf_host_pointer(call, 3, const double), 1,
                      stf_host_pointer(call, 4, double));
}

int axpy(const stf_host_call *call) {
    return cublasDaxpy(bind(call), length_of(call), stf_host_pointer(call, 2, const double),
                       stf_host_pointer(call, 3, const double), 1,
                       stf_host_pointer(call, 4, double), 1);
}

int scale(const stf_host_call *call) {
    return cublasDscal(bind(call), length_of(call), stf_host_pointer(call, 2, const double),
                       stf_host_pointer(call, 3, double), 1);
}

// A base class, so that the handle outlives the context and the graphs that it has captured.
class WithCublas {
  public:
    WithCublas() {
        CHECK_LIBRARY(cublasCreate(&handle));
        CHECK_LIBRARY(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
    }
    WithCublas(const WithCublas &) = delete;
    WithCublas &operator=(const WithCublas &) = delete;
    ~WithCublas() { CHECK_LIBRARY(cublasDestroy(handle)); }

  protected:
    cublasHandle_t handle = nullptr;
};

class StfSystem final : WithCublas, public WithStf {
  public:
    explicit StfSystem(const Vectors &vectors) : WithStf(vectors), side(vectors.side) {}

    void submit(unsigned iterations) override {
        const auto blas = stf_value(cublasHandle_t, handle);
        const auto workspace = stf_scratch(cublas_workspace_bytes);
        const auto scalar = [&] { return stf_data_scalar(ctx, sizeof(double)); };
        const stf_data rr = scalar(), next_rr = scalar(), pap = scalar(), one = scalar();
        const stf_data alpha = scalar(), minus_alpha = scalar(), beta = scalar();
        const stf_data go_on = stf_data_scalar(ctx, sizeof(unsigned));
        const stf_data ap = stf_data_create(ctx, size_t{side} * side, sizeof(double));

        stf_kernel(ctx, glue::begin, stf_grid(1, 1), stf_value(unsigned, iterations), stf_out(one),
                   stf_out(go_on));
        stf_stream_pure(ctx, dot, blas, workspace, stf_in(r), stf_in(r), stf_out(rr));
        stf_while(ctx, go_on, iterations) {
            stf_kernel(ctx, glue::multiply, stf_grid_for(size_t{side} * side, glue::block_threads),
                       stf_value(unsigned, side), stf_in(p), stf_out(ap));
            stf_stream_pure(ctx, dot, blas, workspace, stf_in(p), stf_in(ap), stf_out(pap));
            stf_kernel(ctx, glue::find_alpha, stf_grid(1, 1), stf_in(rr), stf_in(pap),
                       stf_out(alpha), stf_out(minus_alpha));
            stf_stream_pure(ctx, axpy, blas, workspace, stf_in(alpha), stf_in(p), stf_inout(x));
            stf_stream_pure(ctx, axpy, blas, workspace, stf_in(minus_alpha), stf_in(ap),
                            stf_inout(r));
            stf_stream_pure(ctx, dot, blas, workspace, stf_in(r), stf_in(r), stf_out(next_rr));
            stf_kernel(ctx, glue::find_beta, stf_grid(1, 1), stf_in(next_rr), stf_inout(rr),
                       stf_out(beta), stf_out(go_on));
            stf_stream_pure(ctx, scale, blas, workspace, stf_in(beta), stf_inout(p));
            stf_stream_pure(ctx, axpy, blas, workspace, stf_in(one), stf_in(r), stf_inout(p));
        }
        for (const stf_data data : {rr, next_rr, pap, one, alpha, minus_alpha, beta, go_on, ap})
            check_stf(stf_data_destroy(ctx, data));
        check_stf(stf_submit(ctx));
    }

    std::string check_counters() override { return check_one_miss(ctx); }

  private:
    unsigned side;
};

} // namespace

std::unique_ptr<System> make_cublas_stf_system(const Vectors &vectors, unsigned /*setting*/) {
    return std::make_unique<StfSystem>(vectors);
}

} // namespace bench::cg
