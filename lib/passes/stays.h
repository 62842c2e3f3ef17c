/* Stays: the spill pass's picture of the device as it goes through an epoch. A stay is a run of
 * chunks, from when it gets room in the window until it loses that. No chunk is in two at once.
 *
 * The functions here append the copies that they decide on to the new operations. They order those
 * by accesses to things that are no data, and leave the edges to the dependence analysis:
 *
 * - each chunk's host copy, which a store writes and a load reads;
 * - each stay's room, which its users read and whatever takes the room writes;
 * - each stay's contents, which its writers read and a store writes;
 * - the loads, and the stores, each of which run in program order. */
#ifndef STF_LIB_PASSES_STAYS_H
#define STF_LIB_PASSES_STAYS_H

#include "lib/ir/footprints.h"
#include "lib/passes/window.h"

struct stfi_stay {
    struct stfi_chunks chunks;
    struct stfi_chunks dirty; /* a run that holds all that the host lacks */
    size_t origin;            /* where its whole's first byte would be, modulo SIZE_MAX + 1 */
    uint64_t clock;           /* when it was last used */
    uint32_t last_op;
    uint32_t next_op;    /* or STFI_NONE */
    uint32_t last_use;   /* as a chunk's */
    uint32_t last_write; /* the same */
    uint32_t held_for;   /* the operation that is being given it, plus one */
    bool is_resident;
    bool was_stored;
};

struct stfi_chunk_state {
    uint32_t stay; /* or STFI_NONE */
    uint32_t next_need;
    bool has_contents;
};

/* A region pins all that is resident when it starts. Stays are numbered as they begin. */
struct stfi_pins {
    uint32_t end;   /* the resident stays below this are pinned */
    uint32_t swept; /* and those from there up to this have left */
};

/* Running out of memory sets `status`, after which nothing else may be relied on. */
struct stfi_stays {
    struct stfi_dag *dag; /* it keeps its old operations until the end */
    struct stfi_footprints footprints;
    stf_status status;
    struct stfi_buffer ops;
    struct stfi_buffer accesses;
    struct stfi_buffer pending; /* accesses for the operation in hand */

    uint32_t op; /* in hand */
    uint32_t stretch;
    uint32_t region_start, region_end; /* of the outermost region around it, or else of the last */
    uint64_t clock; /* counts the bytes that have been given room, scratch aside */
    size_t lead;
    bool always_loads; /* even what has no contents, or is overwritten */
    bool claim_loads;  /* of the claim in hand */

    struct stfi_window window;
    struct stfi_buffer stays;
    struct stfi_pins pins; /* of the innermost region */
    struct stfi_chunk_state *chunks;
    uint32_t *next_needs; /* for each chunk of each need, in order; `used_needs` are past */
    size_t used_needs;
    uint64_t *demand; /* by operation: the bytes that all before it need */

    size_t *staged_at; /* by datum: see struct stfi_spill_move */
    struct stfi_buffer staging;
    size_t staging_cursor; /* the slot at which a long search starts */
};

/* The stays are to be freed whatever their status. */
void stfi_stays_begin(struct stfi_stays *s, struct stfi_dag *dag);
void stfi_stays_free(struct stfi_stays *s);

static inline struct stfi_stay *stfi_stay(const struct stfi_stays *s, uint32_t number) {
    return (struct stfi_stay *)s->stays.bytes + number;
}

/* `number` may be STFI_NONE. */
static inline bool stfi_stay_is_pinned(const struct stfi_stays *s, uint32_t number) {
    return number < s->pins.end && stfi_stay(s, number)->is_resident;
}

/* Returns the pins to go back to at the region's end. */
struct stfi_pins stfi_stays_pin_all(struct stfi_stays *s);

/* Gives each of these disjoint needs a stay, and sorts them by size. With `packs`, all that is not
 * pinned leaves first, and the new stays lie side by side. Returns false if there is no room. */
bool stfi_stays_claim(struct stfi_stays *s, struct stfi_need *needs, uint32_t count, bool packs);

/* Notes a use by the operation in hand. Its needs must be the footprints' own, and come in order.
 */
void stfi_stays_use(struct stfi_stays *s, const struct stfi_need *need);

void stfi_stay_note_written(struct stfi_stays *s, struct stfi_chunks chunks);

/* Appends the operation in hand, with its own accesses and the pending ones. */
void stfi_stays_keep_op(struct stfi_stays *s);

void stfi_stay_load(struct stfi_stays *s, uint32_t number);

/* Copies what the host lacks, unless nothing will read that. */
void stfi_stay_store(struct stfi_stays *s, uint32_t number);

void stfi_stay_evict(struct stfi_stays *s, uint32_t number);
void stfi_stays_evict_unpinned(struct stfi_stays *s);

/* How many things besides data the accesses name. */
uint32_t stfi_stays_order_count(const struct stfi_stays *s);

#endif
