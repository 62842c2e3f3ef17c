/* The schedules in which a team of threads shares a line of the box: a row of reductions, a
 * column of a tile, or a warp's part of a scan. Counts here are powers of two, and are kept as
 * their logarithms. */
#include "lib/base/size.h"
#include "lib/ir/kernel.h"

enum {
    WARP = 5,
    SMALL_BLOCK = 7, /* of teams that lie within a warp */
    USUAL_BLOCK = 8, /* any body has registers for it */
    LARGEST_BLOCK = 10,
    LEAST_TEAM = 2, /* that loads neighbouring elements together */
    LARGEST_BATCH = 3,
    LARGEST_SCAN_BATCH = 4,
    TILE_TEAM = 3
};

enum { BATCHED_BYTES = 128, TILE_BYTES = 32 << 10 };

_Static_assert(LARGEST_BLOCK + LARGEST_BATCH == STFI_MOST_HELD, "the headers agree");

/* As many points as keep their elements in a few registers, and leave the device enough threads. */
static int largest_batch(const struct stfi_kernel *kernel, unsigned along) {
    size_t bytes = 0;
    for (const struct stfi_stage_use *use = kernel->uses;
         use < kernel->uses + kernel->sweeps[0].end_use; use++) {
        if (kernel->stages[use->stage].traits->elements_alias)
            return 0;
        if (use->loads || use->stores || stfi_param_scans(use->param->kind) ||
            (stfi_by_mask(use->param) >> along & 1))
            bytes += use->param->size;
    }
    if (kernel->iterates || kernel->size < STFI_MEDIUM)
        return 0;
    int batch = kernel->has_scans ? LARGEST_SCAN_BATCH : LARGEST_BATCH;
    batch = kernel->size == STFI_MEDIUM ? LARGEST_BATCH - 1 : batch;
    while (batch > 0 && bytes << batch > BATCHED_BYTES)
        batch--;
    return batch;
}

static void set_teams(struct stfi_box_mapping *mapping, unsigned along, int batch, int team,
                      int group) {
    mapping->has_teams = true;
    mapping->order_varies = false;
    mapping->batch_index = (uint8_t)along;
    mapping->batch = (uint8_t)(1U << batch);
    mapping->team_shift = (uint8_t)team;
    mapping->group_shift = (uint8_t)group;
}

/* Rows. */

/* The group pass lets a stage read an earlier one's result only for its own row. */
static bool find_producers(struct stfi_kernel *kernel) {
    bool found = false;
    for (struct stfi_stage_use *use = kernel->uses; use < kernel->uses + kernel->use_count; use++) {
        for (uint32_t u = 0;
             use->param->kind == STF_PARAM_EACH_IN_BY && u < kernel->stages[use->stage].first_use;
             u++)
            if (kernel->uses[u].buffer == use->buffer &&
                stfi_param_reduces(kernel->uses[u].param->kind))
                use->producer = u;
        found |= use->producer != STFI_NONE;
    }
    return found;
}

/* A team's threads lie side by side, along the row. */
static void map_along(struct stfi_box_mapping *mapping, const struct stfi_loop_traits *traits,
                      int batch) {
    const int length = traits->length_class;
    const int team = stfi_lesser(stfi_greater(length - batch, stfi_lesser(length, LEAST_TEAM)),
                                 mapping->holds ? LARGEST_BLOCK : USUAL_BLOCK);
    set_teams(mapping, stfi_row_index(traits),
              mapping->holds ? length - team : stfi_lesser(batch, length - team), team,
              team > WARP ? 0 : SMALL_BLOCK - team);
}

/* Neighbouring rows lie side by side in memory, and so do their threads. Only a batched kernel is
 * known to be light enough for the largest block. */
static void map_across(struct stfi_box_mapping *mapping, const struct stfi_loop_traits *traits,
                       int batch) {
    const int length = traits->length_class;
    const int group = stfi_lesser(traits->rows_class, WARP);
    const int most = stfi_lesser((batch != 0 ? LARGEST_BLOCK : USUAL_BLOCK) - group,
                                 STFI_MANY_ROWS - traits->rows_class);
    const int team = stfi_greater(0, stfi_lesser(length - batch, most));
    set_teams(mapping, stfi_row_index(traits), stfi_lesser(batch, length - team), team,
              team == 0 ? SMALL_BLOCK : stfi_greater(group, WARP - team));
}

void stfi_kernel_schedule_rows(struct stfi_kernel *kernel, bool batches) {
    const struct stfi_stage *stage = stfi_shaping_stage(kernel);
    const struct stfi_loop_traits *traits = stage->traits;
    struct stfi_box_mapping *mapping = &kernel->boxes[0].mapping;
    *mapping = (struct stfi_box_mapping){.rank = (uint8_t)stage->description->rank,
                                         .kept = stage->description->kept,
                                         .holds = find_producers(kernel)};
    memcpy(mapping->order, traits->order, sizeof traits->order);
    const int batch = batches || mapping->holds ? largest_batch(kernel, stfi_row_index(traits)) : 0;
    (mapping->kept >> traits->order[0] & 1 ? map_across : map_along)(mapping, traits, batch);
}

/* Scans. */

void stfi_kernel_schedule_scan(struct stfi_kernel *kernel, bool batches) {
    struct stfi_box_mapping *mapping = &kernel->boxes[0].mapping;
    *mapping = (struct stfi_box_mapping){.rank = 1};
    set_teams(mapping, 0, batches ? largest_batch(kernel, 0) : 0, WARP, USUAL_BLOCK - WARP);
}

/* Tiles. */

/* The index that runs along the input's memory, if the threads run along another of its indices and
 * both sides are long. */
static unsigned transposed_index(const struct stfi_kernel *kernel,
                                 const struct stfi_stage_use *use) {
    const struct stfi_loop_traits *traits = kernel->stages[use->stage].traits;
    const unsigned fastest = kernel->boxes[0].mapping.order[0];
    if (use->param->kind != STF_PARAM_EACH_IN_BY || !(stfi_by_mask(use->param) >> fastest & 1))
        return STFI_NO_DIMENSION;
    const unsigned unit = stfi_unit_dimension(traits, use->indexing);
    return unit != fastest && (traits->long_sides >> fastest & traits->long_sides >> unit & 1)
               ? unit
               : STFI_NO_DIMENSION;
}

void stfi_kernel_try_tiles(struct stfi_kernel *kernel) {
    struct stfi_stage_use *use = kernel->uses;
    const struct stfi_stage_use *end = use + kernel->use_count;
    while (use < end && transposed_index(kernel, use) == STFI_NO_DIMENSION)
        use++;
    if (use == end || kernel->wide)
        return;
    const unsigned along = transposed_index(kernel, use);
    const int batch = largest_batch(kernel, along);
    if (batch + TILE_TEAM < WARP)
        return;
    for (size_t bytes = 0; use < end; use++) {
        if (transposed_index(kernel, use) != along)
            continue;
        bytes += use->param->size << (WARP + TILE_TEAM + batch);
        use->is_tiled = bytes <= TILE_BYTES;
    }
    kernel->grid = STFI_GRID_TILES;
    set_teams(&kernel->boxes[0].mapping, along, batch, TILE_TEAM, WARP);
}
