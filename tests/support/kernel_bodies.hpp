/* The test kernels, written once. kernels_gpu.cu and kernels_sim.cpp each include this, after
 * defining EXPORT_BODY(name, slow), linger, fault and touch_shared_memory. */
#ifndef STF_TESTS_SUPPORT_KERNEL_BODIES_HPP
#define STF_TESTS_SUPPORT_KERNEL_BODIES_HPP

#include "kernel_thread.hpp"
#include "mix.h"

#define DEFINE_KERNEL(name, slow, ...)                                                             \
    inline ANYWHERE void name##_body(__VA_ARGS__);                                                 \
    EXPORT_BODY(name, slow);                                                                       \
    inline ANYWHERE void name##_body(__VA_ARGS__)

/* KERNEL(name, parameters...) { body }, where the body has `self`, a thread_info. */
#define SELF [[maybe_unused]] const thread_info &self
#define KERNEL(name, ...) DEFINE_KERNEL(name, false, SELF, __VA_ARGS__)
#define SLOW_KERNEL(name, ...) DEFINE_KERNEL(name, true, SELF, __VA_ARGS__)
#define KERNEL_WITHOUT_PARAMETERS(name) DEFINE_KERNEL(name, false, SELF)

// NOLINTBEGIN(misc-definitions-in-headers): one file of each executable includes this

KERNEL_WITHOUT_PARAMETERS(k_nothing) {}

KERNEL(k_iota, size_t n, uint32_t first, uint32_t *out) {
    for (size_t i = self.index; i < n; i += self.count)
        out[i] = first + uint32_t(i);
}

KERNEL(k_add, size_t n, uint32_t a, uint32_t *x) {
    for (size_t i = self.index; i < n; i += self.count)
        x[i] += a;
}

KERNEL(k_add_across, size_t n, uint32_t a, uint32_t *x, uint32_t * /*next*/) {
    for (size_t i = self.index; i < n; i += self.count)
        x[i] += a;
}

KERNEL(k_multiply, size_t n, uint32_t a, uint32_t *x) {
    for (size_t i = self.index; i < n; i += self.count)
        x[i] *= a;
}

KERNEL(k_copy, size_t n, const uint32_t *in, uint32_t *out) {
    for (size_t i = self.index; i < n; i += self.count)
        out[i] = in[i];
}

KERNEL(k_axpy, size_t n, uint32_t a, const uint32_t *x, uint32_t *y) {
    for (size_t i = self.index; i < n; i += self.count)
        y[i] += a * x[i];
}

KERNEL(k_sum, size_t n, const uint32_t *in, uint32_t *total) {
    if (self.index != 0)
        return;
    uint32_t sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += in[i];
    *total = sum;
}

KERNEL(k_append, uint32_t value, uint32_t *log) {
    if (self.index == 0)
        log[++log[0]] = value;
}

KERNEL(k_is_given, const uint32_t *in, uint32_t *out) {
    if (self.index == 0)
        *out = in != nullptr;
}

KERNEL(k_append_raw, uint32_t value, raw<uint32_t> log) {
    k_append_body(self, value, log.pointer);
}

SLOW_KERNEL(k_slow_copy, uint32_t microseconds, size_t n, const uint32_t *in, uint32_t *out) {
    linger(microseconds);
    k_copy_body(self, n, in, out);
}

KERNEL(k_quick_copy, uint32_t /*microseconds*/, size_t n, const uint32_t *in, uint32_t *out) {
    k_copy_body(self, n, in, out);
}

KERNEL(k_awaiting_copy, size_t n, const uint32_t *in, uint32_t *out) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
    k_copy_body(self, n, in, out);
}

KERNEL(k_store_blob, blob value, unsigned char *out) {
    for (size_t i = self.index; i < sizeof value.bytes; i += self.count)
        out[i] = value.bytes[i];
}

#define TEN(p) p##0, p##1, p##2, p##3, p##4, p##5, p##6, p##7, p##8, p##9
#define SEVENTY(p) TEN(p##0), TEN(p##1), TEN(p##2), TEN(p##3), TEN(p##4), TEN(p##5), TEN(p##6)

KERNEL(k_store_many, SEVENTY(uint32_t v), uint32_t *out) {
    const uint32_t values[MANY_VALUES] = {SEVENTY(v)};
    for (size_t i = self.index; i < MANY_VALUES; i += self.count)
        out[i] = values[i];
}

KERNEL(k_report_launch, launch_report *out) {
    if (self.index != 0)
        return;
    touch_shared_memory(self.launch.shared_bytes);
    *out = self.launch;
}

KERNEL_WITHOUT_PARAMETERS(k_fault) {
    fault();
}

template <class... Data>
ANYWHERE void run_mix(const thread_info &self, uint64_t flavour, const mix &task, Data... data) {
    unsigned char *const pointers[] = {data..., nullptr};
    const launch_report &launch = self.launch;
    if (self.index == 0)
        mix_run(&task, mix_identity(flavour, launch.grid[0], launch.block[0], launch.shared_bytes),
                pointers, sizeof...(Data));
}

#define MIX_KERNELS(prefix, flavour)                                                               \
    KERNEL(prefix##0, mix task) {                                                                  \
        run_mix(self, flavour, task);                                                              \
    }                                                                                              \
    KERNEL(prefix##1, mix task, uint8_t *a) {                                                      \
        run_mix(self, flavour, task, a);                                                           \
    }                                                                                              \
    KERNEL(prefix##2, mix task, uint8_t *a, uint8_t *b) {                                          \
        run_mix(self, flavour, task, a, b);                                                        \
    }                                                                                              \
    KERNEL(prefix##3, mix task, uint8_t *a, uint8_t *b, uint8_t *c) {                              \
        run_mix(self, flavour, task, a, b, c);                                                     \
    }                                                                                              \
    KERNEL(prefix##4, mix task, uint8_t *a, uint8_t *b, uint8_t *c, uint8_t *d) {                  \
        run_mix(self, flavour, task, a, b, c, d);                                                  \
    }

MIX_KERNELS(k_mix_a, 0)
MIX_KERNELS(k_mix_b, 1)

// NOLINTEND(misc-definitions-in-headers)

#endif
