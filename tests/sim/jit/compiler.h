/* Stands between the engine and NVRTC. The linker routes dlsym here, so that the engine finds
 * functions that also compile its program for the CPU, and hand out an image that names the result.
 * NVRTC still judges every program, and words the errors, unless its object has been built before.
 * Making a program, compiling it and taking its image each count as an allocation that can fail. */
#ifndef STF_TESTS_SIM_JIT_COMPILER_H
#define STF_TESTS_SIM_JIT_COMPILER_H

#include <stdbool.h>
#include <stdint.h>

/* Whether the image was handed out here. If so, sets the key of its object. */
bool sim_image_names_object(const void *image, uint64_t *key);

#endif
