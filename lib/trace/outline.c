#include "lib/trace/outline.h"

#include "lib/exec/assignment.h"
#include "lib/trace/file.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* A section, by its serial number, or a region, by its opening task. */
struct level {
    bool is_region;
    uint64_t identity;
    uint32_t scope;
};

struct walk {
    const struct stfi_run *run;
    struct stfi_buffer *scopes;
    struct level levels[1 + STFI_MAX_SCOPE_DEPTH]; /* of the latest task */
    uint32_t depth;
    uint32_t reached; /* how many of them the task in hand is known to be in */
};

/* Goes one level further in. That is the latest task's if it can be, and otherwise a new scope. */
static bool descend(struct walk *walk, bool is_region, uint64_t identity, const char *name) {
    struct level *level = &walk->levels[walk->reached++];
    if (walk->reached <= walk->depth && level->is_region == is_region &&
        level->identity == identity)
        return true;
    const uint32_t number = (uint32_t)(walk->scopes->size / sizeof(struct stfi_scope));
    struct stfi_scope *scope = stfi_buffer_extend(walk->scopes, sizeof *scope);
    if (!scope)
        return false;
    scope->parent = level != walk->levels ? level[-1].scope : 0;
    scope->is_region = is_region;
    (void)snprintf(scope->name, sizeof scope->name, "%s", name ? name : "region");
    *level = (struct level){is_region, identity, number};
    walk->depth = walk->reached;
    return true;
}

static bool descend_sections(struct walk *walk, const struct stfi_section_path *path,
                             uint32_t *next, uint32_t end) {
    bool ok = true;
    for (; ok && *next < end; ++*next)
        ok = descend(walk, false, path->sections[*next]->serial, path->sections[*next]->name);
    return ok;
}

/* For each task that opens a region, counts the sections that are open from there to its end. */
static void count_sections_around(const struct stfi_run *run, const struct stfi_dag *recorded,
                                  uint32_t *by_task) {
    struct {
        uint32_t task;
        struct stfi_section_path path;
    } open[STFI_MAX_DEPTH];
    struct stfi_section_path path = {0};
    uint32_t depth = 0;
    for (uint32_t task = 0; task < run->epoch->task_count; task++) {
        stfi_sections_find(run->sections, run->epoch, task, &path);
        if (stfi_kind_opens_region(recorded->ops[task].kind)) {
            open[depth].task = task;
            open[depth++].path = path;
        } else if (recorded->ops[task].kind == STFI_REGION_END && depth != 0) {
            depth--;
            by_task[open[depth].task] = stfi_sections_shared(&open[depth].path, &path);
        }
    }
}

/* Appends the scopes, and sets each recorded task's. Returns false when out of memory. */
static bool scopes_find(const struct stfi_run *run, const struct stfi_dag *recorded,
                        struct stfi_buffer *scopes, uint32_t *by_task) {
    struct walk walk = {.run = run, .scopes = scopes};
    struct stfi_section_path path = {0};
    struct {
        uint32_t task, sections_around;
    } regions[STFI_MAX_DEPTH];
    uint32_t region_count = 0;
    count_sections_around(run, recorded, by_task);
    for (uint32_t task = 0; task < run->epoch->task_count; task++) {
        const enum stfi_kind kind = recorded->ops[task].kind;
        stfi_sections_find(run->sections, run->epoch, task, &path);
        if (stfi_kind_opens_region(kind)) {
            regions[region_count].task = task;
            regions[region_count++].sections_around = by_task[task];
        }
        uint32_t section = 0;
        walk.reached = 0;
        bool ok = descend(&walk, false, 0, "");
        for (uint32_t r = 0; ok && r < region_count; r++)
            ok = descend_sections(&walk, &path, &section, regions[r].sections_around) &&
                 descend(&walk, true, regions[r].task, stfi_run_site(run, regions[r].task).name);
        if (ok && !stfi_kind_is_marker(kind))
            ok = descend_sections(&walk, &path, &section, path.count);
        if (!ok)
            return false;
        walk.depth = walk.reached;
        by_task[task] = walk.levels[walk.depth - 1].scope;
        region_count -= kind == STFI_REGION_END && region_count != 0;
    }
    return true;
}

/* Running out of memory sets `failed`, which is checked once. */
struct outliner {
    const struct stfi_run *run;
    struct stfi_outline *outline;
    struct stfi_dag recorded; /* the tasks, before any pass */
    uint32_t *scopes;         /* by task */
    bool failed;
};

STFI_PRINTF(2) static void add_text(struct outliner *w, const char *format, ...) {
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

/* Starts a text with the scopes from inside `outer` down to `scope`. */
static void add_path(struct outliner *w, uint32_t outer, uint32_t scope) {
    uint32_t path[STFI_MAX_SCOPE_DEPTH];
    uint32_t depth = 0;
    for (; scope > outer; scope = stfi_outline_scope(w->outline, scope)->parent)
        path[depth++] = scope;
    while (depth-- > 0) {
        const char *name = stfi_outline_scope(w->outline, path[depth])->name;
        w->failed |= !stfi_buffer_append(&w->outline->text, name, strlen(name)) ||
                     !stfi_buffer_append(&w->outline->text, " / ", 3);
    }
}

static void add_name(struct outliner *w, struct stfi_item *item, uint32_t task) {
    add_path(w, item->scope, w->scopes[task]);
    const char *name = stfi_run_site(w->run, task).name;
    if (name)
        add_text(w, "%.100s", name);
    else
        add_text(w, "task %u", task + 1);
    item->name_count++;
}

static void describe_task(struct outliner *w, struct stfi_item *item, enum stfi_kind kind) {
    const stf_site site = stfi_run_site(w->run, item->task);
    if (kind == STFI_REGION_ELSE || kind == STFI_REGION_END) {
        add_text(w, "%s", kind == STFI_REGION_ELSE ? "else" : "end");
        item->name_count = 1;
    } else {
        add_name(w, item, item->task);
    }
    const struct stfi_assignment *assignment = w->run->job->assignment;
    char device[32] = "";
    if (assignment && item->role != STFI_ROLE_MARKER && kind != STFI_HOST_CALL)
        (void)snprintf(device, sizeof device, "%son device %u", site.file ? " " : "",
                       assignment->tasks.ops[item->task].device);
    if (site.file && item->role != STFI_ROLE_MARKER)
        add_text(w, "%.100s:%d%s", base_name(site.file), site.line, device);
    else
        add_text(w, "%s", device);
}

/* A resident kernel's first and last tasks are its region's markers. */
static void describe_fused(struct outliner *w, struct stfi_item *item, const struct stfi_op *op) {
    const struct stfi_dag *plan = w->run->job->plan;
    const bool resident = op->attributes.cooperative;
    for (uint32_t task = item->task; task != STFI_NONE; task = stfi_next_in_kernel(plan, task))
        if (!resident || (task != item->task && stfi_next_in_kernel(plan, task) != STFI_NONE))
            add_name(w, item, task);
    add_text(w, "%s", resident ? "one resident kernel" : "one fused kernel");
}

static void describe_fetch(struct outliner *w, struct stfi_item *item, const struct stfi_op *op) {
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
    if (stfi_kind_is_marker(op->kind))
        return STFI_ROLE_MARKER;
    if (stfi_kind_is_transfer(op->kind))
        return stfi_kind_is_fetch(op->kind) ? STFI_ROLE_FETCH : STFI_ROLE_WRITE;
    if (op->kind != STFI_KERNEL)
        return op->kind == STFI_HOST_CALL ? STFI_ROLE_HOST : STFI_ROLE_STREAM;
    return stfi_job_is_fused(job, op->task) ? STFI_ROLE_FUSED : STFI_ROLE_KERNEL;
}

/* What is inserted before a region's first marker, after its last, or around its resident kernel,
 * runs outside the region. `follows` says that its task is a marker that came before it. */
static bool is_outside_region(const struct outliner *w, const struct stfi_op *op, bool follows) {
    const enum stfi_kind kind = w->recorded.ops[op->task].kind;
    if (!stfi_kind_is_fetch(op->kind) && !stfi_op_joins(op))
        return false;
    return follows ? kind == STFI_REGION_END : stfi_kind_opens_region(kind);
}

/* The innermost scope that holds the task, and all that follow it in its kernel. */
static uint32_t scope_of(const struct outliner *w, uint32_t task) {
    uint32_t scope = w->scopes[task];
    while ((task = stfi_next_in_kernel(w->run->job->plan, task)) != STFI_NONE)
        for (uint32_t other = w->scopes[task]; other != scope;) {
            uint32_t *later = other > scope ? &other : &scope;
            *later = stfi_outline_scope(w->outline, *later)->parent;
        }
    return scope;
}

static void add_items(struct outliner *w) {
    const struct stfi_op *ops = w->run->job->plan->ops;
    uint32_t latest_marker = STFI_NONE;
    for (uint32_t i = 0; i < w->outline->item_count; i++) {
        struct stfi_item *item = &w->outline->items[i];
        *item = (struct stfi_item){.role = role_of(w->run->job, &ops[i]),
                                   .task = ops[i].task,
                                   .scope = scope_of(w, ops[i].task),
                                   .text = w->outline->text.size};
        if (is_outside_region(w, &ops[i], latest_marker == item->task))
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
    const uint32_t count = run->job->plan->op_count;
    *outline =
        (struct stfi_outline){.items = calloc(count, sizeof *outline->items), .item_count = count};
    struct outliner w = {.run = run, .outline = outline};
    w.scopes = calloc(run->epoch->task_count, sizeof *w.scopes);
    w.failed = !outline->items || !w.scopes || !stfi_key_decode(run->job->key, &w.recorded) ||
               !scopes_find(run, &w.recorded, &outline->scopes, w.scopes);
    if (!w.failed)
        add_items(&w);
    free(w.scopes);
    stfi_dag_free(&w.recorded);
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
