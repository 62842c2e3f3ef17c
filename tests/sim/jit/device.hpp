/* CUDA's device language, for the host's compiler. Standard headers would multiply the time that a
 * program takes to compile, and NVRTC has none either. */
#include "device_math.hpp"
#include "module.h"

/* The newest architecture for which generated code has no inline PTX. */
#define __CUDA_ARCH__ 600

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((void)0)

typedef unsigned long size_t;

extern "C" {
__attribute__((visibility("default"))) sim_module sim_module_;
void *memcpy(void *target, const void *source, size_t size);
void *memset(void *target, int byte, size_t size);
int printf(const char *format, ...);
}

#define threadIdx (sim_module_.thread->index)
#define blockIdx (sim_module_.thread->place->index)
#define blockDim (sim_module_.thread->place->size)
#define gridDim (sim_module_.thread->place->grid)
constexpr int warpSize = 32;

/* What the translation refers to. */
namespace sim_ {

template <class T> constexpr bool is_pointer = false;
template <class T> constexpr bool is_pointer<T *> = true;

template <auto kernel> struct entry;

template <class... Params, void (*kernel)(Params...)> struct entry<kernel> {
    static constexpr sim_module_param params[] = {
        {sizeof(Params), alignof(Params), is_pointer<Params>}..., {}};

    template <size_t index, class Next, class... Rest, class... Taken>
    static void take(void *const *args, const Taken &...taken) {
        if constexpr (index == sizeof...(Params))
            kernel(taken...);
        else
            take<index + 1, Rest...>(args, taken..., *(const Next *)args[index]);
    }

    static void run_thread(void *const *args) { take<0, Params..., void>(args); }

    static bool describe() {
        sim_module_.params = params;
        sim_module_.param_count = sizeof...(Params);
        sim_module_.run_thread = run_thread;
        return true;
    }
};

/* Naming this anywhere describes the kernel when the program is loaded. */
template <auto kernel> const bool is_described = entry<kernel>::describe();

inline bool label(const char *name, unsigned max_threads) {
    sim_module_.name = name;
    sim_module_.max_threads = max_threads;
    return true;
}

inline size_t reserve(size_t size, size_t alignment) {
    const size_t offset = (sim_module_.static_shared_bytes + alignment - 1) / alignment * alignment;
    sim_module_.static_shared_bytes = offset + size;
    return offset;
}

template <class Variables> const size_t offset_of = reserve(sizeof(Variables), alignof(Variables));

template <class Variables> Variables &static_shared() {
    return *(Variables *)(sim_module_.thread->place->static_shared + offset_of<Variables>);
}

struct dynamic_shared {
    template <class T> operator T *() const {
        return (T *)sim_module_.thread->place->dynamic_shared;
    }
};

inline const sim_thread &stop(sim_stop why, unsigned long value = 0) {
    sim_thread &thread = *sim_module_.thread;
    thread.stop = why;
    thread.value = value;
    sim_module_.suspend();
    return thread;
}

inline unsigned lane() {
    return sim_module_.thread->lane;
}

inline const sim_thread &meet_warp(unsigned mask, unsigned long value, unsigned source_lane) {
    sim_module_.thread->mask = mask;
    sim_module_.thread->source_lane = source_lane;
    return stop(SIM_STOP_WARP, value);
}

/* A lane whose source lies outside its group of `width` keeps its value. */
template <class T> T shuffle(unsigned mask, T value, unsigned source, unsigned width) {
    static_assert(sizeof(T) <= sizeof(unsigned long));
    unsigned long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    bits = meet_warp(mask, bits, (source ^ lane()) < width ? source : lane()).received;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

} // namespace sim_

/* Barriers. */

inline int __syncthreads_count(int vote) {
    return (int)sim_::stop(SIM_STOP_BLOCK, vote != 0).votes;
}
inline int __syncthreads_or(int vote) {
    return __syncthreads_count(vote) != 0;
}
inline int __syncthreads_and(int vote) {
    return __syncthreads_count(!vote) == 0;
}
inline void __syncthreads() {
    __syncthreads_count(0);
}

/* A loop that waits for another thread must call one of these, or it never lets that one run. */

inline void __nanosleep(unsigned) {
    sim_::stop(SIM_STOP_PAUSE);
}
inline void __threadfence() {
    sim_::stop(SIM_STOP_PAUSE);
}
inline void __threadfence_block() {
    sim_::stop(SIM_STOP_PAUSE);
}
inline void __threadfence_system() {
    sim_::stop(SIM_STOP_PAUSE);
}

/* Warps. */

inline unsigned __ballot_sync(unsigned mask, int vote) {
    return sim_::meet_warp(mask, vote != 0, sim_::lane()).votes;
}
inline int __any_sync(unsigned mask, int vote) {
    return __ballot_sync(mask, vote) != 0;
}
inline int __all_sync(unsigned mask, int vote) {
    return __ballot_sync(mask, !vote) == 0;
}
inline void __syncwarp(unsigned mask = ~0U) {
    __ballot_sync(mask, 0);
}
template <class T> T __shfl_sync(unsigned mask, T value, unsigned source, unsigned width = 32) {
    return sim_::shuffle(mask, value, sim_::lane() / width * width + source % width, width);
}
template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned by, unsigned width = 32) {
    return sim_::shuffle(mask, value, sim_::lane() + by, width);
}
template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned by, unsigned width = 32) {
    return sim_::shuffle(mask, value, sim_::lane() - by, width);
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, unsigned bits, unsigned width = 32) {
    return sim_::shuffle(mask, value, sim_::lane() ^ bits, width);
}

/* Memory. One thread runs at a time, so every access is atomic and no cache is stale. */

__noinline__ inline unsigned __isLocal(const void *pointer) {
    return (size_t)pointer >= (size_t)__builtin_frame_address(0) &&
           (size_t)pointer < (size_t)sim_module_.thread->stack_top;
}

#define SIM_ATOMIC_(name, result)                                                                  \
    template <class T, class Operand> T name(T *target, Operand operand) {                         \
        if (__isLocal(target))                                                                     \
            sim_::stop(SIM_STOP_LOCAL_ATOMIC);                                                     \
        const T old = *target, given = (T)operand;                                                 \
        *target = (result);                                                                        \
        return old;                                                                                \
    }
SIM_ATOMIC_(atomicAdd, old + given)
SIM_ATOMIC_(atomicSub, old - given)
SIM_ATOMIC_(atomicExch, given)
SIM_ATOMIC_(atomicMin, min(old, given))
SIM_ATOMIC_(atomicMax, max(old, given))
SIM_ATOMIC_(atomicAnd, (old & given))
SIM_ATOMIC_(atomicOr, old | given)
SIM_ATOMIC_(atomicXor, old ^ given)
SIM_ATOMIC_(atomicInc, old >= given ? 0 : old + 1)
SIM_ATOMIC_(atomicDec, old == 0 || old > given ? given : old - 1)

template <class T, class A, class B> T atomicCAS(T *target, A expected, B desired) {
    return atomicExch(target, *target == (T)expected ? (T)desired : *target);
}

template <class T> T __ldg(const T *source) {
    return *source;
}
template <class T> T __ldcg(const T *source) {
    return *source;
}
template <class T> T __ldcv(const T *source) {
    return *source;
}
template <class T, class Value> void __stcg(T *target, Value value) {
    *target = value;
}
