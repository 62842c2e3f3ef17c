/* Large epochs that are watched. */
#include "watch/reports.h"
#include "workloads.h"

#include <stdio.h>
#include <unistd.h>

/* A process never writes one file twice, so each run has its own. */
struct file_name {
    char text[32];
};

static struct file_name new_file_name(void) {
    static unsigned count;
    struct file_name name;
    snprintf(name.text, sizeof name.text, "report-%u", count++);
    return name;
}

/* Each step has a section, a label and a datum of its own, and needs a copy. */
static void run_named_steps(stf_context *ctx, size_t n) {
    const stf_data total = create_ramp(ctx, 1, 0);
    for (size_t i = 0; i < n; i++) {
        char name[32];
        snprintf(name, sizeof name, "step %zu", i);
        assert_ok(ctx, stf_section_push(ctx, name));
        NAMED(ctx, name);
        accumulate(ctx, total, labelled(ctx, create_ramp(ctx, 1, 1), name));
        assert_ok(ctx, stf_section_pop(ctx));
    }
    assert_int_equal(read_word(ctx, total), n);
    note_heap(); /* reading the reports ends the context */
}

void drawn_and_traced(struct fixture *f, size_t n) {
    const struct file_name dot = new_file_name();
    const struct file_name trace = new_file_name();
    const struct file_name summary = new_file_name();
    run_named_steps(WATCH(f, .dot = path_of(dot.text), .trace = path_of(trace.text),
                          .summary = path_of(summary.text)),
                    n);
    char tasks[32];
    snprintf(tasks, sizeof tasks, " %zu tasks", n);
    assert_contains(finish_report(f, dot.text), tasks);
    assert_contains(read_report(f, summary.text), tasks);
    assert_true(count_in(read_report(f, trace.text), "\"step ") >= n);
    assert_int_equal(unlink(path_of(trace.text)), 0); /* it is large */
}

void checked_tasks(struct fixture *f, size_t n) {
    const struct file_name outputs = new_file_name();
    run_named_steps(WATCH(f, .outputs = path_of(outputs.text)), n);
    assert_int_equal(count_in(finish_report(f, outputs.text), "'step "), n);
}

/* A header, a line for each step, and an ending. */
void measured_tasks(struct fixture *f, size_t n) {
    assert_ok(f->ctx, stf_costs_measure(f->ctx, true));
    run_named_steps(f->ctx, n);
    assert_ok(f->ctx, stf_costs_save(f->ctx, path_of("costs")));
    assert_int_equal(count_in(read_report(f, "costs"), "\n"), n + 2);
}
