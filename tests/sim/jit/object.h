/* Shared objects that the host's compiler makes of translated programs. They are kept in the build
 * folder, each beside its source, and processes may fill that folder side by side. */
#ifndef STF_TESTS_SIM_JIT_OBJECT_H
#define STF_TESTS_SIM_JIT_OBJECT_H

#include "module.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Covers the text, the headers of this folder and the compiler's command. */
uint64_t sim_object_key(const char *text);

uint64_t sim_key_extend(uint64_t key, const char *text);

/* Bytes that are kept beside the objects. What is read is NULL, or for heap_private_free. */
bool sim_answer_write(uint64_t key, const void *bytes, size_t size);
void *sim_answer_read(uint64_t key);

bool sim_object_exists(uint64_t key);

/* These two say on stderr why they fail. An object stays loaded until the process ends. */
bool sim_object_build(uint64_t key, const char *text);
struct sim_module *sim_object_load(uint64_t key);

#endif
