#include "block.h"

#include "call.h"
#include "chance.h"
#include "handle.h"
#include "heap.h"
#include "memory.h"

#include <string.h>

/* Above what a process can map, so that touching device memory from the host crashes. */
#define FIRST_DEVICE_ADDRESS ((uintptr_t)0xD0 << 48)
#define ALIGNMENT 256
#define OFFER_COUNT 16

static struct sim_block **blocks; /* sorted by address */
static size_t block_count, block_capacity;
static uintptr_t next_address = FIRST_DEVICE_ADDRESS;

static struct offer {
    struct sim_block freed; /* size 0: no offer */
    const struct sim_stream *stream;
} offers[OFFER_COUNT];
static size_t offers_made;

/* The number of blocks that start at or below the address. */
static size_t rank_of(uintptr_t address) {
    size_t low = 0;
    size_t high = block_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (blocks[middle]->address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct sim_block *insert(struct sim_block fields) {
    if (block_count == block_capacity) {
        block_capacity = 2 * block_capacity + 64;
        blocks = heap_private_resize(blocks, block_capacity * sizeof(struct sim_block *));
    }
    struct sim_block *block = heap_private_alloc(sizeof *block);
    *block = fields;
    block->references = 1;
    size_t rank = rank_of(block->address);
    memmove(blocks + rank + 1, blocks + rank, (block_count++ - rank) * sizeof(struct sim_block *));
    blocks[rank] = block;
    return block;
}

static void discard(struct sim_block *block) {
    size_t rank = rank_of(block->address);
    memmove(blocks + rank - 1, blocks + rank, (block_count-- - rank) * sizeof(struct sim_block *));
    sim_block_unmap(block);
    heap_private_free(block);
}

void sim_block_map(struct sim_block *block) {
    block->bytes = heap_private_aligned(ALIGNMENT, block->size);
    memset(block->bytes, SIM_POISON, block->size);
}

void sim_block_unmap(struct sim_block *block) {
    if (block->bytes && !block->is_registered) {
        memset(block->bytes, SIM_POISON, block->size);
        heap_private_free(block->bytes);
    }
    block->bytes = NULL;
}

struct sim_block *sim_block_on_host(enum sim_memory memory, size_t size) {
    struct sim_block fields = {.size = size, .memory = memory};
    sim_block_map(&fields);
    fields.address = (uintptr_t)fields.bytes;
    return insert(fields);
}

struct sim_block *sim_block_register(void *bytes, size_t size) {
    return insert((struct sim_block){.address = (uintptr_t)bytes,
                                     .size = size,
                                     .memory = SIM_PINNED,
                                     .bytes = bytes,
                                     .is_registered = true});
}

static uintptr_t take_offer(const struct sim_block *wanted, const struct sim_stream *stream) {
    for (struct offer *offer = offers; offer < offers + OFFER_COUNT; offer++) {
        if (offer->freed.size == wanted->size && offer->freed.memory == wanted->memory &&
            offer->freed.device == wanted->device && offer->freed.pool == wanted->pool &&
            offer->stream == stream) {
            offer->freed.size = 0;
            return offer->freed.address;
        }
    }
    return 0;
}

struct sim_block *sim_block_on_device(enum sim_memory memory, int device, size_t size,
                                      struct sim_pool *pool, const struct sim_stream *stream) {
    struct sim_block fields = {.size = size, .memory = memory, .device = device, .pool = pool};
    if (sim_chance(sim_settings()->reuse_percent))
        fields.address = take_offer(&fields, stream);
    if (fields.address == 0) {
        fields.address = next_address;
        next_address += (size / ALIGNMENT + 2) * ALIGNMENT; /* with a gap, to catch overruns */
    }
    /* An address comes back while its block lives if the stream has not reached the free yet. */
    struct sim_block *block = sim_block_find(sim_pointer(fields.address));
    if (!block)
        return insert(fields);
    block->references++;
    return block;
}

void sim_block_offer_address(const struct sim_block *block, const struct sim_stream *stream) {
    offers[offers_made++ % OFFER_COUNT] = (struct offer){*block, stream};
}

void sim_block_release(struct sim_block *block) {
    if (--block->references == 0)
        discard(block);
}

static struct sim_block *find_range(const void *address, size_t size) {
    size_t rank = rank_of((uintptr_t)address);
    if (rank == 0)
        return NULL;
    struct sim_block *block = blocks[rank - 1];
    size_t offset = (uintptr_t)address - block->address;
    return offset <= block->size && size <= block->size - offset ? block : NULL;
}

struct sim_block *sim_block_find(const void *address) {
    return find_range(address, 1);
}

bool sim_is_known_range(const void *address, size_t size) {
    return find_range(address, size) != NULL;
}

enum sim_memory sim_memory_of(const void *address) {
    const struct sim_block *block = sim_block_find(address);
    if (block)
        return block->memory;
    /* Freed device memory must not pass for pageable memory. */
    return (uintptr_t)address >= FIRST_DEVICE_ADDRESS ? SIM_DEVICE : SIM_PAGEABLE;
}

static const char *objection(const struct sim_block *block, const void *address, int device) {
    if (!block && sim_block_find(address))
        return "memory past the end of an allocation";
    if (!block)
        return sim_memory_of(address) == SIM_PAGEABLE ? "pageable or freed host memory"
                                                      : "freed device memory";
    if (!block->bytes)
        return "memory that is not allocated at this point in stream and graph order";
    if (device >= 0 && sim_is_on_device(block->memory) && block->device != device &&
        !(block->guests >> device & 1))
        return "another device's memory";
    if (device >= 0 && block->memory == SIM_PINNED && block->pool &&
        !sim_pool_lets_in(block->pool, device))
        return "memory of a host pool that has not let its device in";
    return NULL;
}

void *sim_resolve(const void *address, size_t size, int device, const char *who) {
    const struct sim_block *block = find_range(address, size);
    const char *what = objection(block, address, device);
    if (!what)
        return block->bytes + ((uintptr_t)address - block->address);
    sim_fault(sim_violate(cudaErrorIllegalAddress, "%s was given %s, at %p", who, what, address));
    return NULL;
}

void sim_reset_blocks(void) {
    while (block_count != 0)
        discard(blocks[block_count - 1]);
    memset(offers, 0, sizeof offers);
    offers_made = 0;
    next_address = FIRST_DEVICE_ADDRESS;
}
