/* The album: each distinct epoch once, with how often it ran and how long it took. Epochs are alike
 * if they have one key as launched, and their tasks have the same sites and are grouped alike. Text
 * that is made at run time does not count, as it often holds a step's number. */
#ifndef STF_LIB_WATCH_ALBUM_H
#define STF_LIB_WATCH_ALBUM_H

#include "lib/watch/outline.h"
#include "lib/watch/spans.h"

#define STFI_MAX_PICTURES 64

struct stfi_timing {
    uint64_t runs;
    uint64_t ns; /* of them all */
};

struct stfi_picture {
    struct stfi_buffer signature;
    struct stfi_outline outline; /* of its first epoch */
    struct stfi_edges edges;
    struct stfi_timing *timings; /* by operation */
    struct stfi_timing whole;    /* of the launches that were timed */
    uint64_t first_epoch;
    uint64_t launches;
    uint64_t head_start; /* the weight of the picture that it replaced */
    uint32_t task_count;
};

/* All zero is an empty one. When it is full, the picture with the least weight makes room. The
 * new one inherits that, or newcomers that take turns would only ever replace each other. */
struct stfi_album {
    struct stfi_picture pictures[STFI_MAX_PICTURES]; /* by first epoch */
    uint32_t count;
    uint64_t dropped_launches;
};

/* May take over the outline, leaving it all zero. `spans` is NULL unless the run was timed. Returns
 * false when out of memory. */
bool stfi_album_add(struct stfi_album *album, const struct stfi_run *run,
                    struct stfi_outline *outline, const struct stfi_spans *spans);

void stfi_album_clear(struct stfi_album *album);

#endif
