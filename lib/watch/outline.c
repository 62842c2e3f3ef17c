#include "lib/watch/outline.h"

#include "lib/backend/spread.h"
#include "lib/watch/wording.h"

#include <stdarg.h>
#include <stdlib.h>

/* Running out of memory sets `failed`, which is checked once. */
struct writer {
    const struct stfi_run *run;
    struct stfi_outline *outline;
    bool failed;
};

STFI_PRINTF(2) static void add_text(struct writer *w, const char *format, ...) {
    char text[256];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    w->failed |= !stfi_buffer_append(&w->outline->text, text, strlen(text) + 1);
}

static const char *base_name(const char *file) {
    const char *slash = strrchr(file, '/');
    return slash ? slash + 1 : file;
}

static void add_name(struct writer *w, struct stfi_item *item, uint32_t task) {
    const char *name = stfi_run_site(w->run, task).name;
    if (name)
        add_text(w, "%.100s", name);
    else
        add_text(w, "task %u", task + 1);
    item->name_count++;
}

static void describe_task(struct writer *w, struct stfi_item *item, enum stfi_kind kind) {
    const stf_site site = stfi_run_site(w->run, item->task);
    if (kind == STFI_BLOCK_ELSE || kind == STFI_BLOCK_END) {
        add_text(w, "%s", kind == STFI_BLOCK_ELSE ? "else" : "end");
        item->name_count = 1;
    } else {
        add_name(w, item, item->task);
    }
    const struct stfi_spread *spread = w->run->job->spread;
    char device[32] = "";
    if (spread && item->role != STFI_ROLE_MARKER && kind != STFI_HOST_CALL)
        (void)snprintf(device, sizeof device, "%son device %u", site.file ? " " : "",
                       spread->tasks[item->task].device);
    if (site.file && item->role != STFI_ROLE_MARKER)
        add_text(w, "%.100s:%d%s", base_name(site.file), site.line, device);
    else
        add_text(w, "%s", device);
}

/* A resident kernel's first and last tasks are its block's markers. */
static void describe_fused(struct writer *w, struct stfi_item *item, const struct stfi_op *op) {
    const struct stfi_job *job = w->run->job;
    const bool resident = stfi_key_task(job->key, op->task_start).attributes.cooperative;
    for (uint32_t task = item->task; task != STFI_NONE; task = job->next_fused[task])
        if (!resident || (task != item->task && job->next_fused[task] != STFI_NONE))
            add_name(w, item, task);
    add_text(w, "%s", resident ? "one resident kernel" : "one fused kernel");
}

static void describe_fetch(struct writer *w, struct stfi_item *item, const struct stfi_op *op) {
    const struct stfi_access *fetch = stfi_run_fetch(w->run, op);
    const struct stfi_datum *whole = stfi_run_whole(w->run, fetch->datum);
    const char *name = whole->label.size != 0 ? whole->label.bytes : whole->site.name;
    const char *part = whole == stfi_run_datum(w->run, fetch->datum) ? "" : "a tile of ";
    const char *place = fetch->place == STFI_HOST ? "host" : "device";
    if (name || !whole->site.file)
        add_text(w, "copy %s%.100s to %s", part, name ? name : "data", place);
    else
        add_text(w, "copy %s%.100s:%d to %s", part, base_name(whole->site.file), whole->site.line,
                 place);
    item->name_count = 1;
    add_text(w, "%s", stfi_bytes_text(stfi_run_fetch_bytes(w->run, op)).text);
}

static enum stfi_role role_of(const struct stfi_job *job, const struct stfi_op *op) {
    if (stfi_kind_is_arena(op->kind))
        return STFI_ROLE_HIDDEN;
    if (op->kind == STFI_NOTHING)
        return stfi_op_joins(op) ? STFI_ROLE_JOIN : STFI_ROLE_EMPTY;
    if (stfi_kind_marks(op->kind))
        return STFI_ROLE_MARKER;
    if (stfi_kind_moves(op->kind))
        return stfi_op_fetches(op) ? STFI_ROLE_FETCH : STFI_ROLE_WRITE;
    if (op->kind != STFI_KERNEL)
        return op->kind == STFI_HOST_CALL ? STFI_ROLE_HOST : STFI_ROLE_STREAM;
    return stfi_job_is_fused(job, op->task) ? STFI_ROLE_FUSED : STFI_ROLE_KERNEL;
}

/* What is inserted before a block's first marker, after its last, or around its resident kernel,
 * runs outside the block. `follows` says that its task is a marker that came before it. */
static bool is_outside_block(const struct stfi_job *job, const struct stfi_op *op, bool follows) {
    const struct stfi_task task = stfi_key_task(job->key, op->task_start);
    if (!stfi_op_fetches(op) && role_of(job, op) != STFI_ROLE_JOIN)
        return false;
    if (stfi_job_is_fused(job, op->task))
        return task.attributes.cooperative;
    return follows ? task.kind == STFI_BLOCK_END : stfi_kind_opens(task.kind);
}

static void add_items(struct writer *w, const uint32_t *scopes) {
    const struct stfi_op *ops = w->run->job->plan->schedule.ops;
    uint32_t latest_marker = STFI_NONE;
    for (uint32_t i = 0; i < w->outline->item_count; i++) {
        struct stfi_item *item = &w->outline->items[i];
        *item = (struct stfi_item){.role = role_of(w->run->job, &ops[i]),
                                   .task = ops[i].task,
                                   .scope = scopes[ops[i].task],
                                   .text = w->outline->text.size};
        if (is_outside_block(w->run->job, &ops[i], latest_marker == item->task))
            item->scope = stfi_outline_scope(w->outline, item->scope)->parent;
        if (item->role == STFI_ROLE_MARKER)
            latest_marker = item->task;
        if (item->role == STFI_ROLE_FUSED)
            describe_fused(w, item, &ops[i]);
        else if (item->role == STFI_ROLE_FETCH)
            describe_fetch(w, item, &ops[i]);
        else if (item->role > STFI_ROLE_JOIN)
            describe_task(w, item, ops[i].kind);
        else
            add_text(w, "%s", "");
    }
}

bool stfi_outline_make(const struct stfi_run *run, struct stfi_outline *outline) {
    const uint32_t count = run->job->plan->schedule.op_count;
    *outline =
        (struct stfi_outline){.items = calloc(count, sizeof *outline->items), .item_count = count};
    uint32_t *scopes = calloc(run->epoch->task_count, sizeof *scopes);
    struct writer w = {run, outline, !outline->items || !scopes};
    w.failed = w.failed || !stfi_scopes_find(run, &outline->scopes, scopes);
    if (!w.failed)
        add_items(&w, scopes);
    free(scopes);
    if (w.failed)
        stfi_outline_free(outline);
    return !w.failed;
}

void stfi_outline_free(struct stfi_outline *outline) {
    free(outline->items);
    stfi_buffer_free(&outline->scopes);
    stfi_buffer_free(&outline->text);
    *outline = (struct stfi_outline){0};
}
