/* The compile pass gives each group of loops, and each single loop, its kernel. All that the epoch
 * lacks are compiled together.
 *
 * The compiler's report then has the last word. A group whose kernel is too heavy is taken apart by
 * one level, and its parts are compiled in another round. A kernel that turns out light gets a
 * second form, whose threads take batches of points, and keeps that if it is light too. */
#include "lib/passes/round.h"

enum {
    SCAN_SPILL_BYTES = 256,   /* cost less than the small tiles of a scan without batches */
    LIGHT_REGISTERS = 64,     /* a multiprocessor then holds at least half its threads */
    LIGHT_INSTRUCTIONS = 200, /* for a sweep, and for each time that a block folds its totals */
    ARRAY_PARTS = 4           /* so many times that again for a parameter's bins, or its scan */
};

/* Whether a kernel runs the operations from `first` up to `end`. */
static bool needs_kernel(const struct stfi_dag *dag, uint32_t first, uint32_t end) {
    const struct stfi_loop_traits *loop = dag->ops[first].loop;
    return end > first + 1 || (loop && stfi_loop_has_work(loop));
}

/* Cuts the outermost links of a group: those of a resident kernel, or else between phases, or else
 * all. The operations stay in an order that respects their dependences. */
static void take_apart(struct stfi_dag *dag, uint32_t first, uint32_t end, enum stfi_obstacle why) {
    struct stfi_op *ops = dag->ops;
    unsigned outermost = STFI_LINK_JOINS;
    for (uint32_t i = first + 1; i < end; i++)
        outermost =
            ops[i].link >= STFI_LINK_PHASE && ops[i].link > outermost ? ops[i].link : outermost;
    for (uint32_t i = first + 1; i < end; i++) {
        if (ops[i].link < outermost)
            continue;
        ops[i].link = STFI_LINK_NONE;
        if (outermost != STFI_LINK_FOLLOWS)
            dag->notes[ops[i].task].separation =
                (struct stfi_separation){why, ops[i - 1].task, STFI_NONE, 0};
    }
    if (outermost == STFI_LINK_FOLLOWS)
        dag->notes[ops[first].task].separation.obstacle = why;
    ops[first].kernel = NULL;
    dag->counts.unfusable_epochs |= why == STFI_DOES_NOT_COMPILE;
}

/* What follows a row's end runs too seldom to count, and cannot be told apart. */
static bool is_short(const struct stfi_kernel *tree, const struct stfi_code_facts *facts) {
    const bool folds_twice = tree->grid == STFI_GRID_STRIDES || tree->boxes[0].mapping.has_teams;
    uint32_t parts = tree->sweep_count;
    for (uint32_t s = 0; s < tree->sweep_count; s++)
        parts += tree->sweeps[s].sums_bytes == 0 ? 0 : 1 + folds_twice;
    for (const struct stfi_stage_use *use = tree->uses; use < tree->uses + tree->use_count; use++)
        if (use->param->kind == STF_PARAM_BINS || stfi_param_scans(use->param->kind))
            parts += ARRAY_PARTS;
    return (tree->grid == STFI_GRID_ROWS && tree->sweep_count > 1) ||
           facts->instructions <= parts * LIGHT_INSTRUCTIONS;
}

/* For a kernel that the epoch could do without, with its tree in hand. Registers limit how many
 * threads run at once, which matters only where there are enough to fill the device. */
static stf_status judge(const struct stfi_round *r, struct stfi_generated *kernel,
                        enum stfi_obstacle *against) {
    const struct stfi_code_facts *facts = &kernel->program.facts;
    *against = STFI_NO_OBSTACLE;
    if (kernel->program.failed)
        *against = STFI_DOES_NOT_COMPILE;
    else if (facts->spilled_bytes >
                 (r->tree.has_scans && stfi_kernel_is_batched(&r->tree) ? SCAN_SPILL_BYTES : 0) ||
             (facts->registers > LIGHT_REGISTERS && r->tree.size >= STFI_MEDIUM))
        *against = STFI_TOO_MANY_REGISTERS;
    else if (kernel->grid == STFI_GRID_ONE_BLOCK && !is_short(&r->tree, facts))
        *against = STFI_TOO_LONG_FOR_ONE_BLOCK;
    if (*against != STFI_NO_OBSTACLE || kernel->grid != STFI_GRID_RESIDENT)
        return STF_OK;
    const stf_status status = stfi_round_load(r, kernel);
    *against = kernel->refused ? STFI_DRIVER_REFUSES : STFI_NO_OBSTACLE;
    return status;
}

static stf_status request_plain(struct stfi_round *r) {
    struct stfi_dag *dag = r->dag;
    stf_status status = STF_OK;
    for (uint32_t first = 0, end = 0; first < dag->op_count && status == STF_OK; first = end) {
        end = stfi_group_end(dag, first);
        if (dag->ops[first].kernel || !needs_kernel(dag, first, end))
            continue;
        stfi_round_take(r, first, end, false);
        status = stfi_round_request(r, &dag->ops[first].kernel);
        if (status == STF_OK && !dag->ops[first].kernel) {
            take_apart(dag, first, end, STFI_TOO_MANY_KERNELS);
            end = first;
        }
    }
    return status;
}

static stf_status judge_groups(struct stfi_round *r, bool *changed) {
    struct stfi_dag *dag = r->dag;
    stf_status status = STF_OK;
    *changed = false;
    for (uint32_t first = 0, end = 0; first < dag->op_count && status == STF_OK; first = end) {
        end = stfi_group_end(dag, first);
        if (end == first + 1 || !dag->ops[first].kernel || stfi_op_is_in_stencil(&dag->ops[first]))
            continue;
        enum stfi_obstacle against = STFI_NO_OBSTACLE;
        stfi_round_take(r, first, end, false);
        status = judge(r, dag->ops[first].kernel, &against);
        if (against != STFI_NO_OBSTACLE)
            take_apart(dag, first, end, against);
        *changed |= against != STFI_NO_OBSTACLE;
    }
    return status;
}

/* Requests the batched kernels. Once they are compiled, a second call takes those that pass. */
static stf_status try_batches(struct stfi_round *r, bool are_compiled) {
    struct stfi_dag *dag = r->dag;
    stf_status status = STF_OK;
    for (uint32_t first = 0, end = 0; first < dag->op_count && status == STF_OK; first = end) {
        struct stfi_op *op = &dag->ops[first];
        end = stfi_group_end(dag, first);
        if (!op->kernel || stfi_op_is_in_stencil(op) || op->kernel->program.facts.instructions == 0)
            continue;
        stfi_round_take(r, first, end, true);
        if (!stfi_kernel_is_batched(&r->tree) || !is_short(&r->tree, &op->kernel->program.facts))
            continue;
        struct stfi_generated *batched = NULL;
        enum stfi_obstacle against = STFI_NO_OBSTACLE;
        status = stfi_round_request(r, &batched);
        if (status != STF_OK || !are_compiled || !batched)
            continue;
        status = judge(r, batched, &against);
        op->batched = against == STFI_NO_OBSTACLE;
        op->kernel = op->batched ? batched : op->kernel;
    }
    return status;
}

stf_status stfi_pass_compile(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    if (dag->loop_count == 0 || !options->compiler.compile)
        return STF_OK;
    struct stfi_round r = {.dag = dag, .options = options};
    stf_status status = STF_OK;
    for (bool changed = true; changed && status == STF_OK;) {
        status = stfi_round_finish(&r, request_plain(&r));
        if (status == STF_OK)
            status = judge_groups(&r, &changed);
    }
    if (status == STF_OK && stfi_pass_is_on(options->settings, STF_PASS_BATCH)) {
        status = stfi_round_finish(&r, try_batches(&r, false));
        if (status == STF_OK)
            status = try_batches(&r, true);
    }
    for (uint32_t i = 0; i < dag->op_count && status == STF_OK; i++)
        if (dag->ops[i].kernel)
            status = stfi_round_load(&r, dag->ops[i].kernel);
    stfi_buffer_free(&r.queue);
    return status;
}
