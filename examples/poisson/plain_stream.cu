// For comparison: the same solver without stf, launching the same kernels on one stream.
#include "kernels.h"
#include "poisson.h"

#include <cstdio>
#include <utility>

namespace {

struct state {
    cudaStream_t stream;
    size_t side, n;
    double *x, *r, *p, *q, *partials, *pq, *rr, *rr_next;
    double *host_rr; // pinned
};

bool succeeded(cudaError_t error) {
    if (error != cudaSuccess)
        fprintf(stderr, "plain stream: %s\n", cudaGetErrorString(error));
    return error == cudaSuccess;
}

bool allocate(state &s) {
    bool ok = succeeded(cudaStreamCreateWithFlags(&s.stream, cudaStreamNonBlocking)) &&
              succeeded(cudaMallocHost(&s.host_rr, sizeof(double))) &&
              succeeded(cudaMalloc(&s.partials, PARTIALS * sizeof(double)));
    for (double **vector : {&s.x, &s.r, &s.p, &s.q})
        ok = ok && succeeded(cudaMalloc(vector, s.n * sizeof(double)));
    for (double **scalar : {&s.pq, &s.rr, &s.rr_next})
        ok = ok && succeeded(cudaMalloc(scalar, sizeof(double)));
    return ok;
}

bool release(const state &s) {
    bool ok = !s.stream || succeeded(cudaStreamDestroy(s.stream));
    for (double *memory : {s.x, s.r, s.p, s.q, s.partials, s.pq, s.rr, s.rr_next})
        ok = succeeded(cudaFree(memory)) && ok;
    return (!s.host_rr || succeeded(cudaFreeHost(s.host_rr))) && ok;
}

// Also reports any launch that has failed since the last call.
bool copy_and_wait(const state &s, double *target, const double *source, size_t count) {
    return succeeded(cudaGetLastError()) &&
           succeeded(cudaMemcpyAsync(target, source, count * sizeof(double), cudaMemcpyDefault,
                                     s.stream)) &&
           succeeded(cudaStreamSynchronize(s.stream));
}

void dot(const state &s, const double *u, const double *v, double *total) {
    dot_partials<<<PARTIALS, THREADS, 0, s.stream>>>(s.n, u, v, s.partials);
    dot_total<<<1, THREADS, 0, s.stream>>>(s.partials, total);
}

bool start(const state &s, const double *b) {
    if (!succeeded(cudaMemsetAsync(s.x, 0, s.n * sizeof(double), s.stream)) ||
        !copy_and_wait(s, s.r, b, s.n))
        return false;
    dot(s, s.r, s.r, s.rr);
    return copy_and_wait(s, s.p, s.r, s.n);
}

void iterate(state &s) {
    auto blocks = static_cast<unsigned>((s.n + THREADS - 1) / THREADS);
    laplacian<<<blocks, THREADS, 0, s.stream>>>(s.side, s.p, s.q);
    dot(s, s.p, s.q, s.pq);
    advance<<<blocks, THREADS, 0, s.stream>>>(s.n, s.rr, s.pq, s.p, s.q, s.x, s.r);
    dot(s, s.r, s.r, s.rr_next);
    redirect<<<blocks, THREADS, 0, s.stream>>>(s.n, s.rr_next, s.rr, s.r, s.p);
    std::swap(s.rr, s.rr_next);
}

} // namespace

bool solve_on_plain_stream(const problem *problem, solution *solution) {
    state s = {};
    s.side = problem->side;
    s.n = s.side * s.side;
    bool ok = allocate(s) && start(s, problem->b);

    double begin = seconds_now();
    bool converged = false;
    solution->iterations = 0;
    while (ok && !converged && solution->iterations < problem->max_iterations) {
        iterate(s);
        if (++solution->iterations % CHECK_EVERY == 0) {
            ok = copy_and_wait(s, s.host_rr, s.rr, 1);
            converged = ok && *s.host_rr <= problem->target;
        }
    }
    solution->seconds = seconds_now() - begin;

    ok = ok && copy_and_wait(s, solution->x, s.x, s.n);
    return release(s) && ok;
}
