/* The address space: every range of memory that the runtime knows about. */
#ifndef STF_TESTS_SIM_BLOCK_H
#define STF_TESTS_SIM_BLOCK_H

#include "sim.h"

enum sim_memory {
    SIM_PAGEABLE, /* in no block */
    SIM_PINNED,
    SIM_MANAGED,
    SIM_DEVICE,
    SIM_POOLED,
    SIM_GRAPH_OWNED
};

struct sim_pool;
struct sim_stream;

struct sim_block {
    uintptr_t address;
    size_t size;
    enum sim_memory memory;
    int device;
    struct sim_pool *pool;
    unsigned guests; /* a bit for each other device that may touch it */

    /* These two differ for stream-ordered memory. */
    bool allocated;       /* in the order of calls */
    unsigned char *bytes; /* in the order of execution; NULL while not allocated */

    bool is_registered; /* its bytes are the caller's */

    size_t references; /* one while allocated, and one for each action that names it */
};

static inline bool sim_is_on_device(enum sim_memory memory) {
    return memory >= SIM_DEVICE;
}

/* These return a reference. Host memory has its bytes at once. A device block has none yet, and may
 * get an address that sim_block_offer_address has made available to `stream`, if it was the same
 * pool's. */
struct sim_block *sim_block_on_host(enum sim_memory memory, size_t size);
struct sim_block *sim_block_register(void *bytes, size_t size);
struct sim_block *sim_block_on_device(enum sim_memory memory, int device, size_t size,
                                      struct sim_pool *pool, const struct sim_stream *stream);
void sim_block_offer_address(const struct sim_block *block, const struct sim_stream *stream);
void sim_block_release(struct sim_block *block);

void sim_block_map(struct sim_block *block);
void sim_block_unmap(struct sim_block *block);

/* The block that holds the address, or NULL. */
struct sim_block *sim_block_find(const void *address);
enum sim_memory sim_memory_of(const void *address);

/* Whether the range lies inside one block. */
bool sim_is_known_range(const void *address, size_t size);

/* Where work on `device` (-1: any) finds the range now. If it may not touch it, this records a
 * violation that names `who`, faults the device and returns NULL. */
void *sim_resolve(const void *address, size_t size, int device, const char *who);

void sim_reset_blocks(void);

#endif
