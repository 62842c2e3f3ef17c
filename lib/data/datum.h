/* What the context knows about one datum. */
#ifndef STF_LIB_DATA_DATUM_H
#define STF_LIB_DATA_DATUM_H

#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "lib/data/layout.h"
#include "lib/ir/dag.h"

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

/* What a datum is used by: a kernel needs only its address, and the others its layout too. */
enum stfi_user { STFI_USER_KERNEL = 0, STFI_USER_DEVICE = 4, STFI_USER_HOST = 8 };

/* The ways in which a datum is used are bits, one for each user and mode. */
#define STFI_WAY(user, mode) (1U << ((user) + (mode)))
enum {
    STFI_WAYS_KERNEL = 0x00e,
    STFI_WAYS_DEVICE = 0x0ee,
    STFI_WAYS_HOST = 0xe00,
    STFI_WAYS_WRITING = 0xccc,
    STFI_WAY_TOKEN = 1 /* not a use: it keeps tokens off the path that assumes a parameter */
};

/* How the pending epoch uses a datum; all zero if it does not. A whole's includes its tiles'. */
struct stfi_use {
    uint32_t number;     /* in order of first use, plus one */
    uint32_t first_task; /* from 0 */
    uint16_t ways;       /* each has been checked, so using it that way again needs no check */
    uint8_t first_place;
    uint8_t first_needs; /* see below */
};

enum {
    STFI_NEEDS_WRITTEN = 1, /* its first task reads it */
    STFI_NEEDS_CONTENTS = 2 /* its first task does not overwrite it */
};

static inline unsigned stfi_use_places(struct stfi_use use) {
    return (use.ways & STFI_WAYS_HOST ? STFI_AT(STFI_HOST) : 0) |
           (use.ways & STFI_WAYS_DEVICE ? STFI_AT(STFI_DEVICE) : 0);
}

/* What the caller has of a datum; lib/api/lend.c owns this. */
struct stfi_loans {
    bool acquired;
    bool frozen_to_write;
    uint16_t freezes;
};

/* A datum's place in the tree of wholes, splits and tiles; lib/storage/split.c owns this. Data are
 * named by their slots, or STFI_NO_SLOT. */
struct stfi_family {
    uint32_t whole;              /* of a split or a tile */
    uint32_t parent;             /* a split's whole, or a tile's split */
    struct stfi_buffer children; /* its memory is the slot's */
    uint32_t branches[2];        /* a split's, in the tree of its whole's splits */
    size_t offset;               /* a tile's, in bytes from its whole's first element */
    bool overwrites;             /* a grid's split, whose parts together write all of the whole */
};

/* The memory that the library has given a datum; lib/storage/storage.c owns this. */
struct stfi_held_memory {
    uint64_t allocation; /* the serial number of its device copy */
    bool is_listed : 1;  /* among the data that hold memory */
    bool came_home : 1;  /* it has been copied to its home before */
    bool is_fixed : 1;   /* another queue reads its device copy, which must not be evicted */
    bool spills : 1;     /* in the epoch that is being launched */
    uint16_t period; /* the epochs between its last two uses; this and the next under pressure */
    uint32_t last_epoch;
    uint32_t earlier; /* its neighbours in the list of those that hold memory */
    uint32_t later;
};

/* A datum on several devices; lib/storage/replicas.c and lib/place/ own this. The flags hold while
 * a multi-device epoch that uses it is launched. */
struct stfi_distribution {
    struct stfi_replicas *replicas; /* or NULL */
    bool is_multi_device;
    bool avoids_device_0;
};

/* An epoch of kernels touches only the first cache line, which ends with the layout's span. */
struct stfi_datum {
    _Alignas(64) uint32_t generation; /* of the live handle; even while the slot has none */
    struct stfi_use use;
    uint8_t memory; /* an enum stfi_memory */
    uint8_t valid;  /* places, and STFI_AT_HOME; 0 until it is written */
    bool read_only;
    bool unified : 1; /* one copy serves both places */
    bool kept : 1;    /* destroyed, but a recording's temporary */
    struct stfi_loans loans;
    void *copies[STFI_PLACES]; /* NULL until needed */
    uint64_t busy_until;       /* the storage's count of queued work when its own was last queued */
    struct stfi_layout layout;

    /* The same counts, for the work that last wrote any of its copies, and its contents. */
    uint64_t produced_at;
    uint64_t written_at;

    struct stfi_family family;
    struct stfi_held_memory held;
    struct stfi_distribution devices;
    uint32_t next;    /* in the table's list of free slots, or the storage's of dead data */
    uint16_t exports; /* of its freezes. They keep its memory even if it was destroyed */
    bool spoilt;      /* an epoch that wrote it has failed part way */
    bool departs;     /* its wrapped memory is being given back */

    /* As it was declared. */
    void *wrapped;
    bool write_back;
    uint8_t type;                 /* an stf_type; a tile has its whole's */
    bool unlisted;                /* left out of the outputs that checking lists */
    int64_t origin[STF_MAX_RANK]; /* the indices that loops give its first element */
    stf_site site;
    struct stfi_buffer label; /* replaces the site's name unless empty; its memory is the slot's */
};

_Static_assert(offsetof(struct stfi_datum, layout.span) < 64, "the span is in the first line");

static inline bool stfi_datum_is_live(const struct stfi_datum *datum) {
    return datum->generation % 2 == 1;
}

static inline bool stfi_datum_is_wrapped(const struct stfi_datum *datum) {
    return datum->memory >= STFI_MEMORY_PAGEABLE;
}

/* Wrapped memory that tasks work on directly. */
static inline bool stfi_datum_is_in_place(const struct stfi_datum *datum) {
    return datum->memory >= STFI_MEMORY_PINNED;
}

/* Destroyed in the epoch of its first use, and needing memory where the arena is. A multi-device
 * epoch has none. */
static inline bool stfi_datum_is_temporary(const struct stfi_datum *datum) {
    return !stfi_datum_is_live(datum) && datum->memory == STFI_MEMORY_OWNED && datum->valid == 0 &&
           datum->layout.span != 0 && (datum->unified || (datum->use.ways & STFI_WAYS_DEVICE)) &&
           !datum->devices.is_multi_device;
}

static inline struct stfi_name stfi_datum_name(const struct stfi_datum *datum) {
    stf_site site = datum->site;
    if (datum->label.size != 0)
        site.name = datum->label.bytes;
    if (datum->memory == STFI_MEMORY_TILE)
        return stfi_name("a tile of data", 0, site);
    return stfi_name(datum->memory == STFI_MEMORY_TOKEN ? "token" : "data", 0, site);
}

/* For a whole that spills, or one of its tiles. */
struct stfi_range stfi_datum_range(const struct stfi_datum *datum, const struct stfi_datum *whole);

/* Who may use a datum now. Tasks, recordings, acquires and freezes all ask here. */

/* For a whole: refuses if it is acquired, frozen against this mode, or read-only and written. */
stf_status stfi_check_available(const struct stfi_datum *whole, unsigned mode,
                                struct stfi_error *error);

/* For a whole whose first use has these STFI_NEEDS. Writing part of unwritten data is allowed,
 * unless it is wrapped: the rest would be written back over the caller's. */
stf_status stfi_check_written(const struct stfi_datum *whole, unsigned needs,
                              struct stfi_error *error);

static inline const char *stfi_how_to_thaw(const struct stfi_datum *whole) {
    return whole->exports != 0 ? "release the export that uses it" : "unfreeze it";
}

stf_status stfi_check_freezable(const struct stfi_datum *whole, struct stfi_error *error);

/* `partly` says that a write does not cover the datum. */
static inline unsigned stfi_needs(unsigned mode, bool partly) {
    return (mode & STFI_READS ? STFI_NEEDS_WRITTEN | STFI_NEEDS_CONTENTS : 0) |
           (partly ? STFI_NEEDS_CONTENTS : 0);
}

/* If so, neither check can fail. */
static inline bool stfi_is_plainly_usable(const struct stfi_datum *whole, unsigned mode) {
    return !whole->loans.acquired && whole->loans.freezes == 0 &&
           !(whole->read_only && (mode & STFI_WRITES)) &&
           (whole->valid != 0 || (!(mode & STFI_READS) && whole->memory == STFI_MEMORY_OWNED));
}

#endif
