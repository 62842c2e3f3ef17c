/* The task graph as text. docs/architecture.md describes the format. */
#include "lib/base/size.h"
#include "lib/ir/dag.h"

#define PRINT(...) stfi_text_print(text, __VA_ARGS__)

static const char *const places[] = {"nowhere", "host", "device", "both"};

static void print_datum(const struct stfi_dag *dag, uint32_t number, struct stfi_text *text) {
    const struct stfi_dag_datum *datum = &dag->data[number];
    PRINT("d%u:", number);
    if (datum->whole != number)
        PRINT(" tile of d%u in d%u", datum->whole, datum->split);
    else if (datum->empty)
        PRINT(datum->token ? " token" : " empty");
    else if (datum->size_class != 0)
        PRINT(" temporary bytes=%zu", stfi_size_class_bytes(datum->size_class));
    else
        PRINT(" valid=%s", places[datum->valid]);
    if (datum->size_class != 0 && dag->arena_size != 0)
        PRINT(" offset=%zu", datum->arena_offset);
    if (datum->wrapped != 0)
        PRINT(" wrapped=%s", places[datum->wrapped]);
    PRINT("%s%s%s\n", datum->unified ? " unified" : "", datum->has_gaps ? " gaps" : "",
          datum->spills ? " spills" : "");
}

static void print_name(const struct stfi_op *op, struct stfi_text *text) {
    static const char *const kinds[] = {
        [STFI_KERNEL] = "kernel",
        [STFI_HOST_CALL] = "host",
        [STFI_STREAM_CAPTURED] = "stream",
        [STFI_STREAM_PURE] = "pure-stream",
        [STFI_STREAM_UNCAPTURED] = "uncaptured-stream",
        [STFI_COPY_CONTIGUOUS] = "copy",
        [STFI_COPY_STRIDED] = "strided-copy",
        [STFI_FILL_MEMSET] = "memset",
        [STFI_FILL_KERNEL] = "fill",
        [STFI_UPLOAD] = "upload",
        [STFI_REGION_REPEAT] = "repeat",
        [STFI_REGION_WHILE] = "while",
        [STFI_REGION_IF] = "if",
        [STFI_REGION_ELSE] = "else",
        [STFI_REGION_END] = "end",
        [STFI_FETCH_CONTIGUOUS] = "fetch",
        [STFI_FETCH_STRIDED] = "strided-fetch",
        [STFI_ARENA_ALLOC] = "allocate",
        [STFI_ARENA_FREE] = "free",
        [STFI_NOTHING] = "join",
    };
    if (!op->loop) {
        PRINT("%s", op->empty ? "empty" : kinds[op->kind]);
        return;
    }
    const char *name = stfi_loop_source(op->loop)->site.name;
    PRINT(name ? "loop " : "loop");
    for (; name && *name != '\0'; name++)
        PRINT("%c", stfi_is_name_character(*name) ? *name : '_');
    PRINT(" box=%u", op->loop->box);
}

static void print_operands(const struct stfi_dag *dag, const struct stfi_op *op,
                           struct stfi_text *text) {
    static const char *const modes[] = {"", "in", "out", "inout"};
    static const char *const patterns[] = {[STFI_WHOLE] = "",
                                           [STFI_SCALAR] = "scalar-",
                                           [STFI_PER_ELEMENT] = "each-",
                                           [STFI_REDUCTION] = "reduce-",
                                           [STFI_NEIGHBOURHOOD] = "near-",
                                           [STFI_BY_INDICES] = "by-"};
    const struct stfi_operand *operands = stfi_operands(dag, op);
    for (uint32_t i = 0; i < op->operand_count; i++) {
        PRINT(i == 0 ? " (" : ", ");
        if (operands[i].mode == 0)
            PRINT("value");
        else
            PRINT("%s%s d%u%s", patterns[operands[i].pattern], modes[operands[i].mode],
                  operands[i].datum, operands[i].dies ? " dies" : "");
    }
    if (op->operand_count != 0)
        PRINT(")");
    if ((stfi_op_joins(op) || stfi_kind_is_fetch(op->kind)) &&
        stfi_accesses(dag, op)->datum < dag->datum_count)
        PRINT(" d%u", stfi_accesses(dag, op)->datum);
    if (stfi_kind_is_fetch(op->kind))
        PRINT(" to %s", places[STFI_AT(stfi_accesses(dag, op)->place)]);
    if (op->spill_move != 0) {
        const struct stfi_spill_move *move = stfi_spill_move(dag, op);
        PRINT(" bytes=%zu+%zu window=%zu", move->start, move->size, move->origin + move->start);
    }
}

static void print_flags(const struct stfi_dag *dag, const struct stfi_op *op,
                        struct stfi_text *text) {
    static const char *const links[] = {"", " joins", " folds", " phase", " follows", " stencil"};
    if (op->kind == STFI_KERNEL && stfi_next_in_kernel(dag, op->task) != STFI_NONE) {
        PRINT(" fuses");
        for (uint32_t task = op->task; task != STFI_NONE; task = stfi_next_in_kernel(dag, task))
            PRINT(" t%u", task + 1);
    }
    PRINT("%s%s%s%s%s%s%s", links[op->link], op->batched ? " batched" : "",
          op->attributes.cooperative ? " cooperative" : "", op->placed ? " placed" : "",
          op->host_driven ? " host-driven" : "", op->urgent ? " urgent" : "",
          op->may_follow ? " may-overlap" : "");
    if (op->strips.depth != 0)
        PRINT(" depth=%u cells=%u rows=%u warps=%u", op->strips.depth, op->strips.cells,
              op->strips.rows, op->strips.warps);
    if (op->capture_stream != 0)
        PRINT(" capture=%u", op->capture_stream);
}

static void print_order(const struct stfi_dag *dag, uint32_t op, struct stfi_text *text) {
    if (dag->edges.start && stfi_edges_into(&dag->edges, op) != 0) {
        PRINT(" after");
        STFI_FOR_PARENTS (parent, &dag->edges, op)
            PRINT(" %u", *parent);
    }
    if (dag->stream_count != 0)
        PRINT(" stream=%u%s", dag->ops[op].stream, dag->ops[op].last_waiter ? " signals" : "");
}

void stfi_dag_print(const struct stfi_dag *dag, struct stfi_text *text) {
    for (uint32_t datum = 0; datum < dag->datum_count; datum++)
        print_datum(dag, datum, text);
    int depth = 0;
    for (uint32_t i = 0; i < dag->op_count; i++) {
        const struct stfi_op *op = &dag->ops[i];
        depth -= op->kind == STFI_REGION_ELSE || op->kind == STFI_REGION_END;
        PRINT("%u: %*s", i, 2 * depth, "");
        if (op->value_size != 0 || stfi_kind_is_marker(op->kind))
            PRINT("t%u ", op->task + 1);
        print_name(op, text);
        print_operands(dag, op, text);
        print_flags(dag, op, text);
        print_order(dag, i, text);
        PRINT("\n");
        depth += stfi_kind_opens_region(op->kind) || op->kind == STFI_REGION_ELSE;
    }
}
