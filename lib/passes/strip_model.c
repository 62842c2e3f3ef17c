#include "lib/passes/strip_model.h"

#include "lib/base/size.h"

/* A data-centre GPU. Times are in nanoseconds, and rates are for one. Only their ratios matter.
 * docs/stencils.md says how they were found. */
#define LAUNCH 1000.0
#define GRID_BARRIER 1500.0
#define MEMORY_BYTES 3600.0
#define MEMORY_LATENCY 800.0 /* while it is busy */
#define AFTER_PREFETCH 0.3   /* the share of that which is left */
#define CACHE_BYTES 5500.0
#define CACHE_LATENCY 180.0
#define CACHE_SIZE 3e7
#define LINE_BYTES 128.0
#define LINE_RATE 10500.0 /* in bytes of whole lines of the cache */
#define MULTIPROCESSORS 128.0
#define ISSUED 670.0          /* instructions of whole warps */
#define DEPENDENT 2.6         /* for an instruction of a warp that has no other to hide it */
#define DEPENDENT_IN_BODY 3.2 /* where branches keep cells from overlapping */
#define UNEVEN_END 1.07       /* what streams lose, as they are few and long */
#define IN_STEP 0.5       /* what warps that wait for each other lose, if no other block fills in */
#define ALL_IN_STEP 0.055 /* and what the whole kernel loses then */
#define NEAR_LIMIT 0.22   /* see combine */
#define MARGIN_RUNS 0.4   /* the share of the runs that a slice in a margin needs */
#define ITEM_WAITS 1.2    /* latencies in the life of a warp that has one slice */

/* Counts of instructions. */
#define PADDING 10.0     /* at the end of a kernel */
#define PLAIN_INDEX 21.0 /* that a plain kernel spends on each index of its point */
#define PLAIN_ACCESS 2.25
#define LEAST_BODY 4.0
#define PREDICATED 8.0 /* the longest body that needs no branch */
#define FOR_ITEM 28.0
#define FOR_GATE 3.0
#define FOR_STREAMS_GATE 15.0
#define FOR_CELL 4.5     /* to test its gate, and to pass its result on */
#define FOR_MOVE 6.0     /* to load or store one element */
#define WIDEST_MOVE 16.0 /* bytes of a thread, over which each move touches more lines */
#define FOR_BARRIER 10.0 /* that a warp could have issued while it waits */
#define FOR_STREAMS_BARRIER 27.0

#define FREE_TRIPS 16.0       /* of a loop in a body whose length is unknown */
#define THIN_SHARE (1.0 / 16) /* of its bodies, which a warp runs on average */
#define LEAST_SAVING 0.04     /* over plain kernels */
#define LEAST_GAIN 0.98       /* over a smaller choice, as a ratio */

enum {
    FIXED_REGISTERS = 32,
    MOST_CELLS = 8,
    MOST_ROWS = 8,
    MOST_WARPS = 16,
    MOST_COPIES = 96, /* of bodies in one kernel, which bounds its compile */
    PREFETCHED_SLICES = 3,
    BYTES_IN_FLIGHT = 16 << 10 /* from a multiprocessor, that keep the memory busy */
};

static double larger(double a, double b) {
    return a > b ? a : b;
}

static double smaller(double a, double b) {
    return a < b ? a : b;
}

/* A kernel that is near two of its limits reaches neither. */
static double combine(double a, double b, double c) {
    const double most = larger(a, larger(b, c));
    return most > 0 ? most + NEAR_LIMIT * ((a * a + b * b + c * c) / most - most) : 0;
}

/* The box's size, which the class of its largest datum tells better than its own. */
static double main_points(const struct stfi_kernel *kernel) {
    const struct stfi_stage *main = &kernel->stages[kernel->strips.main_stage];
    size_t widest = 1;
    for (uint32_t u = main->first_use; u < main->end_use; u++)
        if (stfi_param_is_local(kernel->uses[u].param->kind) &&
            stfi_cell_bytes(kernel, kernel->uses[u].buffer) > widest)
            widest = stfi_cell_bytes(kernel, kernel->uses[u].buffer);
    static const double most[] = {
        [STFI_SMALL] = 0x1p15, [STFI_MEDIUM] = 0x1p19, [STFI_LARGE] = 0x1p30, [STFI_VAST] = 0x1p30};
    return smaller(0.9 * (double)stfi_size_class_bytes(main->traits->span_class) / (double)widest,
                   most[main->traits->size]);
}

static unsigned copies_of(const struct stfi_kernel *kernel, uint32_t stage) {
    return kernel->stages[stage].description->rank > kernel->strips.rank ? kernel->strips.components
                                                                         : 1;
}

/* A boundary, or a source. One class lower may be only for lack of the components. */
static bool is_thin(const struct stfi_kernel *kernel, uint32_t stage) {
    const struct stfi_loop_traits *main = kernel->stages[kernel->strips.main_stage].traits;
    const struct stfi_loop_traits *own = kernel->stages[stage].traits;
    if (own->description->is_stencil)
        return !(own->geometry & STFI_FILLS_DATA);
    const unsigned size = main->size == STFI_VAST ? STFI_LARGE : main->size;
    return own->size + (own->description->rank < main->description->rank ? 1U : 0U) < size;
}

struct machine {
    double points;
    double side;  /* of the box, if it is a cube */
    double bytes; /* in a nanosecond */
    double latency;
};

static struct machine machine_for(const struct stfi_kernel *kernel) {
    double footprint = 0;
    const double points = main_points(kernel);
    for (uint32_t k = 0; k < kernel->buffer_count; k++)
        if (kernel->strips.buffers[k].local_use != STFI_NONE)
            footprint += points * (double)stfi_cell_bytes(kernel, k);
    double side = 1;
    while (kernel->strips.rank > 1 && side * side * (kernel->strips.rank == 3 ? side : 1) < points)
        side *= 2;
    return footprint < CACHE_SIZE ? (struct machine){points, side, CACHE_BYTES, CACHE_LATENCY}
                                  : (struct machine){points, side, MEMORY_BYTES, MEMORY_LATENCY};
}

/* Plain kernels. */

/* As the group pass would have it. */
static bool would_join(const struct stfi_kernel *kernel, uint32_t first, uint32_t next) {
    const struct stfi_stage *later = &kernel->stages[next];
    if (kernel->stages[first].traits->box != later->traits->box)
        return false;
    for (uint32_t a = kernel->stages[first].first_use; a < later->first_use; a++) {
        for (uint32_t b = later->first_use; b < later->end_use; b++) {
            const struct stfi_stage_use *x = &kernel->uses[a];
            const struct stfi_stage_use *y = &kernel->uses[b];
            if (x->buffer == y->buffer && (stfi_stage_writes(x) || stfi_stage_writes(y)) &&
                !(stfi_param_is_each(x->param->kind) && stfi_param_is_each(y->param->kind)))
                return false;
        }
    }
    return true;
}

static double group_bytes(const struct stfi_kernel *kernel, uint32_t first, uint32_t end) {
    enum { LOADED = 1, STORED = 2, SEEN = 4 };
    uint8_t states[STFI_MAX_USES + 3] = {0};
    for (uint32_t u = kernel->stages[first].first_use; u < kernel->stages[end - 1].end_use; u++) {
        const struct stfi_stage_use *use = &kernel->uses[u];
        if (!stfi_param_is_local(use->param->kind))
            continue;
        uint8_t *state = &states[use->buffer];
        const struct stfi_op *op = kernel->stages[use->stage].op;
        *state |= SEEN | (*state == 0 && !stfi_param_overwrites(use->param->kind) ? LOADED : 0) |
                  (stfi_stage_writes(use) ? STORED : 0);
        if (kernel->dag->fates[op->first_operand + use->position].dies)
            *state &= ~STORED;
    }
    double bytes = 0;
    for (uint32_t k = 0; k < kernel->buffer_count; k++)
        if (states[k] != 0)
            bytes += (double)stfi_cell_bytes(kernel, k) * __builtin_popcount(states[k] & ~SEEN);
    return bytes;
}

static uint32_t plain_group_end(const struct stfi_kernel *kernel, uint32_t first) {
    uint32_t end = first + 1;
    while (end < kernel->stage_count && would_join(kernel, first, end))
        end++;
    return end;
}

/* A plain kernel loads each neighbour, which is taken to lie along one of the indices. */
static double access_instructions(const struct stfi_kernel *kernel, uint32_t stage) {
    double accesses = 0;
    for (uint32_t u = kernel->stages[stage].first_use; u < kernel->stages[stage].end_use; u++) {
        const struct stfi_stage_use *use = &kernel->uses[u];
        double cells = stfi_param_is_local(use->param->kind);
        for (unsigned d = 0; d < STF_MAX_RANK; d++)
            cells += stfi_reach(use->param, d)[1] - stfi_reach(use->param, d)[0];
        accesses +=
            cells * (cells != 0 && (kernel->stages[stage].traits->further >> use->indexing & 1)
                         ? kernel->strips.components
                         : 1);
    }
    return PLAIN_ACCESS * accesses;
}

static double body_instructions(const struct stfi_kernel *kernel, uint32_t number) {
    const struct stfi_stage *stage = &kernel->stages[number];
    const double all = kernel->dag->notes[stage->op->task].plain_instructions;
    const double rest =
        PADDING + PLAIN_INDEX * stage->description->rank + access_instructions(kernel, number);
    return larger(LEAST_BODY, all - rest) * (stage->description->iterates_freely ? FREE_TRIPS : 1);
}

/* Of one iteration. */
static double plain_time(const struct stfi_kernel *kernel, struct machine machine) {
    double time = 0;
    for (uint32_t first = 0, end = 0; first < kernel->stage_count; first = end) {
        double instructions = PLAIN_INDEX * kernel->stages[first].description->rank;
        end = plain_group_end(kernel, first);
        for (uint32_t stage = first; stage < end; stage++)
            instructions += body_instructions(kernel, stage) + access_instructions(kernel, stage);
        const double points = is_thin(kernel, first) ? 0 : machine.points;
        time +=
            LAUNCH + combine(points * group_bytes(kernel, first, end) / machine.bytes,
                             points * copies_of(kernel, first) * instructions / STFI_WARP / ISSUED,
                             machine.latency + instructions * DEPENDENT_IN_BODY);
    }
    return time;
}

/* A stencil kernel. */

static unsigned thread_cells(const struct stfi_strips *s) {
    return (unsigned)s->shape.choice.rows * s->shape.choice.cells;
}

static unsigned words_of(const struct stfi_kernel *kernel, uint32_t buffer) {
    return (unsigned)stfi_divide_up(stfi_cell_bytes(kernel, buffer), 4);
}

/* A run's newest slice lives only while the oldest that it reads does. */
unsigned stfi_strip_registers(const struct stfi_kernel *kernel) {
    const struct stfi_strips *s = &kernel->strips;
    unsigned held = 0;
    unsigned passing = 0;
    for (const struct stfi_version *v = s->versions; v < s->versions + s->version_count; v++) {
        if (!v->demand.exists)
            continue;
        const unsigned words = words_of(kernel, v->buffer);
        const bool is_early =
            v->run == STFI_NONE && (v->demand.outside == STFI_NONE || s->shape.choice.loads_ahead);
        held += words * (unsigned)(v->oldest - v->lag + is_early);
        passing = words > passing ? words : passing;
    }
    return FIXED_REGISTERS + thread_cells(s) * (held + passing + passing / 2 + 1);
}

/* A warp's instructions. */
struct code {
    double item;
    double slice;
    double branched; /* the part of the bodies that is too long to be predicated */
    double bodies;   /* for a slice too, unless it is in a margin. A thin stage is mostly skipped */
};

static struct code code_of(const struct stfi_kernel *kernel) {
    const struct stfi_strips *s = &kernel->strips;
    struct code code = {0};
    double gates = 0;
    for (const struct stfi_stage_run *run = s->runs; run < s->runs + s->run_count; run++) {
        const double copies = run->is_needed ? copies_of(kernel, run->stage) * thread_cells(s) : 0;
        gates += run->is_needed;
        if (stfi_run_shared_bytes(kernel, run) != 0)
            code.slice += stfi_strips_stream(&s->shape) ? FOR_STREAMS_BARRIER : FOR_BARRIER;
        code.slice += copies * FOR_CELL;
        const double share = copies * (is_thin(kernel, run->stage) ? THIN_SHARE : 1);
        const double body = body_instructions(kernel, run->stage);
        code.bodies += share * body;
        code.branched += share * larger(0, body - PREDICATED);
    }
    for (const struct stfi_touch *t = s->touches; t < s->touches + s->touch_count; t++) {
        const double shuffles = stfi_margin_width(&t->reach, STFI_LANES) * s->shape.choice.rows;
        code.slice += t->takes_window ? shuffles * words_of(kernel, t->buffer) : 0;
        code.slice +=
            (double)stfi_touch_shared_bytes(kernel, t) / (4.0 * STFI_WARP * s->shape.choice.warps);
    }
    for (uint32_t k = 0; k < kernel->buffer_count; k++) {
        const struct stfi_strip_buffer *buffer = &s->buffers[k];
        const unsigned moves = (buffer->loaded != STFI_NONE) + buffer->stores;
        const double lines = moves == 0
                                 ? 0
                                 : larger(1, (double)kernel->uses[buffer->local_use].param->size *
                                                 s->shape.choice.cells / WIDEST_MOVE);
        gates += 1.5 * moves;
        code.slice += FOR_MOVE * moves * lines * thread_cells(s) * (1 + buffer->components / 2.0);
    }
    code.item = FOR_ITEM + gates * (stfi_strips_stream(&s->shape) ? FOR_STREAMS_GATE : FOR_GATE);
    return code;
}

/* What neighbouring items load twice comes from the cache. A strip has a part of a line at each
 * end. */
static double traffic_time(const struct stfi_kernel *kernel, struct machine machine,
                           double length) {
    const struct stfi_strips *s = &kernel->strips;
    double once = 0;
    double all = 0;
    for (uint32_t k = 0; k < kernel->buffer_count; k++) {
        const struct stfi_strip_buffer *buffer = &s->buffers[k];
        if (buffer->local_use == STFI_NONE)
            continue;
        const struct stfi_demand *demand = &s->versions[buffer->first_version].demand;
        const bool loads =
            buffer->is_read_directly ||
            (demand->exists && (demand->outside == STFI_NONE || is_thin(kernel, demand->outside)));
        const bool stores = buffer->stores && buffer->not_stored == STFI_NONE;
        const double line = LINE_BYTES / (double)kernel->uses[buffer->local_use].param->size;
        const double overlap =
            (1 + (stfi_margin_width(&demand->margin, STFI_LANES) + line) / s->shape.width) *
            (1 + (double)stfi_margin_width(&demand->margin, STFI_ROWS) / s->shape.height) *
            (1 + stfi_margin_width(&demand->margin, STFI_STREAM) / length);
        once += (double)stfi_cell_bytes(kernel, k) * (loads + stores);
        all += (double)stfi_cell_bytes(kernel, k) *
               (loads * overlap + stores * (1 + line / s->shape.width));
    }
    return machine.points * combine(once / machine.bytes, all / LINE_RATE, 0);
}

/* That a multiprocessor holds, in whole blocks. */
static unsigned resident_warps(const struct stfi_strips *s, unsigned registers) {
    const unsigned warps = registers <= 32 ? 64 : 512 / (unsigned)stfi_round_up(registers, 8) * 4;
    return warps - warps % stfi_block_warps(s->shape.choice);
}

/* Of one iteration. */
static double fused_time(const struct stfi_kernel *kernel, struct machine machine,
                         unsigned registers) {
    const struct stfi_strips *s = &kernel->strips;
    const struct stfi_strip_choice choice = s->shape.choice;
    const double warps = MULTIPROCESSORS * larger(0.01, resident_warps(s, registers));
    const double slices = machine.points / (s->shape.width * s->shape.height) * choice.warps;
    const double length =
        stfi_strips_stream(&s->shape) ? smaller(larger(1, slices / warps), machine.side) : 1;
    const double items = slices / length;
    const double trips = length + s->shape.extra_slices;
    const struct code code = code_of(kernel);
    const double runs = length + MARGIN_RUNS * s->shape.extra_slices;
    const double issued = code.item + trips * code.slice + runs * code.bodies;
    const double busy = issued * DEPENDENT + runs * code.branched * (DEPENDENT_IN_BODY - DEPENDENT);
    const double latency = machine.latency * (choice.prefetches != 0 ? AFTER_PREFETCH : 1);
    const double waits = (stfi_strips_stream(&s->shape) ? trips : ITEM_WAITS) * latency;
    const double alone = choice.loads_ahead ? larger(busy, waits) : busy + waits;
    const double block_share =
        choice.warps > 1 && items >= warps ? choice.warps * MULTIPROCESSORS / warps : 0;
    const double time = combine(traffic_time(kernel, machine, length), items * issued / ISSUED,
                                larger(1, items / warps) * alone * (1 + IN_STEP * block_share));
    const double loss =
        (stfi_strips_stream(&s->shape) ? UNEVEN_END : 1) * (1 + ALL_IN_STEP * block_share);
    return ((kernel->opening ? GRID_BARRIER : LAUNCH) + time * loss) / choice.depth;
}

bool stfi_strips_pay(const struct stfi_kernel *kernel, const struct stfi_code_facts *facts) {
    const struct machine machine = machine_for(kernel);
    const unsigned registers =
        facts->registers != 0 ? facts->registers : stfi_strip_registers(kernel);
    return fused_time(kernel, machine, registers) <=
           (1 - LEAST_SAVING) * plain_time(kernel, machine);
}

/* Choosing. */

struct search {
    struct stfi_kernel *kernel;
    struct stfi_strip_limits limits;
    struct machine machine;
    double plain;
    struct stfi_strip_verdict best;
};

/* Prefetches take no registers, but load the cache with twice the requests. */
static bool needs_prefetches(const struct search *search, unsigned registers) {
    const struct stfi_kernel *kernel = search->kernel;
    const struct stfi_strips *s = &kernel->strips;
    size_t bytes = 0;
    for (uint32_t k = 0; s->shape.choice.loads_ahead && k < kernel->buffer_count; k++)
        if (s->buffers[k].loaded != STFI_NONE &&
            s->versions[s->buffers[k].first_version].demand.outside == STFI_NONE)
            bytes += stfi_cell_bytes(kernel, k);
    return stfi_strips_stream(&s->shape) && search->machine.latency > CACHE_LATENCY &&
           bytes * thread_cells(s) * STFI_WARP * resident_warps(s, registers) < BYTES_IN_FLIGHT;
}

/* A later choice is larger, so it must be better by a margin. Returns whether a larger could fit.
 */
static bool try_size(struct search *search, struct stfi_strip_choice choice) {
    struct stfi_kernel *kernel = search->kernel;
    const bool has_room = stfi_strips_resize(kernel, choice);
    const unsigned registers = stfi_strip_registers(kernel);
    if (registers > search->limits.registers ||
        stfi_strips_shared_bytes(kernel) > STFI_MAX_SHARED_BYTES ||
        kernel->strips.run_count * thread_cells(&kernel->strips) > MOST_COPIES)
        return false;
    choice.prefetches = needs_prefetches(search, registers) ? PREFETCHED_SLICES : 0;
    kernel->strips.shape.choice = choice;
    const double saving =
        has_room ? 1 - fused_time(kernel, search->machine, registers) / search->plain : 0;
    if (saving >= LEAST_SAVING && 1 - saving < LEAST_GAIN * (1 - search->best.saving))
        search->best = (struct stfi_strip_verdict){.choice = choice, .saving = saving};
    return true;
}

/* Warps share an item only to pass each other rows. Returns whether any size could fit. */
static bool try_sizes(struct search *search, struct stfi_strip_choice choice) {
    const struct stfi_strips *s = &search->kernel->strips;
    const bool shares = stfi_margin_width(&s->margin, STFI_ROWS) != 0;
    bool fits = false;
    for (choice.warps = shares ? STFI_LONE_WARPS : 1; choice.warps <= (shares ? MOST_WARPS : 1);
         choice.warps *= 2) {
        for (choice.cells = 1; choice.cells <= (choice.direct ? 1 : MOST_CELLS);
             choice.cells *= 2) {
            for (choice.rows = 1; choice.rows <= (shares && !choice.direct ? MOST_ROWS : 1) &&
                                  try_size(search, choice);
                 choice.rows *= 2)
                fits = true;
        }
    }
    return fits;
}

/* Tries one way to hold the data, at each depth. Components take too many registers to be loaded
 * ahead. A stream waits for a body's own loads in every slice, which rows avoid in two dimensions.
 */
static void try_style(struct search *search, struct stfi_strip_choice choice) {
    struct stfi_kernel *kernel = search->kernel;
    const bool has_stream =
        kernel->strips.index[choice.turned ? STFI_ROWS : STFI_STREAM] != STFI_NO_DIMENSION;
    if ((choice.loads_ahead && (!has_stream || kernel->strips.components > 1)) ||
        (choice.direct && kernel->opening) || (choice.turned && kernel->strips.rank == 1))
        return;
    for (; choice.depth <= (kernel->opening ? search->limits.depth : 1); choice.depth *= 2) {
        const struct stfi_separation against = stfi_strips_trace(kernel, choice);
        if (against.obstacle != STFI_NO_OBSTACLE && choice.depth == 1 &&
            search->best.choice.depth == 0)
            search->best.against = against;
        const bool streams_needlessly =
            choice.direct && kernel->strips.rank == 2 && stfi_strips_stream(&kernel->strips.shape);
        if (against.obstacle != STFI_NO_OBSTACLE || streams_needlessly ||
            !try_sizes(search, choice))
            return;
    }
}

struct stfi_strip_verdict stfi_choose_strips(struct stfi_kernel *kernel,
                                             struct stfi_strip_limits limits) {
    static const struct stfi_strip_choice styles[] = {{.depth = 1, .loads_ahead = true},
                                                      {.depth = 1},
                                                      {.depth = 1, .direct = true},
                                                      {.depth = 1, .turned = true},
                                                      {.depth = 1, .turned = true, .direct = true}};
    struct search search = {
        kernel, limits, machine_for(kernel), 0, {.against = stfi_because(STFI_STORING_IS_FASTER)}};
    unsigned plain_kernels = 0;
    for (uint32_t first = 0; first < kernel->stage_count; first = plain_group_end(kernel, first))
        plain_kernels++;
    if (plain_kernels == 1 && !kernel->opening)
        return (struct stfi_strip_verdict){.against = stfi_because(STFI_STORING_IS_FASTER)};
    search.plain = plain_time(kernel, search.machine);
    for (size_t i = 0; i < sizeof styles / sizeof *styles; i++)
        try_style(&search, styles[i]);
    search.best.plain_kernels = plain_kernels;
    return search.best;
}
