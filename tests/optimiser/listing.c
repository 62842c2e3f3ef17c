/* Prints a program. */
#include "program.h"

static void print_place(struct place place) {
    print_message(" d%u", place.datum);
    if (place.split != 0)
        print_message("[split %u, tile %u]", place.split, place.tile);
}

static void print_datum(const struct datum *datum, unsigned number) {
    static const char *const layouts[] = {"packed", "strided", "flipped", "halo", "tiled"};
    static const char *const kinds[] = {"pageable", "pinned", "device"};
    const char *owned = number < LASTING_DATA ? "owned" : "temporary";
    print_message("d%u: rank %u, %u bytes, %s, %s\n", number, datum->rank, datum->element_size,
                  layouts[datum->layout], datum->owned ? owned : kinds[datum->memory]);
}

static void print_loop(const struct step *step) {
    static const char *const areas[] = {"full",  "interior",    "front",
                                        "empty", "first point", "middle point"};
    const stf_loop_source *source = &menu[step->dish].loop->source;
    print_message("%s%s (%s)", source->site.name, step->on_host ? " on the host" : "",
                  areas[step->area]);
    for (unsigned i = 0; i < source->param_count; i++)
        if (source->params[i].kind != STF_PARAM_VALUE)
            print_place(step->places[i]);
}

static void print_step(const struct step *step) {
    static const char *const kinds[] = {"", "host task", "copy", "fill", "repeat", "while", "if"};
    print_message("%s", kinds[step->kind]);
    if (step->kind == STEP_LOOP) {
        print_loop(step);
    } else if (is_block(step)) {
        print_message("%s%s: body before %u, else before %u", step->has_index ? ", indexed" : "",
                      step->has_capped ? ", capped" : "", step->middle, step->end);
    } else {
        for (int i = 0; i < (step->kind == STEP_FILL ? 1 : 2); i++)
            print_place(step->places[i]);
    }
}

void program_print(const struct program *program) {
    for (unsigned i = 0; i < program->datum_count; i++)
        print_datum(&program->data[i], i);
    for (unsigned epoch = 0; epoch < EPOCHS; epoch++) {
        for (unsigned i = program->epochs[epoch].first_step; i < program->epochs[epoch].end_step;
             i++) {
            print_message("%3u ", i);
            print_step(&program->steps[i]);
            print_message("\n");
        }
        print_message("    submit\n");
    }
}
