/* Launching a job through the cache:
 *
 *     key ─┬─ hit ──> patch ─────────> launch
 *          └─ miss ─> plan ─> build ─> launch
 *
 * Once an entry's loops are fused, the job is rewritten before it is patched or planned. */
#ifndef STF_LIB_CACHE_LAUNCH_H
#define STF_LIB_CACHE_LAUNCH_H

#include "lib/cache/cache.h"

/* Sets job->plan, which lives until stfi_cache_enforce_limits; call that next. A failure
 * counts as neither a hit nor a miss, and has launched nothing unless it sets job->ran_in_part. */
stf_status stfi_cache_launch(struct stfi_cache *cache, struct stfi_job *job);

/* Counts an epoch that ran without the cache as a miss. */
void stfi_cache_count_bypass(struct stfi_cache *cache, const char *reason);

#endif
