// The kernels that every system launches, each as one block of block_threads.
#ifndef BENCH_ENGINE_KERNELS_HPP
#define BENCH_ENGINE_KERNELS_HPP

#include "../launch/arithmetic.hpp"

namespace bench::engine {

using launch::block_threads;
using launch::mix;
using launch::Word;

struct Rotation {
    Word value;
    unsigned distance;
};

// No two of these have the same signature. Each updates x or overwrites y, which is no input.
__global__ void stir(Word *x);
__global__ void update(Word *x, Word value);
__global__ void accumulate(const Word *a, Word *x, std::uint64_t value);
__global__ void blend(float weight, const Word *a, const Word *b, Word *x);
__global__ void transform(Word value, Word *y, const Word *a);
__global__ void rotate(Rotation rotation, const Word *a, Word *y);
__global__ void combine(Word *y, const Word *a, const Word *b);
__global__ void merge(Word *y, const Word *a, const Word *b, const Word *c, Word value);

// Copies one word.
__global__ void pick_first(const Word *a, Word *token);

// What thread i of each kernel does. The reference runs these on the host.
namespace thread {

__host__ __device__ inline void stir(unsigned i, Word *x) {
    x[i] = mix(1, x[i]);
}

__host__ __device__ inline void update(unsigned i, Word *x, Word value) {
    x[i] = mix(value, x[i]);
}

__host__ __device__ inline void accumulate(unsigned i, const Word *a, Word *x,
                                           std::uint64_t value) {
    x[i] = mix(static_cast<Word>(value), x[i], a[i], static_cast<Word>(value >> 32));
}

__host__ __device__ inline void blend(unsigned i, float weight, const Word *a, const Word *b,
                                      Word *x) {
    x[i] = mix(static_cast<Word>(weight), x[i], a[i], b[i]);
}

__host__ __device__ inline void transform(unsigned i, Word value, Word *y, const Word *a) {
    y[i] = mix(value, a[i]);
}

__host__ __device__ inline void rotate(unsigned i, Rotation rotation, const Word *a, Word *y) {
    y[i] = mix(rotation.value, a[(i + rotation.distance) % block_threads]);
}

__host__ __device__ inline void combine(unsigned i, Word *y, const Word *a, const Word *b) {
    y[i] = mix(2, a[i], b[i]);
}

__host__ __device__ inline void merge(unsigned i, Word *y, const Word *a, const Word *b,
                                      const Word *c, Word value) {
    y[i] = mix(value, a[i], b[i], c[i]);
}

} // namespace thread

// Arguments of the other types, made from a word. A weight is a whole number, which is exact.
inline std::uint64_t wide(Word value) {
    return std::uint64_t{mix(3, value)} << 32 | value;
}

inline float weight(Word value) {
    return static_cast<float>(value >> 8);
}

inline Rotation rotation(Word value) {
    return {value, value % block_threads};
}

} // namespace bench::engine

#endif
