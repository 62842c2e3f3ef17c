/* Tracing a stencil kernel's data flow: its runs and versions, which cells of each are needed and
 * when, and so what it loads, stores and hides. */
#include "lib/base/size.h"
#include "lib/ir/kernel.h"

static void include(struct stfi_offsets *hull, const struct stfi_offsets *more) {
    for (int axis = 0; axis < STFI_AXES; axis++) {
        hull->low[axis] = (int16_t)stfi_lesser(hull->low[axis], more->low[axis]);
        hull->high[axis] = (int16_t)stfi_greater(hull->high[axis], more->high[axis]);
    }
}

static bool is_zero(const struct stfi_offsets *offsets) {
    return memcmp(offsets, &(struct stfi_offsets){0}, sizeof *offsets) == 0;
}

static uint32_t box_of(const struct stfi_kernel *kernel, uint32_t stage) {
    return stage == STFI_NONE ? 0 : kernel->stages[stage].traits->box;
}

/* Runs and versions. */

static uint32_t add_version(struct stfi_strips *s, uint32_t buffer, uint32_t run) {
    if (s->version_count == STFI_MAX_VERSIONS)
        return STFI_NONE;
    s->versions[s->version_count] = (struct stfi_version){.buffer = buffer, .run = run};
    return s->buffers[buffer].last_version = s->version_count++;
}

static bool add_use(struct stfi_kernel *kernel, const struct stfi_stage_run *run, uint32_t u) {
    struct stfi_strips *s = &kernel->strips;
    const struct stfi_stage_use *use = &kernel->uses[u];
    const struct stfi_stage *stage = &kernel->stages[use->stage];
    struct stfi_offsets reach = {0};
    for (int axis = 0; axis < STFI_AXES; axis++) {
        if (s->shape.index[axis] == STFI_NO_DIMENSION)
            continue;
        reach.low[axis] = (int16_t)stfi_reach(use->param, s->shape.index[axis])[0];
        reach.high[axis] = (int16_t)stfi_reach(use->param, s->shape.index[axis])[1];
    }
    uint32_t t = run->first_touch;
    while (t < s->touch_count && s->touches[t].buffer != use->buffer)
        t++;
    if (t == STFI_MAX_TOUCHES)
        return false;
    struct stfi_touch *touch = &s->touches[t];
    if (t == s->touch_count) {
        const uint32_t version = s->buffers[use->buffer].last_version;
        *touch = (struct stfi_touch){.buffer = use->buffer,
                                     .first_use = u,
                                     .reach = reach,
                                     .before = version,
                                     .after = version};
        s->touch_count++;
    }
    include(&touch->reach, &reach);
    touch->reads |= !stfi_param_overwrites(use->param->kind) || stage->description->returns;
    touch->covers |= stfi_operands(kernel->dag, stage->op)[use->position].mode == STFI_WRITES;
    if (stfi_stage_writes(use) && !touch->writes) {
        touch->writes = true;
        touch->after = add_version(s, use->buffer, (uint32_t)(run - s->runs));
    }
    return touch->after != STFI_NONE;
}

static bool add_runs(struct stfi_kernel *kernel, unsigned depth) {
    struct stfi_strips *s = &kernel->strips;
    s->run_count = s->touch_count = s->version_count = 0;
    bool fits = depth * kernel->stage_count <= STFI_MAX_RUNS;
    for (uint32_t k = 0; fits && k < kernel->buffer_count; k++) {
        struct stfi_strip_buffer *buffer = &s->buffers[k];
        buffer->hides = buffer->stores = buffer->is_read_directly = false;
        buffer->loaded = buffer->stored = buffer->not_stored = STFI_NONE;
        if (buffer->local_use != STFI_NONE)
            fits = (buffer->first_version = add_version(s, k, STFI_NONE)) != STFI_NONE;
    }
    while (fits && s->run_count < depth * kernel->stage_count) {
        struct stfi_stage_run *run = &s->runs[s->run_count];
        *run = (struct stfi_stage_run){.stage = s->run_count % kernel->stage_count,
                                       .step = s->run_count / kernel->stage_count,
                                       .first_touch = s->touch_count};
        const struct stfi_stage *stage = &kernel->stages[run->stage];
        for (uint32_t u = stage->first_use; fits && u < stage->end_use; u++)
            fits = !stfi_param_is_local(kernel->uses[u].param->kind) || add_use(kernel, run, u);
        run->end_touch = s->touch_count;
        s->run_count++;
    }
    return fits;
}

/* A window pays where several runs share it. */
static void choose_direct_reads(struct stfi_strips *s) {
    uint8_t readers[STFI_MAX_VERSIONS] = {0};
    for (const struct stfi_touch *t = s->touches; t < s->touches + s->touch_count; t++)
        readers[t->before] += !is_zero(&t->reach);
    for (struct stfi_touch *t = s->touches; t < s->touches + s->touch_count; t++) {
        t->is_direct = !t->writes && !is_zero(&t->reach) && readers[t->before] == 1 &&
                       s->versions[t->before].run == STFI_NONE;
        s->buffers[t->buffer].is_read_directly |= t->is_direct;
    }
}

/* Demands, which go from the last run to the first. */

static void add_demand(const struct stfi_kernel *kernel, struct stfi_demand *to,
                       struct stfi_demand more) {
    if (!to->exists) {
        *to = more;
        return;
    }
    include(&to->margin, &more.margin);
    if (box_of(kernel, to->inside) != box_of(kernel, more.inside))
        to->inside = STFI_NONE;
    if (box_of(kernel, to->outside) != box_of(kernel, more.outside))
        to->outside = STFI_NONE;
    to->from_step = more.from_step < to->from_step ? more.from_step : to->from_step;
}

/* What a run leaves as it was comes from the version before. A pass may stop short of a later
 * iteration, whose runs then leave everything. */
static struct stfi_demand demand_for_rest(const struct stfi_kernel *kernel,
                                          const struct stfi_stage_run *run,
                                          const struct stfi_touch *touch) {
    struct stfi_demand rest = kernel->strips.versions[touch->after].demand;
    rest.margin = run->margin;
    if (touch->reads || rest.from_step < run->step)
        return rest;

    /* A repeat's last pass may run nothing, and only bring a hidden datum back. */
    const bool may_idle = kernel->opening && kernel->strips.buffers[touch->buffer].hides;
    rest.exists &=
        (may_idle || !touch->covers) && box_of(kernel, rest.inside) != box_of(kernel, run->stage);
    if (rest.outside == STFI_NONE ||
        kernel->stages[rest.outside].traits->size <= kernel->stages[run->stage].traits->size)
        rest.outside = run->stage;
    return rest;
}

static void demand_inputs(struct stfi_kernel *kernel, struct stfi_stage_run *run) {
    struct stfi_strips *s = &kernel->strips;
    struct stfi_touch *first = &s->touches[run->first_touch];
    struct stfi_touch *end = &s->touches[run->end_touch];
    run->is_needed = false;
    run->margin = (struct stfi_offsets){0};
    for (struct stfi_touch *touch = first; touch < end; touch++) {
        const struct stfi_demand *demand = &s->versions[touch->after].demand;
        touch->takes_window = false;
        run->is_needed |= touch->writes && demand->exists;
        if (touch->writes && demand->exists)
            include(&run->margin, &demand->margin);
    }
    for (struct stfi_touch *touch = first; run->is_needed && touch < end; touch++) {
        struct stfi_demand demand = {0};
        if (touch->writes)
            demand = demand_for_rest(kernel, run, touch);
        if (touch->reads && !touch->is_direct) {
            struct stfi_demand read = {true, run->margin,
                                       is_zero(&touch->reach) ? run->stage : STFI_NONE, STFI_NONE,
                                       run->step};
            for (int axis = 0; axis < STFI_AXES; axis++) {
                read.margin.low[axis] = (int16_t)(read.margin.low[axis] + touch->reach.low[axis]);
                read.margin.high[axis] =
                    (int16_t)(read.margin.high[axis] + touch->reach.high[axis]);
            }
            add_demand(kernel, &demand, read);
        }
        struct stfi_version *before = &s->versions[touch->before];
        const bool is_unspecified =
            before->run == STFI_NONE && s->buffers[touch->buffer].fate.is_new;
        touch->takes_window = demand.exists && !is_unspecified;
        if (touch->takes_window)
            add_demand(kernel, &before->demand, demand);
    }
}

/* Whether the last version may go unstored, since what overwrites it has the box of its writers. A
 * pass of a repeat is followed by the next, whose first use of the buffer decides. */
static bool is_overwritten(const struct stfi_kernel *kernel, uint32_t k) {
    const struct stfi_strip_buffer *buffer = &kernel->strips.buffers[k];
    if (!kernel->opening)
        return buffer->fate.dies || (buffer->has_one_box && !buffer->hides &&
                                     buffer->fate.overwriter.box == box_of(kernel, buffer->writer));
    const struct stfi_touch *first = kernel->strips.touches;
    while (first->buffer != k)
        first++;
    return buffer->fate.dies && !first->reads && (first->covers || buffer->has_one_box);
}

static void find_demands(struct stfi_kernel *kernel) {
    struct stfi_strips *s = &kernel->strips;
    for (uint32_t v = 0; v < s->version_count; v++)
        s->versions[v].demand = (struct stfi_demand){.inside = STFI_NONE, .outside = STFI_NONE};
    for (uint32_t k = 0; k < kernel->buffer_count; k++) {
        struct stfi_strip_buffer *buffer = &s->buffers[k];
        buffer->stores = buffer->writer != STFI_NONE && !is_overwritten(kernel, k);
        if (buffer->stores)
            s->versions[buffer->last_version].demand = (struct stfi_demand){
                .exists = true,
                .inside = buffer->has_one_box && !buffer->hides ? buffer->writer : STFI_NONE,
                .outside = STFI_NONE};
    }
    for (uint32_t r = s->run_count; r-- > 0;)
        demand_inputs(kernel, &s->runs[r]);
}

/* Whether a warp may need the old contents of a cell that another changes. */
static bool must_hide(const struct stfi_kernel *kernel, const struct stfi_strip_buffer *buffer) {
    if (!buffer->stores || buffer->is_read_directly)
        return buffer->stores;
    const struct stfi_demand *demand = &kernel->strips.versions[buffer->first_version].demand;
    return demand->exists && !is_zero(&demand->margin) &&
           !(buffer->has_one_box &&
             box_of(kernel, demand->outside) == box_of(kernel, buffer->writer));
}

/* Hiding one buffer adds to the demands, and so may hide another. */
static struct stfi_separation hide_buffers(struct stfi_kernel *kernel) {
    for (bool changed = true; changed;) {
        changed = false;
        find_demands(kernel);
        for (uint32_t k = 0; k < kernel->buffer_count; k++) {
            struct stfi_strip_buffer *buffer = &kernel->strips.buffers[k];
            if (buffer->hides || !must_hide(kernel, buffer))
                continue;
            const struct stfi_stage_use *use = &kernel->uses[buffer->local_use];
            if (buffer->stencil_use == STFI_NONE)
                return stfi_blame(STFI_CANNOT_HIDE, kernel->stages[use->stage].op, use->position);
            changed = buffer->hides = true;
        }
    }
    return stfi_because(STFI_NO_OBSTACLE);
}

/* Lags. A run goes as soon as its inputs allow, and a load just in time, or a slice ahead. */

/* Few warps load what lies outside a box that is overwritten. Unless it is loaded ahead, that takes
 * no registers until its first use. */
static void time_load(struct stfi_strips *s, struct stfi_version *version,
                      const struct stfi_stage_run *run, int lag) {
    const bool waits = version->demand.outside != STFI_NONE && !s->shape.choice.loads_ahead;
    if (version->lag == INT16_MAX)
        s->buffers[version->buffer].loaded_before = waits ? (uint32_t)(run - s->runs) : 0;
    version->lag = stfi_lesser(version->lag, lag - s->shape.choice.loads_ahead);
}

static void time_run(struct stfi_strips *s, struct stfi_stage_run *run) {
    const struct stfi_touch *first = &s->touches[run->first_touch];
    const struct stfi_touch *end = &s->touches[run->end_touch];
    for (const struct stfi_touch *touch = first; touch < end; touch++)
        if (touch->takes_window && s->versions[touch->before].run != STFI_NONE)
            run->lag = stfi_greater(run->lag, s->versions[touch->before].lag +
                                                  touch->reach.high[STFI_STREAM]);
    for (const struct stfi_touch *touch = first; touch < end; touch++) {
        struct stfi_version *before = &s->versions[touch->before];
        struct stfi_version *after = &s->versions[touch->after];
        if (touch->takes_window && before->run == STFI_NONE)
            time_load(s, before, run, run->lag - touch->reach.high[STFI_STREAM]);
        if (touch->takes_window)
            before->oldest = stfi_greater(before->oldest, run->lag - touch->reach.low[STFI_STREAM]);
        if (touch->writes) {
            after->lag = after->oldest = run->lag;
            after->demand.margin = run->margin;
        }
    }
}

static void find_lags(struct stfi_strips *s) {
    for (struct stfi_version *v = s->versions; v < s->versions + s->version_count; v++) {
        v->lag = INT16_MAX;
        v->oldest = INT16_MIN;
    }
    for (struct stfi_stage_run *run = s->runs; run < s->runs + s->run_count; run++)
        if (run->is_needed)
            time_run(s, run);
    s->margin = (struct stfi_offsets){0};
    s->first_time = s->last_time = 0;
    for (struct stfi_version *v = s->versions; v < s->versions + s->version_count; v++) {
        const struct stfi_strip_buffer *buffer = &s->buffers[v->buffer];
        if (!v->demand.exists)
            continue;
        if (v->run == STFI_NONE && buffer->stores && !buffer->hides) /* before it is overwritten */
            v->lag = stfi_lesser(v->lag, s->versions[buffer->last_version].lag);
        include(&s->margin, &v->demand.margin);
        s->first_time = stfi_lesser(s->first_time, v->lag + v->demand.margin.low[STFI_STREAM]);
        s->last_time = stfi_greater(s->last_time, v->lag + v->demand.margin.high[STFI_STREAM]);
    }
}

/* Slots of the frame. */

static void add_bounds(struct stfi_strips *s, uint32_t slot, size_t lower, size_t count) {
    if (s->bounds_count < STFI_MAX_BOUNDS)
        s->bounds[s->bounds_count] = (struct stfi_bounds){slot, false, lower, count};
    s->bounds_count++;
}

static void add_box(struct stfi_strips *s, uint32_t slot, size_t frame) {
    add_bounds(s, slot, frame + offsetof(struct stfi_frame_head, lower),
               frame + offsetof(struct stfi_frame_head, count));
}

static size_t frame_of(const struct stfi_kernel *kernel, uint32_t stage) {
    return stfi_frame_start(kernel->dag, kernel->stages[stage].op);
}

static uint32_t slot_of_datum(struct stfi_kernel *kernel, const struct stfi_strip_buffer *buffer) {
    const struct stfi_stage_use *use = &kernel->uses[buffer->stencil_use];
    const size_t frame = frame_of(kernel, use->stage);
    add_bounds(&kernel->strips, kernel->strips.shape.slot_count,
               frame + stfi_origin_offset(kernel->stages[use->stage].description, use->indexing),
               frame + stfi_indexing_offset(use->indexing) + offsetof(stf_indexing_, extent));
    return kernel->strips.shape.slot_count++;
}

/* The hull of the boxes of the buffer's local uses, or of its writes. The datum holds that. */
static uint32_t slot_of_uses(struct stfi_kernel *kernel, uint32_t k, bool only_writes) {
    uint32_t boxes = 0;
    for (const struct stfi_stage_use *use = kernel->uses; use < kernel->uses + kernel->use_count;
         use++)
        if (use->buffer == k && stfi_param_is_local(use->param->kind) &&
            (!only_writes || stfi_stage_writes(use)))
            boxes |= UINT32_C(1) << kernel->sweeps[use->stage].box;
    if ((boxes & (boxes - 1)) == 0)
        return (uint32_t)__builtin_ctz(boxes) + 1;
    for (uint32_t b = 0; b < kernel->box_count; b++)
        if (boxes >> b & 1)
            add_box(&kernel->strips, kernel->strips.shape.slot_count,
                    frame_of(kernel, kernel->boxes[b].stage));
    return kernel->strips.shape.slot_count++;
}

static void give_slots(struct stfi_kernel *kernel, uint32_t k) {
    struct stfi_strips *s = &kernel->strips;
    struct stfi_strip_buffer *buffer = &s->buffers[k];
    const struct stfi_demand *demand = &s->versions[buffer->first_version].demand;
    if (demand->exists && demand->inside != STFI_NONE)
        buffer->loaded = kernel->sweeps[demand->inside].box + 1;
    else if (demand->exists)
        buffer->loaded = buffer->stencil_use != STFI_NONE ? slot_of_datum(kernel, buffer)
                                                          : slot_of_uses(kernel, k, false);
    if (!buffer->stores)
        return;
    buffer->stored = buffer->hides ? slot_of_datum(kernel, buffer) : slot_of_uses(kernel, k, true);
    for (uint32_t b = 0; b < s->bounds_count && b < STFI_MAX_BOUNDS; b++)
        s->bounds[b].is_swept |= s->bounds[b].slot == buffer->stored;
    if (kernel->opening) {
        /* The next pass overwrites what this one would not load. */
        if (demand->exists && demand->outside != STFI_NONE && !buffer->is_read_directly)
            buffer->not_stored = kernel->sweeps[demand->outside].box + 1;
        else if (!demand->exists && !buffer->is_read_directly)
            buffer->not_stored = buffer->stored;
    } else if (buffer->fate.overwriter.box != 0) {
        buffer->not_stored = s->shape.slot_count++;
        add_box(s, buffer->not_stored, buffer->fate.overwriter.frame);
    }
}

/* Sizes. */

bool stfi_strips_resize(struct stfi_kernel *kernel, struct stfi_strip_choice choice) {
    struct stfi_strips *s = &kernel->strips;
    const int width = STFI_WARP * choice.cells - stfi_margin_width(&s->margin, STFI_LANES);
    const int height = choice.warps * choice.rows - stfi_margin_width(&s->margin, STFI_ROWS);
    s->shape.choice = choice;
    s->shape.width = (uint16_t)stfi_greater(width, 0);
    s->shape.height = (uint16_t)stfi_greater(height, 0);
    return 2 * width >= STFI_WARP * choice.cells && 2 * height >= choice.warps * choice.rows;
}

size_t stfi_touch_shared_bytes(const struct stfi_kernel *kernel, const struct stfi_touch *touch) {
    const struct stfi_strip_choice choice = kernel->strips.shape.choice;
    const int rows = stfi_lesser(choice.rows, stfi_greater(touch->reach.high[STFI_ROWS], 0) -
                                                  stfi_lesser(touch->reach.low[STFI_ROWS], 0));
    const int lines =
        rows * (1 + stfi_margin_width(&touch->reach, STFI_STREAM)) * choice.cells * choice.warps;
    return touch->takes_window ? (size_t)lines * STFI_WARP * stfi_cell_bytes(kernel, touch->buffer)
                               : 0;
}

size_t stfi_run_shared_bytes(const struct stfi_kernel *kernel, const struct stfi_stage_run *run) {
    size_t bytes = 0;
    for (uint32_t t = run->first_touch; t < run->end_touch; t++)
        bytes += stfi_touch_shared_bytes(kernel, &kernel->strips.touches[t]);
    return bytes;
}

size_t stfi_strips_shared_bytes(const struct stfi_kernel *kernel) {
    size_t most = 0;
    for (uint32_t r = 0; r < kernel->strips.run_count; r++)
        most = stfi_larger(most, stfi_run_shared_bytes(kernel, &kernel->strips.runs[r]));
    return 2 * most;
}

struct stfi_separation stfi_strips_trace(struct stfi_kernel *kernel,
                                         struct stfi_strip_choice choice) {
    struct stfi_strips *s = &kernel->strips;
    s->shape.choice = choice;
    s->shape.index[STFI_LANES] = s->index[STFI_LANES];
    s->shape.index[STFI_ROWS] = s->index[choice.turned ? STFI_STREAM : STFI_ROWS];
    s->shape.index[STFI_STREAM] = s->index[choice.turned ? STFI_ROWS : STFI_STREAM];
    if (!add_runs(kernel, choice.depth))
        return stfi_because(STFI_KERNEL_IS_FULL);
    if (choice.direct)
        choose_direct_reads(s);
    const struct stfi_separation found = hide_buffers(kernel);
    if (found.obstacle != STFI_NO_OBSTACLE)
        return found;
    find_lags(s);

    s->bounds_count = 0;
    s->shape.slot_count = (uint16_t)(1 + kernel->box_count);
    for (uint32_t b = 0; b < kernel->box_count; b++)
        add_box(s, b + 1, frame_of(kernel, kernel->boxes[b].stage));
    bool has_stores = false;
    for (uint32_t k = 0; k < kernel->buffer_count; k++) {
        if (s->buffers[k].local_use != STFI_NONE)
            give_slots(kernel, k);
        has_stores |= s->buffers[k].stores;
    }
    (void)stfi_strips_resize(kernel, choice);
    s->shape.extra_slices = (uint16_t)(s->last_time - s->first_time);
    if (!has_stores)
        return stfi_because(STFI_STORING_IS_FASTER);
    return stfi_because(s->bounds_count <= STFI_MAX_BOUNDS ? STFI_NO_OBSTACLE
                                                           : STFI_KERNEL_IS_FULL);
}
