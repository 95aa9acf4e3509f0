// What a kernel is written with. A kernel is a loop in C that `viewer.compiled.run` calls by name:
//
//     KERNEL(running_total) {                                   run("running_total", values=values)["totals"]
//         const double *values = reals(call, "values");
//         int64_t count = length(call, "values");
//         double *totals = NEW(call, double, count), sum = 0;
//         for (int64_t i = 0; i < count; i++) totals[i] = sum += values[i];
//         GIVE(call, "totals", totals, count);
//     }
//
// An argument that is missing or unfit, or a lack of memory, ends the kernel and raises in Python. All memory
// is freed when the call ends, so a kernel has no error paths and frees nothing. It runs without the GIL.
#ifndef KERNEL_H
#define KERNEL_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif

#define NONE (-1)  // unlike in numpy, it selects no last row: test for it before indexing

typedef struct Call Call;

#define KERNEL(name) EXPORTED void kernel_##name(Call *call)

// Arguments. The column `key` of a table that is passed as `slots` is named "slots.key".
const double *reals(Call *call, const char *name);     // float64
const int64_t *numbers(Call *call, const char *name);  // int64
const int32_t *rows(Call *call, const char *name);     // int32
const uint8_t *octets(Call *call, const char *name);   // uint8, bool, or `bytes`
int64_t length(Call *call, const char *name);          // in elements, over all dimensions
double real(Call *call, const char *name);             // one float or int
int64_t number(Call *call, const char *name);          // one int or bool
// For what the kernel takes on trust, such as a length. If it does not hold, the argument counts as unfit.
void require(Call *call, bool condition, const char *name);

// Memory that lasts until the call ends. NEW fills it with zeros.
#define NEW(call, type, count) ((type *)allocate(call, count, sizeof(type)))
// Makes room for `count` elements at `pointer`, which is NULL or came from NEW or RESERVE. It may move.
#define RESERVE(call, pointer, count) ((pointer) = reserve(call, pointer, count, sizeof *(pointer)))
// Hands the first `count` elements back to Python, under this name. `pointer` came from NEW or RESERVE.
#define GIVE(call, name, pointer, count) give(call, name, TYPE_OF(*(pointer)), pointer, count, sizeof *(pointer))
// The same for one field of an array of structs.
#define GIVE_FIELD(call, name, pointer, field, count) \
    give(call, name, TYPE_OF((pointer)->field), &(pointer)->field, count, sizeof *(pointer))
#define TYPE_OF(value) _Generic(value, double: 'd', int64_t: 'q', int32_t: 'i', uint32_t: 'I', uint8_t: 'B', bool: '?')

void *allocate(Call *call, int64_t count, size_t size);
void *reserve(Call *call, void *pointer, int64_t count, size_t size);
void give(Call *call, const char *name, char type, const void *data, int64_t count, size_t stride);

// `fmin` and `fmax` are calls into the C library, as they must handle NaN.
static inline double lesser(double a, double b) { return a < b ? a : b; }
static inline double greater(double a, double b) { return a > b ? a : b; }
static inline int64_t fewer(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t more(int64_t a, int64_t b) { return a > b ? a : b; }

#endif
