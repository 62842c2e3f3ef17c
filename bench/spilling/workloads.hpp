// The group `spilling`: data that start in pinned host memory, under a cap of half their size.
#ifndef BENCH_SPILLING_WORKLOADS_HPP
#define BENCH_SPILLING_WORKLOADS_HPP

#include "../applications/measure.hpp"
#include "../stf_context.hpp"

namespace bench::spilling {

Case cholesky_case();
Case sweep_case();

// A run takes a third of a second, and putting its data back as long again.
constexpr applications::Schedule schedule = {2, 3, 1, 0};

template <class T> class PinnedArray {
  public:
    explicit PinnedArray(size_t count) {
        CHECK_CUDA(cudaMallocHost(reinterpret_cast<void **>(&memory), count * sizeof(T)));
    }
    PinnedArray(const PinnedArray &) = delete;
    PinnedArray &operator=(const PinnedArray &) = delete;
    ~PinnedArray() { CHECK_CUDA(cudaFreeHost(memory)); }

    T *get() const { return memory; }

  private:
    T *memory = nullptr;
};

// Between runs the benchmark has the data, which are then valid on the host alone.
inline void acquire_all(stf_context *ctx, const std::vector<stf_data> &data) {
    stf_view view;
    for (const stf_data datum : data)
        check_stf(stf_data_acquire(ctx, stf_inout(datum), &view));
}

inline void release_all(stf_context *ctx, const std::vector<stf_data> &data) {
    for (const stf_data datum : data)
        check_stf(stf_data_release(ctx, datum));
}

// For the table: the traffic of one run, and whether the runs were hits.
inline std::string describe_spills(stf_context *ctx, const stf_counters &warm) {
    const stf_counters now = counters_of(ctx);
    const auto mib = [&](uint64_t stf_counters::*bytes) {
        return std::to_string((now.*bytes - warm.*bytes) / (now.epochs - warm.epochs) >> 20);
    };
    return mib(&stf_counters::spill_in_bytes) + " MiB spilled in, " +
           mib(&stf_counters::spill_out_bytes) + " out, peak " +
           std::to_string(now.peak_device_bytes >> 20) + "; " + describe_misses_since(ctx, warm);
}

} // namespace bench::spilling

#endif
