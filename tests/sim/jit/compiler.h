/* Stands between the engine and NVRTC. The linker routes dlsym here, so that the engine finds
 * functions that also compile each kernel of its translation unit for the CPU. The image is NVRTC's
 * own cubin, marked so that it names those objects. NVRTC judges every unit and words the errors,
 * unless its answer for that unit is in the build folder. Making a program, compiling it and taking
 * its image each count as an allocation that can fail. */
#ifndef STF_TESTS_SIM_JIT_COMPILER_H
#define STF_TESTS_SIM_JIT_COMPILER_H

#include <stdbool.h>
#include <stdint.h>

enum { SIM_MOST_KERNELS = 32 };

/* The keys of the objects of an image that was handed out here. Returns how many; 0 for any other.
 */
unsigned sim_image_objects(const void *image, uint64_t keys[SIM_MOST_KERNELS]);

#endif
