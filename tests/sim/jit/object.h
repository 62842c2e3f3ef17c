/* Shared objects that the host's compiler makes of translated programs. They are kept in the build
 * folder, each beside its source, and processes may fill that folder side by side. */
#ifndef STF_TESTS_SIM_JIT_OBJECT_H
#define STF_TESTS_SIM_JIT_OBJECT_H

#include "module.h"

#include <stdbool.h>
#include <stdint.h>

/* Covers the text, the headers of this folder and the compiler's command. */
uint64_t sim_object_key(const char *text);

bool sim_object_exists(uint64_t key);

/* These two say on stderr why they fail. An object stays loaded until the process ends. */
bool sim_object_build(uint64_t key, const char *text);
struct sim_module *sim_object_load(uint64_t key);

#endif
