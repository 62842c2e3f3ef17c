/* What the examples in the docs and the headers take for granted. IN_page says whose this is. */
#include <cuda_runtime_api.h>
#include <stf/stf.h>

#include <inttypes.h>
#include <stdio.h>

#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>
extern cublasHandle_t blas;
#endif

extern stf_context *ctx;
extern stf_data x, y, u, next, change, residual, result, matrix, not_converged;
extern size_t n, rows, columns, lda;
extern cudaStream_t stream;

#if defined(IN_control_md)
extern stf_data a, b;
extern const stf_function advance, smooth;
extern stf_launch grid;
extern double dt;
extern int steps;

#elif defined(IN_stencils_md)
extern stf_data v;
extern stf_box inside;
extern int sweeps, ny;

#elif defined(IN_tutorial_md)
#include <stdlib.h>
#define N 32
#define TOLERANCE 1e-9
extern double grid[N][N];

#elif defined(IN_libraries_md) || defined(IN_tiles_h)
extern double *a;
extern size_t i, k;
int update(const stf_host_call *call);
int inspect(const stf_host_call *call);
void legacy_solver(double *values, cudaStream_t on);
void record_step(stf_context *in, stf_data from, stf_data to);

#elif defined(IN_host_md) || defined(IN_guide_md)
extern struct CUfunc_st *cu_function;
void record_step(stf_context *in, stf_data from, stf_data to);

#elif defined(IN_spilling_md)
STF_LOOP(scale, (i), (STF_VALUE(double, a), STF_EACH_INOUT(double, x)), { *x *= a; });

#elif defined(IN_memory_md)
extern cudaMemPool_t my_pool;

#elif defined(IN_places_md) || defined(IN_place_h)
extern const stf_function produce;
extern stf_launch shape;
STF_LOOP(axpy, (i), (STF_VALUE(double, a), STF_EACH_IN(double, x), STF_EACH_INOUT(double, y)),
         { *y += a * x; });
STF_LOOP(dot, (i), (STF_EACH_IN(double, x), STF_EACH_IN(double, y), STF_SUM(double, sum)),
         { *sum += x * y; });

#elif defined(IN_kernel_h) && defined(__CUDACC__)
__global__ void saxpy(float a, const float *x, float *y);
int saxpy_on_host(const stf_host_call *call);

#elif defined(IN_kernel_h)
extern const stf_function saxpy;
extern float a;

#elif defined(IN_lambda_cuh)
#include <stf/lambda.cuh>
constexpr double a = 2;
#endif
