#include "lib/trace/explanation.h"

#include "lib/base/hash.h"
#include "lib/ir/launch.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#define PRINT(...) stfi_file_print(file, __VA_ARGS__)

enum { MOST_EXPLAINED = 1000 }; /* kernels of one epoch */

#define DECLARE_REACH                                                                              \
    "If each point needs only its own element, make it an STF_EACH_ parameter. If it reads only "  \
    "elements near its own, declare how near with STF_NEAR"

/* A reason that blames a parameter follows that parameter's name. */
static const struct {
    const char *reason;
    const char *advice;
} obstacles[] = {
    [STFI_PASS_IS_OFF] = {"the pass 'fuse' is off", "Turn it on"},
    [STFI_ON_CALLERS_STREAM] = {"one of them runs on a stream of yours",
                                "Record it without the stream"},
    [STFI_EMPTY_BOX] = {"one of them has an empty box", NULL},
    [STFI_LARGE_ELEMENT] = {"has elements of over 64 bytes", "Split the type into several data"},
    [STFI_WRITES_THROUGH_ALIAS] = {"is written, and another argument is the same datum",
                                   "Pass the datum once, as an STF_EACH_INOUT"},
    [STFI_MARKER_BETWEEN] = {"a region begins or ends between them", NULL},
    [STFI_TASK_BETWEEN] = {"another task must run between them",
                           "Make that task a loop, or move it"},
    [STFI_OTHER_ARITHMETIC] = {"only some of the loops list stf_strict or stf_fast",
                               "List it in all, or in none"},
    [STFI_KERNEL_IS_FULL] = {"one kernel holds at most 32 loops, 160 parameters, 4 KiB of values "
                             "and 256 bytes of accumulators",
                             NULL},
    [STFI_OTHER_BOX] = {"their boxes differ",
                        "Give both one box, and test the indices in the body"},
    [STFI_OTHER_BOX_OR_PLACE] =
        {"their boxes or their places differ",
         "Give both one box and one place that is not automatic, and do not place their data"},
    [STFI_OTHER_ORDER] = {"different indices run along their data",
                          "Store the data in one order, or state one with STF_INDEX_ORDER"},
    [STFI_NEEDS_RESULT] = {"is finished only when all points have run", NULL},
    [STFI_ROW_NOT_HELD] = {"is needed by its own row, which a block can hold only if it has up to "
                           "8,192 points, along the one index that runs along memory",
                           NULL},
    [STFI_OTHER_ROWS] = {"a kernel whose reductions keep indices holds only loops over that box, "
                         "with the same rows or no reductions, and loops over those rows",
                         NULL},
    [STFI_OTHER_SHAPE] = {"rows, bins and scans each need a kernel of their own shape", NULL},
    [STFI_OTHER_BOUNDS] = {"their upper bounds differ", "Give both the same STF_UPPER_BOUND"},
    [STFI_SHARED_ELEMENTS] =
        {"has STF_BY, so other points may use its elements, and one of the loops writes them",
         NULL},
    [STFI_WHOLE_ACCESS] = {"may reach other points' elements, and one of the loops writes them",
                           DECLARE_REACH},
    [STFI_OTHER_VIEW] = {"is another tile or view of the same elements",
                         "Pass the same handle to both"},
    [STFI_BETTER_SIDE_BY_SIDE] = {"a body has a loop of its own and the box is small, so separate "
                                  "kernels can run side by side",
                                  NULL},
    [STFI_STENCILS_ARE_OFF] = {"the pass 'stencils' is off", "Turn it on"},
    [STFI_HAS_EFFECTS] = {"a body may have effects, so no point of it can be computed twice",
                          "Leave out printf, atomics, static variables and casts to pointers"},
    [STFI_HIDES_NEIGHBOURS] = {"a body may reach a neighbourhood through a pointer",
                               "Use only STF_AT, without taking its address, and STF_ARRAY_ARG"},
    [STFI_NOT_LOCAL] = {"is written, and a point may reach any element of it", DECLARE_REACH
                        ", and write it through an STF_EACH_ or STF_POINT_ parameter. A boundary "
                        "loop then needs a thin box of the stencil's rank"},
    [STFI_TWO_TYPES] = {"is a datum that the loop also takes with another type",
                        "Spell both types alike"},
    [STFI_REDUCES] = {"is a reduction, which a stencil kernel cannot hold",
                      "Reduce only once in every so many sweeps"},
    [STFI_HAS_BOUND] = {"is an upper bound, which a stencil kernel cannot have", NULL},
    [STFI_WIDE_INDICES] = {"a loop needs 64-bit indices",
                           "Split its data into tiles of under 2^30 elements"},
    [STFI_OTHER_INDICES] =
        {"the loops do not index their data alike: in rank, in one further index "
         "of up to 32 values, or in origins",
         "Give a boundary loop a thin box of the same rank"},
    [STFI_POOR_GEOMETRY] = {"a stencil kernel needs a stencil over more than 2,048 points, with 32 "
                            "of them along memory, whose box has half the points of its data",
                            NULL},
    [STFI_BOX_ELSEWHERE] = {"they share no data that would show their boxes to lie together", NULL},
    [STFI_CANNOT_HIDE] = {"would need a second allocation, and no stencil gives its size",
                          "Declare it with STF_NEAR or STF_POINT_INOUT in one of the loops"},
    [STFI_STAYS_HIDDEN] =
        {"would be left in a second allocation, as no later stencil kernel would bring it back",
         NULL},
    [STFI_STORING_IS_FASTER] = {"by stf's model, the registers and margins of one kernel would "
                                "cost more than the loads and stores that it saves",
                                NULL},
    [STFI_STRIPS_SPILL] = {"together the loops would spill", "Shorten the heaviest body"},
    [STFI_DOES_NOT_COMPILE] = {"the loops do not compile together",
                               "Look for names that two of them define"},
    [STFI_TOO_MANY_REGISTERS] = {"together the loops would spill, or take over 64 registers",
                                 "Shorten the heaviest body"},
    [STFI_TOO_LONG_FOR_ONE_BLOCK] = {"the loops are too long for one block to run them sooner",
                                     NULL},
    [STFI_TOO_MANY_KERNELS] = {"the first loop already leads 32 different kernels",
                               "Record the loops in fewer combinations"},
    [STFI_DRIVER_REFUSES] = {"the driver refuses a cooperative launch", NULL},
    [STFI_NOT_ONLY_LOOPS] = {"its body has something besides loops that can be fused, or its "
                             "condition, index or capped is used in another way",
                             NULL},
    [STFI_KERNELS_ARE_FASTER] =
        {"separate kernels cost less than its barriers, or suit its boxes better", NULL},
};

static void write_task(struct stfi_file *file, const struct stfi_run *run, uint32_t task) {
    stfi_write_escaped(file, STFI_IN_LINE, stfi_job_task_name(run->job, task).text);
}

static void write_reason(struct stfi_file *file, const struct stfi_run *run,
                         struct stfi_separation why) {
    if (why.blamed_task != STFI_NONE) {
        PRINT("'%s' of task %u ",
              stfi_loop_source(run->job->plan->notes[why.blamed_task].loop)->params[why.param].name,
              why.blamed_task + 1);
    }
    PRINT("%s.", obstacles[why.obstacle].reason);
    if (obstacles[why.obstacle].advice)
        PRINT(" %s.", obstacles[why.obstacle].advice);
    PRINT("\n");
}

static void write_loops(struct stfi_file *file, const struct stfi_run *run, uint32_t first) {
    const struct stfi_dag *plan = run->job->plan;
    for (uint32_t task = first; task != STFI_NONE; task = stfi_next_in_kernel(plan, task)) {
        if (!plan->notes[task].loop)
            continue;
        PRINT("    runs ");
        write_task(file, run, task);
        PRINT("\n");
    }
    const struct stfi_task_note *note = &plan->notes[first];
    if (note->loop && note->separation.obstacle != STFI_NO_OBSTACLE) {
        PRINT("    not fused with ");
        write_task(file, run, note->separation.other_task);
        PRINT(": ");
        write_reason(file, run, note->separation);
    }
}

static void write_strips(struct stfi_file *file, const struct stfi_generated *kernel,
                         const struct stfi_call *call, const struct stfi_description *description) {
    const struct stfi_strip_shape *shape = &kernel->strips;
    PRINT("    grid: %u blocks of %u threads, which keep %u of %u cells along '%.*s'",
          call->grid[0], call->block[0], shape->width, STFI_WARP * shape->choice.cells,
          description->indices[shape->index[STFI_LANES]].length,
          description->indices[shape->index[STFI_LANES]].start);
    if (shape->index[STFI_ROWS] != STFI_NO_DIMENSION)
        PRINT(", and %u of %u along '%.*s'", shape->height,
              shape->choice.rows * shape->choice.warps,
              description->indices[shape->index[STFI_ROWS]].length,
              description->indices[shape->index[STFI_ROWS]].start);
    PRINT("\n    stencil: one pass over memory runs ");
    if (kernel->grid == STFI_GRID_RESIDENT_STRIPS)
        PRINT("up to %u iteration%s of ", shape->choice.depth, stfi_plural(shape->choice.depth));
    PRINT("these loops\n");
}

static void write_teams(struct stfi_file *file, const struct stfi_box_mapping *mapping,
                        const struct stfi_call *call, const struct stfi_description *description) {
    PRINT("    grid: %u x %u blocks of %u threads; ", call->grid[0], call->grid[1], call->block[0]);
    if (mapping->kept != 0)
        PRINT("%u thread%s a row%s", stfi_batch_step(mapping),
              stfi_plural(stfi_batch_step(mapping)), mapping->holds ? ", held in registers" : "");
    else
        PRINT(mapping->rank == 1 ? "a scan in one pass" : "tiles through shared memory");
    PRINT("; %u point%s a thread; threads along '%.*s'\n", mapping->batch,
          stfi_plural(mapping->batch), description->indices[mapping->order[0]].length,
          description->indices[mapping->order[0]].start);
}

static void write_grid(struct stfi_file *file, const struct stfi_run *run,
                       const struct stfi_loop_launch *launch) {
    static const char *const kinds[] = {[STFI_GRID_COVERS] = "which cover the box",
                                        [STFI_GRID_STRIDES] = "which stride over the box",
                                        [STFI_GRID_ONE_BLOCK] = "which run the loops in turn",
                                        [STFI_GRID_RESIDENT] = "which stay resident"};
    const struct stfi_dag *plan = run->job->plan;
    const struct stfi_call *call =
        (const struct stfi_call *)(const void *)(run->job->values + launch->call_start);
    const struct stfi_box_mapping *mapping = &stfi_launch_sources(plan, launch)->mapping;
    const uint32_t task =
        plan->notes[launch->task].loop ? launch->task : stfi_next_in_kernel(plan, launch->task);
    const struct stfi_description *description = plan->notes[task].loop->description;
    if (stfi_grid_is_strips(launch->kernel->grid)) {
        write_strips(file, launch->kernel, call, description);
        return;
    }
    if (mapping->has_teams) {
        write_teams(file, mapping, call, description);
        return;
    }
    const unsigned fastest =
        mapping->order[launch->choice ? launch->choice->shape.fastest % mapping->rank : 0];
    PRINT("    grid: %u x %u blocks of %u x %u threads, %s; %u point%s a thread", call->grid[0],
          call->grid[1], call->block[0], call->block[1], kinds[launch->kernel->grid],
          mapping->batch, stfi_plural(mapping->batch));
    if (mapping->batch > 1)
        PRINT(", %u apart along '%.*s'", stfi_batch_step(mapping),
              description->indices[mapping->batch_index].length,
              description->indices[mapping->batch_index].start);
    PRINT("; threads along '%.*s'\n", description->indices[fastest].length,
          description->indices[fastest].start);
    if (launch->choice)
        PRINT("    the %s %s\n",
              mapping->order_varies ? "index order and the block shape" : "block shape",
              launch->choice->steps_done == STFI_SHAPE_STEPS ? "came from timing"
                                                             : "will be timed");
}

static void write_code(struct stfi_file *file, const struct stfi_program *program) {
    const struct stfi_code_facts *facts = &program->facts;
    if (facts->instructions != 0)
        PRINT("    code: %u registers, %u bytes spilled, %u instructions\n", facts->registers,
              facts->spilled_bytes, facts->instructions);
    PRINT("    compiled in %u ms, in a unit of %u kernel%s%s\n", facts->compile_ms,
          facts->unit_kernels, stfi_plural(facts->unit_kernels),
          program->from_disk ? ", and read from the disk cache" : "");
}

static stf_status make_folder(struct stfi_explanation *explanation, const struct stfi_file *file,
                              struct stfi_error *error) {
    struct stfi_text *folder = &explanation->folder;
    const char *temporary = getenv("TMPDIR");
    if (file->number != 0)
        stfi_text_print(folder, "%s.sources-XXXXXX", file->path);
    else
        stfi_text_print(folder, "%s/stf-sources-XXXXXX",
                        temporary && *temporary ? temporary : "/tmp");
    stf_status status = folder->failed ? stfi_fail_host_memory(error, "explaining") : STF_OK;
    if (status == STF_OK && !mkdtemp(folder->buffer.bytes))
        status = stfi_fail(error, STF_ERROR_FILE, "%.300s cannot be made: %s",
                           (char *)folder->buffer.bytes, strerror(errno));
    if (status != STF_OK) {
        stfi_buffer_free(&folder->buffer);
        folder->failed = false;
    }
    return status;
}

static stf_status save(const char *path, const char *text, struct stfi_error *error) {
    FILE *stream = fopen(path, "we");
    const bool written = stream && fputs(text, stream) >= 0;
    if (stream && fclose(stream) == 0 && written)
        return STF_OK;
    return stfi_fail(error, STF_ERROR_FILE, "%.300s cannot be written: %s", path, strerror(errno));
}

static stf_status write_source(struct stfi_explanation *explanation, struct stfi_file *file,
                               const struct stfi_generated *kernel, struct stfi_error *error) {
    const void *const *known = explanation->kernels.bytes;
    const size_t count = explanation->kernels.size / sizeof *known;
    size_t number = 0;
    while (number < count && known[number] != kernel)
        number++;
    stf_status status =
        explanation->folder.buffer.bytes ? STF_OK : make_folder(explanation, file, error);
    if (status != STF_OK)
        return status;
    struct stfi_text path = {0};
    stfi_text_print(&path, "%s/%zu-%s.cu", (char *)explanation->folder.buffer.bytes, number + 1,
                    kernel->program.kernel);
    const bool is_new = number == count;
    if (is_new && !path.failed)
        status = save(path.buffer.bytes, kernel->program.text, error);
    if (path.failed || (is_new && status == STF_OK &&
                        !stfi_buffer_append(&explanation->kernels, &kernel, sizeof *known)))
        status = stfi_fail_host_memory(error, "explaining");
    if (status == STF_OK) {
        PRINT("    source: ");
        stfi_write_escaped(file, STFI_IN_LINE, path.buffer.bytes);
        PRINT("\n");
    }
    stfi_buffer_free(&path.buffer);
    return status;
}

static void write_region(struct stfi_file *file, const struct stfi_run *run, uint32_t task,
                         const char *what, struct stfi_separation why) {
    if (why.obstacle == STFI_NO_OBSTACLE)
        return;
    PRINT("  the region of ");
    write_task(file, run, task);
    PRINT(" is not %s: ", what);
    write_reason(file, run, why);
}

/* What keeps an operation out of a conditional node, or NULL. */
static const char *unfit_because(const struct stfi_op *op, bool blames_captures) {
    if (op->placed)
        return "runs on a stream of yours";
    if (op->kind == STFI_HOST_CALL)
        return "runs on the host";
    if (op->kind == STFI_STREAM_UNCAPTURED)
        return "is not captured";
    return blames_captures && stfi_kind_is_stream_task(op->kind)
               ? "is a stream task, and CUDA refuses what it or another captures in a conditional "
                 "node. Give each library a workspace with stf_scratch, so that it does not "
                 "allocate"
               : NULL;
}

static void write_driver(struct stfi_file *file, const struct stfi_run *run, uint32_t opening) {
    const struct stfi_op *ops = run->job->plan->ops;
    PRINT("  the region of ");
    write_task(file, run, ops[opening].task);
    PRINT(" is host-driven: ");
    for (int blames_captures = 0; blames_captures < 2; blames_captures++) {
        for (uint32_t op = opening; op < stfi_region_end(ops, opening); op++) {
            const char *reason = unfit_because(&ops[op], blames_captures);
            if (!reason)
                continue;
            write_task(file, run, ops[op].task);
            PRINT(" %s.\n", reason);
            return;
        }
    }
    PRINT("CUDA refuses the epoch's conditional nodes, or it is being checked.\n");
}

/* On other back ends, and on several devices, the host drives every region. */
static bool has_driven_regions(const struct stfi_run *run) {
    const struct stfi_dag *plan = run->job->plan;
    return run->storage->backend->kind == STF_GRAPH_BACKEND && !run->job->assignment &&
           plan->stretch_end != plan->op_count;
}

static void write_regions(struct stfi_file *file, const struct stfi_run *run) {
    const struct stfi_dag *plan = run->job->plan;
    for (uint32_t op = 0; has_driven_regions(run) && op < plan->op_count; op++)
        if (stfi_kind_opens_region(plan->ops[op].kind) && plan->ops[op].host_driven)
            write_driver(file, run, op);
    for (uint32_t task = 0; plan->notes && task < plan->task_count; task++) {
        if (plan->notes[task].loop)
            continue;
        write_region(file, run, task, "fused over time", plan->notes[task].against_blocking);
        write_region(file, run, task, "resident", plan->notes[task].separation);
    }
}

/* One structure gets other kernels when the optimiser's settings change. */
static uint64_t hash_of(struct stfi_key key, const struct stfi_loop_launch *launches,
                        size_t count) {
    uint64_t hash = stfi_hash_bytes(key.words, key.word_count * sizeof *key.words);
    for (size_t i = 0; i < count; i++)
        hash = stfi_hash_word(hash ^ (uintptr_t)launches[i].kernel);
    return hash;
}

static bool has_explained(const struct stfi_explanation *explanation, uint64_t hash) {
    const uint64_t *hashes = explanation->epochs.bytes;
    for (size_t i = explanation->epochs.size / sizeof hash; i-- > 0;)
        if (hashes[i] == hash)
            return true;
    return false;
}

stf_status stfi_explanation_add(struct stfi_explanation *explanation, struct stfi_file *file,
                                const struct stfi_run *run, struct stfi_error *error) {
    size_t count = 0;
    const struct stfi_loop_launch *launches = stfi_launches(run->job->plan, &count);
    const uint64_t hash = hash_of(run->job->key, launches, count);
    if ((count == 0 && !has_driven_regions(run)) || has_explained(explanation, hash))
        return STF_OK;
    if (!stfi_buffer_append(&explanation->epochs, &hash, sizeof hash))
        return stfi_fail_host_memory(error, "explaining");

    const uint32_t loops = run->job->plan->loop_count;
    PRINT("epoch %" PRIu64 ": %u loop%s in %zu kernel%s\n", run->number, loops, stfi_plural(loops),
          count, stfi_plural(count));
    write_regions(file, run);
    stf_status status = STF_OK;
    for (size_t i = 0; i < count && i < MOST_EXPLAINED && status == STF_OK; i++) {
        PRINT("  kernel %s\n", launches[i].kernel->program.kernel);
        write_loops(file, run, launches[i].task);
        write_grid(file, run, &launches[i]);
        write_code(file, &launches[i].kernel->program);
        status = write_source(explanation, file, launches[i].kernel, error);
    }
    if (count > MOST_EXPLAINED)
        PRINT("  and %zu more\n", count - MOST_EXPLAINED);
    return status;
}

/* The kernels keep their places, which number the sources. */
void stfi_explanation_forget(struct stfi_explanation *explanation) {
    explanation->epochs.size = 0;
    if (explanation->kernels.size != 0)
        memset(explanation->kernels.bytes, 0, explanation->kernels.size);
}

void stfi_explanation_clear(struct stfi_explanation *explanation) {
    stfi_buffer_free(&explanation->epochs);
    stfi_buffer_free(&explanation->kernels);
    stfi_buffer_free(&explanation->folder.buffer);
    *explanation = (struct stfi_explanation){0};
}
