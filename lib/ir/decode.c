/* From the key to the task graph. */
#include "lib/ir/encoding.h"

#include <stdlib.h>

static struct stfi_dag_datum decode_datum(struct stfi_key key, uint32_t number) {
    const uint32_t state = stfi_key_states(key)[number];
    return (struct stfi_dag_datum){
        .whole = stfi_key_whole(key, number),
        .split = state & STFI_STATE_TILE ? stfi_key_parents(key)[number] : STFI_NONE,
        .valid = state & STFI_STATE_VALID,
        .wrapped = (state & STFI_STATE_USERS_HOST ? STFI_AT(STFI_HOST) : 0) |
                   (state & STFI_STATE_USERS_DEVICE ? STFI_AT(STFI_DEVICE) : 0),
        .size_class = (uint8_t)stfi_state_size_class(state),
        .token = state & STFI_STATE_TOKEN,
        .empty = state & STFI_STATE_EMPTY,
        .unified = state & STFI_STATE_UNIFIED,
        .has_gaps = state & STFI_STATE_GAPS,
    };
}

/* A loop's frame and scratch follow its parameters. */
static enum stfi_pattern pattern_of(const struct stfi_loop_traits *loop, uint32_t position) {
    const stf_loop_source *source = loop ? &loop->description->loop->source : NULL;
    if (!source || position >= source->param_count)
        return STFI_WHOLE;
    const stf_param_kind kind = source->params[position].kind;
    if (stfi_param_is_each(kind))
        return STFI_PER_ELEMENT;
    if (stfi_param_has_reach(kind))
        return STFI_NEIGHBOURHOOD;
    if (kind == STF_PARAM_EACH_IN_BY)
        return STFI_BY_INDICES;
    if (stfi_param_reduces(kind))
        return STFI_REDUCTION;
    return stfi_param_is_scalar(kind) ? STFI_SCALAR : STFI_WHOLE;
}

static void add_task(struct stfi_dag *dag, const struct stfi_encoded_task *task) {
    const bool calls = !stfi_kind_is_transfer(task->kind) && !stfi_kind_is_marker(task->kind);
    struct stfi_op op = {
        .kind = task->kind,
        .task = dag->op_count,
        .first_operand = dag->operand_count,
        .operand_count = task->arg_count,
        .value_start = dag->value_size,
        .value_size = (calls ? sizeof(struct stfi_call) : 0) + (task->placed ? sizeof(void *) : 0),
        .attributes = task->attributes,
        .empty = task->empty,
        .placed = task->placed,
    };
    if (task->loop) {
        dag->loops[dag->loop_count] = stfi_task_traits(task);
        op.loop = &dag->loops[dag->loop_count++];
    }
    if (dag->notes)
        dag->notes[op.task] = (struct stfi_task_note){.loop = op.loop, .next_task = STFI_NONE};
    for (uint32_t i = 0; i < task->arg_count; i++) {
        const unsigned mode = stfi_arg_mode(task->args[i]);
        const uint32_t number = stfi_arg_number(task->args[i]);
        dag->operands[dag->operand_count++] = (struct stfi_operand){
            .datum = number,
            .mode = (uint8_t)mode,
            .pattern = mode == 0 ? STFI_VALUE : pattern_of(op.loop, i),
        };
        op.value_size += mode == 0 ? stfi_padded(number) : 0;
    }
    dag->value_size += op.value_size;
    dag->has_regions |= stfi_kind_is_marker(op.kind);
    dag->ops[dag->op_count++] = op;
}

bool stfi_key_decode_tasks(struct stfi_key tasks, uint32_t datum_count, struct stfi_dag *dag) {
    size_t operand_count = 0;
    size_t loop_count = 0;
    *dag = (struct stfi_dag){.datum_count = datum_count};
    for (size_t start = 0; start < tasks.word_count; dag->task_count++) {
        const struct stfi_encoded_task task = stfi_key_task(tasks, start);
        operand_count += task.arg_count;
        loop_count += task.loop != NULL;
        start = task.end;
    }
    dag->ops = malloc((dag->task_count + (size_t)1) * sizeof *dag->ops);
    dag->operands = malloc((operand_count + 1) * sizeof *dag->operands);
    dag->data = malloc((datum_count + (size_t)1) * sizeof *dag->data);
    dag->loops = malloc((loop_count + 1) * sizeof *dag->loops);
    dag->notes = loop_count != 0 ? malloc(dag->task_count * sizeof *dag->notes) : NULL;
    if (!dag->ops || !dag->operands || !dag->data || !dag->loops ||
        (loop_count != 0 && !dag->notes)) {
        stfi_dag_free(dag);
        return false;
    }
    for (size_t start = 0; start < tasks.word_count;) {
        const struct stfi_encoded_task task = stfi_key_task(tasks, start);
        add_task(dag, &task);
        start = task.end;
    }
    for (uint32_t datum = 0; datum < datum_count; datum++)
        dag->data[datum] = (struct stfi_dag_datum){.whole = datum, .split = STFI_NONE};
    return true;
}

static void decode_ranges(struct stfi_key key, struct stfi_dag *dag) {
    const uint32_t *words = stfi_key_ranges(key);
    for (uint32_t i = 0; i < dag->datum_count; i++, words += STFI_RANGE_WORDS) {
        uint64_t range[2];
        memcpy(range, words, sizeof range);
        dag->data[i].range = (struct stfi_range){range[0], range[1] / 2, range[1] % 2};
        dag->data[i].spills = range[1] != 0;
    }
    memcpy(&dag->spill.window_limit, words, STFI_LIMIT_WORDS * sizeof *words);
}

bool stfi_key_decode(struct stfi_key key, struct stfi_dag *dag) {
    const struct stfi_key tasks = {key.words, stfi_key_task_words(key)};
    if (!stfi_key_decode_tasks(tasks, stfi_key_datum_count(key), dag))
        return false;
    for (uint32_t datum = 0; datum < dag->datum_count; datum++)
        dag->data[datum] = decode_datum(key, datum);
    dag->has_tiles = stfi_key_has_tiles(key);
    if (stfi_key_spills(key))
        decode_ranges(key, dag);
    return true;
}
