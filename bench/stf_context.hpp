// An stf context whose every error ends the process.
#ifndef BENCH_STF_CONTEXT_HPP
#define BENCH_STF_CONTEXT_HPP

#include "check.hpp"

#include <stf/stf.h>

#include <string>

namespace bench {

inline void check_stf(stf_status status) {
    if (status != STF_OK)
        fail("stf", stf_status_text(status));
}

inline stf_context *create_stf_context(stf_backend backend) {
    stf_context_params params = {};
    params.backend = backend;
    params.execution = STF_EXECUTE_DEFERRED;
    // Every error comes through here with its message, also those of calls whose status is dropped.
    params.on_error = [](void *, stf_status, const char *message) { fail("stf", message); };
    stf_context *ctx = nullptr;
    check_stf(stf_context_create(&ctx, &params));
    return ctx;
}

// "" if only the context's first epoch was a miss, and otherwise a complaint.
inline std::string check_one_miss(stf_context *ctx) {
    stf_counters counters;
    check_stf(stf_context_counters(ctx, &counters));
    if (counters.misses == 1)
        return "";
    return std::string("a later run was a miss: ") + stf_cache_miss_reason(ctx);
}

} // namespace bench

#endif
