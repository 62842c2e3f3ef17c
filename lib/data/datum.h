/* What the context knows about one datum. */
#ifndef STF_LIB_DATA_DATUM_H
#define STF_LIB_DATA_DATUM_H

#include "lib/base/buffer.h"
#include "lib/base/name.h"
#include "lib/data/layout.h"
#include "lib/key/key.h"

/* Whose memory a datum is. */
enum stfi_memory {
    STFI_MEMORY_TOKEN,
    STFI_MEMORY_SPLIT, /* no memory: it groups tiles, and its layout's extents are theirs */
    STFI_MEMORY_TILE,  /* part of its whole, which has the memory and the state */
    STFI_MEMORY_OWNED,

    /* Graph nodes never touch pageable memory: a memcpy node on it makes the launch block, and
     * gives stale data after a host node. So it is a third place, the home, which only the calling
     * thread reads and writes, and the copies that tasks use are the library's. */
    STFI_MEMORY_PAGEABLE,

    STFI_MEMORY_PINNED, /* the wrapped memory is the host copy */
    STFI_MEMORY_DEVICE, /* it is the device copy */
    STFI_MEMORY_UNIFIED /* it is both: managed memory, or any on the host back end */
};

#define STFI_AT_HOME STFI_AT(STFI_PLACES)

/* How the pending epoch uses a datum. A whole's includes the uses of its tiles. */
struct stfi_use {
    uint32_t number;     /* in order of first use, plus one; 0 if unused, and the rest is stale */
    uint32_t first_task; /* from 0 */
    uint8_t places;      /* where its tasks run */
    uint8_t modes;
    uint8_t first_place;
    bool reads_first;
    bool needs_contents; /* its first task does not overwrite it */
};

/* Recording reads the fields up to `freezes` for every argument, so they come first. */
struct stfi_datum {
    uint32_t generation; /* of the live handle; even while the slot has none */
    struct stfi_use use;

    uint8_t memory; /* an enum stfi_memory */
    uint8_t valid;  /* places, and STFI_AT_HOME; 0 until it is written */
    bool read_only;
    bool acquired;
    uint32_t freezes;
    bool frozen_to_write;
    bool write_back;
    bool unified; /* one copy serves both places */
    bool spoilt;  /* an epoch that wrote it has failed part way */
    bool kept;    /* destroyed, but a recording's temporary */

    /* Slots. For a split or a tile: its whole, and what it is a child of. */
    uint32_t whole;
    uint32_t parent;
    struct stfi_buffer children; /* its memory is the slot's */
    size_t offset;               /* a tile's, in bytes from its whole's first element */

    void *copies[STFI_PLACES]; /* NULL until needed */
    struct stfi_layout layout;
    void *wrapped;

    /* The storage's count of queued work when work on this datum was last queued. */
    uint64_t busy_until;

    stf_site site;
    struct stfi_buffer label; /* replaces the site's name unless empty; its memory is the slot's */
    uint32_t next;            /* in the table's list of free slots, or the storage's of dead data */
};

static inline bool stfi_datum_is_live(const struct stfi_datum *datum) {
    return datum->generation % 2 == 1;
}

static inline bool stfi_datum_is_wrapped(const struct stfi_datum *datum) {
    return datum->memory >= STFI_MEMORY_PAGEABLE;
}

/* Destroyed in the epoch of its first use, and needing memory where the arena is. */
static inline bool stfi_datum_is_temporary(const struct stfi_datum *datum) {
    return !stfi_datum_is_live(datum) && datum->memory == STFI_MEMORY_OWNED && datum->valid == 0 &&
           datum->layout.span != 0 &&
           (datum->unified || (datum->use.places & STFI_AT(STFI_DEVICE)));
}

static inline struct stfi_name stfi_datum_name(const struct stfi_datum *datum) {
    stf_site site = datum->site;
    if (datum->label.size != 0)
        site.name = datum->label.bytes;
    if (datum->memory == STFI_MEMORY_TILE)
        return stfi_name("a tile of data", 0, site);
    return stfi_name(datum->memory == STFI_MEMORY_TOKEN ? "token" : "data", 0, site);
}

#endif
