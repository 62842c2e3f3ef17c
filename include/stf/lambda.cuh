/* A loop whose body is a lambda. It is for .cu files that are built with --extended-lambda. stf.h
 * does not include this header.
 *
 *     stf_run_lambda(
 *         ctx, stf_range(n),
 *         [=] __host__ __device__(stf_index at, const double *x, double *y, double *sum) {
 *             y[at.i] += a * x[at.i];
 *             *sum += y[at.i];
 *         },
 *         stf_in(x), stf_inout(y), stf_sum(double, result));
 *
 * The lambda runs once for each point of the box, and receives its indices as the int64_t members
 * i, j, k and l of an stf_index. It is an ordinary kernel task (see stf/kernel.h) that nvcc
 * compiles.
 *
 * - The lambda's captures are passed as a value argument of the task.
 * - Each datum arrives as a pointer to its first element. The lambda chooses the pointer's type,
 *   which is not checked.
 * - stf_out promises to write the whole datum, whatever the box is.
 * - A box with an invalid rank, or with 2^62 points or more, gives STF_ERROR_LAUNCH_SHAPE.
 *
 * A __host__ __device__ lambda is its own host version, and so also runs on the host back end and
 * at stf_place_host. One thread then runs all its points. The context keeps a copy of the lambda
 * for that, and destroys it in a later stf_run_lambda or in stf_context_destroy. A __device__
 * lambda, a mutable one and a function object have no host version. */
#ifndef STF_LAMBDA_CUH
#define STF_LAMBDA_CUH

#include <stf/data.h>
#include <stf/lambda_kernels.cuh>
#include <stf/lambda_task.h>
#include <stf/watch.h>

#include <limits>
#include <new>

/* stf_run_lambda(ctx, box, lambda, arguments...) records the loop, and returns a status. Each
 * argument is an stf_in, stf_out or stf_inout, or a reduction. */
#define stf_run_lambda(ctx, ...) stf_detail::lambda((ctx), STF_HERE("lambda"), __VA_ARGS__)

/* Reductions, with the operations and identities of STF_SUM and the others in stf/loop.h. The
 * lambda receives a `type *` to a private accumulator, and combines its own term with it. The
 * result overwrites `data`, which must be one element of the type.
 *
 * - An empty box gives the identity.
 * - Every run gives the same bits. The order in which terms are combined depends only on the number
 *   of points, and on whether the lambda runs on the host.
 * - A NaN in any accumulator makes a minimum or maximum NaN.
 * - A lambda's accumulators may take at most 1,024 bytes in total.
 * - The call records a second task, which writes the results. So the lambda may read their old
 *   values through stf_in. */
#define stf_sum(type, data) stf_detail::builtin<type, stf_detail::add>(data)
#define stf_product(type, data) stf_detail::builtin<type, stf_detail::multiply>(data)
#define stf_min(type, data) stf_detail::builtin<type, stf_detail::lesser>(data)
#define stf_max(type, data) stf_detail::builtin<type, stf_detail::greater>(data)
#define stf_all(type, data) stf_detail::builtin<type, stf_detail::both>(data)
#define stf_any(type, data) stf_detail::builtin<type, stf_detail::either>(data)
#define stf_bit_and(type, data) stf_detail::builtin<type, stf_detail::and_bits>(data)
#define stf_bit_or(type, data) stf_detail::builtin<type, stf_detail::or_bits>(data)

/* stf_reduce(type, data, combine, identity) is a reduction with your own operation. `combine` names
 * a __host__ __device__ function that takes two of `type` and returns one. It must be associative
 * and commutative. `identity` is an expression. */
#define stf_reduce(type, data, combine, ...)                                                       \
    (stf_detail::reduction<type, stf_detail::by_function<type, combine>>{                          \
        (data), static_cast<type>(__VA_ARGS__)})

/* stf_accumulate(stf_sum(double, total)) combines the result with the datum's old value, instead of
 * overwriting it. It takes any reduction. */
#define stf_accumulate(...) stf_detail::accumulating(__VA_ARGS__)

namespace stf_detail {

#define STF_LAMBDA_OPERATION_(name, combined, start)                                               \
    template <class T> struct name {                                                               \
        __host__ __device__ static T combine(T a, T b) { return static_cast<T>(combined); }        \
        static T identity() { return static_cast<T>(start); }                                      \
    }

template <class T> inline T extreme(bool highest) {
    using limits = std::numeric_limits<T>;
    static_assert(limits::is_specialized,
                  "stf: the type has no std::numeric_limits; use stf_reduce");
    if constexpr (limits::has_infinity)
        return highest ? limits::infinity() : -limits::infinity();
    else
        return highest ? (limits::max)() : limits::lowest();
}

/* clang-format off */
STF_LAMBDA_OPERATION_(add, a + b, 0);
STF_LAMBDA_OPERATION_(multiply, a * b, 1);
STF_LAMBDA_OPERATION_(lesser, b < a || b != b ? b : a, extreme<T>(true));
STF_LAMBDA_OPERATION_(greater, b > a || b != b ? b : a, extreme<T>(false));
STF_LAMBDA_OPERATION_(both, a && b, 1);
STF_LAMBDA_OPERATION_(either, a || b, 0);
STF_LAMBDA_OPERATION_(and_bits, a & b, -1);
STF_LAMBDA_OPERATION_(or_bits, a | b, 0);
/* clang-format on */

template <class T, auto function> struct by_function {
    __host__ __device__ static T combine(const T &a, const T &b) { return function(a, b); }
};

template <class T, template <class> class Operation>
inline reduction<T, Operation<T>> builtin(stf_data data) {
    return {data, Operation<T>::identity()};
}

template <class T, class Operation, bool accumulates>
inline reduction<T, Operation, true> accumulating(reduction<T, Operation, accumulates> given) {
    return {given.data, given.identity};
}

/* Sorts a call's arguments into those of its two tasks. Each list has room for the values that come
 * before them. */
template <class... Args> struct lambda_args {
    static_assert(((is_reduction<Args> || std::is_same<Args, access>::value) && ...),
                  "stf_run_lambda: capture values in the lambda");
    static constexpr size_t result_count = (size_t{0} + ... + is_reduction<Args>);
    static constexpr size_t data_count = sizeof...(Args) - result_count;
    static constexpr size_t first_datum = result_count != 0 ? 4 : 2;
    static constexpr size_t first_result = 3;

    stf_arg walk[first_datum + data_count];
    stf_arg finish[first_result + result_count];
    stf_lambda_result_ results[result_count + 1];

    static constexpr size_t place(size_t position) {
        const bool reduces[] = {is_reduction<Args>..., false};
        size_t alike = 0;
        for (size_t i = 0; i < position; i++)
            alike += reduces[i] == reduces[position];
        return alike;
    }

    void set(size_t position, const access &given) { walk[first_datum + place(position)] = given; }

    template <class T, class Operation, bool accumulates>
    void set(size_t position, const reduction<T, Operation, accumulates> &given) {
        finish[first_result + place(position)] =
            stf_access_(accumulates ? STF_ARG_INOUT : STF_ARG_OUT, given.data);
        results[place(position)] = {given.data, sizeof(T), STF_TYPE_OF(T),
                                    static_cast<unsigned>(position)};
    }
};

/* For a box that stf_record_lambda_ refuses, the result means nothing. */
inline flat_box flatten(const stf_box &box) {
    flat_box flat = {{}, {1, 1, 1, 1}, box.rank, 1, {}, {}, {}};
    for (unsigned d = 0; d < box.rank && d < STF_MAX_RANK; d++) {
        const bool is_empty = box.upper[d] <= box.lower[d];
        flat.lower[d] = box.lower[d];
        flat.count[d] =
            is_empty ? 1
                     : static_cast<uint64_t>(box.upper[d]) - static_cast<uint64_t>(box.lower[d]);
        flat.points *= is_empty ? 0 : flat.count[d];
    }
    return flat;
}

constexpr uint64_t most_partials = 4096;

/* A reduction's blocks depend on the points alone, since they decide its bits. It has one even for
 * an empty box, so that no size is a cache miss. Past the blocks that a large GPU holds at once,
 * each thread takes up to 16 points, as every block ends by combining its threads' totals. */
inline uint64_t lambda_blocks(uint64_t points, bool reduces) {
    const uint64_t plain = (points + lambda_threads - 1) / lambda_threads;
    const uint64_t most = reduces ? most_partials : uint64_t{1} << 20;
    if (!reduces)
        return plain < most ? plain : most;
    if (plain / 16 > 1024)
        return plain / 16 < most ? plain / 16 : most;
    return plain > 1024 ? 1024 : plain + (plain == 0);
}

template <class... Params>
inline stf_function function_of(void (*stub)(Params...), stf_host_function host) {
    return {reinterpret_cast<const void *>(stub), STF_RESOLVER_, host, summary(stub), {0, 0}};
}

/* Copying nvcc's object for a lambda allocates again, and throws if that fails. */
template <class Body> void *copy_lambda(const void *body) {
#ifdef __cpp_exceptions
    try {
        return new Body(*static_cast<const Body *>(body));
    } catch (const std::bad_alloc &) {
        return nullptr;
    }
#else
    return new (std::nothrow) Body(*static_cast<const Body *>(body));
#endif
}

template <class Body> void destroy_lambda(void *copy) {
    delete static_cast<Body *>(copy);
}

/* On the host all points share one object, so a mutable lambda would mean something else there. */
template <class Body, class... Slots> constexpr bool has_host_version(const totals<Slots...> *) {
#if defined(__NVCC__) && defined(__CUDACC_EXTENDED_LAMBDA__)
    if constexpr (__nv_is_extended_host_device_lambda_closure_type(Body))
        return std::is_invocable<const Body &, stf_index, typename Slots::pointer_type...>::value;
    else
#endif
        return false;
}

template <class Body, class Totals>
constexpr bool runs_on_host = has_host_version<Body>(static_cast<Totals *>(nullptr));

template <size_t> struct pointer_for { using type = void *; };

/* The kernel of the first task, or of the only one. */
template <class Body, class Totals, bool reduces, size_t... data>
inline stf_function first_function(std::index_sequence<data...>) {
    stf_host_function host = nullptr;
    if constexpr (reduces) {
        if constexpr (runs_on_host<Body, Totals>)
            host = reduce_lambda_on_host<Body, Totals>;
        return function_of(reduce_lambda<Body, Totals, typename pointer_for<data>::type...>, host);
    } else {
        if constexpr (runs_on_host<Body, Totals>)
            host = walk_lambda_on_host<Body, Totals>;
        return function_of(walk_lambda<Body, Totals, typename pointer_for<data>::type...>, host);
    }
}

template <class Totals, size_t... results>
inline stf_function second_function(std::index_sequence<results...>) {
    return function_of(finish_lambda<Totals, typename pointer_for<results>::type...>,
                       finish_lambda_on_host<Totals, sizeof...(results)>);
}

/* The blocks' totals pass from the first task to the second in a temporary. */
template <class Totals, class Sorted>
inline stf_status record_reduction(stf_context *ctx, const stf_kernel_params &first,
                                   const stf_lambda_ &lambda, const Totals &start, Sorted &args) {
    static_assert(sizeof start <= 1024, "stf_run_lambda: the accumulators take over 1,024 bytes");
    const stf_data partials = stf_data_declare_(
        ctx, STF_DATA_OWNED, nullptr, false, stf_shape_1d(most_partials, sizeof start),
        stf_site_("lambda's partial results", first.site.file, first.site.line));
    if (!stf_data_is_null(partials)) /* or else the first task is refused, for the same cause */
        (void)stf_data_set_checksummed(ctx, partials, false);
    args.walk[2] = args.finish[1] = stf_value_bytes(&start, sizeof start);
    args.walk[3] = stf_out(partials);
    stf_status status = stf_record_lambda_(ctx, &first, &lambda, args.walk,
                                           Sorted::first_datum + Sorted::data_count);
    if (status == STF_OK) {
        stf_launch launch = stf_grid(1, lambda_threads);
        launch.awaits = true;
        args.finish[0] = stf_value(unsigned, first.launch.grid.x);
        args.finish[2] = stf_in(partials);
        status =
            stf_kernel_(ctx, stf_site_("lambda's results", first.site.file, first.site.line),
                        second_function<Totals>(std::make_index_sequence<Sorted::result_count>{}),
                        launch, args.finish, Sorted::first_result + Sorted::result_count);
    }
    const stf_status destroyed = stf_data_destroy(ctx, partials);
    return status != STF_OK ? status : destroyed;
}

template <class Body, class... Args, size_t... positions>
inline stf_status record_lambda(stf_context *ctx, stf_site site, const stf_box &box,
                                const Body &body, std::index_sequence<positions...>,
                                const Args &...given) {
    using Sorted = lambda_args<Args...>;
    using Totals = totals<slot<positions, Sorted::place(positions), Args>...>;
    constexpr bool reduces = Sorted::result_count != 0;

    flat_box flat = flatten(box);
    const uint64_t blocks = lambda_blocks(flat.points, reduces);
    flat.step = flat.split(blocks * lambda_threads);
    if constexpr (reduces) {
        flat.batch_step = flat.split(blocks * lambda_threads * lambda_batch);
        flat.warp_step = flat.split(lambda_warp);
    }
    Sorted args;
    args.walk[0] = stf_value_bytes(&flat, sizeof flat);
    args.walk[1] = stf_value_bytes(&body, sizeof body);
    (args.set(positions, given), ...);

    const stf_kernel_params params = {
        first_function<Body, Totals, reduces>(std::make_index_sequence<Sorted::data_count>{}),
        stf_grid(blocks, lambda_threads),
        site,
        {}};
    stf_lambda_ lambda = {&box, args.results, Sorted::result_count, nullptr, nullptr, {}};
    if constexpr (runs_on_host<Body, Totals>) {
        lambda.copy = copy_lambda<Body>;
        lambda.destroy = destroy_lambda<Body>;
    }
    if constexpr (reduces)
        return record_reduction(ctx, params, lambda, Totals::start(given...), args);
    else
        return stf_record_lambda_(ctx, &params, &lambda, args.walk,
                                  Sorted::first_datum + Sorted::data_count);
}

template <class Body, class... Args>
inline stf_status lambda(stf_context *ctx, stf_site site, const stf_box &box, const Body &body,
                         const Args &...args) {
    return record_lambda(ctx, site, box, body, std::index_sequence_for<Args...>{}, args...);
}

} // namespace stf_detail

#endif
