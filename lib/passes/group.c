/* The group pass decides which loops share a kernel. It links them, and reorders the operations so
 * that each group's are together. A stencil kernel is a group already, which nothing joins.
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
    const struct stfi_loop_traits *reducer; /* its first loop with reductions, or NULL */
    const struct stfi_description *shaper;  /* its first with rows, bins or scans, or NULL */
    uint32_t last_iterating;                /* its latest loop whose body has a loop of its own */
    struct stfi_kernel_size size;
};

struct grouper {
    struct stfi_dag *dag;
    struct stfi_pass_settings settings;
    bool is_multi_device; /* so loops with other box numbers may be on other devices */
    struct stfi_edges edges;
    struct group *groups;
    uint32_t *group_of; /* by operation */
    uint32_t *next;     /* by operation, in its group */
    /* By operation: the latest iterating loop that it is, or depends on in its group. */
    uint32_t *follows;
    uint32_t *latest_of_box; /* a group */
    uint32_t *at_position;   /* a group, which may have moved on */
    uint32_t position_count;
    uint32_t last_loop; /* the latest operation that is one */
    uint32_t floor;     /* the position of the latest marker, which nothing passes */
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

static struct stfi_separation because_of(enum stfi_obstacle obstacle, const struct stfi_dag *dag,
                                         const struct stfi_op *op,
                                         const struct stfi_operand *operand) {
    return stfi_blame(obstacle, op, (size_t)(operand - stfi_operands(dag, op)));
}

/* What keeps a loop from sharing a kernel with any other. */
static struct stfi_separation against_fusing(const struct stfi_dag *dag, const struct stfi_op *op) {
    if (op->loop->box == 0 || op->placed)
        return stfi_because(op->placed ? STFI_ON_CALLERS_STREAM : STFI_EMPTY_BOX);
    if (!stfi_kernel_size_add(&(struct stfi_kernel_size){0}, op->loop->description))
        return stfi_because(STFI_KERNEL_IS_FULL);
    const stf_loop_source *source = stfi_loop_source(op->loop);
    for (size_t n = 0; n < source->param_count; n++) {
        const struct stfi_operand *operand = &stfi_operands(dag, op)[n];
        if (operand->pattern == STFI_PER_ELEMENT &&
            source->params[n].size > STFI_MAX_FUSED_ELEMENT_BYTES)
            return because_of(STFI_LARGE_ELEMENT, dag, op, operand);
        if ((operand->mode & STFI_WRITES) && writes_through_alias(dag, op, operand))
            return because_of(STFI_WRITES_THROUGH_ALIAS, dag, op, operand);
    }
    return stfi_because(STFI_NO_OBSTACLE);
}

static const stf_param *param_of(const struct stfi_dag *dag, const struct stfi_op *op,
                                 const struct stfi_operand *operand) {
    return &stfi_loop_source(op->loop)->params[operand - stfi_operands(dag, op)];
}

/* There is nothing if a point of the later loop needs no more of the earlier than the same point,
 * or the result of a row that its threads hold. */
static struct stfi_separation against_interleaving(const struct stfi_dag *dag,
                                                   const struct stfi_op *earlier,
                                                   const struct stfi_op *later) {
    STFI_FOR_DATA (a, dag, earlier) {
        STFI_FOR_DATA (b, dag, later) {
            if (!stfi_operands_conflict(dag, a, b))
                continue;
            if (a->pattern == STFI_REDUCTION && b->pattern == STFI_BY_INDICES &&
                a->datum == b->datum &&
                stfi_by_list(param_of(dag, earlier, a)) == stfi_by_list(param_of(dag, later, b))) {
                if (!stfi_row_can_be_held(earlier->loop))
                    return because_of(STFI_ROW_NOT_HELD, dag, earlier, a);
                continue;
            }
            if (earlier->link == STFI_LINK_FOLDS || a->pattern == STFI_REDUCTION ||
                param_of(dag, earlier, a)->kind == STF_PARAM_BINS)
                return because_of(STFI_NEEDS_RESULT, dag, earlier, a);
            if (a->pattern == STFI_BY_INDICES)
                return because_of(STFI_SHARED_ELEMENTS, dag, earlier, a);
            if (b->pattern == STFI_BY_INDICES)
                return because_of(STFI_SHARED_ELEMENTS, dag, later, b);
            if (b->pattern != STFI_PER_ELEMENT)
                return because_of(STFI_WHOLE_ACCESS, dag, later, b);
            if (a->pattern != STFI_PER_ELEMENT)
                return because_of(STFI_WHOLE_ACCESS, dag, earlier, a);
            if (a->datum != b->datum)
                return because_of(STFI_OTHER_VIEW, dag, later, b);
        }
    }
    return stfi_because(STFI_NO_OBSTACLE);
}

static bool has_rows(const struct stfi_loop_traits *loop) {
    return loop && loop->description->kept != 0;
}

/* The threads of a kernel are laid out for one kind of row. Only a kernel without rows has a last
 * thread, for loops of one point. */
static bool suits_rows(const struct grouper *g, uint32_t group,
                       const struct stfi_loop_traits *loop) {
    const struct stfi_loop_traits *reducer = g->groups[group].reducer;
    for (uint32_t member = group; has_rows(loop) && !has_rows(reducer) && member != 0;
         member = g->next[member])
        if (g->dag->ops[member - 1].link == STFI_LINK_FOLDS)
            return false;
    if (!reducer || loop->description->reduction_count == 0)
        return true;
    return reducer->description->kept == loop->description->kept &&
           (!has_rows(loop) || memcmp(reducer->order, loop->order, sizeof loop->order) == 0);
}

static bool suits_shape(const struct stfi_description *shaper, const struct stfi_description *own) {
    return !shaper || !stfi_loop_shapes_kernel(own) ||
           (!shaper->bins == !own->bins && !shaper->scans == !own->scans);
}

static bool has_bound(const struct stfi_dag *dag, const struct stfi_op *op, const stf_param *bound,
                      uint32_t datum) {
    const stf_loop_source *source = stfi_loop_source(op->loop);
    for (size_t n = 0; n < source->param_count; n++)
        if (source->params[n].kind == STF_PARAM_UPPER_BOUND &&
            stfi_bounded_index(&source->params[n]) == stfi_bounded_index(bound))
            return stfi_operands(dag, op)[n].datum == datum;
    return false;
}

static bool share_bounds(const struct stfi_dag *dag, const struct stfi_op *a,
                         const struct stfi_op *b) {
    const stf_loop_source *source = stfi_loop_source(a->loop);
    for (size_t n = 0; n < source->param_count; n++)
        if (source->params[n].kind == STF_PARAM_UPPER_BOUND &&
            !has_bound(dag, b, &source->params[n], stfi_operands(dag, a)[n].datum))
            return false;
    return a->loop->description->bounded == b->loop->description->bounded;
}

static enum stfi_obstacle against_sharing(const struct grouper *g, uint32_t group,
                                          const struct stfi_op *op) {
    const struct stfi_op *leader = &g->dag->ops[group - 1];
    struct stfi_kernel_size size = g->groups[group].size;
    if (g->groups[group].position <= g->floor)
        return STFI_MARKER_BETWEEN;
    if (!leader->fusable)
        return STFI_TASK_BETWEEN;
    if (leader->loop->description->arithmetic != op->loop->description->arithmetic)
        return STFI_OTHER_ARITHMETIC;
    return stfi_kernel_size_add(&size, op->loop->description) ? STFI_NO_OBSTACLE
                                                              : STFI_KERNEL_IS_FULL;
}

static uint32_t latest_followed(const struct grouper *g, uint32_t group, const struct stfi_op *op,
                                bool *depends) {
    uint32_t followed = 0;
    *depends = false;
    STFI_FOR_PARENTS (parent, &g->edges, (uint32_t)(op - g->dag->ops)) {
        if (g->group_of[*parent] != group)
            continue;
        *depends = true;
        followed = g->follows[*parent] > followed ? g->follows[*parent] : followed;
    }
    return followed;
}

/* A body with a loop of its own may take any time. Over a box that leaves the device idle, it must
 * not be put in line with work that could have run beside it. */
static bool would_lose_concurrency(const struct grouper *g, uint32_t group,
                                   const struct stfi_op *op) {
    const bool iterates = op->loop->description->iterates;
    const uint32_t last = g->groups[group].last_iterating;
    bool depends = false;
    const uint32_t followed = latest_followed(g, group, op, &depends);
    return op->loop->size < STFI_LARGE &&
           (depends ? iterates && followed != last : iterates || last != 0);
}

static struct stfi_separation against_joining(const struct grouper *g, uint32_t group,
                                              const struct stfi_op *op) {
    if (!stfi_pass_is_on(g->settings, STF_PASS_FUSE))
        return stfi_because(STFI_PASS_IS_OFF);
    const enum stfi_obstacle obstacle = against_sharing(g, group, op);
    if (obstacle != STFI_NO_OBSTACLE)
        return stfi_because(obstacle);
    const struct stfi_loop_traits *leader = g->dag->ops[group - 1].loop;
    for (uint32_t member = group; member != 0; member = g->next[member]) {
        const struct stfi_separation found =
            against_interleaving(g->dag, &g->dag->ops[member - 1], op);
        if (found.obstacle != STFI_NO_OBSTACLE)
            return found;
    }
    if (leader->box != op->loop->box)
        return stfi_because(g->is_multi_device ? STFI_OTHER_BOX_OR_PLACE : STFI_OTHER_BOX);
    if (!share_bounds(g->dag, &g->dag->ops[group - 1], op))
        return stfi_because(STFI_OTHER_BOUNDS);
    if (!suits_shape(g->groups[group].shaper, op->loop->description))
        return stfi_because(STFI_OTHER_SHAPE);
    if (!suits_rows(g, group, op->loop))
        return stfi_because(STFI_OTHER_ROWS);
    if (leader->order[0] != op->loop->order[0] && leader->size != STFI_TINY)
        return stfi_because(STFI_OTHER_ORDER);
    return stfi_because(would_lose_concurrency(g, group, op) ? STFI_BETTER_SIDE_BY_SIDE
                                                             : STFI_NO_OBSTACLE);
}

/* Most groups fail on their box, which is the quickest test. */
static bool can_join(const struct grouper *g, uint32_t group, const struct stfi_op *op) {
    const struct stfi_loop_traits *leader = group != 0 ? g->dag->ops[group - 1].loop : NULL;
    return leader && leader->box == op->loop->box &&
           against_joining(g, group, op).obstacle == STFI_NO_OBSTACLE;
}

static bool lists_in_order(const stf_param *param) {
    for (unsigned d = 1; d < stfi_by_count(param); d++)
        if (stfi_by_index(param, d) < stfi_by_index(param, d - 1))
            return false;
    return true;
}

/* Whether a point of a loop over the rows needs no more of the earlier loop than its own row. */
static bool needs_only_its_row(const struct stfi_dag *dag, const struct stfi_op *earlier,
                               const struct stfi_op *later) {
    STFI_FOR_DATA (a, dag, earlier) {
        STFI_FOR_DATA (b, dag, later) {
            if (!stfi_operands_conflict(dag, a, b))
                continue;
            const bool is_of_row =
                earlier->link == STFI_LINK_FOLDS
                    ? a->pattern == STFI_PER_ELEMENT
                    : a->pattern == STFI_REDUCTION && lists_in_order(param_of(dag, earlier, a));
            if (!is_of_row || b->pattern != STFI_PER_ELEMENT || a->datum != b->datum)
                return false;
        }
    }
    return true;
}

static bool can_end_rows(const struct grouper *g, uint32_t group, const struct stfi_op *op) {
    if (op->loop->box != g->groups[group].reducer->rows_box || op->loop->description->iterates)
        return false;
    for (uint32_t member = group; member != 0; member = g->next[member])
        if (!needs_only_its_row(g->dag, &g->dag->ops[member - 1], op))
            return false;
    return true;
}

/* Blocks that must find the last of them stride over their box, which slows a large one by more
 * than a launch. Some do so anyway. */
static bool can_fold(const struct grouper *g, uint32_t group, const struct stfi_op *op) {
    const struct stfi_description *description = op->loop->description;
    if (!stfi_pass_is_on(g->settings, STF_PASS_FOLD) || g->is_multi_device ||
        description->reduction_count != 0 || stfi_loop_shapes_kernel(description) || group == 0 ||
        against_sharing(g, group, op) != STFI_NO_OBSTACLE)
        return false;
    if (has_rows(g->groups[group].reducer))
        return can_end_rows(g, group, op);
    const struct stfi_loop_traits *leader = g->dag->ops[group - 1].loop;
    return op->loop->one_point && (leader->size < STFI_LARGE || g->groups[group].reducer ||
                                   g->groups[group].shaper || leader->description->bounded != 0);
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
    if ((comes_too_early && g->groups[peer].has_successor) || peer == latest ||
        !can_join(g, peer, op))
        return 0;
    if (comes_too_early)
        move_to_end(g, peer);
    op->link = STFI_LINK_JOINS;
    return peer;
}

/* Notes why a loop that starts a group is not in that of the loop before it. */
static void explain(const struct grouper *g, const struct stfi_op *op, struct stfi_separation own) {
    const struct stfi_op *other = &g->dag->ops[g->last_loop - 1];
    const uint32_t group = g->group_of[g->last_loop - 1];
    if (g->dag->notes[op->task].separation.obstacle != STFI_NO_OBSTACLE)
        return; /* the stencils pass knows better */
    if (own.obstacle == STFI_NO_OBSTACLE)
        own = other->fusable ? against_joining(g, group, op) : against_fusing(g->dag, other);
    if (own.obstacle == STFI_NO_OBSTACLE)
        own = stfi_because(STFI_TASK_BETWEEN);
    own.other_task = other->task;
    g->dag->notes[op->task].separation = own;
}

static void place(struct grouper *g, uint32_t number) {
    struct stfi_op *op = &g->dag->ops[number];
    STFI_FOR_DATA (operand, g->dag, op)
        g->dag->data[g->dag->data[operand->datum].whole].mentions++;
    const struct stfi_separation own =
        op->loop ? against_fusing(g->dag, op) : stfi_because(STFI_NOT_ONLY_LOOPS);
    op->fusable = own.obstacle == STFI_NO_OBSTACLE && !stfi_op_is_in_stencil(op);

    uint32_t group = op->fusable ? choose_group(g, number) : 0;
    if (op->link == STFI_LINK_STENCIL)
        group = g->group_of[number - 1];
    if (group != 0) {
        g->next[g->groups[group].last] = number + 1;
    } else {
        if (op->loop && g->last_loop != 0)
            explain(g, op, own);
        group = number + 1;
        move_to_end(g, group);
        if (op->fusable)
            g->latest_of_box[op->loop->box] = group;
    }
    g->group_of[number] = group;
    g->groups[group].last = number + 1;
    if (op->loop) {
        (void)stfi_kernel_size_add(&g->groups[group].size, op->loop->description);
        if (!g->groups[group].reducer && op->loop->description->reduction_count != 0)
            g->groups[group].reducer = op->loop;
        if (!g->groups[group].shaper && stfi_loop_shapes_kernel(op->loop->description))
            g->groups[group].shaper = op->loop->description;
        bool depends = false;
        g->follows[number] = latest_followed(g, group, op, &depends);
        if (op->loop->description->iterates)
            g->follows[number] = g->groups[group].last_iterating = number + 1;
        g->last_loop = number + 1;
    }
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
    size_t last_box = 0;
    for (const struct stfi_op *op = dag->ops; op < dag->ops + dag->op_count; op++)
        last_box = op->loop && op->loop->box > last_box ? op->loop->box : last_box;
    struct grouper g = {
        .dag = dag,
        .settings = options->settings,
        .is_multi_device = options->target == STFI_FOR_DEVICES,
        .groups = calloc(count, sizeof *g.groups),
        .group_of = calloc(count, sizeof *g.group_of),
        .next = calloc(count, sizeof *g.next),
        .follows = calloc(count, sizeof *g.follows),
        .latest_of_box = calloc(last_box + 1, sizeof *g.latest_of_box),
        .at_position = calloc(count, sizeof *g.at_position),
    };
    struct stfi_op *ordered = calloc(count, sizeof *ordered);
    const bool ok = ordered && g.groups && g.group_of && g.next && g.follows && g.latest_of_box &&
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
    free(g.follows);
    free(g.latest_of_box);
    free(g.at_position);
    return stfi_pass_result(ok, options);
}
