/* The group pass decides which loops share a kernel. It links them, and reorders the operations so
 * that each group's are together.
 *
 * Every operation is in a group, and the groups are always in an order that respects all
 * dependences. A loop joins a group that comes after all else that it depends on, so no cycle can
 * form. A group that nothing depends on yet can first be moved to the end. */
#include "lib/ir/dependences.h"
#include "lib/ir/kernel.h"
#include "lib/passes/passes.h"

#include <stdlib.h>

/* A group is numbered by its first operation. Numbers here are plus one, so that 0 is none. */
struct group {
    uint32_t position;
    uint32_t last;
    bool has_successor;
    struct stfi_kernel_size size;
};

struct grouper {
    struct stfi_dag *dag;
    struct stfi_pass_settings settings;
    struct stfi_edges edges;
    struct group *groups;
    uint32_t *group_of;      /* by operation */
    uint32_t *next;          /* by operation, in its group */
    uint32_t *latest_of_box; /* a group */
    uint32_t *at_position;   /* a group, which may have moved on */
    uint32_t position_count;
    uint32_t floor; /* the position of the latest marker, which nothing passes */
};

/* A fused stage works on copies of its elements, which nothing else in the loop must be able to
 * reach. An input by value may be the very element, and a result is stored after all else. */
static bool writes_through_alias(const struct stfi_dag *dag, const struct stfi_op *op,
                                 const struct stfi_operand *writer) {
    const struct stfi_operand *operands = stfi_operands(dag, op);
    for (const struct stfi_operand *other = operands; other < operands + op->operand_count;
         other++) {
        if (other == writer || other->mode == 0 ||
            dag->data[other->datum].whole != dag->data[writer->datum].whole)
            continue;
        const bool only_reads = other->mode == STFI_READS;
        const bool same_element = writer->pattern == STFI_PER_ELEMENT && only_reads &&
                                  other->pattern == STFI_PER_ELEMENT &&
                                  other->datum == writer->datum;
        const bool stored_later =
            writer->pattern == STFI_REDUCTION && (only_reads || other->pattern == STFI_REDUCTION);
        if (!same_element && !stored_later)
            return true;
    }
    return false;
}

static bool is_fusable(const struct stfi_dag *dag, const struct stfi_op *op) {
    if (!op->loop || op->loop->box == 0 || op->placed ||
        !stfi_kernel_size_add(&(struct stfi_kernel_size){0}, op->loop->description))
        return false;
    const stf_loop_source *source = stfi_loop_source(op->loop);
    for (size_t n = 0; n < source->param_count; n++) {
        const struct stfi_operand *operand = &stfi_operands(dag, op)[n];
        if ((operand->pattern == STFI_PER_ELEMENT &&
             source->params[n].size > STFI_MAX_FUSED_ELEMENT_BYTES) ||
            ((operand->mode & STFI_WRITES) && writes_through_alias(dag, op, operand)))
            return false;
    }
    return true;
}

/* Whether a point of the later loop needs nothing of the earlier but the same point. */
static bool can_interleave(const struct stfi_dag *dag, const struct stfi_op *earlier,
                           const struct stfi_op *later) {
    STFI_FOR_DATA (a, dag, earlier) {
        STFI_FOR_DATA (b, dag, later) {
            if (!((a->mode | b->mode) & STFI_WRITES) ||
                !stfi_data_may_overlap(dag, a->datum, b->datum))
                continue;
            if (earlier->link == STFI_LINK_FOLDS || a->datum != b->datum ||
                a->pattern != STFI_PER_ELEMENT || b->pattern != STFI_PER_ELEMENT)
                return false;
        }
    }
    return true;
}

static bool has_room(const struct grouper *g, uint32_t group, const struct stfi_op *op) {
    if (group == 0 || g->groups[group].position <= g->floor)
        return false;
    const struct stfi_op *leader = &g->dag->ops[group - 1];
    struct stfi_kernel_size size = g->groups[group].size;
    return leader->fusable && leader->loop->description->strict == op->loop->description->strict &&
           stfi_kernel_size_add(&size, op->loop->description);
}

static bool can_join(const struct grouper *g, uint32_t group, const struct stfi_op *op) {
    if (!stfi_pass_is_on(g->settings, STF_PASS_FUSE) || !has_room(g, group, op) ||
        g->dag->ops[group - 1].loop->box != op->loop->box)
        return false;
    for (uint32_t member = group; member != 0; member = g->next[member])
        if (!can_interleave(g->dag, &g->dag->ops[member - 1], op))
            return false;
    return true;
}

static bool can_fold(const struct grouper *g, uint32_t group, const struct stfi_op *op) {
    return stfi_pass_is_on(g->settings, STF_PASS_FOLD) && op->loop->one_point &&
           op->loop->description->reduction_count == 0 && has_room(g, group, op);
}

static void move_to_end(struct grouper *g, uint32_t group) {
    g->groups[group].position = ++g->position_count;
    g->at_position[g->position_count] = group;
}

/* Sets the loop's link, and returns its group or 0. The group that it depends on comes first, as a
 * value between them can then stay in a register. */
static uint32_t choose_group(struct grouper *g, uint32_t number) {
    struct stfi_op *op = &g->dag->ops[number];
    uint32_t latest = 0;
    STFI_FOR_PARENTS (parent, &g->edges, number)
        if (g->groups[g->group_of[*parent]].position > g->groups[latest].position)
            latest = g->group_of[*parent];
    const bool joins_parent = can_join(g, latest, op);
    if (joins_parent || can_fold(g, latest, op)) {
        op->link = joins_parent ? STFI_LINK_JOINS : STFI_LINK_FOLDS;
        return latest;
    }

    const uint32_t peer = g->latest_of_box[op->loop->box];
    const bool comes_too_early = g->groups[peer].position < g->groups[latest].position;
    if ((comes_too_early && g->groups[peer].has_successor) || !can_join(g, peer, op))
        return 0;
    if (comes_too_early)
        move_to_end(g, peer);
    op->link = STFI_LINK_JOINS;
    return peer;
}

static void place(struct grouper *g, uint32_t number) {
    struct stfi_op *op = &g->dag->ops[number];
    STFI_FOR_DATA (operand, g->dag, op)
        g->dag->data[g->dag->data[operand->datum].whole].mentions++;
    op->fusable = is_fusable(g->dag, op);

    uint32_t group = op->fusable ? choose_group(g, number) : 0;
    if (group != 0) {
        g->next[g->groups[group].last] = number + 1;
    } else {
        group = number + 1;
        move_to_end(g, group);
        if (op->fusable)
            g->latest_of_box[op->loop->box] = group;
    }
    g->group_of[number] = group;
    g->groups[group].last = number + 1;
    if (op->fusable)
        (void)stfi_kernel_size_add(&g->groups[group].size, op->loop->description);
    if (stfi_kind_is_marker(op->kind))
        g->floor = g->position_count;
    STFI_FOR_PARENTS (parent, &g->edges, number)
        g->groups[g->group_of[*parent]].has_successor |= g->group_of[*parent] != group;
}

/* A group's folded loops go last. Those that joined after one of them do not depend on it. */
static void list_in_order(const struct grouper *g, struct stfi_op *out) {
    for (uint32_t position = 1; position <= g->position_count; position++) {
        const uint32_t group = g->at_position[position];
        for (int folded = 0; folded < 2 && g->groups[group].position == position; folded++)
            for (uint32_t member = group; member != 0; member = g->next[member])
                if ((g->dag->ops[member - 1].link == STFI_LINK_FOLDS) == folded)
                    *out++ = g->dag->ops[member - 1];
    }
}

stf_status stfi_pass_group(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    if (dag->loop_count == 0 || dag->op_count < 2)
        return STF_OK;
    const size_t count = (size_t)dag->op_count + 1;
    struct grouper g = {
        .dag = dag,
        .settings = options->settings,
        .groups = calloc(count, sizeof *g.groups),
        .group_of = calloc(count, sizeof *g.group_of),
        .next = calloc(count, sizeof *g.next),
        .latest_of_box = calloc(count, sizeof *g.latest_of_box),
        .at_position = calloc(count, sizeof *g.at_position),
    };
    struct stfi_op *ordered = calloc(count, sizeof *ordered);
    const bool ok = ordered && g.groups && g.group_of && g.next && g.latest_of_box &&
                    g.at_position && stfi_find_dependences(dag, &g.edges);
    if (ok) {
        for (uint32_t number = 0; number < dag->op_count; number++)
            place(&g, number);
        list_in_order(&g, ordered);
        free(dag->ops);
        dag->ops = ordered;
    } else {
        free(ordered);
    }
    stfi_edges_free(&g.edges);
    free(g.groups);
    free(g.group_of);
    free(g.next);
    free(g.latest_of_box);
    free(g.at_position);
    return stfi_pass_result(ok, options);
}
