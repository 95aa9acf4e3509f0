// One call of a kernel: its arguments, its memory and its results.
#include "compiled/kernel.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

// As `_COLUMN` in __init__.py. `type` is a format character of Python's `struct`.
typedef struct {
    const char *name;
    const void *data;
    int64_t length, type;
    int64_t stride;  // bytes from one element to the next
} Column;

// As `_Status` in __init__.py.
enum { DONE, NO_MEMORY, BAD_ARGUMENT };

// It stands before each allocation, and its size keeps what follows aligned.
typedef struct Block {
    struct Block *previous, *next;
    size_t capacity, padding;
} Block;

struct Call {
    const Column *arguments;
    int64_t argument_count;
    Column *results;
    int64_t result_count;
    Block blocks;  // the head of a ring
    const char *culprit;
    jmp_buf exit;
};

// As `_Outcome` in __init__.py.
typedef struct {
    Call *call;
    const Column *results;
    int64_t result_count;
    const char *culprit;
} Outcome;

void require(Call *call, bool condition, const char *name) {
    if (condition) return;
    call->culprit = name;
    longjmp(call->exit, BAD_ARGUMENT);
}

static const Column *find(Call *call, const char *name, const char *types) {
    const Column *each = call->arguments, *end = each + call->argument_count;
    while (each < end && strcmp(each->name, name)) each++;
    require(call, each < end && (!types || strchr(types, (int)each->type)), name);
    return each;
}

static const Column *single(Call *call, const char *name, const char *types) {
    const Column *found = find(call, name, types);
    require(call, found->length == 1, name);
    return found;
}

const double *reals(Call *call, const char *name) { return find(call, name, "d")->data; }
const int64_t *numbers(Call *call, const char *name) { return find(call, name, "q")->data; }
const int32_t *rows(Call *call, const char *name) { return find(call, name, "i")->data; }
const uint8_t *octets(Call *call, const char *name) { return find(call, name, "B?")->data; }
int64_t length(Call *call, const char *name) { return find(call, name, NULL)->length; }

int64_t number(Call *call, const char *name) {
    const Column *found = single(call, name, "qi?");
    if (found->type == 'q') return *(const int64_t *)found->data;
    return found->type == 'i' ? *(const int32_t *)found->data : *(const uint8_t *)found->data;
}

double real(Call *call, const char *name) {
    const Column *found = single(call, name, NULL);
    return found->type == 'd' ? *(const double *)found->data : (double)number(call, name);
}

static size_t bytes_for(Call *call, int64_t count, size_t size) {
    if (count < 0 || (uint64_t)count > SIZE_MAX / 4 / size) longjmp(call->exit, NO_MEMORY);
    return (size_t)count * size;
}

void *allocate(Call *call, int64_t count, size_t size) {
    size_t bytes = bytes_for(call, count, size);
    Block *block = calloc(1, sizeof(Block) + bytes);
    if (!block) longjmp(call->exit, NO_MEMORY);
    *block = (Block){&call->blocks, call->blocks.next, bytes, 0};
    block->previous->next = block->next->previous = block;
    return block + 1;
}

void *reserve(Call *call, void *pointer, int64_t count, size_t size) {
    if (!pointer) return allocate(call, count, size);
    Block *block = (Block *)pointer - 1;
    if ((size_t)count * size <= block->capacity) return pointer;
    size_t bytes = bytes_for(call, count + count / 2, size);
    if (!(block = realloc(block, sizeof(Block) + bytes))) longjmp(call->exit, NO_MEMORY);
    block->capacity = bytes;
    block->previous->next = block->next->previous = block;
    return block + 1;
}

void give(Call *call, const char *name, char type, const void *data, int64_t count, size_t stride) {
    RESERVE(call, call->results, call->result_count + 1);
    call->results[call->result_count++] = (Column){name, data, count, type, (int64_t)stride};
}

// The results last until `end_call`, which must follow whatever the status.
EXPORTED int begin_call(void (*kernel)(Call *), const Column *arguments, int64_t count, Outcome *outcome) {
    Call *volatile call = outcome->call = calloc(1, sizeof(Call));
    if (!call) return NO_MEMORY;
    call->arguments = arguments;
    call->argument_count = count;
    call->blocks.previous = call->blocks.next = &call->blocks;
    switch (setjmp(call->exit)) {
        case NO_MEMORY:
            return NO_MEMORY;
        case BAD_ARGUMENT:
            outcome->culprit = call->culprit;
            return BAD_ARGUMENT;
    }
    kernel(call);
    outcome->results = call->results;
    outcome->result_count = call->result_count;
    return DONE;
}

EXPORTED void end_call(Call *call) {
    if (!call) return;
    for (Block *block = call->blocks.next, *next; block != &call->blocks; block = next) {
        next = block->next;
        free(block);
    }
    free(call);
}
