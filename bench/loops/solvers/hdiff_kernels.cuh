// The loops of hdiff.cpp, written by hand. NVRTC compiles this text, with FUSED or without, after a
// definition of the constant n. A level has n x n cells, and is blockIdx.z.
#define AT(array, nx, ny, i, j) array[(static_cast<int>(blockIdx.z) * (ny) + (j)) * (nx) + (i)]
#define U(i, j) AT(u, n + 4, n + 4, (i) + 2, (j) + 2)

__device__ __forceinline__ double limited(double flux, double slope) {
    return flux * slope > 0 ? 0 : flux;
}

#ifndef FUSED

#define LAP(i, j) AT(lap, n + 2, n + 2, (i) + 1, (j) + 1)
#define FX(i, j) AT(fx, n + 1, n, i, j)
#define FY(i, j) AT(fy, n, n + 1, i, j)

// Defines two kernels that run the statement at nx x ny points of each level: `name` for blocks of
// any shape, and name_flat, whose threads are numbered row after row.
#define KERNELS(name, nx, ny, parameters, statement)                                               \
    extern "C" __global__ void name parameters {                                                   \
        const int i = blockIdx.x * blockDim.x + threadIdx.x;                                       \
        const int j = blockIdx.y * blockDim.y + threadIdx.y;                                       \
        if (i < (nx) && j < (ny))                                                                  \
            statement;                                                                             \
    }                                                                                              \
    extern "C" __global__ void name##_flat parameters {                                            \
        const unsigned point = blockIdx.x * blockDim.x + threadIdx.x;                              \
        const int i = point % (nx), j = point / (nx);                                              \
        if (j < (ny))                                                                              \
            statement;                                                                             \
    }

using In = const double *__restrict__;
using Out = double *__restrict__;

KERNELS(laplacian, n + 2, n + 2, (In u, Out lap),
        LAP(i - 1, j - 1) = 4 * U(i - 1, j - 1) -
                            (U(i - 2, j - 1) + U(i, j - 1) + U(i - 1, j - 2) + U(i - 1, j)))

KERNELS(flux_x, n + 1, n, (In u, In lap, Out fx),
        FX(i, j) = limited(LAP(i, j) - LAP(i - 1, j), U(i, j) - U(i - 1, j)))

KERNELS(flux_y, n, n + 1, (In u, In lap, Out fy),
        FY(i, j) = limited(LAP(i, j) - LAP(i, j - 1), U(i, j) - U(i, j - 1)))

KERNELS(diffuse, n, n, (In u, In coefficient, In fx, In fy, Out next),
        AT(next, n, n, i, j) = U(i, j) - AT(coefficient, n, n, i, j) *
                                             (FX(i + 1, j) - FX(i, j) + FY(i, j + 1) - FY(i, j)))

#else

// A thread computes two columns of `rows` cells from a patch of u in its registers. Every access
// has 16 bytes, and all loads come first. The compiler drops the patch's corners, and computes each
// Laplacian and flux once. The grid must fit the level exactly.
template <int rows>
__device__ __forceinline__ void fused(const double *__restrict__ u,
                                      const double *__restrict__ coefficient,
                                      double *__restrict__ next) {
    const int i = 2 * (blockIdx.x * blockDim.x + threadIdx.x);
    const int j = rows * (blockIdx.y * blockDim.y + threadIdx.y);
    double patch[rows + 4][6];
    double2 weights[rows];
#pragma unroll
    for (int y = 0; y < rows + 4; y++) {
#pragma unroll
        for (int x = 0; x < 6; x += 2) {
            const double2 pair = *reinterpret_cast<const double2 *>(&U(i + x - 2, j + y - 2));
            patch[y][x] = pair.x;
            patch[y][x + 1] = pair.y;
        }
    }
#pragma unroll
    for (int y = 0; y < rows; y++)
        weights[y] = *reinterpret_cast<const double2 *>(&AT(coefficient, n, n, i, j + y));

    const auto lap = [&](int x, int y) {
        return 4 * patch[y][x] -
               (patch[y][x - 1] + patch[y][x + 1] + patch[y - 1][x] + patch[y + 1][x]);
    };
    const auto fx = [&](int x, int y) {
        return limited(lap(x, y) - lap(x - 1, y), patch[y][x] - patch[y][x - 1]);
    };
    const auto fy = [&](int x, int y) {
        return limited(lap(x, y) - lap(x, y - 1), patch[y][x] - patch[y - 1][x]);
    };
    const auto diffused = [&](int x, int y, double weight) {
        return patch[y][x] - weight * (fx(x + 1, y) - fx(x, y) + fy(x, y + 1) - fy(x, y));
    };
#pragma unroll
    for (int y = 0; y < rows; y++) {
        *reinterpret_cast<double2 *>(&AT(next, n, n, i, j + y)) = {
            diffused(2, y + 2, weights[y].x), diffused(3, y + 2, weights[y].y)};
    }
}

#define FUSED_KERNEL(rows)                                                                         \
    extern "C" __global__ void __launch_bounds__(256)                                              \
        fused_##rows(const double *__restrict__ u, const double *__restrict__ coefficient,         \
                     double *__restrict__ next) {                                                  \
        fused<rows>(u, coefficient, next);                                                         \
    }

FUSED_KERNEL(1)
FUSED_KERNEL(2)
FUSED_KERNEL(4)
FUSED_KERNEL(8)

#endif
