/* Memory pressure. These are called between enter and leave. */
#ifndef STF_LIB_CONTEXT_MEMORY_H
#define STF_LIB_CONTEXT_MEMORY_H

#include "lib/context/context.h"

/* Frees what memory the context is not using, and waits to do so. */
stf_status stfi_release_idle_memory(stf_context *ctx);

/* Also frees what it can make again: cached graphs, and copies of what the host has. */
stf_status stfi_make_room(stf_context *ctx);

/* Adds to ctx->error what is held and what is wanted. `epoch` may be NULL. */
void stfi_explain_shortage(stf_context *ctx, const struct stfi_epoch *epoch);

#endif
