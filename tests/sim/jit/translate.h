/* From a CUDA program to one C++ file. device.hpp does most of that with macros. This does the
 * rest: it includes the headers, gives each block its own __shared__ variables, and finds the
 * kernel. It goes by the text, so these must be spelled out, and not come from a macro:
 *
 * - one `extern "C" __global__` function, whose launch bounds count if they are a number;
 * - __shared__ declarations, which must be inside functions. */
#ifndef STF_TESTS_SIM_JIT_TRANSLATE_H
#define STF_TESTS_SIM_JIT_TRANSLATE_H

struct sim_source {
    const char *text;
    int header_count;
    const char *const *headers;
    const char *const *header_names;
};

/* To be freed with heap_private_free. */
char *sim_translate(const struct sim_source *source);

#endif
