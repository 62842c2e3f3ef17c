#include "lib/ir/launch.h"

#include "lib/base/size.h"

enum {
    MOST_BLOCK_ROWS = 65535, /* CUDA's limit on a grid's second dimension */
    MOST_BLOCKS = INT32_MAX,
    BLOCKS_TO_SPREAD = 128, /* about one for each multiprocessor */
    MOST_TURNED = 3, /* kernels of a plan whose directions may differ from launch to launch */
    DIVISOR_WORDS = 3,
    BOX_WORDS = 7,
    TEAMS_WORDS = 3,
    SIDE_WORDS = 2 + DIVISOR_WORDS,
    LEAST_STEPS = 4 /* of a part of a row, to pay for folding the parts */
};

uint32_t stfi_box_words(const struct stfi_box_mapping *mapping) {
    const unsigned rank = mapping->rank;
    if (rank == 0)
        return 2 * STF_MAX_RANK;
    if (mapping->has_teams)
        return TEAMS_WORDS + SIDE_WORDS * rank;
    return BOX_WORDS + rank + DIVISOR_WORDS * (rank - 1) +
           (mapping->order_varies ? rank * rank : 0);
}

/* A box as items. */
struct items {
    uint64_t count;
    uint64_t sides[STF_MAX_RANK]; /* the fastest first */
    uint8_t order[STF_MAX_RANK];
};

static struct items items_of(const struct stfi_box_mapping *mapping,
                             const struct stfi_frame_head *head, unsigned fastest) {
    struct items items = {.count = 1};
    for (unsigned s = 0; s < mapping->rank; s++) {
        const unsigned from = s == 0 ? fastest : s - (s <= fastest);
        const unsigned index = items.order[s] = mapping->order[from];
        const uint64_t step = stfi_batch_step(mapping);
        items.sides[s] = (uint64_t)head->count[index];
        if (mapping->batch > 1 && index == mapping->batch_index)
            items.sides[s] = stfi_divide_up(items.sides[s], step * mapping->batch) * step;
        items.count *= items.sides[s];
    }
    return items;
}

/* Grids. */

bool stfi_shape_suits(struct stfi_launch_shape shape, const struct stfi_generated *kernel,
                      const struct stfi_box_mapping *mapping, const struct stfi_frame_head *head) {
    if (shape.fastest >= (mapping->order_varies ? mapping->rank : 1) ||
        (size_t)shape.threads * (shape.rows ? shape.rows : 1) > kernel->occupancy.threads)
        return false;
    if (shape.rows == 0)
        return true;
    const struct items items = items_of(mapping, head, shape.fastest);
    if (kernel->wide || mapping->rank == 1 || shape.threads == 0 || items.sides[0] < shape.threads)
        return false;
    const uint64_t rows = items.count / items.sides[0];
    return rows >= shape.rows && stfi_divide_up(rows, shape.rows) <= MOST_BLOCK_ROWS;
}

static void set_grid(struct stfi_call *call, uint64_t blocks, uint64_t threads) {
    call->grid[0] = blocks < MOST_BLOCKS ? (uint32_t)blocks : MOST_BLOCKS;
    call->block[0] = (uint32_t)threads;
}

/* Smaller blocks, while that puts more multiprocessors to work. */
static size_t spread(uint64_t items, size_t threads, size_t least) {
    while (threads > least && stfi_divide_up(items, threads) < BLOCKS_TO_SPREAD)
        threads /= 2;
    return threads;
}

/* Returns the items in a row of blocks. */
static uint64_t cover(struct stfi_call *call, const struct items *items,
                      struct stfi_launch_shape shape) {
    const uint64_t pitch = shape.rows != 0 ? items->sides[0] : items->count;
    size_t threads = shape.threads != 0 ? shape.threads : STFI_PLAIN_THREADS;
    if (pitch < threads)
        threads = stfi_round_up(pitch, STFI_WARP);
    set_grid(call, stfi_divide_up(pitch, threads), threads);
    if (shape.rows != 0) {
        call->block[1] = shape.rows;
        call->grid[1] = (uint32_t)stfi_divide_up(items->count / pitch, shape.rows);
    }
    return pitch;
}

/* The fewest blocks that need no more rounds than the most would. A reduction needs a block even
 * for an empty box. */
static void stride(struct stfi_call *call, uint64_t items, size_t threads, size_t most_blocks) {
    const uint64_t wanted = stfi_divide_up(items, threads);
    if (wanted <= 1)
        set_grid(call, 1, items != 0 ? stfi_round_up(items, STFI_WARP) : STFI_WARP);
    else
        set_grid(call, stfi_divide_up(wanted, stfi_divide_up(wanted, most_blocks)), threads);
}

/* A resident kernel's time goes on barriers, which fewer blocks reach sooner. So its blocks are
 * small only while that needs no more of them than the device holds of large ones. */
static void share(struct stfi_call *call, const struct stfi_loop_launch *launch, uint64_t items) {
    const struct stfi_generated *kernel = launch->kernel;
    size_t threads = kernel->occupancy.threads;
    size_t blocks = kernel->occupancy.blocks;
    if (kernel->grid == STFI_GRID_STRIDES) {
        if (kernel->iterates || items > threads)
            threads = spread(items, threads, kernel->iterates ? STFI_WARP : STFI_PLAIN_THREADS);
    } else if (launch->tiny) {
        blocks = 1;
    } else {
        while (items > kernel->occupancy.threads && threads > STFI_PLAIN_THREADS &&
               items <= threads / 2 * blocks)
            threads /= 2;
    }
    stride(call, items, threads, blocks);
}

/* The packed frame. */

struct packer {
    unsigned char *next;
    bool wide;
};

static void put(struct packer *packer, uint64_t word) {
    const uint32_t low = (uint32_t)word;
    if (packer->wide)
        memcpy(packer->next, &word, sizeof word);
    else
        memcpy(packer->next, &low, sizeof low);
    packer->next += packer->wide ? sizeof word : sizeof low;
}

/* n / value is (n + the high word of n * magic) >> shift, if n leaves the top bit clear. */
static void put_divisor(struct packer *packer, uint64_t value) {
    __extension__ typedef unsigned __int128 twice;
    value += value == 0;
    const unsigned shift = value > 1 ? 64 - (unsigned)__builtin_clzll(value - 1) : 0;
    const uint64_t excess = ((uint64_t)1 << shift) - value;
    put(packer, value);
    put(packer,
        (packer->wide ? (uint64_t)(((twice)excess << 64) / value) : (excess << 32) / value) + 1);
    put(packer, shift);
}

static void put_box(struct packer *packer, const struct stfi_box_mapping *mapping,
                    const struct stfi_frame_head *head, const struct items *items, uint64_t pitch,
                    const struct stfi_call *call, bool backwards) {
    put(packer, items->count);
    put(packer, pitch);
    for (unsigned axis = 0; axis < 2; axis++) {
        const uint64_t step = call->block[axis];
        put(packer, backwards ? -step : step);
        put(packer, backwards ? (call->grid[axis] - 1) * step : 0);
    }
    put(packer, (uint64_t)(head->lower[mapping->batch_index] + head->count[mapping->batch_index]));
    for (unsigned d = 0; d < mapping->rank; d++)
        put(packer, (uint64_t)head->lower[d]);
    for (unsigned s = 0; s + 1 < mapping->rank; s++)
        put_divisor(packer, items->sides[s]);
    for (unsigned d = 0; mapping->order_varies && d < mapping->rank; d++)
        for (unsigned s = 0; s < mapping->rank; s++)
            put(packer, items->order[s] == d);
}

/* Rows are split only until the device is full. */
static uint64_t parts_of_row(const struct stfi_generated *kernel, uint64_t groups, uint64_t rows,
                             uint64_t steps) {
    if (rows == 0 || groups == 0)
        return 1;
    const uint64_t limits[] = {kernel->occupancy.blocks / groups, STFI_MOST_PARTIALS / rows};
    uint64_t parts = kernel->iterates ? steps : steps / LEAST_STEPS;
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
        parts = limits[i] < parts ? limits[i] : parts;
    return parts != 0 ? parts : 1;
}

/* An item is a tile, or as many rows as a block has teams. */
static void fill_teams(const struct stfi_generated *kernel, const struct stfi_box_mapping *mapping,
                       const struct stfi_frame_head *head, struct stfi_call *call,
                       struct packer *packer) {
    const uint64_t teams = (uint64_t)1 << mapping->group_shift;
    const uint64_t rows = (uint64_t)stfi_head_rows(head, mapping->kept);
    uint64_t sides[STF_MAX_RANK];
    uint64_t steps = 1;
    for (unsigned d = 0; d < mapping->rank; d++) {
        uint64_t width = mapping->kept == 0 && d == mapping->order[0] ? teams : 1;
        if (d == mapping->batch_index)
            width *= (uint64_t)mapping->batch << mapping->team_shift;
        sides[d] = stfi_divide_up((uint64_t)head->count[d], width);
        steps *= mapping->kept >> d & 1 ? 1 : sides[d];
    }
    const uint64_t items = mapping->kept != 0 ? stfi_divide_up(rows, teams) : steps;
    const bool takes_turns = kernel->grid == STFI_GRID_SCAN && items > kernel->occupancy.blocks;
    set_grid(call,
             takes_turns  ? kernel->occupancy.blocks
             : items != 0 ? items
                          : 1,
             kernel->threads);
    if (mapping->kept != 0)
        call->grid[1] = (uint32_t)parts_of_row(kernel, items, rows, steps);
    put(packer, items);
    put(packer, rows);
    put(packer, steps);
    for (unsigned d = 0; d < mapping->rank; d++) {
        put(packer, (uint64_t)head->lower[d]);
        put(packer, (uint64_t)head->count[d]);
        put_divisor(packer, sides[d]);
    }
}

/* Sets the grid, and packs the boxes. */
static void fill_boxes(const struct stfi_loop_launch *launch, const struct stfi_frame_source *box,
                       size_t count, const unsigned char *recorded, struct stfi_call *call,
                       struct packer *packer) {
    const struct stfi_generated *kernel = launch->kernel;
    struct stfi_launch_shape shape = launch->shape;
    if (!stfi_shape_suits(shape, kernel, &box->mapping, stfi_source_head(box, recorded)))
        shape = (struct stfi_launch_shape){0};
    uint64_t most_items = 0;
    for (const struct stfi_frame_source *end = box + count; box < end; box++) {
        const struct stfi_frame_head *head = stfi_source_head(box, recorded);
        if (box->mapping.has_teams) {
            fill_teams(kernel, &box->mapping, head, call, packer);
            continue;
        }
        const struct items items = items_of(&box->mapping, head, shape.fastest);
        const uint64_t pitch = kernel->grid == STFI_GRID_COVERS ? cover(call, &items, shape) : 0;
        put_box(packer, &box->mapping, head, &items, pitch, call, launch->backwards);
        most_items = items.count > most_items ? items.count : most_items;
    }
    if (kernel->grid != STFI_GRID_COVERS && kernel->threads == 0)
        share(call, launch, most_items);
}

static void fill_strips(const struct stfi_generated *kernel, const struct stfi_frame_source *boxes,
                        size_t count, const unsigned char *recorded, struct stfi_call *call,
                        struct packer *packer) {
    struct stfi_strip_cut cut;
    stfi_cut_strips(kernel, boxes, count, recorded, &cut);
    set_grid(call, cut.blocks, kernel->occupancy.threads);
    put(packer, cut.items);
    put(packer, cut.slices);
    put_divisor(packer, cut.strips);
    put_divisor(packer, cut.groups);
    for (const struct stfi_hull *slot = cut.slots; slot < cut.slots + kernel->strips.slot_count;
         slot++) {
        for (int axis = 0; axis < STFI_AXES; axis++) {
            put(packer, (uint64_t)slot->lower[axis]);
            put(packer, (uint64_t)(slot->upper[axis] - slot->lower[axis]));
        }
    }
}

static void fill_launch(const struct stfi_dag *plan, const struct stfi_loop_launch *launch,
                        const unsigned char *recorded) {
    const struct stfi_generated *kernel = launch->kernel;
    const struct stfi_frame_source *sources = stfi_launch_sources(plan, launch);
    const size_t count = launch->end_source - launch->first_source;
    const struct stfi_frame_head *first = stfi_source_head(sources, recorded);
    size_t boxes = 0;
    while (boxes < count && sources[boxes].word_count == 0)
        boxes++;

    struct stfi_call call = {
        .function.kernel = kernel->handle, .grid = {1, 1, 1}, .block = {1, 1, 1}};
    unsigned char *frame = plan->fusion.values + launch->frame_start;
    struct packer packer = {frame + sizeof first->with, kernel->wide};
    memcpy(frame, &first->with, sizeof first->with);
    if (stfi_grid_is_strips(kernel->grid))
        fill_strips(kernel, sources, boxes, recorded, &call, &packer);
    else
        fill_boxes(launch, sources, boxes, recorded, &call, &packer);
    for (const struct stfi_frame_source *source = sources + boxes; source < sources + count;
         source++) {
        const uint64_t *words = (const uint64_t *)(const void *)(recorded + source->start);
        for (uint32_t w = 0; w < source->word_count; w++)
            put(&packer, words[w]);
    }
    memcpy(plan->fusion.values + launch->call_start, &call, sizeof call);
}

/* A kernel that streams more than most of the cache leaves only the end of its sweep there. */
static bool goes_backwards(const struct stfi_frame_source *box,
                           const struct stfi_loop_launch *launch, const unsigned char *recorded,
                           size_t cache_bytes, bool *has_start) {
    if (launch->point_bytes == 0 || (uint64_t)stfi_head_points(stfi_source_head(box, recorded)) <=
                                        cache_bytes / 4 * 3 / launch->point_bytes)
        return false;
    *has_start = launch->kernel->grid == STFI_GRID_COVERS && !launch->kernel->wide && !*has_start;
    return *has_start;
}

const unsigned char *stfi_plan_values(const struct stfi_dag *plan, const unsigned char *recorded,
                                      const struct stfi_launch_choices *choices) {
    size_t count = 0;
    struct stfi_loop_launch *launches = stfi_launches(plan, &count);
    if (count == 0)
        return recorded;
    const struct stfi_fusion *fusion = &plan->fusion;
    const struct stfi_value_piece *pieces = fusion->pieces.bytes;

    /* The copy starts as zeros, which a loop's frame never is. */
    unsigned char *before = fusion->values + plan->value_size;
    const bool changed = memcmp(before, recorded, fusion->recorded_size) != 0;
    if (changed)
        memcpy(before, recorded, fusion->recorded_size);
    for (size_t i = 0; changed && i < fusion->pieces.size / sizeof *pieces; i++)
        memcpy(fusion->values + pieces[i].to, recorded + pieces[i].from, pieces[i].size);

    /* Following on from the epoch before helps only the first kernel, and may need all patched. */
    bool *const carried = choices->cache_has_start;
    bool has_start = carried && count <= MOST_TURNED ? *carried : true;
    for (struct stfi_loop_launch *launch = launches; launch < launches + count; launch++) {
        struct stfi_launch_shape own = {0};
        if (launch->choice)
            own = launch->choice == choices->tried ? choices->shape : launch->choice->shape;
        const bool backwards =
            carried && goes_backwards(stfi_launch_sources(plan, launch), launch, recorded,
                                      choices->cache_bytes, &has_start);
        const bool is_stale = changed || backwards != launch->backwards ||
                              memcmp(&own, &launch->shape, sizeof own) != 0;
        launch->shape = own;
        launch->backwards = backwards;
        if (is_stale)
            fill_launch(plan, launch, recorded);
    }
    if (carried)
        *carried = has_start;
    return fusion->values;
}
