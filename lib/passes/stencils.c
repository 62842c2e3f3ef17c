/* The stencils pass finds the runs of consecutive loops that are faster as one stencil kernel (see
 * lib/ir/strips.h), and the repeats whose whole body is such a run. It links them, and compiles
 * their kernels, since the compiler's report can change the choice and so which data are hidden.
 *
 * A hidden datum stays in its second allocation until another stencil kernel hides it again, which
 * brings it back. Loops can use it there. Anything else needs it at its own address, so a run that
 * would leave it hidden is cut up until that no longer happens. */
#include "lib/base/hash.h"
#include "lib/passes/round.h"
#include "lib/passes/strip_model.h"

#include <stdlib.h>

enum { MOST_DEPTH = 16, MOST_REGISTERS = 168, REMEMBERED = 256 };

/* Sweeps that are written out ask the model the same again and again. */
struct remembered {
    struct stfi_buffer question;
    struct stfi_strip_verdict verdict;
};

/* By whole datum. */
struct hiding {
    uint32_t kernel; /* the first operation of the one that has hidden it, plus one; or 0 */
    uint32_t datum;
    uint32_t task; /* and parameter, to blame */
    uint32_t param;
    bool is_dead;
};

struct planner {
    struct stfi_round round;
    struct stfi_dag *dag;
    struct stfi_strip_limits *limits; /* by operation: those that its kernel was chosen under */
    struct hiding *hidings;
    struct stfi_buffer hidden; /* of uint32_t: wholes that may be */
    struct remembered remembered[REMEMBERED];
    struct stfi_buffer question;
    bool changed;
    bool failed; /* for lack of memory */
};

static void note(const struct planner *p, uint32_t op, struct stfi_separation why) {
    const struct stfi_op *ops = p->dag->ops;
    if (op == 0 || op == p->dag->op_count || !ops[op].loop || !ops[op - 1].loop ||
        !(ops[op].loop->description->is_stencil || ops[op - 1].loop->description->is_stencil ||
          stfi_op_is_in_stencil(&ops[op - 1])))
        return;
    why.other_task = ops[op - 1].task;
    p->dag->notes[ops[op].task].separation = why;
}

static void link_run(struct planner *p, uint32_t first, uint32_t end,
                     struct stfi_strip_choice choice, struct stfi_strip_limits limits) {
    p->dag->ops[first].strips = choice;
    p->limits[first] = limits;
    for (uint32_t i = first + 1; i < end; i++)
        p->dag->ops[i].link = STFI_LINK_STENCIL;
}

/* All that the model sees of a tree that has been admitted. A box goes by its first stage. */
static bool write_question(const struct stfi_kernel *tree, struct stfi_strip_limits limits,
                           struct stfi_buffer *question) {
    question->size = 0;
    bool ok = stfi_buffer_append(question, &limits, sizeof limits);
    for (uint32_t s = 0; ok && s < tree->stage_count; s++) {
        struct stfi_loop_traits traits = *tree->stages[s].traits;
        for (traits.box = 0; tree->stages[traits.box].traits->box != tree->stages[s].traits->box;)
            traits.box++;
        ok = stfi_buffer_append(question, &traits, sizeof traits);
    }
    for (const struct stfi_stage_use *use = tree->uses; ok && use < tree->uses + tree->use_count;
         use++) {
        if (use->buffer == STFI_NONE)
            continue;
        const struct stfi_stage *stage = &tree->stages[use->stage];
        const uint32_t operand = stage->op->first_operand + use->position;
        const struct stfi_fate *fate = &tree->strips.buffers[use->buffer].fate;
        const uint8_t bytes[] = {(uint8_t)use->buffer,
                                 tree->opening != NULL,
                                 tree->dag->operands[operand].mode,
                                 tree->dag->fates[operand].dies,
                                 fate->is_new,
                                 fate->dies,
                                 fate->overwriter.box != 0,
                                 fate->overwriter.box == stage->traits->box};
        ok = stfi_buffer_append(question, bytes, sizeof bytes);
    }
    return ok;
}

static struct stfi_strip_verdict consider(struct planner *p, uint32_t first, uint32_t end,
                                          struct stfi_strip_limits limits) {
    struct stfi_kernel *tree = &p->round.tree;
    stfi_kernel_of_ops(p->dag, first, end, tree);
    const struct stfi_separation against = stfi_strips_admit(tree);
    if (against.obstacle != STFI_NO_OBSTACLE)
        return (struct stfi_strip_verdict){.against = against};
    p->failed |= !write_question(tree, limits, &p->question);
    if (p->failed)
        return (struct stfi_strip_verdict){.against = stfi_because(STFI_KERNEL_IS_FULL)};

    struct remembered *known =
        &p->remembered[stfi_hash_bytes(p->question.bytes, p->question.size) % REMEMBERED];
    if (known->question.size == p->question.size &&
        memcmp(known->question.bytes, p->question.bytes, p->question.size) == 0)
        return known->verdict;
    const struct stfi_strip_verdict verdict = stfi_choose_strips(tree, limits);
    if (verdict.against.blamed_task == STFI_NONE || verdict.against.obstacle == STFI_NO_OBSTACLE) {
        const struct stfi_buffer spare = known->question;
        *known = (struct remembered){p->question, verdict};
        p->question = spare;
    }
    return verdict;
}

/* Where the loops from `first` on stop fitting one kernel, and why. */
static uint32_t find_run(const struct planner *p, uint32_t first, uint32_t end,
                         struct stfi_separation *why, bool *has_stencil) {
    struct stfi_kernel_size size = {0};
    *has_stencil = false;
    for (*why = stfi_because(STFI_NO_OBSTACLE); first < end; first++) {
        const struct stfi_op *op = &p->dag->ops[first];
        *why = stfi_against_strips(p->dag, op);
        if (why->obstacle == STFI_NO_OBSTACLE &&
            !stfi_kernel_size_add(&size, op->loop->description))
            *why = stfi_because(STFI_KERNEL_IS_FULL);
        if (why->obstacle != STFI_NO_OBSTACLE)
            break;
        *has_stencil |= op->loop->description->is_stencil;
    }
    return first;
}

/* Links the run from `first` that saves the largest share of its time, and returns its end. It
 * does not stop short of loops that a plain kernel would take along. */
static uint32_t take_best_run(struct planner *p, uint32_t first, uint32_t end,
                              struct stfi_strip_limits limits) {
    struct stfi_separation stop;
    bool has_stencil = false;
    const uint32_t last = find_run(p, first, end, &stop, &has_stencil);
    struct stfi_strip_verdict best = {0};
    uint32_t best_end = first + 1;
    struct stfi_separation why = stop;
    for (uint32_t next = first + 2; has_stencil && next <= last; next++) {
        const struct stfi_strip_verdict verdict = consider(p, first, next, limits);
        if (verdict.against.obstacle == STFI_NO_OBSTACLE &&
            (verdict.saving > best.saving || verdict.plain_kernels == best.plain_kernels)) {
            best = verdict;
            best_end = next;
            why = stop;
        } else if (next == best_end + 1) {
            why = verdict.against.obstacle != STFI_NO_OBSTACLE
                      ? verdict.against
                      : stfi_because(STFI_STORING_IS_FASTER);
        }
    }
    if (best.choice.depth != 0)
        link_run(p, first, best_end, best.choice, limits);
    if (why.obstacle != STFI_NO_OBSTACLE)
        note(p, best_end, why);
    return best_end;
}

/* Returns the end of what it has linked, or 0. */
static uint32_t take_repeat(struct planner *p, uint32_t opening, struct stfi_strip_limits limits) {
    struct stfi_separation why;
    bool has_stencil = false;
    const uint32_t end = find_run(p, opening + 1, p->dag->op_count, &why, &has_stencil);
    if (!has_stencil || limits.depth == 0 ||
        !stfi_pass_is_on(p->round.options->settings, STF_PASS_RESIDENT))
        return 0;
    if (p->dag->ops[end].kind == STFI_REGION_END) {
        const struct stfi_strip_verdict verdict = consider(p, opening, end + 1, limits);
        why = verdict.against;
        if (why.obstacle == STFI_NO_OBSTACLE)
            link_run(p, opening, end + 1, verdict.choice, limits);
    }
    p->dag->notes[p->dag->ops[opening].task].against_blocking = why;
    return why.obstacle == STFI_NO_OBSTACLE ? end + 1 : 0;
}

static void take_runs(struct planner *p, uint32_t first, uint32_t end, uint32_t longest,
                      struct stfi_strip_limits limits) {
    while (first < end) {
        const uint32_t taken =
            p->dag->ops[first].kind == STFI_REGION_REPEAT ? take_repeat(p, first, limits) : 0;
        first = taken != 0 ? taken
                           : take_best_run(p, first, end - first > longest ? first + longest : end,
                                           limits);
    }
}

/* Unlinks a kernel, and makes what it can of its operations. */
static void retake(struct planner *p, uint32_t first, bool halves, struct stfi_strip_limits limits,
                   struct stfi_separation why) {
    struct stfi_op *ops = p->dag->ops;
    const uint32_t end = stfi_group_end(p->dag, first);
    const bool is_repeat = !ops[first].loop;
    limits.depth = halves ? ops[first].strips.depth / 2U : limits.depth;
    ops[first].strips = (struct stfi_strip_choice){0};
    ops[first].kernel = NULL;
    for (uint32_t i = first + 1; i < end; i++) {
        ops[i].link = STFI_LINK_NONE;
        note(p, i, why);
    }
    if (is_repeat)
        p->dag->notes[ops[first].task].against_blocking = why;
    take_runs(p, first, end, halves && !is_repeat ? (end - first + 1) / 2 : STFI_MAX_STAGES + 1,
              limits);
    p->changed = true;
}

/* Bringing hidden data back. */

static void need_home(struct planner *p, struct hiding *hiding) {
    if (hiding->kernel != 0 && !p->changed)
        retake(p, hiding->kernel - 1, true, p->limits[hiding->kernel - 1],
               (struct stfi_separation){STFI_STAYS_HIDDEN, 0, hiding->task, hiding->param});
    hiding->kernel = 0;
}

static void end_stretch(struct planner *p) {
    const uint32_t *wholes = p->hidden.bytes;
    for (size_t i = 0; i < p->hidden.size / sizeof *wholes; i++) {
        struct hiding *hiding = &p->hidings[wholes[i]];
        if (!hiding->is_dead)
            need_home(p, hiding);
        hiding->kernel = 0;
    }
    p->hidden.size = 0;
}

static void note_uses(struct planner *p, const struct stfi_op *op) {
    STFI_FOR_DATA (operand, p->dag, op) {
        struct hiding *hiding = &p->hidings[p->dag->data[operand->datum].whole];
        if (!op->loop || op->placed || operand->datum != hiding->datum)
            need_home(p, hiding);
        hiding->is_dead = p->dag->fates[operand - p->dag->operands].dies;
    }
}

/* Two tiles of one whole are never hidden at once. */
static void note_hidden(struct planner *p, uint32_t first, uint32_t end) {
    const struct stfi_kernel *tree = &p->round.tree;
    stfi_round_take(&p->round, first, end, false);
    for (uint32_t k = 0; k < tree->buffer_count; k++) {
        if (!stfi_buffer_is_hidden(tree, k))
            continue;
        const uint32_t datum = tree->buffers[k].datum;
        const uint32_t whole = p->dag->data[datum].whole;
        const struct stfi_stage_use *use = &tree->uses[tree->buffers[k].first_use];
        struct hiding *hiding = &p->hidings[whole];
        if (hiding->datum != datum)
            need_home(p, hiding);
        if (p->changed)
            return;
        *hiding = (struct hiding){hiding->kernel != 0 ? 0 : first + 1, datum,
                                  tree->stages[use->stage].op->task, use->position, false};
        p->failed |= !stfi_buffer_append(&p->hidden, &whole, sizeof whole);
    }
}

/* After each cut it goes on from the latest operation before which nothing was hidden. A repeat's
 * kernel brings its own data back. */
static void bring_data_back(struct planner *p) {
    const struct stfi_dag *dag = p->dag;
    uint32_t clean = 0;
    for (uint32_t first = 0; first <= dag->op_count && !p->failed;) {
        p->changed = false;
        const uint32_t end = first < dag->op_count ? stfi_group_end(dag, first) : first + 1;
        if (first == dag->op_count || stfi_kind_is_marker(dag->ops[first].kind)) {
            end_stretch(p);
        } else {
            for (uint32_t i = first; i < end; i++)
                note_uses(p, &dag->ops[i]);
            if (!p->changed && dag->ops[first].strips.depth != 0)
                note_hidden(p, first, end);
        }
        const uint32_t *wholes = p->hidden.bytes;
        size_t count = p->hidden.size / sizeof *wholes;
        for (; count != 0 && (p->changed || p->hidings[wholes[count - 1]].kernel == 0); count--)
            p->hidings[wholes[count - 1]].kernel = 0;
        p->hidden.size = count * sizeof *wholes;
        first = p->changed ? clean : end;
        clean = count == 0 ? first : clean;
    }
}

/* Compiling. */

/* The model weighs a body by its plain kernel. Only loops in a row with a stencil need one. */
static stf_status weigh_loops(struct planner *p) {
    struct stfi_dag *dag = p->dag;
    stf_status status = STF_OK;
    for (uint32_t first = 0, end = 0; first < dag->op_count; first = end + 1) {
        bool has_stencil = false;
        for (end = first; end < dag->op_count &&
                          stfi_against_strips(dag, &dag->ops[end]).obstacle == STFI_NO_OBSTACLE;
             end++)
            has_stencil |= dag->ops[end].loop->description->is_stencil &&
                           dag->ops[end].loop->size != STFI_TINY;
        for (uint32_t i = first; has_stencil && i < end && status == STF_OK; i++) {
            stfi_round_take(&p->round, i, i + 1, false);
            status = stfi_round_request(&p->round, &dag->ops[i].kernel);
        }
    }
    status = stfi_round_finish(&p->round, status);
    for (struct stfi_op *op = dag->ops; op < dag->ops + dag->op_count; op++) {
        if (op->kernel)
            dag->notes[op->task].plain_instructions = stfi_usual_instructions(&op->kernel->program);
        op->kernel = NULL;
    }
    return status;
}

static stf_status request_kernels(struct planner *p) {
    struct stfi_dag *dag = p->dag;
    stf_status status = STF_OK;
    for (uint32_t first = 0; first < dag->op_count && status == STF_OK; first++) {
        if (dag->ops[first].strips.depth == 0 || dag->ops[first].kernel)
            continue;
        stfi_round_take(&p->round, first, stfi_group_end(dag, first), false);
        status = stfi_round_request(&p->round, &dag->ops[first].kernel);
    }
    return status;
}

/* A kernel that spills, or takes too many registers to pay, gives way to a smaller one. */
static stf_status judge(struct planner *p, uint32_t first, uint32_t end) {
    static const struct stfi_strip_limits nothing = {0};
    struct stfi_generated *kernel = p->dag->ops[first].kernel;
    struct stfi_strip_limits limits = p->limits[first];
    if (!kernel || kernel->program.failed) {
        p->dag->counts.unfusable_epochs |= kernel != NULL;
        retake(p, first, true, nothing,
               stfi_because(kernel ? STFI_DOES_NOT_COMPILE : STFI_TOO_MANY_KERNELS));
        return STF_OK;
    }
    const struct stfi_code_facts *facts = &kernel->program.facts;
    stfi_round_take(&p->round, first, end, false);
    if (facts->spilled_bytes != 0 || !stfi_strips_pay(&p->round.tree, facts)) {
        limits.registers = stfi_strip_registers(&p->round.tree) * 3 / 4;
        retake(
            p, first, false, limits,
            stfi_because(facts->spilled_bytes != 0 ? STFI_STRIPS_SPILL : STFI_STORING_IS_FASTER));
        return STF_OK;
    }
    const stf_status status = stfi_round_load(&p->round, kernel);
    if (status == STF_OK && kernel->refused) {
        limits.depth = 0;
        retake(p, first, false, limits, stfi_because(STFI_DRIVER_REFUSES));
    }
    return status;
}

static stf_status settle(struct planner *p) {
    const struct stfi_dag *dag = p->dag;
    const struct stfi_strip_limits limits = {MOST_DEPTH, MOST_REGISTERS};
    stf_status status = p->round.options->compiler.compile ? weigh_loops(p) : STF_OK;
    if (status != STF_OK)
        return status;
    take_runs(p, 0, dag->op_count, STFI_MAX_STAGES + 1, limits);
    do {
        bring_data_back(p);
        p->changed = false;
        status = stfi_pass_result(!p->failed, p->round.options);
        if (status != STF_OK || !p->round.options->compiler.compile)
            return status;
        status = stfi_round_finish(&p->round, request_kernels(p));
        for (uint32_t first = 0, end = 0; first < dag->op_count && status == STF_OK; first = end) {
            end = stfi_group_end(dag, first);
            if (dag->ops[first].strips.depth != 0)
                status = judge(p, first, end);
        }
    } while (p->changed && status == STF_OK);
    return status;
}

stf_status stfi_pass_stencils(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    if (!dag->fates)
        return STF_OK;
    struct planner p = {.round = {.dag = dag, .options = options}, .dag = dag};
    if (!stfi_pass_is_on(options->settings, STF_PASS_STENCILS)) {
        for (uint32_t i = 1; i < dag->op_count; i++)
            note(&p, i, stfi_because(STFI_STENCILS_ARE_OFF));
        return STF_OK;
    }
    p.limits = calloc(dag->op_count, sizeof *p.limits);
    p.hidings = calloc(dag->datum_count, sizeof *p.hidings);
    const stf_status status = p.limits && p.hidings ? settle(&p) : stfi_pass_result(false, options);
    free(p.limits);
    free(p.hidings);
    stfi_buffer_free(&p.hidden);
    stfi_buffer_free(&p.question);
    for (size_t i = 0; i < REMEMBERED; i++)
        stfi_buffer_free(&p.remembered[i].question);
    stfi_buffer_free(&p.round.queue);
    return status;
}
