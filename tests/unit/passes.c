/* Each pass on a small task graph, against the text that the graph must print as afterwards. */
#include "keys.h"

#include "lib/base/size.h"
#include "lib/ir/kernel.h"
#include "lib/loop/description.h"
#include "lib/passes/passes.h"
#include "support/fixture.h"

enum { IN = STFI_READS, OUT = STFI_WRITES, INOUT = IN | OUT, BYTES = 1024 };

static const struct stfi_pass_options for_graph = {.target = STFI_FOR_GRAPH};

static void drop_plain_data(char *text) {
    static const char plain[] = ": valid=device\n";
    for (char *end; (end = strstr(text, plain));) {
        char *start = end;
        while (*start != 'd')
            start--;
        memmove(start, end + strlen(plain), strlen(end + strlen(plain)) + 1);
    }
}

/* The text leaves out data that are simply valid on the device. NULL options are for_graph. */
static void expect_of(struct stfi_key key, const char *pass,
                      const struct stfi_pass_options *options, const char *expected) {
    struct stfi_dag dag = plan_through(key, options ? *options : for_graph, pass);
    struct stfi_text text = {0};
    stfi_dag_print(&dag, &text);
    assert_false(text.failed);
    drop_plain_data(text.buffer.bytes);
    if (strcmp(text.buffer.bytes, expected) != 0)
        fail_msg("after %s:\n%s", pass, (const char *)text.buffer.bytes);
    stfi_buffer_free(&text.buffer);
    stfi_dag_free(&dag);
}

static void expect(const char *pass, const struct stfi_pass_options *options,
                   const char *expected) {
    expect_of(key_end(), pass, options, expected);
}

/* Starts a key with so many data that are valid on the device. */
static void begin(unsigned count) {
    key_begin();
    while (count-- > 0)
        key_datum(STFI_AT(STFI_DEVICE));
}

static void task(enum stfi_kind kind, unsigned mode, uint32_t datum) {
    key_task(kind, false);
    key_arg(mode, datum);
}

/* An opening marker, or the end of a repeat. */
static void marker(enum stfi_kind kind, uint32_t index) {
    key_task(kind, false);
    key_arg(0, 8);
    key_arg(0, 8);
    key_arg(OUT, index);
    key_arg(0, 8);
}

/* Loops that read one datum and write another. */

enum loop { MAP, GATHER, SUM, ITERATE, ITERATE_EACH, NEAR, LOOPS };

static const struct stfi_description *description_of(enum loop which) {
    static const stf_param_kind kinds[LOOPS][2] = {
        [MAP] = {STF_PARAM_EACH_IN, STF_PARAM_EACH_OUT},
        [GATHER] = {STF_PARAM_IN, STF_PARAM_EACH_OUT},
        [SUM] = {STF_PARAM_EACH_IN, STF_PARAM_SUM},
        [ITERATE] = {STF_PARAM_IN, STF_PARAM_EACH_OUT},
        [ITERATE_EACH] = {STF_PARAM_EACH_IN, STF_PARAM_EACH_OUT},
        [NEAR] = {STF_PARAM_NEAR, STF_PARAM_EACH_OUT}};
    static stf_param params[LOOPS][2];
    static stf_loop loops[LOOPS];
    static struct stfi_description descriptions[LOOPS];
    for (int n = 0; n < 2; n++)
        params[which][n] = (stf_param){
            .kind = kinds[which][n], .name = n == 0 ? "x" : "y", .type = "float", .size = 4};
    params[which][0].reserved[0] = which == NEAR ? STF_REACH(1) : 0;
    loops[which].source =
        (stf_loop_source){.site.name = which == SUM ? "sum\nall" : NULL,
                          .indices = "i",
                          .params = params[which],
                          .param_count = 2,
                          .body = which == ITERATE || which == ITERATE_EACH ? "for (;;) {}" : "{}"};
    struct stfi_error error;
    assert_int_equal(stfi_describe_loop(&loops[which], &descriptions[which], &error), STF_OK);
    return &descriptions[which];
}

/* Boxes below these are of medium size. */
enum { POINT = 3, TINY, OTHER_TINY, LARGE };

static void loop(enum loop which, uint32_t box, uint32_t in, uint32_t out) {
    const struct stfi_description *description = description_of(which);
    key_loop((struct stfi_loop_traits){.description = description,
                                       .box = box,
                                       .size = box == LARGE   ? STFI_LARGE
                                               : box >= POINT ? STFI_TINY
                                                              : STFI_MEDIUM,
                                       .one_point = box == POINT,
                                       .scalars_only = box == POINT,
                                       .span_class =
                                           which == NEAR ? (uint8_t)stfi_size_class(1 << 26) : 0,
                                       .geometry = which == NEAR ? STFI_FILLS_DATA : 0});
    key_arg(IN, in);
    key_arg(OUT, out);
    key_arg(0, (uint32_t)stfi_frame_size(description));
    if (which == SUM)
        key_arg(OUT, key_temporary(256));
}

/* What the compiler says of a single loop's kernel, and of any other. */
static struct stfi_code_facts single_facts, fused_facts;
static int compiles;

static stf_status compile(struct stfi_program *const *programs, size_t count, int capability,
                          struct stfi_error *error) {
    (void)capability, (void)error;
    compiles += (int)count;
    for (size_t i = 0; i < count; i++)
        programs[i]->facts = strstr(programs[i]->kernel, "stf_loop_") ? single_facts : fused_facts;
    return STF_OK;
}

static stf_status load(void *user, struct stfi_generated *kernel) {
    (void)user;
    kernel->handle = kernel;
    kernel->occupancy = (struct stfi_occupancy){.threads = 256, .blocks = 16};
    return STF_OK;
}

static void expect_compiled(const char *pass, int kernels, const char *expected) {
    struct stfi_kernel_table table = {0};
    compiles = 0;
    expect(pass,
           &(struct stfi_pass_options){.target = STFI_FOR_GRAPH,
                                       .compiler = {&table, 90, compile, load, NULL}},
           expected);
    assert_int_equal(compiles, kernels);
    stfi_kernel_table_clear(&table);
    single_facts = fused_facts = (struct stfi_code_facts){0};
}

#define UNIT(name) static void name(__attribute__((unused)) void **state)

UNIT(decoding_names_every_operand) {
    begin(1);
    key_datum(STFI_STATE_TOKEN | STFI_STATE_EMPTY);
    task(STFI_HOST_CALL, INOUT, 0);
    key_arg(0, 4);
    key_arg(IN, 1);
    loop(SUM, 1, 0, key_temporary(4));
    expect("decode", NULL,
           "d1: token\n"
           "d2: temporary bytes=256\n"
           "d3: temporary bytes=256\n"
           "0: t1 host (inout d0, value, in d1)\n"
           "1: t2 loop sum_all box=1 (each-in d0, reduce-out d2, value, out d3)\n");
}

UNIT(loops_over_one_box_join_past_an_unrelated_task) {
    begin(4);
    loop(MAP, 1, 0, 1);
    key_kernel(STFI_NONE, 3);
    loop(MAP, 1, 1, 2);
    expect("group", NULL,
           "0: t1 loop box=1 (each-in d0, each-out d1, value)\n"
           "1: t3 loop box=1 (each-in d1, each-out d2, value) joins\n"
           "2: t2 kernel (out d3)\n");
}

UNIT(a_loop_is_hoisted_as_far_as_its_dependences_allow) {
    begin(6);
    loop(MAP, 1, 0, 1);
    loop(MAP, 2, 2, 3);
    loop(MAP, 1, 1, 4);
    loop(MAP, 2, 3, 5);
    loop(MAP, 1, 5, 0);
    expect("hoist", &(struct stfi_pass_options){.target = STFI_FOR_DEVICES},
           "0: t1 loop box=1 (each-in d0, each-out d1, value)\n"
           "1: t3 loop box=1 (each-in d1, each-out d4, value)\n"
           "2: t2 loop box=2 (each-in d2, each-out d3, value)\n"
           "3: t4 loop box=2 (each-in d3, each-out d5, value)\n"
           "4: t5 loop box=1 (each-in d5, each-out d0, value)\n");
}

UNIT(a_loop_stays_apart_from_what_other_points_wrote) {
    begin(4);
    loop(MAP, 1, 0, 1);
    loop(GATHER, 1, 1, 2);
    loop(MAP, 2, 2, 3);
    expect("group", NULL,
           "0: t1 loop box=1 (each-in d0, each-out d1, value)\n"
           "1: t2 loop box=1 (in d1, each-out d2, value)\n"
           "2: t3 loop box=2 (each-in d2, each-out d3, value)\n");
}

UNIT(a_task_between_two_loops_keeps_them_apart) {
    begin(4);
    loop(MAP, 1, 0, 1);
    key_kernel(1, 2);
    loop(MAP, 1, 2, 3);
    expect("group", NULL,
           "0: t1 loop box=1 (each-in d0, each-out d1, value)\n"
           "1: t2 kernel (in d1, out d2)\n"
           "2: t3 loop box=1 (each-in d2, each-out d3, value)\n");
}

UNIT(a_loop_of_one_point_folds_into_the_reduction_before_it) {
    begin(3);
    loop(SUM, 1, 0, 1);
    loop(MAP, POINT, 1, 2);
    expect("group", NULL,
           "d3: temporary bytes=256\n"
           "0: t1 loop sum_all box=1 (each-in d0, reduce-out d1, value, out d3)\n"
           "1: t2 loop box=3 (each-in d1, each-out d2, value) folds\n");
}

UNIT(a_repeat_of_loops_becomes_resident) {
    begin(3);
    marker(STFI_REGION_REPEAT, 2);
    loop(GATHER, TINY, 0, 1);
    loop(GATHER, TINY, 1, 0);
    marker(STFI_REGION_END, 2);
    expect("resident", NULL,
           "0: t1 repeat (value, value, out d2, value)\n"
           "1:   t2 loop box=4 (in d0, each-out d1, value) follows\n"
           "2:   t3 loop box=4 (in d1, each-out d0, value) phase\n"
           "3: t4 end (value, value, out d2, value) follows\n");
    expect_compiled(
        "fuse", 1,
        "0: t1 kernel (inout d0, inout d1, out d2, value, value) fuses t1 t2 t3 t4 cooperative\n");
}

UNIT(a_repeat_with_a_plain_kernel_does_not) {
    begin(3);
    marker(STFI_REGION_REPEAT, 2);
    loop(MAP, 1, 0, 1);
    key_kernel(1, 0);
    marker(STFI_REGION_END, 2);
    expect("resident", NULL,
           "0: t1 repeat (value, value, out d2, value)\n"
           "1:   t2 loop box=1 (each-in d0, each-out d1, value)\n"
           "2:   t3 kernel (in d1, out d0)\n"
           "3: t4 end (value, value, out d2, value)\n");
}

UNIT(fusing_keeps_a_temporary_in_registers) {
    begin(2);
    const uint32_t between = key_temporary(BYTES);
    loop(MAP, 1, 0, between);
    loop(MAP, 1, between, 1);
    expect_compiled("fuse", 1,
                    "d2: empty\n"
                    "0: t1 kernel (in d0, out d1, value) fuses t1 t2\n");
}

UNIT(a_temporary_that_a_later_task_reads_is_stored) {
    begin(2);
    const uint32_t between = key_temporary(BYTES);
    loop(MAP, 1, 0, between);
    loop(MAP, 1, between, 1);
    key_kernel(between, 0);
    expect_compiled("fuse", 1,
                    "d2: temporary bytes=1024\n"
                    "0: t1 kernel (in d0, out d2, out d1, value) fuses t1 t2\n"
                    "1: t3 kernel (in d2, out d0)\n");
}

UNIT(sweeps_that_gain_nothing_from_barriers_stay_kernels) {
    begin(3);
    marker(STFI_REGION_REPEAT, 2);
    loop(GATHER, 1, 0, 1);
    loop(GATHER, 1, 1, 0);
    marker(STFI_REGION_END, 2);
    expect_compiled("compile", 1,
                    "0: t1 repeat (value, value, out d2, value)\n"
                    "1:   t2 loop box=1 (in d0, each-out d1, value)\n"
                    "2:   t3 loop box=1 (in d1, each-out d0, value)\n"
                    "3: t4 end (value, value, out d2, value)\n");
}

UNIT(long_bodies_over_a_small_box_stay_side_by_side) {
    begin(5);
    loop(ITERATE, 1, 0, 1);
    loop(ITERATE, 1, 0, 2);
    loop(ITERATE, LARGE, 0, 3);
    loop(ITERATE, LARGE, 0, 4);
    key_kernel(3, 0);
    expect("group", NULL,
           "0: t1 loop box=1 (in d0, each-out d1, value)\n"
           "1: t2 loop box=1 (in d0, each-out d2, value)\n"
           "2: t3 loop box=6 (in d0, each-out d3, value)\n"
           "3: t4 loop box=6 (in d0, each-out d4, value) joins\n"
           "4: t5 kernel (in d3, out d0)\n");
}

UNIT(a_long_body_joins_only_one_that_it_would_wait_for) {
    begin(5);
    loop(ITERATE_EACH, 1, 0, 1);
    loop(MAP, 1, 1, 2);
    loop(ITERATE_EACH, 1, 2, 3);
    loop(ITERATE_EACH, 1, 1, 4);
    expect("group", NULL,
           "0: t1 loop box=1 (each-in d0, each-out d1, value)\n"
           "1: t2 loop box=1 (each-in d1, each-out d2, value) joins\n"
           "2: t3 loop box=1 (each-in d2, each-out d3, value) joins\n"
           "3: t4 loop box=1 (each-in d1, each-out d4, value)\n");
}

UNIT(a_value_dies_only_if_a_loop_overwrites_it_before_any_marker) {
    begin(5);
    loop(MAP, 1, 0, 1);
    loop(MAP, 1, 1, 2);
    key_kernel(2, 0);
    loop(MAP, 1, 0, 1);
    loop(MAP, 1, 1, 3);
    marker(STFI_REGION_REPEAT, 4);
    loop(MAP, 1, 3, 1);
    key_kernel(1, 3);
    marker(STFI_REGION_END, 4);
    expect("liveness", NULL,
           "0: t1 loop box=1 (each-in d0, each-out d1, value)\n"
           "1: t2 loop box=1 (each-in d1 dies, each-out d2, value) joins\n"
           "2: t3 kernel (in d2, out d0)\n"
           "3: t4 loop box=1 (each-in d0, each-out d1, value)\n"
           "4: t5 loop box=1 (each-in d1, each-out d3, value) joins\n"
           "5: t6 repeat (value, value, out d4, value)\n"
           "6:   t7 loop box=1 (each-in d3, each-out d1, value)\n"
           "7:   t8 kernel (in d1, out d3)\n"
           "8: t9 end (value, value, out d4, value)\n");
}

UNIT(a_stencil_joins_its_producer_but_not_a_reduction) {
    begin(4);
    loop(MAP, LARGE, 0, 1);
    loop(NEAR, LARGE, 1, 2);
    loop(SUM, LARGE, 2, 3);
    expect("stencils", NULL,
           "d4: temporary bytes=256\n"
           "0: t1 loop box=6 (each-in d0, each-out d1, value) depth=1 cells=4 rows=1 warps=1\n"
           "1: t2 loop box=6 (near-in d1, each-out d2, value) stencil\n"
           "2: t3 loop sum_all box=6 (each-in d2, reduce-out d3, value, out d4)\n");
}

static void tiny_chain(void) {
    begin(5);
    loop(GATHER, TINY, 0, 1);
    loop(GATHER, OTHER_TINY, 1, 2);
    loop(MAP, OTHER_TINY, 2, 3);
    loop(GATHER, TINY, 4, 4);
    key_kernel(3, 0);
}

UNIT(tiny_loops_that_depend_on_each_other_become_phases) {
    tiny_chain();
    expect("phases", NULL,
           "0: t1 loop box=4 (in d0, each-out d1, value)\n"
           "1: t2 loop box=5 (in d1, each-out d2, value) phase\n"
           "2: t3 loop box=5 (each-in d2, each-out d3, value) joins\n"
           "3: t4 loop box=4 (in d4, each-out d4, value)\n"
           "4: t5 kernel (in d3, out d0)\n");
}

UNIT(phases_that_are_too_long_come_apart_by_one_level) {
    tiny_chain();
    fused_facts.instructions = 5000;
    expect_compiled("compile", 3,
                    "0: t1 loop box=4 (in d0, each-out d1, value)\n"
                    "1: t2 loop box=5 (in d1, each-out d2, value)\n"
                    "2: t3 loop box=5 (each-in d2, each-out d3, value) joins\n"
                    "3: t4 loop box=4 (in d4, each-out d4, value)\n"
                    "4: t5 kernel (in d3, out d0)\n");
}

UNIT(registers_rule_a_fused_kernel_out) {
    begin(3);
    loop(MAP, 1, 0, 1);
    loop(MAP, 1, 1, 2);
    fused_facts.registers = 65;
    expect_compiled("compile", 2,
                    "0: t1 loop box=1 (each-in d0, each-out d1, value)\n"
                    "1: t2 loop box=1 (each-in d1, each-out d2, value)\n");
}

UNIT(only_a_light_kernel_over_a_large_box_is_batched) {
    begin(3);
    loop(MAP, LARGE, 0, 1);
    loop(GATHER, 1, 1, 2);
    for (int i = 0; i < 3; i++)
        key_kernel(2, 0);
    single_facts = (struct stfi_code_facts){.registers = 20, .instructions = 40};
    expect_compiled("compile", 3,
                    "0: t1 loop box=6 (each-in d0, each-out d1, value) batched\n"
                    "1: t2 loop box=1 (in d1, each-out d2, value)\n"
                    "2: t3 kernel (in d2, out d0)\n3: t4 kernel (in d2, out d0)\n4: t5 kernel (in "
                    "d2, out d0)\n");
}

UNIT(a_datum_is_fetched_once_for_each_place_that_lacks_it) {
    key_begin();
    key_datum(STFI_AT(STFI_HOST));
    task(STFI_KERNEL, IN, 0);
    task(STFI_KERNEL, INOUT, 0);
    task(STFI_HOST_CALL, IN, 0);
    task(STFI_HOST_CALL, IN, 0);
    expect("copies", NULL,
           "d0: valid=host\n"
           "0: fetch d0 to device\n"
           "1: t1 kernel (in d0)\n"
           "2: t2 kernel (inout d0)\n"
           "3: fetch d0 to host\n"
           "4: t3 host (in d0)\n"
           "5: t4 host (in d0)\n");
}

UNIT(the_host_drives_only_a_region_that_has_a_host_task) {
    begin(2);
    key_datum(STFI_STATE_TOKEN | STFI_STATE_EMPTY);
    for (int i = 0; i < 2; i++) {
        marker(STFI_REGION_REPEAT, 1);
        task(i == 0 ? STFI_KERNEL : STFI_HOST_CALL, INOUT, i == 0 ? 0 : 2);
        marker(STFI_REGION_END, 1);
    }
    expect("regions", NULL,
           "d2: token\n"
           "0: t1 repeat (value, value, out d1, value)\n"
           "1:   t2 kernel (inout d0)\n"
           "2: t3 end (value, value, out d1, value)\n"
           "3: t4 repeat (value, value, out d1, value) host-driven\n"
           "4:   t5 host (inout d2)\n"
           "5: t6 end (value, value, out d1, value) host-driven\n");
}

UNIT(pruning_drops_the_dependence_that_a_path_implies) {
    begin(3);
    key_kernel(STFI_NONE, 0);
    key_kernel(0, 1);
    key_kernel(1, 2);
    key_arg(IN, 0);
    expect("dependences", NULL,
           "0: t1 kernel (out d0)\n"
           "1: t2 kernel (in d0, out d1) after 0\n"
           "2: t3 kernel (in d1, out d2, in d0) after 1 0\n");
    expect("prune", NULL,
           "0: t1 kernel (out d0)\n"
           "1: t2 kernel (in d0, out d1) after 0\n"
           "2: t3 kernel (in d1, out d2, in d0) after 1\n");
}

UNIT(ordered_temporaries_share_memory) {
    key_begin();
    for (uint32_t i = 0; i < 3; i++)
        key_kernel(i == 0 ? STFI_NONE : i - 1, key_temporary(BYTES));
    expect("memory", NULL,
           "d0: temporary bytes=1024 offset=0\n"
           "d1: temporary bytes=1024 offset=1024\n"
           "d2: temporary bytes=1024 offset=0\n"
           "0: allocate\n"
           "1: t1 kernel (out d0) after 0\n"
           "2: t2 kernel (in d0, out d1) after 1 0\n"
           "3: t3 kernel (in d1, out d2) after 2 0\n"
           "4: free after 3 2 1\n");
}

/* d1 makes way for d2 after it has been stored, as d0 is needed sooner. */
UNIT(what_is_needed_last_spills) {
    key_begin();
    for (int i = 0; i < 3; i++)
        key_datum(STFI_AT(STFI_HOST));
    task(STFI_KERNEL, IN, 0);
    task(STFI_KERNEL, INOUT, 1);
    task(STFI_KERNEL, OUT, 2);
    task(STFI_KERNEL, IN, 0);
    task(STFI_KERNEL, INOUT, 1);
    expect_of(key_end_spilling(BYTES, 2 * (size_t)BYTES), "prune", NULL,
              "d0: valid=host spills\n"
              "d1: valid=host spills\n"
              "d2: valid=host spills\n"
              "0: fetch d0 to device bytes=0+1024 window=0\n"
              "1: t1 kernel (in d0) after 0\n"
              "2: fetch d1 to device bytes=0+1024 window=1024 after 0\n"
              "3: t2 kernel (inout d1) after 2\n"
              "4: fetch d1 to host bytes=0+1024 window=1024 after 3\n"
              "5: t3 kernel (out d2) after 4\n"
              "6: fetch d2 to host bytes=0+1024 window=1024 after 5\n"
              "7: t4 kernel (in d0) after 0\n"
              "8: fetch d1 to device bytes=0+1024 window=1024 after 6\n"
              "9: t5 kernel (inout d1) after 8\n"
              "10: fetch d1 to host bytes=0+1024 window=1024 after 9\n");
}

/* A chain of two kernels, beside so many single ones. */
static void chain_beside(uint32_t others) {
    begin(2 + others);
    key_kernel(STFI_NONE, 0);
    key_kernel(0, 1);
    for (uint32_t i = 0; i < others; i++)
        key_kernel(STFI_NONE, 2 + i);
}

UNIT(the_longest_path_is_urgent) {
    chain_beside(2);
    expect("priorities", NULL,
           "0: t1 kernel (out d0) urgent\n"
           "1: t2 kernel (in d0, out d1) urgent after 0\n"
           "2: t3 kernel (out d2)\n"
           "3: t4 kernel (out d3)\n");
}

UNIT(streams_follow_edges_and_signal_across) {
    chain_beside(1);
    key_kernel(1, 2);
    expect("streams", &(struct stfi_pass_options){.target = STFI_FOR_STREAMS},
           "0: t1 kernel (out d0) stream=0\n"
           "1: t2 kernel (in d0, out d1) after 0 stream=0\n"
           "2: t3 kernel (out d2) stream=1 signals\n"
           "3: t4 kernel (in d1, out d2) after 1 2 stream=0\n");
}

UNIT(chaining_orders_what_shares_a_stream) {
    begin(0);
    for (int i = 0; i <= STFI_MAX_STREAMS; i++)
        key_kernel(STFI_NONE, STFI_NONE);
    expect("chains",
           &(struct stfi_pass_options){.target = STFI_FOR_GRAPH, .chains = STFI_FEW_CHAINS},
           "0: t1 kernel stream=0\n"
           "1: t2 kernel stream=1\n"
           "2: t3 kernel stream=2\n"
           "3: t4 kernel stream=3\n"
           "4: t5 kernel stream=4\n"
           "5: t6 kernel stream=5\n"
           "6: t7 kernel stream=6\n"
           "7: t8 kernel stream=7\n"
           "8: t9 kernel after 0 stream=0\n");
}

UNIT(unordered_stream_tasks_are_captured_on_different_streams) {
    begin(2);
    task(STFI_STREAM_PURE, INOUT, 0);
    task(STFI_STREAM_PURE, INOUT, 1);
    task(STFI_STREAM_PURE, INOUT, 1);
    expect("captures", NULL,
           "0: t1 pure-stream (inout d0)\n"
           "1: t2 pure-stream (inout d1) capture=1\n"
           "2: t3 pure-stream (inout d1) capture=1 after 1\n");
}

UNIT(only_a_kernel_that_awaits_may_overlap) {
    begin(3);
    key_kernel(STFI_NONE, 0);
    loop(MAP, 1, 0, 1);
    key_kernel(1, 2);
    expect("overlap", NULL,
           "0: t1 kernel (out d0)\n"
           "1: t2 loop box=1 (each-in d0, each-out d1, value) may-overlap after 0\n"
           "2: t3 kernel (in d1, out d2) after 1\n");
}

UNIT(a_memset_becomes_a_kernel) {
    begin(1);
    task(STFI_FILL_MEMSET, OUT, 0);
    key_arg(0, 4);
    expect("fills", NULL, "0: t1 fill (out d0, value)\n");
}

UNIT(a_resident_kernel_has_a_barrier_only_where_points_meet) {
    begin(4);
    marker(STFI_REGION_REPEAT, 3);
    loop(MAP, 1, 0, 1);
    loop(GATHER, 1, 1, 2);
    marker(STFI_REGION_END, 3);
    struct stfi_dag dag = plan_through(key_end(), for_graph, "group");
    struct stfi_kernel kernel;
    stfi_kernel_of_ops(&dag, 0, dag.op_count, &kernel);
    assert_true(
        stfi_kernel_schedule(&kernel, (struct stfi_schedule_options){.keeps_in_registers = true}));
    assert_int_equal(kernel.sweep_count, 2);
    assert_int_equal(kernel.sweeps[0].barriers, 0);
    assert_int_equal(kernel.sweeps[1].barriers, 1);
    assert_int_equal(kernel.last_barriers, 1);
    stfi_dag_free(&dag);
}

static void expect_broken(const struct stfi_dag *dag, const char *rule) {
    struct stfi_error error;
    assert_int_equal(stfi_dag_verify(dag, &error), STF_ERROR_INVALID_ARGUMENT);
    assert_contains(error.message, rule);
}

UNIT(the_verifier_names_the_rule_that_is_broken) {
    chain_beside(0);
    struct stfi_dag dag = plan_of(key_end());
    dag.edges.start[2] = 0;
    expect_broken(&dag, "operation 1: it may run beside");
    dag.operands[0].datum = 2;
    expect_broken(&dag, "operation 0: an operand is no datum");
    dag.operands[0].datum = 0;
    dag.ops[0].kind = STFI_REGION_END;
    dag.has_regions = true;
    expect_broken(&dag, "no region is open");
    stfi_dag_free(&dag);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decoding_names_every_operand),
        cmocka_unit_test(loops_over_one_box_join_past_an_unrelated_task),
        cmocka_unit_test(a_loop_is_hoisted_as_far_as_its_dependences_allow),
        cmocka_unit_test(a_loop_stays_apart_from_what_other_points_wrote),
        cmocka_unit_test(a_task_between_two_loops_keeps_them_apart),
        cmocka_unit_test(a_loop_of_one_point_folds_into_the_reduction_before_it),
        cmocka_unit_test(a_repeat_of_loops_becomes_resident),
        cmocka_unit_test(a_repeat_with_a_plain_kernel_does_not),
        cmocka_unit_test(fusing_keeps_a_temporary_in_registers),
        cmocka_unit_test(a_temporary_that_a_later_task_reads_is_stored),
        cmocka_unit_test(sweeps_that_gain_nothing_from_barriers_stay_kernels),
        cmocka_unit_test(long_bodies_over_a_small_box_stay_side_by_side),
        cmocka_unit_test(a_long_body_joins_only_one_that_it_would_wait_for),
        cmocka_unit_test(a_value_dies_only_if_a_loop_overwrites_it_before_any_marker),
        cmocka_unit_test(a_stencil_joins_its_producer_but_not_a_reduction),
        cmocka_unit_test(tiny_loops_that_depend_on_each_other_become_phases),
        cmocka_unit_test(phases_that_are_too_long_come_apart_by_one_level),
        cmocka_unit_test(registers_rule_a_fused_kernel_out),
        cmocka_unit_test(only_a_light_kernel_over_a_large_box_is_batched),
        cmocka_unit_test(a_datum_is_fetched_once_for_each_place_that_lacks_it),
        cmocka_unit_test(the_host_drives_only_a_region_that_has_a_host_task),
        cmocka_unit_test(pruning_drops_the_dependence_that_a_path_implies),
        cmocka_unit_test(ordered_temporaries_share_memory),
        cmocka_unit_test(what_is_needed_last_spills),
        cmocka_unit_test(the_longest_path_is_urgent),
        cmocka_unit_test(streams_follow_edges_and_signal_across),
        cmocka_unit_test(chaining_orders_what_shares_a_stream),
        cmocka_unit_test(unordered_stream_tasks_are_captured_on_different_streams),
        cmocka_unit_test(only_a_kernel_that_awaits_may_overlap),
        cmocka_unit_test(a_memset_becomes_a_kernel),
        cmocka_unit_test(a_resident_kernel_has_a_barrier_only_where_points_meet),
        cmocka_unit_test(the_verifier_names_the_rule_that_is_broken),
    };
    RUN_SUITE(argc, argv, tests);
}
