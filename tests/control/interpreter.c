#include "interpreter.h"

#include "parallel.h"

#include <string.h>

static void run_task(const struct program *program, struct machine *machine, unsigned number) {
    const struct step *step = &program->steps[number];
    struct mix mix = step_mix(program, step);
    unsigned char *data[MIX_MAX_OPERANDS];
    for (unsigned i = 0; i < MIX_MAX_OPERANDS; i++) {
        size_t offset = 0;
        operand_layout(program, step->operands[i], &offset);
        data[i] = machine->data[step->operands[i].datum] + offset;
    }
    if (step->kind < STEP_COPY || step->kind == STEP_BEGIN) {
        mix.witness = &machine->witnesses[number];
        mix_run(&mix, TASK_IDENTITY, data, step->operand_count);
    } else if (step->kind == STEP_PARALLEL) {
        const stf_box box = parallel_box(step);
        parallel_interpret(step, data, mix.layouts);
        machine->parallel_runs[step->parallel]++;
        machine->empty_boxes += box.upper[0] <= box.lower[0];
    } else if (step->kind == STEP_SET || step->kind == STEP_SCALE) {
        uint32_t word = 0;
        memcpy(&word, data[0], sizeof word);
        word = step->kind == STEP_SET ? step->number : word * step->number;
        memcpy(data[0], &word, sizeof word);
    } else {
        unsigned char bytes[MAX_SPAN];
        const size_t size = mix.layouts[0].element_size;
        random_bytes(bytes, size * mix_count(&mix.layouts[0]), step->salt);
        for (uint32_t i = 0; i < mix_count(&mix.layouts[0]); i++)
            memcpy(data[0] + mix_offset(&mix.layouts[0], i),
                   step->kind == STEP_COPY ? data[1] + mix_offset(&mix.layouts[1], i)
                                           : bytes + (step->kind == STEP_UPLOAD ? i * size : 0),
                   size);
    }
}

static bool holds(const struct program *program, struct machine *machine, unsigned number) {
    const struct step *step = &program->steps[number];
    if (step->block == STF_BLOCK_REPEAT)
        return true;
    if (step->condition != NO_DATUM)
        return memcmp(machine->data[step->condition], &(uint32_t){0}, sizeof(uint32_t)) != 0;
    run_task(program, machine, number);
    return witness_holds(machine->witnesses[number]);
}

// NOLINTBEGIN(misc-no-recursion): blocks nest

static void run_steps(const struct program *program, struct machine *machine, unsigned first,
                      unsigned end);

static void run_block(const struct program *program, struct machine *machine, unsigned number) {
    const struct step *step = &program->steps[number];
    if (step->block == STF_BLOCK_IF) {
        const bool taken = holds(program, machine, number);
        run_steps(program, machine, taken ? number + 1 : step->middle + 1,
                  taken ? step->middle : step->end);
        return;
    }
    for (int64_t index = 0;; index++, machine->iterations++) {
        const int32_t goes_on = holds(program, machine, number);
        memcpy(machine->data[step->index], &index, sizeof index);
        if (!goes_on || index == step->limit) {
            memcpy(machine->data[step->capped], &goes_on, sizeof goes_on);
            return;
        }
        run_steps(program, machine, number + 1, step->end);
    }
}

static void run_steps(const struct program *program, struct machine *machine, unsigned first,
                      unsigned end) {
    for (unsigned number = first; number < end; number++) {
        if (program->steps[number].kind < STEP_CREATE) {
            run_task(program, machine, number);
        } else if (program->steps[number].kind == STEP_BEGIN) {
            run_block(program, machine, number);
            number = program->steps[number].end;
        }
    }
}

// NOLINTEND(misc-no-recursion)

void interpret(const struct program *program, struct machine *machine) {
    run_steps(program, machine, 0, program->step_count);
}
