#include "lib/storage/storage.h"

#include "lib/base/hash.h"

#include <string.h>

#define MAX_TILES ((size_t)1 << 24)

static uint32_t *children(const struct stfi_datum *datum) {
    return datum->family.children.bytes;
}

static size_t child_count(const struct stfi_datum *datum) {
    return datum->family.children.size / sizeof(uint32_t);
}

static size_t tiles_along(size_t extent, size_t tile_extent) {
    return extent == 0 ? 0 : (extent - 1) / tile_extent + 1;
}

static stf_status add_split(struct stfi_table *table, uint32_t whole, const size_t *extent,
                            uint32_t *slot, struct stfi_error *error) {
    size_t count = 1;
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        count *= tiles_along(table->data[whole].layout.extent[d], extent[d]);
    if (count > MAX_TILES)
        return stfi_fail(error, STF_ERROR_TOO_LARGE, "that is %zu tiles, and the limit is 2^24",
                         count);

    struct stfi_datum *split = stfi_table_add(table);
    if (!split)
        return stfi_fail_host_memory(error, "a split");
    void *tiles = stfi_buffer_extend(&split->family.children, count * sizeof(uint32_t));
    uint32_t *link =
        tiles ? stfi_buffer_extend(&table->data[whole].family.children, sizeof *link) : NULL;
    if (!link) {
        stfi_table_abandon(table, split);
        return stfi_fail_host_memory(error, "a split");
    }
    memset(tiles, 0xff, count * sizeof(uint32_t));
    split->memory = STFI_MEMORY_SPLIT;
    split->family.whole = split->family.parent = whole;
    split->family.branches[0] = split->family.branches[1] = STFI_NO_SLOT;
    memcpy(split->layout.extent, extent, sizeof split->layout.extent);
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        split->layout.stride[d] = tiles_along(table->data[whole].layout.extent[d], extent[d]);
    *slot = *link = stfi_table_slot(table, split);
    return STF_OK;
}

/* A datum's splits are a tree below its first, in which the bits of a hash of the extents choose
 * the branches. Returns the link to the split with these, or the empty one where it belongs. */
static uint32_t *find_split(const struct stfi_table *table, uint32_t whole, const size_t *extent) {
    const size_t size = STF_MAX_RANK * sizeof *extent;
    uint32_t *link = children(&table->data[whole]);
    for (uint64_t bits = stfi_hash_bytes(extent, size);
         *link != STFI_NO_SLOT && memcmp(table->data[*link].layout.extent, extent, size) != 0;
         bits >>= 1)
        link = &table->data[*link].family.branches[bits & 1];
    return link;
}

stf_status stfi_split(struct stfi_table *table, uint32_t whole, const size_t extent[STF_MAX_RANK],
                      uint32_t *split, struct stfi_error *error) {
    const struct stfi_datum *datum = &table->data[whole];
    if (datum->memory == STFI_MEMORY_TOKEN || datum->memory == STFI_MEMORY_TILE)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "a token or a tile cannot be split");
    if (stfi_layout_broadcasts(&datum->layout))
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "it is broadcast, so its tiles would share elements");
    size_t settled[STF_MAX_RANK];
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        if (d >= datum->layout.rank && extent[d] > 1)
            return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "n%u is %zu, but its rank is %u", d,
                             extent[d], datum->layout.rank);
        const size_t full = datum->layout.extent[d];
        settled[d] = extent[d] == 0 || extent[d] > full ? full : extent[d];
    }
    *split = child_count(datum) != 0 ? *find_split(table, whole, settled) : STFI_NO_SLOT;
    if (*split != STFI_NO_SLOT)
        return STF_OK;
    const stf_status status = add_split(table, whole, settled, split, error);
    if (status == STF_OK)
        *find_split(table, whole, settled) = *split;
    return status;
}

__attribute__((noinline)) static stf_status add_tile(struct stfi_table *table, uint32_t split_slot,
                                                     const size_t *position, uint32_t *slot,
                                                     struct stfi_error *error) {
    struct stfi_datum *tile = stfi_table_add(table);
    if (!tile)
        return stfi_fail_host_memory(error, "a tile");
    const struct stfi_datum *split = &table->data[split_slot];
    const struct stfi_datum *whole = &table->data[split->family.whole];
    stf_shape shape = stfi_layout_shape(&whole->layout);
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        const size_t start = position[d] * split->layout.extent[d];
        shape.extent[d] -= start;
        if (shape.extent[d] > split->layout.extent[d])
            shape.extent[d] = split->layout.extent[d];
        tile->family.offset += start * shape.stride[d] * shape.element_size;
    }
    tile->memory = STFI_MEMORY_TILE;
    tile->family.whole = split->family.whole;
    tile->family.parent = split_slot;
    tile->site = whole->site;
    *slot = stfi_table_slot(table, tile);
    return stfi_layout_make(&shape, &tile->layout, error); /* part of a valid layout is valid */
}

stf_status stfi_split_tile(struct stfi_table *table, uint32_t split,
                           const size_t position[STF_MAX_RANK], uint32_t *tile,
                           struct stfi_error *error) {
    size_t index = 0;
    for (unsigned d = STF_MAX_RANK; d-- > 0;) {
        const size_t count = stfi_split_count(&table->data[split], d);
        if (position[d] >= count)
            return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                             "the position along dimension %u is %zu, but there are %zu tiles", d,
                             position[d], count);
        index = index * count + position[d];
    }
    uint32_t *child = &children(&table->data[split])[index]; /* does not move with the table */
    const stf_status status =
        *child == STFI_NO_SLOT ? add_tile(table, split, position, child, error) : STF_OK;
    *tile = *child;
    return status;
}

void stfi_unsplit(struct stfi_storage *storage, struct stfi_datum *whole) {
    struct stfi_datum *data = storage->table.data;
    /* Backwards, so that the same slots serve the same roles when the datum is split again. */
    for (size_t i = child_count(whole); i-- > 0;) {
        struct stfi_datum *split = &data[children(whole)[i]];
        for (size_t j = child_count(split); j-- > 0;)
            if (children(split)[j] != STFI_NO_SLOT)
                stfi_storage_end_handle(storage, &data[children(split)[j]]);
        stfi_storage_end_handle(storage, split);
    }
    whole->family.children.size = 0;
}
