#include "lib/plan/tune.h"

#include "lib/plan/captures.h"
#include "lib/plan/lanes.h"
#include "lib/plan/prune.h"
#include "lib/plan/width.h"

#include <stdlib.h>

/* Up to this many tiny kernels side by side replay as fast as a few chains of them do. */
enum { NARROW_ENOUGH = 64 };

/* Chains each operation to the one before it on the lane that the stream back end would give it. */
static bool narrow(struct stfi_plan *plan) {
    const struct stfi_edges *edges = &plan->edges;
    struct stfi_lanes lanes;
    struct stfi_edges chained;
    if (!stfi_plan_lanes(plan, &lanes))
        return false;
    const bool has_room = stfi_edges_init(
        &chained, edges->node_count, (size_t)edges->start[edges->node_count] + edges->node_count);
    uint32_t tails[STFI_STREAM_LANES] = {0}; /* plus one */
    for (uint32_t op = 0, count = 0; has_room && op < edges->node_count; op++) {
        uint32_t *tail = &tails[lanes.steps[op].lane];
        const bool has_lane = !stfi_kind_is_arena(plan->schedule.ops[op].kind);
        for (uint32_t e = edges->start[op]; e < edges->start[op + 1]; e++)
            if (!has_lane || edges->from[e] + 1 != *tail)
                chained.from[count++] = edges->from[e];
        if (has_lane && *tail != 0)
            chained.from[count++] = *tail - 1;
        *tail = has_lane ? op + 1 : *tail;
        chained.start[op + 1] = count;
    }
    stfi_lanes_free(&lanes);

    struct stfi_ancestors *ancestry = has_room ? stfi_plan_ancestry(&chained) : NULL;
    stfi_edges_free(&plan->edges);
    const bool ok = ancestry && stfi_plan_prune(&chained, ancestry, &plan->edges);
    free(ancestry);
    stfi_edges_free(&chained);
    return ok;
}

/* Sets each operation's depth, which counts the edges of the longest path to it, and returns the
 * greatest. */
static uint32_t find_depths(const struct stfi_edges *edges, uint32_t *depths) {
    uint32_t deepest = 0;
    for (uint32_t op = 0; op < edges->node_count; op++) {
        for (uint32_t e = edges->start[op]; e < edges->start[op + 1]; e++)
            if (depths[edges->from[e]] >= depths[op])
                depths[op] = depths[edges->from[e]] + 1;
        deepest = depths[op] > deepest ? depths[op] : deepest;
    }
    return deepest;
}

static bool is_wide(const uint32_t *depths, uint32_t count, uint32_t *at_depth) {
    for (uint32_t op = 0; op < count; op++)
        if (++at_depth[depths[op]] > NARROW_ENOUGH)
            return true;
    return false;
}

static bool takes_priority(const struct stfi_op *op) {
    return (op->kind == STFI_KERNEL || stfi_kind_streams(op->kind)) && !stfi_op_is_direct(op);
}

static int own_priority(struct stfi_key key, const struct stfi_op *op) {
    return op->kind == STFI_KERNEL ? stfi_key_task(key, op->task_start).attributes.priority : 0;
}

/* The key has no durations, so the longest paths are those with the most operations. Urgency helps
 * only where there is much else for them to overtake. */
static void mark_urgent(struct stfi_key key, struct stfi_plan *plan, const uint32_t *depths,
                        uint32_t deepest) {
    const struct stfi_edges *edges = &plan->edges;
    struct stfi_op *ops = plan->schedule.ops;
    uint32_t urgent = 0;
    uint32_t others = 0;
    bool has_priorities = false;
    for (uint32_t op = edges->node_count; op-- > 0;) {
        ops[op].urgent |= depths[op] == deepest;
        for (uint32_t e = edges->start[op]; ops[op].urgent && e < edges->start[op + 1]; e++)
            ops[edges->from[e]].urgent |= depths[edges->from[e]] + 1 == depths[op];
        ops[op].urgent &= takes_priority(&ops[op]);
        urgent += ops[op].urgent;
        others += !ops[op].urgent && takes_priority(&ops[op]);
        has_priorities |= own_priority(key, &ops[op]) != 0;
    }
    if (!has_priorities && others >= urgent) {
        plan->tally.urgent_tasks = urgent;
        return;
    }
    for (uint32_t op = 0; op < edges->node_count; op++)
        ops[op].urgent = false;
}

/* Only operations of one depth and one sort are chained, so that none on the device waits for an
 * unrelated host task, and no hurried one for an ordinary one. Overwrites `depths`. */
static bool bound_width(struct stfi_key key, struct stfi_plan *plan, uint32_t *depths,
                        uint32_t deepest) {
    enum { ORDINARY, HURRIED, ON_HOST, SORTS };
    for (uint32_t i = 0; i < plan->schedule.op_count; i++) {
        const struct stfi_op *op = &plan->schedule.ops[i];
        const uint32_t sort = op->urgent || own_priority(key, op) < 0 ? HURRIED : ORDINARY;
        depths[i] = depths[i] * SORTS + (op->kind == STFI_HOST_CALL ? ON_HOST : sort);
    }
    return stfi_plan_bound_width(&plan->edges, depths, (deepest + 1) * SORTS);
}

static void mark_overlaps(struct stfi_key key, struct stfi_plan *plan) {
    struct stfi_op *ops = plan->schedule.ops;
    uint32_t segment = 0; /* where the graph that holds the operation starts */
    for (uint32_t op = 0; op < plan->schedule.op_count; op++) {
        if (stfi_op_is_direct(&ops[op]))
            segment = op + 1;
        if (ops[op].kind != STFI_KERNEL || ops[op].placed)
            continue;
        const struct stfi_attributes attributes = stfi_key_task(key, ops[op].task_start).attributes;
        ops[op].may_lead = !attributes.cooperative && attributes.cluster[0] == 0;
        ops[op].may_follow = ops[op].may_lead && attributes.awaits;
        uint32_t parents = 0;
        for (uint32_t e = plan->edges.start[op]; e < plan->edges.start[op + 1]; e++)
            parents += plan->edges.from[e] >= segment;
        plan->tally.overlapped_kernels +=
            ops[op].may_follow && parents == 1 &&
            ops[plan->edges.from[plan->edges.start[op + 1] - 1]].may_lead;
    }
}

static void make_fills_kernels(struct stfi_plan *plan) {
    for (uint32_t op = 0; op < plan->schedule.op_count; op++) {
        if (plan->schedule.ops[op].kind != STFI_FILL_MEMSET)
            continue;
        plan->schedule.ops[op].kind = STFI_FILL_WALK;
        plan->tally.kernel_fills++;
    }
}

bool stfi_plan_tune(struct stfi_key key, struct stfi_tuning tuning, struct stfi_plan *plan) {
    const uint32_t count = plan->schedule.op_count;
    uint32_t *depths = calloc(2 * (size_t)count + 1, sizeof *depths);
    if (!depths)
        return false;
    const uint32_t deepest = find_depths(&plan->edges, depths);
    /* A trial builds another graph, which would call the functions of pure stream tasks again. */
    plan->could_narrow = !stfi_key_has_blocks(key) &&
                         plan->host_count + plan->stream_count + plan->direct_count == 0 &&
                         is_wide(depths, count, depths + count);
    if (tuning.priorities && !tuning.narrow)
        mark_urgent(key, plan, depths, deepest);
    bool ok = true;
    if (tuning.narrow)
        ok = narrow(plan);
    else if (tuning.for_graph)
        ok = bound_width(key, plan, depths, deepest) && stfi_plan_captures(plan);
    free(depths);
    if (!ok)
        return false;

    plan->tally.laned_epochs = tuning.narrow;
    if (tuning.overlap)
        mark_overlaps(key, plan);
    if (tuning.kernel_fills)
        make_fills_kernels(plan);
    return true;
}
