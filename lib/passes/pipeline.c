#include "lib/base/process.h"
#include "lib/ir/dependences.h"
#include "lib/passes/passes.h"

#include <stdio.h>
#include <stdlib.h>

static stf_status find_dependences(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    return stfi_pass_result(stfi_find_dependences(dag, &dag->edges), options);
}

/* Each operation follows the one before it, which keeps every dependence. */
static stf_status line_up(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    if (!stfi_edges_init(&dag->edges, dag->op_count, dag->op_count))
        return stfi_pass_result(false, options);
    for (uint32_t op = 0; op < dag->op_count; op++)
        dag->edges.from[op] = dag->edges.start[op + 1] = op;
    dag->runs_in_order = true;
    return STF_OK;
}

static stf_status prune(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    return stfi_pass_result(stfi_edges_prune(&dag->edges), options);
}

enum {
    STREAMS = 1 << STFI_FOR_STREAMS,
    GRAPH = 1 << STFI_FOR_GRAPH,
    IN_ORDER = 1 << STFI_FOR_IN_ORDER,
    ONE_DEVICE = STREAMS | GRAPH | IN_ORDER,
    DEVICES = 1 << STFI_FOR_DEVICES,
    ANY = ONE_DEVICE | DEVICES | 1 << STFI_FOR_SERIAL
};

/* Every pass, in order. */
static const struct pass {
    const char *name;
    stfi_pass *run;
    unsigned targets;
    unsigned public_switch; /* the stf_pass that turns it off, if one does */
} passes[] = {
    {"decode", NULL, ANY, 0},

    /* Which loops share a kernel. */
    {"fates", stfi_pass_fates, ONE_DEVICE, STF_PASS_FUSE},
    {"stencils", stfi_pass_stencils, ONE_DEVICE, STF_PASS_FUSE},
    {"hoist", stfi_pass_hoist, DEVICES, STF_PASS_FUSE},
    {"group", stfi_pass_group, ONE_DEVICE | DEVICES, 0},
    {"phases", stfi_pass_phases, ONE_DEVICE, STF_PASS_PHASES},
    {"resident", stfi_pass_resident, ONE_DEVICE, STF_PASS_RESIDENT},

    /* From loops to kernels. */
    {"liveness", stfi_pass_liveness, ONE_DEVICE, STF_PASS_REGISTERS},
    {"compile", stfi_pass_compile, ANY, 0},
    {"fuse", stfi_pass_fuse, ANY, 0},

    /* What makes the epoch right. */
    {"copies", stfi_pass_copies, ANY, 0},
    {"spill", stfi_pass_spill, ANY, 0},
    {"regions", stfi_pass_regions, ANY, 0},
    {"dependences", find_dependences, ANY & ~IN_ORDER, 0},
    {"line", line_up, IN_ORDER, 0},
    {"memory", stfi_pass_memory, ANY, 0},
    {"prune", prune, ANY & ~IN_ORDER, 0},

    /* What suits it to its target. */
    {"priorities", stfi_pass_priorities, GRAPH, STF_PASS_PRIORITIES},
    {"chains", stfi_pass_chains, GRAPH, STF_PASS_LANES},
    {"width", stfi_pass_width, GRAPH, 0},
    {"captures", stfi_pass_captures, GRAPH, 0},
    {"overlap", stfi_pass_overlap, GRAPH, STF_PASS_OVERLAP},
    {"fills", stfi_pass_fills, GRAPH, STF_PASS_FILLS},
    {"streams", stfi_pass_streams, STREAMS, 0},
};

enum { PASS_COUNT = sizeof passes / sizeof *passes };

/* In one write, so that the graphs of several threads do not mix. */
static stf_status print(const struct stfi_dag *dag, const struct pass *pass,
                        const struct stfi_pass_options *options) {
    struct stfi_text text = {0};
    stfi_text_print(&text, "stf: the task graph after %s\n", pass->name);
    stfi_dag_print(dag, &text);
    if (!text.failed)
        (void)fputs(text.buffer.bytes, stderr);
    stfi_buffer_free(&text.buffer);
    return stfi_pass_result(!text.failed, options);
}

static stf_status run(struct stfi_dag *dag, const struct pass *pass,
                      const struct stfi_pass_options *options) {
    const struct stfi_pass_settings settings = options->settings;
    if (!(pass->targets >> options->target & 1) || (settings.passes_off & pass->public_switch))
        return STF_OK;
    stf_status status = pass->run ? pass->run(dag, options) : STF_OK;
    if (status == STF_OK && settings.verifies) {
        status = stfi_dag_verify(dag, options->error);
        if (status != STF_OK)
            stfi_error_prefix(options->error, "stf has a bug: after its pass '%s'", pass->name);
    }
    if (status == STF_OK && (settings.print_after >> (pass - passes) & 1))
        status = print(dag, pass, options);
    return status;
}

stf_status stfi_plan_make_through(struct stfi_key key, const struct stfi_pass_options *options,
                                  const char *last_pass, struct stfi_dag *dag) {
    stf_status status = stfi_pass_result(stfi_key_decode(key, dag), options);
    for (const struct pass *pass = passes; status == STF_OK && pass < passes + PASS_COUNT; pass++) {
        status = run(dag, pass, options);
        if (last_pass && strcmp(pass->name, last_pass) == 0)
            break;
    }
    if (status != STF_OK)
        stfi_dag_free(dag);
    return status;
}

stf_status stfi_plan_make(struct stfi_key key, const struct stfi_pass_options *options,
                          struct stfi_dag *plan) {
    return stfi_plan_make_through(key, options, NULL, plan);
}

/* Reads a list of names, with commas between, as bits by their positions. `all` sets `every`. */
static stf_status read_names(const char *variable, const char *const *names, size_t count,
                             unsigned every, unsigned *bits, struct stfi_error *error) {
    for (const char *next = getenv(variable); next && *next != '\0';) {
        const size_t length = strcspn(next, ", ");
        unsigned named = length == 3 && strncmp(next, "all", 3) == 0 ? every : 0;
        for (size_t i = 0; i < count; i++)
            named |= (unsigned)(strlen(names[i]) == length && !strncmp(names[i], next, length))
                     << i;
        if (named == 0 && length != 0) {
            stfi_error_set(error, STF_ERROR_INVALID_ARGUMENT, "%s names '%.*s', and takes %s",
                           variable, length < 40 ? (int)length : 40, next, names[0]);
            for (size_t i = 1; i < count; i++)
                stfi_error_append(error, ", %s", names[i]);
            stfi_error_append(error, " or all, with commas between");
            return STF_ERROR_INVALID_ARGUMENT;
        }
        *bits |= named;
        next += length + (next[length] != '\0');
    }
    return STF_OK;
}

stf_status stfi_pass_settings_read(struct stfi_pass_settings *settings, struct stfi_error *error) {
    /* In the order of the bits of enum stf_pass. */
    static const char *const switches[] = {
        "fuse",       "registers", "fold",  "resident", "lanes",   "overlap", "fills",
        "priorities", "phases",    "batch", "shapes",   "reverse", "stencils"};
    const char *names[PASS_COUNT];
    for (size_t i = 0; i < PASS_COUNT; i++)
        names[i] = passes[i].name;
    *settings = (struct stfi_pass_settings){0};
    bool at_once = false; /* loops always are */
    stf_status status = stfi_read_switch("STF_FUSION", "at-once", "when-it-pays", &at_once, error);
    if (status == STF_OK)
        status = stfi_read_switch("STF_TIME_ALL", "on", "off", &settings->times_all, error);
    if (status == STF_OK)
        status = stfi_read_switch("STF_VERIFY_PASSES", "on", "off", &settings->verifies, error);
    if (status == STF_OK)
        status = read_names("STF_PASSES_OFF", switches, sizeof switches / sizeof *switches,
                            STF_PASS_ALL, &settings->passes_off, error);
    if (status == STF_OK)
        status =
            read_names("STF_PRINT_AFTER", names, PASS_COUNT, ~0U, &settings->print_after, error);
    return status;
}
