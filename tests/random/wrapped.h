/* The memory that programs wrap. Around and between a datum's elements lies a background that the
 * library must leave alone, as it must a buffer that is no longer wrapped. */
#ifndef STF_TESTS_RANDOM_WRAPPED_H
#define STF_TESTS_RANDOM_WRAPPED_H

#include "dice.h"
#include "elements.h"
#include "support/fixture.h"

/* A margin keeps the alignment of an allocation. */
enum { BUFFER_COUNT = 34, BUFFER_BYTES = 16384, MARGIN = 256 };

/* Memory for programs that wrap data while work is in flight. It is cut from one allocation of each
 * kind, as allocating and freeing can wait for the device, and would hide a missing wait. Starts as
 * all zero. */
struct buffers {
    struct buffer {
        unsigned char *start;
        size_t size; /* how much of it the latest datum took */
        bool in_use;
    } of[MEMORY_KINDS][BUFFER_COUNT];
};

struct wrapped {
    enum memory_kind kind;
    unsigned char *memory;
    struct buffer *buffer;

    /* What all `size` bytes should be. The reference's elements lie `offset` bytes in. */
    unsigned char *image;
    size_t size, offset;
    struct mix_layout layout;
};

static inline bool is_on_host(const struct wrapped *wrapped) {
    return wrapped->kind == MEMORY_PAGEABLE || wrapped->kind == MEMORY_PINNED;
}

/* Finds memory, in one of the buffers unless that is NULL, and copies the image to it. For device
 * memory, the copy may still be queued on the legacy stream. */
void wrapped_claim(struct wrapped *wrapped, struct buffers *buffers, struct fixture *f,
                   struct dice *dice);

/* Changes the background of a host buffer, which is the user's to change even while wrapped. */
void wrapped_repaint(const struct wrapped *wrapped, uint64_t seed);

void wrapped_check(const struct wrapped *wrapped, bool elements_too);
void wrapped_release(const struct wrapped *wrapped);

/* None may be in use. */
void buffers_check(const struct buffers *buffers);

#endif
