/* The key's format, in 32-bit words. Only lib/record/, which writes keys, and this folder know it.
 *
 *     for each task:   header, [launch attributes], [a loop's traits], one word per argument
 *     for each datum:  its state on entry; data are numbered by first use
 *     if any is a tile: for each datum, its parent: a tile's split, a split's whole, else 0
 *     if it spills:    for each datum, its range; then the window's limit
 *     last:            the number of data, and whether there are tiles, spills and several devices
 */
#ifndef STF_LIB_IR_ENCODING_H
#define STF_LIB_IR_ENCODING_H

#include "lib/ir/key.h"

/* No index below can then overflow its bits. */
#define STFI_MAX_TASK_WORDS (((size_t)1 << 27) - 1)
#define STFI_MAX_KEY_DATA (((size_t)1 << 28) - 1) /* a tile may bring its split and its whole */
#define STFI_MAX_ARGS (((size_t)1 << 24) - 1)
#define STFI_MAX_VALUE_BYTES (((size_t)1 << 30) - 1)

/* The header: the kind, these flags, and the argument count from bit 8 up. */
enum {
    STFI_HEADER_KIND = 0xf,
    STFI_HEADER_EMPTY = 1 << 4,
    STFI_HEADER_ATTRIBUTES = 1 << 5,
    STFI_HEADER_PLACED = 1 << 6, /* runs on a stream of the caller's */
    STFI_HEADER_LOOP = 1 << 7,
    STFI_HEADER_COUNT_SHIFT = 8
};

#define STFI_ATTRIBUTE_WORDS (sizeof(struct stfi_attributes) / sizeof(uint32_t))
#define STFI_LOOP_WORDS (sizeof(struct stfi_loop_traits) / sizeof(uint32_t))

/* An argument: two bits of mode, then the datum's number, or for mode 0 the value's size. */
static inline uint32_t stfi_arg_word(unsigned mode, size_t number) {
    return mode | (uint32_t)number << 2;
}

static inline unsigned stfi_arg_mode(uint32_t word) {
    return word & 3;
}

static inline uint32_t stfi_arg_number(uint32_t word) {
    return word >> 2;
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

#define STFI_KEY_HAS_TILES 0x80000000U
#define STFI_KEY_SPILLS 0x20000000U
#define STFI_KEY_MULTI_DEVICE 0x10000000U /* see lib/record/recorder.h */

static inline uint32_t stfi_key_datum_count(struct stfi_key key) {
    return key.words[key.word_count - 1] & (STFI_KEY_MULTI_DEVICE - 1);
}

static inline bool stfi_key_is_multi_device(struct stfi_key key) {
    return key.words[key.word_count - 1] & STFI_KEY_MULTI_DEVICE;
}

static inline bool stfi_key_has_tiles(struct stfi_key key) {
    return key.words[key.word_count - 1] & STFI_KEY_HAS_TILES;
}

static inline bool stfi_key_spills(struct stfi_key key) {
    return key.words[key.word_count - 1] & STFI_KEY_SPILLS;
}

/* A range is its start, and twice its size plus `is_wider`. It is all zero for a datum that does
 * not spill. Those numbers and the limit take two words each. */
enum { STFI_RANGE_WORDS = 4, STFI_LIMIT_WORDS = 2 };

static inline size_t stfi_spill_words(size_t datum_count) {
    return datum_count * STFI_RANGE_WORDS + STFI_LIMIT_WORDS;
}

/* Where the tasks end and the states begin. */
static inline size_t stfi_key_task_words(struct stfi_key key) {
    const size_t count = stfi_key_datum_count(key);
    return key.word_count - 1 - (count << stfi_key_has_tiles(key)) -
           (stfi_key_spills(key) ? stfi_spill_words(count) : 0);
}

/* Only for a key that spills. */
static inline const uint32_t *stfi_key_ranges(struct stfi_key key) {
    return key.words + key.word_count - 1 - stfi_spill_words(stfi_key_datum_count(key));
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
struct stfi_encoded_task {
    enum stfi_kind kind;
    bool empty;
    bool placed;
    struct stfi_attributes attributes;
    const uint32_t *loop; /* its traits, or NULL */
    const uint32_t *args;
    uint32_t arg_count;
    size_t end; /* the word at which the next task starts */
};

static inline struct stfi_encoded_task stfi_key_task(struct stfi_key key, size_t start) {
    const uint32_t header = key.words[start++];
    struct stfi_encoded_task task = {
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
static inline struct stfi_loop_traits stfi_task_traits(const struct stfi_encoded_task *task) {
    struct stfi_loop_traits traits = {0};
    if (task->loop)
        memcpy(&traits, task->loop, sizeof traits);
    return traits;
}

#endif
