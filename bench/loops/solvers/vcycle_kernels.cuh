// The loops of vcycle.cpp, written by hand. NVRTC compiles this text. A level has n x n cells.
#define FOR_THIS_CELL                                                                              \
    const int i = blockIdx.x * blockDim.x + threadIdx.x,                                           \
              j = blockIdx.y * blockDim.y + threadIdx.y;                                           \
    const int at = j * n + i;                                                                      \
    if (i < n && j < n)

__device__ __forceinline__ double laplacian(const double *__restrict__ u, int n, int i, int j) {
    const double *const cell = u + (j * n + i);
    const double c = *cell;
    return 4 * c - (i > 0 ? cell[-1] : -c) - (i + 1 < n ? cell[1] : -c) - (j > 0 ? cell[-n] : -c) -
           (j + 1 < n ? cell[n] : -c);
}

extern "C" __global__ void smooth(int n, const double *__restrict__ u, const double *__restrict__ f,
                                  double *__restrict__ next) {
    FOR_THIS_CELL {
        next[at] = u[at] + 0.2 * (f[at] - laplacian(u, n, i, j));
    }
}

extern "C" __global__ void residual(int n, const double *__restrict__ u,
                                    const double *__restrict__ f, double *__restrict__ r) {
    FOR_THIS_CELL {
        r[at] = f[at] - laplacian(u, n, i, j);
    }
}

extern "C" __global__ void coarsen(int n, const double *__restrict__ fine, double *__restrict__ f) {
    FOR_THIS_CELL {
        const double *const first = fine + (4 * j * n + 2 * i);
        f[at] = first[0] + first[1] + first[2 * n] + first[2 * n + 1];
    }
}

extern "C" __global__ void clear(int n, double *__restrict__ u) {
    FOR_THIS_CELL {
        u[at] = 0;
    }
}

extern "C" __global__ void correct(int n, const double *__restrict__ coarse,
                                   double *__restrict__ u) {
    FOR_THIS_CELL {
        u[at] += coarse[(j >> 1) * (n >> 1) + (i >> 1)];
    }
}
