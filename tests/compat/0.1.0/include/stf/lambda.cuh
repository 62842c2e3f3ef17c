/* A device lambda as a loop's body, for .cu files built with --extended-lambda. stf.h does not
 * include this.
 *
 *     stf_run_lambda(ctx, stf_range(n),
 *                    [=] __device__(stf_index at, const double *x, double *y) {
 *                        y[at.i] += a * x[at.i];
 *                    },
 *                    stf_in(x), stf_inout(y));
 *
 * It is a kernel task (see stf/kernel.h) that nvcc compiles, with no host version. What the lambda
 * captures is a value of the task. Each datum arrives as a pointer to its first element, of the
 * type that the lambda asks for, which is not checked, and stf_out promises to write all of it. A
 * box of no valid rank, or of 2^62 points or more, gives STF_ERROR_LAUNCH_SHAPE. */
#ifndef STF_LAMBDA_CUH
#define STF_LAMBDA_CUH

#include <stf/box.h>
#include <stf/kernel.h>

/* Those past the box's rank are 0. */
struct stf_index {
    int64_t i, j, k, l;
};

namespace stf_detail {

struct lambda_box {
    int64_t lower[STF_MAX_RANK];
    uint64_t count[STF_MAX_RANK];
    uint64_t rank;
    uint64_t points;
};

struct any_pointer {
    void *address;
    template <class T> __device__ operator T *() const { return static_cast<T *>(address); }
};

template <class Arg> struct as_pointer {
    static_assert(std::is_same<Arg, access>::value, "stf_run_lambda: capture values in the lambda");
    using type = void *;
};

template <class Body, class... Pointers>
__global__ void walk_box(lambda_box box, Body body, Pointers... data) {
    const uint64_t step = uint64_t{gridDim.x} * blockDim.x;
    for (uint64_t point = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; point < box.points;
         point += step) {
        int64_t at[STF_MAX_RANK] = {};
        uint64_t rest = point;
        for (unsigned d = 0; d < STF_MAX_RANK; d++) {
            const uint64_t outer = d + 1 < box.rank ? rest / box.count[d] : 0;
            at[d] = box.lower[d] + static_cast<int64_t>(rest - outer * box.count[d]);
            rest = outer;
        }
        body(stf_index{at[0], at[1], at[2], at[3]}, any_pointer{data}...);
    }
}

/* A box that is refused gets a block of no threads. */
inline stf_launch lambda_launch(const stf_box &box, lambda_box &flat) {
    constexpr uint64_t too_many = uint64_t{1} << 62;
    constexpr size_t threads = 256;
    constexpr size_t most_blocks = size_t{1} << 20;
    if (box.rank < 1 || box.rank > STF_MAX_RANK)
        return stf_grid(1, 0);
    flat.rank = box.rank;
    for (unsigned d = 0; d < box.rank; d++)
        if (box.upper[d] <= box.lower[d])
            return stf_grid(0, threads);
    flat.points = 1;
    for (unsigned d = 0; d < box.rank; d++) {
        flat.lower[d] = box.lower[d];
        flat.count[d] = static_cast<uint64_t>(box.upper[d]) - static_cast<uint64_t>(box.lower[d]);
        if (flat.count[d] > (too_many - 1) / flat.points)
            return stf_grid(1, 0);
        flat.points *= flat.count[d];
    }
    return flat.points < most_blocks * threads ? stf_grid_for(flat.points, threads)
                                               : stf_grid(most_blocks, threads);
}

template <class Body, class... Args>
inline stf_status lambda(stf_context *ctx, stf_site site, const stf_box &box, const Body &body,
                         const Args &...args) {
    lambda_box flat = {};
    const stf_launch launch = lambda_launch(box, flat);
    return kernel(ctx, site, STF_RESOLVER_, walk_box<Body, typename as_pointer<Args>::type...>,
                  launch, stf_value_bytes(&flat, sizeof flat), stf_value_bytes(&body, sizeof body),
                  args...);
}

} // namespace stf_detail

/* stf_run_lambda(ctx, box, lambda, data...) */
#define stf_run_lambda(ctx, ...) stf_detail::lambda((ctx), STF_HERE("lambda"), __VA_ARGS__)

#endif
