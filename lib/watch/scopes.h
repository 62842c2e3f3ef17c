/* Scopes: an epoch's sections and blocks as one tree. Where a section and a block overlap without
 * nesting, the inner one is cut in two. */
#ifndef STF_LIB_WATCH_SCOPES_H
#define STF_LIB_WATCH_SCOPES_H

#include "lib/watch/run.h"

/* Scope 0 is the epoch. Each comes before those inside it, and after those before it. */
struct stfi_scope {
    uint32_t parent;
    bool is_block;
    char name[sizeof((struct stfi_section *)NULL)->name];
};

/* Appends the scopes, and sets each recorded task's. Returns false when out of memory. */
bool stfi_scopes_find(const struct stfi_run *run, struct stfi_buffer *scopes, uint32_t *by_task);

#endif
