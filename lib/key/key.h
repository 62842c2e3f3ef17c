/* The key: an epoch's structure, as 32-bit words. Planning and lowering see nothing else, so two
 * epochs with equal keys can share a plan and an executable.
 *
 *     for each task:   header, [launch attributes], [a loop's traits], one word per argument
 *     for each datum:  its state on entry; data are numbered by first use
 *     if any is a tile: for each datum, its parent: a tile's split, a split's whole, else 0
 *     last:            the number of data, and whether there are tiles, blocks, loops and places
 *
 * The key also fixes the layout of the epoch's values: for each task, the struct that its kind
 * begins with, then its value arguments, each padded with zeros to a multiple of 8 bytes, then a
 * placed task's stream. */
#ifndef STF_LIB_KEY_KEY_H
#define STF_LIB_KEY_KEY_H

#include <stf/host.h>

#include <string.h>

/* No index below can then overflow its bits. */
#define STFI_MAX_TASK_WORDS (((size_t)1 << 27) - 1)
#define STFI_MAX_KEY_DATA (((size_t)1 << 28) - 1) /* a tile may bring its split and its whole */
#define STFI_MAX_ARGS (((size_t)1 << 24) - 1)
#define STFI_MAX_VALUE_BYTES (((size_t)1 << 30) - 1)

/* The largest value that travels with a fill or an upload as a kernel's parameter. */
#define STFI_INLINE_BYTES 256

/* All devices together are one place; lib/data/replicas.h says how. */
enum stfi_place { STFI_HOST, STFI_DEVICE, STFI_PLACES };

#define STFI_AT(place) (1U << (place))
#define STFI_AT_BOTH (STFI_AT(STFI_HOST) | STFI_AT(STFI_DEVICE))

/* A task's kind says which node it becomes, so copies and fills have two each. */
enum stfi_kind {
    STFI_KERNEL,    /* values begin with a struct stfi_call */
    STFI_HOST_CALL, /* so do these, and the next three */
    STFI_STREAM_CAPTURED,
    STFI_STREAM_PURE,
    STFI_STREAM_UNCAPTURED,
    STFI_COPY_BLOCK,  /* (out target, in source), each one run of bytes */
    STFI_COPY_WALK,   /* (out target, in source), any layouts */
    STFI_FILL_MEMSET, /* (out target, element): one aligned run of 1-, 2- or 4-byte elements */
    STFI_FILL_WALK,   /* (out target, element) */
    STFI_UPLOAD,      /* (out target, STFI_INLINE_BYTES that begin with the packed elements) */

    /* A block's markers. One that opens, and a loop's end, have (limit, condition, index, capped),
     * with a value in place of each datum that the block lacks. */
    STFI_BLOCK_REPEAT,
    STFI_BLOCK_WHILE,
    STFI_BLOCK_IF,
    STFI_BLOCK_ELSE,
    STFI_BLOCK_END,

    /* Only plans hold these. */
    STFI_FETCH_BLOCK, /* brings a datum to a place; the gaps there may be overwritten */
    STFI_FETCH_WALK,  /* the same, where the gaps are the user's or other tiles */
    STFI_ARENA_ALLOC,
    STFI_ARENA_FREE,
    STFI_NOTHING /* only passes order on: an empty task, or a join */
};

enum { STFI_BLOCK_CONDITION = 1, STFI_BLOCK_INDEX, STFI_BLOCK_CAPPED };

#define STFI_MAX_DEPTH 32

/* What kernels and host calls run. It has no padding, so it can be compared as bytes. */
struct stfi_call {
    union {
        const void *kernel;
        stf_host_function host;
    } function;
    uint32_t grid[3];
    uint32_t block[3];
    uint64_t shared_bytes;
};

/* The header: the kind, these flags, and the argument count from bit 8 up. */
enum {
    STFI_HEADER_KIND = 0xf,
    STFI_HEADER_EMPTY = 1 << 4,
    STFI_HEADER_ATTRIBUTES = 1 << 5,
    STFI_HEADER_PLACED = 1 << 6, /* runs on a stream of the caller's */
    STFI_HEADER_LOOP = 1 << 7,
    STFI_HEADER_COUNT_SHIFT = 8
};

/* What CUDA cannot patch in a kernel node. All zero is a plain launch. */
struct stfi_attributes {
    uint8_t cluster[3];
    uint8_t cooperative;
    int16_t priority;
    uint16_t awaits; /* it waits for its predecessor itself, so may be launched early */
};

#define STFI_ATTRIBUTE_WORDS (sizeof(struct stfi_attributes) / sizeof(uint32_t))

/* What the optimiser needs to know about a kernel that was generated from a loop with indices. Its
 * arguments are one for each parameter, then its frame, then scratch if it reduces. */
struct stfi_loop_traits {
    const struct stfi_description *description;
    uint32_t box; /* loops with one number have equal boxes; 0 for an empty box */
    bool one_point;
    bool scalars_only; /* one point, and all its data have one element */
    bool wide;         /* it is not compact: see lib/loop/grid.h */
    bool vast; /* it is in a block, and has too many points for that to gain by being resident */
};

#define STFI_LOOP_WORDS (sizeof(struct stfi_loop_traits) / sizeof(uint32_t))

/* An argument: two bits of mode, then the datum's number, or for mode 0 the value's size. */
enum { STFI_READS = STF_ARG_IN, STFI_WRITES = STF_ARG_OUT };

static inline uint32_t stfi_arg_word(unsigned mode, size_t number) {
    return mode | (uint32_t)number << 2;
}

static inline unsigned stfi_arg_mode(uint32_t word) {
    return word & 3;
}

static inline uint32_t stfi_arg_number(uint32_t word) {
    return word >> 2;
}

static inline size_t stfi_padded(size_t value_size) {
    return (value_size + 7) & ~(size_t)7;
}

/* A datum's state on entry. */
enum {
    STFI_STATE_VALID = STFI_AT_BOTH,  /* the places with a valid copy that the epoch can use */
    STFI_STATE_TOKEN = 1 << 2,        /* takes no argument slot */
    STFI_STATE_EMPTY = 1 << 3,        /* has no memory; tokens and splits too */
    STFI_STATE_UNIFIED = 1 << 4,      /* one copy serves both places */
    STFI_STATE_USERS_HOST = 1 << 5,   /* the host copy is wrapped memory */
    STFI_STATE_USERS_DEVICE = 1 << 6, /* the device copy is */
    STFI_STATE_GAPS = 1 << 7,         /* that wrapped memory has gaps, or the tile has */
    STFI_STATE_TILE = 1 << 16,        /* all else about it but its gaps is its whole's */
    STFI_STATE_CAPACITY_SHIFT = 8     /* a temporary's size class; 0 for other data */
};

static inline unsigned stfi_state_size_class(uint32_t state) {
    return state >> STFI_STATE_CAPACITY_SHIFT & 0xff;
}

/* Whether the datum's copy at this place lies in the epoch's arena. */
static inline bool stfi_state_in_arena(uint32_t state, enum stfi_place place) {
    return stfi_state_size_class(state) != 0 &&
           (place == STFI_DEVICE || (state & STFI_STATE_UNIFIED));
}

struct stfi_key {
    const uint32_t *words;
    size_t word_count;
};

#define STFI_KEY_HAS_TILES 0x80000000U
#define STFI_KEY_HAS_BLOCKS 0x40000000U
#define STFI_KEY_HAS_LOOPS 0x20000000U
#define STFI_KEY_IS_SPREAD 0x10000000U /* see lib/record/placement.h */

static inline uint32_t stfi_key_datum_count(struct stfi_key key) {
    return key.words[key.word_count - 1] & (STFI_KEY_IS_SPREAD - 1);
}

static inline bool stfi_key_has_blocks(struct stfi_key key) {
    return key.words[key.word_count - 1] & STFI_KEY_HAS_BLOCKS;
}

static inline bool stfi_key_has_loops(struct stfi_key key) {
    return key.words[key.word_count - 1] & STFI_KEY_HAS_LOOPS;
}

static inline bool stfi_key_is_spread(struct stfi_key key) {
    return key.words[key.word_count - 1] & STFI_KEY_IS_SPREAD;
}

static inline bool stfi_key_has_tiles(struct stfi_key key) {
    return key.words[key.word_count - 1] & STFI_KEY_HAS_TILES;
}

/* Where the tasks end and the states begin. */
static inline size_t stfi_key_task_words(struct stfi_key key) {
    return key.word_count - 1 - ((size_t)stfi_key_datum_count(key) << stfi_key_has_tiles(key));
}

static inline const uint32_t *stfi_key_states(struct stfi_key key) {
    return key.words + stfi_key_task_words(key);
}

/* Only for a key that has tiles. */
static inline const uint32_t *stfi_key_parents(struct stfi_key key) {
    return stfi_key_states(key) + stfi_key_datum_count(key);
}

/* The datum that a tile is part of; any other is its own whole. */
static inline uint32_t stfi_key_whole(struct stfi_key key, uint32_t datum) {
    if (!stfi_key_has_tiles(key) || !(stfi_key_states(key)[datum] & STFI_STATE_TILE))
        return datum;
    return stfi_key_parents(key)[stfi_key_parents(key)[datum]];
}

/* One task, decoded. */
struct stfi_task {
    enum stfi_kind kind;
    bool empty;
    bool placed;
    struct stfi_attributes attributes;
    const uint32_t *loop; /* its traits, or NULL */
    const uint32_t *args;
    uint32_t arg_count;
    size_t end; /* the word at which the next task starts */
};

static inline struct stfi_task stfi_key_task(struct stfi_key key, size_t start) {
    const uint32_t header = key.words[start++];
    struct stfi_task task = {
        .kind = (enum stfi_kind)(header & STFI_HEADER_KIND),
        .empty = header & STFI_HEADER_EMPTY,
        .placed = header & STFI_HEADER_PLACED,
        .arg_count = header >> STFI_HEADER_COUNT_SHIFT,
    };
    if (header & STFI_HEADER_ATTRIBUTES) {
        memcpy(&task.attributes, key.words + start, sizeof task.attributes);
        start += STFI_ATTRIBUTE_WORDS;
    }
    if (header & STFI_HEADER_LOOP) {
        task.loop = key.words + start;
        start += STFI_LOOP_WORDS;
    }
    task.args = key.words + start;
    task.end = start + task.arg_count;
    return task;
}

/* All zero for a task that is no loop. */
static inline struct stfi_loop_traits stfi_task_traits(const struct stfi_task *task) {
    struct stfi_loop_traits traits = {0};
    if (task->loop)
        memcpy(&traits, task->loop, sizeof traits);
    return traits;
}

uint32_t stfi_key_task_count(struct stfi_key key);

/* The bytes that the task has in the epoch's values. */
size_t stfi_task_value_size(const struct stfi_task *task);

static inline bool stfi_kind_marks(enum stfi_kind kind) {
    return kind >= STFI_BLOCK_REPEAT && kind <= STFI_BLOCK_END;
}

static inline bool stfi_kind_opens(enum stfi_kind kind) {
    return kind >= STFI_BLOCK_REPEAT && kind <= STFI_BLOCK_IF;
}

static inline bool stfi_kind_is_arena(enum stfi_kind kind) {
    return kind == STFI_ARENA_ALLOC || kind == STFI_ARENA_FREE;
}

static inline bool stfi_kind_streams(enum stfi_kind kind) {
    return kind >= STFI_STREAM_CAPTURED && kind <= STFI_STREAM_UNCAPTURED;
}

/* Whether it is a copy, a fill, an upload or a fetch. */
static inline bool stfi_kind_moves(enum stfi_kind kind) {
    return (kind >= STFI_COPY_BLOCK && kind <= STFI_UPLOAD) || kind == STFI_FETCH_BLOCK ||
           kind == STFI_FETCH_WALK;
}

static inline enum stfi_place stfi_kind_place(enum stfi_kind kind) {
    return kind == STFI_HOST_CALL ? STFI_HOST : STFI_DEVICE;
}

#endif
