/* What the cache remembers of the structures that it does not hold. That says whether a new one is
 * likely to come again, and whether one that has come again is worth another's place. Only speed
 * depends on it, so it may forget a structure, or mistake one for another. */
#ifndef STF_LIB_CACHE_HISTORY_H
#define STF_LIB_CACHE_HISTORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct stfi_sighting {
    uint64_t hash;
    uint64_t time; /* 0 in an empty place */
    size_t bytes;  /* that an entry for it takes */
    bool was_evicted;
};

/* All zero is an empty one. */
struct stfi_history {
    struct stfi_sighting *sightings; /* NULL until there is one */
    uint64_t clock;                  /* counts launches */
    unsigned doubt;                  /* that a new structure will come again */
};

/* NULL if there is none. It is valid until the next is added. */
const struct stfi_sighting *stfi_history_find(const struct stfi_history *history, uint64_t hash);

void stfi_history_add(struct stfi_history *history, struct stfi_sighting sighting);

/* A structure has come for the first time, or for the first time since it got no entry or a new
 * one. */
void stfi_history_note_new(struct stfi_history *history);
void stfi_history_note_return(struct stfi_history *history);

bool stfi_history_expects_returns(const struct stfi_history *history);

void stfi_history_clear(struct stfi_history *history);

#endif
