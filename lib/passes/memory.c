/* The memory pass packs an epoch's temporaries into one allocation, the arena. Two temporaries
 * share bytes only where the edges already order every use of one before the first use of the
 * other, so packing adds no edge and costs no parallelism. */
#include "lib/base/size.h"
#include "lib/ir/edges.h"
#include "lib/passes/passes.h"

#include <stdlib.h>

/* Temporaries take turns in slots. A slot is as large as its largest occupant, and gets its offset
 * once all are known. A temporary is offered the slots that were vacated last, and those that its
 * task's parents vacated, however long ago. The bounds keep the pass linear. */
enum { MAX_VACANT = 256, MAX_PARENTS = 16, MAX_PARENT_ACCESSES = 16 };

struct slot {
    size_t size;
    size_t offset;
    uint32_t last_use; /* the head of a list: the occupant's last write and the reads after it */
    uint32_t patience; /* comparisons that may still be spent on occupants that do not fit */
    bool vacant;
};

struct use {
    uint32_t op;
    uint32_t previous;
    uint32_t vacates; /* a slot plus one, if this is its occupant's last use */
};

struct occupant {
    uint32_t slot; /* plus one; 0 before its first use */
    uint32_t last_op;
};

struct packer {
    struct stfi_dag *dag;
    struct stfi_ancestors *ancestry;
    uint32_t *child_counts;     /* by operation, freeing the arena aside */
    struct occupant *occupants; /* by datum */
    struct use *uses;           /* by access */
    struct slot *slots;
    uint32_t slot_count;
    uint32_t vacant[MAX_VACANT];
    uint32_t vacant_count;
};

/* `parent` is known to come before `op`, or is STFI_NONE. */
static bool is_clear_for(const struct packer *p, struct slot *slot, uint32_t op, uint32_t parent) {
    for (uint32_t i = slot->last_use; i != STFI_NONE; i = p->uses[i].previous) {
        const uint32_t user = p->uses[i].op;
        if (slot->patience == 0 || user == op ||
            (user != parent && !stfi_precedes(p->ancestry, user, op)))
            return false;
        slot->patience--;
    }
    return true;
}

/* The smallest slot that is large enough is best, and failing that the largest. */
static bool fits_better(size_t size, size_t rival, size_t need) {
    return rival >= need ? size >= need && size < rival : size > rival;
}

static void remove_vacant(struct packer *p, uint32_t position) {
    p->vacant_count--;
    memmove(p->vacant + position, p->vacant + position + 1,
            (p->vacant_count - position) * sizeof *p->vacant);
}

struct search {
    uint32_t op;
    size_t need;
    uint32_t best;
    size_t best_size;
};

static void offer(struct packer *p, struct search *search, uint32_t candidate, uint32_t parent) {
    struct slot *slot = &p->slots[candidate];
    if (slot->vacant && fits_better(slot->size, search->best_size, search->need) &&
        is_clear_for(p, slot, search->op, parent)) {
        search->best = candidate;
        search->best_size = slot->size;
    }
}

/* Two rounds: first the parents with no other child, whose slots no other task is as sure to get.
 */
static void offer_parents_slots(struct packer *p, struct search *search) {
    const uint32_t *parents = p->dag->edges.from + p->dag->edges.start[search->op];
    const uint32_t count = stfi_edges_into(&p->dag->edges, search->op);
    const uint32_t tried = count < MAX_PARENTS ? count : MAX_PARENTS;
    for (uint32_t i = 0; i < 2 * tried; i++) {
        const uint32_t parent = parents[i < tried ? i : i - tried];
        if ((p->child_counts[parent] == 1) != (i < tried))
            continue;
        const struct stfi_op *op = &p->dag->ops[parent];
        for (uint32_t a = 0; a < op->access_count && a < MAX_PARENT_ACCESSES; a++)
            if (p->uses[op->first_access + a].vacates != 0)
                offer(p, search, p->uses[op->first_access + a].vacates - 1, parent);
    }
}

static uint32_t choose_slot(struct packer *p, uint32_t op, size_t need, bool may_share) {
    struct search search = {.op = op, .need = need, .best = STFI_NONE};
    if (may_share)
        offer_parents_slots(p, &search);
    for (uint32_t i = p->vacant_count; i-- > 0 && may_share && search.best_size != need;)
        offer(p, &search, p->vacant[i], STFI_NONE);

    const uint32_t chosen = search.best == STFI_NONE ? p->slot_count++ : search.best;
    for (uint32_t i = p->vacant_count; search.best != STFI_NONE && i-- > 0;)
        if (p->vacant[i] == chosen)
            remove_vacant(p, i);
    p->slots[chosen] = (struct slot){
        .size = stfi_larger(search.best_size, need),
        .last_use = STFI_NONE,
        .patience = MAX_VACANT,
    };
    return chosen;
}

static void track_use(struct packer *p, uint32_t op, uint32_t index,
                      const struct stfi_access *access) {
    const size_t size = stfi_size_class_bytes(p->dag->data[access->datum].size_class);
    struct occupant *occupant = &p->occupants[access->datum];
    /* A first use that only reads is a tile's, and other tiles' uses need not follow it. */
    if (occupant->slot == 0)
        occupant->slot = 1 + choose_slot(p, op, size, access->mode != STFI_READS);

    /* The dependences put a write after every earlier use, so it alone stands for them. */
    struct slot *slot = &p->slots[occupant->slot - 1];
    p->uses[index] = (struct use){op, access->mode & STFI_WRITES ? STFI_NONE : slot->last_use, 0};
    slot->last_use = index;
    slot->patience += 4;

    if (op == occupant->last_op) {
        if (p->vacant_count == MAX_VACANT)
            remove_vacant(p, 0);
        p->vacant[p->vacant_count++] = occupant->slot - 1;
        slot->vacant = true;
        p->uses[index].vacates = occupant->slot;
    }
}

static void assign_slots(struct packer *p) {
    const struct stfi_dag *dag = p->dag;
    for (uint32_t e = 0; e < p->dag->edges.start[dag->op_count - 1]; e++)
        p->child_counts[p->dag->edges.from[e]]++;

    /* The first sweep finds each temporary's last use, and the second places it. */
    for (int sweep = 0; sweep < 2; sweep++) {
        for (uint32_t op = 0; op < dag->op_count; op++) {
            const uint32_t first = dag->ops[op].first_access;
            for (uint32_t i = first; i < first + dag->ops[op].access_count; i++) {
                const struct stfi_access *access = &dag->accesses[i];
                if (!stfi_access_is_in_arena(dag, access))
                    continue;
                if (sweep == 0)
                    p->occupants[access->datum].last_op = op;
                else
                    track_use(p, op, i, access);
            }
        }
    }
}

/* The total stops growing once it is over the limit, and so cannot overflow. */
static void assign_offsets(struct packer *p) {
    struct stfi_dag *dag = p->dag;
    for (uint32_t i = 0; i < p->slot_count && dag->arena_size <= STFI_MAX_BYTES; i++) {
        p->slots[i].offset = dag->arena_size;
        dag->arena_size += p->slots[i].size;
    }
    for (uint32_t datum = 0; datum < dag->datum_count; datum++)
        if (p->occupants[datum].slot != 0)
            dag->data[datum].arena_offset = p->slots[p->occupants[datum].slot - 1].offset;
}

stf_status stfi_pass_memory(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    if (dag->op_count == 0 || dag->ops[0].kind != STFI_ARENA_ALLOC)
        return STF_OK;
    struct packer p = {
        .dag = dag,
        .ancestry = stfi_find_ancestry(&dag->edges),
        .child_counts = calloc(dag->op_count, sizeof *p.child_counts),
        .occupants = calloc(dag->datum_count, sizeof *p.occupants),
        .uses = calloc(dag->access_count, sizeof *p.uses),
        .slots = calloc(dag->datum_count, sizeof *p.slots),
    };
    const bool ok = p.ancestry && p.child_counts && p.occupants && p.uses && p.slots;
    if (ok) {
        assign_slots(&p);
        assign_offsets(&p);
    }
    free(p.ancestry);
    free(p.child_counts);
    free(p.occupants);
    free(p.uses);
    free(p.slots);
    if (dag->arena_size > STFI_MAX_BYTES)
        return stfi_fail(options->error, STF_ERROR_TOO_LARGE,
                         "the temporaries' total size overflows");
    return stfi_pass_result(ok, options);
}
