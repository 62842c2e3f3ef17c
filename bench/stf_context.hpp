// An stf context whose every error ends the process.
#ifndef BENCH_STF_CONTEXT_HPP
#define BENCH_STF_CONTEXT_HPP

#include "check.hpp"

#include <stf/stf.h>

#include <string>
#include <vector>

namespace bench {

inline void check_stf(stf_status status) {
    if (status != STF_OK)
        fail("stf", stf_status_text(status));
}

inline stf_context *create_stf_context(stf_backend backend,
                                       stf_execution execution = STF_EXECUTE_DEFERRED) {
    stf_context_params params = {};
    params.backend = backend;
    params.execution = execution;
    // Every error comes through here with its message, also those of calls whose status is dropped.
    params.on_error = [](void *, stf_status, const char *message) { fail("stf", message); };
    stf_context *ctx = nullptr;
    check_stf(stf_context_create(&ctx, &params));
    return ctx;
}

// While wrapped data are frozen, code outside stf may touch their memory on the legacy stream.
inline void freeze_all(stf_context *ctx, const std::vector<stf_data> &data) {
    stf_view view;
    for (const stf_data datum : data)
        check_stf(stf_data_freeze(ctx, stf_inout(datum), nullptr, &view));
}

inline void unfreeze_all(stf_context *ctx, const std::vector<stf_data> &data) {
    for (const stf_data datum : data)
        check_stf(stf_data_unfreeze(ctx, datum, nullptr));
}

inline stf_counters counters_of(stf_context *ctx) {
    stf_counters counters;
    check_stf(stf_context_counters(ctx, &counters));
    return counters;
}

// For the table.
inline std::string describe_misses(uint64_t misses, uint64_t epochs) {
    return std::to_string(misses) + " of " + std::to_string(epochs) + " epochs missed";
}

inline std::string describe_misses_since(stf_context *ctx, const stf_counters &before) {
    const stf_counters now = counters_of(ctx);
    return describe_misses(now.misses - before.misses, now.epochs - before.epochs);
}

// "" if only the context's first epoch was a miss, and otherwise a complaint.
inline std::string check_one_miss(stf_context *ctx) {
    if (counters_of(ctx).misses == 1)
        return "";
    return std::string("a later run was a miss: ") + stf_cache_miss_reason(ctx);
}

} // namespace bench

#endif
