#include "lib/passes/strip_model.h"

#include "lib/base/size.h"
#include <stdio.h>
#include <stdlib.h>

/* A data-centre GPU, in nanoseconds. Only their ratios matter. */
#define LAUNCH 1000.0
#define GRID_BARRIER 1500.0
#define MEMORY_BYTES 2600.0 /* in one */
#define CACHE_BYTES 5000.0
#define CACHE_SIZE 3e7
#define MEMORY_LATENCY 500.0
#define CACHE_LATENCY 170.0
#define ISSUED 600.0  /* instructions of whole warps, in one */
#define DEPENDENT 2.5 /* for an instruction of a warp that has no other to hide it */
#define MULTIPROCESSORS 128.0

#define LEAST_SAVING 0.05
#define TYPICAL_INSTRUCTIONS 16.0

enum {
    FIXED_REGISTERS = 32,
    FIXED_INSTRUCTIONS = 150, /* that find a warp's item */
    MOST_CELLS = 8,
    MOST_ROWS = 12,
    MOST_COPIES = 96 /* of bodies in one kernel, which bounds its compile */
};

static double larger(double a, double b) {
    return a > b ? a : b;
}

static double smaller(double a, double b) {
    return a < b ? a : b;
}

static size_t cell_bytes(const struct stfi_kernel *kernel, uint32_t k) {
    const struct stfi_strip_buffer *buffer = &kernel->strips.buffers[k];
    return kernel->uses[buffer->local_use].param->size *
           (buffer->components != 0 ? buffer->components : 1);
}

/* The box's size, which the class of its largest datum tells better than its own. */
static double main_points(const struct stfi_kernel *kernel) {
    const struct stfi_stage *main = &kernel->stages[kernel->strips.main_stage];
    size_t widest = 1;
    for (uint32_t u = main->first_use; u < main->end_use; u++)
        if (stfi_param_is_local(kernel->uses[u].param->kind) &&
            cell_bytes(kernel, kernel->uses[u].buffer) > widest)
            widest = cell_bytes(kernel, kernel->uses[u].buffer);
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
    double bytes; /* in a nanosecond */
    double latency;
};

static struct machine machine_for(const struct stfi_kernel *kernel) {
    double footprint = 0;
    const double points = main_points(kernel);
    for (uint32_t k = 0; k < kernel->buffer_count; k++)
        if (kernel->strips.buffers[k].local_use != STFI_NONE)
            footprint += points * (double)cell_bytes(kernel, k);
    return footprint < CACHE_SIZE ? (struct machine){points, CACHE_BYTES, CACHE_LATENCY}
                                  : (struct machine){points, MEMORY_BYTES, MEMORY_LATENCY};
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
            bytes += (double)cell_bytes(kernel, k) * __builtin_popcount(states[k] & ~SEEN);
    return bytes;
}

/* Of one iteration. Returns 0 if the loops would be one kernel anyway. */
static double plain_time(const struct stfi_kernel *kernel, struct machine machine,
                         double instructions) {
    double time = 0;
    for (uint32_t first = 0, end = 0; first < kernel->stage_count; first = end) {
        double copies = copies_of(kernel, first);
        for (end = first + 1; end < kernel->stage_count && would_join(kernel, first, end); end++)
            copies += copies_of(kernel, end);
        if (first == 0 && end == kernel->stage_count && !kernel->opening)
            return 0;
        const double points = is_thin(kernel, first) ? 0 : machine.points;
        time += LAUNCH + larger(larger(points * group_bytes(kernel, first, end) / machine.bytes,
                                       points * copies * instructions / STFI_WARP / ISSUED),
                                (end - first) * instructions * DEPENDENT);
    }
    return time;
}

/* A stencil kernel. */

static unsigned rows_of(const struct stfi_strips *s, const struct stfi_offsets *margin) {
    return s->shape.choice.rows + (unsigned)stfi_margin_width(margin, STFI_ROWS);
}

/* A run's newest slice lives only while the oldest that it reads does. */
unsigned stfi_strip_registers(const struct stfi_kernel *kernel) {
    const struct stfi_strips *s = &kernel->strips;
    unsigned held = 0;
    unsigned passing = 0;
    for (const struct stfi_version *v = s->versions; v < s->versions + s->version_count; v++) {
        if (!v->demand.exists)
            continue;
        const unsigned slice = rows_of(s, &v->demand.margin) * s->shape.choice.cells *
                               (unsigned)stfi_divide_up(cell_bytes(kernel, v->buffer), 4);
        held += slice * (unsigned)(v->oldest - v->lag + (v->run == STFI_NONE));
        passing = slice > passing ? slice : passing;
    }
    return FIXED_REGISTERS + held + passing;
}

/* How many copies of bodies one slice runs, each counted with the slices of its margin if
 * `length` is that of a chunk. A thin stage is mostly skipped. */
static double work_of(const struct stfi_kernel *kernel, double length, double thin_share) {
    const struct stfi_strips *s = &kernel->strips;
    double work = 0;
    for (const struct stfi_stage_run *run = s->runs; run < s->runs + s->run_count; run++)
        if (run->is_needed)
            work += (is_thin(kernel, run->stage) ? thin_share : 1) * copies_of(kernel, run->stage) *
                    rows_of(s, &run->margin) * s->shape.choice.cells *
                    (length != 0 ? length + stfi_margin_width(&run->margin, STFI_STREAM) : 1);
    return work;
}

double stfi_strip_instructions(const struct stfi_kernel *kernel,
                               const struct stfi_code_facts *facts) {
    return larger(TYPICAL_INSTRUCTIONS, ((double)facts->instructions - FIXED_INSTRUCTIONS) /
                                            larger(1, work_of(kernel, 0, 1)));
}

/* What neighbouring warps load twice comes from the cache. */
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
        const double overlap =
            (1 + (double)stfi_margin_width(&demand->margin, STFI_LANES) / s->shape.width) *
            rows_of(s, &demand->margin) / s->shape.choice.rows *
            (1 + stfi_margin_width(&demand->margin, STFI_STREAM) / length);
        once += (double)cell_bytes(kernel, k) * (loads + stores);
        all += (double)cell_bytes(kernel, k) * (loads * overlap + stores);
    }
    return machine.points * larger(once / machine.bytes, all / CACHE_BYTES);
}

/* Of one iteration. Limits add as squares, since a kernel that is near two of them reaches neither.
 */
static double fused_time(const struct stfi_kernel *kernel, struct machine machine,
                         double instructions, unsigned registers) {
    const struct stfi_strips *s = &kernel->strips;
    const double warps =
        MULTIPROCESSORS * 4 * (registers <= 32 ? 16 : 512 / stfi_round_up(registers, 8));
    const double slices = machine.points / (s->shape.width * s->shape.choice.rows);
    const bool streams = s->shape.index[STFI_STREAM] != STFI_NO_DIMENSION;
    const double length = streams ? larger(1, slices / warps) : 1;
    const double items = slices / length;
    const double issued = work_of(kernel, length, 0.25) * instructions + FIXED_INSTRUCTIONS;
    const double limits[] = {
        traffic_time(kernel, machine, length), items * issued / ISSUED,
        larger(1, items / warps) *
            larger(issued * DEPENDENT, (length + s->shape.extra_slices) * machine.latency)};
    const double most = larger(limits[0], larger(limits[1], limits[2]));
    const double rest =
        (limits[0] * limits[0] + limits[1] * limits[1] + limits[2] * limits[2]) / most - most;
    return ((kernel->opening ? GRID_BARRIER : LAUNCH) + most + 0.4 * rest) / s->shape.choice.depth;
}

bool stfi_strips_pay(const struct stfi_kernel *kernel, const struct stfi_code_facts *facts) {
    const struct machine machine = machine_for(kernel);
    const double instructions = stfi_strip_instructions(kernel, facts);
    const unsigned registers =
        facts->registers != 0 ? facts->registers : stfi_strip_registers(kernel);
    if (getenv("KV"))
        fprintf(stderr,
                "pay: depth %d cells %d rows %d direct %d regs %d est %d instr %.0f fused %.0f "
                "plain %.0f\n",
                kernel->strips.shape.choice.depth, kernel->strips.shape.choice.cells,
                kernel->strips.shape.choice.rows, kernel->strips.shape.choice.direct, registers,
                stfi_strip_registers(kernel), instructions,
                fused_time(kernel, machine, instructions, registers),
                plain_time(kernel, machine, instructions));
    if (getenv("KS"))
        return true;
    return fused_time(kernel, machine, instructions, registers) <=
           (1 - LEAST_SAVING) * plain_time(kernel, machine, instructions);
}

/* Tries the sizes of a thread's part, which leave the trace as it is. */
static void try_sizes(struct stfi_kernel *kernel, struct stfi_strip_limits limits,
                      struct machine machine, double plain, struct stfi_strip_verdict *best) {
    struct stfi_strips *s = &kernel->strips;
    struct stfi_strip_choice *choice = &s->shape.choice;
    const unsigned most_rows =
        stfi_margin_width(&s->margin, STFI_ROWS) != 0 && !choice->direct ? MOST_ROWS : 1;
    for (choice->cells = 1; choice->cells <= (choice->direct ? 1 : MOST_CELLS);
         choice->cells *= 2) {
        const int width = STFI_WARP * choice->cells - stfi_margin_width(&s->margin, STFI_LANES);
        s->shape.width = (uint16_t)width;
        for (choice->rows = 1; 2 * width >= STFI_WARP * choice->cells && choice->rows <= most_rows;
             choice->rows++) {
            const unsigned registers = stfi_strip_registers(kernel);
            int k[4];
            if (getenv("KS")) {
                sscanf(getenv("KS"), "%d,%d,%d,%d", k, k + 1, k + 2, k + 3);
                if ((kernel->opening && k[0] != choice->depth) || k[1] != choice->cells ||
                    k[2] != choice->rows || k[3] != choice->direct ||
                    registers > 2 * limits.registers)
                    continue;
                *best = (struct stfi_strip_verdict){stfi_because(STFI_NO_OBSTACLE), *choice,
                                                    0.1 + 0.01 * kernel->stage_count};
                continue;
            }
            if (registers > limits.registers || work_of(kernel, 0, 1) > MOST_COPIES)
                break;
            const double saving =
                1 - fused_time(kernel, machine, limits.instructions, registers) / plain;
            if (saving > best->saving + LEAST_SAVING * (1 - best->saving))
                *best =
                    (struct stfi_strip_verdict){stfi_because(STFI_NO_OBSTACLE), *choice, saving};
        }
    }
}

struct stfi_strip_verdict stfi_choose_strips(struct stfi_kernel *kernel,
                                             struct stfi_strip_limits limits) {
    struct stfi_strip_verdict best = {.against = stfi_because(STFI_STORING_IS_FASTER)};
    limits.instructions = larger(limits.instructions, TYPICAL_INSTRUCTIONS);
    const struct machine machine = machine_for(kernel);
    const double plain = plain_time(kernel, machine, limits.instructions);
    const unsigned ways = kernel->opening ? limits.depth : 2;
    for (unsigned way = 0; way < ways && plain != 0; way++) {
        const struct stfi_strip_choice choice = {(uint8_t)(kernel->opening ? way + 1 : 1), 1, 1,
                                                 !kernel->opening && way == 1};
        const struct stfi_separation against = stfi_strips_trace(kernel, choice);
        if (against.obstacle != STFI_NO_OBSTACLE) {
            best.against = way == 0 ? against : best.against;
            break;
        }
        try_sizes(kernel, limits, machine, plain, &best);
    }
    return best;
}
