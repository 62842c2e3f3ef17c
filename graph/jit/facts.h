/* Reading what the compiler has made of a kernel. */
#ifndef STF_GRAPH_JIT_FACTS_H
#define STF_GRAPH_JIT_FACTS_H

#include "lib/ir/program.h"

/* Sets its registers and spills from the log of `ptxas -v`, and its instructions from the cubin.
 * They stay as they are for PTX. */
void stfi_read_code_facts(const char *kernel, const char *log, const unsigned char *image,
                          size_t size, struct stfi_code_facts *facts);

#endif
