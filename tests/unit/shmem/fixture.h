/* A writer, and a reader with its own mapping of the segment. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "shmem/writer/writer.h"

/* PMIx's numbers for these types. The store only carries them. */
constexpr int TYPE_STRING = 3;
constexpr int TYPE_UINT32 = 14;
constexpr int TYPE_BYTES = 27;

struct fixture {
    struct pshm_writer *writer;
    struct pshm_mapping reader;
    struct pshm_error error;
};

void fixture_open(struct fixture *fixture, uint32_t rank_count, uint32_t node_count,
                  uint64_t max_size);
void fixture_close(struct fixture *fixture);

struct pshm_value make_uint32(uint32_t number);
struct pshm_value make_string(const char *text);
struct pshm_value make_bytes(const void *bytes, size_t size);

/* Commits a transaction of one value; NULL deletes the key. */
void commit_value(struct fixture *fixture, uint32_t slot, const char *key, unsigned scope_mask,
                  const struct pshm_value *value);

/* Asserts what the reader gets; NULL if the key must be absent. */
void assert_get(struct fixture *fixture, uint32_t slot, const char *key, unsigned scope_mask,
                const struct pshm_value *expected);

uint64_t get_used_bytes(const struct fixture *fixture);

/* Returns a number below `bound`. */
uint32_t get_random(unsigned *seed, uint32_t bound);

/* The address of a value, for calls that take a pointer. */
#define ADDRESS_OF(value) ((const struct pshm_value[]){value})
