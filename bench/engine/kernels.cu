#include "kernels.hpp"

namespace bench::engine {

__global__ void stir(Word *x) {
    thread::stir(threadIdx.x, x);
}

__global__ void update(Word *x, Word value) {
    thread::update(threadIdx.x, x, value);
}

__global__ void accumulate(const Word *a, Word *x, std::uint64_t value) {
    thread::accumulate(threadIdx.x, a, x, value);
}

__global__ void blend(float weight, const Word *a, const Word *b, Word *x) {
    thread::blend(threadIdx.x, weight, a, b, x);
}

__global__ void transform(Word value, Word *y, const Word *a) {
    thread::transform(threadIdx.x, value, y, a);
}

__global__ void rotate(Rotation rotation, const Word *a, Word *y) {
    thread::rotate(threadIdx.x, rotation, a, y);
}

__global__ void combine(Word *y, const Word *a, const Word *b) {
    thread::combine(threadIdx.x, y, a, b);
}

__global__ void merge(Word *y, const Word *a, const Word *b, const Word *c, Word value) {
    thread::merge(threadIdx.x, y, a, b, c, value);
}

__global__ void pick_first(const Word *a, Word *token) {
    if (threadIdx.x == 0)
        *token = a[0];
}

} // namespace bench::engine
