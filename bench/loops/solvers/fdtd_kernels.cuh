// The loops of fdtd.cpp, written by hand. NVRTC compiles this text. A field has n x n points.
#define THIS_POINT                                                                                 \
    const int i = blockIdx.x * blockDim.x + threadIdx.x,                                           \
              j = blockIdx.y * blockDim.y + threadIdx.y;                                           \
    const int at = j * n + i

extern "C" __global__ void advance_hx(int n, const double *__restrict__ ez,
                                      double *__restrict__ hx) {
    THIS_POINT;
    if (i < n && j < n - 1)
        hx[at] -= 0.5 * (ez[at + n] - ez[at]);
}

extern "C" __global__ void advance_hy(int n, const double *__restrict__ ez,
                                      double *__restrict__ hy) {
    THIS_POINT;
    if (i < n - 1 && j < n)
        hy[at] += 0.5 * (ez[at + 1] - ez[at]);
}

extern "C" __global__ void advance_ez(int n, const double *__restrict__ hx,
                                      const double *__restrict__ hy, double *__restrict__ ez) {
    THIS_POINT;
    if (i > 0 && i < n - 1 && j > 0 && j < n - 1)
        ez[at] += 0.5 * ((hy[at] - hy[at - 1]) - (hx[at] - hx[at - n]));
}

extern "C" __global__ void excite(int n, unsigned t, double *ez) {
    ez[n / 2 * n + n / 2] += sin(0.3 * t);
}

extern "C" __global__ void mirror(int n, double *ez) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        ez[i] = ez[n + i];
}
