/* What a test kernel's body can use, and how a body becomes a host version. */
#ifndef STF_TESTS_SUPPORT_KERNEL_THREAD_HPP
#define STF_TESTS_SUPPORT_KERNEL_THREAD_HPP

#include "kernels.h"

#include <cstring>
#include <type_traits>
#include <utility>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

/* On a GPU every thread runs the body. Elsewhere one thread stands in for the whole grid. */
struct thread_info {
    size_t index;
    size_t count;
    launch_report launch;
};

/* A pointer that is passed as a value, and not as a datum. */
template <class T> struct raw { T *pointer; };

template <class T> struct is_address : std::is_pointer<T> {};
template <class T> struct is_address<raw<T>> : std::true_type {};

template <class T> T load(const void *bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof(T));
    return value;
}

template <class Dim>
ANYWHERE launch_report report_of(Dim grid, Dim block, Dim cluster, size_t shared_bytes) {
    bool clustered = cluster.x != 0;
    return {{uint32_t(grid.x), uint32_t(grid.y), uint32_t(grid.z)},
            {uint32_t(block.x), uint32_t(block.y), uint32_t(block.z)},
            {clustered ? uint32_t(cluster.x) : 1, clustered ? uint32_t(cluster.y) : 1,
             clustered ? uint32_t(cluster.z) : 1},
            uint32_t(shared_bytes)};
}

template <auto Body> struct host_version;

template <class... Params, void (*Body)(const thread_info &, Params...)> struct host_version<Body> {
    static constexpr const stf_signature_ *signature = &stf_detail::summary_of<Params...>::value;

    static int run(const stf_host_call *call) {
        if (call->arg_count != sizeof...(Params) || !call->launch)
            return 1;
        unpack(*call, std::index_sequence_for<Params...>());
        return 0;
    }

  private:
    template <class T> static T argument(const stf_view &view) {
        if constexpr (std::is_pointer<T>::value)
            return static_cast<T>(view.ptr);
        else
            return load<T>(view.ptr);
    }

    template <size_t... I>
    static void unpack(const stf_host_call &call, std::index_sequence<I...> /*indices*/) {
        const stf_launch &launch = *call.launch;
        Body({0, 1, report_of(launch.grid, launch.block, launch.cluster, launch.shared_bytes)},
             argument<Params>(call.args[I])...);
    }
};

#endif
