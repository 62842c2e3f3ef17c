#include "lib/passes/round.h"

enum { MOST_VERIFIED_OPS = 256 };

void stfi_round_take(struct stfi_round *round, uint32_t first, uint32_t end, bool batches) {
    stfi_kernel_of_ops(round->dag, first, end, &round->tree);
    (void)stfi_kernel_schedule(
        &round->tree,
        stfi_schedule_options_of(round->options->settings, batches, round->dag->ops[first].strips));
}

stf_status stfi_round_request(struct stfi_round *round, struct stfi_generated **kernel) {
    const struct stfi_pass_options *options = round->options;
    const bool verifies = options->settings.verifies && round->dag->op_count <= MOST_VERIFIED_OPS;
    const stf_status status = stfi_kernel_table_find(options->compiler.table, &round->tree,
                                                     verifies, kernel, options->error);
    if (status != STF_OK || !*kernel || (*kernel)->state != STFI_GENERATED)
        return status;
    const struct stfi_program *program = &(*kernel)->program;
    const bool queued = stfi_buffer_append(&round->queue, &program, sizeof(struct stfi_program *));
    if (queued)
        (*kernel)->state = STFI_QUEUED;
    return stfi_pass_result(queued, options);
}

static void blame_loop(const struct stfi_round *round) {
    for (const struct stfi_op *op = round->dag->ops; op < round->dag->ops + round->dag->op_count;
         op++) {
        if (op->kernel && op->kernel->program.failed && !op->kernel->program.optional) {
            stfi_error_prefix(round->options->error, "compiling %s",
                              stfi_loop_name(op->loop->description->loop).text);
            return;
        }
    }
}

stf_status stfi_round_finish(struct stfi_round *round, stf_status status) {
    const struct stfi_compiler *compiler = &round->options->compiler;
    struct stfi_program *const *programs = round->queue.bytes;
    const size_t count = round->queue.size / sizeof(struct stfi_program *);
    if (status == STF_OK && count != 0)
        status = compiler->compile(programs, count, compiler->capability, round->options->error);
    if (status == STF_ERROR_COMPILE)
        blame_loop(round);
    for (size_t i = 0; i < count; i++) {
        ((struct stfi_generated *)programs[i])->state =
            status == STF_OK ? STFI_COMPILED : STFI_GENERATED;
        programs[i]->failed &= status == STF_OK;
    }
    round->queue.size = 0;
    return status;
}

stf_status stfi_round_load(const struct stfi_round *round, struct stfi_generated *kernel) {
    const struct stfi_compiler *compiler = &round->options->compiler;
    return compiler->load && !kernel->handle ? compiler->load(compiler->user, kernel) : STF_OK;
}
