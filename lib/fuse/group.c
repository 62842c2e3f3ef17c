/* Every task is in a group, and the groups are always in an order that respects all hazards. A loop
 * joins a group that comes after all else that it depends on, so no cycle can form. A group that
 * nothing depends on yet can first be moved to the end. In this order tiles count as their whole.
 */
#include "lib/fuse/group.h"

#include <stdlib.h>

/* A group is numbered by its first member. Numbers here are plus one, so that 0 is none. */
struct group {
    uint32_t position;
    uint32_t last;
    bool has_successor;
    struct stfi_load load;
};

struct history {
    uint32_t writer;    /* a group */
    uint32_t last_read; /* the head of a list of the reads since */
};

struct read {
    uint32_t group;
    uint32_t previous;
};

struct grouper {
    struct stfi_key key;
    struct stfi_member *members;
    struct stfi_optimiser_settings settings;
    struct group *groups;
    uint32_t *next;          /* by member, in its group */
    uint32_t *latest_of_box; /* a group */
    uint32_t *at_position;   /* a group, which may have moved on */
    struct history *data;
    struct read *reads;
    uint32_t read_count;
    uint32_t position_count;
    uint32_t floor; /* the position of the latest marker, which nothing passes */
};

static struct history *history_of(const struct grouper *g, uint32_t arg) {
    return &g->data[stfi_key_whole(g->key, stfi_arg_number(arg))];
}

/* Calls `visit` for each group that an argument makes its task depend on directly. */
static void for_each_parent(struct grouper *g, uint32_t arg, uint32_t *state,
                            void (*visit)(struct grouper *, uint32_t group, uint32_t *state)) {
    if (stfi_arg_mode(arg) == 0)
        return;
    const struct history *history = history_of(g, arg);
    if (history->writer != 0)
        visit(g, history->writer, state);
    for (uint32_t read = stfi_arg_mode(arg) & STFI_WRITES ? history->last_read : 0; read != 0;
         read = g->reads[read].previous)
        visit(g, g->reads[read].group, state);
}

static void keep_latest(struct grouper *g, uint32_t group, uint32_t *latest) {
    if (g->groups[group].position > g->groups[*latest].position)
        *latest = group;
}

// NOLINTNEXTLINE(readability-non-const-parameter): it has a visitor's type
static void note_successor(struct grouper *g, uint32_t group, uint32_t *own) {
    g->groups[group].has_successor |= group != *own;
}

/* A write ends the list of reads at once, so a task that writes many tiles walks it only once. */
static void note_accesses(struct grouper *g, const struct stfi_task *task, uint32_t group) {
    for (uint32_t i = 0; i < task->arg_count; i++) {
        const unsigned mode = stfi_arg_mode(task->args[i]);
        if (mode == 0)
            continue;
        for_each_parent(g, task->args[i], &group, note_successor);
        struct history *history = history_of(g, task->args[i]);
        if (mode & STFI_WRITES) {
            *history = (struct history){.writer = group};
        } else {
            g->reads[++g->read_count] = (struct read){group, history->last_read};
            history->last_read = g->read_count;
        }
    }
}

static bool may_overlap(struct stfi_key key, uint32_t a, uint32_t b) {
    if (a == b || stfi_key_whole(key, a) != stfi_key_whole(key, b))
        return a == b;
    return !(stfi_key_states(key)[a] & stfi_key_states(key)[b] & STFI_STATE_TILE) ||
           stfi_key_parents(key)[a] != stfi_key_parents(key)[b];
}

/* Whether a point of the later loop needs nothing of the earlier but the same point. */
static bool can_interleave(struct stfi_key key, const struct stfi_member *earlier,
                           const struct stfi_member *later) {
    const stf_loop_source *first = stfi_member_source(earlier);
    const stf_loop_source *second = stfi_member_source(later);
    for (size_t m = 0; m < first->param_count; m++) {
        for (size_t n = 0; n < second->param_count; n++) {
            const uint32_t a = earlier->args[m];
            const uint32_t b = later->args[n];
            if (stfi_arg_mode(a) == 0 || stfi_arg_mode(b) == 0 ||
                !(stfi_arg_mode(a | b) & STFI_WRITES) ||
                !may_overlap(key, stfi_arg_number(a), stfi_arg_number(b)))
                continue;
            if (earlier->link == STFI_LINK_FOLDS || stfi_arg_number(a) != stfi_arg_number(b) ||
                !stfi_param_is_each(first->params[m].kind) ||
                !stfi_param_is_each(second->params[n].kind))
                return false;
        }
    }
    return true;
}

static bool has_room(const struct grouper *g, uint32_t group, const struct stfi_member *loop) {
    if (group == 0 || g->groups[group].position <= g->floor)
        return false;
    const struct stfi_description *leader = g->members[group - 1].traits.description;
    struct stfi_load load = g->groups[group].load;
    return leader && leader->strict == loop->traits.description->strict &&
           stfi_load_add(&load, loop->traits.description);
}

static bool can_join(const struct grouper *g, uint32_t group, const struct stfi_member *loop) {
    if (!stfi_pass_is_on(g->settings, STF_PASS_FUSE) || !has_room(g, group, loop) ||
        g->members[group - 1].traits.box != loop->traits.box)
        return false;
    for (uint32_t member = group; member != 0; member = g->next[member])
        if (!can_interleave(g->key, &g->members[member - 1], loop))
            return false;
    return true;
}

static bool can_fold(const struct grouper *g, uint32_t group, const struct stfi_member *loop) {
    return stfi_pass_is_on(g->settings, STF_PASS_FOLD) && loop->traits.one_point &&
           loop->traits.description->reduction_count == 0 && has_room(g, group, loop);
}

static void move_to_end(struct grouper *g, uint32_t group) {
    g->groups[group].position = ++g->position_count;
    g->at_position[g->position_count] = group;
}

/* Sets the loop's link, and returns its group or 0. The group that it depends on comes first, as a
 * value between them can then stay in a register. */
static uint32_t choose_group(struct grouper *g, const struct stfi_task *task,
                             struct stfi_member *loop) {
    uint32_t parent = 0;
    for (uint32_t i = 0; i < task->arg_count; i++)
        for_each_parent(g, task->args[i], &parent, keep_latest);
    const bool joins_parent = can_join(g, parent, loop);
    if (joins_parent || can_fold(g, parent, loop)) {
        loop->link = joins_parent ? STFI_LINK_JOINS : STFI_LINK_FOLDS;
        return parent;
    }
    const uint32_t peer = g->latest_of_box[loop->traits.box];
    const bool comes_too_early = g->groups[peer].position < g->groups[parent].position;
    if ((comes_too_early && g->groups[peer].has_successor) || !can_join(g, peer, loop))
        return 0;
    if (comes_too_early)
        move_to_end(g, peer);
    loop->link = STFI_LINK_JOINS;
    return peer;
}

static void place(struct grouper *g, uint32_t number) {
    struct stfi_member *member = &g->members[number - 1];
    const struct stfi_task task = stfi_key_task(g->key, member->start);
    uint32_t group = member->traits.description ? choose_group(g, &task, member) : 0;
    if (group != 0) {
        g->next[g->groups[group].last] = number;
    } else {
        group = number;
        move_to_end(g, group);
        if (member->traits.description)
            g->latest_of_box[member->traits.box] = group;
    }
    g->groups[group].last = number;
    if (member->traits.description)
        (void)stfi_load_add(&g->groups[group].load, member->traits.description);
    if (stfi_kind_marks(task.kind))
        g->floor = g->position_count;
    note_accesses(g, &task, group);
}

/* A group's folded loops go last. Those that joined after one of them do not depend on it. */
static void list_in_order(const struct grouper *g, struct stfi_member *out) {
    for (uint32_t position = 1; position <= g->position_count; position++) {
        const uint32_t group = g->at_position[position];
        for (int folded = 0; folded < 2 && g->groups[group].position == position; folded++)
            for (uint32_t member = group; member != 0; member = g->next[member])
                if ((g->members[member - 1].link == STFI_LINK_FOLDS) == folded)
                    *out++ = g->members[member - 1];
    }
}

bool stfi_group_loops(struct stfi_fusion *fusion, struct stfi_optimiser_settings settings) {
    const size_t count = (size_t)fusion->count + 1;
    struct grouper g = {
        .key = fusion->key,
        .members = fusion->members,
        .settings = settings,
        .groups = calloc(count, sizeof *g.groups),
        .next = calloc(count, sizeof *g.next),
        .latest_of_box = calloc(count, sizeof *g.latest_of_box),
        .at_position = calloc(count, sizeof *g.at_position),
        .data = calloc((size_t)stfi_key_datum_count(fusion->key) + 1, sizeof *g.data),
        .reads = calloc(fusion->key.word_count, sizeof *g.reads),
    };
    struct stfi_member *ordered = calloc(count, sizeof *ordered);
    const bool ok =
        ordered && g.groups && g.next && g.latest_of_box && g.at_position && g.data && g.reads;
    if (ok) {
        for (uint32_t number = 1; number <= fusion->count; number++)
            place(&g, number);
        list_in_order(&g, ordered);
        fusion->members = ordered;
    }
    free(ok ? g.members : ordered);
    free(g.groups);
    free(g.next);
    free(g.latest_of_box);
    free(g.at_position);
    free(g.data);
    free(g.reads);
    return ok;
}
