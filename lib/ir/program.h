/* Generated source, as it is handed to the compiler. */
#ifndef STF_LIB_IR_PROGRAM_H
#define STF_LIB_IR_PROGRAM_H

#include "lib/base/error.h"

/* The headers that a program may include. */
#define STFI_PRELUDE "prelude.cuh"
#define STFI_BODY_MACROS "body_macros.cuh"

/* A program that holds this is C++20. Others are C++17, which has fewer keywords. */
#define STFI_CPP20_MARK "/*C++20*/"

struct stfi_program {
    const char *text;
    char kernel[96]; /* the name of its one kernel */
    bool strict;     /* no fused multiply-add */
};

/* Compiles it for a typical device. Needs no GPU. */
stf_status stfi_cuda_backend_check(const struct stfi_program *program, struct stfi_error *error);

#endif
