/* An outline: a run's operations in words, for the drawing and the trace. It points to nothing of
 * the run's. */
#ifndef STF_LIB_TRACE_OUTLINE_H
#define STF_LIB_TRACE_OUTLINE_H

#include "lib/trace/run.h"

/* Scopes: an epoch's sections and regions as one tree. A region is always one scope, and its
 * markers are directly in it. So a section is cut where it crosses a marker, unless it holds the
 * whole region. */

#define STFI_MAX_SCOPE_DEPTH (2 * STFI_MAX_SECTIONS + STFI_MAX_DEPTH)

/* Scope 0 is the epoch. Each comes before those inside it, and after those before it. */
struct stfi_scope {
    uint32_t parent;
    bool is_region;
    char name[sizeof((struct stfi_section *)NULL)->name];
};

enum stfi_role {
    STFI_ROLE_HIDDEN, /* allocating and freeing the temporaries */
    STFI_ROLE_JOIN,
    STFI_ROLE_MARKER,
    STFI_ROLE_EMPTY,
    STFI_ROLE_KERNEL,
    STFI_ROLE_FUSED,
    STFI_ROLE_HOST,
    STFI_ROLE_STREAM,
    STFI_ROLE_WRITE, /* a recorded copy, fill or upload */
    STFI_ROLE_FETCH,
    STFI_ROLES
};

struct stfi_item {
    enum stfi_role role;
    uint32_t task;
    uint32_t scope;      /* the innermost that holds all its tasks */
    uint32_t name_count; /* a fused kernel has one for each loop */
    size_t text;         /* where its names start, each terminated; a note follows them */
};

/* All zero is none. */
struct stfi_outline {
    struct stfi_item *items; /* by operation */
    uint32_t item_count;
    struct stfi_buffer scopes;
    struct stfi_buffer text;
};

/* Returns false when out of memory, with nothing to free. */
bool stfi_outline_make(const struct stfi_run *run, struct stfi_outline *outline);
void stfi_outline_free(struct stfi_outline *outline);

static inline const char *stfi_item_text(const struct stfi_outline *outline,
                                         const struct stfi_item *item) {
    return (const char *)outline->text.bytes + item->text;
}

static inline const struct stfi_scope *stfi_outline_scope(const struct stfi_outline *outline,
                                                          uint32_t scope) {
    return (const struct stfi_scope *)outline->scopes.bytes + scope;
}

static inline uint32_t stfi_outline_scope_count(const struct stfi_outline *outline) {
    return (uint32_t)(outline->scopes.size / sizeof(struct stfi_scope));
}

#endif
