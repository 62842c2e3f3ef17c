/* Generated source, as it is handed to the compiler, and what the compiler says about it. */
#ifndef STF_LIB_IR_PROGRAM_H
#define STF_LIB_IR_PROGRAM_H

#include "lib/base/error.h"

/* The headers that a program may include. */
#define STFI_PRELUDE "prelude.cuh"
#define STFI_TEAMS "teams.cuh"
#define STFI_BINS "bins.cuh"
#define STFI_SCANS "scans.cuh"
#define STFI_STRIPS "strips.cuh"
#define STFI_BODY_FUNCTIONS "body_functions.cuh"
#define STFI_BODY_MACROS "body_macros.cuh"

/* A macro that names a program's own namespaces, so that programs can share a translation unit. */
#define STFI_SCOPE "STF_SCOPE_"

/* A program that holds this is C++20. Others are C++17, which has fewer keywords. */
#define STFI_CPP20_MARK "/*C++20*/"

/* The compute capability to check loops for where there is no device. */
#define STFI_TYPICAL_CAPABILITY 80

/* A loop chooses by listing stf_strict or stf_fast. It holds for a whole translation unit. */
enum stfi_arithmetic { STFI_USUAL_MATH, STFI_STRICT_MATH, STFI_FAST_MATH };

/* All zero for a device that is newer than NVRTC, whose driver makes the machine code. */
struct stfi_code_facts {
    uint32_t registers;
    uint32_t spilled_bytes; /* that a thread stores for lack of registers */
    uint32_t instructions;
    uint32_t called_instructions; /* those of them in subroutines, such as a division's slow path */
    uint32_t compile_ms;          /* of the translation unit that it was in */
    uint32_t unit_kernels;        /* how many that held */
};

struct stfi_program {
    const char *text;
    char kernel[96];    /* the name of its one kernel */
    uint8_t arithmetic; /* of enum stfi_arithmetic */
    bool alone;         /* it may have directives, so it shares no translation unit */
    bool optional;      /* it is no error if it does not compile */
    bool is_long;       /* to compile, as it holds many copies of its bodies */

    /* It may use math that NVRTC does not inline, and specialises for the constants that all of a
     * translation unit passes. Two such would change each other's facts, so they share no unit. */
    bool calls_subroutine;

    /* Set by compiling. */
    bool failed;
    bool from_disk;
    struct stfi_code_facts facts;
};

/* About how many a thread runs, loops aside. Subroutines are for rare cases, except those of the
 * math functions that are never inlined. */
static inline uint32_t stfi_usual_instructions(const struct stfi_program *program) {
    const struct stfi_code_facts *facts = &program->facts;
    return facts->instructions - facts->called_instructions / (program->calls_subroutine ? 2 : 1);
}

/* Compiles the programs that neither the process nor the disk cache has, on several threads. Needs
 * no GPU. The message of STF_ERROR_COMPILE is about the first that has failed and is not optional.
 */
stf_status stfi_cuda_compile(struct stfi_program *const *programs, size_t count, int capability,
                             struct stfi_error *error);

/* The same with only the compiler's front end, which finds nearly all errors. An optional
 * program is tried only together with others. */
stf_status stfi_cuda_check_syntax(struct stfi_program *const *programs, size_t count,
                                  int capability, struct stfi_error *error);

/* Whether the process or the disk cache knows that the program passes that check. */
bool stfi_cuda_knows_syntax(const struct stfi_program *program, int capability);

#endif
