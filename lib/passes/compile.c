/* The compile pass gives each group of loops, and each single loop, its kernel. All that the epoch
 * lacks are compiled together.
 *
 * The compiler's report then has the last word. A group whose kernel is too heavy is taken apart by
 * one level, and its parts are compiled in another round. A kernel that turns out light gets a
 * second form, whose threads take batches of points, and keeps that if it is light too. */
#include "lib/passes/passes.h"

enum {
    LIGHT_REGISTERS = 64,     /* a multiprocessor then holds at least half its threads */
    LIGHT_INSTRUCTIONS = 200, /* for a sweep, and as many each time that a block folds its totals */
    MOST_VERIFIED_OPS = 256
};

struct round {
    struct stfi_dag *dag;
    const struct stfi_pass_options *options;
    struct stfi_buffer
        queue; /* of struct stfi_program *, each the start of a struct stfi_generated */
    struct stfi_kernel tree; /* in hand */
};

/* Whether a kernel runs the operations from `first` up to `end`. */
static bool needs_kernel(const struct stfi_dag *dag, uint32_t first, uint32_t end) {
    const struct stfi_loop_traits *loop = dag->ops[first].loop;
    return end > first + 1 || (loop && (loop->box != 0 || loop->description->reduction_count != 0));
}

static void make_tree(struct round *r, uint32_t first, uint32_t end, bool batches) {
    stfi_kernel_of_ops(r->dag, first, end, &r->tree);
    (void)stfi_kernel_schedule(&r->tree, stfi_schedule_options_of(r->options->settings, batches));
}

/* The kernel of the tree in hand, or NULL if there may be no more. */
static stf_status request(struct round *r, struct stfi_generated **kernel) {
    const struct stfi_pass_options *options = r->options;
    const bool verifies = options->settings.verifies && r->dag->op_count <= MOST_VERIFIED_OPS;
    const stf_status status =
        stfi_kernel_table_find(options->compiler.table, &r->tree, verifies, kernel, options->error);
    if (status != STF_OK || !*kernel || (*kernel)->state != STFI_GENERATED)
        return status;
    const struct stfi_program *program = &(*kernel)->program;
    const bool queued = stfi_buffer_append(&r->queue, &program, sizeof(struct stfi_program *));
    if (queued)
        (*kernel)->state = STFI_QUEUED;
    return stfi_pass_result(queued, options);
}

static void blame_loop(const struct round *r) {
    for (const struct stfi_op *op = r->dag->ops; op < r->dag->ops + r->dag->op_count; op++) {
        if (op->kernel && op->kernel->program.failed && !op->kernel->program.optional) {
            stfi_error_prefix(r->options->error, "compiling %s",
                              stfi_loop_name(op->loop->description->loop).text);
            return;
        }
    }
}

/* Empties the queue, also if `status` is a failure already. */
static stf_status compile_queue(struct round *r, stf_status status) {
    const struct stfi_compiler *compiler = &r->options->compiler;
    struct stfi_program *const *programs = r->queue.bytes;
    const size_t count = r->queue.size / sizeof(struct stfi_program *);
    if (status == STF_OK && count != 0)
        status = compiler->compile(programs, count, compiler->capability, r->options->error);
    if (status == STF_ERROR_COMPILE)
        blame_loop(r);
    for (size_t i = 0; i < count; i++) {
        ((struct stfi_generated *)programs[i])->state =
            status == STF_OK ? STFI_COMPILED : STFI_GENERATED;
        programs[i]->failed &= status == STF_OK;
    }
    r->queue.size = 0;
    return status;
}

static stf_status load(const struct round *r, struct stfi_generated *kernel) {
    const struct stfi_compiler *compiler = &r->options->compiler;
    return compiler->load && !kernel->handle ? compiler->load(compiler->user, kernel) : STF_OK;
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

static bool is_short(const struct stfi_kernel *tree, const struct stfi_code_facts *facts) {
    uint32_t parts = tree->sweep_count;
    for (uint32_t s = 0; s < tree->sweep_count; s++)
        parts += tree->sweeps[s].sums_bytes == 0 ? 0 : tree->grid == STFI_GRID_STRIDES ? 2 : 1;
    return facts->instructions <= parts * LIGHT_INSTRUCTIONS;
}

/* For a kernel that the epoch could do without, with its tree in hand. Registers limit how many
 * threads run at once, which matters only where there are enough to fill the device. */
static stf_status judge(const struct round *r, struct stfi_generated *kernel,
                        enum stfi_obstacle *against) {
    const struct stfi_code_facts *facts = &kernel->program.facts;
    *against = STFI_NO_OBSTACLE;
    if (kernel->program.failed)
        *against = STFI_DOES_NOT_COMPILE;
    else if (facts->spilled_bytes != 0 ||
             (facts->registers > LIGHT_REGISTERS && r->tree.size >= STFI_MEDIUM))
        *against = STFI_TOO_MANY_REGISTERS;
    else if (kernel->grid == STFI_GRID_ONE_BLOCK && !is_short(&r->tree, facts))
        *against = STFI_TOO_LONG_FOR_ONE_BLOCK;
    if (*against != STFI_NO_OBSTACLE || kernel->grid != STFI_GRID_RESIDENT)
        return STF_OK;
    const stf_status status = load(r, kernel);
    *against = kernel->refused ? STFI_DRIVER_REFUSES : STFI_NO_OBSTACLE;
    return status;
}

static stf_status request_plain(struct round *r) {
    struct stfi_dag *dag = r->dag;
    stf_status status = STF_OK;
    for (uint32_t first = 0, end = 0; first < dag->op_count && status == STF_OK; first = end) {
        end = stfi_group_end(dag, first);
        if (dag->ops[first].kernel || !needs_kernel(dag, first, end))
            continue;
        make_tree(r, first, end, false);
        status = request(r, &dag->ops[first].kernel);
        if (status == STF_OK && !dag->ops[first].kernel) {
            take_apart(dag, first, end, STFI_TOO_MANY_KERNELS);
            end = first;
        }
    }
    return status;
}

static stf_status judge_groups(struct round *r, bool *changed) {
    struct stfi_dag *dag = r->dag;
    stf_status status = STF_OK;
    *changed = false;
    for (uint32_t first = 0, end = 0; first < dag->op_count && status == STF_OK; first = end) {
        end = stfi_group_end(dag, first);
        if (end == first + 1 || !dag->ops[first].kernel)
            continue;
        enum stfi_obstacle against = STFI_NO_OBSTACLE;
        make_tree(r, first, end, false);
        status = judge(r, dag->ops[first].kernel, &against);
        if (against != STFI_NO_OBSTACLE)
            take_apart(dag, first, end, against);
        *changed |= against != STFI_NO_OBSTACLE;
    }
    return status;
}

/* Requests the batched kernels. Once they are compiled, a second call takes those that pass. */
static stf_status try_batches(struct round *r, bool are_compiled) {
    struct stfi_dag *dag = r->dag;
    stf_status status = STF_OK;
    for (uint32_t first = 0, end = 0; first < dag->op_count && status == STF_OK; first = end) {
        struct stfi_op *op = &dag->ops[first];
        end = stfi_group_end(dag, first);
        if (!op->kernel || op->kernel->program.facts.instructions == 0)
            continue;
        make_tree(r, first, end, true);
        if (!stfi_kernel_is_batched(&r->tree) || !is_short(&r->tree, &op->kernel->program.facts))
            continue;
        struct stfi_generated *batched = NULL;
        enum stfi_obstacle against = STFI_NO_OBSTACLE;
        status = request(r, &batched);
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
    struct round r = {.dag = dag, .options = options};
    stf_status status = STF_OK;
    for (bool changed = true; changed && status == STF_OK;) {
        status = compile_queue(&r, request_plain(&r));
        if (status == STF_OK)
            status = judge_groups(&r, &changed);
    }
    if (status == STF_OK && stfi_pass_is_on(options->settings, STF_PASS_BATCH)) {
        status = compile_queue(&r, try_batches(&r, false));
        if (status == STF_OK)
            status = try_batches(&r, true);
    }
    for (uint32_t i = 0; i < dag->op_count && status == STF_OK; i++)
        if (dag->ops[i].kernel)
            status = load(&r, dag->ops[i].kernel);
    stfi_buffer_free(&r.queue);
    return status;
}
