/* Choosing a kernel tree's schedule: how points map to threads, where each buffer lives, and what
 * the compiler may assume about it. The default is the plain kernel, with a thread for each point.
 */
#include "lib/base/size.h"
#include "lib/ir/kernel.h"

/* A batch is as large as keeps a thread's copies of its elements within BATCHED_BYTES. A grid that
 * covers its box keeps the memory busy once each thread loads about BYTES_IN_FLIGHT, and a larger
 * batch only takes registers. */
enum { BATCHED_BYTES = 160, BYTES_IN_FLIGHT = 24 };

/* A long line of narrow elements takes a larger batch, for as many bytes as floats would load. */
enum { NARROW_BATCH = STFI_MAX_BATCH * sizeof(float) };

/* Shared memory for bins. Large accumulators need most of a block's for themselves. */
enum { BINS_BYTES = 32 << 10, FEWER_BINS_BYTES = 4 << 10, MOST_STAGED = 2 };

/* Whether the points below a bound on this index come before all others. Rows and their points are
 * numbered apart. */
static bool is_slowest(const struct stfi_kernel *kernel, const struct stfi_sweep *sweep,
                       unsigned index) {
    const struct stfi_stage *stage = kernel->grid == STFI_GRID_ROWS
                                         ? stfi_shaping_stage(kernel)
                                         : &kernel->stages[kernel->boxes[sweep->box].stage];
    const unsigned kept = stage->description->kept;
    unsigned place = stage->description->rank - 1;
    while ((kept >> stage->traits->order[place] ^ kept >> index) & 1)
        place--;
    return stage->traits->order[place] == index;
}

/* The stages of a sweep have the same bounds. Each body also tests them all. */
static void choose_cut(const struct stfi_kernel *kernel, struct stfi_sweep *sweep) {
    for (uint32_t u = sweep->first_use; u < kernel->stages[sweep->first_stage].end_use; u++) {
        const stf_param *param = kernel->uses[u].param;
        if (param->kind == STF_PARAM_UPPER_BOUND && !sweep->alone &&
            is_slowest(kernel, sweep, stfi_bounded_index(param)))
            sweep->cut = u;
    }
}

/* Whether a point that a thread is given may leave a per-element output as it was. */
static bool may_skip(const struct stfi_kernel *kernel, const struct stfi_stage_use *use) {
    const struct stfi_stage *stage = &kernel->stages[use->stage];
    const bool is_cut =
        kernel->sweeps[stage->sweep].cut != STFI_NONE && kernel->grid != STFI_GRID_ROWS;
    return !stfi_param_scans(use->param->kind) &&
           (stage->description->returns ||
            __builtin_popcount(stage->description->bounded) > is_cut);
}

/* Decides for the first per-element use of a buffer in a sweep. Returns how many there are. */
static uint32_t plan_moves(struct stfi_kernel *kernel, uint32_t first, uint32_t end) {
    struct stfi_stage_use *mover = &kernel->uses[first];
    uint32_t count = 0;
    bool dies = false;
    mover->moves = true;
    mover->loads = may_skip(kernel, mover);
    for (const struct stfi_stage_use *use = mover; use < kernel->uses + end; use++) {
        if (use->buffer != mover->buffer || !stfi_param_is_each(use->param->kind))
            continue;
        mover->loads |= use->stage == mover->stage && !stfi_param_overwrites(use->param->kind);
        mover->stores |= stfi_stage_writes(use);
        const struct stfi_op *op = kernel->stages[use->stage].op;
        dies = op && stfi_operands(kernel->dag, op)[use->position].dies;
        count++;
    }
    mover->stores &= !dies;
    return count;
}

static bool has_mover(const struct stfi_kernel *kernel, uint32_t first, uint32_t use) {
    for (uint32_t i = first; i < use; i++)
        if (kernel->uses[i].moves && kernel->uses[i].buffer == kernel->uses[use].buffer)
            return true;
    return false;
}

/* A temporary that only this sweep uses, element by element, is never stored. */
static bool fits_registers(const struct stfi_kernel *kernel, const struct stfi_sweep *sweep,
                           const struct stfi_stage_use *mover, uint32_t use_count) {
    if (sweep->end_stage - sweep->first_stage == 1 || mover->loads)
        return false;
    const struct stfi_dag_datum *datum = &kernel->dag->data[kernel->buffers[mover->buffer].datum];
    return datum->size_class != 0 && datum->mentions == use_count;
}

static void plan_sweep(struct stfi_kernel *kernel, const struct stfi_sweep *sweep,
                       bool keeps_in_registers) {
    for (uint32_t i = sweep->first_use; i < sweep->end_use; i++) {
        struct stfi_stage_use *use = &kernel->uses[i];
        if (!stfi_param_is_each(use->param->kind) || has_mover(kernel, sweep->first_use, i))
            continue;
        const uint32_t count = plan_moves(kernel, i, sweep->end_use);
        if (keeps_in_registers && fits_registers(kernel, sweep, use, count)) {
            kernel->buffers[use->buffer].home = STFI_IN_REGISTERS;
            use->stores = false;
        }
    }
}

size_t stfi_kernel_point_bytes(const struct stfi_kernel *kernel, bool with_stores) {
    size_t bytes = 0;
    for (uint32_t u = 0; u < kernel->sweeps[0].end_use; u++) {
        const struct stfi_stage_use *use = &kernel->uses[u];
        const stf_param_kind kind = use->param->kind;
        const bool is_array = stfi_param_is_array(kind) && kind != STF_PARAM_BINS &&
                              kernel->buffers[use->buffer].first_use == u;
        const bool is_transposed =
            kind == STF_PARAM_EACH_IN_BY &&
            stfi_by_count(use->param) == kernel->stages[use->stage].description->rank;
        if (use->loads || is_transposed ||
            (is_array && kind != STF_PARAM_OUT && kind != STF_PARAM_POINT_OUT) ||
            (with_stores && (use->stores || is_array)))
            bytes += use->param->size;
    }
    return bytes;
}

static enum stfi_grid_kind choose_grid(const struct stfi_kernel *kernel) {
    if (kernel->opening)
        return STFI_GRID_RESIDENT;
    if (kernel->stages[0].description->rank == 0)
        return STFI_GRID_GIVEN;
    for (uint32_t i = 0; i < kernel->stage_count; i++)
        if (kernel->stages[i].description->kept != 0)
            return STFI_GRID_ROWS;
    if (kernel->has_scans)
        return STFI_GRID_SCAN;
    for (uint32_t i = 1; i < kernel->stage_count; i++)
        if (kernel->stages[i].op->link == STFI_LINK_PHASE)
            return STFI_GRID_ONE_BLOCK;
    const bool meets = kernel->sums_bytes != 0 || kernel->sweep_count > 1 || kernel->has_bins;
    return meets || kernel->stages[0].description->bounded != 0 ? STFI_GRID_STRIDES
                                                                : STFI_GRID_COVERS;
}

/* A thread that takes several points at once keeps more loads in flight, and shares the arithmetic
 * of addresses. That needs enough points to leave the device full. Where blocks must meet, fewer of
 * them gain sooner. */
static unsigned choose_batch(const struct stfi_kernel *kernel, const struct stfi_sweep *sweep) {
    const enum stfi_box_size least = kernel->grid == STFI_GRID_COVERS ? STFI_LARGE : STFI_MEDIUM;
    size_t bytes = 0;
    size_t widest = 0;
    for (uint32_t i = sweep->first_stage; i < sweep->end_stage; i++) {
        const struct stfi_loop_traits *traits = kernel->stages[i].traits;
        if (traits->size < least || traits->long_index == STFI_NO_DIMENSION ||
            traits->elements_alias || traits->description->iterates)
            return 1;
    }
    for (const struct stfi_stage_use *use = kernel->uses + sweep->first_use;
         use < kernel->uses + sweep->end_use; use++) {
        if (use->loads && use->param->kind == STF_PARAM_EACH_OUT)
            return 1; /* only a point that returns early needs the old element */
        const size_t size = use->loads || use->stores ? use->param->size : 0;
        bytes += size;
        widest = stfi_larger(widest, size);
    }
    const size_t loaded =
        kernel->grid == STFI_GRID_COVERS ? stfi_kernel_point_bytes(kernel, false) : 0;
    const struct stfi_loop_traits *traits = kernel->stages[sweep->first_stage].traits;
    unsigned batch = traits->description->rank == 1 && traits->size >= STFI_LARGE && widest != 0 &&
                             widest < sizeof(float)
                         ? NARROW_BATCH / (widest == 1 ? 1 : 2)
                         : STFI_MAX_BATCH;
    while (batch > 1 && (batch * bytes > BATCHED_BYTES || batch * loaded > BYTES_IN_FLIGHT))
        batch /= 2;
    return batch;
}

static void map_boxes(struct stfi_kernel *kernel, bool batches) {
    for (struct stfi_kernel_box *box = kernel->boxes; box < kernel->boxes + kernel->box_count;
         box++) {
        const struct stfi_loop_traits *traits = kernel->stages[box->stage].traits;
        box->mapping = (struct stfi_box_mapping){
            .rank = (uint8_t)traits->description->rank,
            .small_indices = traits->width == STFI_SMALL_INDICES,
            .batch = batches && !kernel->wide ? NARROW_BATCH : 1,
        };
        memcpy(box->mapping.order, traits->order, sizeof traits->order);
    }
    for (uint32_t s = 0; s < kernel->sweep_count; s++) {
        struct stfi_box_mapping *mapping = &kernel->boxes[kernel->sweeps[s].box].mapping;
        const unsigned batch = choose_batch(kernel, &kernel->sweeps[s]);
        mapping->batch = batch < mapping->batch ? (uint8_t)batch : mapping->batch;
        mapping->interleaves |= kernel->sweeps[s].cut != STFI_NONE;
    }
    for (struct stfi_kernel_box *box = kernel->boxes; box < kernel->boxes + kernel->box_count;
         box++) {
        if (box->mapping.batch == 1)
            continue;
        box->mapping.batch_index = kernel->stages[box->stage].traits->long_index;
        box->mapping.is_spaced = kernel->stages[box->stage].traits->spaces_batches;
    }

    struct stfi_box_mapping *first = &kernel->boxes[0].mapping;
    for (uint32_t i = 0; kernel->grid == STFI_GRID_COVERS && i < kernel->stage_count; i++)
        first->order_varies |= first->rank > 1 && !kernel->stages[i].traits->order_is_certain;
}

/* Bins are private to a block while they fit. What is left goes to further copies, among which a
 * warp's lanes are divided, so that fewer of them meet in one bin or one bank. */
static void place_bins(struct stfi_kernel *kernel) {
    const size_t room =
        kernel->sums_bytes > STFI_MAX_FUSED_SUMS_BYTES ? FEWER_BINS_BYTES : BINS_BYTES;
    struct stfi_stage_use *const end = kernel->uses + kernel->use_count;
    size_t taken = 0;
    for (struct stfi_stage_use *use = kernel->uses; use < end; use++) {
        if (use->param->kind != STF_PARAM_BINS)
            continue;
        const unsigned bins_class =
            stfi_bins_class(kernel->stages[use->stage].traits, use->position);
        if (bins_class == STFI_MANY_BINS || taken + (use->param->size << bins_class) > room)
            continue;
        taken += use->param->size << bins_class;
        use->bins_class = (uint8_t)bins_class;
        use->copies = 1;
    }
    for (bool grew = kernel->size >= STFI_MEDIUM; grew;) {
        grew = false;
        for (struct stfi_stage_use *use = kernel->uses; use < end; use++) {
            const size_t bytes = use->copies * use->param->size << use->bins_class;
            if (use->copies == 0 || use->copies == STFI_WARP || taken + bytes > room)
                continue;
            taken += bytes;
            use->copies *= 2;
            grew = true;
        }
    }
}

/* A launch's kernel takes the recorded frame, where each indexing is whole. */
static void lay_out_stage(struct stfi_kernel *kernel, const struct stfi_stage *stage) {
    uint32_t previous = STFI_NONE;
    for (struct stfi_stage_use *use = kernel->uses + stage->first_use;
         use < kernel->uses + stage->end_use; use++) {
        const bool is_array = stfi_param_is_array(use->param->kind);
        if (stfi_param_is_indexed(use->param) &&
            !(stage->traits->like_previous >> use->indexing & 1))
            previous = STFI_NONE;
        if (!is_array && !use->loads && !use->stores && stfi_by_count(use->param) == 0)
            continue;
        if (previous == STFI_NONE) {
            previous = kernel->word_count;
            kernel->word_count += STFI_STRIDE_WORDS;
        }
        use->strides = previous;
        if (kernel->grid != STFI_GRID_GIVEN)
            use->unit_dimension = stfi_unit_dimension(stage->traits, use->indexing);
        if (is_array) {
            use->extents = kernel->word_count;
            kernel->word_count += STF_MAX_RANK;
        }
    }
}

static void lay_out_frame(struct stfi_kernel *kernel) {
    const bool has_strips = stfi_grid_is_strips(kernel->grid);
    if (has_strips)
        kernel->word_count = stfi_strip_words(&kernel->strips.shape);
    for (struct stfi_kernel_box *box = kernel->boxes;
         !has_strips && box < kernel->boxes + kernel->box_count; box++) {
        box->first_word = kernel->word_count;
        kernel->word_count += stfi_box_words(&box->mapping);
    }
    for (uint32_t i = 0; i < kernel->stage_count; i++)
        lay_out_stage(kernel, &kernel->stages[i]);
}

/* Whether a store could hold up a later load, unless the compiler knows that they do not alias. */
static bool stores_before_loads(const struct stfi_kernel *kernel) {
    bool stores = false; /* before the end of the sweep */
    bool loads = false;
    bool interleaves = stfi_kernel_is_batched(kernel) || kernel->stage_count > 1;
    for (const struct stfi_stage_use *use = kernel->uses; use < kernel->uses + kernel->use_count;
         use++) {
        const stf_param_kind kind = use->param->kind;
        const bool in_memory = (stfi_param_is_array(kind) && kind != STF_PARAM_BINS) ||
                               (stfi_param_is_each(kind) && stfi_kernel_is_in_place(kernel) &&
                                !stfi_kernel_is_batched(kernel) && !kernel->has_scans);
        stores |= in_memory && stfi_stage_writes(use);
        loads |= stfi_param_is_array(kind) && stfi_param_only_reads(kind);
        interleaves |= kernel->stages[use->stage].description->loads_after_store;
    }
    return stores && loads && interleaves;
}

static bool is_small_input(const struct stfi_kernel *kernel, uint32_t k) {
    for (const struct stfi_stage_use *use = kernel->uses; use < kernel->uses + kernel->use_count;
         use++)
        if (use->buffer == k &&
            (use->param->kind != STF_PARAM_IN ||
             !((uint64_t)kernel->stages[use->stage].traits->small_inputs >> use->indexing & 1)))
            return false;
    return !stfi_buffer_may_alias(kernel, &kernel->buffers[k]);
}

/* A block that strides over its box copies a table once for many points. Shared memory then serves
 * several neighbouring elements, or scattered ones, faster than the cache. */
static void stage_small_inputs(struct stfi_kernel *kernel) {
    unsigned count = 0;
    for (uint32_t k = 0; k < kernel->buffer_count && count < MOST_STAGED; k++) {
        if (!is_small_input(kernel, k))
            continue;
        kernel->buffers[k].home = STFI_STAGED;
        count++;
    }
}

/* A load through a restricted pointer is outside CUDA's memory model. The compiler may move it past
 * a barrier, or past the wait of a kernel that is launched early. So a kernel has that wait or such
 * pointers, and never both. */
static void restrict_buffers(struct stfi_kernel *kernel) {
    const bool has_barriers = kernel->opening || kernel->sweep_count > 1 || kernel->has_bins;
    bool any = false;
    if (kernel->grid != STFI_GRID_GIVEN && kernel->grid != STFI_GRID_ONE_BLOCK &&
        stores_before_loads(kernel))
        for (struct stfi_kernel_buffer *buffer = kernel->buffers;
             buffer < kernel->buffers + kernel->buffer_count; buffer++)
            any |= buffer->restricted = !(has_barriers && (buffer->mode & STFI_WRITES)) &&
                                        !stfi_buffer_may_alias(kernel, buffer);
    kernel->awaits = !any && !kernel->opening;
}

bool stfi_kernel_is_batched(const struct stfi_kernel *kernel) {
    for (uint32_t b = 0; b < kernel->box_count; b++)
        if (kernel->boxes[b].mapping.batch > 1 && !kernel->boxes[b].mapping.holds)
            return true;
    return false;
}

unsigned stfi_fixed_threads(const struct stfi_kernel *kernel) {
    const struct stfi_box_mapping *mapping = &kernel->boxes[0].mapping;
    if (stfi_grid_is_strips(kernel->grid))
        return STFI_WARP * stfi_block_warps(kernel->strips.shape.choice);
    return mapping->has_teams ? 1U << (mapping->team_shift + mapping->group_shift) : 0;
}

size_t stfi_scan_words_before(const struct stfi_kernel *kernel, uint32_t use) {
    size_t words = 0;
    for (const struct stfi_stage_use *own = kernel->uses; own < kernel->uses + use; own++)
        if (stfi_param_scans(own->param->kind))
            words += stfi_divide_up(own->param->size, sizeof(uint32_t));
    return words;
}

size_t stfi_kernel_scratch_bytes(const struct stfi_kernel *kernel, size_t most_blocks) {
    const struct stfi_box_mapping *mapping = &kernel->boxes[0].mapping;
    if (kernel->grid == STFI_GRID_ROWS)
        return (mapping->holds ? 1 : STFI_MOST_PARTIALS) * kernel->sums_bytes;
    if (!kernel->has_scans)
        return (kernel->opening ? 2 : 1) * most_blocks * kernel->sums_bytes;
    return stfi_scan_scratch_bytes(stfi_shaping_stage(kernel)->traits, mapping->batch,
                                   stfi_scan_words_before(kernel, kernel->use_count) +
                                       kernel->sums_bytes / sizeof(uint32_t));
}

/* A buffer's first local use has the indexing for its loads and stores. */
static void schedule_strips(struct stfi_kernel *kernel, struct stfi_strip_choice choice) {
    (void)stfi_strips_admit(kernel);
    (void)stfi_strips_trace(kernel, choice);
    kernel->grid = kernel->opening ? STFI_GRID_RESIDENT_STRIPS : STFI_GRID_STRIPS;
    kernel->awaits = !kernel->opening;
    for (uint32_t k = 0; k < kernel->buffer_count; k++) {
        const struct stfi_strip_buffer *buffer = &kernel->strips.buffers[k];
        if (buffer->local_use == STFI_NONE)
            continue;
        struct stfi_stage_use *mover = &kernel->uses[buffer->local_use];
        mover->loads = buffer->loaded != STFI_NONE || buffer->is_read_directly;
        mover->stores = buffer->stores;
        if (buffer->writer != STFI_NONE && !mover->loads && !mover->stores)
            kernel->buffers[k].home = STFI_IN_REGISTERS;
    }
    lay_out_frame(kernel);
}

bool stfi_kernel_schedule(struct stfi_kernel *kernel, struct stfi_schedule_options options) {
    for (const struct stfi_stage *stage = kernel->stages;
         stage < kernel->stages + kernel->stage_count; stage++) {
        kernel->wide |= stage->traits->width == STFI_WIDE || stage->description->rank == 0;
        kernel->iterates |= stage->description->iterates;
        kernel->size = stage->traits->size > kernel->size ? stage->traits->size : kernel->size;
    }
    if (options.strips.depth != 0) {
        schedule_strips(kernel, options.strips);
        return true;
    }
    kernel->grid = choose_grid(kernel);

    /* Otherwise the compiler saves registers, and so keeps fewer of an inner loop's loads in
     * flight. */
    kernel->has_room =
        kernel->grid == STFI_GRID_COVERS && kernel->iterates && kernel->size <= STFI_SMALL;
    for (struct stfi_sweep *sweep = kernel->sweeps; sweep < kernel->sweeps + kernel->sweep_count;
         sweep++) {
        const struct stfi_op *leader = kernel->stages[sweep->first_stage].op;
        sweep->alone = leader && leader->link == STFI_LINK_FOLDS;
        choose_cut(kernel, sweep);
        plan_sweep(kernel, sweep, options.keeps_in_registers);
    }
    map_boxes(kernel, options.batches && kernel->grid != STFI_GRID_ROWS && !kernel->has_scans);
    place_bins(kernel);
    if (kernel->grid == STFI_GRID_ROWS)
        stfi_kernel_schedule_rows(kernel, options.batches);
    if (kernel->grid == STFI_GRID_SCAN)
        stfi_kernel_schedule_scan(kernel, options.batches);
    if (kernel->grid == STFI_GRID_COVERS && options.batches)
        stfi_kernel_try_tiles(kernel);
    if (kernel->grid == STFI_GRID_STRIDES && kernel->stages[0].description->bounded == 0)
        stage_small_inputs(kernel);
    lay_out_frame(kernel);
    restrict_buffers(kernel);
    return !kernel->opening || stfi_kernel_schedule_resident(kernel);
}
