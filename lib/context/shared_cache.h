/* A shared cache holds contexts that have been destroyed, emptied of all but their back end and
 * what it has cached. A new context takes one over. So a graph serves one context at a time, and
 * contexts that are alive together never wait for each other. */
#ifndef STF_LIB_CONTEXT_SHARED_CACHE_H
#define STF_LIB_CONTEXT_SHARED_CACHE_H

#include "lib/context/context.h"

/* One whose back end suits the settled params, or NULL. */
stf_context *stfi_shared_cache_take(stf_shared_cache *cache, const stf_context_params *params);

/* Each context joins when it has been created, and leaves when it is destroyed. Leaving offers
 * `ctx`, which has no data left and has waited, unless it is NULL. It returns whether that was
 * kept. */
void stfi_shared_cache_join(stf_shared_cache *cache);
bool stfi_shared_cache_leave(stf_shared_cache *cache, stf_context *ctx);

#endif
