// The solver of examples/flow.h, written by hand. NVRTC compiles this text, with FUSED or without.
enum { DENSITY, MOMENTUM_X, MOMENTUM_Y, ENTROPY, VARIABLES };

// Positions in the state, which has a halo, and in the fluxes and the tendencies.
#define STATE(i, j, v) (((v) * (ny + 4) + (j) + 2) * (nx + 4) + (i) + 2)
#define FACE(i, j, v) (((v) * (ny + 1) + (j)) * (nx + 1) + (i))
#define CELL(i, j, v) (((v)*ny + (j)) * nx + (i))

// The flux through the face before cell (i, j).
template <int di, int dj>
__device__ __forceinline__ void face_flux(const double *__restrict__ q, int nx, int ny, int i,
                                          int j, double viscosity, double flux[VARIABLES]) {
    constexpr int normal = di ? MOMENTUM_X : MOMENTUM_Y;
    double face[VARIABLES];
#pragma unroll
    for (int v = 0; v < VARIABLES; v++) {
        const double *const cell = q + STATE(i, j, v);
        const int step = di ? 1 : nx + 4;
        const double c[] = {cell[-2 * step], cell[-step], cell[0], cell[step]};
        face[v] = 7.0 / 12 * (c[1] + c[2]) - 1.0 / 12 * (c[0] + c[3]);
        flux[v] = viscosity * (c[3] - c[0] - 3 * (c[2] - c[1]));
    }
    const double speed = face[normal] / face[DENSITY];
#pragma unroll
    for (int v = 0; v < VARIABLES; v++)
        flux[v] += speed * face[v];
#ifdef FUSED
    flux[normal] += pow(face[ENTROPY], 1.4) * (1 / 1.4);
#else
    flux[normal] += pow(face[ENTROPY], 1.4) / 1.4;
#endif
}

extern "C" __global__ void halo_x(double *q, int nx, int ny) {
    const int j = blockIdx.x * blockDim.x + threadIdx.x, v = blockIdx.y;
    if (j >= ny)
        return;
    const double first[] = {q[STATE(0, j, v)], q[STATE(1, j, v)]};
    const double last[] = {q[STATE(nx - 1, j, v)], q[STATE(nx - 2, j, v)]};
    for (int h = 0; h < 2; h++) {
        q[STATE(-1 - h, j, v)] = last[h];
        q[STATE(nx + h, j, v)] = first[h];
    }
}

extern "C" __global__ void halo_y(double *q, int nx, int ny) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x, v = blockIdx.y;
    if (i >= nx)
        return;
    const double sign = v == MOMENTUM_Y ? -1 : 1;
    const double first[] = {q[STATE(i, 0, v)], q[STATE(i, 1, v)]};
    const double last[] = {q[STATE(i, ny - 1, v)], q[STATE(i, ny - 2, v)]};
    for (int h = 0; h < 2; h++) {
        q[STATE(i, -1 - h, v)] = sign * first[h];
        q[STATE(i, ny + h, v)] = sign * last[h];
    }
}

#ifndef FUSED

template <int di, int dj>
__device__ __forceinline__ void fluxes(const double *__restrict__ q, double *__restrict__ flux,
                                       int nx, int ny, double viscosity) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
    if (i >= nx + di || j >= ny + dj)
        return;
    double through[VARIABLES];
    face_flux<di, dj>(q, nx, ny, i, j, viscosity, through);
#pragma unroll
    for (int v = 0; v < VARIABLES; v++)
        flux[FACE(i, j, v)] = through[v];
}

extern "C" __global__ void fluxes_x(const double *__restrict__ q, double *__restrict__ flux, int nx,
                                    int ny, double viscosity) {
    fluxes<1, 0>(q, flux, nx, ny, viscosity);
}

extern "C" __global__ void fluxes_y(const double *__restrict__ q, double *__restrict__ flux, int nx,
                                    int ny, double viscosity) {
    fluxes<0, 1>(q, flux, nx, ny, viscosity);
}

template <int di, int dj>
__device__ __forceinline__ void tendencies(const double *__restrict__ flux,
                                           double *__restrict__ tendency, int nx, int ny,
                                           double dx) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
    const int v = blockIdx.z;
    if (i < nx && j < ny)
        tendency[CELL(i, j, v)] = (flux[FACE(i, j, v)] - flux[FACE(i + di, j + dj, v)]) / dx;
}

extern "C" __global__ void tendencies_x(const double *__restrict__ flux,
                                        double *__restrict__ tendency, int nx, int ny, double dx) {
    tendencies<1, 0>(flux, tendency, nx, ny, dx);
}

extern "C" __global__ void tendencies_y(const double *__restrict__ flux,
                                        double *__restrict__ tendency, int nx, int ny, double dx) {
    tendencies<0, 1>(flux, tendency, nx, ny, dx);
}

// In the last stage, `next` is q.
extern "C" __global__ void update(const double *q, const double *__restrict__ tendency,
                                  double *next, int nx, int ny, double dt) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
    const int v = blockIdx.z;
    if (i < nx && j < ny)
        next[STATE(i, j, v)] = q[STATE(i, j, v)] + dt * tendency[CELL(i, j, v)];
}

#else

constexpr int most_threads = 512;

// A thread computes the flux through the face before its cell, and takes that through the face
// after it from the thread `distance` further on. So blocks overlap by one face. `next` may be q,
// but not `from`.
template <int di, int dj>
__device__ __forceinline__ void
stage(const double *__restrict__ from, const double *q, double *next, int nx, int ny,
      double viscosity, double dt_over_dx, int i, int j, int distance, bool is_overlap) {
    __shared__ double shared[VARIABLES][most_threads];
    const int thread = threadIdx.y * blockDim.x + threadIdx.x;
    const bool has_cell = !is_overlap && i < nx && j < ny;
    double own[VARIABLES], flux[VARIABLES];
    if (has_cell) {
#pragma unroll
        for (int v = 0; v < VARIABLES; v++)
            own[v] = q[STATE(i, j, v)];
    }
    if (i < nx + di && j < ny + dj) {
        face_flux<di, dj>(from, nx, ny, i, j, viscosity, flux);
#pragma unroll
        for (int v = 0; v < VARIABLES; v++)
            shared[v][thread] = flux[v];
    }
    __syncthreads();
    if (has_cell) {
#pragma unroll
        for (int v = 0; v < VARIABLES; v++)
            next[STATE(i, j, v)] = own[v] + dt_over_dx * (flux[v] - shared[v][thread + distance]);
    }
}

// The faces are numbered row after row, so that no threads idle at a row's end.
extern "C" __global__ void __launch_bounds__(512, 2)
    stage_x(const double *__restrict__ from, const double *q, double *next, int nx, int ny,
            double viscosity, double dt_over_dx) {
    const unsigned face = blockIdx.x * (blockDim.x - 1) + threadIdx.x;
    stage<1, 0>(from, q, next, nx, ny, viscosity, dt_over_dx, face % (nx + 1), face / (nx + 1), 1,
                threadIdx.x == blockDim.x - 1);
}

extern "C" __global__ void __launch_bounds__(512, 2)
    stage_y(const double *__restrict__ from, const double *q, double *next, int nx, int ny,
            double viscosity, double dt_over_dx) {
    stage<0, 1>(from, q, next, nx, ny, viscosity, dt_over_dx, blockIdx.x * blockDim.x + threadIdx.x,
                blockIdx.y * (blockDim.y - 1) + threadIdx.y, blockDim.x,
                threadIdx.y == blockDim.y - 1);
}

#endif
