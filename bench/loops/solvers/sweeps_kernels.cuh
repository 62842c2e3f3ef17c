// The loops of sweeps.cpp, written by hand. NVRTC compiles this text. The grid covers the boundary
// too, so that a warp's stores are aligned.
__device__ __forceinline__ bool is_inside(int index, int n) {
    return index > 0 && index < n - 1;
}

extern "C" __global__ void relax(int n, const double *__restrict__ u, double *__restrict__ next) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
    if (!is_inside(i, n) || !is_inside(j, n))
        return;
    const int at = j * n + i;
    const double *const c = u + at;
    next[at] = (c[-1] + c[1] + c[-n] + c[n]) / 4;
}

extern "C" __global__ void conduct(int n, const double *__restrict__ u, double *__restrict__ next) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
    const int k = blockIdx.z * blockDim.z + threadIdx.z;
    if (!is_inside(i, n) || !is_inside(j, n) || !is_inside(k, n))
        return;
    const int at = (k * n + j) * n + i;
    const double *const c = u + at;
    const double around = c[-1] + c[1] + c[-n] + c[n] + c[-n * n] + c[n * n];
    next[at] = *c + 0.125 * (around - 6 * *c);
}
